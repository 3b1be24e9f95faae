package command

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/awsattach/pulumi-awsattach/internal/pace"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// maxHostsPerCommand is SendCommand's limit.
	maxHostsPerCommand = 50
	// stalledAfter is how long a shared probe may go without an answer from any of its hosts.
	stalledAfter = 6 * time.Second
	// roundPoll is how often a host looks whether its round has come, which costs no call.
	roundPoll = 25 * time.Millisecond

	// ProbeScript changes nothing, so it needs no time limit, and is the same for all hosts.
	ProbeScript = "#!/bin/sh\necho end\n"
)

func probeText() string { return ProbeScript }

// Prove shows that an instance runs scripts. An agent that reads Online may be dead or unable to write,
// and SendCommand may be denied for one instance.
func (s *Service) Prove(ctx context.Context, instanceID string, grace, agentWait time.Duration) error {
	d := &delivery{Service: s, Script: Script{InstanceID: instanceID, Work: "a test script", Grace: grace}}
	report.Waiting(ctx, "running "+d.Work+" on "+instanceID, "")
	for began, repeats := time.Now(), 0; ; {
		invocation, err := s.probeWithOthers(ctx, instanceID, grace)
		switch {
		case ctx.Err() != nil:
			return report.Interrupted(ctx)
		case report.Code(err) == unknownInstance && time.Since(began) < agentWait:
			waitingForAgent(ctx, instanceID, agentAdvice)
			_ = watch.Sleep(ctx, resendPause) // the next turn sees the end of ctx
		case errors.Is(err, errSilent):
			return d.silent(nil)
		case err != nil:
			return d.notSent(err)
		case aws.ToString(invocation.StandardOutputContent) == "end\n":
			report.Done(ctx)
			return nil
		case repeats == maxRepeats:
			return d.noResult(invocation)
		default:
			repeats++
		}
	}
}

// probe runs ProbeScript by a command of the host's own.
func (s *Service) probe(ctx context.Context, instanceID string, within time.Duration) (*ssm.GetCommandInvocationOutput, error) {
	commandID, err := s.send(pace.Patient(ctx), []string{instanceID}, "probe", maxWindow, probeText)
	if err != nil {
		return nil, err
	}
	return s.awaitProbe(ctx, commandID, instanceID, within)
}

// probeWithOthers saves a fleet's calls by one command for many hosts. AWS delivers that to one host, then to two, and
// so on, so a dead one can keep it from the healthy. Only a command that a host has to itself can show it silent.
func (s *Service) probeWithOthers(
	ctx context.Context, instanceID string, within time.Duration,
) (*ssm.GetCommandInvocationOutput, error) {
	shared, err := s.probes.Read(ctx, instanceID, 0)
	switch {
	case err != nil:
		return nil, err
	case shared == nil:
	case len(shared.instanceIDs) == 1:
		return s.awaitProbe(ctx, shared.commandID, instanceID, within)
	case shared.awaitRound(ctx, instanceID):
		invocation, err := s.awaitProbe(ctx, shared.commandID, instanceID, min(stalledAfter, within))
		if !errors.Is(err, errSilent) {
			shared.answers.Add(1)
			return invocation, err
		}
	}
	return s.probe(ctx, instanceID, within)
}

func (s *Service) awaitProbe(
	ctx context.Context, commandID, instanceID string, within time.Duration,
) (*ssm.GetCommandInvocationOutput, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, within, errSilent)
	defer cancel()
	invocation, err := s.await(ctx, commandID, Script{InstanceID: instanceID, Text: ProbeScript})
	if err == nil && !wasDelivered(invocation) {
		return nil, errSilent
	}
	return invocation, err
}

type sharedProbe struct {
	commandID   string
	instanceIDs []string
	answers     atomic.Int64
}

// awaitRound reports whether a host's round has come, or else the answers have stalled.
func (p *sharedProbe) awaitRound(ctx context.Context, instanceID string) bool {
	ahead := int64(1)<<(bits.Len(uint(slices.Index(p.instanceIDs, instanceID)+1))-1) - 1
	for seen, since := int64(0), time.Now(); time.Since(since) < stalledAfter; {
		switch answers := p.answers.Load(); {
		case answers >= ahead:
			return true
		case answers > seen:
			seen, since = answers, time.Now()
		}
		if watch.Sleep(ctx, roundPoll) != nil {
			break
		}
	}
	return false
}

// sendProbes sends one command to all the hosts that wait for a probe.
// One bad host has it refused for all, so it then answers nothing, and each sends its own.
func (s *Service) sendProbes(ctx context.Context, instanceIDs []string) (map[string]*sharedProbe, error) {
	commandID, err := s.send(ctx, instanceIDs, "probe", maxWindow, probeText)
	if isRefusal(err) && len(instanceIDs) > 1 {
		return nil, nil
	}
	shared, sent := &sharedProbe{commandID: commandID, instanceIDs: instanceIDs}, map[string]*sharedProbe{}
	for _, id := range instanceIDs {
		sent[id] = shared
	}
	return sent, err
}
