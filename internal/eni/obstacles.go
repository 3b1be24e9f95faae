package eni

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// obstacles judges an interface and an instance that are not yet joined. Either is nil if it was not found.
func obstacles(
	join Join, neighbours []Join, described *types.NetworkInterface, instance *types.Instance, place string,
) []*report.Obstacle {
	name, zone := "interface "+join.InterfaceID, ""
	var found []*report.Obstacle
	if described == nil {
		found = append(found, report.NotFound(name, place))
	} else {
		zone = aws.ToString(described.AvailabilityZone)
		if other := attachmentOf(described); other != nil {
			found = append(found, holderObstacle(join, other))
		}
		if isEFA(described) && instances.State(instance) == types.InstanceStateNameRunning {
			found = append(found, &report.Obstacle{
				Severity: report.Blocking,
				Cause: fmt.Sprintf("%s is an Elastic Fabric Adapter and instance %s is running",
					name, join.InstanceID),
				Advice: "Stop the instance first: an EFA attaches only to a stopped one.",
			})
		}
	}
	found = append(found, instances.Obstacles(instance, join.InstanceID, place, name, zone)...)
	if instance != nil {
		found = append(found, slotObstacles(join, neighbours, instance)...)
	}
	return found
}

func holderObstacle(join Join, other *Attachment) *report.Obstacle {
	name := "interface " + join.InterfaceID
	obstacle := &report.Obstacle{Severity: report.Held, Holders: []string{other.ResourceID()}}
	switch {
	case attachment.Leaving(other.Status):
		obstacle.Severity = report.Transient
		obstacle.Cause = fmt.Sprintf("%s is still being detached from instance %s", name, other.InstanceID)
	case other.InstanceID == "":
		obstacle.Holders = nil
		obstacle.Cause = fmt.Sprintf("%s is attached to a resource that AWS manages (%s)", name, other.ID)
		obstacle.Advice = "Choose another interface."
	case other.InstanceID == join.InstanceID:
		obstacle.Cause = fmt.Sprintf("%s is already on instance %s at %s, not at %s",
			name, join.InstanceID, other.Slot(), join.Slot())
		obstacle.Advice = attachment.OtherSlotAdvice
	default:
		obstacle.Cause = fmt.Sprintf("%s is attached to instance %s at %s", name, other.InstanceID, other.Slot())
		obstacle.Host, obstacle.Advice = other.InstanceID, attachment.HeldAdvice
	}
	return obstacle
}

func slotObstacles(join Join, neighbours []Join, instance *types.Instance) []*report.Obstacle {
	var found []*report.Obstacle
	for _, holder := range onCard(instance, join.Card) {
		// The interface's own description is the judge of where the interface is.
		if holder.Index != join.Index || holder.InterfaceID == join.InterfaceID {
			continue
		}
		obstacle := &report.Obstacle{
			Severity: report.Held,
			Holders:  []string{holder.ResourceID()},
			Cause: fmt.Sprintf("%s of instance %s is taken by interface %s",
				join.Slot(), join.InstanceID, holder.InterfaceID),
			Advice: fmt.Sprintf("Detach that interface, or set deviceIndex to a free one, such as %d.",
				freeIndex(instance, join.Card, neighbours)),
		}
		if attachment.Leaving(holder.Status) {
			obstacle.Severity = report.Transient
			obstacle.Cause += ", which is detaching"
		}
		found = append(found, obstacle)
	}
	return found
}

// onCard returns the attachments that an instance's description lists on one network card.
func onCard(instance *types.Instance, card int) []Attachment {
	var found []Attachment
	for _, described := range instance.NetworkInterfaces {
		entry := described.Attachment
		if entry != nil && entry.Status != types.AttachmentStatusDetached &&
			int(aws.ToInt32(entry.NetworkCardIndex)) == card {
			found = append(found, Attachment{Status: string(entry.Status), Join: Join{
				InterfaceID: aws.ToString(described.NetworkInterfaceId),
				InstanceID:  aws.ToString(instance.InstanceId),
				Card:        card,
				Index:       int(aws.ToInt32(entry.DeviceIndex)),
			}})
		}
	}
	return found
}

func freeIndex(instance *types.Instance, card int, neighbours []Join) int {
	taken := map[int]bool{}
	for _, holder := range onCard(instance, card) {
		taken[holder.Index] = true
	}
	for _, neighbour := range neighbours {
		if neighbour.Card == card {
			taken[neighbour.Index] = true
		}
	}
	free := 1
	for taken[free] {
		free++
	}
	return free
}

func isEFA(described *types.NetworkInterface) bool {
	return described.InterfaceType == types.NetworkInterfaceTypeEfa ||
		described.InterfaceType == types.NetworkInterfaceTypeEfaOnly
}

// Slot describes where on its instance the join sits.
func (j Join) Slot() string {
	if j.Card == 0 {
		return fmt.Sprintf("device index %d", j.Index)
	}
	return fmt.Sprintf("device index %d on network card %d", j.Index, j.Card)
}
