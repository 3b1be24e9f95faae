package cloudmap

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

func TestWhatCanPassIsTriedAgain(t *testing.T) {
	for _, code := range []string{"THROTTLED_REQUEST", "INTERNAL_FAILURE", "EXPIRED_TOKEN"} {
		onFakeClock(t, code, func(a *account) {
			a.cloud.FailOperations(10, code, "it failed")
			require.NoError(a, a.register(web, address))
			a.cloud.FailOperations(10, code, "it failed")
			require.NoError(a, a.deregister(web))
			assert.Nil(a, a.eventually(web))
		})
	}
	for _, code := range []string{"ResourceInUse", "DuplicateRequest", "RequestLimitExceeded"} {
		onFakeClock(t, code, func(a *account) {
			a.sim.FailNext("RegisterInstance", 30, code)
			require.NoError(a, a.register(web, address))
			assert.Equal(a, address, a.eventually(web))
		})
	}
	onFakeClock(t, "an EC2 instance that is not visible yet", func(a *account) {
		const id = "i-0aaaaaaaaaaaaaaa9"
		time.AfterFunc(10*time.Second, func() { a.cloud.AddInstance(awssim.InstanceSpec{ID: id}) })
		require.NoError(a, a.register(web, map[string]string{keyEC2Instance: id}))
	})
}

func TestWhatCannotPassFailsWithinSeconds(t *testing.T) {
	failsAtOnce := func(a *account, code string) {
		began := time.Now()
		assert.Equal(a, code, report.Code(a.register(web, address)))
		assert.Less(a, time.Since(began), 6*time.Second)
		assert.Len(a, a.sim.Writes(), 1)
	}
	for _, code := range []string{"ACCESS_DENIED", "HOSTED_ZONE_NOT_FOUND", "INVALID_CHANGE_BATCH"} {
		onFakeClock(t, code, func(a *account) {
			a.cloud.FailOperations(100, code, "it failed")
			failsAtOnce(a, code)
		})
	}
	for _, code := range []string{invalidInput, limitExceeded, "AccessDeniedException"} {
		onFakeClock(t, code, func(a *account) {
			a.sim.FailNext("RegisterInstance", 100, code)
			failsAtOnce(a, code)
		})
	}
}

func TestAnIDThatNamesNothingFailsWithinHalfAMinute(t *testing.T) {
	onFakeClock(t, "service", func(a *account) {
		began := time.Now()
		assert.ErrorContains(a, a.register(Join{"srv-0000000000000009", "web"}, address), "the test's region")
		assert.Less(a, time.Since(began), 30*time.Second)
	})
	onFakeClock(t, "EC2 instance", func(a *account) {
		began := time.Now()
		err := a.register(web, map[string]string{keyEC2Instance: "i-0aaaaaaaaaaaaaaa9"})
		assert.ErrorContains(a, err, "Check AWS_EC2_INSTANCE_ID")
		assert.Less(a, time.Since(began), 30*time.Second)
	})
}

func TestTheAdviceNamesTheQuotaThatWasReached(t *testing.T) {
	holding := func(count int32) *types.Service { return &types.Service{InstanceCount: &count} }
	assert.Equal(t, serviceQuota, quotaAdvice("Too many instances in this namespace's service", holding(1000)))
	assert.Equal(t, serviceQuota, quotaAdvice("Too many instances per service", holding(990)))
	assert.Equal(t, namespaceQuota, quotaAdvice("Too many service instances per Namespace", nil))
	assert.Contains(t, quotaAdvice("Limit exceeded", holding(12)), namespaceQuota)
	assert.Empty(t, quotaAdvice("Limit exceeded", nil), "the refusal table names both")
}

func TestAHealthCheckNeedsAPort(t *testing.T) {
	checked := func(records ...types.DnsRecord) *types.Service {
		return &types.Service{
			HealthCheckConfig: &types.HealthCheckConfig{},
			DnsConfig:         &types.DnsConfig{RoutingPolicy: types.RoutingPolicyWeighted, DnsRecords: records},
		}
	}
	a, srv := types.DnsRecord{Type: types.RecordTypeA}, types.DnsRecord{Type: types.RecordTypeSrv}
	for _, service := range []*types.Service{checked(), checked(a), checked(srv)} {
		found := obstacles(service, address)
		require.Len(t, found, 1)
		assert.Equal(t, "Add AWS_INSTANCE_PORT to attributes.", found[0].Advice)
		assert.Empty(t, obstacles(service, map[string]string{keyIPv4: "", keyPort: ""}))
	}
	assert.Empty(t, obstacles(checked(a), map[string]string{keyAlias: ""}), "an alias may not have a port")
	assert.Empty(t, obstacles(&types.Service{HealthCheckCustomConfig: &types.HealthCheckCustomConfig{}}, address))
}

func TestStatusLinesAreShortAndEndWithTheirID(t *testing.T) {
	onFakeClock(t, "waits", func(a *account) {
		a.slowly(func() { a.cloud.BeginRegister(web.Service, web.InstanceID, nil) })
		require.NoError(a, a.deregister(web))
		require.NoError(a, a.deregister(web))
		require.NoError(a, a.register(web, address))
		require.Error(a, a.register(Join{"srv-0000000000000009", "web"}, address))

		require.NotEmpty(a, a.statusLines())
		for _, line := range a.statusLines() {
			assert.Regexp(a, `^[a-zA-Z,; ]{1,60}(: \S+)? \(\w+\)$`, line)
		}
	})
}
