package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/ebs"
)

func TestWhatAWaiverCovers(t *testing.T) {
	const ours, other = "vol-0123456789abcdef0", "vol-0fedcba9876543210"
	plain, asking := ebs.DetachOptions{}, ebs.DetachOptions{Unmount: new(true), UsesGuest: true}
	for name, c := range map[string]struct {
		variable string
		setting  bool
		options  ebs.DetachOptions
		waivedBy string
	}{
		"nothing is set":                {"", false, plain, ""},
		"another volume":                {other, false, plain, ""},
		"this volume, as people type":   {" " + other + ", " + ours + ",\n", false, plain, ebs.SkipVariable},
		"this volume, with guest input": {ours, false, asking, ebs.SkipVariable},
		"all":                           {"ALL", false, plain, ebs.SkipVariable},
		"all, with guest input":         {"all", false, asking, ""},
		"the setting":                   {"", true, plain, "skipUnmount"},
		"the setting, with guest input": {"", true, asking, ""},
	} {
		waiver, err := parseWaiver(c.variable, c.setting)
		require.NoError(t, err, name)
		policy, waivedBy := waiver.apply(ours, c.options)
		assert.Equal(t, c.waivedBy, waivedBy, name)
		assert.Equal(t, c.waivedBy == "", policy.Unmounts(), name)
	}
	for _, variable := range []string{"true", "1", "i-0123456789abcdef0", ours + ";" + other} {
		_, err := parseWaiver(variable, false)
		assert.ErrorContains(t, err, ebs.SkipVariable+" takes volume IDs", variable)
	}
}
