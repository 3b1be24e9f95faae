package instances

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// Impaired reports whether an instance or its host is known to have failed a status check lately.
func (s *Service) Impaired(ctx context.Context, id string) bool {
	impaired, _ := s.impaired.Read(ctx, id, true) // it serves only a warning
	return aws.ToBool(impaired)
}

// fetchImpaired has no ID filter to use, so an unknown ID fails its whole call.
func (s *Service) fetchImpaired(ctx context.Context, ids []string) (map[string]*bool, error) {
	impaired, err := s.listImpaired(&ec2.DescribeInstanceStatusInput{InstanceIds: ids}).All(ctx)
	if report.Code(err) == "InvalidInstanceID.NotFound" {
		return watch.ByHalves(ctx, ids, s.fetchImpaired)
	}
	return impaired, err
}

func (s *Service) listImpaired(input *ec2.DescribeInstanceStatusInput) *watch.Listing[*bool] {
	return watch.List("ec2:DescribeInstanceStatus", ec2.NewDescribeInstanceStatusPaginator(s.client, input),
		func(page *ec2.DescribeInstanceStatusOutput, into map[string]*bool) *string {
			for _, status := range page.InstanceStatuses {
				into[aws.ToString(status.InstanceId)] = new(failing(status.InstanceStatus) || failing(status.SystemStatus))
			}
			return page.NextToken
		})
}

func failing(check *types.InstanceStatusSummary) bool {
	return check != nil && check.Status == types.SummaryStatusImpaired
}
