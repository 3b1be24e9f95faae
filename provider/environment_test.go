package provider

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheVariablesAreReadAsPeopleTypeThem(t *testing.T) {
	for value, want := range map[string]bool{"1": true, "  True\r\n": true, `"yes"`: true, "": false, "0": false, "FALSE": false} {
		drills, err := parseDrill(value)
		assert.NoError(t, err, value)
		assert.Equal(t, want, drills, value)
	}
	for _, value := range []string{"ture", "2", "true false"} {
		_, err := parseDrill(value)
		assert.ErrorContains(t, err, "takes true or 1", value)
	}

	const a, b = "i-0123456789abcdef0", "i-0fedcba9876543210"
	for _, value := range []string{a + "," + b, " " + a + ", " + b + ",\n", a + "\t" + b, `["` + a + `", "` + b + `"]`} {
		ids, err := parseFence(value)
		assert.NoError(t, err, value)
		assert.Equal(t, []string{a, b}, ids, value)
	}
	for _, value := range []string{"all", "true", "vol-0123456789abcdef0", a + ";" + b, "i-012"} {
		_, err := parseFence(value)
		assert.ErrorContains(t, err, "AWSATTACH_FENCE takes instance IDs", value)
	}
}

func TestTheCLIsCommandIsFoundAmongItsFlags(t *testing.T) {
	for line, want := range map[string]string{
		"pulumi up --yes": "up", "pulumi -C up preview": "preview", "pulumi --non-interactive down": "destroy",
		"pulumi preview --stack up": "preview", "up": "", "pulumi stack export": "",
	} {
		assert.Equal(t, want, commandIn(strings.Fields(line)), line)
	}
}
