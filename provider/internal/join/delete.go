package join

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

const hangAdvice = "Pulumi will not exit after this error under --continue-on-error. " +
	"Press Ctrl-C once the other resources are done."

func (m *middleware) delete(ctx context.Context, req p.DeleteRequest) error {
	r, err := m.resource(req.Urn)
	if err != nil {
		return err
	}
	if err := m.Cloud.CheckEnvironment(ctx, input.Text(req.Properties, "region")); err != nil {
		return err
	}
	ctx, cancel := withTimeout(ctx, req.Timeout)
	defer cancel()
	c, err := m.deployment.deleting(ctx, r, req)
	if c == nil {
		return err
	}
	return m.deleteOld(ctx, c, req, p.GetLogger(context.WithoutCancel(ctx)))
}

// deleting returns the change that a Delete belongs to, or nil if another process has carried the Delete out.
func (d *deployment) deleting(ctx context.Context, r *spec.Resource, req p.DeleteRequest) (*change, error) {
	old := recordedEnd(r, req.Properties)
	if c, replaced := d.replacing(req.Urn, old); replaced {
		return &c, nil
	}
	if taken, err := d.handOver(ctx, req); taken || err != nil {
		return nil, err
	}
	successorFailed := d.get(string(req.Urn)).errored
	return new(d.update(string(req.Urn)+" "+old.keys[0], func(c *change) {
		c.SuccessorFailed = successorFailed
		c.urn, c.Name, c.resource, c.old, c.Plan = req.Urn, req.Urn.Name(), r, old, order.Remove
	})), nil
}

// replacing returns the change that a Delete is the first half of, if any.
func (d *deployment) replacing(urn resource.URN, old end) (_ change, found bool) {
	// After an alias the Delete has another URN than the Diff, and two resources can have one join.
	diffed := d.about(func(c *change) bool {
		return c.Plan != order.Remove && c.Old.Matches(old.End) && c.Create == order.Queued &&
			(c.Delete == order.Queued || c.Delete == order.Failed)
	}, old.Join)
	c := d.get(string(urn))
	switch {
	case slices.ContainsFunc(diffed, func(other change) bool { return other.urn == urn }):
	case len(diffed) > 0:
		c = diffed[0]
	case !c.Declared || c.Plan != order.Create || c.Create != order.Queued: // else --replace or a taint skipped the Diff
		return c, false
	}
	return d.update(c.ID, func(c *change) {
		c.old, c.Plan, c.Forced = old, order.DeleteFirst, c.Forced || c.Plan != order.DeleteFirst
	}), true
}

// deleteOld removes a change's old join, once that is allowed.
func (m *middleware) deleteOld(ctx context.Context, c *change, req p.DeleteRequest, logger p.Logger) (err error) {
	d, r := m.deployment, c.resource
	d.shareSecrets(r, c.old)
	d.update(c.ID, func(c *change) {
		if c.Target.Proved, c.leaving = false, nil; c.Old.Mounts && !c.Declared {
			d.lastPlanned = time.Now() // the engine shows removals one by one too
		}
	})
	m.moveDelete(c.ID, order.Checking)
	defer func() {
		member := d.get(c.ID).leaving
		if err != nil {
			member.Fail()
		}
		member.Leave()
	}()

	deletion := &call{
		resource: r, subject: req.Properties, secrets: []property.Map{req.OldInputs, c.next.properties}, logger: &logger,
		changes: true,
	}
	heir, err := d.notedHeir(ctx, c)
	if err == nil && heir == "" {
		redact := m.redactor(r, req.Properties, c.next.properties)
		checking, end := report.Track(ctx, engineSink{logger, redact})
		checking, leave := d.crowd.Join(checking, false)
		heir, err = m.approve(checking, c)
		leave()
		err = redact.Err(Failure(checking, notReplacing(r), err))
		end()
	}
	if heir != "" {
		logger.Infof("the %s stays in place, because the program still declares it as %q", r.Noun, heir)
		m.moveDelete(c.ID, order.Skipped)
		return nil
	}

	if err == nil {
		deletion.subject, deletion.secrets = d.detachState(c), append(deletion.secrets, req.Properties)
		now := d.get(c.ID)
		deletion.change, deletion.Member, deletion.Replaced = *c, now.leaving, c.old.properties
		deletion.Successor, deletion.IsReplaced = d.get(string(c.urn)).next.properties, c.Declared && !now.Target.Adopts
		if c.Declared {
			deletion.Successor = c.next.properties
		}
		err = m.remove(ctx, req.ID, deletion)
	}
	m.moveDelete(c.ID, outcome(err))
	// Only now does the board show whether this was the host's last change.
	m.afterLeaving(ctx, c.ID, logger)
	if err != nil && m.ContinuesOnError && c.Plan == order.DeleteFirst {
		logger.Warning(hangAdvice)
	}
	return err
}

// notedHeir returns the name of a resource of any release that declares the old join, or of a get that has taken its
// place. `destroy --run-program` runs gets too and looks no different, but a join that stays is the lesser harm.
func (d *deployment) notedHeir(ctx context.Context, c *change) (string, error) {
	prefixes := []string{declaresNote}
	if !c.Declared {
		prefixes = append(prefixes, readsNote)
	}
	notes, err := d.ledger.Notes(ctx, prefixes...)
	if err != nil {
		return "", fmt.Errorf("cannot tell whether the program still declares the %s, so it stays in place: %w. "+
			"Make that file readable, or remove it", c.resource.Noun, err)
	}
	for note, key := range notes {
		if _, urn, _ := strings.Cut(note, " "); slices.Contains(c.old.keys, key) {
			return resource.URN(urn).Name(), nil
		}
	}
	return "", nil
}

// detachState returns a change's old state with the options that its detach obeys.
func (d *deployment) detachState(c *change) property.Map {
	if !ask(d, c.ID, order.Snapshot.TakesNewOptions) {
		return c.old.properties
	}
	return c.resource.WithOptions(c.old.properties, c.next.properties)
}

// remove runs the typed Delete. The engine records nothing of one that fails or is killed, so a mark does.
func (m *middleware) remove(ctx context.Context, id string, deletion *call) error {
	c := &deletion.change
	return m.perform(ctx, deletion, func(ctx context.Context) error {
		m.deployment.detachedFrom.Store(c.Old.Host, true)
		m.deployment.ledger.Mark(c.old.keys[0], true)
		err := m.inner.Delete(ctx, p.DeleteRequest{ID: id, Urn: c.urn, Properties: input.Plain(deletion.subject)})
		if m.deployment.ledger.Mark(c.old.keys[0], err != nil); err == nil {
			Current(ctx).Unsettled(false)
		}
		return err
	})
}

// evictHolders removes the old joins of create-first replacements whose place a change needs.
// The engine would do it only after that change has succeeded, and so never.
func (m *middleware) evictHolders(ctx context.Context, id string) (failure error) {
	d := m.deployment
	for _, c := range ask(d, id, func(s order.Snapshot, asker *order.Change) (evicted []change) {
		for _, need := range asker.Target.Needs {
			leavers, _ := s.Meets(asker, need, order.Waiting)
			for _, holder := range leavers {
				if holder.Plan == order.CreateFirst && !s.Removed(holder) {
					evicted = append(evicted, d.apply(holder.ID, func(c *change) { c.Delete.Move(order.Running) }))
				}
			}
		}
		return evicted
	}) {
		eviction := &call{resource: c.resource, subject: c.old.properties, logger: &c.logger}
		eviction.Replaced = c.old.properties
		// Its new join has been made already, so only the old one is passed on.
		eviction.change = change{Change: order.Change{ID: c.ID, Old: c.Old}, urn: c.urn, resource: c.resource, old: c.old}
		err := m.remove(ctx, input.Text(c.old.properties, c.resource.IDParts[0]), eviction)
		d.update(c.ID, func(c *change) { c.Delete.Move(outcome(err)) })
		failure = cmp.Or(failure, err)
	}
	return failure
}
