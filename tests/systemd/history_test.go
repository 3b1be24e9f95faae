package systemd

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// These are hosts that someone has set up before, in their own way.

const invocation = "systemctl is-active --quiet test-app; systemctl show --value -p InvocationID test-app"

func testAdministratorsSetUp(t *testing.T, r *rig) {
	v := r.newVolume(awssim.VolumeSpec{}, 300, `mkfs.xfs -q "$1"`)
	r.addService("app", "cd /srv/data=; exec sleep 3600", "")
	plain := attachment(v).With("commandAfterAttaching", `echo "$HOME" >/srv/home`)
	r.Declare(harness.Program{"data": plain})
	r.Up()
	assert.Equal(t, "/root", r.on("cat /srv/home"))

	t.Log("their own mount unit")
	const theirs = `'/etc/systemd/system/srv-data\x3d.mount'`
	r.on(`printf '[Mount]\nWhat=tmpfs\nWhere=/srv/data=\n' >` + theirs)
	mount := harness.Props{"path": "/srv/data=", "services": []any{"test-app"}}
	r.Declare(harness.Program{"data": plain.With("mount", mount)})
	assert.Contains(t, r.UpFails().Errors(), "which this provider did not write")
	r.Declare(harness.Program{"data": plain})
	r.Up()
	assert.Contains(t, r.on("cat "+theirs+"; rm "+theirs), "What=tmpfs")

	t.Log("their options in /etc/fstab hold when systemd next mounts it")
	r.on(`mkdir -p /srv/data=; echo "$(disk_of ` + v.id + `) /srv/data= xfs nosuid,nodev,noexec 0 0" >>/etc/fstab; mount /srv/data=`)
	r.Declare(harness.Program{"data": plain.With("mount", mount)})
	r.Up()
	assert.Contains(t, r.on("systemctl stop /srv/data=; systemctl start test-app; findmnt -n -o OPTIONS /srv/data="), "nosuid,nodev,noexec")

	t.Log("an option that a remount ignores")
	r.Declare(harness.Program{"data": plain.With("mount", with(mount, "options", []any{"prjquota"}))})
	assert.Contains(t, r.Run("up").Output, "which restarts test-app")
	assert.Regexp(t, "nosuid,nodev,noexec.*prjquota", r.on("findmnt -n -o OPTIONS /srv/data=; "+invocation))

	t.Log("a file system that has turned read-only")
	r.on("mount -o remount,ro /srv/data=")
	assert.Contains(t, r.UpFails("--refresh").Errors(), "is read-only. Nothing is repaired")
	assert.Regexp(t, "^ro,", r.on("findmnt -n -o OPTIONS /srv/data="))
}

// testTies has a service that writes through a bind, a unit that requires it, and a timer that keeps waking it.
func testTies(t *testing.T, r *rig) {
	const serving = `await test -s /srv/db/starts; cat /srv/data/db/starts
		systemctl is-active test-app test-app.timer test-web | xargs || :`
	for name, m := range map[string]*machine{"primary": r.primary, "standby": r.standby} {
		r.sh(m, `mkdir /srv/db; echo '/srv/data/db /srv/db none bind 0 0' >>/etc/fstab; cd /etc/systemd/system
			printf '[Service]\nExecStart=/bin/sh -ec "cd /srv/db; echo `+name+` >>starts; exec sleep 3600"' >test-app.service
			printf '[Unit]\nRequires=test-app.service\n[Service]\nExecStart=sleep 3600' >test-web.service
			printf '[Timer]\nOnUnitInactiveSec=100ms\nAccuracySec=1ms' >test-app.timer`)
	}
	v, inner := r.ext4Volume(), r.ext4Volume()
	on := func(instanceID string) harness.Program {
		return harness.Program{
			"data":  mounted(v, harness.Props{"path": "/srv/data", "services": []any{"test-app"}}).With("instanceId", instanceID),
			"inner": mounted(inner, harness.Props{"path": "/srv/data/inner"}).With("instanceId", instanceID),
		}
	}
	r.Declare(on(primary))
	r.Up()
	r.on("systemctl start test-web test-app.timer")

	t.Log("the standby's root disk is read-only, and then its path has a disk that stays")
	run := r.on(invocation)
	r.Declare(on(standby))
	r.sh(r.standby, "mount --bind -o ro /etc/systemd/system /etc/systemd/system")
	assert.Contains(t, r.UpFails().Errors(), "its root disk is full or read-only")
	r.sh(r.standby, "umount /etc/systemd/system")
	other, staying := r.OtherStack(), r.ext4Volume()
	other.Declare(harness.Program{"other": mounted(staying, harness.Props{"path": "/srv/data"}).With("instanceId", standby)})
	other.Up()
	assert.Contains(t, r.UpFails().Errors(), staying.id+" is mounted at or under /srv/data, and is not leaving")
	other.Destroy()
	assert.Equal(t, run, r.on(invocation))

	t.Log("a failover that a holder of the outer disk calls off")
	r.on("hold 'cd /srv/data'")
	assert.Regexp(t, `process sleep .* has /srv/data open.*Both .* stay`, r.UpFails().Errors())
	assert.Equal(t, "primary\nprimary\nactive active active", r.on("let_go; findmnt /srv/data/inner >/dev/null; await grep -qz 'y.p' /srv/db/starts; "+serving))
	assert.Empty(t, r.ourFiles(r.standby))

	t.Log("the failover")
	assert.Contains(t, r.Up().Warnings(), "test-web.service stopped with the service")
	assert.Equal(t, "primary\nprimary\nstandby\nactive active inactive", r.sh(r.standby, serving))
	assert.Equal(t, "inactive", r.on("find /srv/db /srv/data -mindepth 1; systemctl is-active test-app.timer || :"))

	t.Log("a restore")
	r.sh(r.standby, "systemctl start test-web")
	v.id = r.ext4Volume().id
	inner.id = r.ext4Volume().id
	r.Declare(on(standby))
	r.Up()
	assert.Equal(t, "standby\nactive active active", r.sh(r.standby, serving))
}

// testTakeOver has the state and the files that version 0.2.0 has left.
func testTakeOver(t *testing.T, r *rig) {
	read := func(name string) string {
		content, err := os.ReadFile("../scenarios/testdata/" + name)
		require.NoError(t, err)
		return string(content)
	}
	for id, disk := range map[string][2]string{awssim.VolumeA: {"xfs", "/dev/sdf"}, awssim.VolumeB: {"ext4", "/dev/sdz"}} {
		r.onHost(volume{image: r.images + "/" + id}, `truncate -s 300M "$1"; mkfs.`+disk[0]+` -q "$1"`)
		r.Cloud.AttachVolume(id, primary, disk[1])
	}
	r.addService("app", "exec sleep 3600", "")
	script := "cd /etc/systemd/system; mkdir -p multi-user.target.d test-app.service.d\n"
	for _, file := range strings.Split(read("state-mount-units.txt"), "==> ")[1:] {
		name, text, _ := strings.Cut(file, " <==\n")
		script += "cat >'" + name + "' <<'END'\n" + strings.TrimSpace(text) + "\nEND\n"
	}
	run := r.on(script + "systemctl daemon-reload; systemctl start test-app; " + invocation)
	r.ImportState(read("state-mount.json"))
	data := harness.Props{
		"path": "/srv/data", "fileSystem": "xfs", "owner": "postgres", "options": []any{"noatime"}, "services": []any{"test-app"},
	}
	program := harness.Program{
		"data": mounted(volume{id: awssim.VolumeA, device: "/dev/sdf"}, data),
		"log": mounted(volume{id: awssim.VolumeB},
			harness.Props{"path": "/srv/data/my log", "fileSystem": "ext4", "services": []any{"test-app"}}).With("device", nil),
	}
	r.Declare(program)
	assert.Empty(t, r.Up("--refresh", "--expect-no-changes").Warnings())

	program["data"] = program["data"].With("mount", with(data, "options", []any{"noatime", "nodev"}))
	r.Declare(program)
	r.Up()
	assert.Equal(t, run, r.on(invocation))
	r.Destroy()
	assert.Regexp(t, `^(\./test-app.service.d/awsattach-needs-\S+\s?){2}$`, r.ourFiles(r.primary))
}

// networkd drops the addresses that it finds on an interface, and udev's rule makes it late.
func testInterfaceBeingConfigured(t *testing.T, r *rig) {
	r.on(`printf '[Match]\nDriver=virtio_net\n[Network]\nAddress=10.0.0.9/24\nLinkLocalAddressing=no\nConfigureWithoutCarrier=yes' \
			>/etc/systemd/network/test.network
		echo 'SUBSYSTEM=="net", ACTION=="add", RUN+="/bin/sleep 4"' >/etc/udev/rules.d/99-test.rules
		udevadm control --reload; systemctl start systemd-networkd`)
	t.Cleanup(func() {
		r.on("systemctl stop systemd-networkd.socket systemd-networkd; rm /etc/udev/rules.d/99-test.rules")
	})
	nic := map[string]any{"driver": "virtio-net-pci", "id": "nic", "mac": r.Cloud.MACAddress(awssim.InterfaceA), "romfile": ""}
	r.Sim.FaultNext("AttachNetworkInterface", 1, awssim.Fault{After: func() { assert.NoError(t, r.primary.Tell("device_add", nic, "")) }})
	r.Declare(harness.Program{"address": harness.Interface(harness.Props{
		"networkInterfaceId": awssim.InterfaceA, "instanceId": primary, "deviceIndex": 1,
		"commandAfterAttaching": `ip address add 10.0.0.12/32 dev "$INTERFACE"`,
	})})
	r.Up()
	assert.Contains(t, r.on(`await grep -rqs ADMIN_STATE=configured /run/systemd/netif/links; ip address`), "10.0.0.12/32")
}

func testFileSystemWithErrors(t *testing.T, r *rig) {
	v := r.newVolume(awssim.VolumeSpec{SizeGiB: 1}, 1024, `mkfs.ext4 -q "$1" 64M; debugfs -w -R 'ssv state 3' "$1"`)
	r.Declare(harness.Program{"data": mounted(v, harness.Props{"path": "/srv/data", "size": 1})})
	assert.Contains(t, r.Up().Warnings(), "e2fsck -f")
	assert.Contains(t, r.State().Resource("data").Outputs["mountProblem"], "could not be grown")
	assert.Contains(t, r.UpFails().Errors(), "e2fsck -f", "an update that only grows it")
}
