package convergence

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// requireCloudIs checks that the cloud holds the program and the foreign joins,
// and nothing else, both now and when all that is under way has ended.
func (s *stack) requireCloudIs(declared program, foreign joins) {
	s.t.Helper()
	want := joins{}
	maps.Copy(want, foreign)
	for _, d := range declared {
		j := d.join()
		if want[j] = awssim.Attached; d.kind == registrationType {
			want[j] = d.text("attributes")
		}
		if setting, managed := d.props["deleteOnTermination"]; managed && d.kind == volumeType {
			require.Equal(s.t, setting, s.cloud.VolumeAttachment(j.device, j.instance).DeleteOnTermination)
		} else if managed {
			require.Equal(s.t, setting, s.cloud.InterfaceAttachment(j.device).DeleteOnTermination)
		}
	}
	require.Equal(s.t, want, s.joins(), "the cloud differs from the program")
	time.Sleep(time.Minute)
	require.Equal(s.t, want, s.joins(), "something was still under way")
	require.Len(s.t, s.records, len(declared))
}

// requireMounted checks that every mount and commandAfterAttaching has done its work.
func (s *stack) requireMounted(declared program) {
	s.t.Helper()
	for _, d := range declared {
		if j := d.join(); d.props["commandAfterAttaching"] == mountCommand || d.props["mount"] != nil {
			require.True(s.t, s.cloud.Mounted(j.device, j.instance), "not mounted: %v", j)
		}
	}
}

// requireSettled checks that neither a refresh nor another up finds anything to do.
func (s *stack) requireSettled(declared program) {
	s.t.Helper()
	require.NoError(s.t, s.refresh())
	calls := len(s.sim.Calls())
	require.NoError(s.t, s.up(declared))
	require.Empty(s.t, s.sim.Calls()[calls:])
}

// requireNoHarm checks the calls that cannot be undone. Consented says whether forceDetach was ever true.
func (s *stack) requireNoHarm(consented bool) {
	s.t.Helper()
	for _, forced := range s.cloud.ForcedDetaches() {
		if forced.State != awssim.Attaching {
			require.GreaterOrEqual(s.t, forced.Waited, grace, "forced early: %+v", forced)
		}
		require.False(s.t, forced.Mounted && !consented, "a mounted volume was forced off: %+v", forced)
	}
	// The history itself also starts instances, with no call.
	require.Empty(s.t, where(s.cloud.EarlyStarts(), func(start awssim.EarlyStart) bool {
		return slices.ContainsFunc(s.sim.Calls("StartInstances"), func(call awssim.Call) bool {
			return !start.At.Before(call.Start) && !start.At.After(call.End)
		})
	}), "started during a detach")
	for _, r := range s.runs {
		r.assertUnmountedFirst()
	}
}

// removals returns those of every run so far.
func (s *stack) removals() (all []removal) {
	for _, r := range s.runs {
		all = append(all, r.removals...)
	}
	return all
}

// assertDeclaredJoinsStayed checks that the run took away no join that was whole before it and that its program
// declares. No provider can keep a join whose heir is hidden from it, or that the engine deletes as a dependent.
func (r *run) assertDeclaredJoinsStayed(before joins) {
	for _, removed := range r.removals {
		heir := r.declared.declarer(removed.join)
		asDependent := slices.ContainsFunc(removed.deletes, func(st *step) bool { return st.dependent })
		if heir != "" && before.whole(removed.join) && !removed.hidden && !asDependent {
			assert.Fail(r.stack.t, "a join that is still declared was detached", "%v, of %s", removed.join, heir)
			return
		}
	}
}

// assertUnmountedFirst checks that no mounted volume was detached unless the program waived the unmount.
func (r *run) assertUnmountedFirst() {
	for _, removed := range where(r.removals, func(removed removal) bool { return removed.mounted }) {
		excused := slices.ContainsFunc(removed.options, func(d declaration) bool {
			asks := d.props["unmountBeforeDetaching"] != false || d.props["stopInstanceBeforeDetaching"] == true
			return !asks || d.props["forceDetach"] == true
		})
		assert.True(r.stack.t, excused, "a mounted volume was detached: %v", removed.join)
	}
}

// assertLossesAreTold checks that a failed replacement leaves the old join, or says that it is gone or going.
func (r *run) assertLossesAreTold(before joins) {
	now := r.stack.joins()
	for _, st := range r.steps {
		if st.old == nil || r.killed.Load() {
			continue
		}
		old := st.old.declared.join()
		if old.kind == registrationType || !before.whole(old) || now.whole(old) {
			continue
		}
		told := func(words string) bool { return strings.Contains(st.err.Error(), words) }
		switch replaced := r.stack.record(st.name) != st.old; {
		case replaced:
		case st.op == opCreate && st.old.awaitsCreate && !now.uses(old.device):
			assert.True(r.stack.t, told("attached nowhere"), "a failed attach does not say what is gone: %v", old)
		case st.isReplacing() && st.err != nil && r.detached(st):
			assert.True(r.stack.t, told("still pending in AWS") || told("attached nowhere"),
				"a failed detach does not say that it goes on: %v", old)
		case st.isReplacing() && st.err == nil && r.detached(st) && !r.cancelled.Load():
			assert.True(r.stack.t, r.began(opCreate, st.name), "another failure cut a replacement in two: %v", old)
		}
	}
}

// detached tells whether AWS accepted every detach of a Delete, and there was one. After a call that went wrong, the
// error may be about that call.
func (r *run) detached(deletion *step) bool {
	sent := where(r.writes(), func(call awssim.Call) bool {
		return slices.ContainsFunc(r.removals, func(removed removal) bool {
			return removed.call.Number == call.Number && slices.Equal(removed.deletes, []*step{deletion})
		})
	})
	return len(sent) > 0 && !slices.ContainsFunc(sent, func(call awssim.Call) bool {
		return !call.Applied || call.Lost && call.End.Before(deletion.end)
	})
}

func (r *run) began(op, name string) bool {
	return slices.ContainsFunc(r.steps, func(st *step) bool { return st.op == op && st.name == name })
}

// assertUntouched checks that a resource's own replacement neither detached its join nor stopped its instance.
func (r *run) assertUntouched(name string) {
	for _, removed := range r.removals {
		if len(removed.deletes) == 1 && removed.deletes[0].name == name && removed.deletes[0].isReplacing() {
			assert.Fail(r.stack.t, "a join was given up for a target that could not take it", "%v", removed.join)
			return
		}
	}
}

// assertStopsAreUndoneOrTold is for programs whose every stop comes with a start.
func (r *run) assertStopsAreUndoneOrTold() {
	for _, call := range r.writes() {
		instance := call.Params["InstanceId.1"]
		state := r.stack.cloud.InstanceState(instance)
		if call.Action != "StopInstances" || !call.Applied || state == awssim.Running || r.killed.Load() {
			continue
		}
		// A run that succeeds has an excuse only in a deadline that ends before the start.
		told := "start-instances --instance-ids " + instance
		if r.err() == nil {
			told = instance + " stays stopped, since it could not be started again: the run was cancelled or timed out"
		}
		assert.True(r.stack.t, state == awssim.Pending || strings.Contains(r.warnings(), told),
			"an instance was left stopped: %s is %s", instance, state)
	}
}

// assertSecretsKept checks that none of the texts is in plain state, or in what the latest run said.
func (s *stack) assertSecretsKept(secrets []string) {
	var state []string
	for _, r := range s.records {
		state = slices.Concat(state, []string{r.id}, plainTexts(r.inputs), plainTexts(r.outputs))
	}
	latest := s.current.Load()
	said := []string{latest.warnings()}
	for _, m := range latest.messages {
		said = append(said, m.text)
	}
	for _, text := range secrets {
		reveals := func(plain string) bool { return strings.Contains(plain, text) }
		assert.Empty(s.t, where(state, reveals), "a secret is in plain state")
		assert.Empty(s.t, where(said, reveals), "a secret is in a message")
	}
}

// plainTexts returns the keys and strings that the state file shows unencrypted.
func plainTexts(values property.Map) (texts []string) {
	for key, value := range values.All {
		switch texts = append(texts, key); {
		case value.Secret():
		case value.IsString():
			texts = append(texts, value.AsString())
		case value.IsMap():
			texts = append(texts, plainTexts(value.AsMap())...)
		case value.IsArray():
			for _, item := range value.AsArray().All {
				texts = append(texts, plainTexts(property.NewMap(map[string]property.Value{key: item}))...)
			}
		}
	}
	return texts
}
