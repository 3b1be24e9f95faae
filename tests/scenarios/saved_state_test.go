package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

var update = flag.Bool("update", false, "write the saved states that testdata lacks, with the current plugin")

// opens imports an export from testdata. One that does not exist yet is written first, from what deploy leaves.
func (s *scenario) opens(file string, program harness.Program, deploy func()) {
	s.Helper()
	path := filepath.Join("testdata", file)
	if _, err := os.Stat(path); *update && errors.Is(err, fs.ErrNotExist) {
		deploy()
		require.NoError(s, os.WriteFile(path, portable(s, s.scene.ExportState()), 0o600))
		s.Skip("wrote " + path)
	}
	export, err := os.ReadFile(path)
	require.NoError(s, err)
	assert.NotRegexp(s, `127\.0\.0\.1|localhost|file://|/tmp/|/home/|/Users/`, string(export))
	s.scene.ImportState(string(export))
	require.Len(s, s.scene.State().Names(), len(program))
}

// savedProgram has each resource once with the least that it takes, and once with every input.
func savedProgram(cloud *awssim.Region) harness.Program {
	program := allOn(instanceA)
	program["full-volume"] = harness.Volume(harness.Props{
		"volumeId": awssim.VolumeB, "instanceId": newInstance, "device": "xvdg", "ebsCardIndex": 1, "region": harness.Region,
		"deleteOnTermination": true, "forceDetach": false, "forceDetachAfterSeconds": 120,
		"stopInstanceBeforeDetaching": true, "startInstanceAfterDetaching": true, "skipDestroy": true,
	})
	program["full-interface"] = harness.Interface(harness.Props{
		"networkInterfaceId": awssim.InterfaceB, "instanceId": newInstance, "deviceIndex": 0, "networkCardIndex": 1, "region": harness.Region,
		"deleteOnTermination": true, "forceDetach": false, "forceDetachAfterSeconds": 120,
		"enaSrdSpecification": harness.Props{"enaSrdEnabled": true, "enaSrdUdpEnabled": true}, "enaQueueCount": 8,
	})
	program["full-registration"] = harness.Registration(harness.Props{
		"serviceId": cloud.ServiceARN(awssim.DNSService), "instanceId": "web/1", "region": harness.Region,
		"attributes": harness.Props{"AWS_INSTANCE_IPV4": address, "AWS_INSTANCE_PORT": "8080", "token": harness.Secret("dummy")},
	})
	return program
}

// arrangeSavedCloud makes savedProgram's joins without the provider.
func arrangeSavedCloud(cloud *awssim.Region) {
	cloud.AddInstance(awssim.InstanceSpec{ID: newInstance, EBSCards: 2, NetworkCards: 2})
	volumes.join(cloud, instanceA)
	registrations.join(cloud, instanceA)
	cloud.AddInterfaceAttachment(awssim.InterfaceAttachment{
		AttachmentID: "eni-attach-0aaaaaaaaaaaaaaaa", InterfaceID: awssim.InterfaceA, InstanceID: instanceA, DeviceIndex: 1,
	})
	cloud.AddVolumeAttachment(awssim.VolumeAttachment{
		VolumeID: awssim.VolumeB, InstanceID: newInstance, Device: "xvdg", EBSCardIndex: 1, DeleteOnTermination: true,
	})
	cloud.AddInterfaceAttachment(awssim.InterfaceAttachment{
		AttachmentID: "eni-attach-0bbbbbbbbbbbbbbbb", InterfaceID: awssim.InterfaceB, InstanceID: newInstance, NetworkCardIndex: 1,
		DeleteOnTermination: true, ENA: awssim.ENA{Express: true, ExpressUDP: true, QueueCount: 8},
	})
	cloud.Register(awssim.DNSService, "web/1", map[string]string{"AWS_INSTANCE_IPV4": address, "AWS_INSTANCE_PORT": "8080", "token": "dummy"})
}

func TestSavedStateOpensWithNoDiff(t *testing.T) {
	s := alone(t)
	arrangeSavedCloud(s.cloud)
	program := savedProgram(s.cloud)
	s.opens("state.json", program, func() { s.up(program) })

	assert.Empty(s, s.preview(program).Changes())
	assert.Empty(s, s.refresh().Changes())
	s.destroy()
	s.assertCloud(harness.Program{"skipped": program["full-volume"]})
}

func TestSavedStateWithGuestStepsOpensWithOnlyItsUnfinishedCommandToDo(t *testing.T) {
	s := alone(t)
	const mount, unfinished = `mount "$DEVICE" /data`, "systemctl start postgresql"
	program := harness.Program{
		"finished": volumes.on(instanceA).With("unmountBeforeDetaching", true).
			With("commandBeforeDetaching", harness.Secret("systemctl stop dummy")).With("commandAfterAttaching", mount),
		"unfinished": volumes.at(awssim.VolumeB, instanceB, 0).With("commandAfterAttaching", unfinished),
		"unguarded":  volumes.at(awssim.VolumeMultiAttach, instanceA, 1).With("unmountBeforeDetaching", false),
	}
	guestA, guestB := simguest.Install(s.cloud, instanceA), simguest.Install(s.cloud, instanceB)
	s.opens("state-guest-steps.json", program, func() {
		guestB.OnCommand(func(context.Context, simguest.Command) awssim.CommandResult { return awssim.CommandResult{ExitCode: 1} })
		s.upFails(program, "--continue-on-error")
	})
	volumes.join(s.cloud, instanceA)
	s.cloud.Mount(awssim.VolumeA, instanceA)
	volumes.hold(s.cloud, awssim.VolumeB, instanceB, 0)
	volumes.hold(s.cloud, awssim.VolumeMultiAttach, instanceA, 1)

	finishing := map[string]string{"unfinished": "update"}
	assert.Equal(s, finishing, s.preview(program).Changes())
	assert.Equal(s, true, s.refresh().state["unfinished"].Outputs["commandPending"])
	assert.Equal(s, finishing, s.attaches(program).Changes())
	assert.Empty(s, guestA.Commands())
	require.Len(s, guestB.Commands(), 1)
	assert.Equal(s, unfinished, guestB.Commands()[0].Text)

	s.assertConverged(s.destroy(), nil)
	require.Len(s, guestA.Commands(), 1)
	assert.Equal(s, "systemctl stop dummy", guestA.Commands()[0].Text)
	assert.Empty(s, s.cloud.UncleanDetaches())
}

// tests/systemd takes over the guest that goes with this state.
func TestSavedStateWithMountsOpensWithNoDiff(t *testing.T) {
	s := alone(t)
	program := harness.Program{
		"data": mounting(awssim.VolumeA, instanceA, harness.Props{
			"path": "/srv/data", "fileSystem": "xfs", "owner": "postgres", "options": []any{"noatime"}, "services": []any{"test-app"},
		}),
		"log": mounting(awssim.VolumeB, instanceA, harness.Props{
			"path": "/srv/data/my log", "fileSystem": "ext4", "services": []any{"test-app"},
		}).With("device", nil),
	}
	s.opens("state-mount.json", program, func() { s.up(program) })
	assert.Empty(s, s.preview(program).Changes())
}

// portable drops from an export what describes the run that made it.
func portable(t require.TestingT, export string) []byte {
	var stack struct {
		Version    int            `json:"version"`
		Features   []string       `json:"features,omitempty"`
		Deployment map[string]any `json:"deployment"`
	}
	require.NoError(t, json.Unmarshal([]byte(export), &stack))
	resources, _ := stack.Deployment["resources"].([]any)
	for _, resource := range resources {
		fields, _ := resource.(map[string]any)
		delete(fields, "sourcePosition")
		delete(fields, "stackTrace")
	}
	text, err := json.MarshalIndent(stack, "", "  ")
	require.NoError(t, err)
	return append(text, '\n')
}
