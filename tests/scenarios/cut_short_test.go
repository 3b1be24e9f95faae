package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAFailoverThatAnotherProvidersFailureCutsShortSaysWhatIsAttachedNowhere(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Declare(harness.Program{"data": volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf")})
	s.Up()

	detaching := make(chan struct{})
	s.Cloud.SetStuckDetach(awssim.VolumeA, true)
	s.Sim.FaultNext("DetachVolume", 1, awssim.Fault{After: func() { close(detaching) }})
	s.Sim.FaultNext("RegisterInstance", 1, awssim.Fault{Hold: detaching, Error: &awssim.Error{Code: "InvalidInput"}})
	failover := harness.Program{"data": volume(awssim.VolumeA, awssim.InstanceB, "/dev/sdf")}
	s.Declare(harness.Program{
		"data":  failover["data"],
		"other": harness.Provider(nil),
		"web":   registration(awssim.HTTPService, "web", harness.Props{}).Option("provider", "${other}"),
	})
	up := s.StartUp()
	up.WaitForMessage("cannot register")
	s.Cloud.SetStuckDetach(awssim.VolumeA, false)
	assertMentions(t, said(up.Wait(), "data", "warning"), awssim.VolumeA, "is attached nowhere", "`pulumi up` again")

	s.Declare(failover)
	s.Up()
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceB).State)
}
