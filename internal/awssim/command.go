package awssim

import (
	"context"
	"slices"
	"time"
)

// The statuses of a command on an instance.
const (
	CommandPending    = "Pending"
	CommandDelayed    = "Delayed"
	CommandInProgress = "InProgress"
	CommandCancelling = "Cancelling"
	CommandSuccess    = "Success"
	CommandFailed     = "Failed"
	CommandCancelled  = "Cancelled"
	CommandTimedOut   = "TimedOut"
)

// Command is one script that SendCommand sent to one instance.
type Command struct {
	ID, InstanceID, Comment string
	// Script is what the guest gets: the lines of the parameter "commands", with Parameter Store's values filled in.
	Script string
	Status string
	// Started is zero until the guest gets the script, and Ended until the status is final.
	Sent, Started, Ended time.Time
	// Result has the whole output. Its ExitCode is -1 unless the script was seen to end.
	Result CommandResult
}

type command struct {
	Command
	rollout *rollout
	// details is the StatusDetails, where that differs from the status.
	details string
	// deliverable is zero until the command's round has come.
	deliverable      time.Time
	executionTimeout time.Duration
	// kill ends the context of the script while it runs, and killedAs is the status that it was killed for.
	kill     context.CancelFunc
	killedAs string
	// unreported is an outcome that the agent has yet to send.
	unreported *outcome
	polled     bool
}

type outcome struct {
	status, details string
	result          CommandResult
}

var noResult = CommandResult{ExitCode: -1}

// Commands returns every command so far, oldest first.
func (r *Region) Commands() []Command {
	defer r.sim.enter()()
	var all []Command
	for _, c := range r.commands {
		all = append(all, c.Command)
	}
	return all
}

// queueCommand accepts a command. AWS gives up on it when both of its timeouts have passed.
func (r *Region) queueCommand(c *command, deliveryTimeout time.Duration) {
	c.Status, c.Result, c.Sent = CommandPending, noResult, r.sim.now
	i := r.instances.get(c.InstanceID)
	r.commands, i.commands = append(r.commands, c), append(i.commands, c)
	c.rollout.unsent = append(c.rollout.unsent, c)
	r.sim.after(deliveryTimeout+c.executionTimeout, func() {
		r.endCommand(c, outcome{CommandTimedOut, "DeliveryTimedOut", noResult})
	})
}

func (r *Region) sendToAgent(c *command) {
	delay := r.sim.options.Latencies.Command
	c.deliverable = r.sim.now.Add(delay)
	r.sim.after(delay, func() {
		r.contactAgent(c.InstanceID)
		switch {
		case c.Status != CommandPending:
		case r.agentOf(c.InstanceID) == AgentUnresponsive:
			c.Status = CommandInProgress // which means sent, not started
		default:
			c.Status = CommandDelayed
		}
	})
}

// isDue tells whether a command is waiting for its agent to take it.
func (c *command) isDue(now time.Time) bool {
	return c.Started.IsZero() && !c.deliverable.IsZero() && !now.Before(c.deliverable)
}

func (r *Region) runCommand(c *command, guest Guest) {
	if r.sim.closed {
		return
	}
	c.Status, c.Started = CommandInProgress, r.sim.now
	r.advance(c.rollout)
	if guest == nil {
		r.endCommand(c, outcome{status: CommandSuccess})
		return
	}
	ctx, kill := context.WithCancel(context.Background())
	c.kill = kill
	r.sim.after(c.executionTimeout, func() { c.killAs(CommandTimedOut) })
	r.sim.guestCalls.Go(func() {
		defer kill()
		result := guest.Run(ctx, c.Script)
		defer r.sim.enter()()
		if c.kill == nil {
			return // interrupted
		}
		c.kill, c.unreported = nil, c.outcomeOf(result)
		if i := r.instances.get(c.InstanceID); i != nil && i.resultsToLose > 0 {
			i.resultsToLose--
			c.unreported = &outcome{CommandFailed, "Undeliverable", noResult}
		}
		r.contactAgent(c.InstanceID)
	})
}

func (c *command) outcomeOf(result CommandResult) *outcome {
	const killed = 137
	switch {
	case c.killedAs == CommandTimedOut:
		result.ExitCode = killed
		return &outcome{CommandTimedOut, "ExecutionTimedOut", result}
	case c.killedAs == CommandCancelled:
		result.ExitCode = killed
		return &outcome{status: CommandCancelled, result: result}
	case result.ExitCode != 0:
		return &outcome{status: CommandFailed, result: result}
	}
	return &outcome{status: CommandSuccess, result: result}
}

func (c *command) killAs(status string) {
	if c.kill != nil && c.killedAs == "" {
		c.killedAs = status
		c.kill()
	}
}

// interrupt ends a running script together with its agent, so that AWS never hears how it went.
func (c *command) interrupt() {
	if c.kill != nil {
		c.kill()
		c.kill = nil
	}
}

func (r *Region) endCommand(c *command, o outcome) {
	if c.Ended.IsZero() {
		c.Status, c.details, c.Result, c.Ended = o.status, o.details, o.result, r.sim.now
		r.finished(CommandEnded, c.ID, c.InstanceID, c.Sent)
		c.rollout.unsent = slices.DeleteFunc(c.rollout.unsent, func(other *command) bool { return other == c })
		r.advance(c.rollout)
	}
}

// cancelCommand reaches only an agent that is online. One that is away still runs the script when it comes back.
func (r *Region) cancelCommand(c *command) {
	if !c.Ended.IsZero() {
		return
	}
	c.Status = CommandCancelling
	online := r.agentOf(c.InstanceID) == AgentOnline
	switch {
	case c.deliverable.IsZero(), online && c.Started.IsZero():
		r.endCommand(c, outcome{status: CommandCancelled, result: noResult})
	case online:
		c.killAs(CommandCancelled)
	}
}
