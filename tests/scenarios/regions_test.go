package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestOneStackSpansRegionsAndEachResourceRemembersItsOwn(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	const thirdRegion = "ap-southeast-2"
	// The fixtures have the same IDs in every region, so only the region tells these apart.
	clouds := []*awssim.Region{s.Cloud, s.Sim.Region(awssim.DefaultAccount, otherRegion), s.Sim.Region(awssim.DefaultAccount, thirdRegion)}
	clouds[1].AddFixtures()
	clouds[2].AddFixtures()
	counts := func() []int { return []int{joins(clouds[0]), joins(clouds[1]), joins(clouds[2])} }
	program := harness.Program{"sydney": harness.Provider(harness.Props{"region": thirdRegion})}
	for name, resource := range oneOfEach() {
		program[name] = resource
		program[name+"ByInput"] = resource.With("region", otherRegion)
		program[name+"ByProvider"] = resource.Option("provider", "${sydney}")
	}
	program["moving"] = volume(awssim.VolumeB, awssim.InstanceB, "/dev/sdf").With("region", otherRegion)
	s.Declare(program)
	assert.Empty(t, s.Up().Warnings())
	assert.Equal(t, []int{3, 4, 3}, counts())
	assert.Equal(t, otherRegion, s.State().Resource("dataByInput").Outputs["region"])

	for name, resource := range oneOfEach() {
		program[name] = resource.With("region", harness.Region)
		delete(program, name+"ByInput")
	}
	program["moving"] = volume(addVolume(s.Cloud), addInstance(s.Cloud), "/dev/sdf")
	s.Declare(program)
	assert.Equal(t, map[string]string{"moving": "replace", "dataByInput": "delete", "backendByInput": "delete", "webByInput": "delete"},
		s.Up().Changes(), "naming the region that a resource is in changes nothing")
	assert.Equal(t, []int{4, 0, 3}, counts())

	s.Setenv("AWS_REGION", "us-west-2")
	s.Destroy("--refresh")
	assert.Equal(t, []int{0, 0, 0}, counts())
}

func TestARegionThatIsNotKnownYetReplacesNothingAndIsNotGuessed(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := oneOfEach()
	s.Declare(program)
	s.Up()

	program["data"] = program["data"].With("region", harness.Unknown(harness.Region))
	program["later"] = harness.Provider(harness.Props{"region": harness.Unknown(otherRegion)})
	hopelessHere := volume(awssim.VolumeB, awssim.InstanceOtherZone, "/dev/sdf")
	program["byInput"] = hopelessHere.With("region", harness.Unknown(otherRegion))
	program["byProvider"] = hopelessHere.Option("provider", "${later}")
	s.Declare(program)
	s.Sim.ResetCalls()
	assert.NotContains(t, s.Preview().Ops("data"), "replace")
	assert.Empty(t, s.Sim.Calls())
}
