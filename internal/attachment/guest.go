package attachment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Guests runs an attachment's guest steps, as far as the state of its instance allows.
type Guests struct {
	Instances *instances.Service
	Scripts   *guest.Service
}

// WindowsObstacle is for a program that asks for guest steps on Windows.
func WindowsObstacle(instanceID string) *report.Obstacle {
	return &report.Obstacle{
		Severity: report.Hopeless,
		Cause:    "instance " + instanceID + " runs Windows, and guest steps need Linux",
		Advice: "Remove the commands, mount and unmountBeforeDetaching. " +
			"For a clean detach of a volume, set stopInstanceBeforeDetaching instead.",
	}
}

// Check fails if an instance can never run guest steps.
func (g Guests) Check(ctx context.Context, instanceID string) error {
	instance, err := g.Instances.Read(ctx, instanceID, 0)
	if instances.RunsWindows(instance) {
		return WindowsObstacle(instanceID).Err()
	}
	return unlessDenied(err)
}

func unlessDenied(err error) error {
	if awsconn.IsDenied(err) {
		return nil
	}
	return err
}

// AtRest returns an instance that is not changing state. One that may not be read
// counts as running, since a script's own answer is all the proof that a step needs.
func (g Guests) AtRest(ctx context.Context, instanceID string) (*types.Instance, error) {
	instance, err := g.Instances.AtRest(ctx, instanceID)
	if awsconn.IsDenied(err) {
		return &types.Instance{State: &types.InstanceState{Name: types.InstanceStateNameRunning}}, nil
	}
	return instance, err
}

// AtRestWithin is AtRest for a detach that goes on without the guest, and so need not wait out a stop that hangs.
func (g Guests) AtRestWithin(ctx context.Context, instanceID string, grace time.Duration) (*types.Instance, error) {
	grace = max(grace, guest.MinGrace)
	limited, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	instance, err := g.AtRest(limited, instanceID)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = &report.Problem{Cause: fmt.Sprintf("instance %s was neither running nor off after %s", instanceID, grace)}
	}
	return instance, err
}

// Arrive runs the step after an attach. On an instance that is not running it warns, and is not done.
func (g Guests) Arrive(ctx context.Context, device guest.Device, arrival guest.Arrival) (done bool, err error) {
	instance, err := g.AtRest(ctx, device.InstanceID)
	switch {
	case err != nil:
		return false, err
	case !instances.IsRunning(instance):
		report.Warn(ctx, "%s did not run for %s, because instance %s is %s. It stays pending: "+
			"start the instance and run `pulumi up`.",
			arrival, device.ID, device.InstanceID, cmp.Or(instances.State(instance), "gone"))
		return false, nil
	}
	err = g.Scripts.Arrive(ctx, device, arrival, nil)
	return err == nil, err
}

// An EarlyArrival is a step that is sent while AWS is still attaching. It waits in the
// guest for the device, which spares the outage the news of the attach and the script's delivery.
type EarlyArrival struct {
	attached, ended chan struct{}
	cancel, show    func()
	sent            bool
	err             error
}

// ArriveEarly begins the step, if the instance is running and this run is not about to start it.
func (g Guests) ArriveEarly(ctx context.Context, device guest.Device, arrival guest.Arrival) *EarlyArrival {
	e := &EarlyArrival{attached: make(chan struct{}), ended: make(chan struct{})}
	ctx, e.show = report.Behind(ctx)
	ctx, e.cancel = context.WithCancel(ctx)
	go func() {
		defer close(e.ended)
		_, e.err = g.Instances.InGuestUnlessRestartDue(ctx, device.InstanceID, func(ctx context.Context) error {
			instance, _ := g.Instances.Read(ctx, device.InstanceID, 0) // Arrive has its turn if this fails
			if e.sent = instances.IsRunning(instance); !e.sent {
				return nil
			}
			return g.Scripts.Arrive(ctx, device, arrival, e.attached)
		})
	}()
	return e
}

// Await is for an attach that has finished. It returns the step's result, if it was sent.
func (e *EarlyArrival) Await() (sent bool, _ error) {
	close(e.attached)
	e.show()
	<-e.ended
	return e.sent, e.err
}

// End takes back a step that is still under way.
func (e *EarlyArrival) End() {
	e.cancel()
	<-e.ended
}

// A Move is a replacement, as its new instance sees it.
type Move struct {
	From, To string
	Arrival  guest.Arrival
	Grace    time.Duration
}

// ProveTarget shows that the step after a move can run, before anything is given up for it.
func (g Guests) ProveTarget(ctx context.Context, move Move) error {
	if move.Arrival.IsEmpty() {
		return nil
	}
	target, err := g.AtRest(ctx, move.To)
	switch {
	case err != nil:
		return err
	case instances.IsRunning(target):
		return g.Scripts.Prove(ctx, move.To, move.Arrival, move.Grace)
	case g.Instances.RestartDue(move.To):
		return nil
	}
	source, err := g.Instances.Read(ctx, move.From, 0)
	if instances.IsRunning(source) {
		return move.StoppedTarget()
	}
	return err
}

// StoppedTarget is the refusal of a move that would end a service and not start it again.
func (m Move) StoppedTarget() error {
	return &report.Problem{
		Cause: fmt.Sprintf("instance %s is stopped, so %s could not run there, and what %s serves would stay down",
			m.To, m.Arrival, m.From),
		Advice: instances.StartAdvice(m.To),
	}
}

// Abandon follows a detach that failed after its guest job, which may be nil. It takes the
// job back unless AWS has begun to detach, and adds to the error what that leaves in the guest.
func (g Guests) Abandon(ctx context.Context, job *guest.Job, begun bool, err error) error {
	if err == nil || job == nil {
		return err
	}
	problem := report.Advise(ctx, err, "")
	if begun {
		return problem.With(job.LeftBehind())
	}
	return problem.With(g.Scripts.Withdraw(ctx, job))
}
