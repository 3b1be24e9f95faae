package spec

import (
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

func TestASpecThatDisagreesWithTheSchemaIsAnError(t *testing.T) {
	described := schema.ResourceSpec{InputProperties: map[string]schema.PropertySpec{"end": {ReplaceOnChanges: true}, "flag": {}}}
	end, flag := Input{Name: "end", Normalize: input.Boolean}, Input{Name: "flag", Role: Option, Normalize: input.Boolean}
	for says, inputs := range map[string][]Input{
		"no row for [flag]":         {end},
		"input flag needs either":   {end, {Name: "flag", Normalize: input.Boolean}},
		"input end needs either":    {{Name: "end", Role: Setting, Normalize: input.Boolean}, flag},
		"input other needs a field": {end, flag, {Name: "other", Role: Option, Normalize: input.Boolean}},
		"input flag needs a field":  {end, {Name: "flag", Role: Option}},
	} {
		_, err := Bind(&Spec{Inputs: inputs}, described)
		assert.ErrorContains(t, err, says)
	}
	_, err := Bind(&Spec{Inputs: []Input{end, flag}}, described)
	assert.NoError(t, err)
}
