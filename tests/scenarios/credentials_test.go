package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestARoleChainIsRenewedDuringAWait(t *testing.T) {
	t.Parallel()
	const hub, spoke = "arn:aws:iam::123456789012:role/hub", "arn:aws:iam::123456789012:role/spoke"
	// The provider renews a minute early, so these sessions are due after a second.
	for name, lifetime := range map[string]time.Duration{"before it expires": 61 * time.Second, "when AWS says that it has expired": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewWith(t, awssim.Options{SessionLifetime: lifetime}, harness.SandboxOptions{})
			s.Sim.AddRole(spoke, awssim.RoleSpec{TrustedBy: []string{hub}})
			s.SetConfig("awsattach:assumeRoles", []any{harness.Props{"roleArn": hub}, harness.Props{"roleArn": spoke}})
			s.Cloud.SetStuckAttach(awssim.VolumeA, true)
			s.Declare(harness.Program{"data": oneOfEach()["data"]})

			up := s.StartUp()
			up.WaitUntil(func() bool { return len(s.Sim.Writes()) > 0 })
			attach := s.Sim.Writes()[0]
			if lifetime == 0 {
				up.WaitForMessage("is attaching")
				s.Sim.ExpireCredentials(s.Sim.Calls("AssumeRole")[1].AccessKey) // the hub's session
				s.Sim.ExpireCredentials(attach.AccessKey)
			}
			up.WaitUntil(func() bool {
				return slices.ContainsFunc(s.Sim.Calls("DescribeVolumes"), func(call awssim.Call) bool {
					return call.Number > attach.Number && call.AccessKey != attach.AccessKey
				})
			})
			s.Cloud.SetStuckAttach(awssim.VolumeA, false)
			assert.True(t, up.Wait().Succeeded())
			for _, call := range s.Sim.Calls("DescribeVolumes") {
				assert.Contains(t, call.Principal, "assumed-role/spoke/")
			}
		})
	}
}

func TestAMissingRegionSaysWhereToSetOne(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Unsetenv("AWS_REGION")
	s.Declare(harness.Program{"data": oneOfEach()["data"]})
	assertMentions(t, said(s.UpFails(), "data", "error"), "no AWS region is set", "awsattach:region", "AWS_REGION")
}

func TestCredentialsThatCannotWorkGiveOneClearError(t *testing.T) {
	t.Parallel()
	const role = "arn:aws:iam::123456789012:role/deploy"
	s := harness.New(t)
	s.Unsetenv("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	s.Sim.ExpireCredentials("AKIAEXPIRED")
	s.Sim.RevokeCredentials("AKIAREVOKED")
	s.Sim.AddRole(role, awssim.RoleSpec{ExternalID: "expected"})
	key := func(id string) harness.Resource {
		return harness.Provider(harness.Props{"accessKey": id, "secretKey": "unchecked"})
	}
	cases := map[string]struct {
		provider harness.Resource
		says     []string
	}{
		"missing":        {harness.Provider(nil), []string{"no usable AWS credentials", "AWS_PROFILE"}},
		"expired":        {key("AKIAEXPIRED"), []string{"cannot reach AWS: the AWS credentials have expired", "aws sso login"}},
		"revoked":        {key("AKIAREVOKED"), []string{"cannot reach AWS: AWS does not accept the credentials", "Check the access key"}},
		"unknownProfile": {harness.Provider(harness.Props{"profile": "typo", "region": harness.Region}), []string{"configuration cannot be loaded", "typo"}},
		"untrusted": {
			key("AKIAUNTRUSTED").With("assumeRoles", []any{harness.Props{"roleArn": role}}),
			[]string{"cannot reach AWS: role " + role + " cannot be assumed", "sts:AssumeRole", "trust policy"},
		},
	}
	program := harness.Program{}
	for name, c := range cases {
		program[name+"Provider"] = c.provider
		program[name] = volume(addVolume(s.Cloud), addInstance(s.Cloud), "/dev/sdf").Option("provider", "${"+name+"Provider}")
	}
	s.Declare(program)

	up := s.UpFails("--continue-on-error")
	assert.Len(t, s.Sim.Calls(), 4, "only expired credentials get a second try, after a renewal")
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			assertMentions(t, said(up, name, "error"), c.says...)
			assert.Equal(t, 1, strings.Count(said(up, name, "error"), c.says[0]))
		})
	}
}

func TestADeniedCallNamesItsIAMAction(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	actions := map[string]string{
		"data": "ec2:AttachVolume", "backend": "ec2:AttachNetworkInterface", "web": "servicediscovery:RegisterInstance",
	}
	for _, action := range actions {
		_, name, _ := strings.Cut(action, ":")
		s.Sim.Deny(name)
	}
	s.Declare(oneOfEach())
	up := s.UpFails("--continue-on-error")
	for name, action := range actions {
		assertMentions(t, said(up, name, "error"), "Allow "+action+" in their IAM policy", "request ID")
	}
	assert.Len(t, s.Sim.Writes(), len(actions), "a denial is not tried again")
	assert.Empty(t, s.State().Names())
}

func TestKeysFromAProcessAreFetchedAgainDuringAWait(t *testing.T) {
	t.Parallel()
	keys := func(id string) string {
		return `{"Version":1,"AccessKeyId":"` + id + `","SecretAccessKey":"test","Expiration":"2999-01-01T00:00:00Z"}`
	}
	s := harness.New(t)
	s.Unsetenv("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	s.Setenv("AWS_CONFIG_FILE", s.WriteFile("config", "[default]\ncredential_process = cat "+s.WriteFile("keys", keys("AKIAOLD"))))
	s.Cloud.SetStuckAttach(awssim.VolumeA, true)
	s.Declare(harness.Program{"data": oneOfEach()["data"]})

	up := s.StartUp()
	up.WaitForMessage("is attaching")
	s.WriteFile("keys", keys("AKIANEW"))
	s.Sim.RevokeCredentials("AKIAOLD")
	s.Cloud.SetStuckAttach(awssim.VolumeA, false)
	assert.True(t, up.Wait().Succeeded())
	calls := s.Sim.Calls()
	assert.Equal(t, "AKIANEW", calls[len(calls)-1].AccessKey)
}

func TestAWrongClockAndAProfileThatNeedsMFAAreEachNamed(t *testing.T) {
	t.Parallel()
	s := harness.NewWith(t, awssim.Options{ClockSkew: 30 * time.Minute}, harness.SandboxOptions{})
	s.Setenv("AWS_ENDPOINT_URL_STS", s.Endpoint)
	s.Setenv("AWS_CONFIG_FILE", s.WriteFile("config",
		"[profile admin]\nrole_arn = arn:aws:iam::123456789012:role/admin\ncredential_source = Environment\nmfa_serial = phone\n"))
	s.Declare(harness.Program{
		"data":  oneOfEach()["data"],
		"web":   oneOfEach()["web"].Option("provider", "${admin}"),
		"admin": harness.Provider(harness.Props{"profile": "admin", "region": harness.Region}),
	})
	up := s.UpFails("--continue-on-error")
	assertMentions(t, said(up, "data", "error"), "this machine's clock is 30 minutes behind AWS's")
	assertMentions(t, said(up, "web", "error"), "needs an MFA code", "credential_process")
}

func TestWithSTSDownEightResourcesFailTogether(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.SetConfig("awsattach:maxRetries", 2)
	program := harness.Program{}
	for _, name := range strings.Split("abcdefgh", "") {
		program[name] = volume(addVolume(s.Cloud), addInstance(s.Cloud), "/dev/sdf")
	}
	s.Declare(program)
	s.Up()

	s.Sim.ResetCalls()
	s.Sim.FaultNext("GetCallerIdentity", 1000, awssim.Fault{Error: &awssim.Error{Code: "ServiceUnavailable", Status: 503}})
	refresh := s.Fail("refresh", "--yes", "--skip-preview", "--parallel", "8")
	for name := range program {
		assertMentions(t, said(refresh, name, "error"), "sts:GetCallerIdentity failed", "ServiceUnavailable")
	}
	assert.Len(t, s.Sim.Calls(), 3, "one round of tries for all of them")
}
