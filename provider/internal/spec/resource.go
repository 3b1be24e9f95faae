package spec

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// A Resource is a Spec together with the facts from the schema.
type Resource struct {
	*Spec
	Bound []BoundInput
	// Outputs are the properties that are not inputs.
	Outputs []string
}

// A BoundInput is an Input together with the facts from the schema.
type BoundInput struct {
	Input
	Required bool
	Default  property.Value
}

// Bind reads from a resource's schema which inputs are required, have a default
// or replace, and which outputs there are. It fails if the spec disagrees.
func Bind(spec *Spec, described schema.ResourceSpec) (*Resource, error) {
	r, err := bind(spec, described.InputProperties, described.RequiredInputs)
	if err != nil {
		return nil, err
	}
	for i, in := range r.Bound {
		switch replaces := described.InputProperties[in.Name].ReplaceOnChanges; {
		case replaces && in.Role == 0:
			r.Bound[i].Role = Identity
		case replaces || in.Role == 0:
			return nil, fmt.Errorf("input %s needs either the replaceOnChanges tag or a role", in.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(described.Properties)) {
		if _, isInput := described.InputProperties[name]; !isInput {
			r.Outputs = append(r.Outputs, name)
		}
	}
	return r, nil
}

// BindFunction is Bind for a function.
func BindFunction(spec *Spec, described schema.FunctionSpec) (*Resource, error) {
	return bind(spec, described.Inputs.Properties, described.Inputs.Required)
}

func bind(spec *Spec, properties map[string]schema.PropertySpec, required []string) (*Resource, error) {
	r, unlisted := &Resource{Spec: spec}, maps.Clone(properties)
	for _, in := range spec.Inputs {
		described, ok := unlisted[in.Name]
		if !ok || in.Normalize == nil {
			return nil, fmt.Errorf("input %s needs a field in the struct, one row in the spec, and a normalizer",
				in.Name)
		}
		delete(unlisted, in.Name)
		fallback := resource.FromResourcePropertyValue(resource.NewPropertyValue(described.Default))
		r.Bound = append(r.Bound, BoundInput{in, slices.Contains(required, in.Name), fallback})
	}
	if len(unlisted) > 0 {
		return nil, fmt.Errorf("the spec has no row for %v", slices.Sorted(maps.Keys(unlisted)))
	}
	return r, nil
}

// Fields returns the table that Check normalizes the inputs by.
func (r *Resource) Fields() []input.Field {
	fields := make([]input.Field, len(r.Bound))
	for i, in := range r.Bound {
		fields[i] = input.Field{
			Name: in.Name, Normalize: in.Normalize, OtherNames: in.OtherNames,
			Required: in.Required, Default: in.Default,
		}
	}
	return fields
}

// Filters is Fields for a function. A filter may be left out, but one that is given must not be empty,
// or it would match everything.
func (r *Resource) Filters(given property.Map) []input.Field {
	fields := r.Fields()
	for i, field := range fields {
		fields[i].Required = field.Required || field.Name != "region" && !given.Get(field.Name).IsNull()
	}
	return fields
}

// IsJoined reports whether a state shows the join itself as complete.
func (r *Resource) IsJoined(state property.Map) bool {
	return input.Text(state, r.Progress) == r.CompleteValue
}

// Unfinished returns the output that shows a state to be half done, or "".
func (r *Resource) Unfinished(state property.Map) string {
	if !r.IsJoined(state) {
		return r.Progress
	}
	for _, output := range r.Pending {
		if !state.Get(output).IsNull() {
			return output
		}
	}
	return ""
}

// OnlyShared returns the properties that a guest may quote to other resources.
func (r *Resource) OnlyShared(properties property.Map) (shared property.Map) {
	for _, in := range r.Inputs {
		if in.IsShared {
			shared = input.Set(shared, in.Name, properties.Get(in.Name))
		}
	}
	return shared
}

// IsKnown reports whether the inputs say which join they mean, and which keys its maps have.
func (r *Resource) IsKnown(inputs property.Map) bool {
	return !slices.ContainsFunc(r.Bound, func(in BoundInput) bool {
		return (in.Role == Identity || in.ReplacesAll) && inputs.Get(in.Name).IsComputed()
	})
}

// Only returns the properties that have the given role.
func (r *Resource) Only(wanted Role, properties property.Map) property.Map {
	kept := map[string]property.Value{}
	for _, in := range r.Bound {
		if value := properties.Get(in.Name); in.Role == wanted && !value.IsNull() {
			kept[in.Name] = value
		}
	}
	return property.NewMap(kept)
}

// WithOptions returns state with exactly the options of another set of properties.
func (r *Resource) WithOptions(state, from property.Map) property.Map {
	for _, in := range r.Bound {
		if in.Role == Option {
			state = input.Set(state, in.Name, in.resolve(from))
		}
	}
	return state
}

// ChangesOptions reports whether the inputs have other options than a state.
func (r *Resource) ChangesOptions(state, inputs property.Map) bool {
	return slices.ContainsFunc(r.Bound, func(in BoundInput) bool {
		return in.Role == Option && !in.Effective(state).Equals(in.Effective(inputs))
	})
}

// WithImpliedRegion adds the region that other properties imply, if they do.
func (r *Resource) WithImpliedRegion(properties property.Map) property.Map {
	if r.RegionOf == nil || r.RegionOf(properties) == "" {
		return properties
	}
	return properties.Set("region", property.New(r.RegionOf(properties)))
}

// resolve returns the input's value in properties, or its default.
func (in BoundInput) resolve(properties property.Map) property.Value {
	if value := properties.Get(in.Name); !value.IsNull() {
		return value
	}
	return in.Default
}

// Effective returns the value that counts when comparing: plain, defaulted and canonical.
func (in BoundInput) Effective(properties property.Map) property.Value {
	value := input.PlainValue(in.resolve(properties))
	if in.Canonical != nil && value.IsString() {
		return property.New(in.Canonical(value.AsString()))
	}
	return value
}

// WithPredictions adds the outputs that follow from the inputs, and marks the secret ones.
func (r *Resource) WithPredictions(outputs, inputs property.Map) property.Map {
	if r.Predict != nil {
		for name, value := range r.Predict(input.Plain(inputs)) {
			outputs = outputs.Set(name, value)
		}
	}
	return r.Conceal(outputs, inputs)
}
