package plan

import (
	"path"
	"slices"
)

// canRun reports whether a unit is of a kind that does work, or has it done.
func canRun(unit string) bool {
	return slices.Contains([]string{".service", ".socket", ".timer", ".path"}, path.Ext(unit))
}

// IsUp reports whether a unit runs, or is on its way there or back.
func (u Unit) IsUp() bool { return !slices.Contains([]string{"", "inactive", "failed"}, u.ActiveState) }

// family returns a unit with its parts. An umbrella such as Debian's postgresql neither waits for its parts to stop,
// nor keeps them from starting.
func (f Facts) family(unit string) []string { return union([]string{unit}, f.Units[unit].Parts...) }

// crew returns a unit with the parts that it starts, all of which have to run.
func (f Facts) crew(unit string) []string {
	return slices.DeleteFunc(f.family(unit), func(member string) bool {
		return member != unit && !slices.Contains(f.Units[unit].Wants, member)
	})
}

// tiedTo returns the units, those that stop with them, and those that would wake any of these.
func (f Facts) tiedTo(units []string) []string {
	tied := slices.DeleteFunc(union(nil, units...), func(unit string) bool { return f.Units[unit].LoadState == "not-found" })
	for i := 0; i < len(tied); i++ {
		for _, other := range slices.Concat(f.Units[tied[i]].Triggers, f.Units[tied[i]].Dependents) {
			if canRun(other) {
				tied = union(tied, other)
			}
		}
	}
	return tied
}

func (f Facts) thatAreUp(units []string) []string {
	return slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return !f.Units[unit].IsUp() })
}

// beside returns the running units that stop with the services, and that their start does not bring back.
// A job that was under way is left out: it is its trigger's to run again.
func (f Facts) beside(services []string) []string {
	var crews []string
	for _, service := range services {
		crews = union(crews, f.crew(service)...)
	}
	return slices.DeleteFunc(f.thatAreUp(f.tiedTo(services)), func(unit string) bool {
		return slices.Contains(crews, unit) || f.Units[unit].Type == "oneshot" && f.Units[unit].ActiveState == "activating"
	})
}

// triggersOf returns the sockets, timers and paths that wake the services or their parts.
func (f Facts) triggersOf(services []string) (triggers []string) {
	for _, service := range services {
		for _, member := range f.family(service) {
			triggers = union(triggers, f.Units[member].Triggers...)
		}
	}
	return triggers
}

// serves reports whether a unit is as it should be. One that has just been started must not have crashed since.
func (f Facts) serves(name string, justStarted bool) bool {
	unit := f.Units[name]
	if unit.IsUp() {
		return unit.SubState != "auto-restart" && unit.ActiveState != "deactivating" && (!justStarted || unit.Restarts == 0)
	}
	endsByItself := unit.Type == "oneshot" && len(unit.Parts) == 0 || len(f.thatAreUp(unit.Triggers)) > 0
	return endsByItself && unit.ActiveState == "inactive"
}

// startSteps starts units in one transaction, in which systemd puts each socket ahead of its service.
func (f Facts) startSteps(about, units []string) []Step {
	// A unit that has failed too often refuses to start until it is reset.
	failed := slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return f.Units[unit].ActiveState != "failed" })
	return append(each(forAll(about, ResetFailed, failed), GoOn), forAll(about, Start, units)...)
}

// startsUnseen reports whether a unit counts as started before its program has done anything.
func (u Unit) startsUnseen() bool { return u.Type == "simple" || u.Type == "exec" || u.Type == "idle" }

// Lacks names the units of a Standing that do not run, and its binds that are not in place.
func (f Facts) Lacks(s Standing) (lacking []string) {
	for _, unit := range s.Units {
		if !f.Units[unit].IsUp() && path.Ext(unit) == ".service" { // a trigger comes back with its service
			lacking = union(lacking, unit)
		}
	}
	for _, bind := range s.Binds {
		if _, isMounted := f.At(bind.Path); !isMounted {
			lacking = union(lacking, "the bind at "+bind.Path)
		}
	}
	return lacking
}
