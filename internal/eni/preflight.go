package eni

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Preflight reads what would stand in the way of a join. UsesGuest says that the program asks for guest steps.
func (s *Service) Preflight(
	ctx context.Context, target attachment.Target[Join], usesGuest bool,
) (found report.Findings, err error) {
	join := target.Join
	described, instance, err := attachment.ReadEnds(ctx,
		s.recent, join.InterfaceID, s.instances.Recent, join.InstanceID, target.MayBeStale)
	if err != nil {
		return found, err
	}
	found.Exclusive = true
	if usesGuest && instances.RunsWindows(instance) {
		found.Obstacles = append(found.Obstacles, attachment.WindowsObstacle(join.InstanceID))
	}
	if live := attachmentOf(described); live != nil && live.Join == join && !attachment.Leaving(live.Status) {
		found.Exists = true
		return found, nil
	}
	instanceType := s.instances.TypeAhead(ctx, instance)
	found.Obstacles = append(found.Obstacles, attachment.AwaitEndingHolders(ctx, s.instances,
		obstacles(join, target.Neighbours, described, instance, s.instances.Place), true)...)
	limit := instances.InterfaceLimit(instance, <-instanceType, join.Card)
	if limit > 0 {
		if obstacle := limitObstacle(target, instance, limit); obstacle != nil {
			found.Obstacles = append(found.Obstacles, obstacle)
		}
	}
	return found, nil
}

func limitObstacle(target attachment.Target[Join], instance *types.Instance, limit int) *report.Obstacle {
	interfaces, slots := map[string]bool{}, map[int]bool{}
	var holders []string
	for _, holder := range onCard(instance, target.Join.Card) {
		interfaces[holder.InterfaceID], slots[holder.Index] = true, true
		holders = append(holders, holder.ResourceID())
	}
	// An interface that is here already, or that has to wait for another's slot, adds none.
	adds := func(j Join) bool { return j.Card == target.Join.Card && !interfaces[j.InterfaceID] && !slots[j.Index] }
	if !adds(target.Join) {
		return nil
	}
	for _, arriving := range append(target.Neighbours, target.Join) {
		if adds(arriving) {
			interfaces[arriving.InterfaceID] = true
		}
	}
	return attachment.OverLimit(target.Join.InstanceID, "network interfaces", limit, len(interfaces)-limit, holders)
}

// Rehearse tries what no read shows: whether the attach is allowed.
func (s *Service) Rehearse(ctx context.Context, join Join) error {
	input := join.attachInput()
	input.DryRun = new(true)
	return awsconn.DryRun(ctx, s.client.AttachNetworkInterface, input)
}

// Locate reads where a join's interface is.
func (s *Service) Locate(ctx context.Context, join Join) (where report.Whereabouts, err error) {
	described, instance, err := attachment.ReadEnds(ctx,
		s.recent, join.InterfaceID, s.instances.Recent, join.InstanceID, false)
	where.HostNote = instances.StoppedNote(instance)
	if live := onInstance(described); live != nil && live.Join == join {
		where.Joined = true
	} else if live != nil {
		where.Others = []string{"instance " + live.InstanceID + " at " + live.Slot()}
	}
	return where, err
}
