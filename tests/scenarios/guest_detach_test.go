package scenarios

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// awkwardCommand holds what a shell, JSON or Systems Manager could take for its own.
const awkwardCommand = `echo 'it'\''s' "$(hostname)" ` + "`id`" + ` {{ x }} {{ssm:/db/password}} \n é
cat <<'END' >/etc/motd
step='0'
END
`

const secretCommand = "PGPASSWORD=" + secret + " psql -c CHECKPOINT"

// guestFailures are the ways in which a step before a detach goes wrong, with what the message has to say.
var guestFailures = map[string]struct {
	cause func(*scenario, *simguest.Guest) (mend func())
	words []string
}{
	"a process has a file open": {holdingAs(openFileHolder), []string{openFileHolder, beforeInput}},
	"the disk is under LVM": {
		holdingAs("LVM volume vg-data is built on /dev/nvme1n1"), []string{"LVM volume vg-data", awssim.VolumeA},
	},
	"the command fails": {
		func(_ *scenario, guest *simguest.Guest) func() {
			guest.OnCommand(failingWith(5, "Unit postgresql.service not loaded.\n"))
			return func() { guest.OnCommand(guest.Succeed) }
		},
		[]string{beforeInput, "exit status 5", "Unit postgresql.service not loaded."},
	},
	"the guest does not see the disk": {
		func(_ *scenario, guest *simguest.Guest) func() {
			guest.HideDisk(awssim.VolumeA, true)
			return func() { guest.HideDisk(awssim.VolumeA, false) }
		},
		[]string{"no disk for " + awssim.VolumeA},
	},
	"the agent is gone":          {agentIs(awssim.AgentConnectionLost), deadAgentWords},
	"the agent never registered": {agentIs(awssim.AgentUnregistered), deadAgentWords},
	"commands are denied": {
		func(s *scenario, _ *simguest.Guest) func() {
			return s.intercept(func(call awssim.Call) awssim.Fault {
				if call.Action != "SendCommand" {
					return awssim.Fault{}
				}
				return awssim.Fault{Error: &awssim.Error{Code: "AccessDeniedException", Message: "not authorized"}}
			})
		},
		[]string{"ssm:SendCommand", "did not run"},
	},
}

var deadAgentWords = []string{"SSM agent on " + instanceA, "aws ec2 stop-instances", "forceDetach to true"}

func holdingAs(holder string) func(*scenario, *simguest.Guest) func() {
	return func(_ *scenario, guest *simguest.Guest) func() {
		guest.Hold(awssim.VolumeA, holder)
		return func() { guest.Hold(awssim.VolumeA, "") }
	}
}

func agentIs(state awssim.AgentState) func(*scenario, *simguest.Guest) func() {
	return func(s *scenario, _ *simguest.Guest) func() {
		s.cloud.SetAgent(instanceA, state)
		return func() { s.cloud.SetAgent(instanceA, awssim.AgentOnline) }
	}
}

func TestDetachingAMountedVolume(t *testing.T) {
	plain := volumes.on(instanceA)
	all := cases{
		"unmounts it first with no option set, and leaves another volume mounted": func(s *scenario) {
			s.upMounted(plain)
			s.cloud.AttachVolume(awssim.VolumeB, instanceA, "/dev/sdg")
			s.cloud.Mount(awssim.VolumeB, instanceA)
			o := s.destroy()
			s.assertCloud(only(volume(awssim.VolumeB, instanceA, "/dev/sdg")))
			assert.Equal(s, []string{"DetachVolume"}, o.ec2Changes())
			assert.Empty(s, s.cloud.UncleanDetaches())
			assert.True(s, s.cloud.Mounted(awssim.VolumeB, instanceA))
			assert.Empty(s, o.Warnings())
		},
		"unmounts it from a Xen guest, which then needs no force": func(s *scenario) {
			s.cloud.SetXen(instanceA)
			s.upMounted(unmounting(plain))
			s.assertNothingLost(s.destroy(), nil)
		},
		"runs the command before the unmount, with the disk's names": func(s *scenario) {
			guest := s.upMounted(unmounting(plain).With(beforeInput, stopCommand))
			holdUntilStopped(guest)
			s.assertNothingLost(s.destroy(), nil)
			assert.Equal(s, []simguest.Command{{Text: stopCommand, Device: "/dev/nvme1n1", VolumeID: awssim.VolumeA}},
				guest.Commands())
		},
		"lets a command do the unmounting": func(s *scenario) {
			guest := s.upMounted(unguarded(plain).With(beforeInput, "umount /data"))
			guest.Hold(awssim.VolumeA, "the provider's own unmount would fail")
			guest.OnCommand(func(context.Context, simguest.Command) awssim.CommandResult {
				s.cloud.Unmount(awssim.VolumeA, instanceA)
				return awssim.CommandResult{}
			})
			s.assertNothingLost(s.destroy(), nil)
		},
		"waits for a command that outlasts the grace time": func(s *scenario) {
			guest := s.upMounted(impatient(withGuestSteps(plain)))
			guest.OnCommand(func(context.Context, simguest.Command) awssim.CommandResult {
				time.Sleep(2 * moment)
				return awssim.CommandResult{}
			})
			s.assertNothingLost(s.destroy(), nil)
		},
		"runs the command once although the reply to it is lost": func(s *scenario) {
			guest := s.upMounted(unmounting(plain).With(beforeInput, stopCommand))
			s.faultNext("SendCommand", 1, awssim.Fault{LoseReply: true})
			s.assertNothingLost(s.destroy(), nil)
			assert.Equal(s, []string{stopCommand}, commandsRun(guest))
		},
		"runs commands as they were written": func(s *scenario) {
			guest := s.upMounted(unmounting(plain).With(beforeInput, awkwardCommand).With(afterInput, awkwardCommand))
			s.assertNothingLost(s.destroy(), nil)
			assert.Equal(s, []string{awkwardCommand, awkwardCommand}, commandsRun(guest))
		},
		"runs secret commands, and shows them nowhere": func(s *scenario) {
			guest, hidden := s.guestOn(instanceA), harness.Secret(secretCommand)
			s.assertCommandIsSecret(s.up(only(plain.With(beforeInput, hidden).With(afterInput, hidden))), secretCommand)
			s.assertCommandIsSecret(s.destroy(), secretCommand)
			assert.Equal(s, []string{secretCommand, secretCommand}, commandsRun(guest))
		},
		"sends nothing for skipDestroy": func(s *scenario) {
			s.upMounted(withGuestSteps(plain).With("skipDestroy", true))
			assert.Empty(s, s.destroy().systemsManagerCalls())
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
		},
		"does not warn if the user sees to the unmount": func(s *scenario) {
			s.upMounted(plain.With("unmountBeforeDetaching", false))
			o := s.destroy()
			s.assertConverged(o, nil)
			assert.Empty(s, o.Warnings())
			assert.Empty(s, o.systemsManagerCalls())
			assert.Len(s, s.cloud.UncleanDetaches(), 1, "AWS does not wait for the guest")
		},
		"does not warn of a stopped instance": func(s *scenario) {
			s.upMounted(plain)
			s.cloud.StopInstance(instanceA)
			assert.Empty(s, s.destroy().Warnings())
		},
		"sends it again when its result is lost": func(s *scenario) {
			guest := s.upMounted(plain.With(beforeInput, stopCommand))
			s.cloud.LoseResults(instanceA, 1)
			s.assertNothingLost(s.destroy(), nil)
			assert.Equal(s, []string{stopCommand}, commandsRun(guest))
		},
		"unmounts it although the instance may not be read": func(s *scenario) {
			s.upMounted(plain)
			s.deny(func(call awssim.Call) bool { return call.Action == "DescribeInstances" })
			s.assertNothingLost(s.destroy(), nil)
		},
		"sends no script when it stops the instance": func(s *scenario) {
			s.upMounted(stopping(plain))
			o := s.destroy()
			s.assertNothingLost(o, nil)
			assert.Empty(s, o.systemsManagerCalls())
		},
		"runs the command before it stops the instance": func(s *scenario) {
			guest := s.upMounted(stopping(plain).With(beforeInput, stopCommand))
			s.assertNothingLost(s.destroy(), nil)
			assert.Equal(s, []string{stopCommand}, commandsRun(guest))
		},
		"takes it from a hibernated instance with forceDetach: true": func(s *scenario) {
			s.upMounted(forcing(unmounting(plain)))
			s.cloud.HibernateInstance(instanceA)
			o := s.destroy()
			s.assertConverged(o, nil)
			s.assertSays(o.Warnings(), instanceA, "hibernated")
		},
	}
	for name, change := range map[string]func(*awssim.Region){
		"the instance is stopped":    func(cloud *awssim.Region) { cloud.StopInstance(instanceA) },
		"the instance is terminated": func(cloud *awssim.Region) { cloud.TerminateInstance(instanceA) },
		"the volume has left":        func(cloud *awssim.Region) { volumes.part(cloud, instanceA) },
	} {
		all["takes no guest step when "+name] = func(s *scenario) {
			s.upMounted(withGuestSteps(plain))
			change(s.cloud)
			o := s.destroy()
			s.assertConverged(o, nil)
			assert.Empty(s, o.systemsManagerCalls())
			assert.Empty(s, o.Warnings())
		}
	}
	for name, failure := range guestFailures {
		all["warns and stops the instance when "+name] = func(s *scenario) {
			failure.cause(s, s.upMounted(impatient(stopping(withGuestSteps(plain)))))
			o := s.destroy()
			s.assertNothingLost(o, nil)
			s.assertSays(o.Warnings(), failure.words[0])
			assert.Equal(s, []string{"StopInstances", "DetachVolume", "StartInstances"}, o.ec2Changes())
		}
		all["warns and goes on with forceDetach: true when "+name] = func(s *scenario) {
			failure.cause(s, s.upMounted(forcing(withGuestSteps(plain))))
			o := s.destroy()
			s.assertCloud(nil)
			s.assertState(o, nil)
			s.assertSays(o.Warnings(), failure.words[0])
		}
	}
	together(t, all)
}

func TestAVolumeStaysMountedUntilItsGuestLetsGo(t *testing.T) {
	guarded := impatient(withGuestSteps(volumes.on(instanceA)))
	all := cases{
		"and the error says that the command did run": func(s *scenario) {
			s.upMounted(guarded).Hold(awssim.VolumeA, openFileHolder)
			s.assertStillMounted(s.destroyFails(), beforeInput+" did run", "mounts are as they were")
			s.cloud.StopInstance(instanceA)
			s.assertNothingLost(s.destroy(), nil)
		},
		"and is mounted again when AWS refuses the detach": func(s *scenario) {
			s.upMounted(volumes.on(instanceA))
			s.refuseNext("DetachVolume", 1, "UnauthorizedOperation")
			s.assertStillMounted(s.destroyFails(), "ec2:DetachVolume", "mounts are as they were")
			s.assertNothingLost(s.destroy(), nil)
		},
		"and is mounted again when the unmount's result cannot be read": func(s *scenario) {
			s.upMounted(volumes.on(instanceA))
			s.justAfter("SendCommand", func() { s.refuseNext("GetCommandInvocation", 1, "ValidationException") })
			s.assertStillMounted(s.destroyFails(), "mounts are as they were")
			s.assertNothingLost(s.destroy(), nil)
		},
		"and a Marketplace volume until its instance is stopped": func(s *scenario) {
			s.cloud.AddVolume(awssim.VolumeSpec{ID: newVolume, Marketplace: true})
			s.cloud.StopInstance(instanceA)
			s.up(only(volume(newVolume, instanceA, "/dev/sdf")))
			s.cloud.StartInstance(instanceA)
			s.assertSays(s.destroyFails().Errors(), "Marketplace", "stop it")
			s.cloud.StopInstance(instanceA)
			s.assertNothingLost(s.destroy(), nil)
		},
		"even if its instance is impaired": func(s *scenario) {
			s.upMounted(guarded)
			s.cloud.Impair(instanceA)
			s.cloud.SetAgent(instanceA, awssim.AgentConnectionLost)
			s.assertStillMounted(s.destroyFails(), deadAgentWords...)
			s.cloud.StopInstance(instanceA)
			s.assertNothingLost(s.destroy(), nil)
		},
		"and the error hides a secret command and what it printed": func(s *scenario) {
			guest := s.upMounted(guarded.With(beforeInput, harness.Secret(secretCommand)))
			guest.OnCommand(failingWith(2, "password "+secret+" was refused"))
			o := s.destroyFails()
			s.assertStillMounted(o, beforeInput, "exit status 2")
			s.assertCommandIsSecret(o, secretCommand)
			guest.OnCommand(guest.Succeed)
			s.assertNothingLost(s.destroy(), nil)
		},
		"and a script that arrives after the run gave up does nothing": func(s *scenario) {
			guest := s.upMounted(guarded)
			s.cloud.SetAgent(instanceA, awssim.AgentUnresponsive)
			s.assertStillMounted(s.destroyFails(), deadAgentWords...)

			s.cloud.SetAgent(instanceA, awssim.AgentOnline)
			require.Eventually(s, func() bool {
				return !slices.ContainsFunc(s.cloud.Commands(), func(c awssim.Command) bool { return c.Ended.IsZero() })
			}, time.Minute, 50*time.Millisecond)
			late := s.cloud.Commands()[1]
			assert.False(s, late.Started.IsZero(), "the guest got the script")
			assert.Equal(s, []string{mountCommand}, commandsRun(guest))
			assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA))
			s.assertNothingLost(s.destroy(), nil)
		},
	}
	for name, failure := range guestFailures {
		all["when "+name] = func(s *scenario) {
			mend := failure.cause(s, s.upMounted(guarded))
			s.assertStillMounted(s.destroyFails(), failure.words...)
			mend()
			s.assertNothingLost(s.destroy(), nil)
		}
	}
	for name, resource := range map[string]harness.Resource{
		"an unmount": unmounting(volumes.on(instanceA)),
		"a stop":     stopping(volumes.on(instanceA)),
		"nothing":    volumes.on(instanceA),
	} {
		all["when the instance is hibernated and the program asks for "+name] = func(s *scenario) {
			s.upMounted(resource)
			s.cloud.HibernateInstance(instanceA)
			s.assertStillMounted(s.destroyFails(), instanceA, "hibernated", "still mounted", "forceDetach to true")
			s.cloud.StartInstance(instanceA)
			s.assertNothingLost(s.destroy(), nil)
		}
	}
	together(t, all)
}

func TestCtrlCDuringTheUnmountsOfAFailoverLeavesEveryDiskMounted(t *testing.T) {
	s := alone(t)
	disks := []string{awssim.VolumeA, awssim.VolumeB, volumes.create(s.cloud)}
	on := func(instance string) harness.Program {
		program := harness.Program{}
		for i, id := range disks {
			program[id] = volumes.at(id, instance, i).With(beforeInput, stopCommand).With(afterInput, mountCommand)
		}
		return program
	}
	guest := s.guestOn(instanceA)
	s.up(on(instanceA))
	// The last command hangs, when the other two disks are unmounted already.
	var begun atomic.Int32
	guest.OnCommand(func(ctx context.Context, _ simguest.Command) awssim.CommandResult {
		if begun.Add(1) == 3 {
			<-ctx.Done()
		}
		return awssim.CommandResult{}
	})
	s.refuseNext("DetachVolume", 1000, "IncorrectState")
	s.stopWhen(func(*harness.Result) bool { return begun.Load() == 3 }, (*harness.Process).Interrupt)
	s.upFails(on(instanceB))
	for _, id := range disks {
		assert.True(s, s.cloud.Mounted(id, instanceA), id)
	}
}
