package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Leaving is a volume that is to be unmounted for its detach.
type Leaving struct {
	// Mount has only the VolumeID for an attachment without one.
	Mount
	// Anyway says that a stop or force follows a refusal, so it keeps no other disk from leaving.
	Anyway bool
}

// A Departure plans the release of the disks that leave a host together: all of them, or none.
// The facts may be empty, as they are for disks without a mount.
type Departure struct {
	Facts   Facts
	Leaving []Leaving
}

// pathOf and usersOf go by what the guest has too, since the program may have changed since that was set up.
func (d Departure) pathOf(l Leaving) string { return cmp.Or(d.Facts.PathOf(l.VolumeID), l.Path) }

func (d Departure) usersOf(leaving []Leaving) (units []string) {
	for _, l := range leaving {
		units = union(units, slices.Concat(l.Units(), d.Facts.guardedBy(l.VolumeID))...)
	}
	return units
}

func volumesOf(leaving []Leaving) (ids []string) {
	for _, l := range leaving {
		ids = append(ids, l.VolumeID)
	}
	return ids
}

// Refuse returns what the facts show to be in the way, before anything stops.
func (d Departure) Refuse() *Refusal {
	for _, l := range d.Leaving {
		for _, inner := range d.Facts.Mounts {
			isOurs := inner.VolumeID != "" && d.Facts.PathOf(inner.VolumeID) == inner.Path
			if isOurs && !l.Anyway && d.Facts.Has(l.VolumeID, d.pathOf(l)) && isUnder(inner.Path, d.pathOf(l)) &&
				!slices.Contains(volumesOf(d.Leaving), inner.VolumeID) {
				return refuse("Move or remove both in one update, with a --parallel that has room for both, and let "+
					"neither depend on the other.", "%s is mounted inside %s, and is not leaving", inner.VolumeID, l.VolumeID).mayPass()
			}
		}
	}
	return nil
}

// Plan returns the steps that stop the services, unmount the disks and prove them free.
func (d Departure) Plan() (p Plan) {
	all, users := volumesOf(d.Leaving), d.usersOf(d.Leaving)
	strict := slices.DeleteFunc(slices.Clone(d.Leaving), func(l Leaving) bool { return l.Anyway })
	onFailure := Undo
	if len(strict) == 0 {
		onFailure = GoOn
	}
	p.Steps = each(forAll(all, Stop, d.Facts.tiedTo(users)), onFailure)
	if len(users) == 0 {
		// With nothing stopped there is no hurry, and what is known to hold a disk is found before any is touched.
		p.Steps = each(forAll(volumesOf(strict), CheckFree, volumesOf(strict)), Undo)
	}

	innerFirst := slices.SortedStableFunc(slices.Values(d.Leaving), func(a, b Leaving) int {
		return cmp.Compare(strings.Count(d.pathOf(b), "/"), strings.Count(d.pathOf(a), "/"))
	})
	for _, l := range innerFirst {
		switch last := len(p.Steps) - 1; {
		case l.Anyway:
			p.Steps = append(p.Steps, NewStep([]string{l.VolumeID}, Release, l.VolumeID).Or(GoOn))
		case last >= 0 && p.Steps[last].Verb == Release && p.Steps[last].OnFailure == Undo:
			together := union(p.Steps[last].Args, l.VolumeID)
			p.Steps[last] = NewStep(together, Release, together...).Or(Undo)
		default:
			p.Steps = append(p.Steps, NewStep([]string{l.VolumeID}, Release, l.VolumeID).Or(Undo))
		}
		p.Takes.Binds = append(p.Takes.Binds, d.Facts.unlisted(d.Facts.bindsOn(l.VolumeID, d.pathOf(l)))...)
	}
	if removal := d.removal(d.Leaving); len(removal) > 0 {
		// A reload is the slowest thing that we do. The disks are hidden, so their units can do nothing until then.
		p.Steps = append(p.Steps, removal[0].Or(GoOn), NewStep(all, ReloadLater).Or(GoOn))
	}
	p.Undo, p.Takes.Units = d.PutBack(all), d.Facts.beside(users)
	return p
}

// removal leaves the guards, which keep the services from starting on empty folders.
func (d Departure) removal(leaving []Leaving) []Step {
	var files []string
	for _, l := range leaving {
		files = append(files, slices.DeleteFunc(d.Facts.filesOf(l.VolumeID), isGuard)...)
	}
	return forAll(volumesOf(leaving), Remove, files)
}

// PutBack returns the steps that undo the release for the volumes that stay after all. A service runs again only if
// none of its disks has left.
func (d Departure) PutBack(volumeIDs []string) []Step {
	var staying, gone []Leaving
	for _, l := range d.Leaving {
		if slices.Contains(volumeIDs, l.VolumeID) {
			staying = append(staying, l)
		} else {
			gone = append(gone, l)
		}
	}
	if len(staying) == 0 {
		return nil
	}
	ids, barred := volumesOf(staying), d.Facts.tiedTo(d.usersOf(gone))
	resuming := slices.DeleteFunc(d.Facts.tiedTo(d.usersOf(staying)), func(unit string) bool {
		state, seen := d.Facts.Units[unit]
		return slices.Contains(barred, unit) || seen && !state.IsUp()
	})
	return each(slices.Concat(d.Facts.Restore(d.removal(staying)),
		forAll(ids, PutBack, append([]string{ThisJob}, ids...)), forAll(ids, Start, resuming)), GoOn)
}

// Losses says what a release takes down and nothing brings back. Triggers go with their services, unless those are
// not started elsewhere.
func (d Departure) Losses(servicesMove bool) (losses []string) {
	takes, users := d.Plan().Takes, d.usersOf(d.Leaving)
	units := slices.DeleteFunc(takes.Units, func(unit string) bool {
		return servicesMove && slices.Contains(d.Facts.triggersOf(users), unit)
	})
	if len(units) > 0 {
		losses = append(losses, strings.Join(units, ", ")+" stopped with the service, and nothing here starts that again; "+
			"list in mount.services what is to follow the volume")
	}
	for _, bind := range takes.Binds {
		losses = append(losses, fmt.Sprintf("the bind of %s onto %s is unmounted; list it in /etc/fstab to have it "+
			"back with the volume", bind.Source, bind.Path))
	}
	return losses
}

var (
	unitOfHolder = regexp.MustCompile(`^process .* \(PID \d+\) of unit (\S+) has `)
	// Docker's containers run in units of their own, and end when it stops.
	docker = regexp.MustCompile(`of unit (docker-\w+\.scope|containerd\.service) has |^(overlay|shm|tmpfs|nsfs) is mounted inside it`)
)

// Outsiders returns those of a look's holders that the stop of the services will not end.
func (d Departure) Outsiders(holders []string) []string {
	stopping := d.Facts.tiedTo(d.usersOf(d.Leaving))
	return slices.DeleteFunc(slices.Clone(holders), func(holder string) bool {
		unit := unitOfHolder.FindStringSubmatch(holder)
		return unit != nil && slices.Contains(stopping, unit[1]) ||
			slices.Contains(stopping, "docker.service") && docker.MatchString(holder)
	})
}
