package join

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// maxFailedReads is how many preview checks of a kind fail in a row before the rest are not tried.
const maxFailedReads = 3

var unknown = property.New(property.Computed)

// previewCreate reports what would stand in the way and what it would cost, and returns the outputs known already.
func (m *middleware) previewCreate(ctx context.Context, r *spec.Resource, req p.CreateRequest) (_ p.CreateResponse, err error) {
	c := m.changeTo(r, req.Urn, req.Properties, func(c *change) { c.previewing = true })
	defer func() { m.deployment.update(c.ID, func(c *change) { c.previewing = false }).leaving.Leave() }()
	redact := m.redactor(r, req.Properties, c.old.properties)
	var warnings []string
	if m.Cloud.Drills() {
		err = m.drill(ctx, c)
	} else {
		warnings, err = m.previewObstacles(ctx, c, redact)
	}
	if err != nil {
		return p.CreateResponse{}, redact.Err(err)
	}
	for _, warning := range append(warnings, m.previewCosts(ctx, c)...) {
		p.GetLogger(ctx).Warning(redact.Text(warning))
	}
	m.previewEffects(ctx, r, c.old.properties, req.Properties, false)

	outputs := req.Properties
	for _, name := range r.Outputs {
		outputs = outputs.Set(name, unknown)
	}
	for _, in := range r.Bound {
		if in.Role != spec.Option && outputs.Get(in.Name).IsNull() {
			outputs = outputs.Set(in.Name, unknown)
		}
	}
	if c.next.region != "" && req.Properties.Get("region").IsNull() {
		outputs = outputs.Set("region", property.New(c.next.region))
	}
	return p.CreateResponse{Properties: r.WithPredictions(outputs, req.Properties)}, nil
}

// previewUpdate keeps every output that an update in place cannot change.
func (m *middleware) previewUpdate(ctx context.Context, r *spec.Resource, req p.UpdateRequest) (p.UpdateResponse, error) {
	if r.ChangesOptions(req.State, req.Inputs) {
		// The host may be unable to honour a new option.
		redact := m.redactor(r, req.State, req.Inputs)
		found, err := m.preflight(ctx, m.changeTo(r, req.Urn, req.Inputs, func(*change) {}), false, redact)
		if err == nil && (found.Exists || r.Attachment == nil) {
			err = hopeless(found.Obstacles)
		}
		if err != nil {
			return p.UpdateResponse{}, redact.Err(err)
		}
		for _, warning := range found.Warnings {
			p.GetLogger(ctx).Warning(redact.Text(warning))
		}
	}
	m.previewEffects(ctx, r, req.State, req.Inputs, true)
	if m.Cloud.Drills() && r.Attachment != nil {
		if err := m.drillUpdate(ctx, r, req); err != nil {
			return p.UpdateResponse{}, err
		}
	}
	outputs := r.WithOptions(req.State, req.Inputs)
	for name, value := range r.Only(spec.Setting, req.Inputs).All {
		outputs = outputs.Set(name, value)
	}
	for _, name := range r.Outputs {
		if r.Unfinished(req.State) != "" && name != "accountId" {
			outputs = outputs.Set(name, unknown)
		}
	}
	return p.UpdateResponse{Properties: r.WithPredictions(outputs, req.Inputs)}, nil
}

func (m *middleware) previewEffects(ctx context.Context, r *spec.Resource, old, next property.Map, inPlace bool) {
	if r.Effects != nil {
		var in spec.Connection
		if !m.Cloud.SkipsPreviewChecks() {
			in, _ = m.connect(ctx, next, true) // without it, the effects are told in less detail
		}
		for _, effect := range r.Effects(ctx, in, old, next, inPlace) {
			p.GetLogger(ctx).Info(m.redactor(r, old, next).Text(effect))
		}
	}
}

func hopeless(obstacles []*report.Obstacle) error {
	if worst := report.Worst(obstacles); worst != nil && worst.Severity == report.Hopeless {
		return worst.Err()
	}
	return nil
}

// previewObstacles fails only for what no update can cure, and returns warnings of the rest.
func (m *middleware) previewObstacles(
	ctx context.Context, c change, redact spec.Redactor,
) (warnings []string, err error) {
	d := m.deployment
	lasting := func(found report.Findings) []*report.Obstacle {
		obstacles := d.judge(c, found.Obstacles, order.Planned)
		return slices.DeleteFunc(obstacles, func(o *report.Obstacle) bool { return o.Severity == report.Transient })
	}
	// A replacement's Diff has just read the same.
	found, err := m.preflight(ctx, c, c.Old.Join != "", redact)
	if err == nil && len(lasting(found)) > 0 {
		// The resources that follow may move a holder, declare it, or take a name that looks free.
		d.awaitQuiet(ctx)
		found, err = m.preflight(ctx, c, false, redact)
		d.post(c, found, false)
		d.update(c.ID, func(c *change) { c.blocked = true })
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
	for _, rival := range d.about(func(other *change) bool {
		return other.Declared && other.Plan != order.Keep && !other.New.Matches(c.New)
	}, c.New.Host, c.New.Device) {
		claim := c.next.claims.Slot
		if claim == "" || rival.New.Slot != c.New.Slot {
			claim = c.next.claims.Device
			if claim == "" || rival.New.Device != c.New.Device || !found.Exclusive && rival.New.Host != c.New.Host {
				continue
			}
		}
		warnings = append(warnings, fmt.Sprintf("%q and %q both declare %s, so one of them will fail. "+
			"Change or remove one.", c.Name, rival.Name, claim))
	}
	return warnings, nil
}

// warnBlocked names the resources, previewed earlier, that need the place of a join that is now declared.
func (d *deployment) warnBlocked(declared change) {
	for _, blocked := range d.about(func(c *change) bool {
		return c.blocked && slices.ContainsFunc(c.Target.Needs, func(need order.Need) bool {
			return len(need.Holders) == 1 && need.Holders[0].Matches(declared.New)
		})
	}, declared.New.Join) {
		declared.logger.Warningf("%q keeps the place that %q needs, so %[2]q will fail. Change or remove one.",
			declared.Name, blocked.Name)
	}
}

func (m *middleware) previewCosts(ctx context.Context, c change) []string {
	d := m.deployment
	if c.resource.Attachment == nil || c.Old.Join == "" {
		return nil
	}
	if c.Plan == order.CreateFirst {
		d.awaitQuiet(ctx)
	}
	if heir, _ := d.notedHeir(ctx, &c); heir != "" {
		return nil
	}
	var in spec.Connection
	if m.mayRead(c) {
		in, _ = m.connect(ctx, c.old.properties, true) // without it, the costs are told in less detail
	}
	return append(c.resource.Attachment.Costs(ctx, in, d.detachState(&c), c.next.properties), d.sharedOutage(ctx, c)...)
}

// sharedOutage warns, once, of services on several hosts that go down together. The engine hides dependsOn from a
// provider, but it previews two resources at the same time only if neither waits for the other.
func (d *deployment) sharedOutage(ctx context.Context, c change) []string {
	goesDown := func(c *change) bool {
		return c.Plan == order.DeleteFirst && c.previewing && (c.Old.Serves || c.New.Serves)
	}
	topic := "outage of " + c.next.region
	if _, told := d.told.Load(topic); told || !goesDown(&c) {
		return nil
	}
	d.awaitQuiet(ctx)
	names := map[string]string{}
	for _, other := range d.about(goesDown, order.Everything) {
		if other.next.region == c.next.region {
			names[other.Old.Host] = strconv.Quote(other.Name)
		}
	}
	if len(names) < 2 {
		return nil
	}
	if _, told := d.told.LoadOrStore(topic, true); told {
		return nil
	}
	shown := slices.Sorted(maps.Values(names))
	return []string{fmt.Sprintf("the services of %d or more instances will go down together, among them those of %s. "+
		"To move one instance at a time, give its attachments a dependsOn on those of the instance before it.",
		len(names), strings.Join(shown[:min(len(shown), 3)], ", "))}
}

func (m *middleware) mayRead(c change) (may bool) {
	m.deployment.look(func(order.Snapshot) { may = m.deployment.failedReads[c.Kind] < maxFailedReads })
	return may && !m.Cloud.SkipsPreviewChecks()
}

// preflight is for calls that may be part of a preview. If it cannot read, it says so once and finds nothing.
func (m *middleware) preflight(
	ctx context.Context, c change, mayBeStale bool, redact spec.Redactor,
) (found report.Findings, _ error) {
	d := m.deployment
	if !m.mayRead(c) || !c.resource.IsKnown(c.next.properties.Delete(c.resource.PreflightIgnores...)) {
		return found, nil
	}
	in, err := m.connect(ctx, c.next.properties, true)
	if err == nil {
		target := d.target(c)
		target.MayBeStale = mayBeStale
		found, err = c.resource.Preflight(ctx, in, target)
	}
	d.look(func(order.Snapshot) {
		if d.failedReads[c.Kind]++; err == nil {
			d.failedReads[c.Kind] = 0
		}
	})
	if err == nil || m.Cloud.IsForbidden(err) {
		return found, err
	}
	if _, told := d.told.LoadOrStore(c.Kind, true); !told {
		p.GetLogger(ctx).Info(redact.Text("skipping the preview checks of " + c.Kind + " while AWS cannot be read: " +
			report.Explain(err).Cause))
	}
	return report.Findings{}, nil
}
