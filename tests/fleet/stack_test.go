package fleet

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/provider"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// A stack plays the engine's part: each command starts a provider, and calls
// it for every resource, a limited number at a time.
type stack struct {
	t           *testing.T
	sim         *awssim.Sim
	rateLimit   float64
	parallelism int
	resources   []*declared
	failover    workload.Failover
}

type declared struct {
	urn           resource.URN
	id            string
	inputs, state property.Map
	standby       property.Map // the inputs after a failover
}

type shape struct {
	kind               workload.Kind
	count, parallelism int
	disksPerHost       int // in a failover, if more than one
	seed               uint64
	otherVolumes       int     // listed before the stack's own
	raisedLimits       float64 // a multiple of AWS's defaults, if set
}

// onFakeClock runs test on a stack whose resources do not exist yet.
func onFakeClock(t *testing.T, shape shape, test func(*testing.T, *stack)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newStack(t, shape)
		s.declare(shape.kind, shape.kind.Arrange(s.sim.Default(), shape.count))
		test(t, s)
	})
}

func newStack(t *testing.T, shape shape) *stack {
	options := awssim.Realistic
	options.Seed, options.RateLimit = shape.seed, max(shape.raisedLimits, 1)
	sim := awssim.New(options)
	t.Cleanup(sim.Close)
	sim.Default().AddIdleVolumes(shape.otherVolumes)
	return &stack{t: t, sim: sim, rateLimit: options.RateLimit, parallelism: shape.parallelism}
}

func (s *stack) declare(kind workload.Kind, joins []map[string]any) {
	for i, inputs := range joins {
		urn := resource.URN(fmt.Sprintf("urn:pulumi:dev::fleet::%s::r%d", kind.Token(), i))
		s.resources = append(s.resources, &declared{urn: urn, inputs: properties(inputs)})
	}
}

func properties(values map[string]any) property.Map {
	return resource.FromResourcePropertyMap(resource.NewPropertyMapFromMap(values))
}

// rpcs are what the engine asks of the provider for one resource.
type rpcs func(p.Provider, *declared) error

func (s *stack) command(step rpcs) workload.Cost {
	return s.planAndRun(func(p.Provider, *declared) error { return nil }, step)
}

// planAndRun plans one resource at a time, as the engine does, while the steps of earlier ones run.
func (s *stack) planAndRun(plan, step rpcs) workload.Cost {
	time.Sleep(time.Minute) // the buckets fill up again
	s.sim.ResetCalls()
	plugin, err := provider.New(provider.WithHTTPClient(s.sim.Client()))
	require.NoError(s.t, err)
	config := properties(map[string]any{"region": awssim.DefaultRegion, "accessKey": "test", "secretKey": "test"})
	require.NoError(s.t, plugin.Configure(s.t.Context(), p.ConfigureRequest{Args: config}))

	var steps sync.WaitGroup
	slots := make(chan struct{}, s.parallelism)
	for _, r := range s.resources {
		assert.NoError(s.t, plan(plugin, r))
		slots <- struct{}{}
		steps.Go(func() {
			assert.NoError(s.t, step(plugin, r))
			<-slots
		})
	}
	steps.Wait()
	cost := workload.Measure(s.sim, s.rateLimit, s.parallelism)
	s.t.Logf("%+v", cost)
	return cost
}

func (s *stack) check(plugin p.Provider, r *declared) error {
	checked, err := plugin.Check(s.t.Context(), p.CheckRequest{Urn: r.urn, Inputs: r.inputs})
	assert.Empty(s.t, checked.Failures)
	r.inputs = checked.Inputs
	return err
}

func (s *stack) preview() workload.Cost {
	return s.command(func(plugin p.Provider, r *declared) error {
		if err := s.check(plugin, r); err != nil {
			return err
		}
		_, err := plugin.Create(s.t.Context(), p.CreateRequest{Urn: r.urn, Properties: r.inputs, DryRun: true})
		return err
	})
}

func (s *stack) up() workload.Cost {
	return s.changeAll(func(plugin p.Provider, r *declared) error {
		if err := s.check(plugin, r); err != nil {
			return err
		}
		return s.create(plugin, r)
	})
}

func (s *stack) create(plugin p.Provider, r *declared) error {
	created, err := plugin.Create(s.t.Context(), p.CreateRequest{Urn: r.urn, Properties: r.inputs})
	r.id, r.state = created.ID, created.Properties
	return err
}

func (s *stack) destroy() workload.Cost { return s.changeAll(s.delete) }

func (s *stack) delete(plugin p.Provider, r *declared) error {
	return plugin.Delete(s.t.Context(), p.DeleteRequest{ID: r.id, Urn: r.urn, Properties: r.state, OldInputs: r.inputs})
}

func (s *stack) changeAll(step rpcs) workload.Cost {
	cost := s.command(step)
	require.Equal(s.t, len(s.resources), cost.Changes, "changes that AWS had finished by the end")
	return cost
}

func (s *stack) refresh() workload.Cost {
	return s.command(func(plugin p.Provider, r *declared) error {
		read, err := plugin.Read(s.t.Context(), p.ReadRequest{
			ID: r.id, Urn: r.urn, Properties: r.state, Inputs: r.inputs,
		})
		assert.Equal(s.t, r.id, read.ID)
		return err
	})
}
