package systemd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// killAfter makes the next call of a program kill the script that made it, once the real program and more have run.
func (r *rig) killAfter(program, more string) {
	r.on(`real=$(command -v ` + program + `); cat >/usr/local/sbin/` + program + ` <<END
#!/bin/sh
[ "\$1" != -V ] || exec $real -V
rm "\$0"; $real "\$@"; ` + more + `
pkill -KILL -f '^/bin/sh /tmp/agent'
END
		chmod +x /usr/local/sbin/` + program)
}

func testKilledScripts(t *testing.T, r *rig) {
	r.addService("app", "exec sleep 3600", "")
	v := r.blankVolume(300)
	r.Declare(harness.Program{"data": mounted(v, harness.Props{"path": "/srv/data", "fileSystem": "xfs", "services": []any{"test-app"}})})

	t.Log("mkfs.xfs is cut off before it marks its work as finished")
	r.killAfter("mkfs.xfs", `for device; do :; done; xfs_db -x -c 'sb 0' -c 'write -d inprogress 1' \$device; touch /srv/cut`)
	r.Up()
	r.on("test -e /srv/cut; echo kept >/srv/data/file; " + invocation)

	t.Log("the release is killed after its umount, and AWS then refuses the detach")
	r.killAfter("umount", "touch /srv/killed")
	allow := r.Sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
		if call.Action == "DetachVolume" && !call.DryRun {
			fault.Error = &awssim.Error{Code: "OperationNotPermitted", Message: "refused for the test"}
		}
		return fault
	})
	assert.Contains(t, r.DestroyFails().Errors(), "its mounts are as they were")
	assert.Equal(t, "kept", r.on("test -e /srv/killed; cat /srv/data/file; systemctl is-active --quiet test-app"))
	allow()

	t.Log("a file of ours cannot be removed")
	r.on("chattr +i /etc/systemd/system/srv-data.mount")
	t.Cleanup(func() { r.on("chattr -i /etc/systemd/system/srv-data.mount") })
	assert.Contains(t, r.Destroy().Warnings(), "srv-data.mount")
}
