package watch_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

func TestALongWaitBacksOffUntilItIsRestarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var poll watch.Poll
		assert.Zero(t, poll.Next())
		assert.Equal(t, 300*time.Millisecond, poll.Next())
		time.Sleep(time.Minute)
		assert.Equal(t, 2*time.Second, poll.Next())
		time.Sleep(time.Hour)
		assert.Equal(t, 5*time.Second, poll.Next())
		poll.Restart()
		assert.Equal(t, 300*time.Millisecond, poll.Next())
	})
}

func TestOneReadConfirmsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var poll watch.Poll
		poll.Restart()
		assert.True(t, poll.Saw("attached"))
		time.Sleep(time.Hour)
		assert.False(t, poll.Confirmed(0))
		assert.False(t, poll.Confirmed(watch.Settle))
		assert.Zero(t, poll.Next(), "the second read comes at once, though a longer proof was asked for too")
		assert.False(t, poll.Saw("attached"))
		assert.True(t, poll.Confirmed(0))
	})
}

func TestAReadThatDisagreesStartsTheProofAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var poll watch.Poll
		poll.Saw("gone")
		time.Sleep(watch.Settle)
		poll.Saw("attached")
		poll.Saw("gone")
		poll.Saw("gone")
		assert.False(t, poll.Confirmed(watch.Settle))
		time.Sleep(watch.Settle)
		poll.Saw("gone")
		assert.True(t, poll.Confirmed(watch.Settle))
	})
}

func TestFind(t *testing.T) {
	thing, denied := new(1), errors.New("denied")
	for name, test := range map[string]struct {
		from, took time.Duration
		found      *int
		err        error
	}{
		"believes the first sighting":    {found: thing},
		"outlasts stale reads":           {from: 900 * time.Millisecond, found: thing, took: 900 * time.Millisecond},
		"takes the whole span for none":  {took: watch.Settle},
		"never takes a failure for none": {err: denied},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				found, err := watch.Find(watch.Settle, func(within time.Duration) (*int, error) {
					if time.Sleep(within); time.Since(began) < test.from {
						return nil, nil
					}
					return test.found, test.err
				})
				assert.Equal(t, test.found, found)
				assert.Equal(t, test.err, err)
				assert.Equal(t, test.took, time.Since(began))
			})
		})
	}
}

func TestTheMoreWaitInARotaTheLessOftenEachChecks(t *testing.T) {
	for waiters, most := range map[int]int{1: 34, 15: 200, 50: 450} {
		synctest.Test(t, func(t *testing.T) {
			var poller watch.SharedPoller
			var checks atomic.Int64
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			together(waiters, func(int) {
				err := poller.Until(ctx, func() (bool, error) { return checks.Add(1) == 0, nil })
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			})
			assert.LessOrEqual(t, int(checks.Load()), most, "%d waiters", waiters)
		})
	}
}
