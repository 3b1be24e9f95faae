package instances

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// State returns an instance's state, or "" for one that was not found.
func State(instance *types.Instance) types.InstanceStateName {
	if instance == nil || instance.State == nil {
		return ""
	}
	return instance.State.Name
}

// IsRunning reports whether an instance was found and is running.
func IsRunning(instance *types.Instance) bool {
	return State(instance) == types.InstanceStateNameRunning
}

// IsEnding reports whether an instance is being terminated, which releases all that is attached to it.
func IsEnding(instance *types.Instance) bool {
	state := State(instance)
	return state == types.InstanceStateNameShuttingDown || state == types.InstanceStateNameTerminated
}

// Hibernated reports whether an instance is stopped with its memory, and so its mounts, saved.
func Hibernated(instance *types.Instance) bool {
	return State(instance) == types.InstanceStateNameStopped && instance.StateReason != nil &&
		aws.ToString(instance.StateReason.Code) == "Client.UserInitiatedHibernate"
}

// IsOff reports whether an instance is known to have nothing mounted.
func IsOff(instance *types.Instance) bool {
	state := State(instance)
	return state == types.InstanceStateNameTerminated || state == types.InstanceStateNameStopped &&
		!Hibernated(instance)
}

// RunsWindows reports whether an instance was found and runs Windows.
func RunsWindows(instance *types.Instance) bool {
	return instance != nil && strings.EqualFold(string(instance.Platform), string(types.PlatformValuesWindows))
}

// Releasing reports whether a volume is on its way off an instance.
func Releasing(mapping types.InstanceBlockDeviceMapping) bool {
	return mapping.Ebs != nil && (mapping.Ebs.Status == types.AttachmentStatusDetaching || mapping.Ebs.Status == "busy")
}

// Obstacles lists what keeps an instance from taking a device that lives in
// the given zone. The zone is empty if the device is not tied to one or not found.
func Obstacles(instance *types.Instance, id, place, device, zone string) []*report.Obstacle {
	var found []*report.Obstacle
	switch state := State(instance); state {
	case "":
		return append(found, report.NotFound("instance "+id, place))
	case types.InstanceStateNameTerminated, types.InstanceStateNameShuttingDown:
		found = append(found, &report.Obstacle{
			Severity: report.Hopeless,
			Cause: fmt.Sprintf("instance %s is %s",
				id, strings.Replace(string(state), "shutting-down", "being terminated", 1)),
			Advice: "Set instanceId to a running or stopped instance.",
		})
	case types.InstanceStateNamePending:
		found = append(found, &report.Obstacle{Severity: report.Transient, Cause: "instance " + id + " is pending"})
	case types.InstanceStateNameStopping:
		found = append(found, &report.Obstacle{
			Severity: report.Transient, Cause: "instance " + id + " is stopping", Advice: hungStopAdvice(id),
		})
	case types.InstanceStateNameRunning, types.InstanceStateNameStopped:
	}
	if instance.Placement == nil {
		return found
	}
	if own := aws.ToString(instance.Placement.AvailabilityZone); zone != "" && own != "" && own != zone {
		found = append(found, &report.Obstacle{
			Severity: report.Hopeless,
			Cause:    fmt.Sprintf("%s is in %s but instance %s is in %s", device, zone, id, own),
			Advice: fmt.Sprintf("Both must be in one availability zone: choose an instance in %s, "+
				"or create a replacement for %s in %s.", zone, device, own),
		})
	}
	return found
}
