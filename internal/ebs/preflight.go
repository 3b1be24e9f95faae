package ebs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Preflight reads what would stand in the way of a join.
func (s *Service) Preflight(
	ctx context.Context, target attachment.Target[Join], settings Settings,
) (found report.Findings, err error) {
	join := target.Join
	volume, instance, err := attachment.ReadEnds(ctx,
		s.recent, join.VolumeID, s.instances.Recent, join.InstanceID, target.MayBeStale)
	if err != nil {
		return found, err
	}
	found.Exclusive = volume != nil && !aws.ToBool(volume.MultiAttachEnabled)
	found.Obstacles = mountObstacles(settings, volume)
	if settings.UsesGuest && instances.RunsWindows(instance) {
		found.Obstacles = append(found.Obstacles, attachment.WindowsObstacle(join.InstanceID))
	}
	if matches := join.in(volume); len(matches) > 0 {
		found.Exists = !attachment.Leaving(matches[0].State)
		if !found.Exists {
			found.Obstacles = append(found.Obstacles, holderObstacle(join, matches[0]))
		}
		return found, nil
	}
	instanceType := s.instances.TypeAhead(ctx, instance)
	found.Obstacles = append(found.Obstacles, attachment.AwaitEndingHolders(ctx, s.instances,
		obstacles(join, target.Neighbours, volume, instance, s.instances.Place), true)...)
	if instance == nil {
		return found, nil
	}
	limit := instances.VolumeLimit(instance, <-instanceType)
	for _, obstacle := range []*report.Obstacle{nameObstacle(join, instance), limitObstacle(target, instance, limit)} {
		if obstacle != nil {
			found.Obstacles = append(found.Obstacles, obstacle)
		}
	}
	return found, nil
}

// nameObstacle refuses a name that EC2 would. AWS's guide ends the names at /dev/xvddx or, in
// some editions, /dev/xvddz. Only a paravirtual instance takes a number for a data volume.
func nameObstacle(join Join, instance *types.Instance) *report.Obstacle {
	plain := strings.TrimRight(join.Device, "0123456789")
	letters := strings.TrimPrefix(SlotName(plain), "sd")
	switch {
	case letters != SlotName(plain) && (len(letters) > 2 || len(letters) == 2 && letters > "dz"):
		return &report.Obstacle{
			Severity: report.Hopeless,
			Cause:    "device " + join.Device + " is past the last name that EC2 takes",
			Advice:   "Set device to a name up to /dev/xvddx.",
		}
	case plain != join.Device && letters != "a" && instance.VirtualizationType == types.VirtualizationTypeHvm:
		return &report.Obstacle{
			Severity: report.Hopeless,
			Cause: fmt.Sprintf("device %s ends in a number, which HVM instance %s does not take",
				join.Device, join.InstanceID),
			Advice: "Name the disk rather than a partition: set device to " + plain + ".",
		}
	}
	return nil
}

func limitObstacle(target attachment.Target[Join], instance *types.Instance, limit int) *report.Obstacle {
	volumes, slots := map[string]bool{}, map[string]bool{}
	var holders []string
	for _, holder := range mapped(instance) {
		volumes[holder.VolumeID], slots[SlotName(holder.Device)] = true, true
		holders = append(holders, holder.ResourceID())
	}
	// A volume that is here already, or that has to wait for another's slot, adds none.
	adds := func(j Join) bool { return !volumes[j.VolumeID] && !slots[SlotName(j.Device)] }
	if !adds(target.Join) {
		return nil
	}
	for _, arriving := range append(target.Neighbours, target.Join) {
		if adds(arriving) {
			volumes[arriving.VolumeID] = true
		}
	}
	return attachment.OverLimit(target.Join.InstanceID, "volumes", limit, len(volumes)-limit, holders)
}

// Rehearse tries what no read shows: whether the attach is allowed.
func (s *Service) Rehearse(ctx context.Context, join Join) error {
	join.Device = cmp.Or(join.Device, "/dev/sdz") // a dry run needs a name, and checks only the permission
	input := join.attachInput()
	input.DryRun = new(true)
	return awsconn.DryRun(ctx, s.client.AttachVolume, input)
}

// Locate reads where a join's volume is.
func (s *Service) Locate(ctx context.Context, join Join) (where report.Whereabouts, err error) {
	volume, instance, err := attachment.ReadEnds(ctx, s.recent, join.VolumeID, s.instances.Recent, join.InstanceID,
		false)
	where.HostNote = instances.StoppedNote(instance)
	for _, live := range (Join{}).in(volume) {
		if join.matches(live.Join) {
			where.Joined = true
		} else {
			where.Others = append(where.Others, "instance "+live.InstanceID+" as "+live.Device)
		}
	}
	return where, err
}

// IsRoot reports whether a device name is that of an instance's root volume.
func IsRoot(instance *types.Instance, device string) bool {
	return instance != nil && SlotName(aws.ToString(instance.RootDeviceName)) == SlotName(device)
}
