package main

import (
	"slices"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// A row is a group of trials that can be run by itself.
type row string

const (
	outageRow   row = "outage"
	hostRow     row = "host"
	serviceRow  row = "service"
	memoryRow   row = "memory"
	previewRow  row = "preview"
	crowdedRow  row = "crowded"
	failoverRow row = "failover"
	historyRow  row = "history"

	startRow   row = "start"
	refreshRow row = "refresh"
	loneRow    row = "lone"
	fleetRow   row = "fleet"
	defaultRow row = "default"
	growthRow  row = "growth"

	allRows = "outage,host,service,memory,preview,crowded,failover,history,start,refresh,lone,fleet,default,growth"
)

// options returns how AWS behaves while a row is timed.
func (r row) options(seed uint64) awssim.Options {
	options := awssim.Realistic
	options.Seed = seed
	if slices.Contains([]row{outageRow, hostRow, serviceRow, previewRow, crowdedRow, failoverRow, historyRow}, r) {
		options.Latencies.Call = workload.RoundTrip
	}
	if r == memoryRow {
		options.RateLimit *= 10 // only to save time
	}
	return options
}

type toolName string

const (
	ours toolName = "awsattach"
	peer toolName = "OpenTofu"
)

const (
	disksOfAHost = 8
	failoverSize = 100
	memorySize   = 1000
	fleetSize    = 200
	largeSize    = 2000

	loneSeeds = 3
	// Each run of the peer costs over ten seconds of processor time, and its outage is far from ours.
	outageSeeds, peerOutageSeeds = 5, 2
)

// stages lists every trial, in the order in which they begin. A stage begins when the one before has ended.
func stages() [][]trial {
	return [][]trial{
		// What is measured in tenths of a second runs with nothing heavy beside it.
		slices.Concat(outages(ours, outageSeeds), groups(ours, outageSeeds), lones(ours),
			fenceJob.trial(ours, 0).inBackground().onSeeds(outageSeeds)),
		// The longest waits begin first, and the rest runs during them.
		slices.Concat(
			fleets(peer),
			[]trial{
				largeGrowth.trial(ours, fleetSize).inBackground(),
				defaultJob.trial(peer, 0).inBackground(),
				defaultJob.trial(ours, 0).inBackground(),
				refreshJob.trial(peer, fleetSize).inBackground(),
			},
			lones(peer), outages(peer, peerOutageSeeds), groups(peer, 1), failovers(peer),
			[]trial{refreshJob.trial(ours, fleetSize), smallGrowth.trial(ours, fleetSize)},
			fleets(ours), failovers(ours),
			guardedFailoverJob.trial(ours, failoverSize).onSeeds(loneSeeds),
			[]trial{
				mountedFailoverJob.trial(ours, failoverSize), mountedRefreshJob.trial(ours, failoverSize),
				memoryJob.trial(ours, fleetSize),
			},
		),
	}
}

func outages(tool toolName, seeds uint64) (all []trial) {
	guards := []workload.Guard{workload.StopAndStart, workload.Unguarded}
	if tool == ours { // the peer has no guest steps
		guards = append(guards, workload.GuestSteps, workload.Mounted, workload.Default)
	}
	for _, guard := range guards {
		all = append(all, outageJob(guard).trial(tool, 0).inBackground().onSeeds(seeds)...)
	}
	return all
}

func groups(tool toolName, seeds uint64) []trial {
	return slices.Concat(
		hostJob.trial(tool, disksOfAHost).inBackground().onSeeds(seeds),
		serviceJob.trial(tool, 0).inBackground().onSeeds(seeds))
}

func lones(tool toolName) (all []trial) {
	for pair := range slices.Chunk(loneJobs, 2) {
		all = append(all, pair[0].trial(tool, 0).then(destroy).inBackground().onSeeds(loneSeeds)...)
	}
	return all
}

func fleets(tool toolName) (all []trial) {
	for pair := range slices.Chunk(fleetJobs, 2) {
		t := pair[0].trial(tool, fleetSize).then(destroy)
		t.background = tool == peer
		all = append(all, t)
	}
	return all
}

func failovers(tool toolName) []trial {
	all := []trial{
		failoverJob.trial(tool, failoverSize),
		previewedFailover.trial(tool, failoverSize),
		previewJob.trial(tool, 0),
		crowdedJob.trial(tool, 0),
		historyJobs[0].trial(tool, 0).then(destroyGone),
	}
	for i := range all {
		all[i].background = tool == peer
	}
	return all
}

func (j job) trial(tool toolName, parallelism int) trial {
	return trial{Setup: Setup{j.row, tool, j.kind, j.count, j.guard, parallelism, 1}, operations: []operation{j.op}}
}

func (t trial) then(op operation) trial {
	t.operations = append(t.operations, op)
	return t
}

func (t trial) inBackground() trial {
	t.background = true
	return t
}

func (t trial) onSeeds(seeds uint64) (all []trial) {
	for t.Seed = 1; t.Seed <= seeds; t.Seed++ {
		all = append(all, t)
	}
	return all
}
