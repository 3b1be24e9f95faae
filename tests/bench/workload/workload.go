// Package workload defines the fleets that the benchmark and the call-count
// tests run, and reads their cost off the simulator's logs.
package workload

import (
	"fmt"
	"maps"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// A Kind is one of the three resources.
type Kind string

// The kinds, as tables name them.
const (
	Volume       Kind = "volume"
	Interface    Kind = "interface"
	Registration Kind = "registration"
)

// Kinds lists every kind.
var Kinds = []Kind{Volume, Interface, Registration}

const (
	devicesPerInstance  = 4
	instancesPerService = 200
)

// What a busy account holds besides the stack.
const (
	OtherVolumes   = 50_000
	PastOperations = 100_000
)

// Token returns the kind's Pulumi type.
func (k Kind) Token() string {
	return "awsattach:index:" + map[Kind]string{
		Volume: "VolumeAttachment", Interface: "NetworkInterfaceAttachment", Registration: "InstanceRegistration",
	}[k]
}

// KindOf returns the kind of resource that takes the given inputs.
func KindOf(inputs map[string]any) Kind {
	switch {
	case inputs["volumeId"] != nil:
		return Volume
	case inputs["networkInterfaceId"] != nil:
		return Interface
	}
	return Registration
}

// Arrange creates both ends of count joins, and returns the inputs of each join.
// The IDs are the same every time, so that one seed gives every tool the same latencies.
func (k Kind) Arrange(cloud *awssim.Region, count int) []map[string]any {
	joins := make([]map[string]any, count)
	var parent string
	for i := range joins {
		slot := i % devicesPerInstance
		switch {
		case k == Registration && i%instancesPerService == 0:
			parent = cloud.AddService(awssim.ServiceSpec{ID: fmt.Sprintf("srv-%016x", i)})
		case k != Registration && slot == 0:
			parent = cloud.AddInstance(awssim.InstanceSpec{ID: fmt.Sprintf("i-1%016x", i)})
		}
		switch k {
		case Volume:
			id := cloud.AddVolume(awssim.VolumeSpec{ID: fmt.Sprintf("vol-1%016x", i)})
			device := fmt.Sprintf("/dev/sd%c", 'f'+slot)
			joins[i] = map[string]any{"volumeId": id, "instanceId": parent, "device": device}
			maps.Copy(joins[i], guardInputs[Unguarded])
		case Interface:
			id := cloud.AddInterface(awssim.InterfaceSpec{ID: fmt.Sprintf("eni-1%016x", i)})
			joins[i] = map[string]any{"networkInterfaceId": id, "instanceId": parent, "deviceIndex": 1 + slot}
		case Registration:
			attributes := map[string]any{"AWS_INSTANCE_IPV4": fmt.Sprintf("10.0.%d.%d", i/250, 1+i%250)}
			name := fmt.Sprintf("node-%d", i)
			joins[i] = map[string]any{"serviceId": parent, "instanceId": name, "attributes": attributes}
		}
	}
	return joins
}

// Register makes the registration that inputs declare, as another tool would.
func Register(cloud *awssim.Region, inputs map[string]any) {
	attributes := map[string]string{}
	for key, value := range inputs["attributes"].(map[string]any) {
		attributes[key] = fmt.Sprint(value)
	}
	cloud.Register(fmt.Sprint(inputs["serviceId"]), fmt.Sprint(inputs["instanceId"]), attributes)
}

// Deregister removes the registration that inputs declare, as another tool would.
func Deregister(cloud *awssim.Region, inputs map[string]any) {
	cloud.Deregister(fmt.Sprint(inputs["serviceId"]), fmt.Sprint(inputs["instanceId"]))
}
