package provider

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	stackconfig "github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

const deployRole = "arn:aws:iam::123456789012:role/deploy"

// stackSettings are given as the engine gives a stack's: each value as text.
type stackSettings map[string]string

func (s stackSettings) properties() property.Map {
	return resource.FromResourcePropertyValue(resource.NewPropertyValue(map[string]string(s))).AsMap()
}

// everyAWSKey has the 35 keys of ProviderArgs in @pulumi/aws 7.
var everyAWSKey = stackSettings{
	"accessKey": "AKIA", "secretKey": "secret", "token": "session", "profile": "ops", "region": "eu-west-1",
	"allowedAccountIds": `["123456789012"]`, "forbiddenAccountIds": `[12345678901]`, "skipRequestingAccountId": "false",
	"assumeRoles": `[{"roleArn":"` + deployRole + `"}]`,
	"assumeRoleWithWebIdentity": `{"roleArn":"` + deployRole + `","webIdentityToken":"jwt","webIdentityTokenFile":"~/jwt",
		"sessionName":"ci","duration":"2h","policy":"{}","policyArns":["arn:aws:iam::aws:policy/Narrow"]}`,
	"sharedConfigFiles": `["~/config"]`, "sharedCredentialsFiles": `["/keys"]`,
	"endpoints":                  `[{"s3":"http://127.0.0.1:1"},{"ssm":"http://127.0.0.1:2"}]`,
	"ec2MetadataServiceEndpoint": "http://127.0.0.1:3", "ec2MetadataServiceEndpointMode": "ipv6", "skipMetadataApiCheck": "true",
	"httpProxy": "127.0.0.1:4", "httpsProxy": "http://127.0.0.1:5", "noProxy": "a,b",
	"customCaBundle": "~/ca.pem", "insecure": "true", "useFipsEndpoint": "true", "useDualstackEndpoint": "true",
	"stsRegion": "us-east-2", "maxRetries": "25", "userAgents": `["platform/2 nightly"]`,

	"defaultTags": `{"tags":{"team":"storage"}}`, "ignoreTags": `{"keyPrefixes":["k8s"]}`, "tagPolicyCompliance": "warning",
	"retryMode": "adaptive", "tokenBucketRateLimiterCapacity": "500", "s3UsEast1RegionalEndpoint": "regional",
	"s3UsePathStyle": "true", "skipCredentialsValidation": "false", "skipRegionValidation": "true",
}

func TestEveryKeyOfPulumiAWSIsAcceptedAndThoseOfTheConnectionAreHonoured(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	require.Len(t, everyAWSKey, 35)
	config, failures := normalizeConfig(everyAWSKey.properties())
	require.Empty(t, failures)
	decoded, err := input.Decode[Config](config)
	require.NoError(t, err)
	assert.Equal(t, awsconn.Settings{
		Region: "eu-west-1", Profile: "ops", AccessKey: "AKIA", SecretKey: "secret", Token: "session",
		WebIdentity: &awsconn.WebIdentity{
			ARN: deployRole, SessionName: "ci", Policy: "{}", PolicyARNs: []string{"arn:aws:iam::aws:policy/Narrow"},
			Duration: 2 * time.Hour, Token: "jwt", TokenFile: "/home/ops/jwt",
		},
		Roles:       []awsconn.Role{{ARN: deployRole}},
		ConfigFiles: []string{"/home/ops/config"}, CredentialsFiles: []string{"/keys"},
		AllowedAccountIDs: []string{"123456789012"}, ForbiddenAccountIDs: []string{"012345678901"},
		SSMURL: "http://127.0.0.1:2", STSRegion: "us-east-2", MaxRetries: 25,
		Network: awsconn.Network{
			HTTPProxy: "http://127.0.0.1:4", HTTPSProxy: "http://127.0.0.1:5", NoProxy: "a,b",
			CABundleFile: "/home/ops/ca.pem", Insecure: true, FIPS: true, DualStack: true,
			MetadataURL: "http://127.0.0.1:3", MetadataMode: "IPv6", SkipMetadata: true,
		},
		UserAgents: []string{"pulumi-awsattach/" + Version, "platform/2", "nightly"},
	}, decoded.settings())

	again, failures := normalizeConfig(config)
	assert.Empty(t, failures)
	assert.Equal(t, config, again, "Configure is given what CheckConfig returned")
}

func TestTheConfigurationsTablesHaveTheKeysOfItsSchema(t *testing.T) {
	for described, table := range map[reflect.Type][]input.Field{
		reflect.TypeFor[Config]():                            configInputs,
		reflect.TypeFor[ProviderAssumeRole]():                roleInputs,
		reflect.TypeFor[ProviderAssumeRoleWithWebIdentity](): webIdentityInputs,
	} {
		var inSchema, inTable []string
		for field := range described.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("pulumi"), ","); !field.Anonymous {
				inSchema = append(inSchema, key)
			}
		}
		for _, field := range table {
			inTable = append(inTable, field.Name)
		}
		assert.ElementsMatch(t, inSchema, inTable)
	}
}

func TestTheManualNamesEveryConfigurationKey(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	require.NoError(t, err)
	keys := ignoredKeys()
	for _, field := range slices.Concat(configInputs, roleInputs, webIdentityInputs) {
		keys = append(keys, field.Name)
	}
	for _, key := range keys {
		assert.Contains(t, string(page), "`"+key+"`")
	}
}

func TestABadSettingIsNamedAndNoPasswordIsShown(t *testing.T) {
	for want, given := range map[string]stackSettings{
		"defaultTag is not a property here":                      {"defaultTag": "hunter2"},
		"use assumeRoles":                                        {"assumeRole": "{}"},
		"httpsProxy is a secret value, but it takes a URL":       {"httpsProxy": "ftp://ops:hunter2@127.0.0.1"},
		`ec2MetadataServiceEndpointMode is "6", but it takes IP`: {"ec2MetadataServiceEndpointMode": "6"},
		"which is an availability zone":                          {"stsRegion": "us-east-1a"},
		"use webIdentityToken":                                   {"assumeRoleWithWebIdentity": `{"web_identity_token":"hunter2"}`},
		"forbiddenAccountIds cannot be enforced":                 {"forbiddenAccountIds": "123456789012", "skipRequestingAccountId": "true"},
	} {
		response, err := checkConfig(t.Context(), p.CheckRequest{Inputs: given.properties()})
		require.NoError(t, err)
		require.Len(t, response.Failures, 1, want)
		assert.Contains(t, response.Failures[0].Reason, want)
		assert.NotContains(t, response.Failures[0].Reason, "hunter2")
	}
}

func TestASettingUnderAWSIsMissedOnlyIfNothingStandsInForIt(t *testing.T) {
	const roles = `[{"roleArn":"` + deployRole + `"}]`
	for name, c := range map[string]struct {
		aws, own, environment stackSettings
		missed                []string
	}{
		"no region":                   {aws: stackSettings{"region": "eu-west-1"}, missed: []string{"region"}},
		"another in the environment":  {stackSettings{"region": "eu-west-1"}, nil, stackSettings{"AWS_REGION": "us-east-1"}, []string{"region"}},
		"the same in the environment": {stackSettings{"region": "eu-west-1"}, nil, stackSettings{"AWS_REGION": "eu-west-1"}, nil},
		"another on purpose":          {aws: stackSettings{"region": "eu-west-1"}, own: stackSettings{"region": "us-east-1"}},

		"no profile":          {aws: stackSettings{"profile": "prod"}, missed: []string{"profile"}},
		"the default profile": {aws: stackSettings{"profile": "default"}},
		"AWS_PROFILE":         {aws: stackSettings{"profile": "prod"}, environment: stackSettings{"AWS_PROFILE": "prod"}},
		"AWS_PROFILE loses to keys": {
			stackSettings{"profile": "prod"}, nil, stackSettings{"AWS_PROFILE": "prod", "AWS_ACCESS_KEY_ID": "AKIA"}, []string{"profile"},
		},
		"keys of its own": {aws: stackSettings{"profile": "prod"}, own: stackSettings{"accessKey": "AKIA", "secretKey": "s"}},

		"the profile is copied, the role is not": {
			aws: stackSettings{"profile": "hub", "assumeRoles": roles}, own: stackSettings{"profile": "hub"}, missed: []string{"assumeRoles"},
		},
		"the role of v6":     {aws: stackSettings{"assumeRole": "{}"}, missed: []string{"assumeRole"}},
		"a web identity":     {aws: stackSettings{"assumeRoleWithWebIdentity": "{}"}, missed: []string{"assumeRoleWithWebIdentity"}},
		"a role of its own":  {aws: stackSettings{"assumeRoles": roles}, own: stackSettings{"assumeRoles": roles}},
		"a pinned account":   {aws: stackSettings{"profile": "hub", "assumeRoles": roles}, own: stackSettings{"allowedAccountIds": "123456789012"}},
		"only other aws key": {aws: stackSettings{"defaultTags": "{}"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if variable, _, _ = strings.Cut(variable, "="); strings.HasPrefix(variable, "AWS_") {
					t.Setenv(variable, "")
				}
			}
			t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			t.Setenv("AWS_CONFIG_FILE", os.DevNull)
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
			for variable, value := range c.environment {
				t.Setenv(variable, value)
			}
			stack := stackconfig.Map{}
			for key, value := range c.aws {
				stack[stackconfig.MustMakeKey("aws", key)] = stackconfig.NewValue(value)
			}
			config, failures := normalizeConfig(c.own.properties())
			require.Empty(t, failures)
			assert.Equal(t, c.missed, missedAWSSettings(stack, config))
		})
	}
}
