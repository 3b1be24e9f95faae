package join

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

var unknown = property.New(property.Computed)

// previewCreate reports what would stand in the way and what it would cost, and returns the outputs known already.
func (m *middleware) previewCreate(ctx context.Context, r *Resource, req p.CreateRequest) (p.CreateResponse, error) {
	c := m.changeTo(r, req.Urn, req.Properties, func(*change) {})
	redact := m.redactor(r, req.Properties, c.old.properties)
	warnings, err := m.previewObstacles(ctx, c, redact)
	if err != nil {
		return p.CreateResponse{}, redact.err(err)
	}
	for _, warning := range append(warnings, m.previewCosts(ctx, c)...) {
		p.GetLogger(ctx).Warning(redact.Text(warning))
	}

	outputs := req.Properties
	for _, name := range r.outputs {
		outputs = outputs.Set(name, unknown)
	}
	for _, in := range r.inputs {
		if in.Role != Option && outputs.Get(in.Name).IsNull() {
			outputs = outputs.Set(in.Name, unknown)
		}
	}
	if c.next.region != "" && req.Properties.Get("region").IsNull() {
		outputs = outputs.Set("region", property.New(c.next.region))
	}
	return p.CreateResponse{Properties: r.withPredictions(outputs, req.Properties)}, nil
}

// previewUpdate keeps every output that an update in place cannot change.
func (m *middleware) previewUpdate(ctx context.Context, r *Resource, req p.UpdateRequest) (p.UpdateResponse, error) {
	if r.changesOptions(req.State, req.Inputs) {
		// The host may be unable to honour a new option.
		redact := m.redactor(r, req.State, req.Inputs)
		found, err := m.preflight(ctx, m.changeTo(r, req.Urn, req.Inputs, func(*change) {}), false, redact)
		if err == nil && (found.Exists || r.Attachment == nil) {
			err = hopeless(found.Obstacles)
		}
		if err != nil {
			return p.UpdateResponse{}, redact.err(err)
		}
		for _, warning := range found.Warnings {
			p.GetLogger(ctx).Warning(redact.Text(warning))
		}
	}
	outputs := r.withOptions(req.State, req.Inputs)
	for name, value := range r.only(Setting, req.Inputs).All {
		outputs = outputs.Set(name, value)
	}
	for _, name := range r.outputs {
		if r.unfinished(req.State) != "" && name != "accountId" {
			outputs = outputs.Set(name, unknown)
		}
	}
	return p.UpdateResponse{Properties: r.withPredictions(outputs, req.Inputs)}, nil
}

func (r *Resource) withPredictions(outputs, inputs property.Map) property.Map {
	if r.Predict != nil {
		for name, value := range r.Predict(input.Plain(inputs)) {
			outputs = outputs.Set(name, value)
		}
	}
	return r.conceal(outputs, inputs)
}

func hopeless(obstacles []*report.Obstacle) error {
	if worst := report.Worst(obstacles); worst != nil && worst.Severity == report.Hopeless {
		return worst.Err()
	}
	return nil
}

// previewObstacles fails only for what no update can cure, and returns warnings of the rest.
func (m *middleware) previewObstacles(ctx context.Context, c change, redact Redactor) (warnings []string, err error) {
	d := m.deployment
	lasting := func(found report.Findings) []*report.Obstacle {
		obstacles, _ := d.judge(c, found.Obstacles, holder.isToLeave)
		return slices.DeleteFunc(obstacles, func(o *report.Obstacle) bool { return o.Severity == report.Transient })
	}
	// A replacement's Diff has just read the same.
	found, err := m.preflight(ctx, c, c.old.isSet(), redact)
	if err == nil && len(lasting(found)) > 0 {
		// The resources that follow may move a holder, declare it, or take a name that looks free.
		d.awaitQuiet(ctx)
		found, err = m.preflight(ctx, c, false, redact)
		d.noteBlockers(c, found.Obstacles)
	}
	obstacles := lasting(found)
	if err = cmp.Or(err, hopeless(obstacles)); err != nil {
		return nil, err
	}
	warnings = found.Warnings
	for _, obstacle := range obstacles {
		warnings = append(warnings, "unless it changes first, this will fail: "+obstacle.Err().Error())
	}

	// Of two new joins that exclude each other, AWS shows neither.
	for _, rival := range d.all(func(other *change) bool {
		return other.declared && other.plan != keep && other.next.loose != c.next.loose &&
			(other.next.sharesSlot(c.next) || other.next.sharesDevice(c.next))
	}) {
		claim := c.next.claims.Slot
		if !rival.next.sharesSlot(c.next) {
			if claim = c.next.claims.Device; !found.Exclusive && !rival.next.isOn(c.next) {
				continue
			}
		}
		warnings = append(warnings, fmt.Sprintf("%q and %q both declare %s, so one of them will fail. "+
			"Change or remove one.",
			c.urn.Name(), rival.urn.Name(), claim))
	}
	return warnings, nil
}

// noteBlockers lets warnBlocked name a holder that the program declares only after this preview.
func (d *deployment) noteBlockers(c change, obstacles []*report.Obstacle) {
	var blockers []string
	for _, obstacle := range obstacles {
		if len(obstacle.Holders) == 1 && obstacle.Excess == 0 {
			blockers = append(blockers, d.holder(c, obstacle.Holders[0]).key)
		}
	}
	d.update(c.urn, func(c *change) { c.blockers = blockers })
}

// warnBlocked names the resources, previewed earlier, that need the place of a join that is now declared.
func (d *deployment) warnBlocked(declared change) {
	for _, blocked := range d.all(func(c *change) bool { return slices.Contains(c.blockers, declared.next.loose) }) {
		declared.logger.Warningf("%q keeps what %q needs, so that one will fail. Change or remove one.",
			declared.urn.Name(), blocked.urn.Name())
	}
}

func (m *middleware) previewCosts(ctx context.Context, c change) []string {
	if c.resource.Attachment == nil || !c.old.isSet() {
		return nil
	}
	if c.plan == createFirst {
		m.deployment.awaitQuiet(ctx)
	}
	if heir, _ := m.deployment.heirOf(ctx, c.old); heir != "" {
		return nil
	}
	var in Connection
	if m.mayRead(c) {
		in, _ = m.connect(ctx, c.old.properties, true) // without it, the costs are told in less detail
	}
	return c.resource.Attachment.Costs(ctx, in, c.old.properties, c.next.properties)
}

func (c change) preflightScope() string { return c.resource.Noun + "s in " + c.next.region }

func (m *middleware) mayRead(c change) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.preflightFailed[c.preflightScope()] && !m.Cloud.SkipsPreviewChecks()
}

// preflight is for calls that may be part of a preview. If it cannot read, it says so once and finds nothing.
func (m *middleware) preflight(
	ctx context.Context, c change, mayBeStale bool, redact Redactor,
) (report.Findings, error) {
	if !m.mayRead(c) || !c.resource.isKnown(c.next.properties) {
		return report.Findings{}, nil
	}
	var found report.Findings
	in, err := m.connect(ctx, c.next.properties, true)
	if err == nil {
		found, err = c.resource.Preflight(ctx, in, Target{c.next.properties, m.deployment.neighbours(c), mayBeStale})
	}
	if err == nil || m.Cloud.IsForbidden(err) {
		return found, err
	}
	m.mu.Lock()
	first := !m.preflightFailed[c.preflightScope()]
	m.preflightFailed[c.preflightScope()] = true
	m.mu.Unlock()
	if first {
		p.GetLogger(ctx).Info(redact.Text(
			"skipping the preview checks of " + c.preflightScope() + ": " + report.Explain(err).Cause))
	}
	return report.Findings{}, nil
}
