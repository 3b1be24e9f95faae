package cloudmap

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

func TestADrainCountsFromWhenTheInstanceLeft(t *testing.T) {
	const drain = 2 * time.Minute
	left := func(a *account, ago time.Duration) {
		a.cloud.SetLatency(web.Service, time.Second)
		a.cloud.Register(web.Service, web.InstanceID, address)
		a.cloud.BeginDeregister(web.Service, web.InstanceID)
		time.Sleep(time.Second + ago)
	}
	skewed := func(by time.Duration) func(*account) {
		return func(a *account) {
			a.sim.Configure(func(o *awssim.Options) { o.ClockSkew = by })
			left(a, time.Minute)
		}
	}
	for name, c := range map[string]struct {
		arrange func(*account)
		byARN   bool
		// want counts from the call, and is 0 for no drain.
		want time.Duration
	}{
		"it is registered": {want: drain + 3*time.Second, arrange: func(a *account) {
			a.cloud.SetLatency(web.Service, 3*time.Second)
			a.cloud.Register(web.Service, web.InstanceID, address)
		}},
		"it is leaving": {want: drain + 20*time.Second, arrange: func(a *account) {
			a.cloud.SetLatency(web.Service, 20*time.Second)
			a.cloud.Register(web.Service, web.InstanceID, address)
			a.cloud.BeginDeregister(web.Service, web.InstanceID)
		}},
		"it left a minute ago":  {want: time.Minute, arrange: func(a *account) { left(a, time.Minute) }},
		"it has left twice":     {want: time.Minute, arrange: func(a *account) { left(a, 0); left(a, 30*time.Second); left(a, time.Minute) }},
		"it has drained":        {arrange: func(a *account) { left(a, drain) }},
		"it left an hour ago":   {arrange: func(a *account) { left(a, time.Hour) }},
		"AWS's clock is ahead":  {want: time.Minute, arrange: skewed(4 * time.Minute)},
		"AWS's clock is behind": {want: time.Minute, arrange: skewed(-4 * time.Minute)},
		"another instance left": {arrange: func(a *account) {
			a.cloud.Register(web.Service, "other", address)
			a.cloud.BeginDeregister(web.Service, "other")
			time.Sleep(10 * time.Second)
		}},
		"operations may not be listed": {want: drain, arrange: func(a *account) { left(a, time.Hour); a.sim.Deny("ListOperations") }},
		"the history is too long":      {want: drain, arrange: func(a *account) { a.cloud.AddPastOperations(2000); left(a, time.Hour) }},
		"the service may be shared":    {want: drain, byARN: true, arrange: func(a *account) { left(a, time.Hour) }},
		"the service is gone":          {byARN: true, arrange: func(a *account) { a.cloud.DeleteService(web.Service) }},
	} {
		onFakeClock(t, name, func(a *account) {
			join := web
			if c.byARN {
				join.Service = a.cloud.ServiceARN(web.Service)
			}
			c.arrange(a)
			ctx, start := a.Context(), time.Now()
			remaining, err := a.registry.Deregister(ctx, join, "", drain)
			require.NoError(a, err)
			if c.want == 0 {
				assert.Zero(a, remaining)
				return
			}
			require.NoError(a, Drain(ctx, remaining))
			assert.WithinRange(a, time.Now(), start.Add(c.want), start.Add(c.want+4*time.Second))
		})
	}
}

func TestADrainCountsDown(t *testing.T) {
	onFakeClock(t, "12 s", func(a *account) {
		require.NoError(a, Drain(a.ctx, 12*time.Second))
		assert.Subset(a, a.statusLines(), []string{
			"deregistered; draining for 12s more (0s)",
			"deregistered; draining for 7s more (5s)",
			"deregistered; draining for 2s more (10s)",
		})
	})
}

func TestADrainIsHeldAgainstTheLongestTTL(t *testing.T) {
	dns := &types.Service{DnsConfig: &types.DnsConfig{
		DnsRecords: []types.DnsRecord{{TTL: new(int64(10))}, {TTL: new(int64(60))}},
	}}
	assert.Equal(t, "drainSeconds is 59, but clients may keep the service's DNS records for 60 seconds. "+
		"Raise it to 60, or lower the service's TTL.", drainTooShort(dns, address, 59*time.Second))
	assert.Empty(t, drainTooShort(dns, address, time.Minute))
	assert.Empty(t, drainTooShort(dns, address, 0), "no drain was asked for")
	assert.Empty(t, drainTooShort(dns, map[string]string{keyAlias: "lb"}, time.Second), "an alias ignores the TTL")
	assert.Empty(t, drainTooShort(&types.Service{}, address, time.Second), "an HTTP namespace has none")
}
