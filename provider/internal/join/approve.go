package join

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// freshFor is how long a Delete that waits for others goes by its last read.
const freshFor = 5 * time.Second

const parallelAdvice = " In a swap, raise --parallel, and let neither resource depend on the other."

// wording has the status line of each reason, and the error that it can turn into. A %q is another resource's name.
var wording = map[order.Reason]struct{ status, cause, advice string }{
	order.UpdateFailed: {
		"not detaching, since %q has failed", "%q has failed, which ends the update", "Fix that, and run `pulumi up` again.",
	},
	order.SuccessorUnready: {cause: "the new one has failed", advice: "Fix its error, and run `pulumi up` again."},
	order.HolderUnready:    {status: "waiting until %q can make room"},
	order.CompanionBehind: {
		"waiting for %q, which moves with it", "it moves together with %q, which cannot move",
		"Fix that, and run `pulumi up` again.",
	},
	order.ProgramUnread:  {status: "checking that the program does not declare it under another name"},
	order.RemovalsUnread: {status: "checking for other mounts that leave with it"},
	order.ListShifts: {
		cause: "a list of resources has shifted, and the program may still declare it under another name",
		advice: "Remove deleteBeforeReplace and skipPreviewChecks for this update, " +
			"or name each resource after what it attaches and give it an alias.",
	},
}

// approve obeys order.Decide until a Delete may go, or returns the name of the resource that its join stays for.
func (m *middleware) approve(ctx context.Context, c *change) (heir string, err error) {
	d, began := m.deployment, time.Now()
	inspections := map[string]*inspection{c.ID: {change: *c, readAt: began}}
	for {
		verdict, about, err := d.awaitVerdict(ctx, inspections[c.ID], began)
		switch {
		case err != nil:
			return "", err
		case verdict.Action == order.Skip:
			return about.Name, nil
		case verdict.Action == order.Refuse:
			words := wording[verdict.Reason]
			if about.abandoned {
				words.cause += ", as its provider's plugin process has ended"
			}
			return "", &report.Problem{
				Cause: naming(words.cause, about), Advice: strings.TrimSpace(words.advice + " " + inspections[c.ID].heldUp),
			}
		case verdict.Action == order.Go:
			return "", m.evictHolders(ctx, c.ID)
		}
		inspections[about.ID] = cmp.Or(inspections[about.ID], &inspection{change: about})
		if err := m.inspect(ctx, inspections[about.ID]); err != nil && about.ID != c.ID {
			problem := report.Advise(ctx, err, "")
			problem.Cause = naming(wording[order.CompanionBehind].cause, about) + ": " + problem.Cause
			return "", m.redactor(about.resource, about.next.properties).Err(problem)
		} else if err != nil {
			return "", err
		}
	}
}

// awaitVerdict returns the first verdict that is not to wait, and the change that it is about.
func (d *deployment) awaitVerdict(
	ctx context.Context, own *inspection, began time.Time,
) (verdict order.Verdict, about change, err error) {
	err = d.await(ctx, func(s order.Snapshot) bool {
		s.Waited = time.Since(began)
		verdict = order.Decide(s, &d.changes[own.ID].Change)
		if verdict.About != nil {
			about = *d.changes[verdict.About.ID]
		}
		d.seat(verdict.Group, func(c *change, place *group.Member) {
			c.Delete.Move(order.Running)
			c.leaving = place
		})
		if verdict.Action != order.Wait {
			return true
		}
		report.Waiting(ctx, naming(wording[verdict.Reason].status, about), own.heldUp)
		verdict.Action, about = order.Inspect, own.change
		return own.Declared && time.Since(own.readAt) > freshFor
	})
	return verdict, about, err
}

func naming(text string, c change) string {
	return strings.Replace(text, "%q", strconv.Quote(c.Name), 1)
}

// An inspection is the series of reads of one replacement's target.
type inspection struct {
	change
	poll              watch.Poll
	readAt            time.Time
	rehearsed, exists bool
	// heldUp tells of its own obstacle, for an error that is about another resource.
	heldUp string
}

// inspect reads a target once more, and fails if something has been in its way for too long.
func (m *middleware) inspect(ctx context.Context, i *inspection) error {
	d, r, pause := m.deployment, i.resource, i.poll.Next()
	if pause > 0 && time.Since(i.readAt) < freshFor {
		// The pause ends early, and no read is needed, if the holders in the way begin to leave.
		resting, cancel := context.WithTimeout(ctx, pause)
		defer cancel()
		if d.await(resting, func(s order.Snapshot) bool { return s.IsClear(&d.changes[i.ID].Change) }) == nil {
			return nil
		}
	}
	in, err := m.connect(ctx, i.next.properties, false)
	if err != nil {
		return err
	}
	found, err := r.Preflight(ctx, in, d.target(i.change))
	if err != nil {
		return err
	}
	found.Exists, i.readAt = found.Exists || i.exists, time.Now()
	if target := d.post(i.change, found, i.rehearsed).Target; !target.Blocked && !i.rehearsed {
		// A rehearsal can take long, so another read follows it at once.
		i.rehearsed, i.poll = true, watch.Poll{}
		return m.rehearse(ctx, in, i, found)
	}

	worst := report.Worst(d.judge(i.change, found.Obstacles, order.Waiting))
	if i.heldUp = ""; worst == nil {
		return nil
	}
	limit, othersMayHelp := watch.WaitLimit(worst, true), worst.Severity == report.Held && len(worst.Holders) > 0
	if othersMayHelp {
		worst.Advice += parallelAdvice
	}
	i.heldUp = "This resource was held up too: " + worst.Err().Error()
	i.poll.Saw(worst.Cause)
	// While other changes finish, the engine is still on its way to the holder.
	if i.poll.Confirmed(limit) && ask(d, i.ID, func(s order.Snapshot, _ *order.Change) bool {
		return !othersMayHelp || s.Idle > order.Stalled
	}) {
		return worst.Err()
	}
	worst.Show(ctx)
	return nil
}

// rehearse finds out what Preflight does not read: whether an attach would work, or whether another join exists.
func (m *middleware) rehearse(ctx context.Context, in spec.Connection, i *inspection, found report.Findings) error {
	r := i.resource
	switch {
	case found.Exists:
		return nil
	case r.Attachment != nil:
		return cmp.Or(r.Attachment.Rehearse(ctx, in, i.old.properties, i.next.properties)...)
	}
	return m.perform(ctx, &call{resource: r, subject: i.next.properties}, func(ctx context.Context) error {
		live, err := m.inner.Read(ctx, p.ReadRequest{Urn: i.urn, Properties: input.Plain(i.next.properties)})
		i.exists = live.ID != ""
		return err
	})
}
