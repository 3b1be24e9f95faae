package examples

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// places says which instance has each part of the server, and "" for none.
type places struct{ database, data, address, registered string }

func (c *cluster) places() (p places) {
	for _, s := range []*server{c.a, c.b} {
		if s.isServing() {
			p.database += s.id
		}
	}
	for _, attachment := range c.Cloud.VolumeAttachments(c.data) {
		p.data += attachment.InstanceID
	}
	p.address = c.Cloud.InterfaceAttachment(awssim.InterfaceA).InstanceID
	for _, id := range slices.Sorted(maps.Keys(c.Cloud.Registrations(awssim.DNSService))) {
		p.registered += id
	}
	return p
}

// refuse answers an action's calls with an error, which only a denial gives to a dry run too.
func (c *cluster) refuse(action, code string) (mend func()) {
	return c.Sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
		if call.Action == action && (!call.DryRun || code == "UnauthorizedOperation") {
			fault.Error = &awssim.Error{Code: code, Message: "refused for the test"}
		}
		return fault
	})
}

// Each update goes from the first server to the second, and fails one step later than the one before.
func TestAFailureAtEachStepOfACutOverLeavesThePrimaryServingOrSaysWhereThingsAre(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b := c.a.id, c.b.id
	untouched := places{a, a, a, a}
	refusing := func(action, code string) func() func() {
		return func() func() { return c.refuse(action, code) }
	}
	for _, step := range []struct {
		name string
		// afresh puts the server back on the first instance, so that the update has all to do.
		afresh bool
		fail   func() (mend func())
		leaves places
		says   []string
	}{
		{
			"the standby's check", true,
			func() func() {
				c.b.systemd.SetAbsent("postgresql@15-main.service", true)
				return func() { c.b.systemd.SetAbsent("postgresql@15-main.service", false) }
			},
			untouched, []string{b, "postgresql@15-main", "stays in place"},
		},
		{
			"the unmount", false,
			func() func() {
				c.a.guest.Hold(c.data, "process tar (PID 9) has it open")
				return func() { c.a.guest.Hold(c.data, "") }
			},
			untouched, []string{"PID 9", "still attached"},
		},
		{"the detach", false, refusing("DetachVolume", "OperationNotPermitted"), untouched, []string{"still attached"}},
		{
			"the attach", false, refusing("AttachVolume", "CustomerKeyHasBeenRevoked"),
			places{"", "", a, a}, []string{c.data + " has left instance " + a + " and is attached nowhere", "To go back"},
		},
		{
			"the start", false,
			func() func() {
				c.b.failsToStart.Store(true)
				return func() { c.b.failsToStart.Store(false) }
			},
			places{"", b, a, a}, []string{"is attached to instance " + b, "did not start"},
		},
		{
			"the interface's check", true, refusing("AttachNetworkInterface", "UnauthorizedOperation"),
			places{b, b, a, a}, []string{"stays in place", "already moved", c.data, c.wal, "to instance " + b},
		},
		{
			"the interface's attach", false, refusing("AttachNetworkInterface", "AttachmentLimitExceeded"),
			places{b, b, "", a}, []string{awssim.InterfaceA + " has left instance " + a + " and is attached nowhere"},
		},
		{
			"the registration", true, refusing("RegisterInstance", "ResourceLimitExceeded"),
			places{b, b, b, a}, []string{"register", b, "already moved", awssim.InterfaceA},
		},
		{
			"the deregistration", false, refusing("DeregisterInstance", "AccessDeniedException"),
			places{b, b, b, a + b}, []string{"deregister", a},
		},
	} {
		t.Log("a failure of", step.name)
		if step.afresh {
			c.a.takeStarts()
			c.b.takeStarts()
			c.upOn(c.a)
		}
		mend := step.fail()
		c.SetConfig("instanceId", b)
		failed := c.tryUp()
		mend()
		require.False(t, failed.Succeeded(), step.name)
		require.Equal(t, step.leaves, c.places(), step.name)
		for _, words := range step.says {
			assert.Contains(t, failed.Errors(), words, step.name)
		}
	}
	require.True(t, c.tryUp().Succeeded())
	assert.Equal(t, places{b, b, b, b}, c.places())
	assert.Empty(t, c.Cloud.UncleanDetaches())
}
