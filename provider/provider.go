// Package provider is what a user of awsattach sees: the configuration, the
// resources and the functions.
//
// Each resource is an infer resource with a spec.Spec. The middleware in
// internal/join does the rest: checks, diffs, previews, secrets and import IDs.
package provider

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/migrate"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// Name is the Pulumi package's name.
const Name = "awsattach"

const module = "github.com/awsattach/pulumi-awsattach"

//go:embed VERSION
var versionFile string

// Version is the version of the plugin, its schema and its SDKs.
var Version = strings.TrimSpace(versionFile)

// PluginDownloadURL is where the engine fetches the plugin. A release build may set it with -ldflags -X.
var PluginDownloadURL string

// An Option adjusts the provider that New returns.
type Option func(*plugin)

// WithHTTPClient sends the provider's AWS calls through client.
func WithHTTPClient(client aws.HTTPClient) Option {
	return func(pl *plugin) { pl.httpClient = client }
}

// New returns the provider.
func New(options ...Option) (p.Provider, error) {
	pl := &plugin{config: &Config{}, regions: map[regionKey]*region{}}
	for _, option := range options {
		option(pl)
	}
	typed, err := build(pl.config)
	if err != nil {
		return p.Provider{}, err
	}
	pl.typed = typed

	bound, err := boundSpecs()
	if err != nil {
		return p.Provider{}, err
	}
	bound.Cloud, bound.Secrets = pl, &pl.secrets
	bound.Folders, bound.ContinuesOnError = ledgerFolders(), continuesOnError()
	bound.IsUpdate = cliCommand() == "up"

	configured := namingFileSystems(typed)
	configured.CheckConfig, configured.DiffConfig, configured.Configure = checkConfig, diffConfig, pl.configure
	movingIn := func(joins p.Provider) p.Provider { return migrate.Wrap(joins, pl.DefaultRegion) }
	return cancellable(pl.guardingDrills(join.Wrap(configured, movingIn, bound))), nil
}

func build(config *Config) (p.Provider, error) {
	return infer.NewProviderBuilder().
		WithNamespace(Name).
		WithDisplayName("AWS Attach").
		WithDescription("Attach EBS volumes and network interfaces to EC2 instances, "+
			"and register instances in AWS Cloud Map.").
		WithKeywords("pulumi", "aws", "ebs", "eni", "cloudmap", "category/cloud", "kind/native").
		WithPublisher(Name).
		WithLicense("Apache-2.0").
		WithHomepage("https://"+module).
		WithRepository("https://"+module).
		WithLogoURL("https://raw.githubusercontent.com/awsattach/pulumi-awsattach/main/docs/logo.svg").
		WithPluginDownloadURL(PluginDownloadURL).
		WithLanguageMap(map[string]any{
			"go":     map[string]any{"importBasePath": module + "/sdk/go/" + Name, "respectSchemaVersion": true},
			"nodejs": map[string]any{"packageName": "@awsattach/pulumi", "respectSchemaVersion": true},
			"python": map[string]any{
				"packageName": "pulumi_awsattach", "respectSchemaVersion": true,
				"pyproject": map[string]any{"enabled": true},
			},
			"csharp": map[string]any{"respectSchemaVersion": true},
		}).
		WithModuleMap(map[tokens.ModuleName]tokens.ModuleName{"provider": "index"}).
		WithConfig(infer.Config(config)).
		WithResources(
			infer.Resource(&VolumeAttachment{}),
			infer.Resource(&NetworkInterfaceAttachment{}),
			infer.Resource(&InstanceRegistration{}),
		).
		WithFunctions(
			infer.Function(&GetVolumeAttachments{}),
			infer.Function(&GetNetworkInterfaceAttachments{}),
			infer.Function(&GetInstanceRegistrations{}),
		).
		Build()
}

// boundSpecs pairs each spec with its part of the schema, which is the same for every provider instance.
var boundSpecs = sync.OnceValues(func() (bound join.Options, _ error) {
	typed, err := build(&Config{})
	if err != nil {
		return bound, err
	}
	described, err := p.GetSchema(context.Background(), Name, Version, typed)
	if err != nil {
		return bound, err
	}
	bound.Name = Name
	bound.Resources, err = bindAll(spec.Bind, described.Resources, map[string]*spec.Spec{
		"VolumeAttachment":           &volumeSpec,
		"NetworkInterfaceAttachment": &interfaceSpec,
		"InstanceRegistration":       &registrationSpec,
	})
	if err != nil {
		return bound, err
	}
	bound.Functions, err = bindAll(spec.BindFunction, described.Functions, map[string]*spec.Spec{
		"getVolumeAttachments":           &findVolumesSpec,
		"getNetworkInterfaceAttachments": &findInterfacesSpec,
		"getInstanceRegistrations":       &findRegistrationsSpec,
	})
	return bound, err
})

func bindAll[Schema any](
	bind func(*spec.Spec, Schema) (*spec.Resource, error), described map[string]Schema, specs map[string]*spec.Spec,
) (_ map[tokens.Type]*spec.Resource, err error) {
	bound := map[tokens.Type]*spec.Resource{}
	for name, part := range described {
		token := tokens.Type(name)
		own := specs[token.Name().String()]
		if own == nil {
			return nil, fmt.Errorf("%s has no spec", token)
		}
		if bound[token], err = bind(own, part); err != nil {
			return nil, fmt.Errorf("%s: %w", token, err)
		}
	}
	return bound, nil
}

// valueOr returns what pointer points to, or fallback.
func valueOr[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}

const importIDDescription = "The ID to give to `pulumi import` or the `import` resource option."
