package guest

import (
	"context"
	"embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxScriptBytes leaves room for JSON's escapes and the document within Systems Manager's 97 KB.
const maxScriptBytes = 85_000

//go:embed *.sh mount/*.sh
var shellFiles embed.FS

type action string

const (
	beforeDetaching action = "before-detaching"
	afterAttaching  action = "after-attaching"
	probing         action = "probe"
)

// A stage is what is known of a job's fate.
type stage int

const (
	unsentStage    stage = iota
	sentStage            // it may be running
	silentStage          // it was sent, and the agent does not answer
	succeededStage       // it has reported that
	refusedStage         // it has reported a failed command or a disk in use, and has cleaned up itself
	skippedStage         // it has reported that it did not come to its work
)

// A Job is one piece of work on one device in a guest. It may be sent many times, and runs once.
type Job struct {
	Device
	id           string
	action       action
	command      Command
	unmount      bool
	mount        *Mount
	leavesAnyway bool
	formatIf     string   // the findings of a disk that was judged blank
	formerNeeds  []string // the disks that its services had on their last host
	withdraws    bool     // the job with this ID is taken back
	grace        time.Duration
	expectsAgent bool
	deviceWait   time.Duration
	attached     <-chan struct{} // open while AWS is still attaching the device

	stage stage
	last  outcome
}

// A request is one copy of a job that waits for a script to carry it. Its context has the job's status line.
type request struct {
	Job
	ctx   context.Context
	began time.Time
}

func (j *Job) isAheadOfAttach() bool {
	select {
	case <-j.attached:
		return false
	default:
		return j.attached != nil
	}
}

// A window says, by the guest's clock, when a script's jobs may start.
type window struct{ notBefore, startBy time.Time }

// script returns the text that runs jobs one after another, each in a subshell with its own settings.
func script(w window, clockOffset time.Duration, requests []*request) string {
	files := []string{"step.sh"}
	var jobs strings.Builder
	for _, r := range requests {
		for _, file := range append(r.shellFiles(), r.mountFiles()...) {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		finishBy := time.Now().Add(runTime(r.ctx) + clockOffset)
		jobs.WriteString("(\n" + r.settings() + setting("finish_by", finishBy.Unix()) + r.function() + "\n) || failed=1\n")
	}
	return library(files...) + setting("not_before", w.notBefore.Unix()) + setting("start_by", w.startBy.Unix()) +
		"check_time\nfailed=0\n" + jobs.String() + "exit $failed\n"
}

// probeScript has no window, since it changes nothing, and so is the same for many hosts.
func (j *Job) probeScript() string {
	return library(append([]string{"step.sh"}, j.mountFiles()...)...) +
		"(\n" + setting("job", j.id) + setting("action", j.action) + j.mountSettings() + j.function() + "\n)\n"
}

var commentsAndIndents = regexp.MustCompile(`(?m)^\t*(#.*\n|\n)?`)

// shellCode has each file without its comments and indents. A script is built again for each job that joins it.
var shellCode = sync.OnceValue(func() map[string]string {
	code := map[string]string{}
	_ = fs.WalkDir(shellFiles, ".", func(file string, _ fs.DirEntry, _ error) error {
		source, _ := shellFiles.ReadFile(file) // a folder has none
		code[file] = commentsAndIndents.ReplaceAllString(unixLines(string(source)), "")
		return nil
	})
	return code
})

func library(files ...string) string {
	text := []string{"#!/bin/sh\n"}
	for _, file := range files {
		text = append(text, shellCode()[file]) // a missing one fails every test
	}
	return strings.Join(text, "")
}

func (j *Job) shellFiles() []string {
	switch {
	case j.kind() != "disk":
		return []string{"interface.sh"}
	case j.unmount:
		return []string{"disk.sh", "unmount.sh", "holders.sh", "fstab.sh"}
	}
	return []string{"disk.sh"}
}

func (j *Job) function() string {
	switch {
	case j.withdraws:
		return "withdraw_job"
	case j.action == probing:
		return "probe_job"
	}
	return "run_job"
}

// settings has the user's command in base64, where neither the shell nor Systems Manager's {{ }} can touch it.
func (j *Job) settings() string {
	command := runnable(j.command.Text)
	if j.withdraws {
		command = ""
	}
	return setting("job", j.id) +
		setting("action", j.action) +
		setting("kind", j.kind()) +
		setting("id", j.ID) +
		setting("xen_numbers", xenNumbers(j.Name)) +
		setting("mac", strings.ToLower(j.MAC)) +
		setting("device_wait", int(j.deviceWait.Seconds())) +
		setting("takes_turn", j.takesTurn()) +
		setting("user_script", base64.StdEncoding.EncodeToString([]byte(command))) +
		setting("show_output", !j.command.Secret) +
		setting("unmount", j.unmount) +
		j.mountSettings()
}

// quoted keeps a text from the shell, and from Systems Manager, which would fill in a {{ }}.
var quoted = strings.NewReplacer("'", `'\''`, "{", "{''")

func setting(name string, value any) string {
	if flag, ok := value.(bool); ok {
		value = map[bool]string{true: "yes", false: "no"}[flag]
	}
	return name + "='" + quoted.Replace(fmt.Sprint(value)) + "'\n"
}

// takesTurn reports whether the job waits for those of the instance's other devices. A bare unmount waits for none.
func (j *Job) takesTurn() bool { return (j.command.Text != "" || j.mount != nil) && !j.withdraws }

func (j *Job) kind() string {
	if j.Name == "" {
		return "interface"
	}
	return "disk"
}

// xenNumbers lists the numbers by which Xen may know a device name: see xen-vbd-interface(7).
func xenNumbers(device string) string {
	_, letters, _ := strings.Cut(strings.TrimRight(strings.TrimPrefix(device, "/dev/"), "0123456789"), "d")
	index := -1
	for _, letter := range letters {
		index = (index+1)*26 + int(letter-'a')
	}
	const extended, xvd, scsi = 1 << 28, 202 << 8, 8 << 8
	if index >= 16 {
		return fmt.Sprint(extended | index<<8)
	}
	return fmt.Sprint(extended|index<<8, xvd|index<<4, scsi|index<<4)
}

// runnable undoes what editors and multi-line literals add to a script: CRLF
// line ends, and blank space that would hide a #! line.
func runnable(text string) string {
	text = unixLines(text)
	if trimmed := strings.TrimLeft(text, " \t\n"); strings.HasPrefix(trimmed, "#!") {
		return trimmed
	}
	return text
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// input returns the name of the input that holds the job's command.
func (j *Job) input() string {
	if j.action == afterAttaching {
		return "commandAfterAttaching"
	}
	return "commandBeforeDetaching"
}

// work names what the job does, for messages.
func (j *Job) work() string {
	switch {
	case j.withdraws:
		return "the clean-up"
	case j.action == probing:
		return "a test script"
	case j.action == afterAttaching:
		return Arrival{j.mount, j.command}.String()
	case !j.unmount:
		return j.input()
	case j.command.Text == "":
		return "the unmount"
	}
	return j.input() + " and the unmount"
}

// log returns where step.sh keeps the command's output.
func (j *Job) log() string { return fmt.Sprintf("/run/awsattach/%s-%s.log", j.ID, j.action) }
