package scenarios

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// count returns how often the run asked for an action, refused tries included.
func (o outcome) count(action string) int {
	return len(o.actions(func(call awssim.Call) bool { return isCallOf(call, action) }))
}

// These are the other side of failover_refusal_test.go: its checks must never hold back a failover that can work.
func TestAFailoverGoesAhead(t *testing.T) {
	skipping := func(resource harness.Resource) harness.Resource { return resource.With("skipDestroy", true) }
	all := cases{
		"when a read that only serves a check is denied": func(s *scenario) {
			s.deny(func(call awssim.Call) bool { return call.Action == "DescribeInstanceTypes" })
			on := func(instance string) harness.Program {
				return plus(plus(allOn(instance), "volume", stopping(volumes.on(instance))), "logs", volumes.at(awssim.VolumeB, instance, 1))
			}
			s.up(on(instanceA))
			assert.NotContains(s, s.attaches(on(instanceB)).Warnings(), "IAM")
			assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
		},
		"with skipDestroy, beside the old volume": func(s *scenario) {
			before, after := skipping(volumes.on(instanceA)), skipping(volumes.at(awssim.VolumeB, instanceA, 1))
			s.up(only(before))
			s.assertState(s.up(only(after)), only(after))
			s.assertCloud(harness.Program{"old": before, "new": after})
		},
		"with skipDestroy, for a Multi-Attach volume": func(s *scenario) {
			before := skipping(volumes.at(awssim.VolumeMultiAttach, instanceA, 0))
			s.up(only(before))
			s.up(only(before.With("instanceId", instanceB)))
			assert.Len(s, s.cloud.VolumeAttachments(awssim.VolumeMultiAttach), 2)
		},
		"with skipDestroy, when the old instance is gone": func(s *scenario) {
			s.up(only(skipping(volumes.on(instanceA))))
			s.cloud.TerminateInstance(instanceA)
			s.attaches(only(skipping(volumes.on(instanceB))))
		},
		"when the same change clears skipDestroy": func(s *scenario) {
			s.up(only(skipping(volumes.on(instanceA))))
			s.attaches(only(volumes.on(instanceB)))
		},
		"with a Marketplace volume, on the instance that it stops": func(s *scenario) {
			s.cloud.AddVolume(awssim.VolumeSpec{ID: newVolume, Marketplace: true})
			s.up(only(stopping(volumes.on(instanceA))))
			s.attaches(only(stopping(volumes.at(newVolume, instanceA, 0))))
			assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
		},
	}
	all.each(attachments, "on a full instance, into the room that it makes", func(s *scenario, k kind) {
		s.cloud.SetLimits(instanceA, 2, 2)
		s.up(only(k.on(instanceA)))
		s.attaches(only(k.at(k.other, instanceA, 1)))
	})
	all.each(attachments, "between two full instances that swap", func(s *scenario, k kind) {
		s.cloud.SetLimits(instanceA, 2, 2)
		s.cloud.SetLimits(instanceB, 2, 2)
		s.up(harness.Program{"first": k.at(k.id, instanceA, 0), "second": k.at(k.other, instanceB, 0)})
		s.attaches(harness.Program{"first": k.at(k.id, instanceB, 0), "second": k.at(k.other, instanceA, 0)})
	})
	all.each(attachments, "once someone else's detach has freed the slot, and not before", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA)))
		k.hold(s.cloud, k.other, instanceB, 0)
		s.cloud.SetStuckDetach(k.other, true)
		if k.name == volumes.name {
			s.cloud.BeginDetachVolume(k.other, instanceB)
		} else {
			s.cloud.BeginDetachInterface(k.other)
		}
		s.whenItSays(k.other, func() {
			assert.Contains(s, s.joins(), joinOf(k.on(instanceA).Type, k.on(instanceA).Properties))
			s.cloud.SetStuckDetach(k.other, false)
		})
		s.attaches(only(k.on(instanceB)))
	})
	all.each(attachments, "by --replace with deleteBeforeReplace, with the new options", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA).With("forceDetach", false)))
		s.cloud.SetStuckDetach(k.id, true)
		after := only(forcing(k.on(instanceB)).Option("deleteBeforeReplace", true))
		s.assertForced(s.up(after, s.flagFor("--replace", after)...), k, after)
	})
	all.each(attachments, "into a provider with skipPreviewChecks, with the new options", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA).With("forceDetach", false)))
		s.cloud.SetStuckDetach(k.id, true)
		after := s.underProvider(only(forcing(k.on(instanceB))), harness.Props{"skipPreviewChecks": true})
		s.assertForced(s.up(after), k, after)
	})
	together(t, all)
}

func TestAnAttachThatFailsAfterTheDetachSaysWhatIsLeftAndTheWayBackWorks(t *testing.T) {
	strands := func(s *scenario, k kind, before, after harness.Program, words ...string) {
		s.Helper()
		o := s.upFails(after)
		s.assertSays(o.Errors(), append(words, k.id, "attached nowhere", instanceA, "pulumi up")...)
		assert.Empty(s, s.joins(), "something was put back unasked")
		stopped := s.cloud.InstanceState(instanceA) == awssim.Stopped
		assert.Equalf(s, stopped, strings.Contains(o.Errors(), "aws ec2 start-instances --instance-ids "+instanceA),
			"the error should say how to start the instance exactly if it is stopped: %s", o.Errors())
		s.attaches(before)
	}
	all := cases{
		"a restored volume whose key cannot be used": func(s *scenario) {
			s.cloud.AddVolume(awssim.VolumeSpec{ID: newVolume, KMSKey: kmsKey, KeyUnusable: true})
			before := only(stopping(volumes.on(instanceA)))
			s.up(before)
			strands(s, volumes, before, only(before["it"].With("volumeId", newVolume)), kmsKey, "stopped")
			assert.Empty(s, s.cloud.Boots(), "the instance booted without its volume")
		},
		// No description of a volume shows its product codes.
		"a Marketplace volume and a running instance": func(s *scenario) {
			s.cloud.AddVolume(awssim.VolumeSpec{ID: newVolume, Marketplace: true})
			before := only(volumes.on(instanceA))
			s.up(before)
			strands(s, volumes, before, only(volumes.at(newVolume, instanceA, 0)), "Marketplace", "stop it")
		},
	}
	refusals := map[string]string{volumes.name: "CustomerKeyHasBeenRevoked", interfaces.name: "InvalidParameterCombination"}
	all.each(attachments, "a standby that refuses it", func(s *scenario, k kind) {
		before := only(withStop(k.on(instanceA)))
		s.up(before)
		s.refuseNext(k.add, 1, refusals[k.name])
		strands(s, k, before, only(withStop(k.on(instanceB))), refusals[k.name])
	})
	all.each(attachments, "a standby that refuses it, in a new provider", func(s *scenario, k kind) {
		before := only(withStop(k.on(instanceA)))
		s.up(before)
		s.refuseNext(k.add, 1, refusals[k.name])
		strands(s, k, before, s.underProvider(only(withStop(k.on(instanceB))), nil), refusals[k.name])
	})
	together(t, all)
}

func TestARefreshSaysWhereADeviceWent(t *testing.T) {
	all := cases{}
	moves := func(s *scenario, k kind, instance string, slot int, words ...string) {
		s.Helper()
		s.up(only(k.on(instanceA)))
		k.part(s.cloud, instanceA)
		k.hold(s.cloud, k.id, instance, slot)
		o := s.refresh()
		assert.Empty(s, o.state)
		s.assertSays(o.Warnings(), append(words, k.id, instance)...)
	}
	all.each(attachments, "to another instance", func(s *scenario, k kind) { moves(s, k, instanceB, 0) })
	all["to another device name"] = func(s *scenario) { moves(s, volumes, instanceA, 1, "/dev/sdg") }
	all["to another index"] = func(s *scenario) { moves(s, interfaces, instanceA, 1, "index 2") }
	together(t, all)
}
