package kernel

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func testReleaseHoldsUntilWithdrawn(t *testing.T, r *rig) {
	v := r.partitionedVolume()
	disk, service := r.attach(v, "/dev/sdf"), r.service()
	node := r.on(t, v, manyMounts+"echo ${disk}p1")
	before := r.primary.mounts(t)

	job := release(t.Context(), service, disk, guest.Departure{Unmount: true, Grace: time.Minute})
	require.NoError(t, job.Err)
	_, err := r.primary.Sh("mount " + node + " /mnt/data")
	require.Error(t, err, "nothing can mount it again before the detach")

	assert.Contains(t, withdraw(service, job), "mounts are as they were")
	assert.ElementsMatch(t, before, r.primary.mounts(t))
	r.primary.sh(t, "test -b "+node)

	// Ctrl-C while the script runs.
	ctx, cancel := context.WithCancel(t.Context())
	r.Sim.FaultNext("GetCommandInvocation", 1, awssim.Fault{After: cancel})
	job = release(ctx, service, disk, guest.Departure{Unmount: true, Grace: time.Minute})
	require.ErrorIs(t, job.Err, context.Canceled)
	assert.Contains(t, withdraw(service, job), "mounts are as they were")
	assert.ElementsMatch(t, before, r.primary.mounts(t))
}

func testFstabIsMadeHarmless(t *testing.T, r *rig) {
	v := r.formattedVolume("ext4")
	r.Declare(harness.Program{"data": attachment(v)})
	r.Up()
	const others = "# a comment\nLABEL=other /mnt/other ext4 defaults 0 2\n"
	r.on(t, v, `mkdir -p /etc; printf '`+others+`%s /mnt/data/ ext4 noatime 0 2\n' $disk >/etc/fstab; mount $disk /mnt/data`)
	assert.Contains(t, r.Destroy().Warnings(), "added nofail to line 3 of /etc/fstab")
	assert.Regexp(t, "^"+others+`/dev/nvme\dn1 /mnt/data/ ext4 noatime,nofail 0 2$`, r.primary.sh(t, "cat /etc/fstab"))
}

// A FUSE mount whose server never answers hangs every stat, as a dead NFS server does.
func testUnmountIgnoresAHungFileSystem(t *testing.T, r *rig) {
	v := r.formattedVolume("ext4")
	disk := r.attach(v, "/dev/sdf")
	r.on(t, v, `modprobe fuse; mkdir /mnt/hung; mount $disk /mnt/data
		hold 'exec 3<>/dev/fuse; /bin/mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung /mnt/hung'
		await grep -q /mnt/hung /proc/mounts`)
	defer r.primary.sh(t, "let_go")
	_, err := r.primary.Sh("timeout -s KILL 1 stat /mnt/hung")
	require.Error(t, err, "it does hang")
	require.NoError(t, r.unmount(disk))
	assert.NotContains(t, r.primary.sh(t, "cat /proc/mounts"), "/mnt/data")
}

func testFailbackAfterForce(t *testing.T, r *rig) {
	v := r.formattedVolume("ext4")
	const mount = `grep -q "^$DEVICE /mnt/data " /proc/mounts || mount "$DEVICE" /mnt/data`
	data := attachment(v).With("commandAfterAttaching", mount).With("forceDetachAfterSeconds", 0)
	r.Declare(harness.Program{"data": data})
	r.Up()
	r.primary.sh(t, "echo first >/mnt/data/log; sync")

	r.Cloud.SetAgent(primary, awssim.AgentUnregistered)
	r.Declare(harness.Program{"data": data.With("instanceId", standby).With("forceDetach", true)})
	r.Up()
	r.standby.sh(t, "echo second >>/mnt/data/log")
	r.primary.sh(t, "grep -q /mnt/data /proc/mounts")

	r.Cloud.SetAgent(primary, awssim.AgentOnline)
	r.Declare(harness.Program{"data": data})
	assert.Contains(t, r.Up().Warnings(), "removed the dead mount at /mnt/data")
	assert.Equal(t, "first\nsecond", r.primary.sh(t, "cat /mnt/data/log"))
	r.Destroy()
}

func testInterfaceFailover(t *testing.T, r *rig) {
	configure := strings.Split(harness.CodeIn(t, "network-interface-attachment.md", "", "typescript")[0], "`")[1]
	nic := harness.Interface(harness.Props{
		"networkInterfaceId": awssim.InterfaceA, "instanceId": primary, "deviceIndex": 1,
		"commandAfterAttaching":  configure,
		"commandBeforeDetaching": `ip link set "$INTERFACE" down; echo "$NETWORK_INTERFACE_ID" >/tmp/said`,
	})
	// Another interface is there first, so a guess from the index would hit it.
	r.standby.plugInterface(t, "other", r.Cloud.MACAddress(awssim.InterfaceB))
	r.standby.sh(t, "await test -e /sys/class/net/eth0")
	var holder *machine
	r.Sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
		switch {
		case call.DryRun:
		case call.Action == "AttachNetworkInterface":
			holder = map[bool]*machine{true: r.primary, false: r.standby}[call.Mentions(primary)]
			fault.After = func() { holder.plugInterface(t, "ours", r.Cloud.MACAddress(awssim.InterfaceA)) }
		case call.Action == "DetachNetworkInterface":
			fault.After = func() { assert.NoError(t, holder.Tell("device_del", map[string]any{"id": "ours"}, "DEVICE_DELETED")) }
		}
		return fault
	})
	r.Declare(harness.Program{"address": nic})
	r.Up()
	assert.Contains(t, r.primary.sh(t, "ip address"), "10.0.0.12/24")

	r.Declare(harness.Program{"address": nic.With("instanceId", standby)})
	r.Run("up")
	assert.Equal(t, awssim.InterfaceA, r.primary.sh(t, "cat /tmp/said"))
	assert.NotContains(t, r.primary.sh(t, "ip address"), "10.0.0.12")
	assert.Regexp(t, `eth1: <.*,UP.*\n.*`+r.Cloud.MACAddress(awssim.InterfaceA)+`.*\n *inet 10.0.0.12/24`, r.standby.sh(t, "ip address"))
	assert.Contains(t, r.standby.sh(t, "ip route get 10.1.0.7 from 10.0.0.12"), "via 10.0.0.1 dev eth1")
	r.Destroy()
}
