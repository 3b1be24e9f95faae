package scenarios

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// previewAndUp is a plain `pulumi up`, whose preview may send nothing to a guest.
func (s *scenario) previewAndUp(program harness.Program) (preview, up outcome) {
	s.Helper()
	preview = s.preview(program)
	assert.NotContains(s, preview.systemsManagerCalls(), "SendCommand")
	return preview, s.up(program)
}

func TestChangingAMountedVolumesResource(t *testing.T) {
	onA, onB := volumes.on(instanceA), volumes.on(instanceB)
	all := cases{
		"a failover stops the writer, unmounts, moves the disk and mounts it": func(s *scenario) {
			primary, standby := s.upMounted(withGuestSteps(onA)), s.guestOn(instanceB)
			holdUntilStopped(primary)
			program := only(withGuestSteps(onB))
			preview, o := s.previewAndUp(program)
			s.assertNothingLost(o, program)
			assert.Equal(s, []string{"SendCommand", "SendCommand", "DetachVolume", "AttachVolume", "SendCommand"},
				o.appliedWithScripts(), "the standby's proof comes first")
			assert.Equal(s, []string{mountCommand, stopCommand}, commandsRun(primary))
			assert.Equal(s, []simguest.Command{
				{Text: mountCommand, Device: "/dev/nvme1n1", VolumeID: awssim.VolumeA, AfterAttaching: true},
			}, standby.Commands())
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceB))
			assert.Empty(s, preview.Warnings()+o.Warnings())
		},
		"a failover waits for the standby's agent before it touches the primary": func(s *scenario) {
			primary := s.upMounted(withGuestSteps(onA))
			s.guestOn(instanceB)
			s.cloud.SetAgent(instanceB, awssim.AgentUnregistered)
			program := only(withGuestSteps(onB))
			s.preview(program)
			s.whenItSays("agent if this lasts: waiting for it on "+instanceB, func() {
				assert.Equal(s, []string{mountCommand}, commandsRun(primary))
				assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
				s.cloud.SetAgent(instanceB, awssim.AgentOnline)
			})
			s.assertNothingLost(s.up(program), program)
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceB))
		},
		"a first attach waits for a new instance's agent": func(s *scenario) {
			s.up(nil)
			s.guestOn(instanceA)
			s.cloud.SetAgent(instanceA, awssim.AgentUnregistered)
			program := only(withGuestSteps(onA))
			s.preview(program)
			s.whenItSays("agent", func() {
				assert.False(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
				s.cloud.SetAgent(instanceA, awssim.AgentOnline)
			})
			s.assertNothingLost(s.up(program), program)
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
		},
		"a failover from a dead primary goes on with the new program's forceDetach": func(s *scenario) {
			s.upMounted(withGuestSteps(onA))
			s.guestOn(instanceB)
			s.cloud.SetAgent(instanceA, awssim.AgentConnectionLost)
			_, o := s.previewAndUp(only(forcing(withGuestSteps(onB))))
			s.assertSays(o.Warnings(), "SSM agent on "+instanceA)
			s.assertState(o, only(onB))
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceB))
		},
		"a failover waits for a primary that is stopping, and then needs no guest step there": func(s *scenario) {
			primary := s.upMounted(withGuestSteps(onA))
			s.guestOn(instanceB)
			s.cloud.SetStuckStop(instanceA, true)
			s.cloud.BeginStopInstance(instanceA)
			program := only(withGuestSteps(onB))
			s.preview(program)
			s.whenItSays(instanceA+" is stopping", func() { s.cloud.SetStuckStop(instanceA, false) })
			s.assertNothingLost(s.up(program), program)
			assert.Equal(s, []string{mountCommand}, commandsRun(primary))
		},
		"a move between stopped instances keeps its command pending until one runs": func(s *scenario) {
			s.upMounted(withGuestSteps(onA))
			standby := s.guestOn(instanceB)
			s.cloud.StopInstance(instanceA)
			s.cloud.StopInstance(instanceB)
			program := only(withGuestSteps(onB))
			for range 2 {
				_, o := s.previewAndUp(program)
				s.assertConverged(o, program)
				s.assertSays(o.Warnings(), afterInput, instanceB, "stays pending")
				assert.Empty(s, o.scripts())
			}
			s.cloud.StartInstance(instanceB)
			s.assertNothingLost(s.up(program), program)
			assert.Equal(s, []string{mountCommand}, commandsRun(standby))
		},
		"the command follows the start of an instance that the run stopped": func(s *scenario) {
			restarting := stopping(onA).With(afterInput, mountCommand)
			s.upMounted(restarting)
			program := only(restarting.With("volumeId", awssim.VolumeB))
			_, o := s.previewAndUp(program)
			s.assertNothingLost(o, program)
			assert.Equal(s, []string{"StopInstances", "DetachVolume", "AttachVolume", "StartInstances", "SendCommand"},
				o.appliedWithScripts())
			assert.True(s, s.cloud.Mounted(awssim.VolumeB, instanceA))
		},
		"a failover with no option set unmounts first, and warns of nothing": func(s *scenario) {
			s.upMounted(onA)
			preview, o := s.previewAndUp(only(onB))
			s.assertNothingLost(o, only(onB))
			assert.Equal(s, []string{"SendCommand", "DetachVolume", "AttachVolume"}, o.appliedWithScripts())
			assert.Empty(s, preview.Warnings()+o.Warnings())
		},
		"a failover that drops the guest inputs sends nothing, and false silences it": func(s *scenario) {
			s.upMounted(withGuestSteps(onA))
			preview, o := s.previewAndUp(only(onB.With("unmountBeforeDetaching", false)))
			s.assertConverged(o, only(onB))
			assert.Empty(s, o.systemsManagerCalls())
			assert.Empty(s, preview.Warnings()+o.Warnings())
		},
		"a program that stops or waives never calls Systems Manager": func(s *scenario) {
			on := func(instance string) harness.Program {
				waived := plus(allOn(instance), "volume", unguarded(volumes.on(instance)))
				return plus(waived, "stopping", stopping(volume(awssim.VolumeB, instance, "/dev/sdg")))
			}
			first := s.up(on(instanceA))
			preview, o := s.previewAndUp(on(instanceB))
			s.assertConverged(o, on(instanceB))
			assert.Empty(s, slices.Concat(first.systemsManagerCalls(), preview.systemsManagerCalls(), o.systemsManagerCalls()))
		},
		"dependsOn moves one volume all the way before the other begins to leave": func(s *scenario) {
			on := func(instance string) harness.Program {
				log := volume(awssim.VolumeB, instance, "/dev/sdg").Option("dependsOn", []any{s.ref("data")})
				return harness.Program{"data": volumes.on(instance), "log": log}
			}
			s.up(on(instanceA))
			_, o := s.previewAndUp(on(instanceB))
			assert.Equal(s, []string{"DetachVolume", "AttachVolume", "DetachVolume", "AttachVolume"}, o.applied())
			first := slices.IndexFunc(o.calls, isCloudWrite)
			assert.True(s, o.calls[first].Mentions(awssim.VolumeA), "the first to leave")
		},
		"a rename neither stops nor unmounts": func(s *scenario) {
			g := s.upMounted(withGuestSteps(onA))
			program := renamed(only(withGuestSteps(onA)))
			_, o := s.previewAndUp(program)
			s.assertNothingLost(o, program)
			assert.NotContains(s, commandsRun(g), stopCommand)
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
		},
		"an import saves the commands and runs none": func(s *scenario) {
			s.up(nil)
			volumes.join(s.cloud, instanceA)
			_, o := s.previewAndUp(only(withGuestSteps(onA).Option("import", awssim.VolumeA+"@"+s.cloud.Name())))
			s.assertSavedNotRun(o, mountCommand)
		},
		"commands that are added are saved, not run": func(s *scenario) {
			s.upMounted(onA)
			_, o := s.previewAndUp(only(withGuestSteps(onA)))
			s.assertSavedNotRun(o, mountCommand)
		},
		"a changed text is saved, not run": func(s *scenario) {
			s.upMounted(withGuestSteps(onA).With(beforeInput, "true").With(afterInput, "true"))
			preview, o := s.previewAndUp(only(withGuestSteps(onA)))
			assert.Equal(s, map[string]string{"it": "update"}, preview.Changes())
			s.assertSavedNotRun(o, mountCommand)
		},
	}

	for how, change := range map[string]func(*scenario, harness.Program) harness.Program{
		"":                   func(_ *scenario, program harness.Program) harness.Program { return program },
		" of a new provider": func(s *scenario, program harness.Program) harness.Program { return s.underProvider(program, nil) },
		" of another version": func(_ *scenario, program harness.Program) harness.Program {
			return withOption(program, "version", olderVersion)
		},
	} {
		for what, command := range map[string]struct {
			text  string
			value any
		}{"command": {awkwardCommand, awkwardCommand}, "secret command": {secretCommand, harness.Secret(secretCommand)}} {
			all[fmt.Sprintf("a failover obeys the new unmount and %s%s", what, how)] = func(s *scenario) {
				primary := s.upMounted(onA.With(beforeInput, "the old text"))
				holdUntilStopped(primary)
				program := change(s, only(unmounting(onB).With(beforeInput, command.value)))
				preview, o := s.previewAndUp(program)
				s.assertNothingLost(o, program)
				assert.Equal(s, []string{command.text}, commandsRun(primary))
				s.assertCommandIsSecret(preview, secretCommand)
				s.assertCommandIsSecret(o, secretCommand)
			}
		}
	}
	together(t, all)
}

func (s *scenario) assertSavedNotRun(o outcome, text string) {
	s.Helper()
	s.assertNothingLost(o, only(volumes.on(instanceA)))
	assert.Empty(s, o.writes())
	assert.Empty(s, o.systemsManagerCalls())
	assert.Equal(s, text, o.state["it"].Outputs[afterInput])
	assert.Equal(s, stopCommand, o.state["it"].Outputs[beforeInput])
}

func TestAFailoverThatTheGuestRefusesLeavesTheVolumeMounted(t *testing.T) {
	s := alone(t)
	s.upMounted(volumes.on(instanceA)).Hold(awssim.VolumeA, openFileHolder)
	s.assertStillMounted(s.upFails(only(unmounting(volumes.on(instanceB)))), openFileHolder, beforeInput)
}
