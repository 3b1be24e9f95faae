package live

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const (
	// installScript takes the host's role. The service notes each start and stop on the volume, and syncs nothing.
	installScript = `cat >/etc/systemd/system/live-test.service <<'END'
[Service]
User=nobody
WorkingDirectory=/srv/data
ExecStartPre=/bin/sh -c 'echo %[1]s started >>log'
ExecStart=/bin/sleep 86400
ExecStop=/bin/sh -c 'echo %[1]s stopped >>log'
END
systemctl daemon-reload`
	// After a boot, the agent can be up before the service.
	servingScript = `for _ in $(seq 60); do systemctl is-active --quiet live-test && break; sleep 1; done
systemctl is-active live-test; findmnt -n -o FSTYPE /srv/data; cat /srv/data/log`
	vacatedScript = `systemctl start live-test 2>/dev/null || echo refused; findmnt /srv/data; ls -A /srv/data 2>/dev/null; true`
	// On this status the agent reboots the instance, and then runs the script again.
	rebootFirst = "[ -e /var/tmp/rebooted ] || { touch /var/tmp/rebooted; exit 194; }\n"
)

func mountFailovers(t *testing.T, a *account) {
	if a.guestSubnet == "" || a.guestProfile == "" {
		t.Skip("needs AWSATTACH_LIVE_SUBNET and AWSATTACH_LIVE_INSTANCE_PROFILE")
	}
	for _, d := range a.distributions() {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			mountFailover(t, a, d)
		})
	}
}

func mountFailover(t *testing.T, a *account, d distribution) {
	image, err := a.findImage(d.image, d.owner)
	require.NoError(t, err)
	t.Log(*image.ImageId, aws.ToString(image.Name))
	input := launchOf(image)
	input.SubnetId, input.IamInstanceProfile = &a.guestSubnet, &types.IamInstanceProfileSpecification{Name: &a.guestProfile}
	hosts, err := a.launch(input, 2)
	require.NoError(t, err)
	primary, standby := *hosts[0].InstanceId, *hosts[1].InstanceId
	require.NoError(t, a.awaitBoot(&primary, &standby))
	for role, id := range map[string]string{"primary": primary, "standby": standby} {
		a.awaitAgent(t, id)
		a.requireOutput(t, id, fmt.Sprintf(installScript, role), "")
	}

	s := a.newStack(t)
	volume := a.newVolume(t, subnet{zone: *hosts[0].Placement.AvailabilityZone}, false)
	serveOn := func(instance string) {
		t.Helper()
		s.Declare(harness.Program{"data": harness.Volume(harness.Props{
			"volumeId": volume, "instanceId": instance,
			"mount": harness.Props{
				"path": "/srv/data", "fileSystem": d.fileSystem, "owner": "nobody", "services": []any{"live-test"},
			},
		})})
		a.pulumi(t, s, "up", "--skip-preview")
		a.awaitVolumeOn(t, volume, instance)
	}

	serveOn(primary)
	serving := "active\n" + d.fileSystem + "\nprimary started\n"
	a.requireOutput(t, primary, servingScript, serving)

	t.Log("a failover")
	serveOn(standby)
	serving += "primary stopped\nstandby started\n"
	a.requireOutput(t, standby, servingScript, serving)

	t.Log("both hosts reboot")
	a.requireOutput(t, standby, rebootFirst+servingScript, serving+"standby stopped\nstandby started\n")
	a.requireOutput(t, primary, rebootFirst+vacatedScript, "refused\n")

	a.pulumi(t, s, "destroy", "--skip-preview")
	a.awaitVolumeOn(t, volume)
}

// requireOutput runs a script on AWS. A simulated guest has no shell, so there only the provider's steps run.
func (a *account) requireOutput(t *testing.T, instance, script, want string) {
	t.Helper()
	if a.simulated != nil {
		return
	}
	command, err := a.send(instance, script, "600")
	require.NoError(t, err)
	got := a.awaitCommand(t, command, true)
	require.EqualValues(t, "Success", got.Status, aws.ToString(got.StandardErrorContent))
	require.Equal(t, want, aws.ToString(got.StandardOutputContent), aws.ToString(got.StandardErrorContent))
}
