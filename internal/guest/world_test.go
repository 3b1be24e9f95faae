package guest_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

const (
	roundTrip = 150 * time.Millisecond
	deadline  = 10 * time.Minute
)

var (
	disk           = guest.Device{InstanceID: awssim.InstanceA, ID: awssim.VolumeA, Name: "/dev/sdf"}
	stopAndUnmount = guest.Departure{
		Command: guest.Command{Text: "systemctl stop db"}, Unmount: true, Grace: time.Minute, ExpectsAgent: true,
	}
	mountIt = guest.Command{Text: `mount "$DEVICE" /data`}
)

// A world is an instance with the disk mounted, on a fake clock.
type world struct {
	*guest.Service
	t     *testing.T
	ctx   context.Context
	sim   *awssim.Sim
	cloud *awssim.Region
	os    *simguest.Guest
	began time.Time

	mu       sync.Mutex
	statuses []string
}

func run(t *testing.T, name string, test func(*testing.T, *world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			sim := awssim.New(awssim.Options{Latencies: awssim.Latencies{Call: roundTrip}})
			defer sim.Close()
			w := &world{t: t, sim: sim, cloud: sim.Default(), began: time.Now()}
			w.cloud.AddFixtures()
			w.cloud.AttachVolume(disk.ID, disk.InstanceID, disk.Name)
			w.cloud.Mount(disk.ID, disk.InstanceID)
			w.os = simguest.Install(w.cloud, disk.InstanceID)
			w.Service = w.newProcess()

			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			var end func()
			w.ctx, end = report.Track(ctx, w)
			defer end()
			test(t, w)
		})
	})
}

// newProcess returns a Service that shares nothing with the others but AWS.
func (w *world) newProcess() *guest.Service {
	clients, err := awsconn.NewSession(awsconn.Settings{
		AccessKey: "test", SecretKey: "test", MaxRetries: 3, HTTPClient: w.sim.Client(),
		ConfigFiles: []string{}, CredentialsFiles: []string{},
	}).Clients(awssim.DefaultRegion, awsconn.Persistent)
	require.NoError(w.t, err)
	return guest.New(clients.SSM)
}

func (w *world) Warn(message string) { w.t.Errorf("unexpected warning: %s", message) }

func (w *world) Status(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.statuses = append(w.statuses, message)
}

func (w *world) shown() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.statuses, "\n")
}

func (w *world) elapsed() time.Duration { return time.Since(w.began) }

func (w *world) mounted() bool { return w.cloud.Mounted(disk.ID, disk.InstanceID) }

func (w *world) release() error { return depart(w.ctx, w.Service, disk, stopAndUnmount) }

func (w *world) addDisk(instanceID, device string) guest.Device {
	added := guest.Device{InstanceID: instanceID, ID: w.cloud.AddVolume(awssim.VolumeSpec{}), Name: device}
	w.cloud.AttachVolume(added.ID, instanceID, device)
	return added
}

func (w *world) commandsTake(duration time.Duration) {
	w.os.OnCommand(func(ctx context.Context, _ simguest.Command) awssim.CommandResult {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
		return awssim.CommandResult{}
	})
}

func (w *world) commandsReturn(result awssim.CommandResult) {
	w.os.OnCommand(func(context.Context, simguest.Command) awssim.CommandResult { return result })
}

// fixedGuest answers every script alike.
type fixedGuest awssim.CommandResult

func (g fixedGuest) Run(context.Context, string) awssim.CommandResult { return awssim.CommandResult(g) }

func requireSays(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		require.ErrorContains(t, err, part)
	}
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

func (w *world) prove(instanceID string) error {
	if err := w.Commands.AwaitAgent(w.ctx, instanceID, command.AgentWait); err != nil {
		return err
	}
	return w.Commands.Prove(w.ctx, instanceID, time.Minute, command.AgentWait)
}
