package ebs

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// A Host is what reads show of the instance that a volume would leave. An instance that was not read counts as running.
type Host struct {
	Instance *types.Instance
	Type     *types.InstanceTypeInfo
	// Unreachable says why no script could run on it, if that is known.
	Unreachable string
}

// ReadHost reads what DetachCosts needs for a policy. A read that fails leaves its part empty.
func (s *Service) ReadHost(ctx context.Context, instanceID string, policy Policy) (host Host) {
	host.Instance, _ = s.instances.Recent.Read(ctx, instanceID, true)
	switch {
	case !instances.IsRunning(host.Instance):
	case policy.stop:
		host.Type = s.instances.Type(ctx, host.Instance)
	case policy.needsGuest():
		host.Unreachable = s.guests.Scripts.WhyUnreachable(ctx, instanceID)
	}
	return host
}

// DetachCosts says, for a preview, what detaching a join would cost.
func DetachCosts(join Join, host Host, policy Policy) []string {
	if refusal := expectedRefusal(join, host, policy); refusal != nil {
		return []string{"unless it changes first, the detach will be refused: " + refusal.Error()}
	}
	if policy.stop && (host.Instance == nil || instances.IsRunning(host.Instance)) {
		return stopCosts(join, host.Instance, host.Type, policy.start)
	}
	return nil
}

func expectedRefusal(join Join, host Host, policy Policy) error {
	switch {
	case policy.force == forceAlways:
	case instances.Hibernated(host.Instance) && policy.isGuarded():
		return hibernatedProblem(join)
	case !policy.needsGuest() || !instances.IsRunning(host.Instance):
	case instances.RunsWindows(host.Instance):
		return windowsProblem(join).With(policy.waysOut(join))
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
