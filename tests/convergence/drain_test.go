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
