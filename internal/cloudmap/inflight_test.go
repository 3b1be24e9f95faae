package cloudmap

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// unlistable are the ways in which ListOperations gives no full answer.
var unlistable = map[string]func(*account){
	"a long history": func(a *account) { a.cloud.AddPastOperations(2000) },
	"throttled":      func(a *account) { a.sim.FailNext("ListOperations", 1e6, "ThrottlingException") },
	"denied":         func(a *account) { a.sim.Deny("ListOperations") },
	"server errors":  func(a *account) { a.sim.FailNext("ListOperations", 1e6, "InternalFailure") },
	"refused":        func(a *account) { a.sim.FailNext("ListOperations", 1e6, "InvalidInput") },
	"lost replies":   func(a *account) { a.sim.FaultNext("ListOperations", 1e6, awssim.Fault{LoseReply: true}) },
	"repeated token": func(a *account) { a.sim.FaultNext("ListOperations", 1e6, awssim.Fault{RepeatToken: true}) },
	"no answer":      func(a *account) { a.sim.FaultNext("ListOperations", 1e6, awssim.Fault{Delay: time.Hour}) },
}

// slowly submits an operation that outlasts any wait for reads to agree.
func (a *account) slowly(submit func()) {
	a.cloud.SetLatency(web.Service, time.Minute)
	submit()
	a.cloud.SetLatency(web.Service, time.Second)
}

func TestTheSearchForOperationsIsBoundedAndFailsNothing(t *testing.T) {
	cases := map[string]func(*account){
		"adopting": func(a *account) {
			a.cloud.Register(web.Service, web.InstanceID, address)
			require.NoError(a, a.register(web, address))
			assert.Equal(a, address, a.eventually(web))
			assert.Contains(a, a.warnings(), "adopts it.")
		},
		"adopting what is about to leave": func(a *account) {
			a.cloud.Register(web.Service, web.InstanceID, address)
			a.slowly(func() { a.cloud.BeginDeregister(web.Service, web.InstanceID) })
			require.NoError(a, a.register(web, address))
			assert.Equal(a, address, a.eventually(web))
		},
		"adopting what is about to change": func(a *account) {
			a.cloud.Register(web.Service, web.InstanceID, address)
			a.slowly(func() { a.cloud.BeginRegister(web.Service, web.InstanceID, map[string]string{"owner": "them"}) })
			require.NoError(a, a.register(web, address))
			assert.Equal(a, address, a.eventually(web))
			assert.Contains(a, a.warnings(), "overwriting AWS_INSTANCE_IPV4, owner")
		},
		"adopting under a health check writes nothing": func(a *account) {
			checked := Join{a.cloud.AddService(awssim.ServiceSpec{CustomHealthCheck: true}), "web"}
			a.cloud.Register(checked.Service, checked.InstanceID, address)
			require.NoError(a, a.register(checked, address))
			assert.Empty(a, a.sim.Writes())
		},
		"adopting under a health check outwaits a usual operation": func(a *account) {
			checked := Join{a.cloud.AddService(awssim.ServiceSpec{CustomHealthCheck: true}), "web"}
			a.cloud.Register(checked.Service, checked.InstanceID, address)
			a.cloud.SetLatency(checked.Service, 8*time.Second)
			a.cloud.BeginDeregister(checked.Service, checked.InstanceID)
			require.NoError(a, a.register(checked, address))
			assert.Equal(a, address, a.eventually(checked))
		},
		"an update to equal attributes writes nothing": func(a *account) {
			a.cloud.Register(web.Service, web.InstanceID, address)
			_, err := a.registry.Register(a.ctx, web, address, &Registration{})
			require.NoError(a, err)
			assert.Empty(a, a.sim.Writes())
		},
		"deleting what is gone": func(a *account) {
			require.NoError(a, a.deregister(web))
		},
		"deleting what is gone, without the right to deregister": func(a *account) {
			a.sim.Deny("DeregisterInstance")
			require.NoError(a, a.deregister(web))
		},
		"deleting what is about to appear": func(a *account) {
			a.slowly(func() { a.cloud.BeginRegister(web.Service, web.InstanceID, address) })
			require.NoError(a, a.deregister(web))
			assert.Nil(a, a.eventually(web))
		},
		"refreshing what is gone writes nothing": func(a *account) {
			found, err := a.registry.Find(a.ctx, web, "")
			require.NoError(a, err)
			assert.Nil(a, found)
			assert.Empty(a, a.sim.Writes())
		},
	}
	for trouble, arrange := range unlistable {
		for name, test := range cases {
			onFakeClock(t, trouble+"/"+name, func(a *account) {
				arrange(a)
				test(a)
				assert.NotEmpty(a, a.sim.Calls("ListOperations"))
				assert.LessOrEqual(a, len(a.sim.Calls("ListOperations")), 10)
			})
		}
	}
}

func TestAFullListingMakesAProbeNeedless(t *testing.T) {
	onFakeClock(t, "also after a throttled page", func(a *account) {
		a.sim.FailNext("ListOperations", 2, "ThrottlingException")
		a.cloud.Register(web.Service, web.InstanceID, address)
		require.NoError(a, a.register(web, address))
		require.NoError(a, a.deregister(Join{web.Service, "gone"}))
		assert.Empty(a, a.sim.Writes())
	})
}

func TestADeleteNoticesAnOperationInASharedNamespace(t *testing.T) {
	onFakeClock(t, "by the refusal of its write", func(a *account) {
		id := a.cloud.AddService(awssim.ServiceSpec{SharedFrom: "210987654321"})
		shared := Join{a.cloud.ServiceARN(id), "web"}
		a.cloud.BeginRegister(id, shared.InstanceID, address)
		require.NoError(a, a.deregister(shared))
		assert.Nil(a, a.eventually(shared))
	})
}
