package provider

import (
	"reflect"
	"strings"

	"github.com/pulumi/pulumi-go-provider/infer"
)

// IgnoredSettings are those of pulumi-aws that mean nothing here. They are in the schema so that a typed
// program can pass them, and are dropped unread, so that they reach no state, diff or message.
type IgnoredSettings struct {
	DefaultTags                    map[string]any `pulumi:"defaultTags,optional"`
	IgnoreTags                     map[string]any `pulumi:"ignoreTags,optional"`
	TagPolicyCompliance            *string        `pulumi:"tagPolicyCompliance,optional"`
	RetryMode                      *string        `pulumi:"retryMode,optional"`
	TokenBucketRateLimiterCapacity *int           `pulumi:"tokenBucketRateLimiterCapacity,optional"`
	S3UsEast1RegionalEndpoint      *string        `pulumi:"s3UsEast1RegionalEndpoint,optional"`
	S3UsePathStyle                 *bool          `pulumi:"s3UsePathStyle,optional"`
	SkipCredentialsValidation      *bool          `pulumi:"skipCredentialsValidation,optional"`
	SkipRegionValidation           *bool          `pulumi:"skipRegionValidation,optional"`
}

// Annotate describes the settings.
func (s *IgnoredSettings) Annotate(a infer.Annotator) {
	for _, field := range reflect.ValueOf(s).Elem().Fields() {
		a.Describe(field.Addr().Interface(),
			"Ignored. It is accepted so that the settings of `pulumi-aws` can be copied whole.")
	}
}

func ignoredKeys() (keys []string) {
	for field := range reflect.TypeFor[IgnoredSettings]().Fields() {
		keys = append(keys, strings.TrimSuffix(field.Tag.Get("pulumi"), ",optional"))
	}
	return keys
}
