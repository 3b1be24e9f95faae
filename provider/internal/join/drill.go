package join

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// drill makes, in the preview of a Create, every check that the update would make before it gives anything up.
// Its error names every cause.
func (m *middleware) drill(ctx context.Context, c change) error {
	d, r := m.deployment, c.resource
	if !r.IsKnown(c.next.properties) {
		return &report.Problem{
			Cause:  "a drill cannot check this " + r.Noun + ", since its IDs are known only once the update runs",
			Advice: "Create what it joins first, in an update of its own.",
		}
	}
	d.awaitQuiet(ctx)
	member := d.drillSeat(c.ID)
	defer member.Leave()
	c = d.get(c.ID)
	heir, _ := d.notedHeir(ctx, &c)
	detaches := r.Attachment != nil && c.Old.Join != "" && heir == ""

	rehearsal := &call{resource: r, subject: c.next.properties, secrets: []property.Map{c.old.properties}}
	if rehearsal.change, rehearsal.Member = c, member; detaches {
		rehearsal.subject, rehearsal.Replaced, rehearsal.Successor = d.detachState(&c), c.old.properties, c.next.properties
		rehearsal.secrets, rehearsal.IsReplaced = append(rehearsal.secrets, c.next.properties), c.Plan == order.DeleteFirst
	}
	return m.perform(ctx, rehearsal, func(ctx context.Context) error {
		causes := make(chan []error, 1)
		go func() { causes <- m.drillTarget(ctx, c) }()
		var found []error
		if detaches {
			found = tell(ctx)(r.Attachment.Drill(ctx))
		}
		return wouldFail(append(<-causes, found...))
	})
}

// drillUpdate plans an update in place on what its guest shows.
func (m *middleware) drillUpdate(ctx context.Context, r *spec.Resource, req p.UpdateRequest) error {
	if r.Attachment.DrillUpdate == nil || property.New(req.Inputs).HasComputed() {
		return nil
	}
	rehearsal := &call{resource: r, subject: req.Inputs, secrets: []property.Map{req.State}}
	rehearsal.change, rehearsal.Replaced = m.changeTo(r, req.Urn, req.Inputs, func(*change) {}), req.State
	return m.perform(ctx, rehearsal, func(ctx context.Context) error {
		return wouldFail(tell(ctx)(r.Attachment.DrillUpdate(ctx)))
	})
}

// tell returns a function that prints what a drill has found the guests would do, and passes on what would fail.
func tell(ctx context.Context) func(lines []string, causes []error) []error {
	return func(lines []string, causes []error) []error {
		for _, line := range lines {
			p.GetLogger(ctx).Info(Current(ctx).Redact(line))
		}
		return causes
	}
}

// drillSeat returns a change's place among those of its group that are being previewed now.
func (d *deployment) drillSeat(id string) (member *group.Member) {
	d.look(func(s order.Snapshot) {
		if own := d.changes[id]; !own.drilled && own.Plan == order.DeleteFirst {
			d.seat(slices.DeleteFunc(s.Rehearsals(&own.Change), func(c *order.Change) bool {
				return !d.changes[c.ID].previewing || d.changes[c.ID].drilled
			}), func(c *change, place *group.Member) { c.drilled, c.leaving = true, place })
		}
		member = d.changes[id].leaving
	})
	return member
}

// drillTarget reads and rehearses the new join, as a Delete does before it goes.
func (m *middleware) drillTarget(ctx context.Context, c change) (causes []error) {
	in, err := m.connect(ctx, c.next.properties, false)
	if err != nil {
		return []error{err}
	}
	found, err := c.resource.Preflight(ctx, in, m.deployment.target(c))
	if err != nil {
		return []error{err}
	}
	for _, obstacle := range m.deployment.judge(c, found.Obstacles, order.Planned) {
		if obstacle.Severity != report.Transient {
			causes = append(causes, obstacle.Err())
		}
	}
	if c.resource.Attachment != nil && c.Old.Join != "" && !found.Exists {
		causes = append(causes, c.resource.Attachment.Rehearse(ctx, in, c.old.properties, c.next.properties)...)
	}
	return causes
}

func wouldFail(causes []error) error {
	var texts []string
	for _, cause := range causes {
		if text := report.Explain(cause).Error(); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	switch len(texts) {
	case 0:
		return nil
	case 1:
		return errors.New("the drill has failed, as the update would: " + texts[0])
	}
	return fmt.Errorf("the drill has failed, as the update would, for %d causes:\n  - %s", len(texts), strings.Join(texts, "\n  - "))
}
