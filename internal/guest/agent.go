package guest

import (
	"context"
	"fmt"
	"maps"
	"slices"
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
	unhurried        = 100 * time.Millisecond

	agentAdvice = "The agent needs a role with AmazonSSMManagedInstanceCore, and a network path to Systems Manager."
)

// awaitAgent waits up to AgentWait until an instance's agent is online. Without permission to look, it returns nil.
func (s *Service) awaitAgent(ctx context.Context, instanceID string) error {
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
			return &report.Problem{Cause: fmt.Sprintf("%s after %s", away(instanceID, status), AgentWait), Advice: agentAdvice}
		}
		waitingForAgent(ctx, instanceID, agentAdvice)
	}
}

// WhyUnreachable says, without sending anything, why no script could run on an instance now.
// It returns "" if reads show no reason, or fail. Nobody waits for the answer, so it shares its calls.
func (s *Service) WhyUnreachable(ctx context.Context, instanceID string) string {
	status, err := s.agents.Read(ctx, instanceID, unhurried)
	switch {
	case err == nil && status != types.PingStatusOnline:
		return away(instanceID, status)
	case awsconn.IsDenied(s.checkResultsReadable(ctx, instanceID)):
		return "the credentials may not call ssm:GetCommandInvocation"
	}
	return ""
}

func away(instanceID string, status types.PingStatus) string {
	if status == "" {
		return "instance " + instanceID + " has no SSM agent online"
	}
	return "the SSM agent on " + instanceID + " is " + string(status)
}

func waitingForAgent(ctx context.Context, instanceID, advice string) {
	report.Waiting(ctx, "check the SSM agent if this lasts: waiting for it on "+instanceID, advice)
}

func (s *Service) fetchAgents(ctx context.Context, ids []string) (map[string]types.PingStatus, error) {
	pages := ssm.NewDescribeInstanceInformationPaginator(s.client, &ssm.DescribeInstanceInformationInput{
		Filters:    []types.InstanceInformationStringFilter{{Key: aws.String("InstanceIds"), Values: ids}},
		MaxResults: aws.Int32(maxAgentsPerCall),
	})
	found, err := watch.List("ssm:DescribeInstanceInformation", pages,
		func(page *ssm.DescribeInstanceInformationOutput, into map[string]types.PingStatus) *string {
			for _, agent := range page.InstanceInformationList {
				into[aws.ToString(agent.InstanceId)] = agent.PingStatus
			}
			return page.NextToken
		}).All(ctx)
	if report.Code(err) == unknownInstance {
		return s.fetchAgentsByHalves(ctx, ids)
	}
	return found, err
}

// fetchAgentsByHalves follows a call that one instance has failed, by not having registered yet.
func (s *Service) fetchAgentsByHalves(ctx context.Context, ids []string) (map[string]types.PingStatus, error) {
	found := map[string]types.PingStatus{}
	if len(ids) == 1 {
		return found, nil
	}
	for half := range slices.Chunk(ids, (len(ids)+1)/2) {
		part, err := s.fetchAgents(ctx, half)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, part)
	}
	return found, nil
}
