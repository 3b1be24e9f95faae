// Package guest runs the steps inside an instance that make a detach safe and an attach useful. The unit of work is the
// group of devices that leave a host, or arrive on one, together:
//
//   - check.go looks at both hosts of a move before anything stops, and prepare.go writes the new one's files.
//   - release.go stops, unmounts and proves free, or puts all back.
//   - withdraw.go undoes both for a move that is called off later.
//   - arrive.go mounts, starts, and looks again.
//   - examine.go is the look of a refresh, and drill.go that of a drill.
//
// Package plan decides what the steps are, the folder shell has what applies them, and package command delivers that.
package guest

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// MaxCommandBytes is the limit for each user command. In base64 and with our own shell, it fits one script.
const MaxCommandBytes = 32 * 1024

// A Device is a volume or a network interface on an instance.
type Device struct {
	InstanceID, ID string
	// Name is a volume's device name in EC2, and MAC an interface's address. The other is empty.
	Name, MAC string
}

func (d Device) isDisk() bool { return strings.HasPrefix(d.ID, "vol-") }

// A Command is a user's script. The output of a secret one never leaves the instance.
type Command struct {
	Text   string
	Secret bool
}

// A Mount keeps a volume mounted.
type Mount = plan.Mount

// A Stack is what the program and AWS know of the host that a mount is for.
type Stack interface {
	// Neighbours returns the other mounts that the program declares there.
	Neighbours() []plan.Other
	// IsBeingRead reports whether the engine is known to have more of the program to show.
	IsBeingRead() bool
	// Expect makes a volume's attachment, once it is declared, see to the services that wait for it.
	Expect(volumeID string)
	// Arrived is told when the mount's steps are over, and of their failure.
	Arrived(err error)

	Origin(ctx context.Context, volumeID string) (plan.Origin, error)
	Instances(ctx context.Context, volumeID string) (attachedTo []string, exists bool, _ error)
	// AwaitSize returns once AWS has given a volume that size.
	AwaitSize(ctx context.Context, volumeID string, sizeGiB int) error
}

// Service serves the guests of one region.
type Service struct {
	Commands *command.Service

	mu    sync.Mutex
	hosts map[string]*host
}

// New returns the Service for the client's region.
func New(client command.Client) *Service {
	return &Service{Commands: command.New(client), hosts: map[string]*host{}}
}

// A host is what one step of this run leaves for the next on the same instance.
type host struct {
	// turn is held from a look until what follows from it has been decided, and guards the next two fields.
	turn      chan struct{}
	foresight *foresight
	// bring is what has been taken down with a disk, and is to come back with the next.
	bring plan.Standing

	// Service.mu guards refresh.
	refresh *sharedLook
}

// A foresight is what a move's check has found out for its arrival.
type foresight struct {
	// facts are those that the host should show when the disks get there.
	facts     plan.Facts
	strangers []plan.Other
}

func (s *Service) host(instanceID string) *host {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts[instanceID] == nil {
		s.hosts[instanceID] = &host{turn: make(chan struct{}, 1)}
	}
	return s.hosts[instanceID]
}

func (h *host) inTurn(ctx context.Context, act func() error) error {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
		return act()
	case <-ctx.Done():
		return report.Interrupted(ctx)
	}
}

// jointly returns a context for work that serves several operations. It ends with the first of them if all are needed,
// and otherwise with the last.
func jointly(operations []context.Context, needsAll bool) (context.Context, context.CancelFunc) {
	var deadline time.Time
	for _, operation := range operations {
		if own, set := operation.Deadline(); set && (deadline.IsZero() || own.Before(deadline) == needsAll) {
			deadline = own
		}
	}
	ctx, cancel := context.WithCancel(report.ForAll(context.Background(), operations))
	go func() {
		defer cancel()
		for _, operation := range operations {
			if needsAll {
				defer context.AfterFunc(operation, cancel)()
				continue
			}
			select {
			case <-operation.Done():
			case <-ctx.Done():
			}
		}
		if needsAll {
			<-ctx.Done()
		}
	}()
	return withDeadline{ctx, deadline}, cancel
}

// withDeadline tells of a deadline, and leaves it to the operations to end the context then.
type withDeadline struct {
	context.Context
	deadline time.Time
}

func (c withDeadline) Deadline() (time.Time, bool) { return c.deadline, !c.deadline.IsZero() }

// own returns an operation's error for that of joint work: its own cancel or timeout, if that has ended the work.
func own(operation context.Context, err error) error {
	if err != nil && operation.Err() != nil {
		return report.Interrupted(operation)
	}
	return err
}
