package systemd

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

// TestDebian11 boots two guests for all that needs an older systemd, Docker, an NFS server, LVM or LUKS.
func TestDebian11(t *testing.T) {
	hosts := bootDebian11(t, qemu.Debian, 2)
	a, b := hosts[0], hosts[1]
	t.Run("Docker fails over with its container", func(t *testing.T) { testDocker(t, newRig(t, a, b)) })
	t.Run("LVM inside LUKS fails over by commands", func(t *testing.T) { testLVMInsideLUKS(t, newRig(t, a, b)) })
	t.Run("one guest", func(t *testing.T) {
		t.Parallel()
		a.test(t, "a volume is created, restored and destroyed", testRestoreOnOldSystemd)
		a.test(t, "an NFS export is named as the holder", testExportHoldsDisk)
	})
	t.Run("another guest", func(t *testing.T) {
		t.Parallel()
		b.test(t, "a volume stays mounted where another was torn away", testUnitLeftBehind)
	})
	t.Run("SELinux lets a confined service write to a new volume", testSELinux)
}

func bootDebian11(t *testing.T, image func(dir string) qemu.Image, count int) (guests []*machine) {
	dir := os.Getenv("AWSATTACH_TEST_DEBIAN_11")
	if dir == "" {
		t.Skip("run `make test-systemd`")
	}
	for range count {
		guests = append(guests, &machine{})
	}
	together(t, guests, func(m *machine) (err error) {
		if m.Machine, err = qemu.Boot(image(dir), t.TempDir()); err != nil {
			return err
		}
		t.Cleanup(func() {
			if m.Close(); t.Failed() {
				t.Logf("a guest's console:\n%s", m.Console())
			}
		})
		return nil
	})
	return guests
}

// namedVolume makes a restored volume whose file "name" tells it from the others.
func (r *rig) namedVolume(name string) volume {
	return r.newVolume(awssim.VolumeSpec{Snapshot: "snap-0123abcd"}, 32,
		`mkdir "$1.files"; echo `+name+` >"$1.files/name"; mkfs.ext4 -q -d "$1.files" "$1"`)
}

// settledName returns the name at /srv/data, once systemd has acted on all that it has seen.
func (r *rig) settledName() string {
	r.t.Helper()
	return r.on(`udevadm settle
		while [ -n "$(systemctl list-jobs --no-legend)" ]; do sleep 0.1; done
		cat /srv/data/name 2>&1 || journalctl -qn 10 -u srv-data.mount`)
}

// Before systemd 249, a mount unit that names a disk that has left unmounts whatever else comes to its path.
func testUnitLeftBehind(t *testing.T, r *rig) {
	require.Regexp(t, `^systemd 247 `, r.on("systemctl --version"))
	// With no service, whose start would mount it again and hide the fault.
	mount := harness.Props{"path": "/srv/data"}
	r.Declare(harness.Program{"data": mounted(r.namedVolume("first"), mount).
		With("forceDetach", true).With("forceDetachAfterSeconds", 0)})
	r.Up()

	t.Log("the disk is taken while the agent is away")
	r.Cloud.SetAgent(primary, awssim.AgentConnectionLost)
	r.Destroy()
	r.Cloud.SetAgent(primary, awssim.AgentOnline)
	require.Contains(t, r.ourFiles(r.primary), "srv-data.mount")
	// Any reload binds the unit to the absent disk, as a package's upgrade or a boot does.
	require.Contains(t, r.on(`while systemctl is-active --quiet srv-data.mount; do sleep 0.1; done
		systemctl daemon-reload; systemctl show -p BindsTo srv-data.mount`), ".device")

	t.Log("another arrives at its path")
	r.Declare(harness.Program{"data": mounted(r.namedVolume("second"), mount)})
	r.Up()
	assert.Equal(t, "second", r.settledName())
}

func testRestoreOnOldSystemd(t *testing.T, r *rig) {
	r.addService("app", "cd /srv/data; exec sleep 3600", "")
	blank, restored := r.blankVolume(32), r.namedVolume("restored")
	mount := harness.Props{"path": "/srv/data", "fileSystem": "ext4", "services": []any{"test-app"}}
	r.Declare(harness.Program{"data": mounted(blank, mount)})
	r.Up()
	r.on("echo first >/srv/data/name")
	assert.Equal(t, "first", r.settledName())
	r.on("systemctl is-active test-app")

	r.Declare(harness.Program{"data": mounted(blank, mount).With("volumeId", restored.id)})
	r.Up()
	assert.Equal(t, "restored", r.settledName())
	r.on("systemctl is-active test-app")
	assert.Contains(t, r.onHost(blank, `debugfs -R 'cat name' "$1"`), "first")

	r.Destroy()
	assert.False(t, r.isAttached(restored, primary))
	assert.Empty(t, r.on("findmnt /srv/data || :; pgrep -fx 'sleep 3600' || :"))
	assert.NotContains(t, r.onHost(restored, `e2fsck -fn "$1"; dumpe2fs -h "$1"`), "needs_recovery")
}

// The kernel holds an exported disk, so no process shows it.
func testExportHoldsDisk(t *testing.T, r *rig) {
	v := r.ext4Volume()
	r.Declare(harness.Program{"data": mounted(v, harness.Props{"path": "/srv/data"})})
	r.Up()
	t.Cleanup(func() { r.on("systemctl stop nfs-server; : >/etc/exports") })
	// The kernel learns of an export when a client first asks for it.
	r.on(`echo '/srv/data localhost(rw,no_subtree_check)' >/etc/exports; systemctl start nfs-server
		mount -t nfs -o vers=3,nolock 127.0.0.1:/srv/data /mnt; ls /mnt; umount /mnt`)

	refusal := errorOf(r.DestroyFails(), "data")
	assert.Contains(t, refusal, "NFS")
	assert.Contains(t, refusal, "/srv/data")
	assert.True(t, r.isAttached(v, primary))
	r.on("findmnt /srv/data")

	r.on("exportfs -u localhost:/srv/data; exportfs -f")
	r.Destroy()
	assert.False(t, r.isAttached(v, primary))
}
