package command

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
	"github.com/aws/smithy-go/middleware"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	document = "AWS-RunShellScript"
	// unknownInstance is SendCommand's answer for an instance whose agent has not registered.
	unknownInstance = "InvalidInstanceId"

	// Systems Manager's limits, and its default executionTimeout.
	defaultRunTime = time.Hour
	maxRunTime     = 48 * time.Hour
	maxComment     = 100
	// overtime keeps the agent from killing a step that began just before the deadline.
	overtime = 5 * time.Minute
	// lateNews is how long we listen past a window, for the news of a script that began at its end.
	lateNews = 2 * time.Second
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

// send asks for the script only when the rate limit lets the call go, which in a fleet can be minutes later.
func (s *Service) send(
	ctx context.Context, instanceIDs []string, comment string, runFor time.Duration, script func() string,
) (commandID string, _ error) {
	input := &ssm.SendCommandInput{
		// By default one host's failure would keep a shared command from the rest.
		MaxErrors:      aws.String("100%"),
		DocumentName:   aws.String(document),
		InstanceIds:    instanceIDs,
		Comment:        aws.String(fmt.Sprintf("%.*s", maxComment, "awsattach "+comment)),
		TimeoutSeconds: aws.Int32(int32(maxWindow.Seconds())),
		Parameters:     map[string][]string{"executionTimeout": {strconv.Itoa(int(min(runFor, maxRunTime).Seconds()))}},
	}
	addScript := middleware.InitializeMiddlewareFunc("AddScript", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		input.Parameters["commands"] = []string{script()}
		return next.HandleInitialize(ctx, in)
	})
	sent, err := s.client.SendCommand(ctx, input, ssm.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Initialize.Add(addScript, middleware.After)
	}))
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

// await reads a command until it has ended, or returns the cause of the end of ctx.
func (s *Service) await(ctx context.Context, commandID string, script Script) (output *ssm.GetCommandInvocationOutput, err error) {
	err = s.poller.until(ctx, script, func() (done bool, err error) {
		output, err = s.client.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{
			CommandId: &commandID, InstanceId: &script.InstanceID,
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

// readNothing asks for a command that does not exist. One answer serves every script that is waiting.
func (s *Service) readNothing(ctx context.Context, instanceIDs []string) (map[string]struct{}, error) {
	_, err := s.client.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{
		CommandId: aws.String("00000000-0000-4000-8000-000000000000"), InstanceId: &instanceIDs[0],
	})
	if ctx.Err() == nil && !awsconn.IsDenied(err) {
		s.mayReadResults.Store(true)
	}
	return nil, err
}
