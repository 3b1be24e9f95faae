package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// assertCommandPending checks that the volume is attached, and recorded as unfinished.
func (s *scenario) assertCommandPending(o outcome) {
	s.Helper()
	s.assertCloud(only(volumes.on(instanceA)))
	assert.Equal(s, true, o.state["it"].Outputs["commandPending"])
}

// finishesCommand checks that a refresh keeps the command pending, and that an up runs the given text, once.
func (s *scenario) finishesCommand(g *simguest.Guest, text string) {
	s.Helper()
	s.assertCommandPending(s.refresh())
	g.OnCommand(g.Succeed)
	program := only(volumes.on(instanceA).With(afterInput, text))
	o := s.up(program)
	s.assertNothingLost(o, program)
	assert.Empty(s, o.ec2Changes())
	assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
	assert.Empty(s, s.up(program).Changes())
	assert.Equal(s, []string{mountCommand, text}, commandsRun(g))
}

// presentTexts are what the program says after a first try with mountCommand.
var presentTexts = map[string]string{"the same text": mountCommand, "a mended text": "mkdir -p /data; " + mountCommand}

func TestTheNextUpFinishesACommandThatFailed(t *testing.T) {
	all := cases{}
	for name, text := range presentTexts {
		all["with "+name] = func(s *scenario) {
			g := s.guestOn(instanceA)
			g.OnCommand(failingWith(32, "the first line\n"+strings.Repeat("noise\n", 50)+"mount point does not exist\n"))
			o := s.upFails(only(volumes.on(instanceA).With(afterInput, mountCommand)))
			s.assertSays(o.Errors(), afterInput, instanceA, "exit status 32", "mount point does not exist")
			assert.NotContains(s, o.Errors(), "the first line")
			s.assertCommandPending(o)
			s.finishesCommand(g, text)
		}
	}
	all["or drops it, if the program has"] = func(s *scenario) {
		s.guestOn(instanceA).OnCommand(failingWith(1, ""))
		s.upFails(only(volumes.on(instanceA).With(afterInput, mountCommand)))
		s.assertCommandPending(s.refresh())
		program := only(volumes.on(instanceA))
		o := s.up(program)
		s.assertNothingLost(o, program)
		assert.Empty(s, o.systemsManagerCalls())
		assert.Empty(s, s.up(program).Changes())
	}
	together(t, all)
}

func TestTheNextUpFinishesACommandThatWasCancelled(t *testing.T) {
	s := alone(t)
	g := s.guestOn(instanceA)
	s.stopWhen(closed(hangInCommand(g)), (*harness.Process).Interrupt)
	s.assertCommandPending(s.upFails(only(volumes.on(instanceA).With(afterInput, mountCommand))))
	s.finishesCommand(g, presentTexts["a mended text"])
}

func TestTheNextUpRunsACommandAfterAKill(t *testing.T) {
	s := alone(t)
	g := s.guestOn(instanceA)
	g.HideDisk(awssim.VolumeA, true)
	program := only(volumes.on(instanceA).With(afterInput, mountCommand))
	s.scene.Declare(program)
	up := s.scene.StartUp()
	up.WaitUntil(func() bool { return len(s.cloud.Commands()) > 0 })
	up.Kill()
	s.cloud.StopInstance(instanceA) // which ends the script
	s.cloud.StartInstance(instanceA)
	g.HideDisk(awssim.VolumeA, false)

	s.assertNothingLost(s.up(program), program)
	assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
}

func TestARefreshDoesNotForgetTheCommandOfAnAttachThatFinishedUnwatched(t *testing.T) {
	s := alone(t)
	g := s.guestOn(instanceA)
	program := only(volumes.on(instanceA).With(afterInput, mountCommand))
	s.up(program)
	s.cloud.Unmount(awssim.VolumeA, instanceA)
	s.cloud.SetStuckDetach(awssim.VolumeA, true)
	s.cloud.BeginDetachVolume(awssim.VolumeA, instanceA)
	s.refresh()
	s.cloud.DetachVolume(awssim.VolumeA, instanceA)
	volumes.join(s.cloud, instanceA)
	s.assertCommandPending(s.refresh())
	s.assertNothingLost(s.up(program), program)
	assert.Equal(s, []string{mountCommand, mountCommand}, commandsRun(g))
}

func TestACommandThatFailsAgainStaysPending(t *testing.T) {
	s := alone(t)
	g := s.guestOn(instanceA)
	g.OnCommand(failingWith(1, "password "+secret+" was refused"))
	for range 2 {
		o := s.upFails(only(volumes.on(instanceA).With(afterInput, harness.Secret(secretCommand))))
		s.assertCommandPending(o)
		s.assertCommandIsSecret(o, secretCommand)
	}
	assert.Equal(s, []string{secretCommand, secretCommand}, commandsRun(g))
}

// The first resource that fails its check ends a preview, so both commands are on one.
func TestACommandOverTheSizeLimitIsRefusedInPreview(t *testing.T) {
	s := alone(t)
	withCommandsOf := func(size int) harness.Program {
		s.scene.WriteFile("script", "#"+strings.Repeat("x", size-1))
		script := harness.Props{"fn::readFile": "./script"}
		return only(unmounting(volumes.on(instanceA)).With(beforeInput, script).With(afterInput, script))
	}
	o := s.previewFails(withCommandsOf(guest.MaxCommandBytes + 1))
	s.assertSays(o.Errors(), beforeInput, afterInput, fmt.Sprint(guest.MaxCommandBytes))
	assert.NotContains(s, o.Errors(), strings.Repeat("x", 200))
	assert.Empty(s, o.calls)

	g := s.guestOn(instanceA)
	s.up(withCommandsOf(guest.MaxCommandBytes))
	s.assertNothingLost(s.destroy(), nil)
	assert.Len(s, strings.Join(commandsRun(g), ""), 2*guest.MaxCommandBytes)
}

func TestGuestInputsAreRefusedForWindows(t *testing.T) {
	words := []string{instanceB, "Windows", "stopInstanceBeforeDetaching"}
	t.Parallel()
	t.Run("in preview", func(t *testing.T) {
		s := alone(t)
		s.cloud.SetWindows(instanceB)
		s.assertSays(s.previewFails(only(unmounting(volumes.on(instanceB)))).Errors(), words...)
	})
	t.Run("before an attach", func(t *testing.T) {
		all := cases{}
		for input, value := range map[string]any{
			"unmountBeforeDetaching": true, beforeInput: stopCommand, afterInput: mountCommand,
		} {
			all[input] = func(s *scenario) {
				s.cloud.SetWindows(instanceB)
				o := s.upFails(only(volumes.on(instanceB).With(input, value)))
				s.assertSays(o.Errors(), words...)
				assert.Empty(s, o.writes())
			}
		}
		together(t, all)
	})
	for name, from := range map[string]string{"when they are added": instanceB, "before a failover to it": instanceA} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			s.cloud.SetWindows(instanceB)
			before, after := only(volumes.on(from)), only(withGuestSteps(volumes.on(instanceB)))
			s.up(before)
			s.assertSays(s.previewFails(after).Errors(), words...)
			o := s.upFails(after)
			s.assertSays(o.Errors(), words...)
			assert.Empty(s, o.writes())
			s.assertCloud(before)
		})
	}
	t.Run("before a failover from it", func(t *testing.T) {
		s := alone(t)
		s.cloud.SetWindows(instanceB)
		s.up(only(volumes.on(instanceB)))
		after := only(withGuestSteps(volumes.on(instanceA)))
		s.assertSays(s.preview(after).Warnings(), words...)
		o := s.upFails(after)
		s.assertSays(o.Errors(), words...)
		assert.Empty(s, o.writes())
	})
}
