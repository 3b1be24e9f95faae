package order

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	histories = flag.Uint64("histories", 1000, "how many random updates to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
)

const (
	tick = 100 * time.Millisecond
	// patience stands for how long an inspection bears with a holder.
	patience = 8 * time.Second
)

// A resource is one name of a program, before and after an update. Either end may be missing.
type resource struct {
	Change
	old, next End
	// A follower is deleted ahead of this resource, and declared after it.
	follower      *resource
	deleteFirst   bool // the resource option
	since, waited time.Duration
}

// A history is one update, played by a model of the engine and of AWS, one tick at a time.
type history struct {
	*testing.T
	random *rand.Rand
	board  Board
	now    time.Duration

	resources, unread []*resource
	cloud             []End
	// Each worker runs a chain of steps, and each step is called until it is over. Stuck is the chain that has none.
	workers            [][]func() bool
	stuck              []func() bool
	parallel           int
	blind              bool // no Diff can read
	faults             int  // in a hundred
	planned, finished  time.Duration
	failed, ended      bool
	inParts, disturbed bool
}

func join(device, host, slot int) End { return at(fmt.Sprint("v", device, " h", host, " ", slot)) }

// programs returns a list of joins, and what an edit makes of it.
func programs(random *rand.Rand) (before, after []End) {
	n, perHost := 2+random.IntN(9), 1+random.IntN(3)
	nth := func(device, place int) End { return join(device, place/perHost, place%perHost) }
	cut, kind := random.IntN(n), random.IntN(8)
	for i := range n {
		before = append(before, nth(i, i))
		after = append(after, []End{
			nth(i, i), nth(i, i), // the list gains or loses a node, below
			nth((i+1)%n, (i+1)%n),         // the names rotate
			nth(i, min(i^1, n-1)),         // pairs swap
			nth(i, (i+1)%n),               // the devices rotate
			nth(i, i+1),                   // a chain
			nth(i, i+perHost*n),           // a failover
			nth(i+n, i+perHost*n*(cut%2)), // new devices, here or elsewhere
		}[kind])
	}
	switch kind {
	case 0:
		after = slices.Insert(after, cut, nth(n, n))
	case 1:
		after = slices.Delete(after, cut, cut+1)
	}
	waives := map[string]bool{}
	for device := range 2 * n {
		waives[fmt.Sprint("v", device)] = random.IntN(3) == 0
	}
	for _, list := range [][]End{before, after} {
		for i := range list {
			list[i].Waives = waives[list[i].Device]
		}
	}
	return before, after
}

func newHistory(t *testing.T, seed uint64) *history {
	random := rand.New(rand.NewPCG(seed, 0))
	h := &history{
		T: t, random: random, parallel: []int{1, 2, 4, 16}[random.IntN(4)], blind: random.IntN(5) == 0,
		faults: []int{0, 0, 15}[random.IntN(3)],
	}
	before, after := programs(random)
	h.cloud = slices.Clone(before)
	deleteFirst := random.IntN(5) == 0
	for i := range max(len(before), len(after)) {
		r := &resource{Change: Change{ID: fmt.Sprint(i), Name: fmt.Sprint(i)}, deleteFirst: deleteFirst}
		if i < len(before) {
			r.old = before[i]
		}
		if i < len(after) {
			r.next = after[i]
			h.unread = append(h.unread, r)
		}
		h.resources = append(h.resources, r)
	}
	if random.IntN(2) == 0 {
		random.Shuffle(len(h.unread), func(i, j int) { h.unread[i], h.unread[j] = h.unread[j], h.unread[i] })
	}
	if random.IntN(4) == 0 {
		follower := &resource{Change: Change{ID: "follower", Name: "follower"}, old: join(99, 99, 0), next: join(99, 98, 0)}
		h.unread[random.IntN(len(h.unread))].follower = follower
		h.cloud, h.resources = append(h.cloud, follower.old), append(h.resources, follower)
	}
	return h
}

func (h *history) snapshot(r *resource) Snapshot {
	return Snapshot{&h.board, h.now - h.planned, h.now - max(h.planned, h.finished), h.now - r.waited}
}

func (h *history) has(join End) bool { return slices.ContainsFunc(h.cloud, join.Matches) }

func (h *history) read(c *Change, proved bool) {
	c.Target = Target{Proved: proved, Adopts: h.has(c.New)}
	for _, holder := range h.cloud {
		if !holder.Matches(c.New) && (holder.Device == c.New.Device || holder.Slot == c.New.Slot) {
			c.Target.Needs = append(c.Target.Needs, Need{[]End{holder}, 1})
		}
	}
	h.board.Note(c)
}

// plan is the Check and the Diff of a resource. It returns its chain.
func (h *history) plan(r *resource) (chain []func() bool) {
	defer h.board.Note(&r.Change)
	r.Declared, r.New, h.planned = true, r.next, h.now
	switch {
	case r.old.Matches(r.next):
		r.Plan = Keep
		return h.pause(1)
	case r.old.Join == "" || r.Dependent:
		return h.create(r)
	}
	if r.Old = r.old; !h.blind {
		h.read(&r.Change, false)
	}
	if r.Plan = PlanFor(r.Old, r.New, r.Target); r.Plan == CreateFirst && !r.deleteFirst {
		return h.create(r)
	}
	if f := r.follower; f != nil {
		f.Plan, f.Old, f.Dependent = DeleteFirst, f.old, true
		h.board.Note(&f.Change)
		chain = h.delete(f)
	}
	// Another provider's dependent may take its time too.
	return slices.Concat(chain, h.pause(h.random.IntN(2)*h.random.IntN(40)), h.delete(r), h.create(r))
}

func (h *history) pause(ticks int) []func() bool {
	return []func() bool{func() bool { ticks--; return ticks < 0 }}
}

// attempt runs a step that takes a while, and may fail and be tried again by a hook.
func (h *history) attempt(r *resource, stage *Stage, begin func(), mayRun func() (ready, refused bool), effect func()) []func() bool {
	begun, left := false, 0
	return []func() bool{func() bool {
		if !begun {
			begun, left, r.waited, r.since, r.Halts = true, 1+h.random.IntN(30), h.now, h.now, false
			begin()
		}
		if *stage == Failed {
			if h.snapshot(r).HoldsFailure() {
				return false
			}
			begun = h.faults == 0 || h.random.IntN(2) == 0
			h.ended = h.ended || begun
			return begun
		}
		ready, refused := mayRun()
		if *stage == Skipped {
			return true
		}
		if left--; !refused && (!ready || left > 0) {
			return false
		}
		h.finished = h.now
		if injected := h.random.IntN(100) < h.faults; refused || injected {
			require.True(h, stage.Move(Failed))
			r.Halts, h.failed, h.disturbed = true, true, h.disturbed || !refused
			h.board.Note(&r.Change)
			return false
		}
		effect()
		require.True(h, stage.Move(Done))
		return true
	}}
}

func (h *history) isOutOfPatience(r *resource) bool {
	return h.now-r.since > patience && h.snapshot(r).Idle > Stalled
}

func (h *history) delete(r *resource) []func() bool {
	begin := func() {
		r.Forced, r.Plan, r.Target.Proved = r.Forced || r.Plan != DeleteFirst, DeleteFirst, false
		require.True(h, r.Delete.Move(Checking))
	}
	return h.attempt(r, &r.Delete, begin, func() (ready, refused bool) {
		switch verdict := Decide(h.snapshot(r), &r.Change); verdict.Action {
		case Skip:
			require.True(h, r.Delete.Move(Skipped))
			h.finished = h.now
		case Inspect:
			h.read(verdict.About, true)
			return false, h.isOutOfPatience(r)
		case Refuse:
			return false, true
		case Go:
			for _, member := range verdict.Group {
				h.release(member)
			}
			h.evictFor(r)
			return true, false
		case Wait:
		}
		return false, false
	}, func() { h.cloud = slices.DeleteFunc(h.cloud, r.old.Matches) })
}

// release holds the rules that no detach may break.
func (h *history) release(c *Change) {
	for _, r := range h.resources {
		// No provider can know of an heir that waits behind an unchanged resource, before anything has shifted.
		hidden := !r.Declared && h.stuck != nil && h.board.find(adopting, func(c *Change) bool { return c.Target.Adopts }) == nil
		require.False(h, r.next.Matches(c.Old) && (!hidden || !c.Forced), "%s detaches a join that %s declares", c.Name, r.Name)
		require.False(h, r.Halts && c.Plan == DeleteFirst, "%s detaches after %s has failed", c.Name, r.Name)
	}
	if h.board.TakesNewOptions(c) && c.New.Waives {
		require.Equal(h, c.Old.Device, c.New.Device, "a waiver passes to another device")
	}
	require.True(h, c.Delete.Move(Running))
	_, blocker := Snapshot{Board: &h.board, Quiet: Stalled, Idle: Stalled}.gather(c, false)
	h.inParts = h.inParts || blocker != nil && c.Declared
}

func (h *history) evictFor(r *resource) {
	for _, need := range r.Target.Needs {
		if fate, by := h.board.FateOf(&r.Change, need.Holders[0]); fate == Evictable {
			h.release(by)
			h.cloud = slices.DeleteFunc(h.cloud, by.Old.Matches)
			by.Delete.Move(Done)
		}
	}
}

func (h *history) create(r *resource) []func() bool {
	return h.attempt(r, &r.Create, func() { require.True(h, r.Create.Move(Running)) }, func() (ready, refused bool) {
		if h.board.Awaited(&r.Change) != nil {
			return false, false
		}
		adopts := r.Target.Adopts
		h.read(&r.Change, false)
		r.Target.Adopts = adopts
		h.evictFor(r)
		return len(r.Target.Needs) == 0, len(r.Target.Needs) > 0 && h.isOutOfPatience(r)
	}, func() {
		h.cloud = append(slices.DeleteFunc(h.cloud, r.next.Matches), r.next)
		if r.follower != nil && r.follower.Dependent {
			h.unread = append(h.unread, r.follower)
		}
	})
}

// play reads the program while a worker is free, and begins no step once a failure has reached the engine.
func (h *history) play() {
	for ; len(h.workers) > 0 || !h.ended && (len(h.unread) > 0 || h.stuck != nil); h.now += tick {
		require.Less(h, h.now, time.Hour, "the update hangs")
		for !h.ended && (h.stuck != nil || len(h.unread) > 0) {
			if h.stuck == nil {
				h.stuck, h.unread = h.plan(h.unread[0]), h.unread[1:]
			}
			if len(h.workers) == h.parallel {
				break
			}
			h.workers, h.stuck = append(h.workers, h.stuck), nil
		}
		for i, chain := range h.workers {
			if chain[0]() {
				if h.workers[i] = chain[1:]; h.ended {
					h.workers[i] = nil
				}
			}
		}
		h.workers = slices.DeleteFunc(h.workers, func(chain []func() bool) bool { return len(chain) == 0 })
	}
}

func TestRandomUpdatesKeepTheRules(t *testing.T) {
	var finished, refused int
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		h := newHistory(t, seed)
		func() {
			defer func() {
				if t.Failed() {
					t.Logf("-seed %d: parallel %d, blind %v, faults %d", seed, h.parallel, h.blind, h.faults)
					for _, r := range h.resources {
						t.Logf("%+v", r.Change)
					}
				}
			}()
			h.play()
			hasRoom := h.parallel > len(h.resources) && h.faults == 0 && !h.resources[0].deleteFirst
			require.False(t, h.failed && hasRoom, "an update that can work was refused")
			for _, r := range h.resources {
				if !h.ended && r.Declared {
					require.True(t, h.has(r.next), "%s is missing", r.Name)
				}
				if r.Delete == Done && r.Plan == DeleteFirst && !r.Dependent {
					require.NotEqual(t, Queued, r.Create, "a failure cut %s in two", r.Name)
					require.True(t, h.disturbed || h.inParts || r.Create == Done, "%s was given up for nothing", r.Name)
				}
			}
		}()
		if h.ended {
			refused++
		} else {
			finished++
		}
	}
	t.Logf("%d updates finished, and %d ended early", finished, refused)
}
