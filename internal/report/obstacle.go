package report

import (
	"context"
	"strings"
)

// A Severity says whether an obstacle can go away.
type Severity int

const (
	// Transient obstacles clear by themselves, like an instance that is starting.
	Transient Severity = iota
	// Held means that something else has the volume, interface or slot.
	Held
	// Missing means that an ID names nothing, or nothing visible yet.
	Missing
	// Blocking obstacles stay until someone changes something in AWS.
	Blocking
	// Hopeless obstacles stay for good, like a terminated instance.
	Hopeless
)

// An Obstacle is something, seen in a read, that stands in the way of a join.
type Obstacle struct {
	Severity Severity
	Cause    string
	Advice   string
	// Holders are the resource IDs of the joins that are in the way, if that is the obstacle.
	Holders []string
	// Host is the other instance that has the device, if that is the obstacle.
	Host string
	// Excess is set if the obstacle is a limit: so many of the holders have to leave.
	Excess int
}

// Findings are what a read before a join's creation shows.
type Findings struct {
	// Exists is set if the join is there already.
	Exists bool
	// Exclusive is set if the device is known to fit only one instance at a time.
	Exclusive bool
	Obstacles []*Obstacle
	// Warnings are for a preview: what will work, but not as the user may expect.
	Warnings []string
}

// Whereabouts say what became of a recorded join's device.
type Whereabouts struct {
	// Joined is set if the join is still there.
	Joined bool
	// Others names the device's other places, such as "instance i-1 as /dev/sdf".
	Others []string
	// HostNote is a sentence, with a space after it, about an instance that is not running.
	HostNote string
}

// Err returns the obstacle as an error.
func (o *Obstacle) Err() error {
	return &Problem{Cause: o.Cause, Advice: o.Advice}
}

// terse shortens a status line by the words that go without saying.
var terse = strings.NewReplacer(
	"instance i-", "i-", "volume vol-", "vol-", "interface eni-", "eni-", "device index", "index",
	", the same slot", "")

// Show puts the obstacle on the status line, after what the user can do about it.
func (o *Obstacle) Show(ctx context.Context) {
	action := "waiting"
	switch {
	case o.Severity >= Blocking:
		// The error is a moment away, and says the rest.
		Waiting(ctx, "reading again before giving up", o.Err().Error())
		return
	case o.Severity == Missing:
		action = "check the ID if this lasts"
	case o.Excess > 0:
		action = "make room if this lasts"
	case o.Severity == Held && len(o.Holders) > 0:
		action = "free it if this lasts"
	}
	Waiting(ctx, action+": "+terse.Replace(o.Cause), o.Advice)
}

// NotFound is the obstacle of an ID that names nothing in the given place.
func NotFound(what, place string) *Obstacle {
	return &Obstacle{
		Severity: Missing,
		Cause:    what + " was not found in " + place,
		Advice: "Check the ID, the region (the resource's region, awsattach:region or AWS_REGION) " +
			"and the credentials.",
	}
}

// Worst returns the obstacle with the least hope, or nil.
func Worst(obstacles []*Obstacle) *Obstacle {
	var worst *Obstacle
	for _, obstacle := range obstacles {
		if worst == nil || obstacle.Severity > worst.Severity {
			worst = obstacle
		}
	}
	return worst
}
