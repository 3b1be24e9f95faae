package kernel

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

func testScriptRestoresFileSystems(t *testing.T, r *rig) {
	for i, fileSystem := range []string{"xfs", "btrfs"} {
		v := r.formattedVolume(fileSystem)
		disk := r.attach(v, fmt.Sprintf("/dev/sd%c", 'f'+i))
		r.on(t, v, fmt.Sprintf(`
			modprobe %[1]s
			mkdir -p /mnt/own '/mnt/back\slash 1'
			mount -t %[1]s -o nodev $disk /mnt/data
			mkdir /mnt/data/inner
			mount -o bind /mnt/data/inner '/mnt/back\slash 1'
			write_files /mnt/data`, fileSystem))
		before := r.primary.mounts(t)
		for hold, says := range map[string]string{
			"hold 'exec 3</mnt/data/1'":                                  "has /mnt/data/1 open",
			`hold "mount $disk /mnt/own" unshare -m --propagation slave`: "at /mnt/own in another mount namespace",
		} {
			r.on(t, v, hold)
			assert.ErrorContains(t, r.unmount(disk), says, fileSystem)
			assert.ElementsMatch(t, before, r.primary.mounts(t))
			r.on(t, v, "let_go")
		}

		// A service's view of our mounts follows the unmount, so it is not in the way.
		r.on(t, v, "hold true unshare -m --propagation slave")
		require.NoError(t, r.unmount(disk))
		require.NoError(t, r.unmount(disk), "a second time")
		r.Cloud.DetachVolume(v.id, primary)
		r.attach(v, disk.Name)
		assert.Equal(t, "100", r.on(t, v, "let_go; mount $disk /mnt/own; cat /mnt/own/[0-9]* | wc -l; umount /mnt/own"))
	}
}

func testScriptRunsCommands(t *testing.T, r *rig) {
	v := r.formattedVolume("ext4")
	disk, service := r.attach(v, "/dev/sdf"), r.service()
	run := func(text string) error { return arrive(t.Context(), service, disk, guest.Command{Text: text}) }

	require.NoError(t, run("\r\n  #!/bin/awk -f\r\nBEGIN { print ENVIRON[\"DEVICE\"] >\"/tmp/said\" }\r\n"))
	assert.Equal(t, r.on(t, v, "echo $disk"), r.primary.sh(t, "cat /tmp/said"))
	assert.ErrorContains(t, run("#!/bin/sh -e\nfalse\ntrue"), "exit status 1")
	assert.ErrorContains(t, run("false\ntrue"), "exit status 1", "with no #! line, the first failure ends it")
	require.NoError(t, run("#!/bin/sh\nfalse\ntrue"))
	assert.ErrorContains(t, run("#!/bin/missing"), "/bin/missing")
	require.NoError(t, run(strings.Repeat("#", guest.MaxCommandBytes-5)+"\ntrue"))

	require.NoError(t, run("seq 20000; sleep 3600 & echo $! >/tmp/holder"), "neither noise nor a daemon is in the way")
	defer r.primary.sh(t, "let_go")
	// 194 would make the agent reboot the instance, if it were the script's own status.
	err := run("seq 20000; echo result ok; exit 194")
	assert.ErrorContains(t, err, "exit status 194")
	assert.ErrorContains(t, err, "20000\n    result ok")
	commands := r.Cloud.Commands()
	assert.Equal(t, 1, commands[len(commands)-1].Result.ExitCode)

	r.on(t, v, "mount $disk /mnt/data")
	before := r.primary.mounts(t)
	failing := guest.Departure{Command: guest.Command{Text: "false"}, Unmount: true, Grace: time.Minute}
	assert.ErrorContains(t, depart(t.Context(), service, disk, failing), "the unmount did not run")
	assert.Equal(t, before, r.primary.mounts(t))
}

func testScriptTiming(t *testing.T, r *rig) {
	disk := r.attach(r.formattedVolume("ext4"), "/dev/sdf")
	logged := guest.Command{Text: "echo in >>/tmp/runs; sleep 1; echo out >>/tmp/runs"}
	runs := func() string { return r.primary.sh(t, "touch /tmp/runs; cat /tmp/runs; rm /tmp/runs") }

	// Two processes take turns, past the lock of a third that died, and a lost reply repeats nothing.
	r.primary.sh(t, "mkdir -p /run/awsattach; ln -s 1-999999999 /run/awsattach/instance.lock")
	r.Sim.FaultNext("SendCommand", 1, awssim.Fault{LoseReply: true})
	var both sync.WaitGroup
	for _, service := range []*guest.Service{r.service(), r.service()} {
		both.Go(func() { assert.NoError(t, arrive(t.Context(), service, disk, logged)) })
	}
	both.Wait()
	assert.GreaterOrEqual(t, len(r.Cloud.Commands()), 3)
	assert.Equal(t, "in\nout\nin\nout", runs())

	// A script that reaches the guest after its time does nothing.
	commands := r.Cloud.Commands()
	setClock := func(offset time.Duration) {
		r.primary.sh(t, fmt.Sprint("date -s @", time.Now().Add(offset).Unix()))
	}
	defer setClock(0)
	for _, offset := range []time.Duration{time.Hour, -time.Hour} {
		setClock(offset)
		assert.Contains(t, r.primary.Run(t.Context(), commands[len(commands)-1].Script).Stdout, "untimely")
	}
	// That clock is no obstacle while someone is waiting.
	require.NoError(t, arrive(t.Context(), r.service(), disk, logged))
	assert.Equal(t, "in\nout", runs())
}

func testScriptFindsDisk(t *testing.T, r *rig) {
	v := r.formattedVolume("ext4")
	disk := r.attach(v, "/dev/sdf")
	r.on(t, v, "mount $disk /mnt/data")
	before := r.primary.mounts(t)

	// The script's view is changed by a prelude in a mount namespace of its own.
	within := func(prelude, launcher string) {
		r.Cloud.SetGuest(primary, wrappedGuest{r.host(r.primary), "disk=$(disk_of " + v.id + "); " + prelude, launcher})
	}
	// This guest shifts the letters: EC2's sdf, Xen's 51792, is xvdj, and xvdf is another disk.
	const xen = `mount -t tmpfs none /sys/block; mkdir -p /sys/block/xvdf/device /sys/block/xvdj/device
		echo 202:80 >/sys/block/xvdf/dev; echo 202:144 >/sys/block/xvdj/dev; cp -a $disk /tmp/xvdf; cp -a $disk /tmp/xvdj
		mount -t tmpfs none /dev; mknod /dev/null c 1 3; mv /tmp/xvdf /tmp/xvdj /dev/
		echo device/vbd/51728 >/sys/block/xvdf/device/nodename`
	say := guest.Departure{Command: guest.Command{Text: "echo $DEVICE >/tmp/said"}, Grace: time.Minute}

	within(xen, "")
	assert.ErrorContains(t, depart(t.Context(), r.service(), disk, say), "shows no disk", "a name means nothing")
	within(xen+"; echo device/vbd/51792 >/sys/block/xvdj/device/nodename", "")
	require.NoError(t, depart(t.Context(), r.service(), disk, say))
	assert.Equal(t, "/dev/xvdj", r.primary.sh(t, "cat /tmp/said"))

	within(`for d in bin debian lib lib64 usr dev proc sys run tmp; do
			[ ! -d /$d ] || { mkdir -p /mnt/data/$d; mount -o rbind /$d /mnt/data/$d; }
		done`, "chroot /mnt/data")
	assert.ErrorContains(t, r.unmount(disk), "it holds the root file system")
	assert.Equal(t, before, r.primary.mounts(t))
}

// A wrappedGuest runs each script through a launcher, after a prelude, in a new mount namespace.
type wrappedGuest struct {
	qemu.Host
	prelude, launcher string
}

func (g wrappedGuest) Run(ctx context.Context, script string) awssim.CommandResult {
	return g.Machine.Run(ctx, fmt.Sprintf(
		"#!/bin/sh\ncat >/tmp/wrapped <<'WRAPPED'\n%s\nWRAPPED\nunshare -m sh -ec '. /tools.sh; %s; %s /bin/sh /tmp/wrapped'",
		script, g.prelude, g.launcher))
}

// Plug does nothing: the machine has the disks already.
func (wrappedGuest) Plug(string, string) {}
