package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// failFast ends a shared run at its first error. It suits replacements that all wait before they fail.
const failFast = "--continue-on-error=false"

// withStop makes a volume stop its instance to leave, so that a failover that gets only that far shows too.
func withStop(resource harness.Resource) harness.Resource {
	if resource.Type == harness.VolumeType {
		return stopping(resource)
	}
	return resource
}

// assertNothingGivenUp checks that a run failed with these words, and left the cloud and the state as they were.
func (s *scenario) assertNothingGivenUp(o outcome, before harness.Program, words ...string) {
	s.Helper()
	s.assertSays(o.Errors(), words...)
	assert.Empty(s, o.writes())
	s.assertState(o, before)
	for _, resource := range before {
		if isJoin(resource) {
			assert.Contains(s, s.joins(), joinOf(resource.Type, resource.Properties))
		}
	}
	assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
}

// refusesFailover checks that the kind's usual attachment is not given up for a program that cannot work.
func (s *scenario) refusesFailover(k kind, after harness.Program, words []string, flags ...string) {
	s.Helper()
	before := only(withStop(k.on(instanceA)))
	s.up(before)
	o := s.attemptFails("up", plus(after, "it", withStop(after["it"])), flags...)
	s.assertNothingGivenUp(o, before, append(words, "stays in place")...)
	assert.NotContains(s, o.Errors(), "timed out")
}

func TestAFailoverThatTimesOutOnAHolderNamesIt(t *testing.T) {
	all := cases{}
	all.each(attachments, "of the standby's slot", func(s *scenario, k kind) {
		k.hold(s.cloud, k.other, instanceB, 0)
		before := only(withStop(k.on(instanceA)).Timeout(shortDeadline))
		s.up(before)
		s.assertNothingGivenUp(s.upFails(only(before["it"].With("instanceId", instanceB)), failFast), before, k.other)
	})
	together(t, all)
}

func TestAFailoverIsRefusedForAHolderThatTheProgramKeeps(t *testing.T) {
	all := cases{}
	keepsHolder := func(s *scenario, k kind, after harness.Resource) {
		s.Helper()
		before := harness.Program{"it": withStop(k.on(instanceA)), "keeper": k.at(k.other, instanceB, 0)}
		s.up(before)
		o := s.attemptFails("up", plus(before, "it", withStop(after)))
		s.assertNothingGivenUp(o, before, k.other, instanceB, "keeper")
	}
	all.each(attachments, "of the standby's slot", func(s *scenario, k kind) { keepsHolder(s, k, k.on(instanceB)) })
	all.each(attachments, "of the new device", func(s *scenario, k kind) { keepsHolder(s, k, k.at(k.other, instanceA, 0)) })
	together(t, all)
}

func TestAFailoverIsRefusedForWhatAWSWouldRefuse(t *testing.T) {
	all := cases{
		"a numbered device name": func(s *scenario) {
			before := only(stopping(volumes.on(instanceA)))
			s.up(before)
			s.assertNothingGivenUp(s.attemptFails("up", only(before["it"].With("device", "/dev/sdi1"))), before, "/dev/sdi1", "number")
		},
	}
	all.each(attachments, "an attach that is denied on the standby", func(s *scenario, k kind) {
		s.deny(func(call awssim.Call) bool { return call.Action == k.add && call.Mentions(instanceB) })
		s.refusesFailover(k, only(k.on(instanceB)), []string{"ec2:" + k.add, "IAM policy"})
	})
	together(t, all)
}

// failReads answers the next n reads with a server error.
func (s *scenario) failReads(n int) {
	s.intercept(func(call awssim.Call) awssim.Fault {
		if n > 0 && isRead(call) {
			n--
			return awssim.Fault{Error: &awssim.Error{Code: "InternalError", Status: 500}}
		}
		return awssim.Fault{}
	})
}

func TestAFailoverToAnotherZoneIsRefusedThoughNoDiffCaughtIt(t *testing.T) {
	zones := func(s *scenario) []string { return []string{s.cloud.Name() + "a", s.cloud.Name() + "b"} }
	all := cases{}
	all.each(attachments, "into a provider with skipPreviewChecks", func(s *scenario, k kind) {
		s.refusesFailover(k, s.underProvider(only(k.on(awssim.InstanceOtherZone)), harness.Props{"skipPreviewChecks": true}), zones(s))
	})
	all.each(attachments, "into a new version, with two failed reads", func(s *scenario, k kind) {
		before := only(withStop(k.on(instanceA)))
		s.up(withOption(before, "version", olderVersion))
		s.failReads(2)
		s.assertNothingGivenUp(s.attemptFails("up", only(withStop(k.on(awssim.InstanceOtherZone)))), before, zones(s)...)
	})
	all.each(attachments, "by --replace with deleteBeforeReplace", func(s *scenario, k kind) {
		after := only(k.on(awssim.InstanceOtherZone).Option("deleteBeforeReplace", true))
		s.refusesFailover(k, after, zones(s), s.flagFor("--replace", after)...)
	})
	together(t, all)
}

func TestAMistypedInstanceDeletesNothingThatDependsOnTheAttachment(t *testing.T) {
	all := cases{}
	all.each(attachments, "", func(s *scenario, k kind) {
		dependents := allOn(s.ref(k.name + ".instanceId"))
		s.up(plus(dependents, k.name, withStop(k.on(instanceA))))
		o := s.attemptFails("up", plus(dependents, k.name, withStop(k.on(newInstance))))
		s.assertNothingGivenUp(o, allOn(instanceA), newInstance+" was not found")
	})
	together(t, all)
}

func TestSkipDestroyRefusesAReplacementThatCannotCoexist(t *testing.T) {
	kept := stopping(volumes.on(instanceA)).With("skipDestroy", true)
	refuses := func(s *scenario, command string, before, after harness.Resource) {
		s.Helper()
		s.up(only(before))
		o := s.attemptFails(command, only(after))
		s.assertNothingGivenUp(o, only(before), "skipDestroy")
		assert.NotContains(s, o.Errors(), "timed out")
	}
	together(t, cases{
		"in a preview, for another instance": func(s *scenario) {
			refuses(s, "preview", kept, kept.With("instanceId", instanceB))
		},
		"in a preview, for another volume, when the same change sets it": func(s *scenario) {
			refuses(s, "preview", volumes.on(instanceA), kept.With("volumeId", awssim.VolumeB))
		},
		"in the update, for an instance that no preview would know": func(s *scenario) {
			refuses(s, "up", kept, kept.With("instanceId", harness.Unknown(instanceB)))
		},
	})
}

func TestAnOldAttachmentThatTheEngineKeepsIsNamedWithTheOption(t *testing.T) {
	all := cases{}
	staysAttached := func(s *scenario, k kind, o outcome, option string) {
		s.Helper()
		s.assertSays(o.Errors(), instanceA, option)
		assert.NotContains(s, o.Errors(), "attached nowhere")
		assert.Contains(s, s.joins(), joinOf(k.on(instanceA).Type, k.on(instanceA).Properties))
		assert.NotContains(s, o.writes(), "StopInstances")
	}
	all.each(attachments, "retainOnDelete", func(s *scenario, k kind) {
		s.up(only(withStop(k.on(instanceA)).Option("retainOnDelete", true)))
		staysAttached(s, k, s.upFails(only(withStop(k.on(instanceB)).Option("retainOnDelete", true))), "retainOnDelete")
	})
	all.each(attachments, "deletedWith", func(s *scenario, k kind) {
		on := func(instance string) harness.Program {
			return harness.Program{
				"instance": standIn(instance),
				"it":       withStop(k.on(s.ref("instance.output"))).Option("deletedWith", s.ref("instance")),
			}
		}
		s.up(on(instanceA))
		staysAttached(s, k, s.upFails(on(instanceB)), "deletedWith")
	})
	together(t, all)
}
