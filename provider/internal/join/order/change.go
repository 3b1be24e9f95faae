// Package order decides which change of a deployment may go now: never remove a join that the program declares, and
// give up nothing until its replacement can work. It only compares records, which its caller gathers.
package order

import "slices"

// A Plan is what the engine will do with a resource.
type Plan int

// A resource's plan is Create until a Diff says otherwise. Remove is a Delete that no Create follows.
const (
	Create Plan = iota
	Keep
	DeleteFirst
	CreateFirst
	Remove
)

// A Stage is how far a Delete or a Create has got.
type Stage int

// Only a Delete is ever Checking whether it may go, or Skipped because its join is still declared.
const (
	Queued Stage = iota
	Checking
	Running
	Done
	Skipped
	Failed
)

// moves lists the stages that can follow each. An onError hook begins a step again that failed, also after its join.
var moves = map[Stage][]Stage{
	Queued:   {Checking, Running, Failed},
	Checking: {Running, Skipped, Failed},
	Running:  {Done, Failed},
	Done:     {Running},
	Failed:   {Checking, Running},
}

// Move goes to the next stage, if that can follow.
func (s *Stage) Move(next Stage) (moved bool) {
	if moved = slices.Contains(moves[*s], next); moved {
		*s = next
	}
	return moved
}

func (s Stage) isActive() bool { return s == Checking || s == Running }

// An End is the join that a resource has, or the one that it is to have. What is not known is empty.
type End struct {
	// Join stands for the required part of the identity. Details are the optional parts, where empty matches any.
	Join               string
	Details            []string
	Device, Host, Slot string
	// Its options may leave the join in place, give up a safeguard of the detach, or tie a service to it.
	Keeps, Waives, Serves bool
	// Mounts is set if it has a mount, which takes up a Place on its host and may list Services.
	Mounts   bool
	Place    string
	Services []string
}

// AnyService stands for services that are not known yet.
const AnyService = "?"

func (e End) sharesService(other End) bool {
	return slices.ContainsFunc(e.Services, func(service string) bool {
		return slices.Contains(other.Services, service) || slices.Contains(other.Services, AnyService)
	})
}

// Matches reports whether two ends can be one join.
func (e End) Matches(other End) bool {
	return same(e.Join, other.Join) &&
		slices.EqualFunc(e.Details, other.Details, func(a, b string) bool { return a == b || a == "" || b == "" })
}

func same(a, b string) bool { return a != "" && a == b }

// A Need is a place that a new join takes: Count of its holders have to leave.
type Need struct {
	Holders []End
	Count   int
}

// A Target is what the latest read showed of a new join.
type Target struct {
	Needs []Need
	// Blocked is set if something other than a holder is in the way, and Proved once the attach has been rehearsed.
	Blocked, Proved bool
	// Adopts is set if the join exists already, and the old one may too.
	Adopts bool
}

// A Change is what the engine has shown of one resource.
type Change struct {
	// Kind is the resource's type and region.
	ID, Name, Kind string
	Plan           Plan
	Old, New       End
	Delete, Create Stage
	// Arrival is the stage of the guest step that follows its Create: it is Checking while it waits for its group.
	Arrival Stage
	// Awaits lists the devices for which that step has left a service stopped.
	Awaits []string
	Target Target
	// Updates is set if it keeps its join, and has something to change.
	Updates bool
	// A Dependent is deleted ahead of another resource's replacement, before the program has Declared it.
	// It is Dropped if the preview has shown that the program no longer does.
	Declared, Dependent, Dropped bool
	// Forced is set if deleteBeforeReplace has overruled the plan.
	Forced bool
	// SuccessorFailed is set for a Remove whose resource has a new join that could not be finished.
	SuccessorFailed bool
	// Halts is set after a failure that ends the update.
	Halts bool
	// Remote is set if another provider process carries the change out.
	Remote bool
}

// PlanFor chooses the order of a replacement. The engine deletes last unless told otherwise, and by then every
// declaration is known, so that is the safe order for all but joins that exclude each other.
func PlanFor(old, next End, target Target) Plan {
	excludes := func(a, b string) bool { return b == "" || a == b }
	// On one host, a guest step or a stop is for the place that the old join still has.
	sharesPlace := excludes(old.Host, next.Host) && (excludes(old.Slot, next.Slot) || next.Serves)
	// A service must never run on both the old disk and the new.
	cannotCoexist := excludes(old.Device, next.Device) || sharesPlace || old.sharesService(next)
	if !target.Adopts && (cannotCoexist || len(target.Needs) > 0) {
		return DeleteFirst
	}
	return CreateFirst
}
