package kernel

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

type machine struct{ *qemu.Machine }

// boot starts a guest whose shell and tools are "busybox" or "debian".
func boot(t *testing.T, userland string) *machine {
	t.Helper()
	images := os.Getenv("AWSATTACH_TEST_KERNEL")
	if images == "" {
		t.Skip("run `make test-kernel`")
	}
	m, err := qemu.Boot(qemu.BusyBox(images, userland), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() {
		if m.Close(); t.Failed() {
			t.Logf("the guest's console:\n%s", m.Console())
		}
	})
	return &machine{m}
}

// sh runs a script that must succeed, and returns its output. The script can use the functions in tools.sh.
func (m *machine) sh(t *testing.T, script string) string {
	t.Helper()
	output, err := m.Sh(script)
	require.NoError(t, err)
	return output
}

// mounts returns the guest's mounts: directory, mount point, flags, type, source and options.
func (m *machine) mounts(t *testing.T) []string {
	t.Helper()
	return strings.Split(m.sh(t, `cut -d ' ' -f 4- /proc/self/mountinfo | sed 's/\(shared\):[0-9]*/\1/'`), "\n")
}

// plugInterface adds a network device that leads nowhere.
func (m *machine) plugInterface(t *testing.T, id, mac string) {
	assert.NoError(t, m.Tell("device_add", map[string]any{"driver": "virtio-net-pci", "id": id, "mac": mac, "romfile": ""}, ""))
}
