package command

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

const (
	// maxStderr is how much a message quotes from a script that broke off.
	maxStderr = 500
	// maxOutput is how many characters Systems Manager returns.
	maxOutput = 24_000
)

// IsSilence reports whether an error is that of an agent which has had its grace time.
func IsSilence(err error) bool { return errors.Is(err, errSilent) }

// Printable drops what would move a terminal's cursor.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func (d *delivery) noAgent(refusal error) error {
	problem := report.Explain(refusal)
	problem.Cause, problem.Advice = away(d.InstanceID, nil)+", so "+d.Work+" did not run", ""
	return problem
}

// silent takes SendCommand's last refusal, if there was one.
func (d *delivery) silent(refusal error) error {
	problem := &report.Problem{}
	if refusal != nil {
		problem = report.Explain(refusal)
	}
	problem.Cause = fmt.Sprintf("the SSM agent on %s did not answer within %s", d.InstanceID, d.Grace)
	problem.Advice, problem.Err = agentAdvice, errSilent
	if d.fate == NotRun {
		problem.Cause += ", so " + d.Work + " did not run"
		return problem
	}
	d.fate = Silent
	problem.Advice = "Some or all of " + d.Work + " may have run, but it cannot start any more. " + agentAdvice
	return problem
}

// notSent explains a SendCommand that was refused, or a call before it.
func (d *delivery) notSent(err error) error {
	problem := report.Explain(err)
	if problem.Code == "UnsupportedPlatformType" {
		problem.Cause, problem.Advice = d.InstanceID+" cannot run shell scripts", "Guest steps need Linux."
	}
	if d.fate != NotRun {
		return d.unfinished(problem) // an earlier copy got through
	}
	problem.Cause = fmt.Sprintf("%s did not run on %s: %s", d.Work, d.InstanceID, problem.Cause)
	return problem
}

func (d *delivery) unfinished(err error) error { return report.Explain(err).With(d.IfUnfinished) }

func (d *delivery) untimely() error {
	return &report.Problem{
		Cause:  fmt.Sprintf("%s kept reaching %s outside its time", d.Work, d.InstanceID),
		Advice: "Check the instance's clock and load, and run the command again.",
	}
}

func (d *delivery) noResult(invocation *ssm.GetCommandInvocationOutput) error {
	if len(aws.ToString(invocation.StandardOutputContent)) >= maxOutput {
		return &report.Problem{
			Cause: fmt.Sprintf("the report of %s on %s was cut off at Systems Manager's 24,000 characters", d.Work, d.InstanceID),
			Advice: "Nothing is decided on a part of it. The instance has more mounts, units or lines in /etc/fstab " +
				"on these disks than fit.",
		}
	}
	cause := fmt.Sprintf("%s on %s ended without a result (command %s: %s, exit status %d)", d.Work, d.InstanceID,
		aws.ToString(invocation.CommandId), aws.ToString(invocation.StatusDetails), invocation.ResponseCode)
	if stderr := strings.Fields(aws.ToString(invocation.StandardErrorContent)); len(stderr) > 0 {
		cause += fmt.Sprintf(": %.*s", maxStderr, Printable(strings.Join(stderr, " ")))
	}
	return &report.Problem{Cause: cause, Advice: "Check the agent's log, and the room on the root disk."}
}
