package guest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Before a detach, a device should be in the guest already.
const deviceWaitBeforeDetaching = 5

// A Departure is what happens in the guest before a detach: the command, if any, and then the unmount.
type Departure struct {
	Command Command
	Unmount bool
	// Mount is set if the volume may have one, which the unmount then takes down.
	Mount *Mount
	// LeavesAnyway says that a stop or force follows a refusal.
	LeavesAnyway bool
	// Grace is how long the agent may be silent. While it answers, the steps have until the context's deadline.
	Grace time.Duration
	// ExpectsAgent makes it wait as long for an instance that Systems Manager does not know.
	ExpectsAgent bool
}

// IsEmpty reports whether there is nothing to do.
func (d Departure) IsEmpty() bool { return d.Command.Text == "" && !d.Unmount }

// Disrupts reports whether it may stop a service.
func (d Departure) Disrupts() bool {
	return d.Command.Text != "" || d.takesDownMount() && len(d.Mount.Services) > 0
}

func (d Departure) takesDownMount() bool { return d.Unmount && d.Mount != nil }

// A Leaver is a device on its way out of a guest. It goes through Check and Release with its group, and then either
// Left or Withdraw.
type Leaver struct {
	// Context is that of its own operation.
	Context context.Context
	Device
	// Departure is empty if its guest is not to be asked.
	Departure
	Next *Successor
	// Unsettled, if set, is told whether a run that ended now would leave the disk released and attached.
	Unsettled func(bool)

	// Err says why the guest has not let go. Refused is set if that is the guest's own word.
	Err     error
	Refused bool
	// Objections say why Next cannot work.
	Objections []error
	// IsFree is set once the guest's kernel has shown the disk unused, and nothing can mount it again.
	IsFree bool
	// Aftermath is a sentence on what a Withdraw has left in the guest, if the error does not say it all.
	Aftermath string

	facts       plan.Facts // of its host
	release     *release
	preparation *preparation
}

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

// ByHost sorts leavers by their instance, and each instance's by their ID.
func ByHost(group []*Leaver) map[string][]*Leaver {
	hosts := map[string][]*Leaver{}
	for _, l := range slices.SortedFunc(slices.Values(group), func(a, b *Leaver) int { return strings.Compare(a.ID, b.ID) }) {
		hosts[l.InstanceID] = append(hosts[l.InstanceID], l)
	}
	return hosts
}

func departureOf(leavers []*Leaver) (d plan.Departure) {
	for _, l := range leavers {
		leaving := plan.Leaving{Anyway: l.LeavesAnyway}
		if l.takesDownMount() {
			leaving.Mount, d.Facts = *l.Mount, l.facts
		}
		if leaving.VolumeID = l.ID; l.Unmount {
			d.Leaving = append(d.Leaving, leaving)
		}
	}
	return d
}

// sourceContext leaves a third of the time for the stop or the force that follows, if all are to leave anyway.
func sourceContext(leavers []*Leaver) (context.Context, context.CancelFunc) {
	ctx, cancel := jointly(contextsOf(leavers), true)
	deadline, set := ctx.Deadline()
	if !set || slices.ContainsFunc(leavers, func(l *Leaver) bool { return !l.LeavesAnyway }) {
		return ctx, cancel
	}
	ctx, cancelEarly := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	return ctx, func() { cancelEarly(); cancel() }
}

func contextsOf(leavers []*Leaver) (all []context.Context) {
	for _, l := range leavers {
		all = append(all, l.Context)
	}
	return all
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

		onFailure := map[bool]plan.OnFailure{true: plan.GoOn, false: plan.Halt}[l.LeavesAnyway]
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
	r.Work = map[[2]bool]string{
		{true, true}: "commandBeforeDetaching and the unmount", {true, false}: "commandBeforeDetaching", {false, true}: "the unmount",
	}[[2]bool{r.IfUnfinished != "", len(r.Leaving) > 0}]
	return r
}

func (d Device) await(seconds int) plan.Step {
	verb := map[bool]plan.Verb{true: plan.AwaitDisk, false: plan.AwaitInterface}[d.isDisk()]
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

// whatRan is a sentence on what a release leaves behind whose disks stay.
func (r *release) whatRan(l *Leaver, staying []*Leaver, undone outcome) (text string) {
	if slices.Contains(r.commanded, l.ID) {
		text = "commandBeforeDetaching did run, and is not undone. "
	}
	var disks []string
	for _, other := range staying {
		if other.Unmount {
			disks = append(disks, other.ID)
		}
	}
	mounts := "mounts are as they were."
	if len(undone.lost) > 0 {
		mounts = "mounts at " + strings.Join(undone.lost, " and ") + " could not be made again."
	}
	switch len(disks) {
	case 0:
	case 1:
		text += "The disk is still attached, and its " + mounts
	case 2:
		text += "Both " + disks[0] + " and " + disks[1] + " stay: they are still attached, and their " + mounts
	default:
		text += fmt.Sprintf("All %d disks stay: they are still attached, and their %s", len(disks), mounts)
	}
	for _, f := range undone.undoFailures {
		text += " But " + f.explain(r.InstanceID, "").Cause + "."
	}
	return strings.TrimSpace(text)
}

// Withdraw is for the leavers of a group that stay after all. It puts back what they have released, and takes away what
// was prepared for them, even if their contexts have ended.
func (s *Service) Withdraw(staying []*Leaver) {
	var all sync.WaitGroup
	defer all.Wait()
	for i, l := range staying {
		sharesRelease := func(other *Leaver) bool { return other.release == l.release }
		if l.release != nil && slices.IndexFunc(staying, sharesRelease) == i {
			all.Go(func() {
				s.putBack(l.release, slices.DeleteFunc(slices.Clone(l.release.leavers), func(other *Leaver) bool {
					return !slices.Contains(staying, other) || other.release == nil
				}))
			})
		}
		p := l.preparation
		if p != nil && p.leavers[0] == l && !slices.ContainsFunc(p.leavers, func(other *Leaver) bool { return !slices.Contains(staying, other) }) {
			all.Go(func() { s.unprepare(l.Context, p) })
		}
	}
}

func (s *Service) putBack(r *release, staying []*Leaver) {
	var ids []string
	for _, l := range staying {
		ids = append(ids, l.ID)
	}
	undo, o, err := r.PutBack(ids), outcome{}, error(nil)
	switch {
	case r.isUndone, r.fate == command.NotRun, r.fate == command.Silent:
		return
	case len(undo) > 0 || r.fate == command.Unknown:
		o, err = s.withdraw(report.ForAll(context.Background(), contextsOf(staying)), &r.job, undo)
	}
	r.unsettle(staying, err != nil || len(o.lost)+len(o.undoFailures) > 0)
	for _, l := range staying {
		if l.Aftermath = r.whatRan(l, staying, o); err != nil {
			l.Aftermath = l.LeftBehind()
		}
	}
}

// LeftBehind is a sentence on a release that cannot be withdrawn.
func (l *Leaver) LeftBehind() string {
	const wayBack = " With the attachment as it was in the program, `pulumi up` mounts it again."
	switch r := l.release; {
	case r == nil || r.isUndone:
	case l.IsFree:
		return "In the guest, " + r.Work + " did run, and the disk is hidden in /dev/.awsattach/" + l.ID + "." + wayBack
	case l.Unmount && r.fate == command.Unknown:
		return "The disk may be unmounted, and hidden in /dev/.awsattach/" + l.ID + "." + wayBack
	case slices.Contains(r.commanded, l.ID):
		return "commandBeforeDetaching did run, and is not undone."
	}
	return ""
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
