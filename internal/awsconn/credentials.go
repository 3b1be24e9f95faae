package awsconn

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// renewEarly keeps credentials from expiring between signing and arrival.
const renewEarly = time.Minute

// applyCredentials chooses the credentials that the chain of roles starts from.
func (s *Session) applyCredentials(o *config.LoadOptions) error {
	o.SharedConfigProfile = s.settings.Profile
	o.SharedConfigFiles, o.SharedCredentialsFiles = s.settings.ConfigFiles, s.settings.CredentialsFiles
	o.CredentialsCacheOptions = expireEarly
	switch given := s.settings; {
	case given.WebIdentity != nil:
		if err := given.WebIdentity.withEnvironment().check(); err != nil {
			return err
		}
		o.Credentials = aws.AnonymousCredentials{} // the token is the proof, so no other source is consulted
	case given.AccessKey != "":
		o.Credentials = credentials.NewStaticCredentialsProvider(given.AccessKey, given.SecretKey, given.Token)
	}

	// For a role that a profile or the environment names, the SDK makes its own STS client.
	o.AssumeRoleCredentialOptions = func(role *stscreds.AssumeRoleOptions) {
		if client, ok := role.Client.(*sts.Client); ok {
			role.Client = sts.New(client.Options(), s.stsOptions)
		}
	}
	o.WebIdentityRoleCredentialOptions = func(role *stscreds.WebIdentityRoleOptions) {
		if client, ok := role.Client.(*sts.Client); ok {
			role.Client = sts.New(client.Options(), s.stsOptions)
		}
	}
	return nil
}

func (s *Session) credentialChain(base aws.Config, region string) *aws.CredentialsCache {
	signedBy := func(credentials *aws.CredentialsCache) *sts.Client {
		return sts.NewFromConfig(s.withCalls(base, region, credentials, Persistent), s.stsOptions)
	}
	chain := base.Credentials.(*aws.CredentialsCache) // the SDK wraps every source in one
	if web := s.settings.WebIdentity; web != nil {
		chain = web.withEnvironment().assume(signedBy(nil))
	}
	for _, role := range s.settings.Roles {
		chain = role.assume(signedBy(chain))
	}
	return chain
}

func expireEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }

// retrieve asks the cache before the SDK does, whose error would not tell
// missing credentials from a network failure. Unsigned calls have no cache.
func retrieve(ctx context.Context, cache *aws.CredentialsCache) (aws.Credentials, error) {
	if cache == nil {
		return aws.Credentials{}, nil
	}
	found, err := cache.Retrieve(ctx)
	if _, explained := errors.AsType[*report.Problem](err); err == nil || explained || ctx.Err() != nil {
		return found, err
	}
	if strings.Contains(err.Error(), "parse failed of process output") {
		// The SDK goes on to quote it, keys and all.
		return found, &report.Problem{
			Cause:  "no usable AWS credentials were found: credential_process did not print valid JSON",
			Advice: "Run the profile's credential_process by hand to see what it prints.",
		}
	}
	return found, &report.Problem{
		Cause: "no usable AWS credentials were found",
		Advice: "Run `aws sso login`, or set AWS_PROFILE, awsattach:profile or access keys. " +
			"aws:profile does not reach this provider.",
		Detail: "The AWS SDK said: " + strings.TrimRight(err.Error(), ". ") + ".",
	}
}

// renew makes the cache fetch again, whatever expiry the rejected credentials state,
// and reports whether it still gives the same ones.
func renew(ctx context.Context, cache *aws.CredentialsCache, rejected aws.Credentials) (same bool) {
	isRejected := func() bool {
		current, err := retrieve(ctx, cache)
		return err == nil && current.AccessKeyID == rejected.AccessKeyID &&
			current.SecretAccessKey == rejected.SecretAccessKey && current.SessionToken == rejected.SessionToken
	}
	// Calls are rejected in groups, and the first has renewed for all of them.
	if cache != nil && isRejected() {
		cache.Invalidate()
	}
	return isRejected()
}
