package join

import (
	"context"
	"sync"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// shutdownTime is a little less than the engine gives a plugin to answer its last Cancel.
const shutdownTime = 4 * time.Second

func (d *deployment) host(e end) *spec.Host {
	return &spec.Host{ID: e.claims.Host, Upcoming: func(ctx context.Context) (upcoming order.Upcoming) {
		d.awaitQuiet(ctx)
		d.look(func(s order.Snapshot) { upcoming = s.Upcoming(e.Host, d.ended.Err() != nil) })
		return upcoming
	}}
}

// afterLeaving tells the host of a change's old join that its Delete has ended. If a Create follows at once,
// that does it instead, so that the device need not wait for the start.
func (m *middleware) afterLeaving(ctx context.Context, id string, logger p.Logger) {
	c := m.deployment.get(id)
	createFollows := c.Declared && !c.Dependent && c.Delete == order.Done && c.Create == order.Queued
	if _, detached := m.deployment.detachedFrom.Load(c.Old.Host); !detached || createFollows {
		return
	}
	last := &call{resource: c.resource, subject: c.old.properties, logger: &logger}
	last.secrets = []property.Map{c.next.properties}
	// An error here is a failure to reach AWS, which the step itself has reported.
	_ = m.perform(ctx, last, func(ctx context.Context) error {
		if err := afterChange(ctx, c.resource, m.deployment.host(c.old)); err != nil {
			report.Warn(ctx, "%v", err) // it is that of another resource's guest step
		}
		return nil
	})
}

// cancel is the last call of every deployment, and also that of a Ctrl-C. It tells of the Creates that never came.
func (m *middleware) cancel(ctx context.Context) error {
	d := m.deployment
	d.end()
	for _, c := range d.about(func(c *change) bool { return c.Dependent }, order.Everything) {
		d.ledger.Mark(ledger.ForCommand(c.ID), ask(d, c.ID, order.Snapshot.Drops))
	}
	ctx, done := context.WithTimeout(ctx, shutdownTime)
	defer done()
	var telling sync.WaitGroup
	defer telling.Wait()
	for _, c := range d.about(func(c *change) bool {
		return c.Plan == order.DeleteFirst && c.Delete == order.Done && c.Create == order.Queued
	}, order.Everything) {
		telling.Go(func() {
			if c.Declared {
				d.update(c.ID, func(c *change) { c.Create.Move(order.Failed) })
				c.logger.Warning(m.tellOfLoss(ctx, c, &report.Problem{
					Cause: "the update ended between the detach and the attach", Advice: "Run `pulumi up` again to finish it.",
				}).Error())
			}
			m.afterLeaving(ctx, c.ID, c.logger)
		})
	}
	return nil
}

func afterChange(ctx context.Context, r *spec.Resource, host *spec.Host) error {
	if r.Attachment == nil || host.ID == "" {
		return nil
	}
	return r.Attachment.AfterChange(ctx, host)
}
