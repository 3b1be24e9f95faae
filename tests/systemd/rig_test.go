package systemd

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

func TestRebootKeepsTheRoot(t *testing.T) {
	images := os.Getenv("AWSATTACH_TEST_DEBIAN")
	if images == "" {
		t.Skip("run `make test-systemd`")
	}
	m, err := qemu.Boot(qemu.Debian(images), t.TempDir())
	require.NoError(t, err)
	defer m.Close()
	_, err = m.Sh("touch /kept /run/lost")
	require.NoError(t, err)
	require.NoError(t, m.Reboot())
	state, err := m.Sh("test -e /kept; test ! -e /run/lost; systemctl is-system-running --wait")
	require.NoError(t, err)
	assert.Equal(t, "running", state)
}
