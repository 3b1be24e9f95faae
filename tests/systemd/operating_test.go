package systemd

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// These begin with the database on the primary.

const fingerprint = `cd /etc; find systemd/system fstab -type f -exec cksum {} +; findmnt -rn -o TARGET | grep -v ^/run`

func (d *database) drill() {
	t, began := d.t, time.Now()
	before := d.on(fingerprint) + d.sh(d.standby, fingerprint)
	d.declare(standby, nil)
	d.Sim.ResetCalls()

	t.Log("a drill")
	d.Setenv("AWSATTACH_DRILL", "1")
	output := d.Preview().Output
	for _, doing := range []string{"stop postgresql.service, " + cluster, "write /etc/systemd/system/srv-wal.mount", "at /srv/wal", "start postgresql"} {
		assert.Contains(t, output, doing)
	}

	t.Log("a drill, with a holder on the primary and another UID on the standby")
	uid := d.sh(d.standby, "id -u postgres; usermod -u 2600 postgres")
	d.on("hold 'cd /srv/wal'")
	causes := d.PreviewFails().Errors()
	d.on("let_go")
	assert.Regexp(t, `process sleep \(PID \d+\).* has /srv/wal open`, causes)
	assert.NotContains(t, causes, "process postgres")
	assert.Contains(t, causes, "user postgres has UID 2600")

	t.Log("the update is refused for the same")
	d.Unsetenv("AWSATTACH_DRILL")
	assert.Regexp(t, "has UID 2600, but owns the files on .* as UID "+uid, d.UpFails().Errors())
	d.sh(d.standby, "usermod -u "+uid+" postgres")

	assert.Equal(t, before, d.on(fingerprint)+d.sh(d.standby, fingerprint))
	assert.Empty(t, d.seen("stopped", nil, began))
	for _, call := range d.Sim.Writes() {
		assert.Equal(t, awssim.SSM, call.Service, call.Action)
	}
	d.declare(primary, nil)
}

func (d *database) drift() {
	t := d.t
	t.Log("someone stops the database, unmounts its log and deletes a unit")
	d.on("systemctl stop " + cluster + "; umount /srv/wal; rm /etc/systemd/system/var-lib-postgresql.mount")
	d.Sim.ResetCalls()
	d.Refresh()
	state := d.State()
	assert.Contains(t, state.Resource("wal").Outputs["mountProblem"], "is not mounted at /srv/wal")
	assert.Contains(t, state.Resource("data").Outputs["mountProblem"], "var-lib-postgresql.mount is missing")

	assert.Equal(t, map[string]string{"data": "update", "wal": "update"}, d.Up().Changes())
	d.assertHasEveryRow(d.primary)
	assert.Empty(t, d.Sim.Calls("DetachVolume"))
	assert.Empty(t, d.Refresh().Changes())
}

func (d *database) fence() {
	t := d.t
	t.Log("a primary that goes on writing with a dead agent is fenced")
	d.on("systemctl enable postgresql; sync")
	d.Cloud.SetAgent(primary, awssim.AgentUnresponsive)
	d.Sim.Observe(func(call awssim.Call) {
		if call.Action == "StopInstances" && call.Applied {
			assert.NoError(t, d.primary.PowerOff())
		}
	})
	d.Sim.SetLatencies(awssim.Latencies{InstanceStop: time.Second})
	d.Setenv("AWSATTACH_FENCE", primary)
	d.declare(standby, nil)
	d.Up()
	d.Unsetenv("AWSATTACH_FENCE")
	d.assertHasEveryRow(d.standby)
	assert.Equal(t, awssim.Stopped, d.Cloud.InstanceState(primary))

	t.Log("it boots without its disks and its database")
	booted := time.Now()
	require.NoError(t, d.primary.PowerOn())
	assert.Empty(t, d.on(`await systemctl is-active --quiet multi-user.target
		find /var/lib/postgresql /srv/wal -mindepth 1; journalctl -qb -g 'Timed out waiting' || :; systemctl disable -q postgresql`))
	assert.Empty(t, d.seen("starting", d.primary, booted))

	t.Log("and takes them back")
	d.Sim.SetLatencies(awssim.Latencies{})
	d.Cloud.StartInstance(primary)
	d.Cloud.SetAgent(primary, awssim.AgentOnline)
	d.failOver(primary, d.standby, d.primary)
}
