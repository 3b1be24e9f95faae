package migrate

import (
	"context"
	"fmt"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// A foreign is a resource whose state another provider wrote.
type foreign struct {
	*shape
	urn     resource.URN
	id      string
	outputs property.Map // as recorded
	inputs  property.Map // in our shape
}

// foreignResource returns nil if the state is our own.
func foreignResource(urn resource.URN, id string, outputs, inputs property.Map) *foreign {
	s := shapes[urn.Type()]
	if s == nil || !s.isForeign(outputs) {
		return nil
	}
	return &foreign{shape: s, urn: urn, id: id, outputs: outputs, inputs: s.convertInputs(inputs)}
}

func (old *foreign) state() (property.Map, error) {
	return old.convertState(old.outputs, old.inputs)
}

// takeOver returns the join as AWS has it, provided that it exists and that the program declares that very join.
func (m *migrator) takeOver(ctx context.Context, old *foreign, program property.Map) (p.ReadResponse, error) {
	state, err := m.locate(old, program)
	if err != nil {
		return p.ReadResponse{}, err
	}
	if program.Get("region").IsNull() {
		region, err := m.defaultRegion()
		if err != nil {
			return p.ReadResponse{}, err
		}
		program = program.Set("region", property.New(region))
	}
	if err := old.requireSameJoin(state, program); err != nil {
		return p.ReadResponse{}, err
	}
	live, err := m.find(ctx, old, state, program)
	if err != nil {
		return live, err
	}
	if live.ID == "" {
		return live, &report.Problem{
			Cause:  "cannot move this " + old.noun + " in: it no longer exists in AWS",
			Advice: "Nothing was changed. `pulumi refresh` drops it from the state, and `pulumi up` then creates it.",
		}
	}
	// AWS may know more than the state did, such as the EBS card.
	return live, old.requireSameJoin(live.Properties, program)
}

// findAsRecorded is find for the calls that get nothing of the program.
func (m *migrator) findAsRecorded(ctx context.Context, old *foreign) (p.ReadResponse, error) {
	state, err := m.locate(old, property.Map{})
	if err != nil {
		return p.ReadResponse{}, err
	}
	return m.find(ctx, old, state, old.inputs)
}

// locate returns the converted state with a region: its own, the program's or the provider's.
func (m *migrator) locate(old *foreign, program property.Map) (property.Map, error) {
	state, err := old.state()
	if err != nil || !state.Get("region").IsNull() {
		return state, err
	}
	if named := program.Get("region"); named.IsString() {
		return state.Set("region", named), nil
	}
	region, err := m.defaultRegion()
	return state.Set("region", property.New(region)), err
}

// find reads the join of a located state. An empty ID means that it is gone. What
// is secret in inputs stays secret in the result and in errors.
func (m *migrator) find(ctx context.Context, old *foreign, state, inputs property.Map) (p.ReadResponse, error) {
	live, err := m.inner.Read(ctx, p.ReadRequest{ID: old.id, Urn: old.urn, Properties: state, Inputs: inputs})
	if err != nil || live.ID != "" || input.Text(state, "accountId") != "" {
		return live, err
	}

	// No other provider records the account, and in a wrong account or region every ID is not found.
	w, region := old.witness, state.Get("region")
	holder := state.Get(w.argument)
	holder = holder.WithSecret(holder.Secret() || inputs.Get(w.argument).Secret())
	seen, err := m.inner.Invoke(ctx, p.InvokeRequest{
		Token: w.function,
		Args:  property.NewMap(map[string]property.Value{w.argument: holder, "region": region}),
	})
	matches := seen.Return.Get(w.matches)
	if err == nil && len(seen.Failures) == 0 && (w.matches == "" || matches.IsArray() && matches.AsArray().Len() > 0) {
		return p.ReadResponse{}, nil
	}
	problem := &report.Problem{
		Cause: fmt.Sprintf("cannot tell whether this %s still exists: neither it nor its %s, %s, was found in "+
			"region %s, and the provider that made it did not record its account",
			old.noun, w.argument, show(holder), show(region)),
		Advice: "Nothing was changed. Give this provider the region and credentials that the old one had. " +
			"If they are the same and it is gone, remove it with `pulumi state delete`.",
	}
	if err != nil {
		problem.Advice += " The search ended with: " + err.Error()
	}
	return p.ReadResponse{}, problem
}

// requireSameJoin fails unless inputs are known to name the join of state. What either leaves out matches.
func (old *foreign) requireSameJoin(state, inputs property.Map) error {
	for _, f := range old.fields {
		have, want := state.Get(f.name), inputs.Get(f.name)
		switch {
		case !f.identity:
		case want.IsComputed():
			return &report.Problem{
				Cause: fmt.Sprintf("cannot move this %s in while its %s is not known", old.noun, f.name),
				Advice: "Nothing was changed. Move it in first, in an update that does not create or replace " +
					"the resource that this value comes from.",
			}
		case !have.IsNull() && !want.IsNull() && !f.same(have, want):
			secret := have.Secret() || want.Secret()
			return &report.Problem{
				Cause: fmt.Sprintf("cannot move this %s in: its %s is %s, but the program's is %s",
					old.noun, f.name, show(have.WithSecret(secret)), show(want.WithSecret(secret))),
				Advice: "Nothing was changed. Check that the alias names the right resource, and give " + f.name +
					" its present value. It can change in a later update.",
			}
		}
	}
	return nil
}

// warnOfChangedOptions names each option that will make a delete act otherwise than it would have.
func (old *foreign) warnOfChangedOptions(ctx context.Context, state, program property.Map) {
	for _, f := range old.fields {
		have, want := state.Get(f.name), program.Get(f.name)
		// An option that neither side sets is nobody's choice.
		if !f.guardsDelete || want.IsComputed() || have.IsNull() && want.IsNull() {
			continue
		}
		have, want = orElse(have, off), orElse(want, f.fallback)
		if f.same(have, want) {
			continue
		}
		secret := have.Secret() || want.Secret()
		p.GetLogger(ctx).Warningf("%s was %s before this %s moved in, and is %s in the program. "+
			"Later deletes and replacements obey the program. To keep the old behaviour, set %[1]s to %[2]s.",
			f.name, show(have.WithSecret(secret)), old.noun, show(want.WithSecret(secret)))
	}
}

// withForeignDefaults keeps a delete from doing more than the old provider would, such as force a volume off.
func (old *foreign) withForeignDefaults(state property.Map) property.Map {
	for _, f := range old.fields {
		if f.guardsDelete {
			state = state.Set(f.name, orElse(state.Get(f.name), off))
		}
	}
	return state
}

func orElse(value, fallback property.Value) property.Value {
	if value.IsNull() {
		return fallback
	}
	return value
}

func show(value property.Value) string {
	if value.IsNull() {
		return "not set"
	}
	return input.Show(value)
}
