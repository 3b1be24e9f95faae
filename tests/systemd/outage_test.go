package systemd

import (
	"slices"
	"testing"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// BenchmarkPostgreSQLFailover reports the seconds between two rows that a client commits, and who spent them.
// The guests are emulated, so their parts, "scripts" and "postgres", take several times longer than on EC2.
func BenchmarkPostgreSQLFailover(b *testing.B) {
	first, second := bootPair(b)
	d := newDatabase(newRig(b, first, second))
	latencies := awssim.Realistic.Latencies
	latencies.Call = workload.RoundTrip
	d.Sim.SetLatencies(latencies)

	from, to, targets := first, second, []string{standby, primary}
	total := map[string]time.Duration{}
	for i := 0; b.Loop(); i++ {
		for part, spent := range d.outage(d.failOver(targets[i%2], from, to), from, to) {
			total[part] += spent
			total["outage"] += spent
		}
		from, to = to, from
	}
	d.Sim.SetLatencies(awssim.Latencies{})
	b.ReportMetric(0, "ns/op")
	for part, spent := range total {
		b.ReportMetric(spent.Seconds()/float64(b.N), part+"-s")
	}
}

type span struct {
	part       string
	start, end time.Time
}

// outage gives each millisecond from the old host's last row to the new one's first to whoever was holding things up.
func (d *database) outage(began time.Time, from, to *machine) map[string]time.Duration {
	before := d.seen("row", from, began)
	down, up := before[len(before)-1].at, d.seen("row", to, began)[0].at
	spans := []span{
		{"postgres-stop", down, d.seen("stopped", from, began)[0].at},
		{"postgres-start", d.seen("starting", to, began)[0].at, up},
	}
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
		spans = append(spans, span{"our-scripts", command.Started, command.Ended})
	}
	spans = append(spans, span{"our-waits", down, up})

	spent := map[string]time.Duration{}
	for at := down; at.Before(up); at = at.Add(time.Millisecond) {
		i := slices.IndexFunc(spans, func(s span) bool { return !at.Before(s.start) && at.Before(s.end) })
		spent[spans[i].part] += time.Millisecond
	}
	return spent
}
