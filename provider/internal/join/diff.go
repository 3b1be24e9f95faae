package join

import (
	"context"
	"fmt"
	"slices"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// diff compares the program with the recorded outputs, which say what AWS has.
// Old inputs would show changes where there are none, as after an import.
func (m *middleware) diff(ctx context.Context, req p.DiffRequest) (p.DiffResponse, error) {
	r, err := m.resource(req.Urn)
	if err != nil {
		return p.DiffResponse{}, err
	}
	changes, replace := r.Changes(req.State, req.Inputs)

	// The engine also diffs without a Check: after a refresh, and for the
	// dependents of a replacement. Those inputs are old ones, not the program's.
	fromProgram := m.deployment.get(string(req.Urn)).Declared
	if fromProgram && !req.Inputs.Get("region").IsComputed() {
		moved, err := m.movesRegion(r, req.State, req.Inputs)
		if err != nil {
			return p.DiffResponse{}, m.redactor(r, req.State, req.Inputs).Err(err)
		}
		if moved {
			changes["region"], replace = p.PropertyDiff{Kind: p.UpdateReplace}, true
		}
	}

	plan := order.Keep
	if replace {
		plan, err = m.planReplacement(ctx, r, req, fromProgram)
	} else if fromProgram && m.isLost(ctx, r, req) {
		changes[r.Progress] = p.PropertyDiff{Kind: p.Update}
	}
	if err != nil {
		return p.DiffResponse{}, err
	}
	changed := len(changes) > 0
	if fromProgram && !replace {
		m.deployment.update(string(req.Urn), func(c *change) { c.Updates = changed })
	}
	// The SDKs set replaceOnChanges on the identity, and the engine would turn any
	// difference named there into a replacement, even a value that only turns secret.
	for _, in := range r.Bound {
		if in.Role == spec.Identity && changes[in.Name].Kind == p.Update {
			delete(changes, in.Name)
		}
	}
	return p.DiffResponse{HasChanges: changed, DetailedDiff: changes, DeleteBeforeReplace: plan == order.DeleteFirst}, nil
}

// isLost notes that a resource keeps its join, and reports whether a Delete has taken that away all the same,
// or its guest is known to need an update.
func (m *middleware) isLost(ctx context.Context, r *spec.Resource, req p.DiffRequest) bool {
	d, recorded := m.deployment, recordedEnd(r, req.State)
	c := d.update(string(req.Urn), func(c *change) {
		c.mends = d.board.IsAwaited(recorded.End) || d.ledger.IsMarked(recorded.keys[0]+unsettledSuffix)
		c.Plan, c.Updates = order.Keep, true // until the Diff has ended
	})
	_ = d.declare(c, recorded) // with what the program leaves to AWS; Check has shown that it can be written
	if c.mends {
		return true
	}
	if d.ledger.IsMarked(recorded.keys[0]) {
		// An earlier run began to delete it, and did not finish.
		found, _ := m.preflight(ctx, c, false, m.redactor(r, req.State, req.Inputs))
		return !found.Exists
	}
	// Another resource had the same join, and has moved on before this one was declared.
	return ask(d, c.ID, func(s order.Snapshot, _ *order.Change) bool {
		return slices.ContainsFunc(s.About(recorded.Join), func(other *order.Change) bool {
			return other.Old.Matches(recorded.End) && s.Removed(other)
		})
	})
}

// movesRegion reports whether the inputs name a join in another region. With an
// ID that lives in the recorded region, that can only be a mistake.
func (m *middleware) movesRegion(r *spec.Resource, state, inputs property.Map) (bool, error) {
	recorded := input.Text(state, "region")
	wanted, err := m.regionOf(inputs)
	if err != nil || wanted == recorded {
		return false, err
	}
	for _, in := range r.Bound {
		if in.Regional && in.Effective(state).Equals(in.Effective(inputs)) {
			return false, &report.Problem{
				Cause: fmt.Sprintf("this %s is in region %s, but this run would look for its %s, %s, in %s",
					r.Noun, recorded, in.Name, input.Text(state, in.Name), wanted),
				Advice: fmt.Sprintf("It was left as it is. Set the resource's region, %s:region or AWS_REGION to %s.",
					m.Name, recorded),
			}
		}
	}
	return true, nil
}
