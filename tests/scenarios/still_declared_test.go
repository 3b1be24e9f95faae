package scenarios

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// live is one join of each kind. Its volume would stop the instance to leave,
// so a delete that gets only that far shows too.
func live() harness.Program {
	return plus(allOn(instanceA), "volume", stopping(volumes.on(instanceA)))
}

// assertKept checks that a run took every resource of the program through a
// create and a delete, and that no join noticed.
func (s *scenario) assertKept(o outcome, program harness.Program) {
	s.Helper()
	assert.Empty(s, o.writes())
	s.assertConverged(o, program)
	assert.True(s, says("because the program still declares it")(o.Result), "nothing was up for deletion")
}

// survives plays a change that makes the engine create and delete the same
// joins. They have to stay, agree with the state, and still leave on destroy.
func (s *scenario) survives(before, after harness.Program, flags ...string) {
	s.Helper()
	s.up(before)
	s.assertKept(s.up(after, flags...), after)
	assert.Empty(s, s.refresh().Changes())
	s.assertConverged(s.destroy(), nil)
}

func TestAJoinThatIsStillDeclaredSurvives(t *testing.T) {
	older := withOption(live(), "version", olderVersion)
	together(t, cases{
		"a rename": func(s *scenario) { s.survives(live(), renamed(live())) },
		"--replace": func(s *scenario) {
			s.survives(live(), live(), s.flagFor("--replace", live())...)
		},
		"--replace with deleteBeforeReplace": func(s *scenario) {
			program := withOption(live(), "deleteBeforeReplace", true)
			s.survives(program, program, s.flagFor("--replace", program)...)
		},
		"a replacementTrigger": func(s *scenario) {
			s.survives(withOption(live(), "replacementTrigger", "1"), withOption(live(), "replacementTrigger", "2"))
		},
		"replaceWith": func(s *scenario) {
			leader := volume(awssim.VolumeB, instanceB, "/dev/sdf")
			// The YAML host does not order resources by replaceWith alone.
			followers := withOption(withOption(live(), "replaceWith", []any{s.ref("leader")}), "dependsOn", []any{s.ref("leader")})
			program := plus(followers, "leader", leader)
			s.survives(program, program, s.flagFor("--replace", harness.Program{"leader": leader})...)
		},
		"replaceOnChanges of an option": func(s *scenario) {
			program := only(volumes.on(instanceA).Option("replaceOnChanges", []any{"forceDetach"}))
			s.survives(program, only(program["it"].With("forceDetach", true)))
		},
		"a rename into an explicit provider": func(s *scenario) {
			s.survives(live(), s.underProvider(renamed(live()), nil))
		},
		"a rename out of an explicit provider": func(s *scenario) {
			s.survives(s.underProvider(live(), nil), renamed(live()))
		},
		"--replace into an explicit provider": func(s *scenario) {
			s.survives(live(), s.underProvider(live(), nil), s.flagFor("--replace", live())...)
		},
		"a rename with a new plugin version": func(s *scenario) { s.survives(older, renamed(live())) },
		"--replace with a new plugin version": func(s *scenario) {
			s.survives(older, live(), s.flagFor("--replace", live())...)
		},
		"a rename with ignoreChanges": func(s *scenario) {
			program := withOption(live(), "ignoreChanges", []any{"instanceId"})
			s.survives(program, renamed(program))
		},
		"a rename by way of the import option": func(s *scenario) {
			after := harness.Program{}
			for name, resource := range s.up(allOn(instanceA)).state {
				after["new-"+name] = allOn(instanceA)[name].Option("import", string(resource.ID)+"@"+s.cloud.Name())
			}
			s.assertKept(s.up(after), after)
		},
		"a rename with other spellings of the same join": func(s *scenario) {
			s.up(live())
			o := s.up(renamed(harness.Program{
				"volume":       volumes.on(instanceA+"\n").With("device", "sdf").With("ebsCardIndex", 0),
				"interface":    interfaces.on(harness.Secret(instanceA)).With("networkCardIndex", 0),
				"registration": registrations.on(instanceA).With("serviceId", s.cloud.ServiceARN(awssim.HTTPService)),
			}))
			assert.Empty(s, o.writes())
			s.assertCloud(live())
		},
		"a rename with new attributes": func(s *scenario) {
			s.up(only(registrations.on(instanceA)))
			after := renamed(only(registration(awssim.HTTPService, instanceA, harness.Props{"stage": "blue"})))
			assert.Equal(s, []string{"RegisterInstance"}, s.attaches(after).writes())
		},
		"the removal of one of two resources that declare it": func(s *scenario) {
			twice := renamed(live())
			maps.Copy(twice, live())
			s.up(twice)
			s.assertKept(s.up(live()), live())
		},
		"two registrations that swap instances": func(s *scenario) {
			s.up(harness.Program{"first": registrations.on(instanceA), "second": registrations.on(instanceB)})
			after := harness.Program{"first": registrations.on(instanceB), "second": registrations.on(instanceA)}
			s.assertKept(s.up(after), after)
		},
		"a change that ignoreChanges hides": func(s *scenario) {
			s.up(live())
			o := s.up(withOption(plus(allOn(instanceB), "volume", stopping(volumes.on(instanceB))), "ignoreChanges", []any{"instanceId"}))
			assert.Empty(s, o.Changes())
			s.assertConverged(o, live())
			s.refresh()
			s.assertConverged(s.destroy(), nil)
		},
	})
}

func TestAJoinThatIsStillDeclaredSurvivesATaint(t *testing.T) {
	s := alone(t)
	s.up(live())
	args := []string{"state", "taint", "--yes"}
	for name, resource := range live() {
		args = append(args, s.scene.URN(resource.Type, name))
	}
	s.scene.Run(args...)
	s.assertKept(s.up(live()), live())
}

// killBetweenCreateAndDelete goes from one program towards the other, and dies
// when all is created and nothing deleted. It returns the program to go on with.
func (s *scenario) killBetweenCreateAndDelete(before, after harness.Program, flags ...string) harness.Program {
	s.Helper()
	s.up(before)
	// Deletes come after all creates, so one that stalls holds them back.
	var created []any
	for name := range after {
		created = append(created, s.ref(name))
	}
	after = plus(after, "last", volume(awssim.VolumeB, instanceB, "/dev/sdf").Option("dependsOn", created))
	s.freeze("AttachVolume", false, killEverything)
	o := s.upFails(after, flags...)
	require.Len(s, slices.AppendSeq(o.doomed, maps.Keys(o.state)), 2*len(allKinds))
	return after
}

func afterAKill(then func(s *scenario, program harness.Program)) cases {
	return cases{
		"a rename": func(s *scenario) {
			then(s, s.killBetweenCreateAndDelete(live(), renamed(live())))
		},
		"--replace": func(s *scenario) {
			then(s, s.killBetweenCreateAndDelete(live(), live(), s.flagFor("--replace", live())...))
		},
		"a rename into an explicit provider": func(s *scenario) {
			then(s, s.killBetweenCreateAndDelete(live(), s.underProvider(renamed(live()), nil)))
		},
		"--replace with a new plugin version": func(s *scenario) {
			then(s, s.killBetweenCreateAndDelete(withOption(live(), "version", olderVersion), live(), s.flagFor("--replace", live())...))
		},
	}
}

func TestAfterAKillBetweenTheCreateAndTheDelete(t *testing.T) {
	t.Parallel()
	keeps := func(s *scenario, program harness.Program, flags ...string) {
		s.Helper()
		o := s.up(program, flags...)
		assert.Equal(s, []string{"AttachVolume"}, o.writes())
		s.assertConverged(o, program)
	}
	for name, then := range map[string]func(*scenario, harness.Program){
		"up keeps the joins":           func(s *scenario, program harness.Program) { keeps(s, program) },
		"up --refresh keeps the joins": func(s *scenario, program harness.Program) { keeps(s, program, "--refresh") },
		"up --target keeps the joins": func(s *scenario, program harness.Program) {
			assert.Equal(s, []string{"AttachVolume"}, s.up(program, s.flagFor("--target", harness.Program{"last": program["last"]})...).writes())
			assert.Empty(s, s.up(program, s.flagFor("--target", program)...).writes())
			s.assertCloud(program)
		},
		"destroy removes the joins": func(s *scenario, _ harness.Program) { s.assertConverged(s.destroy(), nil) },
	} {
		t.Run(name, func(t *testing.T) { together(t, afterAKill(then)) })
	}
}

// The engine tells the provider nothing of a resource that is not targeted, so this is the one rename that cannot be protected.
func TestTargetingOnlyTheOldNamesAfterAKilledRenameIsRepairedByARefresh(t *testing.T) {
	s := alone(t)
	program := s.killBetweenCreateAndDelete(live(), renamed(live()))
	s.up(program, s.flagFor("--target", live())...)
	s.assertConverged(s.up(program, "--refresh"), program)
}

func TestAJoinPassesFromAResourceThatMovesOnToANewOne(t *testing.T) {
	all := cases{}
	all.each(attachments, "declared while the detach is on its way", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA)))
		other := volume(awssim.VolumeB, instanceA, "/dev/sdg")
		if k.name == interfaces.name {
			other = networkInterface(awssim.InterfaceB, instanceA, 2)
		}
		other = other.Option("deleteBeforeReplace", true)
		// The heir's instance is the output of a resource that ends only once the
		// detach has been sent, and that call arrives only after the heir's create began.
		s.cloud.SetStuckAttach(awssim.VolumeMultiAttach, true)
		s.justBefore(k.remove, func() { s.cloud.SetStuckAttach(awssim.VolumeMultiAttach, false) })
		s.holdUntil(k.remove, speak("heir"))
		gate := volume(awssim.VolumeMultiAttach, instanceA, "/dev/sdh")
		o := s.up(harness.Program{"it": other, "gate": gate, "heir": k.on(s.ref("gate.instanceId"))})
		s.assertConverged(o, harness.Program{"it": other, "gate": gate, "heir": k.on(instanceA)})
	})
	together(t, all)
}
