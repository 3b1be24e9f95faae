package scenarios

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const forceStop = "aws ec2 stop-instances --force"

func TestAnInstanceThatCannotStartAgainIsOnlyAWarning(t *testing.T) {
	all := cases{}
	for reason, spoil := range map[string]func(cloud *awssim.Region, instance, reason string){
		"InsufficientInstanceCapacity": (*awssim.Region).RefuseStarts,
		"Client.InternalError":         (*awssim.Region).FailStarts,
	} {
		for change, after := range map[string]harness.Program{
			"a failover":   only(stopping(volumes.on(instanceB))),
			"a new volume": only(stopping(volumes.at(awssim.VolumeB, instanceA, 0))),
			"a removal":    nil,
		} {
			all[reason+" in "+change] = func(s *scenario) {
				s.up(only(stopping(volumes.on(instanceA))))
				spoil(s.cloud, instanceA, reason)
				o := s.attaches(after)
				s.assertSays(o.Warnings(), reason, "aws ec2 start-instances --instance-ids "+instanceA)
				assert.Contains(s, []int{1, 2, 3}, o.count("StartInstances"))
				assert.Equal(s, awssim.Stopped, s.cloud.InstanceState(instanceA))
				assert.NotContains(s, o.writes()[slices.Index(o.writes(), "StartInstances")+1:], "AttachVolume", "the volume waited for the start")
			}
		}
	}
	all["a Spot request that is not ready at first is no warning"] = func(s *scenario) {
		s.up(only(stopping(volumes.on(instanceA))))
		s.refuseNext("StartInstances", 1, "IncorrectSpotRequestState")
		assert.NotContains(s, s.attaches(only(stopping(volumes.on(instanceB)))).Warnings(), "IncorrectSpotRequestState")
		assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
	}
	together(t, all)
}

func TestAStopThatHangsSaysHowToForceIt(t *testing.T) {
	s := alone(t)
	program := only(stopping(volumes.on(instanceA)).Option("customTimeouts", harness.Props{"delete": shortDeadline}))
	s.up(program)
	s.cloud.SetStuckStop(instanceA, true)
	o := s.destroyFails()
	s.assertSays(o.Statuses(), forceStop)
	s.assertSays(o.Errors(), "timed out", forceStop, instanceA)
	assert.Equal(s, []string{"StopInstances"}, o.writes())
	s.assertConverged(o, program)
}

// disks declares volumes that stop and start their instance, and returns their IDs in the order of [awssim.Boot].
func (s *scenario) disks(instance string, n int) (harness.Program, []string) {
	program := harness.Program{}
	var ids []string
	for slot := range n {
		ids = append(ids, volumes.create(s.cloud))
		program[fmt.Sprint("disk", slot)] = stopping(volumes.at(ids[slot], instance, slot))
	}
	return program, slices.Sorted(slices.Values(ids))
}

func TestAnInstanceBootsOnceWithAllOfItsNewVolumes(t *testing.T) {
	t.Parallel()
	for _, parallel := range []string{"--parallel=1", "--parallel=8"} {
		t.Run(parallel, func(t *testing.T) {
			s := alone(t)
			before, _ := s.disks(instanceA, 3)
			s.up(before)
			after, restored := s.disks(instanceA, 3)
			o := s.up(after, parallel)
			s.assertConverged(o, after)
			assert.Equal(s, 1, o.count("StopInstances"))
			assert.Equal(s, 1, o.count("StartInstances"))
			require.Len(s, s.cloud.Boots(), 1)
			assert.Equal(s, restored, s.cloud.Boots()[0].Volumes)
		})
	}
}

func TestAnInstanceThatIsReplacedDeleteFirstStopsOnce(t *testing.T) {
	s := alone(t)
	disks, _ := s.disks(s.ref("instance.output"), 3)
	s.up(plus(disks, "instance", standIn(instanceA)))
	o := s.up(plus(disks, "instance", standIn(instanceB)))
	assert.Len(s, s.cloud.Instance(instanceB).Volumes, 3)
	assert.Equal(s, 1, o.count("StopInstances"))
	assert.LessOrEqual(s, o.count("StartInstances"), 1)
	for _, boot := range s.cloud.Boots() {
		assert.Empty(s, boot.Volumes, "it booted on some of its volumes")
	}
}

func TestAnInstanceWhoseVolumeIsReplacedDeleteFirst(t *testing.T) {
	before := func(s *scenario) (attachment harness.Resource) {
		attachment = stopping(volumes.at(s.ref("disk.output"), instanceA, 0))
		s.up(harness.Program{"disk": standIn(awssim.VolumeA), "it": attachment})
		return attachment
	}
	runsAgain := func(s *scenario, name string) {
		s.Helper()
		o := s.up(harness.Program{"disk": standIn(awssim.VolumeB), name: before(s)})
		s.assertConverged(o, harness.Program{name: volumes.at(awssim.VolumeB, instanceA, 0)})
		assert.Equal(s, 1, o.count("StopInstances"))
		assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
		require.Len(s, s.cloud.Boots(), 1)
		assert.Len(s, s.cloud.Boots()[0].Volumes, 1)
	}
	together(t, cases{
		"runs again if the attachment keeps its name": func(s *scenario) { runsAgain(s, "it") },
		"runs again if the attachment is renamed":     func(s *scenario) { runsAgain(s, "renamed") },
		"stays stopped if the attachment does not come back": func(s *scenario) {
			attachment := before(s).Option("dependsOn", []any{s.ref("failure")})
			o := s.attemptFails("up", harness.Program{
				"disk": standIn(awssim.VolumeB), "it": attachment,
				"failure": failing().Option("dependsOn", []any{s.ref("disk")}),
			})
			s.assertSays(o.Warnings(), instanceA+" stays stopped", "aws ec2 start-instances")
			assert.Empty(s, s.cloud.Boots())
		},
	})
}

// Only the preview tells an attachment that has left the program from one that a failure has cut off.
func TestAfterAPreviewAnInstanceStartsOnlyIfItsAttachmentHasLeftTheProgram(t *testing.T) {
	s := alone(t)
	attachment := stopping(volumes.at(s.ref("disk.output"), instanceA, 0))
	s.up(harness.Program{"disk": standIn(awssim.VolumeA), "it": attachment})
	s.scene.Declare(harness.Program{"disk": standIn(awssim.VolumeB)})
	s.scene.Run("up")
	assert.Empty(s, s.cloud.AllVolumeAttachments())
	assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))

	s.up(harness.Program{"disk": standIn(awssim.VolumeB), "it": attachment})
	s.cloud.FailOperations(1, "ACCESS_DENIED", "refused for the test")
	s.scene.Declare(harness.Program{
		"disk": standIn(awssim.VolumeA), "failure": registrations.on(instanceA).Option("dependsOn", []any{s.ref("disk")}),
		"it": attachment.Option("dependsOn", []any{s.ref("failure")}),
	})
	s.assertSays(s.scene.Fail("up").Warnings(), instanceA+" stays stopped")
	assert.Equal(s, awssim.Stopped, s.cloud.InstanceState(instanceA))
}
