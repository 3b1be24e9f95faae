package awssim

import (
	"slices"
	"time"
)

// The states of an attachment. Only volumes can be Busy.
const (
	Attaching = "attaching"
	Attached  = "attached"
	Detaching = "detaching"
	Busy      = "busy"
)

// VolumeAttachment is what the cloud holds for a volume on an instance.
type VolumeAttachment struct {
	VolumeID, InstanceID, Device, State string
	DeleteOnTermination                 bool
	EBSCardIndex                        int
}

type volumeAttachment struct {
	VolumeAttachment
	*progress
	since time.Time
}

// VolumeAttachments returns the attachments of a volume.
func (r *Region) VolumeAttachments(volumeID string) (attachments []VolumeAttachment) {
	defer r.sim.enter()()
	if v := r.volumes.get(volumeID); v != nil {
		for _, a := range v.attachments {
			attachments = append(attachments, a.VolumeAttachment)
		}
	}
	return attachments
}

// VolumeAttachment returns the attachment of a volume to an instance, or the
// zero value, whose State is "", if there is none.
func (r *Region) VolumeAttachment(volumeID, instanceID string) VolumeAttachment {
	defer r.sim.enter()()
	if a := r.volumes.get(volumeID).attachmentTo(instanceID); a != nil {
		return a.VolumeAttachment
	}
	return VolumeAttachment{}
}

// AllVolumeAttachments returns every attachment but those of root volumes.
func (r *Region) AllVolumeAttachments() (attachments []VolumeAttachment) {
	defer r.sim.enter()()
	for _, v := range r.volumes.all() {
		for _, a := range v.attachments {
			if i := r.instances.get(a.InstanceID); i == nil || i.rootVolume != v.ID {
				attachments = append(attachments, a.VolumeAttachment)
			}
		}
	}
	return attachments
}

// AttachVolume attaches a volume to an instance.
func (r *Region) AttachVolume(volumeID, instanceID, device string) {
	r.AddVolumeAttachment(VolumeAttachment{VolumeID: volumeID, InstanceID: instanceID, Device: device})
}

// BeginAttachVolume makes a volume "attaching".
func (r *Region) BeginAttachVolume(volumeID, instanceID, device string) {
	r.AddVolumeAttachment(VolumeAttachment{
		VolumeID: volumeID, InstanceID: instanceID, Device: device, State: Attaching,
	})
}

// AddVolumeAttachment attaches a volume with every setting. It is attached at
// once, unless State is Attaching.
func (r *Region) AddVolumeAttachment(wanted VolumeAttachment) {
	defer r.awaitGuest(wanted.InstanceID)
	defer r.sim.enter()()
	if wanted.State != Attaching {
		wanted.State = Attached
	}
	_, err := r.attachVolume(wanted)
	must(err)
}

// DetachVolume removes an attachment, if there is one, even a mounted or stuck one.
func (r *Region) DetachVolume(volumeID, instanceID string) {
	defer r.awaitGuest(instanceID)
	defer r.sim.enter()()
	if a := r.volumes.get(volumeID).attachmentTo(instanceID); a != nil {
		a.detachedOutside = true
		r.pull(*a)
		r.removeVolumeAttachment(*a)
	}
}

// BeginDetachVolume starts a normal detach.
func (r *Region) BeginDetachVolume(volumeID, instanceID string) {
	defer r.sim.enter()()
	_, err := r.detachVolume(volumeID, instanceID, "", detachOrigin{outside: true})
	must(err)
}

// Mount mounts an attached volume in the guest, unless the instance is stopped. On Nitro a detach
// then goes through all the same, and joins UncleanDetaches. On Xen it stays "busy" until
// the volume is unmounted, the instance stops, or the detach is forced.
func (r *Region) Mount(volumeID, instanceID string) {
	defer r.sim.enter()()
	a, i := r.existingVolumeAttachment(volumeID, instanceID), r.instances.get(instanceID)
	a.mounted = a.mounted || i.State != Stopped
}

// Mounted tells whether a volume is attached to an instance and mounted there.
func (r *Region) Mounted(volumeID, instanceID string) bool {
	defer r.sim.enter()()
	a := r.volumes.get(volumeID).attachmentTo(instanceID)
	return a != nil && a.mounted
}

// Unmount unmounts a volume, if it is attached. A "busy" detach then finishes in its usual time.
func (r *Region) Unmount(volumeID, instanceID string) {
	defer r.sim.enter()()
	if a := r.volumes.get(volumeID).attachmentTo(instanceID); a != nil {
		a.mounted = false
		r.release(*a)
	}
}

// SetVolumeDeleteOnTermination changes that setting of an attachment.
func (r *Region) SetVolumeDeleteOnTermination(volumeID, instanceID string, value bool) {
	defer r.sim.enter()()
	a := r.existingVolumeAttachment(volumeID, instanceID)
	a.DeleteOnTermination = value
	r.storeVolumeAttachment(a)
}

func (r *Region) existingVolumeAttachment(volumeID, instanceID string) volumeAttachment {
	a := r.volumes.get(volumeID).attachmentTo(instanceID)
	if a == nil {
		panic(notAttached(volumeID, instanceID))
	}
	return *a
}

func (r *Region) newVolumeAttachment(a VolumeAttachment) volumeAttachment {
	return volumeAttachment{a, &progress{}, r.sim.now}
}

// attachmentTo returns a copy of the entry for an instance, or nil. The volume may be nil.
func (v *volume) attachmentTo(instanceID string) *volumeAttachment {
	if v == nil {
		return nil
	}
	for _, a := range v.attachments {
		if a.InstanceID == instanceID {
			return &a
		}
	}
	return nil
}

// VolumesOn returns the IDs of the volumes that an instance has beside its root volume.
func (r *Region) VolumesOn(instanceID string) (ids []string) {
	defer r.sim.enter()()
	for _, a := range r.volumesAttachedTo(instanceID) {
		if i := r.instances.get(instanceID); i != nil && i.rootVolume != a.VolumeID {
			ids = append(ids, a.VolumeID)
		}
	}
	return ids
}

func (r *Region) volumesAttachedTo(instanceID string) (attachments []volumeAttachment) {
	for _, id := range r.volumesOn[instanceID] {
		if a := r.volumes.get(id).attachmentTo(instanceID); a != nil {
			attachments = append(attachments, *a)
		}
	}
	return attachments
}

func (r *Region) storeVolumeAttachment(a volumeAttachment) {
	r.volumes.update(a.VolumeID, r.sim.now, func(v *volume) {
		v.attachments = slices.Clone(v.attachments)
		if i := slices.IndexFunc(v.attachments, a.is); i >= 0 {
			v.attachments[i] = a
		} else {
			v.attachments = append(v.attachments, a)
		}
	})
}

func (r *Region) removeVolumeAttachment(a volumeAttachment) {
	if a.plugged {
		r.unplug(a, func() {})
	}
	r.volumes.update(a.VolumeID, r.sim.now, func(v *volume) {
		v.attachments = slices.DeleteFunc(slices.Clone(v.attachments), a.is)
	})
}

func (a volumeAttachment) is(other volumeAttachment) bool { return a.progress == other.progress }
