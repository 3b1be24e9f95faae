package pace_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/awsattach/pulumi-awsattach/internal/pace"
)

const (
	roundTrip = 20 * time.Millisecond
	firstRate = 5
)

// drain sends each of n calls until the bucket takes it.
func drain(t *testing.T, pacer *pace.Pacer, bucket *rate.Limiter, n int) (seconds float64, throttled int) {
	began := time.Now()
	var refused atomic.Int64
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			for {
				done, err := pacer.Admit(t.Context(), false)
				if !assert.NoError(t, err) {
					return
				}
				taken := bucket.Allow()
				time.Sleep(roundTrip)
				if done(!taken); taken {
					return
				}
				refused.Add(1)
			}
		})
	}
	callers.Wait()
	return time.Since(began).Seconds(), int(refused.Load())
}

func TestThePacerFindsTheBucketsRate(t *testing.T) {
	for name, test := range map[string]struct{ burst, perSecond, calls int }{
		"default limits":               {50, 5, 200},
		"limits raised tenfold":        {500, 50, 2000},
		"a little over a raised burst": {500, 50, 750},
		"a bucket that others use":     {10, 3, 200},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				seconds, throttled := drain(t, pace.New(firstRate), rate.NewLimiter(rate.Limit(test.perSecond), test.burst), test.calls)
				floor := float64(test.calls-test.burst) / float64(test.perSecond)
				assert.Less(t, seconds, 1.1*floor)
				assert.Less(t, throttled, test.calls/8)
			})
		})
	}
}

func TestOnlyThrottlingSlowsCallsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seconds, _ := drain(t, pace.New(firstRate), rate.NewLimiter(rate.Inf, 0), 1000)
		assert.Less(t, seconds, 0.6)
	})
}

func TestARefilledBucketIsSpentAtOnceAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer, bucket := pace.New(firstRate), rate.NewLimiter(5, 50)
		drain(t, pacer, bucket, 100)
		time.Sleep(11 * time.Second)
		seconds, throttled := drain(t, pacer, bucket, 50)
		assert.Less(t, seconds, 0.2)
		assert.Zero(t, throttled)
	})
}

func TestACancelledCallerGivesUpItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer := pace.New(firstRate)
		done, err := pacer.Admit(t.Context(), false)
		require.NoError(t, err)
		done(true)

		ctx, cancel := context.WithTimeout(t.Context(), roundTrip)
		defer cancel()
		for range 2 { // one at the head of the queue, one behind it
			go func() {
				_, err := pacer.Admit(ctx, false)
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			}()
		}
		synctest.Wait()
		seconds, _ := drain(t, pacer, rate.NewLimiter(rate.Inf, 0), 1)
		assert.InDelta(t, 1.0/firstRate, seconds, 0.05)
	})
}

func TestACallPassesThePatientOnesAndStarvesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pacer, order := pace.New(firstRate), make(chan string, 40)
		throttle, err := pacer.Admit(t.Context(), false)
		require.NoError(t, err)
		throttle(true)
		var callers sync.WaitGroup
		for _, kind := range strings.Repeat("p", 4) + strings.Repeat("o", 12) {
			ctx := map[rune]context.Context{'p': pace.Patient(t.Context()), 'o': t.Context()}[kind]
			callers.Go(func() {
				done, _ := pacer.Admit(ctx, false)
				order <- string(kind)
				done(false)
			})
			synctest.Wait()
		}
		callers.Wait()
		close(order)
		var seen string
		for kind := range order {
			seen += kind
		}
		assert.Regexp(t, `^po{4,5}po{4,5}po{2,4}p$`, seen)
	})
}
