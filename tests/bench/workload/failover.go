package workload

import (
	"fmt"
	"maps"
	"strings"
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
	GuestSteps   Guard = "with both commands"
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

// A Failover has the inputs of each resource before and after its move.
type Failover struct {
	Primaries, Standbys []map[string]any
	// Guests has each primary's, and then its standby's.
	Guests []*simguest.Guest
}

// TakeServiceChanges returns how often services have stopped and started since the last call.
func (f Failover) TakeServiceChanges() (stops, starts int) {
	for _, guest := range f.Guests {
		log := "\n" + strings.Join(guest.Systemd().TakeLog(), "\n")
		stops, starts = stops+strings.Count(log, "\nstop "), starts+strings.Count(log, "\nstart ")
	}
	return stops, starts
}

// ArrangeFailover creates count volumes, so many for each pair of a primary and a standby.
func (g Guard) ArrangeFailover(cloud *awssim.Region, count, perHost int) (f Failover) {
	for i := range count {
		volume := cloud.AddVolume(awssim.VolumeSpec{ID: fmt.Sprintf("vol-1%016x", i), FileSystem: "xfs"})
		on := func(prefix string) map[string]any {
			instance := fmt.Sprintf("%s%016x", prefix, i/perHost)
			if i%perHost == 0 {
				guest := simguest.Install(cloud, cloud.AddInstance(awssim.InstanceSpec{ID: instance}))
				guest.SetScriptTime(scriptTime)
				f.Guests = append(f.Guests, guest)
			}
			device := fmt.Sprintf("/dev/sd%c", 'f'+i%perHost)
			inputs := map[string]any{"volumeId": volume, "instanceId": instance, "device": device}
			maps.Copy(inputs, guardInputs[g])
			if g == Mounted {
				inputs["mount"] = map[string]any{"path": "/srv/" + volume, "services": []any{"db"}}
			}
			return inputs
		}
		f.Primaries, f.Standbys = append(f.Primaries, on("i-1")), append(f.Standbys, on("i-2"))
	}
	return f
}

// ArrangeService is ArrangeFailover for one server's disk, interface and registration, in the order of their moves.
func (g Guard) ArrangeService(cloud *awssim.Region) Failover {
	f := g.ArrangeFailover(cloud, 1, 1)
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
	f.Primaries, f.Standbys = complete(f.Primaries), complete(f.Standbys)
	return f
}
