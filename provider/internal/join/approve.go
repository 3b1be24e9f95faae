package join

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// maxHeirWait is the longest that a join in nobody's way waits for the rest of the program.
const maxHeirWait = time.Minute

// stalled is how long nothing is declared or finished before the engine counts as stuck.
const stalled = 10 * time.Second

const parallelAdvice = "If this update moves that attachment too, Pulumi did not get to it: " +
	"run it with a higher --parallel, and do not let that resource depend on this one."

// An approval says how the Delete of a replaced join may go ahead. It also travels between processes.
type approval struct {
	// Replaced is false if the join is not being replaced, and nothing else is set.
	Replaced bool
	// CreateFollows is set if the replacement is yet to be created.
	CreateFollows bool
	// Heir is a resource that has declared the join meanwhile, which therefore stays.
	Heir resource.URN
	// Options are those of the new program.
	Options portable
}

// replacing returns the change that replaces a join, or the zero change.
func (d *deployment) replacing(urn resource.URN, old end) change {
	// After an alias the Delete has another URN than the Diff, and two resources can have one join.
	diffed := d.all(func(c *change) bool {
		return c.old.key == old.key && (c.plan == createFirst || c.stage == planned)
	})
	if i := slices.IndexFunc(diffed, func(c change) bool { return c.urn == urn }); i >= 0 {
		return diffed[i]
	} else if len(diffed) > 0 {
		return diffed[0]
	}
	// --replace and a taint skip the Diff, and with deleteBeforeReplace the Delete comes before the Create.
	if c := d.get(urn); c.declared && c.plan == create && c.stage == planned && c.resource.Attachment != nil {
		return d.update(urn, func(c *change) { c.old, c.plan = old, deleteFirst })
	}
	return change{}
}

// approve returns when a replaced join may be deleted, and fails if its replacement cannot work.
func (m *middleware) approve(ctx context.Context, c change) (approved approval, err error) {
	r := c.resource
	m.deployment.share(ctx, blockedNote+c.old.key, "") // whoever asks is not the first release
	options := input.MapValues(r.only(Option, c.oldOptions()),
		func(name string, value property.Value) property.Value {
			if value.IsComputed() {
				return c.old.properties.Get(name)
			}
			return value
		})
	approved = approval{Replaced: true, CreateFollows: c.plan == deleteFirst, Options: toPortable(options)}
	if !c.declared || c.plan != deleteFirst {
		return approved, nil
	}
	a := approver{middleware: m, change: c, began: time.Now()}
	target := call{
		resource: r, subject: c.next.properties, secrets: []property.Map{c.old.properties}, logger: &c.logger,
	}
	err = m.perform(ctx, target, func(ctx context.Context) (err error) {
		for done := false; !done && err == nil; {
			done, err = a.step(ctx)
		}
		return Failure(ctx, notReplacing(r), err)
	})
	if approved.Heir = a.heir; err != nil || a.heir != "" {
		m.deployment.post(ctx, c.old.loose, wait{})
	}
	return approved, err
}

// recheck reads a replacement's target again. It believes an obstacle only if it lasts.
func (m *middleware) recheck(ctx context.Context, c change) error {
	d := m.deployment
	in, err := m.connect(ctx, c.next.properties, false)
	if err != nil {
		return err
	}
	for poll := (watch.Poll{}); ; {
		if err := watch.Sleep(ctx, poll.Next()); err != nil {
			return err
		}
		found, err := c.resource.Preflight(ctx, in, Target{Inputs: c.next.properties, Neighbours: d.neighbours(c)})
		if err != nil {
			return err
		}
		obstacles, _ := d.judge(c, found.Obstacles, holder.isToLeave)
		worst := report.Worst(obstacles)
		if worst == nil {
			return nil
		}
		poll.Saw(worst.Cause)
		if poll.Confirmed(min(watch.WaitLimit(worst, false), watch.Appear)) {
			return worst.Err()
		}
		worst.Show(ctx)
	}
}

func notReplacing(r *Resource) string {
	return "replace the " + r.Noun + ", so the present one stays in place"
}

type approver struct {
	*middleware
	change    change
	began     time.Time
	poll      watch.Poll
	rehearsed bool
	// ready stays set, since other Deletes may have begun on the strength of it.
	ready bool
	heir  resource.URN
}

func (a *approver) step(ctx context.Context) (done bool, err error) {
	c, d, in := a.change, a.deployment, Current(ctx).Connection
	if err := watch.Sleep(ctx, a.poll.Next()); err != nil {
		return false, err
	}
	found, err := c.resource.Preflight(ctx, in, Target{Inputs: c.next.properties, Neighbours: d.neighbours(c)})
	if err != nil {
		return false, err
	}
	if a.heir, err = d.heirOf(ctx, c.old); a.heir != "" || err != nil {
		return true, err
	}
	if d.activity().halted {
		return false, &report.Problem{Cause: "another resource has stopped the update", Advice: "Mend that one first."}
	}
	all, err := d.waits(ctx)
	if err != nil {
		return false, err
	}
	obstacles, awaited := d.judge(c, found.Obstacles, func(h holder) bool {
		return all[h.key].step != "" || h.leavesLast()
	})
	worst := report.Worst(obstacles)

	own := wait{step: checking}
	for _, h := range awaited {
		if !h.own && !h.leavesLast() {
			own.holders = append(own.holders, h.key)
		}
	}
	inOwnWay := slices.ContainsFunc(awaited, func(h holder) bool { return h.own })
	unlikelyHeir := a.isHeirUnlikely(ctx, inOwnWay || all.isWanted(c.old.loose))
	onlyHolders := !slices.ContainsFunc(obstacles, func(o *report.Obstacle) bool {
		return o.Severity != report.Held || len(o.Holders) != 1
	})
	if worst == nil && a.rehearsed {
		d.update(c.urn, func(c *change) { c.cleared = true })
	}
	companion := a.unclearedCompanion()
	if onlyHolders && a.rehearsed && unlikelyHeir && companion.urn == "" {
		own.step, a.ready = ready, true
	}
	all[c.old.loose] = own
	d.post(ctx, c.old.loose, own)

	switch {
	case onlyHolders && !a.rehearsed:
		// A rehearsal can take long, so another read follows it at once.
		a.rehearsed, a.poll = true, watch.Poll{}
		if found.Exists {
			return false, nil
		}
		return false, c.resource.Attachment.Rehearse(ctx, in, c.old.properties, c.next.properties)
	case worst != nil:
		return false, a.await(ctx, worst)
	case companion.stage == deleteFailed:
		return false, &report.Problem{
			Cause:  fmt.Sprintf("it moves together with %q, which cannot", companion.urn.Name()),
			Advice: "Mend that one first.",
		}
	case companion.urn != "":
		report.Waiting(ctx, fmt.Sprintf("waiting for %q, which moves with it", companion.urn.Name()), "")
		return false, nil
	case !unlikelyHeir:
		report.Waiting(ctx, "waiting in case another resource takes it over", "")
		return false, nil
	case !all.canGo(c.old.loose, map[string]bool{}) && (!a.isOutOfWorkers() || !all.isMidChain(c.old.loose)):
		// The holders cannot go yet, so they are in the way like any other.
		held, _ := d.judge(c, found.Obstacles, holder.leavesLast)
		return false, a.await(ctx, report.Worst(held))
	}
	return true, a.begin(ctx, own, awaited)
}

// begin commits the change, and removes the holders that the engine would remove too late.
func (a *approver) begin(ctx context.Context, own wait, awaited []holder) error {
	for _, h := range awaited {
		if h.leavesLast() {
			if err := a.removeEarly(ctx, h.replacedBy); err != nil {
				return err
			}
		}
	}
	own.step = going
	a.deployment.post(ctx, a.change.old.loose, own)
	a.deployment.update(a.change.urn, func(c *change) { c.removed, c.holders = !c.keepsOld(), own.holders })
	return nil
}

// await shows an obstacle, and fails once it has lasted too long.
func (a *approver) await(ctx context.Context, obstacle *report.Obstacle) error {
	limit := watch.WaitLimit(obstacle, true)
	waitsForOthers := obstacle.Severity == report.Held && len(obstacle.Holders) > 0
	if waitsForOthers {
		advised := *obstacle
		advised.Advice += " " + parallelAdvice
		obstacle = &advised
	}
	a.poll.Saw(obstacle.Cause)
	// While other changes finish, the engine is still on its way to the holder.
	if a.poll.Confirmed(limit) && (!waitsForOthers || a.deployment.activity().idle > stalled) {
		return obstacle.Err()
	}
	obstacle.Show(ctx)
	return nil
}

// isHeirUnlikely reports whether the program has had its chance to declare the old join under
// another name, as a list that shifts does. A join whose place is needed can give it only a moment.
func (a *approver) isHeirUnlikely(ctx context.Context, needed bool) bool {
	now := a.deployment.activity()
	if needed {
		return now.quiet >= shortQuiet || time.Since(a.began) > longQuiet
	}
	// While its workers adopt other joins of the list, the engine declares nothing.
	adopting := a.deployment.has(func(c *change) bool { return c.plan == createFirst && c.stage == creating })
	return now.idle >= longQuiet && !adopting || report.Overdue(ctx, a.began, maxHeirWait)
}

// unclearedCompanion returns a replacement between the same two hosts whose Delete has not found its way clear,
// if there is one. Half a failover is worse than none: a database needs all of its disks in one place.
func (a *approver) unclearedCompanion() change {
	if a.ready {
		return change{}
	}
	outOfWorkers := a.isOutOfWorkers() // then the companion may be waiting for this one's worker
	return a.deployment.first(func(c *change) bool {
		return c.urn != a.change.urn && c.declared && !c.cleared && c.old.isOn(a.change.old) &&
			c.next.isOn(a.change.next) && (c.stage == deleteFailed || c.stage == deleting && !outOfWorkers)
	})
}

// isOutOfWorkers reports whether the engine has a replacement that it cannot begin, and nothing is finishing.
func (a *approver) isOutOfWorkers() bool {
	return a.deployment.activity().idle > longQuiet &&
		a.deployment.has(func(c *change) bool { return c.plan == deleteFirst && c.stage == planned })
}
