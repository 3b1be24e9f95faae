package ebs

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// obstacles judges a volume and an instance that are not yet joined. Either is nil if it was not found.
func obstacles(
	join Join, neighbours []Join, volume *types.Volume, instance *types.Instance, place string,
) []*report.Obstacle {
	name, zone := "volume "+join.VolumeID, ""
	var found []*report.Obstacle
	if volume == nil {
		found = append(found, report.NotFound(name, place))
	} else {
		found = volumeObstacles(join, volume)
		if volume.MultiAvailabilityZoneConfiguration == nil {
			zone = aws.ToString(volume.AvailabilityZone)
		}
	}
	found = append(found, instances.Obstacles(instance, join.InstanceID, place, name, zone)...)
	if instance != nil {
		found = append(found, slotObstacles(join, neighbours, instance)...)
	}
	return found
}

func volumeObstacles(join Join, volume *types.Volume) []*report.Obstacle {
	name := "volume " + join.VolumeID
	switch volume.State {
	case types.VolumeStateCreating:
		return []*report.Obstacle{{Severity: report.Transient, Cause: name + " is still creating"}}
	case types.VolumeStateDeleting, types.VolumeStateDeleted, types.VolumeStateError:
		return []*report.Obstacle{{
			Severity: report.Hopeless,
			Cause:    fmt.Sprintf("%s is in state %q", name, volume.State),
			Advice:   "Set volumeId to a usable volume, such as one restored from a snapshot.",
		}}
	case types.VolumeStateAvailable, types.VolumeStateInUse:
	}

	var found []*report.Obstacle
	for _, other := range attachments(volume) {
		if !aws.ToBool(volume.MultiAttachEnabled) || other.InstanceID == join.InstanceID {
			found = append(found, holderObstacle(join, other))
		}
	}
	return found
}

func holderObstacle(join Join, other Attachment) *report.Obstacle {
	name := "volume " + join.VolumeID
	obstacle := &report.Obstacle{Severity: report.Held, Holders: []string{other.ResourceID()}}
	switch {
	case attachment.Leaving(other.State):
		obstacle.Severity = report.Transient
		obstacle.Cause = fmt.Sprintf("%s is still being detached from instance %s (%s)",
			name, other.InstanceID, other.State)
		obstacle.Advice = "If that does not end, unmount the volume there or stop that instance."
	case other.InstanceID == "":
		obstacle.Holders = nil
		obstacle.Cause = name + " is attached to a resource that AWS manages"
		obstacle.Advice = "Release it in the service that uses it, or choose another volume."
	case other.InstanceID == join.InstanceID:
		obstacle.Cause = fmt.Sprintf("%s is already on instance %s as %s, not as %s",
			name, join.InstanceID, other.slot(join), join.slot(join))
		obstacle.Advice = attachment.OtherSlotAdvice
	default:
		obstacle.Cause = fmt.Sprintf("%s is attached to instance %s as %s", name, other.InstanceID, other.Device)
		obstacle.Host, obstacle.Advice = other.InstanceID, attachment.HeldAdvice
	}
	return obstacle
}

func slotObstacles(join Join, neighbours []Join, instance *types.Instance) []*report.Obstacle {
	var found []*report.Obstacle
	for _, holder := range mapped(instance) {
		// The volume's own description is the judge of where the volume is.
		if SlotName(holder.Device) != SlotName(join.Device) || holder.VolumeID == join.VolumeID {
			continue
		}
		obstacle := &report.Obstacle{
			Severity: report.Held,
			Holders:  []string{holder.ResourceID()},
			Cause: fmt.Sprintf("device %s of instance %s is taken by volume %s",
				join.Device, join.InstanceID, holder.VolumeID),
			Advice: "Detach that volume, or set device to a free name" + freeDevice(instance, neighbours) + ".",
		}
		if DeviceName(holder.Device) != DeviceName(join.Device) {
			obstacle.Cause += " (as " + holder.Device + ", the same slot)"
		}
		if attachment.Leaving(holder.State) {
			obstacle.Severity = report.Transient
			obstacle.Cause += ", which is " + holder.State
			obstacle.Advice = "If that detach does not end, unmount that volume or stop the instance."
		}
		found = append(found, obstacle)
	}
	return found
}

// mapped returns the attachments that an instance's description lists.
func mapped(instance *types.Instance) []Attachment {
	var found []Attachment
	for _, mapping := range instance.BlockDeviceMappings {
		if mapping.Ebs != nil && mapping.Ebs.Status != types.AttachmentStatusDetached {
			found = append(found, Attachment{State: string(mapping.Ebs.Status), Join: Join{
				VolumeID:   aws.ToString(mapping.Ebs.VolumeId),
				InstanceID: aws.ToString(instance.InstanceId),
				Device:     aws.ToString(mapping.DeviceName),
			}})
		}
	}
	return found
}

// slot describes where j sits, with its card if the wanted join names one.
func (j Join) slot(wanted Join) string {
	if wanted.Card != nil && j.Card != nil {
		return fmt.Sprintf("%s on EBS card %d", j.Device, *j.Card)
	}
	return j.Device
}

// SlotName is the same for sdX and xvdX, which collide in a Xen guest.
func SlotName(device string) string {
	name := DeviceName(device)
	if letters, ok := strings.CutPrefix(name, "xvd"); ok {
		return "sd" + letters
	}
	return name
}

func freeDevice(instance *types.Instance, neighbours []Join) string {
	taken := takenSlots(instance, neighbours)
	for letter := 'f'; letter <= 'z'; letter++ {
		if name := "sd" + string(letter); !taken[name] {
			return ", such as /dev/" + name
		}
	}
	return ""
}
