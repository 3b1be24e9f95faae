package instances

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// FenceVariable names the instances that one run gives up for dead.
const FenceVariable = "AWSATTACH_FENCE"

const cannotFence = "Terminate it, and run this again without " + FenceVariable + "."

var fenceRefusals = refusal.Table{
	{Code: "IncorrectInstanceState", RetryFor: refusal.UntilDeadline},
	{Code: "IncorrectState", RetryFor: refusal.UntilDeadline},
	{Code: "UnsupportedOperation", Advice: cannotFence},
	{Code: "OperationNotPermitted", Advice: "Turn off its stop protection (disableApiStop), and run this again."},
}

// Force alone still tries a shutdown first, for minutes.
func fenceInput(id string) *ec2.StopInstancesInput {
	return &ec2.StopInstancesInput{InstanceIds: []string{id}, Force: aws.Bool(true), SkipOsShutdown: aws.Bool(true)}
}

// Fence powers the instance off, and returns once it reads stopped or gone. This run does not start it again.
func (h *Hold) Fence(ctx context.Context) error {
	return h.service.inTurn(ctx, h.id, func() error {
		if h.service.update(h.id, nil).down != nil {
			return nil
		}
		instance, err := h.fence(ctx)
		if err == nil {
			h.service.update(h.id, func(p *power) { p.down, p.stopped = instance, false })
		}
		return err
	})
}

func (h *Hold) fence(ctx context.Context) (*types.Instance, error) {
	var poll watch.Poll
	tries, accepted := fenceRefusals.Track(), false
	for began := time.Now(); ; {
		instance, err := h.service.Read(ctx, h.id, nextPowerRead(&poll, began))
		if err != nil {
			return nil, err
		}
		state := State(instance)
		poll.Saw(string(state))
		report.Waiting(ctx, "powering off "+h.id+": it is "+string(state), "")
		switch {
		case state == types.InstanceStateNameStopped && accepted && poll.Confirmed(0):
			return instance, nil
		case state == types.InstanceStateNameStopped, isGone(state):
			if poll.Confirmed(watch.Settle) {
				warnOfHibernation(ctx, instance)
				return instance, nil
			}
		case !accepted && !IsEnding(instance) && tries.Due():
			if err := tries.GiveUp(); err != nil {
				problem := report.Explain(err)
				problem.Cause = "instance " + h.id + " could not be powered off: " + problem.Cause
				return nil, problem
			}
			_, err := h.service.client.StopInstances(ctx, fenceInput(h.id))
			tries.Note(err)
			if accepted = err == nil; accepted {
				warnOfFence(ctx, instance)
			}
			poll.Restart()
		}
	}
}

func warnOfFence(ctx context.Context, instance *types.Instance) {
	id := aws.ToString(instance.InstanceId)
	report.Warn(ctx, "powering off instance %s, as %s asks. What it has not flushed is lost, and it stays stopped. %s",
		id, FenceVariable, StartAdvice(id))
	if obstacle := StopObstacle(instance); obstacle != nil {
		report.Warn(ctx, "%s.", obstacle.Cause)
	}
}

func warnOfHibernation(ctx context.Context, instance *types.Instance) {
	if Hibernated(instance) {
		report.Warn(ctx, "instance %s is hibernated, and its disks are taken as %s asks. What it has not flushed is lost. "+
			"It must never resume with them.", aws.ToString(instance.InstanceId), FenceVariable)
	}
}

// RehearseFence returns what a read and a dry run show against a fence.
func (s *Service) RehearseFence(ctx context.Context, id string) error {
	instance, err := s.Read(ctx, id, 0)
	if !IsRunning(instance) {
		return err
	}
	if obstacle := StopObstacle(instance); obstacle != nil && obstacle.Severity == report.Hopeless {
		return &report.Problem{Cause: obstacle.Cause, Advice: cannotFence}
	}
	input := fenceInput(id)
	input.DryRun = new(true)
	return awsconn.DryRun(ctx, s.client.StopInstances, input)
}
