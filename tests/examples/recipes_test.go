package examples

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// tests/systemd runs the recipes that need a real guest.

func TestARestoreInAnotherZone(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	old, next := simguest.Install(s.Cloud, awssim.InstanceA).Systemd(), simguest.Install(s.Cloud, awssim.InstanceOtherZone).Systemd()
	s.Cloud.SetFileSystem(awssim.VolumeA, "ext4")
	s.UpRecipe("A restore in another zone", harness.VolumeOn(awssim.VolumeA, awssim.InstanceA))

	next.OnService(func(context.Context, string, string) error {
		assert.False(t, old.Runs("app.service"), "two writable primaries")
		return nil
	})
	zone := s.Cloud.Instance(awssim.InstanceOtherZone).Zone
	restored := s.Cloud.AddVolume(awssim.VolumeSpec{Zone: zone, Snapshot: "snap-0123abcd", FileSystem: "ext4"})
	s.UpRecipe("A restore in another zone", harness.VolumeOn(restored, awssim.InstanceOtherZone))
	assert.True(t, next.Runs("app.service"))
}

func TestARollingMoveDrainsEachMemberBeforeItsServiceStops(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	disks := []string{awssim.VolumeA, awssim.VolumeB}
	var mu sync.Mutex
	var steps []string
	onNewHosts := func() harness.Props {
		var brokers []harness.Props
		for i, disk := range disks {
			name, host := fmt.Sprint("broker", i), s.Cloud.AddInstance(awssim.InstanceSpec{})
			s.Cloud.SetFileSystem(disk, "xfs")
			simguest.Install(s.Cloud, host).Systemd().OnService(func(_ context.Context, verb, _ string) error {
				mu.Lock()
				defer mu.Unlock()
				steps = append(steps, fmt.Sprint(verb, " ", name, " beside ", len(s.Cloud.Registrations(awssim.DNSService))))
				if left := s.Sim.Calls("DeregisterInstance"); verb == "stop" && assert.Len(t, left, i+1) {
					assert.GreaterOrEqual(t, time.Since(left[i].Start), time.Second, "the drain")
				}
				return nil
			})
			brokers = append(brokers, harness.Props{"name": name, "volumeId": disk, "instanceId": host, "address": fmt.Sprint("10.0.0.1", i)})
		}
		return harness.Props{"brokers": brokers, "service": harness.Props{"id": awssim.DNSService}, "drainSeconds": 1}
	}
	s.UpRecipe("A rolling move", onNewHosts())
	s.UpRecipe("A rolling move", onNewHosts())
	assert.Equal(t, []string{"stop broker0 beside 1", "start broker0 beside 1", "stop broker1 beside 1", "start broker1 beside 1"},
		slices.Delete(steps, 0, len(disks)))
	assert.Len(t, s.Cloud.Registrations(awssim.DNSService), len(disks))
}

func TestTheNightlyJobLeavesTheStackAsItWas(t *testing.T) {
	t.Parallel()
	s := harness.NewExample(t, "yaml", harness.SandboxOptions{})
	s.Up()
	s.Setenv("STACK", harness.StackName)
	s.Setenv("STANDBY", awssim.InstanceB)
	job, settings := harness.CodeIn(t, "runbook.md", "Every night", "sh")[0], filepath.Join(s.Dir, "Pulumi."+harness.StackName+".yaml")
	before, err := os.ReadFile(settings)
	require.NoError(t, err)

	s.Sim.ResetCalls()
	assert.Contains(t, s.Exec("sh", "-c", job).Output, "mount "+awssim.VolumeA+" at /data")
	assert.Equal(t, []string{"SendCommand"}, slices.Compact(actions(s.Sim.Writes())))
	after, err := os.ReadFile(settings)
	require.NoError(t, err)
	assert.Equal(t, string(before), string(after))

	s.Cloud.Unmount(awssim.VolumeA, awssim.InstanceA)
	failed := s.TryExec("sh", "-c", job)
	assert.False(t, failed.Succeeded())
	assert.Contains(t, failed.Output, "is not mounted at /data")
}
