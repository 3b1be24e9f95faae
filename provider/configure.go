package provider

import (
	"context"
	"errors"
	"os"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

func checkConfig(ctx context.Context, req p.CheckRequest) (p.CheckResponse, error) {
	config, failures := normalizeConfig(req.Inputs)
	if len(failures) > 0 {
		// The engine prints the value of a named property, and one under a misspelt key may be a credential.
		for i := range failures {
			failures[i].Property = ""
		}
		return p.CheckResponse{Failures: failures}, nil
	}
	warnOfMissedAWSSettings(ctx, req.Urn, config)
	for _, key := range engineKeys {
		config = input.Set(config, key, req.Inputs.Get(key))
	}
	return p.CheckResponse{Inputs: config}, nil
}

// diffConfig never replaces the provider: the engine would then replace every
// resource, create first. Each resource's own diff judges a change of region.
func diffConfig(_ context.Context, req p.DiffRequest) (p.DiffResponse, error) {
	changes := map[string]p.PropertyDiff{}
	for _, in := range configInputs {
		if have, want := req.State.Get(in.Name), req.Inputs.Get(in.Name); !have.Equals(want) {
			changes[in.Name] = spec.ChangeOf(have, want)
		}
	}
	return p.DiffResponse{HasChanges: len(changes) > 0, DetailedDiff: changes}, nil
}

func (pl *plugin) configure(ctx context.Context, req p.ConfigureRequest) error {
	config, failures := normalizeConfig(req.Args)
	if len(failures) > 0 {
		return errors.New(Name + ":" + failures[0].Reason)
	}
	*pl.config = Config{}
	if err := pl.typed.Configure(ctx, p.ConfigureRequest{Args: input.Plain(config)}); err != nil {
		return err
	}
	env, err := readEnvironment(valueOr(pl.config.SkipUnmount, false))
	if err != nil {
		return err
	}
	if command := cliCommand(); env.drills && (command == "up" || command == "destroy") {
		return errDrill
	}
	settings := pl.config.settings()
	settings.HTTPClient = pl.httpClient
	// The engine does not tell a plugin about --debug. This is the flag's other form, which a plugin inherits.
	if cmdutil.IsTruthy(os.Getenv("PULUMI_OPTION_DEBUG")) {
		// Not an operation's logger: a batched read serves many operations, and belongs to none.
		logger := p.GetLogger(context.WithoutCancel(ctx))
		settings.Trace = func(line string) { logger.Debug(Name + ": " + pl.secrets.Redact(line)) }
	}
	pl.session, pl.configSecrets, pl.environment = awsconn.NewSession(settings), config, env
	pl.mu.Lock()
	defer pl.mu.Unlock()
	clear(pl.regions)
	return nil
}
