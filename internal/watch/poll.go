package watch

import (
	"context"
	"time"
)

const (
	// A young wait notices its end within a third of a second. An old one reads
	// less often, adding about 3% to its length.
	minInterval   = 300 * time.Millisecond
	maxInterval   = 5 * time.Second
	backoffFactor = 30

	// Settle is how long reads must agree before they prove something that no
	// write of ours backs up, such as "already there" or "already gone".
	Settle = 1500 * time.Millisecond
	// Appear is how long a new AWS object may stay invisible to reads.
	Appear = 20 * time.Second
)

// A Poll paces one caller's repeated reads and counts how long they have
// agreed. AWS's reads can be stale and can go backwards, so no single one is
// believed. The zero value is ready to use.
type Poll struct {
	began   time.Time
	hurry   bool
	finding string
	since   time.Time
	reads   int
}

// Next returns how long the next read may be put off.
func (p *Poll) Next() time.Duration {
	if p.began.IsZero() {
		p.began = time.Now()
		return 0
	}
	if p.hurry {
		p.hurry = false
		return 0
	}
	return min(max(time.Since(p.began)/backoffFactor, minInterval), maxInterval)
}

// Saw records what a read found, and reports whether that is news.
func (p *Poll) Saw(finding string) bool {
	if p.reads > 0 && finding == p.finding {
		p.reads++
		return false
	}
	p.finding, p.since, p.reads = finding, time.Now(), 1
	return true
}

// Confirmed reports whether the last finding has held over two or more reads
// that span the given time. If only the second read is lacking, it comes at once.
func (p *Poll) Confirmed(span time.Duration) bool {
	if p.reads < 2 {
		p.hurry = p.hurry || span == 0
		return false
	}
	return time.Since(p.since) >= span
}

// Restart forgets the findings and the backoff, after the caller changed something.
func (p *Poll) Restart() {
	*p = Poll{began: time.Now()}
}

// Find returns the first thing that read finds, or nil once reads have found
// nothing for the whole span.
func Find[T any](span time.Duration, read func(within time.Duration) (*T, error)) (*T, error) {
	var poll Poll
	for {
		found, err := read(poll.Next())
		if found != nil || err != nil {
			return found, err
		}
		poll.Saw("nothing")
		if poll.Confirmed(span) {
			return nil, nil
		}
	}
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}
