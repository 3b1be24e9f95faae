package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// The guest steps that both attachment resources have.

const pendingDescription = "`true` while the guest step after the attach, which is `mount` or `commandAfterAttaching`, " +
	"has not succeeded. The next update runs it."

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

// patience is how long a guest's agent may be silent. A drill is there to find a silent one, not to wait for it.
func (r *region) patience(properties property.Map) time.Duration {
	if r.drills {
		return command.MinGrace
	}
	return graceOf(properties)
}

// removal tells a detach of its place in the deployment.
func (op *operation) removal(instanceID string, next *guest.Successor) attachment.Removal {
	removal := attachment.Removal{
		Member: op.Member, Next: next, IsFenced: op.fences(instanceID), Recheck: op.RecheckTarget, Unsettled: op.Unsettled,
	}
	if to := input.Text(op.Successor, instanceInput.Name); op.IsReplaced && to != instanceID {
		removal.To = to
	}
	return removal
}

// An attached is what an attach has come to.
type attached struct {
	device guest.Device
	state  string
	// isDue says that the guest has yet to have the step.
	isDue bool
	err   error
}

// An arrivalStep is the guest step of a Create or an Update.
type arrivalStep struct {
	*operation
	guest.Arriver
	entry *attachment.Entry
}

// planWithStep returns an attach's plan, which begins the step as soon as AWS accepts. The caller must end the step.
func planWithStep[Join any](
	ctx context.Context, joinOf func(property.Map) Join,
) (attachment.Plan[Join], *arrivalStep) {
	op := current(ctx)
	plan, step := planOf(op, joinOf), &arrivalStep{operation: op, Arriver: guest.Arriver{Arrival: arrivalOf(op.Inputs)}}
	plan.Accepted = func(device guest.Device) { step.begin(ctx, device) }
	return plan, step
}

func (s *arrivalStep) begin(ctx context.Context, device guest.Device) {
	if s.entry == nil && !s.IsEmpty() {
		s.Device = device
		s.entry = s.guests.Enter(ctx, s.Arriver, s.Gather)
	}
}

func (s *arrivalStep) end() {
	if s.entry != nil {
		s.entry.End()
	}
}

// finish follows an attach, named by action, with the step if that is due. It returns commandPending, and leaves the
// rest of the step's outcome in Result.
func (s *arrivalStep) finish(ctx context.Context, action string, outcome attached) (pending *bool, _ error) {
	if s.IsEmpty() || !outcome.isDue {
		return nil, join.PartialFailure(ctx, action, outcome.err)
	}
	if outcome.err != nil || outcome.state != attachment.Attached {
		return new(true), join.PartialFailure(ctx, action, outcome.err)
	}
	s.begin(ctx, outcome.device)
	s.Joined()
	if s.Result = s.run(ctx, outcome.device); s.Err == nil && !s.IsPutOff {
		return nil, nil
	}
	action = fmt.Sprintf("finish %s, although %s is attached to instance %s",
		s.Arrival, outcome.device.ID, outcome.device.InstanceID)
	return new(true), join.PartialFailure(ctx, action, s.Err)
}

func (s *arrivalStep) run(ctx context.Context, device guest.Device) guest.Result {
	if result, sent := s.entry.Await(); sent {
		return result
	}
	arriver := s.Arriver
	arriver.Device = device
	return s.afterRestart(ctx, arriver)
}

// stillPending is commandPending after a refresh. An attach that has finished unwatched has not had its step.
func (op *operation) stillPending(recorded *bool, recordedState string) *bool {
	if recordedState != "" && recordedState != attachment.Attached && !arrivalOf(op.Inputs).IsEmpty() {
		return new(true)
	}
	return recorded
}
