package contract

import (
	"testing"
	"testing/synctest"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

func TestTheSimulatedGuestKeepsTheContract(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Options{})
		defer sim.Close()
		cloud := sim.Default()
		cloud.AddFixtures()
		os := simguest.Install(cloud, instanceID)
		attach := func(device, fileSystem string) guest.Device {
			id := cloud.AddVolume(awssim.VolumeSpec{FileSystem: fileSystem})
			cloud.AttachVolume(id, instanceID, device)
			return guest.Device{InstanceID: instanceID, ID: id, Name: device}
		}
		Run(t, Subject{
			Sim: sim, Blank: attach("/dev/sdf", ""), Formatted: attach("/dev/sdg", "ext4"),
			Hold: func(volumeID, path string) func() {
				os.Hold(volumeID, "process sleep (PID 7) has "+path+" open")
				return func() { os.Hold(volumeID, "") }
			},
		})
	})
}
