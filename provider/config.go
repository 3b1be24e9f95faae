package provider

import "github.com/pulumi/pulumi-go-provider/infer"

// Config is the provider's configuration, spelled and shaped as in pulumi-aws v7.
type Config struct {
	Region                 *string              `pulumi:"region,optional"`
	Profile                *string              `pulumi:"profile,optional"`
	AccessKey              *string              `pulumi:"accessKey,optional" provider:"secret"`
	SecretKey              *string              `pulumi:"secretKey,optional" provider:"secret"`
	Token                  *string              `pulumi:"token,optional" provider:"secret"`
	AssumeRoles            []ProviderAssumeRole `pulumi:"assumeRoles,optional"`
	SharedConfigFiles      []string             `pulumi:"sharedConfigFiles,optional"`
	SharedCredentialsFiles []string             `pulumi:"sharedCredentialsFiles,optional"`

	AssumeRoleWithWebIdentity *ProviderAssumeRoleWithWebIdentity `pulumi:"assumeRoleWithWebIdentity,optional"`

	EC2MetadataServiceEndpoint     *string `pulumi:"ec2MetadataServiceEndpoint,optional"`
	EC2MetadataServiceEndpointMode *string `pulumi:"ec2MetadataServiceEndpointMode,optional"`
	SkipMetadataAPICheck           *bool   `pulumi:"skipMetadataApiCheck,optional"`

	AllowedAccountIDs       []string `pulumi:"allowedAccountIds,optional"`
	ForbiddenAccountIDs     []string `pulumi:"forbiddenAccountIds,optional"`
	SkipRequestingAccountID *bool    `pulumi:"skipRequestingAccountId,optional"`

	Endpoints            []ProviderEndpoint `pulumi:"endpoints,optional"`
	STSRegion            *string            `pulumi:"stsRegion,optional"`
	UseFIPSEndpoint      *bool              `pulumi:"useFipsEndpoint,optional"`
	UseDualstackEndpoint *bool              `pulumi:"useDualstackEndpoint,optional"`
	HTTPProxy            *string            `pulumi:"httpProxy,optional"`
	HTTPSProxy           *string            `pulumi:"httpsProxy,optional"`
	NoProxy              *string            `pulumi:"noProxy,optional"`
	CustomCABundle       *string            `pulumi:"customCaBundle,optional"`
	Insecure             *bool              `pulumi:"insecure,optional"`
	MaxRetries           *int               `pulumi:"maxRetries,optional"`
	UserAgents           []string           `pulumi:"userAgents,optional"`

	SkipPreviewChecks *bool `pulumi:"skipPreviewChecks,optional"`
	SkipUnmount       *bool `pulumi:"skipUnmount,optional"`

	IgnoredSettings
}

// Annotate describes the configuration.
func (c *Config) Annotate(a infer.Annotator) {
	a.Describe(c, "The connection to AWS. With no settings it uses the AWS SDK's default chain. "+
		"Settings under `aws:` do not reach this provider.")
	a.Describe(&c.Region, "The region of resources that name none. "+
		"Defaults to `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's region.")
	a.Describe(&c.Profile, "The profile in the shared config and credentials files. Defaults to `AWS_PROFILE`.")
	a.Describe(&c.AccessKey, "An access key ID, used with `secretKey` instead of the default chain.")
	a.Describe(&c.SecretKey, "The secret access key that goes with `accessKey`.")
	a.Describe(&c.Token, "The session token, if `accessKey` is temporary.")
	a.Describe(&c.AssumeRoles, "Roles to assume, each with the credentials of the one before. "+
		"They are renewed before they expire.")
	a.Describe(&c.SharedConfigFiles, "Paths of shared config files, instead of `~/.aws/config`.")
	a.Describe(&c.SharedCredentialsFiles, "Paths of shared credentials files, instead of `~/.aws/credentials`.")
	a.Describe(&c.AssumeRoleWithWebIdentity, "A role to assume with an OpenID Connect token, instead of any other "+
		"credentials. `assumeRoles` starts from it.")

	a.Describe(&c.EC2MetadataServiceEndpoint, "The URL of the instance metadata service. "+
		"Defaults to `AWS_EC2_METADATA_SERVICE_ENDPOINT`.")
	a.Describe(&c.EC2MetadataServiceEndpointMode, "Whether the instance metadata service is reached by `IPv4` or "+
		"`IPv6`. Defaults to `AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE`.")
	a.Describe(&c.SkipMetadataAPICheck, "Do not ask the instance metadata service for credentials.")

	a.Describe(&c.AllowedAccountIDs, "The only accounts that the provider may act in.")
	a.Describe(&c.ForbiddenAccountIDs, "Accounts that the provider must not act in.")
	a.Describe(&c.SkipRequestingAccountID, "Do not ask STS for the account. The provider then cannot tell a deleted "+
		"resource from credentials of the wrong account.")

	a.Describe(&c.Endpoints, "URLs to use instead of AWS's own. They take precedence over `AWS_ENDPOINT_URL`.")
	a.Describe(&c.STSRegion, "The region to call STS in, if it is not the provider's.")
	a.Describe(&c.UseFIPSEndpoint, "Use AWS's FIPS endpoints, for services that have no custom URL.")
	a.Describe(&c.UseDualstackEndpoint, "Use AWS's endpoints for both IPv4 and IPv6, "+
		"for services that have no custom URL.")
	a.Describe(&c.HTTPProxy, "The URL of a proxy for HTTP, and for HTTPS if that has none. Defaults to `HTTP_PROXY`.")
	a.Describe(&c.HTTPSProxy, "The URL of a proxy for HTTPS. Defaults to `HTTPS_PROXY`.")
	a.Describe(&c.NoProxy, "Hosts to reach without a proxy, separated by commas. Defaults to `NO_PROXY`.")
	a.Describe(&c.CustomCABundle, "The path of a PEM file with the certificates to trust. Defaults to `AWS_CA_BUNDLE`.")
	a.Describe(&c.Insecure, "Do not verify the servers' certificates. Prefer `customCaBundle`.")
	a.Describe(&c.MaxRetries, "How often a call is repeated after a network or server failure. Defaults to 8. "+
		"Throttled calls do not count: they are repeated until the operation's timeout.")
	a.Describe(&c.UserAgents, "Products to add to the user agent of every call, each as `name/version`.")

	a.Describe(&c.SkipPreviewChecks, "Do not read AWS during a preview. "+
		"A replacement still checks its new target before it detaches.")
	a.Describe(&c.SkipUnmount, "Detach volumes without unmounting them, which loses the writes of one that is mounted. "+
		"It is for stacks whose data does not matter, and leaves out attachments that ask for a guest step.")
}

// ProviderAssumeRole is one role in a chain.
type ProviderAssumeRole struct {
	RoleARN           string            `pulumi:"roleArn"`
	SessionName       *string           `pulumi:"sessionName,optional"`
	ExternalID        *string           `pulumi:"externalId,optional"`
	Duration          *string           `pulumi:"duration,optional"`
	Policy            *string           `pulumi:"policy,optional"`
	PolicyARNs        []string          `pulumi:"policyArns,optional"`
	SourceIdentity    *string           `pulumi:"sourceIdentity,optional"`
	Tags              map[string]string `pulumi:"tags,optional"`
	TransitiveTagKeys []string          `pulumi:"transitiveTagKeys,optional"`
}

// Annotate describes a role.
func (r *ProviderAssumeRole) Annotate(a infer.Annotator) {
	a.Describe(r, "An IAM role to assume.")
	a.Describe(&r.RoleARN, "The role's ARN.")
	a.Describe(&r.SessionName, "The session's name in CloudTrail. Defaults to `pulumi-awsattach`.")
	a.Describe(&r.ExternalID, "The external ID that the role's trust policy asks for.")
	a.Describe(&r.Duration, "How long each session lasts, from `15m` to `12h`. Defaults to `15m`.")
	a.Describe(&r.Policy, "An IAM policy in JSON that narrows the session's permissions.")
	a.Describe(&r.PolicyARNs, "The ARNs of managed policies that narrow the session's permissions.")
	a.Describe(&r.SourceIdentity, "The source identity to record for the session.")
	a.Describe(&r.Tags, "Session tags.")
	a.Describe(&r.TransitiveTagKeys, "The keys of the session tags that pass on to later roles.")
}

// ProviderAssumeRoleWithWebIdentity is a role that trusts an OpenID Connect issuer.
type ProviderAssumeRoleWithWebIdentity struct {
	RoleARN              *string  `pulumi:"roleArn,optional"`
	WebIdentityTokenFile *string  `pulumi:"webIdentityTokenFile,optional"`
	WebIdentityToken     *string  `pulumi:"webIdentityToken,optional" provider:"secret"`
	SessionName          *string  `pulumi:"sessionName,optional"`
	Duration             *string  `pulumi:"duration,optional"`
	Policy               *string  `pulumi:"policy,optional"`
	PolicyARNs           []string `pulumi:"policyArns,optional"`
}

// Annotate describes the role.
func (r *ProviderAssumeRoleWithWebIdentity) Annotate(a infer.Annotator) {
	a.Describe(r, "An IAM role to assume with an OpenID Connect token.")
	a.Describe(&r.RoleARN, "The role's ARN. Defaults to `AWS_ROLE_ARN`.")
	a.Describe(&r.WebIdentityTokenFile, "The path of a file with the token, which is read again for each session. "+
		"Defaults to `AWS_WEB_IDENTITY_TOKEN_FILE`.")
	a.Describe(&r.WebIdentityToken, "The token itself. It is saved in the state, "+
		"where a later refresh or destroy may find it expired.")
	a.Describe(&r.SessionName, "The session's name in CloudTrail. "+
		"Defaults to `AWS_ROLE_SESSION_NAME`, or else `pulumi-awsattach`.")
	a.Describe(&r.Duration, "How long each session lasts, from `15m` to `12h`. Defaults to AWS's `1h`.")
	a.Describe(&r.Policy, "An IAM policy in JSON that narrows the session's permissions.")
	a.Describe(&r.PolicyARNs, "The ARNs of managed policies that narrow the session's permissions.")
}

// ProviderEndpoint holds custom service URLs.
type ProviderEndpoint struct {
	EC2              *string `pulumi:"ec2,optional"`
	ServiceDiscovery *string `pulumi:"servicediscovery,optional"`
	SSM              *string `pulumi:"ssm,optional"`
	STS              *string `pulumi:"sts,optional"`
}

// Annotate describes the URLs.
func (e *ProviderEndpoint) Annotate(a infer.Annotator) {
	a.Describe(e, "URLs to use instead of AWS's own, such as those of VPC endpoints or an emulator.")
	a.Describe(&e.EC2, "The URL of EC2.")
	a.Describe(&e.ServiceDiscovery, "The URL of Cloud Map.")
	a.Describe(&e.SSM, "The URL of Systems Manager.")
	a.Describe(&e.STS, "The URL of STS.")
}
