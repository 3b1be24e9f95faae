package ebs

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// lateWarning is how long a finished attach waits to learn whether its detach would be refused.
const lateWarning = time.Second

// guard gets the guest to let go of the volume, by its step, a stop or both. AWS does not wait for that.
func (d *detacher) guard(ctx context.Context, state string) error {
	d.isPending = attachment.Leaving(state)
	if err := d.chooseStep(ctx); err != nil {
		return err
	}
	return d.exit.Run(ctx, d.isPending)
}

// chooseStep gives the exit the policy's step, if the instance is in a state to take it.
func (d *detacher) chooseStep(ctx context.Context) error {
	leaver := &d.exit.Leaver
	if leaver.Device = d.live.InGuest(); d.policy.step.IsEmpty() || d.exit.IsFenced {
		return nil
	}
	instance, err := d.atRest(ctx)
	switch {
	case err != nil:
	case !instances.IsRunning(instance):
		return d.judgeHibernation(ctx, instance)
	case IsRoot(instance, d.live.Device) && !d.policy.stop:
		return errRoot
	case instances.RunsWindows(instance):
		err = windowsProblem(d.join)
	default:
		leaver.Departure = d.policy.step
		return nil
	}
	return d.excuse(ctx, &guest.Leaver{Err: err})
}

func (d *detacher) atRest(ctx context.Context) (*types.Instance, error) {
	if d.policy.force == forceAlways {
		return d.guests.AtRestWithin(ctx, d.join.InstanceID, d.policy.step.Grace)
	}
	return d.guests.AtRest(ctx, d.join.InstanceID)
}

func (d *detacher) stop(ctx context.Context) error {
	instance, err := d.exit.Hold.Stop(ctx)
	if err != nil {
		return err
	}
	return d.judgeHibernation(ctx, instance)
}

func (d *detacher) judgeHibernation(ctx context.Context, instance *types.Instance) error {
	switch {
	case !instances.Hibernated(instance), d.hasWarnedOfHibernation:
	case d.policy.force != forceAlways:
		return hibernatedProblem(d.join)
	default:
		d.hasWarnedOfHibernation = true
		report.Warn(ctx, "%s. Going on with the detach, as forceDetach asks: check the file system before you use "+
			"the volume again.", hibernatedProblem(d.join).Cause)
	}
	return nil
}

// excuse turns a step's failure into a warning where there is a way round it, or nothing left to refuse.
func (d *detacher) excuse(ctx context.Context, l *guest.Leaver) error {
	switch problem := report.Explain(l.Err); {
	case ctx.Err() != nil:
		return l.Err
	case d.isPending:
		report.Warn(ctx, "an earlier detach is still pending in AWS, and %v", l.Err)
	case !d.policy.needsGuest():
		report.Warn(ctx, "going on with the detach, as stopInstanceBeforeDetaching or forceDetach asks, although %v", l.Err)
	case l.Refused:
		return problem.With("Stopping the instance is a way out too.")
	case command.IsSilence(l.Err) && d.exit.To != "":
		return deadHost(d.join, "the SSM agent on "+d.join.InstanceID+" did not answer within "+max(l.Grace, command.MinGrace).String())
	default:
		problem.Advice = d.policy.waysOut(d.join) + " " + problem.Advice
		return problem
	}
	return nil
}

// deadHost is for a failover whose old host has gone silent. It is read in a hurry, so it says one thing.
func deadHost(join Join, cause string) *report.Problem {
	return &report.Problem{
		Cause: cause,
		Advice: "If it is dead, `" + instances.FenceVariable + "=" + join.InstanceID + " pulumi up` powers it off and fails over. " +
			"Otherwise mend its agent.",
	}
}

func windowsProblem(join Join) *report.Problem {
	return &report.Problem{
		Cause:  "instance " + join.InstanceID + " runs Windows, where this provider cannot unmount a volume",
		Advice: "With stopInstanceBeforeDetaching, the provider stops the instance for each detach.",
	}
}

func hibernatedProblem(join Join) *report.Problem {
	return &report.Problem{
		Cause: "instance " + join.InstanceID + " is hibernated, so its file systems are still mounted",
		Advice: "Start it and run this again. Or set forceDetach to true, which can lose writes and " +
			"corrupt the volume when the instance resumes. " + attachment.ApplyOptionAdvice,
	}
}

// WatchForRefusal reads, beside an attach, whether the guest could be asked at its detach.
// The returned function ends that, and warns if it could not.
func (s *Service) WatchForRefusal(ctx context.Context, join Join, policy Policy) (warn func(attached bool)) {
	if !policy.needsGuest() {
		return func(bool) {}
	}
	reading, cancel := context.WithCancel(ctx)
	found := make(chan Host, 1)
	go func() { found <- s.ReadHost(reading, join.InstanceID, policy, true) }()
	return func(attached bool) {
		defer cancel()
		if !attached {
			return
		}
		defer time.AfterFunc(lateWarning, cancel).Stop()
		host := <-found
		why := host.Unreachable
		if instances.RunsWindows(host.Instance) {
			why = "instance " + join.InstanceID + " runs Windows"
		}
		if why != "" {
			report.Warn(ctx, "%s. While that lasts and the instance runs, a detach of %s will be refused, since it "+
				"cannot be unmounted first. If the guest cannot be asked, set stopInstanceBeforeDetaching; if you "+
				"unmount it yourself, set unmountBeforeDetaching to false.", why, join.VolumeID)
		}
	}
}
