// Package watch serves every read and wait in flight. Reads of one kind share
// batched calls, so the number of calls follows time and not the number of
// resources.
package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// linger lets callers that were woken together share one call.
const linger = 3 * time.Millisecond

// Memory is how long a Watcher can tell what it has read.
const Memory = 20 * time.Second

// Fetch reads the given keys. It leaves out those that do not exist.
type Fetch[K comparable, V any] func(ctx context.Context, keys []K) (map[K]V, error)

// ByHalves follows a fetch that AWS has refused as a whole because one of its keys does not exist.
func ByHalves[K comparable, V any](ctx context.Context, keys []K, fetch Fetch[K, V]) (map[K]V, error) {
	found := map[K]V{}
	if len(keys) == 1 {
		return found, nil
	}
	for half := range slices.Chunk(keys, (len(keys)+1)/2) {
		part, err := fetch(ctx, half)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, part)
	}
	return found, nil
}

// A Watcher merges concurrent reads into calls of one Fetch. It runs a
// goroutine only while someone is waiting, so it needs no closing.
type Watcher[K comparable, V any] struct {
	fetch   Fetch[K, V]
	maxKeys int
	wake    chan struct{}

	mu      sync.Mutex
	pending []*request[K, V]
	running bool
	serving int // callers in the call under way
	spacing callSpacing
	// roundTrip is how long the last call took.
	roundTrip time.Duration
	// latest is nil by default: a key or an answer can keep a whole operation from being freed.
	latest map[K]answer[V]
}

type answer[V any] struct {
	value V
	asOf  time.Time
}

type request[K comparable, V any] struct {
	ctx    context.Context
	key    K
	due    time.Time
	urgent bool // its caller has work to do, and is not just waiting for AWS
	value  V
	err    error
	done   chan struct{}
}

// New returns a Watcher that passes at most maxKeys keys to one fetch.
func New[K comparable, V any](maxKeys int, fetch Fetch[K, V]) *Watcher[K, V] {
	return &Watcher[K, V]{fetch: fetch, maxKeys: maxKeys, wake: make(chan struct{}, 1)}
}

// Remembering makes a new Watcher keep its answers for Latest.
func (w *Watcher[K, V]) Remembering() *Watcher[K, V] {
	w.latest = map[K]answer[V]{}
	return w
}

// Read returns the value of key, or the zero V if it does not exist. The answer
// comes from a call that begins after Read does, so it never predates the
// caller's own write. That call is put off for up to within, unless another
// caller needs one sooner.
func (w *Watcher[K, V]) Read(ctx context.Context, key K, within time.Duration) (V, error) {
	r := &request[K, V]{ctx: ctx, key: key, urgent: within <= 0, done: make(chan struct{})}
	w.enqueue(r, within)
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		w.nudge()
		var none V
		return none, ctx.Err()
	}
}

// Latest returns what was last read of key, or the zero V if that is older than maxAge.
func (w *Watcher[K, V]) Latest(key K, maxAge time.Duration) (value V) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := w.latest[key]; time.Since(last.asOf) <= maxAge {
		value = last.value
	}
	return value
}

func (w *Watcher[K, V]) enqueue(r *request[K, V], within time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The round trip counts toward the pause, so that a wait far from AWS notices its end as soon as one nearby.
	r.due = time.Now().Add(max(within-w.roundTrip, within/2, linger, time.Until(w.spacing.lastCall.Add(beatOf(r.ctx)))))
	if !w.running {
		w.running = true
		go w.run()
	}
	w.pending = append(w.pending, r)
	w.spacing.arrive(len(w.pending) + w.serving)
	w.nudge()
}

func (w *Watcher[K, V]) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Watcher[K, V]) run() {
	for {
		batch, wait := w.next()
		switch {
		case len(batch) > 0:
			w.serve(batch)
		case wait > 0:
			select {
			case <-time.After(wait):
			case <-w.wake:
			}
		default:
			return
		}
	}
}

// next returns the batch to serve now, or how long to wait for one, or neither
// when nobody is left.
func (w *Watcher[K, V]) next() ([]*request[K, V], time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = slices.DeleteFunc(w.pending, func(r *request[K, V]) bool { return r.ctx.Err() != nil })
	if len(w.pending) == 0 {
		w.running = false
		return nil, 0
	}
	byDue := func(a, b *request[K, V]) int { return a.due.Compare(b.due) }
	urgent := 0
	for _, r := range w.pending {
		if r.urgent {
			urgent++
		}
	}
	allowed := w.spacing.nextCall(urgent >= w.maxKeys)
	if wait := max(time.Until(slices.MinFunc(w.pending, byDue).due), time.Until(allowed)); wait > 0 {
		return nil, wait
	}

	slices.SortStableFunc(w.pending, byDue)
	var batch, rest []*request[K, V]
	keys := map[K]bool{}
	for _, r := range w.pending {
		if keys[r.key] || len(keys) < w.maxKeys {
			keys[r.key] = true
			batch = append(batch, r)
		} else {
			rest = append(rest, r)
		}
	}
	w.pending, w.serving = rest, len(batch)
	w.spacing.call(len(batch))
	return batch, 0
}

// serve fetches on a context of its own, which ends only when every caller in
// the batch has left.
func (w *Watcher[K, V]) serve(batch []*request[K, V]) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var left atomic.Int64
	var keys []K
	seen := map[K]bool{}
	for _, r := range batch {
		stop := context.AfterFunc(r.ctx, func() {
			if left.Add(1) == int64(len(batch)) {
				cancel()
			}
		})
		defer stop()
		if !seen[r.key] {
			seen[r.key] = true
			keys = append(keys, r.key)
		}
	}

	began := time.Now()
	values, err := w.fetch(ctx, keys)

	w.mu.Lock()
	w.serving, w.roundTrip = 0, time.Since(began)
	if w.latest != nil {
		maps.DeleteFunc(w.latest, func(_ K, old answer[V]) bool { return time.Since(old.asOf) > Memory })
		for _, key := range keys {
			w.latest[key] = answer[V]{values[key], began}
		}
	}
	w.mu.Unlock()
	for _, r := range batch {
		r.value, r.err = values[r.key], err
		if r.ctx.Err() == nil {
			close(r.done)
		}
	}
}
