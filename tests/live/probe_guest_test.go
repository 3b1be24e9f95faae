package live

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The scripts of the probes. standInGuest plays them in the simulator.
const (
	failScript  = `echo '{{ x }}'; echo oops >&2; exit 3`
	floodScript = `seq 100000; seq 100000 >&2`
	sleepScript = `sleep 600`
	leaveScript = `systemd-run --on-active=5 --timer-property=AccuracySec=1s ` +
		`sh -c 'systemctl stop amazon-ssm-agent; sleep 90; systemctl start amazon-ssm-agent'`
	// mountScript takes the volume ID without its dash.
	mountScript = `mount_new() { d=/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_$1
for _ in $(seq 30); do [ -e "$d" ] || sleep 1; done
mkfs.ext4 -q "$d" && mkdir -p /mnt/probe && mount "$d" /mnt/probe; }; mount_new `
)

func (a *account) send(instance, script, executionTimeout string) (*ssm.GetCommandInvocationInput, error) {
	sent, err := a.ssm.SendCommand(a.ctx, &ssm.SendCommandInput{
		DocumentName: new("AWS-RunShellScript"), InstanceIds: []string{instance},
		Parameters: map[string][]string{"commands": {script}, "executionTimeout": {executionTimeout}},
	})
	if err != nil {
		return nil, err
	}
	return &ssm.GetCommandInvocationInput{CommandId: sent.Command.CommandId, InstanceId: &instance}, nil
}

// awaitCommand waits for a command to have started or, with ended, to have ended.
func (a *account) awaitCommand(
	t *testing.T, command *ssm.GetCommandInvocationInput, ended bool,
) (got *ssm.GetCommandInvocationOutput) {
	t.Helper()
	a.await(t, "command "+*command.CommandId, func() (_ bool, err error) {
		if got, err = a.ssm.GetCommandInvocation(a.ctx, command); err != nil {
			return false, unless(err, code(err) == "InvocationDoesNotExist")
		}
		switch got.Status {
		case "Pending", "Delayed":
			return false, nil
		case "InProgress", "Cancelling":
			return !ended, nil
		default:
			return true, nil
		}
	})
	return got
}

func (a *account) agents(instance string) ([]types.InstanceInformation, error) {
	listed, err := a.ssm.DescribeInstanceInformation(a.ctx, &ssm.DescribeInstanceInformationInput{
		Filters: []types.InstanceInformationStringFilter{{Key: new("InstanceIds"), Values: []string{instance}}},
	})
	if err != nil {
		return nil, err
	}
	return listed.InstanceInformationList, nil
}

func (a *account) awaitAgent(t *testing.T, id string) {
	t.Helper()
	a.await(t, "the agent of "+id, func() (bool, error) {
		agents, err := a.agents(id)
		return len(agents) == 1 && agents[0].PingStatus == types.PingStatusOnline, unless(err, code(err) == "InvalidInstanceId")
	})
}

func probeGuest(t *testing.T, a *account) {
	t.Run("an instance with no role is not listed, and takes no command", func(t *testing.T) {
		agents, err := a.agents(a.host)
		require.NoError(t, err)
		assert.Empty(t, agents)
		assertRefused(t, errOf(a.send(a.host, "true", "60")), "InvalidInstanceId")
	})
	if a.guestSubnet == "" || a.guestProfile == "" {
		t.Skip("the rest needs AWSATTACH_LIVE_SUBNET and AWSATTACH_LIVE_INSTANCE_PROFILE")
	}
	launched := a.newInstance(t, ec2.RunInstancesInput{
		SubnetId: new(a.guestSubnet), IamInstanceProfile: &ec2types.IamInstanceProfileSpecification{Name: &a.guestProfile},
	})
	id := *launched.InstanceId
	a.standIn(id)
	a.awaitAgent(t, id)
	start := func(t *testing.T, script, executionTimeout string) *ssm.GetCommandInvocationInput {
		t.Helper()
		command, err := a.send(id, script, executionTimeout)
		require.NoError(t, err)
		return command
	}
	run := func(t *testing.T, script string) *ssm.GetCommandInvocationOutput {
		t.Helper()
		return a.awaitCommand(t, start(t, script, "300"), true)
	}

	t.Run("a script runs as written, and its status and output come back", func(t *testing.T) {
		got := run(t, failScript)
		assert.Equal(t, types.CommandInvocationStatusFailed, got.Status)
		assert.EqualValues(t, 3, got.ResponseCode)
		assert.Equal(t, "{{ x }}\n", *got.StandardOutputContent)
		assert.Contains(t, *got.StandardErrorContent, "oops")
	})
	t.Run("long output keeps its start", func(t *testing.T) {
		got := run(t, floodScript)
		for limit, text := range map[int]string{24000: *got.StandardOutputContent, 8000: *got.StandardErrorContent} {
			assert.InDelta(t, limit, len(text), 100)
			assert.True(t, strings.HasPrefix(text, "1\n2\n"))
		}
	})
	t.Run("a script may have 90 KB, but not 100", func(t *testing.T) {
		assert.Equal(t, types.CommandInvocationStatusSuccess, run(t, strings.Repeat("#", 90<<10)).Status)
		assertRefused(t, errOf(a.send(id, strings.Repeat("#", 100<<10), "60")), "MaxDocumentSizeExceeded")
	})
	t.Run("a script is killed at its execution timeout", func(t *testing.T) {
		assert.Equal(t, "ExecutionTimedOut", *a.awaitCommand(t, start(t, sleepScript, "5"), true).StatusDetails)
	})
	t.Run("a cancel ends a running script", func(t *testing.T) {
		command := start(t, sleepScript, "300")
		a.awaitCommand(t, command, false)
		require.NoError(t, errOf(a.ssm.CancelCommand(a.ctx, &ssm.CancelCommandInput{CommandId: command.CommandId})))
		assert.Equal(t, types.CommandInvocationStatusCancelled, a.awaitCommand(t, command, true).Status)
	})
	t.Run("a command waits for an agent that is away", func(t *testing.T) {
		require.Equal(t, types.CommandInvocationStatusSuccess, run(t, leaveScript).Status)
		time.Sleep(5 * a.pause)
		command := start(t, "true", "300")
		time.Sleep(5 * a.pause)
		if got, err := a.ssm.GetCommandInvocation(a.ctx, command); err == nil && got.Status == "Success" {
			t.Skip("the agent was not away throughout")
		}
		assert.Equal(t, types.CommandInvocationStatusSuccess, a.awaitCommand(t, command, true).Status)
	})
	t.Run("Nitro names a disk by its volume, and lets it go while it is mounted", func(t *testing.T) {
		volume := a.newVolume(t, subnet{zone: *launched.Placement.AvailabilityZone}, false)
		require.NoError(t, a.attachVolume(volume, id, "/dev/sdf"))
		a.awaitVolumeOn(t, volume, id)
		mounted := run(t, mountScript+strings.Replace(volume, "-", "", 1))
		require.Equal(t, types.CommandInvocationStatusSuccess, mounted.Status, aws.ToString(mounted.StandardErrorContent))
		require.NoError(t, a.detachVolume(volume, id, false))
		assert.Empty(t, a.awaitVolume(t, volume, "detached or busy", func(v ec2types.Volume) bool {
			return len(v.Attachments) == 0 || v.Attachments[0].State == ec2types.VolumeAttachmentStateBusy
		}).Attachments)
	})
}
