package examples

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// A cluster is examples/failover with two servers.
type cluster struct {
	*harness.Scene

	t         *testing.T
	a, b      *server
	data, wal string
	tryUp     func() *harness.Result
}

func TestTheFailoverGuide(t *testing.T) {
	t.Parallel()
	c := newCluster(t)

	t.Log("the first up")
	c.upOn(c.a)

	t.Log("a planned failover, with one disk slower than the other")
	c.Cloud.SetLatency(c.wal, time.Second)
	assert.Empty(t, c.upOn(c.b).Warnings())
	assert.False(t, c.a.isServing())

	t.Log("a restore from snapshots, one disk at a time, so that a new one is mounted beside an old one")
	restored := awssim.VolumeSpec{Snapshot: "snap-0123abcd", FileSystem: "xfs"}
	c.setVolumes(c.Cloud.AddVolume(restored), c.Cloud.AddVolume(restored))
	c.Setenv("PULUMI_PARALLEL", "1")
	c.Sim.ResetCalls()
	c.upOn(c.b)
	c.Unsetenv("PULUMI_PARALLEL")
	oneDisk := []string{"SendCommand", "SendCommand", "DetachVolume", "AttachVolume", "SendCommand"}
	assert.Equal(t, slices.Repeat(oneDisk, 2), actions(c.Sim.Writes()))

	t.Log("a failed attempt, in which one disk does not mount and the other does not attach, and the same update again")
	c.Cloud.SetFileSystem(c.data, "")
	mend := c.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == "AttachVolume" && !call.DryRun && call.Mentions(c.wal) {
			return awssim.Fault{Error: &awssim.Error{Code: "CustomerKeyHasBeenRevoked", Message: "revoked"}}
		}
		return awssim.Fault{}
	})
	failed := c.upFailsOn(c.a)
	assert.Contains(t, failed.Errors(), "had a file system, and now shows none")
	assert.Contains(t, failed.Errors(), "attached nowhere")
	assert.Equal(t, c.b.id, c.Cloud.InterfaceAttachment(awssim.InterfaceA).InstanceID)
	c.Cloud.SetFileSystem(c.data, "xfs")
	mend()
	c.upOn(c.a)

	t.Log("a failed attempt, one disk at a time, in which the first moves and the second may not, and the way back")
	var first string
	allow := c.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action != "AttachVolume" {
			return awssim.Fault{}
		}
		if first = cmp.Or(first, call.Params["VolumeId"]); call.Mentions(first) {
			return awssim.Fault{}
		}
		return awssim.Fault{Error: &awssim.Error{Code: "UnauthorizedOperation", Message: "denied"}}
	})
	c.Setenv("PULUMI_PARALLEL", "1")
	assert.Contains(t, c.upFailsOn(c.b).Errors(), "ec2:AttachVolume")
	c.Unsetenv("PULUMI_PARALLEL")
	assert.True(t, c.Cloud.Mounted(c.data, c.b.id) && c.Cloud.Mounted(c.wal, c.a.id) ||
		c.Cloud.Mounted(c.wal, c.b.id) && c.Cloud.Mounted(c.data, c.a.id), "the disks are apart")
	allow()
	c.upOn(c.a)

	t.Log("a dead primary that can be stopped")
	c.Cloud.StopInstance(c.a.id)
	c.upOn(c.b)
	assert.Empty(t, c.Cloud.UncleanDetaches())
	assert.Empty(t, c.Cloud.ForcedDetaches())

	t.Log("a dead primary that is fenced")
	c.Cloud.StartInstance(c.a.id)
	c.Cloud.SetAgent(c.b.id, awssim.AgentConnectionLost)
	c.Setenv("AWSATTACH_FENCE", c.b.id)
	assert.Contains(t, c.upOn(c.a).Warnings(), "powering off instance "+c.b.id)
	c.Unsetenv("AWSATTACH_FENCE")
	assert.NotContains(t, c.State().Resource("data").Outputs, "forceDetach")

	t.Log("destroy")
	c.Sim.ResetCalls()
	c.Destroy()
	assert.Equal(t, []string{"DeregisterInstance", "DetachNetworkInterface", "SendCommand"}, actions(c.Sim.Writes())[:3])
	assert.False(t, c.a.isServing())
	assert.Empty(t, c.Cloud.AllVolumeAttachments())
	assert.Empty(t, c.Cloud.UncleanDetaches())
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	s := harness.NewExample(t, "failover", harness.SandboxOptions{})
	c := &cluster{
		Scene: s, t: t, a: newServer(s.Cloud, awssim.InstanceA), b: newServer(s.Cloud, awssim.InstanceB),
	}
	c.setVolumes(awssim.VolumeA, awssim.VolumeB)

	root := checkout(t)
	require.FileExists(t, filepath.Join(root, "sdk/nodejs/bin/index.js"), "run `make node-sdk`")
	compile(t, root, "node", "node_modules/typescript/bin/tsc", "--noCheck", "--project", "examples/failover")
	c.tryUp = func() *harness.Result {
		return s.TryExec("node", filepath.Join(root, "tests/automation/node.cjs"),
			filepath.Join(root, "examples/failover/bin/index.js"), "up")
	}
	s.Sim.Intercept(c.checkOrder)
	return c
}

// checkOrder holds every call to the order that the guide promises.
func (c *cluster) checkOrder(call awssim.Call) awssim.Fault {
	for _, s := range []*server{c.a, c.b} {
		if call.DryRun || !call.Mentions(s.id) {
			continue
		}
		switch call.Action {
		case "DetachVolume":
			assert.False(c.t, s.isServing(), "a disk left %s while its database ran", s.id)
		case "AttachNetworkInterface", "RegisterInstance":
			assert.True(c.t, s.isServing(), "%s sent clients to %s before its database ran", call.Action, s.id)
		}
	}
	return awssim.Fault{}
}

func (c *cluster) setVolumes(data, wal string) {
	c.data, c.wal = data, wal
	c.SetConfig("dataVolumeId", data)
	c.SetConfig("walVolumeId", wal)
}

// upOn runs an update that has to start the database once, on the configured volumes, and send clients there.
func (c *cluster) upOn(primary *server) *harness.Result {
	t := c.t
	t.Helper()
	c.SetConfig("instanceId", primary.id)
	result := c.tryUp()
	require.True(t, result.Succeeded(), "the update failed")

	disks := slices.Sorted(slices.Values([]string{c.data, c.wal}))
	assert.Equal(t, [][]string{disks}, slices.Concat(c.a.takeStarts(), c.b.takeStarts()))
	assert.True(t, primary.isServing())
	assert.Equal(t, primary.id, c.Cloud.InterfaceAttachment(awssim.InterfaceA).InstanceID)
	assert.Equal(t, map[string]map[string]string{primary.id: attributes("5432")}, c.Cloud.Registrations(awssim.DNSService))
	return result
}

// upFailsOn runs an update that has to fail with the database started nowhere.
func (c *cluster) upFailsOn(primary *server) *harness.Result {
	t := c.t
	t.Helper()
	c.SetConfig("instanceId", primary.id)
	result := c.tryUp()
	require.False(t, result.Succeeded(), "the update should have failed")
	assert.Empty(t, slices.Concat(c.a.takeStarts(), c.b.takeStarts()))
	return result
}

func actions(calls []awssim.Call) (actions []string) {
	for _, call := range calls {
		actions = append(actions, call.Action)
	}
	return actions
}

func TestTheCodeInTheDocsIsCutFromItsExample(t *testing.T) {
	t.Parallel()
	read := func(path string) string {
		content, err := os.ReadFile(filepath.Join(checkout(t), path))
		require.NoError(t, err)
		return string(content)
	}
	for page, example := range map[string]string{"README.md": "typescript", "docs/failover.md": "failover"} {
		program := read("examples/" + example + "/index.ts")
		blocks := regexp.MustCompile("(?s)```typescript\n(.*?)```").FindAllStringSubmatch(read(page), -1)
		require.NotEmpty(t, blocks, page)
		for _, block := range blocks {
			assert.Contains(t, program, block[1], page)
		}
		for _, key := range regexp.MustCompile(`pulumi config (?:set|rm) (\w+)\s`).FindAllStringSubmatch(read(page), -1) {
			assert.Contains(t, program, `("`+key[1]+`")`, page)
		}
	}
}
