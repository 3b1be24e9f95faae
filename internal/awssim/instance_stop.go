package awssim

import (
	"slices"
	"time"
)

// autoScalingPatience is how long a group takes to notice a stopped member.
const autoScalingPatience = 2 * time.Minute

var (
	shutDown    = stateReason{"Client.UserInitiatedShutdown", "User initiated shutdown"}
	hibernation = stateReason{"Client.UserInitiatedHibernate", "User initiated hibernate"}
)

// StopInstance stops an instance, which unmounts its volumes.
func (r *Region) StopInstance(id string) { r.stopNow(id, shutDown) }

// HibernateInstance stops an instance and leaves its volumes mounted.
func (r *Region) HibernateInstance(id string) { r.stopNow(id, hibernation) }

func (r *Region) stopNow(id string, reason stateReason) {
	defer r.sim.enter()()
	must(r.beginStop(id, reason, true))
	r.finishStop(id, r.sim.now)
}

// BeginStopInstance makes an instance "stopping".
func (r *Region) BeginStopInstance(id string) {
	defer r.sim.enter()()
	must(r.beginStop(id, shutDown, false))
}

// SetStuckStop keeps every stop of an instance in "stopping" until it is forced, and a termination in "shutting-down".
// Once released, a stop under way finishes in its usual time.
func (r *Region) SetStuckStop(id string, stuck bool) {
	defer r.sim.enter()()
	i := r.existingInstance(id)
	i.stuckStop = stuck
	switch i.State {
	case Stopping:
		r.scheduleStop(i, false)
	case ShuttingDown:
		r.scheduleTerminate(i)
	}
}

func (r *Region) beginStop(id string, reason stateReason, force bool) error {
	switch i := r.instances.get(id); {
	case i == nil:
		return instanceIDs.unknown(id)
	case i.OneTimeSpot:
		return refuse("UnsupportedOperation", "You can't stop the Spot Instance '%s' because it is associated with a "+
			"one-time Spot Instance request. You can only stop Spot Instances associated with persistent Spot "+
			"Instance requests.", id)
	case i.InstanceStore:
		return refuse("UnsupportedOperation",
			"The instance '%s' does not have an 'ebs' root device type and cannot be stopped.", id)
	case i.State == Running:
		r.setState(id, Stopping, reason)
		r.scheduleStop(i, force)
	case i.State == Stopping && force:
		r.scheduleStop(i, force)
	case i.State != Stopping && i.State != Stopped:
		return refuse("IncorrectInstanceState",
			"This instance '%s' is not in a state from which it can be stopped.", id)
	}
	return nil
}

// cutPower is a stop that does not shut the guest down. One that is stuck in the host still needs force.
func (r *Region) cutPower(id string, force bool) error {
	before := r.instances.get(id).State
	if err := r.beginStop(id, shutDown, force); err != nil || before == Stopped {
		return err
	}
	cut := PowerCut{InstanceID: id, At: r.sim.now, Forced: force}
	for _, a := range r.volumesAttachedTo(id) {
		if a.mounted && a.VolumeID != r.instances.get(id).rootVolume {
			cut.Mounted = append(cut.Mounted, a.VolumeID)
		}
	}
	slices.Sort(cut.Mounted)
	r.powerCuts = append(r.powerCuts, cut)
	return nil
}

func (r *Region) scheduleStop(i *instance, force bool) {
	began := r.sim.now
	r.sim.after(r.latency(InstanceStopped, i.ID, ""), func() {
		if force || !i.stuckStop {
			r.finishStop(i.ID, began)
		}
	})
}

func (r *Region) finishStop(id string, began time.Time) {
	if !r.arrive(id, Stopping, Stopped, InstanceStopped, began) {
		return
	}
	i := r.instances.get(id)
	i.stoppedAt, i.asleep = r.sim.now, i.reason == hibernation
	for _, a := range r.volumesAttachedTo(id) {
		a.mounted = a.mounted && i.asleep
		r.release(a)
	}
	if i.AutoScalingGroup != "" {
		r.sim.after(autoScalingPatience, func() {
			if i := r.instances.get(id); i != nil && i.State == Stopped {
				must(r.beginTerminate(id))
			}
		})
	}
}
