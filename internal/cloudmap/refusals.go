package cloudmap

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	serviceNotFound  = "ServiceNotFound"
	instanceNotFound = "InstanceNotFound"
	invalidInput     = "InvalidInput"
	limitExceeded    = "ResourceLimitExceeded"

	serviceQuota = "A service holds at most 1,000 instances, and AWS does not raise that: " +
		"deregister some, or use another service."
	namespaceQuota = "The services of a namespace hold 2,000 instances together by default: " +
		`deregister some, or raise "Instances per namespace" in Service Quotas.`
)

// refusals covers both the answers to a write and the failures of its operation.
var refusals = refusal.Table{
	{Code: "DuplicateRequest", RetryFor: refusal.UntilDeadline},
	{Code: "ResourceInUse", RetryFor: refusal.UntilDeadline},
	{Code: "THROTTLED_REQUEST", RetryFor: refusal.UntilDeadline},
	{Code: "INTERNAL_FAILURE", RetryFor: refusal.UntilDeadline},
	// The credentials ran out during the operation. If they cannot be renewed, the next call says so.
	{Code: "EXPIRED_TOKEN", RetryFor: refusal.UntilDeadline},
	// The next reads tell whether it is gone.
	{Code: instanceNotFound, RetryFor: refusal.UntilDeadline},
	{Code: serviceNotFound, RetryFor: watch.Appear, Advice: "Check serviceId, the region and the credentials."},
	// Cloud Map looks the instance up in EC2, where a new one can be invisible.
	{Code: invalidInput, Mentions: "not found", RetryFor: watch.Appear, Advice: "Check " + keyEC2Instance + "."},
	{Code: invalidInput, Advice: "Check the attributes against the service's DNS records and health check."},
	{Code: limitExceeded, Advice: serviceQuota + " " + namespaceQuota},
	{
		Code:   "ACCESS_DENIED",
		Advice: "Cloud Map calls Route 53 and EC2 as you: allow the action named above in the credentials' IAM policy.",
	},
}

// duplicateOf returns the operation in flight that a write was refused for, if any.
func duplicateOf(err error) string {
	if duplicate, ok := errors.AsType[*types.DuplicateRequest](err); ok {
		return aws.ToString(duplicate.DuplicateOperationId)
	}
	return ""
}

// diagnose reads the service, to name the key or the quota behind a refused registration.
func (c *change) diagnose(ctx context.Context, err error) error {
	problem := report.Explain(err)
	// An operation spells a refusal's code as INVALID_INPUT.
	is := func(code string) bool { return strings.EqualFold(strings.ReplaceAll(problem.Code, "_", ""), code) }
	switch {
	case is(invalidInput):
		if found, _ := c.Preflight(ctx, c.join.Service, c.want, Options{}); len(found.Obstacles) > 0 {
			problem.Cause, problem.Advice = found.Obstacles[0].Cause, found.Obstacles[0].Advice
		}
	case is(limitExceeded):
		settings, _ := c.settings.Read(ctx, struct{}{}, 0)
		if advice := quotaAdvice(problem.Message, settings); advice != "" {
			problem.Advice = advice
		}
	default:
		return err
	}
	return problem
}

// quotaAdvice tells apart the two quotas that share an error code, or returns "". Settings may be nil.
func quotaAdvice(message string, settings *types.Service) string {
	held := int32(-1)
	if settings != nil && settings.InstanceCount != nil {
		held = *settings.InstanceCount
	}
	switch message = strings.ToLower(message); {
	case held >= maxInstances:
		return serviceQuota
	case strings.Contains(message, "namespace"):
		return namespaceQuota
	case strings.Contains(message, "service"):
		return serviceQuota
	case held >= 0:
		return fmt.Sprintf("This service holds only %d, so look at its namespace. %s", held, namespaceQuota)
	default:
		return ""
	}
}
