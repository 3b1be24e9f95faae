package spec

import (
	"cmp"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// Changes lists the differences between a state and new inputs, apart from a change of region.
func (r *Resource) Changes(state, inputs property.Map) (changes map[string]p.PropertyDiff, replace bool) {
	changes = map[string]p.PropertyDiff{}
	for _, in := range r.Bound {
		recorded, given := state.Get(in.Name), inputs.Get(in.Name)
		have, want := in.Effective(state), in.Effective(inputs)
		before := len(changes)
		switch {
		case in.Name == "region":
		case in.Role != Option && want.IsNull():
		case in.Role == Identity && !have.Equals(want):
			changes[in.Name], replace = p.PropertyDiff{Kind: p.UpdateReplace}, true
		case have.IsMap() && want.IsMap() && (!in.ReplacesAll || !given.Secret() && !recorded.Secret()):
			// The keys of a secret map are secret too, so they are not listed.
			diffMap(changes, in, have.AsMap(), want.AsMap())
		case !have.Equals(want):
			changes[in.Name] = ChangeOf(have, want)
		}

		turnsSecret := !Mirror(recorded, given).Equals(recorded)
		if len(changes) == before && (turnsSecret || given.IsComputed()) {
			changes[in.Name] = p.PropertyDiff{Kind: p.Update}
		}
	}
	if output := r.Unfinished(state); !replace && output != "" {
		changes[output] = p.PropertyDiff{Kind: p.Update}
	}
	return changes, replace
}

func diffMap(changes map[string]p.PropertyDiff, in BoundInput, have, want property.Map) {
	compare := func(key string) {
		if !have.Get(key).Equals(want.Get(key)) {
			changes[resource.PropertyPath{in.Name, key}.String()] = ChangeOf(have.Get(key), want.Get(key))
		}
	}
	for key := range want.All {
		compare(key)
	}
	if in.ReplacesAll || in.Role == Option {
		for key := range have.All {
			compare(key)
		}
	}
}

// ChangeOf says whether a differing value is added, deleted or updated.
func ChangeOf(have, want property.Value) p.PropertyDiff {
	switch {
	case have.IsNull():
		return p.PropertyDiff{Kind: p.Add}
	case want.IsNull():
		return p.PropertyDiff{Kind: p.Delete}
	default:
		return p.PropertyDiff{Kind: p.Update}
	}
}

// WayBack words the edit that undoes a change of identity, such as `instanceId to "i-1"`.
func (r *Resource) WayBack(state, inputs property.Map) string {
	var restore []string
	for _, in := range r.Bound {
		if next := in.Effective(inputs); in.Role == Identity && in.Name != "region" &&
			!next.IsNull() && !next.Equals(in.Effective(state)) {
			restore = append(restore, in.Name+" to "+input.Show(state.Get(in.Name)))
		}
	}
	return cmp.Or(strings.Join(restore, " and "), "the inputs as they were")
}
