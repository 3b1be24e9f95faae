package instances

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
)

// Type describes an instance's type. It serves only checks, so it returns nil if that cannot be read.
func (s *Service) Type(ctx context.Context, instance *types.Instance) *types.InstanceTypeInfo {
	if instance == nil || instance.InstanceType == "" {
		return nil
	}
	if known, ok := s.knownTypes.Load(instance.InstanceType); ok {
		return known.(*types.InstanceTypeInfo)
	}
	described, err := s.types.Read(ctx, instance.InstanceType, 0)
	if err == nil || awsconn.IsDenied(err) {
		s.knownTypes.Store(instance.InstanceType, described)
	}
	return described
}

// TypeAhead is Type in the background.
func (s *Service) TypeAhead(ctx context.Context, instance *types.Instance) <-chan *types.InstanceTypeInfo {
	described := make(chan *types.InstanceTypeInfo, 1)
	go func() { described <- s.Type(ctx, instance) }()
	return described
}

func (s *Service) fetchType(
	ctx context.Context, names []types.InstanceType,
) (map[types.InstanceType]*types.InstanceTypeInfo, error) {
	answer, err := s.client.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: names})
	if err != nil || len(answer.InstanceTypes) == 0 {
		return nil, err
	}
	return map[types.InstanceType]*types.InstanceTypeInfo{names[0]: &answer.InstanceTypes[0]}, nil
}

// VolumeLimit returns how many volumes an instance can have, its root among them, or 0 if that is not known.
func VolumeLimit(instance *types.Instance, described *types.InstanceTypeInfo) int {
	// Xen's figure is advice, not a limit.
	if described == nil || described.EbsInfo == nil || described.Hypervisor == types.InstanceTypeHypervisorXen {
		return 0
	}
	limit := int(aws.ToInt32(described.EbsInfo.MaximumEbsAttachments))
	// Some bare-metal types are said to share their limit with interfaces although they do not.
	if described.EbsInfo.AttachmentLimitType == types.AttachmentLimitTypeShared && !aws.ToBool(described.BareMetal) {
		limit -= max(len(instance.NetworkInterfaces)-1, 0)
	}
	return max(limit, 0)
}

// InterfaceLimit returns how many interfaces one network card of an instance can have, or 0 if that is not known.
func InterfaceLimit(instance *types.Instance, described *types.InstanceTypeInfo, card int) int {
	if described == nil || described.NetworkInfo == nil {
		return 0
	}
	limit := 0
	for _, info := range described.NetworkInfo.NetworkCards {
		if int(aws.ToInt32(info.NetworkCardIndex)) == card {
			limit = int(aws.ToInt32(info.MaximumNetworkInterfaces) +
				aws.ToInt32(info.AdditionalFlexibleNetworkInterfaces))
		}
	}
	// Where they share a limit, each interface takes the place of a volume.
	if volumes := VolumeLimit(instance, described); volumes > 0 && !aws.ToBool(described.BareMetal) &&
		described.EbsInfo.AttachmentLimitType == types.AttachmentLimitTypeShared {
		limit = min(limit, len(instance.NetworkInterfaces)+volumes-len(instance.BlockDeviceMappings))
	}
	return max(limit, 0)
}
