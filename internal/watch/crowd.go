package watch

import (
	"context"
	"sync/atomic"
	"time"
)

// crowded is the number of operations from which AWS's write buckets, and not their reads, decide how long they take.
const crowded = 64

// A Crowd counts the operations in flight. Those of a large fleet take turns at the write bucket, so each would read
// alone. Instead they read on a common beat. The zero value is ready to use.
type Crowd struct {
	operations atomic.Int64
	since      atomic.Pointer[time.Time]
}

type beatKey struct{}

// Join counts an operation until it leaves. One that may have a service down keeps the beat quick, and otherwise it slows
// by 1% of the time that the crowd has been at work.
func (c *Crowd) Join(ctx context.Context, mayBeOutage bool) (_ context.Context, leave func()) {
	if c.operations.Add(1) == 1 {
		c.since.Store(new(time.Now()))
	}
	return context.WithValue(ctx, beatKey{}, func() time.Duration {
		since := c.since.Load()
		switch {
		case c.operations.Load() < crowded || since == nil || time.Since(*since) < burstMemory:
			return 0
		case mayBeOutage:
			return fleetGap
		}
		return min(max(time.Since(*since)/ageFactor, fleetGap), maxGap)
	}), func() { c.operations.Add(-1) }
}

// beatOf returns the least gap between the calls that serve an operation's reads.
func beatOf(ctx context.Context) time.Duration {
	if beat, joined := ctx.Value(beatKey{}).(func() time.Duration); joined {
		return beat()
	}
	return 0
}
