// Package contract has the one test that the simulator's guest and a real one both have to pass, so that what the fast
// tests show of the first holds for the second. It runs here on the simulated guest, and in tests/systemd on Debian.
package contract

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// What a Subject has to have.
const (
	Service    = "test-app.service"
	instanceID = awssim.InstanceA
)

// A Subject is the guest of awssim.InstanceA, with Service installed and not running.
type Subject struct {
	Sim *awssim.Sim
	// Blank and Formatted are attached volumes. The second holds ext4.
	Blank, Formatted guest.Device
	// Hold makes a process use the folder of a mounted volume, until the returned function is called.
	Hold func(volumeID, path string) (letGo func())
}

// stack declares nothing else, and says that every volume is new.
type stack struct{}

func (stack) Neighbours() []plan.Other                                  { return nil }
func (stack) IsBeingRead() bool                                         { return false }
func (stack) Expect(string)                                             {}
func (stack) Arrived(error)                                             {}
func (stack) Origin(context.Context, string) (plan.Origin, error)       { return plan.Origin{}, nil }
func (stack) Instances(context.Context, string) ([]string, bool, error) { return nil, true, nil }
func (stack) AwaitSize(context.Context, string, int) error              { return nil }

type trial struct {
	*testing.T
	Subject
	guests *guest.Service
	mounts map[guest.Device]*guest.Mount
}

// Run takes two mounts, one inside the other, through their life, and checks what a look shows after each stage.
func Run(t *testing.T, subject Subject) {
	clients, err := awsconn.NewSession(awsconn.Settings{
		AccessKey: "test", SecretKey: "test", MaxRetries: 3, HTTPClient: subject.Sim.Client(),
		ConfigFiles: []string{}, CredentialsFiles: []string{},
	}).Clients(awssim.DefaultRegion, awsconn.Persistent)
	require.NoError(t, err)
	outer := &guest.Mount{VolumeID: subject.Formatted.ID, Path: "/srv/a b", Options: []string{"noatime"}, Services: []string{Service}}
	inner := &guest.Mount{VolumeID: subject.Blank.ID, Path: "/srv/a b/log", FileSystem: "ext4", Services: []string{Service}}
	c := &trial{t, subject, guest.New(clients.SSM), map[guest.Device]*guest.Mount{subject.Formatted: outer, subject.Blank: inner}}
	const serving = "/srv/a b ext4 noatime; /srv/a b/log ext4 relatime; 8 files; running"

	t.Log("an arrival")
	c.arrive()
	assert.Equal(t, serving, c.state())

	t.Log("a release that one disk refuses")
	letGo := subject.Hold(outer.VolumeID, outer.Path)
	for _, l := range c.release() {
		assert.True(t, l.Refused, l.ID)
	}
	letGo()
	assert.Equal(t, serving, c.state())

	t.Log("a release, and its withdrawal")
	leavers := c.release()
	for _, l := range leavers {
		assert.True(t, l.IsFree, "%s: %v", l.ID, l.Err)
	}
	assert.Equal(t, "hidden; hidden; 2 files; down", c.state())
	c.guests.Withdraw(leavers)
	assert.Equal(t, serving, c.state())

	t.Log("a change of options, and of the inner path")
	outer.Options, inner.Path = []string{"nodev"}, "/srv/log"
	c.arrive()
	assert.Equal(t, "/srv/a b ext4 nodev,relatime; /srv/log ext4 relatime; 8 files; running", c.state())
	for device, m := range c.mounts {
		problem, err := c.guests.Examine(t.Context(), device, *m)
		assert.NoError(t, err)
		assert.Empty(t, problem)
	}

	t.Log("the mounts are forgotten")
	*outer, *inner = guest.Mount{}, guest.Mount{}
	c.arrive()
	assert.Equal(t, "/srv/a b ext4 nodev,relatime; /srv/log ext4 relatime; 0 files; running", c.state())
}

func (c *trial) arrive() {
	var group []*guest.Arriver
	for device, m := range c.mounts {
		group = append(group, &guest.Arriver{Context: c.Context(), Device: device, Arrival: guest.Arrival{Mount: m}, Stack: stack{}})
	}
	c.guests.Arrive(group)
	for _, arriver := range group {
		require.NoError(c, arriver.Err)
	}
}

func (c *trial) release() (group []*guest.Leaver) {
	for device, m := range c.mounts {
		group = append(group, &guest.Leaver{
			Context: c.Context(), Device: device, Departure: guest.Departure{Unmount: true, Mount: m, Grace: time.Minute},
		})
	}
	c.guests.Check(group)
	c.guests.Release(guest.ByHost(group)[instanceID])
	return group
}

// state sums up a look.
func (c *trial) state() string {
	query := plan.Query{Volumes: []string{c.Formatted.ID, c.Blank.ID}, Units: []string{Service}}
	facts, err := c.guests.Look(c.Context(), instanceID, query)
	require.NoError(c, err)
	var parts []string
	for _, volumeID := range query.Volumes {
		if facts.Disks[volumeID].Hidden {
			parts = append(parts, "hidden")
		}
		for _, m := range facts.Mounts {
			if m.VolumeID == volumeID {
				flags := slices.DeleteFunc(m.Options, func(o string) bool { return !strings.HasSuffix(o, "atime") && o != "nodev" })
				parts = append(parts, fmt.Sprint(m.Path, " ", m.Type, " ", strings.Join(slices.Sorted(slices.Values(flags)), ",")))
			}
		}
	}
	maps.DeleteFunc(facts.Files, func(_, text string) bool { return !strings.Contains(text, "awsattach") })
	running := "down"
	if facts.Units[Service].IsUp() {
		running = "running"
	}
	return strings.Join(append(parts, fmt.Sprint(len(facts.Files), " files"), running), "; ")
}
