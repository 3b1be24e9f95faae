package spec

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

const masked = "[secret]"

// Mirror marks as secret every part of value that is secret in model.
func Mirror(value, model property.Value) property.Value {
	switch {
	case value.IsNull() || value.Secret():
		return value
	case model.Secret():
		return value.WithSecret(true)
	case value.IsMap() && model.IsMap():
		// A secret key that is missing now may be there at the next read, when nothing else would recall its mark.
		for key, item := range model.AsMap().All {
			if item.HasSecrets() && value.AsMap().Get(key).IsNull() {
				return value.WithSecret(true)
			}
		}
		return property.New(input.MapValues(value.AsMap(), func(key string, item property.Value) property.Value {
			return Mirror(item, model.AsMap().Get(key))
		}))
	default:
		return value
	}
}

// Conceal marks as secret every output that is, reveals or may be a secret. The models are
// the inputs and the state that the outputs follow from.
func (r *Resource) Conceal(outputs property.Map, models ...property.Map) property.Map {
	outputs = input.MapValues(outputs, func(key string, value property.Value) property.Value {
		for _, model := range models {
			value = Mirror(Mirror(value, model.Get(key)), model.Get(r.Reveals[key]))
		}
		return value
	})
	for _, in := range r.Bound {
		if value := outputs.Get(in.Name); in.ReplacesAll && value.IsMap() {
			outputs = outputs.Set(in.Name, concealUnrecorded(in.Input, value, models))
		}
	}
	return outputs
}

// concealUnrecorded marks as secret what AWS has in a map and no model has. A run that was killed may
// have written it, and taken with it the knowledge that it is secret. A new key may be one of a
// secret map, and only the whole map can hide a key.
func concealUnrecorded(in Input, live property.Value, models []property.Map) property.Value {
	secret := live.Secret()
	entries := input.MapValues(live.AsMap(), func(key string, item property.Value) property.Value {
		knownKey, knownValue := in.IsPublicKey != nil && in.IsPublicKey(key), false
		for _, model := range models {
			if recorded := model.Get(in.Name); recorded.IsMap() && !recorded.AsMap().Get(key).IsNull() {
				knownKey = true
				knownValue = knownValue || recorded.AsMap().Get(key).WithSecret(item.Secret()).Equals(item)
			}
		}
		secret = secret || !knownKey
		return item.WithSecret(item.Secret() || !knownValue)
	})
	if secret {
		return live.WithSecret(true)
	}
	return property.New(entries)
}

// MaskID hides the secret parts of an ID, which Pulumi stores in the clear. The
// provider finds a join by its state, never by its ID.
func (r *Resource) MaskID(id string, inputs property.Map) string {
	parts := strings.SplitN(id, r.IDSeparator, len(r.IDParts))
	for i := range parts {
		if id != "" && inputs.Get(r.IDParts[i]).Secret() {
			parts[i] = masked
		}
	}
	return strings.Join(parts, r.IDSeparator)
}
