package live

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

// A distribution is a Linux whose image has the SSM agent.
type distribution struct {
	name, fileSystem string
	// image is an image's ID, a parameter that holds one or, with an owner, a pattern for its name.
	image, owner string
}

var publicDistributions = []distribution{
	{"Amazon Linux 2023", "xfs", "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64", ""},
	{"Amazon Linux 2", "xfs", "/aws/service/ami-amazon-linux-latest/amzn2-ami-hvm-x86_64-gp2", ""},
	{"Ubuntu 22.04", "ext4", "/aws/service/canonical/ubuntu/server/22.04/stable/current/amd64/hvm/ebs-gp2/ami-id", ""},
	{"Ubuntu 24.04", "ext4", "/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id", ""},
	{"SLES 15", "xfs", "suse-sles-15-sp?-v????????-hvm-ssd-x86_64", "amazon"},
	{"AlmaLinux 9", "xfs", "AlmaLinux OS 9.* x86_64", "764336703387"},
}

func (a *account) distributions() []distribution {
	if a.simulated != nil {
		// The simulator has one image, and no Parameter Store.
		return []distribution{{name: "simulated", fileSystem: "xfs", image: *a.image.ImageId}}
	}
	if image := strings.TrimSpace(os.Getenv("AWSATTACH_LIVE_IMAGE")); image != "" {
		return []distribution{{name: "AWSATTACH_LIVE_IMAGE", fileSystem: "ext4", image: image}}
	}
	return publicDistributions
}

// findImage returns the newest image that is named as a distribution's is.
func (a *account) findImage(name, owner string) (types.Image, error) {
	query := &ec2.DescribeImagesInput{ImageIds: []string{name}}
	switch {
	case owner != "":
		query = &ec2.DescribeImagesInput{Owners: []string{owner}, Filters: filter("name", name)}
	case strings.HasPrefix(name, "/"):
		found, err := a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: &name})
		if err != nil {
			return types.Image{}, fmt.Errorf("reading the parameter %s: %w", name, err)
		}
		query.ImageIds[0] = aws.ToString(found.Parameter.Value)
	}
	described, err := a.ec2.DescribeImages(a.ctx, query)
	if err != nil || len(described.Images) == 0 {
		return types.Image{}, cmp.Or(err, fmt.Errorf("the region has no image %s", name))
	}
	return slices.MaxFunc(described.Images, func(x, y types.Image) int {
		return cmp.Compare(*x.CreationDate, *y.CreationDate)
	}), nil
}

// launchOf asks for instances of an image whose volumes all end with them, which an image need not ask for itself.
func launchOf(image types.Image) ec2.RunInstancesInput {
	input := ec2.RunInstancesInput{ImageId: image.ImageId}
	if image.Architecture == types.ArchitectureValuesArm64 {
		input.InstanceType = types.InstanceTypeT4gSmall
	}
	for _, disk := range image.BlockDeviceMappings {
		if disk.Ebs != nil {
			input.BlockDeviceMappings = append(input.BlockDeviceMappings, types.BlockDeviceMapping{
				DeviceName: disk.DeviceName, Ebs: &types.EbsBlockDevice{DeleteOnTermination: new(true)},
			})
		}
	}
	return input
}
