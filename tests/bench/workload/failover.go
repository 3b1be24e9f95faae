package workload

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

const (
	// RoundTrip is the time of a call from a laptop or a CI runner.
	RoundTrip = 150 * time.Millisecond
	// scriptTime is how long each of the user's commands runs.
	scriptTime = 2 * time.Second
)

// A Guard is how a failover keeps the guest from losing writes.
type Guard string

// The guards, as tables name them.
const (
	Unguarded    Guard = ""
	StopAndStart Guard = "stop and start"
	GuestSteps   Guard = "unmount and both commands"
)

var guardInputs = map[Guard]map[string]any{
	Unguarded:    {"unmountBeforeDetaching": false},
	StopAndStart: {"stopInstanceBeforeDetaching": true, "startInstanceAfterDetaching": true},
	GuestSteps: {
		"unmountBeforeDetaching": true,
		"commandBeforeDetaching": "systemctl stop db",
		"commandAfterAttaching":  `mount "$DEVICE" /data && systemctl start db`,
	},
}

// ArrangeFailover creates count volumes, each with a primary and a standby of
// its own, and returns the inputs of the attachments to each.
func (g Guard) ArrangeFailover(cloud *awssim.Region, count int) (primaries, standbys []map[string]any) {
	for i := range count {
		volume := cloud.AddVolume(awssim.VolumeSpec{ID: fmt.Sprintf("vol-1%016x", i)})
		on := func(prefix string) map[string]any {
			instance := cloud.AddInstance(awssim.InstanceSpec{ID: fmt.Sprintf("%s%016x", prefix, i)})
			if g == GuestSteps {
				installGuest(cloud, instance)
			}
			inputs := map[string]any{"volumeId": volume, "instanceId": instance, "device": "/dev/sdf"}
			maps.Copy(inputs, guardInputs[g])
			return inputs
		}
		primaries, standbys = append(primaries, on("i-1")), append(standbys, on("i-2"))
	}
	return primaries, standbys
}

func installGuest(cloud *awssim.Region, instanceID string) {
	guest := simguest.Install(cloud, instanceID)
	guest.OnCommand(func(ctx context.Context, command simguest.Command) awssim.CommandResult {
		time.Sleep(scriptTime)
		return guest.Succeed(ctx, command)
	})
}

// addedOutage returns the seconds from the first write of one volume's failover
// until the standby can use it, less what AWS and the scripts took for their steps.
func addedOutage(calls []awssim.Call, changes []awssim.Transition) float64 {
	first := slices.IndexFunc(calls, awssim.Call.IsWrite)
	var usable time.Time
	var own time.Duration
	for _, change := range changes {
		if change.Kind != awssim.InstanceStarted { // the disk has no need to wait for the old instance
			usable, own = change.End, own+change.End.Sub(change.Start)
		}
	}
	return (usable.Sub(calls[first].Start) - own).Seconds()
}

// isListing tells whether a call asks for volumes without naming them.
func isListing(call awssim.Call) bool {
	return call.Action == "DescribeVolumes" && !call.Mentions("volume-id") && call.Params["VolumeId.1"] == ""
}
