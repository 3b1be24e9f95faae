package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const serverDeleted = "server deleted original"

// cutOver is the recipe in docs/instance-registration.md, with a stand-in for the server.
func cutOver(s *scenario, server string, drainSeconds int) harness.Program {
	return harness.Program{
		"server": standIn(server).Option("deleteBeforeReplace", nil),
		"api": registration(newService, s.ref("server.output"), harness.Props{
			"AWS_INSTANCE_IPV4": address, "AWS_INIT_HEALTH_STATUS": "UNHEALTHY",
		}).With("waitForHealthy", true).With("drainSeconds", drainSeconds),
	}
}

func serveFrom(s *scenario, server string, drainSeconds int) {
	s.whenItSays("reports it unhealthy", func() { s.cloud.SetHealthy(newService, server, true) })
	s.up(cutOver(s, server, drainSeconds))
}

func addCheckedService(s *scenario) {
	s.cloud.AddService(awssim.ServiceSpec{ID: newService, Records: []string{"A"}, CustomHealthCheck: true})
}

func TestACutOverKeepsTheOldServerUntilItHasDrained(t *testing.T) {
	s := alone(t)
	addCheckedService(s)
	unknownServer := only(cutOver(s, instanceA, 1)["api"].With("instanceId", harness.Unknown(instanceA)))
	s.assertSays(s.preview(unknownServer).Warnings(), "drainSeconds is 1", "for 60 seconds")
	serveFrom(s, instanceA, 1)

	s.whenItSays("reports it unhealthy", func() {
		assert.Len(s, s.cloud.Registrations(newService), 2)
		s.cloud.SetHealthy(newService, instanceB, true)
	})
	o := s.up(cutOver(s, instanceB, 1))
	assert.Equal(s, []string{"RegisterInstance", "DeregisterInstance"}, o.applied())
	assert.Contains(s, o.Output, serverDeleted)

	s.up(cutOver(s, instanceB, 600))
	s.whenItSays("reports it unhealthy", func() { s.cloud.SetHealthy(newService, instanceA, true) })
	s.stopWhen(says("draining for"), (*harness.Process).Interrupt)
	o = s.upFails(cutOver(s, instanceA, 600))
	s.assertSays(o.Errors(), "cannot drain instance "+instanceB, "Clients may still use its address")
	assert.Nil(s, s.cloud.Registration(newService, instanceB))
	assert.NotContains(s, o.Output, serverDeleted)
	assert.Equal(s, []string{"api"}, s.refresh().doomed, "a refresh does not skip the drain")
}

func TestASuccessorThatStaysUnhealthyLeavesItsPredecessorRegistered(t *testing.T) {
	s := alone(t)
	addCheckedService(s)
	serveFrom(s, instanceA, 0)

	hasty := cutOver(s, instanceB, 0)
	hasty["api"] = hasty["api"].Timeout("5s")
	for _, flags := range [][]string{{"--continue-on-error"}, nil, {"--refresh", "--continue-on-error"}} {
		o := s.upFails(hasty, flags...)
		s.assertSays(o.Errors(), "cannot confirm that instance "+instanceB+" is healthy", "as does any instance that it replaces")
		require.NotNil(s, s.cloud.Registration(newService, instanceA), flags)
		assert.NotContains(s, o.Output, serverDeleted)
	}

	o := s.up(cutOver(s, instanceA, 0))
	assert.Equal(s, []string{"DeregisterInstance"}, o.applied(), "going back leaves the predecessor alone")
	assert.Nil(s, s.cloud.Registration(newService, instanceB))
}

func TestARegistrationThatKeepsItsNameKeepsTheOldServerUntilItsAddressHasDrained(t *testing.T) {
	s := alone(t)
	servedBy := func(ip string, drainSeconds int) harness.Program {
		return harness.Program{
			"server": standIn(ip).Option("deleteBeforeReplace", nil),
			"api": registration(awssim.HTTPService, "api", harness.Props{"AWS_INSTANCE_IPV4": s.ref("server.output")}).
				With("drainSeconds", drainSeconds),
		}
	}
	s.up(servedBy("10.0.0.1", 0))

	s.stopWhen(says("address changed; draining for"), (*harness.Process).Interrupt)
	o := s.upFails(servedBy("10.0.0.2", 600))
	s.assertSays(o.Errors(), "cannot drain the old address of instance api", "clients may still use the old one")
	assert.Equal(s, "10.0.0.2", s.cloud.Registration(awssim.HTTPService, "api")["AWS_INSTANCE_IPV4"])
	assert.NotContains(s, o.Output, serverDeleted)

	o = s.up(servedBy("10.0.0.2", 1))
	assert.Regexp(s, "(?s)draining for 1s more.*api updated.*"+serverDeleted, o.Output)
	assert.Empty(s, o.writes())
}
