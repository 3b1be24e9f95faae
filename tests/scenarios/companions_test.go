package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAttachmentsThatMoveTogetherAllStayIfOneIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	on := func(instance string) harness.Program {
		return harness.Program{
			"data":    restarting(volume(awssim.VolumeA, instance, "/dev/sdf")),
			"logs":    volume(awssim.VolumeB, instance, "/dev/sdg"),
			"service": networkInterface(awssim.InterfaceA, instance, 1),
		}
	}
	s.Declare(on(awssim.InstanceA))
	s.Up()

	// No read is answered until all three Deletes are running, whatever the machine's speed.
	s.SetConfig("awsattach:skipPreviewChecks", true)
	running := make(chan struct{})
	s.Sim.FaultNext("GetCallerIdentity", 1, awssim.Fault{Hold: running})
	s.Sim.DenyOn("AttachVolume", awssim.VolumeB)
	s.Sim.ResetCalls()
	s.Declare(on(awssim.InstanceB))
	run := s.StartUp()
	run.WaitUntil(func() bool { return len(run.Progress().Steps) >= 3 })
	close(running)
	up := run.Wait()

	assert.Contains(t, said(up, "logs", "error"), "may not call ec2:AttachVolume")
	for _, name := range []string{"data", "service"} {
		assertMentions(t, said(up, name, "error"), "stays in place", `moves together with "logs"`)
	}
	assert.Empty(t, s.Sim.Writes())
}
