package provider

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

const (
	maxConfigText = 20_000 // STS's limit on a web identity token, the longest setting
	maxRetries    = 100
	// STS's limits on a role session.
	minSession = 15 * time.Minute
	maxSession = 12 * time.Hour
)

var (
	configText  = input.Quoted(input.AnyText(maxConfigText))
	endpointURL = input.Textual(maxConfigText, parseEndpoint)
	roleARN     = input.Textual(maxConfigText, parseRoleARN)
)

var configInputs = []input.Field{
	{Name: "region", Normalize: input.Region},
	{Name: "profile", Normalize: configText},
	{Name: "accessKey", Normalize: credential},
	{Name: "secretKey", Normalize: credential},
	{Name: "token", Normalize: credential},
	{Name: "assumeRoles", Normalize: input.ListOf(input.Object(roleInputs)), OtherNames: []string{"assumeRole"}},
	{Name: "assumeRoleWithWebIdentity", Normalize: input.Object(webIdentityInputs)},
	{Name: "sharedConfigFiles", Normalize: input.ListOf(configText)},
	{
		Name: "sharedCredentialsFiles", Normalize: input.ListOf(configText),
		OtherNames: []string{"sharedCredentialsFile"},
	},

	{Name: "ec2MetadataServiceEndpoint", Normalize: endpointURL},
	{Name: "ec2MetadataServiceEndpointMode", Normalize: input.Textual(maxConfigText, parseMetadataMode)},
	{Name: "skipMetadataApiCheck", Normalize: input.Boolean},

	{Name: "allowedAccountIds", Normalize: input.ListOf(accountID)},
	{Name: "forbiddenAccountIds", Normalize: input.ListOf(accountID)},
	{Name: "skipRequestingAccountId", Normalize: input.Boolean},

	{Name: "endpoints", Normalize: input.ListOf(endpoints)},
	{Name: "stsRegion", Normalize: input.Region},
	{Name: "useFipsEndpoint", Normalize: input.Boolean},
	{Name: "useDualstackEndpoint", Normalize: input.Boolean},
	{Name: "httpProxy", Normalize: proxyURL},
	{Name: "httpsProxy", Normalize: proxyURL},
	{Name: "noProxy", Normalize: configText},
	{Name: "customCaBundle", Normalize: configText},
	{Name: "insecure", Normalize: input.Boolean},
	{Name: "maxRetries", Normalize: input.WholeNumber(0, maxRetries)},
	{Name: "userAgents", Normalize: input.ListOf(configText)},

	{Name: "skipPreviewChecks", Normalize: input.Boolean},
	{Name: "skipUnmount", Normalize: input.Boolean},
}

// sessionInputs are the same however a role is assumed.
var sessionInputs = []input.Field{
	{Name: "sessionName", Normalize: configText},
	{
		Name: "duration", Normalize: input.Quoted(input.Textual(input.MaxIDLength, parseSessionDuration)),
		OtherNames: []string{"durationSeconds"},
	},
	{Name: "policy", Normalize: configText},
	{Name: "policyArns", Normalize: input.ListOf(configText)},
}

var roleInputs = append([]input.Field{
	{Name: "roleArn", Normalize: roleARN, Required: true},
	{Name: "externalId", Normalize: configText},
	{Name: "sourceIdentity", Normalize: configText},
	{Name: "tags", Normalize: sessionTags},
	{Name: "transitiveTagKeys", Normalize: input.ListOf(configText)},
}, sessionInputs...)

var webIdentityInputs = append([]input.Field{
	{Name: "roleArn", Normalize: roleARN},
	{Name: "webIdentityTokenFile", Normalize: configText},
	{Name: "webIdentityToken", Normalize: credential},
}, sessionInputs...)

// engineKeys are what the engine keeps among a provider's inputs.
var engineKeys = []string{"version", "pluginDownloadURL", "__internal"}

func normalizeConfig(given property.Map) (property.Map, []p.CheckFailure) {
	config, failures := input.NormalizeAll(configInputs, given.Delete(engineKeys...).Delete(ignoredKeys()...))
	has := func(key string) bool { return !config.Get(key).IsNull() }
	fail := func(key, reason string) {
		failures = append(failures, p.CheckFailure{Property: key, Reason: key + " " + reason})
	}
	switch {
	case len(failures) > 0:
	case has("accessKey") && !has("secretKey"):
		fail("secretKey", "is missing; set it along with accessKey, or remove both to use the default chain")
	case !has("accessKey") && (has("secretKey") || has("token")):
		fail("accessKey", "is missing; set it along with secretKey and token, or remove those to use the default chain")
	case input.PlainValue(config.Get("skipRequestingAccountId")).Equals(property.New(true)):
		for _, key := range []string{"allowedAccountIds", "forbiddenAccountIds"} {
			if has(key) {
				fail(key, "cannot be enforced when skipRequestingAccountId is true; remove one of them")
			}
		}
	}
	return config, failures
}

// credential is secret in state however it was given.
func credential(value property.Value) (property.Value, error) {
	return configText.Apply(value.WithSecret(true))
}

// endpoints ignores other services, so that a pulumi-aws block can be copied whole.
func endpoints(value property.Value) (property.Value, error) {
	given, err := input.Entries(value)
	if err != nil {
		return value, err
	}
	var table []input.Field
	for _, service := range []string{"ec2", "servicediscovery", "ssm", "sts"} {
		table = append(table, input.Field{Name: service, Normalize: endpointURL})
	}
	for key := range given.All {
		// A near miss stays and is reported, since ignoring it would send calls to the real AWS.
		if !slices.ContainsFunc(table, func(in input.Field) bool { return strings.EqualFold(in.Name, key) }) &&
			!strings.EqualFold(key, "cloudmap") {
			given = given.Delete(key)
		}
	}
	return input.Object(table)(property.New(given))
}

func parseEndpoint(typed string) (string, error) {
	if parsed, err := url.Parse(typed); err != nil || parsed.Host == "" ||
		(parsed.Scheme != "http" && parsed.Scheme != "https") {
		return "", errors.New("but it takes a URL that starts with https:// or http://")
	}
	return typed, nil
}

// proxyURL is secret if it holds a user name or a password.
func proxyURL(value property.Value) (property.Value, error) {
	secret := value.Secret() || value.IsString() && strings.Contains(value.AsString(), "@")
	return input.Textual(maxConfigText, parseProxy).Apply(value.WithSecret(secret))
}

func parseProxy(typed string) (string, error) {
	withScheme := typed
	if !strings.Contains(typed, "://") {
		withScheme = "http://" + typed // as in HTTPS_PROXY
	}
	if parsed, err := url.Parse(withScheme); err != nil || parsed.Host == "" ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, parsed.Scheme) {
		return "", errors.New("but it takes a URL such as http://proxy.example.com:3128")
	}
	return withScheme, nil
}

func parseMetadataMode(typed string) (string, error) {
	for _, mode := range []string{"IPv4", "IPv6"} {
		if strings.EqualFold(typed, mode) {
			return mode, nil
		}
	}
	return "", errors.New("but it takes IPv4 or IPv6")
}

func parseRoleARN(typed string) (string, error) {
	if parsed, err := arn.Parse(typed); err != nil || parsed.Service != "iam" ||
		!strings.HasPrefix(parsed.Resource, "role/") {
		return "", errors.New("but it takes a role's ARN, such as arn:aws:iam::123456789012:role/deploy")
	}
	return typed, nil
}

func parseSessionDuration(typed string) (string, error) {
	if duration, err := time.ParseDuration(typed); err != nil || duration < minSession || duration > maxSession {
		return "", errors.New("but it takes a duration with a unit, from 15m to 12h")
	}
	return typed, nil
}

func sessionTags(value property.Value) (property.Value, error) {
	given, err := input.Entries(value)
	tags := map[string]property.Value{}
	for key, item := range given.AllStable {
		if tags[key] = item; !item.IsComputed() {
			typed, err := input.ScalarText(item)
			if err != nil {
				return value, fmt.Errorf("has a value for %s that %w", input.Show(property.New(key)), err)
			}
			tags[key] = property.New(typed).WithSecret(item.Secret())
		}
	}
	return property.New(tags), err
}

// accountID restores the leading zeros that YAML drops, and takes the console's dashes.
func accountID(value property.Value) (property.Value, error) {
	if value.IsNumber() {
		value = property.New(fmt.Sprintf("%012.0f", value.AsNumber())).WithSecret(value.Secret())
	}
	return input.Textual(input.MaxIDLength, func(typed string) (string, error) {
		if id := strings.ReplaceAll(typed, "-", ""); input.IsAccountID(id) {
			return id, nil
		}
		return "", errors.New("but it takes one account ID of 12 digits")
	})(value)
}
