package awssim

import (
	"cmp"
	"maps"
	"time"
)

// VolumeSpec describes an EBS volume. The zero value is an available,
// unencrypted volume in the region's zone "a".
type VolumeSpec struct {
	ID   string
	Zone string
	// State, such as "creating", "deleting" or "error", lasts for good.
	State string
	// CreatingFor makes the volume "creating" for this long.
	CreatingFor time.Duration
	// InvisibleFor makes every call miss the volume for this long.
	InvisibleFor time.Duration
	// ModifyingFor refuses attaches for this long, as during ModifyVolume.
	ModifyingFor time.Duration
	MultiAttach  bool
	// Marketplace gives the volume a product code, so that only a stopped instance takes it or lets it go.
	Marketplace bool
	// Snapshot is the ID of the one that the volume was made from.
	Snapshot string
	// SourceVolume is the ID of the one that CopyVolumes made this a copy of.
	SourceVolume string
	// Age is how long before it was added the volume was created.
	Age time.Duration
	// FileSystem, such as "xfs", is what a modelled guest finds on the volume. AWS does not know it.
	FileSystem string
	// KMSKey is the ARN of the key that encrypts the volume.
	KMSKey string
	// KeyUnusable makes an attach vanish after it was accepted, and KeyRevoked
	// has it refused. Neither sets KMSKey.
	KeyUnusable, KeyRevoked bool
	// ManagedBy, such as "ecs.amazonaws.com", attaches the volume to a resource
	// of that service. The entry has no instance ID and no device.
	ManagedBy string
	// SizeGiB defaults to 8, and Type to "gp3" or, for Multi-Attach, "io2".
	SizeGiB int
	Type    string
	Tags    map[string]string
}

type volume struct {
	VolumeSpec
	added       time.Time
	attachments []volumeAttachment
	// targetGiB is that of the last resize, which is "modifying" until the volume has that size.
	targetGiB int
}

func (v *volume) state() string {
	if len(v.attachments) > 0 {
		return "in-use"
	}
	return cmp.Or(v.State, "available")
}

// AddVolume creates a volume and returns its ID.
func (r *Region) AddVolume(spec VolumeSpec) string {
	defer r.sim.enter()()
	return r.addVolume(spec)
}

// AddIdleVolumes fills the account with n volumes that are attached to nothing.
func (r *Region) AddIdleVolumes(n int) {
	defer r.sim.enter()()
	for range n {
		r.addVolume(VolumeSpec{})
	}
}

func (r *Region) addVolume(spec VolumeSpec, attachments ...volumeAttachment) string {
	now := r.sim.now
	spec.ID = r.sim.ec2ID("vol", spec.ID)
	spec.Zone = cmp.Or(spec.Zone, r.zones()[0])
	spec.SizeGiB = cmp.Or(spec.SizeGiB, 8)
	spec.Tags = maps.Clone(spec.Tags)
	if spec.MultiAttach {
		spec.Type = cmp.Or(spec.Type, "io2")
	}
	spec.Type = cmp.Or(spec.Type, "gp3")
	if spec.CreatingFor > 0 {
		spec.State = "creating"
		r.sim.after(spec.CreatingFor, func() {
			r.volumes.update(spec.ID, r.sim.now, func(v *volume) { v.State = "" })
		})
	}
	if spec.ManagedBy != "" {
		attachments = append(attachments, r.newVolumeAttachment(VolumeAttachment{VolumeID: spec.ID, State: Attached}))
	}
	r.volumes.put(spec.ID, now, &volume{spec, now, attachments, 0}).visibleAt = now.Add(spec.InvisibleFor)
	return spec.ID
}

func (r *Region) addRootVolume(i *instance) string {
	id := r.sim.ec2ID("vol", "")
	remember(r.volumesOn, i.ID, id)
	return r.addVolume(VolumeSpec{ID: id, Zone: i.Zone}, r.newVolumeAttachment(VolumeAttachment{
		VolumeID: id, InstanceID: i.ID, Device: RootDevice, State: Attached, DeleteOnTermination: true,
	}))
}

// VolumeState returns the state of a volume, such as "available" or "in-use",
// or "" if there is none.
func (r *Region) VolumeState(id string) string {
	defer r.sim.enter()()
	if v := r.volumes.get(id); v != nil {
		return v.state()
	}
	return ""
}

// ResizeVolume gives a volume a new size, after the time for which the change is "modifying".
func (r *Region) ResizeVolume(id string, sizeGiB int, modifyingFor time.Duration) {
	defer r.sim.enter()()
	r.volumes.update(id, r.sim.now, func(v *volume) { v.targetGiB = sizeGiB })
	r.sim.after(modifyingFor, func() {
		r.volumes.update(id, r.sim.now, func(v *volume) { v.SizeGiB = sizeGiB })
	})
}

// SetFileSystem formats a volume, or with "" wipes it.
func (r *Region) SetFileSystem(id, fileSystem string) {
	defer r.sim.enter()()
	r.volumes.update(id, r.sim.now, func(v *volume) { v.FileSystem = fileSystem })
}

// Volume returns a volume as it is now, or the zero value if there is none.
func (r *Region) Volume(id string) VolumeSpec {
	defer r.sim.enter()()
	if v := r.volumes.get(id); v != nil {
		return v.VolumeSpec
	}
	return VolumeSpec{}
}

// DeleteVolume removes a volume together with its attachments.
func (r *Region) DeleteVolume(id string) {
	defer r.sim.enter()()
	if v := r.volumes.get(id); v != nil {
		for _, a := range v.attachments {
			r.unplug(a, func() {})
		}
		r.volumes.put(id, r.sim.now, nil)
	}
}
