package scenarios

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// threeNewVolumes declares volumes that stop instanceA to leave, and mount themselves on arrival.
func (s *scenario) threeNewVolumes() (program harness.Program, ids []string) {
	program = harness.Program{}
	for _, device := range []string{"sdf", "sdg", "sdh"} {
		id := s.cloud.AddVolume(awssim.VolumeSpec{})
		program[device] = stopping(volume(id, instanceA, "/dev/"+device)).With(afterInput, mountCommand)
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return program, ids
}

// restores checks that an up boots the instance once, on the new volumes, and then mounts each of them.
func (s *scenario) restores(program harness.Program, ids []string, flags ...string) outcome {
	s.Helper()
	o := s.up(program, flags...)
	s.assertConverged(o, program)
	require.Len(s, s.cloud.Boots(), 1)
	assert.Equal(s, ids, s.cloud.Boots()[0].Volumes)
	for _, id := range ids {
		assert.True(s, s.cloud.Mounted(id, instanceA), id)
	}
	assert.NotContains(s, o.Warnings(), afterInput)
	return o
}

func (s *scenario) upBeforeARestore() *simguest.Guest {
	s.Helper()
	g := s.guestOn(instanceA)
	program, _ := s.threeNewVolumes()
	s.up(program)
	return g
}

func TestEveryCommandFollowsTheOneStartOfARestore(t *testing.T) {
	t.Parallel()
	t.Run("with one worker", func(t *testing.T) {
		s := alone(t)
		g := s.upBeforeARestore()
		program, ids := s.threeNewVolumes()
		s.restores(program, ids, "--parallel=1")
		assert.Len(s, g.Commands(), 2*len(ids))
		// Two resources were saved before their commands ran, so the next update runs those again.
		o := s.up(program)
		s.assertNothingLost(o, program)
		assert.Len(s, g.Commands(), 2*len(ids)+2)
	})
	t.Run("when each attachment depends on all that is slow to come", func(t *testing.T) {
		s := alone(t)
		s.upBeforeARestore()
		program, ids := s.threeNewVolumes()
		// Two interfaces of another instance stand in for volumes that take their time to be created.
		program = withOption(program, "dependsOn", []any{s.ref("quick"), s.ref("slow")})
		program["quick"] = networkInterface(awssim.InterfaceA, instanceB, 1)
		program["slow"] = networkInterface(awssim.InterfaceB, instanceB, 2)
		s.cloud.SetLatency(awssim.InterfaceB, 2*moment)
		s.assertNothingLost(s.restores(program, ids), program)
	})
}

// With one worker, a resource is saved before the start, and so with its command pending.
func TestACommandThatFailsAfterItsResourceWasSavedIsNamedAndRunByTheNextUp(t *testing.T) {
	s := alone(t)
	g := s.upBeforeARestore()
	program, ids := s.threeNewVolumes()
	g.OnCommand(failingWith(32, "bad superblock"))
	s.assertSays(s.upFails(program, "--parallel=1").Errors(), append(ids, "bad superblock", "pulumi up")...)
	s.assertCloud(program)

	g.OnCommand(g.Succeed)
	o := s.up(program)
	s.assertNothingLost(o, program)
	assert.Empty(s, o.ec2Changes())
	for _, id := range ids {
		assert.True(s, s.cloud.Mounted(id, instanceA), id)
	}
}

func TestCommandsThatWaitForAStartThatIsGivenUpAreWarnedOf(t *testing.T) {
	s := alone(t)
	s.upBeforeARestore()
	program, ids := s.threeNewVolumes()
	var attaches atomic.Int64
	s.intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == "AttachVolume" && !call.DryRun && attaches.Add(1) >= int64(len(ids)) {
			return awssim.Fault{Error: &awssim.Error{Code: "CustomerKeyHasBeenRevoked", Message: "revoked"}}
		}
		return awssim.Fault{}
	})
	o := s.upFails(program, "--parallel=1")
	assert.Equal(s, awssim.Stopped, s.cloud.InstanceState(instanceA))
	require.Len(s, s.cloud.AllVolumeAttachments(), len(ids)-1)
	for _, arrived := range s.cloud.AllVolumeAttachments() {
		s.assertSays(o.Warnings(), afterInput+" did not run for "+arrived.VolumeID)
	}
}
