package harness

import (
	"net/http/httptest"
	"testing"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

// A Scene is a [Stack] with a simulated AWS of its own.
type Scene struct {
	*Stack

	// Sim holds the latencies, the faults and the call log.
	Sim *awssim.Sim
	// Cloud is the account and region that the stack uses by default. It starts
	// with the simulator's fixtures, such as [awssim.VolumeA], none of them joined.
	Cloud *awssim.Region
	// Endpoint is the simulator's URL.
	Endpoint string
}

// New makes a scene in which AWS answers and finishes everything at once.
func New(t testing.TB) *Scene {
	t.Helper()
	return NewWith(t, awssim.Options{}, SandboxOptions{})
}

// NewWith is [New] with options. It fills in the sandbox's Endpoint.
func NewWith(t testing.TB, simulator awssim.Options, sandbox SandboxOptions) *Scene {
	t.Helper()
	sim := awssim.New(simulator)
	simguest.InstallEverywhere(sim)
	sim.Default().AddFixtures()
	t.Cleanup(sim.Close)
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)

	sandbox.Endpoint = server.URL
	return &Scene{Stack: NewStack(t, sandbox), Sim: sim, Cloud: sim.Default(), Endpoint: server.URL}
}

// OtherStack returns a new, empty stack in the same cloud.
func (s *Scene) OtherStack() *Scene {
	s.t.Helper()
	other := *s
	other.Stack = NewStack(s.t, SandboxOptions{Project: s.project, Endpoint: s.Endpoint})
	return &other
}
