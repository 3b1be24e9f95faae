// Package awssim simulates the parts of EC2, Cloud Map, Systems Manager and STS that
// volume attachments, network interface attachments and instance registrations touch.
// It speaks their real wire protocols, so an unmodified AWS SDK can call it.
//
// A [Sim] is the endpoint: it holds credentials, latencies, faults and the call
// log. A [Region] is what one account has in one region, with methods that
// arrange and inspect it without making, or logging, a call. Those methods
// panic when asked for something that AWS would refuse; [Try] turns that panic
// into an error.
//
// What is due happens when the state is next looked at, so a Sim works inside
// testing/synctest. Only a [Guest] runs in the background, and only a Sim with
// one needs [Sim.Close].
package awssim

import (
	"sync"
	"time"
)

// The account and region of [Sim.Default].
const (
	DefaultAccount = "123456789012"
	DefaultRegion  = "us-east-1"
)

// Sim is a simulated AWS endpoint. It is safe for concurrent use.
type Sim struct {
	// intercepting lets interceptors run one at a time, yet call back into the Sim.
	intercepting sync.Mutex

	mu           sync.Mutex
	options      Options
	now          time.Time
	agenda       []event
	serial       uint64
	regions      map[regionKey]*Region
	identities   map[string]identity
	roles        map[string]RoleSpec
	interceptors []*interceptor
	observers    []func(Call)
	received     int
	calls        []*Call
	transitions  []Transition

	// alarm, once there is a guest, catches up with the clock whenever an event is due.
	alarm      *time.Timer
	newGuest   func(*Region, string) Guest
	guestCalls sync.WaitGroup
	closed     bool
}

type regionKey struct{ account, name string }

// New returns a simulator that holds nothing yet.
func New(options Options) *Sim {
	return &Sim{
		options:    options,
		regions:    map[regionKey]*Region{},
		identities: map[string]identity{},
		roles:      map[string]RoleSpec{},
	}
}

// Default returns the region DefaultRegion of the account DefaultAccount.
func (s *Sim) Default() *Region { return s.Region(DefaultAccount, DefaultRegion) }

// Region returns what an account has in a region.
func (s *Sim) Region(account, name string) *Region {
	defer s.enter()()
	return s.region(account, name)
}

func (s *Sim) region(account, name string) *Region {
	key := regionKey{account, name}
	if s.regions[key] == nil {
		s.regions[key] = newRegion(s, account, name)
	}
	return s.regions[key]
}
