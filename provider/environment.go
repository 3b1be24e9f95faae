package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// What holds for one run is in the environment, where nothing saves it, and where it also reaches a resource that is
// being removed.

const drillVariable = "AWSATTACH_DRILL"

var errDrill = errors.New(drillVariable + " is set, and a drill changes nothing. " +
	"Run `pulumi preview` for the drill, or unset the variable to make the change")

// An environment is what the variables say.
type environment struct {
	waiver unmountWaiver
	drills bool
	fenced []string
}

func readEnvironment(skipUnmount bool) (env environment, err error) {
	if env.waiver, err = parseWaiver(os.Getenv(ebs.SkipVariable), skipUnmount); err != nil {
		return env, err
	}
	if env.drills, err = parseDrill(os.Getenv(drillVariable)); err != nil {
		return env, err
	}
	env.fenced, err = parseFence(os.Getenv(instances.FenceVariable))
	return env, err
}

// wordsIn splits a variable's value, and drops the quotes and brackets that a CI file or a pasted list leaves in it.
func wordsIn(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,"'[]`, r) })
}

func parseDrill(value string) (bool, error) {
	switch strings.ToLower(strings.Join(wordsIn(value), " ")) {
	case "true", "1", "yes", "on":
		return true, nil
	case "", "false", "0", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is %s, but takes true or 1; unset it for a run that is no drill",
		drillVariable, input.Show(property.New(value)))
}

func parseFence(value string) (ids []string, _ error) {
	for _, word := range wordsIn(value) {
		id, err := input.InstanceID(property.New(word))
		if err != nil {
			return nil, fmt.Errorf("%s takes instance IDs, separated by commas; one of its values %w", instances.FenceVariable, err)
		}
		ids = append(ids, id.AsString())
	}
	return ids, nil
}

func (env environment) fences(instanceID string) bool { return slices.Contains(env.fenced, instanceID) }

// Drills implements join.Cloud.
func (pl *plugin) Drills() bool { return pl.environment.drills }

// CheckEnvironment implements join.Cloud. An instance that is to be fenced has to exist in a resource's region or in
// the provider's, or a mistyped ID would go unnoticed.
func (pl *plugin) CheckEnvironment(ctx context.Context, name string) error {
	home, _ := pl.DefaultRegion()
	for _, id := range pl.environment.fenced {
		var places []string
		for _, region := range slices.Compact(slices.DeleteFunc([]string{name, home}, func(r string) bool { return r == "" })) {
			place, isMissing := pl.lacksInstance(ctx, region, id)
			if places = append(places, place); !isMissing {
				places = nil
				break
			}
		}
		if len(places) > 0 {
			return &report.Problem{
				Cause:  fmt.Sprintf("%s names instance %s, which was not found in %s", instances.FenceVariable, id, strings.Join(places, " or ")),
				Advice: "Nothing was stopped. Check the ID. An instance that is gone needs no fence.",
			}
		}
	}
	return nil
}

// lacksInstance reads each instance once. What cannot be read is not missing.
func (pl *plugin) lacksInstance(ctx context.Context, name, id string) (place string, isMissing bool) {
	read, _ := pl.fenceReads.LoadOrStore(name+id, sync.OnceValues(func() (string, bool) {
		in, err := pl.Connect(ctx, name, true)
		if err != nil {
			return "", false
		}
		instance, err := watch.Find(watch.Settle, func(within time.Duration) (*types.Instance, error) {
			return in.(*region).instances.Read(ctx, id, within)
		})
		return in.Place(), instance == nil && err == nil
	}))
	return read.(func() (string, bool))()
}

// guardingDrills refuses every change during a drill. Configure has done that already, if it could tell the command.
func (pl *plugin) guardingDrills(inner p.Provider) p.Provider {
	outer := inner
	outer.Create = func(ctx context.Context, req p.CreateRequest) (p.CreateResponse, error) {
		if pl.Drills() && !req.DryRun {
			return p.CreateResponse{}, errDrill
		}
		return inner.Create(ctx, req)
	}
	outer.Update = func(ctx context.Context, req p.UpdateRequest) (p.UpdateResponse, error) {
		if pl.Drills() && !req.DryRun {
			return p.UpdateResponse{}, errDrill
		}
		return inner.Update(ctx, req)
	}
	outer.Delete = func(ctx context.Context, req p.DeleteRequest) error {
		if pl.Drills() {
			return errDrill
		}
		return inner.Delete(ctx, req)
	}
	return outer
}
