package examples

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// This test is opt-in because it needs Pulumi's Python host and library.
func TestPython(t *testing.T) {
	t.Parallel()
	venv := os.Getenv("AWSATTACH_TEST_VENV")
	if venv == "" {
		t.Skip("install Pulumi, and set AWSATTACH_TEST_VENV to a virtual environment with the wheel from `make wheel`")
	}
	python := host{runtime: "python", install: func(t *testing.T, s *harness.Scene) {
		t.Helper()
		copyExample(t, s, "python", "*.py")
		require.NoError(t, os.Symlink(venv, filepath.Join(s.Dir, "venv")))
	}}
	lifecycle(t, "python", python.run(t))
}

func checkPython(t *testing.T, programs ...string) (problems string, _ error) {
	t.Helper()
	args, dir := []string{"check_python.py", filepath.Join(checkout(t), "sdk", "python", "pulumi_awsattach")}, t.TempDir()
	for i, program := range programs {
		path := filepath.Join(dir, fmt.Sprint(i, ".py"))
		require.NoError(t, os.WriteFile(path, []byte(program), 0o600))
		args = append(args, path)
	}
	output, err := exec.CommandContext(t.Context(), "python3", args...).CombinedOutput()
	return string(output), err
}

func TestThePythonProgramsCompileAndFitTheSDK(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile(filepath.Join(checkout(t), "examples", "python", "__main__.py"))
	require.NoError(t, err)
	programs := []string{string(example), overviewProgram(t, "python")}

	schema, err := os.ReadFile(filepath.Join(checkout(t), "schema.json"))
	require.NoError(t, err)
	unescape := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`)
	for _, usage := range regexp.MustCompile("```python(.*?)```").FindAllSubmatch(schema, -1) {
		programs = append(programs, unescape.Replace(string(usage[1])))
	}
	require.Len(t, programs, 5, "the schema has one for each resource")
	problems, err := checkPython(t, programs...)
	require.NoError(t, err, problems)

	problems, err = checkPython(t, "disk = awsattach.VolumeAttachment('data', volumeId='')\nprint(disk.path)\n")
	require.Error(t, err)
	assert.Contains(t, problems, "VolumeAttachment has no input volumeId")
	assert.Contains(t, problems, "VolumeAttachment has no output path")
}
