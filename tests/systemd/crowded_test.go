package systemd

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

var crowdedDisks = flag.Int("disks", 12, "how many the crowded host has; 27, as many as an instance takes, adds two minutes")

func testCrowdedHost(t *testing.T, r *rig) {
	disks, services := *crowdedDisks, 14
	r.Cloud.SetLimits(primary, 1+disks, 1)
	r.Cloud.SetLimits(standby, 1+disks, 1)
	var units []any
	for i := range services {
		units = append(units, fmt.Sprint("test-", i))
	}
	together(t, []*machine{r.primary, r.standby}, func(m *machine) error {
		_, err := m.Sh(fmt.Sprintf(`for i in $(seq 0 %d); do
				printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=true' >/etc/systemd/system/test-$i.service
			done
			mkdir /srv/many; mount -t tmpfs many /srv/many; mount --make-private /srv/many
			for i in $(seq 9); do mkdir /srv/many/$i; mount --rbind /srv/many /srv/many/$i; done`, services-1))
		return err
	})
	program := harness.Program{}
	for i := range disks {
		v := r.ext4Volume()
		program[v.id] = mounted(v, harness.Props{"path": fmt.Sprint("/srv/disk", i), "services": units}).With("device", nil).
			With("commandBeforeDetaching", "#"+strings.Repeat("long ", 800))
	}
	r.Declare(program)
	r.Up("--parallel", "32")
	for name, resource := range program {
		program[name] = resource.With("instanceId", standby)
	}
	r.Declare(program)
	assert.Empty(t, r.Up("--parallel", "32").Warnings())
	assert.Equal(t, fmt.Sprint(disks, "\n", services, "\n512"), r.sh(r.standby,
		"grep -c ' /srv/disk' /proc/mounts; systemctl is-active 'test-*' | grep -cx active; grep -c ^many /proc/mounts"))
}
