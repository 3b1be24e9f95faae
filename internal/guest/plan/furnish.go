package plan

import (
	"maps"
	"slices"
	"strings"
)

// furnish plans a mount's binds and files. Its unit is written ahead of the mount, unless it is that of new options.
func (a *arrival) furnish(w Wanted, disk Disk, unitGoesAhead bool) *Refusal {
	about := []string{w.VolumeID}
	if refusal := a.bind(w); refusal != nil {
		return refusal
	}
	a.clearing = append(a.clearing, each(forAll(about, Nofail, a.neededAtBoot(w.Path)), GoOn)...)

	wanted := a.guardsFor(w.Mount, w.Units())
	wanted[mountFile(w.Path)] = mountText(w.Mount, disk, a.optionsFor(w.Mount, disk.Type))
	wanted[bootFile(w.Path)], wanted[absentFile(w.Path)] = bootText(w.Mount), absentText(w.Mount, disk)
	for _, file := range slices.Sorted(maps.Keys(wanted)) {
		have, exists := a.Files[file]
		switch {
		case have == wanted[file]:
		case exists && a.ownerOf(file) == "":
			return refuse("That file is left as it is. Move it away.", "%s was not written by this provider", file)
		case a.isHarmless(w, file) && a.RootIsFull:
		case a.RootIsFull:
			return refuse("Make room there, or mend it.", "its root disk is full or read-only, so %s cannot be written", file)
		case file == mountFile(w.Path) && !unitGoesAhead:
			a.work = append(a.work, writeStep(about, file, wanted[file]), NewStep(about, Reload))
		default:
			a.files = append(a.files, writeStep(about, file, wanted[file]))
			switch {
			case a.isHarmless(w, file):
			case exists:
				a.Verdicts[w.VolumeID].differs("%s differs", file)
			default:
				a.Verdicts[w.VolumeID].differs("%s is missing", file)
			}
		}
	}
	a.files = append(a.files, forAll(about, Remove, slices.DeleteFunc(slices.Sorted(maps.Keys(a.Files)), func(file string) bool {
		isFormerGuard := isGuard(file) && a.ownerOf(file) != "" && a.valueIn(file, "AssertPathIsMountPoint") == w.Path
		return wanted[file] != "" || a.ownerOf(file) != w.VolumeID && !isFormerGuard
	}))...)
	return nil
}

// isHarmless reports whether a boot with the disk goes as it should, although one of the files is not as wanted.
func (a *arrival) isHarmless(w Wanted, file string) bool {
	starts := append([]string{mountUnit(w.Path)}, w.Units()...)
	return file == absentFile(w.Path) ||
		file == bootFile(w.Path) && a.ownerOf(file) == w.VolumeID && slices.Equal(strings.Fields(a.valueIn(file, "Wants")), starts)
}

// guardsFor returns the files that keep units from starting without a mount and the binds on it.
func (a *arrival) guardsFor(m Mount, units []string) map[string]string {
	needed := []string{m.Path}
	for _, bind := range bindsFrom(a.listed, m.Path, a.paths) {
		needed = union(needed, bind.Path)
	}
	guards := map[string]string{}
	for _, unit := range units {
		for _, member := range a.family(unit) {
			guards[guardFile(member, m.Path)] = guardText(m.VolumeID, needed...)
		}
	}
	return guards
}

// bind puts in place what the host binds from a mount, and what stood on it before.
func (a *arrival) bind(w Wanted) *Refusal {
	about := []string{w.VolumeID}
	var made []Entry
	for _, bind := range bindsFrom(slices.Concat(a.listed, a.Bring.Binds, a.Takes.Binds), w.Path, a.paths) {
		top, isMounted := a.At(bind.Path)
		isReleased := top.VolumeID == w.VolumeID && slices.Contains(a.releasing, w.VolumeID)
		switch {
		case hasPath(made, bind.Path), top.VolumeID == w.VolumeID && !isReleased:
			continue
		case !isMounted, isReleased, isUnder(bind.Path, w.Path) && top.Dead:
		case top.Dead, top.VolumeID == "" && top.Root != "/" && strings.HasSuffix(bind.Source, top.Root):
			// Without the disk, the bind was made from the folder beneath its mount point.
			a.clearing = append(a.clearing, NewStep(about, Unmount, bind.Path, top.Number))
		default:
			return refuse("Unmount it, or take that bind out of /etc/fstab.",
				"%s is mounted at %s, where %s is to be bound", top.Source, bind.Path, bind.Source)
		}
		made = append(made, bind)
		a.Verdicts[w.VolumeID].differs("%s is not bound onto %s", bind.Source, bind.Path)
		a.restarting = union(a.restarting, w.VolumeID)
		a.work = append(a.work, NewStep(about, Bind, w.VolumeID, bind.Source, bind.Path, strings.Join(effective(bind.Options), ",")))
	}
	return nil
}
