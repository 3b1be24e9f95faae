// Package pace finds the rate that one of AWS's token buckets allows, and holds
// calls to it. It has no ceiling of its own: only throttling slows it down.
package pace

import (
	"context"
	"sync"
	"time"
)

const (
	// The calls in flight when a bucket runs dry are all throttled, so their
	// number starts small and grows by one for every few successes.
	firstWindow      = 8
	successesPerSlot = 8
	// After throttling the rate drops just under the measured one, then climbs
	// ever faster: slowly near the known limit, quickly if there is far more room.
	undershoot = 0.95
	climb      = 0.001
	// minRate keeps work moving when other tools drain the same bucket.
	minRate = 2.0
	// refilled is how long EC2's buckets take to fill up from empty.
	refilled = 10 * time.Second
	// perPatientCall is how many other calls may go for each patient one.
	perPatientCall = 5
)

type patientKey struct{}

// Patient marks calls that can wait while every service runs, such as a dry run. Others pass them in the queue.
func Patient(ctx context.Context) context.Context { return context.WithValue(ctx, patientKey{}, true) }

// A Pacer admits the calls of one action in one region, in order of arrival.
type Pacer struct {
	firstRate float64
	// A caller needs a place of its kind to get in line, and the turn to be sent. One that was throttled keeps its lead.
	places, patientPlaces, line, turn chan struct{}
	freed                             chan struct{}

	mu          sync.Mutex
	inFlight    int
	rate        float64 // calls a second; 0 until AWS throttles
	successes   int     // since emptyAt
	window      int
	emptyAt     time.Time
	throttlings int
	lastSent    time.Time
}

// New returns a Pacer that tries at least firstRate calls a second once it is throttled.
func New(firstRate float64) *Pacer {
	return &Pacer{
		firstRate: firstRate, window: firstWindow,
		places: make(chan struct{}, perPatientCall), patientPlaces: make(chan struct{}, 1),
		line: make(chan struct{}, 1), turn: make(chan struct{}, 1), freed: make(chan struct{}, 1),
	}
}

// Admit waits until a call may be sent. The caller reports its end to done.
func (p *Pacer) Admit(ctx context.Context, wasThrottled bool) (done func(throttled bool), err error) {
	queues := []chan struct{}{p.places, p.line, p.turn}
	switch {
	case ctx.Value(patientKey{}) != nil:
		queues[0] = p.patientPlaces
	case wasThrottled:
		queues = queues[2:]
	}
	for _, queue := range queues {
		select {
		case queue <- struct{}{}:
			defer func() { <-queue }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for ctx.Err() == nil {
		done, wait := p.tryAdmit()
		if done != nil {
			return done, nil
		}
		select {
		case <-time.After(wait):
		case <-p.freed:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (p *Pacer) tryAdmit() (done func(bool), wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inFlight >= p.window {
		return nil, refilled
	}
	if time.Since(p.lastSent) > refilled {
		// The bucket is full, as if it had been empty that long ago.
		p.rate, p.window, p.successes, p.emptyAt = 0, firstWindow, 0, time.Now().Add(-refilled)
	}
	if p.rate > 0 {
		if wait := time.Until(p.lastSent.Add(time.Duration(float64(time.Second) / p.rate))); wait > 0 {
			return nil, wait
		}
	}
	p.inFlight++
	p.lastSent = time.Now()
	throttlings := p.throttlings
	return func(throttled bool) { p.finish(throttled, throttlings) }, 0
}

func (p *Pacer) finish(throttled bool, throttlingsAtSend int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
	switch {
	case throttlingsAtSend != p.throttlings:
		// Sent before the last slowdown, so it says nothing about the new rate.
	case throttled:
		p.slowDown()
	default:
		p.successes++
		if p.successes%successesPerSlot == 0 {
			p.window++
		}
		p.rate *= 1 + climb*float64(p.successes)
	}
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

// slowDown measures the refill rate: the bucket was empty at emptyAt and is
// empty now, so the successes in between are what it gave.
func (p *Pacer) slowDown() {
	measured := float64(p.successes) / max(time.Since(p.emptyAt).Seconds(), 1e-3)
	if p.rate == 0 {
		p.rate = max(measured, p.firstRate) * undershoot
	} else {
		p.rate = max(min(measured, p.rate)*undershoot, minRate)
	}
	p.emptyAt, p.successes, p.window = time.Now(), 0, firstWindow
	p.throttlings++
}
