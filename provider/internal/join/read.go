package join

import (
	"context"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

func (m *middleware) read(ctx context.Context, req p.ReadRequest) (resp p.ReadResponse, err error) {
	r, err := m.resource(req.Urn)
	if err != nil {
		return resp, err
	}
	if _, recorded := req.Properties.GetOk("accountId"); !recorded || input.Text(req.Properties, "region") == "" {
		return m.lookUp(ctx, r, req)
	}
	refresh := &call{resource: r, subject: req.Properties, secrets: []property.Map{req.Inputs}}
	err = m.perform(ctx, refresh, func(ctx context.Context) (err error) {
		resp, err = m.inner.Read(ctx, p.ReadRequest{ID: req.ID, Urn: req.Urn, Properties: input.Plain(req.Properties)})
		if err == nil && resp.ID == "" {
			tellOfMove(ctx, r, req.Properties)
		}
		return err
	})
	if err != nil || resp.ID == "" {
		return p.ReadResponse{}, err
	}

	// The inputs follow AWS only where the program manages a setting, so that no other is reported as drift.
	state, inputs := r.Conceal(resp.Properties, req.Properties, req.Inputs), req.Inputs
	for _, in := range r.Bound {
		given, live := inputs.Get(in.Name), resp.Properties.Get(in.Name)
		if in.Role != spec.Setting || given.IsNull() {
			continue
		}
		if state.Get(in.Name).HasSecrets() && !req.Properties.Get(in.Name).HasSecrets() && !given.HasSecrets() {
			p.GetLogger(ctx).Infof("AWS has other %s than the stack. They are recorded as secret, in case an "+
				"interrupted update wrote a secret there. `pulumi up` restores the program's.", in.Name)
		}
		if given.IsMap() && live.IsMap() && !in.ReplacesAll {
			all := live.AsMap()
			live = property.New(input.MapValues(given.AsMap(), func(key string, _ property.Value) property.Value {
				return all.Get(key)
			}))
		}
		inputs = input.Set(inputs, in.Name, spec.Mirror(spec.Mirror(live, given), state.Get(in.Name)))
	}
	return p.ReadResponse{ID: r.MaskID(resp.ID, state), Properties: state, Inputs: inputs}, nil
}

// tellOfMove says where the device of a join that is gone is now. The refresh does not depend on it.
func tellOfMove(ctx context.Context, r *spec.Resource, state property.Map) {
	if r.Attachment == nil {
		return
	}
	if where, err := r.Attachment.Locate(ctx, Current(ctx).Connection, state); err == nil && len(where.Others) > 0 {
		claims := recordedEnd(r, state).claims
		report.Warn(ctx, "%s is no longer where the stack had it, on instance %s. It is now on %s. "+
			"To follow it, change the program to match; otherwise `pulumi up` attaches it as declared once it is free.",
			claims.Device, claims.Host, strings.Join(where.Others, " and "))
	}
}
