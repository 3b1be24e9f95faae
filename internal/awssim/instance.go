package awssim

import (
	"cmp"
	"maps"
	"time"
)

// The states of an instance.
const (
	Pending      = "pending"
	Running      = "running"
	Stopping     = "stopping"
	Stopped      = "stopped"
	ShuttingDown = "shutting-down"
	Terminated   = "terminated"
)

// RootDevice is the device name of every root volume.
const RootDevice = "/dev/xvda"

// InstanceSpec describes an EC2 instance. The zero value is a healthy, running Linux instance on Nitro
// in the region's zone "a", with a root volume, a primary interface and a Systems Manager agent that is online.
type InstanceSpec struct {
	ID   string
	Zone string
	// State lasts until something changes it, even "pending" or "stopping".
	State string
	// PendingFor makes the instance "pending" for this long, then "running".
	PendingFor time.Duration
	// InvisibleFor makes every call miss the instance for this long.
	InvisibleFor time.Duration
	// Bare leaves out the root volume and the primary interface.
	Bare bool
	// OneTimeSpot and InstanceStore instances cannot be stopped.
	OneTimeSpot, InstanceStore bool
	// PersistentSpot refuses a start for a minute after a stop.
	PersistentSpot bool
	// CanHibernate lets StopInstances hibernate the instance.
	CanHibernate bool
	// Xen makes the guest hold on to a mounted volume, whose detach then stays "busy".
	Xen     bool
	Windows bool
	// AutoPublicIP is an address that a stop gives up, and ElasticIP one that stays.
	AutoPublicIP, ElasticIP bool
	Agent                   AgentState
	// AgentAfter keeps the agent unregistered for this long after each boot.
	AgentAfter time.Duration
	// AutoScalingGroup tags the instance as a member. The group terminates a
	// member that it finds stopped.
	AutoScalingGroup string
	StatusChecks     StatusChecks
	// MaxVolumes and MaxInterfaces count the root volume and the primary
	// interface too. Left out, they are the type's.
	MaxVolumes, MaxInterfaces int
	// HangsOverLimit accepts a volume over the limit, and leaves it "attaching" for good.
	HangsOverLimit bool
	// NetworkCards and EBSCards default to 1.
	NetworkCards, EBSCards int
	// Type defaults to "m5.4xlarge", or "m4.4xlarge" for Xen, and a name that the simulator does not
	// know has their figures. If other fields change the figures, the instance reports a made-up type.
	Type      string
	PrivateIP string
	Tags      map[string]string
}

// StatusChecks are the results that DescribeInstanceStatus gives for a running
// instance: "ok" (the default), "impaired", "initializing" or "insufficient-data".
type StatusChecks struct{ Instance, System, AttachedEBS string }

// Instance is what the cloud holds for an EC2 instance.
type Instance struct {
	ID, Zone, State, PrivateIP       string
	RootVolumeID, PrimaryInterfaceID string
	Type, PublicIP                   string
	Xen, Hibernated                  bool
	// Volumes and Interfaces leave out the root volume and the primary interface.
	Volumes    []VolumeAttachment
	Interfaces []InterfaceAttachment
}

type instance struct {
	InstanceSpec
	launched             time.Time
	subnetID             string
	rootVolume, firstNIC string
	model                instanceType
	publicIP             string
	reason               stateReason
	*machine
}

// machine is the part of an instance that EC2 does not describe. All versions of one instance share it.
type machine struct {
	stuckStop                  bool
	startRefusal, startFailure string
	stoppedAt                  time.Time
	// asleep lasts from a hibernation until the instance runs again.
	asleep bool

	agentState    AgentState
	agentStarts   time.Time
	commands      []*command
	guest         Guest
	resultsToLose int
	// lastDiskCall is closed when the guest's latest Plug or Unplug has returned.
	lastDiskCall chan struct{}
}

func (i *instance) impaired() bool {
	c := i.StatusChecks
	return i.State == Running && (c.Instance == "impaired" || c.System == "impaired" || c.AttachedEBS == "impaired")
}

func (i *instance) settled() bool { return i.State == Running || i.State == Stopped }

// AddInstance creates an instance and returns its ID.
func (r *Region) AddInstance(spec InstanceSpec) string {
	defer r.sim.enter()()
	return r.addInstance(spec, "")
}

func (r *Region) addInstance(spec InstanceSpec, subnetID string) string {
	now := r.sim.now
	spec.ID = r.sim.ec2ID("i", spec.ID)
	spec.Zone = cmp.Or(spec.Zone, r.zones()[0])
	spec.State = cmp.Or(spec.State, Running)
	spec.PrivateIP = cmp.Or(spec.PrivateIP, r.newAddress())
	tags := map[string]string{}
	maps.Copy(tags, spec.Tags)
	if spec.AutoScalingGroup != "" {
		tags["aws:autoscaling:groupName"] = spec.AutoScalingGroup
	}
	spec.Tags = tags
	if spec.PendingFor > 0 {
		spec.State = Pending
		r.sim.after(spec.PendingFor, func() { r.finishStart(spec.ID, now) })
	}

	i := &instance{
		InstanceSpec: spec, launched: now, subnetID: subnetID, model: r.typeFor(spec),
		machine: &machine{agentState: spec.Agent},
	}
	r.startAgent(i, spec.AgentAfter)
	if spec.ElasticIP || spec.AutoPublicIP && spec.State != Stopped {
		i.publicIP = r.newPublicAddress()
	}
	if !spec.Bare && spec.State != Terminated {
		if !spec.InstanceStore {
			i.rootVolume = r.addRootVolume(i)
		}
		i.firstNIC = r.addPrimaryInterface(i)
	}
	r.instances.put(spec.ID, now, i).visibleAt = now.Add(spec.InvisibleFor)
	return spec.ID
}

// Instance returns an instance, or the zero value if there is none.
func (r *Region) Instance(id string) Instance {
	defer r.sim.enter()()
	i := r.instances.get(id)
	if i == nil {
		return Instance{}
	}
	result := Instance{
		ID: id, Zone: i.Zone, State: i.State, PrivateIP: i.PrivateIP,
		RootVolumeID: i.rootVolume, PrimaryInterfaceID: i.firstNIC,
		Type: i.model.name, PublicIP: i.publicIP, Xen: i.model.xen(), Hibernated: i.asleep,
	}
	for _, a := range r.volumesAttachedTo(id) {
		if a.VolumeID != i.rootVolume {
			result.Volumes = append(result.Volumes, a.VolumeAttachment)
		}
	}
	for _, a := range r.interfacesAttachedTo(id) {
		if !a.primary() {
			result.Interfaces = append(result.Interfaces, a.InterfaceAttachment)
		}
	}
	return result
}

// InstanceIDs lists the instances, oldest first.
func (r *Region) InstanceIDs() (ids []string) {
	defer r.sim.enter()()
	for _, i := range r.instances.all() {
		ids = append(ids, i.ID)
	}
	return ids
}

// InstanceState returns the state of an instance, or "" if there is none.
func (r *Region) InstanceState(id string) string { return r.Instance(id).State }

// SetStatusChecks changes the results of an instance's status checks.
func (r *Region) SetStatusChecks(id string, checks StatusChecks) {
	r.respecify(id, func(spec *InstanceSpec) { spec.StatusChecks = checks })
}

// SetWindows makes an instance run Windows.
func (r *Region) SetWindows(id string) {
	r.respecify(id, func(spec *InstanceSpec) { spec.Windows = true })
}

func (r *Region) respecify(id string, change func(*InstanceSpec)) {
	defer r.sim.enter()()
	r.instances.update(r.existingInstance(id).ID, r.sim.now, func(i *instance) {
		change(&i.InstanceSpec)
		i.model = r.typeFor(i.InstanceSpec)
	})
}

func (r *Region) existingInstance(id string) *instance {
	i := r.instances.get(id)
	if i == nil {
		panic(instanceIDs.unknown(id))
	}
	return i
}

// Impair makes an instance fail its instance status check.
func (r *Region) Impair(id string) { r.SetStatusChecks(id, StatusChecks{Instance: "impaired"}) }
