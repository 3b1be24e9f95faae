package examples

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// overviewProgram returns the program in a language from the Registry's overview page.
func overviewProgram(t *testing.T, language string) string {
	t.Helper()
	programs := harness.CodeIn(t, "_index.md", "", language)
	require.NotEmpty(t, programs, "the page has no %s program", language)
	return programs[0]
}

func TestTheOverviewsYAMLProgramAttachesADiskThatWillBeUnmounted(t *testing.T) {
	t.Parallel()
	s := harness.NewWith(t, awssim.Options{}, harness.SandboxOptions{Project: "data-disk"})
	s.WriteFile("Pulumi.yaml", overviewProgram(t, "yaml"))
	s.SetConfig("volumeId", awssim.VolumeA)
	s.SetConfig("instanceId", awssim.InstanceA)
	s.Up()
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceA).State)
	s.Cloud.Mount(awssim.VolumeA, awssim.InstanceA)
	s.Destroy()
	assert.Empty(t, s.Cloud.UncleanDetaches())
}

// recipeContext declares what the recipes leave to the reader's program.
const recipeContext = `
import * as provider from "@awsattach/pulumi";
import { Output } from "@pulumi/pulumi";
declare global {
    export import awsattach = provider;
    const aws: { config: { region?: string; profile?: string } };
    const instanceId: string, path: string, services: string[], drainSeconds: number;
    const brokers: { name: string; volumeId: Output<string>; instanceId: Output<string>; address: string }[];
    const volume: { id: Output<string>; size: Output<number> };
    const server: { id: Output<string>; privateIp: Output<string> };
    const instance: typeof server, active: typeof server, floating: typeof server, service: { id: Output<string> };
}`

func TestEveryTypeScriptProgramInTheDocsCompiles(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(checkout(t), "docs", "*.md"))
	require.NoError(t, err)
	sources := map[string]string{"context.ts": recipeContext}
	for _, page := range pages {
		for i, program := range harness.CodeIn(t, filepath.Base(page), "", "typescript") {
			sources[fmt.Sprintf("%s.%d.ts", filepath.Base(page), i)] = program + "export {};\n"
		}
	}
	require.Contains(t, sources, "recipes.md.5.ts")

	dir := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(checkout(t), "node_modules"), filepath.Join(dir, "node_modules")))
	args := []string{
		"node_modules/typescript/bin/tsc",
		"--strict", "--noEmit", "--skipLibCheck", "--target", "es2022", "--module", "nodenext",
	}
	for name, source := range sources {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600))
		args = append(args, name)
	}
	compile(t, dir, "node", args...)
}

func TestTheOverviewsGoProgramCompiles(t *testing.T) {
	t.Parallel()
	module, dir := filepath.Join(checkout(t), "examples", "go"), t.TempDir()
	source := filepath.Join(dir, "main.go")
	require.NoError(t, os.WriteFile(source, []byte(overviewProgram(t, "go")), 0o600))
	// A file that is named on the command line is built with the working directory's module.
	compile(t, module, "go", "build", "-o", os.DevNull, source)
}
