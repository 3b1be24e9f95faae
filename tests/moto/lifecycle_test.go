// Package moto checks the provider's side of the wire against moto, an AWS
// emulator that shares no code and no assumptions with the simulator.
package moto

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const zone = harness.Region + "a"

// A join is one resource with its fixtures in moto.
type join struct {
	declared harness.Resource
	// moveTo is the instanceId that replaces the declared one.
	moveTo string
	// holders asks moto for the instance IDs that are joined now.
	holders func() []string
}

func TestLifecycle(t *testing.T) {
	endpoint := startMoto(t)
	for name, arrange := range map[string]func(*testing.T, string) join{
		"VolumeAttachment":           volumeJoin,
		"NetworkInterfaceAttachment": interfaceJoin,
		"InstanceRegistration":       registrationJoin,
	} {
		t.Run(name, func(t *testing.T) {
			j := arrange(t, endpoint)
			s := harness.NewStack(t, harness.SandboxOptions{Endpoint: endpoint})
			s.Setenv("AWSATTACH_SKIP_UNMOUNT", "all") // moto has no guests

			s.Declare(harness.Program{"join": j.declared})
			assert.Equal(t, map[string]string{"join": "create"}, s.Run("up").Changes())
			assert.Equal(t, []string{j.declared.Properties["instanceId"].(string)}, j.holders())
			assert.Empty(t, s.Refresh().Changes())
			assert.Empty(t, s.Preview().Changes())

			moved := harness.Program{"join": j.declared.With("instanceId", j.moveTo)}
			s.Declare(moved)
			assert.Equal(t, map[string]string{"join": "replace"}, s.Run("up").Changes())
			assert.Equal(t, []string{j.moveTo}, j.holders())

			importer := harness.NewStack(t, harness.SandboxOptions{Endpoint: endpoint})
			importer.Import(j.declared.Type, "join", string(s.State().Resource("join").ID))
			importer.Declare(moved)
			assert.Empty(t, importer.Preview().Changes())

			importer.Setenv("AWSATTACH_SKIP_UNMOUNT", "all")
			importer.Destroy()
			assert.Empty(t, j.holders())
			assert.Equal(t, map[string]string{"join": "delete"}, s.Refresh().Changes())
		})
	}
	t.Run("a step in the guest", func(t *testing.T) { testGuestStep(t, endpoint) })
}

func volumeJoin(t *testing.T, endpoint string) join {
	client := ec2Client(endpoint)
	subnet := createSubnet(t, client)
	volume, err := client.CreateVolume(t.Context(), &ec2.CreateVolumeInput{
		AvailabilityZone: aws.String(zone), Size: aws.Int32(1),
	})
	require.NoError(t, err)
	return join{
		declared: harness.Volume(harness.Props{
			"volumeId": *volume.VolumeId, "instanceId": runInstance(t, client, subnet), "device": "/dev/sdf",
		}),
		moveTo: runInstance(t, client, subnet),
		holders: func() (ids []string) {
			found, err := client.DescribeVolumes(t.Context(), &ec2.DescribeVolumesInput{VolumeIds: []string{*volume.VolumeId}})
			require.NoError(t, err)
			for _, attachment := range found.Volumes[0].Attachments {
				ids = append(ids, *attachment.InstanceId)
			}
			return ids
		},
	}
}

func interfaceJoin(t *testing.T, endpoint string) join {
	client := ec2Client(endpoint)
	subnet := createSubnet(t, client)
	created, err := client.CreateNetworkInterface(t.Context(), &ec2.CreateNetworkInterfaceInput{SubnetId: subnet})
	require.NoError(t, err)
	id := *created.NetworkInterface.NetworkInterfaceId
	return join{
		declared: harness.Interface(harness.Props{
			"networkInterfaceId": id, "instanceId": runInstance(t, client, subnet), "deviceIndex": 1,
		}),
		moveTo: runInstance(t, client, subnet),
		holders: func() []string {
			found, err := client.DescribeNetworkInterfaces(t.Context(),
				&ec2.DescribeNetworkInterfacesInput{NetworkInterfaceIds: []string{id}})
			require.NoError(t, err)
			if attachment := found.NetworkInterfaces[0].Attachment; attachment != nil {
				return []string{aws.ToString(attachment.InstanceId)}
			}
			return nil
		},
	}
}

func registrationJoin(t *testing.T, endpoint string) join {
	var namespaces struct{ Namespaces []struct{ ID string } }
	callCloudMap(t, endpoint, "CreateHttpNamespace", map[string]any{"Name": "internal"}, &struct{}{})
	callCloudMap(t, endpoint, "ListNamespaces", map[string]any{}, &namespaces)
	var created struct{ Service struct{ ID string } }
	callCloudMap(t, endpoint, "CreateService",
		map[string]any{"Name": "api", "NamespaceId": namespaces.Namespaces[0].ID}, &created)
	return join{
		declared: harness.Registration(harness.Props{
			"serviceId": created.Service.ID, "instanceId": "blue",
			"attributes": harness.Props{"AWS_INSTANCE_IPV4": "10.0.0.10"},
		}),
		moveTo: "green",
		holders: func() (ids []string) {
			var found struct{ Instances []struct{ ID string } }
			callCloudMap(t, endpoint, "ListInstances", map[string]any{"ServiceId": created.Service.ID}, &found)
			for _, instance := range found.Instances {
				ids = append(ids, instance.ID)
			}
			return ids
		},
	}
}

func createSubnet(t *testing.T, client *ec2.Client) *string {
	vpc, err := client.CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})
	require.NoError(t, err)
	subnet, err := client.CreateSubnet(t.Context(), &ec2.CreateSubnetInput{
		VpcId: vpc.Vpc.VpcId, CidrBlock: aws.String("10.0.0.0/24"), AvailabilityZone: aws.String(zone),
	})
	require.NoError(t, err)
	return subnet.Subnet.SubnetId
}

func runInstance(t *testing.T, client *ec2.Client, subnet *string) string {
	reservation, err := client.RunInstances(t.Context(), &ec2.RunInstancesInput{
		ImageId: aws.String("ami-760aaa0f"), InstanceType: "m5.large", SubnetId: subnet,
		MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
	})
	require.NoError(t, err)
	return *reservation.Instances[0].InstanceId
}
