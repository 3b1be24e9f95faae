package scenarios

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func killEverything(process *harness.Process) { process.Kill() }

// freeze stops the next call of an action for good, before or after it takes
// effect, and interrupts the run there.
func (s *scenario) freeze(action string, afterEffect bool, stop func(*harness.Process)) {
	if !afterEffect {
		met := s.faultNext(action, 1, awssim.Fault{Hold: make(chan struct{})})
		s.stopWhen(func(*harness.Result) bool { return met() }, stop)
		return
	}
	applied, ended := make(chan struct{}), s.Context().Done()
	s.justAfter(action, func() {
		close(applied)
		<-ended
	})
	s.stopWhen(closed(applied), stop)
}

func TestARunConvergesAfter(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*harness.Process){
		"Ctrl-C":                  (*harness.Process).Interrupt,
		"the death of the plugin": (*harness.Process).KillPlugin,
		"the death of everything": killEverything,
	} {
		all := cases{}
		for point, afterEffect := range map[string]bool{"before": false, "after": true} {
			for half, action := range map[string]func(kind) string{
				"adding":   func(k kind) string { return k.add },
				"removing": func(k kind) string { return k.remove },
			} {
				kinds := allKinds
				if half == "removing" {
					// A registration's replace removes last of all, when the other scenarios' frozen calls would have to be over.
					kinds = attachments
				}
				all.each(kinds, point+" each write, in a replace the "+half+" one", func(s *scenario, k kind) {
					s.cloud.AttachVolume(awssim.VolumeB, instanceA, "/dev/sdg")
					converges := func(o outcome, program harness.Program) {
						s.Helper()
						s.assertState(o, program)
						s.assertCloud(plus(program, "foreign", volume(awssim.VolumeB, instanceA, "/dev/sdg")))
						assert.Empty(s, s.cloud.ForcedDetaches())
					}

					created, moved := only(k.on(instanceA)), only(k.on(instanceB))
					s.freeze(k.add, afterEffect, stop)
					s.upFails(created)
					converges(s.up(created), created)

					s.freeze(action(k), afterEffect, stop)
					s.upFails(moved)
					converges(s.up(moved), moved)

					s.freeze(k.remove, afterEffect, stop)
					s.destroyFails()
					converges(s.destroy(), harness.Program{})
				})
			}
		}
		t.Run(name, func(t *testing.T) { together(t, all) })
	}
}

func TestTheOldProgramRestoresAJoinWhoseRemovalWasInterrupted(t *testing.T) {
	all := cases{}
	all.each(allKinds, "", func(s *scenario, k kind) {
		program := only(k.on(instanceA))
		s.up(program)
		s.freeze(k.remove, true, killEverything)
		s.destroyFails()
		assert.Equal(s, updated, s.attaches(program).Changes())
		assert.Empty(s, s.up(program).calls)
	})
	together(t, all)
}

func TestAReplacedRegistrationLeavesAfterAKillInItsDelete(t *testing.T) {
	all := cases{}
	for name, afterEffect := range map[string]bool{"before the write": false, "after the write": true} {
		all[name] = func(s *scenario) {
			s.up(only(registrations.on(instanceA)))
			moved := only(registrations.on(instanceB))
			s.freeze(registrations.remove, afterEffect, killEverything)
			assert.Equal(s, []string{"it"}, s.upFails(moved).doomed)
			s.attaches(moved)
		}
	}
	together(t, all)
}

// stall keeps a join from finishing until the returned function is called, and
// gives the words of the status line that is shown meanwhile.
func (s *scenario) stall(k kind) (status string, release func()) {
	if k.name == registrations.name {
		return "registering, operation", s.intercept(func(call awssim.Call) awssim.Fault {
			if call.Action == "GetOperation" {
				return awssim.Fault{Hold: make(chan struct{})}
			}
			return awssim.Fault{}
		})
	}
	s.cloud.SetStuckAttach(k.id, true)
	return "is attaching", func() { s.cloud.SetStuckAttach(k.id, false) }
}

// A beginning leaves a join unfinished, and returns what lets it finish.
type beginning func(*scenario, kind) (release func())

func timeOut(s *scenario, k kind) func() {
	_, release := s.stall(k)
	s.assertRecorded(s.upFails(only(k.on(instanceA).Timeout(shortDeadline))), "timed out", k.id, "customTimeouts")
	return release
}

func cancel(s *scenario, k kind) func() {
	status, release := s.stall(k)
	s.stopWhen(says(status), (*harness.Process).Interrupt)
	s.assertRecorded(s.upFails(only(k.on(instanceA))), "cancelled", k.id, "Run the same command again")
	return release
}

func (s *scenario) assertRecorded(o outcome, words ...string) {
	s.Helper()
	s.assertSays(o.Errors(), words...)
	require.Contains(s, o.state, "it")
	assert.NotContains(s, o.Output, "error occurred")
	outputs := o.state["it"].Outputs
	assert.NotContains(s, []any{nil, awssim.Attached}, cmp.Or(outputs["state"], outputs["status"], outputs["pendingOperationId"]))
}

func TestAnUnfinishedJoinIsRecorded(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]beginning{"timed out": timeOut, "cancelled": cancel} {
		finished := cases{}
		finished.each(allKinds, "at once", func(s *scenario, k kind) {
			begin(s, k)()
			o := s.attaches(only(k.on(instanceA)))
			assert.Equal(s, updated, o.Changes())
			assert.Empty(s, o.writes())
			assert.Empty(s, o.Warnings())
		})
		finished.each(attachments, "with the settings that were still to come", func(s *scenario, k kind) {
			begin(s, k)()
			o := s.attaches(only(k.on(instanceA).With("deleteOnTermination", true)))
			assert.Equal(s, true, o.state["it"].Outputs["deleteOnTermination"])
		})
		finished.each(attachments, "though AWS has dropped it since", func(s *scenario, k kind) {
			release := begin(s, k)
			k.part(s.cloud, instanceA)
			release()
			assert.Equal(s, []string{k.add}, s.attaches(only(k.on(instanceA))).writes())
		})
		t.Run(name+", and the next up finishes it", func(t *testing.T) { together(t, finished) })

		removed := cases{}
		removed.each(allKinds, "once it has finished", func(s *scenario, k kind) {
			begin(s, k)()
			s.assertConverged(s.destroy(), nil)
		})
		removed.each(attachments, "while it is still attaching", func(s *scenario, k kind) {
			release := begin(s, k)
			s.justAfter(k.remove, release)
			s.assertConverged(s.destroy(), nil)
		})
		t.Run(name+", and destroy removes it", func(t *testing.T) { together(t, removed) })
	}
}

func TestARefreshDoesNotMakeAnUnfinishedAttachLookWhole(t *testing.T) {
	all := cases{}
	all.each(attachments, "still attaching", func(s *scenario, k kind) {
		release := cancel(s, k)
		assert.Equal(s, awssim.Attaching, s.refresh().state["it"].Outputs[k.progress])
		s.whenItSays("is attaching", release)
		assert.Equal(s, updated, s.attaches(only(k.on(instanceA))).Changes())
	})
	all.each(attachments, "attached, without its settings", func(s *scenario, k kind) {
		program := only(k.on(instanceA).With("deleteOnTermination", true))
		status, release := s.stall(k)
		s.stopWhen(says(status), (*harness.Process).Interrupt)
		s.upFails(program)
		release()
		s.refresh()
		assert.Equal(s, true, s.attaches(program).state["it"].Outputs["deleteOnTermination"])
	})
	together(t, all)
}
