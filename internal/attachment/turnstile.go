package attachment

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	// minPlaces is about what EC2's default rate limit detaches during one release and its checks.
	minPlaces, maxPlaces = 6, 256
	// A call has waited for the rate limit if it takes twice as long as the quickest, and jitter more.
	jitter = 25 * time.Millisecond
	// A step that takes longer than slowStep gives up its place, or slow commands would take turns.
	slowStep = 2 * time.Second
)

// A Turnstile keeps a fleet from stopping its services long before AWS's rate limit lets their devices go. A group is
// inside from before its release until a real call has been answered. It widens while those calls do not have to wait.
type Turnstile struct {
	free *semaphore.Weighted

	mu sync.Mutex
	// surplus is how many of the places in use are not to be given out again.
	places, surplus int64
	quickest        time.Duration
	// promptCalls counts the calls since one has had to wait.
	promptCalls int
}

// NewTurnstile returns one for the detaches that share a rate limit.
func NewTurnstile() *Turnstile {
	t := &Turnstile{free: semaphore.NewWeighted(maxPlaces), places: minPlaces, quickest: time.Hour}
	t.free.TryAcquire(maxPlaces - minPlaces)
	return t
}

// enter waits for places for so many devices. Leave may be called many times.
func (t *Turnstile) enter(ctx context.Context, devices int) (leave func(), _ error) {
	report.Waiting(ctx, "checking that AWS allows the detach, within its rate limit", "")
	taken := int64(min(devices, minPlaces))
	if err := t.free.Acquire(ctx, taken); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.give(taken)
	}), nil
}

func (t *Turnstile) give(places int64) {
	kept := min(places, t.surplus)
	t.surplus -= kept
	t.free.Release(places - kept)
}

// note takes in how long a detach's call has taken.
func (t *Turnstile) note(took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.quickest, t.promptCalls = min(t.quickest, took), t.promptCalls+1
	switch {
	case took > 2*t.quickest+jitter:
		fewer := max(t.places/2, minPlaces)
		t.places, t.surplus, t.promptCalls = fewer, t.surplus+t.places-fewer, 0
	case t.promptCalls > 2*minPlaces && t.places < maxPlaces:
		t.places++
		t.give(1)
	}
}
