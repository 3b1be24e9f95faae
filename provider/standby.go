package provider

import (
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// What both attachment resources ask of the instance that a replacement moves to.

func moveOf(old, next property.Map) attachment.Move {
	return attachment.Move{
		From: input.Text(old, "instanceId"), To: input.Text(next, "instanceId"),
		Arrival: arrivalOf(next), Grace: graceOf(next), AgentWait: command.AgentWait,
	}
}

// standbyCosts warns, in a preview, of a fence, and of a failover to an instance that will not serve.
func standbyCosts(ctx context.Context, in spec.Connection, old, next property.Map) (costs []string) {
	r, _ := in.(*region)
	move := moveOf(old, next)
	if r != nil && r.fences(move.From) {
		costs = []string{"this replacement will power off instance " + move.From + ", as " + instances.FenceVariable +
			" asks. What it has not flushed is lost, and it stays stopped."}
	}
	if r == nil || move.To == "" || move.To == move.From {
		return costs
	}
	return append(costs, r.targetCosts(ctx, move)...)
}

func (r *region) targetCosts(ctx context.Context, move attachment.Move) []string {
	target, _ := r.instances.Recent.Read(ctx, move.To, true) // what is not read is not told
	if instances.State(target) != types.InstanceStateNameStopped {
		return r.standbyHealth(ctx, move)
	}
	if source, _ := r.instances.Recent.Read(ctx, move.From, true); instances.IsRunning(source) && !move.Arrival.IsEmpty() {
		return []string{"unless it changes first, this will fail: " + move.StoppedTarget().Error()}
	}
	return []string{"this replacement attaches to instance " + move.To + ", which is stopped and will not be started. " +
		instances.StartAdvice(move.To)}
}

func (r *region) standbyHealth(ctx context.Context, move attachment.Move) (warnings []string) {
	if move.To == move.From {
		return nil
	}
	if r.instances.Impaired(ctx, move.To) {
		warnings = append(warnings, "this replacement attaches to instance "+move.To+", whose status checks report it "+
			"impaired, so it may not serve. Check it with `aws ec2 describe-instance-status --instance-ids "+move.To+"`.")
	}
	return warnings
}

// rehearse makes a move's checks side by side: the dry run of its attach, the standby's health and its agent's proof.
func (r *region) rehearse(ctx context.Context, move attachment.Move, dryRun func() error) []error {
	if r.fences(move.To) {
		return []error{&report.Problem{
			Cause:  instances.FenceVariable + " names instance " + move.To + ", which this update attaches to",
			Advice: "Nothing was stopped. Name only the instances that are dead.",
		}}
	}
	if r.drills {
		move.Grace, move.AgentWait = command.MinGrace, 0
	}
	var beside sync.WaitGroup
	var denial error
	proving, cancel := context.WithCancel(ctx)
	defer cancel()
	beside.Go(func() {
		if denial = dryRun(); denial != nil && !r.drills {
			cancel()
		}
	})
	beside.Go(func() {
		for _, warning := range r.standbyHealth(ctx, move) {
			report.Warn(ctx, "%s", warning)
		}
	})
	err := r.guests.ProveTarget(proving, move)
	beside.Wait()
	return slices.DeleteFunc([]error{denial, err}, func(err error) bool { return err == nil })
}
