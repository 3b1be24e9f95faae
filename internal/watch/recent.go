package watch

import (
	"context"
	"time"
)

const (
	// recentFor is how long a listing answers for AWS.
	recentFor = 30 * time.Second
	// The first page is listed after this many single reads, and each further page after twice as many
	// as the one before. So an account of any size costs only a few pages, and a lone read none.
	readsBeforeListing = 3
)

// Recent answers reads that come one after another, which a Watcher cannot
// batch, from a listing. Its answers may be stale, so they must not refuse or change anything.
type Recent[T any] struct {
	watcher *Watcher[string, *T]
	list    func() *Listing[*T]

	turn          chan struct{} // guards the rest, also while a page is fetched
	listing       *Listing[*T]
	began         time.Time
	misses, pages int
	failed        bool
}

// NewRecent returns a Recent that lists a whole region with list, and falls back on the watcher.
func NewRecent[T any](watcher *Watcher[string, *T], list func() *Listing[*T]) *Recent[T] {
	return &Recent[T]{watcher: watcher, list: list, turn: make(chan struct{}, 1)}
}

// Read returns an object, or nil if a fresh read does not find it. With mayBeStale, the listing may answer.
func (r *Recent[T]) Read(ctx context.Context, id string, mayBeStale bool) (*T, error) {
	if !mayBeStale {
		return r.watcher.Read(ctx, id, 0)
	}
	if listed := r.lookUp(ctx, id); listed != nil {
		return listed, nil
	}
	object, err := r.watcher.Read(ctx, id, 0)
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	r.listing.found[id] = object
	return object, err
}

func (r *Recent[T]) lookUp(ctx context.Context, id string) *T {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if time.Since(r.began) > recentFor {
		isInDemand := r.pages > 0 && time.Since(r.began) < 2*recentFor
		r.listing, r.began, r.misses, r.pages, r.failed = r.list(), time.Now(), 0, 0, false
		if isInDemand {
			r.misses = readsBeforeListing
		}
	}
	if r.listing.found[id] != nil {
		return r.listing.found[id]
	}
	r.misses++
	if r.misses > readsBeforeListing<<r.pages && r.listing.more() && !r.failed {
		r.pages++
		r.failed = r.listing.next(ctx) != nil // single reads go on
	}
	return r.listing.found[id]
}
