package convergence

import (
	"slices"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

const (
	opCheck  = "Check"
	opDiff   = "Diff"
	opSame   = "Same"
	opCreate = "Create"
	opRead   = "Read"
	opUpdate = "Update"
	opDelete = "Delete"
)

// A step is one thing that the engine does about one resource.
type step struct {
	op, name string
	old      *record
	// declared is what the program wants now. Of the Deletes, only a resource's own delete-first has it.
	declared declaration
	inputs   property.Map
	// A Delete may come first in a replacement, also for a dependent of the replaced one, which a Create recreates.
	first, dependent, recreates bool

	start, end time.Time
	err        error
}

// isReplacing tells whether a Delete makes way for its own resource's Create.
func (st *step) isReplacing() bool { return st.first && !st.dependent }

// apply makes a step's RPC, and saves of its result what the engine saves.
func (r *run) apply(st *step) (err error) {
	switch st.op {
	case opRead:
		return r.read(st.old)
	case opDelete:
		return r.delete(st)
	case opCreate:
		err = r.create(st)
	case opUpdate:
		err = r.update(st)
	case opSame:
		r.save(func() { st.old.inputs, st.old.declared, st.old.attempted = st.inputs, st.declared, nil })
	}
	if err == nil {
		r.announceDependents(r.declared.names(), st.name)
	}
	return err
}

func (r *run) create(st *step) error {
	made, err := r.Create(r.ctx, p.CreateRequest{
		Urn: st.declared.urn(st.name), Properties: st.inputs, Timeout: r.stack.timeout,
	})
	if err != nil && made.PartialState == nil {
		return err
	}
	r.save(func() {
		if st.old != nil && st.old.awaitsCreate {
			r.forget(st.old)
		} else if st.old != nil {
			st.old.awaitsDelete = true
		}
		r.stack.records = append(r.stack.records, &record{
			name: st.name, id: made.ID, declared: st.declared, unfinished: isMarked(made.PartialState),
			inputs: st.inputs, outputs: withSecretsOf(st.inputs, made.Properties),
		})
	})
	return err
}

// isMarked reports whether the engine will update a resource even if its Diff finds nothing.
func isMarked(partial *p.InitializationFailed) bool {
	return partial != nil && len(partial.Reasons) > 0
}

// update keeps the old inputs, beside the new outputs, after a partial failure.
func (r *run) update(st *step) error {
	old := st.old
	updated, err := r.Update(r.ctx, p.UpdateRequest{
		Urn: st.declared.urn(st.name), ID: old.id, State: old.outputs, OldInputs: old.inputs, Inputs: st.inputs,
		Timeout: r.stack.timeout,
	})
	if err != nil && updated.PartialState == nil {
		return err
	}
	r.save(func() {
		old.outputs, old.unfinished = withSecretsOf(st.inputs, updated.Properties), isMarked(updated.PartialState)
		if err != nil {
			old.attempted = append(old.attempted, st.declared)
		} else {
			old.inputs, old.declared, old.attempted = st.inputs, st.declared, nil
		}
	})
	return err
}

func (r *run) delete(st *step) error {
	old := st.old
	if !old.awaitsCreate {
		request := p.DeleteRequest{
			Urn: old.declared.urn(old.name), ID: old.id, Properties: old.outputs, OldInputs: old.inputs,
			Timeout: r.stack.timeout,
		}
		err := r.Delete(r.ctx, request)
		for retry := 0; err != nil && retry < r.stack.retries; retry++ {
			err = r.Delete(r.ctx, request)
		}
		if err != nil {
			return err
		}
	}
	r.save(func() {
		if st.first {
			old.awaitsCreate = true
		} else {
			r.forget(old)
		}
	})
	return nil
}

// read erases the mark of an unfinished step, and diffs the new state against the old inputs for the display.
func (r *run) read(old *record) error {
	urn := old.declared.urn(old.name)
	live, err := r.Read(r.ctx, p.ReadRequest{Urn: urn, ID: old.id, Properties: old.outputs, Inputs: old.inputs})
	if err != nil {
		return err
	}
	if live.ID == "" {
		r.save(func() { r.forget(old) })
		return nil
	}
	if _, err := r.Diff(r.ctx, p.DiffRequest{
		Urn: urn, ID: live.ID, State: live.Properties, OldInputs: live.Inputs, Inputs: old.inputs,
	}); err != nil {
		return err
	}
	r.save(func() {
		old.id, old.inputs, old.unfinished = live.ID, live.Inputs, false
		old.outputs = withSecretsOf(live.Inputs, live.Properties)
	})
	return nil
}

func (r *run) forget(old *record) {
	r.stack.records = slices.DeleteFunc(r.stack.records, func(other *record) bool { return other == old })
}

// withSecretsOf is all that the engine does for secrets: an output is one if the input of its name is one as a whole.
func withSecretsOf(inputs, outputs property.Map) property.Map {
	for name, output := range outputs.All {
		if inputs.Get(name).Secret() {
			outputs = outputs.Set(name, output.WithSecret(true))
		}
	}
	return outputs
}
