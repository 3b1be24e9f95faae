package scenarios

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	beforeInput = "commandBeforeDetaching"
	afterInput  = "commandAfterAttaching"

	stopCommand  = "systemctl stop postgresql"
	mountCommand = `mount "$DEVICE" /data`

	openFileHolder = "process postgres (PID 812) has /data/base open"
)

func unmounting(resource harness.Resource) harness.Resource {
	return resource.With("unmountBeforeDetaching", true)
}

// unguarded says that the user sees to the unmount.
func unguarded(resource harness.Resource) harness.Resource {
	return resource.With("unmountBeforeDetaching", false)
}

// withGuestSteps gives a volume all three guest inputs.
func withGuestSteps(resource harness.Resource) harness.Resource {
	return unmounting(resource).With(beforeInput, stopCommand).With(afterInput, mountCommand)
}

func (s *scenario) guestOn(instance string) *simguest.Guest {
	return simguest.Install(s.cloud, instance)
}

// upMounted attaches VolumeA to instanceA as the resource says, and mounts it.
func (s *scenario) upMounted(resource harness.Resource) *simguest.Guest {
	s.Helper()
	guest := s.guestOn(instanceA)
	s.up(only(resource))
	s.cloud.Mount(awssim.VolumeA, instanceA)
	return guest
}

// holdUntilStopped has a process keep VolumeA open until a commandBeforeDetaching has run.
func holdUntilStopped(guest *simguest.Guest) {
	guest.Hold(awssim.VolumeA, openFileHolder)
	guest.OnCommand(func(ctx context.Context, command simguest.Command) awssim.CommandResult {
		if !command.AfterAttaching {
			guest.Hold(awssim.VolumeA, "")
		}
		return guest.Succeed(ctx, command)
	})
}

func failingWith(status int, output string) simguest.Handler {
	return func(context.Context, simguest.Command) awssim.CommandResult {
		return awssim.CommandResult{ExitCode: status, Stderr: output}
	}
}

// hangInCommand keeps the guest's commands from ending, and closes the channel when the first has begun.
func hangInCommand(guest *simguest.Guest) <-chan struct{} {
	begun := make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	guest.OnCommand(func(ctx context.Context, _ simguest.Command) awssim.CommandResult {
		begin()
		<-ctx.Done()
		return awssim.CommandResult{ExitCode: 137}
	})
	return begun
}

// commandsRun returns the texts of the user's commands that a guest has run.
func commandsRun(guest *simguest.Guest) (texts []string) {
	for _, command := range guest.Commands() {
		texts = append(texts, command.Text)
	}
	return texts
}

func (o outcome) systemsManagerCalls() []string {
	return o.actions(func(call awssim.Call) bool { return call.Service == awssim.SSM })
}

func (o outcome) scripts() []string {
	return o.actions(func(call awssim.Call) bool { return call.Action == "SendCommand" })
}

// ec2Changes returns the actions that changed something in EC2.
func (o outcome) ec2Changes() []string {
	return o.actions(func(call awssim.Call) bool { return call.Service == awssim.EC2 && call.IsWrite() && call.Applied })
}

// assertNothingLost checks that the program was reached, and that no volume left while it was mounted.
func (s *scenario) assertNothingLost(o outcome, program harness.Program) {
	s.Helper()
	s.assertConverged(o, program)
	assert.Empty(s, s.cloud.UncleanDetaches())
	for name, resource := range o.state {
		assert.NotEqual(s, true, resource.Outputs["commandPending"], name)
	}
}

// assertStillMounted checks that a failed run gave its reason, and left VolumeA in use on instanceA.
func (s *scenario) assertStillMounted(o outcome, words ...string) {
	s.Helper()
	s.assertSays(o.Errors(), words...)
	assert.Empty(s, o.ec2Changes())
	s.assertCloud(only(volumes.on(instanceA)))
	assert.True(s, s.cloud.Mounted(awssim.VolumeA, instanceA), "mounted")
	assert.Contains(s, o.state, "it")
}

// assertCommandIsSecret checks that a command is in no message and no plain state, as text or as it is sent.
func (s *scenario) assertCommandIsSecret(o outcome, command string) {
	s.Helper()
	shown := []string{o.Output, o.Statuses(), s.scene.State().Text}
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(command))} {
		assert.False(s, slices.ContainsFunc(shown, func(text string) bool { return strings.Contains(text, form) }), form)
	}
}
