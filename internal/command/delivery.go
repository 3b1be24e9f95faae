package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/pace"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// maxWindow bounds how long after a kill a queued script can still start. A longer wait sends it again.
	maxWindow = time.Minute
	// unknownFor is how long Systems Manager has to deny knowing an instance when no agent is expected there.
	unknownFor = 2 * time.Second
	// resendPause spaces the tries with an agent that has not registered yet.
	resendPause = time.Second
	// clockSlack is how far a guest's clock may be behind ours unnoticed.
	clockSlack = 2 * time.Second
	// maxRepeats ends the tries with a guest whose clock keeps jumping, or whose reports keep getting lost.
	maxRepeats = 3
)

// timeCheck begins every script. A command can sit in a queue for long, so one outside its time does nothing.
// The lower bound exposes a slow clock, by which a late command would look punctual.
const timeCheck = `#!/bin/sh
not_before=%d start_by=%d finish_by=%d
now=$(date +%%s)
if [ "$now" -lt "$not_before" ] || [ "$now" -gt "$start_by" ]; then echo "untimely $now"; exit 1; fi
`

// A host is what the scripts for one instance share.
type host struct {
	turn chan struct{}

	mu sync.Mutex
	// lastAnswer is when the agent was last seen to run something.
	lastAnswer time.Time
	// clockOffset is how far the guest's clock is ahead of ours, once a script has shown that it is off.
	clockOffset time.Duration
}

func (s *Service) host(instanceID string) *host {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts[instanceID] == nil {
		s.hosts[instanceID] = &host{turn: make(chan struct{}, 1)}
	}
	return s.hosts[instanceID]
}

func (h *host) noteAnswer() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer = time.Now()
}

// A delivery is the tries with one script.
type delivery struct {
	*Service
	*host
	Script
	began time.Time
	fate  Fate
}

// Run sends a script until a copy of it has reported, or the agent has been silent for the grace time.
// It returns the output without its last line.
func (s *Service) Run(ctx context.Context, script Script) (output string, _ Fate, err error) {
	d := &delivery{Service: s, host: s.host(script.InstanceID), Script: script, began: time.Now()}
	if output, err = d.run(ctx); err != nil && ctx.Err() != nil {
		return "", d.fate, report.Interrupted(ctx)
	}
	report.Done(ctx)
	return output, d.fate, err
}

func (d *delivery) run(ctx context.Context) (string, error) {
	// Or a script could stop a service when the credentials can never learn that it did.
	if err := d.checkResultsReadable(ctx, d.InstanceID); awsconn.IsDenied(err) {
		return "", d.notSent(err)
	}
	if d.TakesTurn {
		report.Waiting(ctx, "waiting to send "+d.Work+" to "+d.InstanceID, "")
		select {
		case d.turn <- struct{}{}:
			defer func() { <-d.turn }()
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	var unknown error
	for repeats := 0; d.patience() > 0; {
		invocation, err := d.try(ctx)
		switch {
		case report.Code(err) == unknownInstance:
			if unknown = err; !d.ExpectsAgent && time.Since(d.began) >= unknownFor {
				return "", d.noAgent(err)
			}
			waitingForAgent(ctx, d.InstanceID, agentAdvice)
			if err := watch.Sleep(ctx, resendPause); err != nil {
				return "", err
			}
			continue
		case isRefusal(err):
			return "", d.notSent(err)
		case errors.Is(err, errSilent):
			continue
		case err != nil:
			return "", d.unfinished(err)
		}
		output, lastLine := cutLastLine(aws.ToString(invocation.StandardOutputContent))
		guestTime, isUntimely := strings.CutPrefix(lastLine, "untimely ")
		switch {
		case lastLine == "end":
			d.fate = Reported
			return output, nil
		case lastLine == "busy":
		case repeats == maxRepeats && isUntimely:
			return "", d.untimely()
		case repeats == maxRepeats:
			return "", d.unfinished(d.noResult(invocation))
		default:
			if repeats++; isUntimely {
				d.noteClock(guestTime)
			}
		}
	}
	return "", d.silent(unknown)
}

func cutLastLine(output string) (before, last string) {
	output = strings.TrimSuffix(output, "\n")
	at := strings.LastIndexByte(output, '\n') + 1
	return output[:at], output[at:]
}

// noteClock errs towards a window that closes early, since the guest read its clock a while ago.
func (d *delivery) noteClock(guestTime string) {
	if seconds, err := strconv.ParseInt(guestTime, 10, 64); err == nil {
		d.host.mu.Lock()
		defer d.host.mu.Unlock()
		d.clockOffset = time.Until(time.Unix(seconds, 0))
	}
}

// patience is how much of the grace time is left. It begins anew whenever the agent answers, also for another script.
// So a script does not fail for having queued behind slow ones, and all that wait for a dead agent fail together.
func (d *delivery) patience() time.Duration {
	d.host.mu.Lock()
	defer d.host.mu.Unlock()
	return d.Grace - min(time.Since(d.began), time.Since(d.lastAnswer))
}

// try sends one copy, and waits for as long as the agent answers.
func (d *delivery) try(ctx context.Context) (*ssm.GetCommandInvocationOutput, error) {
	within, sending := min(d.patience(), maxWindow), ctx
	if !d.EndsOutage {
		sending = pace.Patient(ctx)
	}
	report.Waiting(ctx, "sending "+d.Work+" to "+d.InstanceID, d.IfUnfinished)
	admitted := time.Now()
	commandID, err := d.send(sending, []string{d.InstanceID}, d.Comment, runTime(ctx)+overtime, func() string {
		// The wait for AWS's rate limit is no silence of the agent, and no part of the script's window.
		d.began, admitted = d.began.Add(time.Since(admitted)), time.Now()
		d.host.mu.Lock()
		defer d.host.mu.Unlock()
		now := time.Now().Add(d.clockOffset)
		return fmt.Sprintf(timeCheck, now.Add(-clockSlack).Unix(), now.Add(within).Unix(), now.Add(runTime(ctx)).Unix()) + d.Text
	})
	if !isRefusal(err) {
		d.fate = Unknown
	}
	if err != nil {
		return nil, err
	}
	d.showRunning(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watching.Go(func() { stop(d.watchAgent(ctx, within)) })
	invocation, err := d.await(ctx, commandID, d.Script)
	if err == nil && wasDelivered(invocation) {
		d.noteAnswer()
	}
	return invocation, err
}

func (d *delivery) showRunning(ctx context.Context) {
	report.Waiting(ctx, "running "+d.Work+" on "+d.InstanceID, d.IfUnfinished)
}

// watchAgent returns errSilent once the agent has not answered in time. InProgress means only that a command was sent,
// so nothing but another script tells a slow command from a dead agent.
func (d *delivery) watchAgent(ctx context.Context, first time.Duration) error {
	for span := max(first, min(d.Grace, MinGrace/2)); ; span = min(d.Grace, maxWindow) {
		if err := watch.Sleep(ctx, span/2); err != nil {
			return err
		}
		waitingForAgent(ctx, d.InstanceID, d.IfUnfinished)
		_, err := d.probe(ctx, d.InstanceID, span/2+lateNews)
		if errors.Is(err, errSilent) || report.Code(err) == unknownInstance {
			return errSilent
		}
		if err == nil {
			d.noteAnswer()
		}
		d.showRunning(ctx)
	}
}
