package awssim

const cloudMapPageSize = 100

var cloudMapActions = map[string]rpcAction{
	"RegisterInstance":   (*request).registerInstance,
	"DeregisterInstance": (*request).deregisterInstance,
	"GetInstance":        (*request).getInstance,
	"ListInstances":      (*request).listInstances,

	"GetInstancesHealthStatus":         (*request).getInstancesHealthStatus,
	"UpdateInstanceCustomHealthStatus": (*request).updateInstanceCustomHealthStatus,

	"GetOperation":   (*request).getOperation,
	"ListOperations": (*request).listOperations,

	"GetService":    (*request).getService,
	"CreateService": (*request).createService,
	"DeleteService": (*request).deleteService,

	"GetNamespace":              (*request).getNamespace,
	"CreateHttpNamespace":       func(q *request) (document, error) { return q.createNamespace(HTTPNamespace) },
	"CreatePrivateDnsNamespace": func(q *request) (document, error) { return q.createNamespace(PrivateDNSNamespace) },
	"DeleteNamespace":           (*request).deleteNamespace,
}

// names tells whether a call's ID or ARN reaches a resource: a bare ID
// reaches only what the caller's account owns.
func (q *request) names(idOrARN, owner, resourceType, id string) bool {
	return idOrARN == id && owner == q.account || idOrARN == q.cloudMapARN(owner, resourceType, id)
}

func (q *request) findService(idOrARN string) (*service, error) {
	s := q.services.see(lastSegment(idOrARN), q.view)
	if s == nil || !q.names(idOrARN, s.owner, "service", s.ID) {
		return nil, serviceNotFound(idOrARN)
	}
	return s, nil
}

func (q *request) findNamespace(idOrARN string) (*namespace, error) {
	n := q.namespaces.see(lastSegment(idOrARN), q.view)
	if n == nil || !q.names(idOrARN, n.owner, "namespace", n.id) {
		return nil, refuse("NamespaceNotFound", "No namespace exists with the ID %s", idOrARN)
	}
	return n, nil
}

// listPage returns the page of a table that the call asks for, and the result to add it to.
func listPage[T any](q *request, t *table[T]) ([]*T, document, error) {
	size := q.params.number("MaxResults", cloudMapPageSize)
	if size < 1 || size > cloudMapPageSize {
		return nil, nil, violation("InvalidInput", "maxResults",
			"have value between 1 and %d", cloudMapPageSize)
	}
	from, ok := parseCursor(q.params["NextToken"])
	if !ok {
		return nil, nil, invalidInput("The NextToken is not valid.")
	}
	items, nextToken := page(q, t, t.order, from, size, func(*T) bool { return true })
	result := document{}
	result.optional("NextToken", nextToken)
	return items, result, nil
}

func (d document) optional(name, value string) {
	if value != "" {
		d[name] = value
	}
}
