package order

import "slices"

// A Board holds the changes of a deployment. The zero value is empty.
type Board struct {
	// index lists the changes that have ever had to do with a join, a device, a host or one of the marks.
	index map[string][]*Change
	filed map[filing]bool
}

type filing struct {
	key    string
	change *Change
}

// Everything is the key that every change has to do with.
const Everything, halting, adopting = "everything", "halting", "adopting"

// Note adds a change, or takes notice that it has been edited.
func (b *Board) Note(c *Change) {
	if b.index == nil {
		b.index, b.filed = map[string][]*Change{}, map[filing]bool{}
	}
	keys := []string{Everything, c.Old.Join, c.Old.Device, c.Old.Host, c.New.Join, c.New.Device, c.New.Host}
	for _, need := range c.Target.Needs {
		for _, holder := range need.Holders {
			keys = append(keys, holder.Join)
		}
	}
	if c.Halts {
		keys = append(keys, halting)
	}
	if c.Target.Adopts {
		keys = append(keys, adopting)
	}
	for _, key := range keys {
		if key != "" && !b.filed[filing{key, c}] {
			b.filed[filing{key, c}], b.index[key] = true, append(b.index[key], c)
		}
	}
}

// About returns the changes that have had to do with a join, a device or a host.
func (b *Board) About(key string) []*Change { return b.index[key] }

func (b *Board) find(key string, matches func(*Change) bool) *Change {
	if i := slices.IndexFunc(b.index[key], matches); i >= 0 {
		return b.index[key][i]
	}
	return nil
}

// Heir returns a change that declares a join, or nil.
func (b *Board) Heir(join End) *Change {
	return b.find(join.Join, func(c *Change) bool { return c.Declared && c.New.Matches(join) })
}

// TakesNewOptions reports whether a detach obeys the new program's options rather than the saved ones. It does for the
// same device. It does for a successor on the same host, unless that would pass on a waiver or a neighbour's options.
func (b *Board) TakesNewOptions(c *Change) bool {
	if c.Plan != DeleteFirst || !c.Declared || c.Target.Adopts {
		return false
	}
	neighbour := b.find(c.New.Device, func(other *Change) bool { return other.Old.Device == c.New.Device })
	return c.New.Device == "" && c.New.Host != c.Old.Host || c.New.Device == c.Old.Device ||
		c.New.Host == c.Old.Host && neighbour == nil && !c.New.Waives
}

func (b *Board) keepsOld(c *Change) bool {
	if b.TakesNewOptions(c) {
		return c.New.Keeps
	}
	return c.Old.Keeps
}

// Removed reports whether a change has begun to take its old join away.
func (b *Board) Removed(c *Change) bool {
	return (c.Delete == Running || c.Delete == Done) && !b.keepsOld(c)
}

// A Fate is what the deployment does with a join that is in the way. They are ordered by how soon it leaves.
type Fate int

// From Planned on, the holder is to leave. From Waiting on, it needs no other worker for that.
const (
	Unknown   Fate = iota // no resource has spoken of it yet
	Declared              // the program declares it
	Kept                  // its resource's options, or a failure, leave it in place
	Retained              // it is the asker's old join, whose Delete the engine has skipped
	Planned               // its resource will be replaced
	Moving                // its resource is making its new join
	Waiting               // its Delete is checking
	Evictable             // its resource has moved on, and the engine would delete it last
	Leaving               // its detach has begun
	Gone                  // the read was stale, or someone has put it back
	Own                   // it is the asker's old join
)

// FateOf returns what becomes of a holder that is in a change's way, and the change that says so.
func (b *Board) FateOf(asker *Change, holder End) (fate Fate, by *Change) {
	givenUp := asker.Old.Matches(holder) && b.Removed(asker)
	if heir := b.Heir(holder); heir != nil && heir != asker && !givenUp {
		return Declared, heir
	}
	for _, c := range b.index[holder.Join] {
		if own := b.fateOfOld(c, c == asker); c.Old.Matches(holder) && own > fate {
			fate, by = own, c
		}
	}
	return fate, by
}

func (b *Board) fateOfOld(c *Change, own bool) Fate {
	switch {
	case b.keepsOld(c):
		return Kept
	case c.Delete == Done:
		return Gone
	case c.Delete == Running:
		return Leaving
	case own && c.Create == Queued:
		return Own
	case own:
		return Retained
	case c.Plan == CreateFirst && c.Create == Done && !c.Remote:
		return Evictable
	case c.Delete == Failed || c.Create == Failed:
		return Kept
	case c.Delete == Checking:
		return Waiting
	case c.Plan == CreateFirst && c.Create == Running && len(c.Target.Needs) == 0:
		return Moving
	}
	return Planned
}

// Meets returns the changes whose old joins make room for a need, counting those that are at least so far on their way.
func (b *Board) Meets(asker *Change, need Need, atLeast Fate) (leavers []*Change, met bool) {
	for fate := Own; fate >= atLeast; fate-- {
		for _, holder := range need.Holders {
			if found, by := b.FateOf(asker, holder); found == fate && len(leavers) < need.Count {
				leavers = append(leavers, by)
			}
		}
	}
	return leavers, len(leavers) == need.Count
}

// Awaited returns a Delete that a Create has to wait for: one that makes room for it, or is about to remove the very
// join that it would adopt.
func (b *Board) Awaited(c *Change) *Change {
	for _, need := range c.Target.Needs {
		leavers, _ := b.Meets(c, need, Waiting)
		if i := slices.IndexFunc(leavers, func(other *Change) bool { return other.Delete.isActive() }); i >= 0 {
			return leavers[i]
		}
	}
	return b.find(c.New.Join, func(other *Change) bool { return other.Delete.isActive() && other.Old.Matches(c.New) })
}

// Upcoming says what else the deployment is known to do to a host's attachments.
type Upcoming int

// Changes that are Underway end by themselves, while Pending ones may need the worker of whoever would wait for them.
// Abandoned means that the host is left with only some of its attachments.
const (
	Nothing Upcoming = iota
	Underway
	Pending
	Abandoned
)

// Upcoming returns the least hopeful of the changes to a host that this process has stopped: it starts the host only
// after the last. Ended is set once the engine begins no more steps.
func (b *Board) Upcoming(host string, ended bool) (worst Upcoming) {
	hasChanged := nil != b.find(host, func(c *Change) bool { return c.Delete == Done || c.Plan != Keep && c.Create != Queued })
	for _, c := range b.index[host] {
		worst = max(worst, b.upcoming(c, host, hasChanged, ended))
	}
	return worst
}

func (b *Board) upcoming(c *Change, host string, hostHasChanged, ended bool) Upcoming {
	leaves := c.Old.Host == host && c.Plan == DeleteFirst && c.Create == Queued && c.Delete != Done
	arrives := c.New.Host == host && c.Plan != Keep && c.Create != Done
	// A dependent that was deleted early is expected back, unless it has come under another name or has left the program.
	isAbsentDependent := !c.Declared && !leaves
	switch {
	case c.Remote, !leaves && !arrives, isAbsentDependent && b.hasSuccessor(c):
		return Nothing
	case arrives && c.Create == Failed, leaves && c.Delete == Failed && hostHasChanged:
		return Abandoned
	case c.Delete == Failed, ended && isAbsentDependent && c.Dropped:
		return Nothing
	case ended:
		return Abandoned
	case c.Delete.isActive(), c.Create == Running, c.Delete != Queued && !c.Dependent:
		return Underway
	}
	return Pending
}

// Drops reports whether a preview that has ended takes a dependent away for good. An update cannot show that:
// one that fails before it gets to the resource looks the same.
func (b *Board) Drops(c *Change) bool {
	return c.Dependent && !c.Declared && c.Delete == Queued && !b.hasSuccessor(c)
}

// hasSuccessor reports whether a dependent has come back under another name, or in another process.
func (b *Board) hasSuccessor(c *Change) bool {
	return nil != b.find(c.New.Host, func(other *Change) bool {
		takesItsPlace := other.Name == c.Name || same(other.New.Slot, c.Old.Slot) ||
			other.New.Slot == "" && other.Plan == Create
		return other.Declared && other.Kind == c.Kind && takesItsPlace &&
			(!other.Remote || other.Create == Done || c.Delete == Queued)
	})
}
