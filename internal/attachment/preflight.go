package attachment

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// A Target is a join that the program declares, to be checked before it is made.
type Target[Join any] struct {
	Join Join
	// Neighbours are the other joins that the program declares on the instance.
	Neighbours []Join
	// MayBeStale lets a recent listing stand in for a read.
	MayBeStale bool
}

// ReadEnds reads a device and an instance at the same time. Either is nil if it was not found.
func ReadEnds[Device, Instance any](
	ctx context.Context, devices *watch.Recent[Device], deviceID string,
	hosts *watch.Recent[Instance], instanceID string, mayBeStale bool,
) (device *Device, instance *Instance, err error) {
	var reading sync.WaitGroup
	var instanceErr error
	reading.Go(func() { instance, instanceErr = hosts.Read(ctx, instanceID, mayBeStale) })
	device, err = devices.Read(ctx, deviceID, mayBeStale)
	reading.Wait()
	return device, instance, cmp.Or(err, instanceErr)
}

// AwaitEndingHolders makes transient each obstacle whose holder's instance is being terminated.
func AwaitEndingHolders(
	ctx context.Context, hosts *instances.Service, obstacles []*report.Obstacle, mayBeStale bool,
) []*report.Obstacle {
	for _, obstacle := range obstacles {
		if obstacle.Severity != report.Held || obstacle.Host == "" {
			continue
		}
		if host, _ := hosts.Recent.Read(ctx, obstacle.Host, mayBeStale); instances.IsEnding(host) { // unread, it holds
			obstacle.Severity, obstacle.Advice = report.Transient, ""
			obstacle.Cause += ", and that instance is shutting down"
		}
	}
	return obstacles
}

// OverLimit is the obstacle of an instance that has no room for so many more devices, or nil if it has.
func OverLimit(instanceID, devices string, limit, excess int, holders []string) *report.Obstacle {
	if limit == 0 || excess <= 0 {
		return nil
	}
	return &report.Obstacle{
		Severity: report.Held, Holders: holders, Excess: excess,
		Cause: fmt.Sprintf("instance %s is at its limit of %d %s, and needs room for %d more",
			instanceID, limit, devices, excess),
		Advice: "Detach others from it, or use a larger instance type.",
	}
}
