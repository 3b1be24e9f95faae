package ebs

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// lateWarning is how long a finished attach waits to learn whether its detach would be refused.
const lateWarning = time.Second

// guard gets the guest to let go of the volume, by its step, a stop or both. AWS does not wait for that.
func (d *detacher) guard(ctx context.Context, state string) (err error) {
	leaving := attachment.Leaving(state)
	var instance *types.Instance
	if !d.policy.step.IsEmpty() {
		err = d.hold.InGuest(ctx, func() (err error) {
			instance, err = d.runStep(ctx)
			return err
		})
		if err = d.judgeStep(ctx, err, leaving); err != nil {
			return err
		}
	}
	if d.policy.stop {
		if instance, err = d.hold.Stop(ctx); err != nil {
			return err
		}
		d.job = nil // the stop has ended all that it left in the guest
	}
	switch {
	case !instances.Hibernated(instance):
	case d.policy.force != forceAlways:
		return hibernatedProblem(d.join)
	default:
		report.Warn(ctx, "%s. Going on with the detach, as forceDetach asks: check the file system before you use "+
			"the volume again.", hibernatedProblem(d.join).Cause)
	}
	if leaving {
		return nil
	}
	return d.recheck(ctx)
}

// runStep asks a running guest to let go, and returns the instance as it found it.
func (d *detacher) runStep(ctx context.Context) (*types.Instance, error) {
	if deadline, ok := ctx.Deadline(); ok && !d.policy.needsGuest() {
		// A command that hangs must leave time for the way round it.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/3)
		defer cancel()
	}
	instance, err := d.atRest(ctx)
	switch {
	case !instances.IsRunning(instance):
		return instance, err
	case IsRoot(instance, d.live.Device) && !d.policy.stop:
		return instance, errRoot
	case instances.RunsWindows(instance):
		return instance, windowsProblem(d.join)
	}
	if d.job, err = d.guests.Scripts.Depart(ctx, d.live.InGuest(), d.policy.step); err != nil && ctx.Err() == nil {
		// A stop may have overtaken the step, and has unmounted everything.
		if now, _ := d.atRest(ctx); instances.IsOff(now) {
			d.job = nil
			return now, nil
		}
	}
	return instance, err
}

func (d *detacher) atRest(ctx context.Context) (*types.Instance, error) {
	if d.policy.force == forceAlways {
		return d.guests.AtRestWithin(ctx, d.join.InstanceID, d.policy.step.Grace)
	}
	return d.guests.AtRest(ctx, d.join.InstanceID)
}

// judgeStep turns a step's failure into a warning where there is a way round it, or nothing left to refuse.
func (d *detacher) judgeStep(ctx context.Context, err error, leaving bool) error {
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, errRoot):
		return err
	case leaving:
		report.Warn(ctx, "an earlier detach is still pending in AWS, and %v", err)
	case !d.policy.needsGuest():
		report.Warn(ctx, "going on with the detach, as stopInstanceBeforeDetaching or forceDetach asks, although %v", err)
	case d.job.Refused():
		return report.Explain(err).With("Stopping the instance is a way out too.")
	default:
		problem := report.Explain(err)
		problem.Advice = d.policy.waysOut(d.join) + " " + problem.Advice
		return problem
	}
	return nil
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
	go func() { found <- s.ReadHost(reading, join.InstanceID, policy) }()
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
