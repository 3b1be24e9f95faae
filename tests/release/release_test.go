// Package release uses the plugin and the packages as someone without a checkout would.
package release

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// This test is opt-in because it needs dist/ and the npm registry.
func TestPackagesWorkOutsideTheCheckout(t *testing.T) {
	if os.Getenv("AWSATTACH_TEST_DIST") == "" {
		t.Skip("run `make dist HOST_ONLY=1` and set AWSATTACH_TEST_DIST=1")
	}
	root, err := harness.Root()
	require.NoError(t, err)
	version, err := harness.Version()
	require.NoError(t, err)
	read := func(path ...string) string {
		content, err := os.ReadFile(filepath.Join(root, filepath.Join(path...)))
		require.NoError(t, err)
		return string(content)
	}

	archive := fmt.Sprintf("pulumi-resource-awsattach-v%s-%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	assert.Contains(t, read("dist", "pulumi-awsattach_"+version+"_checksums.txt"),
		fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read("dist", archive))), archive))

	wheel, err := zip.OpenReader(filepath.Join(root, "dist", "pulumi_awsattach-"+version+"-py3-none-any.whl"))
	require.NoError(t, err)
	defer wheel.Close()
	for _, file := range []string{"volume_attachment.py", "config/vars.py", "pulumi-plugin.json", "py.typed"} {
		_, err := fs.Stat(wheel, "pulumi_awsattach/"+file)
		require.NoError(t, err)
	}

	s := harness.NewExample(t, "typescript", harness.SandboxOptions{WithoutPlugin: true})
	s.WriteFile("index.ts", read("examples/typescript/index.ts"))
	s.WriteFile("tsconfig.json", read("examples/typescript/tsconfig.json"))
	s.WriteFile("package.json", `{"private": true}`)

	// npm keeps the user's environment, for its registry and cache.
	install := exec.CommandContext(t.Context(), "npm", "install", "--prefer-offline", "--no-audit", "--no-fund",
		filepath.Join(root, "dist", "awsattach-pulumi-"+version+".tgz"),
		"@pulumi/pulumi@3.248.0", "typescript@5.9.3", "@types/node@20")
	install.Dir = s.Dir
	output, err := install.CombinedOutput()
	require.NoError(t, err, "%s", output)
	s.Exec("node", "node_modules/typescript/bin/tsc")

	assert.NotContains(t, s.Run("plugin", "ls").Output, "awsattach")
	s.Run("plugin", "install", "resource", "awsattach", version, "--file", filepath.Join(root, "dist", archive))

	driver := s.WriteFile("automation.cjs", read("tests/automation/node.cjs"))
	up := s.Exec("node", driver, filepath.Join(s.Dir, "bin", "index.js"), "up")
	assert.Equal(t, map[string]string{"data": "create", "service": "create", "api": "create"}, up.Changes())
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceA).State)
	assert.Equal(t, awssim.Attached, s.Cloud.InterfaceAttachment(awssim.InterfaceA).State)
	assert.NotNil(t, s.Cloud.Registration(awssim.DNSService, awssim.InstanceA))

	s.Destroy()
	assert.Empty(t, s.Cloud.AllVolumeAttachments())
	assert.Empty(t, s.Cloud.AllInterfaceAttachments())
	assert.Empty(t, s.Cloud.Registrations(awssim.DNSService))
}
