package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	instanceA = awssim.InstanceA
	instanceB = awssim.InstanceB
	address   = "10.0.0.12"
)

func volume(id, instance, device any) harness.Resource {
	return harness.Volume(harness.Props{"volumeId": id, "instanceId": instance, "device": device})
}

func networkInterface(id, instance, index any) harness.Resource {
	return harness.Interface(harness.Props{"networkInterfaceId": id, "instanceId": instance, "deviceIndex": index})
}

func registration(service, instance, attributes any) harness.Resource {
	return harness.Registration(harness.Props{"serviceId": service, "instanceId": instance, "attributes": attributes})
}

// A kind is one of the three resources, with the usual one of its joins.
type kind struct {
	name string
	// id names the volume, interface or service, and idInput the input that takes it.
	id, idInput string
	// add and remove are the actions that make and end the join.
	add, remove string
	// progress is the output that tells an unfinished attachment from a whole one.
	progress string
	// on declares the join.
	on func(instance any) harness.Resource
	// join, part and erase are someone else's doing. The last deletes what id names.
	join, part func(cloud *awssim.Region, instance string)
	erase      func(cloud *awssim.Region, id string)

	// The rest is for attachments only. other names a second volume or interface, and create makes more.
	other  string
	create func(cloud *awssim.Region) string
	// at declares any attachment, and hold is someone else making it. Slots count from 0, the usual one.
	at   func(id, instance any, slot int) harness.Resource
	hold func(cloud *awssim.Region, id, instance string, slot int)
}

func deviceName(slot int) string { return fmt.Sprintf("/dev/sd%c", 'f'+slot) }

var (
	volumes = kind{
		name: "volume", id: awssim.VolumeA, idInput: "volumeId",
		add: "AttachVolume", remove: "DetachVolume", progress: "state",
		on:    func(instance any) harness.Resource { return volume(awssim.VolumeA, instance, "/dev/sdf") },
		join:  func(cloud *awssim.Region, instance string) { cloud.AttachVolume(awssim.VolumeA, instance, "/dev/sdf") },
		part:  func(cloud *awssim.Region, instance string) { cloud.DetachVolume(awssim.VolumeA, instance) },
		erase: (*awssim.Region).DeleteVolume,

		other:  awssim.VolumeB,
		create: func(cloud *awssim.Region) string { return cloud.AddVolume(awssim.VolumeSpec{}) },
		at:     func(id, instance any, slot int) harness.Resource { return volume(id, instance, deviceName(slot)) },
		hold: func(cloud *awssim.Region, id, instance string, slot int) {
			cloud.AttachVolume(id, instance, deviceName(slot))
		},
	}
	interfaces = kind{
		name: "interface", id: awssim.InterfaceA, idInput: "networkInterfaceId",
		add: "AttachNetworkInterface", remove: "DetachNetworkInterface", progress: "status",
		on:    func(instance any) harness.Resource { return networkInterface(awssim.InterfaceA, instance, 1) },
		join:  func(cloud *awssim.Region, instance string) { cloud.AttachInterface(awssim.InterfaceA, instance, 1) },
		part:  func(cloud *awssim.Region, _ string) { cloud.DetachInterface(awssim.InterfaceA) },
		erase: (*awssim.Region).DeleteInterface,

		other:  awssim.InterfaceB,
		create: func(cloud *awssim.Region) string { return cloud.AddInterface(awssim.InterfaceSpec{}) },
		at:     func(id, instance any, slot int) harness.Resource { return networkInterface(id, instance, slot+1) },
		hold:   func(cloud *awssim.Region, id, instance string, slot int) { cloud.AttachInterface(id, instance, slot+1) },
	}
	registrations = kind{
		name: "registration", id: awssim.HTTPService, idInput: "serviceId",
		add: "RegisterInstance", remove: "DeregisterInstance",
		on: func(instance any) harness.Resource {
			return registration(awssim.HTTPService, instance, harness.Props{"AWS_INSTANCE_IPV4": address})
		},
		join: func(cloud *awssim.Region, instance string) {
			cloud.Register(awssim.HTTPService, instance, map[string]string{"AWS_INSTANCE_IPV4": address})
		},
		part:  func(cloud *awssim.Region, instance string) { cloud.Deregister(awssim.HTTPService, instance) },
		erase: (*awssim.Region).DeleteService,
	}

	attachments = []kind{volumes, interfaces}
	allKinds    = []kind{volumes, interfaces, registrations}
)

// only is a program of one resource, named "it".
func only(resource harness.Resource) harness.Program {
	return harness.Program{"it": resource}
}

// allOn joins one of each kind to an instance.
func allOn(instance any) harness.Program {
	program := harness.Program{}
	for _, k := range allKinds {
		program[k.name] = k.on(instance)
	}
	return program
}

func withOption(program harness.Program, option string, value any) harness.Program {
	changed := harness.Program{}
	for name, resource := range program {
		changed[name] = resource.Option(option, value)
	}
	return changed
}

func renamed(program harness.Program) harness.Program {
	changed := harness.Program{}
	for name, resource := range program {
		changed["new-"+name] = resource
	}
	return changed
}

func plus(program harness.Program, name string, resource harness.Resource) harness.Program {
	changed := maps.Clone(program)
	changed[name] = resource
	return changed
}

// isJoin tells the resources that manage a join from providers, stand-ins and what is only read.
func isJoin(resource harness.Resource) bool {
	return strings.HasPrefix(resource.Type, "awsattach:") && resource.Get == nil
}

// standIn is a resource of another provider, such as an instance or a volume. Its "output" is the ID,
// and a new ID replaces it delete-first.
func standIn(id string) harness.Resource {
	return harness.Resource{Type: "pulumi:index:Stash", Properties: harness.Props{"input": id}}.
		Option("replacementTrigger", id).Option("deleteBeforeReplace", true)
}

// joinOf describes the whole join that a resource's inputs or outputs name.
func joinOf(typeToken string, p map[string]any) string {
	switch typeToken {
	case harness.VolumeType:
		return fmt.Sprint(p["volumeId"], " on ", p["instanceId"], " as ", p["device"], " attached")
	case harness.InterfaceType:
		return fmt.Sprint(p["networkInterfaceId"], " on ", p["instanceId"], " at ", cmp.Or(p["networkCardIndex"], 0), ":", p["deviceIndex"], " attached")
	default:
		return fmt.Sprint(p["instanceId"], " in ", p["serviceId"], " with ", p["attributes"])
	}
}

// joins describes, as joinOf does, all that is joined in the scenario's region.
func (s *scenario) joins() (found []string) {
	for _, a := range s.cloud.AllVolumeAttachments() {
		found = append(found, fmt.Sprintf("%s on %s as %s %s", a.VolumeID, a.InstanceID, a.Device, a.State))
	}
	for _, a := range s.cloud.AllInterfaceAttachments() {
		found = append(found, fmt.Sprintf("%s on %s at %d:%d %s", a.InterfaceID, a.InstanceID, a.NetworkCardIndex, a.DeviceIndex, a.State))
	}
	for _, service := range []string{awssim.HTTPService, awssim.DNSService} {
		for instance, attributes := range s.cloud.Registrations(service) {
			found = append(found, fmt.Sprint(instance, " in ", service, " with ", attributes))
		}
	}
	return found
}

// assertCloud checks that the region holds the program's joins, whole, and no others.
func (s *scenario) assertCloud(program harness.Program) {
	s.Helper()
	var want []string
	for _, resource := range program {
		if isJoin(resource) {
			want = append(want, joinOf(resource.Type, resource.Properties))
		}
	}
	assert.ElementsMatch(s, want, s.joins(), "the joins in the cloud")
}

// assertState checks that the state holds the program's resources, finished, and no others.
func (s *scenario) assertState(o outcome, program harness.Program) {
	s.Helper()
	want, have := map[string]string{}, map[string]string{}
	for name, resource := range program {
		if isJoin(resource) {
			want[name] = joinOf(resource.Type, resource.Properties)
		}
	}
	for name, resource := range o.state {
		have[name] = joinOf(string(resource.Type), resource.Outputs)
		assert.Empty(s, resource.InitErrors, name)
		assert.False(s, resource.PendingReplacement, name)
		assert.Contains(s, []any{nil, awssim.Attached}, cmp.Or(resource.Outputs["state"], resource.Outputs["status"], resource.Outputs["pendingOperationId"]), name)
	}
	assert.Equal(s, want, have, "the resources in the state")
	assert.Empty(s, o.doomed, "resources that await deletion")
}

// assertConverged checks that cloud and state equal the program, and that it took no force.
func (s *scenario) assertConverged(o outcome, program harness.Program) {
	s.Helper()
	s.assertCloud(program)
	s.assertState(o, program)
	assert.Empty(s, s.cloud.ForcedDetaches())
}

// assertAdvises checks that a status line began with what the user can do. The CLI
// cuts it off at the edge of the terminal, after the resource's type, name and step.
func (s *scenario) assertAdvises(o outcome, advice string) {
	s.Helper()
	assert.Regexp(s, "(?m)^"+regexp.QuoteMeta(advice), o.Statuses())
}

// assertSays checks that a message has all of its parts.
func (s *scenario) assertSays(message string, parts ...string) {
	s.Helper()
	missing := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return strings.Contains(message, part) })
	assert.Emptyf(s, missing, "missing from the message: %s", message)
}
