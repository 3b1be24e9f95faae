package simguest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// pause is how often a script looks again for a lock or a device.
const pause = 50 * time.Millisecond

// A job is what the guest remembers of all the copies of one.
type job struct {
	// standing ends when the job is withdrawn.
	standing context.Context
	withdraw func()
	reports  map[string]string // by piece; the job's lock guards it
}

// A run is one script at work, as job.sh would be.
type run struct {
	*Guest
	script
	// alive ends when the script is killed, and killable also when its job is withdrawn.
	alive, killable context.Context
	report          strings.Builder
}

// Run implements [awssim.Guest].
func (g *Guest) Run(ctx context.Context, text string) awssim.CommandResult {
	g.mu.Lock()
	scriptTime := g.scriptTime
	g.mu.Unlock()
	defer sleep(ctx, scriptTime)

	s, ok := parse(text)
	switch now := g.now(); {
	case text == command.ProbeScript:
		return awssim.CommandResult{Stdout: "end\n"}
	case !ok:
		return awssim.CommandResult{ExitCode: 127, Stderr: "the modelled guest runs only the provider's scripts"}
	case now < s.notBefore || now > s.startBy:
		return awssim.CommandResult{ExitCode: 1, Stdout: fmt.Sprintln("untimely", now)}
	}
	result := awssim.CommandResult{Stdout: (&run{Guest: g, script: s, alive: ctx, killable: ctx}).perform()}
	switch {
	case ctx.Err() != nil:
		return awssim.CommandResult{ExitCode: 137} // killed
	case strings.Contains("\n"+result.Stdout, "\nfailed "), result.Stdout == "busy\n":
		result.ExitCode = 1
	}
	return result
}

func (r *run) perform() string {
	if r.call[0] == "run_reading" {
		r.runSteps()
		return r.report.String() + "end\n"
	}
	j := r.remembered()
	if r.call[0] == "withdraw_job" {
		j.withdraw()
	}
	for _, lock := range append([]string{r.job}, r.call[1:]...) {
		if !r.await(r.alive, r.startBy, func() bool { return r.tryLock(lock) }) {
			return "busy\n"
		}
		defer r.unlock(lock)
	}
	if r.call[0] == "withdraw_job" {
		r.runAll("undo")
		return r.report.String() + "end\n"
	}
	if j.reports[r.piece] == "" {
		var kill func()
		r.killable, kill = context.WithCancel(j.standing)
		defer kill()
		defer context.AfterFunc(r.alive, kill)()
		if r.runSteps(); r.alive.Err() == nil {
			j.reports[r.piece] = r.report.String() + "end\n"
		}
	}
	return j.reports[r.piece]
}

func (r *run) remembered() *job {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs[r.job] == nil {
		j := &job{reports: map[string]string{}}
		j.standing, j.withdraw = context.WithCancel(context.Background())
		r.jobs[r.job] = j
	}
	return r.jobs[r.job]
}

func (r *run) runSteps() {
	for _, s := range r.functions["steps"] {
		if r.killable.Err() != nil || r.now() > r.finishBy {
			fmt.Fprintln(&r.report, "overdue", s.number)
		} else if r.runStep(s) {
			continue
		}
		if s.OnFailure == plan.Undo && r.killable.Err() == nil {
			r.runAll("undo")
		}
		if s.OnFailure == plan.Quit {
			return
		}
		if s.OnFailure != plan.GoOn {
			break
		}
	}
	r.runAll("afterwards")
}

func (r *run) runAll(function string) {
	for _, s := range r.functions[function] {
		if r.alive.Err() == nil {
			r.runStep(s)
		}
	}
}

func (r *run) runStep(s step) (succeeded bool) {
	result := r.apply(s.Step)
	if result.ExitCode != 0 {
		for line := range strings.Lines(result.Stderr) {
			fmt.Fprintln(&r.report, "said", strings.TrimSuffix(line, "\n"))
		}
		fmt.Fprintln(&r.report, "failed", s.number, result.ExitCode)
	}
	return result.ExitCode == 0
}

// await tries until it succeeds, ctx ends, or the guest's clock has passed the given second.
func (g *Guest) await(ctx context.Context, until int64, try func() bool) bool {
	for !try() {
		if g.now() > until || !sleep(ctx, pause) {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, duration time.Duration) (finished bool) {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

func (g *Guest) now() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Now().Add(g.clockOffset).Unix()
}

func (g *Guest) tryLock(name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	free := !g.locks[name]
	g.locks[name] = true
	return free
}

func (g *Guest) unlock(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.locks, name)
}
