package awssim_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

func (w *world) askStop(id string, input ec2.StopInstancesInput) string {
	input.InstanceIds = []string{id}
	return code(w.ec2.StopInstances(w.ctx, &input))
}

func (w *world) askStart(id string) string {
	return code(w.ec2.StartInstances(w.ctx, &ec2.StartInstancesInput{InstanceIds: []string{id}}))
}

// expectPower checks an instance's described state and the code of its reason, after the usual latency.
func (w *world) expectPower(id string, state types.InstanceStateName, reason string) {
	w.Helper()
	time.Sleep(latency)
	described, why := w.instance(id), ""
	if described.StateReason != nil {
		why = *described.StateReason.Code
	}
	require.Equal(w, state, described.State.Name)
	require.Equal(w, reason, why)
}

func TestStopsAndStarts(t *testing.T) {
	simulate(t, "only its reason tells a hibernated instance from a stopped one", func(w *world) {
		id, hibernate := w.AddInstance(awssim.InstanceSpec{CanHibernate: true}), ec2.StopInstancesInput{Hibernate: new(true)}
		require.Equal(w, "UnsupportedHibernationConfiguration", w.askStop(instanceA, hibernate))
		require.Empty(w, w.askStop(id, hibernate))
		w.expectPower(id, "stopped", "Client.UserInitiatedHibernate")
		require.Empty(w, w.askStop(id, ec2.StopInstancesInput{}))
		w.expectPower(id, "stopped", "Client.UserInitiatedHibernate")
		require.Empty(w, w.askStart(id))
		w.expectPower(id, "running", "")
		require.True(w, w.Boots()[0].Resumed)
	})
	simulate(t, "a stop that hangs is cured by force alone", func(w *world) {
		w.SetStuckStop(instanceA, true)
		for range 2 {
			require.Empty(w, w.askStop(instanceA, ec2.StopInstancesInput{}))
			w.expectPower(instanceA, "stopping", "Client.UserInitiatedShutdown")
		}
		require.Empty(w, w.askStop(instanceA, ec2.StopInstancesInput{Force: new(true)}))
		w.expectPower(instanceA, "stopped", "Client.UserInitiatedShutdown")
	})
	powerOff := ec2.StopInstancesInput{Force: new(true), SkipOsShutdown: new(true)}
	simulate(t, "a stop that skips the shutdown ends scripts and unmounts nothing", func(w *world) {
		w.AttachVolume(volumeA, instanceA, "/dev/sdf")
		w.Mount(volumeA, instanceA)
		var killed time.Time
		w.SetGuest(instanceA, guestFunc(func(ctx context.Context, script string) awssim.CommandResult {
			defer func() { killed = time.Now() }()
			return endless(ctx, script)
		}))
		w.expectCommand(w.send("sleep"), time.Second, "InProgress")
		asked := time.Now()
		require.Empty(w, w.askStop(instanceA, powerOff))
		synctest.Wait()
		require.Equal(w, asked, killed)
		w.expectPower(instanceA, "stopped", "Client.UserInitiatedShutdown")
		require.Empty(w, w.askStop(instanceA, powerOff))
		require.Equal(w, []awssim.PowerCut{{InstanceID: instanceA, At: asked, Forced: true, Mounted: []string{volumeA}}}, w.PowerCuts())
	})
	simulate(t, "a forced stop that skips the shutdown ends one that hangs", func(w *world) {
		w.SetStuckStop(instanceA, true)
		w.BeginStopInstance(instanceA)
		w.expectPower(instanceA, "stopping", "Client.UserInitiatedShutdown")
		require.Empty(w, w.askStop(instanceA, powerOff))
		w.expectPower(instanceA, "stopped", "Client.UserInitiatedShutdown")
	})
	simulate(t, "a dry run of a stop checks the permission alone", func(w *world) {
		dry := powerOff
		dry.DryRun = new(true)
		require.Equal(w, "DryRunOperation", w.askStop(instanceA, dry))
		w.sim.Deny("StopInstances")
		require.Equal(w, "UnauthorizedOperation", w.askStop(instanceA, dry))
		w.expectPower(instanceA, "running", "")
		require.Empty(w, w.PowerCuts())
	})
	simulate(t, "a start is refused, or falls back, and only one that works is a boot", func(w *world) {
		w.StopInstance(instanceA)
		w.RefuseStarts(instanceA, "InsufficientInstanceCapacity")
		require.Equal(w, "InsufficientInstanceCapacity", w.askStart(instanceA))
		w.RefuseStarts(instanceA, "")
		w.FailStarts(instanceA, "Client.InternalError")
		require.Empty(w, w.askStart(instanceA))
		require.Equal(w, awssim.Pending, w.InstanceState(instanceA))
		w.expectPower(instanceA, "stopped", "Client.InternalError")
		w.FailStarts(instanceA, "")
		w.AttachVolume(volumeB, instanceA, "/dev/sdf")
		require.Empty(w, w.askStart(instanceA))
		w.expectPower(instanceA, "running", "")
		require.Equal(w, []awssim.Boot{{InstanceID: instanceA, At: time.Now(), Volumes: []string{volumeB}}}, w.Boots())
	})
	simulate(t, "a persistent Spot instance starts only a while after its stop", func(w *world) {
		id := w.AddInstance(awssim.InstanceSpec{PersistentSpot: true})
		require.Equal(w, types.InstanceLifecycleTypeSpot, w.instance(id).InstanceLifecycle)
		w.StopInstance(id)
		require.Equal(w, "IncorrectSpotRequestState", w.askStart(id))
		time.Sleep(time.Minute)
		require.Empty(w, w.askStart(id))
	})
	simulate(t, "an automatic address changes with a stop, and a second interface loses it", func(w *world) {
		id := w.AddInstance(awssim.InstanceSpec{AutoPublicIP: true})
		restart := func() *string { w.StopInstance(id); w.StartInstance(id); return w.instance(id).PublicIpAddress }
		first := w.instance(id)
		require.Equal(w, "amazon", *first.NetworkInterfaces[0].Association.IpOwnerId)
		require.NotEqual(w, *first.PublicIpAddress, *restart())
		w.AttachInterface(nicA, id, 1)
		require.Nil(w, restart())
	})
	simulate(t, "an Elastic IP stays", func(w *world) {
		id := w.AddInstance(awssim.InstanceSpec{ElasticIP: true, Windows: true})
		w.StopInstance(id)
		require.Equal(w, awssim.DefaultAccount, *w.instance(id).NetworkInterfaces[0].Association.IpOwnerId)
		require.EqualValues(w, "windows", w.instance(id).Platform)
	})
}
