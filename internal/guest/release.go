package guest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Before a detach, a device should be in the guest already.
const deviceWaitBeforeDetaching = 5

// A release is the job that takes a host's devices down.
type release struct {
	job
	plan.Departure
	leavers []*Leaver
	// commanded lists the devices whose command has run, and isUndone is set if the job has put all back itself.
	commanded []string
	isUndone  bool
	told      sync.Once
}

// Release runs the commands of one host's leavers, stops their services, unmounts their disks and proves them free.
// If that fails for one that is not to leave anyway, all is put back.
func (s *Service) Release(leavers []*Leaver) {
	leavers = slices.DeleteFunc(slices.Clone(leavers), func(l *Leaver) bool { return l.IsEmpty() || l.Err != nil })
	if len(leavers) == 0 {
		return
	}
	r := newRelease(leavers)
	ctx, cancel := sourceContext(leavers)
	defer cancel()
	r.unsettle(leavers, true)
	o, err := s.run(ctx, &r.job)
	for _, step := range o.succeeded(r.steps) {
		for _, l := range r.about(step) {
			l.IsFree = l.IsFree || step.Verb == plan.Release
			if step.Verb == plan.Command {
				r.commanded = append(r.commanded, l.ID)
			}
		}
	}
	switch {
	case err != nil:
		r.unsettle(leavers, r.fate != command.NotRun)
		for _, l := range leavers {
			l.Err, l.IsFree = own(l.Context, err), false
		}
	case o.halt() != nil || o.isOverdue:
		r.refuse(o)
	default:
		r.noteFailures(ctx, o)
	}
}

func newRelease(leavers []*Leaver) *release {
	r := &release{Departure: departureOf(leavers), leavers: leavers}
	r.InstanceID, r.Comment, r.Grace = leavers[0].InstanceID, string(beforeDetaching), command.MinGrace
	r.BeginsOutage = true
	var awaits, first, last []plan.Step
	for _, l := range leavers {
		l.release, r.devices, r.Comment = r, append(r.devices, l.Device), r.Comment+" "+l.ID
		r.Grace, r.ExpectsAgent = max(r.Grace, l.Grace), r.ExpectsAgent || l.ExpectsAgent
		r.takesTurn = r.takesTurn || l.Command.Text != "" || l.takesDownMount()

		onFailure := plan.Halt
		if l.LeavesAnyway {
			onFailure = plan.GoOn
		}
		await, run := l.await(deviceWaitBeforeDetaching), []plan.Step(nil)
		if l.Command.Text != "" {
			run, r.IfUnfinished = []plan.Step{l.Command.step(l.ID, beforeDetaching)}, mayHaveRun(beforeDetaching, l.ID)
		}
		switch {
		case l.isDisk():
			awaits = append(awaits, await.Or(onFailure))
			for _, step := range run {
				first = append(first, step.Or(onFailure))
			}
		case run != nil: // an interface's command is never undone, so it waits until the disks are free
			last = append(last, await.Or(plan.GoOn), run[0].Or(plan.Undo))
		}
	}
	p := r.Plan()
	r.steps, r.undo = slices.Concat(awaits, first, p.Steps, last), p.Undo
	switch hasCommand := r.IfUnfinished != ""; {
	case !hasCommand:
		r.Work = "the unmount"
	case len(r.Leaving) == 0:
		r.Work = "commandBeforeDetaching"
	default:
		r.Work = "commandBeforeDetaching and the unmount"
	}
	return r
}

func (d Device) await(seconds int) plan.Step {
	verb := plan.AwaitInterface
	if d.isDisk() {
		verb = plan.AwaitDisk
	}
	return plan.NewStep([]string{d.ID}, verb, d.ID, strconv.Itoa(seconds))
}

func mayHaveRun(when action, deviceID string) string {
	return "Some or all of " + when.input() + " may have run. Any output is in " + when.log(deviceID) + " on the instance."
}

func (r *release) about(step plan.Step) []*Leaver {
	return slices.DeleteFunc(slices.Clone(r.leavers), func(l *Leaver) bool { return !slices.Contains(step.About, l.ID) })
}

func (*release) unsettle(leavers []*Leaver, isUnsettled bool) {
	for _, l := range leavers {
		if l.Unmount && l.Unsettled != nil {
			l.Unsettled(isUnsettled)
		}
	}
}

// refuse tells the leavers of a job that has ended early, and has undone what it had done.
func (r *release) refuse(o outcome) {
	problem, concerned := &report.Problem{
		Cause:  fmt.Sprintf("the deadline had passed, by the clock of %s, before the unmount began", r.InstanceID),
		Advice: "The customTimeouts resource option allows more time.",
	}, r.leavers
	f := o.halt()
	if f != nil {
		problem, concerned = f.explain(r.InstanceID, r.Work), r.about(f.Step)
		if f.Verb == plan.Command && f.OnFailure == plan.Halt && len(r.Leaving) > 0 {
			problem.Cause += ", so the unmount did not run"
		}
	}
	// Only a step that asks for it is followed by the undo.
	r.isUndone = f != nil
	if r.isUndone {
		r.unsettle(r.leavers, len(o.lost)+len(o.undoFailures) > 0)
	}
	for _, l := range r.leavers {
		if l.IsFree = false; r.isUndone {
			l.Aftermath = r.whatRan(l, r.leavers, o)
		}
		if slices.Contains(concerned, l) && (!l.LeavesAnyway || f == nil) {
			copied := *problem
			l.Err, l.Refused = &copied, f != nil && f.Verb != plan.AwaitDisk
		}
	}
}

// noteFailures tells of the steps that were allowed to fail.
func (r *release) noteFailures(ctx context.Context, o outcome) {
	for _, f := range o.failures {
		problem := f.explain(r.InstanceID, r.Work)
		if f.Verb == plan.Remove || f.Verb == plan.ReloadLater {
			report.Warn(ctx, "%v", problem.With("Remove the files in "+plan.UnitFolder+" that name "+
				strings.Join(f.About, " or ")+" and are not guards, and reload systemd."))
			continue
		}
		for _, l := range r.about(f.Step) {
			if l.Err == nil {
				l.Err = problem
			}
		}
	}
}

// PoweredOff notes that a stop has ended all that the release left in the guest.
func (l *Leaver) PoweredOff() { l.release, l.IsFree = nil, false }

// Left warns, once for its host, of what the release has taken down for good.
func (l *Leaver) Left() {
	r := l.release
	if r == nil || !l.IsFree || slices.ContainsFunc(r.leavers, (*Leaver).staysOnHost) {
		return
	}
	r.told.Do(func() {
		for _, loss := range r.Losses(slices.ContainsFunc(r.leavers, func(l *Leaver) bool { return l.Next != nil })) {
			report.Warn(l.Context, "on instance %s, %s.", l.InstanceID, loss)
		}
	})
}

func (l *Leaver) staysOnHost() bool { return l.Next != nil && l.Next.InstanceID == l.InstanceID }
