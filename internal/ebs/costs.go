package ebs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// A Host is what reads show of the instance that a volume would leave. An instance that was not read counts as running.
type Host struct {
	Instance *types.Instance
	Type     *types.InstanceTypeInfo
	// Unreachable says why no script could run on it, if that is known.
	Unreachable string
	// IsLost is set if that is an agent which has gone silent.
	IsLost bool
}

// ReadHost reads what DetachCosts needs for a policy. A read that fails leaves its part empty.
func (s *Service) ReadHost(ctx context.Context, instanceID string, policy Policy, mayBeStale bool) (host Host) {
	host.Instance, _ = s.instances.Recent.Read(ctx, instanceID, mayBeStale)
	switch {
	case !instances.IsRunning(host.Instance):
	case policy.stop:
		host.Type = s.instances.Type(ctx, host.Instance)
	case policy.needsGuest():
		host.Unreachable, host.IsLost = s.guests.Scripts.Commands.WhyUnreachable(ctx, instanceID, mayBeStale)
	}
	return host
}

// DetachCosts says, for a preview, what detaching a join would cost.
func DetachCosts(join Join, host Host, policy Policy, failsOver bool) []string {
	if refusal := expectedRefusal(join, host, policy, failsOver); refusal != nil {
		return []string{"unless it changes first, the detach will be refused: " + refusal.Error()}
	}
	if policy.stop && (host.Instance == nil || instances.IsRunning(host.Instance)) {
		return stopCosts(join, host.Instance, host.Type, policy.start)
	}
	return nil
}

// ForeseeRefusal returns the error that reads foretell for a detach, once they have agreed on it for a while.
// FailsOver says that the detach is for another instance.
func (s *Service) ForeseeRefusal(ctx context.Context, join Join, policy Policy, failsOver bool) error {
	if !policy.isGuarded() {
		return nil
	}
	var poll watch.Poll
	for mayBeStale := true; ; mayBeStale = false {
		if watch.Sleep(ctx, poll.Next()) != nil {
			return report.Interrupted(ctx)
		}
		refusal := expectedRefusal(join, s.ReadHost(ctx, join.InstanceID, policy, mayBeStale), policy, failsOver)
		if refusal == nil {
			return nil
		}
		if poll.Saw(refusal.Error()); poll.Confirmed(watch.Settle) {
			// A volume that has left already needs no guest.
			if volume, err := s.volumes.Read(ctx, join.VolumeID, 0); err != nil || !slices.ContainsFunc(join.in(volume), isAttached) {
				return nil //nolint:nilerr // what is not read refuses nothing
			}
			return refusal
		}
	}
}

func isAttached(a Attachment) bool { return a.State == attachment.Attached }

func expectedRefusal(join Join, host Host, policy Policy, failsOver bool) error {
	switch {
	case policy.force == forceAlways:
	case instances.Hibernated(host.Instance) && policy.isGuarded():
		return hibernatedProblem(join)
	case !policy.needsGuest() || !instances.IsRunning(host.Instance):
	case instances.RunsWindows(host.Instance):
		return windowsProblem(join).With(policy.waysOut(join))
	case host.IsLost && failsOver:
		return deadHost(join, host.Unreachable)
	case host.Unreachable != "":
		cause := host.Unreachable + ", so " + join.VolumeID + " cannot be unmounted"
		return &report.Problem{Cause: cause, Advice: policy.waysOut(join)}
	}
	return nil
}

func stopCosts(join Join, instance *types.Instance, described *types.InstanceTypeInfo, restart bool) []string {
	then := "It stays stopped, since startInstanceAfterDetaching is not set."
	if restart {
		then = "It is started again afterwards, if AWS has the capacity."
	}
	costs := []string{fmt.Sprintf("this replacement will stop instance %s, which %s. %s",
		join.InstanceID, strings.Join(instances.StopLosses(instance, described), ", and "), then)}
	if instance != nil && instances.StopObstacle(instance) != nil {
		costs = append(costs, instances.StopObstacle(instance).Err().Error())
	}
	return costs
}
