package guest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// maxHolders is how many a message names.
const maxHolders = 10

func refused(instanceID string, refusal *plan.Refusal) *report.Problem {
	return &report.Problem{Cause: "on " + instanceID + ", " + refusal.Cause, Advice: refusal.Advice}
}

// explain words the failure of a step. Work names what has not run because of it.
func (f failure) explain(instanceID, work string) *report.Problem {
	because := func(advice, cause string, args ...any) *report.Problem {
		if cause = fmt.Sprintf(cause, args...); f.text() != "" {
			cause += ": " + f.text()
		}
		return &report.Problem{Cause: "on " + instanceID + ", " + cause, Advice: advice}
	}
	const journal, dmesg = "Check the instance's journal.", "Check dmesg on the instance."
	switch f.Verb {
	case plan.AwaitDisk, plan.AwaitInterface:
		return &report.Problem{Advice: dmesg, Cause: fmt.Sprintf("the guest of %s shows no %s for %s after %s s, so %s did not run",
			instanceID, strings.TrimPrefix(string(f.Verb), "await_"), f.Args[0], f.Args[1], work)}
	case plan.Command:
		return f.explainCommand(instanceID)
	case plan.CheckFree, plan.Release:
		return held(instanceID, f.About, f.said)
	case plan.Write, plan.Remove:
		return because("Check that the root disk has room, and can be written.", "%s %s failed", f.Verb, list(f.Args[:1]))
	case plan.Stop, plan.Start:
		return because(journal, "systemctl could not %s %s", f.Verb, list(f.Args))
	case plan.Reload:
		return because(journal, "systemd did not reload")
	case plan.LoadDriver:
		return because("Install the modules of the running kernel.", "its kernel has no driver for %s", f.Args[0])
	case plan.Format:
		return because("Check mount.formatOptions, and dmesg on the instance.", "mkfs.%s failed", f.Args[2])
	case plan.MountDisk:
		return because("Check mount.options, and dmesg on the instance. "+repairAdvice(f.Args[3]), "%s could not be mounted", f.Args[0])
	case plan.Remount:
		return because("Correct mount.options. For one that needs a fresh mount, unmount the volume and run this again.",
			"the options were refused, and the mount is as it was")
	case plan.Bind:
		return because("Check that line of /etc/fstab.", "%s could not be bound onto %s", f.Args[1], f.Args[2])
	case plan.Relabel:
		return because("Install policycoreutils.", "%s could not be given its SELinux label", f.Args[0])
	case plan.GrowPartition:
		advice := "Check the partition table."
		if f.status == commandNotFound {
			advice = "It comes with cloud-guest-utils or cloud-utils-growpart."
		}
		return because(advice, "the volume is mounted, but growpart failed")
	case plan.Grow:
		return because(repairAdvice(f.Args[3]), "the volume is mounted, but its file system could not be grown")
	default:
		return because(dmesg, "the step %s failed", f.Verb)
	}
}

const commandNotFound = 127

func repairAdvice(fileSystem string) string {
	tool := "xfs_repair"
	if strings.HasPrefix(fileSystem, "ext") {
		tool = "e2fsck -f"
	}
	return "If it has errors, it needs `" + tool + "` while it is unmounted; nothing is repaired unasked."
}

func (f failure) explainCommand(instanceID string) *report.Problem {
	when, log := action(f.Args[1]), action(f.Args[1]).log(f.Args[0])
	advice := "Mend the command or its cause, and run again."
	switch isSecret := f.Args[2] == "no"; {
	case isSecret:
		advice += " The command is secret, so its output stays on the instance: run `sudo cat " + log + "` there."
	case len(f.said) == 0:
		advice += " It printed nothing."
	default:
		advice += lastLines(log, f.said)
	}
	return &report.Problem{Cause: fmt.Sprintf("%s failed on %s with exit status %d", when.input(), instanceID, f.status), Advice: advice}
}

func lastLines(of string, lines []string) string {
	return " The last lines of " + of + ":\n    " + strings.Join(lines, "\n    ") + "\n"
}

func held(instanceID string, volumeIDs, holders []string) *report.Problem {
	var named []string
	for _, holder := range holders {
		if !slices.Contains(named, holder) && len(named) < maxHolders {
			named = append(named, holder)
		}
	}
	problem := &report.Problem{
		Cause:  fmt.Sprintf("%s is in use on %s: %s", strings.Join(volumeIDs, " or "), instanceID, strings.Join(named, "; ")),
		Advice: "Release it, by hand or in commandBeforeDetaching, and run this again.",
	}
	if strings.Contains(problem.Cause, " of unit ") {
		problem = problem.With("A unit that uses it belongs in mount.services.")
	}
	if strings.Contains(problem.Cause, " is mounted inside it") {
		problem = problem.With("If the inner mount is another attachment's, it has to leave first, or in the same move.")
	}
	return problem
}

func list(names []string) string { return strings.Join(names, ", ") }
