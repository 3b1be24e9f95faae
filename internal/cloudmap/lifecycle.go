package cloudmap

import (
	"context"
	"maps"
	"slices"
	"time"

	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"

	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// Register returns when the instance is registered with exactly these
// attributes. Recorded is what the stack holds, or nil for a new resource. If it
// fails after a change may have begun, it also returns what to record.
func (r *Registry) Register(
	ctx context.Context, join Join, attributes map[string]string, recorded *Registration,
) (*Registration, error) {
	c := r.newChange(join, "registering")
	c.want, c.adopting = attributes, recorded == nil
	if recorded != nil {
		c.pending = recorded.Pending
	}
	c.send = func(ctx context.Context) (string, error) {
		answer, err := r.client.RegisterInstance(ctx, &discovery.RegisterInstanceInput{
			ServiceId: &join.Service, InstanceId: &join.InstanceID, Attributes: attributes,
		})
		if err != nil {
			return "", err
		}
		return submitted("RegisterInstance", answer.OperationId)
	}

	err := c.run(ctx)
	switch {
	case err == nil:
		return &Registration{Join: join, Attributes: attributes, DroppedAddress: c.dropsAddress}, nil
	case c.begun:
		return &Registration{
			Join: join, Attributes: declared(c.live.attributes), Pending: c.pending, DroppedAddress: c.dropsAddress,
		}, err
	default:
		return nil, c.diagnose(ctx, err)
	}
}

// Deregister returns when the registration is gone, with what is left of its drain.
// Pending is the operation that the stack last saw unfinished.
func (r *Registry) Deregister(
	ctx context.Context, join Join, pending string, drain time.Duration,
) (left time.Duration, _ error) {
	c := r.newChange(join, "deregistering")
	c.removing, c.pending = true, pending
	c.send = func(ctx context.Context) (string, error) {
		answer, err := r.client.DeregisterInstance(ctx, &discovery.DeregisterInstanceInput{
			ServiceId: &join.Service, InstanceId: &join.InstanceID,
		})
		if err != nil {
			return "", err
		}
		return submitted("DeregisterInstance", answer.OperationId)
	}
	if err := c.run(ctx); err != nil {
		return 0, err
	}
	if c.begun {
		return drain, nil
	}
	return r.DrainLeft(ctx, join, drain), nil
}

// A change brings one registration to the wanted attributes, or removes it.
type change struct {
	*service
	join     Join
	verb     string
	removing bool
	want     map[string]string
	adopting bool // an existing registration would be someone else's
	send     func(context.Context) (operationID string, err error)

	poll         watch.Poll
	tries        *refusal.Tries
	live         sighting
	pending      string // an operation to wait for
	begun        bool
	probed       bool
	dropsAddress bool
	settleTime   time.Duration // how long reads must agree that nothing needs doing
}

func (r *Registry) newChange(join Join, verb string) *change {
	return &change{service: r.service(join.Service), join: join, verb: verb, tries: refusals.Track()}
}

func (c *change) run(ctx context.Context) (err error) {
	for done := false; !done && err == nil; {
		done, err = c.step(ctx)
	}
	return err
}

func (c *change) step(ctx context.Context) (done bool, err error) {
	if c.pending != "" {
		if _, err := c.await(ctx, c.pending, "waiting for an earlier change"); err != nil {
			return false, err
		}
		c.pending, c.poll = "", watch.Poll{}
	}
	live, err := c.instances.Read(ctx, c.join.InstanceID, max(c.poll.Next(), c.tries.Wait()))
	if err != nil {
		return false, err
	}
	c.live = live

	switch {
	case live.noService && c.removing:
		c.poll.Saw("no service")
		return c.poll.Confirmed(watch.Settle), nil
	case live.noService:
		obstacle := c.notFound()
		if c.poll.Saw("no service"); c.poll.Confirmed(watch.Appear) {
			c.begun = false
			return false, obstacle.Err()
		}
		report.Waiting(ctx, "check serviceId; service not found: "+ServiceID(c.name),
			"It was looked for in "+c.place+". "+obstacle.Advice)
		return false, nil
	case live.registered != c.removing && len(c.differing()) == 0:
		return c.confirm(ctx), nil
	default:
		c.poll.Saw("differs")
		return c.write(ctx)
	}
}

// confirm makes sure that what looks done is no stale read, and is not about to change.
func (c *change) confirm(ctx context.Context) (done bool) {
	if c.poll.Saw("done") {
		c.pending = c.findOperation(ctx)
		// An operation may have ended during that search, so the reads count from here.
		c.poll.Restart()
		c.poll.Saw("done")
		return false
	}
	if !c.poll.Confirmed(c.settleTime) {
		report.Waiting(ctx, "confirming that Cloud Map needs no change", "")
		return false
	}
	c.adopt(ctx, nil)
	return true
}

func (c *change) write(ctx context.Context) (done bool, err error) {
	if !c.tries.Due() {
		return false, nil
	}
	if err := c.tries.GiveUp(); err != nil {
		return false, err
	}
	if c.live.registered {
		c.adopt(ctx, c.differing())
		c.dropsAddress = c.dropsAddress || DropsAddress(declared(c.live.attributes), c.want)
	}
	report.Waiting(ctx, c.verb, "")
	id, err := c.send(ctx)
	if err == nil {
		c.pending, c.begun, c.adopting = id, true, false
		operation, waitErr := c.await(ctx, c.pending, c.verb)
		if waitErr != nil {
			return false, waitErr
		}
		if err = outcome(c.pending, operation); err == nil {
			return true, nil
		}
		c.begun = false
	}

	if c.tries.Note(err) {
		c.begun, c.adopting = true, false
	}
	c.pending = duplicateOf(err)
	c.tries.Show(ctx)
	return false, nil
}

func (c *change) adopt(ctx context.Context, overwritten []string) {
	if c.adopting {
		c.adopting = false
		report.Adopted(ctx, c.join.subject(), overwritten)
	}
}

// differing returns the keys that a write would add, change or remove.
func (c *change) differing() []string {
	if c.removing {
		return nil
	}
	have := declared(c.live.attributes)
	all := maps.Clone(have)
	maps.Copy(all, c.want)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		had, wasSet := have[key]
		want, isSet := c.want[key]
		return wasSet == isSet && had == want
	})
}
