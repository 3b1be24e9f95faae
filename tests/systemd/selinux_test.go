package systemd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

// The top folder of a new file system has no label, and a confined service may not use such a folder.
func testSELinux(t *testing.T) {
	t.Parallel()
	r := newRig(t, bootDebian11(t, qemu.EnforcingDebian, 1)[0], nil)
	require.Equal(t, "Enforcing\nsystem_u:system_r:unconfined_service_t:s0", r.on("getenforce; id -Z"))
	// By its label, the policy confines this shell as it does PostgreSQL. It is seen to work on the root disk first.
	r.on(`cp /bin/busybox /usr/local/bin/ash; chcon -t postgresql_exec_t /usr/local/bin/ash
		mkdir /var/lib/postgresql; chown daemon /var/lib/postgresql; restorecon /var/lib/postgresql
		cat >/etc/systemd/system/test-app.service <<-'END'
			[Service]
			Type=oneshot
			RemainAfterExit=yes
			User=daemon
			ExecStart=/usr/local/bin/ash -ec 'cat /proc/self/attr/current >/var/lib/postgresql/domain'
		END
		systemctl start test-app; systemctl stop test-app`)
	const takeDomain = `tr -d '\0' </var/lib/postgresql/domain; rm /var/lib/postgresql/domain`
	require.Contains(t, r.on(takeDomain), ":postgresql_t:")

	v := r.blankVolume(32)
	r.Declare(harness.Program{"data": mounted(v, harness.Props{
		"path": "/var/lib/postgresql", "fileSystem": "ext4", "owner": "daemon", "services": []any{"test-app"},
	})})
	r.Up()
	r.on("findmnt /var/lib/postgresql")
	assert.Contains(t, r.on(takeDomain), ":postgresql_t:")

	r.Destroy()
	assert.False(t, r.isAttached(v, primary))
}
