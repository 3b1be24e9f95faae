package cloudmap

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// Reads of an instance do not show an operation that is about to change it, so
// that is looked for before concluding that nothing needs doing.

const (
	// ListOperations pages through the account's history before it filters, so a
	// scan is cut off after this many requests, retries included, or this long.
	maxScanRequests = 10
	scanTimeout     = 10 * time.Second
	// operationTime is about three times as long as operations are reported to take.
	operationTime = 10 * time.Second
)

var errScanCutOff = errors.New("the account's operations were not all listed")

// findOperation returns the unfinished operation on the instance, if any. If AWS
// cannot be asked, it sets how long the reads have to agree instead.
func (c *change) findOperation(ctx context.Context) (id string) {
	c.settleTime = watch.Settle
	id, listedAll := c.listedOperation(ctx, c.join.InstanceID)
	switch {
	case id != "" || c.probed:
		return id
	case c.removing && (!listedAll || c.owner != nil): // a shared namespace's operations are listed to its owner
		return c.probe(ctx)
	case listedAll || !c.adopting:
		return ""
	case c.mayHaveHealthCheck(ctx):
		// Registering again would replace the health check, and could turn a failing instance healthy.
		c.settleTime = operationTime
		return ""
	default:
		return c.probe(ctx)
	}
}

// probe sends the write although it looks needless. It changes nothing, and AWS
// refuses it with the ID of any operation in flight, which is returned.
func (c *change) probe(ctx context.Context) (inFlight string) {
	c.probed = true
	id, err := c.send(ctx)
	if err == nil {
		_, err = c.await(ctx, id, c.verb)
	}
	inFlight = duplicateOf(err)
	if err != nil && inFlight == "" && report.Code(err) != instanceNotFound {
		c.settleTime = operationTime
	}
	return inFlight
}

func (s *service) mayHaveHealthCheck(ctx context.Context) bool {
	settings, _ := s.settings.Read(ctx, struct{}{}, 0)
	return settings == nil || hasHealthCheck(settings)
}

// listedOperation returns the unfinished operation on an instance that a scan
// came across, and whether the scan saw every operation.
func (s *service) listedOperation(ctx context.Context, instanceID string) (id string, listedAll bool) {
	id, err := s.inFlight.Read(ctx, instanceID, 0)
	if awsconn.IsDenied(err) {
		report.Warn(ctx, "could not check for operations in flight on instance %s: %v", instanceID, report.Explain(err))
	}
	return id, err == nil
}

// fetchInFlight returns what it found also with an error. After one scan has
// failed no other is tried, as it would cost as much and end the same way.
func (s *service) fetchInFlight(ctx context.Context, _ []string) (map[string]string, error) {
	if s.scanFailed.Load() {
		return nil, errScanCutOff
	}
	byInstance, err := s.scan(ctx)
	if err != nil && ctx.Err() == nil {
		s.scanFailed.Store(true)
	}
	return byInstance, err
}

func (s *service) scan(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	listed, listErr := s.listOperations(ctx, types.OperationFilter{
		Name:      types.OperationFilterNameStatus,
		Condition: types.FilterConditionIn,
		Values:    []string{"SUBMITTED", "PENDING"},
	})
	byInstance := map[string]string{}
	for id, status := range listed {
		if !unfinished(&types.Operation{Status: status}) {
			continue
		}
		instanceID, err := s.targetOf(ctx, id)
		if err != nil {
			return byInstance, err
		}
		byInstance[instanceID] = id
	}
	return byInstance, listErr
}

// listOperations returns the status of the service's operations by ID, and what it found also with an error.
func (s *service) listOperations(
	ctx context.Context, filters ...types.OperationFilter,
) (map[string]types.OperationStatus, error) {
	listing, cutOff := context.WithCancel(ctx)
	defer cutOff()
	limit := limitRequests(maxScanRequests, cutOff)
	pages := discovery.NewListOperationsPaginator(s.client, &discovery.ListOperationsInput{
		MaxResults: aws.Int32(pageSize),
		Filters: append(filters, types.OperationFilter{
			Name:      types.OperationFilterNameServiceId,
			Condition: types.FilterConditionEq,
			Values:    []string{ServiceID(s.name)},
		}),
	})
	return watch.List("servicediscovery:ListOperations", pages,
		func(page *discovery.ListOperationsOutput, into map[string]types.OperationStatus) *string {
			for _, summary := range page.Operations {
				into[aws.ToString(summary.Id)] = summary.Status
			}
			return page.NextToken
		}, limit).All(listing)
}

// targetOf returns the instance that an operation works on, which a listing leaves out.
func (s *service) targetOf(ctx context.Context, id string) (instanceID string, _ error) {
	if s.targets[id] == "" {
		operation, err := s.operation(ctx, id)
		if operation == nil {
			return "", err
		}
		s.targets[id] = operation.Targets[string(types.OperationTargetTypeInstance)]
	}
	return s.targets[id], nil
}

// limitRequests lets the calls that share it send so many HTTP requests, and cancels them at the next.
func limitRequests(left int, cancel func()) func(*discovery.Options) {
	count := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
		middleware.FinalizeOutput, middleware.Metadata, error,
	) {
		if left == 0 {
			cancel()
			return middleware.FinalizeOutput{}, middleware.Metadata{}, errScanCutOff
		}
		left--
		return next.HandleFinalize(ctx, in)
	}
	return discovery.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("LimitRequests", count), middleware.After)
	})
}
