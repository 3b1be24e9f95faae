package fleet

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// defaultParallelism is the engine's on two cores.
const defaultParallelism = 8

// onPrimaries runs test on a stack whose volumes are attached to their primaries, far from AWS.
func onPrimaries(t *testing.T, guard workload.Guard, shape shape, test func(*testing.T, *stack)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newStack(t, shape)
		s.arrangeFailover(guard, shape.count, max(shape.disksPerHost, 1))
		s.sim.SetLatencies(awssim.Latencies{})
		s.parallelism = shape.count
		s.up()
		s.parallelism = shape.parallelism
		s.moveFarFromAWS()
		s.failover.TakeServiceChanges()
		test(t, s)
	})
}

func (s *stack) arrangeFailover(guard workload.Guard, count, perHost int) {
	s.failover = guard.ArrangeFailover(s.sim.Default(), count, perHost)
	s.declare(workload.Volume, s.failover.Primaries)
	for i, r := range s.resources {
		r.standby = properties(s.failover.Standbys[i])
	}
}

func (s *stack) moveFarFromAWS() {
	latencies := awssim.Realistic.Latencies
	latencies.Call = workload.RoundTrip
	s.sim.SetLatencies(latencies)
}

// planReplacement checks, diffs and checks again, as the engine does for a replacement.
func (s *stack) planReplacement(plugin p.Provider, r *declared) error {
	checked, err := plugin.Check(s.t.Context(), p.CheckRequest{Urn: r.urn, State: r.inputs, Inputs: r.standby})
	if err != nil {
		return err
	}
	diff, err := plugin.Diff(s.t.Context(), p.DiffRequest{
		ID: r.id, Urn: r.urn, State: r.state, OldInputs: r.inputs, Inputs: checked.Inputs,
	})
	if err != nil {
		return err
	}
	assert.True(s.t, diff.DeleteBeforeReplace)
	checked, err = plugin.Check(s.t.Context(), p.CheckRequest{Urn: r.urn, Inputs: r.standby})
	r.standby = checked.Inputs
	return err
}

func (s *stack) previewFailover() workload.Cost {
	cost := s.planAndRun(s.planReplacement, func(plugin p.Provider, r *declared) error {
		_, err := plugin.Create(s.t.Context(), p.CreateRequest{Urn: r.urn, Properties: r.standby, DryRun: true})
		return err
	})
	assert.Empty(s.t, s.sim.Writes())
	return cost
}

func (s *stack) replace(plugin p.Provider, r *declared) error {
	if err := s.delete(plugin, r); err != nil {
		return err
	}
	r.inputs = r.standby
	return s.create(plugin, r)
}

func (s *stack) failOver() workload.Cost {
	cost := s.planAndRun(s.planReplacement, s.replace)
	require.Equal(s.t, 2*len(s.resources), cost.Changes, "changes that AWS had finished by the end")
	return cost
}

func TestAFailoverAddsLittleToTheOutage(t *testing.T) {
	const seeds = 5
	for name, c := range map[string]struct {
		guard   workload.Guard
		disks   int
		seconds float64
	}{
		"unguarded":                {workload.Unguarded, 1, 0.75},
		"stop and start":           {workload.StopAndStart, 1, 2},
		"no option set":            {workload.Default, 1, 1.3},
		"with guest steps":         {workload.GuestSteps, 1, 1.3},
		"with mount":               {workload.Mounted, 1, 1.3},
		"eight mounts of one host": {workload.Mounted, 8, 2},
		"eight disks of one host":  {workload.GuestSteps, 8, 2},
	} {
		t.Run(name, func(t *testing.T) {
			var total float64
			for seed := uint64(1); seed <= seeds; seed++ {
				onPrimaries(t, c.guard, shape{count: c.disks, disksPerHost: c.disks, parallelism: c.disks, seed: seed}, func(t *testing.T, s *stack) {
					outage := s.failOver().Outage
					assert.Greater(t, outage, workload.RoundTrip.Seconds(), "less than any provider needs")
					total += outage
					if stops, starts := s.failover.TakeServiceChanges(); c.guard == workload.Mounted {
						assert.Equal(t, []int{1, 1}, []int{stops, starts}, "the service's stops and starts")
					}
					if c.guard != workload.Unguarded {
						assert.Empty(t, s.sim.Default().UncleanDetaches())
					}
				})
			}
			t.Logf("%.2f s over the floor", total/seeds)
			assert.LessOrEqual(t, total/seeds, c.seconds)
		})
	}
}

func TestThePreviewOfAFailoverSharesItsReads(t *testing.T) {
	atDefaults := shape{count: 100, parallelism: defaultParallelism}
	onPrimaries(t, workload.Default, atDefaults, func(t *testing.T, s *stack) {
		cost := s.previewFailover()
		assert.LessOrEqual(t, cost.RoundTrips()/100, 0.3)
		assert.LessOrEqual(t, cost.Calls, 30)
	})
}

func TestThePreviewDoesNotListAllOfALargeAccount(t *testing.T) {
	crowded := shape{count: 100, parallelism: defaultParallelism, otherVolumes: workload.OtherVolumes}
	onPrimaries(t, workload.Unguarded, crowded, func(t *testing.T, s *stack) {
		cost := s.previewFailover()
		assert.LessOrEqual(t, cost.Listings, 10)
		assert.LessOrEqual(t, cost.RoundTrips()/100, 1.2, "a read of each volume, and the pages")
	})
}

func TestAFleetFailsOverCloseToTheFloor(t *testing.T) {
	onPrimaries(t, workload.Unguarded, shape{count: 100, parallelism: 100}, func(t *testing.T, s *stack) {
		cost := s.failOver()
		assert.InDelta(t, 34, cost.Floor, 0.5)
		assert.LessOrEqual(t, cost.Span/cost.Floor, 1.15)
		assert.LessOrEqual(t, cost.Calls, 6*100)
		assert.Less(t, cost.ThrottledShare(), 0.1)
	})
}

func TestAGuardedFleetFailsOverCloseToTheFloor(t *testing.T) {
	onPrimaries(t, workload.GuestSteps, shape{count: 100, parallelism: 100}, func(t *testing.T, s *stack) {
		cost := s.failOver()
		assert.InDelta(t, 42.4, cost.Floor, 0.5)
		assert.LessOrEqual(t, cost.Span/cost.Floor, 1.15, "it varies with the volume that happens to go last")
		assert.Less(t, cost.WorstOutage, 3.5, "down and waiting for its turn")
		assert.Empty(t, s.sim.Default().UncleanDetaches())
	})
}

// The tests of large fleets take a minute, so `make test-sweep` runs them.

func TestALargeFleetUsesRaisedLimits(t *testing.T) {
	raised := shape{count: 200, disksPerHost: 4, parallelism: 200, raisedLimits: 10}
	onPrimaries(t, workload.GuestSteps, raised, func(t *testing.T, s *stack) {
		assert.Less(t, s.failOver().Span, 40.0, "one host at a time would take a minute")
	})
}

func TestALargeFleetLeavesNoServiceStoppedWaitingForAToken(t *testing.T) {
	onPrimaries(t, workload.Mounted, shape{count: 100, parallelism: 100}, func(t *testing.T, s *stack) {
		refresh := s.refresh()
		assert.InDelta(t, 10.2, refresh.Floor, 0.1, "one script for each host")
		assert.LessOrEqual(t, refresh.Span/refresh.Floor, 1.2)

		cost := s.failOver()
		assert.Less(t, cost.WorstOutage, 3.0)
		assert.LessOrEqual(t, cost.Span/cost.Floor, 1.22)
	})
}

func TestALargeFleetCostsAtMostElevenTimesTheCallsOfATenth(t *testing.T) {
	var calls [][]float64
	for _, count := range []int{50, 500} {
		synctest.Test(t, func(t *testing.T) {
			s := newStack(t, shape{count: count, parallelism: min(count, 200)})
			s.arrangeFailover(workload.Mounted, count, 1)
			s.moveFarFromAWS()
			calls = append(calls, []float64{float64(s.up().Calls), float64(s.failOver().Calls), float64(s.destroy().Calls)})
		})
	}
	for i, name := range []string{"create", "failover", "destroy"} {
		t.Logf("%s: %.1f times", name, calls[1][i]/calls[0][i])
		assert.LessOrEqual(t, calls[1][i]/calls[0][i], 11.0, name)
	}
}

func TestADeadAgentHoldsUpNoOtherHost(t *testing.T) {
	for _, guard := range []workload.Guard{workload.GuestSteps, workload.Mounted} {
		onPrimaries(t, guard, shape{count: 10, parallelism: 10}, func(t *testing.T, s *stack) {
			cloud, dead := s.sim.Default(), s.resources[0]
			cloud.SetAgent(dead.standby.Get("instanceId").AsString(), awssim.AgentUnresponsive)
			cost := s.planAndRun(s.planReplacement, func(plugin p.Provider, r *declared) error {
				if r != dead {
					return s.replace(plugin, r)
				}
				assert.ErrorContains(t, s.delete(plugin, r), "did not answer")
				return nil
			})
			assert.Equal(t, 2*9, cost.Changes)
			assert.Empty(t, cloud.ForcedDetaches())
		})
	}
}

func TestARefreshGivesDeadAgentsTenSecondsInAll(t *testing.T) {
	onPrimaries(t, workload.Mounted, shape{count: 16, disksPerHost: 2, parallelism: 16}, func(t *testing.T, s *stack) {
		for _, r := range s.resources {
			s.sim.Default().SetAgent(r.inputs.Get("instanceId").AsString(), awssim.AgentUnresponsive)
		}
		assert.Less(t, s.refresh().Span, 10.0)
	})
}

func TestDisksWaitTogetherForAServiceThatIsSlowToStop(t *testing.T) {
	onPrimaries(t, workload.Mounted, shape{count: 2, disksPerHost: 2, parallelism: 2}, func(t *testing.T, s *stack) {
		s.failover.Guests[0].Systemd().OnService(func(context.Context, string, string) error {
			time.Sleep(90 * time.Second)
			return nil
		})
		assert.InDelta(t, 90, s.failOver().Outage, 5)
		assert.Empty(t, s.sim.Default().UncleanDetaches())
	})
}

// The simulator refuses a script past 97 KB, and cuts a result at 24,000 characters.
func TestAsManyDisksAsAHostTakesMoveWithManyServicesAndLongCommands(t *testing.T) {
	const disks = 27
	var services []property.Value
	for i := range 14 {
		services = append(services, property.New(fmt.Sprint("a-service-with-a-long-name-", i)))
	}
	crowd := func(s *stack, inputs property.Map) property.Map {
		s.sim.Default().SetLimits(inputs.Get("instanceId").AsString(), 1+disks, 1)
		command := property.New("#" + strings.Repeat("long ", 6000))
		return inputs.Delete("device").Set("commandBeforeDetaching", command).Set("commandAfterAttaching", command).
			Set("mount", property.New(inputs.Get("mount").AsMap().Set("services", property.New(services))))
	}
	synctest.Test(t, func(t *testing.T) {
		s := newStack(t, shape{count: disks, parallelism: disks})
		s.arrangeFailover(workload.Mounted, disks, disks)
		for _, r := range s.resources {
			r.inputs, r.standby = crowd(s, r.inputs), crowd(s, r.standby)
		}
		s.up()
		s.failover.TakeServiceChanges()
		s.failOver()
		stops, starts := s.failover.TakeServiceChanges()
		assert.Equal(t, []int{len(services), len(services)}, []int{stops, starts})
		assert.Len(t, s.failover.Guests[1].Commands(), disks)
	})
}
