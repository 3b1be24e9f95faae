package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
)

const pollInterval = 20 * time.Millisecond

// HangTimeout only turns a hang into a failure with output; no test should come near it.
var HangTimeout = 3 * time.Minute

// A Process is a run of the CLI that may still be going.
type Process struct {
	stack  *Stack
	title  string
	cmd    *exec.Cmd
	output string // a file, which unlike a pipe is not held open by orphaned plugins
	events string
	exited chan struct{}
}

// Start runs `pulumi args...` in the background. Commands that would ask for
// confirmation get --yes. If the test fails, every run's output is in its log.
func (s *Stack) Start(args ...string) *Process {
	s.t.Helper()
	p := s.newProcess()
	flags := []string{"--non-interactive", "--color=never"}
	switch args[0] {
	case "up", "refresh", "destroy", "import":
		if !slices.Contains(args, "--preview-only") {
			flags = append(flags, "--yes")
		}
		fallthrough
	case "preview":
		flags = append(flags, "--event-log", p.events)
	}
	p.start(s.Command(context.Background(), slices.Concat(args[:1], flags, args[1:])...), "pulumi", args)
	return p
}

// Exec runs another program in the project directory; it must succeed. One
// that drives Pulumi may write engine events, one a line, to the file $EVENT_LOG.
func (s *Stack) Exec(name string, args ...string) *Result {
	s.t.Helper()
	result := s.TryExec(name, args...)
	require.Truef(s.t, result.Succeeded(), "%s %v failed", name, args)
	return result
}

// TryExec is [Stack.Exec] for a program that may fail.
func (s *Stack) TryExec(name string, args ...string) *Result {
	s.t.Helper()
	p := s.newProcess()
	cmd := s.Program(context.Background(), name, args...)
	cmd.Env = append(cmd.Env, "EVENT_LOG="+p.events)
	p.start(cmd, name, args)
	return p.Wait()
}

func (s *Stack) newProcess() *Process {
	prefix := filepath.Join(s.root, fmt.Sprint("run", len(s.runs)))
	return &Process{stack: s, output: prefix + ".output", events: prefix + ".events", exited: make(chan struct{})}
}

func (p *Process) start(cmd *exec.Cmd, name string, args []string) {
	t := p.stack.t
	t.Helper()
	output, err := os.Create(p.output)
	require.NoError(t, err)
	defer output.Close()

	p.cmd, cmd.Stdout, cmd.Stderr = cmd, output, output
	p.title = name + " " + strings.Join(args, " ")
	require.NoError(t, cmd.Start())
	p.stack.runs = append(p.stack.runs, p)
	go func() {
		_ = cmd.Wait() // The exit code is read from ProcessState.
		close(p.exited)
	}()
}

// Wait returns when the run has ended.
func (p *Process) Wait() *Result {
	t := p.stack.t
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(HangTimeout):
		p.killAll()
		t.Fatalf("%s hung", p.title)
	}
	return p.Progress()
}

// Running reports whether the CLI has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Progress returns what the run has reported so far.
func (p *Process) Progress() *Result {
	t := p.stack.t
	t.Helper()
	result := &Result{ExitCode: -1}
	if !p.Running() {
		result.ExitCode = p.cmd.ProcessState.ExitCode()
	}
	output, err := os.ReadFile(p.output)
	require.NoError(t, err)
	result.Output = string(output)
	require.NoError(t, result.readEvents(p.events))
	return result
}

// WaitUntil returns once condition holds. The run must not end before then.
func (p *Process) WaitUntil(condition func() bool) {
	t := p.stack.t
	t.Helper()
	for deadline := time.Now().Add(HangTimeout); ; time.Sleep(pollInterval) {
		running := p.Running()
		if condition() {
			return
		}
		if !running || time.Now().After(deadline) {
			t.Fatalf("%s never reached the awaited point", p.title)
		}
	}
}

// WaitForMessage returns once a status line or a diagnostic contains text.
func (p *Process) WaitForMessage(text string) {
	p.stack.t.Helper()
	p.WaitUntil(func() bool {
		return slices.ContainsFunc(p.Progress().Diagnostics, func(d Diagnostic) bool {
			return strings.Contains(d.Message, text)
		})
	})
}

// Interrupt is one press of Ctrl-C. Follow it with [Process.Wait].
func (p *Process) Interrupt() {
	p.stack.t.Helper()
	require.NoError(p.stack.t, p.cmd.Process.Signal(os.Interrupt))
}

// Kill ends the CLI and its plugins with no warning, as a lost machine would,
// and then releases the stack's lock, as `pulumi cancel` would.
func (p *Process) Kill() *Result {
	t := p.stack.t
	t.Helper()
	require.True(t, p.Running(), "the run ended before it could be killed")
	p.killAll()
	require.NoError(t, os.RemoveAll(filepath.Join(p.stack.backend(), ".pulumi", "locks")))
	return p.Wait()
}

// KillPlugin ends the provider's processes and leaves the CLI to notice.
// Follow it with [Process.Wait].
func (p *Process) KillPlugin() {
	t := p.stack.t
	t.Helper()
	killed := false
	for _, child := range p.children() {
		if path, err := child.Exe(); err == nil && strings.HasPrefix(filepath.Base(path), pluginBinary) {
			killed = child.Kill() == nil || killed
		}
	}
	require.True(t, killed, "no plugin was running")
}

// KillPluginOf ends only the provider process that has a resource, as its notes in the ledger show.
func (p *Process) KillPluginOf(urn string) {
	t := p.stack.t
	t.Helper()
	for _, child := range p.children() {
		files, _ := child.OpenFiles() // A child that has exited has none.
		for _, file := range files {
			// It may be reading another's notes at this moment.
			if !strings.HasSuffix(file.Path, ".notes") || !isOpenForWriting(child.Pid, file.Fd) {
				continue
			}
			if notes, _ := os.ReadFile(file.Path); strings.Contains(string(notes), urn+`"`) {
				require.NoError(t, child.Kill())
				return
			}
		}
	}
	t.Fatalf("no plugin has %s", urn)
}

// isOpenForWriting goes by the mode that Linux gives a descriptor's link.
func isOpenForWriting(pid int32, descriptor uint64) bool {
	link, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", pid, descriptor))
	return err == nil && link.Mode()&0o200 != 0
}

// killAll goes child by child because the CLI gives each plugin its own process group.
func (p *Process) killAll() {
	if !p.Running() {
		return
	}
	children := p.children()
	// The CLI goes first, so that it cannot record the plugins' deaths. An error
	// means that the process has just exited by itself.
	_ = p.cmd.Process.Kill()
	for _, child := range children {
		_ = child.Kill()
	}
	<-p.exited
}

func (p *Process) children() []*process.Process {
	cli := process.Process{Pid: int32(p.cmd.Process.Pid)}
	children, _ := cli.Children() // A CLI that has exited has none.
	return children
}
