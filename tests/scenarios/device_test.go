package scenarios

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func anyDevice(resource harness.Resource) harness.Resource { return resource.With("device", nil) }

// assertDevice checks that a resource reports the name that its volume has in AWS, and returns it.
func (s *scenario) assertDevice(o outcome, name string) string {
	s.Helper()
	outputs := o.state[name].Outputs
	live := s.cloud.VolumeAttachment(outputs["volumeId"].(string), outputs["instanceId"].(string))
	assert.Equal(s, awssim.Attached, live.State)
	assert.Equal(s, live.Device, outputs["device"])
	assert.EqualValues(s, live.Device+":"+live.VolumeID+":"+live.InstanceID, o.state[name].ID)
	return live.Device
}

func TestADeviceThatIsLeftOut(t *testing.T) {
	unnamed := only(anyDevice(volumes.on(instanceA)))
	together(t, cases{
		"gets a free name among many at once": func(s *scenario) {
			program := harness.Program{"named": volume(awssim.VolumeA, instanceA, "/dev/sdf")}
			s.cloud.AttachVolume(awssim.VolumeB, instanceA, "/dev/xvdy")
			for i := range 22 {
				program[fmt.Sprint("disk", i)] = anyDevice(volumes.at(volumes.create(s.cloud), instanceA, 0))
			}
			s.up(harness.Program{"named": program["named"]})
			o := s.up(program)
			for name := range program {
				assert.NotEqual(s, "/dev/sdy", s.assertDevice(o, name))
			}
			assert.Equal(s, 22, o.count("AttachVolume"), "no name was tried twice")
			assert.Empty(s, s.up(program).Changes())
		},
		"gets another on a standby where its name is taken": func(s *scenario) {
			first := s.assertDevice(s.up(unnamed), "it")
			s.cloud.AttachVolume(awssim.VolumeB, instanceB, first)
			assert.NotEqual(s, first, s.assertDevice(s.up(only(anyDevice(volumes.on(instanceB)))), "it"))
		},
		"gets another if someone takes its name first": func(s *scenario) {
			s.justBefore(volumes.add, func() { s.cloud.AttachVolume(awssim.VolumeB, instanceA, "/dev/sdz") })
			assert.Equal(s, "/dev/sdy", s.assertDevice(s.up(unnamed), "it"))
		},
		"is no change to a program that named it, and nor is naming it": func(s *scenario) {
			s.up(only(volumes.on(instanceA)))
			assert.Empty(s, s.up(unnamed).Changes())
			assert.Empty(s, s.up(only(volumes.on(instanceA))).Changes())
		},
		"keeps its join in a rename": func(s *scenario) {
			s.up(only(volumes.on(instanceA)))
			o := s.up(renamed(unnamed))
			assert.Empty(s, o.writes())
			assert.Equal(s, "/dev/sdf", s.assertDevice(o, "new-it"))
		},
		"gives way before a new volume arrives": func(s *scenario) {
			s.up(unnamed)
			o := s.up(only(unnamed["it"].With("volumeId", awssim.VolumeB)))
			require.Equal(s, []string{volumes.remove, volumes.add}, o.ec2Changes())
			s.assertDevice(o, "it")
		},
	})
}
