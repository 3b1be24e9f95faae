package awssim

import (
	"maps"
	"regexp"
)

// A roster holds the registrations of one service.
type roster struct {
	registrations table[registration]
	size          int
	inFlight      map[string]string // operation IDs by instance ID
	requests      map[creatorRequest]string
	// health is what Cloud Map shows, and failing what the next check will find.
	health  table[string]
	failing map[string]bool
}

// A creatorRequest is the key under which RegisterInstance is idempotent.
type creatorRequest struct{ instanceID, creatorRequestID string }

type registration struct {
	id, creatorRequestID string
	attributes           map[string]string
}

var registrationIDShape = regexp.MustCompile(`^[0-9a-zA-Z_/:.@-]{1,64}$`)

// Registrations returns the attributes of a service's instances, by instance
// ID. Here and in the methods below, a service is named by ID or by ARN.
func (r *Region) Registrations(serviceID string) map[string]map[string]string {
	defer r.sim.enter()()
	all := map[string]map[string]string{}
	if s := r.services.get(lastSegment(serviceID)); s != nil {
		for _, found := range s.registrations.all() {
			all[found.id] = maps.Clone(found.attributes)
		}
	}
	return all
}

// Registration returns the attributes of an instance, or nil if it is not registered.
func (r *Region) Registration(serviceID, instanceID string) map[string]string {
	defer r.sim.enter()()
	if s := r.services.get(lastSegment(serviceID)); s != nil {
		if found := s.registrations.get(instanceID); found != nil {
			return maps.Clone(found.attributes)
		}
	}
	return nil
}

// Register registers an instance, or replaces its attributes.
func (r *Region) Register(serviceID, instanceID string, attributes map[string]string) {
	defer r.sim.enter()()
	s := r.existingService(serviceID)
	wanted, err := r.newRegistration(s, instanceID, attributes)
	must(err)
	r.storeRegistration(s, instanceID, wanted)
}

// BeginRegister submits a registration and returns the operation ID.
func (r *Region) BeginRegister(serviceID, instanceID string, attributes map[string]string) string {
	defer r.sim.enter()()
	id, err := r.register(r.existingService(serviceID), instanceID, attributes, "")
	must(err)
	return id
}

// Deregister removes a registration, if there is one.
func (r *Region) Deregister(serviceID, instanceID string) {
	defer r.sim.enter()()
	if s := r.services.get(lastSegment(serviceID)); s != nil && s.registrations.get(instanceID) != nil {
		r.storeRegistration(s, instanceID, nil)
	}
}

// BeginDeregister submits a deregistration and returns the operation ID.
func (r *Region) BeginDeregister(serviceID, instanceID string) string {
	defer r.sim.enter()()
	id, err := r.deregister(r.existingService(serviceID), instanceID)
	must(err)
	return id
}

func (r *Region) newRegistration(s *service, id string, attributes map[string]string) (*registration, error) {
	if !registrationIDShape.MatchString(id) {
		return nil, violation("InvalidInput", "instanceId",
			"satisfy regular expression pattern: %s", registrationIDShape)
	}
	if err := s.checkAttributes(attributes); err != nil {
		return nil, err
	}
	stored := map[string]string{}
	maps.Copy(stored, attributes)
	if ec2ID, ok := attributes[keyEC2Instance]; ok {
		i := r.instances.get(ec2ID)
		if i == nil || i.State == Terminated {
			return nil, invalidInput("The EC2 instance %s was not found.", ec2ID)
		}
		stored[keyIPv4] = i.PrivateIP
	}
	return &registration{id: id, attributes: stored}, nil
}

func (r *Region) register(
	s *service, id string, attributes map[string]string, creatorRequestID string,
) (operationID string, err error) {
	wanted, err := r.newRegistration(s, id, attributes)
	if err != nil {
		return "", err
	}
	wanted.creatorRequestID = creatorRequestID
	key := creatorRequest{id, creatorRequestID}
	if earlier := s.requests[key]; earlier != "" && creatorRequestID != "" {
		return earlier, nil
	}
	if err := s.checkIdle(id); err != nil {
		return "", err
	}
	if s.registrations.get(id) == nil {
		if err := r.checkQuotas(s); err != nil {
			return "", err
		}
	}
	s.requests[key] = r.submitRegistration(s, id, wanted)
	return s.requests[key], nil
}

// checkQuotas refuses one more instance in a service or a namespace that is full.
func (r *Region) checkQuotas(s *service) error {
	const message = "The %s %s has reached its quota of %d instances."
	if s.size+s.arriving() >= s.MaxInstances {
		return refuse("ResourceLimitExceeded", message, "service", s.ID, s.MaxInstances)
	}
	n, total := r.namespaces.get(s.NamespaceID), 0
	for _, sibling := range r.servicesIn(n) {
		total += sibling.size + sibling.arriving()
	}
	if total >= n.maxInstances {
		return refuse("ResourceLimitExceeded", message, "namespace", n.id, n.maxInstances)
	}
	return nil
}

func (r *Region) deregister(s *service, id string) (operationID string, err error) {
	if err := s.checkIdle(id); err != nil {
		return "", err
	}
	if s.registrations.get(id) == nil {
		return "", instanceNotFound(id)
	}
	return r.submitRegistration(s, id, nil), nil
}

func instanceNotFound(id string) error {
	return refuse("InstanceNotFound", "No instance exists with the ID %s", id)
}

func (s *roster) checkIdle(instanceID string) error {
	if id := s.inFlight[instanceID]; id != "" {
		return &Error{
			Code: "DuplicateRequest", Message: "Another operation on this instance is in progress: " + id,
			DuplicateOperationID: id,
		}
	}
	return nil
}

// arriving counts the new instances whose registration is in flight.
func (s *roster) arriving() (n int) {
	for id := range s.inFlight {
		if s.registrations.get(id) == nil {
			n++
		}
	}
	return n
}

// submitRegistration starts the operation that stores next; nil deregisters.
func (r *Region) submitRegistration(s *service, id string, next *registration) (operationID string) {
	kind, operationType := Registered, "REGISTER_INSTANCE"
	if next == nil {
		kind, operationType = Deregistered, "DEREGISTER_INSTANCE"
	}
	began := r.sim.now
	op := operation{
		kind: operationType, owner: s.owner, namespaceID: s.NamespaceID,
		targets: map[string]string{"SERVICE": s.ID, "INSTANCE": id},
	}
	s.inFlight[id] = r.submit(op, r.latency(kind, s.ID, id), func(succeeded bool) {
		delete(s.inFlight, id)
		if succeeded {
			r.storeRegistration(s, id, next)
			r.finished(kind, s.ID, id, began)
		}
	})
	return s.inFlight[id]
}

func (r *Region) storeRegistration(s *service, id string, next *registration) {
	if s.registrations.rows[id] == nil {
		s.registrations.put(id, s.created, nil) // so that a stale read can miss it
	}
	if s.registrations.get(id) != nil {
		s.size--
	}
	if next != nil {
		s.size++
		r.beginHealthCheck(s, next)
	}
	s.registrations.put(id, r.sim.now, next)
}
