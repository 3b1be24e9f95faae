// Package instances reads EC2 instances and their status checks, and stops and
// starts them around detaches.
package instances

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// MaxFilterValues is EC2's limit for one describe. Reads go by filter, since
	// by ID one unknown ID would fail the whole batch.
	MaxFilterValues = 200
	// PageSize is the largest page that all the describes allow.
	PageSize = 500

	maxStatusIDs = 100
)

// Client is the part of EC2 that this package calls.
type Client interface {
	ec2.DescribeInstancesAPIClient
	ec2.DescribeInstanceStatusAPIClient
	ec2.DescribeInstanceTypesAPIClient
	StopInstances(context.Context, *ec2.StopInstancesInput, ...func(*ec2.Options)) (*ec2.StopInstancesOutput, error)
	StartInstances(context.Context, *ec2.StartInstancesInput, ...func(*ec2.Options)) (*ec2.StartInstancesOutput, error)
}

// Service serves the instances of one region.
type Service struct {
	// Place names the region and account in messages.
	Place string
	// Recent serves the checks before a change.
	Recent *watch.Recent[types.Instance]

	client     Client
	instances  *watch.Watcher[string, *types.Instance]
	impaired   *watch.Recent[bool]
	types      *watch.Watcher[types.InstanceType, *types.InstanceTypeInfo]
	knownTypes sync.Map

	mu    sync.Mutex
	power map[string]*power
}

// New returns the Service for the client's region.
func New(client Client, place string) *Service {
	s := &Service{Place: place, client: client, power: map[string]*power{}}
	s.instances = watch.New(MaxFilterValues, s.fetchInstances).Remembering()
	s.impaired = watch.NewRecent(watch.New(maxStatusIDs, s.fetchImpaired), func() *watch.Listing[*bool] {
		return s.listImpaired(&ec2.DescribeInstanceStatusInput{MaxResults: aws.Int32(PageSize)})
	})
	s.types = watch.New(1, s.fetchType) // one unknown type would fail a batch
	s.Recent = watch.NewRecent(s.instances, func() *watch.Listing[*types.Instance] { return s.list() })
	return s
}

// Read returns an instance, or nil if AWS shows none.
func (s *Service) Read(ctx context.Context, id string, within time.Duration) (*types.Instance, error) {
	return s.instances.Read(ctx, id, within)
}

// Latest returns an instance if it was read as recently as the check before a usual detach.
func (s *Service) Latest(id string) *types.Instance { return s.instances.Latest(id, watch.Memory) }

// ReadAhead is Read in the background, while the caller does something else. The returned function waits for it.
func (s *Service) ReadAhead(ctx context.Context, id string, within time.Duration) func() (*types.Instance, error) {
	var instance *types.Instance
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		instance, err = s.Read(ctx, id, within)
	}()
	return func() (*types.Instance, error) {
		<-done
		return instance, err
	}
}

// Reader returns a function that reads an instance. With ahead, its first read begins now.
func (s *Service) Reader(ctx context.Context, id string, ahead bool) func() (*types.Instance, error) {
	var first func() (*types.Instance, error)
	if ahead {
		first = s.ReadAhead(ctx, id, 0)
	}
	return func() (*types.Instance, error) {
		if !ahead {
			return s.Read(ctx, id, 0)
		}
		ahead = false
		return first()
	}
}

// Filter returns an EC2 filter. The values must be checked IDs: EC2 reads * and ? as wildcards.
func Filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func (s *Service) fetchInstances(ctx context.Context, ids []string) (map[string]*types.Instance, error) {
	return s.list(Filter("instance-id", ids...)).All(ctx)
}

func (s *Service) list(filters ...types.Filter) *watch.Listing[*types.Instance] {
	pages := ec2.NewDescribeInstancesPaginator(s.client,
		&ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(PageSize)})
	return watch.List("ec2:DescribeInstances", pages,
		func(page *ec2.DescribeInstancesOutput, into map[string]*types.Instance) *string {
			for _, reservation := range page.Reservations {
				for _, instance := range reservation.Instances {
					into[aws.ToString(instance.InstanceId)] = &instance
				}
			}
			return page.NextToken
		})
}
