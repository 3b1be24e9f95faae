package eni

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Settings are the parts of an attachment that change in place. Nil leaves one as AWS has it.
type Settings struct {
	DeleteOnTermination *bool
	Express, ExpressUDP *bool
	QueueCount          *int
	// UsesGuest says that the program asks for guest steps, now or at the detach.
	UsesGuest bool
}

// Attach returns when the interface is attached with the given settings. If it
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
		Subject:    join.subject(),
		Device:     join.InterfaceID,
		Intent:     plan.Intent,
		Review:     plan.Review,
		Refusals:   attachRefusals,
		LooksClear: looksClear,
		Observe:    a.observeSettings,
		Obstacles:  a.obstacles,
		Send:       a.send,
		Adjust:     a.adjust,
		VanishedAdvice: func() string {
			return "Check in CloudTrail whether something else detached the interface or terminated the instance, " +
				"then run `pulumi up` again."
		},
	}.Run(ctx)
	if !begun {
		return nil, err
	}
	if a.live == nil {
		return &Attachment{Join: join, ID: a.expected, Status: attachment.Attaching, IsNew: a.sent}, err
	}
	a.live.IsNew = a.sent
	return a.live, err
}

type attacher struct {
	observer
	settings     Settings
	plan         attachment.Plan[Join]
	readInstance func() (*types.Instance, error)
	sent         bool
}

// A change is one call that brings a setting in line.
type change struct {
	setting string
	write   func(context.Context) error
}

// changes lists what differs in the last observation. The queue count comes
// first because it may be refused, and then nothing else should have changed.
func (a *attacher) changes() []change {
	var due []change
	if want := a.settings.QueueCount; want != nil && *want != aws.ToInt(a.live.QueueCount) {
		due = append(due, change{"enaQueueCount", a.writeQueueCount})
	}
	if differs(a.settings.Express, a.live.Express) || differs(a.settings.ExpressUDP, a.live.ExpressUDP) {
		due = append(due, change{"enaSrdSpecification", func(ctx context.Context) error {
			return a.modify(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
				EnaSrdSpecification: a.settings.express(a.live),
			})
		}})
	}
	if differs(a.settings.DeleteOnTermination, a.live.DeleteOnTermination) {
		due = append(due, change{"deleteOnTermination", func(ctx context.Context) error {
			return a.modify(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
				Attachment: &types.NetworkInterfaceAttachmentChanges{
					AttachmentId: &a.live.ID, DeleteOnTermination: a.settings.DeleteOnTermination,
				},
			})
		}})
	}
	return due
}

func differs(want *bool, have bool) bool { return want != nil && *want != have }

func (a *attacher) observeSettings(ctx context.Context, within time.Duration) (attachment.Sighting, error) {
	sighting, err := a.observe(ctx, within)
	if sighting.State == attachment.Attached {
		for _, due := range a.changes() {
			sighting.Differing = append(sighting.Differing, due.setting)
		}
	}
	return sighting, err
}

func (a *attacher) obstacles(ctx context.Context) ([]*report.Obstacle, error) {
	instance, err := a.readInstance()
	if err != nil {
		return nil, err
	}
	found := obstacles(a.join, a.plan.Neighbours(), a.described, instance, a.instances.Place)
	return attachment.AwaitEndingHolders(ctx, a.instances, found, false), nil
}

// looksClear judges by the reads that the replacement's detach has just made.
func (a *attacher) looksClear() bool {
	a.described = a.interfaces.Latest(a.join.InterfaceID, attachment.JustRead)
	instance := a.instances.Latest(a.join.InstanceID)
	return len(obstacles(a.join, a.plan.Neighbours(), a.described, instance, a.instances.Place)) == 0
}

func (a *attacher) send(ctx context.Context) error {
	a.live, a.sent = nil, true
	input := a.join.attachInput()
	input.EnaQueueCount, input.EnaSrdSpecification = narrow(a.settings.QueueCount), a.settings.express(&Attachment{})
	answer, err := a.client.AttachNetworkInterface(ctx, input)
	if err == nil {
		a.expected = aws.ToString(answer.AttachmentId)
		a.plan.Accepted((&Attachment{Join: a.join, MAC: aws.ToString(a.described.MacAddress)}).InGuest())
	}
	return err
}

func (j Join) attachInput() *ec2.AttachNetworkInterfaceInput {
	return &ec2.AttachNetworkInterfaceInput{
		NetworkInterfaceId: &j.InterfaceID,
		InstanceId:         &j.InstanceID,
		NetworkCardIndex:   narrow(&j.Card),
		DeviceIndex:        narrow(&j.Index),
	}
}

func (a *attacher) adjust(ctx context.Context) error {
	for _, due := range a.changes() {
		if err := due.write(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *attacher) writeQueueCount(ctx context.Context) error {
	instance, err := a.instances.Read(ctx, a.join.InstanceID, 0)
	if err != nil {
		return err
	}
	if instances.State(instance) == types.InstanceStateNameRunning {
		return &report.Problem{
			Cause: "enaQueueCount changes only while the instance is stopped, and " +
				a.join.InstanceID + " is running",
			Advice: "Stop the instance and run `pulumi up` again, or remove enaQueueCount.",
		}
	}
	return a.modify(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
		Attachment: &types.NetworkInterfaceAttachmentChanges{
			AttachmentId: &a.live.ID, EnaQueueCount: narrow(a.settings.QueueCount),
		},
	})
}

func (a *attacher) modify(ctx context.Context, input *ec2.ModifyNetworkInterfaceAttributeInput) error {
	input.NetworkInterfaceId = &a.join.InterfaceID
	_, err := a.client.ModifyNetworkInterfaceAttribute(ctx, input)
	return err
}

// express returns the ENA Express settings to send. AWS takes both at once, so
// one that was left out keeps its live value, as far as UDP's need for Express allows.
func (s Settings) express(live *Attachment) *types.EnaSrdSpecification {
	if s.Express == nil && s.ExpressUDP == nil {
		return nil
	}
	enabled := cmp.Or(s.Express, new(live.Express || aws.ToBool(s.ExpressUDP)))
	return &types.EnaSrdSpecification{
		EnaSrdEnabled: enabled,
		EnaSrdUdpSpecification: &types.EnaSrdUdpSpecification{
			EnaSrdUdpEnabled: cmp.Or(s.ExpressUDP, new(live.ExpressUDP && *enabled)),
		},
	}
}

func narrow(number *int) *int32 {
	if number == nil {
		return nil
	}
	return new(int32(*number))
}
