package main

import (
	"context"
	"fmt"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// A site is the account and the directory that a project is set up in.
type site struct {
	Setup
	dir, endpoint string
	sim           *awssim.Sim
	// joins are the inputs of each resource before a trial.
	joins    []object
	failover workload.Failover
}

// populate creates what the joins of a trial's first operation connect.
func (s *site) populate(first operation) {
	cloud := s.sim.Default()
	switch s.Row {
	case crowdedRow:
		cloud.AddIdleVolumes(workload.OtherVolumes)
	case historyRow:
		cloud.AddPastOperations(workload.PastOperations)
	}
	switch {
	case s.Row == serviceRow:
		s.failover = s.Guard.ArrangeService(cloud)
		s.joins = s.failover.Primaries
	case first.movesVolumes(), s.Guard != workload.Unguarded:
		perHost := map[row]int{hostRow: disksOfAHost, memoryRow: 4}[s.Row]
		s.failover = s.Guard.ArrangeFailover(cloud, s.Count, max(perHost, 1))
		s.joins = s.failover.Primaries
	default:
		s.joins = s.Kind.Arrange(cloud, s.Count)
	}
}

func (s *site) primary() string { return fmt.Sprint(s.joins[0]["instanceId"]) }

// predecessor returns the name of the resource that the one with this index depends on, if any.
func (s *site) predecessor(i int) string {
	if s.Row != serviceRow || i == 0 {
		return ""
	}
	return fmt.Sprint("r", i-1)
}

// leadUpTo brings AWS, the tool's state and its program to where an operation starts from.
func (s *site) leadUpTo(ctx context.Context, op operation, p project) error {
	if err := p.declare(s.joins); err != nil {
		return err
	}
	switch {
	case op == refresh:
		return p.attachAll(ctx)
	case op.movesVolumes():
		if err := p.attachAll(ctx); err != nil {
			return err
		}
		if s.failover.TakeServiceChanges(); op == fence {
			s.sim.Default().SetAgent(s.primary(), awssim.AgentUnresponsive)
		}
		return p.declare(s.failover.Standbys)
	case op == adopt:
		workload.Register(s.sim.Default(), s.joins[0])
	case op == destroyGone:
		workload.Deregister(s.sim.Default(), s.joins[0])
	}
	return nil
}
