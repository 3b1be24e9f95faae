package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	linkUp   = `ip link set "$INTERFACE" up`
	linkDown = `ip link set "$INTERFACE" down`
)

func configuredOn(instance string) harness.Program {
	return only(impatient(interfaces.on(instance)).With(beforeInput, linkDown).With(afterInput, linkUp))
}

func TestAnInterfacesCommands(t *testing.T) {
	together(t, cases{
		"run on both hosts of a failover, after the standby's proof": func(s *scenario) {
			primary, standby := s.guestOn(instanceA), s.guestOn(instanceB)
			s.up(configuredOn(instanceA))
			o := s.up(configuredOn(instanceB))
			s.assertNothingLost(o, configuredOn(instanceB))
			assert.Equal(s, []string{
				"SendCommand", "SendCommand", "DetachNetworkInterface", "AttachNetworkInterface", "SendCommand",
			}, o.appliedWithScripts())
			assert.Equal(s, []string{linkUp, linkDown}, commandsRun(primary))
			assert.Equal(s, []simguest.Command{
				{Text: linkUp, Interface: "eth1", InterfaceID: awssim.InterfaceA, AfterAttaching: true},
			}, standby.Commands())
		},
		"do not keep it on a guest that cannot be reached": func(s *scenario) {
			s.up(configuredOn(instanceA))
			s.cloud.SetAgent(instanceA, awssim.AgentUnregistered)
			o := s.up(configuredOn(instanceB))
			s.assertNothingLost(o, configuredOn(instanceB))
			s.assertSays(o.Warnings(), instanceA, beforeInput+" did not run")
		},
		"stay pending after a failure, and keep it after one before the detach": func(s *scenario) {
			guest := s.guestOn(instanceA)
			s.up(nil)
			s.up(nil)
			guest.OnCommand(failingWith(2, "RTNETLINK answers: File exists"))
			s.assertSays(s.upFails(configuredOn(instanceA)).Errors(), afterInput, "File exists")
			assert.Equal(s, true, s.refresh().state["it"].Outputs["commandPending"])
			guest.OnCommand(guest.Succeed)
			s.assertNothingLost(s.up(configuredOn(instanceA)), configuredOn(instanceA))

			guest.OnCommand(failingWith(1, ""))
			s.assertSays(s.destroyFails().Errors(), beforeInput, "exit status 1")
			s.assertCloud(configuredOn(instanceA))
		},
	})
}
