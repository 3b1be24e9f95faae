package examples

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

// A server models a database's instance. tests/systemd has a real one.
type server struct {
	id           string
	guest        *simguest.Guest
	systemd      *simguest.Systemd
	failsToStart atomic.Bool

	mu     sync.Mutex
	starts [][]string
}

func newServer(cloud *awssim.Region, id string) *server {
	s := &server{id: id, guest: simguest.Install(cloud, id)}
	s.systemd = s.guest.Systemd()
	s.systemd.OnService(func(_ context.Context, verb, _ string) error {
		if verb == "start" && s.failsToStart.Load() {
			return errors.New("could not bind to its address")
		}
		var mounted []string
		for _, attachment := range cloud.AllVolumeAttachments() {
			if attachment.InstanceID == id && cloud.Mounted(attachment.VolumeID, id) {
				mounted = append(mounted, attachment.VolumeID)
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if verb == "start" {
			s.starts = append(s.starts, slices.Sorted(slices.Values(mounted)))
		}
		return nil
	})
	return s
}

func (s *server) isServing() bool { return s.systemd.Runs("postgresql@15-main.service") }

// takeStarts returns the volumes that were mounted at each start of the database since the last call.
func (s *server) takeStarts() [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	starts := s.starts
	s.starts = nil
	return starts
}
