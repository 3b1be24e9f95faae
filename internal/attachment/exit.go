package attachment

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// A Removal is what a detach knows of the deployment that it is part of.
type Removal struct {
	// Member is its place among the detaches that go at one moment or not at all. It is nil if it goes alone.
	Member *group.Member
	// Next is the mount that takes its place, if there is one.
	Next *guest.Successor
	// To is the other instance that its device, or its service, moves to, if there is one.
	To string
	// IsFenced says that its instance is given up for dead.
	IsFenced bool
	// Recheck follows a guest step or a stop, and can still call the detach off.
	Recheck func(context.Context) error
	// Unsettled is told whether a run that ended now would leave the disk released and attached.
	Unsettled func(bool)
}

// An Exit is all that comes before a device's detach is asked for. The members of a group take each step together.
type Exit struct {
	Removal
	Guests    Guests
	Hold      *instances.Hold
	Turnstile *Turnstile
	// Leaver has an empty Departure if the guest is not to be asked.
	Leaver guest.Leaver
	// DryRun is set if something is going to stop.
	DryRun func(context.Context) error
	// Excuse turns the guest's failure into a warning, if there is a way round it.
	Excuse func(context.Context, *guest.Leaver) error
	// Stop, if set, follows the guest's step.
	Stop func(context.Context) error

	leaveTurnstile func()
	readyAt        time.Time
}

// Run returns when the whole group may be detached. IsPending says that AWS has an earlier detach of this device.
func (e *Exit) Run(ctx context.Context, isPending bool) error {
	if err := e.check(ctx, func(all []*guest.Leaver) { e.Guests.Scripts.Check(all) }); err != nil {
		return err
	}
	if objections := e.Leaver.Objections; len(objections) > 0 {
		return report.Explain(objections[0]).With("Nothing was stopped, and the attachment stays in place.")
	}
	if e.Leaver.Err != nil {
		if err := e.Excuse(ctx, &e.Leaver); err != nil {
			return err
		}
		e.Leaver.Departure, e.Leaver.Err = guest.Departure{}, nil
	}
	if isPending {
		e.DryRun = nil
	}
	if err := e.awaitTurn(ctx); err != nil {
		return err
	}
	if err := e.release(ctx); err != nil {
		return err
	}
	if err := e.powerOff(ctx); err != nil {
		return err
	}
	if hasTakenTime := !e.Leaver.IsEmpty() || e.Stop != nil || e.IsFenced; hasTakenTime && !isPending {
		if err := e.Recheck(ctx); err != nil {
			return err
		}
	}
	defer func() { e.readyAt = time.Now() }()
	return e.meet(ctx, "ready", func([]*Exit) {})
}

func (e *Exit) meet(ctx context.Context, name string, act func([]*Exit)) error {
	return group.Meet(ctx, e.Member, name, e, act)
}

func leaversOf(all []*Exit) (leavers []*guest.Leaver) {
	for _, e := range all {
		leavers = append(leavers, &e.Leaver)
	}
	return leavers
}

func (e *Exit) check(ctx context.Context, act func([]*guest.Leaver)) error {
	e.Leaver.Context, e.Leaver.Unsettled = ctx, e.Unsettled
	if e.Next != nil {
		// A stopped target has been refused already, unless nothing is lost by it.
		target, err := e.Guests.target(ctx, e.Next.InstanceID)
		if err != nil {
			return err
		}
		if instances.IsRunning(target) {
			e.Leaver.Next = e.Next
		}
	}
	return e.meet(ctx, "check", func(all []*Exit) { act(leaversOf(all)) })
}

// awaitTurn keeps a group from stopping anything until AWS has shown that it allows the detaches, and has room for them.
func (e *Exit) awaitTurn(ctx context.Context) (refusal error) {
	err := e.meet(ctx, "turn", func(all []*Exit) {
		if slices.ContainsFunc(all, func(other *Exit) bool { return other.DryRun != nil }) {
			var leave func()
			leave, refusal = e.Turnstile.enter(ctx, len(all))
			for _, other := range all {
				other.leaveTurnstile = leave
			}
		}
	})
	if err = cmp.Or(err, refusal); err != nil || e.DryRun == nil {
		return err
	}
	if err = e.DryRun(ctx); err == nil {
		time.AfterFunc(slowStep, e.leaveTurnstile)
	}
	return err
}

func (e *Exit) release(ctx context.Context) error {
	err := e.meet(ctx, "release", func(all []*Exit) {
		var hosts sync.WaitGroup
		defer hosts.Wait()
		for _, leavers := range guest.ByHost(leaversOf(all)) {
			first := all[slices.IndexFunc(all, func(other *Exit) bool { return &other.Leaver == leavers[0] })]
			hosts.Go(func() { first.releaseHost(leavers) })
		}
	})
	if err != nil || e.Leaver.Err == nil {
		return err
	}
	// A stop may have overtaken the step, and has unmounted everything.
	if ctx.Err() == nil && !e.Leaver.Refused {
		if now, _ := e.Guests.AtRestWithin(ctx, e.Leaver.InstanceID, e.Leaver.Grace); instances.IsOff(now) {
			e.Leaver.PoweredOff()
			return nil
		}
	}
	return e.Excuse(ctx, &e.Leaver)
}

func (e *Exit) releaseHost(leavers []*guest.Leaver) {
	if !slices.ContainsFunc(leavers, func(l *guest.Leaver) bool { return !l.IsEmpty() }) {
		return
	}
	err := e.Hold.InGuest(e.Leaver.Context, func() { e.Guests.Scripts.Release(leavers) })
	for _, l := range leavers {
		l.Err = cmp.Or(l.Err, err)
	}
}

// powerOff comes only once every member is free, since a stop cannot be undone.
func (e *Exit) powerOff(ctx context.Context) (err error) {
	switch err = e.meet(ctx, "released", func([]*Exit) {}); {
	case err != nil:
		return err
	case e.IsFenced:
		e.leave()
		return e.Hold.Fence(ctx)
	case e.Stop == nil:
		return nil
	}
	e.leave()
	if err = e.Stop(ctx); err == nil {
		e.Leaver.Left()
		e.Leaver.PoweredOff()
	}
	return err
}

func (e *Exit) leave() {
	if e.leaveTurnstile != nil {
		e.leaveTurnstile()
	}
}

// Sent is told of each answer to the detach's call. Begun says that the device is out of the group's hands.
func (e *Exit) Sent(begun bool) {
	if e.leaveTurnstile != nil && !e.readyAt.IsZero() {
		e.Turnstile.note(time.Since(e.readyAt))
	}
	e.readyAt = time.Time{}
	if begun {
		e.Member.Leave()
	}
	e.leave()
}

// End follows the detach. If that has failed before AWS began it, End takes back what was done in the guests,
// and adds to the error what that leaves there.
func (e *Exit) End(ctx context.Context, begun bool, err error) error {
	e.leave()
	defer e.Member.Leave()
	if err == nil {
		e.Leaver.Left()
		return nil
	}
	problem := report.Advise(ctx, err, "")
	if begun {
		return problem.With(e.Leaver.LeftBehind())
	}
	e.Member.Fail()
	e.Leaver.Context = ctx
	group.Regroup(e.Member, "withdraw", &e.Leaver, e.Guests.Scripts.Withdraw)
	return problem.With(e.Leaver.Aftermath)
}

// Drill makes the checks of Run, and changes nothing. It returns what the guests would be told to do, if it was the
// member that asked them, and every cause for which Run would fail.
func (e *Exit) Drill(ctx context.Context) (lines []string, causes []error) {
	defer e.Member.Leave()
	causes = append(causes, e.check(ctx, func(all []*guest.Leaver) { lines = e.Guests.Scripts.Drill(all) }))
	if causes = append(causes, e.Leaver.Objections...); e.Leaver.Err != nil {
		causes = append(causes, e.Excuse(ctx, &e.Leaver))
	}
	if e.DryRun != nil {
		causes = append(causes, e.DryRun(ctx))
	}
	if e.IsFenced {
		causes = append(causes, e.Guests.Instances.RehearseFence(ctx, e.Leaver.InstanceID))
	}
	return lines, slices.DeleteFunc(causes, func(err error) bool { return err == nil })
}
