package scenarios

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestOutputsDescribeTheJoinAndStayKnownInThePreviewOfAnUpdate(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := oneOfEach()
	program["reader"] = registration(awssim.HTTPService, "${data.instanceId}", harness.Props{
		"volume": "${data.volumeId} ${data.device} ${data.nvmeDevicePath} ${data.state} ${data.region} ${data.accountId}",
		"nic":    "${backend.networkInterfaceId} ${backend.attachmentId} ${backend.macAddress} ${backend.status}",
		"web":    "${web.serviceId} ${web.instanceId}",
	})
	s.Declare(program)
	s.Up()
	path := "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(awssim.VolumeA, "-", "", 1)
	attachmentID := s.Cloud.InterfaceAttachment(awssim.InterfaceA).AttachmentID
	assert.Equal(t, map[string]string{
		"volume": awssim.VolumeA + " /dev/sdf " + path + " attached us-east-1 " + awssim.DefaultAccount,
		"nic":    awssim.InterfaceA + " " + attachmentID + " " + s.Cloud.MACAddress(awssim.InterfaceA) + " attached",
		"web":    awssim.DNSService + " web-1",
	}, s.Cloud.Registration(awssim.HTTPService, awssim.InstanceA))

	program["data"] = program["data"].With("deleteOnTermination", true).With("skipDestroy", true)
	program["backend"] = program["backend"].With("enaSrdSpecification", express(true, true))
	program["web"] = program["web"].With("attributes", harness.Props{"AWS_INSTANCE_IPV4": harness.Unknown("10.0.0.2")})
	s.Declare(program)
	assert.Equal(t, map[string]string{"data": "update", "backend": "update", "web": "update"}, s.Preview().Changes())
}

func TestTheNVMePathIsKnownInAPreviewWhenTheVolumeIs(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Declare(harness.Program{"replaced": volume(addVolume(s.Cloud), awssim.InstanceA, "/dev/sdf")})
	s.Up()

	secret := addVolume(s.Cloud)
	s.Declare(harness.Program{
		"replaced":      volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf"),
		"created":       volume(" "+awssim.VolumeB+"\n", harness.Unknown(awssim.InstanceB), "/dev/sdf"),
		"unknownVolume": volume(harness.Unknown(awssim.VolumeMultiAttach), awssim.InstanceA, "/dev/sdg"),
		"secretVolume":  volume(harness.Secret(secret), awssim.InstanceA, "/dev/sdh"),

		"ofReplaced": harness.Output("${replaced.nvmeDevicePath}"),
		"ofCreated":  harness.Output("${created.nvmeDevicePath}"),
		"ofUnknown":  harness.Output("${unknownVolume.nvmeDevicePath}"),
		"ofSecret":   harness.Output("${secretVolume.nvmeDevicePath}"),
	})
	output := s.Preview().Output
	const path = `"/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol`
	assert.Regexp(t, `ofReplaced *: `+path+strings.TrimPrefix(awssim.VolumeA, "vol-")+`"`, output)
	assert.Regexp(t, `ofCreated *: `+path+strings.TrimPrefix(awssim.VolumeB, "vol-")+`"`, output)
	assert.Regexp(t, `ofUnknown *: \[unknown\]`, output)
	assert.NotContains(t, output, strings.TrimPrefix(secret, "vol-"))
}
