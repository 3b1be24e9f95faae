package command

import (
	"context"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// An outage lasts until its scripts are seen to end, so they are read often while there are few.
	quickGap = 150 * time.Millisecond
	fewHosts = 3
	// fewOutages is about how many a fleet begins at a time.
	fewOutages = 7
	// A command is not visible at first, so a fleet's first read waits. It waits less for a probe, whose next round
	// goes by it.
	firstGap, firstProbeGap = time.Second, 300 * time.Millisecond
	// gapPerWaiter holds all waiters together to half of the 20 reads a second that we assume are allowed.
	gapPerWaiter = 100 * time.Millisecond
	maxGap       = 3 * time.Second
	// A script that has run for long is read less often, which adds about 3% to its time, or half in a fleet.
	backoff, fleetBackoff = 30, 2
	// maxBlocked is how long a fleet's script goes unread while it is known to be waiting.
	maxBlocked = 10 * time.Second
)

// A poller spaces the reads of commands, which AWS serves only one at a time. The zero value is ready to use.
type poller struct {
	mu    sync.Mutex
	hosts map[string]bool
	// waiters counts the scripts that are being read, by whether they have begun an outage.
	waiters map[bool]int
}

// note returns the gap at which all that wait with a script can be read, or 0 if it need not save reads.
func (p *poller) note(script Script, moreWaiters int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts == nil {
		p.hosts, p.waiters = map[string]bool{}, map[bool]int{}
	}
	p.hosts[script.InstanceID] = true
	p.waiters[script.BeginsOutage] += moreWaiters
	waiters := p.waiters[script.BeginsOutage]
	switch {
	case len(p.hosts) <= fewHosts:
		return 0
	case script.BeginsOutage && waiters <= fewOutages:
		return quickGap
	}
	return time.Duration(max(waiters, 1)) * gapPerWaiter
}

// until calls check until it reports done or fails.
func (p *poller) until(ctx context.Context, script Script, check func() (done bool, err error)) error {
	began := time.Now()
	if p.note(script, 0) > 0 && script.Blocked != nil {
		select {
		case <-script.Blocked:
		case <-time.After(maxBlocked):
		case <-ctx.Done():
		}
	}
	pause := p.note(script, 1)
	defer p.note(script, -1)
	switch {
	case pause == 0, script.BeginsOutage && pause == quickGap:
		pause = 0
	case script.BeginsOutage, script.Text == ProbeScript:
		pause = min(max(pause, firstProbeGap), maxGap)
	default:
		pause = firstGap - time.Since(began)
	}
	for began = time.Now(); ; {
		if err := watch.Sleep(ctx, pause); err != nil {
			return err
		}
		asked := time.Now()
		if done, err := check(); done || err != nil {
			return err
		}
		gap := max(quickGap, time.Since(began)/backoff)
		if shared := p.note(script, 0); shared > 0 {
			gap = max(shared, time.Since(began)/fleetBackoff)
		}
		pause = min(gap, maxGap) - time.Since(asked)
	}
}
