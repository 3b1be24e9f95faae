package scenarios

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const secret = "correct-horse-battery"

func numberedAttributes(n int) harness.Props {
	attributes := harness.Props{}
	for i := range n {
		attributes[fmt.Sprint("k", i)] = "v"
	}
	return attributes
}

// The first resource that fails its check ends a preview, so each here has several mistakes.
func TestAMistakenInputIsAPreviewErrorThatTeaches(t *testing.T) {
	t.Parallel()
	misspelled := numberedAttributes(31)
	misspelled["aws_instance_port"], misspelled["AWS_INSTANCE_IPV4"] = "80", "10.0.0.0/24"
	misspelled["k0"] = harness.Secret(secret)
	for name, test := range map[string]struct {
		resource harness.Resource
		words    []string
	}{
		"volume and instance swapped": {
			volume(instanceA, awssim.VolumeA, "/dev/sdf"),
			[]string{"which is an instance ID; it takes a volume ID", "which is a volume ID; it takes an instance ID"},
		},
		"a Spot request, a Name tag and a negative index": {
			networkInterface("backend", "sir-0a1b2c3d", -1),
			[]string{"a Spot request ID", "it takes an instance ID", "a name or a tag", "it takes a network interface ID", "deviceIndex is -1"},
		},
		"an ARN and a fractional index": {
			networkInterface(awssim.InterfaceA, "arn:aws:ec2:us-east-1:123456789012:instance/"+instanceA, 1.5),
			[]string{"is an ARN", "after its last slash", "deviceIndex is 1.5", "whole number"},
		},
		"the primary interface's index": {
			networkInterface(awssim.InterfaceA, instanceA, 0),
			[]string{"deviceIndex is 0", "primary interface"},
		},
		"a service's name, a key in lower case, a CIDR block and 31 attributes": {
			registration("api", "web", misspelled),
			[]string{
				"it takes a Cloud Map service's ID", `"aws_instance_port", which has to be spelled AWS_INSTANCE_PORT`,
				"invalid value for AWS_INSTANCE_IPV4", "31 custom attributes, and Cloud Map allows 30",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			o := s.previewFails(only(test.resource))
			s.assertSays(o.Errors(), test.words...)
			assert.NotContains(s, o.Output, secret)
			assert.Empty(s, o.calls)
		})
	}
}

// Floods come from a file, since the YAML host takes minutes to parse a literal of this size.
func TestAFloodOfInputIsRefusedWithoutAnEchoOrACall(t *testing.T) {
	t.Parallel()
	fromFile := harness.Props{"fn::readFile": "./flood"}
	refuses := func(s *scenario, program harness.Program, words string) {
		s.Helper()
		o := s.upFails(program)
		assert.Empty(s, o.calls)
		require.Less(s, len(o.Output), 2000)
		s.assertSays(o.Errors(), words)
	}
	for name, test := range map[string]struct {
		resource harness.Resource
		words    string
	}{
		"a 10 MB ID":        {volume(fromFile, instanceA, "/dev/sdf"), "volumeId has 10485760 characters"},
		"a 10 MB attribute": {registration(awssim.HTTPService, "web", harness.Props{"notes": fromFile}), "a value of 10485760 characters for notes"},
	} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			s.scene.WriteFile("flood", strings.Repeat("x", 10<<20))
			refuses(s, only(test.resource), test.words)
		})
	}
	t.Run("100,000 attributes as JSON", func(t *testing.T) {
		s := alone(t)
		text, err := json.Marshal(numberedAttributes(100_000))
		require.NoError(s, err)
		s.scene.WriteFile("flood", string(text))
		refuses(s, harness.Program{
			// A stash's output has no type, so the YAML host lets text pass for a map.
			"text": {Type: "pulumi:index:Stash", Properties: harness.Props{"input": fromFile}},
			"it":   registrations.on("web").With("attributes", "${text.output}"),
		}, "100000")
	})
	t.Run("1,000 attributes as a map", func(t *testing.T) {
		refuses(alone(t), only(registration(awssim.HTTPService, "web", numberedAttributes(1000))), "1000 entries")
	})
}

func TestAStackWithOnlyAWSRegionSetIsToldWhatToSet(t *testing.T) {
	s := alone(t)
	s.scene.Unsetenv("AWS_REGION")
	s.scene.SetConfig("aws:region", harness.Region)
	o := s.previewFails(allOn(instanceA))
	s.assertSays(o.Errors(), "awsattach:region", "AWS_REGION", "aws:region does not reach")
	assert.Empty(s, o.calls)
}

func TestABadImportIDNeverMakesAResource(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ token, id, words string }{
		"malformed/volume":           {harness.VolumeType, awssim.VolumeA + ":" + instanceA, "DEVICE:VOLUME:INSTANCE, VOLUME|INSTANCE"},
		"malformed/interface":        {harness.InterfaceType, awssim.InterfaceA + ":" + instanceA, "INTERFACE:INSTANCE:CARD:INDEX"},
		"malformed/registration":     {harness.RegistrationType, awssim.HTTPService, "SERVICE/INSTANCE"},
		"names nothing/volume":       {harness.VolumeType, awssim.VolumeA, "was found in region us-east-1"},
		"names nothing/interface":    {harness.InterfaceType, awssim.InterfaceA, "was found in region us-east-1"},
		"names nothing/registration": {harness.RegistrationType, awssim.HTTPService + "/web", "was found in region us-east-1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			s.assertSays(s.scene.ImportFails(test.token, "it", test.id).Errors(), test.id, test.words)
			assert.Empty(s, s.scene.State().Names())
		})
	}
}

func TestASecretAttributeStaysSecret(t *testing.T) {
	program := func(value any) harness.Program {
		return only(registration(awssim.HTTPService, "web", harness.Props{"token": value}))
	}
	assertHidden := func(s *scenario, o outcome) {
		s.Helper()
		assert.NotContains(s, o.Output, secret)
		assert.NotContains(s, fmt.Sprint(o.Diagnostics, o.state), secret)
	}
	assertEncrypted := func(s *scenario, o outcome) {
		s.Helper()
		assertHidden(s, o)
		attributes, _ := o.state["it"].Outputs["attributes"].(map[string]any)
		assert.True(s, harness.IsSecret(attributes) || harness.IsSecret(attributes["token"]))
		assert.Equal(s, secret, s.cloud.Registration(awssim.HTTPService, "web")["token"])
	}
	together(t, cases{
		"through an adoption, an update and a refresh": func(s *scenario) {
			s.cloud.Register(awssim.HTTPService, "web", map[string]string{"token": secret + "-0"})
			s.scene.Setenv("PULUMI_OPTION_DEBUG", "true")
			assertHidden(s, s.up(program(harness.Secret(secret+"-1"))))
			assertEncrypted(s, s.up(program(harness.Secret(secret))))
			assertEncrypted(s, s.refresh())
		},
		"once it has turned secret, with no write": func(s *scenario) {
			s.up(program("public"))
			o := s.up(program(harness.Secret("public")))
			assert.Empty(s, o.writes())
			assert.NotContains(s, fmt.Sprint(o.state), "public")
		},
		"when AWS quotes it in an error": func(s *scenario) {
			s.cloud.FailOperations(1000, "INVALID_INPUT", "the value "+secret+" is not allowed")
			o := s.upFails(program(harness.Secret(secret)))
			assertHidden(s, o)
			s.assertSays(o.Errors(), "is not allowed")
			// A failed resource that stayed declared would fail the runs of the others.
			s.declare(nil)
		},
	})
}
