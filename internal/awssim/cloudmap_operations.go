package awssim

import (
	"cmp"
	"slices"
	"strconv"
)

func (q *request) getOperation() (document, error) {
	op := q.operations.see(q.params["OperationId"], q.view)
	if op == nil || op.owner != cmp.Or(q.params["OwnerAccount"], q.account) {
		return nil, refuse("OperationNotFound", "No operation exists with the ID %s", q.params["OperationId"])
	}
	skew := q.sim.options.ClockSkew
	described := document{
		"Id": op.id, "OwnerAccount": op.owner, "Type": op.kind, "Status": op.status, "Targets": op.targets,
		"CreateDate": timestamp(op.created.Add(skew)), "UpdateDate": timestamp(op.updated.Add(skew)),
	}
	described.optional("ErrorCode", op.failure.code)
	described.optional("ErrorMessage", op.failure.message)
	return document{"Operation": described}, nil
}

// listOperations filters each page after cutting it, so a page can be empty and not the last.
func (q *request) listOperations() (document, error) {
	operations, result, err := listPage(q, &q.operations)
	if err != nil {
		return nil, err
	}
	for _, p := range q.params.structs("Filters") {
		matches, err := operationFilter(p["Name"], cmp.Or(p["Condition"], "EQ"), p.list("Values"))
		if err != nil {
			return nil, err
		}
		operations = slices.DeleteFunc(operations, func(op *operation) bool { return !matches(op) })
	}
	summaries := []document{}
	for _, op := range operations {
		// Operations in a shared namespace belong to its owner, and this call takes no OwnerAccount.
		if op.owner == q.account {
			summaries = append(summaries, document{"Id": op.id, "Status": op.status})
		}
	}
	result["Operations"] = summaries
	return result, nil
}

func operationFilter(name, condition string, values []string) (func(*operation) bool, error) {
	single := condition == "EQ" && len(values) == 1
	several := single || condition == "IN" && len(values) > 0
	switch {
	case name == "NAMESPACE_ID" && single:
		return func(op *operation) bool { return op.namespaceID == lastSegment(values[0]) }, nil
	case name == "SERVICE_ID" && single:
		return func(op *operation) bool { return op.targets["SERVICE"] == lastSegment(values[0]) }, nil
	case name == "STATUS" && several:
		return func(op *operation) bool { return slices.Contains(values, op.status) }, nil
	case name == "TYPE" && several:
		return func(op *operation) bool { return slices.Contains(values, op.kind) }, nil
	case name == "UPDATE_DATE" && condition == "BETWEEN" && len(values) == 2:
		from, badFrom := strconv.ParseFloat(values[0], 64)
		to, badTo := strconv.ParseFloat(values[1], 64)
		if badFrom == nil && badTo == nil {
			return func(op *operation) bool {
				at := timestamp(op.updated).seconds()
				return from <= at && at <= to
			}, nil
		}
	}
	return nil, invalidInput("The filter %s is not valid with the condition %s and these values.", name, condition)
}
