// Package examples runs the programs under examples/, as they are, through a
// whole lifecycle: with plain `pulumi up` where the language's host is on PATH,
// and otherwise through the Automation API.
package examples

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// A runner runs "up" or "preview", the two commands that need the program.
type runner func(s *harness.Scene, command string) *harness.Result

func TestTypeScript(t *testing.T) {
	t.Parallel()
	root := checkout(t)
	require.FileExists(t, filepath.Join(root, "sdk/nodejs/bin/index.js"), "run `make node-sdk`")
	if nodeHost.installed(t) {
		lifecycle(t, "typescript", nodeHost.run(t))
		return
	}
	compile(t, root, "node", "node_modules/typescript/bin/tsc", "--project", "examples/typescript")

	lifecycle(t, "typescript", func(s *harness.Scene, command string) *harness.Result {
		return s.Exec("node", filepath.Join(root, "tests/automation/node.cjs"),
			filepath.Join(root, "examples/typescript/bin/index.js"), command)
	})
}

func TestGo(t *testing.T) {
	t.Parallel()
	if goHost.installed(t) {
		lifecycle(t, "go", goHost.run(t))
		return
	}
	program := filepath.Join(t.TempDir(), "program")
	compile(t, filepath.Join(checkout(t), "tests/automation/go"), "go", "build", "-o", program)

	lifecycle(t, "go", func(s *harness.Scene, command string) *harness.Result {
		return s.Exec(program, command)
	})
}

func TestYAML(t *testing.T) {
	t.Parallel()
	lifecycle(t, "yaml", func(s *harness.Scene, command string) *harness.Result {
		return s.Run(command)
	})
}

func lifecycle(t *testing.T, language string, run runner) {
	s := harness.NewExample(t, language, harness.SandboxOptions{})

	t.Log("up")
	assert.Equal(t, all("create"), run(s, "up").Changes())
	assertJoined(t, s, awssim.InstanceA, "8080")
	assertRegisteredLast(t, s)

	t.Log("a preview with no change")
	s.Sim.ResetCalls()
	assert.Equal(t, []string{"same", "same", "same"}, ops(run(s, "preview")))
	assert.Empty(t, s.Sim.Writes())

	t.Log("an update")
	s.SetConfig("port", 9090)
	assert.Equal(t, map[string]string{"api": "update"}, run(s, "up").Changes())
	assertJoined(t, s, awssim.InstanceA, "9090")
	assert.Len(t, s.Sim.Writes(), 1)

	t.Log("a replace")
	s.SetConfig("instanceId", awssim.InstanceB)
	s.Sim.ResetCalls()
	assert.Equal(t, all("replace"), run(s, "up").Changes())
	assertJoined(t, s, awssim.InstanceB, "9090")
	assertRegisteredLast(t, s)
	assert.Empty(t, s.Cloud.UncleanDetaches())

	t.Log("a refresh that finds drift, and an up that mends it")
	s.Cloud.Unmount(awssim.VolumeA, awssim.InstanceB)
	s.Cloud.DetachVolume(awssim.VolumeA, awssim.InstanceB)
	s.Cloud.Register(awssim.DNSService, awssim.InstanceB, attributes("1"))
	assert.Equal(t, map[string]string{"data": "delete", "api": "update"}, s.Refresh().Changes())
	assert.Equal(t, map[string]string{"data": "create", "api": "update"}, run(s, "up").Changes())
	assertJoined(t, s, awssim.InstanceB, "9090")

	t.Log("an import into an empty stack")
	s = s.OtherStack()
	s.Sim.ResetCalls()
	s.Import(harness.VolumeType, "data", "/dev/sdf:"+awssim.VolumeA+":"+awssim.InstanceB)
	s.Import(harness.InterfaceType, "service", awssim.InterfaceA+":"+awssim.InstanceB+":0:1")
	s.Import(harness.RegistrationType, "api", awssim.DNSService+"/"+awssim.InstanceB)
	// Only now, because `pulumi import` starts the host of the project's language.
	require.NoError(t, s.LoadExample(language))
	s.SetConfig("instanceId", awssim.InstanceB)
	s.SetConfig("port", 9090)
	// AWS knows nothing of the guest inputs, so the first up takes the mount over.
	assert.Equal(t, map[string]string{"data": "update"}, run(s, "up").Changes())
	assert.Equal(t, []string{"SendCommand"}, actions(s.Sim.Writes()))

	t.Log("destroy")
	assert.Equal(t, all("delete"), s.Destroy().Changes())
	assert.Empty(t, s.Cloud.AllVolumeAttachments())
	assert.Empty(t, s.Cloud.AllInterfaceAttachments())
	assert.Empty(t, s.Cloud.Registrations(awssim.DNSService))
	assert.Empty(t, s.Cloud.UncleanDetaches())
}

// assertRegisteredLast checks that the registration was asked for after the script that mounts the disk had ended.
func assertRegisteredLast(t *testing.T, s *harness.Scene) {
	t.Helper()
	commands := s.Cloud.Commands()
	assert.False(t, s.Sim.Calls("RegisterInstance")[0].Start.Before(commands[len(commands)-1].Ended))
	assert.Subset(t, s.State().Resource("api").Dependencies,
		[]any{s.State().Resource("data").URN, s.State().Resource("service").URN})
}

func assertJoined(t *testing.T, s *harness.Scene, instance, port string) {
	t.Helper()
	assert.Equal(t, []awssim.VolumeAttachment{{
		VolumeID: awssim.VolumeA, InstanceID: instance, Device: "/dev/sdf", State: awssim.Attached,
	}}, s.Cloud.AllVolumeAttachments())
	assert.True(t, s.Cloud.Mounted(awssim.VolumeA, instance), "mounted")

	attachmentID, _ := s.State().Resource("service").Outputs["attachmentId"].(string)
	assert.Equal(t, []awssim.InterfaceAttachment{{
		AttachmentID: attachmentID, InterfaceID: awssim.InterfaceA, InstanceID: instance, DeviceIndex: 1, State: awssim.Attached,
	}}, s.Cloud.AllInterfaceAttachments())

	assert.Equal(t, map[string]map[string]string{instance: attributes(port)}, s.Cloud.Registrations(awssim.DNSService))
}

func attributes(port string) map[string]string {
	return map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.10", "AWS_INSTANCE_PORT": port}
}

func all(op string) map[string]string {
	return map[string]string{"data": op, "service": op, "api": op}
}

func ops(result *harness.Result) (ops []string) {
	for _, step := range result.Steps {
		ops = append(ops, step.Op)
	}
	return ops
}

func checkout(t *testing.T) string {
	t.Helper()
	root, err := harness.Root()
	require.NoError(t, err)
	return root
}

func compile(t *testing.T, dir, compiler string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), compiler, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
