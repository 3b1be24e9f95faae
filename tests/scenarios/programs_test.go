package scenarios

import (
	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	otherRegion  = "eu-west-1"
	otherAccount = "210987654321"
)

// oneOfEach joins the simulator's fixtures to InstanceA.
func oneOfEach() harness.Program {
	return harness.Program{
		"data":    volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf"),
		"backend": networkInterface(awssim.InterfaceA, awssim.InstanceA, 1),
		"web":     registration(awssim.DNSService, "web-1", harness.Props{"AWS_INSTANCE_IPV4": "10.0.0.1"}),
	}
}

// joinOneOfEach makes in the cloud what oneOfEach declares.
func joinOneOfEach(cloud *awssim.Region) {
	cloud.AttachVolume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf")
	cloud.AttachInterface(awssim.InterfaceA, awssim.InstanceA, 1)
	cloud.Register(awssim.DNSService, "web-1", map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.1"})
}

func addVolume(cloud *awssim.Region) string    { return cloud.AddVolume(awssim.VolumeSpec{}) }
func addInterface(cloud *awssim.Region) string { return cloud.AddInterface(awssim.InterfaceSpec{}) }
func addInstance(cloud *awssim.Region) string  { return cloud.AddInstance(awssim.InstanceSpec{}) }
