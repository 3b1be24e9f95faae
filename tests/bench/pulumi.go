package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const pluginName = "pulumi-resource-awsattach"

var pulumiCommands = map[operation]string{
	create:              "up --yes --skip-preview",
	adopt:               "up --yes --skip-preview",
	failOver:            "up --yes --skip-preview",
	fence:               "up --yes --skip-preview",
	previewThenFailOver: "up --yes",
	preview:             "preview",
	refresh:             "refresh --yes --skip-preview",
	destroy:             "destroy --yes --skip-preview",
	destroyGone:         "destroy --yes --skip-preview",
}

type pulumiProject struct {
	*harness.Sandbox
	at *site
}

func newPulumiProject(at *site, plugin string) (project, error) {
	version, err := harness.Version()
	if err != nil {
		return nil, err
	}
	sandbox, err := harness.NewSandbox(at.dir, harness.SandboxOptions{
		Project: "bench", Endpoint: at.endpoint, WithoutPlugin: true,
	})
	if err != nil {
		return nil, err
	}
	if at.Count >= memorySize || at.Row == growthRow {
		// The file backend would rewrite all of the state twice for each resource.
		sandbox.Setenv("PULUMI_SKIP_CHECKPOINTS", "true")
	}
	dir := filepath.Join(sandbox.Getenv("PULUMI_HOME"), "plugins", "resource-awsattach-v"+version)
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = os.Symlink(plugin, filepath.Join(dir, pluginName))
	}
	if err != nil {
		sandbox.Close()
		return nil, err
	}
	return pulumiProject{sandbox, at}, nil
}

func (p pulumiProject) declare(joins []object) error {
	program := harness.Program{}
	for i, inputs := range joins {
		resource := harness.Resource{Type: workload.KindOf(inputs).Token(), Properties: inputs}
		if name := p.at.predecessor(i); name != "" {
			resource = resource.Option("dependsOn", []any{"${" + name + "}"})
		}
		program[fmt.Sprint("r", i)] = resource
	}
	return p.WriteProgram(program)
}

func (p pulumiProject) attachAll(ctx context.Context) error {
	cmd := p.command(ctx, create, fleetSize)
	cmd.Env = append(cmd.Env, "PULUMI_SKIP_CHECKPOINTS=true")
	return untimed(cmd)
}

func (p pulumiProject) prepare(ctx context.Context, op operation) (*exec.Cmd, error) {
	if op == fence {
		p.Setenv("AWSATTACH_FENCE", p.at.primary())
	}
	return p.command(ctx, op, p.at.Parallelism), nil
}

func (p pulumiProject) command(ctx context.Context, op operation, parallelism int) *exec.Cmd {
	args := append(strings.Fields(pulumiCommands[op]), "--non-interactive")
	if parallelism > 0 {
		args = append(args, fmt.Sprint("--parallel=", parallelism))
	}
	return p.Command(ctx, args...)
}

func (pulumiProject) defaultParallelism() int { return 4 * runtime.GOMAXPROCS(0) }

func (p pulumiProject) close() { p.Close() }

// copyPlugin keeps a rebuild during the run from changing what is measured.
func copyPlugin(dir string) (string, error) {
	built, err := harness.Binary(pluginName)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(built)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, pluginName)
	return path, os.WriteFile(path, content, 0o700)
}
