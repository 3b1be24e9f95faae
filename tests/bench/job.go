package main

import (
	"fmt"

	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// An operation is what one timed command does to every resource.
type operation string

const (
	create  operation = "create"
	destroy operation = "delete"
	refresh operation = "refresh"
	// These four change every instanceId to the standby's.
	failOver            operation = "fail over"
	fence               operation = "fence"
	preview             operation = "preview"
	previewThenFailOver operation = "preview and fail over"
	// These two find their work done.
	adopt       operation = "adopt"
	destroyGone operation = "delete when gone"
)

func (op operation) movesVolumes() bool {
	return op == failOver || op == fence || op == preview || op == previewThenFailOver
}

// changesEach returns how many changes AWS has to finish for each resource, if that is fixed.
func (op operation) changesEach() (n int, fixed bool) {
	n, fixed = map[operation]int{
		create: 1, destroy: 1, refresh: 0, preview: 0, failOver: 2, fence: 2, previewThenFailOver: 2, destroyGone: 0,
	}[op]
	return n, fixed
}

// A job is what both tools are given to do.
type job struct {
	row   row
	kind  workload.Kind
	count int
	op    operation
	guard workload.Guard
}

var (
	loneJobs    = lifecycles(loneRow, 1)
	fleetJobs   = lifecycles(fleetRow, fleetSize)
	defaultJob  = volumeJob(defaultRow, fleetSize, create)
	refreshJob  = volumeJob(refreshRow, largeSize, refresh)
	smallGrowth = volumeJob(growthRow, fleetSize, create)
	largeGrowth = volumeJob(growthRow, largeSize, create)

	hostJob            = job{hostRow, workload.Volume, disksOfAHost, failOver, workload.Mounted}
	serviceJob         = job{serviceRow, "join", len(workload.Kinds), failOver, workload.Mounted}
	guardedFailoverJob = job{failoverRow, workload.Volume, failoverSize, failOver, workload.GuestSteps}
	mountedFailoverJob = job{failoverRow, workload.Volume, failoverSize, failOver, workload.Mounted}
	mountedRefreshJob  = job{failoverRow, workload.Volume, failoverSize, refresh, workload.Mounted}
	fenceJob           = job{outageRow, workload.Volume, 1, fence, workload.Mounted}
	memoryJob          = job{memoryRow, workload.Volume, memorySize, failOver, workload.GuestSteps}

	previewJob        = volumeJob(previewRow, failoverSize, preview)
	crowdedJob        = volumeJob(crowdedRow, failoverSize, preview)
	failoverJob       = volumeJob(failoverRow, failoverSize, failOver)
	previewedFailover = volumeJob(failoverRow, failoverSize, previewThenFailOver)
	historyJobs       = []job{
		{row: historyRow, kind: workload.Registration, count: 1, op: adopt},
		{row: historyRow, kind: workload.Registration, count: 1, op: destroyGone},
	}
)

func volumeJob(r row, count int, op operation) job {
	return job{row: r, kind: workload.Volume, count: count, op: op}
}

func outageJob(guard workload.Guard) job {
	return job{outageRow, workload.Volume, 1, failOver, guard}
}

func lifecycles(r row, count int) (jobs []job) {
	for _, kind := range workload.Kinds {
		for _, op := range []operation{create, destroy} {
			jobs = append(jobs, job{row: r, kind: kind, count: count, op: op})
		}
	}
	return jobs
}

func (j job) String() string {
	name := fmt.Sprintf("%s %d %s", j.op, j.count, j.kind)
	if j.count > 1 {
		name += "s"
	}
	switch {
	case j.guard != workload.Unguarded:
		return name + ", " + string(j.guard)
	case j.row == defaultRow, j.row == previewRow:
		return name + ", default parallelism"
	case j.row == growthRow, j.row == refreshRow:
		return name + ", no checkpoints"
	default:
		return name
	}
}
