package main

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
)

// A drilled simulator has been set up by flags, and runs on a fake clock.
type drilled struct {
	*testing.T
	*awssim.Region
	ec2    *ec2.Client
	guests *guest.Service
	log    *strings.Builder
}

func withFlags(t *testing.T, flags string, test func(drilled)) {
	t.Run(flags, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s, err := parseFlags(strings.Fields(flags))
			require.NoError(t, err)
			log := &strings.Builder{}
			sim, _ := newSimulator(s, log)
			defer sim.Close()
			clients, err := awsconn.NewSession(awsconn.Settings{
				AccessKey: "test", SecretKey: "test", HTTPClient: sim.Client(),
				ConfigFiles: []string{}, CredentialsFiles: []string{},
			}).Clients(awssim.DefaultRegion, awsconn.Persistent)
			require.NoError(t, err)
			test(drilled{t, sim.Default(), clients.EC2, guest.New(clients.SSM), log})
			time.Sleep(time.Minute) // for the guest service's pollers to end
		})
	})
}

func (d drilled) attach(instance string) error {
	defer time.Sleep(time.Second)
	_, err := d.ec2.AttachVolume(d.Context(), &ec2.AttachVolumeInput{
		VolumeId: new(awssim.VolumeA), InstanceId: &instance, Device: new("/dev/sdf"),
	})
	return err
}

// detach returns the state that the attachment is left in.
func (d drilled) detach() string {
	_, err := d.ec2.DetachVolume(d.Context(), &ec2.DetachVolumeInput{VolumeId: new(awssim.VolumeA)})
	require.NoError(d, err)
	time.Sleep(time.Second)
	return d.VolumeAttachment(awssim.VolumeA, awssim.InstanceA).State
}

func (d drilled) unmount(command string) error {
	ctx, cancel := context.WithTimeout(d.Context(), 10*time.Minute)
	defer cancel()
	disk := guest.Device{InstanceID: awssim.InstanceA, ID: awssim.VolumeA, Name: "/dev/sdf"}
	l := &guest.Leaver{Context: ctx, Device: disk, Departure: guest.Departure{Command: guest.Command{Text: command}, Unmount: true}}
	d.guests.Release([]*guest.Leaver{l})
	return l.Err
}

func TestDrills(t *testing.T) {
	withFlags(t, "-log -deny ec2:AttachVolume@"+awssim.InstanceB, func(d drilled) {
		require.ErrorContains(d, d.attach(awssim.InstanceB), "UnauthorizedOperation")
		require.NoError(d, d.attach(awssim.InstanceA))
		require.Contains(d, d.log.String(), "ec2:AttachVolume "+awssim.InstanceB+" "+awssim.VolumeA+" -> UnauthorizedOperation\n")
		require.Contains(d, d.log.String(), "ec2:AttachVolume "+awssim.InstanceA+" "+awssim.VolumeA+" -> ok\n")
	})
	withFlags(t, "-mount "+awssim.VolumeA, func(d drilled) {
		require.NoError(d, d.attach(awssim.InstanceA))
		require.Empty(d, d.log.String())
		require.Empty(d, d.detach())
		require.NoError(d, d.attach(awssim.InstanceB))
		require.Equal(d, 1, strings.Count(d.log.String(), "while mounted"))
	})
	withFlags(t, "-xen -mount "+awssim.VolumeA, func(d drilled) {
		require.NoError(d, d.attach(awssim.InstanceA))
		require.Equal(d, awssim.Busy, d.detach())
	})
	withFlags(t, "-log -hold "+awssim.VolumeA, func(d drilled) {
		require.NoError(d, d.attach(awssim.InstanceA))
		require.ErrorContains(d, d.unmount(""), "process drill")
		require.NoError(d, d.unmount("systemctl stop db"))
		require.Empty(d, d.detach())
		require.Contains(d, d.log.String(), "ssm:SendCommand "+awssim.InstanceA+" -> ok\n")
		require.NotContains(d, d.log.String(), "while mounted")
	})
	withFlags(t, "-max-volumes 1 -max-interfaces 1", func(d drilled) {
		launched, err := d.ec2.RunInstances(d.Context(), &ec2.RunInstancesInput{
			ImageId: new("ami-1"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		})
		require.NoError(d, err)
		for _, id := range []string{awssim.InstanceA, *launched.Instances[0].InstanceId} {
			require.ErrorContains(d, d.attach(id), "AttachmentLimitExceeded")
			require.ErrorContains(d, awssim.Try(func() { d.AttachInterface(awssim.InterfaceA, id, 1) }), "AttachmentLimitExceeded")
		}
	})
}

func TestADrillThatCannotBeMeantIsRefused(t *testing.T) {
	for flags, says := range map[string]string{
		"-deny attach-volume": "such as AttachVolume",
		"-hold /dev/sdf":      "expected a volume ID",
		"-max-volumes -1":     "negative",
	} {
		_, err := parseFlags(strings.Fields(flags))
		require.ErrorContains(t, err, says)
	}
}
