package instances

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// fallBackProof is how long an instance has to read stopped after an accepted start for that start to have failed.
	fallBackProof = 5 * time.Second
	noCapacity    = "InsufficientInstanceCapacity"
)

var startRefusals = refusal.Table{
	{Code: "IncorrectInstanceState", RetryFor: refusal.UntilDeadline},
	{Code: "IncorrectState", RetryFor: refusal.UntilDeadline},
	// A persistent Spot request takes a while to notice that its instance has stopped.
	{Code: "IncorrectSpotRequestState", RetryFor: 3 * time.Minute},
}

// StartAdvice says how to start an instance by hand.
func StartAdvice(id string) string {
	return "To start it yourself, run `aws ec2 start-instances --instance-ids " + id + "`."
}

// StoppedNote is a sentence, with a space after it, that says so if an instance is stopped.
func StoppedNote(instance *types.Instance) string {
	if State(instance) != types.InstanceStateNameStopped {
		return ""
	}
	id := aws.ToString(instance.InstanceId)
	return "Instance " + id + " is stopped. " + StartAdvice(id) + " "
}

// RestartDue reports whether this run has stopped the instance and is yet to start it.
func (s *Service) RestartDue(id string) bool {
	p := s.update(id, nil)
	return p.stopped && p.restart
}

// AfterRestart leaves a step for whoever starts the instance. It reports false if no start is due.
func (s *Service) AfterRestart(id string, step func(context.Context) error) (left bool) {
	s.update(id, func(p *power) {
		if left = p.stopped && p.restart; left {
			p.afterStart = append(p.afterStart, step)
		}
	})
	return left
}

// Restart starts the instance if that is due and no detach holds it. A start that
// fails is a warning, since the change that it follows has succeeded. The error
// is that of the steps left by AfterRestart.
func (s *Service) Restart(ctx context.Context, id string) error {
	due := func() bool { return s.RestartDue(id) && s.update(id, nil).holds == 0 }
	if !due() {
		return nil
	}
	var steps []func(context.Context) error
	err := s.awaitDetaches(ctx, id)
	if err == nil {
		err = s.inTurn(ctx, id, func() error {
			if !due() {
				return nil
			}
			defer s.update(id, func(p *power) {
				steps, p.afterStart, p.stopped, p.restart = p.afterStart, nil, false, false
			})
			return s.start(ctx, id)
		})
	}
	if err != nil {
		problem := report.Explain(err)
		if ctx.Err() != nil {
			problem = &report.Problem{Cause: "the run was cancelled or timed out first"}
		}
		problem.Cause = fmt.Sprintf("instance %s stays stopped, since it could not be started again: %s",
			id, problem.Cause)
		problem.Advice = strings.TrimSpace(problem.Advice + " " + StartAdvice(id))
		report.Warn(ctx, "%v", problem)
	}
	return runAll(ctx, steps)
}

func runAll(ctx context.Context, steps []func(context.Context) error) error {
	var failures []error
	for _, step := range steps {
		failures = append(failures, step(ctx))
	}
	return errors.Join(failures...)
}

// LeaveStopped gives up a start that is due, and says so. The steps left by
// AfterRestart find the instance stopped, as after a start that failed.
func (s *Service) LeaveStopped(ctx context.Context, id string) error {
	var steps []func(context.Context) error
	if s.RestartDue(id) {
		s.update(id, func(p *power) { steps, p.afterStart, p.restart = p.afterStart, nil, false })
		report.Warn(ctx, "instance %s stays stopped, so that it does not boot without a volume that this update "+
			"detached and did not replace. %s",
			id, StartAdvice(id))
	}
	return runAll(ctx, steps)
}

// awaitDetaches covers the detaches that hold nothing: those of other processes.
func (s *Service) awaitDetaches(ctx context.Context, id string) error {
	var poll watch.Poll
	for {
		instance, err := s.Read(ctx, id, poll.Next())
		if err != nil {
			return err
		}
		detaching := instance != nil && slices.ContainsFunc(instance.BlockDeviceMappings, Releasing)
		poll.Saw(strconv.FormatBool(detaching))
		if detaching {
			report.Waiting(ctx, "waiting for other detaches before starting "+id, StartAdvice(id))
		} else if poll.Confirmed(0) {
			return nil
		}
	}
}

// start sends no second start after an accepted one: what made the first fall back, such as a KMS key, stays.
func (s *Service) start(ctx context.Context, id string) error {
	var poll watch.Poll
	tries, accepted := startRefusals.Track(), false
	for began := time.Now(); ; {
		instance, err := s.Read(ctx, id, nextPowerRead(&poll, began))
		if err != nil {
			if accepted {
				return nil // it boots whether we watch or not
			}
			return err
		}
		state := State(instance)
		poll.Saw(string(state))
		showState(ctx, id, state, "start", began)
		switch {
		case state == types.InstanceStateNameRunning && accepted && poll.Confirmed(0):
			return nil
		case state == types.InstanceStateNameRunning || isGone(state):
			if poll.Confirmed(watch.Settle) {
				return nil
			}
		case state != types.InstanceStateNameStopped:
		case accepted:
			if poll.Confirmed(fallBackProof) {
				return fellBack(instance)
			}
		case tries.Due():
			if err := tries.GiveUp(); err != nil {
				return err
			}
			_, err := s.client.StartInstances(ctx, &ec2.StartInstancesInput{InstanceIds: []string{id}},
				func(o *ec2.Options) { o.Retryer = unlessOutOfCapacity{o.Retryer} })
			tries.Note(err)
			accepted = err == nil
			poll.Restart()
		}
	}
}

func fellBack(instance *types.Instance) error {
	reason := cmp.Or(instance.StateReason, &types.StateReason{Message: new("it gave no reason")})
	return &report.Problem{
		Cause:  "AWS accepted the start, and the instance fell back to stopped: " + aws.ToString(reason.Message),
		Advice: "If a volume is encrypted, check that these credentials may call kms:CreateGrant on its key.",
		Code:   aws.ToString(reason.Code),
	}
}

// unlessOutOfCapacity keeps the SDK from repeating a refusal that EC2 sends as a server error.
type unlessOutOfCapacity struct{ aws.Retryer }

func (r unlessOutOfCapacity) IsErrorRetryable(err error) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return (!ok || answer.ErrorCode() != noCapacity) && r.Retryer.IsErrorRetryable(err)
}
