package guest

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// The outcomes that step.sh reports.
const (
	succeeded     = "ok"
	untimely      = "untimely" // with the guest's time
	busy          = "busy"
	absent        = "absent"
	commandFailed = "command-failed" // with the exit status
	overdue       = "overdue"
	held          = "held"

	// noResult is that of a script that broke off or whose output was lost, and leftOut that of a job it did not carry.
	noResult = ""
	leftOut  = "left out"
)

// maxStderr is how much a message quotes from a script that broke off.
const maxStderr = 500

// An outcome is a job's report.
type outcome struct {
	word                         string
	number                       int64
	output, holders, lost, notes []string
	cause, advice, found         string // of a mount
	needs                        []string
	invocation                   *ssm.GetCommandInvocationOutput
}

// parseOutcome finds one job's report among those of its script.
func parseOutcome(jobID string, invocation *ssm.GetCommandInvocationOutput) outcome {
	o := outcome{invocation: invocation}
	for line := range strings.Lines(aws.ToString(invocation.StandardOutputContent)) {
		switch kind, text, _ := strings.Cut(printable(line), " "); kind {
		case "output":
			o.output = append(o.output, text)
		case "holder":
			o.holders = append(o.holders, text)
		case "lost":
			o.lost = append(o.lost, text)
		case "note":
			o.notes = append(o.notes, text)
		case "cause":
			o.cause = text
		case "advice":
			o.advice = text
		case "needs":
			o.needs = append(o.needs, text)
		case "found":
			o.found = text
		case "result":
			if job, result, _ := strings.Cut(text, " "); job == jobID || job == "all" {
				var detail string
				o.word, detail, _ = strings.Cut(result, " ")
				o.number, _ = strconv.ParseInt(detail, 10, 64) // most outcomes have none
				return o
			}
			o = outcome{invocation: invocation}
		}
	}
	return outcome{invocation: invocation}
}

// printable drops what would move a terminal's cursor.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func (o outcome) stage() stage {
	switch o.word {
	case succeeded, companionStays:
		return succeededStage
	case commandFailed, held, mountFailed, early:
		return refusedStage
	case noResult:
		return sentStage
	}
	return skippedStage
}

func (j *Job) explain(o outcome) error {
	switch o.word {
	case succeeded:
		return nil
	case commandFailed:
		return j.commandFailed(o)
	case held:
		return j.held(o)
	case mountFailed, early, companionStays, noFileSystem, tooSmall:
		return j.explainMount(o)
	case absent:
		return &report.Problem{
			Cause: fmt.Sprintf("the guest of %s shows no %s for %s after %s, so %s did not run",
				j.InstanceID, j.kind(), j.ID, j.deviceWait, j.work()),
			Advice: "Check dmesg on the instance.",
		}
	case overdue:
		return &report.Problem{
			Cause:  fmt.Sprintf("the deadline had passed, by the clock of %s, before the unmount began", j.InstanceID),
			Advice: j.whatRan(o) + " The customTimeouts resource option allows more time.",
		}
	case untimely:
		return &report.Problem{
			Cause:  fmt.Sprintf("%s kept reaching %s outside its time", j.work(), j.InstanceID),
			Advice: "Check the instance's clock and load, and run the command again.",
		}
	}
	cause := fmt.Sprintf("%s on %s ended without a result (command %s: %s, exit status %d)", j.work(), j.InstanceID,
		aws.ToString(o.invocation.CommandId), aws.ToString(o.invocation.StatusDetails), o.invocation.ResponseCode)
	if stderr := strings.Fields(aws.ToString(o.invocation.StandardErrorContent)); len(stderr) > 0 {
		cause += fmt.Sprintf(": %.*s", maxStderr, printable(strings.Join(stderr, " ")))
	}
	return j.unfinished(&report.Problem{Cause: cause, Advice: "Check the agent's log, and the room on the root disk."})
}

func (j *Job) commandFailed(o outcome) error {
	cause := fmt.Sprintf("%s failed on %s with exit status %d", j.input(), j.InstanceID, o.number)
	if j.unmount {
		cause += ", so the unmount did not run"
	}
	advice := "Mend the command or its cause, and run again."
	switch {
	case j.command.Secret:
		advice += " The command is secret, so its output stays on the instance: run `sudo cat " + j.log() + "` there."
	case len(o.output) == 0:
		advice += " It printed nothing."
	default:
		advice += " The last lines of " + j.log() + ":\n    " + strings.Join(o.output, "\n    ") + "\n"
	}
	return &report.Problem{Cause: cause, Advice: advice}
}

func (j *Job) held(o outcome) error {
	holders := "the check for its users failed"
	if len(o.holders) > 0 {
		holders = strings.Join(o.holders, "; ")
	}
	advice := "Release it, by hand or in commandBeforeDetaching, and run this again."
	if j.mount != nil {
		advice += " A unit that uses it belongs in mount.services."
	}
	if strings.Contains(holders, " is mounted inside it") {
		advice += " If the inner mount is another attachment's, let it depend on this one, so that it goes first."
	}
	return &report.Problem{
		Cause:  fmt.Sprintf("%s is in use on %s: %s", j.ID, j.InstanceID, holders),
		Advice: advice + " " + j.whatRan(o),
	}
}

// whatRan is a sentence on what a job leaves behind that did not end with its disk unmounted.
func (j *Job) whatRan(o outcome) string {
	mounts := "its mounts are as they were."
	if len(o.lost) > 0 {
		mounts = strings.Join(o.lost, " and ") + " could not be mounted again."
	}
	if j.command.Text == "" || j.stage == sentStage {
		return "The disk is still attached, and " + mounts
	}
	return j.input() + " did run, and is not undone; the disk is still attached, and " + mounts
}

func (j *Job) afterWithdrawal(o outcome, err error) string {
	switch {
	case !j.unmount:
		return ""
	case err != nil || o.word != succeeded:
		return j.LeftBehind()
	}
	return j.whatRan(o)
}

// Refused reports whether the guest itself said no, as opposed to being out of reach.
func (j *Job) Refused() bool {
	return j != nil && (j.stage == refusedStage || j.last.word == companionStays)
}

// ShowedFree reports whether the guest has shown that nothing uses the disk.
func (j *Job) ShowedFree() bool { return j != nil && j.unmount && j.stage == succeededStage }

// LeftBehind is a sentence for the error of a detach that may have begun, so that the job cannot be withdrawn.
func (j *Job) LeftBehind() string {
	switch {
	case j.stage == succeededStage && !j.unmount:
		return j.input() + " did run, and is not undone."
	case j.stage == succeededStage:
		return "In the guest, " + j.work() + " did run, and the disk is hidden in /dev/.awsattach/" + j.ID + "."
	case j.stage == sentStage && j.unmount:
		return "The disk may be unmounted, and hidden in /dev/.awsattach/" + j.ID + "."
	}
	return ""
}

func (j *Job) noAgent(refusal error) error {
	problem := report.Explain(refusal)
	problem.Cause, problem.Advice = away(j.InstanceID, nil)+", so "+j.work()+" did not run", ""
	return problem
}

// silent is for an agent that has had its grace time. The refusal is SendCommand's last, if there was one.
func (j *Job) silent(refusal error) error {
	problem := &report.Problem{}
	if refusal != nil {
		problem = report.Explain(refusal)
	}
	problem.Cause = fmt.Sprintf("the SSM agent on %s did not answer within %s, so %s did not run",
		j.InstanceID, j.grace, j.work())
	problem.Advice = agentAdvice
	if j.stage == sentStage {
		j.stage = silentStage
		problem.Cause = fmt.Sprintf("the SSM agent on %s did not answer within %s", j.InstanceID, j.grace)
		problem.Advice = "Some or all of " + j.work() + " may have run, but it cannot start any more. " + agentAdvice
	}
	return problem
}

// notSent explains a SendCommand that was refused, or a call before it.
func (j *Job) notSent(err error) error {
	problem := report.Explain(err)
	if problem.Code == "UnsupportedPlatformType" {
		problem.Cause, problem.Advice = j.InstanceID+" cannot run shell scripts", "Guest steps need Linux."
	}
	if j.stage == sentStage {
		return j.unfinished(problem) // an earlier copy got through
	}
	problem.Cause = fmt.Sprintf("%s did not run on %s: %s", j.work(), j.InstanceID, problem.Cause)
	return problem
}

// unfinished adds to a failure that the job's fate is unknown.
func (j *Job) unfinished(err error) error {
	return report.Explain(err).With(j.unfinishedAdvice())
}

func (j *Job) unfinishedAdvice() string {
	if j.command.Text == "" {
		return "" // the withdrawal says what became of an unmount
	}
	return "Some or all of " + j.input() + " may have run. Any output is in " + j.log() + " on the instance."
}
