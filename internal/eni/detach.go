package eni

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

// DetachOptions say how an interface is taken off.
type DetachOptions struct {
	Force   bool
	Grace   time.Duration
	Command guest.Command
}

// Detach returns when the join is gone. Recorded is the status that the stack last saw.
// Recheck follows a command, and can still call the detach off.
func (s *Service) Detach(
	ctx context.Context, join Join, recorded string, options DetachOptions, recheck func(context.Context) error,
) error {
	hold, err := s.instances.Hold(ctx, join.InstanceID, false)
	if err != nil {
		return err
	}
	defer hold.Release()

	d := &detacher{observer: observer{Service: s, join: join}, options: options, hold: hold, recheck: recheck}
	detach := attachment.Detach{
		Device:      join.InterfaceID,
		Subject:     join.subject(),
		Recorded:    recorded,
		Grace:       options.Grace,
		Refusals:    detachRefusals,
		Observe:     d.observe,
		Send:        d.send,
		ForceReason: d.forceReason,
		ForceRisk:   func() string { return "Its slot may stay blocked until the instance is stopped and started." },
		Stuck:       d.stuck,
	}
	if options.Command.Text != "" && !join.isPrimary() {
		detach.Prepare, detach.DryRun, detach.Turnstile = d.prepare, d.dryRun, s.turnstile
	}
	begun, err := detach.Run(ctx)
	return s.guests.Abandon(ctx, d.job, begun, err)
}

type detacher struct {
	observer
	options DetachOptions
	hold    *instances.Hold
	recheck func(context.Context) error
	job     *guest.Job // nil while the guest has not been asked
}

func (j Join) isPrimary() bool { return j.Card == 0 && j.Index == 0 }

// prepare runs the command. Only its own failure keeps the interface: one that is pulled loses nothing.
func (d *detacher) prepare(ctx context.Context, state string) error {
	if attachment.Leaving(state) {
		return nil
	}
	err := d.hold.InGuest(ctx, func() error {
		instance, err := d.guests.AtRestWithin(ctx, d.join.InstanceID, d.options.Grace)
		if instances.IsRunning(instance) {
			d.job, err = d.guests.Scripts.Depart(ctx, d.live.InGuest(),
				guest.Departure{Command: d.options.Command, Grace: d.options.Grace})
		}
		return err
	})
	if d.job.Refused() || err != nil && ctx.Err() != nil {
		return err
	}
	if err != nil {
		report.Warn(ctx, "going on with the detach of %s, although %v", d.join.InterfaceID, err)
	}
	return d.recheck(ctx)
}

func (d *detacher) dryRun(ctx context.Context) error {
	input := &ec2.DetachNetworkInterfaceInput{AttachmentId: &d.live.ID, DryRun: new(true)}
	return awsconn.DryRun(ctx, d.client.DetachNetworkInterface, input)
}

func (d *detacher) send(ctx context.Context, force bool) error {
	if d.join.isPrimary() {
		return &report.Problem{
			Cause:  "it is the instance's primary interface, which AWS never detaches",
			Advice: forgetAdvice,
		}
	}
	input := &ec2.DetachNetworkInterfaceInput{AttachmentId: &d.live.ID}
	if force {
		input.Force = &force
	}
	_, err := d.client.DetachNetworkInterface(ctx, input)
	return err
}

func (d *detacher) forceReason(context.Context, bool) string {
	if d.options.Force {
		return "forceDetach is true"
	}
	return ""
}

func (d *detacher) stuck(string) (hint, advice string) {
	advice = "Bring the interface down in the guest, or stop the instance."
	if !d.options.Force {
		advice += " Or set forceDetach to true. " + attachment.ApplyOptionAdvice
	}
	return "", advice
}
