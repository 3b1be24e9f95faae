package systemd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// testNothingMountsItAgain has no mount input: the units are the user's own.
func testNothingMountsItAgain(t *testing.T, r *rig) {
	v := r.ext4Volume()
	r.addService("app", "cd /srv/data; exec sleep 3600", "[Unit]\nRequiresMountsFor=/srv/data")
	r.addService("job", "echo run >>/srv/data/runs", "Type=oneshot\n[Unit]\nRequiresMountsFor=/srv/data")
	r.Declare(harness.Program{"data": attachment(v)})
	r.Up()
	listWith := func(options string) string {
		return `sed -i '2,$d' /etc/fstab
			echo "UUID=$(blkid -s UUID -o value "$(disk_of ` + v.id + `)") /srv/data ext4 ` + options + `" >>/etc/fstab
			systemctl daemon-reload
			`
	}

	t.Log("an automount")
	r.on(listWith("nofail,x-systemd.automount") + "systemctl start srv-data.automount; write_files /srv/data")
	assert.Contains(t, r.DestroyFails().Errors(), "an automount would mount it again at /srv/data")

	t.Log("a service that holds the disk")
	r.on("systemctl stop srv-data.automount\n" + listWith("nofail") + "systemctl start test-app")
	assert.Contains(t, r.DestroyFails().Errors(), "of unit test-app.service")

	t.Log("the service, and a timer's, start between the unmount and the detach")
	r.on("systemctl stop test-app; findmnt /srv/data")
	var afterwards string
	var err error
	r.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == "DetachVolume" && !call.DryRun {
			afterwards, err = r.primary.Sh(`
				systemctl restart test-app || echo the service did not start
				systemd-run --quiet --unit test-timer --on-active 0 --timer-property AccuracySec=1ms \
					/bin/sh -c 'systemctl start test-job || echo the job did not start >/srv/timer; touch /srv/timer'
				await test -e /srv/timer; cat /srv/timer
				findmnt /srv/data || echo not mounted`)
		}
		return awssim.Fault{}
	})
	r.Destroy()
	assert.NoError(t, err)
	assert.Equal(t, "the service did not start\nthe job did not start\nnot mounted", afterwards)
	assert.NotContains(t, r.onHost(v, `e2fsck -fn "$1"; dumpe2fs -h "$1"`), "needs_recovery")
	assert.Contains(t, r.onHost(v, `debugfs -R 'cat 100' "$1"`), "file 100")
}
