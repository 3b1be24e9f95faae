package join

import (
	"cmp"
	"context"
	"slices"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// planReplacement chooses the order of a replacement. It fails for a target that no update can cure:
// this is the last moment before the engine deletes the resources that depend on this one.
func (m *middleware) planReplacement(
	ctx context.Context, r *spec.Resource, req p.DiffRequest, fromProgram bool,
) (order.Plan, error) {
	d, plan := m.deployment, order.DeleteFirst
	if r.Attachment == nil {
		plan = order.CreateFirst
	}
	if !fromProgram && (plan == order.CreateFirst || r.IsKnown(req.Inputs)) {
		return plan, nil // the engine is only asking
	}
	old := recordedEnd(r, req.State)
	c := m.changeTo(r, req.Urn, req.Inputs, func(c *change) {
		c.old, c.Plan, c.logger = old, plan, p.GetLogger(context.WithoutCancel(ctx))
		c.Dependent = c.Dependent || !fromProgram
		c.Dropped = c.Dependent && d.ledger.IsMarked(ledger.ForCommand(c.ID))
	})
	if plan == order.CreateFirst || c.Dependent {
		return plan, nil
	}

	redact := m.redactor(r, req.State, req.Inputs)
	ctx, end := report.Track(ctx, engineSink{c.logger, redact})
	defer end()
	read := func(mayBeStale bool) ([]*report.Obstacle, error) {
		found, err := m.preflight(ctx, c, mayBeStale, redact)
		c = d.post(c, found, false)
		// The engine diffs one resource at a time, so a holder's replacement may be yet to come.
		return slices.DeleteFunc(d.judge(c, found.Obstacles, order.Planned), func(o *report.Obstacle) bool {
			return o.Severity != report.Missing && o.Severity != report.Hopeless
		}), err
	}
	refusal := make(chan error, 1)
	go func(c change) { refusal <- m.foreseenRefusal(ctx, c) }(c)
	// A recent listing is enough to go on, since the Delete reads again. Only fresh reads refuse, or find the join there.
	lasting, err := read(true)
	if err == nil && (len(lasting) > 0 || c.Target.Adopts) {
		err = confirm(ctx, func() ([]*report.Obstacle, error) { return read(false) })
	}
	if err = cmp.Or(err, <-refusal); err != nil {
		return plan, redact.Err(Failure(ctx, notReplacing(r), err))
	}
	return d.update(c.ID, func(c *change) { c.Plan = order.PlanFor(c.Old, c.New, c.Target) }).Plan, nil
}

// foreseenRefusal returns what reads show to stand against the detach of a device that the program moves or swaps.
// A preview on its own only warns of that, since there is time to mend it.
func (m *middleware) foreseenRefusal(ctx context.Context, c change) error {
	// In any other change a list may have shifted, and nothing be detached at all.
	takesItsPlace := c.Old.Device == c.New.Device || c.Old.Host == c.New.Host && c.Old.Slot == c.New.Slot
	if !m.IsUpdate || !takesItsPlace || c.resource.Attachment.Refusal == nil || !m.mayRead(c) {
		return nil
	}
	in, err := m.connect(ctx, c.old.properties, true)
	if err != nil {
		return nil //nolint:nilerr // what is not read refuses nothing
	}
	return c.resource.Attachment.Refusal(ctx, in, m.deployment.detachState(&c), c.next.properties)
}

func notReplacing(r *spec.Resource) string {
	return "replace the " + r.Noun + ", so the present one stays in place"
}
