package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	maptypes "github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/stretchr/testify/require"
)

const tagKey = "awsattach-live-test"

// fixtures are what all groups share. Volumes and interfaces are made by the test that needs them.
type fixtures struct {
	vpc   string
	image types.Image
	// All instances are in the home subnet. The other is in another zone.
	home, away subnet
	// The lifecycle has primary and standby, the probes host and neighbour, and spare gets stopped and terminated.
	primary, standby, host, neighbour, spare string
	httpService, dnsService                  string
}

type subnet struct{ id, zone string }

// create makes a call that Ctrl-C cannot cut off, so that what it creates is always recorded.
func create[In, Out, Options any](a *account, call func(context.Context, *In, ...func(*Options)) (*Out, error), input *In) (out *Out, err error) {
	err = a.until(a.ctx, fmt.Sprintf("%T", input), func() (bool, error) {
		if err := a.ctx.Err(); err != nil {
			return false, err
		}
		out, err = call(context.WithoutCancel(a.ctx), input)
		return true, err
	})
	return out, err
}

func (a *account) tags(resources ...types.ResourceType) (specifications []types.TagSpecification) {
	for _, resource := range resources {
		specifications = append(specifications, types.TagSpecification{ResourceType: resource, Tags: []types.Tag{{Key: new(tagKey), Value: &a.run}}})
	}
	return specifications
}

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func (a *account) createFixtures() error {
	for _, step := range []func() error{a.createNetwork, a.createInstances, a.createServices} {
		if err := step(); err != nil {
			return err
		}
	}
	return a.awaitBoot(a.roles()...)
}

func (a *account) createNetwork() error {
	described, err := a.ec2.DescribeAvailabilityZones(a.ctx, &ec2.DescribeAvailabilityZonesInput{Filters: filter("zone-type", "availability-zone")})
	if err != nil {
		return err
	}
	// use1-az3 has no Nitro instances.
	zones := slices.DeleteFunc(described.AvailabilityZones, func(zone types.AvailabilityZone) bool { return aws.ToString(zone.ZoneId) == "use1-az3" })
	if len(zones) < 2 {
		return errors.New("the region needs two availability zones")
	}
	vpc, err := create(a, a.ec2.CreateVpc, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: a.tags(types.ResourceTypeVpc)})
	if err != nil {
		return err
	}
	a.vpc = *vpc.Vpc.VpcId
	a.removals.add(vpcs, a.vpc)
	for i, s := range []*subnet{&a.home, &a.away} {
		created, err := create(a, a.ec2.CreateSubnet, &ec2.CreateSubnetInput{
			VpcId: &a.vpc, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i)), AvailabilityZone: zones[i].ZoneName,
			TagSpecifications: a.tags(types.ResourceTypeSubnet),
		})
		if err != nil {
			return err
		}
		*s = subnet{*created.Subnet.SubnetId, *zones[i].ZoneName}
		a.removals.add(subnets, s.id)
	}
	return nil
}

func (a *account) roles() []*string {
	return []*string{&a.primary, &a.standby, &a.host, &a.neighbour, &a.spare}
}

func (a *account) createInstances() (err error) {
	if a.image, err = a.findImage("al2023-ami-2023.*-x86_64", "amazon"); err != nil {
		return err
	}
	launched, err := a.launch(ec2.RunInstancesInput{SubnetId: &a.home.id}, len(a.roles()))
	for i, instance := range launched {
		*a.roles()[i] = *instance.InstanceId
	}
	return err
}

func (a *account) launch(input ec2.RunInstancesInput, count int) ([]types.Instance, error) {
	// The smallest type that takes two more interfaces.
	input.InstanceType = cmp.Or(input.InstanceType, types.InstanceTypeT3Small)
	input.ImageId = cmp.Or(input.ImageId, a.image.ImageId)
	input.MinCount, input.MaxCount = new(int32(count)), new(int32(count))
	input.TagSpecifications = a.tags(types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface)
	// The provider's policy allows commands only on instances with this tag.
	input.TagSpecifications[0].Tags = append(input.TagSpecifications[0].Tags, types.Tag{Key: new("awsattach"), Value: new("true")})
	launched, err := create(a, a.ec2.RunInstances, &input)
	if err != nil {
		return nil, err
	}
	for _, instance := range launched.Instances {
		a.removals.add(instances, *instance.InstanceId)
	}
	return launched.Instances, nil
}

// newInstance returns a booted instance for one group alone.
func (a *account) newInstance(t *testing.T, input ec2.RunInstancesInput) types.Instance {
	t.Helper()
	launched, err := a.launch(input, 1)
	require.NoError(t, err)
	require.NoError(t, a.awaitBoot(launched[0].InstanceId))
	return launched[0]
}

// awaitBoot waits for the guests, which ignore a stop or a detach while they boot.
func (a *account) awaitBoot(ids ...*string) error {
	for _, id := range ids {
		err := a.until(a.ctx, *id+" to pass its status checks", func() (bool, error) {
			described, err := a.ec2.DescribeInstanceStatus(a.ctx, &ec2.DescribeInstanceStatusInput{InstanceIds: []string{*id}})
			return err == nil && len(described.InstanceStatuses) == 1 && described.InstanceStatuses[0].InstanceStatus.Status == types.SummaryStatusOk, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *account) createServices() error {
	name, tags := "awsattach-"+a.run, []maptypes.Tag{{Key: new(tagKey), Value: &a.run}}
	http, err := create(a, a.cloudMap.CreateHttpNamespace, &discovery.CreateHttpNamespaceInput{Name: &name, Tags: tags})
	if err != nil {
		return err
	}
	if a.httpService, err = a.createService(*http.OperationId, &discovery.CreateServiceInput{Name: new("api"), Tags: tags}); err != nil {
		return err
	}
	dns, err := create(a, a.cloudMap.CreatePrivateDnsNamespace, &discovery.CreatePrivateDnsNamespaceInput{Name: new(name + ".test"), Vpc: &a.vpc, Tags: tags})
	if err != nil {
		return err
	}
	a.dnsService, err = a.createService(*dns.OperationId, &discovery.CreateServiceInput{Name: new("web"), Tags: tags, DnsConfig: &maptypes.DnsConfig{
		RoutingPolicy: maptypes.RoutingPolicyMultivalue, DnsRecords: []maptypes.DnsRecord{{Type: maptypes.RecordTypeA, TTL: aws.Int64(60)}},
	}})
	return err
}

// createService creates a service in the namespace that an operation is creating.
func (a *account) createService(operationID string, input *discovery.CreateServiceInput) (string, error) {
	operation, err := a.finish(context.WithoutCancel(a.ctx), operationID)
	if err != nil {
		return "", err
	}
	input.NamespaceId = new(operation.Targets["NAMESPACE"])
	a.removals.add(namespaces, *input.NamespaceId)
	created, err := create(a, a.cloudMap.CreateService, input)
	if err != nil {
		return "", err
	}
	a.removals.add(services, *created.Service.Id)
	return *created.Service.Id, nil
}

func (a *account) newVolume(t *testing.T, in subnet, multiAttach bool) string {
	t.Helper()
	input := &ec2.CreateVolumeInput{
		AvailabilityZone: &in.zone, VolumeType: types.VolumeTypeGp3, Size: aws.Int32(1), TagSpecifications: a.tags(types.ResourceTypeVolume),
	}
	if multiAttach {
		input.VolumeType, input.Size, input.Iops, input.MultiAttachEnabled = types.VolumeTypeIo2, aws.Int32(4), aws.Int32(100), new(true)
	}
	created, err := create(a, a.ec2.CreateVolume, input)
	require.NoError(t, err)
	a.removals.add(volumes, *created.VolumeId)
	a.awaitVolume(t, *created.VolumeId, "available", func(v types.Volume) bool { return v.State == types.VolumeStateAvailable })
	return *created.VolumeId
}

func (a *account) newInterface(t *testing.T, in subnet) string {
	t.Helper()
	created, err := create(a, a.ec2.CreateNetworkInterface, &ec2.CreateNetworkInterfaceInput{
		SubnetId: &in.id, TagSpecifications: a.tags(types.ResourceTypeNetworkInterface),
	})
	require.NoError(t, err)
	id := *created.NetworkInterface.NetworkInterfaceId
	a.removals.add(interfaces, id)
	a.awaitInterfaceOn(t, id, "")
	return id
}
