package cloudmap

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

var (
	customCheck  = awssim.ServiceSpec{CustomHealthCheck: true}
	route53Check = awssim.ServiceSpec{HealthCheck: true}
	endpoint     = map[string]string{keyIPv4: "192.0.2.1", keyPort: "80"}
	notReady     = map[string]string{keyHealth: "UNHEALTHY"}
)

func TestAnInstanceCountsAsHealthyOnceItsCheckHasShownThat(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		service    awssim.ServiceSpec
		attributes map[string]string
		// readyAfter is when it begins to pass its check, and want when the wait ends.
		readyAfter, want time.Duration
		warning, advice  string
	}{
		"a custom check takes 30 s to show a report": {
			service: customCheck, attributes: notReady, readyAfter: 20 * time.Second, want: 50 * time.Second,
		},
		"a custom check starts as healthy unless told otherwise": {
			service: customCheck, attributes: endpoint, want: 3 * time.Second, warning: "Set AWS_INIT_HEALTH_STATUS to UNHEALTHY",
		},
		"a custom check with no report": {
			service: customCheck, attributes: notReady, readyAfter: never, advice: "UpdateInstanceCustomHealthStatus",
		},
		"Route 53's first verdict has to outlast its checks": {
			service: route53Check, attributes: endpoint, want: 63 * time.Second,
		},
		"Route 53's later verdict counts at once": {
			service: route53Check, attributes: endpoint, readyAfter: 40 * time.Second, want: 70 * time.Second,
		},
		"Route 53 calls a dead endpoint healthy at first": {
			service: route53Check, attributes: endpoint, readyAfter: never, advice: "Route 53 can reach",
		},
	} {
		onFakeClock(t, name, func(a *account) {
			join := Join{a.cloud.AddService(c.service), "web"}
			a.cloud.Register(join.Service, join.InstanceID, c.attributes)
			if c.readyAfter > 0 {
				a.cloud.SetHealthy(join.Service, join.InstanceID, false)
				defer time.AfterFunc(c.readyAfter, func() { a.cloud.SetHealthy(join.Service, join.InstanceID, true) }).Stop()
			}
			start := time.Now()
			err := a.registry.AwaitHealthy(a.ctx, Registration{Join: join, Attributes: c.attributes})
			assert.Contains(a, a.warnings(), c.warning)
			assert.Equal(a, c.warning == "", a.warnings() == "")
			if c.readyAfter == never {
				require.Error(a, err)
				assert.Regexp(a, "^timed out after 10m0s: Cloud Map reports it unhealthy. .*"+c.advice, report.Interrupted(a.ctx).Error())
				return
			}
			require.NoError(a, err)
			assert.WithinRange(a, time.Now(), start.Add(c.want), start.Add(c.want+6*time.Second))
		})
	}
}

func TestWaitingForHealthIsRefusedWhereNothingChecksIt(t *testing.T) {
	balanced := awssim.ServiceSpec{HealthCheck: true, Records: []string{"A"}, RoutingPolicy: "WEIGHTED"}
	for cause, c := range map[string]struct {
		service    awssim.ServiceSpec
		attributes map[string]string
	}{
		"has no health check":            {awssim.ServiceSpec{}, endpoint},
		"Route 53 makes no health check": {balanced, map[string]string{keyAlias: "lb.example.com"}},
	} {
		onFakeClock(t, cause, func(a *account) {
			join := Join{a.cloud.AddService(c.service), "web"}
			found, err := a.registry.Preflight(a.ctx, join.Service, c.attributes, Options{WaitForHealthy: true})
			require.NoError(a, err)
			require.Len(a, found.Obstacles, 1)
			require.ErrorContains(a, found.Obstacles[0].Err(), cause)
			require.ErrorContains(a, a.registry.RequireHealthCheck(a.ctx, join.Service, c.attributes), cause)
			require.ErrorContains(a, a.registry.AwaitHealthy(a.ctx, Registration{Join: join, Attributes: c.attributes}), cause)
		})
	}
}

func TestTheInstancesOfAServiceShareTheirReadsOfHealth(t *testing.T) {
	onFakeClock(t, "150 instances", func(a *account) {
		service := a.cloud.AddService(customCheck)
		var waits sync.WaitGroup
		for i := range 150 {
			join := Join{service, fmt.Sprint("web-", i)}
			a.cloud.Register(service, join.InstanceID, notReady)
			a.cloud.SetHealthy(service, join.InstanceID, true)
			waits.Go(func() {
				assert.NoError(a, a.registry.AwaitHealthy(a.ctx, Registration{Join: join, Attributes: notReady}))
			})
		}
		waits.Wait()
		assert.Less(a, len(a.sim.Calls()), 150)
	})
}
