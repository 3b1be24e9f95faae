package attachment

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	// turnstileSize is what EC2's rate limit detaches in a second and a half.
	turnstileSize = 7
	// A step that takes longer than slowStep gives up its place, or slow commands would take turns.
	slowStep = 2 * time.Second
)

// A Turnstile keeps a fleet from stopping its services long before AWS's rate limit lets their
// devices go. A group is inside from before its release until a real call has been answered.
type Turnstile struct{ places *semaphore.Weighted }

// NewTurnstile returns one for the detaches that share a rate limit.
func NewTurnstile() Turnstile { return Turnstile{semaphore.NewWeighted(turnstileSize)} }

// enter waits for places for so many devices. Leave may be called many times.
func (t Turnstile) enter(ctx context.Context, devices int) (leave func(), _ error) {
	report.Waiting(ctx, "checking that AWS allows the detach, within its rate limit", "")
	places := int64(min(devices, turnstileSize))
	if err := t.places.Acquire(ctx, places); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { t.places.Release(places) }), nil
}
