package attachment

import (
	"context"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	// turnstileSize fits the disks that share a script, and is what EC2's rate limit detaches in three seconds.
	turnstileSize = 16
	// A step that takes longer than slowStep gives up its place, or slow commands would take turns.
	slowStep = 2 * time.Second
)

// A Turnstile keeps a fleet from stopping its services long before AWS's rate limit lets their
// devices go. A detach is inside from its dry run until its real call has been answered.
type Turnstile chan struct{}

// NewTurnstile returns one for the detaches that share a rate limit.
func NewTurnstile() Turnstile { return make(Turnstile, turnstileSize) }

// enter waits for a place. Leave may be called many times.
func (t Turnstile) enter(ctx context.Context) (leave func(), _ error) {
	report.Waiting(ctx, "checking that AWS allows the detach, within its rate limit", "")
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t }), nil
	case <-ctx.Done():
		return func() {}, ctx.Err()
	}
}
