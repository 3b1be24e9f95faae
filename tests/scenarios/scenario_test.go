package scenarios

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	// shortDeadline is for operations that are meant to time out. It leaves a
	// loaded machine the time to reach the point at which they are stuck.
	shortDeadline = "12s"
	// longDeadline only turns a hang into an error.
	longDeadline = "150s"

	terminalWidth = 120
)

// A scenario is a test with a region and a part of a stack.
type scenario struct {
	*testing.T

	cloud *awssim.Region
	// scene is shared, unless the scenario is alone.
	scene *harness.Scene

	prefix   string
	declared harness.Program
	cues     []cue
	submit   func(*request) outcome
}

// An outcome is one scenario's part of what a run did.
type outcome struct {
	*harness.Result

	calls []awssim.Call
	// state holds the live resources by name, and doomed those that await deletion.
	state  map[string]apitype.ResourceV3
	doomed []string
	// aborted tells that the run failed though no scenario expected it to, which has failed the test.
	aborted bool
}

// writes returns the actions that asked EC2 or Cloud Map for a change, refused ones included.
func (o outcome) writes() []string {
	return o.actions(isCloudWrite)
}

// applied returns those that changed something.
func (o outcome) applied() []string {
	return o.actions(func(call awssim.Call) bool { return isCloudWrite(call) && call.Applied })
}

func isCloudWrite(call awssim.Call) bool { return call.IsWrite() && call.Service != awssim.SSM }

// appliedWithScripts is applied, with the scripts that were sent to guests.
func (o outcome) appliedWithScripts() []string {
	return o.actions(func(call awssim.Call) bool { return call.IsWrite() && call.Applied })
}

func (o outcome) actions(keep func(awssim.Call) bool) (actions []string) {
	for _, call := range o.calls {
		if keep(call) {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

func (s *scenario) up(program harness.Program, flags ...string) outcome {
	s.Helper()
	s.declare(program)
	return s.succeed("up", flags)
}

func (s *scenario) upFails(program harness.Program, flags ...string) outcome {
	s.Helper()
	s.declare(program)
	return s.fail("up", flags)
}

// attemptFails runs a command that has to fail, with a program that is then taken back. The run is the scenario's
// own, for errors that cannot be shared: a failed Check or Diff ends a run, and so does a replacement's failed Delete.
func (s *scenario) attemptFails(command string, program harness.Program, flags ...string) outcome {
	s.Helper()
	o := s.run(&request{command: command, flags: flags, program: s.qualified(program), fails: true})
	require.False(s, o.Succeeded())
	return o
}

func (s *scenario) preview(program harness.Program) outcome {
	s.Helper()
	s.declare(program)
	o := s.succeed("preview", nil)
	require.Empty(s, o.actions(awssim.Call.IsWrite), "a preview changed the cloud")
	return o
}

func (s *scenario) previewFails(program harness.Program) outcome {
	s.Helper()
	s.declare(program)
	o := s.fail("preview", nil)
	require.Empty(s, o.actions(awssim.Call.IsWrite), "a preview changed the cloud")
	return o
}

func (s *scenario) refresh() outcome {
	s.Helper()
	o := s.succeed("refresh", []string{"--diff"})
	require.Empty(s, o.writes(), "a refresh changed the cloud") // it may send a look
	return o
}

func (s *scenario) refreshFails() outcome {
	s.Helper()
	return s.fail("refresh", nil)
}

func (s *scenario) destroy(flags ...string) outcome {
	s.Helper()
	return s.succeed("destroy", flags)
}

func (s *scenario) destroyFails() outcome {
	s.Helper()
	return s.fail("destroy", nil)
}

func (s *scenario) succeed(command string, flags []string) outcome {
	s.Helper()
	o := s.run(&request{command: command, flags: flags})
	require.Empty(s, o.Errors())
	if o.aborted {
		s.Skip("another scenario failed the shared run")
	}
	return o
}

func (s *scenario) fail(command string, flags []string) outcome {
	s.Helper()
	o := s.run(&request{command: command, flags: flags, fails: true})
	require.False(s, o.Succeeded())
	return o
}

func (s *scenario) run(r *request) outcome {
	s.Helper()
	r.from, r.cues, s.cues = s, s.cues, nil
	o := s.submit(r)
	for line := range strings.Lines(o.Statuses()) {
		own, _, _ := strings.Cut(line, "waiting to try again: ") // AWS's own words follow, at any length
		assert.LessOrEqualf(s, len(own), terminalWidth, "a status line does not fit a terminal: %s", line)
	}
	require.Emptyf(s, r.cues, "the run never reached the awaited point; it said:\n%s\n%s", o.Statuses(), o.Errors())
	return o
}

func (s *scenario) declare(program harness.Program) {
	s.declared = s.qualified(program)
}

// qualified puts a program under the scenario's prefix and into its region.
func (s *scenario) qualified(program harness.Program) harness.Program {
	qualified := harness.Program{}
	for name, resource := range program {
		if isJoin(resource) {
			if s.prefix != "" {
				resource = resource.With("region", s.cloud.Name())
			}
			if resource.Options["customTimeouts"] == nil {
				resource = resource.Timeout(longDeadline)
			}
		}
		qualified[s.prefix+name] = resource
	}
	return qualified
}

// ref refers to a resource, or to one of its outputs, from the program.
func (s *scenario) ref(path string) string {
	return "${" + s.prefix + path + "}"
}

// flagFor repeats a flag such as --replace for every resource of a program.
func (s *scenario) flagFor(flag string, program harness.Program) (flags []string) {
	for name, resource := range program {
		if isJoin(resource) {
			flags = append(flags, flag+"="+s.scene.URN(resource.Type, s.prefix+name))
		}
	}
	return flags
}

// partOf keeps what a run said about this scenario's resources, under their own names.
func (s *scenario) partOf(result *harness.Result) *harness.Result {
	part := &harness.Result{ExitCode: result.ExitCode, Output: result.Output}
	for _, step := range result.Steps {
		if name, ours := strings.CutPrefix(step.Name, s.prefix); ours {
			step.Name = name
			part.Steps = append(part.Steps, step)
		}
	}
	for _, diagnostic := range result.Diagnostics {
		if name, ours := strings.CutPrefix(diagnostic.Name, s.prefix); ours {
			diagnostic.Name = name
			part.Diagnostics = append(part.Diagnostics, diagnostic)
		}
	}
	return part
}

func (s *scenario) outcomeOf(result *harness.Result, state *harness.State) outcome {
	o := outcome{Result: s.partOf(result), state: map[string]apitype.ResourceV3{}}
	for _, call := range s.scene.Sim.Calls() {
		if s.prefix == "" || call.Region == s.cloud.Name() {
			o.calls = append(o.calls, call)
		}
	}
	for _, resource := range state.Resources {
		switch name, ours := strings.CutPrefix(resource.URN.Name(), s.prefix); {
		case !ours || resource.Type == harness.ProviderType:
		case resource.Delete:
			o.doomed = append(o.doomed, name)
		default:
			o.state[name] = resource
		}
	}
	return o
}
