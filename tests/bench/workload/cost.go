package workload

import (
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// Cost is what AWS saw of one command. Times are in seconds.
type Cost struct {
	Calls     int
	Throttled int
	ByAction  map[string]int
	// Listings counts the calls that asked for volumes without naming them.
	Listings int `json:",omitempty"`
	// Changes counts what AWS attached, detached, registered or deregistered.
	Changes int
	// Span runs from the start of the first call to the end of the last.
	Span float64
	// Notice runs from the end of AWS's last change to the end of the last call.
	Notice float64
	// Floor is the time that the mean latency, the write buckets and the parallelism force.
	Floor float64
	// Downtime is a failover's outage, and Outage what that adds to the time of AWS and the scripts.
	Downtime, Outage float64 `json:",omitempty"`
	// WorstOutage is the most that any one host's outage adds to the time of AWS and its scripts.
	WorstOutage float64 `json:",omitempty"`
}

// Measure returns the cost of all that sim has logged. RateLimit is as in [awssim.Options].
func Measure(sim *awssim.Sim, rateLimit float64, parallelism int) Cost {
	calls, changes := sim.Calls(), sim.Transitions()
	cost := Cost{Calls: len(calls), ByAction: map[string]int{}}
	var last time.Time
	dryRuns := map[string]int{}
	for _, call := range calls {
		cost.ByAction[call.Action]++
		switch {
		case call.Throttled:
			cost.Throttled++
		case call.DryRun:
			dryRuns[call.Action]++
		case isListing(call):
			cost.Listings++
		}
		if call.End.After(last) {
			last = call.End
			cost.Span = last.Sub(calls[0].Start).Seconds()
		}
	}

	var joins, removals phase
	for _, change := range changes {
		switch change.Kind {
		case awssim.VolumeAttached, awssim.InterfaceAttached, awssim.Registered:
			joins.add(change)
		case awssim.VolumeDetached, awssim.InterfaceDetached, awssim.Deregistered:
			removals.add(change)
		}
	}
	if len(calls) == 0 {
		return cost
	}
	scripts := stepsSince(sim.Default(), calls[0].Start)
	if cost.Changes = joins.count + removals.count; cost.Changes == 0 {
		cost.Floor = queueTime(scripts.needed(), rateLimit) + float64(min(scripts.needed(), 1))*scriptTime.Seconds()
		return cost
	}
	cost.Notice = last.Sub(changes[len(changes)-1].End).Seconds()
	// A dry run spends a token of its action's bucket. The floor allows one for each attach and each detach.
	queue := func(p phase, action string) float64 {
		return queueTime(p.count+min(dryRuns[action], p.count), rateLimit)
	}
	move := removals.mean() + joins.mean() + scripts.seconds()
	cost.Floor = max(
		queueTime(joins.count, rateLimit)+move,
		queue(removals, "DetachVolume")+move,
		queue(joins, "AttachVolume")+joins.mean(),
		queueTime(scripts.needed(), rateLimit),
		(joins.seconds+removals.seconds)/float64(parallelism),
	)
	if joins.count == removals.count {
		downtime, floor := outage(calls, changes, scripts)
		cost.Downtime, cost.Outage, cost.WorstOutage = downtime, downtime-floor, worstOutage(changes, scripts)
	}
	return cost
}

// isListing tells whether a call asks for volumes without naming them.
func isListing(call awssim.Call) bool {
	return call.Action == "DescribeVolumes" && !call.Mentions("volume-id") && call.Params["VolumeId.1"] == ""
}

// A phase adds up the changes in one direction.
type phase struct {
	count   int
	seconds float64
}

func (p *phase) add(change awssim.Transition) {
	p.count++
	p.seconds += change.End.Sub(change.Start).Seconds()
}

func (p *phase) mean() float64 { return p.seconds / float64(max(p.count, 1)) }

// queueTime returns how long the last of so many writes of one action waits for its token.
func queueTime(writes int, rateLimit float64) float64 {
	// SendCommand and all six actions that make or end a join have a bucket of this size.
	bucket := awssim.DefaultRateLimit(awssim.Call{Service: awssim.EC2, Action: "AttachVolume"})
	return max(float64(writes)-bucket.Burst*rateLimit, 0) / (bucket.PerSecond * rateLimit)
}

// ThrottledShare returns the fraction of calls that were throttled.
func (c Cost) ThrottledShare() float64 {
	return float64(c.Throttled) / float64(max(c.Calls, 1))
}

// RoundTrips returns the span in units of [RoundTrip], so that pauses between calls count too.
func (c Cost) RoundTrips() float64 { return c.Span / RoundTrip.Seconds() }
