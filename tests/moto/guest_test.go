package moto

import (
	"encoding/base64"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// moto calls every command a success without running it, which must not pass for an unmount.
func testGuestStep(t *testing.T, endpoint string) {
	const command = "systemctl stop 'db' # {{ x }}"
	j := volumeJoin(t, endpoint)
	instanceID := j.declared.Properties["instanceId"].(string)
	s := harness.NewStack(t, harness.SandboxOptions{Endpoint: endpoint})
	s.Declare(harness.Program{
		"join": j.declared.With("unmountBeforeDetaching", true).With("commandBeforeDetaching", command),
	})
	s.Up()
	failure := s.DestroyFails().Errors()
	assert.Equal(t, []string{instanceID}, j.holders())

	listed, err := ssm.New(ssm.Options{
		Region:       harness.Region,
		BaseEndpoint: aws.String(endpoint),
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
	}).ListCommands(t.Context(), &ssm.ListCommandsInput{})
	require.NoError(t, err)
	require.Len(t, listed.Commands, 8, "four tries of the step, and four of its withdrawal")
	sent := listed.Commands[3]
	assert.Equal(t, "AWS-RunShellScript", *sent.DocumentName)
	assert.Empty(t, sent.Targets)
	assert.Contains(t, sent.InstanceIds, instanceID) // moto reads no targets as every instance, and adds them
	assert.Contains(t, sent.Parameters["commands"][0], base64.StdEncoding.EncodeToString([]byte(command)))
	assert.Regexp(t, `^[1-9]\d*$`, sent.Parameters["executionTimeout"][0])
	assert.Contains(t, failure, "without a result (command "+*sent.CommandId+": Success, exit status 0)")
}
