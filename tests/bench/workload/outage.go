package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// steps are the scripts of one command that did a guest's work, which a standby's proof does not.
type steps struct{ before, after []awssim.Command }

func stepsSince(cloud *awssim.Region, began time.Time) (s steps) {
	for _, command := range cloud.Commands() {
		switch {
		case command.Sent.Before(began):
		case strings.Contains(command.Comment, "before-detaching"):
			s.before = append(s.before, command)
		case strings.Contains(command.Comment, "after-attaching"):
			s.after = append(s.after, command)
		}
	}
	return s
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
