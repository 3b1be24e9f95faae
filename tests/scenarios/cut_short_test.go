package scenarios

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// failing is a resource of another provider that cannot be made.
func failing() harness.Resource {
	return harness.Resource{Type: "pulumi:pulumi:StackReference", Properties: harness.Props{"name": "no-such-stack"}}
}

func TestAFailoverThatAnotherProvidersFailureCutsShortSaysWhatIsAttachedNowhere(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Declare(harness.Program{"data": volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf")})
	s.Up()

	// The other resource fails once the detach has.
	s.Cloud.SetStuckDetach(awssim.VolumeA, true)
	detaching := make(chan struct{})
	begun := sync.OnceFunc(func() { close(detaching) })
	s.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		if isCallOf(call, "DetachVolume") {
			return awssim.Fault{After: begun}
		}
		return awssim.Fault{}
	})
	s.Sim.FaultNext("RegisterInstance", 1, awssim.Fault{Hold: detaching})
	failover := harness.Program{"data": volume(awssim.VolumeA, awssim.InstanceB, "/dev/sdf")}
	s.Declare(harness.Program{
		"data":  failover["data"],
		"web":   registration(awssim.HTTPService, "web", harness.Props{}),
		"other": failing().Option("dependsOn", []any{"${web}"}),
	})
	up := s.StartUp()
	up.WaitForMessage("no-such-stack")
	s.Cloud.SetStuckDetach(awssim.VolumeA, false)
	assertMentions(t, said(up.Wait(), "data", "warning"), awssim.VolumeA, "is attached nowhere", "`pulumi up` again")

	s.Declare(failover)
	s.Up()
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceB).State)
}
