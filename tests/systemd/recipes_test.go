package systemd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// installApp writes the service of docs/recipes.md.
const installApp = `printf '[Service]\nExecStart=/bin/sh -ec "cd /srv/app; exec sleep 3600"' >/etc/systemd/system/app.service
	`

func (r *rig) removeAppAtEnd(machines ...*machine) {
	for _, m := range machines {
		r.t.Cleanup(func() { r.sh(m, "systemctl stop app || :; rm -rf /etc/systemd/system/app.service /run/cloud-init") })
	}
}

func testRootDiskAndNewImage(t *testing.T, r *rig) {
	const moving = "Moving data from the root disk"
	r.removeAppAtEnd(r.primary, r.standby)
	r.on(installApp + "mkdir /srv/app; echo kept >/srv/app/.file; chown -R daemon /srv/app; systemctl start app")
	v := r.blankVolume(32)
	r.UpRecipe(moving, with(with(harness.VolumeOn(v.id, primary), "path", "/srv/new"), "services", []string{}))
	r.on(harness.CodeIn(t, "recipes.md", moving, "sh")[0])
	r.UpRecipe(moving, with(with(harness.VolumeOn(v.id, primary), "path", "/srv/app"), "services", []string{"app"}))
	const serving = "findmnt /srv/app >/dev/null; cat /srv/app/.file; stat -c %U /srv/app; systemctl is-active app"
	assert.Equal(t, "kept\ndaemon\nactive", r.on(serving))

	t.Log("a new instance, whose cloud-init installs the service only after the first look")
	r.sh(r.standby, "mkdir /run/cloud-init; echo {} >/run/cloud-init/status.json")
	looks := 0
	r.Sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
		if call.Action == "SendCommand" && call.Mentions(standby) {
			if looks++; looks == 2 {
				_, err := r.standby.Sh(installApp + `echo '{"v1": {"errors": []}}' >/run/cloud-init/result.json`)
				assert.NoError(t, err)
			}
		}
		return fault
	})
	assert.Empty(t, r.UpRecipe("A new image", harness.VolumeOn(v.id, standby)).Warnings())
	assert.Equal(t, "kept\ndaemon\nactive", r.sh(r.standby, serving))
}

func testLVMInsideLUKS(t *testing.T, r *rig) {
	const recipe = "LVM or LUKS"
	r.removeAppAtEnd(r.primary, r.standby)
	for _, m := range []*machine{r.primary, r.standby} {
		r.sh(m, installApp+"echo dummy >/root/key")
	}
	v := r.blankVolume(64)
	r.Cloud.AttachVolume(v.id, primary, v.device)
	r.on(`disk=$(disk_of ` + v.id + `)
		cryptsetup luksFormat --batch-mode --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "$disk" /root/key
		cryptsetup open --key-file /root/key "$disk" secret
		vgcreate data /dev/mapper/secret; lvcreate --name app --extents 100%FREE data; mkfs.ext4 -q /dev/data/app`)
	r.UpRecipe(recipe, harness.VolumeOn(v.id, primary))
	r.on("write_files /srv/app")
	r.UpRecipe(recipe, harness.VolumeOn(v.id, standby))
	assert.Equal(t, "file 100\nactive", r.sh(r.standby, "cat /srv/app/100; systemctl is-active app"))
	r.Destroy()
}
