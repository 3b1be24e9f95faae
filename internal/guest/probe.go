package guest

import (
	"context"
	"errors"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// maxHostsPerCommand is SendCommand's limit.
const maxHostsPerCommand = 50

func newProbe(instanceID string) *Job {
	return &Job{Device: Device{InstanceID: instanceID}, id: string(probing), action: probing}
}

// Prove shows that an instance could take an arrival, with a script that changes nothing.
// An agent that reads Online may be dead or unable to write, and SendCommand may be denied for one instance.
func (s *Service) Prove(ctx context.Context, instanceID string, arrival Arrival, grace time.Duration) error {
	if err := s.awaitAgent(ctx, instanceID); err != nil {
		return err
	}
	j := newProbe(instanceID)
	j.grace, j.mount = max(grace, MinGrace), arrival.Mount
	report.Waiting(ctx, "running "+j.work()+" on "+instanceID, "")
	for began, repeats := time.Now(), 0; ; {
		result, err := s.probe(ctx, j, j.grace)
		switch {
		case ctx.Err() != nil:
			return report.Interrupted(ctx)
		case report.Code(err) == unknownInstance && time.Since(began) < AgentWait:
			waitingForAgent(ctx, instanceID, agentAdvice)
			_ = watch.Sleep(ctx, resendPause) // the next turn sees the end of ctx
		case errors.Is(err, errSilent):
			return j.silent(nil)
		case err != nil:
			return j.notSent(err)
		case result.word == noResult && repeats < maxRepeats:
			repeats++
		default:
			return j.explain(result)
		}
	}
}

// probe runs a probe's script, which has the given time from the moment that it is sent.
func (s *Service) probe(ctx context.Context, j *Job, within time.Duration) (outcome, error) {
	text := j.probeScript()
	commandID, err := s.sharedProbe(text).Read(ctx, j.InstanceID, 0)
	if commandID == "" && err == nil {
		commandID, err = s.send(ctx, []string{j.InstanceID}, string(probing), text, maxWindow)
	}
	if err != nil {
		return outcome{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, within, errSilent)
	defer cancel()
	invocation, err := s.await(ctx, commandID, j.InstanceID)
	switch {
	case err != nil:
		return outcome{}, err
	case !wasDelivered(invocation):
		return outcome{}, errSilent
	}
	return parseOutcome(j.id, invocation), nil
}

// sharedProbe sends one command to all the hosts that wait for the same script, and answers with its ID.
// One bad host has it refused for all, so it then answers nothing, and each sends its own.
func (s *Service) sharedProbe(text string) *watch.Watcher[string, string] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probes[text] == nil {
		s.probes[text] = watch.New(maxHostsPerCommand, func(ctx context.Context, ids []string) (map[string]string, error) {
			commandID, err := s.send(ctx, ids, string(probing), text, maxWindow)
			if isRefusal(err) && len(ids) > 1 {
				return nil, nil
			}
			commands := map[string]string{}
			for _, id := range ids {
				commands[id] = commandID
			}
			return commands, err
		})
	}
	return s.probes[text]
}
