package systemd

import (
	"testing"

	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/tests/contract"
)

func testContract(t *testing.T, r *rig) {
	r.addService("app", "exec sleep 3600", "")
	attach := func(v volume) guest.Device {
		r.Cloud.AttachVolume(v.id, primary, v.device)
		return guest.Device{InstanceID: primary, ID: v.id, Name: v.device}
	}
	contract.Run(t, contract.Subject{
		Sim: r.Sim, Blank: attach(r.blankVolume(32)), Formatted: attach(r.ext4Volume()),
		Hold: func(_, path string) func() {
			r.on(`hold 'cd "` + path + `"'`)
			return func() { r.on("let_go") }
		},
	})
}
