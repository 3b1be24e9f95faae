package scenarios

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestNothingWaitsForAPluginProcessThatHasDied(t *testing.T) {
	s := alone(t)
	on := func(first, second string) harness.Program {
		return plus(s.underProvider(only(volumes.on(first)), nil), "other", volumes.at(volumes.other, second, 0))
	}
	swapped := on(instanceB, instanceA)
	s.up(on(instanceA, instanceB))

	// killOther lets the swap get as far as a call for "other", and kills its process once "it" has got so far.
	killOther := func(hangs func(awssim.Call) bool, reached func(*harness.Result) bool) outcome {
		s.Helper()
		var hung atomic.Bool
		defer s.intercept(func(call awssim.Call) awssim.Fault {
			if call.Params["VolumeId"] != volumes.other || !hangs(call) {
				return awssim.Fault{}
			}
			hung.Store(true)
			return awssim.Fault{Hold: make(chan struct{})}
		})()
		s.stopWhen(func(progress *harness.Result) bool { return hung.Load() && reached(progress) },
			func(run *harness.Process) { run.KillPluginOf(s.scene.URN(harness.VolumeType, "other")) })
		o := s.upFails(swapped)
		assert.NotContains(s, o.Errors(), "timed out")
		return o
	}

	o := killOther(func(call awssim.Call) bool { return call.DryRun }, says(`waiting until "other" can make room`))
	s.assertSays(o.Warnings(), `"other" cannot finish, because its provider's plugin process has ended`)
	s.assertSays(o.Errors(), `"other" has failed, which ends the update`)
	assert.Empty(s, o.writes())

	// A failure is kept from the engine while another resource is between its detach and its attach.
	var refused atomic.Bool
	allow := s.intercept(func(call awssim.Call) awssim.Fault {
		if call.Params["VolumeId"] != volumes.id || !isCallOf(call, "DetachVolume") {
			return awssim.Fault{}
		}
		refused.Store(true)
		return awssim.Fault{Error: &awssim.Error{Code: "OperationNotPermitted", Message: "refused for the test"}}
	})
	o = killOther(func(call awssim.Call) bool { return isCallOf(call, "DetachVolume") },
		func(*harness.Result) bool { return refused.Load() })
	s.assertSays(o.Errors(), "refused for the test")
	allow()

	s.attaches(swapped)
}
