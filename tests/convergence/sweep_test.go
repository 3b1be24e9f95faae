package convergence

import (
	"cmp"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// A transition takes a stack from one program to another.
type transition struct {
	from, to program
	replace  []string
	arrange  func(*stack)
	// keeps is set when the join is the same before and after, so that nothing may be removed.
	keeps bool
}

func transitions() map[string]transition {
	one := func(d declaration) program { return program{"it": d} }
	mount := func(s *stack) { s.cloud.Mount(awssim.VolumeA, awssim.InstanceA) }
	mountOnXen := func(s *stack) { s.cloud.SetXen(awssim.InstanceA); mount(s) }
	xen := func(s *stack) { s.cloud.SetXen(awssim.InstanceA); s.cloud.SetXen(awssim.InstanceB) }
	stickMounted := func(s *stack) { mount(s); s.cloud.SetStuckDetach(awssim.VolumeA, true) }
	stick := func(s *stack) { s.cloud.SetStuckDetach(awssim.InterfaceA, true) }
	restored := stopping.with("volumeId", awssim.VolumeB)
	mounted := volume.with("mount", props{"path": "/data", "fileSystem": "xfs", "services": []any{"db"}})
	all := map[string]transition{
		"volume/delete with a stop":   {from: one(stopping), arrange: mount},
		"volume/replace with a stop":  {from: one(stopping), to: one(restored), arrange: mountOnXen},
		"volume/delete with force":    {from: one(volume), arrange: stickMounted},
		"interface/delete with force": {from: one(nic), arrange: stick},

		"guest/create":        {to: one(guarded), keeps: true},
		"guest/delete on Xen": {from: one(guarded), arrange: xen},
		"mount/create":        {to: one(mounted), keeps: true},
		"mount/fail over":     {from: one(mounted), to: one(mounted.with("instanceId", awssim.InstanceB))},
		"guest/fail over":     {from: one(guarded), to: one(guarded.with("instanceId", awssim.InstanceB))},
	}
	for name, versions := range map[string]struct{ first, updated, replaced declaration }{
		"volume":       {volume, volume.with("deleteOnTermination", true), volume.with("instanceId", awssim.InstanceB)},
		"interface":    {nic, nic.with("deleteOnTermination", true), nic.with("instanceId", awssim.InstanceB)},
		"registration": {web, web.with("attributes", props{"stage": "green"}), web.with("instanceId", "web-2")},
	} {
		all[name+"/create"] = transition{to: one(versions.updated), keeps: true}
		all[name+"/update"] = transition{from: one(versions.first), to: one(versions.updated), keeps: true}
		all[name+"/replace"] = transition{from: one(versions.first), to: one(versions.replaced)}
		all[name+"/delete"] = transition{from: one(versions.first)}
		all[name+"/rename"] = transition{from: one(versions.first), to: program{"renamed": versions.first}, keeps: true}
		all[name+"/forced replace"] = transition{
			from: one(versions.first), to: one(versions.first), replace: []string{"it"}, keeps: true,
		}
	}
	all["volume/delete"] = transition{from: one(volume), arrange: mount}
	return all
}

// A mishap strikes one call. Those that the SDK's retry would hide are also run without retries.
type mishap struct {
	fault     func(*stack) awssim.Fault
	noRetries bool
	// harmless mishaps must not even fail the run; after fatal ones the engine has recorded nothing.
	harmless, fatal bool
}

func mishaps() map[string]mishap {
	lost := func(*stack) awssim.Fault { return awssim.Fault{LoseReply: true} }
	failed := func(*stack) awssim.Fault {
		return awssim.Fault{Error: &awssim.Error{Code: "InternalError", Status: 500}}
	}
	stale := func(*stack) awssim.Fault { return awssim.Fault{StaleChanges: 2} }
	cancel := func(s *stack) awssim.Fault { return awssim.Fault{After: s.cancel} }
	kill := func(s *stack) awssim.Fault { return awssim.Fault{After: s.kill} }
	return map[string]mishap{
		"lost reply":             {fault: lost, harmless: true},
		"lost reply, no retries": {fault: lost, noRetries: true},
		"500":                    {fault: failed, harmless: true},
		"500, no retries":        {fault: failed, noRetries: true},
		"stale read":             {fault: stale, harmless: true},
		"cancel":                 {fault: cancel},
		"kill":                   {fault: kill, fatal: true},
	}
}

func TestEveryOperationConvergesAfterAMishapAtAnyCall(t *testing.T) {
	for name, change := range transitions() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			points := countCalls(t, change)
			require.Positive(t, points)
			runs := 0
			for mishapName, mishap := range mishaps() {
				for call := 1; call <= points; call++ {
					label := fmt.Sprintf("%s at call %d", mishapName, call)
					strike(t, label, change, mishap, call, func(s *stack, foreign joins) {
						require.NoError(s.t, s.up(change.to))
						s.requireCloudIs(change.to, foreign)
						if change.keeps {
							require.Empty(s.t, s.removals())
						}
						s.requireMounted(change.to)
						s.requireSettled(change.to)
					})
					runs++
					if mishap.fatal || mishap.harmless || change.to == nil {
						continue
					}
					// What was begun is recorded, and survives a refresh, so a destroy finds it.
					strike(t, label+", then destroy", change, mishap, call, func(s *stack, foreign joins) {
						if call%2 == 0 {
							require.NoError(s.t, s.refresh())
						}
						require.NoError(s.t, s.destroy())
						s.requireCloudIs(nil, foreign)
					})
					runs++
				}
			}
			t.Logf("%d interruption points, %d runs", points, runs)
		})
	}
}

// prepare brings a new stack to the start of a transition, with short latencies.
func prepare(t *testing.T, change transition) (s *stack, foreign joins) {
	s = newStack(t, 1)
	s.sim.SetLatencies(awssim.Latencies{Call: 20 * time.Millisecond})
	subject := cmp.Or(change.from["it"].kind, change.to["it"].kind)
	s.addNeighbours(subject, awssim.InstanceA, awssim.InstanceB)
	foreign = s.joins()
	s.installGuest(awssim.InstanceA, 200*time.Millisecond)
	s.installGuest(awssim.InstanceB, 200*time.Millisecond)
	require.NoError(t, s.up(change.from))
	const twoPolls = 500 * time.Millisecond
	s.sim.SetLatencies(awssim.Latencies{
		VolumeAttach: twoPolls, VolumeDetach: twoPolls, InterfaceAttach: twoPolls, InterfaceDetach: twoPolls,
		Operation: twoPolls, InstanceStop: twoPolls, InstanceStart: twoPolls, Call: 100 * time.Millisecond,
	})
	if change.arrange != nil {
		change.arrange(s)
	}
	time.Sleep(time.Minute)
	s.sim.ResetCalls()
	return s, foreign
}

func countCalls(t *testing.T, change transition) (calls int) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := prepare(t, change)
		require.NoError(t, s.up(change.to, change.replace...))
		calls = len(s.sim.Calls())
	})
	return calls
}

func strike(t *testing.T, label string, change transition, mishap mishap, call int, then func(*stack, joins)) {
	synctest.Test(t, func(t *testing.T) {
		defer func() {
			if t.Failed() {
				t.Log(label)
			}
		}()
		s, foreign := prepare(t, change)
		if mishap.noRetries {
			s.config["maxRetries"] = 0
		}
		seen := 0
		remove := s.sim.Intercept(func(awssim.Call) awssim.Fault {
			if seen++; seen == call {
				return mishap.fault(s)
			}
			return awssim.Fault{}
		})
		before := s.joins()
		err := s.up(change.to, change.replace...)
		remove()
		s.current.Load().assertLossesAreTold(before)
		// Polls that run side by side can share a read, so a run may have one call fewer than was counted.
		require.GreaterOrEqual(t, seen, call-1, "the mishap never struck")
		if mishap.harmless {
			require.NoError(t, err)
			s.requireCloudIs(change.to, foreign)
			s.requireMounted(change.to)
			require.Equal(t, awssim.Running, s.cloud.InstanceState(awssim.InstanceA))
		}
		then(s, foreign)
		s.requireNoHarm(false)
	})
}
