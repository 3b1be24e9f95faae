package join

import (
	"cmp"
	"context"
	"fmt"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

func (m *middleware) delete(ctx context.Context, req p.DeleteRequest) (err error) {
	r, err := m.resource(req.Urn)
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(ctx, req.Timeout)
	defer cancel()
	d, old := m.deployment, r.recordedEnd(req.Properties)
	defer func() {
		if err != nil {
			d.holdFailure()
		}
	}()
	done := d.announceDeletion(ctx, old)
	defer done()

	c := d.replacing(req.Urn, old)
	reach := func(reached stage) {
		if c.plan == deleteFirst {
			d.reach(c.urn, reached)
		}
	}
	reach(deleting)
	approved, refusal := m.mayDelete(ctx, req.Urn, old, c)
	if approved.Heir != "" {
		p.GetLogger(ctx).Infof("the %s stays in place, because the program still declares it as %q",
			r.Noun, approved.Heir.Name())
		reach(deleted)
		return nil
	}

	state, host := req.Properties, d.host(old)
	if approved.Replaced {
		state = r.withOptions(state, approved.Options.properties())
	}
	if approved.CreateFollows && c.urn == "" {
		host.HandOver = func() { d.share(ctx, restartNote+old.key, "due") }
	}
	deletion := call{resource: r, subject: state, secrets: []property.Map{req.Properties, req.OldInputs}}
	if c.plan == deleteFirst && c.declared {
		deletion.recheck = func(ctx context.Context) error { return m.recheck(ctx, c) }
	}
	if c.plan == deleteFirst && !c.declared {
		d.post(ctx, old.loose, wait{step: going})
		d.update(c.urn, func(c *change) { c.removed = !c.keepsOld() })
	}
	err = m.perform(ctx, deletion, func(ctx context.Context) error {
		err := refusal
		if err == nil {
			err = m.inner.Delete(ctx, p.DeleteRequest{ID: req.ID, Urn: req.Urn, Properties: input.Plain(state)})
		}
		if err == nil {
			reach(deleted)
		} else {
			reach(deleteFailed)
		}
		if failure := r.afterChange(ctx, host); failure != nil {
			report.Warn(ctx, "%v", failure) // it is another resource's, and this join is gone
		}
		return err
	})
	if err != nil && c.plan == deleteFirst {
		reach(deleteFailed)
		d.post(ctx, old.loose, wait{})
	}
	return cmp.Or(refusal, err)
}

// mayDelete finds out whether the program still wants a join and, if it replaces it, waits until that can work.
func (m *middleware) mayDelete(ctx context.Context, urn resource.URN, old end, replacement change) (approval, error) {
	d := m.deployment
	heir, err := d.heirOf(ctx, old)
	if err != nil {
		return approval{}, fmt.Errorf("cannot tell whether the program still declares it, so it stays in place: %w. "+
			"Make %s a folder that you can read, or remove it", err, d.ledger.Dir())
	}
	switch {
	case heir != "":
		return approval{Heir: heir}, nil
	case replacement.urn != "":
		return m.approve(ctx, replacement)
	}
	approved, err := m.askPeers(ctx, urn, old)
	if err == nil && !approved.Replaced {
		approved.Heir, err = d.readerOf(ctx, old)
	}
	return approved, err
}
