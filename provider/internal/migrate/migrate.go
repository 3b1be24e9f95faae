// Package migrate lets a resource of pulumi-aws or aws-native become one of ours
// through an alias.
//
// The engine hands such a resource's state to Diff and Update and, under
// --run-program, to Read and Delete. Here it is converted and completed from
// AWS, so that the inner provider sees only its own shape. Moving in is always an
// update: the engine would have the old provider carry out a replacement, which
// would detach what the program still declares.
package migrate

import (
	"context"
	"sync"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// movingInKey marks a state that has our shape, but that no update has finished
// moving in. The engine does not display keys that start with "__".
const movingInKey = "__movingIn"

type migrator struct {
	inner         p.Provider
	defaultRegion func() (string, error)
	// checked holds the URNs that the program has declared.
	checked sync.Map
}

// Wrap returns inner with foreign state converted on its way in. State that
// records no region is looked for in the program's, or else in defaultRegion.
func Wrap(inner p.Provider, defaultRegion func() (string, error)) p.Provider {
	m := &migrator{inner: inner, defaultRegion: defaultRegion}
	outer := inner
	outer.Check, outer.Diff, outer.Read, outer.Update, outer.Delete = m.check, m.diff, m.read, m.update, m.delete
	return outer
}

func (m *migrator) check(ctx context.Context, req p.CheckRequest) (p.CheckResponse, error) {
	m.checked.Store(req.Urn, true)
	return m.inner.Check(ctx, req)
}

func (m *migrator) diff(ctx context.Context, req p.DiffRequest) (resp p.DiffResponse, err error) {
	old := foreignResource(req.Urn, req.ID, req.State, req.OldInputs)
	if old == nil {
		return m.inner.Diff(ctx, req)
	}
	req.OldInputs = old.inputs
	if _, declared := m.checked.Load(req.Urn); !declared {
		// A Diff with no Check follows a refresh, or asks about the dependent of a
		// replacement. Its inputs are the recorded ones.
		req.Inputs = old.convertInputs(req.Inputs)
		if req.State, err = old.state(); err == nil {
			err = old.requireSameJoin(req.State, req.Inputs)
		}
		if err != nil {
			return resp, err
		}
		return m.inner.Diff(ctx, req)
	}

	live, err := m.takeOver(ctx, old, req.Inputs)
	if err != nil {
		return resp, err
	}
	old.warnOfChangedOptions(ctx, live.Properties, req.Inputs)
	req.ID, req.State = live.ID, live.Properties
	resp, err = m.inner.Diff(ctx, req)
	for name, change := range resp.DetailedDiff {
		if change.Kind == p.AddReplace || change.Kind == p.UpdateReplace || change.Kind == p.DeleteReplace {
			return p.DiffResponse{}, &report.Problem{
				Cause:  "cannot move this " + old.noun + " in: the program's " + name + " would replace it",
				Advice: "Nothing was changed. Move it in as it is, and change it in a later update.",
			}
		}
	}
	// Without an update, the engine would keep the foreign state under our type.
	resp.HasChanges = true
	return resp, err
}

func (m *migrator) update(ctx context.Context, req p.UpdateRequest) (p.UpdateResponse, error) {
	old := foreignResource(req.Urn, req.ID, req.State, req.OldInputs)
	if old == nil {
		return m.inner.Update(ctx, req)
	}
	live, err := m.takeOver(ctx, old, req.Inputs)
	if err != nil {
		return p.UpdateResponse{}, err
	}
	// The engine keeps the foreign ID until a refresh. That does no harm, since a join is found by its state.
	req.ID, req.State, req.OldInputs = live.ID, live.Properties, old.inputs
	resp, err := m.inner.Update(ctx, req)
	if resp.PartialState != nil {
		// The engine will keep the foreign inputs beside these outputs.
		resp.Properties = resp.Properties.Set(movingInKey, property.New(true))
	}
	return resp, err
}

func (m *migrator) read(ctx context.Context, req p.ReadRequest) (p.ReadResponse, error) {
	old := foreignResource(req.Urn, req.ID, req.Properties, req.Inputs)
	// An import has no state, and a get passes its arguments as both state and inputs.
	if old == nil || property.New(req.Properties).Equals(property.New(req.Inputs)) {
		return m.inner.Read(ctx, req)
	}
	live, err := m.findAsRecorded(ctx, old)
	if err != nil || live.ID == "" {
		return p.ReadResponse{}, err
	}
	live.Properties = live.Properties.Set(movingInKey, property.New(true))
	return live, nil
}

func (m *migrator) delete(ctx context.Context, req p.DeleteRequest) error {
	old := foreignResource(req.Urn, req.ID, req.Properties, req.OldInputs)
	if old == nil {
		return m.inner.Delete(ctx, req)
	}
	live, err := m.findAsRecorded(ctx, old)
	if err != nil || live.ID == "" {
		return err
	}
	req.ID, req.Properties, req.OldInputs = live.ID, old.withForeignDefaults(live.Properties), old.inputs
	return m.inner.Delete(ctx, req)
}
