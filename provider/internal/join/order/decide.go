package order

import (
	"cmp"
	"slices"
	"time"
)

// The engine never says that it has read the whole program, nor how many workers it has. Silence has to show both.
const (
	// ShortQuiet outlasts the gap between two resources that the program has sent together.
	ShortQuiet = 300 * time.Millisecond
	// LongQuiet also outlasts an engine that saves its state between them on a busy machine.
	LongQuiet = 2 * time.Second
	// Stalled is how long nothing happens before the engine counts as stuck.
	Stalled = 10 * time.Second
)

// A Snapshot is all that a decision goes by.
type Snapshot struct {
	*Board
	// Quiet is how long no resource has been declared, Idle how long no step has ended either, and Waited how long the
	// asker has waited.
	Quiet, Idle, Waited time.Duration
}

// An Action is what a Delete does next.
type Action int

// Skip leaves the join to its heir. Inspect reads a target, and fails if what is in its way lasts.
const (
	Go Action = iota
	Skip
	Inspect
	Wait
	Refuse
)

// A Reason says why a Delete waits or is refused.
type Reason int

// The reasons.
const (
	NoReason         Reason = iota
	UpdateFailed            // no Create would follow the detach
	SuccessorUnready        // the engine goes on after an error, and deletes what that step was to replace
	ProgramUnread           // another resource may yet declare the join
	RemovalsUnread          // other mounts may be about to leave the host too
	ListShifts              // the same, and the rest of the program cannot be read first
	HolderUnready           // a join in the way cannot leave yet
	CompanionBehind         // a join that moves between the same hosts cannot leave yet
)

// A Verdict is a decision. About is the heir, the change to inspect, or the one that the reason speaks of.
type Verdict struct {
	Action Action
	Reason Reason
	About  *Change
	// Group lists the Deletes that go at this moment, the asker's among them.
	Group []*Change
}

// Decide says what a Delete that is checking does next.
func Decide(s Snapshot, c *Change) Verdict {
	failed := s.find(halting, func(other *Change) bool { return other.Halts })
	switch heir := s.Heir(c.Old); {
	case c.Delete == Running:
		return Verdict{Action: Go} // another member of its group has decided
	case heir != nil:
		return Verdict{Action: Skip, About: heir}
	case c.Plan == DeleteFirst && slices.Contains(s.companions(c), failed):
		return s.refuse(CompanionBehind, failed)
	case c.Plan == DeleteFirst && failed != nil:
		return s.refuse(UpdateFailed, failed)
	case c.SuccessorFailed:
		return Verdict{Action: Refuse, Reason: SuccessorUnready}
	case !c.Declared:
		return s.removal(c)
	case !s.IsClear(c):
		return Verdict{Action: Inspect, About: c}
	}
	if verdict := s.awaitHeir(c); verdict.Action != Go {
		return verdict
	}

	// A swap or a rotation goes when all of its members can.
	if _, blocker := s.gather(c, false); blocker != nil {
		if s.isMidChain(c, blocker) {
			return Verdict{Action: Go, Group: []*Change{c}}
		}
		return Verdict{Action: Wait, Reason: HolderUnready, About: blocker}
	}
	// Half a failover is worse than none: a database needs all of its disks in one place.
	group, blocker := s.gather(c, true)
	switch {
	case blocker == nil:
		return Verdict{Action: Go, Group: group}
	case blocker.Delete == Failed:
		return s.refuse(CompanionBehind, blocker)
	case blocker.Delete == Queued && s.isOutOfWorkers() && c == leader(group):
		return Verdict{Action: Inspect, About: blocker} // it may need this worker, so one member checks in its place
	}
	return Verdict{Action: Wait, Reason: CompanionBehind, About: blocker}
}

// removal decides on a Delete that has no target to check. Mounts that leave a host at the same time go as one,
// since they may share a service or lie in each other.
func (s Snapshot) removal(c *Change) Verdict {
	switch {
	case !c.Old.Mounts:
		return Verdict{Action: Go, Group: []*Change{c}}
	case !s.hasSettled():
		return Verdict{Action: Wait, Reason: RemovalsUnread}
	}
	return Verdict{Action: Go, Group: slices.DeleteFunc(slices.Clone(s.index[c.Old.Host]), func(other *Change) bool {
		isRemoval := !other.Declared && other.Delete == Checking && !other.SuccessorFailed && s.Heir(other.Old) == nil
		return !isRemoval || !other.Old.Mounts || other.Old.Host != c.Old.Host
	})}
}

// leader returns the member of a group that acts for all of this process's.
func leader(group []*Change) *Change {
	local := slices.DeleteFunc(slices.Clone(group), func(c *Change) bool { return c.Remote })
	return slices.MinFunc(local, func(a, b *Change) int { return cmp.Compare(a.ID, b.ID) })
}

// refuse first gives an onError hook the time to try the failed step again.
func (s Snapshot) refuse(reason Reason, failed *Change) Verdict {
	if s.Idle < LongQuiet {
		return Verdict{Action: Wait, Reason: reason, About: failed}
	}
	return Verdict{Action: Refuse, Reason: reason, About: failed}
}

// IsClear reports whether a new join can be made once the Deletes that are checking have gone.
func (s Snapshot) IsClear(c *Change) bool { return s.isClearOnce(c, Waiting) }

func (s Snapshot) isClearOnce(c *Change, atLeast Fate) bool {
	return c.Target.Proved && !c.Target.Blocked && !slices.ContainsFunc(c.Target.Needs, func(need Need) bool {
		_, met := s.Meets(c, need, atLeast)
		return !met
	})
}

// awaitHeir gives the program its chance to declare the old join under another name, as a list that shifts does.
func (s Snapshot) awaitHeir(c *Change) Verdict {
	adopter := func(matches func(*Change) bool) bool {
		return nil != s.find(adopting, func(other *Change) bool {
			return other.Kind == c.Kind && other.Target.Adopts && matches(other)
		})
	}
	wait := Verdict{Action: Wait, Reason: ProgramUnread}
	switch {
	case s.isNeeded(c, true):
		// A new join needs this one's place, so a program that also kept this one would contradict itself.
		// That is unlikely enough not to wait for the end of a long program.
		if !s.hasSettled() {
			return wait
		}
	case s.Quiet < ShortQuiet:
		return wait
	case !adopter(func(*Change) bool { return true }):
	case s.Idle < LongQuiet || adopter(func(other *Change) bool { return other.Create == Running }):
		return wait
	case c.Forced || adopter(func(other *Change) bool { return other.Delete == Checking }):
		// Deletes that wait may hold every worker, and with that keep the heirs from being declared.
		return Verdict{Action: Refuse, Reason: ListShifts}
	}
	return Verdict{Action: Go}
}

// isNeeded reports whether a new join, which may be the change's own, needs the place of its old one.
func (s Snapshot) isNeeded(c *Change, orByItself bool) bool {
	return nil != s.find(c.Old.Join, func(other *Change) bool {
		return (orByItself || other != c) && other.Create != Done && other.Create != Failed &&
			slices.ContainsFunc(other.Target.Needs, func(need Need) bool {
				return slices.ContainsFunc(need.Holders, c.Old.Matches)
			})
	})
}

// gather returns the Deletes that have to go with one, or those found so far and a change that holds them back.
func (s Snapshot) gather(c *Change, withCompanions bool) (group []*Change, blocker *Change) {
	group, seen := []*Change{c}, map[*Change]bool{c: true}
	var late []*Change
	for i := 0; i < len(group); i++ {
		member := group[i]
		if !s.IsClear(member) || s.awaitHeir(member).Action != Go {
			return group, member
		}
		var others []*Change
		for _, need := range member.Target.Needs {
			leavers, _ := s.Meets(member, need, Waiting)
			others = append(others, leavers...)
		}
		others = append(others, s.occupants(member)...)
		if withCompanions {
			others = append(others, s.companions(member)...)
		}
		for _, other := range others {
			switch {
			case seen[other] || other.Plan != DeleteFirst || s.Heir(other.Old) != nil:
			case other.Delete == Checking:
				group = append(group, other)
			case other.Delete == Queued || other.Delete == Failed:
				late = append(late, other)
			}
			seen[other] = true
		}
	}
	for _, other := range late {
		if other.Delete == Failed || !s.isOutOfWorkers() || !other.Remote && !s.IsClear(other) {
			return group, other
		}
	}
	return group, nil
}

// companions returns the other replacements between the same two hosts.
func (s Snapshot) companions(c *Change) []*Change {
	return slices.DeleteFunc(slices.Clone(s.index[c.Old.Host]), func(other *Change) bool {
		sameWay := other.Old.Host == c.Old.Host && other.New.Host == c.New.Host
		return !sameWay || !other.Declared || other.Create != Queued || s.isStuckInChain(other)
	})
}

// isStuckInChain reports whether a change of slot on one host lacks only a holder's Delete, which has no worker.
// Such a chain can be longer than the workers, so the rest of it must not wait for this link.
func (s Snapshot) isStuckInChain(c *Change) bool {
	lacksOnlyRoom := c.Delete != Failed && c.Target.Proved && !c.Target.Blocked && !s.IsClear(c)
	return c.Old.Host == c.New.Host && lacksOnlyRoom && s.isOutOfWorkers()
}

// occupants returns the other changes whose old mount is at the path that a change's new one needs.
func (s Snapshot) occupants(c *Change) []*Change {
	return slices.DeleteFunc(slices.Clone(s.index[c.New.Host]), func(other *Change) bool {
		return other == c || !other.Declared || !same(other.Old.Place, c.New.Place)
	})
}

// isOutOfWorkers reports whether the engine has a replacement that it does not begin, and nothing is finishing.
func (s Snapshot) isOutOfWorkers() bool {
	return s.Idle >= LongQuiet &&
		nil == s.find(Everything, func(c *Change) bool { return c.Dependent && c.Delete == Running }) &&
		nil != s.find(Everything, func(c *Change) bool {
			return c.Old.Join != "" && c.Delete == Queued && c.Create == Queued
		})
}

// isMidChain reports whether a chain is only waiting for a worker, and this Delete would free one: another change needs
// its place, and can finish once it has gone.
func (s Snapshot) isMidChain(c, blocker *Change) bool {
	return s.isOutOfWorkers() && s.isNeeded(c, false) && s.isClearOnce(blocker, Planned) && !s.IsClear(blocker)
}

// HoldsFailure reports whether a replacement is between its detach and its attach. Once the engine learns of a failure
// it begins no step, and that device would be attached nowhere.
func (s Snapshot) HoldsFailure() bool {
	return nil != s.find(Everything, func(c *Change) bool {
		return c.Plan == DeleteFirst && !c.Dependent && c.Create == Queued &&
			(c.Delete == Running || c.Delete == Done && s.Idle < Stalled)
	})
}
