package awssim

import (
	"context"
	"time"
)

// Guest is the operating system of an instance. The simulator runs no script itself.
type Guest interface {
	// Run runs a script as root. It is called on a goroutine of its own, and may block and use the Sim.
	// The context ends when the command is cancelled or times out, the instance stops, or the Sim is closed.
	Run(ctx context.Context, script string) CommandResult
}

// CommandResult is how a script ended.
type CommandResult struct {
	ExitCode       int
	Stdout, Stderr string
}

// DiskGuest is a Guest that is told of its volumes, the root volume aside, whether or not the instance is running.
// The calls come one at a time and in order, and an attach or detach finishes only after its call has returned.
// They may use the Sim, but not to attach or detach.
type DiskGuest interface {
	Guest
	Plug(volumeID, device string)
	Unplug(volumeID string)
}

// SetGuest gives an instance a guest, and plugs in the volumes that are attached already.
// From then on the Sim acts on time even while nobody looks, until [Sim.Close].
func (r *Region) SetGuest(instanceID string, g Guest) {
	defer r.awaitGuest(instanceID)
	defer r.sim.enter()()
	r.existingInstance(instanceID).guest = g
	r.sim.setAlarm()
	for _, a := range r.volumesAttachedTo(instanceID) {
		if a.plugged || a.State != Attaching {
			r.plug(a, func() {})
		}
	}
}

// SetDefaultGuest makes the guest of any instance that has none when its first command arrives.
// The function must not call the Sim.
func (s *Sim) SetDefaultGuest(newGuest func(r *Region, instanceID string) Guest) {
	defer s.enter()()
	s.newGuest = newGuest
	s.setAlarm()
}

func (s *Sim) setAlarm() {
	if s.alarm == nil {
		s.alarm = time.AfterFunc(0, func() { s.enter()() })
	}
}

// Close ends the scripts that guests are running, and waits for every call to a guest. No guest is called after it.
func (s *Sim) Close() {
	leave := s.enter()
	s.closed = true
	for _, r := range s.regions {
		for _, c := range r.commands {
			c.interrupt()
		}
	}
	leave()
	s.guestCalls.Wait()
}

func (r *Region) plug(a volumeAttachment, then func()) {
	a.plugged = true
	r.tellGuest(a, func(g DiskGuest) { g.Plug(a.VolumeID, a.Device) }, then)
}

func (r *Region) unplug(a volumeAttachment, then func()) {
	tell := func(DiskGuest) {}
	if a.plugged {
		tell = func(g DiskGuest) { g.Unplug(a.VolumeID) }
	}
	a.plugged = false
	r.tellGuest(a, tell, then)
}

// tellGuest calls tell after the instance's earlier calls, with the Sim unlocked, and then runs then with it locked.
// If there is no guest to tell, then runs at once.
func (r *Region) tellGuest(a volumeAttachment, tell func(DiskGuest), then func()) {
	i := r.instances.get(a.InstanceID)
	if i == nil || i.rootVolume == a.VolumeID || r.sim.closed {
		then()
		return
	}
	guest, ok := i.guest.(DiskGuest)
	if !ok {
		then()
		return
	}
	earlier, done := i.lastDiskCall, make(chan struct{})
	i.lastDiskCall = done
	r.sim.guestCalls.Go(func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		tell(guest)
		defer r.sim.enter()()
		then()
	})
}

// awaitGuest returns when an instance's guest has heard of every change so far. The Sim must be unlocked.
func (r *Region) awaitGuest(instanceID string) {
	var last chan struct{}
	leave := r.sim.enter()
	if i := r.instances.get(instanceID); i != nil {
		last = i.lastDiskCall
	}
	leave()
	if last != nil {
		<-last
	}
}
