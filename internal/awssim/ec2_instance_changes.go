package awssim

import (
	"cmp"
	"slices"
)

// maxLaunch stands in for an account's quota.
const maxLaunch = 1000

func (q *request) stopInstances(x *xmlWriter) error {
	return q.changeStates(x, func(id string) error {
		if q.params.flag("SkipOsShutdown") {
			return q.cutPower(id, q.params.flag("Force"))
		}
		if !q.params.flag("Hibernate") {
			return q.beginStop(id, shutDown, q.params.flag("Force"))
		}
		if !q.instances.get(id).CanHibernate {
			return refuse("UnsupportedHibernationConfiguration", "The instance '%s' can't be hibernated because it "+
				"was not enabled for hibernation at launch.", id)
		}
		return q.beginStop(id, hibernation, q.params.flag("Force"))
	})
}

func (q *request) startInstances(x *xmlWriter) error { return q.changeStates(x, q.beginStart) }

func (q *request) terminateInstances(x *xmlWriter) error { return q.changeStates(x, q.beginTerminate) }

func (q *request) changeStates(x *xmlWriter, begin func(id string) error) error {
	ids := q.params.list("InstanceId")
	if len(ids) == 0 {
		return missingParameter("InstanceId")
	}
	before, err := catalog[instance]{table: &q.instances, kind: instanceIDs}.byID(q, ids)
	if err != nil {
		return err
	}
	for _, i := range before {
		if err := begin(i.ID); err != nil {
			return err
		}
	}
	writeSet(x, "instancesSet", before, func(i *instance) {
		x.text("instanceId", i.ID)
		writeState(x, "currentState", q.instances.get(i.ID).State)
		writeState(x, "previousState", i.State)
	})
	return nil
}

func (q *request) modifyInstanceAttribute(x *xmlWriter) error {
	i, err := find(q, &q.instances, instanceIDs, q.params["InstanceId"])
	if err != nil {
		return err
	}
	mappings := q.params.structs("BlockDeviceMapping")
	if len(mappings) == 0 {
		return refuse("InvalidParameterCombination", "No attributes specified.")
	}
	var changed []volumeAttachment
	for _, mapping := range mappings {
		device := mapping["DeviceName"]
		a := q.volumeInSlot(i.ID, device)
		if a == nil || a.Device != device || a.State != Attached ||
			cmp.Or(mapping["Ebs.VolumeId"], a.VolumeID) != a.VolumeID {
			return refuse("InvalidInstanceAttributeValue", "No device is currently mapped at %s", device)
		}
		a.DeleteOnTermination = mapping["Ebs.DeleteOnTermination"] != "false" // left out, it means true
		changed = append(changed, *a)
	}
	for _, a := range changed {
		q.storeVolumeAttachment(a)
	}
	x.flag("return", true)
	return nil
}

func (q *request) runInstances(x *xmlWriter) error {
	p := q.params
	if err := p.require("ImageId", "MinCount", "MaxCount"); err != nil {
		return err
	}
	count := p.number("MaxCount", 0)
	spec := InstanceSpec{
		Zone: p["Placement.AvailabilityZone"], Type: p["InstanceType"], Tags: q.tagsFor("instance"),
		PendingFor: q.sim.options.Latencies.InstanceStart, CanHibernate: p.flag("HibernationOptions.Configured"),
	}
	if len(p.under("IamInstanceProfile")) == 0 {
		spec.Agent = AgentUnregistered // it has no credentials to register with
	}
	subnetID := cmp.Or(p["SubnetId"], p["NetworkInterface.1.SubnetId"])
	switch {
	case count < 1:
		return refuse("InvalidParameterValue", "Value (%s) for parameter maxCount is invalid.", p["MaxCount"])
	case count > maxLaunch:
		return refuse("InstanceLimitExceeded",
			"You have requested more instances (%d) than your current instance limit of %d allows.", count, maxLaunch)
	case spec.Zone != "" && !slices.Contains(q.zones(), spec.Zone):
		return refuse("InvalidParameterValue", "Invalid availability zone: [%s]", spec.Zone)
	case subnetID != "":
		subnet, err := q.findSubnet(subnetID)
		if err != nil {
			return err
		}
		spec.Zone = subnet.zone
	}
	instances, err := catalog[instance]{table: &q.instances, kind: instanceIDs}.byID(q, q.once(func() (ids []string) {
		for range count {
			ids = append(ids, q.addInstance(spec, subnetID))
		}
		return ids
	}))
	if err == nil {
		q.writeReservation(x, instances)
	}
	return err
}
