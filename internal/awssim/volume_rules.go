package awssim

import (
	"regexp"
	"strings"
)

const maxMultiAttach = 16

// deviceShape has no numbered names but the root's: every instance here is HVM.
var deviceShape = regexp.MustCompile(`^(/dev/)?((sd|xvd|hd)([a-c]?[a-z]|d[a-x])|sda1)$`)

// deviceSlot reduces a device name to what two names compete for. EC2 lets sdf stand beside xvdf, but has one root.
func deviceSlot(device string) string {
	name := strings.TrimPrefix(device, "/dev/")
	if name == "sda" || name == "sda1" {
		return "xvda"
	}
	return name
}

func (r *Region) volumeInSlot(instanceID, device string) *volumeAttachment {
	for _, a := range r.volumesAttachedTo(instanceID) {
		if deviceSlot(a.Device) == deviceSlot(device) {
			return &a
		}
	}
	return nil
}

func notAttached(volumeID, instanceID string) error {
	return refuse("InvalidAttachment.NotFound", "The volume %s is not attached to instance %s", volumeID, instanceID)
}

func (r *Region) checkVolumeAttach(a VolumeAttachment) error {
	v, i := r.volumes.get(a.VolumeID), r.instances.get(a.InstanceID)
	switch {
	case v == nil:
		return volumeIDs.unknown(a.VolumeID)
	case i == nil:
		return instanceIDs.unknown(a.InstanceID)
	case !deviceShape.MatchString(a.Device):
		return refuse("InvalidParameterValue",
			"Value (%s) for parameter device is invalid. %[1]s is not a valid EBS device name.", a.Device)
	case !i.settled():
		return refuse("IncorrectState", "Instance '%s' is not 'running'.", i.ID)
	case v.Marketplace && i.State != Stopped:
		return refuse("IncorrectInstanceState", "Cannot attach volume '%s' with Marketplace codes as the instance "+
			"'%s' is not in the 'stopped' state.", v.ID, i.ID)
	case v.Zone != i.Zone:
		return refuse("InvalidVolume.ZoneMismatch",
			"The volume '%s' is not in the same availability zone as instance '%s'", v.ID, i.ID)
	case v.attachmentTo(i.ID) != nil, len(v.attachments) > 0 && !v.MultiAttach:
		return refuse("VolumeInUse", "%s is already attached to an instance", v.ID)
	case v.state() != "available" && v.state() != "in-use":
		return refuse("IncorrectState", "%s is not 'available'.", v.ID)
	case r.sim.now.Before(v.added.Add(v.ModifyingFor)):
		return refuse("OperationNotPermitted",
			"Cannot attach volume %s when it is in modification state: MODIFYING", v.ID)
	case v.KeyRevoked:
		return refuse("CustomerKeyHasBeenRevoked",
			"Volume %s cannot be attached. The encrypted volume was unable to access the KMS key.", v.ID)
	case r.volumeInSlot(i.ID, a.Device) != nil:
		return refuse("InvalidParameterValue",
			"Invalid value '%s' for unixDevice. Attachment point %[1]s is already in use", a.Device)
	case a.EBSCardIndex < 0 || a.EBSCardIndex >= i.model.ebsCards:
		return refuse("InvalidParameterValue",
			"EBS card index %d is not valid for instance type %s.", a.EBSCardIndex, i.model.name)
	case len(v.attachments) >= maxMultiAttach:
		return refuse("AttachmentLimitExceeded",
			"Volume %s has reached the maximum of %d attachments.", v.ID, maxMultiAttach)
	}
	return nil
}

func (r *Region) attachVolume(wanted VolumeAttachment) (volumeAttachment, error) {
	a := r.newVolumeAttachment(wanted)
	if err := r.checkVolumeAttach(wanted); err != nil {
		return a, err
	}
	i := r.instances.get(a.InstanceID)
	if err := r.checkVolumeLimit(i, a.EBSCardIndex); err != nil {
		if !i.HangsOverLimit || a.State != Attaching {
			return a, err
		}
		a.overLimit = true
	}
	remember(r.volumesOn, a.InstanceID, a.VolumeID)
	r.storeVolumeAttachment(a)
	if a.State == Attached {
		r.plug(a, func() {})
	}
	r.scheduleVolume(a)
	return a, nil
}

// volumeToDetach finds the attachment that a detach names. The instance ID and the device may be "".
func (r *Region) volumeToDetach(volumeID, instanceID, device string) (*volumeAttachment, error) {
	v := r.volumes.get(volumeID)
	switch {
	case v == nil:
		return nil, volumeIDs.unknown(volumeID)
	case len(v.attachments) == 0:
		return nil, refuse("IncorrectState", "Volume '%s' is in the '%s' state.", v.ID, v.state())
	case instanceID == "" && v.ManagedBy != "":
		return nil, refuse("OperationNotPermitted",
			"The volume '%s' is managed by %s and cannot be detached.", v.ID, v.ManagedBy)
	case instanceID == "" && v.MultiAttach:
		return nil, missingParameter("InstanceId")
	case instanceID == "":
		instanceID = v.attachments[0].InstanceID
	}
	a := v.attachmentTo(instanceID)
	if a == nil {
		return nil, notAttached(v.ID, instanceID)
	}
	if device != "" && device != a.Device {
		return nil, refuse("InvalidAttachment.NotFound",
			"The volume %s is not attached to instance %s at device %s", v.ID, instanceID, device)
	}
	return a, nil
}

// A detachOrigin says who asks for a detach, and how.
type detachOrigin struct{ force, outside bool }

func (r *Region) detachVolume(volumeID, instanceID, device string, by detachOrigin) (*volumeAttachment, error) {
	a, err := r.volumeToDetach(volumeID, instanceID, device)
	if err != nil {
		return nil, err
	}
	switch i := r.instances.get(a.InstanceID); {
	case deviceSlot(a.Device) == deviceSlot(RootDevice) && i.State != Stopped:
		return nil, refuse("IncorrectState", "Unable to detach root volume '%s' from instance '%s'", volumeID, i.ID)
	case r.volumes.get(volumeID).Marketplace && i.State != Stopped:
		return nil, refuse("IncorrectInstanceState", "Cannot detach volume '%s' with Marketplace codes as the instance "+
			"'%s' is not in the 'stopped' state.", volumeID, i.ID)
	case by.force:
		r.force(volumeID, i.ID, a.State, a.progress)
	case !i.settled():
		return nil, refuse("IncorrectInstanceState",
			"The instance '%s' is not in a valid state for this operation.", i.ID)
	case a.State == Attaching:
		return nil, refuse("IncorrectState", "Volume '%s' is in the 'attaching' state.", volumeID)
	case a.State != Attached:
		return a, nil
	}
	if a.detachBegan.IsZero() {
		a.detachBegan = r.sim.now
	}
	a.State, a.detachedOutside = Detaching, by.outside
	if !r.stays(*a) {
		r.pull(*a)
	}
	r.storeVolumeAttachment(*a)
	r.scheduleVolume(*a)
	return a, nil
}

// stays tells whether a detach cannot finish for now. Only a Xen guest that is awake holds on to a mounted volume.
func (r *Region) stays(a volumeAttachment) bool {
	i := r.instances.get(a.InstanceID)
	return !a.forced && (r.stuckDetach[a.VolumeID] || a.mounted && i.model.xen() && !i.asleep)
}

// release lets a "busy" detach try again.
func (r *Region) release(a volumeAttachment) {
	if a.State == Busy {
		a.State = Detaching
		r.storeVolumeAttachment(a)
		r.scheduleVolume(a)
	}
}

// scheduleVolume has AWS try, after its latency, to finish what an attachment is doing.
func (r *Region) scheduleVolume(a volumeAttachment) {
	kind, finish := VolumeDetached, r.finishVolumeDetach
	switch a.State {
	case Attached:
		return
	case Attaching:
		kind, finish = VolumeAttached, r.finishVolumeAttach
	}
	r.sim.after(r.latency(kind, a.VolumeID, ""), r.ifUnchanged(a, finish))
}

// ifUnchanged returns a step that is skipped if the attachment has gone, or has left its present state.
func (r *Region) ifUnchanged(a volumeAttachment, step func(volumeAttachment)) func() {
	return func() {
		current := r.volumes.get(a.VolumeID).attachmentTo(a.InstanceID)
		if current != nil && current.is(a) && current.State == a.State {
			step(*current)
		}
	}
}

func (r *Region) finishVolumeAttach(a volumeAttachment) {
	switch {
	case r.stuckAttach[a.VolumeID], a.overLimit, a.plugged:
	case r.volumes.get(a.VolumeID).KeyUnusable:
		r.removeVolumeAttachment(a)
	default:
		r.plug(a, r.ifUnchanged(a, func(a volumeAttachment) {
			a.State = Attached
			r.storeVolumeAttachment(a)
			r.finished(VolumeAttached, a.VolumeID, a.InstanceID, a.since)
		}))
	}
}

func (r *Region) finishVolumeDetach(a volumeAttachment) {
	switch {
	case !r.stays(a):
		r.pull(a)
		r.unplug(a, r.ifUnchanged(a, func(a volumeAttachment) {
			r.removeVolumeAttachment(a)
			r.finished(VolumeDetached, a.VolumeID, a.InstanceID, a.detachBegan)
		}))
	case !r.stuckDetach[a.VolumeID] && a.State != Busy:
		a.State = Busy
		r.storeVolumeAttachment(a)
	}
}
