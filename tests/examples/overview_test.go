package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// overviewProgram returns the program in a language from the Registry's overview page.
func overviewProgram(t *testing.T, language string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(checkout(t), "docs", "_index.md"))
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(page), "```"+language+"\n")
	require.True(t, found, "the page has no %s program", language)
	program, _, _ := strings.Cut(rest, "```")
	return program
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

func TestTheOverviewsTypeScriptProgramCompiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(checkout(t), "node_modules"), filepath.Join(dir, "node_modules")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.ts"), []byte(overviewProgram(t, "typescript")), 0o600))
	compile(t, dir, "node", "node_modules/typescript/bin/tsc",
		"--strict", "--noEmit", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", "index.ts")
}

func TestTheOverviewsGoProgramCompiles(t *testing.T) {
	t.Parallel()
	module, dir := filepath.Join(checkout(t), "examples", "go"), t.TempDir()
	source := filepath.Join(dir, "main.go")
	require.NoError(t, os.WriteFile(source, []byte(overviewProgram(t, "go")), 0o600))
	// A file that is named on the command line is built with the working directory's module.
	compile(t, module, "go", "build", "-o", os.DevNull, source)
}
