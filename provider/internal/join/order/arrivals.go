package order

import "slices"

// Arrivals returns the changes whose guest steps run as one on the asker's new host, and whether none is still to join
// them. Only changes that have a worker are waited for: the rest may need the asker's.
func (s Snapshot) Arrivals(c *Change) (group []*Change, complete bool) {
	complete = !c.New.Mounts || s.hasSettled()
	for _, other := range s.index[c.New.Host] {
		switch {
		case other != c && !arriveTogether(c, other):
		case other.Arrival == Checking:
			group = append(group, other)
		case other.Arrival == Queued && s.isOnItsWay(other, movesTogether(c, other)):
			complete = false
		}
	}
	return group, complete
}

// hasSettled reports whether the resources that the program has sent together have probably all been shown.
func (s Snapshot) hasSettled() bool { return s.Quiet >= ShortQuiet || s.Waited >= LongQuiet }

func movesTogether(a, b *Change) bool {
	return a.Plan == DeleteFirst && b.Plan == DeleteFirst && a.Old.Host == b.Old.Host && a.New.Host == b.New.Host
}

func arriveTogether(a, b *Change) bool {
	sameHost := !b.Remote && b.Declared && a.Kind == b.Kind && a.New.Host == b.New.Host
	return sameHost && (a.New.Mounts && b.New.Mounts || movesTogether(a, b) && b.New.Serves)
}

func (s Snapshot) isOnItsWay(c *Change, isCompanion bool) bool {
	switch {
	case !isCompanion: // one that waits for a holder may wait for a worker too
		return c.Create == Running && len(c.Target.Needs) == 0
	case c.Create == Queued:
		return c.Delete == Running || c.Delete == Done && s.Idle < Stalled
	}
	return c.Create == Running
}

// IsToArrive reports whether a change's guest step has yet to run in this update.
func (c *Change) IsToArrive() bool {
	isDue := c.Plan != Keep || c.Updates
	isUnderway := c.Create == Queued || c.Create == Running
	return c.Arrival.isActive() || c.Arrival == Queued && isDue && isUnderway && c.Delete != Failed
}

// IsAwaited reports whether a service on a join's host was left stopped for its device.
func (b *Board) IsAwaited(join End) bool {
	return nil != b.find(join.Host, func(c *Change) bool { return c.New.Host == join.Host && slices.Contains(c.Awaits, join.Device) })
}

// HasQueue reports whether the engine has been shown a change that it has not begun. It reads no further meanwhile.
func (b *Board) HasQueue() bool {
	return nil != b.find(Everything, func(c *Change) bool {
		return c.Declared && (c.Plan != Keep || c.Updates) && c.Delete == Queued && c.Create == Queued
	})
}

// Rehearsals returns the changes that an update would let go at one moment with the asker.
func (s Snapshot) Rehearsals(c *Change) []*Change {
	group := []*Change{c}
	for i := 0; i < len(group); i++ {
		for _, other := range slices.Concat(s.companions(group[i]), s.occupants(group[i])) {
			if other.Plan == DeleteFirst && !other.Remote && !slices.Contains(group, other) {
				group = append(group, other)
			}
		}
	}
	return group
}
