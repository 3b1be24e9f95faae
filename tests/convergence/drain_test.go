package convergence

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var draining = web.with("drainSeconds", 900)

const drain = 900 * time.Second // longer than the default deadline

// assertDrained checks that a drain has just ended. An operation takes about 3 s.
func (s *stack) assertDrained() {
	s.t.Helper()
	removals := s.sim.Calls("DeregisterInstance")
	require.NotEmpty(s.t, removals)
	assert.WithinRange(s.t, time.Now(),
		removals[len(removals)-1].Start.Add(drain+2*time.Second), removals[0].Start.Add(drain+15*time.Second))
}

func TestADrainIsNoPartOfTheDeletesDeadline(t *testing.T) {
	for _, timeout := range []float64{0, 20} {
		onFakeClock(t, fmt.Sprint("customTimeouts of ", timeout), func(t *testing.T, s *stack) {
			s.timeout = timeout
			require.NoError(t, s.up(program{"it": draining}))
			require.NoError(t, s.destroy())
			s.assertDrained()
		})
	}
}

func TestAnInterruptedDrainIsFinishedByTheNextRun(t *testing.T) {
	for name, interrupt := range map[string]func(*stack){"cancelled": (*stack).cancel, "killed": (*stack).kill} {
		onFakeClock(t, name+" after the deadline, and refreshed", func(t *testing.T, s *stack) {
			require.NoError(t, s.up(program{"it": draining}))
			start := time.Now()
			time.AfterFunc(11*time.Minute, func() { interrupt(s) })
			require.Error(t, s.destroy())
			assert.Equal(t, 11*time.Minute, time.Since(start))

			require.NoError(t, s.refresh())
			require.Len(t, s.records, 1)
			require.NoError(t, s.destroy())
			s.assertDrained()
		})
	}
}

func TestARefreshKeepsARegistrationThatHasLeftOnlyWhileItDrains(t *testing.T) {
	onFakeClock(t, "registration", func(t *testing.T, s *stack) {
		declared := program{"it": draining}
		leave := func(since time.Duration) {
			s.cloud.BeginDeregister(draining.join().device, draining.join().instance)
			time.Sleep(since)
			require.NoError(t, s.refresh())
		}
		require.NoError(t, s.up(declared))
		leave(time.Minute)
		require.Len(t, s.records, 1)
		require.NoError(t, s.up(declared))
		s.requireCloudIs(declared, nil)

		leave(drain + time.Minute)
		assert.Empty(t, s.records)
	})
}

func TestAReplacementTakesTheLongerDrain(t *testing.T) {
	for name, c := range map[string]struct{ old, next declaration }{"new": {web, draining}, "old": {draining, web}} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			require.NoError(t, s.up(program{"it": c.old}))
			require.NoError(t, s.up(program{"it": c.next.with("instanceId", "successor")}))
			s.assertDrained()
		})
	}
}

func TestFiftyRegistrationsDrainSideBySide(t *testing.T) {
	onFakeClock(t, "registrations", func(t *testing.T, s *stack) {
		s.parallel = 50
		fleet := program{}
		for i := range 50 {
			fleet[fmt.Sprint("web-", i)] = draining.with("instanceId", fmt.Sprint("web-", i))
		}
		require.NoError(t, s.up(fleet))
		require.NoError(t, s.destroy())
		s.assertDrained()
	})
}

func TestARegistrationThatStaysDeclaredIsNotDrained(t *testing.T) {
	onFakeClock(t, "a rename", func(t *testing.T, s *stack) {
		require.NoError(t, s.up(program{"old": draining}))
		start := time.Now()
		require.NoError(t, s.up(program{"new": draining}))
		assert.Less(t, time.Since(start), time.Minute)
		assert.Empty(t, s.removals())
	})
}

func serving(attributes ...string) declaration {
	given := map[string]any{}
	for i := 0; i < len(attributes); i += 2 {
		given[attributes[i]] = attributes[i+1]
	}
	return draining.with("attributes", given)
}

func TestOnlyAChangeThatDropsAnAddressIsDrained(t *testing.T) {
	const ip, port = "AWS_INSTANCE_IPV4", "AWS_INSTANCE_PORT"
	old, moved := serving(ip, "10.0.0.1", port, "80"), serving(ip, "10.0.0.2", port, "80")
	for name, c := range map[string]struct {
		next program
		want time.Duration
	}{
		"the address":              {program{"it": moved}, drain},
		"the port":                 {program{"it": serving(ip, "10.0.0.1", port, "81")}, drain},
		"the address and the name": {program{"renamed": moved}, drain},
		"the drain goes too":       {program{"it": moved.with("drainSeconds", 0)}, drain},
		"the drain grows too":      {program{"it": moved.with("drainSeconds", 1800)}, 2 * drain},
		"a second address":         {program{"it": serving(ip, "10.0.0.1", port, "80", "AWS_INSTANCE_IPV6", "2001:db8::1")}, 0},
		"another attribute":        {program{"it": serving(ip, "10.0.0.1", port, "80", "role", "api")}, 0},
	} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			require.NoError(t, s.up(program{"it": old}))
			require.NoError(t, s.up(c.next))
			writes := s.sim.Calls("RegisterInstance")
			require.Len(t, writes, 2)
			assert.WithinRange(t, time.Now(), writes[1].Start.Add(c.want+2*time.Second), writes[1].Start.Add(c.want+15*time.Second))
			s.requireCloudIs(c.next, nil)
		})
	}
}

func TestAnInterruptedDrainOfAnOldAddressStartsOver(t *testing.T) {
	old, moved := program{"it": serving("AWS_INSTANCE_IPV4", "10.0.0.1")}, program{"it": serving("AWS_INSTANCE_IPV4", "10.0.0.2")}
	for name, interrupt := range map[string]func(*stack){"cancelled": (*stack).cancel, "killed": (*stack).kill} {
		for _, refreshes := range []bool{false, true} {
			onFakeClock(t, fmt.Sprint(name, " after the deadline, refreshed: ", refreshes), func(t *testing.T, s *stack) {
				require.NoError(t, s.up(old))
				start := time.Now()
				time.AfterFunc(11*time.Minute, func() { interrupt(s) })
				require.Error(t, s.up(moved))
				assert.Equal(t, 11*time.Minute, time.Since(start))
				if refreshes {
					require.NoError(t, s.refresh())
				}
				for _, want := range []time.Duration{drain, 0} {
					start = time.Now()
					require.NoError(t, s.up(moved))
					assert.WithinRange(t, time.Now(), start.Add(want), start.Add(want+15*time.Second))
				}
				assert.Len(t, s.sim.Calls("RegisterInstance"), 2)
			})
		}
	}
}
