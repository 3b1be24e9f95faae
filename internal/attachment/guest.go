package attachment

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/command"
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

// target is AtRest for an instance that is about to be sent a script, which shows more than a second read would.
func (g Guests) target(ctx context.Context, instanceID string) (*types.Instance, error) {
	if latest := g.Instances.Latest(instanceID); instances.IsRunning(latest) {
		return latest, nil
	}
	return g.AtRest(ctx, instanceID)
}

// AtRestWithin is AtRest for a detach that goes on without the guest, and so need not wait out a stop that hangs.
func (g Guests) AtRestWithin(ctx context.Context, instanceID string, grace time.Duration) (*types.Instance, error) {
	grace = max(grace, command.MinGrace)
	limited, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	instance, err := g.AtRest(limited, instanceID)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = &report.Problem{Cause: fmt.Sprintf("instance %s was neither running nor off after %s", instanceID, grace)}
	}
	return instance, err
}

// A Move is a replacement, as its new instance sees it.
type Move struct {
	From, To string
	Arrival  guest.Arrival
	Grace    time.Duration
	// AgentWait is how long the new instance's agent may take to appear.
	AgentWait time.Duration
}

// ProveTarget shows that the step after a move can run, before anything is given up for it.
func (g Guests) ProveTarget(ctx context.Context, move Move) error {
	if move.Arrival.IsEmpty() {
		return nil
	}
	target, err := g.target(ctx, move.To)
	switch {
	case err != nil:
		return err
	case instances.IsRunning(target):
		if err := g.Scripts.Commands.AwaitAgent(ctx, move.To, move.AgentWait); err != nil || move.Arrival.Mount != nil {
			return err // a mount gets a look, which shows more
		}
		return g.Scripts.Commands.Prove(ctx, move.To, max(move.Grace, command.MinGrace), move.AgentWait)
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
