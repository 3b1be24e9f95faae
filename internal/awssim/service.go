package awssim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The types of namespace.
const (
	HTTPNamespace       = "HTTP"
	PrivateDNSNamespace = "DNS_PRIVATE"
	PublicDNSNamespace  = "DNS_PUBLIC"
)

// AWS's default quotas of instances.
const serviceQuota, namespaceQuota = 1000, 2000

// ServiceSpec describes a Cloud Map service. The zero value is a service in an
// HTTP namespace of its own.
type ServiceSpec struct {
	ID, Name string
	// Records lists the DNS record types: "A", "AAAA", "SRV" or "CNAME".
	Records []string
	// NamespaceType defaults to PrivateDNSNamespace with Records, and HTTPNamespace without.
	NamespaceType string
	// NamespaceID lets several services share a namespace.
	NamespaceID string
	// RoutingPolicy is "MULTIVALUE" (the default) or "WEIGHTED" (the default for CNAME).
	RoutingPolicy string
	// HealthCheck is a Route 53 health check, which needs a port.
	HealthCheck bool
	// CustomHealthCheck is one that the user reports to.
	CustomHealthCheck bool
	// SharedFrom is the account that owns the namespace and shares it with this
	// one. Calls must name the service by ARN, and its operations by OwnerAccount.
	SharedFrom string
	// MaxInstances defaults to AWS's quota of 1,000.
	MaxInstances int
	// MaxNamespaceInstances, for all services of a new namespace together, defaults to AWS's quota of 2,000.
	MaxNamespaceInstances int
}

type namespace struct {
	id, name, kind, owner string
	created               time.Time
	maxInstances          int
}

type service struct {
	ServiceSpec
	owner   string
	created time.Time
	*roster
}

// AddService creates a service and returns its ID.
func (r *Region) AddService(spec ServiceSpec) string {
	defer r.sim.enter()()
	return r.addService(spec).ID
}

func (r *Region) addService(spec ServiceSpec) *service {
	spec.ID = cmp.Or(spec.ID, "srv-"+r.sim.newHex(16))
	spec.Name = cmp.Or(spec.Name, "service-"+digest(spec.ID, 6))
	spec.NamespaceID = cmp.Or(spec.NamespaceID, "ns-"+digest(spec.ID, 16))
	spec.MaxInstances = cmp.Or(spec.MaxInstances, serviceQuota)
	spec.Records = slices.Clone(spec.Records)
	if slices.Contains(spec.Records, "CNAME") {
		spec.RoutingPolicy = cmp.Or(spec.RoutingPolicy, "WEIGHTED")
	}
	if len(spec.Records) > 0 {
		spec.RoutingPolicy = cmp.Or(spec.RoutingPolicy, "MULTIVALUE")
		spec.NamespaceType = cmp.Or(spec.NamespaceType, PrivateDNSNamespace)
	}
	n := r.namespaces.get(spec.NamespaceID)
	if n == nil {
		n = &namespace{
			id: spec.NamespaceID, name: spec.Name + ".local", kind: cmp.Or(spec.NamespaceType, HTTPNamespace),
			owner: cmp.Or(spec.SharedFrom, r.account), created: r.sim.now,
			maxInstances: cmp.Or(spec.MaxNamespaceInstances, namespaceQuota),
		}
		r.namespaces.put(n.id, r.sim.now, n)
	}
	spec.NamespaceType = n.kind
	empty := &roster{inFlight: map[string]string{}, requests: map[creatorRequest]string{}, failing: map[string]bool{}}
	s := &service{spec, n.owner, r.sim.now, empty}
	r.services.put(s.ID, r.sim.now, s)
	return s
}

// ServiceARN returns the ARN of a service.
func (r *Region) ServiceARN(serviceID string) string {
	defer r.sim.enter()()
	s := r.existingService(serviceID)
	return r.cloudMapARN(s.owner, "service", s.ID)
}

// DeleteService removes a service together with its registrations.
func (r *Region) DeleteService(serviceID string) {
	defer r.sim.enter()()
	if id := lastSegment(serviceID); r.services.get(id) != nil {
		r.services.put(id, r.sim.now, nil)
	}
}

func (r *Region) existingService(idOrARN string) *service {
	s := r.services.get(lastSegment(idOrARN))
	if s == nil {
		panic(serviceNotFound(idOrARN))
	}
	return s
}

func serviceNotFound(idOrARN string) error {
	return refuse("ServiceNotFound", "No service exists with the ID %s", idOrARN)
}

func (r *Region) cloudMapARN(owner, resourceType, id string) string {
	return "arn:aws:servicediscovery:" + r.name + ":" + owner + ":" + resourceType + "/" + id
}

// lastSegment returns the ID in an ARN, or the ID itself.
func lastSegment(idOrARN string) string { return idOrARN[strings.LastIndex(idOrARN, "/")+1:] }
