package systemd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// Docker keeps mounts of its own below its data folder, and a socket that wakes it.
func testDocker(t *testing.T, r *rig) {
	const recipe = "Docker's data folder"
	hosts := []*machine{r.primary, r.standby}
	onBoth := func(script string) {
		together(t, hosts, func(m *machine) error {
			_, err := m.Sh(script)
			return err
		})
	}
	// The guests have no network, and setting one up is most of Docker's start.
	onBoth(`mkdir -p /etc/docker
		echo '{"bridge": "none", "iptables": false}' >/etc/docker/daemon.json
		systemctl start --no-block containerd`)
	t.Cleanup(func() { onBoth("systemctl stop docker.socket docker containerd") })

	v := r.blankVolume(128)
	r.UpRecipe(recipe, harness.VolumeOn(v.id, primary))
	// The container notes each start and stop in its own layer. Nothing syncs that.
	r.on(`tar -C /bin -c busybox | docker import - busybox
		docker run --detach --name app --network none --security-opt apparmor=unconfined --restart always \
			busybox /busybox sh -c 'trap "echo stopped >>/log; exit" TERM; echo started >>/log; /busybox sleep 3600 & wait'
		await sh -c 'grep -qs started /var/lib/docker/overlay2/*/merged/log'`)

	r.UpRecipe(recipe, harness.VolumeOn(v.id, standby))
	assert.True(t, r.isAttached(v, standby))
	assert.Equal(t, "started\nstopped\nstarted", r.sh(r.standby, "docker exec app /busybox cat /log"))
	assert.Empty(t, r.on("pgrep -x 'dockerd|busybox' || :; find /var/lib/docker -mindepth 1"))
	r.Destroy()
}
