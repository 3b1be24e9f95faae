package guest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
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

	maxJobsPerScript = 16
	// gatherTime lets the jobs of disks that leave a host together share one script. The outage has not begun then.
	gatherTime = 60 * time.Millisecond
)

// A host is what the jobs on one guest share. Each of its queues has one script under way at a time,
// which carries all the jobs that were waiting. That also keeps them from filling the agent's few workers.
type host struct {
	*Service
	id     string
	queues map[string]*watch.Watcher[*request, outcome] // by the jobs' function, and whether they take turns

	mu sync.Mutex
	// lastAnswer is when the agent was last seen to run something.
	lastAnswer time.Time
	// clockOffset is how far the guest's clock is ahead of ours, once a script has shown that it is off.
	clockOffset time.Duration
}

func (s *Service) queueFor(j *Job) (*host, *watch.Watcher[*request, outcome]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts[j.InstanceID] == nil {
		s.hosts[j.InstanceID] = &host{Service: s, id: j.InstanceID, queues: map[string]*watch.Watcher[*request, outcome]{}}
	}
	h, name := s.hosts[j.InstanceID], fmt.Sprint(j.function(), j.takesTurn())
	if h.queues[name] == nil {
		h.queues[name] = watch.New(maxJobsPerScript, h.runScript)
	}
	return h, h.queues[name]
}

// run performs a job, and returns nil only for the script's own word that it succeeded.
func (s *Service) run(ctx context.Context, j *Job) error {
	if size := len(j.command.Text); size > MaxCommandBytes {
		return &report.Problem{
			Cause:  fmt.Sprintf("%s has %d bytes, over the limit of %d", j.input(), size, MaxCommandBytes),
			Advice: "Keep the script on the instance, and call it from the command.",
		}
	}
	// Or a job could stop a service and unmount its disk when the credentials can never learn that it did.
	if err := s.checkResultsReadable(ctx, j.InstanceID); awsconn.IsDenied(err) {
		return j.notSent(err)
	}
	result, err := s.deliver(ctx, j)
	switch {
	case err != nil && ctx.Err() != nil:
		return report.Interrupted(ctx)
	case err != nil:
		return err
	}
	j.last = result
	for _, note := range result.notes {
		report.Warn(ctx, "on instance %s, %s.", j.InstanceID, note)
	}
	return j.explain(result)
}

// deliver sends a job until a copy of it has reported, or the agent has been silent for the grace time.
func (s *Service) deliver(ctx context.Context, j *Job) (outcome, error) {
	h, queue := s.queueFor(j)
	began, gather := time.Now(), time.Duration(0)
	if j.action == beforeDetaching && !j.withdraws {
		gather = gatherTime
		if j.mount != nil && len(j.mount.Services) > 0 {
			gather = gatherServiceDisks
		}
	}
	var refusal error
	for repeats := 0; ; gather = 0 {
		report.Waiting(ctx, "waiting to send "+j.work()+" to "+j.InstanceID, "")
		r, before := &request{Job: *j, ctx: ctx, began: began}, j.stage
		early := j.isAheadOfAttach()
		if early {
			r.deviceWait = deviceWaitWhileAttaching
		}
		j.stage = sentStage // until the queue says otherwise
		result, err := queue.Read(ctx, r, gather)
		if isRefusal(err) || err == nil && result.word == leftOut {
			j.stage = before
		}
		switch {
		case report.Code(err) == unknownInstance:
			if refusal = err; !j.expectsAgent && time.Since(began) >= unknownFor {
				return result, j.noAgent(err)
			}
			waitingForAgent(ctx, j.InstanceID, agentAdvice)
			if err := watch.Sleep(ctx, resendPause); err != nil {
				return result, err
			}
		case isRefusal(err):
			return result, j.notSent(err)
		case errors.Is(err, errSilent):
		case err != nil:
			return result, j.unfinished(err)
		case result.word == busy, result.word == leftOut, result.word == absent && early:
		case (result.word == untimely || result.word == noResult) && repeats < maxRepeats:
			repeats++
		default:
			j.stage = result.stage()
			return result, nil
		}
		if h.patience(r) <= 0 {
			return result, j.silent(refusal)
		}
	}
}

// patience is how much of a request's grace time is left. Time behind a script that worked is not the agent's
// fault. Time behind one that waited in vain is, so all the disks of a dead instance fail together.
func (h *host) patience(r *request) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return r.grace - min(time.Since(r.began), time.Since(h.lastAnswer))
}

func (h *host) noteAnswer() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer = time.Now()
}

// runScript sends one script with as many of the requests as fit, and waits for its end.
func (h *host) runScript(ctx context.Context, waiting []*request) (map[*request]outcome, error) {
	outcomes := map[*request]outcome{}
	var carried []*request
	var text string
	within := maxWindow
	h.mu.Lock()
	offset := h.clockOffset
	h.mu.Unlock()
	for _, r := range waiting {
		outcomes[r] = outcome{word: leftOut}
		left, now := min(h.patience(r), within), time.Now().Add(offset)
		longer := script(window{now.Add(-clockSlack), now.Add(left)}, offset, append(carried, r))
		if left > 0 && (len(longer) <= maxScriptBytes || carried == nil) {
			carried, text, within = append(carried, r), longer, left
		}
	}
	if carried == nil {
		return outcomes, nil
	}

	invocation, err := h.runCommand(ctx, text, within, carried)
	if err != nil {
		return nil, err
	}
	for _, r := range carried {
		outcomes[r] = parseOutcome(r.id, invocation)
	}
	keepServicesWhole(carried, outcomes)
	if wasDelivered(invocation) {
		h.noteAnswer()
	}
	if first := outcomes[carried[0]]; first.word == untimely {
		// The guest read its clock a while ago, so this errs towards a window that closes early.
		h.mu.Lock()
		defer h.mu.Unlock()
		h.clockOffset = time.Until(time.Unix(first.number, 0))
	}
	return outcomes, nil
}
