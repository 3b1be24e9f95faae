package awssim

import "time"

// Options tune a Sim. The zero value is instant and unthrottled.
type Options struct {
	Latencies Latencies
	// Seed picks the spread of latencies and the calls that ThrottleFraction hits.
	Seed uint64
	// RateLimit scales the token buckets: 0 turns them off, 1 is AWS's
	// defaults, 10 is an account whose limits were raised tenfold.
	RateLimit float64
	// PageSize, if set, caps every page below what the caller asked for.
	PageSize int
	// EmptyPages puts an empty page, with a token, before every page of results.
	EmptyPages bool
	// SessionLifetime, if set, replaces the duration that AssumeRole was asked for.
	SessionLifetime time.Duration
	// ClockSkew is how far AWS's clock is ahead of the caller's. It shows in the Date header,
	// in the dates of sessions and operations, and in the refusal of calls that are signed with the wrong time.
	ClockSkew time.Duration
}

// Latencies say how long AWS takes.
type Latencies struct {
	VolumeAttach, VolumeDetach       time.Duration
	InterfaceAttach, InterfaceDetach time.Duration
	// Operation is the time from submitting a Cloud Map operation to its result.
	Operation                   time.Duration
	InstanceStop, InstanceStart time.Duration
	// HealthCheck is the time until Cloud Map shows a change of health.
	HealthCheck time.Duration
	// Command is the time from SendCommand until the guest gets the script.
	Command time.Duration
	// Call is the round trip of every call, half before its effect and half after.
	Call time.Duration
	// Spread varies all but the last three by up to this fraction either way. The draw
	// depends on the seed and the resource, not on the order of calls, so two
	// clients that do the same work meet the same latencies.
	Spread float64
}

// Realistic holds the latencies that users report from AWS, and its default rate limits.
var Realistic = Options{
	Latencies: Latencies{
		VolumeAttach:    4 * time.Second,
		VolumeDetach:    8 * time.Second,
		InterfaceAttach: 2 * time.Second,
		InterfaceDetach: 6 * time.Second,
		Operation:       3 * time.Second,
		InstanceStop:    30 * time.Second,
		InstanceStart:   15 * time.Second,
		HealthCheck:     30 * time.Second,
		Call:            20 * time.Millisecond,
		Spread:          0.25,
	},
	RateLimit: 1,
}

// Configure changes the options. Changes under way keep their latency.
func (s *Sim) Configure(change func(*Options)) {
	defer s.enter()()
	change(&s.options)
}

// SetLatencies replaces the latencies. Changes under way keep theirs.
func (s *Sim) SetLatencies(latencies Latencies) {
	s.Configure(func(o *Options) { o.Latencies = latencies })
}

// SetLatency makes every later change of one volume, interface, instance or
// Cloud Map service take exactly this long.
func (r *Region) SetLatency(id string, latency time.Duration) {
	defer r.sim.enter()()
	r.latencies[id] = latency
}
