// Package join is middleware for resources that are a join: a link between two
// things that exist without it, named by its ends and by nothing else.
//
// It gives each such resource its Check, Diff, previews, import and secrets, on
// the engine's raw values, and keeps a join in place while the program declares
// it. The typed methods inside see only plain, known values, and no preview.
package join

import (
	"context"
	"fmt"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// Options tell Wrap what it serves.
type Options struct {
	// Name is the Pulumi package's name.
	Name                 string
	Resources, Functions map[tokens.Type]*spec.Resource
	Cloud                Cloud
	// Folders are the places for the ledger, best first.
	Folders []string
	// ContinuesOnError is set if the engine runs with --continue-on-error.
	ContinuesOnError bool
	// IsUpdate is set if the command is `pulumi up`, whose preview is followed by the update at once.
	IsUpdate bool
	// Secrets is told every secret that an operation handles.
	Secrets *spec.Secrets
}

// A Cloud is the provider's configuration, once Configure has run.
type Cloud interface {
	DefaultRegion() (string, error)
	// Connect returns a region's services. Best-effort ones give up quickly, and may not know their account.
	Connect(ctx context.Context, region string, bestEffort bool) (spec.Connection, error)
	// IsForbidden reports whether Connect failed because the configuration rules the account out.
	IsForbidden(error) bool
	SkipsPreviewChecks() bool
	// CheckEnvironment fails if a variable names something that a region lacks.
	CheckEnvironment(ctx context.Context, region string) error
	// Drills reports whether a preview is to make all the checks of its update.
	Drills() bool
	// Config returns the configuration with its secrets marked.
	Config() property.Map
}

type middleware struct {
	Options
	inner      p.Provider
	deployment *deployment
}

// Wrap puts the middleware around a provider. Between goes around the joins' methods, and inside the layer that holds
// failures back.
func Wrap(inner p.Provider, between func(p.Provider) p.Provider, options Options) p.Provider {
	m := &middleware{Options: options, inner: inner, deployment: newDeployment("", nil)}
	outer := inner
	outer.Handshake, outer.Cancel = m.handshake, m.cancel
	outer.Check, outer.Diff, outer.Invoke = m.check, m.diff, m.invoke
	outer.Create, outer.Read, outer.Update, outer.Delete = m.create, m.read, m.update, m.delete
	return m.holdingFailures(between(outer))
}

func (m *middleware) handshake(_ context.Context, req p.HandshakeRequest) (p.HandshakeResponse, error) {
	// A plugin kept running for debugging meets one deployment after another.
	err := m.deployment.ledger.Close()
	m.deployment = newDeployment(req.EngineAddress, m.Folders)
	return p.HandshakeResponse{}, err
}

func (m *middleware) resource(urn resource.URN) (*spec.Resource, error) {
	if r := m.Resources[urn.Type()]; r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%s has no resource type %q", m.Name, urn.Type())
}

// regionOf returns the region named in a resource's properties, or else the provider's.
func (m *middleware) regionOf(properties property.Map) (string, error) {
	if named := input.Text(properties, "region"); named != "" {
		return named, nil
	}
	return m.Cloud.DefaultRegion()
}

// connect returns the services of the region that the properties belong to.
func (m *middleware) connect(ctx context.Context, properties property.Map, bestEffort bool) (spec.Connection, error) {
	region, err := m.regionOf(properties)
	if err != nil {
		return nil, err
	}
	return m.Cloud.Connect(ctx, region, bestEffort)
}
