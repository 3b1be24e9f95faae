package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func committedSchema(t *testing.T) schema.PackageSpec {
	t.Helper()
	text, err := os.ReadFile("../../schema.json")
	require.NoError(t, err)
	var spec schema.PackageSpec
	require.NoError(t, json.Unmarshal(text, &spec))
	return spec
}

func TestSchemaDescribesEverything(t *testing.T) {
	pkg, err := bind(committedSchema(t))
	require.NoError(t, err)

	check := func(owner, description string, properties ...[]*schema.Property) {
		prose, _, _ := strings.Cut(description, "{{% examples %}}")
		assert.NotEmpty(t, strings.TrimSpace(prose), "%s has no description", owner)
		for _, property := range slices.Concat(properties...) {
			assert.NotEmpty(t, property.Comment, "%s: %s has no description", owner, property.Name)
		}
	}
	check("the package", pkg.Description, pkg.Config)
	for _, resource := range append(pkg.Resources, pkg.Provider) {
		check(resource.Token, resource.Comment, resource.InputProperties, resource.Properties)
	}
	for _, function := range pkg.Functions {
		check(function.Token, function.Comment, propertiesOf(function.Inputs), propertiesOf(function.ReturnType))
	}
	for _, declared := range pkg.Types {
		if object, ok := declared.(*schema.ObjectType); ok {
			check(object.Token, object.Comment, object.Properties)
		}
	}
}

func propertiesOf(t schema.Type) []*schema.Property {
	if object, ok := t.(*schema.ObjectType); ok && object != nil {
		return object.Properties
	}
	return nil
}

func TestOneVersionFeedsSchemaAndSDKs(t *testing.T) {
	want, err := os.ReadFile("../../provider/VERSION")
	require.NoError(t, err)
	for _, file := range []string{
		"schema.json", "sdk/nodejs/package.json",
		"sdk/go/awsattach/pulumi-plugin.json", "sdk/python/pulumi_awsattach/pulumi-plugin.json",
	} {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		var manifest struct{ Version string }
		require.NoError(t, json.Unmarshal(text, &manifest))
		assert.Equal(t, strings.TrimSpace(string(want)), manifest.Version, file)
	}
}
