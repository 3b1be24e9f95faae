package systemd

import (
	"fmt"
	"strings"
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

// testCrowdedHost has as many disks as an instance takes.
func testCrowdedHost(t *testing.T, r *rig) {
	const disks, services = 27, 14
	r.Cloud.SetLimits(primary, 1+disks, 1)
	r.Cloud.SetLimits(standby, 1+disks, 1)
	var units []any
	for i := range services {
		units = append(units, fmt.Sprint("test-", i))
	}
	together(t, []*machine{r.primary, r.standby}, func(m *machine) error {
		_, err := m.Sh(fmt.Sprintf(`for i in $(seq 0 %d); do
				printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=true' >/etc/systemd/system/test-$i.service
			done
			mkdir /srv/many; mount -t tmpfs many /srv/many; mount --make-private /srv/many
			for i in $(seq 9); do mkdir /srv/many/$i; mount --rbind /srv/many /srv/many/$i; done`, services-1))
		return err
	})
	program := harness.Program{}
	for i := range disks {
		v := r.ext4Volume()
		program[v.id] = mounted(v, harness.Props{"path": fmt.Sprint("/srv/disk", i), "services": units}).With("device", nil).
			With("commandBeforeDetaching", "#"+strings.Repeat("long ", 800))
	}
	r.Declare(program)
	r.Up("--parallel", "32")
	for name, resource := range program {
		program[name] = resource.With("instanceId", standby)
	}
	r.Declare(program)
	assert.Empty(t, r.Up("--parallel", "32").Warnings())
	assert.Equal(t, fmt.Sprint(disks, "\n", services, "\n512"), r.sh(r.standby,
		"grep -c ' /srv/disk' /proc/mounts; systemctl is-active 'test-*' | grep -cx active; grep -c ^many /proc/mounts"))
}
