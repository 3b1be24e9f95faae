package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// The guest steps that both attachment resources have.

const pendingDescription = "`true` while the guest step after the attach has not succeeded. The next update runs it."

var (
	commandBeforeInput = spec.Input{
		Name: "commandBeforeDetaching", Role: spec.Option, Normalize: input.Script(guest.MaxCommandBytes),
	}
	commandAfterInput = spec.Input{
		Name: "commandAfterAttaching", Role: spec.Option, Normalize: input.Script(guest.MaxCommandBytes),
	}
)

func commandDescription(variables string) string {
	return fmt.Sprintf("It gets %s, must be safe to run twice, and may have %d KiB. "+
		"Without a `#!` line, the first command that fails ends it.", variables, guest.MaxCommandBytes/1024)
}

// commandOf takes properties with their secrets marked.
func commandOf(marked property.Map, in spec.Input) guest.Command {
	return guest.Command{Text: input.Text(marked, in.Name), Secret: marked.Get(in.Name).Secret()}
}

func arrivalOf(marked property.Map) guest.Arrival {
	return guest.Arrival{Mount: mountOf(marked), Command: commandOf(marked, commandAfterInput)}
}

func graceOf(properties property.Map) time.Duration {
	if seconds := input.PlainValue(properties.Get(graceInput.Name)); seconds.IsNumber() {
		return time.Duration(seconds.AsNumber()) * time.Second
	}
	return defaultGraceSeconds * time.Second
}

// An attached is what an attach has come to.
type attached struct {
	device guest.Device
	state  string
	// isNew says that the guest has not had the step for this attachment.
	isNew bool
	err   error
}

// An arrivalStep is the guest step of a Create or an Update.
type arrivalStep struct {
	*operation
	arrival guest.Arrival
	early   *attachment.EarlyArrival
}

// planWithStep returns an attach's plan, which begins the step as soon as AWS accepts. The caller must end the step.
func planWithStep[Join any](
	ctx context.Context, joinOf func(property.Map) Join,
) (attachment.Plan[Join], *arrivalStep) {
	op := current(ctx)
	plan, step := planOf(op, joinOf), &arrivalStep{operation: op, arrival: arrivalOf(op.Inputs)}
	plan.Accepted = func(device guest.Device) {
		if step.early == nil && !step.arrival.IsEmpty() {
			step.early = op.guests.ArriveEarly(ctx, device, step.arrival)
		}
	}
	return plan, step
}

func (s *arrivalStep) end() {
	if s.early != nil {
		s.early.End()
	}
}

// finish follows an attach, named by action, with the step if that is due. It returns commandPending.
func (s *arrivalStep) finish(ctx context.Context, action string, outcome attached) (pending *bool, _ error) {
	if s.arrival.IsEmpty() || !outcome.isNew {
		return nil, join.PartialFailure(ctx, action, outcome.err)
	}
	if outcome.err != nil || outcome.state != attachment.Attached {
		return new(true), join.PartialFailure(ctx, action, outcome.err)
	}
	s.Joined()
	done, err := s.run(ctx, outcome.device)
	if done {
		return nil, nil
	}
	action = fmt.Sprintf("finish %s, although %s is attached to instance %s",
		s.arrival, outcome.device.ID, outcome.device.InstanceID)
	return new(true), join.PartialFailure(ctx, action, err)
}

func (s *arrivalStep) run(ctx context.Context, device guest.Device) (done bool, _ error) {
	if s.early != nil {
		if sent, err := s.early.Await(); sent {
			return err == nil, err
		}
	}
	return s.afterRestart(ctx, device.ID, func(ctx context.Context) (bool, error) {
		return s.guests.Arrive(ctx, device, s.arrival)
	})
}

// stillPending is commandPending after a refresh. An attach that has finished unwatched has not had its step.
func (op *operation) stillPending(recorded *bool, recordedState string) *bool {
	if recordedState != "" && recordedState != attachment.Attached && !arrivalOf(op.Inputs).IsEmpty() {
		return new(true)
	}
	return recorded
}
