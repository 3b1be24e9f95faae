package provider

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

var importIDs = []struct {
	resource   *spec.Resource
	id         string
	candidates []fields
}{
	{volumes, "sdf:" + aVolume + ":" + anInstance + "\n", []fields{{"device": "/dev/sdf", "volumeId": aVolume, "instanceId": anInstance}}},
	{volumes, aVolume + " | " + anInstance, []fields{{"volumeId": aVolume, "instanceId": anInstance}}},
	{volumes, aVolume + "@eu-west-1", []fields{{"volumeId": aVolume, "region": "eu-west-1"}}},
	{interfaces, anENI + ":" + anInstance + ":1:0", []fields{{"networkInterfaceId": anENI, "instanceId": anInstance, "networkCardIndex": 1, "deviceIndex": 0}}},
	{interfaces, "eni-attach-0123456789abcdef0", []fields{{"attachmentId": "eni-attach-0123456789abcdef0"}}},
	{registrations, aService + "/a/b@c", []fields{{"serviceId": aService, "instanceId": "a/b@c"}}},
	{registrations, anARN + "/a/b", []fields{{"serviceId": anARN, "instanceId": "a/b", "region": "eu-west-1"}}},
	{registrations, aService + "/web@eu-west-1", []fields{
		{"serviceId": aService, "instanceId": "web@eu-west-1"},
		{"serviceId": aService, "instanceId": "web", "region": "eu-west-1"},
	}},
	{registrations, anARN + "/web@us-east-1", []fields{{"serviceId": anARN, "instanceId": "web@us-east-1", "region": "eu-west-1"}}},
}

func TestImportIDsAreReadInEveryWayThatTheyCanBeMeant(t *testing.T) {
	for _, c := range importIDs {
		candidates, err := c.resource.ParseImportID(c.id)
		require.NoError(t, err, c.id)
		require.Len(t, candidates, len(c.candidates), c.id)
		for i, candidate := range candidates {
			assert.True(t, property.New(candidate).Equals(value(c.candidates[i])), "%s: %#v", c.id, candidate)
		}
	}
}

func TestMalformedImportIDsGetTheCauseAndTheForms(t *testing.T) {
	for _, c := range []struct {
		resource  *spec.Resource
		id, cause string
	}{
		{volumes, "", "is empty"},
		{volumes, aVolume + ":" + anInstance, "none of the accepted forms"},
		{volumes, anInstance + "|" + aVolume, "is an instance ID"},
		{volumes, aVolume + "@us-east-1a", "availability zone"},
		{volumes, strings.Repeat("x", 10<<20), "at most 400"},
		{interfaces, anENI + ":" + anInstance + "::1", "networkCardIndex is empty"},
		{registrations, aService, "none of the accepted forms"},
		{registrations, anARN, "none of the accepted forms"},
	} {
		_, err := c.resource.ParseImportID(c.id)
		require.ErrorContains(t, err, c.cause)
		assert.ErrorContains(t, err, c.resource.ImportForms)
		assert.Less(t, len(err.Error()), 600)
	}
}

// No candidate holds a value that its input's check would refuse or change, such as a wildcard.
func FuzzImportIDs(f *testing.F) {
	for _, c := range importIDs {
		f.Add(c.id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		for k := range validInputs {
			candidates, err := k.ParseImportID(id)
			if err != nil {
				require.ErrorContains(t, err, k.ImportForms)
				continue
			}
			require.NotEmpty(t, candidates)
			for _, candidate := range candidates {
				require.Positive(t, candidate.Delete("region").Len())
				for _, in := range k.Fields() {
					cleaned, err := in.Normalize.Apply(candidate.Get(in.Name))
					require.NoError(t, err)
					require.True(t, cleaned.Equals(candidate.Get(in.Name)))
				}
			}
		}
	})
}
