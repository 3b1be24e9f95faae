package systemd

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func testPostgreSQL(t *testing.T, r *rig) {
	d := newDatabase(r)

	t.Log("a failover, in which the log comes late")
	r.Cloud.SetLatency(d.wal.id, 3*time.Second)
	d.failOver(standby, r.primary, r.standby)
	r.Cloud.SetLatency(d.wal.id, 0)
	assert.Equal(t, "./"+cluster+".service.d/awsattach-needs-srv-wal.conf\n"+
		"./"+cluster+".service.d/awsattach-needs-var-lib-postgresql.conf", r.ourFiles(r.primary))

	t.Log("both hosts reboot, the old primary with its database enabled")
	r.on("systemctl enable postgresql")
	rebooted := time.Now()
	hosts := []*machine{r.primary, r.standby}
	together(t, hosts, (*machine).Reboot)
	for _, m := range hosts {
		r.sh(m, "await systemctl is-active --quiet multi-user.target")
	}
	d.assertHasEveryRow(r.standby)
	assert.Empty(t, d.seen("starting", r.primary, rebooted))
	assert.Empty(t, r.on("find /var/lib/postgresql /srv/wal -mindepth 1; journalctl -qb -g 'Timed out waiting' || :"))
	r.on("systemctl disable postgresql")

	t.Log("and back")
	d.failOver(primary, r.standby, r.primary)

	t.Log("a primary that does not answer, and goes on writing")
	r.Cloud.SetAgent(primary, awssim.AgentConnectionLost)
	d.declare(standby, harness.Props{"forceDetach": true, "forceDetachAfterSeconds": 0})
	r.Up()
	d.assertHasEveryRow(r.standby)

	t.Log("and back to it, with no reboot, and by the name of Debian's umbrella unit")
	r.Cloud.SetAgent(primary, awssim.AgentOnline)
	d.services = []any{"postgresql"}
	d.declare(primary, nil)
	r.Up()
	d.assertHasEveryRow(r.primary)

	t.Log("a restore from snapshots")
	r.on("systemctl stop test-client; fsfreeze -f /var/lib/postgresql; fsfreeze -f /srv/wal")
	for _, v := range []*volume{&d.data, &d.wal} {
		restored := r.newVolume(awssim.VolumeSpec{Snapshot: "snap-0123abcd"}, 1, `cp --sparse=always `+v.image+` "$1"`)
		v.id, v.image = restored.id, restored.image
	}
	r.on("fsfreeze -u /var/lib/postgresql; fsfreeze -u /srv/wal; " + psql + " -c 'drop table rows'")
	began := time.Now()
	d.declare(primary, nil)
	r.Up("--parallel", "1") // so that a new disk is mounted beside an old one
	d.assertHasEveryRow(r.primary)
	assert.Len(t, d.seen("starting", nil, began), 1)

	d.drill()
	d.drift()
	d.fence()
}
