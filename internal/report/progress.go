package report

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	// statusDelay keeps states that pass at once off the screen.
	statusDelay = 200 * time.Millisecond
	// Without a terminal each repeat is a line in a log, so repeats thin out.
	minRepeat = time.Second
	maxRepeat = 15 * time.Second
)

// A Sink shows messages to the user.
type Sink interface {
	Status(message string)
	Warn(message string)
}

type progress struct {
	sink  Sink
	began time.Time

	mu             sync.Mutex
	status, advice string
	timer          *time.Timer
	shown, ended   bool
	fronts         []*progress // show this one's status, if there are any
}

type progressKey struct{}

// Track sends what is reported on the returned context to sink, and keeps the
// status line's clock running until end is called.
func Track(ctx context.Context, sink Sink) (_ context.Context, end func()) {
	p := &progress{sink: sink, began: time.Now()}
	return context.WithValue(ctx, progressKey{}, p), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ended = true
		if p.timer != nil {
			p.timer.Stop()
		}
		if p.shown {
			sink.Status("") // or the last line would stay beside the finished resource
		}
	}
}

// Waiting sets the status line. The advice is for the error, should the
// operation time out or be cancelled in this state.
func Waiting(ctx context.Context, status, advice string) {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		p.set(status, advice)
	}
}

// Done takes a step that is over off the status line.
func Done(ctx context.Context) { Waiting(ctx, "", "") }

func (p *progress) set(status, advice string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed := status != p.status
	p.status, p.advice = status, advice
	switch {
	case p.fronts != nil:
		for _, front := range p.fronts {
			front.set(status, advice)
		}
	case p.ended:
	case p.timer == nil:
		p.timer = time.AfterFunc(statusDelay, p.show)
	case changed:
		p.timer.Reset(statusDelay)
	}
}

func (p *progress) show() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return
	}
	if p.status == "" {
		if p.shown {
			p.sink.Status("")
		}
		p.shown = false
		return
	}
	p.shown = true
	elapsed := time.Since(p.began)
	p.sink.Status(fmt.Sprintf("%s (%s)", p.status, elapsed.Round(time.Second)))
	p.timer.Reset(min(max(elapsed/4, minRepeat), maxRepeat))
}

// Warn shows a warning that stays on the screen.
func Warn(ctx context.Context, format string, args ...any) {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		p.sink.Warn(fmt.Sprintf(format, args...))
	}
}

// Interrupted explains the end of ctx by what the operation was waiting for.
func Interrupted(ctx context.Context) *Problem {
	problem := &Problem{Cause: "cancelled", Advice: "Run the same command again to continue.", Err: ctx.Err()}
	timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
	if timedOut {
		problem.Cause = "timed out"
		problem.Advice += " The customTimeouts resource option allows more time."
	}
	p, ok := ctx.Value(progressKey{}).(*progress)
	if !ok {
		return problem
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	problem.Cause += " after " + time.Since(p.began).Round(time.Second).String()
	if p.status != "" {
		problem.Cause += ": " + p.status
	} else if timedOut {
		problem.Cause += " with no answer from AWS, which may be throttling or out of reach"
	}
	if p.advice != "" {
		problem.Advice = p.advice + " " + problem.Advice
	}
	return problem
}

// Adopted warns that an existing join was taken over, and names what is overwritten in it.
func Adopted(ctx context.Context, subject string, overwritten []string) {
	overwrite := ""
	if len(overwritten) > 0 {
		overwrite = ", overwriting " + strings.Join(overwritten, ", ")
	}
	Warn(ctx, "%s already exists, so this resource adopts it%s. If another stack or tool owns it too, "+
		"deleting it in one removes it for both.",
		subject, overwrite)
}

// Behind returns a context for work that begins beside an operation's own, and gets the status line at takeOver.
func Behind(ctx context.Context) (_ context.Context, takeOver func()) {
	front, ok := ctx.Value(progressKey{}).(*progress)
	if !ok {
		return ctx, func() {}
	}
	p := &progress{sink: front.sink, began: front.began, ended: true}
	return context.WithValue(ctx, progressKey{}, p), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.fronts = []*progress{front}
		front.set(p.status, p.advice)
	}
}

// ForAll returns ctx for work that serves several operations. Each shows its status line, and the first its warnings.
func ForAll(ctx context.Context, operations []context.Context) context.Context {
	var fronts []*progress
	for _, operation := range operations {
		if front, ok := operation.Value(progressKey{}).(*progress); ok {
			fronts = append(fronts, front)
		}
	}
	if fronts == nil {
		return ctx
	}
	return context.WithValue(ctx, progressKey{}, &progress{sink: fronts[0].sink, began: fronts[0].began, fronts: fronts})
}

// Overdue reports whether a wait has lasted longer than usual, or half of the time that it has.
func Overdue(ctx context.Context, since time.Time, usual time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok {
		usual = min(usual, deadline.Sub(since)/2)
	}
	return time.Since(since) > usual
}

// Advise explains err, which may be the end of ctx, and puts more advice before its own.
func Advise(ctx context.Context, err error, advice string) *Problem {
	problem := Explain(err)
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		problem = Interrupted(ctx)
	}
	problem.Advice, problem.Err = strings.TrimSpace(advice+" "+problem.Advice), nil
	return problem
}
