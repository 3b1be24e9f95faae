package guest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	document = "AWS-RunShellScript"
	// unknownInstance is SendCommand's answer for an instance whose agent has not registered.
	unknownInstance = "InvalidInstanceId"

	// Systems Manager's limits, and its default executionTimeout.
	defaultRunTime = time.Hour
	maxRunTime     = 48 * time.Hour
	maxComment     = 100
	// unmountTime keeps the agent from killing an unmount that began just before the deadline.
	unmountTime = 5 * time.Minute
	// lateNews is how long we listen past a window, for the news of a script that began at its end.
	lateNews = 2 * time.Second

	// Quick polls begin this far apart, or as the last one ends. Most scripts are over within quickPollFor.
	quickPollGap  = 150 * time.Millisecond
	quickPollFor  = 10 * time.Second
	maxQuickPolls = 3
	// A fleet's first reads wait longer, the larger it is, since a command is not visible at first.
	firstPausePerWaiter = 100 * time.Millisecond
	maxFirstPause       = time.Second
)

// errSilent means that the agent was not seen to run anything in the time that it had.
var errSilent = errors.New("the agent does not answer")

// A refusal is the error of a SendCommand that is known to have queued nothing.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

func runTime(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return defaultRunTime
}

func (s *Service) send(
	ctx context.Context, instanceIDs []string, comment, script string, runFor time.Duration,
) (commandID string, _ error) {
	sent, err := s.client.SendCommand(ctx, &ssm.SendCommandInput{
		DocumentName:   aws.String(document),
		InstanceIds:    instanceIDs,
		Comment:        aws.String(fmt.Sprintf("%.*s", maxComment, "awsattach "+comment)),
		TimeoutSeconds: aws.Int32(int32(maxWindow.Seconds())),
		Parameters: map[string][]string{
			"commands": {script}, "executionTimeout": {strconv.Itoa(int(min(runFor, maxRunTime).Seconds()))},
		},
	})
	switch {
	case err != nil && !report.Explain(err).MayHaveApplied && ctx.Err() == nil:
		return "", refusal{err}
	case err != nil:
		return "", err
	case sent.Command == nil || sent.Command.CommandId == nil:
		return "", &report.Problem{Cause: "ssm:SendCommand answered without a command ID"}
	}
	return *sent.Command.CommandId, nil
}

// runCommand sends a script that may start within the given time, and waits for as long as the agent answers.
func (h *host) runCommand(
	ctx context.Context, script string, within time.Duration, carried []*request,
) (*ssm.GetCommandInvocationOutput, error) {
	comment, longest, grace := []string{string(carried[0].action)}, time.Duration(0), maxWindow
	for _, r := range carried {
		comment, longest, grace = append(comment, r.ID), max(longest, runTime(r.ctx)), min(grace, r.grace)
		report.Waiting(r.ctx, "sending "+r.work()+" to "+h.id, r.unfinishedAdvice())
	}
	commandID, err := h.send(ctx, []string{h.id}, strings.Join(comment, " "), script, longest+unmountTime)
	if err != nil {
		return nil, err
	}
	for _, r := range carried {
		report.Waiting(r.ctx, "running "+r.work()+" on "+h.id, r.unfinishedAdvice())
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(h.watchAgent(ctx, within, grace, carried)) }()
	return h.await(ctx, commandID, h.id)
}

// watchAgent returns errSilent once the agent has not answered for the given time, first or later.
// InProgress means only that a command was sent, so nothing but another script tells a slow command from a dead agent.
func (h *host) watchAgent(ctx context.Context, first, later time.Duration, carried []*request) error {
	for span := max(first, MinGrace/2); ; span = later {
		if err := watch.Sleep(ctx, span/2); err != nil {
			return err
		}
		for _, r := range carried {
			waitingForAgent(r.ctx, h.id, r.unfinishedAdvice())
		}
		_, err := h.probe(ctx, newProbe(h.id), span/2+lateNews)
		if errors.Is(err, errSilent) || report.Code(err) == unknownInstance {
			return errSilent
		}
		if err == nil {
			h.noteAnswer()
		}
		for _, r := range carried {
			report.Waiting(r.ctx, "running "+r.work()+" on "+h.id, r.unfinishedAdvice())
		}
	}
}

// await reads a command until it has ended, or returns the cause of the end of ctx.
func (s *Service) await(
	ctx context.Context, commandID, instanceID string,
) (output *ssm.GetCommandInvocationOutput, err error) {
	err = s.poll(ctx, func() (done bool, err error) {
		output, err = s.client.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{
			CommandId: &commandID, InstanceId: &instanceID,
		})
		if report.Code(err) == "InvocationDoesNotExist" {
			return false, nil
		}
		return err == nil && hasEnded(output), err
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return output, err
}

// poll calls check until it reports done or fails. A failover's outage lasts
// until its scripts are seen to end, so while there are few, they are read often.
func (s *Service) poll(ctx context.Context, check func() (done bool, err error)) error {
	s.polling.Add(1)
	defer s.polling.Add(-1)
	pause := time.Duration(0)
	if waiters := s.polling.Load(); waiters > maxQuickPolls {
		pause = min(time.Duration(waiters)*firstPausePerWaiter, maxFirstPause)
	}
	for began, quick := time.Now(), true; quick; {
		if err := watch.Sleep(ctx, pause); err != nil {
			return err
		}
		next := time.Now().Add(quickPollGap)
		if done, err := check(); done || err != nil {
			return err
		}
		pause, quick = time.Until(next), time.Since(began) < quickPollFor && s.polling.Load() <= maxQuickPolls
	}
	return s.poller.Until(ctx, check)
}

func hasEnded(invocation *ssm.GetCommandInvocationOutput) bool {
	switch invocation.Status {
	case types.CommandInvocationStatusSuccess, types.CommandInvocationStatusFailed,
		types.CommandInvocationStatusCancelled, types.CommandInvocationStatusTimedOut:
		return true
	default:
		return false
	}
}

// wasDelivered reports whether the agent ended the command. One that Systems Manager gave up on may have run too.
func wasDelivered(invocation *ssm.GetCommandInvocationOutput) bool {
	details := strings.ReplaceAll(aws.ToString(invocation.StatusDetails), " ", "")
	return details != "Undeliverable" && details != "DeliveryTimedOut"
}

func (s *Service) checkResultsReadable(ctx context.Context, instanceID string) error {
	if s.mayReadResults.Load() {
		return nil
	}
	_, err := s.readCheck.Read(ctx, instanceID, 0)
	return err
}

// readNothing asks for a command that does not exist. One answer serves every job that is waiting.
func (s *Service) readNothing(ctx context.Context, instanceIDs []string) (map[string]struct{}, error) {
	_, err := s.client.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{
		CommandId: aws.String("00000000-0000-4000-8000-000000000000"), InstanceId: &instanceIDs[0],
	})
	if ctx.Err() == nil && !awsconn.IsDenied(err) {
		s.mayReadResults.Store(true)
	}
	return nil, err
}
