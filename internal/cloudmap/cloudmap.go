// Package cloudmap registers instances in Cloud Map services and removes them.
package cloudmap

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	maxInstances = 1000 // in one service
	pageSize     = 100
	// listFrom is the batch size from which listing a service is tried before single reads.
	listFrom = 3
)

// Client is the part of Cloud Map that this package calls.
type Client interface {
	discovery.GetInstancesHealthStatusAPIClient
	discovery.ListInstancesAPIClient
	discovery.ListOperationsAPIClient
	GetInstance(context.Context, *discovery.GetInstanceInput, ...func(*discovery.Options)) (
		*discovery.GetInstanceOutput, error)
	GetOperation(context.Context, *discovery.GetOperationInput, ...func(*discovery.Options)) (
		*discovery.GetOperationOutput, error)
	GetService(context.Context, *discovery.GetServiceInput, ...func(*discovery.Options)) (
		*discovery.GetServiceOutput, error)
	RegisterInstance(context.Context, *discovery.RegisterInstanceInput, ...func(*discovery.Options)) (
		*discovery.RegisterInstanceOutput, error)
	DeregisterInstance(context.Context, *discovery.DeregisterInstanceInput, ...func(*discovery.Options)) (
		*discovery.DeregisterInstanceOutput, error)
}

// A Join is the identity of a registration. Service is an ID or an ARN.
type Join struct {
	Service, InstanceID string
}

// A Registration is a join as AWS has it.
type Registration struct {
	Join
	Attributes map[string]string
	// Pending is an operation on it whose end has not been seen.
	Pending string
	// DroppedAddress is set by a Register that has overwritten an address or a port, or may have.
	DroppedAddress bool
}

// ServiceID returns the ID in a service's ID or ARN.
func ServiceID(service string) string {
	return service[strings.LastIndexByte(service, '/')+1:]
}

func (j Join) subject() string {
	return "instance " + j.InstanceID + " in service " + ServiceID(j.Service)
}

// Registry serves the Cloud Map services of one region.
type Registry struct {
	client Client
	place  string
	poller watch.SharedPoller
	// scanFailed tells that the account's operations could not all be listed.
	scanFailed atomic.Bool

	mu       sync.Mutex
	services map[string]*service
}

// New returns the Registry for the client's region. Place names the region and account in messages.
func New(client Client, place string) *Registry {
	return &Registry{client: client, place: place, services: map[string]*service{}}
}

// service has watchers of its own, because no Cloud Map read spans services.
type service struct {
	*Registry
	name      string
	owner     *string // the account, for a service named by ARN
	instances *watch.Watcher[string, sighting]
	settings  *watch.Watcher[struct{}, *types.Service]
	// inFlight gives the unfinished operation on an instance.
	inFlight *watch.Watcher[string, string]
	// departures gives when each instance left that did so within a span of time that ends now.
	departures *watch.Watcher[time.Duration, map[string]time.Time]
	health     *watch.Watcher[string, types.HealthStatus]
	// targets and pages belong to the fetches of inFlight and instances, which never overlap themselves.
	targets map[string]string
	pages   int
}

type sighting struct {
	registered, noService bool
	attributes            map[string]string
}

func (r *Registry) service(name string) *service {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.services[name] == nil {
		s := &service{Registry: r, name: name, targets: map[string]string{}}
		if parsed, err := arn.Parse(name); err == nil {
			s.owner = &parsed.AccountID
		}
		s.instances = watch.New(maxInstances, s.fetchInstances)
		s.settings = watch.New(1, s.fetchSettings)
		s.inFlight = watch.New(maxInstances, s.fetchInFlight)
		s.departures = watch.New(1, s.fetchDepartures)
		s.health = watch.New(maxInstances, s.fetchHealth)
		r.services[name] = s
	}
	return r.services[name]
}

// fetchInstances lists the service if that takes fewer calls than reading each instance.
func (s *service) fetchInstances(ctx context.Context, ids []string) (map[string]sighting, error) {
	found := map[string]sighting{}
	var err error
	if len(ids) >= listFrom && len(ids) > s.pages {
		var all map[string]map[string]string
		all, err = s.list(ctx)
		s.pages = len(all)/pageSize + 1
		for id, attributes := range all {
			found[id] = sighting{registered: true, attributes: attributes}
		}
	} else {
		for _, id := range ids {
			if found[id], err = s.get(ctx, id); err != nil {
				break
			}
		}
	}
	if report.Code(err) != serviceNotFound {
		return found, err
	}
	for _, id := range ids {
		found[id] = sighting{noService: true}
	}
	return found, nil
}

func (s *service) get(ctx context.Context, id string) (sighting, error) {
	answer, err := s.client.GetInstance(ctx, &discovery.GetInstanceInput{ServiceId: &s.name, InstanceId: &id})
	if report.Code(err) == instanceNotFound {
		return sighting{}, nil
	}
	if err != nil {
		return sighting{}, err
	}
	if answer.Instance == nil {
		return sighting{}, emptyAnswer("GetInstance")
	}
	return sighting{registered: true, attributes: answer.Instance.Attributes}, nil
}

func (s *service) list(ctx context.Context) (map[string]map[string]string, error) {
	pages := discovery.NewListInstancesPaginator(s.client, &discovery.ListInstancesInput{
		ServiceId: &s.name, MaxResults: aws.Int32(pageSize),
	})
	return watch.List("servicediscovery:ListInstances", pages,
		func(page *discovery.ListInstancesOutput, into map[string]map[string]string) *string {
			for _, instance := range page.Instances {
				into[aws.ToString(instance.Id)] = instance.Attributes
			}
			return page.NextToken
		}).All(ctx)
}

func (s *service) fetchSettings(ctx context.Context, _ []struct{}) (map[struct{}]*types.Service, error) {
	answer, err := s.client.GetService(ctx, &discovery.GetServiceInput{Id: &s.name})
	if report.Code(err) == serviceNotFound {
		return map[struct{}]*types.Service{}, nil
	}
	if err != nil {
		return nil, err
	}
	if answer.Service == nil {
		return nil, emptyAnswer("GetService")
	}
	return map[struct{}]*types.Service{{}: answer.Service}, nil
}

// emptyAnswer is the error for a success that lacks its result. It must not pass for absence.
func emptyAnswer(action string) *report.Problem {
	return &report.Problem{
		Cause:  "the answer to servicediscovery:" + action + " is empty",
		Advice: "Check any proxy and custom endpoint, then run the command again.",
	}
}

func (s *service) notFound() *report.Obstacle {
	obstacle := report.NotFound("service "+s.name, s.place)
	if s.owner == nil {
		obstacle.Advice += " A service in a namespace that another account shares has to be named by its ARN."
	}
	return obstacle
}

// List returns a service's registrations, ordered by instance ID.
func (r *Registry) List(ctx context.Context, serviceName string) ([]Registration, error) {
	s := r.service(serviceName)
	all, err := s.list(ctx)
	if report.Code(err) == serviceNotFound {
		return nil, s.notFound().Err()
	}
	var registrations []Registration
	for _, id := range slices.Sorted(maps.Keys(all)) {
		join := Join{serviceName, id}
		registrations = append(registrations, Registration{Join: join, Attributes: declared(all[id])})
	}
	return registrations, err
}

// Find returns a registration, or nil once reads have agreed that there is none
// and no listed operation is bringing one. Pending is the operation that the
// stack last saw unfinished.
func (r *Registry) Find(ctx context.Context, join Join, pending string) (*Registration, error) {
	s := r.service(join.Service)
	if pending != "" {
		operation, err := s.operation(ctx, pending)
		if err != nil {
			return nil, err
		}
		if !unfinished(operation) {
			pending = ""
		}
	}
	asked := pending != ""
	return watch.Find(watch.Settle, func(within time.Duration) (*Registration, error) {
		live, err := s.instances.Read(ctx, join.InstanceID, within)
		if err == nil && !live.registered && !live.noService && !asked {
			asked = true
			pending, _ = s.listedOperation(ctx, join.InstanceID)
		}
		if err != nil || (!live.registered && pending == "") {
			return nil, err
		}
		return &Registration{Join: join, Attributes: declared(live.attributes), Pending: pending}, nil
	})
}
