package awssim

import (
	"fmt"
	"slices"
	"time"
)

// Region is what one account has in one region.
//
// A method named like an AWS action, such as DetachVolume, stands for someone
// else's call that has already finished. Its Begin variant starts the change
// and leaves it to take its usual time.
type Region struct {
	sim           *Sim
	account, name string

	instances  table[instance]
	types      table[instanceType]
	volumes    table[volume]
	interfaces table[networkInterface]
	networks   table[network]
	namespaces table[namespace]
	services   table[service]
	operations table[operation]

	// These indexes only grow, so that they serve stale reads as well.
	volumesOn    map[string][]string // by instance ID
	interfacesOn map[string][]string // by instance ID
	interfaceOf  map[string]string   // by attachment ID

	latencies       map[string]time.Duration
	stuckAttach     map[string]bool
	stuckDetach     map[string]bool
	blockedSlots    map[interfaceSlot]bool
	clientTokens    map[string][]string
	buckets         map[string]*bucket
	failure         operationFailure
	failuresLeft    int
	tagScopedPolicy bool
	addresses       int
	parameters      map[string]string

	forcedDetaches  []ForcedDetach
	uncleanDetaches []UncleanDetach
	earlyStarts     []EarlyStart
	powerCuts       []PowerCut
	boots           []Boot
	commands        []*command
}

func newRegion(sim *Sim, account, name string) *Region {
	r := &Region{
		sim: sim, account: account, name: name,
		volumesOn:    map[string][]string{},
		interfacesOn: map[string][]string{},
		interfaceOf:  map[string]string{},
		latencies:    map[string]time.Duration{},
		stuckAttach:  map[string]bool{},
		stuckDetach:  map[string]bool{},
		blockedSlots: map[interfaceSlot]bool{},
		clientTokens: map[string][]string{},
		buckets:      map[string]*bucket{},
		parameters:   map[string]string{},
	}
	for _, t := range publishedTypes {
		r.addType(t)
	}
	return r
}

// Account returns the ID of the account.
func (r *Region) Account() string { return r.account }

// Name returns the name of the region, such as "us-east-1".
func (r *Region) Name() string { return r.name }

// zones lists the Availability Zones; the first is the default.
func (r *Region) zones() []string { return []string{r.name + "a", r.name + "b", r.name + "c"} }

func (r *Region) newAddress() string {
	r.addresses++
	return fmt.Sprintf("10.0.%d.%d", r.addresses/250%256, r.addresses%250+4)
}

// newPublicAddress draws on a range that is reserved for documentation.
func (r *Region) newPublicAddress() string {
	r.addresses++
	return fmt.Sprintf("203.0.113.%d", r.addresses%250+4)
}

func remember(index map[string][]string, key, id string) {
	if !slices.Contains(index[key], id) {
		index[key] = append(index[key], id)
	}
}
