package scenarios

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/provider"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// A configure function applies provider settings and declares a program that uses them.
type configure func(config harness.Props, program harness.Program)

// bothWays runs a test with stack configuration, and again with an explicit provider.
func bothWays(t *testing.T, test func(t *testing.T, s *harness.Scene, configure configure)) {
	t.Run("from stack config", func(t *testing.T) {
		t.Parallel()
		s := harness.New(t)
		test(t, s, func(config harness.Props, program harness.Program) {
			for key, value := range config {
				s.SetConfig("awsattach:"+key, value)
			}
			s.Declare(program)
		})
	})
	t.Run("from an explicit provider", func(t *testing.T) {
		t.Parallel()
		s := harness.New(t)
		test(t, s, func(config harness.Props, program harness.Program) {
			explicit := harness.Program{"aws": harness.Provider(config)}
			for name, resource := range program {
				explicit[name] = resource.Option("provider", "${aws}")
			}
			s.Declare(explicit)
		})
	})
}

// endpoint is one more URL of a simulator, which notes the session tokens that it is sent.
type endpoint struct {
	url    string
	tokens sync.Map
}

func newEndpoint(t *testing.T, sim *awssim.Sim, service string) *endpoint {
	e := &endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Authorization"), "/"+service+"/aws4_request")
		e.tokens.Store(r.Header.Get("X-Amz-Security-Token"), true)
		sim.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func TestKeysRolesEndpointsAndRegionReplaceTheEnvironmentInEveryCommand(t *testing.T) {
	t.Parallel()
	const (
		hub    = "arn:aws:iam::" + awssim.DefaultAccount + ":role/hub"
		spoke  = "arn:aws:iam::" + otherAccount + ":role/spoke"
		policy = `{"Version":"2012-10-17","Statement":[]}`
	)
	bothWays(t, func(t *testing.T, s *harness.Scene, configure configure) {
		sim := awssim.New(awssim.Options{})
		simguest.InstallEverywhere(sim)
		t.Cleanup(sim.Close)
		sim.AddRole(spoke, awssim.RoleSpec{ExternalID: "007", TrustedBy: []string{hub}})
		cloud := sim.Region(otherAccount, otherRegion)
		cloud.AddFixtures()
		sts := newEndpoint(t, sim, awssim.STS)
		configure(harness.Props{
			"region": otherRegion, "accessKey": "AKIACONFIGURED", "secretKey": "configured-secret", "token": "configured-token",
			"allowedAccountIds": []string{otherAccount},
			"endpoints": []any{harness.Props{
				"ec2": newEndpoint(t, sim, awssim.EC2).url, "servicediscovery": newEndpoint(t, sim, awssim.CloudMap).url, "sts": sts.url,
				"ssm": newEndpoint(t, sim, awssim.SSM).url,
			}},
			"assumeRoles": []any{
				harness.Props{"roleArn": hub},
				harness.Props{
					"roleArn": spoke, "externalId": "007", "sessionName": "deploy", "duration": "30m", "sourceIdentity": "ada",
					"policy": policy, "policyArns": []string{"arn:aws:iam::aws:policy/Narrow"},
					"tags": harness.Props{"team": "storage"}, "transitiveTagKeys": []string{"team"},
				},
			},
		}, oneOfEach())

		up := s.Up()
		assert.Equal(t, 3, joins(cloud))
		assert.Subset(t, s.State().Resource("web").Outputs, harness.Props{"region": otherRegion, "accountId": otherAccount})
		for _, credential := range []string{"AKIACONFIGURED", "configured-secret", "configured-token"} {
			assert.NotContains(t, s.State().Text+up.Output, credential, "credentials are secret even when given as plain text")
		}
		assumed := sim.Calls("AssumeRole")
		require.Len(t, assumed, 2)
		assert.Equal(t, "AKIACONFIGURED", assumed[0].AccessKey)
		assert.Subset(t, assumed[0].Params, map[string]string{"RoleSessionName": "pulumi-awsattach", "DurationSeconds": "900"})
		assert.Subset(t, assumed[1].Params, map[string]string{
			"RoleSessionName": "deploy", "DurationSeconds": "1800", "SourceIdentity": "ada", "Policy": policy,
			"PolicyArns.member.1.arn": "arn:aws:iam::aws:policy/Narrow",
			"Tags.member.1.Key":       "team", "Tags.member.1.Value": "storage", "TransitiveTagKeys.member.1": "team",
		})
		_, sent := sts.tokens.Load("configured-token")
		assert.True(t, sent)

		assert.Empty(t, s.Refresh().Changes())
		s.Destroy()
		assert.Zero(t, joins(cloud))
		assert.Empty(t, s.Sim.Calls(), "nothing goes to AWS_ENDPOINT_URL")
	})
}

func TestAProfileComesFromTheNamedFilesAndTheSkipsSaveTheirCalls(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *harness.Scene, configure configure) {
		s.Unsetenv("AWS_REGION") // The keys in the environment stay, and have to lose to the profile.
		cloud := s.Sim.Region(awssim.DefaultAccount, otherRegion)
		cloud.AddFixtures()
		configure(harness.Props{
			"profile":                 "ops",
			"sharedConfigFiles":       []string{s.WriteFile("config", "[profile ops]\nregion = "+otherRegion+"\n")},
			"sharedCredentialsFiles":  []string{s.WriteFile("keys", "[ops]\naws_access_key_id = AKIAOPS\naws_secret_access_key = test\n")},
			"skipRequestingAccountId": true,
			"skipPreviewChecks":       true,
		}, oneOfEach())

		s.Preview()
		assert.Empty(t, s.Sim.Calls())
		s.Up()
		assert.Equal(t, 3, joins(cloud))
		assert.Empty(t, s.State().Resource("data").Outputs["accountId"])
		s.Destroy("--refresh")
		assert.Zero(t, joins(cloud))
		for _, call := range s.Sim.Calls() {
			require.Equal(t, "AKIAOPS", call.AccessKey)
			require.NotEqual(t, awssim.STS, call.Service)
		}
	})
}

func TestMaxRetriesBoundsTheTriesOfAFailingCall(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *harness.Scene, configure configure) {
		s.Sim.FaultNext("GetCallerIdentity", 100, awssim.Fault{
			Error: &awssim.Error{Code: "InternalFailure", Message: "Try again", Status: http.StatusInternalServerError},
		})
		configure(harness.Props{"maxRetries": 2}, harness.Program{"data": oneOfEach()["data"]})
		assertMentions(t, s.UpFails().Errors(), "sts:GetCallerIdentity failed", "InternalFailure")
		assert.Len(t, s.Sim.Calls(), 3)
	})
}

func TestAnAccountThatIsNotAllowedIsRefusedBeforeAnythingIsRead(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *harness.Scene, configure configure) {
		configure(harness.Props{"allowedAccountIds": []string{otherAccount}}, oneOfEach())
		assertMentions(t, s.PreviewFails().Errors(), "account "+awssim.DefaultAccount, "allows only "+otherAccount)
		assert.Equal(t, s.Sim.Calls("GetCallerIdentity"), s.Sim.Calls())
	})
}

func TestAForbiddenAccountIsRefusedBeforeAnythingIsRead(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.SetConfig("awsattach:forbiddenAccountIds", []string{otherAccount, awssim.DefaultAccount})
	s.Declare(oneOfEach())
	assertMentions(t, s.PreviewFails().Errors(), "account "+awssim.DefaultAccount, "forbiddenAccountIds")
	assert.Equal(t, s.Sim.Calls("GetCallerIdentity"), s.Sim.Calls())
}

func TestSettingsCopiedFromPulumiAWSWorkAndIgnoredOnesLeaveNoTrace(t *testing.T) {
	t.Parallel()
	const role, token = "arn:aws:iam::" + awssim.DefaultAccount + ":role/ci", "header.claims.signature"
	bothWays(t, func(t *testing.T, s *harness.Scene, configure configure) {
		s.Unsetenv("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
		s.Sim.AddRole(role, awssim.RoleSpec{WebIdentityToken: token})
		config := harness.Props{
			"assumeRoleWithWebIdentity": harness.Props{"roleArn": role, "webIdentityToken": token, "sessionName": "job"},
			"stsRegion":                 otherRegion, "forbiddenAccountIds": []string{otherAccount}, "userAgents": []string{"platform/2"},
			"useFipsEndpoint": true, "skipMetadataApiCheck": true,
			// Go sends no call for a loopback host through a proxy.
			"httpsProxy":  strings.Replace(s.Endpoint, "//", "//ops:proxy-password@", 1),
			"defaultTags": harness.Props{"tags": harness.Props{"owner": "tag-value"}},
			"ignoreTags":  harness.Props{"keys": []string{"k8s"}}, "retryMode": "adaptive", "s3UsePathStyle": true,
			"skipCredentialsValidation": false, "skipRegionValidation": true, "tokenBucketRateLimiterCapacity": 500,
		}
		configure(config, oneOfEach())

		s.Setenv("PULUMI_OPTION_DEBUG", "true")
		up := s.Up()
		assert.Equal(t, 3, joins(s.Cloud))
		for _, hidden := range []string{token, "proxy-password", "tag-value"} {
			assert.NotContains(t, s.State().Text+up.Output, hidden)
		}
		for _, call := range s.Sim.Calls() {
			assert.Subset(t, strings.Fields(call.UserAgent), []string{"pulumi-awsattach/" + provider.Version, "platform/2"})
			if call.Action != "AssumeRoleWithWebIdentity" {
				assert.Contains(t, call.Principal, "assumed-role/ci/job")
				assert.Equal(t, call.Service == awssim.STS, call.Region == otherRegion, call.Action)
			}
		}

		config["defaultTags"], config["retryMode"] = harness.Props{"tags": harness.Props{"owner": "other"}}, "standard"
		configure(config, oneOfEach())
		s.Preview("--expect-no-changes")
		s.Destroy()
		assert.Zero(t, joins(s.Cloud))
	})
}

func TestAnEncryptedWebIdentityTokenSignsInAndStaysEncrypted(t *testing.T) {
	t.Parallel()
	const role, token = "arn:aws:iam::" + awssim.DefaultAccount + ":role/ci", "header.claims.signature"
	s := harness.New(t)
	s.Sim.AddRole(role, awssim.RoleSpec{WebIdentityToken: token})
	s.SetConfig("awsattach:assumeRoleWithWebIdentity", harness.Props{"roleArn": role})
	s.Run("config", "set", "--secret", "--path", "awsattach:assumeRoleWithWebIdentity.webIdentityToken", token)
	s.Declare(harness.Program{
		"data": oneOfEach()["data"],
		"web":  oneOfEach()["web"].Option("provider", "${explicit}"),
		"explicit": harness.Provider(harness.Props{
			"assumeRoleWithWebIdentity": harness.Props{"roleArn": role, "webIdentityToken": harness.Secret(token)},
		}),
	})
	up := s.Up("--diff")
	assert.Len(t, s.Sim.Calls("AssumeRoleWithWebIdentity"), 2)
	assert.NotContains(t, s.State().Text+up.Output, token)
}

func TestSettingsThatOnlyPulumiAWSGetsAreWarnedOfOnce(t *testing.T) {
	t.Parallel()
	const warning = "the stack sets aws:region, aws:profile, aws:assumeRoles, but"
	roles := []any{harness.Props{"roleArn": "arn:aws:iam::" + awssim.DefaultAccount + ":role/deploy"}}
	bothWays(t, func(t *testing.T, s *harness.Scene, configure configure) {
		s.SetConfig("aws:region", otherRegion)
		s.SetConfig("aws:profile", "prod")
		s.SetConfig("aws:assumeRoles", roles)
		configure(nil, oneOfEach())
		assert.Equal(t, 1, strings.Count(s.Preview().Output, "warning: "+warning))

		s.SetConfig("aws:region", harness.Region) // as in AWS_REGION
		configure(harness.Props{
			"profile": "prod", "assumeRoles": roles,
			"sharedCredentialsFiles": []string{s.WriteFile("keys", "[prod]\naws_access_key_id = A\naws_secret_access_key = B\n")},
		}, oneOfEach())
		assert.Empty(t, s.Preview().Warnings())
	})
}

func TestDebugLogsEveryAttemptAndNoSecret(t *testing.T) {
	t.Parallel()
	// The latency makes the waits poll, in batches that belong to no one resource.
	s := harness.NewWith(t, awssim.Options{Latencies: awssim.Latencies{VolumeAttach: 300 * time.Millisecond}}, harness.SandboxOptions{})
	s.Sim.FailNext("AttachVolume", 1, "RequestLimitExceeded")
	s.Declare(harness.Program{
		"data": volume(harness.Secret(awssim.VolumeA), awssim.InstanceA, "/dev/sdf"),
		"logs": volume(awssim.VolumeB, awssim.InstanceA, "/dev/sdg"),
		"web":  registration(awssim.HTTPService, harness.Secret("hidden-name"), harness.Props{"color": "attribute-value"}),
	})
	traceOf := func(result *harness.Result) []string {
		var lines []string
		for _, diagnostic := range result.Diagnostics {
			if diagnostic.Severity == "debug" && strings.HasPrefix(diagnostic.Message, "awsattach: ") {
				lines = append(lines, diagnostic.Message)
			}
		}
		return lines
	}

	s.Setenv("PULUMI_OPTION_DEBUG", "true")
	up := s.Up()
	trace := strings.Join(traceOf(up), "\n")
	for _, call := range s.Sim.Calls() {
		if !call.Lost {
			assert.Regexp(t, call.Service+":"+call.Action+" us-east-1.* ms, attempt \\d, request ID "+call.RequestID, up.Output)
		}
	}
	assertMentions(t, trace, "VolumeId=[secret] InstanceId="+awssim.InstanceA, awssim.VolumeB, "RequestLimitExceeded", "attempt 2")
	for _, hidden := range []string{awssim.VolumeA, "hidden-name", "attribute-value"} {
		assert.NotContains(t, trace, hidden)
	}

	s.Unsetenv("PULUMI_OPTION_DEBUG")
	assert.Empty(t, traceOf(s.Refresh()), "without the variable, nothing is even sent to the engine")
}
