package provider

import (
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTypedMethodsRefuseToWriteInAPreview(t *testing.T) {
	typed, err := build(&Config{})
	require.NoError(t, err)
	for name, inputs := range map[string]property.Map{
		"VolumeAttachment": validInputs[volumes], "NetworkInterfaceAttachment": validInputs[interfaces], "InstanceRegistration": validInputs[registrations],
	} {
		urn := resource.URN("urn:pulumi:dev::test::awsattach:index:" + name + "::it")
		_, err := typed.Create(t.Context(), p.CreateRequest{Urn: urn, Properties: inputs, DryRun: true})
		assert.ErrorIs(t, err, errPreview, name)
	}
}

func TestACLIThatSendsNoHandshakeIsToldTheVersionNeeded(t *testing.T) {
	built, err := New()
	require.NoError(t, err)
	plugin := RequireHandshake(built)
	assert.ErrorContains(t, plugin.Configure(t.Context(), p.ConfigureRequest{}), "needs Pulumi 3.143.0 or later")

	_, err = plugin.Handshake(t.Context(), p.HandshakeRequest{})
	require.NoError(t, err)
	assert.NoError(t, plugin.Configure(t.Context(), p.ConfigureRequest{}))
}
