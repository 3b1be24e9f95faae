package cloudmap

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// checkInterval is how often Route 53 tries an instance, which Cloud Map does not let anyone change.
const checkInterval = 30 * time.Second

// RequireHealthCheck fails if nothing is seen to check the instance, so that it is not registered in vain.
func (r *Registry) RequireHealthCheck(ctx context.Context, serviceName string, attributes map[string]string) error {
	// A service that cannot be read is left to the registration, which knows how long to wait for it.
	if settings, _ := r.service(serviceName).settings.Read(ctx, struct{}{}, 0); settings != nil {
		if obstacle := unchecked(settings, attributes); obstacle != nil {
			return obstacle.Err()
		}
	}
	return nil
}

// AwaitHealthy returns when Cloud Map reports a registered instance healthy, and has had the time to know.
func (r *Registry) AwaitHealthy(ctx context.Context, registration Registration) error {
	s := r.service(registration.Service)
	settings, err := watch.Find(watch.Appear, func(within time.Duration) (*types.Service, error) {
		return s.settings.Read(ctx, struct{}{}, within)
	})
	if err != nil {
		return err
	}
	if settings == nil {
		return s.notFound().Err()
	}
	if obstacle := unchecked(settings, registration.Attributes); obstacle != nil {
		return obstacle.Err()
	}
	if warning := healthyFromTheStart(settings, registration.Attributes); warning != "" {
		report.Warn(ctx, "%s", warning)
	}

	const kept = "It stays registered, as does any instance that it replaces."
	advice := "Have it report HEALTHY with UpdateInstanceCustomHealthStatus. "
	if settings.HealthCheckConfig != nil {
		advice = "Check that Route 53 can reach its address and port from the internet. "
	}
	proof := proofOfHealth(settings)
	for poll := (watch.Poll{}); ; {
		status, err := s.health.Read(ctx, registration.InstanceID, poll.Next())
		if err != nil {
			return err
		}
		poll.Saw(string(status))
		switch status {
		case types.HealthStatusHealthy:
			if poll.Confirmed(proof) {
				return nil
			}
			report.Waiting(ctx, fmt.Sprintf("healthy so far, which has to last %s", proof), kept)
		case types.HealthStatusUnhealthy:
			proof = watch.Settle // the check has begun, so its next verdict is earned
			report.Waiting(ctx, "Cloud Map reports it unhealthy", advice+kept)
		default:
			report.Waiting(ctx, "Cloud Map reports no health for it yet",
				"Check that nothing has deregistered it. Any instance that it replaces stays registered.")
		}
	}
}

func hasHealthCheck(settings *types.Service) bool {
	return settings.HealthCheckConfig != nil || settings.HealthCheckCustomConfig != nil
}

// unchecked returns why no health would ever be reported for an instance, or nil.
func unchecked(settings *types.Service, attributes map[string]string) *report.Obstacle {
	hopeless := func(cause, check string) *report.Obstacle {
		return &report.Obstacle{
			Severity: report.Hopeless,
			Cause:    cause + ", so waitForHealthy would never end",
			Advice:   "Remove waitForHealthy, or use a service with " + check + ".",
		}
	}
	switch _, alias := attributes[keyAlias]; {
	case !hasHealthCheck(settings):
		return hopeless("service "+aws.ToString(settings.Id)+" has no health check", "a health check")
	case alias && settings.HealthCheckConfig != nil:
		return hopeless("Route 53 makes no health check for an instance with "+keyAlias, "a custom health check")
	default:
		return nil
	}
}

// healthyFromTheStart returns a warning if a custom check will call a new instance healthy unasked.
func healthyFromTheStart(settings *types.Service, attributes map[string]string) string {
	if first, set := attributes[keyHealth]; settings.HealthCheckCustomConfig == nil ||
		set && first != string(types.HealthStatusHealthy) {
		return ""
	}
	return "waitForHealthy has nothing to wait for, since a custom health check starts as healthy. " +
		"Set " + keyHealth + " to UNHEALTHY in attributes, and have the instance report when it is ready."
}

// proofOfHealth is how long the status has to read healthy. Route 53 counts a new
// check as healthy until it has failed often enough, and takes a while to begin.
func proofOfHealth(settings *types.Service) time.Duration {
	if settings.HealthCheckConfig == nil {
		return watch.Settle
	}
	return time.Duration(max(aws.ToInt32(settings.HealthCheckConfig.FailureThreshold), 1)+1) * checkInterval
}

// fetchHealth names an instance only if it is alone, since one that is not visible yet fails the whole call.
func (s *service) fetchHealth(ctx context.Context, ids []string) (map[string]types.HealthStatus, error) {
	query := &discovery.GetInstancesHealthStatusInput{ServiceId: &s.name, MaxResults: aws.Int32(pageSize)}
	if len(ids) == 1 {
		query.Instances = ids
	}
	statuses, err := watch.List("servicediscovery:GetInstancesHealthStatus",
		discovery.NewGetInstancesHealthStatusPaginator(s.client, query),
		func(page *discovery.GetInstancesHealthStatusOutput, into map[string]types.HealthStatus) *string {
			maps.Copy(into, page.Status)
			return page.NextToken
		}).All(ctx)
	if report.Code(err) == instanceNotFound {
		return statuses, nil
	}
	return statuses, err
}
