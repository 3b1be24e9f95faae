package guest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// A device appears in the guest a moment after AWS calls it attached.
	deviceWaitAfterAttaching = 60
	// A script that is ahead of its attach is sent again after this long, so that it holds up no other.
	deviceWaitWhileAttaching = 10
)

// An arrival takes a group's devices through rounds of a plan, its steps and a look, until the plan is empty.
type arrival struct {
	viewer
	neighbourhood
	host *host
	open []*arriving

	// facts are nil before the first look. They are not fresh while they are those that the move's check has foreseen.
	facts   *plan.Facts
	isFresh bool
	plan    plan.Plan
	began   time.Time
	logs    map[string]plan.Unit
	// startSaid is what systemctl said when the last start failed.
	startSaid string
}

// Arrive sets up the mounts of one host's devices and runs their commands, once the agent is there and the guest sees
// them. An arriver ends without an error only if the guest has shown its disk in place, and its services running or
// waiting for another disk.
func (s *Service) Arrive(group []*Arriver) {
	instanceID := group[0].InstanceID
	a := &arrival{host: s.host(instanceID), began: time.Now()}
	a.viewer = viewer{Service: s, instanceID: instanceID, grace: command.AgentWait}
	var contexts []context.Context
	for _, arriver := range slices.SortedFunc(slices.Values(group), func(a, b *Arriver) int { return strings.Compare(a.ID, b.ID) }) {
		a.open, a.devices = append(a.open, newArriving(arriver)), append(a.devices, arriver.Device)
		contexts = append(contexts, arriver.Context)
		if arriver.Mount != nil {
			a.stack, a.retired = arriver.Stack, arriver.Retired
			a.isRestore = a.isRestore || arriver.Replaces != "" && arriver.Replaces != arriver.ID
		}
	}
	ctx, cancel := jointly(contexts, false)
	defer cancel()
	defer a.tellOfLosses(ctx, group)
	for isFirst := true; len(a.open) > 0; isFirst = false {
		err := a.host.inTurn(ctx, func() error {
			if isFirst {
				a.takeForesight()
			}
			return a.round(ctx)
		})
		if err == nil {
			err = a.pause(ctx)
		}
		for _, m := range slices.Clone(a.open) {
			if err != nil || m.Context.Err() != nil {
				a.settle(m, own(m.Context, cmp.Or(err, m.Context.Err())))
			}
		}
	}
}

// tellOfLosses names what stood on the disks, if a failure has kept it from coming back. No later run knows of it.
func (a *arrival) tellOfLosses(ctx context.Context, group []*Arriver) {
	if !slices.ContainsFunc(group, func(m *Arriver) bool { return m.Mount != nil && m.Err != nil }) {
		return
	}
	_ = a.host.inTurn(context.WithoutCancel(ctx), func() error { // which cannot end
		if lost := cmp.Or(a.facts, &plan.Facts{}).Lacks(a.host.bring); len(lost) > 0 {
			report.Warn(ctx, "on instance %s, these are down with the mount, and a later run will not bring them back: %s.",
				a.instanceID, list(lost))
		}
		a.host.bring = plan.Standing{}
		return nil
	})
}

// takeForesight spares the outage a look, if the move's check has seen to all of these mounts.
func (a *arrival) takeForesight() {
	f, mounts := a.host.foresight, a.request().Mounts
	isUnforeseen := func(w plan.Wanted) bool { return f == nil || !f.facts.Disks[w.VolumeID].Expected }
	if len(mounts) == 0 || slices.ContainsFunc(mounts, isUnforeseen) {
		return
	}
	a.host.foresight, a.facts, a.strangers = nil, &f.facts, f.strangers
}

func (a *arrival) request() (request plan.Request) {
	for _, m := range a.open {
		if m.Mount != nil {
			request.Mounts = append(request.Mounts, m.wanted)
		}
	}
	if len(request.Mounts) > 0 {
		request.Others, request.Bring = a.beside(request), a.host.bring
	}
	return request
}

// round runs one job, and settles those for which its look shows nothing left to do.
func (a *arrival) round(ctx context.Context) error {
	if a.plan = (plan.Plan{}); a.facts != nil {
		a.plan = plan.Arrive(*a.facts, a.request())
	}
	j := a.job()
	a.host.bring.Binds = append(a.host.bring.Binds, a.plan.Takes.Binds...)
	a.host.bring.Units = append(a.host.bring.Units, a.plan.Takes.Units...)
	o, err := a.run(ctx, j)
	if err != nil {
		if j.fate == command.Unknown {
			// Or the next run would wait for a command that hangs.
			_, _ = a.withdraw(ctx, j, nil) // the error says what may have run
		}
		return err
	}
	a.absorb(j, o)
	if o.isOverdue {
		return &report.Problem{
			Cause:  "the deadline has passed, by the clock of " + a.instanceID,
			Advice: "Run the same command again. The customTimeouts resource option allows more time.",
		}
	}
	if o.facts != nil {
		a.facts, a.isFresh = o.facts, true
	} else if a.isFresh {
		a.facts, a.isFresh = nil, false // the steps have made them stale
	}
	return a.judge(ctx)
}

// job has the plan's steps around the wait for the devices, and then the commands that are due.
func (a *arrival) job() *job {
	j := &job{devices: a.devices, undo: a.plan.Undo, takesTurn: true}
	j.Script = command.Script{InstanceID: a.instanceID, Comment: string(afterAttaching), Grace: a.grace, ExpectsAgent: true}
	j.EndsOutage = true
	var awaits, greetings, commands []plan.Step
	var work Arrival
	var query plan.Query
	for _, m := range a.open {
		j.Comment += " " + m.ID
		if !m.isSeen {
			awaits, greetings, j.Blocked = append(awaits, m.awaitSteps()...), append(greetings, m.greeting()), m.Attached
		}
		if m.Mount != nil {
			query, work.Mount, j.look = query.With(m.wanted.Mount), m.Mount, &query
		}
		if m.isCommandDue(a.plan) {
			commands, work.Command = append(commands, m.Command.step(m.ID, afterAttaching).Or(plan.GoOn)), m.Command
			j.IfUnfinished = mayHaveRun(afterAttaching, m.ID)
		}
	}
	if len(awaits) > 0 {
		awaits = slices.Insert(awaits, 0, plan.NewStep(nil, plan.Tidy).Or(plan.GoOn))
	}
	if j.look != nil {
		query = query.With(othersOf(a.request())...)
		query.Units = slices.Concat(query.Units, a.host.bring.Units)
	}
	j.steps, j.Work = slices.Concat(a.plan.Ahead, awaits, greetings, a.plan.Steps, commands), work.String()
	return j
}

// othersOf returns the other mounts that the services need, without what it costs to look at their sizes and tools.
func othersOf(request plan.Request) (mounts []Mount) {
	for _, other := range request.Others {
		if slices.ContainsFunc(request.Mounts, func(w plan.Wanted) bool { return w.SharesService(other.Mount) }) {
			mounts = append(mounts, Mount{VolumeID: other.VolumeID})
		}
	}
	return mounts
}

// absorb notes what a job has done, and settles the devices for which a step has failed.
func (a *arrival) absorb(j *job, o outcome) {
	for _, step := range o.succeeded(j.steps) {
		for _, m := range a.about(step) {
			m.note(step)
		}
	}
	halt := o.halt()
	if !o.isOverdue && (halt == nil || halt.Verb == plan.Start) {
		for _, m := range a.open {
			m.noteTried(a.plan)
		}
	}
	for _, f := range o.failures {
		problem := f.explain(j.InstanceID, j.Work)
		if f.OnFailure == plan.Undo {
			problem = problem.With(undone(j.InstanceID, o))
		}
		for _, m := range a.about(f.Step) {
			switch {
			case f.Verb == plan.Start: // the look says which unit it was
				m.note(f.Step)
				a.startSaid = f.text()
			case f.Verb == plan.Format && f.status == plan.Outdated: // as after a copy of this script that was cut off
				m.rounds++
			case f.Verb == plan.Grow, f.Verb == plan.GrowPartition:
				m.giveUpGrowing(problem)
			case f.Verb == plan.Command:
				m.commandFailure, m.isCommanded = problem, true
			case f.OnFailure == plan.Quit && f.Args[1] == strconv.Itoa(deviceWaitWhileAttaching):
			case f.OnFailure == plan.GoOn:
				m.note(f.Step)
				report.Warn(m.Context, "%v", problem)
			case f.OnFailure == plan.Quit, a.isFresh, a.facts == nil: // else it was planned on a guess, and is planned again
				a.settle(m, problem)
			}
		}
	}
}

func undone(instanceID string, o outcome) string {
	switch {
	case len(o.lost) > 0:
		return "Its mounts at " + strings.Join(o.lost, " and ") + " could not be made again."
	case len(o.undoFailures) > 0:
		return "It is mounted as it was, but " + o.undoFailures[0].explain(instanceID, "").Cause + "."
	}
	return "The mount is as it was, and what was stopped runs again."
}

func (a *arrival) about(step plan.Step) []*arriving {
	return slices.DeleteFunc(slices.Clone(a.open), func(m *arriving) bool { return !slices.Contains(step.About, m.ID) })
}

// settle ends a device's part in the arrival.
func (a *arrival) settle(m *arriving, err error) {
	a.open = slices.DeleteFunc(a.open, func(other *arriving) bool { return other == m })
	if m.Mount != nil {
		m.Stack.Arrived(err)
	}
	if m.Err = err; err == nil && m.commandFailure != nil {
		m.Err = m.commandFailure
	}
	report.Done(m.Context)
}

// pause waits for what the next round needs, while others may have their turn.
func (a *arrival) pause(ctx context.Context) error {
	isWaiting := false
	for _, m := range a.open {
		if m.awaitsSize() && m.sizeReported.IsZero() {
			if err := m.Stack.AwaitSize(m.Context, m.ID, m.Mount.SizeGiB); err != nil {
				m.giveUpGrowing(report.Explain(err))
			}
			m.sizeReported = time.Now()
			continue
		}
		isWaiting = isWaiting || m.awaitsSize() || m.awaitsSetUp
	}
	if isWaiting {
		return watch.Sleep(ctx, lookAgain)
	}
	return nil
}
