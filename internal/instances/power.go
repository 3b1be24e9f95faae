package instances

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// A stop or a start is most of a failover's outage, so its end is looked for
// at least this often while it is of a usual length.
const (
	usualPowerChange = 90 * time.Second
	powerInterval    = 400 * time.Millisecond
)

// power is what this run has done to one instance. Service.mu guards its fields.
type power struct {
	turn       chan struct{} // held while stopping or starting
	holds      int
	guestSteps int
	down       *types.Instance // as seen stopped during the present holds
	stopped    bool            // by this run
	restart    bool
	afterStart []func(context.Context) error
}

// update applies change, if any, to an instance's power under the lock, and returns a copy of the result.
func (s *Service) update(id string, change func(*power)) power {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.power[id] == nil {
		s.power[id] = &power{turn: make(chan struct{}, 1)}
	}
	if change != nil {
		change(s.power[id])
	}
	return *s.power[id]
}

func (s *Service) inTurn(ctx context.Context, id string, act func() error) error {
	turn := s.update(id, nil).turn
	select {
	case turn <- struct{}{}:
	default:
		report.Waiting(ctx, "waiting for "+id+" to stop or start", hungStopAdvice(id))
		select {
		case turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-turn }()
	return act()
}

// A Hold keeps this run from starting an instance. Every detach takes one.
type Hold struct {
	service *Service
	id      string
}

// Hold waits out any stop or start under way and takes a hold. With restart,
// Restart starts the instance again if this run stops it.
func (s *Service) Hold(ctx context.Context, id string, restart bool) (*Hold, error) {
	return &Hold{service: s, id: id}, s.inTurn(ctx, id, func() error {
		s.update(id, func(p *power) { p.holds, p.restart = p.holds+1, p.restart || restart })
		return nil
	})
}

// Release ends the hold.
func (h *Hold) Release() {
	h.service.update(h.id, func(p *power) {
		if p.holds--; p.holds == 0 {
			p.down = nil
		}
	})
}

// InGuest runs a step in the guest, which no stop of this run cuts short. It waits out a stop under way,
// after which there is nothing to do.
func (h *Hold) InGuest(ctx context.Context, step func()) error {
	var isDown bool
	err := h.service.inTurn(ctx, h.id, func() error {
		isDown = IsOff(h.service.update(h.id, func(p *power) { p.guestSteps++ }).down)
		return nil
	})
	if err != nil {
		return err
	}
	defer h.service.update(h.id, func(p *power) { p.guestSteps-- })
	if !isDown {
		step()
	}
	return nil
}

// InGuestUnlessRestartDue is InGuest for a caller with no hold. It waits out a stop under way,
// and does not run the step if this run is yet to start the instance again.
func (s *Service) InGuestUnlessRestartDue(
	ctx context.Context, id string, step func(context.Context) error,
) (ran bool, err error) {
	err = s.inTurn(ctx, id, func() error {
		if ran = !s.RestartDue(id); ran {
			s.update(id, func(p *power) { p.guestSteps++ })
		}
		return nil
	})
	if !ran {
		return false, err
	}
	defer s.update(id, func(p *power) { p.guestSteps-- })
	return true, step(ctx)
}

// AtRest returns an instance once it is running, stopped or gone (nil). That it
// is not running lets a caller skip the guest, so reads have to agree on it.
func (s *Service) AtRest(ctx context.Context, id string) (*types.Instance, error) {
	var poll watch.Poll
	for began := time.Now(); ; {
		instance, err := s.Read(ctx, id, poll.Next())
		state := State(instance)
		if err != nil || state == types.InstanceStateNameRunning {
			return instance, err
		}
		poll.Saw(string(state))
		if (state == types.InstanceStateNameStopped || isGone(state)) && poll.Confirmed(watch.Settle) {
			return instance, nil
		}
		showState(ctx, id, state, "settle", began)
	}
}

func isGone(state types.InstanceStateName) bool {
	return state == "" || state == types.InstanceStateNameTerminated
}

func nextPowerRead(poll *watch.Poll, began time.Time) time.Duration {
	if time.Since(began) < usualPowerChange {
		return min(poll.Next(), powerInterval)
	}
	return poll.Next()
}

func showState(ctx context.Context, id string, state types.InstanceStateName, awaited string, since time.Time) {
	status, advice := fmt.Sprintf("waiting for it to %s: %s is %s", awaited, id, cmp.Or(state, "not visible")), ""
	if state == types.InstanceStateNameStopping {
		advice = hungStopAdvice(id)
		if report.Overdue(ctx, since, usualPowerChange) {
			status = forceStop(id) + " ends a hung stop; it is still stopping"
		}
	}
	report.Waiting(ctx, status, advice)
}

func forceStop(id string) string { return "`aws ec2 stop-instances --force --instance-ids " + id + "`" }

func hungStopAdvice(id string) string {
	return "If the stop hangs, run " + forceStop(id) + ", which loses what the guest has not flushed."
}
