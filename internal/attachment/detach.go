package attachment

import (
	"context"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const pendingAdvice = "The detach is still pending in AWS, and the resource stays in the stack; " +
	"`pulumi refresh` shows its true state."

// Detach describes one kind of detach to the shared loop.
type Detach struct {
	Device   string // its ID, for the status line
	Subject  string
	Recorded string // the state that the stack last saw
	Grace    time.Duration
	Refusals refusal.Table
	Observe  Observe
	// Prepare, if set, gets the guest to let go. It runs once, before the first call, unless the device never arrived.
	Prepare func(ctx context.Context, state string) error
	Send    func(ctx context.Context, force bool) error
	// Sent is told when the preparation is over. Begun says that nothing can call the detach off any more.
	Sent func(begun bool)
	// ForceReason says why a stuck detach may be forced, or "" if it may not.
	ForceReason func(ctx context.Context, neverAttached bool) string
	// ForceRisk ends the warning that goes with force.
	ForceRisk func() string
	// Stuck returns what the user can do, for the status line, and advice for the error at the deadline.
	Stuck func(state string) (hint, advice string)
}

// Run returns when the attachment is gone. On failure, begun says whether AWS may be detaching it.
func (d Detach) Run(ctx context.Context) (begun bool, err error) {
	run := detachRun{Detach: d, tries: d.Refusals.Track(), proof: AbsenceProof(d.Recorded)}
	for done := false; !done && err == nil; {
		done, err = run.step(ctx)
	}
	if err != nil && run.accepted && ctx.Err() == nil { // an interruption takes its advice from the status
		return true, report.Advise(ctx, err, pendingAdvice)
	}
	return run.begun, err
}

type detachRun struct {
	Detach
	poll  watch.Poll
	tries *refusal.Tries
	proof time.Duration // of absence

	generation    string
	begun         bool
	accepted      bool
	graceFrom     time.Time // zero while nothing is stuck
	neverAttached bool
	sawAttached   bool
	forceReason   string
	warned        bool
	forced        bool
}

func (r *detachRun) step(ctx context.Context) (done bool, err error) {
	sighting, err := r.Observe(ctx, r.poll.Next())
	if err != nil {
		return false, err
	}
	r.poll.Saw(sighting.State)
	if sighting.State == Absent {
		return r.poll.Confirmed(r.proof), nil
	}
	r.note(sighting)
	if r.Prepare != nil && !r.neverAttached {
		if r.Recorded == Attaching && !r.sawAttached && sighting.State == Attaching {
			return false, nil // the next reads tell whether the guest can have it
		}
		prepare := r.Prepare
		r.Prepare = nil
		if err := prepare(ctx, sighting.State); err != nil {
			return r.wentMeanwhile(ctx, err)
		}
	}

	force := r.mayForce(ctx)
	if force || !Leaving(sighting.State) {
		if err := r.send(ctx, force); err != nil {
			return false, err
		}
	}
	r.Sent(r.begun || r.neverAttached)
	r.show(ctx, sighting.State)
	return false, nil
}

// wentMeanwhile forgives a failed preparation if the device is gone: the guest cannot find one that has left.
func (r *detachRun) wentMeanwhile(ctx context.Context, failure error) (done bool, _ error) {
	found, err := watch.Find(r.proof, func(within time.Duration) (*Sighting, error) {
		sighting, err := r.Observe(ctx, within)
		if sighting.State == Absent {
			return nil, err
		}
		return &sighting, err
	})
	if found == nil && err == nil {
		return true, nil
	}
	return false, failure
}

// note keeps the grace clock, which runs only while AWS is working on a detach
// or an attach that it does not finish.
func (r *detachRun) note(sighting Sighting) {
	if sighting.Generation != r.generation {
		// Moved away and back: the new attachment gets a normal detach and a full grace time.
		r.generation, r.tries = sighting.Generation, r.Refusals.Track()
		r.accepted, r.forced, r.graceFrom = false, false, time.Time{}
	}
	r.begun = r.begun || Leaving(sighting.State)
	r.sawAttached = r.sawAttached || sighting.State == Attached || sighting.State == Busy
	// Stale reads can show an attach of long ago as unfinished, so the stack has to agree with them.
	r.neverAttached = r.Recorded == Attaching && !r.sawAttached &&
		(r.neverAttached || sighting.State == Attaching && r.poll.Confirmed(watch.Settle))
	switch {
	case r.accepted:
	case sighting.State == Attached:
		r.graceFrom = time.Time{}
	case r.graceFrom.IsZero():
		r.graceFrom = time.Now()
	}
}

// mayForce wants the same reason twice in a row, since force cannot be undone.
func (r *detachRun) mayForce(ctx context.Context) bool {
	previous := r.forceReason
	r.forceReason = ""
	if r.forced || r.graceFrom.IsZero() || time.Since(r.graceFrom) < r.Grace {
		return false
	}
	r.forceReason = r.ForceReason(ctx, r.neverAttached)
	confirmed := r.forceReason != "" && r.forceReason == previous
	if confirmed && r.accepted && !r.tries.Refused() {
		r.tries = r.Refusals.Track() // the normal detach's pause is not for this call
	}
	return confirmed
}

func (r *detachRun) send(ctx context.Context, force bool) error {
	if !r.tries.Due() {
		return nil
	}
	if err := r.tries.GiveUp(); err != nil {
		return err
	}
	if force && !r.warned {
		r.warned = true
		report.Warn(ctx, "forcing the detach of %s: it has not finished in %s and %s. %s",
			r.Subject, time.Since(r.graceFrom).Round(time.Second), r.forceReason, r.ForceRisk())
	}
	if !r.accepted && !r.tries.Refused() {
		report.Waiting(ctx, "asking AWS to detach "+r.Device,
			"If the call arrived, the detach is still pending in AWS; `pulumi refresh` shows its true state.")
	}
	err := r.Send(ctx, force)
	if r.tries.Note(err) {
		r.begun, r.proof = true, 0
	}
	if err == nil && (force || !r.accepted) {
		if !r.accepted {
			r.graceFrom = time.Now()
		}
		r.accepted, r.forced = true, force
		r.poll.Restart()
	}
	return nil
}

func (r *detachRun) show(ctx context.Context, state string) {
	if r.tries.Refused() && !Leaving(state) && (ctx.Err() == nil || !r.accepted) {
		r.tries.Show(ctx)
		return
	}
	if state != Busy {
		state = Detaching
	}
	hint, advice := r.Stuck(state)
	if hint != "" {
		hint += ": "
	}
	report.Waiting(ctx, hint+r.Device+" is "+state, pendingAdvice+" "+advice)
}
