package scenarios

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

func TestAStandbyThatCannotServeCostsThePrimaryNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*scenario)
		words   []string
	}{
		"its agent reads online and runs nothing": {
			func(s *scenario) { s.cloud.SetAgent(instanceB, awssim.AgentUnresponsive) }, []string{"did not answer"},
		},
		"commands are denied for it alone": {
			func(s *scenario) {
				s.deny(func(call awssim.Call) bool { return call.Action == "SendCommand" && call.Mentions(instanceB) })
			},
			[]string{"ssm:SendCommand"},
		},
		"it is stopped": {func(s *scenario) { s.cloud.StopInstance(instanceB) }, []string{"stopped", "start-instances"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			primary := s.upMounted(withGuestSteps(volumes.on(instanceA)))
			c.arrange(s)
			o := s.upFails(only(impatient(withGuestSteps(volumes.on(instanceB)))))
			s.assertStillMounted(o, append(c.words, instanceB)...)
			assert.Equal(s, []string{mountCommand}, commandsRun(primary))
		})
	}
	t.Run("it is lost while the primary's command runs", func(t *testing.T) {
		s := alone(t)
		s.upMounted(withGuestSteps(volumes.on(instanceA))).OnCommand(
			func(context.Context, simguest.Command) awssim.CommandResult {
				s.cloud.TerminateInstance(instanceB)
				return awssim.CommandResult{}
			})
		o := s.upFails(only(withGuestSteps(volumes.on(instanceB))))
		s.assertStillMounted(o, instanceB, "terminated", beforeInput+" did run", "mounts are as they were")
	})
}

func TestAFailoverWithADoubtfulHost(t *testing.T) {
	all := cases{}
	all.each(attachments, "warns of an impaired standby, in the preview too", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA)))
		s.cloud.Impair(instanceB)
		preview, o := s.previewAndUp(only(k.on(instanceB)))
		s.assertConverged(o, only(k.on(instanceB)))
		s.assertSays(preview.Warnings(), instanceB, "impaired")
		s.assertSays(o.Warnings(), instanceB, "impaired")
	})
	all.each(attachments, "waits for a holder that is shutting down", func(s *scenario, k kind) {
		s.up(nil)
		k.join(s.cloud, instanceA)
		s.cloud.SetStuckStop(instanceA, true)
		s.cloud.BeginTerminateInstance(instanceA)
		assert.Empty(s, s.preview(only(k.on(instanceB))).Warnings())
		s.whenItSays("shutting down", func() { s.cloud.SetStuckStop(instanceA, false) })
		s.assertConverged(s.up(only(k.on(instanceB))), only(k.on(instanceB)))
	})
	together(t, all)
}
