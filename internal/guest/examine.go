package guest

import (
	"context"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	// refreshGrace keeps a refresh's wait for a dead agent under 10 s.
	refreshGrace = 7 * time.Second
	// refreshTime ends a look that hangs, as on a disk that does not answer.
	refreshTime = 2 * time.Minute
	// sharedLookFor is how long one look serves the other attachments of its host.
	sharedLookFor = 30 * time.Second
)

// A sharedLook serves all the attachments of a host in one refresh.
type sharedLook struct {
	began time.Time
	over  chan struct{}
	facts plan.Facts
	err   error
}

// Examine says how a guest differs from a volume's mount, or "" if it does not. It changes nothing.
func (s *Service) Examine(ctx context.Context, device Device, m Mount) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTime)
	defer cancel()
	shared, isFirst := s.shareLook(device.InstanceID)
	if !isFirst {
		select {
		case <-shared.over:
		case <-ctx.Done():
			return "", report.Interrupted(ctx)
		}
		// A look covers all that our files name, so another attachment's is enough to show that this one is well.
		if shared.err != nil || problemOf(shared.facts, m) == "" {
			return "", shared.err
		}
	}
	v := viewer{Service: s, instanceID: device.InstanceID, devices: []Device{device}, grace: refreshGrace}
	facts, err := v.look(ctx, plan.Query{Sizes: true}.With(m))
	if isFirst {
		shared.facts, shared.err = facts, err
		close(shared.over)
	}
	if err != nil {
		return "", err
	}
	return problemOf(facts, m), nil
}

func problemOf(facts plan.Facts, m Mount) string {
	return plan.Arrive(facts, plan.Request{Mounts: []plan.Wanted{{Mount: m}}}).Verdicts[m.VolumeID].Problem()
}

func (s *Service) shareLook(instanceID string) (_ *sharedLook, isFirst bool) {
	h := s.host(instanceID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if isFirst = h.refresh == nil || time.Since(h.refresh.began) > sharedLookFor; isFirst {
		h.refresh = &sharedLook{began: time.Now(), over: make(chan struct{})}
	}
	return h.refresh, isFirst
}

// Look returns what a guest shows of the disks, paths and units in a query, and of those that our files name.
func (s *Service) Look(ctx context.Context, instanceID string, query plan.Query) (plan.Facts, error) {
	return viewer{Service: s, instanceID: instanceID, grace: command.AgentWait}.look(ctx, query)
}
