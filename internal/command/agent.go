package command

import (
	"context"
	"fmt"
	"sync"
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

	agentAdvice = "The agent needs a role with AmazonSSMManagedInstanceCore, and a network path to Systems Manager."
)

// AwaitAgent waits until an instance's agent is online. Without permission to look, it returns nil.
func (s *Service) AwaitAgent(ctx context.Context, instanceID string, limit time.Duration) error {
	// A script follows, and need not wait for this check if it has passed. If not, the script repeats it.
	var ahead sync.WaitGroup
	defer ahead.Wait()
	ahead.Go(func() { _ = s.checkResultsReadable(ctx, instanceID) })

	giveUp := time.Now().Add(limit)
	var poll watch.Poll
	for {
		status, err := s.agents.Read(ctx, instanceID, poll.Next())
		switch {
		case isOnline(status), awsconn.IsDenied(err):
			return nil
		case err != nil && ctx.Err() != nil:
			return report.Interrupted(ctx)
		case err != nil:
			return err
		case time.Now().After(giveUp):
			return &report.Problem{Cause: fmt.Sprintf("%s after %s", away(instanceID, status), limit), Advice: agentAdvice}
		}
		waitingForAgent(ctx, instanceID, agentAdvice)
	}
}

// WhyUnreachable says, without sending anything, why no script could run on an instance now.
// It returns "" if reads show no reason, or fail. IsLost is set for an agent that has been there, and has gone silent.
func (s *Service) WhyUnreachable(ctx context.Context, instanceID string, mayBeStale bool) (why string, isLost bool) {
	denial := make(chan error, 1)
	go func() { denial <- s.checkResultsReadable(ctx, instanceID) }()
	status, err := s.recentAgents.Read(ctx, instanceID, mayBeStale)
	switch isDenied := awsconn.IsDenied(<-denial); {
	case err == nil && !isOnline(status):
		return away(instanceID, status), status != nil
	case isDenied:
		return "the credentials may not call ssm:GetCommandInvocation", false
	}
	return "", false
}

func isOnline(status *types.PingStatus) bool {
	return status != nil && *status == types.PingStatusOnline
}

func away(instanceID string, status *types.PingStatus) string {
	if status == nil {
		return "instance " + instanceID + " has no SSM agent online"
	}
	return "the SSM agent on " + instanceID + " is " + string(*status)
}

func waitingForAgent(ctx context.Context, instanceID, advice string) {
	report.Waiting(ctx, "check the SSM agent if this lasts: waiting for it on "+instanceID, advice)
}

func (s *Service) fetchAgents(ctx context.Context, ids []string) (map[string]*types.PingStatus, error) {
	filter := types.InstanceInformationStringFilter{Key: aws.String("InstanceIds"), Values: ids}
	found, err := s.listAgents(filter).All(ctx)
	if report.Code(err) == unknownInstance { // one of them has not registered yet
		return watch.ByHalves(ctx, ids, s.fetchAgents)
	}
	return found, err
}

func (s *Service) listAgents(filters ...types.InstanceInformationStringFilter) *watch.Listing[*types.PingStatus] {
	pages := ssm.NewDescribeInstanceInformationPaginator(s.client,
		&ssm.DescribeInstanceInformationInput{Filters: filters, MaxResults: aws.Int32(maxAgentsPerCall)})
	return watch.List("ssm:DescribeInstanceInformation", pages,
		func(page *ssm.DescribeInstanceInformationOutput, into map[string]*types.PingStatus) *string {
			for _, agent := range page.InstanceInformationList {
				into[aws.ToString(agent.InstanceId)] = &agent.PingStatus
			}
			return page.NextToken
		})
}
