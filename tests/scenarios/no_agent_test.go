package scenarios

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const skipVariable = "AWSATTACH_SKIP_UNMOUNT"

// cannotBeAsked are the guests that no script reaches, with the cause that messages have to name.
var cannotBeAsked = map[string]struct {
	arrange func(*scenario)
	cause   string
}{
	"no agent": {func(s *scenario) { s.cloud.SetAgent(instanceA, awssim.AgentUnregistered) }, "no SSM agent"},
	"no permission": {
		func(s *scenario) { s.deny(func(call awssim.Call) bool { return call.Service == awssim.SSM }) },
		"ssm:GetCommandInvocation",
	},
	"Windows": {func(s *scenario) { s.cloud.SetWindows(instanceA) }, "Windows"},
}

func TestAGuestThatCannotBeAskedKeepsItsVolumeUntilAWayOutIsTaken(t *testing.T) {
	all := cases{}
	for name, guest := range cannotBeAsked {
		for way, take := range map[string]func(*scenario){
			"a stop": func(s *scenario) {
				s.cloud.StopInstance(instanceA)
				s.up(only(volumes.on(instanceA)))
			},
			"a waiver": func(s *scenario) { s.up(only(unguarded(volumes.on(instanceA)))) },
		} {
			all[name+"/"+way] = func(s *scenario) {
				guest.arrange(s)
				s.assertSays(s.up(only(volumes.on(instanceA))).Warnings(), guest.cause, "will be refused")
				s.cloud.Mount(awssim.VolumeA, instanceA)
				s.assertSays(s.preview(only(volumes.on(instanceB))).Warnings(), guest.cause, "will be refused")

				s.declare(only(volumes.on(instanceA)))
				o := s.destroyFails()
				s.assertStillMounted(o, guest.cause)
				assert.Regexp(s, "stop-instances.*"+skipVariable+"="+awssim.VolumeA+".*unmountBeforeDetaching to false", o.Errors())
				assert.LessOrEqual(s, len(strings.Fields(o.Errors())), 110, "words")

				take(s)
				s.assertConverged(s.destroy(), nil)
			}
		}
	}
	together(t, all)
}

func TestTheEnvironmentWaivesAnUnmountForOneRun(t *testing.T) {
	s := alone(t)
	s.cloud.SetAgent(instanceA, awssim.AgentUnregistered)
	asking := impatient(unmounting(volume(awssim.VolumeB, instanceA, "/dev/sdg")))
	s.up(harness.Program{"plain": volumes.on(instanceA), "asking": asking})

	s.scene.Setenv(skipVariable, "true")
	s.assertSays(s.scene.DestroyFails().Output, skipVariable, "volume IDs")

	s.scene.Setenv(skipVariable, "all")
	o := s.destroyFails()
	s.assertSays(o.Warnings(), awssim.VolumeA, "without unmounting", skipVariable)
	s.assertCloud(only(asking))

	s.scene.Setenv(skipVariable, awssim.VolumeMultiAttach+", "+awssim.VolumeB+"\n")
	o = s.destroy()
	s.assertSays(o.Warnings(), awssim.VolumeB, "without unmounting")
	s.assertConverged(o, nil)
}

func TestATrialStackWithNoAgentReplacesItsInstanceAndIsDestroyed(t *testing.T) {
	s := alone(t)
	s.scene.SetConfig("awsattach:skipUnmount", true)
	var said string
	for _, instance := range []string{instanceA, instanceB} {
		s.cloud.SetAgent(instance, awssim.AgentUnregistered)
		o := s.up(harness.Program{"server": standIn(instance), "it": volumes.on(s.ref("server.output"))})
		s.assertCloud(only(volumes.on(instance)))
		assert.Empty(s, o.systemsManagerCalls())
		said += o.Warnings()
	}
	assert.NotContains(s, said, "refused")
	s.assertSays(s.destroy().Warnings(), "skipUnmount")
	s.assertCloud(nil)
}
