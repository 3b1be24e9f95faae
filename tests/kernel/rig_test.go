package kernel

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

const (
	primary = awssim.InstanceA
	standby = awssim.InstanceB
)

// TestKernel boots two guests for all of its tests, since a boot costs more than most of them.
func TestKernel(t *testing.T) {
	busybox, debian := boot(t, "busybox"), boot(t, "debian")
	t.Run("a failover keeps every write", func(t *testing.T) { testFailover(t, newRig(t, busybox, debian)) })
	t.Run("a failback after force", func(t *testing.T) { testFailbackAfterForce(t, newRig(t, debian, busybox)) })
	t.Run("an interface is configured", func(t *testing.T) { testInterfaceFailover(t, newRig(t, debian, busybox)) })

	// The script's tests call the guest package, and the others go through the Pulumi CLI.
	t.Run("busybox", func(t *testing.T) {
		t.Parallel()
		busybox.test(t, "with no option set every write is kept", testUnmountKeepsWrites)
		busybox.test(t, "without the unmount writes are lost", testPlainDetachLosesWrites)
		busybox.test(t, "every mount of the disk goes, and no other", testEveryMountGoes)
		busybox.test(t, "a held disk stays", testHeldDiskStays)
		busybox.test(t, "the script names holders", testScriptNamesHolders)
		busybox.test(t, "the script on XFS and Btrfs", testScriptRestoresFileSystems)
		busybox.test(t, "the script runs commands", testScriptRunsCommands)
		busybox.test(t, "the script keeps its turn and time", testScriptTiming)
		busybox.test(t, "the script finds its disk", testScriptFindsDisk)
	})
	t.Run("debian", func(t *testing.T) {
		t.Parallel()
		debian.test(t, "commands run as written", testCommandsRunAsWritten)
		debian.test(t, "a release holds until it is withdrawn", testReleaseHoldsUntilWithdrawn)
		debian.test(t, "a line of fstab is made harmless", testFstabIsMadeHarmless)
		debian.test(t, "the script waits for no other file system", testUnmountIgnoresAHungFileSystem)
		debian.test(t, "the script names holders", testScriptNamesHolders)
		debian.test(t, "the script runs commands", testScriptRunsCommands)
		// As on Amazon Linux.
		debian.sh(t, "ln -sf /debian/bash /bin/sh; ln -sf gawk /debian/awk")
		debian.test(t, "the script on XFS and Btrfs, with bash and gawk", testScriptRestoresFileSystems)
		debian.test(t, "the script keeps its turn and time, with bash and gawk", testScriptTiming)
	})
}

func (m *machine) test(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) { test(t, newRig(t, m, nil)) })
}

// A rig is a stack and a cloud of its own, whose primary and standby are real guests.
type rig struct {
	*harness.Scene
	t                *testing.T
	primary, standby *machine
	images           string
}

func newRig(t *testing.T, first, second *machine) *rig {
	r := &rig{Scene: harness.New(t), t: t, primary: first, standby: second, images: t.TempDir()}
	t.Cleanup(r.Sim.Close)
	for id, m := range map[string]*machine{primary: first, standby: second} {
		if m == nil {
			continue
		}
		r.Cloud.SetGuest(id, r.host(m))
		m.sh(t, "rm -rf /mnt /run/awsattach /dev/.awsattach /etc/fstab; mkdir -p /mnt/data")
		t.Cleanup(func() { r.reset(id, m) })
	}
	return r
}

// reset leaves a guest with no disk and no mount for the next test.
func (r *rig) reset(instanceID string, m *machine) {
	m.sh(r.t, `
		while point=$(awk '$2 ~ /^\/mnt/ { last = $2 } END { print last }' /proc/mounts) && [ -n "$point" ]; do
			umount -l "$(printf %b "$point")"
		done`)
	for _, attachment := range r.Cloud.AllVolumeAttachments() {
		if attachment.InstanceID == instanceID {
			r.Cloud.DetachVolume(attachment.VolumeID, instanceID)
		}
	}
}

func (r *rig) image(volumeID string) string { return filepath.Join(r.images, volumeID) }

func (r *rig) host(m *machine) qemu.Host {
	return qemu.Host{Machine: m.Machine, Images: r.images, Failed: func(err error) { r.t.Error(err) }}
}

// attach attaches a volume to the primary outside Pulumi.
func (r *rig) attach(v volume, device string) guest.Device {
	r.Cloud.AttachVolume(v.id, primary, device)
	return guest.Device{InstanceID: primary, ID: v.id, Name: device}
}

// on runs a script on the primary, with the volume's device in $disk.
func (r *rig) on(t *testing.T, v volume, script string) string {
	t.Helper()
	return r.primary.sh(t, "disk=$(disk_of "+v.id+")\n"+script)
}

// service returns a new guest.Service, as another plugin process would have.
func (r *rig) service() *guest.Service {
	clients, err := awsconn.NewSession(awsconn.Settings{
		AccessKey: "test", SecretKey: "test", MaxRetries: 3, HTTPClient: r.Sim.Client(),
		ConfigFiles: []string{}, CredentialsFiles: []string{},
	}).Clients(harness.Region, awsconn.Persistent)
	require.NoError(r.t, err)
	return guest.New(clients.SSM)
}

func (r *rig) unmount(disk guest.Device) error {
	return depart(r.t.Context(), r.service(), disk, guest.Departure{Unmount: true, Grace: time.Minute})
}

func attachment(v volume) harness.Resource {
	return harness.Volume(harness.Props{"volumeId": v.id, "instanceId": primary, "device": "/dev/sdf"})
}

func depart(ctx context.Context, s *guest.Service, device guest.Device, departure guest.Departure) error {
	return release(ctx, s, device, departure).Err
}

func release(ctx context.Context, s *guest.Service, device guest.Device, departure guest.Departure) *guest.Leaver {
	l := &guest.Leaver{Context: ctx, Device: device, Departure: departure}
	if s.Release([]*guest.Leaver{l}); l.Err != nil {
		l.Err = report.Explain(l.Err).With(l.Aftermath)
	}
	return l
}

func withdraw(s *guest.Service, l *guest.Leaver) (aftermath string) {
	s.Withdraw([]*guest.Leaver{l})
	return l.Aftermath
}

func arrive(ctx context.Context, s *guest.Service, device guest.Device, command guest.Command) error {
	arriver := &guest.Arriver{Context: ctx, Device: device, Arrival: guest.Arrival{Command: command}}
	s.Arrive([]*guest.Arriver{arriver})
	return arriver.Err
}
