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
)

// The guest steps that both attachment resources have.

const pendingDescription = "`true` while the guest step after the attach has not succeeded. The next update runs it."

var (
	commandBeforeInput = join.Input{
		Name: "commandBeforeDetaching", Role: join.Option, Normalize: input.Script(guest.MaxCommandBytes),
	}
	commandAfterInput = join.Input{
		Name: "commandAfterAttaching", Role: join.Option, Normalize: input.Script(guest.MaxCommandBytes),
	}
)

func commandDescription(variables string) string {
	return fmt.Sprintf("It gets %s, must be safe to run twice, and may have %d KiB. "+
		"Without a `#!` line, the first command that fails ends it.", variables, guest.MaxCommandBytes/1024)
}

// commandOf takes properties with their secrets marked.
func commandOf(marked property.Map, in join.Input) guest.Command {
	return guest.Command{Text: input.Text(marked, in.Name), Secret: marked.Get(in.Name).Secret()}
}

func arrivalOf(marked property.Map) guest.Arrival {
	return guest.Arrival{Command: commandOf(marked, commandAfterInput)}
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

// arrive follows an attach, named by action, with its guest step if that is due. It returns commandPending.
func (op *operation) arrive(ctx context.Context, action string, outcome attached) (pending *bool, _ error) {
	arrival, device := arrivalOf(op.Inputs), outcome.device
	if arrival.IsEmpty() || !outcome.isNew {
		return nil, join.PartialFailure(ctx, action, outcome.err)
	}
	if outcome.err != nil || outcome.state != attachment.Attached {
		return new(true), join.PartialFailure(ctx, action, outcome.err)
	}
	op.Joined()
	done, err := op.afterRestart(ctx, device.ID, func(ctx context.Context) (bool, error) {
		return op.guests.Arrive(ctx, device, arrival)
	})
	if done {
		return nil, nil
	}
	action = fmt.Sprintf("finish %s, although %s is attached to instance %s", arrival, device.ID, device.InstanceID)
	return new(true), join.PartialFailure(ctx, action, err)
}

// stillPending is commandPending after a refresh. An attach that has finished unwatched has not had its step.
func (op *operation) stillPending(recorded *bool, recordedState string) *bool {
	if recordedState != "" && recordedState != attachment.Attached && !arrivalOf(op.Inputs).IsEmpty() {
		return new(true)
	}
	return recorded
}
