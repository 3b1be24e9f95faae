package systemd

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func with(mount harness.Props, field string, value any) harness.Props {
	changed := maps.Clone(mount)
	changed[field] = value
	return changed
}

func testChangesInPlace(t *testing.T, r *rig) {
	// One partition, as on a restored root volume, which fills a fraction of the disk.
	v := r.newVolume(awssim.VolumeSpec{SizeGiB: 1}, 1024,
		`echo ,64M | sfdisk -q "$1"; mkfs.ext4 -qF -b 4096 -E offset=1048576 "$1" 64M`)
	r.addService("app", "exec sleep 3600", "")
	r.addService("other", "exec sleep 3600", "")
	r.Declare(harness.Program{"data": attachment(v)})
	r.Up()
	r.on(`mkdir /srv/old; echo "$(disk_of ` + v.id + `)p1 /srv/old ext4 defaults 0 0" >>/etc/fstab
		mount /srv/old; echo kept >/srv/old/file; systemctl daemon-reload; systemctl start test-app`)
	run := func() string { return r.on("systemctl show --value -p InvocationID test-app") }
	firstRun := run()
	change := func(mount harness.Props) {
		t.Helper()
		r.Declare(harness.Program{"data": mounted(v, mount)})
		assert.Equal(t, map[string]string{"data": "update"}, r.Up().Changes())
	}

	t.Log("mount is added to a volume that fstab has mounted")
	mount := harness.Props{"path": "/srv/old", "services": []any{"test-app"}, "options": []any{"noatime"}}
	change(mount)
	assert.Regexp(t, `^rw,noatime$`, r.on("findmnt -n -o OPTIONS /srv/old"))

	t.Log("options, services and size change")
	mount = harness.Props{
		"path": "/srv/old", "services": []any{"test-app", "test-other"}, "options": []any{"nodev"}, "size": 1,
	}
	change(mount)
	assert.Equal(t, "rw,nodev,relatime\nactive", r.on("findmnt -n -o OPTIONS /srv/old; systemctl is-active test-other"))
	r.on(`test "$(findmnt -bn -o SIZE /srv/old)" -gt 900000000`)

	t.Log("an option is mistyped")
	r.Declare(harness.Program{"data": mounted(v, with(mount, "options", []any{"notime"}))})
	assert.Contains(t, r.UpFails().Errors(), "the mount is as it was")
	assert.Equal(t, firstRun, run(), "the service was restarted")

	t.Log("path changes, and a service is dropped")
	change(with(with(mount, "path", "/srv/new"), "services", []any{"test-app"}))
	assert.Equal(t, "/srv/new\nkept\nactive\ninactive",
		r.on("findmnt -rn -o TARGET | grep ^/srv; cat /srv/new/file; systemctl is-active test-app test-other || :"))
	assert.NotEqual(t, firstRun, run())
	assert.Equal(t, "./awsattach-absent-srv-new.service\n./multi-user.target.d/awsattach-mounts-srv-new.conf\n./srv-new.mount\n"+
		"./test-app.service.d/awsattach-needs-srv-new.conf", r.ourFiles(r.primary))

	t.Log("mount is removed")
	r.Declare(harness.Program{"data": attachment(v)})
	r.Up()
	assert.Equal(t, "kept\nactive", r.on("cat /srv/new/file; systemctl is-active test-app"))
	assert.Empty(t, r.ourFiles(r.primary))
	assert.Empty(t, r.Sim.Calls("DetachVolume"))
}

func testHeldDiskStays(t *testing.T, r *rig) {
	r.addService("app", "cd /srv/data; exec sleep 3600 3>/srv/log/open", "")
	data, log := r.ext4Volume(), r.ext4Volume()
	r.Declare(harness.Program{
		"data": mounted(data, harness.Props{"path": "/srv/data", "services": []any{"test-app"}}),
		"log":  mounted(log, harness.Props{"path": "/srv/log", "services": []any{"test-app"}}),
	})
	r.Up()
	files := r.ourFiles(r.primary)

	r.on("hold 'cd /srv/log'")
	result := r.DestroyFails()
	assert.Regexp(t, `process sleep \(PID \d+\).* has /srv/log open`, errorOf(result, "log"))
	assert.True(t, r.isAttached(data, primary) && r.isAttached(log, primary), "both disks stay")
	r.on("await systemctl is-active test-app; findmnt /srv/data; findmnt /srv/log")
	assert.Equal(t, files, r.ourFiles(r.primary))

	r.on("let_go")
	r.Destroy()
	assert.Equal(t, "./test-app.service.d/awsattach-needs-srv-data.conf\n./test-app.service.d/awsattach-needs-srv-log.conf",
		r.ourFiles(r.primary))
	r.on("! systemctl start test-app")
	r.onHost(data, `e2fsck -fn "$1"`)
}

func testFailingService(t *testing.T, r *rig) {
	r.addService("app", `test -e /srv/licence || { echo no licence; exit 3; }; exec sleep 3600`, "")
	v := r.blankVolume(300)
	data := mounted(v, harness.Props{"path": "/srv/data", "fileSystem": "xfs", "services": []any{"test-app"}})
	r.Declare(harness.Program{"data": data})
	assert.Regexp(t, `(?s)test-app.service did not start.*no licence`, r.UpFails().Errors())

	r.on("touch /srv/licence; echo kept >/srv/data/file")
	r.Up()
	run := r.on("systemctl is-active --quiet test-app; systemctl show --value -p InvocationID test-app")

	t.Log("a rename, and --replace")
	r.Declare(harness.Program{"renamed": data})
	r.Up()
	r.Up("--replace", r.URN(harness.VolumeType, "renamed"))
	assert.Equal(t, "kept\n"+run, r.on("cat /srv/data/file; systemctl show --value -p InvocationID test-app"))
}

func testStandbyIsProved(t *testing.T, r *rig) {
	r.addService("app", "exec sleep 3600", "")
	v := r.blankVolume(300)
	data := mounted(v, harness.Props{"path": "/srv/data", "fileSystem": "xfs", "services": []any{"test-app"}})
	r.Declare(harness.Program{"data": data})
	r.Up()
	run := r.on("systemctl show --value -p InvocationID test-app")

	r.Declare(harness.Program{"data": data.With("instanceId", standby)})
	for _, c := range []struct{ arrange, cause, mend string }{
		{"mv /run/systemd/system /run/systemd/aside", "does not run systemd", "mv /run/systemd/aside /run/systemd/system"},
		{"", "no usable unit test-app.service", "printf '[Service]\\nExecStart=true' >/etc/systemd/system/test-app.service"},
		{"mv /sbin/mkfs.xfs /sbin/aside", "has no mkfs.xfs", "mv /sbin/aside /sbin/mkfs.xfs"},
		{"mkdir -p /srv/data/a; touch /srv/data/a/b", "files that the mount would hide, such as /srv/data/a/b", "rm /srv/data/a/b"},
		{"mount -t tmpfs other /srv/data", "other is mounted at /srv/data", "umount /srv/data"},
	} {
		r.sh(r.standby, c.arrange)
		assert.Contains(t, r.UpFails().Errors(), c.cause)
		r.sh(r.standby, c.mend)
	}
	assert.Empty(t, slices.DeleteFunc(r.Sim.Calls("DetachVolume"), func(call awssim.Call) bool { return call.DryRun }))
	assert.Equal(t, run, r.on("systemctl is-active --quiet test-app; systemctl show --value -p InvocationID test-app"))
}

// testReboot has all that needs a reboot of one guest.
func testReboot(t *testing.T, r *rig) {
	const (
		odd     = `/srv/a b-c 'd' "e" 100%n {{f}}`
		oddInSh = `'/srv/a b-c '\''d'\'' "e" 100%n {{f}}'`
	)
	original := r.newVolume(awssim.VolumeSpec{}, 300, `mkfs.xfs -q "$1"`)
	twin := r.newVolume(awssim.VolumeSpec{Snapshot: "snap-0123abcd"}, 300, `cp --sparse=always `+original.image+` "$1"`)
	inner, listed, taken := r.blankVolume(32), r.ext4Volume(), r.ext4Volume()
	r.addService("app", "exec sleep 3600", "")
	program := harness.Program{
		"original": mounted(original, harness.Props{"path": "/srv/original"}),
		"twin":     mounted(twin, harness.Props{"path": odd, "services": []any{"test-app"}}),
		"inner": mounted(inner,
			harness.Props{"path": "/srv/original/inner", "fileSystem": "ext4", "owner": "postgres:daemon"}),
		"listed": attachment(listed),
		"taken":  mounted(taken, harness.Props{"path": "/srv/taken"}),
	}
	r.Declare(program)
	r.Up()
	r.on(`echo original >/srv/original/name; echo twin >` + oddInSh + `/name; echo inner >/srv/original/inner/name
		echo "UUID=$(blkid -s UUID -o value "$(disk_of ` + listed.id + `)") /srv/listed ext4 defaults 0 2" >>/etc/fstab
		mkdir /srv/listed; mount /srv/listed`)

	t.Log("a disk leaves that fstab needs at boot")
	delete(program, "listed")
	r.Declare(program)
	assert.Contains(t, r.Up().Warnings(), "added nofail to line 2 of /etc/fstab")

	t.Log("and one whose units stay behind")
	r.Cloud.DetachVolume(taken.id, primary)

	together(t, []*machine{r.primary}, (*machine).Reboot)
	assert.Equal(t, "original\ntwin\ninner\npostgres:daemon\nactive", r.on(`await systemctl is-active --quiet test-app; await test -e /srv/original/inner/name
		cat /srv/original/name `+oddInSh+`/name /srv/original/inner/name
		stat -c %U:%G /srv/original/inner; systemctl is-active test-app`))

	r.Destroy()
	assert.Regexp(t, `^(\S*srv-taken\S*\n){3}\./test-app.service.d/awsattach-needs-\S*$`, r.ourFiles(r.primary))
}
