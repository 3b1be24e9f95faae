package guest

import (
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

//go:embed shell/*.sh
var shellFiles embed.FS

var (
	commentsAndIndents = regexp.MustCompile(`(?m)^\t*(#.*\n|\n)?`)
	functionName       = regexp.MustCompile(`(?m)^(\w+)\(\)`)

	// needs lists the files that each calls, besides job.sh.
	needs = map[string][]string{
		"command": {"disk", "interface"}, "unmount": {"disk", "holders", "fstab"}, "fstab": {"disk"},
		"mount": {"disk", "survey"}, "look": {"disk", "survey"},
	}
)

// shell has each file without its comments and indents, and the file of each function.
var shell = sync.OnceValues(func() (code map[string]string, fileOf map[plan.Verb]string) {
	code, fileOf = map[string]string{}, map[plan.Verb]string{}
	entries, _ := shellFiles.ReadDir("shell") // a missing file fails every test
	for _, entry := range entries {
		source, _ := shellFiles.ReadFile("shell/" + entry.Name())
		name := strings.TrimSuffix(entry.Name(), ".sh")
		code[name] = commentsAndIndents.ReplaceAllString(unixLines(string(source)), "")
		for _, match := range functionName.FindAllStringSubmatch(code[name], -1) {
			fileOf[plan.Verb(match[1])] = name
		}
	}
	return code, fileOf
})

func library(steps []plan.Step) string {
	code, fileOf := shell()
	files := []string{"job"}
	for _, step := range steps {
		files = append(append(files, fileOf[step.Verb]), needs[fileOf[step.Verb]]...)
	}
	slices.Sort(files[1:])
	var text strings.Builder
	for i, file := range files {
		if !slices.Contains(files[:i], file) {
			text.WriteString(code[file])
		}
	}
	return text.String()
}

// A piece is the part of a job that one script carries: its steps from first up to end.
type piece struct{ first, end int }

// pieces splits a job as far as it takes for each script to fit.
func (j *job) pieces(whole piece) []piece {
	onWire, _ := json.Marshal(j.script(whole)) // text always encodes
	if len(onWire) <= command.MaxScriptBytes || whole.end-whole.first <= 1 {
		return []piece{whole}
	}
	middle := (whole.first + whole.end) / 2
	return append(j.pieces(piece{whole.first, middle}), j.pieces(piece{middle, whole.end})...)
}

// The report numbers the steps, then those of the undo, and then the look.
func (j *job) script(p piece) string {
	steps, undo, look := j.steps[p.first:p.end], j.undo, []plan.Step(nil)
	if !slices.ContainsFunc(steps, func(s plan.Step) bool { return s.OnFailure == plan.Undo }) {
		undo = nil
	}
	if j.look != nil {
		look = []plan.Step{j.look.Step()}
	}
	call := "run_job"
	switch {
	case j.onlyReads:
		call = "run_reading"
	case j.takesTurn:
		call += " instance"
	}
	afterwards := function("afterwards", look, len(j.steps)+len(j.undo), false)
	if p.end < len(j.steps) {
		afterwards, look = function("afterwards", nil, 0, false), nil
	}
	return library(slices.Concat(steps, undo, look)) + j.settings(p.first) +
		function("steps", steps, p.first, true) + function("undo", undo, len(j.steps), false) + afterwards + call + "\n"
}

func (j *job) withdrawal(undo []plan.Step) string {
	return library(undo) + j.settings(0) + function("undo", undo, 0, false) + "withdraw_job\n"
}

// function returns a shell function that runs steps. Those that are not the job's own run whatever has gone before.
func function(name string, steps []plan.Step, first int, own bool) string {
	var text strings.Builder
	text.WriteString(name + "() {\n")
	for i, step := range steps {
		runner, ending := "always", "\n"
		if own {
			runner, ending = string(step.OnFailure), " || return 0\n"
		}
		fmt.Fprintf(&text, "%s %d %s", runner, first+i, step.Verb)
		for _, arg := range step.Args {
			text.WriteString(" " + quote(arg))
		}
		text.WriteString(ending)
	}
	return text.String() + ":\n}\n"
}

func (j *job) settings(piece int) string {
	var addresses []string
	for _, device := range j.devices {
		for _, address := range device.addresses() {
			addresses = append(addresses, device.ID+"="+address)
		}
	}
	return fmt.Sprintf("job=%s piece=%d addresses=%s\n", j.id, piece, quote(strings.Join(addresses, " ")))
}

// escaped keeps a text from the shell, and from Systems Manager, which would fill in a {{ }}.
var escaped = strings.NewReplacer("'", `'\''`, "{", "{''")

func quote(text string) string { return "'" + escaped.Replace(text) + "'" }

// addresses returns an interface's, or the numbers by which Xen may know a device name: see xen-vbd-interface(7).
func (d Device) addresses() []string {
	_, letters, _ := strings.Cut(strings.TrimRight(strings.TrimPrefix(d.Name, "/dev/"), "0123456789"), "d")
	index := -1
	for _, letter := range letters {
		index = (index+1)*26 + int(letter-'a')
	}
	const extended, xvd, scsi = 1 << 28, 202 << 8, 8 << 8
	switch {
	case !d.isDisk():
		return []string{strings.ToLower(d.MAC)}
	case index < 0:
		return nil
	case index >= 16:
		return []string{fmt.Sprint(extended | index<<8)}
	}
	return strings.Fields(fmt.Sprint(extended|index<<8, xvd|index<<4, scsi|index<<4))
}

// An action is when a command runs. It is also in the name of its log, and in its script's comment.
type action string

const (
	beforeDetaching action = "before-detaching"
	afterAttaching  action = "after-attaching"
)

// input returns the name of the input that holds the command.
func (a action) input() string {
	return map[action]string{beforeDetaching: "commandBeforeDetaching", afterAttaching: "commandAfterAttaching"}[a]
}

// log returns where command.sh keeps its output.
func (a action) log(deviceID string) string {
	return fmt.Sprintf("/run/awsattach/%s-%s.log", deviceID, a)
}

// step has the command in base64, so that any byte arrives as it was typed.
func (c Command) step(deviceID string, when action) plan.Step {
	showsOutput := "yes"
	if c.Secret {
		showsOutput = "no"
	}
	return plan.NewStep([]string{deviceID}, plan.Command,
		deviceID, string(when), showsOutput, base64.StdEncoding.EncodeToString([]byte(runnable(c.Text))))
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
