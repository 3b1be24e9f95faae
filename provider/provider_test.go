package provider

import (
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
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

func TestAnotherVersionIsRefusedOnlyTheDeleteOfAReplacement(t *testing.T) {
	const engine, urn = "127.0.0.1:1", "urn:pulumi:dev::test::awsattach:index:VolumeAttachment::"
	t.Setenv("PULUMI_HOME", t.TempDir())
	plugin, err := New()
	require.NoError(t, err)
	_, err = plugin.Handshake(t.Context(), p.HandshakeRequest{EngineAddress: engine})
	require.NoError(t, err)
	_, err = plugin.Check(t.Context(), p.CheckRequest{
		Urn: urn + "replaced", Inputs: validInputs[volumes].Set("region", property.New("us-east-1")),
	})
	require.NoError(t, err)

	refusal := func(name string) (text string) {
		question := fields{"Version": 1, "URN": urn + name}
		for answer, err := range ledger.Ask[struct{ Error string }](t.Context(), ledger.Open(engine, ledgerFolders()...), question) {
			require.NoError(t, err)
			text += answer.Error
		}
		return text
	}
	assert.Empty(t, refusal("removed"))
	assert.Contains(t, refusal("replaced"), "also changes the provider's version")
}
