package guest_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

func TestAbsentAgent(t *testing.T) {
	for name, state := range map[string]awssim.AgentState{
		"unregistered": awssim.AgentUnregistered, "lost": awssim.AgentConnectionLost, "silent": awssim.AgentUnresponsive,
	} {
		for _, offset := range []time.Duration{0, -time.Second, -10 * time.Minute, time.Hour} {
			run(t, fmt.Sprintf("%s, back too late with its clock off by %s", name, offset), func(t *testing.T, w *world) {
				w.os.SetClockOffset(offset)
				w.cloud.SetAgent(disk.InstanceID, state)
				requireSays(t, w.release(), "did not answer within 1m0s")
				assert.InDelta(t, 62, w.elapsed().Seconds(), 3)

				w.cloud.SetAgent(disk.InstanceID, awssim.AgentOnline)
				time.Sleep(time.Second)
				assert.Empty(t, w.os.Commands())
				assert.True(t, w.mounted())
			})
		}
		run(t, name+", a command after attaching waits for it and runs once", func(t *testing.T, w *world) {
			w.cloud.SetAgent(disk.InstanceID, state)
			time.AfterFunc(200*time.Second, func() { w.cloud.SetAgent(disk.InstanceID, awssim.AgentOnline) })
			require.NoError(t, arrive(w.ctx, w.Service, disk, mountIt))
			assert.Len(t, w.os.Commands(), 1)
			assert.Contains(t, w.shown(), "check the SSM agent")
		})
	}
	run(t, "one that was never there is refused within seconds, unless the program expects it", func(t *testing.T, w *world) {
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentUnregistered)
		err := depart(w.ctx, w.Service, disk, guest.Departure{Unmount: true, Grace: time.Minute})
		requireSays(t, err, "no SSM agent online", "did not run")
		assert.Less(t, w.elapsed(), 4*time.Second)
	})
	run(t, "a dead one whose command reads InProgress gets only the grace time", func(t *testing.T, w *world) {
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentUnresponsive)
		err := depart(w.ctx, w.Service, disk, guest.Departure{Unmount: true, Grace: 10 * time.Second})
		requireSays(t, err, "did not answer within 10s")
		assert.Equal(t, awssim.CommandInProgress, w.cloud.Commands()[0].Status)
		assert.InDelta(t, 11.5, w.elapsed().Seconds(), 1.5)
	})
	run(t, "all the disks of a dead instance share one grace time", func(t *testing.T, w *world) {
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentUnresponsive)
		var all sync.WaitGroup
		for _, letter := range "ghijk" {
			added := w.addDisk(disk.InstanceID, "/dev/sd"+string(letter))
			all.Go(func() { assert.ErrorContains(t, depart(w.ctx, w.Service, added, stopAndUnmount), "did not answer") })
		}
		all.Wait()
		assert.Less(t, w.elapsed(), 70*time.Second)
	})
	run(t, "one that is lost during a command ends the wait", func(t *testing.T, w *world) {
		w.commandsTake(time.Hour)
		time.AfterFunc(2*time.Minute, func() { w.cloud.SetAgent(disk.InstanceID, awssim.AgentConnectionLost) })
		requireSays(t, w.release(), "did not answer", "may have run")
		assert.Less(t, w.elapsed(), 4*time.Minute)
	})
}

func TestTiming(t *testing.T) {
	run(t, "no grace time still lets a healthy agent start, and take its time", func(t *testing.T, w *world) {
		w.sim.SetLatencies(awssim.Latencies{Command: 6 * time.Second})
		w.commandsTake(8 * time.Minute)
		require.NoError(t, depart(w.ctx, w.Service, disk, guest.Departure{Command: stopAndUnmount.Command, Unmount: true}))
		assert.Len(t, w.os.Commands(), 1)
		assert.Contains(t, w.shown(), "running commandBeforeDetaching and the unmount")
	})
	for _, offset := range []time.Duration{-24 * time.Hour, -5 * time.Second, 30 * time.Minute} {
		run(t, fmt.Sprintf("a clock that is off by %s costs one more command", offset), func(t *testing.T, w *world) {
			w.os.SetClockOffset(offset)
			require.NoError(t, w.release())
			require.NoError(t, arrive(w.ctx, w.Service, disk, mountIt))
			assert.Len(t, w.os.Commands(), 2)
			assert.Len(t, w.cloud.Commands(), 3)
		})
	}
	run(t, "a call that is held up past its window is sent again", func(t *testing.T, w *world) {
		w.sim.FaultNext("SendCommand", 1, awssim.Fault{Delay: 25 * time.Second})
		require.NoError(t, depart(w.ctx, w.Service, disk, guest.Departure{Unmount: true}))
		assert.False(t, w.mounted())
	})
	run(t, "a cancel ends the command, so that the next run need not wait", func(t *testing.T, w *world) {
		w.commandsTake(time.Hour)
		ctx, cancel := context.WithCancel(w.ctx)
		time.AfterFunc(5*time.Second, cancel)
		err := arrive(ctx, w.Service, disk, mountIt)
		require.ErrorIs(t, err, context.Canceled)
		requireSays(t, err, "running commandAfterAttaching", "may have run")

		w.os.OnCommand(w.os.Succeed)
		require.NoError(t, arrive(w.ctx, w.newProcess(), disk, mountIt))
		assert.Less(t, w.elapsed(), 10*time.Second)
	})
	run(t, "a command that outlasts the deadline is not followed by the unmount", func(t *testing.T, w *world) {
		w.commandsTake(deadline + 3*time.Second)
		require.ErrorIs(t, w.release(), context.DeadlineExceeded)
		time.Sleep(time.Minute)
		assert.True(t, w.mounted())
	})
}

func TestWithdrawal(t *testing.T) {
	run(t, "a read that fails while the unmount runs ends with the disk mounted again", func(t *testing.T, w *world) {
		require.NoError(t, arrive(w.ctx, w.Service, disk, mountIt))
		w.sim.FaultNext("GetCommandInvocation", 1, awssim.Fault{Error: &awssim.Error{Code: "ValidationException"}})
		job := release(w.ctx, w.Service, disk, guest.Departure{Unmount: true})
		require.Error(t, job.Err)
		require.False(t, w.mounted())
		assert.Contains(t, withdraw(w.Service, job), "mounts are as they were")
		assert.True(t, w.mounted())
	})
	run(t, "one that cannot be delivered says where the disk is", func(t *testing.T, w *world) {
		job := release(w.ctx, w.Service, disk, stopAndUnmount)
		require.NoError(t, job.Err)
		w.cloud.SetAgent(disk.InstanceID, awssim.AgentUnresponsive)
		assert.Contains(t, withdraw(w.Service, job), "hidden in /dev/.awsattach/"+disk.ID)
	})
}

func TestRepeatsAndTurns(t *testing.T) {
	run(t, "a script whose result is lost is sent again, and its command runs once", func(t *testing.T, w *world) {
		w.cloud.LoseResults(disk.InstanceID, 1)
		require.NoError(t, w.release())
		assert.Len(t, w.cloud.Commands(), 2)
		assert.Len(t, w.os.Commands(), 1)
	})
	run(t, "one whose results are all lost is not said not to have run", func(t *testing.T, w *world) {
		w.cloud.LoseResults(disk.InstanceID, 100)
		err := w.release()
		requireSays(t, err, "Undeliverable", "may have run")
		assert.NotContains(t, err.Error(), "did not run")
	})
	run(t, "the disks of one host leave by one script, and all stay if one is held", func(t *testing.T, w *world) {
		w.os.Hold(disk.ID, "process tail (PID 9) has /data/log open")
		group := []*guest.Leaver{{Context: w.ctx, Device: disk, Departure: stopAndUnmount}}
		for _, letter := range "ghijklm" {
			added := w.addDisk(disk.InstanceID, "/dev/sd"+string(letter))
			w.cloud.Mount(added.ID, added.InstanceID)
			group = append(group, &guest.Leaver{Context: w.ctx, Device: added, Departure: stopAndUnmount})
		}
		w.Release(group)
		for _, l := range group {
			assert.ErrorContains(t, l.Err, "PID 9")
			assert.Contains(t, l.Aftermath, "All 8 disks stay")
			assert.True(t, w.cloud.Mounted(l.ID, l.InstanceID))
		}
		assert.Len(t, w.cloud.Commands(), 1)
	})
	run(t, "a bare unmount does not wait for another disk's command", func(t *testing.T, w *world) {
		w.commandsTake(5 * time.Minute)
		var slow sync.WaitGroup
		defer slow.Wait()
		other := w.addDisk(disk.InstanceID, "/dev/sdg")
		slow.Go(func() { assert.NoError(t, arrive(w.ctx, w.Service, other, mountIt)) })
		time.Sleep(time.Second)
		require.NoError(t, depart(w.ctx, w.Service, disk, guest.Departure{Unmount: true}))
		assert.Less(t, w.elapsed(), 3*time.Second)
	})
	run(t, "a command whose reply was lost runs once", func(t *testing.T, w *world) {
		w.commandsTake(90 * time.Second)
		w.sim.FaultNext("SendCommand", 1, awssim.Fault{LoseReply: true})
		require.NoError(t, w.release())
		assert.Greater(t, len(w.cloud.Commands()), 1)
		assert.Len(t, w.os.Commands(), 1)
	})
	run(t, "steps on one instance take turns, whatever their process and grace time", func(t *testing.T, w *world) {
		var running atomic.Int32
		w.os.OnCommand(func(context.Context, simguest.Command) awssim.CommandResult {
			assert.EqualValues(t, 1, running.Add(1))
			time.Sleep(70 * time.Second)
			running.Add(-1)
			return awssim.CommandResult{}
		})
		var all sync.WaitGroup
		for i, process := range []*guest.Service{w.Service, w.Service, w.Service, w.newProcess(), w.newProcess()} {
			added := w.addDisk(disk.InstanceID, fmt.Sprintf("/dev/sd%c", 'g'+i))
			all.Go(func() { assert.NoError(t, depart(w.ctx, process, added, guest.Departure{Command: mountIt})) })
		}
		all.Wait()
		assert.Len(t, w.os.Commands(), 5)
	})
	run(t, "a fleet shares its reads", func(t *testing.T, w *world) {
		const size = 100
		w.sim.Configure(func(o *awssim.Options) { o.RateLimit, o.Latencies.Command = 1, 2*time.Second })
		var all sync.WaitGroup
		for range size {
			added := w.addDisk(w.cloud.AddInstance(awssim.InstanceSpec{}), "/dev/sdf")
			simguest.Install(w.cloud, added.InstanceID)
			all.Go(func() {
				assert.NoError(t, w.prove(added.InstanceID))
				assert.NoError(t, depart(w.ctx, w.Service, added, stopAndUnmount))
			})
		}
		all.Wait()
		assert.LessOrEqual(t, len(w.sim.Calls("DescribeInstanceInformation")), 3)
		assert.Less(t, len(w.sim.Calls("GetCommandInvocation")), 4*size)
		assert.Less(t, len(w.sim.Calls("SendCommand")), size*3/2)
	})
}
