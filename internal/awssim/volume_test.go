package awssim_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

func TestAttachVolumeAnswers(t *testing.T) {
	for _, c := range []struct {
		name         string
		volume       awssim.VolumeSpec
		instance     awssim.InstanceSpec
		device       string
		now, in1Hour string
	}{
		{name: "volume creating", volume: awssim.VolumeSpec{CreatingFor: time.Minute}, now: "IncorrectState"},
		{name: "volume not visible yet", volume: awssim.VolumeSpec{InvisibleFor: time.Minute}, now: "InvalidVolume.NotFound"},
		{name: "volume being modified", volume: awssim.VolumeSpec{ModifyingFor: time.Minute}, now: "OperationNotPermitted"},
		{name: "instance pending", instance: awssim.InstanceSpec{PendingFor: time.Minute}, now: "IncorrectState"},
		{name: "instance not visible yet", instance: awssim.InstanceSpec{InvisibleFor: time.Minute}, now: "InvalidInstanceID.NotFound"},
		{name: "instance stopped", instance: awssim.InstanceSpec{State: awssim.Stopped}, in1Hour: "VolumeInUse"},
		{name: "instance terminated", instance: awssim.InstanceSpec{State: awssim.Terminated}, now: "IncorrectState", in1Hour: "IncorrectState"},
		{name: "instance full", instance: awssim.InstanceSpec{MaxVolumes: 1}, now: "AttachmentLimitExceeded", in1Hour: "AttachmentLimitExceeded"},
		{name: "other zone", volume: awssim.VolumeSpec{Zone: "us-east-1b"}, now: "InvalidVolume.ZoneMismatch", in1Hour: "InvalidVolume.ZoneMismatch"},
		{name: "key revoked", volume: awssim.VolumeSpec{KeyRevoked: true}, now: "CustomerKeyHasBeenRevoked", in1Hour: "CustomerKeyHasBeenRevoked"},
		{name: "key unusable, so each attach vanishes", volume: awssim.VolumeSpec{KeyUnusable: true}},
		{name: "held by AWS", volume: awssim.VolumeSpec{ManagedBy: "ecs.amazonaws.com"}, now: "VolumeInUse", in1Hour: "VolumeInUse"},
		{name: "slot of the root volume", device: "/dev/sda1", now: "InvalidParameterValue", in1Hour: "InvalidParameterValue"},
		{name: "a numbered name", device: "/dev/sdi1", now: "InvalidParameterValue", in1Hour: "InvalidParameterValue"},
		{name: "Marketplace, running", volume: awssim.VolumeSpec{Marketplace: true}, now: "IncorrectInstanceState", in1Hour: "IncorrectInstanceState"},
		{name: "Marketplace, stopped", volume: awssim.VolumeSpec{Marketplace: true}, instance: awssim.InstanceSpec{State: awssim.Stopped}, in1Hour: "VolumeInUse"},
		{name: "no device name", device: "/dev/nvme1n1", now: "InvalidParameterValue", in1Hour: "InvalidParameterValue"},
	} {
		simulate(t, c.name, func(w *world) {
			volume, instance, device := w.AddVolume(c.volume), w.AddInstance(c.instance), c.device
			if device == "" {
				device = "/dev/xvddx"
			}
			require.Equal(w, c.now, w.attach(volume, instance, device))
			time.Sleep(time.Hour)
			require.Equal(w, c.in1Hour, w.attach(volume, instance, device))
		})
	}
}

func TestVolumes(t *testing.T) {
	simulate(t, "xvdf is accepted beside sdf", func(w *world) {
		w.AttachVolume(volumeA, instanceA, "/dev/sdf")
		require.Empty(w, w.attach(volumeB, instanceA, "/dev/xvdf"))
	})
	simulate(t, "attach and detach take their time", func(w *world) {
		start := time.Now()
		require.Empty(w, w.attach(volumeA, instanceA, "/dev/sdf"))
		w.expectVolume(volumeA, "attaching")
		require.Equal(w, "IncorrectState", w.detach(volumeA, instanceA, false))
		time.Sleep(time.Minute)
		w.expectVolume(volumeA, "attached")
		require.Equal(w, "InvalidAttachment.NotFound", w.detach(volumeA, instanceB, false))

		require.Empty(w, w.detach(volumeA, instanceA, false))
		w.expectVolume(volumeA, "detaching")
		require.Equal(w, "VolumeInUse", w.attach(volumeA, instanceA, "/dev/sdg"))
		require.Equal(w, "InvalidParameterValue", w.attach(volumeB, instanceA, "sdf"))
		time.Sleep(latency)
		require.Equal(w, types.VolumeStateAvailable, w.volume(volumeA).State)
		require.Equal(w, "IncorrectState", w.detach(volumeA, instanceA, false))

		transitions := w.sim.Transitions()
		require.Len(w, transitions, 2)
		require.Equal(w, latency, transitions[0].End.Sub(start), "the end is when it happened, not when it was seen")
	})

	for name, release := range map[string]func(*world){
		"unmounted": func(w *world) { w.Unmount(volumeA, instanceA) },
		"stopped":   func(w *world) { w.StopInstance(instanceA) },
		"forced": func(w *world) {
			require.Empty(w, w.detach(volumeA, instanceA, true))
			require.Equal(w, []awssim.ForcedDetach{{
				ID: volumeA, InstanceID: instanceA, At: time.Now(), Waited: time.Hour, State: awssim.Busy, Mounted: true,
			}}, w.ForcedDetaches())
		},
	} {
		simulate(t, "a mounted volume is busy until "+name, func(w *world) {
			w.AttachVolume(volumeA, instanceA, "/dev/sdf")
			w.SetXen(instanceA)
			w.Mount(volumeA, instanceA)
			require.Empty(w, w.detach(volumeA, instanceA, false))
			time.Sleep(time.Hour)
			w.expectVolume(volumeA, "busy")
			release(w)
			time.Sleep(latency)
			w.expectVolume(volumeA)
		})
	}

	simulate(t, "a stuck attach can be forced off, or released", func(w *world) {
		w.SetStuckAttach(volumeA, true)
		for _, end := range []func(){func() { w.detach(volumeA, instanceA, true) }, func() { w.SetStuckAttach(volumeA, false) }} {
			require.Empty(w, w.attach(volumeA, instanceA, "/dev/sdf"))
			time.Sleep(time.Hour)
			w.expectVolume(volumeA, "attaching")
			end()
			time.Sleep(latency)
		}
		w.expectVolume(volumeA, "attached")
	})

	simulate(t, "Multi-Attach entries come and go alone", func(w *world) {
		w.AttachVolume(awssim.VolumeMultiAttach, instanceA, "/dev/sdf")
		w.AttachVolume(awssim.VolumeMultiAttach, instanceB, "/dev/sdf")
		require.Equal(w, "MissingParameter", w.detach(awssim.VolumeMultiAttach, "", false))
		require.Empty(w, w.detach(awssim.VolumeMultiAttach, instanceA, false))
		time.Sleep(latency)
		require.Equal(w, types.VolumeStateInUse, w.volume(awssim.VolumeMultiAttach).State)
		require.Equal(w, []awssim.VolumeAttachment{
			{VolumeID: awssim.VolumeMultiAttach, InstanceID: instanceB, Device: "/dev/sdf", State: awssim.Attached},
		}, w.AllVolumeAttachments())
	})

	simulate(t, "an entry that AWS manages has no instance or device", func(w *world) {
		entry := w.volume(w.AddVolume(awssim.VolumeSpec{ManagedBy: "ecs.amazonaws.com"})).Attachments[0]
		require.Nil(w, entry.InstanceId)
		require.Nil(w, entry.Device)
		require.Equal(w, "ecs.amazonaws.com", *entry.InstanceOwningService)
	})

	simulate(t, "the root volume leaves only a stopped instance", func(w *world) {
		root := w.Instance(instanceA).RootVolumeID
		require.Equal(w, "IncorrectState", w.detach(root, instanceA, true))
		w.StopInstance(instanceA)
		require.Empty(w, w.detach(root, instanceA, false))
	})

	simulate(t, "an omitted DeleteOnTermination means true", func(w *world) {
		w.AttachVolume(volumeA, instanceA, "/dev/sdf")
		for _, value := range []*bool{new(true), new(false), nil} {
			ok(w.ec2.ModifyInstanceAttribute(w.ctx, &ec2.ModifyInstanceAttributeInput{
				InstanceId: new(instanceA),
				BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{{
					DeviceName: new("/dev/sdf"),
					Ebs:        &types.EbsInstanceBlockDeviceSpecification{VolumeId: new(volumeA), DeleteOnTermination: value},
				}},
			}))
			require.Equal(w, value == nil || *value, *w.volume(volumeA).Attachments[0].DeleteOnTermination)
		}
	})

	simulate(t, "the EBS card must exist", func(w *world) {
		input := &ec2.AttachVolumeInput{VolumeId: new(volumeA), InstanceId: new(instanceA), Device: new("sdf"), EbsCardIndex: new(int32(1))}
		require.Equal(w, "InvalidParameterValue", code(w.ec2.AttachVolume(w.ctx, input)))
		input.InstanceId = new(w.AddInstance(awssim.InstanceSpec{EBSCards: 2}))
		ok(w.ec2.AttachVolume(w.ctx, input))
		require.EqualValues(w, 1, *w.volume(volumeA).Attachments[0].EbsCardIndex)
	})

	simulate(t, "an impossible arrangement panics, or fails under Try", func(w *world) {
		arrange := func() { w.AttachVolume(volumeA, awssim.InstanceOtherZone, "/dev/sdf") }
		require.Panics(w, arrange)
		require.ErrorContains(w, awssim.Try(arrange), "ZoneMismatch")
		require.NoError(w, awssim.Try(func() { w.AttachVolume(volumeA, instanceA, "/dev/sdf") }))
	})
}

func TestVolumeOrigin(t *testing.T) {
	simulate(t, "a copy names its source, and an old volume its age", func(w *world) {
		const age = 30 * 24 * time.Hour
		old := w.volume(w.AddVolume(awssim.VolumeSpec{SourceVolume: volumeA, Age: age}))
		require.Equal(w, new(volumeA), old.SourceVolumeId)
		require.Equal(w, age, time.Since(*old.CreateTime))
		require.Nil(w, w.volume(volumeA).SourceVolumeId)
		require.Zero(w, time.Since(*w.volume(volumeA).CreateTime))
	})
}
