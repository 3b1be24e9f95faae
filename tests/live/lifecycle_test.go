package live

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// pulumi runs a command with the account's credentials, and with the suite's time limit rather than the harness's.
func (a *account) pulumi(t *testing.T, s *harness.Stack, args ...string) *harness.Result {
	t.Helper()
	require.NoError(t, a.ctx.Err())
	keys, err := a.config.Credentials.Retrieve(a.ctx)
	require.NoError(t, err)
	s.Setenv("AWS_REGION", a.config.Region)
	s.Setenv("AWS_ACCESS_KEY_ID", keys.AccessKeyID)
	s.Setenv("AWS_SECRET_ACCESS_KEY", keys.SecretAccessKey)
	s.Setenv("AWS_SESSION_TOKEN", keys.SessionToken)

	run := s.Start(args...)
	a.await(t, "pulumi "+args[0], func() (bool, error) { return !run.Running(), nil })
	result := run.Wait()
	require.True(t, result.Succeeded(), "pulumi %v failed", args)
	return result
}

func (a *account) newStack(t *testing.T) *harness.Stack {
	s := harness.NewStack(t, harness.SandboxOptions{Endpoint: aws.ToString(a.config.BaseEndpoint)})
	if a.config.BaseEndpoint == nil {
		s.Unsetenv("AWS_ENDPOINT_URL")
	}
	return s
}

func lifecycle(t *testing.T, a *account) {
	s := a.newStack(t)
	volume, nic := a.newVolume(t, a.home, false), a.newInterface(t, a.home)
	values := map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.10", "role": "primary"}
	data := harness.Volume(harness.Props{"volumeId": volume, "instanceId": a.primary, "device": "/dev/sdf"})
	backend := harness.Interface(harness.Props{"networkInterfaceId": nic, "instanceId": a.primary, "deviceIndex": 1})
	web := harness.Registration(harness.Props{"serviceId": a.dnsService, "instanceId": "web-1", "attributes": values})
	up := func(change string, flags ...string) {
		t.Helper()
		t.Log("up, to", change)
		s.Declare(harness.Program{"data": data, "backend": backend, "web": web})
		changes := a.pulumi(t, s, append([]string{"up"}, flags...)...).Changes()
		require.Equal(t, map[string]string{"data": change, "backend": change, "web": change}, changes)
	}

	up("create")
	a.awaitVolumeOn(t, volume, a.primary)
	a.awaitInterfaceOn(t, nic, a.primary)
	a.awaitRegistration(t, a.dnsService, "web-1", values)

	values = map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.11"}
	data, backend, web = data.With("deleteOnTermination", true), backend.With("deleteOnTermination", true), web.With("attributes", values)
	up("update", "--skip-preview")
	a.awaitVolume(t, volume, "deleted on termination", deletedOnTermination)
	a.awaitInterface(t, nic, "deleted on termination", interfaceDeletedOnTermination)
	a.awaitRegistration(t, a.dnsService, "web-1", values)
	assert.Empty(t, a.pulumi(t, s, "refresh", "--skip-preview").Changes())

	data = data.With("instanceId", a.standby).With("stopInstanceBeforeDetaching", true).With("startInstanceAfterDetaching", true)
	backend, web = backend.With("instanceId", a.standby), web.With("instanceId", "web-2")
	up("replace", "--skip-preview")
	a.awaitVolumeOn(t, volume, a.standby)
	a.awaitInterfaceOn(t, nic, a.standby)
	a.awaitInstance(t, a.primary, types.InstanceStateNameRunning)
	a.awaitRegistration(t, a.dnsService, "web-1", nil)

	// A new stack imports the three without the stop, so that its destroy detaches from a running guest.
	s = a.newStack(t)
	data = data.With("stopInstanceBeforeDetaching", nil).With("startInstanceAfterDetaching", nil).Option("import", volume)
	backend, web = backend.Option("import", nic), web.Option("import", a.dnsService+"/web-2")
	up("import", "--skip-preview")

	s.Setenv("AWSATTACH_SKIP_UNMOUNT", volume) // these instances cannot reach Systems Manager
	a.pulumi(t, s, "destroy", "--skip-preview")
	a.awaitVolumeOn(t, volume)
	a.awaitInterfaceOn(t, nic, "")
	a.awaitRegistration(t, a.dnsService, "web-2", nil)
}
