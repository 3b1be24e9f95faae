package scenarios

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

var shifts = flag.Int("shifts", 4, "how many times each list gains or loses a node")

// eightWorkers is the engine's default on two cores.
const eightWorkers = "--parallel=8"

// list names resources by their index, as a loop in a program does.
func list(nodes ...harness.Resource) harness.Program {
	program := harness.Program{}
	for i, node := range nodes {
		program[fmt.Sprintf("node%02d", i)] = node
	}
	return program
}

// nodes returns n joins that have nothing in common, each on a new instance.
func (s *scenario) nodes(k kind, n int) (nodes []harness.Resource) {
	for range n {
		node := k.on(s.cloud.AddInstance(awssim.InstanceSpec{}))
		if k.create != nil {
			node = node.With(k.idInput, k.create(s.cloud))
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// shiftsList has a list gain and lose a node, by turns at the front and in the middle.
func (s *scenario) shiftsList(k kind, nodes []harness.Resource) {
	s.Helper()
	extra, nodes := nodes[0], nodes[1:]
	s.up(list(nodes...))
	for shift := range *shifts {
		after, want := list(nodes...), k.remove
		if shift%2 == 0 {
			after, want = list(slices.Insert(slices.Clone(nodes), shift%4/2*len(nodes)/2, extra)...), k.add
		}
		o := s.up(after, eightWorkers)
		s.assertConverged(o, after)
		assert.Equalf(s, []string{want}, o.writes(), "shift %d", shift)
	}
}

func TestAListThatShiftsKeepsWhatItStillDeclares(t *testing.T) {
	all := cases{
		"Multi-Attach volumes": func(s *scenario) {
			var nodes []harness.Resource
			// A volume takes 16 instances at most.
			for _, node := range s.nodes(volumes, 13) {
				nodes = append(nodes, node.With("volumeId", awssim.VolumeMultiAttach))
			}
			s.shiftsList(volumes, nodes)
		},
	}
	all.each(allKinds, "of twenty", func(s *scenario, k kind) { s.shiftsList(k, s.nodes(k, 21)) })
	together(t, all)
}

func TestAListThatShiftsWithDeleteBeforeReplaceKeepsWhatItStillDeclares(t *testing.T) {
	all := cases{}
	all.each(allKinds, "", func(s *scenario, k kind) {
		n := s.nodes(k, 6)
		s.up(list(n...))
		o := s.attemptFails("up", withOption(list(n[1:]...), "deleteBeforeReplace", true), "--parallel=4")
		s.assertSays(o.Errors(), "Remove deleteBeforeReplace")
		assert.Empty(s, o.writes())
		assert.Equal(s, []string{k.remove}, s.attaches(list(n[1:]...)).writes())
	})
	together(t, all)
}

func TestAttachmentsTakeEachOthersPlaces(t *testing.T) {
	all := cases{}
	all.each(allKinds, "a list rotates, and nothing is written", func(s *scenario, k kind) {
		n := s.nodes(k, 3)
		s.up(list(n...))
		assert.Empty(s, s.attaches(list(n[1], n[2], n[0])).writes())
	})
	all.each(attachments, "three devices rotate among their instances", func(s *scenario, k kind) {
		n := s.nodes(k, 3)
		s.up(list(n...))
		onto := func(i, j int) harness.Resource { return n[i].With("instanceId", n[j].Properties["instanceId"]) }
		s.attaches(list(onto(0, 1), onto(1, 2), onto(2, 0)))
	})
	all.each(attachments, "two devices of two providers swap", func(s *scenario, k kind) {
		on := func(first, second string) harness.Program {
			return plus(s.underProvider(only(k.on(first)), nil), "other", k.at(k.other, second, 0))
		}
		s.up(on(instanceA, instanceB))
		s.attaches(on(instanceB, instanceA))
	})
	for name, by := range map[string]int{"up": 1, "down": -1} {
		all.each(attachments, "a chain moves "+name+" by one slot", func(s *scenario, k kind) {
			var before, after []harness.Resource
			for slot := 1; slot <= 4; slot++ {
				id := k.create(s.cloud)
				before, after = append(before, k.at(id, instanceA, slot)), append(after, k.at(id, instanceA, slot+by))
			}
			s.up(list(before...))
			s.attaches(list(after...))
		})
	}
	all.each(attachments, "a list whose slots go by the index gains a node at the front", func(s *scenario, k kind) {
		ids := []string{k.create(s.cloud), k.create(s.cloud), k.create(s.cloud), k.create(s.cloud)}
		bySlot := func(ids []string) harness.Program {
			var nodes []harness.Resource
			for slot, id := range ids {
				nodes = append(nodes, k.at(id, instanceA, slot))
			}
			return list(nodes...)
		}
		s.up(bySlot(ids[1:]))
		s.attaches(bySlot(ids))
	})

	// dropsFirst checks that a list can lose its first node while a new join needs a part of it.
	dropsFirst := func(s *scenario, k kind, then func(dropped harness.Resource, rest []harness.Resource) harness.Program) {
		s.Helper()
		n := s.nodes(k, 4)
		s.up(list(n...))
		assert.Equal(s, []string{k.remove, k.add}, s.attaches(then(n[0], n[1:])).writes())
	}
	all.each(attachments, "the last node takes the device that the list drops", func(s *scenario, k kind) {
		dropsFirst(s, k, func(dropped harness.Resource, rest []harness.Resource) harness.Program {
			return list(append(rest, dropped.With("instanceId", instanceB))...)
		})
	})
	all.each(attachments, "the last node takes the slot that the list drops", func(s *scenario, k kind) {
		dropsFirst(s, k, func(dropped harness.Resource, rest []harness.Resource) harness.Program {
			return list(append(rest, dropped.With(k.idInput, k.other))...)
		})
	})
	all.each(attachments, "a new resource takes the device that the list drops", func(s *scenario, k kind) {
		dropsFirst(s, k, func(dropped harness.Resource, rest []harness.Resource) harness.Program {
			return plus(list(rest...), "spare", dropped.With("instanceId", instanceB))
		})
	})
	together(t, all)
}
