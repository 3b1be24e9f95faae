package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

// A result is one timed command. Times are in seconds.
type result struct {
	Setup
	Operation operation
	Wall      float64
	// CPU is the processor time of the CLI and of the plugins that it waited for.
	CPU      float64
	PluginMB float64
	// Load is the machine's one-minute load average at the start.
	Load float64
	// Stops and Starts count those of the guests' services.
	Stops, Starts int `json:",omitempty"`
	workload.Cost
}

func (r result) job() job { return job{r.Row, r.Kind, r.Count, r.Operation, r.Guard} }

// results are all that the tables and the chart are drawn from.
type results struct {
	Date, Hardware, Pulumi, Peer string
	Start                        *startResult
	Commands                     []result
}

func loadResults(path string) (*results, error) {
	var r results
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &r, nil
	}
	if err != nil {
		return nil, err
	}
	return &r, json.Unmarshal(text, &r)
}

func (r *results) write(path string) error {
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// put adds a result, in place of an earlier one for the same command.
func (r *results) put(latest result) {
	if i, found := slices.BinarySearchFunc(r.Commands, latest, compareCommands); found {
		r.Commands[i] = latest
	} else {
		r.Commands = slices.Insert(r.Commands, i, latest)
	}
}

func compareCommands(a, b result) int {
	return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Count, b.Count),
		cmp.Compare(a.Guard, b.Guard), cmp.Compare(a.Operation, b.Operation),
		cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Seed, b.Seed))
}

// runs returns a tool's results for a job, one for each seed.
func (r *results) runs(j job, tool toolName) []result {
	return slices.DeleteFunc(slices.Clone(r.Commands), func(c result) bool {
		return c.Tool != tool || c.job() != j
	})
}

// mean returns the mean of a figure. For no runs it is NaN, as is all that is computed from it.
func mean(runs []result, figure func(result) float64) float64 {
	sum := 0.0
	for _, run := range runs {
		sum += figure(run)
	}
	return sum / float64(len(runs))
}

// highest returns the maximum of a figure, or NaN for no runs.
func highest(runs []result, figure func(result) float64) float64 {
	if len(runs) == 0 {
		return math.NaN()
	}
	return figure(slices.MaxFunc(runs, func(a, b result) int { return cmp.Compare(figure(a), figure(b)) }))
}

func wall(r result) float64      { return r.Wall }
func span(r result) float64      { return r.Span }
func floor(r result) float64     { return r.Floor }
func notice(r result) float64    { return r.Notice }
func calls(r result) float64     { return float64(r.Calls) }
func outage(r result) float64    { return r.Outage }
func memory(r result) float64    { return r.PluginMB }
func overFloor(r result) float64 { return r.Wall / r.Floor }
func load(r result) float64      { return r.Load }

func downtime(r result) float64      { return r.Downtime }
func spanOverFloor(r result) float64 { return r.Span / r.Floor }
func worstOutage(r result) float64   { return r.WorstOutage }
func restarts(r result) float64      { return float64(r.Stops + r.Starts) }
