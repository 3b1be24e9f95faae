package awssim

import "time"

// AgentState is how an instance's Systems Manager agent is doing. While the instance is not running it has none.
type AgentState int

// The states of an agent.
const (
	// AgentOnline takes commands.
	AgentOnline AgentState = iota
	// AgentUnregistered is unknown to Systems Manager: it is not listed, and SendCommand answers InvalidInstanceId.
	AgentUnregistered
	// AgentConnectionLost is listed as that. Its commands stay queued until it is back or they time out.
	AgentConnectionLost
	// AgentUnresponsive is as AgentConnectionLost, but AWS takes minutes to notice:
	// it is listed as online, and its commands as in progress.
	AgentUnresponsive
)

// SetAgent changes the state of an instance's agent. One that comes back runs what is queued for it.
func (r *Region) SetAgent(instanceID string, state AgentState) {
	defer r.sim.enter()()
	i := r.existingInstance(instanceID)
	i.agentState, i.agentStarts = state, time.Time{}
	r.contactAgent(instanceID)
}

// LoseResults makes the next n commands of an instance run, and then read Undeliverable.
func (r *Region) LoseResults(instanceID string, n int) {
	defer r.sim.enter()()
	r.existingInstance(instanceID).resultsToLose = n
}

// startAgent has the agent of an instance that has just booted register after a delay.
func (r *Region) startAgent(i *instance, delay time.Duration) {
	i.agentStarts = r.sim.now.Add(delay)
	if delay > 0 || len(i.commands) > 0 {
		r.sim.after(delay, func() { r.contactAgent(i.ID) })
	}
}

// agentOf returns the state of an instance's agent at this moment.
func (r *Region) agentOf(instanceID string) AgentState {
	i := r.instances.get(instanceID)
	if i == nil || i.State != Running || r.sim.now.Before(i.agentStarts) {
		return AgentUnregistered
	}
	return i.agentState
}

// contactAgent hands an agent its queued commands and collects its results, if it can be reached.
func (r *Region) contactAgent(instanceID string) {
	if r.agentOf(instanceID) != AgentOnline {
		return
	}
	i := r.instances.get(instanceID)
	for _, c := range i.commands {
		switch {
		case !c.Ended.IsZero():
		case c.unreported != nil:
			r.endCommand(c, *c.unreported)
		case c.isDue(r.sim.now):
			if i.guest == nil && r.sim.newGuest != nil {
				i.guest = r.sim.newGuest(r, instanceID)
			}
			r.runCommand(c, i.guest)
		}
	}
}
