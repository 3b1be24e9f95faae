package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// A comparison collects lines with a figure of each tool.
type comparison struct {
	*results
	rows [][]string
}

func (c *comparison) add(name, format string, figure func(result) float64, our, their job, limit float64) {
	target, verdict := "none", ""
	if limit > 0 {
		target, verdict = atMost(format, c.our(our, figure), limit)
	}
	c.rows = append(c.rows, []string{
		name, number(format, c.our(our, figure)), number(format, mean(c.runs(their, peer), figure)), target, verdict,
	})
}

func (c *comparison) table() string {
	return table([]string{"work", string(ours), string(peer), "target", "result"}, c.rows)
}

// pageTable has what a user asks. Beside a failover with guest steps, the peer moves the same devices with none.
func pageTable(r *results) string {
	c := &comparison{results: r}
	c.add("one disk with `mount`: outage over the floor", "%.2f s", outage, outageJob(workload.Mounted), outageJob(workload.Unguarded), 1.14)
	c.add("eight disks of one host", "%.2f s", outage, hostJob, hostJob, 1.32)
	c.add("a dead primary, fenced: start of `up` to the service running, over AWS's time", "%.1f s", outage, fenceJob, job{}, 5)
	c.add("a disk, an interface, a registration: whole outage", "%.1f s", downtime, serviceJob, serviceJob, 0)
	c.add("100 hosts with two commands: longest outage over its floor", "%.1f s", worstOutage, guardedFailoverJob, job{}, 3)
	c.add("the same: first call to last, over the floor", "%.2f×", spanOverFloor, guardedFailoverJob, failoverJob, 1.1)
	c.add("100 hosts with `mount`: longest outage over its floor", "%.1f s", worstOutage, mountedFailoverJob, job{}, 3)
	c.add("the same: first call to last", "%.0f s", span, mountedFailoverJob, job{}, 0)
	c.add("refresh of 100 hosts with `mount`, over the floor", "%.2f×", spanOverFloor, mountedRefreshJob, job{}, 1.2)
	c.add("1,000 disks fail over: plugin's peak memory", "%.0f MB", memory, memoryJob, job{}, 150)
	return c.table()
}

// guardedTable has the other checks of failovers with a step on both hosts.
func guardedTable(r *results) string {
	c := &comparison{results: r}
	c.add("one disk with two commands: outage over the floor", "%.2f s", outage, outageJob(workload.GuestSteps), job{}, 1.3)
	c.add("the same with no option set", "%.2f s", outage, outageJob(workload.Default), job{}, 1.3)
	c.add("eight disks of one host: their service's stops and starts", "%.1f", restarts, hostJob, job{}, 2)
	return c.table()
}

// failoverTable compares the tools at the longer round trip.
func failoverTable(r *results) string {
	var rows [][]string
	compare := func(name, format string, of func(toolName) float64, limit float64) {
		target, verdict := atMost(format, of(ours), limit)
		rows = append(rows, []string{name, number(format, of(ours)), number(format, of(peer)), target, verdict})
	}
	meanOf := func(j job, figure func(result) float64) func(toolName) float64 {
		return func(tool toolName) float64 { return mean(r.runs(j, tool), figure) }
	}
	roundTripsEach := func(r result) float64 { return r.RoundTrips() / float64(r.Count) }
	listings := func(r result) float64 { return float64(r.Listings) }
	listOperations := func(tool toolName) float64 {
		runs := slices.Concat(r.runs(historyJobs[0], tool), r.runs(historyJobs[1], tool))
		return highest(runs, func(r result) float64 { return float64(r.ByAction["ListOperations"]) })
	}

	compare("1 volume fails over: outage over the floor", "%.2f s", meanOf(outageJob(workload.Unguarded), outage), 1)
	compare("the same with stop and start", "%.2f s", meanOf(outageJob(workload.StopAndStart), outage), 2.5)
	compare("100 volumes fail over: wall time over the floor", "%.2f×", meanOf(failoverJob, overFloor), 1.15)
	previewed := meanOf(previewedFailover, wall)
	compare("the same with preview or plan: wall time", "%.1f s", previewed, previewed(peer))
	compare("preview of 100 replacements: round trips each", "%.2f", meanOf(previewJob, roundTripsEach), 0.3)
	compare("the same among 50,000 other volumes: pages listed", "%.0f", meanOf(crowdedJob, listings), 10)
	crowded := meanOf(crowdedJob, roundTripsEach)
	rows = append(rows, []string{
		"the same: round trips each", number("%.2f", crowded(ours)), number("%.2f", crowded(peer)), "none", "",
	})
	compare("adopt 1 registration, or delete it when gone, after 100,000 operations: calls to `ListOperations`",
		"%.0f", listOperations, 10)
	return table([]string{"work", string(ours), string(peer), "target", "result"}, rows)
}

// A scorecard collects the lines of the table of the other targets.
type scorecard struct {
	*results
	rows [][]string
}

func lifecycleTable(r *results) string {
	s := &scorecard{results: r}
	s.lone()
	s.fleets()
	s.large()
	if r.Start != nil {
		s.atMost("plugin start to first answer, median", "%.0f ms", 1000*r.Start.Median, 100)
		s.atMost("AWS calls to start, configure and check", "%.0f", float64(r.Start.Calls), 0)
	}
	return table([]string{"figure", "measured", "target", "result"}, s.rows)
}

func (s *scorecard) lone() {
	var runs []result
	lead := math.Inf(1)
	for _, j := range loneJobs {
		runs = append(runs, s.runs(j, ours)...)
		lead = min(lead, s.advantage(j, wall))
	}
	s.atMost("one resource: finish noticed, mean", "%.2f s", mean(runs, notice), 0.3)
	s.atMost("one resource: finish noticed, worst", "%.2f s", highest(runs, notice), 0.6)
	s.atLeast("one resource: speed-up in wall time, least of the six", "%.2f×", lead, 1)
	s.atLeast("create 1 volume: speed-up from first to last call", "%.2f×", s.advantage(loneJobs[0], span), 4)
}

func (s *scorecard) fleets() {
	var ratio, callsEach, throttled, share float64
	for _, j := range fleetJobs {
		ratio = max(ratio, s.our(j, overFloor))
		if j.kind == workload.Volume {
			callsEach = max(callsEach, s.our(j, calls)/fleetSize)
			throttled = max(throttled, s.our(j, result.ThrottledShare))
		} else {
			share = max(share, 1/s.advantage(j, calls))
		}
	}
	s.atMost("200 resources: wall time over the floor, worst of the six", "%.3f×", ratio, 1.1)
	s.atMost("200 volumes: calls for each, worse of create and delete", "%.2f", callsEach, 2)
	s.atMost("200 volumes: calls throttled, likewise", "%.1f%%", 100*throttled, 10)
	s.atMost("200 interfaces or registrations: calls as a share of the peer's, worst", "%.0f%%", 100*share, 100)
	s.atLeast(defaultJob.String()+": speed-up in wall time", "%.2f×", s.advantage(defaultJob, wall), 3)
}

func (s *scorecard) large() {
	s.atMost("refresh 2000: calls for each", "%.3f", s.our(refreshJob, calls)/largeSize, 0.1)
	s.atLeast("refresh 2000: speed-up in wall time", "%.1f×", s.advantage(refreshJob, wall), 1)

	const tenfold = largeSize / fleetSize
	growth := func(figure func(result) float64) float64 {
		return s.our(largeGrowth, figure) / s.our(smallGrowth, figure)
	}
	aboveFloor := func(r result) float64 { return r.Wall - r.Floor }
	s.atMost("create 2000 against 200: calls", "%.1f×", growth(calls), tenfold)
	s.atMost("create 2000 against 200: wall time above the floor", "%.1f×", growth(aboveFloor), tenfold)
	if peak := highest(slices.Concat(s.runs(largeGrowth, ours), s.runs(refreshJob, ours)), memory); peak > 0 {
		s.atMost("create or refresh 2000: plugin's peak memory", "%.0f MB", peak, 150)
	}
}

func (r *results) our(j job, figure func(result) float64) float64 {
	return mean(r.runs(j, ours), figure)
}

// advantage returns the peer's figure as a multiple of ours.
func (r *results) advantage(j job, figure func(result) float64) float64 {
	return mean(r.runs(j, peer), figure) / r.our(j, figure)
}

func (s *scorecard) atMost(name, format string, value, limit float64) {
	target, verdict := atMost(format, value, limit)
	s.rows = append(s.rows, []string{name, number(format, value), target, verdict})
}

func (s *scorecard) atLeast(name, format string, value, limit float64) {
	s.rows = append(s.rows, []string{name, number(format, value), "≥ " + number(format, limit), judge(value - limit)})
}

func atMost(format string, value, limit float64) (target, verdict string) {
	if math.IsNaN(limit) {
		return "≤ the peer's", judge(limit)
	}
	return "≤ " + number(format, limit), judge(limit - value)
}

func judge(margin float64) string {
	switch {
	case math.IsNaN(margin):
		return "not measured"
	case margin < 0:
		return "**missed**"
	default:
		return "met"
	}
}

// number formats a figure, or a dash for one that was not measured.
func number(format string, value float64) string {
	if math.IsNaN(value) {
		return "–"
	}
	return fmt.Sprintf(format, value)
}
