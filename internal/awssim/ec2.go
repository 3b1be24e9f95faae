package awssim

var ec2Actions = map[string]xmlAction{
	"DescribeVolumesModifications": (*request).describeVolumesModifications,

	"DescribeVolumes": (*request).describeVolumes,
	"AttachVolume":    (*request).attachVolumeAction,
	"DetachVolume":    (*request).detachVolumeAction,
	"CreateVolume":    (*request).createVolume,
	"DeleteVolume":    (*request).deleteVolume,

	"DescribeNetworkInterfaces":       (*request).describeNetworkInterfaces,
	"AttachNetworkInterface":          (*request).attachNetworkInterface,
	"DetachNetworkInterface":          (*request).detachNetworkInterface,
	"ModifyNetworkInterfaceAttribute": (*request).modifyNetworkInterfaceAttribute,
	"CreateNetworkInterface":          (*request).createNetworkInterface,
	"DeleteNetworkInterface":          (*request).deleteNetworkInterface,

	"DescribeInstances":       (*request).describeInstances,
	"DescribeInstanceStatus":  (*request).describeInstanceStatus,
	"DescribeInstanceTypes":   (*request).describeInstanceTypes,
	"ModifyInstanceAttribute": (*request).modifyInstanceAttribute,
	"StopInstances":           (*request).stopInstances,
	"StartInstances":          (*request).startInstances,
	"RunInstances":            (*request).runInstances,
	"TerminateInstances":      (*request).terminateInstances,

	"DescribeAvailabilityZones": (*request).describeAvailabilityZones,
	"DescribeImages":            (*request).describeImages,
	"DescribeVpcs":              (*request).describeVpcs,
	"CreateVpc":                 (*request).createVpc,
	"DeleteVpc":                 (*request).deleteVpc,
	"DescribeSubnets":           (*request).describeSubnets,
	"CreateSubnet":              (*request).createSubnet,
	"DeleteSubnet":              (*request).deleteSubnet,
}

// find returns the resource that a call names, if the call can see it.
func find[T any](q *request, t *table[T], kind idKind, id string) (*T, error) {
	if item := t.see(id, q.view); item != nil {
		return item, nil
	}
	return nil, kind.unknown(id)
}

// tagsFor returns the tags that a create call gives to one type of resource.
func (q *request) tagsFor(resourceType string) map[string]string {
	tags := map[string]string{}
	for _, specification := range q.params.structs("TagSpecification") {
		if specification["ResourceType"] == resourceType {
			for _, tag := range specification.structs("Tag") {
				tags[tag["Key"]] = tag["Value"]
			}
		}
	}
	return tags
}

// once runs create unless an earlier call had the same client token, and
// returns the IDs of what was created then or now.
func (q *request) once(create func() []string) []string {
	token := q.params["ClientToken"]
	if token == "" {
		return create()
	}
	key := q.call.Action + " " + token
	if q.clientTokens[key] == nil {
		q.clientTokens[key] = create()
	}
	return q.clientTokens[key]
}
