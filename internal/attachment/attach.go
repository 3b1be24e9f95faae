package attachment

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// vanishedAfterSeen is how long an accepted attach that was seen once may be
	// missing from reads. One never seen gets watch.Appear.
	vanishedAfterSeen = 5 * time.Second
	// JustRead is the age up to which the read that ended a replacement's detach also begins its attach.
	JustRead = time.Second
)

// Intent says why a join is wanted.
type Intent int

const (
	// Create makes a new resource; an existing join is adopted with a warning.
	Create Intent = iota
	// Replace is Create after the resource's earlier join was detached.
	Replace
	// Update finishes or adjusts a join that the stack already owns.
	Update
	// Reconfigure is an Update that changes detach options. It does not wait for
	// a stuck detach, which the new options are probably meant to end.
	Reconfigure
)

// A Review judges an obstacle again by what the deployment knows of its holders.
type Review func(context.Context, *report.Obstacle) (*report.Obstacle, error)

// A Plan is what an attach knows of the deployment that it is part of.
type Plan[Join any] struct {
	Intent Intent
	// Neighbours returns the other joins that the program declares on the instance.
	Neighbours func() []Join
	Review     Review
	// Accepted is told once AWS has accepted the attach.
	Accepted func(guest.Device)
}

// Attach describes one kind of attach to the shared loop.
type Attach struct {
	Device   string // its ID, for the status line
	Subject  string // such as "volume vol-1 on instance i-2"
	Intent   Intent
	Refusals refusal.Table
	// LooksClear lets the first call go ahead of the first read. AWS refuses it if things have changed.
	LooksClear bool
	Observe    Observe
	// Obstacles explains the last observation, when that showed no attachment.
	Obstacles func(context.Context) ([]*report.Obstacle, error)
	Review    Review
	Send      func(context.Context) error
	// Adjust writes the settings that differed in the last observation.
	Adjust func(context.Context) error
	// VanishedAdvice is for an attach that AWS accepts and then drops.
	VanishedAdvice func() string
}

// Run returns when the attachment is complete. On failure, begun says whether it
// may exist in AWS, and so has to be recorded.
func (a Attach) Run(ctx context.Context) (begun bool, err error) {
	run := attachRun{Attach: a, attaches: a.Refusals.Track(), adjusts: a.Refusals.Track()}
	if a.LooksClear {
		run.send(ctx)
	}
	for done := false; !done && err == nil; {
		done, err = run.step(ctx)
	}
	return run.begun, err
}

type attachRun struct {
	Attach
	poll              watch.Poll
	attaches, adjusts *refusal.Tries

	begun      bool
	ours       bool // a call of ours may have made it, so it is no adoption
	accepted   bool
	seen       bool // since it was accepted
	adopted    bool
	adjustedAt time.Time
}

func (r *attachRun) step(ctx context.Context) (done bool, err error) {
	sighting, err := r.Observe(ctx, r.poll.Next())
	if err != nil {
		return false, err
	}
	switch {
	case sighting.State == Attached:
		r.begun, r.seen = true, r.accepted
		return r.finish(ctx, sighting)
	case sighting.State == Attaching:
		r.begun, r.seen = true, r.accepted
		r.poll.Saw(Attaching)
		r.showAttaching(ctx)
	case r.accepted:
		return false, r.awaitSighting(ctx)
	case Leaving(sighting.State):
		r.poll.Saw(sighting.State)
		if r.Intent == Reconfigure && r.poll.Confirmed(watch.Settle) {
			report.Warn(ctx, "%s is %s. The new options are saved, and apply when the resource is deleted. "+
				"If it stays in the program, the next `pulumi up` waits for the detach and attaches it again.",
				r.Subject, sighting.State)
			r.begun = true
			return true, nil
		}
		report.Waiting(ctx, "unmount it if this lasts: an earlier detach is "+sighting.State,
			"AWS cannot call off a detach. Unmount the device in the guest, or stop the instance, so that it can end.")
	default:
		return false, r.begin(ctx)
	}
	return false, nil
}

func (r *attachRun) begin(ctx context.Context) error {
	obstacles, err := r.Obstacles(ctx)
	if err != nil {
		return err
	}
	for i := range obstacles {
		if obstacles[i], err = r.Review(ctx, obstacles[i]); err != nil {
			return err
		}
	}
	if worst := report.Worst(obstacles); worst != nil {
		r.poll.Saw(fmt.Sprint(worst.Severity, worst.Cause))
		if r.poll.Confirmed(watch.WaitLimit(worst, r.Intent == Replace)) {
			r.begun = false
			return worst.Err()
		}
		worst.Show(ctx)
		return nil
	}
	r.poll.Saw(Absent)
	if !r.attaches.Due() {
		return nil
	}
	if err := r.attaches.GiveUp(); err != nil {
		return err
	}
	r.send(ctx)
	return nil
}

func (r *attachRun) send(ctx context.Context) {
	report.Waiting(ctx, "asking AWS to attach "+r.Device, "")
	err := r.Send(ctx)
	r.ours = r.attaches.Note(err) || r.ours
	r.begun, r.accepted = r.ours, err == nil
	r.poll.Restart()
	r.attaches.Show(ctx)
	if r.accepted {
		r.showAttaching(ctx)
	}
}

func (r *attachRun) showAttaching(ctx context.Context) {
	report.Waiting(ctx, r.Device+" is attaching", "The attach goes on in AWS, and is recorded in the stack. "+
		"One that never ends can mean that the instance is at its limit of attachments.")
}

// awaitSighting takes a read without our accepted attach as stale, until there have been too many.
func (r *attachRun) awaitSighting(ctx context.Context) error {
	r.poll.Saw(Absent)
	proof := watch.Appear
	if r.seen {
		proof = vanishedAfterSeen
	}
	if !r.poll.Confirmed(proof) {
		report.Waiting(ctx, "AWS accepted the attach but does not show it yet", "")
		return nil
	}
	r.begun = false
	return &report.Problem{Cause: "AWS accepted the attach and then dropped it", Advice: r.VanishedAdvice()}
}

func (r *attachRun) finish(ctx context.Context, sighting Sighting) (done bool, err error) {
	differing := strings.Join(sighting.Differing, ", ")
	r.poll.Saw(Attached + sighting.Generation + differing)
	adopting := !r.ours && !r.adopted && r.Intent < Update
	proof := time.Duration(0)
	if adopting {
		proof = watch.Settle
	}
	if !r.poll.Confirmed(proof) {
		return false, nil
	}
	if adopting {
		r.adopted = true
		report.Adopted(ctx, r.Subject, sighting.Differing)
	}
	if differing == "" {
		return true, nil
	}

	report.Waiting(ctx, "setting "+differing+" of "+r.Device, "")
	if !r.adjustedAt.IsZero() && time.Since(r.adjustedAt) > watch.Appear {
		return false, &report.Problem{
			Cause:  "AWS accepted the change of " + differing + " but still shows the old value",
			Advice: "Check whether another tool or stack sets it too, then run `pulumi up` again.",
		}
	}
	if !r.adjusts.Due() {
		return false, nil
	}
	if err := r.adjusts.GiveUp(); err != nil {
		return false, err
	}
	err = r.Adjust(ctx)
	r.adjusts.Note(err)
	if err == nil && r.adjustedAt.IsZero() {
		r.adjustedAt = time.Now()
	}
	r.poll.Restart()
	return false, nil
}
