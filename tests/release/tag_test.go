package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// A directory runs commands with the user's environment, for Go's caches, but without their git settings.
type directory struct {
	t    *testing.T
	path string
}

func (d directory) try(name string, args ...string) (string, error) {
	cmd := exec.CommandContext(d.t.Context(), name, args...)
	cmd.Dir = d.path
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (d directory) run(name string, args ...string) string {
	d.t.Helper()
	output, err := d.try(name, args...)
	require.NoError(d.t, err, "%s %v: %s", name, args, output)
	return output
}

// cloneWithLocalRemote commits the checkout's files to a new repository, and pushes them to another.
func cloneWithLocalRemote(t *testing.T) (clone, remote directory) {
	t.Helper()
	root, err := harness.Root()
	require.NoError(t, err)
	clone, remote = directory{t, t.TempDir()}, directory{t, t.TempDir()}
	directory{t, root}.run("sh", "-c",
		`git ls-files -z --cached --others --exclude-standard | tar -cf - --null -T - | tar -xf - -C "$0"`, clone.path)
	remote.run("git", "init", "--bare", "--initial-branch=main")
	clone.run("git", "init", "--initial-branch=main")
	clone.run("git", "add", "--all")
	clone.run("git", "commit", "--message", "Everything")
	clone.run("git", "remote", "add", "origin", remote.path)
	clone.run("git", "push", "origin", "main")
	return clone, remote
}

// This test is opt-in because it builds the plugin, the generator and a Go program again.
func TestATaggedReleaseDownloadsItsPluginAndACloneOfItInstallsOffline(t *testing.T) {
	if os.Getenv("AWSATTACH_TEST_DIST") == "" {
		t.Skip("set AWSATTACH_TEST_DIST=1")
	}
	version, err := harness.Version()
	require.NoError(t, err)
	tag, archives := "v"+version, t.TempDir()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(archives)).ServeHTTP(w, r)
	}))
	defer server.Close()

	clone, remote := cloneWithLocalRemote(t)
	main := remote.run("git", "rev-parse", "main")
	clone.run(".github/release.sh", "tag", server.URL)
	assert.Empty(t, remote.run("git", "tag"), "nothing is public before the packages are built")
	clone.run(".github/release.sh", "push")

	for _, file := range []string{
		tag + ":schema.json",
		tag + ":sdk/nodejs/utilities.ts",
		tag + ":sdk/python/pulumi_awsattach/_utilities.py",
		"sdk/go/" + tag + ":sdk/go/awsattach/internal/pulumiUtilities.go",
		"sdk/go/" + tag + ":sdk/go/awsattach/pulumi-plugin.json",
	} {
		require.Contains(t, remote.run("git", "show", file), server.URL, "%s has no download URL", file)
	}
	assert.Equal(t, main, remote.run("git", "rev-parse", "main"))
	assert.Equal(t, main, remote.run("git", "rev-parse", tag+"^"))
	assert.NotContains(t, remote.run("git", "show", "main:schema.json"), "pluginDownloadURL")

	again, err := clone.try(".github/release.sh", "tag", server.URL)
	assert.Error(t, err)
	assert.Contains(t, again, tag+" is released already")

	clone.run("tar", "-czf",
		filepath.Join(archives, fmt.Sprintf("pulumi-resource-awsattach-%s-%s-%s.tar.gz", tag, runtime.GOOS, runtime.GOARCH)),
		"-C", "bin", "pulumi-resource-awsattach")
	program := filepath.Join(t.TempDir(), "program")
	clone.run("go", "build", "-C", "tests/automation/go", "-o", program)
	firstUp := func(install func(*harness.Scene)) (downloads int32) {
		s := harness.NewExample(t, "go", harness.SandboxOptions{WithoutPlugin: true})
		s.Unsetenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION")
		// A download from anywhere else ends at the test's server too, and fails.
		s.Setenv("HTTPS_PROXY", server.URL)
		requests.Store(0)
		install(s)
		s.Exec(program, "up")
		assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceA).State)
		return requests.Load()
	}

	assert.Positive(t, firstUp(func(*harness.Scene) {}), "the Go SDK fetches the plugin")
	assert.Zero(t, firstUp(func(s *harness.Scene) {
		clone.run("env", "PATH="+s.Getenv("PATH"), "PULUMI_HOME="+s.Getenv("PULUMI_HOME"), "HTTPS_PROXY="+server.URL,
			"PULUMI_SKIP_UPDATE_CHECK=true", "GOPROXY=off", "make", "install")
	}), "a plugin from `make install` serves the released SDK")
}
