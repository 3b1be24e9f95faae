package guest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	// resizeWait is how long a guest gets to notice a size that AWS reports.
	resizeWait = 30 * time.Second
	// maxRounds ends the tries with a guest that keeps changing. A mount needs at most five.
	maxRounds = 8
)

// arriving is how far one device of an arrival has got.
type arriving struct {
	*Arriver
	wanted plan.Wanted

	isSeen, isCommanded bool
	commandFailure      error
	// rounds counts the plans whose steps have all run, and tried has the differences that they were to mend.
	rounds int
	tried  []string
	// hasChanged is set once it has been mounted, or its services started.
	hasChanged bool
	expected   []string // the volumes that it has told the stack it waits for

	awaitsSetUp, isTooSmall bool
	sizeReported            time.Time
	growthFailure           *report.Problem
}

func newArriving(arriver *Arriver) *arriving {
	m := &arriving{Arriver: arriver, isCommanded: arriver.Command.Text == ""}
	if m.Mount != nil {
		m.wanted.Mount = *m.Mount
		m.wanted.VolumeID = m.ID
	}
	return m
}

func (m *arriving) awaitSteps() (steps []plan.Step) {
	wait := deviceWaitAfterAttaching
	select {
	case <-m.Attached:
	default:
		if m.Attached != nil {
			wait = deviceWaitWhileAttaching
		}
	}
	if m.PutBack {
		steps = append(steps, plan.NewStep([]string{m.ID}, plan.PutBack, plan.AnyJob, m.ID))
	}
	return append(steps, m.await(wait).Or(plan.Quit))
}

func (m *arriving) greeting() plan.Step {
	verb := plan.Configured
	if m.isDisk() {
		verb = plan.Greet
	}
	return plan.NewStep([]string{m.ID}, verb, m.ID).Or(plan.GoOn)
}

// isCommandDue reports whether the plan's steps leave the mount, if any, ready for the command.
func (m *arriving) isCommandDue(p plan.Plan) bool {
	verdict := p.Verdicts[m.ID]
	isMounted := verdict != nil && verdict.Refusal == nil && verdict.Outer == "" && !verdict.Unfinished
	return !m.isCommanded && (m.Mount == nil || isMounted)
}

// note takes in a step that has run for it.
func (m *arriving) note(step plan.Step) {
	switch step.Verb {
	case plan.Greet, plan.Configured:
		m.isSeen = true
	case plan.Command:
		m.isCommanded = true
	case plan.Remount:
		m.wanted.Remounted = true
	case plan.MountDisk:
		m.wanted.Remounted, m.hasChanged, m.FileSystem = true, true, step.Args[3]
	case plan.Start:
		m.wanted.Started, m.hasChanged = true, true
	default:
	}
}

func (m *arriving) noteTried(p plan.Plan) {
	verdict := p.Verdicts[m.ID]
	if verdict == nil || verdict.TooSmall || m.awaitsSetUp {
		return
	}
	m.rounds++
	for _, difference := range verdict.Differences {
		if !verdict.Unfinished {
			m.tried = append(m.tried, difference.Text)
		}
	}
}

func (m *arriving) awaitsSize() bool { return m.isTooSmall && m.growthFailure == nil }

func (m *arriving) giveUpGrowing(why *report.Problem) { m.growthFailure, m.wanted.SizeGiB = why, 0 }

// judge plans on the last look, and settles each device that has nothing left to do, or that cannot be helped.
func (a *arrival) judge(ctx context.Context) error {
	for _, m := range slices.Clone(a.open) {
		if m.Mount == nil && m.isSeen && m.isCommanded {
			a.settle(m, nil)
		}
	}
	for a.isFresh && len(a.request().Mounts) > 0 {
		if err := a.enquire(ctx); err != nil {
			return err
		}
		// What is decided of one mount bears on the others, so each decision is followed by a new plan.
		p, open := plan.Arrive(*a.facts, a.request()), slices.Clone(a.open)
		if !slices.ContainsFunc(open, func(m *arriving) bool { return m.Mount != nil && a.giveUp(ctx, m, p) }) &&
			!slices.ContainsFunc(open, func(m *arriving) bool { return m.Mount != nil && a.finish(m, p) }) {
			break
		}
	}
	return nil
}

// enquire asks the stack and AWS for what the facts call for.
func (a *arrival) enquire(ctx context.Context) error {
	for _, m := range a.open {
		disk, seen := a.facts.Disks[m.ID]
		if m.Mount == nil || !seen {
			continue
		}
		a.isRestore = a.isRestore || slices.ContainsFunc(a.facts.Guarded(), func(guarded Mount) bool {
			return guarded.Path == m.Mount.Path && guarded.VolumeID != m.ID
		})
		if found := disk.FileSystem(); found != "" {
			m.FileSystem = found
		} else if m.wanted.Origin == nil && m.Mount.Path != "" {
			origin, err := m.Stack.Origin(ctx, m.ID)
			if err != nil {
				return err
			}
			m.wanted.Origin = &origin
		}
		if m.wanted.Origin != nil {
			m.wanted.Origin.HadFileSystem = m.FileSystem != ""
		}
	}
	return a.learn(ctx, *a.facts, a.request())
}

// giveUp fails a mount that is refused, or that the guest's steps have not brought about. It reports whether it has
// changed anything.
func (a *arrival) giveUp(ctx context.Context, m *arriving, p plan.Plan) bool {
	verdict := p.Verdicts[m.ID]
	m.isTooSmall = verdict.TooSmall
	m.awaitsSetUp = verdict.Refusal != nil && verdict.Refusal.MayPass && awaitsCloudInit(m.Context, a.instanceID, *a.facts, a.began)
	if m.awaitsSetUp {
		return false
	}
	if refusal := verdict.Refusal; refusal != nil && (!refusal.AfterSteps || len(verdict.Differences) == 0) {
		a.settle(m, refused(a.instanceID, refusal))
		return true
	}
	for _, difference := range verdict.Differences {
		problem := &report.Problem{Cause: "on " + a.instanceID + ", " + difference.Text}
		isFutile := slices.Contains(m.tried, difference.Text) || m.rounds >= maxRounds
		switch {
		case verdict.TooSmall && difference.Growth && !m.sizeReported.IsZero() && time.Since(m.sizeReported) > resizeWait:
			m.giveUpGrowing(problem.With("The guest still sees the old size. Run this again later, or after a reboot."))
		case difference.Growth && (isFutile || !p.Concerns(m.ID)):
			m.giveUpGrowing(problem)
		case !isFutile:
			continue
		case difference.Unit != "":
			a.settle(m, a.notStarted(ctx, difference.Unit))
		default:
			problem.Cause += ", although the guest has accepted every step"
			a.settle(m, problem.With("Check mount.options, and the instance's journal."))
		}
		return true
	}
	return false
}

func (a *arrival) notStarted(ctx context.Context, unit string) error {
	if _, asked := a.logs[unit]; !asked {
		facts, _ := a.Look(ctx, a.instanceID, plan.Query{Units: []string{unit}, Logs: true}) // the error can do without them
		a.logs = facts.Units
	}
	problem := &report.Problem{
		Cause:  fmt.Sprintf("on %s, the volume is mounted, but %s did not start", a.instanceID, unit),
		Advice: "Mend the cause, and run this again.",
	}
	if a.startSaid != "" {
		problem.Cause += ": " + a.startSaid
	}
	if lines := a.logs[unit].Log; len(lines) > 0 {
		problem.Advice += lastLines("its log", lines)
	}
	return problem
}

// finish settles a mount that has nothing left to do. It reports whether it has changed anything.
func (a *arrival) finish(m *arriving, p plan.Plan) bool {
	verdict := p.Verdicts[m.ID]
	// Steps that mend no difference, such as the tidying of a file, get two tries.
	isOver := !p.Concerns(m.ID) || m.rounds >= 2 && len(verdict.Differences) == 0 && !verdict.Unfinished
	if m.awaitsSetUp || !isOver || m.isCommandDue(p) {
		return false
	}
	for _, volumeID := range verdict.Waits {
		if !slices.Contains(m.expected, volumeID) {
			// It may have been declared since this plan was made.
			m.expected = append(m.expected, volumeID)
			m.Stack.Expect(volumeID)
			return true
		}
		if !a.isDeclared(volumeID) {
			m.Problem = "its services wait for " + volumeID
			report.Warn(m.Context, "on instance %s, the services of %s are not started yet: they also need %s, which this "+
				"update has not come to. Its attachment starts them.", a.instanceID, m.ID, volumeID)
		}
	}
	var err error
	switch {
	case verdict.Outer != "":
		m.IsPutOff = true
		report.Warn(m.Context, "%s is not mounted yet, since it lies in %s, which comes later. "+
			"The next `pulumi up` mounts it.", m.ID, verdict.Outer)
	case m.growthFailure != nil && m.hasChanged:
		m.Problem = m.growthFailure.Cause
		report.Warn(m.Context, "%v", m.growthFailure)
	case m.growthFailure != nil:
		err = m.growthFailure
	}
	if a.startSaid != "" && len(verdict.Waits) == 0 {
		report.Warn(m.Context, "on instance %s, a unit that goes with the services did not start: %s", a.instanceID, a.startSaid)
		a.startSaid = ""
	}
	a.settle(m, err)
	return true
}
