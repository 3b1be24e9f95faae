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
func (s *Service) Detach(ctx context.Context, join Join, recorded string, options DetachOptions, removal attachment.Removal) error {
	hold, err := s.instances.Hold(ctx, join.InstanceID, false)
	if err != nil {
		return err
	}
	defer hold.Release()

	d := s.newDetacher(join, options, removal)
	d.exit.Hold = hold
	detach := attachment.Detach{
		Device:      join.InterfaceID,
		Subject:     join.subject(),
		Recorded:    recorded,
		Grace:       options.Grace,
		Refusals:    detachRefusals,
		Observe:     d.observe,
		Send:        d.send,
		Sent:        d.exit.Sent,
		ForceReason: d.forceReason,
		ForceRisk:   func() string { return "Its slot may stay blocked until the instance is stopped and started." },
		Stuck:       d.stuck,
	}
	if options.Command.Text != "" || removal.Member != nil || removal.IsFenced {
		detach.Prepare = d.prepare
	}
	begun, err := detach.Run(ctx)
	return d.exit.End(ctx, begun, err)
}

// Drill makes the checks of a Detach, and changes nothing. See [attachment.Exit.Drill].
func (s *Service) Drill(ctx context.Context, join Join, options DetachOptions, removal attachment.Removal) ([]string, []error) {
	d := s.newDetacher(join, options, removal)
	sighting, err := d.observe(ctx, 0)
	if sighting.State == attachment.Attached {
		err = d.chooseStep(ctx)
		d.exit.DryRun = d.dryRun
	}
	lines, causes := d.exit.Drill(ctx)
	if err != nil {
		causes = append(causes, err)
	}
	return lines, causes
}

type detacher struct {
	observer
	options DetachOptions
	exit    *attachment.Exit
}

func (s *Service) newDetacher(join Join, options DetachOptions, removal attachment.Removal) *detacher {
	d := &detacher{observer: observer{Service: s, join: join}, options: options}
	d.exit = &attachment.Exit{Removal: removal, Guests: s.guests, Turnstile: s.turnstile, Excuse: d.excuse}
	d.exit.Leaver.Device = guest.Device{InstanceID: join.InstanceID, ID: join.InterfaceID}
	if options.Command.Text != "" || removal.IsFenced {
		d.exit.DryRun = d.dryRun
	}
	return d
}

func (j Join) isPrimary() bool { return j.Card == 0 && j.Index == 0 }

var errPrimary = &report.Problem{Cause: "it is the instance's primary interface, which AWS never detaches", Advice: forgetAdvice}

func (d *detacher) prepare(ctx context.Context, state string) error {
	if !attachment.Leaving(state) {
		if err := d.chooseStep(ctx); err != nil {
			return err
		}
	}
	return d.exit.Run(ctx, attachment.Leaving(state))
}

// chooseStep gives the exit the command, if there is one and the instance is running.
func (d *detacher) chooseStep(ctx context.Context) error {
	switch {
	case d.join.isPrimary():
		return errPrimary
	case d.options.Command.Text == "" || d.exit.IsFenced:
		return nil
	}
	instance, err := d.guests.AtRestWithin(ctx, d.join.InstanceID, d.options.Grace)
	if err != nil {
		return d.excuse(ctx, &guest.Leaver{Err: err})
	}
	if instances.IsRunning(instance) {
		d.exit.Leaver.Device = d.live.InGuest()
		d.exit.Leaver.Departure = guest.Departure{Command: d.options.Command, Grace: d.options.Grace}
	}
	return nil
}

// excuse lets only the command's own failure keep the interface: one that is pulled loses nothing.
func (d *detacher) excuse(ctx context.Context, l *guest.Leaver) error {
	if l.Refused || ctx.Err() != nil {
		return l.Err
	}
	report.Warn(ctx, "going on with the detach of %s, although %v", d.join.InterfaceID, l.Err)
	return nil
}

func (d *detacher) dryRun(ctx context.Context) error {
	input := &ec2.DetachNetworkInterfaceInput{AttachmentId: &d.live.ID, DryRun: new(true)}
	return awsconn.DryRun(ctx, d.client.DetachNetworkInterface, input)
}

func (d *detacher) send(ctx context.Context, force bool) error {
	if d.join.isPrimary() {
		return errPrimary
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
