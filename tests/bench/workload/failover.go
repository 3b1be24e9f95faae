package workload

import (
	"fmt"
	"maps"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

const (
	// RoundTrip is the time of a call from a laptop or a CI runner.
	RoundTrip = 150 * time.Millisecond
	// scriptTime is how long an agent takes over a script, not counting any wait for its device.
	scriptTime = 200 * time.Millisecond
)

// A Guard is how a failover keeps the guest from losing writes.
type Guard string

// The guards, as tables name them.
const (
	Unguarded    Guard = ""
	Default      Guard = "no option set"
	StopAndStart Guard = "stop and start"
	GuestSteps   Guard = "guarded"
	Mounted      Guard = "with mount"
)

var guardInputs = map[Guard]map[string]any{
	Unguarded:    {"unmountBeforeDetaching": false},
	StopAndStart: {"stopInstanceBeforeDetaching": true, "startInstanceAfterDetaching": true},
	GuestSteps: {
		"commandBeforeDetaching": "systemctl stop db",
		"commandAfterAttaching":  `mount "$DEVICE" /data && systemctl start db`,
	},
}

// ArrangeFailover creates count volumes, so many for each pair of a primary and
// a standby, and returns the inputs of the attachments to each.
func (g Guard) ArrangeFailover(cloud *awssim.Region, count, perHost int) (primaries, standbys []map[string]any) {
	for i := range count {
		volume := cloud.AddVolume(awssim.VolumeSpec{ID: fmt.Sprintf("vol-1%016x", i), FileSystem: "xfs"})
		on := func(prefix string) map[string]any {
			instance := fmt.Sprintf("%s%016x", prefix, i/perHost)
			if i%perHost == 0 {
				simguest.Install(cloud, cloud.AddInstance(awssim.InstanceSpec{ID: instance})).SetScriptTime(scriptTime)
			}
			device := fmt.Sprintf("/dev/sd%c", 'f'+i%perHost)
			inputs := map[string]any{"volumeId": volume, "instanceId": instance, "device": device}
			maps.Copy(inputs, guardInputs[g])
			if g == Mounted {
				inputs["mount"] = map[string]any{"path": "/srv/" + volume, "services": []any{"db"}}
			}
			return inputs
		}
		primaries, standbys = append(primaries, on("i-1")), append(standbys, on("i-2"))
	}
	return primaries, standbys
}

// ArrangeService is ArrangeFailover for one server's disk, interface and registration, in the order of their moves.
func (g Guard) ArrangeService(cloud *awssim.Region) (primary, standby []map[string]any) {
	primary, standby = g.ArrangeFailover(cloud, 1, 1)
	nic := cloud.AddInterface(awssim.InterfaceSpec{ID: fmt.Sprintf("eni-1%016x", 0)})
	service := cloud.AddService(awssim.ServiceSpec{ID: fmt.Sprintf("srv-%016x", 0)})
	complete := func(joins []map[string]any) []map[string]any {
		instance := joins[0]["instanceId"]
		return append(joins,
			map[string]any{
				"networkInterfaceId": nic, "instanceId": instance, "deviceIndex": 1,
				"commandBeforeDetaching": `ip link set "$INTERFACE" down`,
				"commandAfterAttaching":  `ip link set "$INTERFACE" up`,
			},
			map[string]any{
				"serviceId": service, "instanceId": instance,
				"attributes": map[string]any{"AWS_INSTANCE_IPV4": "10.0.0.12"},
			})
	}
	return complete(primary), complete(standby)
}
