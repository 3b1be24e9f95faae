package provider

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	stackconfig "github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// warnOfMissedAWSSettings warns when the stack tells pulumi-aws where or as whom to act, and
// nothing tells this provider. It would otherwise sign with the default profile in silence.
func warnOfMissedAWSSettings(ctx context.Context, provider resource.URN, config property.Map) {
	if !provider.IsValid() {
		return
	}
	missed := missedAWSSettings(readStackConfig(provider), config)
	if len(missed) == 0 {
		return
	}
	advice := "Pass the same to this Provider resource"
	if name := provider.Name(); name == "default" || strings.HasPrefix(name, "default_") {
		advice = "Set the same under " + Name + ":, or pass it to an explicit " + Name + ".Provider"
	}
	p.GetLogger(ctx).Warningf("the stack sets aws:%s, but settings under aws: do not reach this provider. %s. "+
		"Otherwise it may act in another account or region than pulumi-aws.", strings.Join(missed, ", aws:"), advice)
}

// readStackConfig reads the stack's file, since the engine gives a plugin only the keys of its own
// package. A stack need not have a file, and one that cannot be read is the CLI's to report.
func readStackConfig(provider resource.URN) stackconfig.Map {
	project, path, err := workspace.DetectProjectStackPath(provider.Stack())
	if err != nil || project.Name != provider.Project() {
		return nil
	}
	silent := diag.DefaultSink(io.Discard, io.Discard, diag.FormatOptions{Color: colors.Never})
	stack, err := workspace.LoadProjectStack(silent, project, path)
	if err != nil {
		return nil
	}
	return stack.Config
}

// missedAWSSettings lists the keys under aws: for which this provider has no setting
// of its own, and does not get the same value from the environment.
func missedAWSSettings(stack stackconfig.Map, config property.Map) []string {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return !config.Get(key).IsNull() })
	}
	// allowedAccountIds turns the wrong account into an error, so it needs no warning.
	hasRoles := has("allowedAccountIds", "assumeRoles")
	hasCredentials := has("allowedAccountIds", "profile", "accessKey", "assumeRoleWithWebIdentity")

	var missed []string
	check := func(key string, covered bool, ambient func() string) {
		value, set := stack[stackconfig.MustMakeKey("aws", key)]
		if set && !covered && (ambient == nil || !mayEqual(value, ambient())) {
			missed = append(missed, key)
		}
	}
	check("region", has("region"), func() string { return ambientRegion(config) })
	check("profile", hasCredentials, ambientProfile)
	check("accessKey", hasCredentials, func() string { return os.Getenv("AWS_ACCESS_KEY_ID") })
	check("assumeRoleWithWebIdentity", hasCredentials || os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "", nil)
	check("assumeRoles", hasRoles, nil)
	check("assumeRole", hasRoles, nil) // pulumi-aws v6
	return missed
}

// mayEqual gives an encrypted value, which a plugin cannot read, the benefit of the doubt.
func mayEqual(value stackconfig.Value, ambient string) bool {
	if value.Secure() {
		return ambient != ""
	}
	text, err := value.Value(stackconfig.NopDecrypter)
	return err == nil && cmp.Or(input.Trim(text), ambient) == ambient
}

// ambientRegion reads the environment and the shared files, and asks AWS nothing.
func ambientRegion(config property.Map) string {
	decoded, err := input.Decode[Config](config)
	if err != nil {
		return ""
	}
	region, _ := awsconn.NewSession(decoded.settings()).DefaultRegion() // each resource reports the error
	return region
}

// ambientProfile is the profile that signs when none is configured. Keys in the environment come before any.
func ambientProfile() string {
	if os.Getenv("AWS_ACCESS_KEY_ID") != "" {
		return ""
	}
	return cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), "default")
}
