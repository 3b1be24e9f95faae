package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

var (
	replaced = map[string]string{"it": "replace"}
	updated  = map[string]string{"it": "update"}
)

// changesNothing checks that going from one program to the other shows and does nothing.
func (s *scenario) changesNothing(before, after harness.Program) {
	s.Helper()
	s.up(before)
	assert.Empty(s, s.preview(after).Changes())
	o := s.up(after)
	assert.Empty(s, o.Changes())
	assert.Empty(s, o.writes())
}

// swaps checks that two attachments can take each other's place in one up.
func (s *scenario) swaps(first, second harness.Resource, place string) {
	s.Helper()
	s.up(harness.Program{"first": first, "second": second})
	after := harness.Program{"first": first.With(place, second.Properties[place]), "second": second.With(place, first.Properties[place])}
	assert.Equal(s, map[string]string{"first": "replace", "second": "replace"}, s.preview(after).Changes())
	s.attaches(after)
}

func TestChangingTheProgram(t *testing.T) {
	all := cases{
		"two volumes swap device names": func(s *scenario) {
			s.swaps(volume(awssim.VolumeA, instanceA, "/dev/sdf"), volume(awssim.VolumeB, instanceA, "/dev/sdg"), "device")
		},
		"two volumes swap instances": func(s *scenario) {
			s.swaps(volume(awssim.VolumeA, instanceA, "/dev/sdf"), volume(awssim.VolumeB, instanceB, "/dev/sdf"), "instanceId")
		},
		"two interfaces swap indexes": func(s *scenario) {
			s.swaps(networkInterface(awssim.InterfaceA, instanceA, 1), networkInterface(awssim.InterfaceB, instanceA, 2), "deviceIndex")
		},
		"new attributes are one registration in place": func(s *scenario) {
			s.up(only(registration(awssim.HTTPService, "web", harness.Props{"kept": "1", "changed": "1", "removed": "1"})))
			after := only(registration(awssim.HTTPService, "web", harness.Props{"kept": "1", "changed": "2", "added": "1"}))
			assert.Equal(s, map[string]string{"attributes.changed": "update", "attributes.removed": "delete", "attributes.added": "add"},
				s.preview(after).Step("it").Diff)
			o := s.attaches(after)
			assert.Equal(s, updated, o.Changes())
			assert.Equal(s, []string{"RegisterInstance"}, o.writes())
		},
		"a new instance is registered before the old one leaves": func(s *scenario) {
			s.up(only(registrations.on(instanceA)))
			after := only(registrations.on(instanceB))
			assert.Equal(s, replaced, s.preview(after).Changes())
			registered := make(chan int, 1)
			s.justBefore("DeregisterInstance", func() { registered <- len(s.cloud.Registrations(awssim.HTTPService)) })
			require.Equal(s, []string{"RegisterInstance", "DeregisterInstance"}, s.attaches(after).writes())
			assert.Equal(s, 2, <-registered)
		},
		"a registration moves to another service": func(s *scenario) {
			s.up(only(registrations.on(instanceA)))
			after := only(registrations.on(instanceA).With("serviceId", awssim.DNSService))
			assert.Equal(s, replaced, s.preview(after).Changes())
			s.attaches(after)
		},
		"a service's ARN is its ID": func(s *scenario) {
			byID := registrations.on(instanceA)
			s.changesNothing(only(byID), only(byID.With("serviceId", s.cloud.ServiceARN(awssim.HTTPService))))
		},
		"a port as a number is the port as text": func(s *scenario) {
			asText := only(registration(awssim.HTTPService, "web", harness.Props{"AWS_INSTANCE_IPV4": address, "AWS_INSTANCE_PORT": "8080"}))
			s.changesNothing(only(registration(awssim.HTTPService, "web", harness.Props{"AWS_INSTANCE_IPV4": address, "AWS_INSTANCE_PORT": 8080})), asText)
			s.assertCloud(asText)
		},
		"sdf is /dev/sdf": func(s *scenario) {
			s.changesNothing(only(volumes.on(instanceA)), only(volumes.on(instanceA).With("device", "sdf")))
		},
		"a new volume is attached before the stopped instance starts": func(s *scenario) {
			before := stopping(volumes.on(instanceA))
			s.up(only(before))
			s.cloud.SetXen(instanceA)
			s.cloud.Mount(awssim.VolumeA, instanceA)
			after := only(before.With("volumeId", awssim.VolumeB))
			s.preview(after)
			assert.Equal(s, []string{"StopInstances", "DetachVolume", "AttachVolume", "StartInstances"}, s.attaches(after).writes())
			assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
		},
	}
	all.each(attachments, "a new instance is a detach, then an attach", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA)))
		after := only(k.on(instanceB))
		assert.Equal(s, []string{"delete-replaced", "replace", "create-replacement"}, s.preview(after).Ops("it"))
		assert.Equal(s, []string{k.remove, k.add}, s.attaches(after).writes())
	})
	all.each(allKinds, "an instance that is not known yet previews as a replace", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA)))
		after := only(k.on(harness.Unknown(instanceB)))
		o := s.preview(after)
		assert.Equal(s, replaced, o.Changes())
		assert.Empty(s, o.Warnings())
		s.attaches(after)
	})
	all.each(allKinds, "spaces around an ID mean nothing", func(s *scenario, k kind) {
		s.changesNothing(only(k.on(instanceA+"\n").With(k.idInput, "  "+k.id+" \r\n")), only(k.on(instanceA)))
		s.assertCloud(only(k.on(instanceA)))
	})
	all.each(attachments, "a new forceDetach writes nothing, and the next delete obeys it", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA).With("forceDetach", false).With("forceDetachAfterSeconds", 1)))
		after := only(forcing(k.on(instanceA)))
		assert.Equal(s, map[string]string{"forceDetach": "update"}, s.preview(after).Step("it").Diff)
		o := s.attaches(after)
		assert.Equal(s, updated, o.Changes())
		assert.Empty(s, o.writes())

		s.cloud.SetStuckDetach(k.id, true)
		s.assertForced(s.destroy(), k, nil)
	})
	all.each(attachments, "a replace obeys a forceDetach that the same up sets", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA).With("forceDetach", false)))
		s.cloud.SetStuckDetach(k.id, true)
		after := only(forcing(k.on(instanceB)))
		s.preview(after)
		s.assertForced(s.up(after), k, after)
		s.cloud.SetStuckDetach(k.id, false)
	})
	all.each(attachments, "a replace obeys a forceDetach that the same up clears", func(s *scenario, k kind) {
		s.up(only(forcing(k.on(instanceA)).With("forceDetachAfterSeconds", 0)))
		after := only(k.on(instanceB).With("forceDetach", false).With("forceDetachAfterSeconds", 0))
		s.preview(after)
		s.stickDetachForAWhile(k)
		s.attaches(after)
	})
	together(t, all)
}

func TestMovingADeviceUnderANewNameFailsAndTheFirstAttachmentStands(t *testing.T) {
	t.Parallel()
	for _, k := range attachments {
		t.Run(k.name, func(t *testing.T) {
			s := alone(t)
			before := only(k.on(instanceA))
			s.up(before)
			o := s.upFails(renamed(only(k.on(instanceB))))
			s.assertSays(o.Errors(), "attached to instance "+instanceA, "keep that resource's name", "alias")
			assert.Empty(s, o.writes())
			s.assertConverged(o, before)
		})
	}
}

// keeps runs an up that has to fail with these words before it changes anything.
func (s *scenario) keeps(before, after harness.Program, words ...string) {
	s.Helper()
	o := s.upFails(after)
	s.assertSays(o.Errors(), words...)
	assert.Empty(s, o.applied())
	s.assertConverged(o, before)
}

func TestAHopelessFailoverStopsBeforeTheDetach(t *testing.T) {
	t.Parallel()
	for _, k := range attachments {
		t.Run(k.name, func(t *testing.T) {
			s := alone(t)
			before := only(k.on(instanceA))
			s.up(before)
			s.keeps(before, only(k.on(awssim.InstanceOtherZone)), "us-east-1a", "us-east-1b", "stays in place")
			s.cloud.TerminateInstance(instanceB)
			s.keeps(before, only(k.on(instanceB)), instanceB+" is terminated", "stays in place")
		})
	}
}

func TestAFailoverThatNoPreviewCheckCatchesStopsBeforeTheDetach(t *testing.T) {
	s := alone(t)
	on := func(instance string) harness.Program {
		return harness.Program{"volume": volumes.on(instance), "interface": interfaces.on(instance)}
	}
	s.up(on(instanceA))
	s.keeps(on(instanceA), on(newInstance), newInstance+" was not found", "stays in place")
	s.scene.SetConfig("awsattach:skipPreviewChecks", true)
	s.keeps(on(instanceA), on(awssim.InstanceOtherZone), "us-east-1b", "stays in place")
}

// underProvider gives a program's resources to an explicit provider.
func (s *scenario) underProvider(program harness.Program, config harness.Props) harness.Program {
	return plus(withOption(program, "provider", s.ref("provider")), "provider", harness.Provider(config))
}

func TestNewCredentialsAProfileAndANewVersionChangeNothing(t *testing.T) {
	s := alone(t)
	program := allOn(instanceA)
	s.scene.SetConfig("awsattach:accessKey", "first")
	s.scene.SetConfig("awsattach:secretKey", "dummy")
	s.up(withOption(program, "version", olderVersion))

	assertSame := func(o outcome) {
		s.Helper()
		assert.Empty(s, o.Changes())
		assert.Empty(s, o.writes())
		s.assertConverged(o, program)
	}
	s.scene.SetConfig("awsattach:accessKey", "second")
	assertSame(s.up(withOption(program, "version", olderVersion)))

	s.scene.SetConfig("awsattach:accessKey", nil)
	s.scene.SetConfig("awsattach:secretKey", nil)
	s.scene.SetConfig("awsattach:profile", "ops")
	s.scene.Setenv("AWS_SHARED_CREDENTIALS_FILE", s.scene.WriteFile("credentials", "[ops]\naws_access_key_id = third\naws_secret_access_key = dummy\n"))
	assertSame(s.up(program))

	o := s.refresh()
	assertSame(o)
	assert.False(s, slices.ContainsFunc(o.calls, func(call awssim.Call) bool { return call.AccessKey != "third" }))
}

func TestAnotherAWSRegionIsAnErrorAndNeverALoss(t *testing.T) {
	s := alone(t)
	program := allOn(instanceA)
	s.up(program)
	s.scene.Setenv("AWS_REGION", "eu-west-1")

	// The first failed diff ends an update, so each resource gets its own.
	for name, resource := range program {
		o := s.upFails(program, s.flagFor("--target", harness.Program{name: resource})...)
		s.assertSays(o.Errors(), "is in region us-east-1", "eu-west-1")
		assert.Empty(s, o.writes())
		s.assertConverged(o, program)
	}
	s.assertConverged(s.destroy("--refresh"), nil)
}
