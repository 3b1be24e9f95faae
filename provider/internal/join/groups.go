package join

import (
	"context"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// What the typed methods get to know of the changes beside their own. Package order says which go together.

// seat makes a group of this process's changes among the given ones, and hands each its place. A change that is alone
// gets none. The caller has the lock.
func (d *deployment) seat(changes []*order.Change, take func(*change, *group.Member)) {
	local := slices.DeleteFunc(slices.Clone(changes), func(c *order.Change) bool { return c.Remote })
	members := make([]*group.Member, len(local))
	if len(local) > 1 {
		var names []string
		for _, c := range local {
			names = append(names, c.Name)
		}
		members = group.New(names...)
		close(d.released)
		d.released = make(chan struct{})
	}
	for i, c := range local {
		d.apply(c.ID, func(c *change) { take(c, members[i]) })
	}
}

// Gather returns a Create's or an Update's place among those whose guest steps run as one, once all have come this far.
func (op *Operation) Gather(ctx context.Context) (member *group.Member, _ error) {
	d, id, began := op.middleware.deployment, op.change.ID, time.Now()
	d.update(id, func(c *change) { c.Arrival, c.arriving = order.Checking, nil })
	err := d.await(ctx, func(s order.Snapshot) bool {
		s.Waited = time.Since(began)
		if own := d.changes[id]; own.Arrival == order.Checking {
			arrivals, complete := s.Arrivals(&own.Change)
			if !complete {
				report.Waiting(ctx, "waiting for the attachments that arrive with it", "")
				return false
			}
			d.seat(arrivals, func(c *change, place *group.Member) { c.Arrival, c.arriving = order.Running, place })
		}
		return true
	})
	// It may have been seated just as ctx ended.
	return d.update(id, func(c *change) { c.Arrival = order.Running }).arriving, err
}

// Arrived tells the deployment that the guest step is over.
func (op *Operation) Arrived(err error) {
	op.middleware.deployment.update(op.change.ID, func(c *change) { c.Arrival = outcome(err) })
}

// A Neighbour is a join of the same type that the program declares.
type Neighbour struct {
	Inputs property.Map
	// IsToArrive is set if its guest step has yet to run in this update.
	IsToArrive bool
}

// NeighboursOn returns the other joins that the program declares on the host of the given properties.
func (op *Operation) NeighboursOn(properties property.Map) []Neighbour {
	host := endOf(op.change.resource, properties, op.Region).Host
	return op.declared(func(c *change) bool { return c.New.Host == host }, host)
}

// Survivors is for a Delete that no Create follows. It returns the joins that the program still declares on its host,
// or has moved from there.
func (op *Operation) Survivors() []Neighbour {
	if op.change.Declared {
		return nil
	}
	host := op.change.Old.Host
	return op.declared(func(c *change) bool {
		return (c.New.Host == host || c.Old.Host == host) && (c.Plan == order.Keep || c.Create == order.Done)
	}, host)
}

func (op *Operation) declared(matches func(*change) bool, host string) (neighbours []Neighbour) {
	for _, c := range op.middleware.deployment.about(func(c *change) bool {
		return c.Declared && c.ID != op.change.ID && c.resource == op.change.resource && matches(c)
	}, host) {
		neighbours = append(neighbours, Neighbour{c.next.properties, c.IsToArrive()})
	}
	return neighbours
}

// Removed returns the states of the joins that this update has taken from its host for good, its own among them.
func (op *Operation) Removed() (states []property.Map) {
	for _, c := range op.middleware.deployment.about(func(c *change) bool {
		return c.Plan == order.Remove && c.Old.Host == op.change.Old.Host && (c.Delete == order.Running || c.Delete == order.Done)
	}, op.change.Old.Host) {
		states = append(states, c.old.properties)
	}
	return states
}

// Expect notes that a service is left stopped for the device of the given properties. If the program declares that
// later with no change, it gets an update all the same.
func (op *Operation) Expect(properties property.Map) {
	device := endOf(op.change.resource, properties, op.Region).Device
	op.middleware.deployment.update(op.change.ID, func(c *change) { c.Awaits = append(slices.Clip(c.Awaits), device) })
}

// IsProgramBeingRead reports whether the engine is known to have more resources to show.
func (op *Operation) IsProgramBeingRead() (is bool) {
	op.middleware.deployment.look(func(s order.Snapshot) { is = s.HasQueue() || s.Quiet < order.ShortQuiet })
	return is
}

// unsettledSuffix makes the key of a mark that says a guest may have let go of a join that is still there.
const unsettledSuffix = "-unsettled"

// Unsettled tells the next update on this machine whether a Delete has left its guest half way.
func (op *Operation) Unsettled(is bool) {
	op.middleware.deployment.ledger.Mark(op.change.old.keys[0]+unsettledSuffix, is)
}
