// Package simguest models a Linux guest for the simulator. It answers a look with
// its facts, and applies the steps that it is sent; it decides nothing. It starts no
// process, so it needs no privileges and works inside testing/synctest.
// tests/contract holds it and Debian to the same results.
package simguest

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// A Command is a user's command that the guest was asked to run.
type Command struct {
	Text                   string
	Device, VolumeID       string // its environment for a volume
	Interface, InterfaceID string // and for an interface
	AfterAttaching         bool   // or else it is commandBeforeDetaching
}

// A Handler plays a user's command. It may block until ctx ends, and call the Guest and its Region.
type Handler func(ctx context.Context, command Command) awssim.CommandResult

// A Guest is the operating system of one instance. It is safe for concurrent use.
type Guest struct {
	region     *awssim.Region
	instanceID string

	mu          sync.Mutex
	locks       map[string]bool
	handler     Handler
	commands    []Command
	holders     map[string]string
	hidden      map[string]bool
	disks       []string // volume IDs, in the order of their NVMe numbers
	jobs        map[string]*job
	released    map[string]*release // by volume ID
	failures    map[plan.Verb]string
	facts       plan.Facts
	boots       int
	scriptTime  time.Duration
	clockOffset time.Duration

	systemd *Systemd
}

// Install gives an instance a new guest, whose handler is [Guest.Succeed].
func Install(region *awssim.Region, instanceID string) *Guest {
	g := newGuest(region, instanceID)
	region.SetGuest(instanceID, g)
	return g
}

// InstallEverywhere does the same for every instance that is sent a command and has no guest.
func InstallEverywhere(sim *awssim.Sim) {
	sim.SetDefaultGuest(func(region *awssim.Region, instanceID string) awssim.Guest {
		return newGuest(region, instanceID)
	})
}

func newGuest(region *awssim.Region, instanceID string) *Guest {
	g := &Guest{
		region: region, instanceID: instanceID, locks: map[string]bool{}, holders: map[string]string{},
		hidden: map[string]bool{}, jobs: map[string]*job{}, released: map[string]*release{},
		failures: map[plan.Verb]string{},
		facts:    plan.Facts{Systemd: 252, Mkfs: map[string]string{"xfs": "6.1.0", "ext4": "1.47.0"}}.Clone(),
	}
	g.handler, g.systemd = g.Succeed, &Systemd{guest: g, handler: func(context.Context, string, string) error { return nil }}
	return g
}

var callsMount = regexp.MustCompile(`\bmount\s`)

// Succeed is the Handler of a command that works. A commandAfterAttaching that calls mount mounts its volume.
func (g *Guest) Succeed(_ context.Context, command Command) awssim.CommandResult {
	if command.AfterAttaching && command.VolumeID != "" && callsMount.MatchString(command.Text) {
		if err := awssim.Try(func() { g.region.Mount(command.VolumeID, g.instanceID) }); err != nil {
			return awssim.CommandResult{ExitCode: 32, Stderr: "mount: " + command.Device + " does not exist"}
		}
	}
	return awssim.CommandResult{}
}

// OnCommand sets what the user's commands do from now on.
func (g *Guest) OnCommand(handler Handler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.handler = handler
}

// Commands returns the user's commands that have started, oldest first.
func (g *Guest) Commands() []Command {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.commands)
}

// Hold makes the unmount of a volume fail, with a clause such as
// "process postgres (PID 812) has /data/base open". An empty one lets go.
func (g *Guest) Hold(volumeID, holder string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holders[volumeID] = holder
}

// HideDisk sets whether the guest misses a volume that AWS calls attached.
func (g *Guest) HideDisk(volumeID string, hidden bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hidden[volumeID] = hidden
}

// Edit changes or reads the guest's facts, as its administrator might. The function must not call the Guest.
func (g *Guest) Edit(edit func(*plan.Facts)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.catchUp()
	edit(&g.facts)
}

// FailSteps makes each step of a kind fail, with the given words. With none, they work again.
func (g *Guest) FailSteps(verb plan.Verb, said string) {
	g.Edit(func(*plan.Facts) { g.failures[verb] = said })
}

// SetClockOffset puts the guest's clock ahead, or behind if the offset is negative.
func (g *Guest) SetClockOffset(offset time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clockOffset = offset
}

// SetScriptTime makes the agent take this long over every script, after its jobs.
func (g *Guest) SetScriptTime(duration time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scriptTime = duration
}
