package guest_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

func TestSteps(t *testing.T) {
	run(t, "a release and a mount cost one command each, and two permissions", func(t *testing.T, w *world) {
		w.sim.Deny("DescribeInstanceInformation")
		require.NoError(t, w.release())
		assert.False(t, w.mounted())
		require.NoError(t, arrive(w.ctx, w.Service, disk, mountIt))
		assert.True(t, w.mounted())

		assert.Equal(t, []simguest.Command{
			{Text: stopAndUnmount.Command.Text, Device: "/dev/nvme1n1", VolumeID: disk.ID},
			{Text: mountIt.Text, Device: "/dev/nvme1n1", VolumeID: disk.ID, AfterAttaching: true},
		}, w.os.Commands())
		assert.Len(t, w.sim.Calls("SendCommand"), 2)
		assert.LessOrEqual(t, len(w.sim.Calls()), 7)
		assert.Less(t, w.elapsed(), 10*roundTrip)
	})
	run(t, "a command alone unmounts nothing", func(t *testing.T, w *world) {
		require.NoError(t, depart(w.ctx, w.Service, disk, guest.Departure{Command: stopAndUnmount.Command}))
		assert.Len(t, w.os.Commands(), 1)
		assert.True(t, w.mounted())
	})
	run(t, "the end of a command is noticed in about 0.3 s", func(t *testing.T, w *world) {
		w.commandsTake(4 * time.Second)
		require.NoError(t, w.release())
		assert.Less(t, time.Since(w.cloud.Commands()[0].Ended), 350*time.Millisecond)
	})
	run(t, "a holder is named, with what did run and the way out", func(t *testing.T, w *world) {
		w.os.Hold(disk.ID, "process postgres (PID 812) has /data/base open")
		requireSays(t, w.release(), "postgres (PID 812)", "commandBeforeDetaching did run", "mounts are as they were",
			"Release it, by hand or in commandBeforeDetaching")
		assert.True(t, w.mounted())
	})
	run(t, "a failed command shows its status and last lines, and stops the unmount", func(t *testing.T, w *world) {
		w.commandsReturn(awssim.CommandResult{ExitCode: 5, Stdout: strings.Repeat("noise\n", 9000), Stderr: "no\x1b unit"})
		requireSays(t, w.release(), "exit status 5", "the unmount did not run", "noise\n    no unit")
		assert.True(t, w.mounted())
	})
	run(t, "a secret command's output stays on the instance", func(t *testing.T, w *world) {
		w.commandsReturn(awssim.CommandResult{ExitCode: 1, Stderr: "bad key hunter2"})
		err := arrive(w.ctx, w.Service, disk, guest.Command{Text: "unlock hunter2", Secret: true})
		requireSays(t, err, "exit status 1", "sudo cat /run/awsattach/"+disk.ID+"-after-attaching.log")
		assert.NotContains(t, err.Error()+w.shown()+w.cloud.Commands()[0].Result.Stdout, "hunter2")
	})
	run(t, "a disk that the guest cannot find counts as in use", func(t *testing.T, w *world) {
		w.os.HideDisk(disk.ID, true)
		requireSays(t, w.release(), "shows no disk", "did not run")
		assert.Empty(t, w.os.Commands())
	})
	run(t, "a command waits for its disk to appear", func(t *testing.T, w *world) {
		w.os.HideDisk(disk.ID, true)
		time.AfterFunc(20*time.Second, func() { w.os.HideDisk(disk.ID, false) })
		require.NoError(t, arrive(w.ctx, w.Service, disk, mountIt))
	})
	run(t, "one that is sent ahead of a slow attach waits as long as that does", func(t *testing.T, w *world) {
		w.os.HideDisk(disk.ID, true)
		attached := make(chan struct{})
		time.AfterFunc(3*time.Minute, func() { close(attached) })
		time.AfterFunc(3*time.Minute+30*time.Second, func() { w.os.HideDisk(disk.ID, false) })
		arriver := &guest.Arriver{Context: w.ctx, Device: disk, Arrival: guest.Arrival{Command: mountIt}, Attached: attached}
		w.Arrive([]*guest.Arriver{arriver})
		require.NoError(t, arriver.Err)
		assert.Len(t, w.os.Commands(), 1)
	})
	for name, stdout := range map[string]string{"silence": "", "another step's result": "result OTHER ok\n"} {
		run(t, "exit status 0 with "+name+" is no success", func(t *testing.T, w *world) {
			w.cloud.SetGuest(disk.InstanceID, fixedGuest{Stdout: stdout, Stderr: "sh: awk: not found\n"})
			requireSays(t, w.release(), "without a result", "awk: not found", "may have run")
		})
	}
	for _, action := range []string{"SendCommand", "GetCommandInvocation"} {
		run(t, "without permission for "+action+" nothing runs", func(t *testing.T, w *world) {
			w.sim.Deny(action)
			requireSays(t, w.release(), "did not run", "Allow ssm:"+action)
			assert.Empty(t, w.cloud.Commands())
		})
	}
}

func TestCommandText(t *testing.T) {
	const awkward = "echo 'a' \"$(id)\" {{ x }} {{ssm:/key}} é\ncat <<'END'\n\t\\n\nEND"
	for name, c := range map[string]struct{ typed, run string }{
		"quotes and braces arrive as written": {awkward, awkward},
		"CRLF becomes LF":                     {"a\r\nb\r\n", "a\nb\n"},
		"a #! line moves to the front":        {"\n  #!/bin/bash\n  a\n", "#!/bin/bash\n  a\n"},
	} {
		run(t, name, func(t *testing.T, w *world) {
			require.NoError(t, arrive(w.ctx, w.Service, disk, guest.Command{Text: c.typed}))
			assert.Equal(t, c.run, w.os.Commands()[0].Text)
		})
	}
	run(t, "the longest fits a document", func(t *testing.T, w *world) {
		longest := guest.Departure{Command: guest.Command{Text: strings.Repeat("{", guest.MaxCommandBytes)}, Unmount: true}
		require.NoError(t, depart(w.ctx, w.Service, disk, longest))
		onWire, err := json.Marshal(w.cloud.Commands()[0].Script)
		require.NoError(t, err)
		assert.Less(t, len(onWire), 95_000, "the document's own text needs room too")
		assert.NotContains(t, string(onWire), "{{")
	})
}

func TestProve(t *testing.T) {
	run(t, "waits for a new instance's agent", func(t *testing.T, w *world) {
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentUnregistered)
		time.AfterFunc(90*time.Second, func() { w.cloud.SetAgent(disk.InstanceID, awssim.AgentOnline) })
		require.NoError(t, w.prove(disk.InstanceID))
		assert.InDelta(t, 92, w.elapsed().Seconds(), 2)
		assert.Contains(t, w.shown(), "check the SSM agent")
		assert.Len(t, w.cloud.Commands(), 1)
		assert.Empty(t, w.os.Commands())
	})
	run(t, "finds out an agent that reads online and runs nothing", func(t *testing.T, w *world) {
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentUnresponsive)
		requireSays(t, w.prove(disk.InstanceID), "did not answer within 1m0s")
		assert.InDelta(t, 61, w.elapsed().Seconds(), 2)
	})
	run(t, "finds out a guest that cannot write", func(t *testing.T, w *world) {
		w.cloud.SetGuest(disk.InstanceID, fixedGuest{ExitCode: 1, Stderr: "No space left on device"})
		requireSays(t, w.prove(disk.InstanceID), "No space left on device", "root disk")
	})
	run(t, "blames only the host for which commands are denied", func(t *testing.T, w *world) {
		denied := w.cloud.AddInstance(awssim.InstanceSpec{})
		w.sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
			if call.Action == "SendCommand" && call.Mentions(denied) {
				fault.Error = &awssim.Error{Code: "AccessDeniedException", Message: "not authorized"}
			}
			return fault
		})
		var both sync.WaitGroup
		both.Go(func() { assert.ErrorContains(t, w.prove(denied), "ssm:SendCommand") })
		both.Go(func() { assert.NoError(t, w.prove(disk.InstanceID)) })
		both.Wait()
	})
	run(t, "gives up with advice", func(t *testing.T, w *world) {
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentConnectionLost)
		requireSays(t, w.prove(disk.InstanceID), "ConnectionLost after 5m0s", "AmazonSSMManagedInstanceCore")
	})
	run(t, "goes on without permission to look", func(t *testing.T, w *world) {
		w.sim.Deny("DescribeInstanceInformation")
		require.NoError(t, w.prove(disk.InstanceID))
	})
}
