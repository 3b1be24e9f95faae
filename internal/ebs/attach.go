package ebs

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Settings are the parts of an attachment that change in place. Nil leaves one as AWS has it.
type Settings struct {
	DeleteOnTermination *bool
	// UsesGuest says that the program asks for guest steps, now or at the detach.
	UsesGuest bool
	// Mounts says that one of them is a mount.
	Mounts bool
}

// Attach returns when the volume is attached with the given settings. If it
// fails after the attachment may have come to exist, it returns that as well.
func (s *Service) Attach(
	ctx context.Context, join Join, settings Settings, plan attachment.Plan[Join],
) (*Attachment, error) {
	if settings.UsesGuest && plan.Intent != attachment.Replace { // which has had its Preflight
		if err := s.guests.Check(ctx, join.InstanceID); err != nil {
			return nil, err
		}
	}
	a := &attacher{observer: observer{Service: s, join: join}, settings: settings, plan: plan}
	// In a replacement, each round trip before the attach is outage.
	replaces := plan.Intent == attachment.Replace
	looksClear := replaces && a.looksClear()
	a.readInstance = s.instances.Reader(ctx, join.InstanceID, replaces && !looksClear)
	begun, err := attachment.Attach{
		Subject:        join.subject(),
		Device:         join.VolumeID,
		Intent:         plan.Intent,
		Review:         plan.Review,
		Refusals:       attachRefusals,
		LooksClear:     looksClear,
		Observe:        a.observeSettings,
		Obstacles:      a.obstacles,
		Send:           a.send,
		Adjust:         a.adjust,
		VanishedAdvice: a.vanishedAdvice,
	}.Run(ctx)
	if !begun {
		return nil, err
	}
	if a.live == nil {
		join.Device = cmp.Or(join.Device, a.picked)
		return &Attachment{Join: join, State: attachment.Attaching, IsNew: a.sent}, err
	}
	a.live.IsNew = a.sent
	if refused := mountObstacles(settings, a.volume); err == nil && refused != nil {
		err = refused[0].Err() // of an attachment that was there already
	}
	return a.live, err
}

type attacher struct {
	observer
	settings     Settings
	plan         attachment.Plan[Join]
	readInstance func() (*types.Instance, error)
	instance     *types.Instance // as last read
	picked       string          // the device, for a join that names none
	sent         bool
}

func (a *attacher) observeSettings(ctx context.Context, within time.Duration) (attachment.Sighting, error) {
	sighting, err := a.observe(ctx, within)
	want := a.settings.DeleteOnTermination
	if sighting.State == attachment.Attached && want != nil && *want != a.live.DeleteOnTermination {
		sighting.Differing = []string{"deleteOnTermination"}
	}
	return sighting, err
}

func (a *attacher) obstacles(ctx context.Context) ([]*report.Obstacle, error) {
	instance, err := a.readInstance()
	if err != nil {
		return nil, err
	}
	a.instance = instance
	found := obstacles(a.join, a.plan.Neighbours(), a.volume, instance, a.instances.Place)
	found = append(found, mountObstacles(a.settings, a.volume)...)
	return attachment.AwaitEndingHolders(ctx, a.instances, found, false), nil
}

// looksClear judges by the reads that the replacement's detach has just made.
func (a *attacher) looksClear() bool {
	a.volume = a.volumes.Latest(a.join.VolumeID, attachment.JustRead)
	a.instance = a.instances.Latest(a.join.InstanceID)
	return len(attachments(a.volume)) == 0 &&
		len(obstacles(a.join, a.plan.Neighbours(), a.volume, a.instance, a.instances.Place)) == 0
}

func (a *attacher) send(ctx context.Context) (err error) {
	if a.join.Device == "" && a.picked == "" {
		if a.picked, err = a.names.next(a.instance, a.plan.Neighbours()); err != nil {
			return err
		}
	}
	named := a.join
	named.Device = cmp.Or(named.Device, a.picked)
	a.live, a.sent = nil, true
	_, err = a.client.AttachVolume(ctx, named.attachInput())
	if err == nil {
		a.plan.Accepted(named.InGuest())
	} else if isNameTaken(err) && !report.Explain(err).MayHaveApplied {
		a.picked = "" // someone else was quicker
	}
	return err
}

func (j Join) attachInput() *ec2.AttachVolumeInput {
	input := &ec2.AttachVolumeInput{VolumeId: &j.VolumeID, InstanceId: &j.InstanceID, Device: &j.Device}
	if j.Card != nil {
		input.EbsCardIndex = new(int32(*j.Card))
	}
	return input
}

func (a *attacher) adjust(ctx context.Context) error {
	_, err := a.client.ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{
		InstanceId: &a.join.InstanceID,
		BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{{
			DeviceName: &a.live.Device,
			Ebs: &types.EbsInstanceBlockDeviceSpecification{
				VolumeId: &a.join.VolumeID, DeleteOnTermination: a.settings.DeleteOnTermination,
			},
		}},
	})
	return err
}

func (a *attacher) vanishedAdvice() string {
	if a.volume != nil && a.volume.KmsKeyId != nil {
		return "The volume is encrypted with KMS key " + *a.volume.KmsKeyId +
			". Check that the key is enabled, and that these credentials may call kms:CreateGrant and " +
			"kms:Decrypt on it."
	}
	return "Check in CloudTrail whether something else detached the volume or terminated the instance, " +
		"then run `pulumi up` again."
}
