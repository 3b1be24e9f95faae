package systemd

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// BenchmarkPostgreSQLFailover reports the seconds between two rows that a client commits, and who spent them: in the
// provider's failovers, and in as many that the bare commands make. Each round has two of both.
// The guests are emulated, so their parts take several times longer than on EC2.
func BenchmarkPostgreSQLFailover(b *testing.B) {
	first, second := bootPair(b)
	d := newDatabase(newRig(b, first, second))
	// QEMU translates a program the first time that it runs, which would count against whoever goes first.
	d.sh(second, "mkdir /srv/wal")
	d.moveByHand(primary, standby, first, second)
	d.moveByHand(standby, primary, second, first)
	latencies := awssim.Realistic.Latencies
	latencies.Call = workload.RoundTrip
	d.Sim.SetLatencies(latencies)

	mean := map[string]float64{}
	add := func(prefix string, began time.Time, from, to *machine) {
		for part, spent := range d.outage(began, from, to) {
			mean[prefix+part] += spent.Seconds() / 2
			mean[prefix+"outage"] += spent.Seconds() / 2
		}
	}
	for b.Loop() {
		add("", d.failOver(standby, first, second), first, second)
		add("", d.failOver(primary, second, first), second, first)
		add("bare-", d.moveByHand(primary, standby, first, second), first, second)
		add("bare-", d.moveByHand(standby, primary, second, first), second, first)
	}
	d.Sim.SetLatencies(awssim.Latencies{})
	// AWS's time varies by chance, so it is left out of both.
	mean["beyond-bare"] = mean["outage"] - mean["aws"] - (mean["bare-outage"] - mean["bare-aws"])
	b.ReportMetric(0, "ns/op")
	for part, seconds := range mean {
		b.ReportMetric(seconds/float64(b.N), part+"-s")
	}
}

// moveByHand checks nothing, and hears of AWS's changes at once. It returns when it began.
func (d *database) moveByHand(fromID, toID string, from, to *machine) time.Time {
	began, disks := time.Now(), []volume{d.data, d.wal}
	await := func(state string, instanceID string) {
		require.Eventually(d.t, func() bool {
			return !slices.ContainsFunc(disks, func(v volume) bool { return d.Cloud.VolumeAttachment(v.id, instanceID).State != state })
		}, time.Minute, 5*time.Millisecond)
	}
	d.sh(from, "systemctl stop "+cluster+"; umount /var/lib/postgresql /srv/wal")
	for _, v := range disks {
		d.Cloud.BeginDetachVolume(v.id, fromID)
	}
	for moving := disks; len(moving) > 0; time.Sleep(5 * time.Millisecond) {
		moving = slices.DeleteFunc(slices.Clone(moving), func(v volume) bool {
			hasLeft := d.Cloud.VolumeAttachment(v.id, fromID).State == ""
			if hasLeft {
				d.Cloud.BeginAttachVolume(v.id, toID, v.device)
			}
			return hasLeft
		})
	}
	await(awssim.Attached, toID)
	d.sh(to, `mount "$(disk_of `+d.data.id+`)" /var/lib/postgresql; mount "$(disk_of `+d.wal.id+`)" /srv/wal; systemctl start `+cluster)
	d.assertHasEveryRow(to)
	return began
}

type span struct {
	part       string
	start, end time.Time
}

// outage gives each millisecond from the old host's last row to the new one's first to whoever was holding things up.
func (d *database) outage(began time.Time, from, to *machine) map[string]time.Duration {
	stopped := d.seen("stopped", from, began)[0].at
	before := d.seen("row", from, time.Time{})
	down, up := before[len(before)-1].at, d.seen("row", to, began)[0].at
	spans := []span{{"postgres", down, stopped}, {"postgres", d.seen("starting", to, began)[0].at, up}}
	// The disks move side by side, and the database waits for the last.
	var last string
	changes := d.Sim.Transitions()
	for _, change := range changes {
		if change.Kind == awssim.VolumeAttached {
			last = change.ID
		}
	}
	for _, change := range changes {
		if change.ID == last {
			spans = append(spans, span{"aws", change.Start, change.End})
		}
	}
	for _, command := range d.Cloud.Commands() {
		spans = append(spans, span{"scripts", command.Started, command.Ended})
	}
	spans = append(spans, span{"rest", down, up})

	spent := map[string]time.Duration{}
	for at := down; at.Before(up); at = at.Add(time.Millisecond) {
		i := slices.IndexFunc(spans, func(s span) bool { return !at.Before(s.start) && at.Before(s.end) })
		spent[spans[i].part] += time.Millisecond
	}
	return spent
}
