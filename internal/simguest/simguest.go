// Package simguest models a Linux guest for the simulator. It reads the settings
// of the provider's script and answers as that script would, but starts no
// process, so it needs no privileges and works inside testing/synctest.
// tests/kernel and tests/systemd run the script itself.
package simguest

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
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
	releasedBy  map[string]*job // by volume ID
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
		hidden: map[string]bool{}, jobs: map[string]*job{}, releasedBy: map[string]*job{},
	}
	g.handler, g.systemd = g.Succeed, newSystemd(region, instanceID)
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
