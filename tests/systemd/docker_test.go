package systemd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

// Docker keeps mounts of its own below its data folder, and a socket that wakes it.
func TestDockerFailsOverWithItsContainer(t *testing.T) {
	t.Parallel()
	hosts := bootDebian11(t, qemu.Debian, 2)
	r := newRig(t, hosts[0], hosts[1])
	onBoth := func(script string) {
		together(t, hosts, func(m *machine) error {
			_, err := m.Sh(script)
			return err
		})
	}
	// The guests have no network, and setting one up is most of Docker's start.
	onBoth(`mkdir -p /etc/docker
		echo '{"data-root": "/srv/docker", "bridge": "none", "iptables": false}' >/etc/docker/daemon.json
		systemctl start --no-block containerd`)
	t.Cleanup(func() { onBoth("systemctl stop docker.socket docker containerd") })

	v := r.blankVolume(128)
	data := mounted(v, harness.Props{"path": "/srv/docker", "fileSystem": "ext4", "services": []any{"docker"}})
	r.Declare(harness.Program{"data": data})
	r.Up()
	// The container notes each start and stop in its own layer. Nothing syncs that.
	r.on(`tar -C /bin -c busybox | docker import - busybox
		docker run --detach --name app --network none --security-opt apparmor=unconfined --restart always \
			busybox /busybox sh -c 'trap "echo stopped >>/log; exit" TERM; echo started >>/log; /busybox sleep 3600 & wait'
		await sh -c 'grep -qs started /srv/docker/overlay2/*/merged/log'`)

	r.Declare(harness.Program{"data": data.With("instanceId", standby)})
	r.Up()
	assert.True(t, r.isAttached(v, standby))
	assert.Equal(t, "started\nstopped\nstarted", r.sh(r.standby, "docker exec app /busybox cat /log"))
	assert.Empty(t, r.on("pgrep -x 'dockerd|busybox' || :; find /srv/docker -mindepth 1"))
}
