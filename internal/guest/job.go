package guest

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// withdrawTime is how long a run that has been cancelled stays to take its job back.
const withdrawTime = time.Minute

// A job is a list of steps for one guest. It may be sent many times, and runs once.
type job struct {
	command.Script
	devices     []Device
	steps, undo []plan.Step
	// look, if set, follows the steps, also after a failure.
	look *plan.Query
	// A job that takesTurn waits for others that do, also those of other stacks.
	onlyReads, takesTurn bool

	id   string
	fate command.Fate
}

// An outcome is what a job has reported.
type outcome struct {
	// ran counts the steps that were run, a failed one among them.
	ran int
	// isOverdue is set if the rest were left out for the deadline.
	isOverdue              bool
	failures, undoFailures []failure
	lost                   []string // mount points
	facts                  *plan.Facts
}

type failure struct {
	plan.Step
	index, status int
	said          []string
}

func (f failure) text() string { return strings.Join(strings.Fields(strings.Join(f.said, " ")), " ") }

// halt returns the failure that has ended the job, if one has.
func (o outcome) halt() *failure {
	if last := len(o.failures) - 1; last >= 0 && o.failures[last].OnFailure != plan.GoOn {
		return &o.failures[last]
	}
	return nil
}

// succeeded returns the steps that ran and did not fail.
func (o outcome) succeeded(steps []plan.Step) (good []plan.Step) {
	for i, step := range steps[:o.ran] {
		if !slices.ContainsFunc(o.failures, func(f failure) bool { return f.index == i }) {
			good = append(good, step)
		}
	}
	return good
}

// run returns an error only if it does not know how the steps went.
func (s *Service) run(ctx context.Context, j *job) (o outcome, _ error) {
	j.id, j.TakesTurn = rand.Text(), j.takesTurn
	for _, p := range j.pieces(piece{0, len(j.steps)}) {
		j.Text = j.script(p)
		output, fate, err := s.Commands.Run(ctx, j.Script)
		if j.Text = ""; fate != command.NotRun {
			j.fate = fate
		} else if j.fate == command.Reported {
			j.fate = command.Unknown // it has been run in part
		}
		if err != nil {
			return o, err
		}
		o.ran = p.end
		if err := o.read(ctx, j, output); err != nil {
			return o, err
		}
		if o.halt() != nil || o.isOverdue {
			break
		}
	}
	return o, nil
}

// read takes in a report of job.sh.
func (o *outcome) read(ctx context.Context, j *job, output string) error {
	var said []string
	for line := range strings.Lines(output) {
		switch kind, text, _ := strings.Cut(command.Printable(line), " "); kind {
		case "said":
			said = append(said, text)
		case "note":
			report.Warn(ctx, "on instance %s, %s.", j.InstanceID, text)
		case "lost":
			o.lost = append(o.lost, text)
		case "overdue":
			index, _ := strconv.Atoi(text)
			o.ran, o.isOverdue = min(o.ran, index), true
		case "failed":
			f := failure{said: said}
			_, _ = fmt.Sscan(text, &f.index, &f.status) // job.sh prints two numbers
			o.noteFailure(j, f)
			said = nil
		case "facts":
			facts, err := unpack(text)
			if err != nil {
				return &report.Problem{
					Cause:  fmt.Sprintf("the look at %s failed: %v", j.InstanceID, err),
					Advice: "Check `systemctl status` there, and that it has gzip, awk and util-linux.",
				}
			}
			o.facts = &facts
		}
	}
	return nil
}

func (o *outcome) noteFailure(j *job, f failure) {
	switch undoIndex := f.index - len(j.steps); {
	case undoIndex < 0:
		f.Step = j.steps[f.index]
		if o.failures = append(o.failures, f); f.OnFailure != plan.GoOn {
			o.ran = f.index + 1
		}
	case undoIndex < len(j.undo):
		f.Step = j.undo[undoIndex]
		o.undoFailures = append(o.undoFailures, f)
	}
}

func unpack(packed string) (plan.Facts, error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		return plan.Facts{}, plan.ErrIncomplete
	}
	text, _ := io.ReadAll(reader) // a report that breaks off lacks its last line
	return plan.Parse(string(text))
}

// withdraw ends a job that may still be running, and then runs the given steps, even if ctx has ended.
func (s *Service) withdraw(ctx context.Context, j *job, undo []plan.Step) (o outcome, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTime)
	defer cancel()
	ctx, _ = report.Behind(ctx) // the error is to name the step that was interrupted
	output, _, err := s.Commands.Run(ctx, command.Script{
		InstanceID: j.InstanceID, Text: j.withdrawal(undo), Comment: "clean-up", Work: "the clean-up", Grace: command.MinGrace,
		EndsOutage: true,
	})
	if err != nil {
		return o, err
	}
	return o, o.read(ctx, &job{Script: j.Script, undo: undo}, output)
}

// A viewer looks at one host.
type viewer struct {
	*Service
	instanceID string
	devices    []Device
	grace      time.Duration
}

func (v viewer) look(ctx context.Context, query plan.Query) (plan.Facts, error) {
	o, err := v.run(ctx, &job{
		Script: command.Script{
			InstanceID: v.instanceID, Comment: "look", Work: "a look at its mounts", Grace: v.grace, ExpectsAgent: true,
		},
		devices: v.devices, look: &query, onlyReads: true,
	})
	if err == nil && o.facts == nil {
		err = &report.Problem{Cause: "the look at " + v.instanceID + " has reported nothing", Advice: "Check the agent's log."}
	}
	if err != nil {
		return plan.Facts{}, err
	}
	return *o.facts, nil
}
