package awssim

import (
	"slices"
	"strconv"
)

func (q *request) describeVolumes(x *xmlWriter) error {
	volumes, nextToken, err := catalog[volume]{
		table: &q.volumes, kind: volumeIDs, idParam: "VolumeId", field: volumeField,
		tags: func(v *volume) map[string]string { return v.Tags },
		candidates: func(filter, value string) ([]string, bool) {
			if filter == "attachment.instance-id" {
				return q.volumesOn[value], true
			}
			return []string{value}, filter == "volume-id"
		},
	}.describe(q)
	writeSet(x, "volumeSet", volumes, func(v *volume) { q.writeVolume(x, v) })
	x.text("nextToken", nextToken)
	return err
}

func (q *request) describeVolumesModifications(x *xmlWriter) error {
	volumes, nextToken, err := catalog[volume]{
		table: &q.volumes, kind: volumeIDs, idParam: "VolumeId",
		field: func(v *volume, filter string) ([]string, bool) { return []string{v.ID}, filter == "volume-id" },
	}.describe(q)
	modified := slices.DeleteFunc(volumes, func(v *volume) bool { return v.targetGiB == 0 })
	writeSet(x, "volumeModificationSet", modified, func(v *volume) {
		x.text("volumeId", v.ID)
		x.number("targetSize", v.targetGiB)
		state := "optimizing"
		if v.SizeGiB < v.targetGiB {
			state = "modifying"
		}
		x.text("modificationState", state)
	})
	x.text("nextToken", nextToken)
	return err
}

func volumeField(v *volume, filter string) ([]string, bool) {
	switch filter {
	case "volume-id":
		return one(v.ID)
	case "status":
		return one(v.state())
	case "availability-zone":
		return one(v.Zone)
	case "volume-type":
		return one(v.Type)
	case "size":
		return one(strconv.Itoa(v.SizeGiB))
	case "encrypted":
		return one(strconv.FormatBool(v.KMSKey != ""))
	case "multi-attach-enabled":
		return one(strconv.FormatBool(v.MultiAttach))
	case "attachment.instance-id":
		return each(v.attachments, func(a volumeAttachment) string { return a.InstanceID })
	case "attachment.device":
		return each(v.attachments, func(a volumeAttachment) string { return a.Device })
	case "attachment.status":
		return each(v.attachments, func(a volumeAttachment) string { return a.State })
	case "attachment.delete-on-termination":
		return each(v.attachments, func(a volumeAttachment) string { return strconv.FormatBool(a.DeleteOnTermination) })
	}
	return nil, false
}

func (q *request) writeVolume(x *xmlWriter, v *volume) {
	x.text("volumeId", v.ID)
	x.number("size", v.SizeGiB)
	x.text("snapshotId", v.Snapshot)
	x.text("sourceVolumeId", v.SourceVolume)
	x.text("availabilityZone", v.Zone)
	x.text("status", v.state())
	x.time("createTime", v.added.Add(-v.Age))
	x.text("volumeType", v.Type)
	x.flag("encrypted", v.KMSKey != "")
	x.text("kmsKeyId", v.KMSKey)
	x.flag("multiAttachEnabled", v.MultiAttach)
	writeSet(x, "attachmentSet", v.attachments, func(a volumeAttachment) {
		q.writeVolumeAttachment(x, a)
		if a.InstanceID == "" {
			x.text("instanceOwningService", v.ManagedBy)
			x.text("associatedResource", "arn:aws:ecs:"+q.name+":"+q.account+":task/default/"+digest(v.ID, 32))
		}
	})
	x.tags(v.Tags)
}

func (q *request) writeVolumeAttachment(x *xmlWriter, a volumeAttachment) {
	x.text("volumeId", a.VolumeID)
	x.text("instanceId", a.InstanceID)
	x.text("device", a.Device)
	q.writeVolumeAttachmentState(x, a)
}

// writeVolumeAttachmentState writes what a volume's and an instance's description share.
func (q *request) writeVolumeAttachmentState(x *xmlWriter, a volumeAttachment) {
	x.text("status", a.State)
	x.time("attachTime", a.since)
	x.flag("deleteOnTermination", a.DeleteOnTermination)
	if a.InstanceID != "" {
		x.number("ebsCardIndex", a.EBSCardIndex)
	}
}

func (q *request) attachVolumeAction(x *xmlWriter) error {
	p := q.params
	if err := p.require("VolumeId", "InstanceId", "Device"); err != nil {
		return err
	}
	if _, err := find(q, &q.volumes, volumeIDs, p["VolumeId"]); err != nil {
		return err
	}
	if _, err := find(q, &q.instances, instanceIDs, p["InstanceId"]); err != nil {
		return err
	}
	a, err := q.attachVolume(VolumeAttachment{
		VolumeID: p["VolumeId"], InstanceID: p["InstanceId"], Device: p["Device"],
		EBSCardIndex: p.number("EbsCardIndex", 0), State: Attaching,
	})
	if err == nil {
		q.writeVolumeAttachment(x, a)
	}
	return err
}

func (q *request) detachVolumeAction(x *xmlWriter) error {
	p := q.params
	if _, err := find(q, &q.volumes, volumeIDs, p["VolumeId"]); err != nil {
		return err
	}
	a, err := q.detachVolume(p["VolumeId"], p["InstanceId"], p["Device"], detachOrigin{force: p.flag("Force")})
	if err == nil {
		q.writeVolumeAttachment(x, *a)
	}
	return err
}

func (q *request) createVolume(x *xmlWriter) error {
	p := q.params
	if err := p.require("AvailabilityZone", "Size"); err != nil {
		return err
	}
	spec := VolumeSpec{
		Zone: p["AvailabilityZone"], SizeGiB: p.number("Size", 0), Type: p["VolumeType"], KMSKey: p["KmsKeyId"],
		MultiAttach: p.flag("MultiAttachEnabled"), Tags: q.tagsFor("volume"),
		CreatingFor: q.sim.options.Latencies.VolumeAttach,
	}
	switch {
	case !slices.Contains(q.zones(), spec.Zone):
		return refuse("InvalidZone.NotFound", "The zone '%s' does not exist.", spec.Zone)
	case spec.SizeGiB < 1:
		return refuse("InvalidParameterValue", "Value (%s) for parameter size is invalid.", p["Size"])
	case spec.MultiAttach && spec.Type != "io1" && spec.Type != "io2":
		return refuse("InvalidParameterCombination",
			"The parameter multi-attach-enabled is supported only for io1 and io2 volumes.")
	}
	v, err := find(q, &q.volumes, volumeIDs, q.once(func() []string { return []string{q.addVolume(spec)} })[0])
	if err == nil {
		q.writeVolume(x, v)
	}
	return err
}

func (q *request) deleteVolume(x *xmlWriter) error {
	v, err := find(q, &q.volumes, volumeIDs, q.params["VolumeId"])
	if err != nil {
		return err
	}
	if len(v.attachments) > 0 {
		return refuse("VolumeInUse", "Volume %s is currently attached to %s", v.ID, v.attachments[0].InstanceID)
	}
	q.volumes.put(v.ID, q.sim.now, nil)
	x.flag("return", true)
	return nil
}
