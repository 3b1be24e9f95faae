package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// What the two attachment resources have in common.

const (
	defaultGraceSeconds = 60
	maxGraceSeconds     = 24 * 60 * 60
	maxSlotNumber       = 255

	graceDescription = "How long a normal detach gets before it may be forced. `0` forces at once. " +
		"It is also how long a guest's agent may be silent. " +
		"It has to be shorter than the delete timeout, which is 10 minutes unless `customTimeouts` says otherwise."
)

var (
	slotNumber = input.WholeNumber(0, maxSlotNumber)

	instanceInput            = spec.Input{Name: "instanceId", Normalize: input.InstanceID, Regional: true}
	deleteOnTerminationInput = spec.Input{Name: "deleteOnTermination", Role: spec.Setting, Normalize: input.Boolean}
	graceInput               = spec.Input{
		Name: "forceDetachAfterSeconds", Role: spec.Option, Normalize: input.WholeNumber(0, maxGraceSeconds),
	}
)

// targetOf translates a join and its neighbours for the package that attaches them.
func targetOf[Join any](target spec.Target, joinOf func(property.Map) Join) attachment.Target[Join] {
	return attachment.Target[Join]{
		Join: joinOf(target.Inputs), Neighbours: joinsOf(target.Neighbours, joinOf), MayBeStale: target.MayBeStale,
	}
}

// planOf tells an attach of its place in the deployment.
func planOf[Join any](op *operation, joinOf func(property.Map) Join) attachment.Plan[Join] {
	plan := attachment.Plan[Join]{Review: op.Review, Neighbours: func() []Join {
		return joinsOf(op.Neighbours(), joinOf)
	}}
	switch {
	case op.ChangesOptions:
		plan.Intent = attachment.Reconfigure
	case op.Updates:
		plan.Intent = attachment.Update
	case op.Replaces:
		plan.Intent = attachment.Replace
	}
	return plan
}

func joinsOf[Join any](all []property.Map, joinOf func(property.Map) Join) []Join {
	joins := make([]Join, len(all))
	for i, properties := range all {
		joins[i] = joinOf(properties)
	}
	return joins
}

// claim joins words into a claim, which is empty while any of them is unknown.
func claim(words ...string) string {
	if slices.Contains(words, "") {
		return ""
	}
	return strings.Join(words, " ")
}

// hasGuestStep reports whether the program ties anything in the guest to a device.
func hasGuestStep(properties property.Map) bool {
	return slices.ContainsFunc([]string{commandBeforeInput.Name, commandAfterInput.Name, "mount"},
		func(name string) bool { return !properties.Get(name).IsNull() })
}

// restartAfterLastChange starts an instance that this run stopped, unless a later change to its attachments will.
func restartAfterLastChange(ctx context.Context, host *spec.Host) error {
	op := current(ctx)
	if !op.instances.RestartDue(host.ID) {
		return nil
	}
	switch host.Upcoming(ctx) {
	case order.Nothing:
		return op.instances.Restart(ctx, host.ID)
	case order.Abandoned:
		return op.instances.LeaveStopped(ctx, host.ID)
	default:
		return nil
	}
}

// afterRestart runs a device's step once this run has started the instance, or at once if no start is due.
// If waiting could hold up the changes that the start waits for, it leaves the step to the last of them.
// The step is then put off, since this resource is saved before anyone knows how it went.
func (op *operation) afterRestart(ctx context.Context, arriver guest.Arriver) guest.Result {
	const recheck = 100 * time.Millisecond
	// Its error will be another resource's, as text, so that it can stand beside those of other volumes.
	leftToAnother := func(ctx context.Context) error {
		if err := op.guests.Arrive(ctx, arriver).Err; err != nil {
			return fmt.Errorf("the guest step of %s failed, and the next `pulumi up` runs it again: %s",
				arriver.ID, op.Redact(err.Error()))
		}
		return nil
	}
	for result := arriver.Result; ; {
		ran, err := op.instances.InGuestUnlessRestartDue(ctx, op.Host.ID, func(ctx context.Context) error {
			result = op.guests.Arrive(ctx, arriver)
			return result.Err
		})
		if result.Err = err; ran || err != nil {
			return result
		}
		if op.Host.Upcoming(ctx) == order.Pending && op.instances.AfterRestart(op.Host.ID, leftToAnother) {
			result.IsPutOff = true
			return result
		}
		report.Waiting(ctx, "waiting for the instance's other changes, and its start", "")
		if result.Err = cmp.Or(restartAfterLastChange(ctx, op.Host), watch.Sleep(ctx, recheck)); result.Err != nil {
			return result
		}
	}
}
