package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func stopOnly(r harness.Resource) harness.Resource {
	return r.With("stopInstanceBeforeDetaching", true)
}

func restarting(r harness.Resource) harness.Resource {
	return stopOnly(r).With("startInstanceAfterDetaching", true)
}

func TestDetachOptionsDecideWhatADestroyDoes(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	same := func(r harness.Resource) harness.Resource { return r }
	cases := map[string]struct {
		options func(harness.Resource) harness.Resource
		writes  []string
		ends    string
		warning string
	}{
		"byDefaultItUnmountsAndDetaches": {same, []string{"SendCommand", "DetachVolume"}, awssim.Running, ""},
		"stopLeavesItStopped":            {stopOnly, []string{"StopInstances", "DetachVolume"}, awssim.Stopped, "It stays stopped"},
		"startBringsItBack":              {restarting, []string{"StopInstances", "DetachVolume", "StartInstances"}, awssim.Running, "may stay stopped"},
		"startAloneDoesNothing": {func(r harness.Resource) harness.Resource {
			return r.With("startInstanceAfterDetaching", true)
		}, []string{"SendCommand", "DetachVolume"}, awssim.Running, ""},
		"skipDestroyNeitherStopsNorDetaches": {func(r harness.Resource) harness.Resource {
			return restarting(r).With("skipDestroy", true)
		}, nil, awssim.Running, ""},
	}
	program, instances := harness.Program{}, map[string]string{}
	for name, c := range cases {
		instances[name] = addInstance(s.Cloud)
		program[name] = c.options(volume(addVolume(s.Cloud), instances[name], "/dev/sdf"))
	}
	s.Declare(program)
	s.Up()

	s.Sim.ResetCalls()
	destroy := s.Destroy()
	assert.Empty(t, s.State().Names())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.writes, actionsOn(s.Sim.Writes(), instances[name]))
			assert.Equal(t, c.ends, s.Cloud.InstanceState(instances[name]))
			assert.Equal(t, c.writes == nil, len(s.Cloud.Instance(instances[name]).Volumes) == 1)
			assert.Contains(t, said(destroy, name, "warning"), c.warning)
		})
	}
}

func TestAReplaceStartsTheInstanceOnlyOnceItHasItsVolume(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	next, moving, left := addVolume(s.Cloud), addVolume(s.Cloud), addInstance(s.Cloud)
	s.Declare(harness.Program{
		"sameInstance":  volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf"),
		"otherInstance": restarting(volume(moving, left, "/dev/sdf")),
	})
	s.Up()
	s.Cloud.SetXen(awssim.InstanceA)
	s.Cloud.Mount(awssim.VolumeA, awssim.InstanceA)
	s.Cloud.SetXen(left)
	s.Cloud.Mount(moving, left)

	// The options of sameInstance arrive together with the change that needs them.
	s.Declare(harness.Program{
		"sameInstance":  restarting(volume(next, awssim.InstanceA, "/dev/sdf")),
		"otherInstance": restarting(volume(moving, awssim.InstanceB, "/dev/sdf")),
	})
	s.Sim.ResetCalls()
	s.Up()
	assert.Equal(t, []string{"StopInstances", "DetachVolume", "AttachVolume", "StartInstances"}, actionsOn(s.Sim.Writes(), awssim.InstanceA))
	assert.Equal(t, []string{"StopInstances", "DetachVolume", "StartInstances"}, actionsOn(s.Sim.Writes(), left))
	assert.Equal(t, []string{"AttachVolume"}, actionsOn(s.Sim.Writes(), awssim.InstanceB))
	assert.Equal(t, awssim.Running, s.Cloud.InstanceState(awssim.InstanceA))
	assert.Equal(t, awssim.Running, s.Cloud.InstanceState(left))
	assert.Empty(t, s.Cloud.ForcedDetaches())
}

func TestAReplaceWhoseAttachFailsLeavesTheInstanceStoppedAndSaysSo(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Declare(harness.Program{"data": volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf")})
	s.Up()

	revoked := s.Cloud.AddVolume(awssim.VolumeSpec{KeyRevoked: true})
	s.Declare(harness.Program{"data": restarting(volume(revoked, awssim.InstanceA, "/dev/sdf"))})
	assertMentions(t, s.UpFails().Warnings(), awssim.InstanceA+" stays stopped", "aws ec2 start-instances")
	assert.Equal(t, awssim.Stopped, s.Cloud.InstanceState(awssim.InstanceA))
}

func TestADestroyThatIsInterruptedAfterTheStopSaysHowToStartAndIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Declare(harness.Program{"data": restarting(volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf"))})
	s.Up()

	resume := s.Sim.FaultNext("DetachVolume", 100, awssim.Fault{Hold: make(chan struct{})})
	destroy := s.StartDestroy()
	destroy.WaitUntil(func() bool { return slices.Contains(actionsOn(s.Sim.Writes(), awssim.VolumeA), "DetachVolume") })
	destroy.Interrupt()
	assertMentions(t, destroy.Wait().Warnings(), "may stay stopped", "aws ec2 start-instances --instance-ids "+awssim.InstanceA)
	require.Equal(t, []string{"data"}, s.State().Names())

	resume()
	s.Destroy()
	assert.Empty(t, s.Cloud.AllVolumeAttachments())
	assert.Equal(t, awssim.Stopped, s.Cloud.InstanceState(awssim.InstanceA), "a run starts only what it stopped itself")
}

func TestAnInstanceThatCannotBeStoppedKeepsItsVolume(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	grouped := s.Cloud.AddInstance(awssim.InstanceSpec{AutoScalingGroup: "workers"})
	s.Declare(harness.Program{
		"spot":    stopOnly(volume(awssim.VolumeA, s.Cloud.AddInstance(awssim.InstanceSpec{OneTimeSpot: true}), "/dev/sdf")),
		"store":   stopOnly(volume(awssim.VolumeB, s.Cloud.AddInstance(awssim.InstanceSpec{InstanceStore: true}), "/dev/sdf")),
		"grouped": stopOnly(volume(addVolume(s.Cloud), grouped, "/dev/sdf")),
	})
	s.Up()

	s.Sim.ResetCalls()
	destroy := s.DestroyFails("--continue-on-error")
	for _, name := range []string{"spot", "store"} {
		assert.Contains(t, said(destroy, name, "error"), "Remove stopInstanceBeforeDetaching", name)
		assert.True(t, slices.Contains(s.State().Names(), name), name)
	}
	assert.Empty(t, actionsOn(s.Sim.Writes(), awssim.VolumeA, awssim.VolumeB))
	assert.Contains(t, said(destroy, "grouped", "warning"), "Auto Scaling group workers")
}
