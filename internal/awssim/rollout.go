package awssim

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	concurrencyPattern = regexp.MustCompile(`^([1-9][0-9]{0,6}|[1-9][0-9]?%|100%)$`)
	errorsPattern      = regexp.MustCompile(`^(0|[1-9][0-9]{0,6}|[1-9]?[0-9]%|100%)$`)
)

// A rollout sends one command to its instances in rounds: to one, then to two more, then to four.
// A round begins when the agents of the round before have acknowledged theirs, or AWS has given up on them.
type rollout struct {
	sent, unsent              []*command
	roundSize                 int
	maxConcurrency, maxErrors int
}

func newRollout(p params, targets int) (*rollout, error) {
	maxConcurrency, maxErrors := cmp.Or(p["MaxConcurrency"], "50"), cmp.Or(p["MaxErrors"], "0")
	switch {
	case !concurrencyPattern.MatchString(maxConcurrency):
		return nil, violation("ValidationException", "maxConcurrency", "be a number or a percentage above 0")
	case !errorsPattern.MatchString(maxErrors):
		return nil, violation("ValidationException", "maxErrors", "be a number or a percentage")
	}
	return &rollout{
		roundSize: 1, maxConcurrency: max(1, countOf(maxConcurrency, targets)), maxErrors: countOf(maxErrors, targets),
	}, nil
}

// countOf reads a number or a percentage. AWS does not say how it rounds, so this takes the stricter way.
func countOf(limit string, targets int) int {
	digits, isPercentage := strings.CutSuffix(limit, "%")
	n, _ := strconv.Atoi(digits) // it matched its pattern
	if isPercentage {
		return n * targets / 100
	}
	return n
}

// advance sends the next round if it is due, or ends what is unsent after too many errors.
func (r *Region) advance(o *rollout) {
	var running, failed int
	acknowledged := true
	for _, c := range o.sent {
		switch {
		case c.Ended.IsZero():
			running++
			acknowledged = acknowledged && !c.Started.IsZero()
		case c.countsAsError():
			failed++
		}
	}
	if failed > o.maxErrors {
		unsent := o.unsent
		o.unsent = nil
		for _, c := range unsent {
			r.endCommand(c, outcome{CommandCancelled, "Terminated", noResult})
		}
		return
	}
	size := min(o.roundSize, o.maxConcurrency-running, len(o.unsent))
	if !acknowledged || size == 0 {
		return
	}
	round := o.unsent[:size]
	o.sent, o.unsent, o.roundSize = append(o.sent, round...), o.unsent[size:], min(2*o.roundSize, o.maxConcurrency)
	for _, c := range round {
		r.sendToAgent(c)
	}
}

// countsAsError leaves out a command that was not delivered, as AWS does.
func (c *command) countsAsError() bool {
	return c.Status == CommandFailed && c.details != "Undeliverable" || c.details == "ExecutionTimedOut"
}
