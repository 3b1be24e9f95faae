package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// refillTime lets the read buckets fill up between two commands of a fleet.
const refillTime = 5 * time.Second

// A Setup says what a trial runs on.
type Setup struct {
	Row   row
	Tool  toolName
	Kind  workload.Kind
	Count int
	Guard workload.Guard `json:",omitempty"`
	// Parallelism is 0 in a trial that leaves it to the tool.
	Parallelism int
	Seed        uint64
}

// A trial is a series of commands against a simulator of its own.
type trial struct {
	Setup
	operations []operation
	// background trials mostly wait, so they run beside the others.
	background bool
}

// A project is one tool's declaration of a fleet.
type project interface {
	declare(joins []object) error
	// attachAll makes the site's volume attachments exist, in AWS and in the tool's state.
	attachAll(ctx context.Context) error
	// prepare does the untimed part of an operation, and returns the timed one.
	prepare(ctx context.Context, op operation) (*exec.Cmd, error)
	defaultParallelism() int
	close()
}

// run is called with the processor taken, and gives it back through release.
func (b *bench) run(ctx context.Context, t trial, release func()) error {
	defer func() { release() }()
	dir, err := os.MkdirTemp(b.dir, "trial")
	if err != nil {
		return err
	}
	sim := awssim.New(awssim.Options{})
	defer sim.Close()
	server := httptest.NewServer(sim)
	defer server.Close()
	at := &site{Setup: t.Setup, dir: dir, endpoint: server.URL, sim: sim}
	at.populate(t.operations[0])

	var p project
	if t.Tool == ours {
		p, err = newPulumiProject(at, b.plugin)
	} else {
		p, err = newTofuProject(at, b.peer)
	}
	if err != nil {
		return err
	}
	defer p.close()
	for i, op := range t.operations {
		if i > 0 {
			release()
			if t.Count > 1 {
				time.Sleep(refillTime)
			}
			release = b.takeProcessor()
		}
		result, err := t.measure(ctx, op, p, at, release)
		if err != nil {
			return fmt.Errorf("%s of %+v: %w", op, t.Setup, err)
		}
		progress.Printf("%-8s %-9s %-54s %6.1f s, %d calls", t.Row, t.Tool, result.job(), result.Wall, result.Calls)
		if err := b.save(func(r *results) { r.put(result) }); err != nil {
			return err
		}
	}
	return nil
}

// measure times one command. It has the processor to itself from its start to
// its end or, in a background trial, until it mostly waits for AWS.
func (t trial) measure(ctx context.Context, op operation, p project, at *site, release func()) (result, error) {
	if err := at.leadUpTo(ctx, op, p); err != nil {
		return result{}, err
	}
	cmd, err := p.prepare(ctx, op)
	if err != nil {
		return result{}, err
	}
	sim := at.sim
	sim.Configure(func(options *awssim.Options) { *options = t.Row.options(t.Seed) })
	sim.ResetCalls()

	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	r := result{Setup: t.Setup, Operation: op, Load: loadAverage()}
	began, waiting := time.Now(), false
	if err := cmd.Start(); err != nil {
		return r, err
	}
	stop := every(memoryInterval, func() {
		r.PluginMB = max(r.PluginMB, pluginPeakMB(cmd.Process.Pid))
		if t.background && !waiting && t.onlyWaitingIsLeft(op, sim) {
			waiting = true
			release()
		}
	})
	err = cmd.Wait()
	wall := time.Since(began)
	stop()
	if err != nil {
		return r, fmt.Errorf("%w\n%s", err, output.Bytes())
	}

	r.Wall, r.CPU = wall.Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	r.Parallelism = cmp.Or(t.Parallelism, p.defaultParallelism())
	r.Cost = workload.Measure(sim, awssim.Realistic.RateLimit, r.Parallelism)
	if op == fence {
		r.Outage = workload.BeyondAWS(sim, began)
	}
	r.Stops, r.Starts = at.failover.TakeServiceChanges()
	if each, fixed := op.changesEach(); fixed && r.Changes != each*t.Count {
		return r, fmt.Errorf("AWS finished %d changes instead of %d", r.Changes, each*t.Count)
	}
	return r, nil
}

func (t trial) onlyWaitingIsLeft(op operation, sim *awssim.Sim) bool {
	switch {
	case op == refresh:
		return slices.ContainsFunc(sim.Calls(), func(call awssim.Call) bool { return call.Throttled })
	case t.Count <= disksOfAHost:
		return len(sim.Writes()) > 0
	default:
		return len(sim.Transitions()) > 0
	}
}

// every calls do at each interval, until stop has returned.
func every(interval time.Duration, do func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(interval):
				do()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// untimed runs a command whose output matters only if it fails.
func untimed(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
