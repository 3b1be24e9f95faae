package join

import (
	"cmp"
	"context"
	"fmt"

	p "github.com/pulumi/pulumi-go-provider"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// check normalizes a resource's inputs, and notes that the program declares their join.
func (m *middleware) check(ctx context.Context, req p.CheckRequest) (p.CheckResponse, error) {
	r, err := m.resource(req.Urn)
	if err != nil {
		return p.CheckResponse{}, err
	}
	inputs, failures := input.NormalizeAll(r.Fields(), req.Inputs)
	if len(failures) > 0 {
		return r.Refuse(req.Inputs, failures...), nil
	}

	region := ""
	if !inputs.Get("region").IsComputed() {
		if region, err = m.regionOf(inputs); err != nil {
			return p.CheckResponse{}, m.redactor(r).Err(err)
		}
	}
	if err := m.Cloud.CheckEnvironment(ctx, region); err != nil {
		return p.CheckResponse{}, m.redactor(r).Err(err)
	}
	if r.CrossCheck != nil {
		if failure := r.CrossCheck(input.Plain(inputs), region); failure != nil {
			return r.Refuse(req.Inputs, *failure), nil
		}
	}
	c := m.changeTo(r, req.Urn, inputs, func(c *change) {
		c.Declared, c.logger = true, p.GetLogger(context.WithoutCancel(ctx))
	})
	if err := cmp.Or(m.deployment.declare(c, c.next), ledger.Serve(m.deployment.ledger, m.takeOver)); err != nil {
		return p.CheckResponse{}, err
	}
	if failure := m.deployment.contradiction(c); failure != nil {
		return r.Refuse(req.Inputs, *failure), nil
	}
	m.deployment.warnBlocked(c)
	return p.CheckResponse{Inputs: inputs}, nil
}

// declare tells the Deletes of all processes that the program wants a join.
func (d *deployment) declare(c change, join end) error {
	return d.ledger.Put(declaresNote+string(c.urn), join.keys[0])
}

// contradiction refuses a second declaration of one join with other contents, since each would undo the other.
func (d *deployment) contradiction(c change) *p.CheckFailure {
	for _, in := range c.resource.Bound {
		own := in.Effective(c.next.properties)
		if !in.ReplacesAll || own.HasComputed() || !c.resource.IsKnown(c.next.properties) {
			continue
		}
		for _, rival := range d.about(func(other *change) bool {
			theirs := in.Effective(other.next.properties)
			return other.Declared && other.New.Matches(c.New) && !theirs.HasComputed() && !theirs.Equals(own)
		}, c.New.Join) {
			return &p.CheckFailure{Property: in.Name, Reason: fmt.Sprintf(
				"%s differs between %q and %q, which declare the same %s; remove one, or give it another identity",
				in.Name, c.Name, rival.Name, c.resource.Noun)}
		}
	}
	return nil
}
