package ebs

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// usualDetach is the age past which a detach is probably held up by the guest.
const usualDetach = 20 * time.Second

// Detach returns when the join is gone. Recorded is the state that the stack last saw.
// Recheck follows a guest step or a stop, and can still call the detach off.
func (s *Service) Detach(
	ctx context.Context, join Join, recorded string, policy Policy, recheck func(context.Context) error,
) error {
	hold, err := s.instances.Hold(ctx, join.InstanceID, policy.start)
	if err != nil {
		return err
	}
	defer hold.Release()

	d := &detacher{
		observer: observer{Service: s, join: join}, policy: policy, hold: hold, recheck: recheck, began: time.Now(),
	}
	detach := attachment.Detach{
		Device:      join.VolumeID,
		Subject:     join.subject(),
		Recorded:    recorded,
		Grace:       policy.step.Grace,
		Refusals:    detachRefusals,
		Observe:     d.observe,
		Send:        d.send,
		ForceReason: d.forceReason,
		ForceRisk:   d.forceRisk,
		Stuck:       d.stuck,
	}
	if policy.isGuarded() {
		detach.Prepare = d.guard
	}
	if policy.stop || policy.step.Disrupts() {
		detach.DryRun, detach.Turnstile = d.dryRun, s.turnstile
	}
	begun, err := detach.Run(ctx)
	return s.guests.Abandon(ctx, d.job, begun, err)
}

type detacher struct {
	observer
	policy     Policy
	hold       *instances.Hold
	recheck    func(context.Context) error
	began      time.Time
	job        *guest.Job // nil while the guest has not been asked
	unreadable error      // why the instance's state is not known
}

func (d *detacher) input() *ec2.DetachVolumeInput {
	return &ec2.DetachVolumeInput{VolumeId: &d.join.VolumeID, InstanceId: &d.join.InstanceID, Device: &d.live.Device}
}

func (d *detacher) dryRun(ctx context.Context) error {
	input := d.input()
	input.DryRun = new(true)
	return awsconn.DryRun(ctx, d.client.DetachVolume, input)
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
	case d.job.ShowedFree():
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
	if d.job.ShowedFree() {
		return "No write is lost, but the device name may stay taken until the instance is stopped and started."
	}
	return "Writes that the guest had not flushed are lost, so check the file system before you use the volume again."
}

func (d *detacher) stuck(state string) (hint, advice string) {
	advice = "Unmount the volume in the guest, or set unmountBeforeDetaching, stopInstanceBeforeDetaching (the " +
		"instance goes down, and loses instance-store data) or forceDetach (can lose writes) to true. "
	if d.job.ShowedFree() {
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
