package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// steps are the scripts of one command that did a guest's work, which a standby's proof does not.
type steps struct{ ahead, before, after []awssim.Command }

func stepsSince(cloud *awssim.Region, began time.Time) (s steps) {
	for _, command := range cloud.Commands() {
		switch {
		case command.Sent.Before(began):
		case strings.Contains(command.Comment, "before-detaching"):
			s.before = append(s.before, command)
		case strings.Contains(command.Comment, "after-attaching"):
			s.after = append(s.after, command)
		case strings.HasSuffix(command.Comment, "look"), strings.HasSuffix(command.Comment, "prepare"):
			s.ahead = append(s.ahead, command)
		}
	}
	return s
}

// needed counts each kind of script once for a host, however often it was sent.
func (s steps) needed() int {
	kinds := map[string]bool{}
	for _, command := range slices.Concat(s.ahead, s.before, s.after) {
		kinds[command.InstanceID+strings.Fields(command.Comment)[1]] = true
	}
	return len(kinds)
}

// worstOutage returns the most seconds that a volume took from the start of its release to the end of its arrival,
// beyond its detach, its attach and those two scripts.
func worstOutage(changes []awssim.Transition, scripts steps) (worst float64) {
	stopped, started, beyond := map[string]time.Time{}, map[string]time.Time{}, map[string]time.Duration{}
	for _, command := range slices.Backward(scripts.before) {
		stopped[command.InstanceID] = command.Started
	}
	for _, command := range scripts.after {
		started[command.InstanceID] = command.Ended
	}
	for _, change := range changes {
		switch {
		case change.Kind == awssim.VolumeDetached && !stopped[change.InstanceID].IsZero():
			beyond[change.ID] += change.Start.Sub(stopped[change.InstanceID]) - scriptTime
		case change.Kind == awssim.VolumeAttached && !started[change.InstanceID].IsZero():
			detach := changes[slices.IndexFunc(changes, func(c awssim.Transition) bool { return c.ID == change.ID })]
			beyond[change.ID] += change.Start.Sub(detach.End) + started[change.InstanceID].Sub(change.End) - scriptTime
			worst = max(worst, beyond[change.ID].Seconds())
		}
	}
	return worst
}

// seconds returns how long the scripts that one device needs take.
func (s steps) seconds() float64 {
	return float64(min(len(s.before), 1)+min(len(s.after), 1)) * scriptTime.Seconds()
}

// outage returns the seconds from the first script or write that touches an old host until all has
// arrived on the new one and its last script has ended, and the least that the slowest device allows.
func outage(calls []awssim.Call, changes []awssim.Transition, scripts steps) (seconds, floor float64) {
	first := slices.IndexFunc(calls, func(call awssim.Call) bool {
		return call.IsWrite() && (call.Service != awssim.SSM || strings.Contains(call.Params["Comment"], "before-"))
	})
	var ends []time.Time
	for _, command := range scripts.after {
		ends = append(ends, command.Ended)
	}
	var stop, slowest time.Duration
	moves := map[string]time.Duration{}
	for _, change := range changes {
		switch took := change.End.Sub(change.Start); change.Kind {
		case awssim.InstanceStopped:
			stop = took
		case awssim.VolumeAttached, awssim.InterfaceAttached, awssim.Registered:
			ends = append(ends, change.End)
			fallthrough
		case awssim.VolumeDetached, awssim.InterfaceDetached:
			moves[change.ID] += took
			slowest = max(slowest, moves[change.ID])
		}
	}
	usable := slices.MaxFunc(ends, time.Time.Compare)
	return usable.Sub(calls[first].Start).Seconds(), (stop + slowest).Seconds() + scripts.seconds()
}

// BeyondAWS returns the seconds from a moment to the end of the last arrival, less the time of AWS's changes.
// It is for the failover of one volume.
func BeyondAWS(sim *awssim.Sim, began time.Time) float64 {
	after := stepsSince(sim.Default(), began).after
	beyond := after[len(after)-1].Ended.Sub(began)
	for _, change := range sim.Transitions() {
		if change.Kind != awssim.CommandEnded {
			beyond -= change.End.Sub(change.Start)
		}
	}
	return beyond.Seconds()
}
