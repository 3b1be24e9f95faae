package awssim

import "slices"

const (
	healthy   = "HEALTHY"
	unhealthy = "UNHEALTHY"
	// unknownHealth is the status without a health check, and for a moment after a registration.
	unknownHealth = "UNKNOWN"
)

// SetHealthy says whether an instance passes its service's health check: for a custom check it is a
// report, and for Route 53 what the endpoint does. Cloud Map shows it after Latencies.HealthCheck.
func (r *Region) SetHealthy(serviceID, instanceID string, passes bool) {
	defer r.sim.enter()()
	s := r.existingService(serviceID)
	s.failing[instanceID] = !passes
	r.checkHealthLater(s, instanceID)
}

// beginHealthCheck gives a new registration its first status. Route 53 counts a
// new check as healthy until it has data, and so does a custom one unless told otherwise.
// Route 53 makes no check for an alias.
func (r *Region) beginHealthCheck(s *service, added *registration) {
	first := healthy
	switch {
	case s.HealthCheck && added.attributes[keyAlias] == "":
		r.checkHealthLater(s, added.id)
	case s.CustomHealthCheck:
		s.failing[added.id] = added.attributes[keyHealth] == unhealthy
		if s.failing[added.id] {
			first = unhealthy
		}
	default:
		s.health.put(added.id, r.sim.now, nil)
		return
	}
	s.health.put(added.id, r.sim.now, &first).visibleAt = r.sim.now.Add(r.sim.options.Latencies.Operation)
}

// checkHealthLater shows an instance's present health, unless that changes back meanwhile.
func (r *Region) checkHealthLater(s *service, instanceID string) {
	failing, found := s.failing[instanceID], healthy
	if failing {
		found = unhealthy
	}
	r.sim.after(r.sim.options.Latencies.HealthCheck, func() {
		if s.failing[instanceID] == failing {
			s.health.update(instanceID, r.sim.now, func(status *string) { *status = found })
		}
	})
}

func (q *request) getInstancesHealthStatus() (document, error) {
	s, err := q.findService(q.params["ServiceId"])
	if err != nil {
		return nil, err
	}
	registrations, result, err := listPage(q, &s.registrations)
	if err != nil {
		return nil, err
	}
	named := q.params.list("Instances")
	for _, id := range named {
		if s.registrations.see(id, q.view) == nil {
			return nil, instanceNotFound(id)
		}
	}
	statuses := map[string]string{}
	for _, found := range registrations {
		if len(named) > 0 && !slices.Contains(named, found.id) {
			continue
		}
		statuses[found.id] = unknownHealth
		if status := s.health.see(found.id, q.view); status != nil {
			statuses[found.id] = *status
		}
	}
	result["Status"] = statuses
	return result, nil
}

func (q *request) updateInstanceCustomHealthStatus() (document, error) {
	s, err := q.findService(q.params["ServiceId"])
	id, status := q.params["InstanceId"], q.params["Status"]
	switch {
	case err != nil:
		return nil, err
	case status != healthy && status != unhealthy:
		return nil, violation("InvalidInput", "status", "satisfy enum value set: [HEALTHY, UNHEALTHY]")
	case s.registrations.get(id) == nil:
		return nil, instanceNotFound(id)
	case !s.CustomHealthCheck:
		return nil, refuse("CustomHealthNotFound", "The service %s has no custom health check.", s.ID)
	}
	s.failing[id] = status == unhealthy
	q.checkHealthLater(s, id)
	return document{}, nil
}
