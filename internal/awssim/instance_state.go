package awssim

import "time"

// A stateReason says why an instance is not running.
type stateReason struct{ code, message string }

// TerminateInstance terminates an instance. What was attached to it is
// detached, and deleted if it was marked deleteOnTermination.
func (r *Region) TerminateInstance(id string) {
	defer r.awaitGuest(id)
	defer r.sim.enter()()
	must(r.beginTerminate(id))
	r.finishTerminate(id, r.sim.now)
}

// BeginTerminateInstance makes an instance "shutting-down".
func (r *Region) BeginTerminateInstance(id string) {
	defer r.sim.enter()()
	must(r.beginTerminate(id))
}

// DeleteInstance terminates an instance and forgets it, as AWS does after about an hour.
func (r *Region) DeleteInstance(id string) {
	r.TerminateInstance(id)
	defer r.sim.enter()()
	r.instances.put(id, r.sim.now, nil)
}

// setState also does what follows from a state: an automatic public address
// comes and goes, and scripts end when the instance ceases to run.
func (r *Region) setState(id, state string, reason stateReason) {
	r.instances.update(id, r.sim.now, func(i *instance) {
		i.State, i.reason = state, reason
		switch {
		case state == Terminated, state == Stopped && !i.ElasticIP:
			i.publicIP = ""
		case state == Pending && i.AutoPublicIP && i.publicIP == "" && len(r.interfacesAttachedTo(id)) <= 1:
			i.publicIP = r.newPublicAddress()
		}
		if state != Running {
			for _, c := range i.commands {
				c.interrupt()
			}
		}
	})
}

// arrive ends a transient state, unless the instance has left it already.
func (r *Region) arrive(id, from, to string, kind TransitionKind, began time.Time) bool {
	i := r.instances.get(id)
	if i == nil || i.State != from {
		return false
	}
	r.setState(id, to, i.reason)
	r.finished(kind, id, id, began)
	return true
}

func (r *Region) beginTerminate(id string) error {
	i := r.instances.get(id)
	if i == nil {
		return instanceIDs.unknown(id)
	}
	if i.State != ShuttingDown && i.State != Terminated {
		r.setState(id, ShuttingDown, shutDown)
		r.scheduleTerminate(i)
	}
	return nil
}

func (r *Region) scheduleTerminate(i *instance) {
	began := r.sim.now
	r.sim.after(r.latency(InstanceTerminated, i.ID, ""), func() {
		if !i.stuckStop {
			r.finishTerminate(i.ID, began)
		}
	})
}

func (r *Region) finishTerminate(id string, began time.Time) {
	if !r.arrive(id, ShuttingDown, Terminated, InstanceTerminated, began) {
		return
	}
	for _, a := range r.volumesAttachedTo(id) {
		r.removeVolumeAttachment(a)
		if a.DeleteOnTermination && len(r.volumes.get(a.VolumeID).attachments) == 0 {
			r.volumes.put(a.VolumeID, r.sim.now, nil)
		}
	}
	for _, a := range r.interfacesAttachedTo(id) {
		r.removeInterfaceAttachment(a)
		if a.DeleteOnTermination {
			r.interfaces.put(a.InterfaceID, r.sim.now, nil)
		}
	}
}
