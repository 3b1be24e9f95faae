package join

import (
	"cmp"
	"context"
	"fmt"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// needOf returns the place that an obstacle's holders take up.
func (c change) needOf(obstacle *report.Obstacle) order.Need {
	need := order.Need{Count: cmp.Or(obstacle.Excess, len(obstacle.Holders))}
	for _, id := range obstacle.Holders {
		properties, _ := c.resource.ParseID(id) // without them, it matches no resource
		need.Holders = append(need.Holders, endOf(c.resource, properties, c.next.region).End)
	}
	return need
}

// post puts what a read has found on the board.
func (d *deployment) post(c change, found report.Findings, proved bool) change {
	excludesOld := found.Exclusive && c.Old.Device == c.New.Device || c.New.Slot != "" && c.Old.Slot == c.New.Slot
	target := order.Target{Proved: proved, Adopts: found.Exists && !excludesOld}
	for _, obstacle := range found.Obstacles {
		if len(obstacle.Holders) == 0 {
			target.Blocked = true
		} else {
			target.Needs = append(target.Needs, c.needOf(obstacle))
		}
	}
	return d.update(c.ID, func(c *change) { c.Target = target })
}

// judge returns what remains of the obstacles once the holders that are at least so far on their way have left.
func (d *deployment) judge(c change, obstacles []*report.Obstacle, atLeast order.Fate) (remaining []*report.Obstacle) {
	for _, obstacle := range obstacles {
		need := c.needOf(obstacle)
		d.look(func(s order.Snapshot) {
			asker := &d.changes[c.ID].Change
			if _, met := s.Meets(asker, need, atLeast); !met || need.Count == 0 {
				remaining = append(remaining, c.explain(s, asker, obstacle, need))
			}
		})
	}
	return remaining
}

// explain says why a holder stays, where the deployment knows it.
func (c change) explain(
	s order.Snapshot, asker *order.Change, obstacle *report.Obstacle, need order.Need,
) *report.Obstacle {
	if obstacle.Severity != report.Held || obstacle.Excess > 0 || need.Count == 0 {
		return obstacle
	}
	stays := func(severity report.Severity, why, advice string) *report.Obstacle {
		return &report.Obstacle{Severity: severity, Cause: obstacle.Cause + ", " + why, Advice: advice}
	}
	switch fate, by := s.FateOf(asker, need.Holders[0]); {
	case fate == order.Declared:
		return stays(report.Blocking, fmt.Sprintf("and the program declares that as %q", by.Name),
			fmt.Sprintf("Change %q or %q. %s", c.Name, by.Name, obstacle.Advice))
	case fate == order.Kept && by == asker:
		option := c.resource.Attachment.KeepOption
		return stays(report.Hopeless, "and "+option+" would leave that in place",
			"Set "+option+" to false in an update of its own, or detach it yourself first.")
	case fate == order.Kept:
		return stays(report.Blocking, fmt.Sprintf("and %q leaves that in place", by.Name),
			"Fix that resource's error or its options, and run `pulumi up` again.")
	case fate == order.Retained && c.Plan == order.DeleteFirst:
		return stays(report.Blocking, "and Pulumi did not delete that old attachment",
			"Remove the resource option retainOnDelete or deletedWith in an update of its own, "+
				"or detach it yourself, and run `pulumi up` again.")
	}
	return obstacle
}

// Review judges an obstacle that an attach has met. A holder that this update removes is only a reason to wait.
func (op *Operation) Review(ctx context.Context, obstacle *report.Obstacle) (*report.Obstacle, error) {
	if obstacle.Severity != report.Held || len(obstacle.Holders) != 1 {
		return obstacle, nil
	}
	d := op.middleware.deployment
	c := d.post(op.change, report.Findings{Obstacles: []*report.Obstacle{obstacle}}, false)
	fate := ask(d, c.ID, func(s order.Snapshot, asker *order.Change) order.Fate {
		fate, _ := s.FateOf(asker, c.Target.Needs[0].Holders[0])
		return fate
	})
	if fate < order.Moving || fate > order.Leaving {
		return d.judge(c, []*report.Obstacle{obstacle}, order.Own)[0], nil
	}
	cause := "this update is first detaching " + obstacle.Holders[0]
	return &report.Obstacle{Severity: report.Transient, Cause: cause}, op.middleware.evictHolders(ctx, c.ID)
}

// confirm reads until nothing is in the way, or the same obstacle has lasted for so long that it is an error.
func confirm(ctx context.Context, read func() ([]*report.Obstacle, error)) error {
	for poll := (watch.Poll{}); ; {
		if err := watch.Sleep(ctx, poll.Next()); err != nil {
			return err
		}
		obstacles, err := read()
		worst := report.Worst(obstacles)
		if err != nil || worst == nil {
			return err
		}
		poll.Saw(worst.Cause)
		if poll.Confirmed(min(watch.WaitLimit(worst, false), watch.Appear)) {
			return worst.Err()
		}
		worst.Show(ctx)
	}
}
