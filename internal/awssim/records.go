package awssim

import (
	"slices"
	"time"
)

// TransitionKind names a change that takes AWS some time.
type TransitionKind string

// The kinds of Transition.
const (
	VolumeAttached     TransitionKind = "volume attached"
	VolumeDetached     TransitionKind = "volume detached"
	InterfaceAttached  TransitionKind = "interface attached"
	InterfaceDetached  TransitionKind = "interface detached"
	InstanceStopped    TransitionKind = "instance stopped"
	InstanceStarted    TransitionKind = "instance started"
	InstanceTerminated TransitionKind = "instance terminated"
	Registered         TransitionKind = "registered"
	Deregistered       TransitionKind = "deregistered"
	CommandEnded       TransitionKind = "command ended"
)

// Transition is a change that has finished, whoever asked for it.
type Transition struct {
	Kind            TransitionKind
	Account, Region string
	// ID names the volume, interface, service, command or, for its own changes, the instance.
	ID string
	// InstanceID names the EC2 or Cloud Map instance.
	InstanceID string
	// Start is when the change was accepted, and End when a read could first see it done.
	Start, End time.Time
}

// ForcedDetach is an accepted detach with Force set.
type ForcedDetach struct {
	// ID names the volume or interface.
	ID, InstanceID string
	At             time.Time
	// Waited is how long a normal detach had been under way; 0 if none was.
	Waited time.Duration
	// State is the attachment's state when it was forced.
	State string
	// Mounted tells that a volume was mounted on an instance that had not stopped.
	Mounted bool
	// Impaired tells that a status check of the instance was failing.
	Impaired bool
}

// UncleanDetach is a volume that was taken from a guest that had it mounted, and so may have lost writes.
type UncleanDetach struct {
	VolumeID, InstanceID string
	At                   time.Time
	Forced, Hibernated   bool
	// Outside tells that a method of Region began the detach, not a call.
	Outside bool
}

// Boot is an instance reaching "running".
type Boot struct {
	InstanceID string
	At         time.Time
	// Volumes lists, sorted, the IDs of what it had beside its root volume.
	Volumes []string
	// Resumed tells that it had been hibernated.
	Resumed bool
}

// EarlyStart is a start of an instance while something was detaching from it.
type EarlyStart struct {
	InstanceID string
	At         time.Time
	// Detaching lists the volumes and interfaces.
	Detaching []string
}

// PowerCut is an accepted stop with SkipOsShutdown set, of an instance that had not stopped yet.
type PowerCut struct {
	InstanceID string
	At         time.Time
	Forced     bool
	// Mounted lists, sorted, the volumes beside its root volume that the guest had no chance to unmount.
	Mounted []string
}

// PowerCuts returns every stop so far that skipped the guest's shutdown.
func (r *Region) PowerCuts() []PowerCut {
	defer r.sim.enter()()
	return slices.Clone(r.powerCuts)
}

// Transitions returns the changes that have finished, in that order.
func (s *Sim) Transitions() []Transition {
	defer s.enter()()
	return slices.Clone(s.transitions)
}

// ForcedDetaches returns every forced detach so far.
func (r *Region) ForcedDetaches() []ForcedDetach {
	defer r.sim.enter()()
	return slices.Clone(r.forcedDetaches)
}

// UncleanDetaches returns every detach of a mounted volume so far. One
// counts from the moment it is accepted, unless a Xen guest holds it up.
func (r *Region) UncleanDetaches() []UncleanDetach {
	defer r.sim.enter()()
	return slices.Clone(r.uncleanDetaches)
}

// Boots returns every boot so far, but for those of instances that were added as running.
func (r *Region) Boots() []Boot {
	defer r.sim.enter()()
	return slices.Clone(r.boots)
}

// EarlyStarts returns every start made while a detach was in flight.
func (r *Region) EarlyStarts() []EarlyStart {
	defer r.sim.enter()()
	return slices.Clone(r.earlyStarts)
}

func (r *Region) finished(kind TransitionKind, id, instanceID string, start time.Time) {
	done := Transition{kind, r.account, r.name, id, instanceID, start, r.sim.now}
	r.sim.transitions = append(r.sim.transitions, done)
}

// progress is the part of an attachment that AWS does not describe. All
// versions of one attachment share it, so its address is their identity.
type progress struct {
	mounted     bool
	forced      bool
	detachBegan time.Time

	// The rest is for volumes alone.
	plugged, overLimit, detachedOutside, lossRecorded bool
}

// pull records, once, that a volume is being taken from a guest that has it mounted.
func (r *Region) pull(a volumeAttachment) {
	if a.mounted && !a.lossRecorded {
		a.lossRecorded = true
		r.uncleanDetaches = append(r.uncleanDetaches, UncleanDetach{
			VolumeID: a.VolumeID, InstanceID: a.InstanceID, At: r.sim.now,
			Forced: a.forced, Hibernated: r.instances.get(a.InstanceID).asleep, Outside: a.detachedOutside,
		})
	}
}

func (r *Region) force(id, instanceID, state string, p *progress) {
	record := ForcedDetach{
		ID: id, InstanceID: instanceID, At: r.sim.now, State: state,
		Mounted: p.mounted, Impaired: r.instances.get(instanceID).impaired(),
	}
	if !p.detachBegan.IsZero() {
		record.Waited = r.sim.now.Sub(p.detachBegan)
	}
	r.forcedDetaches = append(r.forcedDetaches, record)
	p.forced = true
}
