package plan

import (
	"maps"
	"slices"
)

// A progress says whether a disk is at its path once a plan's steps have run.
type progress int

const (
	there    progress = iota
	nextPlan          // it is this request's, and takes another look
	coming            // it is another request's
	missing
)

func (a *arrival) progressOf(m Mount) progress {
	if verdict, isOurs := a.Verdicts[m.VolumeID]; isOurs {
		switch {
		case slices.Contains(a.placed, m.VolumeID):
			return there
		case verdict.Refusal != nil:
			return missing
		case verdict.Outer != "":
			return coming
		}
		return nextPlan
	}
	fate := Stays
	if i := slices.IndexFunc(a.Others, func(other Other) bool { return other.VolumeID == m.VolumeID }); i >= 0 {
		fate = a.Others[i].Fate
	}
	switch {
	case fate == MayBeReplaced:
		return coming
	case a.Has(m.VolumeID, m.Path):
		return there
	case fate == Coming:
		return coming
	}
	return missing
}

// Strangers returns the disks that the guest's guards ask for beside the request's, and of which that says nothing.
func (f Facts) Strangers(request Request) []Mount {
	return slices.DeleteFunc(f.Guarded(), func(guarded Mount) bool {
		isIt := func(m Mount) bool { return m.VolumeID == guarded.VolumeID || m.Path == guarded.Path }
		return !slices.ContainsFunc(request.Mounts, func(w Wanted) bool { return f.withParts(w.Mount).SharesService(guarded) }) ||
			slices.ContainsFunc(request.Mounts, func(w Wanted) bool { return isIt(w.Mount) }) ||
			slices.ContainsFunc(request.Others, func(other Other) bool { return isIt(other.Mount) })
	})
}

func (f Facts) withParts(m Mount) Mount {
	var all []string
	for _, unit := range m.Units() {
		all = union(all, f.family(unit)...)
	}
	m.Services = all
	return m
}

// A service is a listed unit, with the wanted mounts that list it.
type service struct {
	name    string
	volumes []string
	// wasStarted is set if an earlier plan has started it.
	wasStarted bool
}

func (a *arrival) services() (all []*service) {
	for _, w := range a.Request.Mounts {
		for _, name := range w.Units() {
			if !slices.Contains(a.placed, w.VolumeID) {
				continue
			}
			i := slices.IndexFunc(all, func(s *service) bool { return s.name == name })
			if i < 0 {
				i, all = len(all), append(all, &service{name: name})
			}
			all[i].volumes, all[i].wasStarted = append(all[i].volumes, w.VolumeID), all[i].wasStarted || w.Started
		}
	}
	return all
}

// planServices returns the units to stop, and the steps that start each service which has all of its disks.
func (a *arrival) planServices() (stopping []string, steps []Step) {
	var users []string
	for _, w := range a.Request.Mounts {
		if slices.Contains(a.restarting, w.VolumeID) {
			users = union(users, slices.Concat(w.Units(), a.guardedBy(w.VolumeID))...)
		}
	}
	stopping, a.Takes.Units = a.tiedTo(users), a.beside(users)

	needs := slices.Concat(a.everyMount(), a.Strangers(a.Request))
	var starting, about []string
	for _, s := range a.services() {
		a.guardOthers(s)
		down := slices.DeleteFunc(a.crew(s.name), func(unit string) bool { return a.serves(unit, s.wasStarted) })
		if len(down) == 0 && !slices.Contains(stopping, s.name) {
			continue
		}
		isReady := a.hasDisks(s, needs)
		for _, volumeID := range s.volumes {
			for _, unit := range down {
				if verdict := a.Verdicts[volumeID]; isReady {
					verdict.Differences = append(verdict.Differences, Difference{Text: unit + " is not running", Unit: unit})
				}
			}
		}
		if isReady {
			starting, about = union(starting, s.name), union(about, s.volumes...)
			starting = union(starting, down...)
		}
	}
	steps = a.startSteps(about, union(starting, a.followers(starting)...))
	if slices.ContainsFunc(starting, func(unit string) bool { return a.Units[unit].startsUnseen() }) {
		steps = append(steps, NewStep(about, Linger))
	}
	return stopping, steps
}

// followers returns what starts with the services: the triggers that are enabled, and what has stopped with them.
// systemd forgets the ties of a unit that is stopped, so only one that is tied to another service is left out.
func (a *arrival) followers(services []string) []string {
	if len(services) == 0 {
		return nil
	}
	var listed []string
	for _, m := range a.everyMount() {
		listed = union(listed, m.Units()...)
	}
	ours, anyones := a.tiedTo(services), a.tiedTo(listed)
	stopped := slices.DeleteFunc(slices.Concat(a.Bring.Units, a.Takes.Units), func(unit string) bool {
		return a.Units[unit].LoadState != "loaded" || slices.Contains(anyones, unit) && !slices.Contains(ours, unit)
	})
	return union(stopped, slices.DeleteFunc(a.triggersOf(services), func(unit string) bool { return !a.Units[unit].Enabled })...)
}

// hasDisks reports whether a service can start, and tells its volumes why not.
func (a *arrival) hasDisks(s *service, needs []Mount) bool {
	isReady := true
	for _, need := range needs {
		state := a.progressOf(need)
		if state == there || !a.withParts(Mount{Services: []string{s.name}}).SharesService(a.withParts(need)) {
			continue
		}
		isReady = false
		for _, volumeID := range s.volumes {
			switch verdict := a.Verdicts[volumeID]; state {
			case nextPlan:
				verdict.Unfinished = true
			case coming:
				verdict.Waits = union(verdict.Waits, need.VolumeID)
			default:
				verdict.Refusal = refuse("Mend that volume's attachment, or run `pulumi up --refresh`. If the service no longer "+
					"needs it, run `grep -rlZ "+need.VolumeID+" "+UnitFolder+" | xargs -0 rm; systemctl daemon-reload` there.",
					"%s is not started, as it also needs %s, which is not mounted", s.name, need.VolumeID)
				verdict.Refusal.AfterSteps = true
			}
		}
	}
	return isReady
}

// guardOthers gives a service the guards of its disks that are yet to come, and takes away those of retired ones.
func (a *arrival) guardOthers(s *service) {
	for _, other := range a.Others {
		guards := a.guardsFor(other.Mount, []string{s.name})
		for _, file := range slices.Sorted(maps.Keys(guards)) {
			switch owner := a.ownerOf(file); {
			case a.isPlanned(file):
			case other.Fate == Retired && owner == other.VolumeID:
				a.files = append(a.files, NewStep(s.volumes, Remove, file))
			case other.Fate == Coming && owner != other.VolumeID && !a.Has(other.VolumeID, other.Path) &&
				a.withParts(other.Mount).SharesService(a.withParts(Mount{Services: []string{s.name}})) && !a.Has(owner, other.Path):
				a.files = append(a.files, writeStep(s.volumes, file, guards[file]))
			}
		}
	}
}

func (a *arrival) isPlanned(file string) bool {
	return slices.ContainsFunc(a.files, func(step Step) bool { return step.Args[0] == file })
}
