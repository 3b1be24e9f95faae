package join

import (
	"context"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// holdingFailures keeps a failure from the engine while a replacement is between its detach and its attach.
// Meanwhile no other detach begins.
func (m *middleware) holdingFailures(inner p.Provider) p.Provider {
	outer := inner
	outer.Check = func(ctx context.Context, req p.CheckRequest) (resp p.CheckResponse, err error) {
		m.plan(req.Urn, func() bool {
			resp, err = inner.Check(ctx, req)
			return err != nil || len(resp.Failures) > 0
		})
		return resp, err
	}
	outer.Diff = func(ctx context.Context, req p.DiffRequest) (resp p.DiffResponse, err error) {
		m.plan(req.Urn, func() bool {
			resp, err = inner.Diff(ctx, req)
			return err != nil
		})
		return resp, m.tellOfMoves(err, req.Urn, req.State)
	}
	outer.Create = func(ctx context.Context, req p.CreateRequest) (resp p.CreateResponse, err error) {
		defer func() { err = showPartial(ctx, resp.PartialState, m.tellOfMoves(err, req.Urn, req.Properties)) }()
		defer m.beginStep(req.Urn)(&err)
		return inner.Create(ctx, req)
	}
	outer.Update = func(ctx context.Context, req p.UpdateRequest) (resp p.UpdateResponse, err error) {
		defer func() { err = showPartial(ctx, resp.PartialState, err) }()
		defer m.beginStep(req.Urn)(&err)
		return inner.Update(ctx, req)
	}
	outer.Delete = func(ctx context.Context, req p.DeleteRequest) (err error) {
		defer func() { err = m.tellOfMoves(err, req.Urn, req.Properties) }()
		defer m.beginStep(req.Urn)(&err)
		return inner.Delete(ctx, req)
	}
	return outer
}

// showPartial prints the error of a step that has left something to record. Given as a reason, it would be wrapped in
// "1 error occurred:", and saved in plain state. The outputs, which outlast a refresh, are what makes the next Diff finish it.
func showPartial(ctx context.Context, partial *p.InitializationFailed, err error) error {
	if partial != nil && err != nil {
		partial.Reasons = nil
		p.GetLogger(context.WithoutCancel(ctx)).Error(err.Error())
	}
	return err
}

// plan runs a Check or a Diff. One that fails ends the update, even with --continue-on-error.
func (m *middleware) plan(urn resource.URN, call func() (failed bool)) {
	d := m.deployment
	d.look(func(order.Snapshot) { d.planning++ })
	failed := call()
	d.look(func(order.Snapshot) { d.planning, d.lastPlanned = d.planning-1, time.Now() })
	if failed {
		d.halt(urn)
	}
}

// beginStep takes back a resource's earlier failure: the engine is trying the step again, so the update goes on.
func (m *middleware) beginStep(urn resource.URN) (end func(*error)) {
	d := m.deployment
	if d.get(string(urn)).Halts {
		d.update(string(urn), func(c *change) { c.Halts = false })
	}
	return func(err *error) {
		if *err != nil && !m.ContinuesOnError {
			d.halt(urn)
		}
	}
}

func (d *deployment) halt(urn resource.URN) {
	d.update(string(urn), func(c *change) { c.Name, c.Halts = urn.Name(), true })
	_ = d.await(d.ended, func(s order.Snapshot) bool { return !s.HoldsFailure() })
}

func (m *middleware) moveDelete(id string, next order.Stage) {
	m.deployment.update(id, func(c *change) { m.move(c, &c.Delete, next) })
}

func (m *middleware) moveCreate(id string, next order.Stage) {
	m.deployment.update(id, func(c *change) { m.move(c, &c.Create, next) })
}

// move takes the Delete or the Create of a change to its next stage, if that can follow.
func (m *middleware) move(c *change, step *order.Stage, next order.Stage) {
	if step.Move(next) {
		c.Halts = next == order.Failed && !m.ContinuesOnError
	}
}

// outcome is the stage in which a step ends.
func outcome(err error) order.Stage {
	if err != nil {
		return order.Failed
	}
	return order.Done
}
