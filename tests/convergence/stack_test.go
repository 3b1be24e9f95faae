package convergence

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

// A stack is a state, a cloud and Pulumi's commands. Each command starts a new plugin.
type stack struct {
	t      *testing.T
	sim    *awssim.Sim
	cloud  *awssim.Region
	config props

	timeout  float64 // customTimeouts, in seconds
	parallel int
	// retries is how often an onError hook has a failed Delete tried again.
	retries int
	// A program registers its resources in the order of their names, unless shuffle is set, and pace apart.
	shuffle func(names []string)
	pace    time.Duration

	records []*record
	runs    []*run
	current atomic.Pointer[run]
}

// A record is one resource in the stack's state.
type record struct {
	name, id        string
	inputs, outputs property.Map
	// declared is the latest declaration that was carried out, and attempted those that failed since.
	declared  declaration
	attempted []declaration
	// These are the engine's initErrors, delete and pendingReplacement.
	unfinished, awaitsDelete, awaitsCreate bool
}

func (r *record) declarations() []declaration {
	return append([]declaration{r.declared}, r.attempted...)
}

func newStack(t *testing.T, seed uint64) *stack {
	sim := awssim.New(awssim.Options{Latencies: awssim.Realistic.Latencies, Seed: seed})
	simguest.InstallEverywhere(sim)
	s := &stack{
		t: t, sim: sim, cloud: sim.Default(), parallel: 8, pace: time.Millisecond,
		config: props{"region": awssim.DefaultRegion, "accessKey": "test", "secretKey": "test"},
	}
	s.addFixtures()
	sim.Intercept(s.witness)
	t.Cleanup(sim.Close)
	t.Cleanup(func() {
		if t.Failed() && len(s.runs) > 0 {
			t.Logf("the last run:\n%s", s.current.Load().trace())
		}
	})
	return s
}

// up replaces the named resources, as --replace does.
func (s *stack) up(declared program, replace ...string) error {
	r := s.begin(declared)
	r.registerAll(replace)
	r.deleteLeftovers()
	return r.end()
}

func (s *stack) destroy() error { return s.up(nil) }

func (s *stack) refresh() error {
	r := s.begin(nil)
	for _, old := range slices.Clone(s.records) {
		if !old.awaitsCreate {
			r.execute(&step{op: opRead, name: old.name, old: old})
		}
	}
	return r.end()
}

// cancel is one Ctrl-C: no step begins, and those under way are told to end.
func (s *stack) cancel() {
	r := s.current.Load()
	r.cancelled.Store(true)
	r.halt()
	r.signalCancel(cancelAtInterrupt)
}

// kill ends the engine and the plugin, so that nothing of the steps under way is recorded.
func (s *stack) kill() {
	r := s.current.Load()
	r.killed.Store(true)
	r.dead.Store(true)
	s.cancel()
}

// record returns the state of a named resource, or nil.
func (s *stack) record(name string) *record {
	for _, r := range s.records {
		if r.name == name && !r.awaitsDelete {
			return r
		}
	}
	return nil
}

// owners returns the records that stand for a join.
func (s *stack) owners(j join) []*record {
	return where(s.records, func(r *record) bool { return r.declared.join() == j && !r.awaitsCreate })
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
