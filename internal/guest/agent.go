package guest

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// maxAgentsPerCall is the largest page of DescribeInstanceInformation.
	maxAgentsPerCall = 50

	agentAdvice = "The instance needs a running SSM agent, a role that allows it (AmazonSSMManagedInstanceCore), " +
		"and a network path to Systems Manager."
)

// AwaitAgent waits up to AgentWait until an instance's agent is online. Without
// permission to look, it returns nil.
func (s *Service) AwaitAgent(ctx context.Context, instanceID string) error {
	giveUp := time.Now().Add(AgentWait)
	var poll watch.Poll
	for {
		status, err := s.agents.Read(ctx, instanceID, poll.Next())
		switch {
		case status == types.PingStatusOnline, awsconn.IsDenied(err):
			return nil
		case err != nil && ctx.Err() != nil:
			return report.Interrupted(ctx)
		case err != nil:
			return err
		case time.Now().After(giveUp):
			state := "has not registered with Systems Manager"
			if status != "" {
				state = "is " + string(status)
			}
			return &report.Problem{
				Cause: fmt.Sprintf("the SSM agent on %s %s after %s, so commandAfterAttaching could not run there",
					instanceID, state, AgentWait),
				Advice: agentAdvice,
			}
		}
		waitingForAgent(ctx, instanceID, agentAdvice)
	}
}

func waitingForAgent(ctx context.Context, instanceID, advice string) {
	report.Waiting(ctx, "check the SSM agent if this lasts: waiting for it on "+instanceID, advice)
}

// agentLost reports whether Systems Manager is known to have lost touch with an agent.
func (s *Service) agentLost(ctx context.Context, instanceID string) bool {
	status, err := s.agents.Read(ctx, instanceID, 0)
	return err == nil && status == types.PingStatusConnectionLost
}

func (s *Service) fetchAgents(ctx context.Context, ids []string) (map[string]types.PingStatus, error) {
	pages := ssm.NewDescribeInstanceInformationPaginator(s.client, &ssm.DescribeInstanceInformationInput{
		Filters:    []types.InstanceInformationStringFilter{{Key: aws.String("InstanceIds"), Values: ids}},
		MaxResults: aws.Int32(maxAgentsPerCall),
	})
	return watch.List("ssm:DescribeInstanceInformation", pages,
		func(page *ssm.DescribeInstanceInformationOutput, into map[string]types.PingStatus) *string {
			for _, agent := range page.InstanceInformationList {
				into[aws.ToString(agent.InstanceId)] = agent.PingStatus
			}
			return page.NextToken
		}).All(ctx)
}
