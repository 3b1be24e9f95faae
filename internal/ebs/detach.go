package ebs

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// usualDetach is the age past which a detach is probably held up by the guest.
const usualDetach = 20 * time.Second

// Detach returns when the join is gone. Recorded is the state that the stack last saw.
func (s *Service) Detach(ctx context.Context, join Join, recorded string, policy Policy, removal attachment.Removal) error {
	hold, err := s.instances.Hold(ctx, join.InstanceID, policy.start && !removal.IsFenced)
	if err != nil {
		return err
	}
	defer hold.Release()

	d := s.newDetacher(join, policy, removal)
	d.exit.Hold = hold
	detach := attachment.Detach{
		Device:      join.VolumeID,
		Subject:     join.subject(),
		Recorded:    recorded,
		Grace:       policy.step.Grace,
		Refusals:    detachRefusals,
		Observe:     d.observe,
		Send:        d.send,
		Sent:        d.exit.Sent,
		ForceReason: d.forceReason,
		ForceRisk:   d.forceRisk,
		Stuck:       d.stuck,
	}
	if policy.isGuarded() || removal.Member != nil || removal.Next != nil || removal.IsFenced {
		detach.Prepare = d.guard
	}
	begun, err := detach.Run(ctx)
	return d.exit.End(ctx, begun, err)
}

// Drill makes the checks of a Detach, and changes nothing. See [attachment.Exit.Drill].
func (s *Service) Drill(ctx context.Context, join Join, policy Policy, removal attachment.Removal) ([]string, []error) {
	d := s.newDetacher(join, policy, removal)
	d.live = &Attachment{Join: join, State: attachment.Attached}
	refusal := d.chooseStep(ctx)
	d.exit.DryRun = d.dryRun
	lines, causes := d.exit.Drill(ctx)
	if refusal != nil {
		causes = append(causes, refusal)
	}
	return lines, causes
}

type detacher struct {
	observer
	policy     Policy
	exit       *attachment.Exit
	began      time.Time
	isPending  bool  // AWS has an earlier detach
	unreadable error // why the instance's state is not known

	hasWarnedOfHibernation bool
}

func (s *Service) newDetacher(join Join, policy Policy, removal attachment.Removal) *detacher {
	d := &detacher{observer: observer{Service: s, join: join}, policy: policy, began: time.Now()}
	d.exit = &attachment.Exit{Removal: removal, Guests: s.guests, Turnstile: s.turnstile, Excuse: d.excuse}
	if policy.stop {
		d.exit.Stop = d.stop
	}
	if policy.Disrupts() || removal.IsFenced {
		d.exit.DryRun = d.dryRun
	}
	return d
}

func (d *detacher) input() *ec2.DetachVolumeInput {
	return &ec2.DetachVolumeInput{VolumeId: &d.join.VolumeID, InstanceId: &d.join.InstanceID, Device: &d.live.Device}
}

func (d *detacher) dryRun(ctx context.Context) error { return d.RehearseDetach(ctx, d.join) }

// RehearseDetach returns the error of a detach that would be denied. One that was allowed is not asked about again.
func (s *Service) RehearseDetach(ctx context.Context, join Join) error {
	if _, allowed := s.allowedDetaches.Load(join.subject()); allowed {
		return nil
	}
	err := awsconn.DryRun(ctx, s.client.DetachVolume,
		&ec2.DetachVolumeInput{VolumeId: &join.VolumeID, InstanceId: &join.InstanceID, DryRun: new(true)})
	if err == nil && ctx.Err() == nil {
		s.allowedDetaches.Store(join.subject(), true)
	}
	return err
}

func (d *detacher) send(ctx context.Context, force bool) error {
	input := d.input()
	if force {
		input.Force = &force
	}
	_, err := d.client.DetachVolume(ctx, input)
	if report.Code(err) != "IncorrectState" || d.live.State != attachment.Attached {
		return err
	}
	// The same code means "not yet" and, for a root device, "never".
	instance, readErr := d.instances.Read(ctx, d.join.InstanceID, 0)
	if readErr != nil {
		return readErr
	}
	if instances.IsRunning(instance) && IsRoot(instance, d.live.Device) {
		return errRoot
	}
	return err
}

var errRoot = &report.Problem{
	Cause: "it is the root volume of a running instance",
	Advice: "Stop the instance, or set stopInstanceBeforeDetaching, " +
		"or set skipDestroy to leave the volume attached. " + attachment.ApplyOptionAdvice,
}

func (d *detacher) forceReason(ctx context.Context, neverAttached bool) string {
	switch {
	case d.policy.force == forceAlways:
		return "forceDetach is true"
	case d.policy.force == forceNever:
		return ""
	case neverAttached:
		return "the attach never completed"
	case d.exit.Leaver.IsFree:
		return "the guest has shown that nothing uses the disk"
	}
	instance, err := d.instances.Read(ctx, d.join.InstanceID, 0)
	if ctx.Err() == nil {
		d.unreadable = err
	}
	if instances.IsOff(instance) {
		return "the instance is " + string(instances.State(instance))
	}
	return "" // an impaired or hibernated guest may still have it mounted
}

func (d *detacher) forceRisk() string {
	if d.exit.Leaver.IsFree {
		return "No write is lost, but the device name may stay taken until the instance is stopped and started."
	}
	return "Writes that the guest had not flushed are lost, so check the file system before you use the volume again."
}

func (d *detacher) stuck(state string) (hint, advice string) {
	advice = "Unmount the volume in the guest, or set unmountBeforeDetaching, stopInstanceBeforeDetaching (the " +
		"instance goes down, and loses instance-store data) or forceDetach (can lose writes) to true. "
	if d.exit.Leaver.IsFree {
		advice = "Set stopInstanceBeforeDetaching or forceDetach to true. "
	} else if state == attachment.Busy || time.Since(d.began) > usualDetach {
		hint = "unmount " + d.live.Device + " in the guest"
	}
	advice += attachment.ApplyOptionAdvice
	if d.unreadable != nil {
		advice += " It was not forced, because the instance's state could not be read: " +
			report.Explain(d.unreadable).Cause + "."
	}
	return hint, advice
}
