package join

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// The ledger's keys. Every release reads the first two, so that none removes a join that another declares.
const (
	declaresNote = "declares " // + URN: the key of its join
	readsNote    = "reads "    // + URN: the key of the join that a get found
	changeNote   = "change 2 " // + ID: an order.Change, in that version of the protocol
)

// localPoll is how often a wait looks at the clock and at other processes, which costs no call.
const localPoll = 25 * time.Millisecond

// A change is a record on the board, with what this process needs to carry it out.
type change struct {
	order.Change
	urn       resource.URN
	resource  *spec.Resource
	logger    p.Logger
	old, next end
	// previewing is set during its preview, and blocked if that has found a holder in the way.
	previewing, blocked bool
	// leaving and arriving are its places in the groups of its Delete and of its guest step. A drill sets leaving too.
	leaving, arriving *group.Member
	drilled           bool
	// mends is set if it gets an update only to put its guest right.
	mends bool
	// errored is set if its Create or Update has failed, also after the join was made.
	errored bool
	// abandoned is set if the process that carried it out has ended before it was finished.
	abandoned bool
}

// A deployment remembers what the engine has shown of the program, for the calls that get too little to act safely:
// Delete sees only the old state. It hands out copies of its changes.
type deployment struct {
	ledger *ledger.Ledger
	// ended is done once the engine has sent its Cancel.
	ended context.Context
	end   func()

	mu      sync.Mutex
	board   order.Board
	changes map[string]*change
	// released is closed, and replaced, when Deletes have been let go.
	released chan struct{}
	// planning counts the Checks and Diffs that are running.
	planning                            int
	lastPlanned, lastFinished, lastRead time.Time
	// failedReads counts the preview checks of a kind that have failed in a row.
	failedReads map[string]int

	// told holds what is said only once, and detachedFrom the hosts on which this process has begun a detach.
	told, detachedFrom sync.Map
	crowd              watch.Crowd
	// hostSecrets holds, for each host, the secrets that its guest may quote to any of its resources.
	hostSecrets sync.Map
}

func newDeployment(engineAddress string, folders []string) *deployment {
	d := &deployment{
		ledger:  ledger.Open(engineAddress, folders...),
		changes: map[string]*change{}, failedReads: map[string]int{}, released: make(chan struct{}),
	}
	d.ended, d.end = context.WithCancel(context.Background())
	return d
}

// look calls see, under the lock, with the changes of all processes.
func (d *deployment) look(see func(order.Snapshot)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.lastRead) >= localPoll {
		d.lastRead = time.Now()
		news, ended := d.ledger.News(changeNote)
		for id, note := range news {
			if record := (order.Change{}); json.Unmarshal([]byte(note), &record) == nil {
				record.ID, record.Remote, d.lastPlanned = id, true, d.lastRead
				d.apply(id, func(c *change) { c.Change = record })
			}
		}
		for _, writer := range ended {
			d.abandon(writer)
		}
	}
	s := order.Snapshot{Board: &d.board}
	if d.planning == 0 {
		s.Quiet = time.Since(d.lastPlanned)
	}
	s.Idle = min(s.Quiet, time.Since(d.lastFinished))
	see(s)
}

// ask returns what the board says about a change.
func ask[Answer any](d *deployment, id string, question func(order.Snapshot, *order.Change) Answer) (answer Answer) {
	d.look(func(s order.Snapshot) { answer = question(s, &d.changes[id].Change) })
	return answer
}

// await returns once a condition holds.
func (d *deployment) await(ctx context.Context, holds func(order.Snapshot) bool) error {
	for {
		var met bool
		var released chan struct{}
		if d.look(func(s order.Snapshot) { met, released = holds(s), d.released }); met {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-released:
		case <-time.After(localPoll):
		}
	}
}

// awaitQuiet returns when the resources that the program has sent together have probably all been declared.
func (d *deployment) awaitQuiet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, order.LongQuiet)
	defer cancel()
	_ = d.await(ctx, func(s order.Snapshot) bool { return s.Quiet >= order.ShortQuiet })
}

// update edits a change, which it adds if need be, and returns the result.
func (d *deployment) update(id string, edit func(*change)) change {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.apply(id, edit)
}

// apply is update for a caller that has the lock. A process writes before it reads, so of two that race to declare and
// to delete a join, at least one sees the other.
func (d *deployment) apply(id string, edit func(*change)) change {
	if d.changes[id] == nil {
		d.changes[id] = &change{Change: order.Change{ID: id}}
	}
	c := d.changes[id]
	before := c.Change
	edit(c)
	if c.Halts != before.Halts || c.Delete != before.Delete && c.Delete >= order.Done ||
		c.Create != before.Create && c.Create >= order.Done {
		d.lastFinished = time.Now()
	}
	if !c.Remote {
		c.Old, c.New, d.lastRead = c.old.End, c.next.End, time.Time{}
		note, _ := json.Marshal(c.Change)
		_ = d.ledger.Put(changeNote+id, string(note)) // Check has refused a ledger that cannot be written
	}
	d.board.Note(&c.Change)
	return *c
}

func (d *deployment) get(id string) (c change) {
	d.look(func(order.Snapshot) {
		if found := d.changes[id]; found != nil {
			c = *found
		}
	})
	return c
}

// about returns this process's changes that have to do with any of the joins, devices or hosts, and match.
func (d *deployment) about(matches func(*change) bool, keys ...string) (found []change) {
	d.look(func(s order.Snapshot) {
		for _, key := range keys {
			for _, record := range s.About(key) {
				if c := d.changes[record.ID]; !c.Remote && matches(c) &&
					!slices.ContainsFunc(found, func(known change) bool { return known.ID == c.ID }) {
					found = append(found, *c)
				}
			}
		}
	})
	return found
}

// target returns a change's new join, with the others of its kind that the program declares on its host.
func (d *deployment) target(of change) spec.Target {
	target := spec.Target{Inputs: of.next.properties}
	for _, c := range d.about(func(c *change) bool {
		return c.Declared && c.ID != of.ID && c.Kind == of.Kind && c.New.Host == of.New.Host
	}, of.New.Host) {
		target.Neighbours = append(target.Neighbours, c.next.properties)
	}
	return target
}

// changeTo returns a resource's change with the inputs that the engine has settled on.
func (m *middleware) changeTo(r *spec.Resource, urn resource.URN, inputs property.Map, edit func(*change)) change {
	region := ""
	if !inputs.Get("region").IsComputed() {
		region, _ = m.regionOf(inputs) // Check has reported its error
	}
	next := endOf(r, inputs, region)
	m.deployment.shareSecrets(r, next)
	return m.deployment.update(string(urn), func(c *change) {
		c.urn, c.Name, c.Kind, c.resource, c.next = urn, urn.Name(), r.Noun+"s in "+region, r, next
		edit(c)
	})
}
