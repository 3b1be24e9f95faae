package convergence

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// judgedUp runs up, and holds it to every invariant.
func (h *history) judgedUp(declared program, replace []string, mayFail bool) error {
	before := h.joins()
	h.giveUpAdoptedKeys(declared, replace)
	err := h.up(declared, replace...)
	r := h.current.Load()
	h.tell("up, replacing %v:", replace)
	for _, name := range declared.names() {
		h.tell("    %s: %v", name, declared[name])
	}
	h.tell("    error: %v", err)

	if !mayFail {
		assert.NoError(h.t, err, "an update that nothing stood in the way of failed")
	}
	h.assertOthersUntouched(r)
	if !h.drifted {
		r.assertDeclaredJoinsStayed(before)
	}
	r.assertUnmountedFirst()
	r.assertLossesAreTold(before)
	r.assertStopsAreUndoneOrTold()
	h.assertSecretsKept(h.secrets)
	h.stopIfFailed()

	// An Update saves new options without waiting for a detach that the guest holds up, and warns of it.
	savedOnly := strings.Contains(r.warnings(), "The new options are saved")
	h.drifted = h.drifted || savedOnly || h.leftStateBehind(r)
	if err == nil && !h.drifted {
		h.requireCloudIs(declared, h.foreign())
	}
	return err
}

func (h *history) stopIfFailed() {
	if h.t.Failed() {
		h.t.FailNow()
	}
}

// leftStateBehind tells whether a record may be out of date after a run. The engine takes no state from a Delete that
// fails, and a step changes only its own record of a join that has two.
func (h *history) leftStateBehind(r *run) bool {
	return r.err() != nil &&
		(slices.ContainsFunc(r.removals, func(removed removal) bool { return len(h.owners(removed.join)) > 0 }) ||
			slices.ContainsFunc(h.records, func(old *record) bool { return len(h.owners(old.declared.join())) > 1 }))
}

// isObstructed tells whether a join that the program wants is kept out by one that Pulumi may delete only later: at
// the end of the update, after a dependency, or when a worker is free. That is refused by design, and so is the move
// of a command to an instance that does not run.
func (h *history) isObstructed(declared program, createsFirst bool) bool {
	for name, wanted := range declared {
		for _, old := range h.records {
			target := wanted.join().instance
			if old.name == name && wanted.props["commandAfterAttaching"] != nil && old.declared.join().instance != target &&
				(h.cloud.InstanceState(target) != awssim.Running || h.stopsAny(declared)) {
				return true
			}
			if old.awaitsCreate || !wanted.join().excludes(old.declared.join()) {
				continue
			}
			next, stays := declared[old.name]
			mayQueue := next.dependsOn != "" || h.parallel < len(declared)
			if !stays || old.awaitsDelete || createsFirst || old.name != name && mayQueue {
				return true
			}
		}
	}
	return false
}

func (h *history) stopsAny(declared program) bool {
	stops := func(d declaration) bool { return d.props["stopInstanceBeforeDetaching"] == true }
	return slices.ContainsFunc(slices.Collect(maps.Values(declared)), stops) ||
		slices.ContainsFunc(h.records, func(old *record) bool { return stops(old.declared) })
}

// clearOrphans checks that what was started is recorded. A join may lack a record only if its Create was killed, or
// if it was left to an heir that the run did not reach. The user then removes it by hand.
func (h *history) clearOrphans(r *run) {
	if r.err() == nil {
		return
	}
	if r.killed.Load() {
		time.Sleep(10 * time.Second)
	}
	foreign := h.foreign()
	for j, state := range h.joins() {
		if foreign[j] != "" || len(h.owners(j)) > 0 {
			continue
		}
		leftToHeir := slices.ContainsFunc(r.steps, func(st *step) bool {
			return st.op == opDelete && st.old.declared.join() == j
		})
		excused := r.declared.declarer(j) != "" && (r.killed.Load() || leftToHeir)
		assert.True(h.t, excused, "a join is not recorded: %v, %s", j, state)
		h.tell("removed by hand: %v", j)
		h.removeOutside(j)
	}
}

func (h *history) assertOthersUntouched(r *run) {
	assert.Subset(h.t, h.joins(), h.neighbours)
	for _, removed := range r.removals {
		assert.False(h.t, removed.join.instance == h.stranger || removed.call.Mentions(h.stranger),
			"detached from a stranger's instance")
	}
}
