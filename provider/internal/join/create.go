package join

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

func (m *middleware) create(ctx context.Context, req p.CreateRequest) (resp p.CreateResponse, err error) {
	r, err := m.resource(req.Urn)
	if err != nil {
		return resp, err
	}
	if req.DryRun {
		return m.previewCreate(ctx, r, req)
	}
	c := m.changeTo(r, req.Urn, req.Properties, func(c *change) {
		m.move(c, &c.Create, order.Running)
		if c.Plan == order.Keep {
			c.Plan = order.Create // unchanged, but an earlier run deleted it for a replacement that never came
		}
	})
	creation := &call{
		resource: r, subject: req.Properties, secrets: []property.Map{c.old.properties}, timeout: req.Timeout,
	}
	creation.Replaces, creation.changes = c.Plan == order.DeleteFirst, true
	err = m.perform(ctx, creation, func(ctx context.Context) error {
		return m.attach(ctx, c, func(ctx context.Context) (err error) {
			resp, err = m.inner.Create(ctx, p.CreateRequest{Urn: req.Urn, Properties: input.Plain(req.Properties)})
			return err
		})
	})
	joined := resp.Properties.Len() > 0 && r.IsJoined(resp.Properties)
	m.deployment.update(c.ID, func(c *change) { c.errored = err != nil })
	if joined {
		made := recordedEnd(r, resp.Properties)
		m.deployment.ledger.Mark(made.keys[0], false)
		err = m.tellOfOutage(c, err)
		_ = m.deployment.declare(c, made) // with what the program leaves to AWS
	} else if err != nil {
		m.moveCreate(c.ID, order.Failed)
		err = m.tellOfLoss(ctx, c, err)
	}
	if err != nil && (joined || resp.PartialState != nil) {
		resp.PartialState = &p.InitializationFailed{}
	}
	resp.ID, resp.Properties = r.MaskID(resp.ID, req.Properties), r.Conceal(resp.Properties, req.Properties)
	return resp, err
}

func (m *middleware) update(ctx context.Context, req p.UpdateRequest) (resp p.UpdateResponse, err error) {
	r, err := m.resource(req.Urn)
	if err != nil {
		return resp, err
	}
	if req.DryRun {
		return m.previewUpdate(ctx, r, req)
	}
	c := m.changeTo(r, req.Urn, req.Inputs, func(c *change) {
		c.Plan = order.Keep
		m.move(c, &c.Create, order.Running)
	})
	update := &call{resource: r, subject: req.State, secrets: []property.Map{req.Inputs}, timeout: req.Timeout}
	update.Updates, update.ChangesOptions = true, r.ChangesOptions(req.State, req.Inputs)
	key := recordedEnd(r, req.State).keys[0]
	update.Mends, update.IsUnsettled = c.mends, m.deployment.ledger.IsMarked(key+unsettledSuffix)
	err = m.perform(ctx, update, func(ctx context.Context) error {
		if r.MaskID(req.ID, req.Inputs) != req.ID {
			report.Warn(ctx, "a part of this resource's ID has turned secret, and an update cannot change an ID. "+
				"Run `pulumi refresh` to mask it.")
		}
		return m.attach(ctx, c, func(ctx context.Context) (err error) {
			resp, err = m.inner.Update(ctx, p.UpdateRequest{
				ID: req.ID, Urn: req.Urn, State: input.Plain(req.State), Inputs: input.Plain(req.Inputs),
			})
			return err
		})
	})
	m.deployment.update(c.ID, func(c *change) { c.errored = err != nil })
	resp.Properties = r.Conceal(resp.Properties, req.Inputs)
	if resp.PartialState != nil {
		// The state may still hold the old values.
		resp.Properties = r.Conceal(resp.Properties, req.State)
	}
	if err == nil {
		m.deployment.ledger.Mark(key, false)
		m.deployment.ledger.Mark(key+unsettledSuffix, false)
	}
	return resp, err
}

// attach runs a typed Create or Update in its place among the deployment's other changes.
func (m *middleware) attach(ctx context.Context, c change, typed func(context.Context) error) error {
	d, r, op := m.deployment, c.resource, Current(ctx)
	op.Host, op.Inputs, op.Replaced, op.change = d.host(c.next), c.next.properties, c.old.properties, c

	// The host that the device has left can start while the device goes to the new one.
	var restarting sync.WaitGroup
	defer restarting.Wait()
	if c.Plan == order.DeleteFirst && c.Old.Host != c.New.Host {
		restarting.Go(func() { m.afterLeaving(ctx, c.ID, c.logger) })
	}

	err := Failure(ctx, "make the "+r.Noun, d.await(ctx, func(s order.Snapshot) bool {
		awaited := s.Awaited(&d.changes[c.ID].Change)
		if awaited != nil {
			report.Waiting(ctx, fmt.Sprintf("waiting for the detach of %q", awaited.Name), "")
		}
		return awaited == nil
	}))
	if err == nil && c.Plan == order.CreateFirst && c.New.Serves && !c.Target.Adopts {
		// The old join goes once this has succeeded, even if the service could not follow.
		err = Failure(ctx, notReplacing(r), cmp.Or(r.Attachment.Rehearse(ctx, op.Connection, c.old.properties, op.Inputs)...))
	}
	if err == nil {
		err = typed(ctx)
	}
	m.moveCreate(c.ID, outcome(err))
	if c.Plan == order.Keep {
		return err
	}
	return cmp.Or(err, Failure(ctx, "finish another attachment of this instance", afterChange(ctx, r, op.Host)))
}
