package systemd

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	cluster = "postgresql@15-main"
	psql    = "setpriv --reuid postgres /usr/lib/postgresql/15/bin/psql -XAtq -U postgres"

	// The guests have no network, so each has a client, which runs from before its database starts until after it
	// has stopped. It prints each acknowledged row on the console, and so outside the guest.
	installClient = `
		cat >/client.sh <<-'END'
			while sleep 0.2; do
				[ -S /run/postgresql/.s.PGSQL.5432 ] || continue
				printf '%s\n' "insert into rows default values returning '@row ' || id \watch 0.1" | ` + psql + `
			done >/dev/ttyS0 2>/dev/null
		END
		cd /etc/systemd/system
		printf '[Service]\nExecStart=/bin/sh /client.sh\n' >test-client.service
		mkdir -p ` + cluster + `.service.d
		cat >` + cluster + `.service.d/test.conf <<-'END'
			[Service]
			ExecStartPre=/bin/sh -c "echo @starting >/dev/ttyS0; systemctl start --no-block test-client"
			ExecStopPost=/bin/sh -c "echo @stopped >/dev/ttyS0; systemctl stop --no-block test-client"
		END
		mv /var/lib/postgresql/15 /root/
		systemctl daemon-reload`
)

// An event is a line that a guest has printed: "row" with its ID, "starting" or "stopped".
type event struct {
	host     *machine
	kind, id string
	at       time.Time
}

// A database is PostgreSQL with its data and its log on a volume each, and a client that never stops.
type database struct {
	*rig
	data, wal volume
	services  []any

	mu     sync.Mutex
	events []event
}

// newDatabase follows the failover guide: blank volumes are mounted, the cluster is put there, and services is added.
func newDatabase(r *rig) *database {
	d := &database{rig: r, data: r.blankVolume(400), wal: r.blankVolume(200)}
	hosts := []*machine{r.primary, r.standby}
	together(r.t, hosts, func(m *machine) error {
		_, err := m.Sh(installClient)
		return err
	})
	d.declare(primary, nil)
	r.Up()
	assert.Equal(r.t, "postgres:postgres xfs\npostgres:postgres ext4", r.on(`
		for path in /var/lib/postgresql /srv/wal; do echo "$(stat -c %U:%G $path) $(findmnt -n -o FSTYPE $path)"; done
		mv /root/15/main/pg_wal /srv/wal/
		ln -s /srv/wal/pg_wal /root/15/main/
		mv /root/15 /var/lib/postgresql/`))
	d.services = []any{cluster}
	d.declare(primary, nil)
	r.Up()
	r.on(psql + " -c 'create table rows (id uuid default gen_random_uuid())'")
	for _, m := range hosts {
		d.listen(m)
	}
	d.awaitRows(r.primary)
	return d
}

func (d *database) declare(instanceID string, options harness.Props) {
	program := harness.Program{}
	for name, disk := range map[string]struct {
		volume
		path, fileSystem string
	}{"data": {d.data, "/var/lib/postgresql", "xfs"}, "wal": {d.wal, "/srv/wal", "ext4"}} {
		program[name] = mounted(disk.volume, harness.Props{
			"path": disk.path, "fileSystem": disk.fileSystem, "owner": "postgres", "services": d.services,
		}).With("instanceId", instanceID)
		for option, value := range options {
			program[name] = program[name].With(option, value)
		}
	}
	d.Declare(program)
}

// listen notes a guest's events, by the host's clock.
func (d *database) listen(m *machine) {
	var listening sync.WaitGroup
	d.t.Cleanup(listening.Wait)
	read := len(m.Console())
	listening.Go(func() {
		for ; d.t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			console := m.Console()
			for line := range strings.Lines(console[read:max(read, strings.LastIndex(console, "\n")+1)]) {
				read += len(line)
				if words := strings.Fields(line + " -"); strings.HasPrefix(line, "@") {
					d.mu.Lock()
					d.events = append(d.events, event{m, words[0][1:], words[1], time.Now()})
					d.mu.Unlock()
				}
			}
		}
	})
}

// seen returns the events of a kind since a time, on one host or, with nil, on any.
func (d *database) seen(kind string, host *machine, since time.Time) []event {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.events), func(e event) bool {
		return e.kind != kind || host != nil && e.host != host || e.at.Before(since)
	})
}

func (d *database) awaitRows(m *machine) {
	d.t.Helper()
	now := time.Now()
	require.Eventually(d.t, func() bool { return len(d.seen("row", m, now)) >= 5 }, 3*time.Minute, 50*time.Millisecond)
}

// assertHasEveryRow checks that the database takes new rows, and has all that any client was told were committed.
func (d *database) assertHasEveryRow(m *machine) {
	d.t.Helper()
	d.awaitRows(m)
	acknowledged, stored := d.seen("row", nil, time.Time{}), d.sh(m, psql+" -c 'select id from rows'")
	missing := slices.DeleteFunc(slices.Clone(acknowledged), func(e event) bool {
		const uuidLength = 36 // a kernel's message may break into a line
		return len(e.id) != uuidLength || strings.Contains(stored, e.id)
	})
	d.t.Logf("%d rows acknowledged, %d missing", len(acknowledged), len(missing))
	assert.Empty(d.t, missing)
}

// failOver runs one update, which must stop the database once and start it once. It returns when that began.
func (d *database) failOver(instanceID string, from, to *machine) time.Time {
	d.t.Helper()
	began := time.Now()
	d.declare(instanceID, nil)
	assert.Empty(d.t, d.Up().Warnings())
	d.assertHasEveryRow(to)
	assert.Len(d.t, d.seen("stopped", nil, began), 1)
	assert.Len(d.t, d.seen("stopped", from, began), 1)
	assert.Len(d.t, d.seen("starting", nil, began), 1)
	return began
}
