package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// boundToDevices is the first systemd that lets a mount be whose unit names a disk that it does not know.
const boundToDevices = 249

// An arrival gathers the steps for a host's mounts by their phase.
type arrival struct {
	Facts
	Request
	Plan
	// paths has those of all the mounts, and listed the binds that the host asks for.
	paths  []string
	listed []Entry

	// placed has the volumes that are at their paths once the steps have run, and mounting those that the steps mount.
	placed, mounting []string
	// restarting has the volumes whose services must stop, and releasing those that must first be unmounted.
	restarting, releasing []string

	files, clearing, work, late []Step
}

// Arrive plans what makes a guest match the wanted mounts, whatever an earlier run or its administrator has left.
// A mount that is refused gets no steps, and does not hold up one that it has nothing to do with.
func Arrive(facts Facts, request Request) Plan {
	a := &arrival{Facts: facts, Request: request, Plan: Plan{Verdicts: map[string]*Verdict{}}, listed: facts.listedBinds()}
	outerFirst := slices.SortedFunc(slices.Values(request.Mounts), func(a, b Wanted) int { return cmp.Compare(a.Path, b.Path) })
	for _, m := range a.everyMount() {
		a.paths = append(a.paths, m.Path)
	}
	for volumeID := range facts.Disks {
		a.paths = union(a.paths, facts.PathOf(volumeID))
	}
	for _, w := range outerFirst {
		a.Verdicts[w.VolumeID] = &Verdict{}
		// Only the steps of a mount that is not refused count.
		trial := *a
		if a.Verdicts[w.VolumeID].Refusal = trial.add(w); a.Verdicts[w.VolumeID].Refusal == nil {
			*a = trial
		}
	}
	a.assemble()
	return a.Plan
}

func (a *arrival) everyMount() (all []Mount) {
	for _, w := range a.Request.Mounts {
		all = append(all, w.Mount)
	}
	for _, other := range a.Others {
		if other.Fate != Retired {
			all = append(all, other.Mount)
		}
	}
	return slices.DeleteFunc(all, func(m Mount) bool { return m.Path == "" })
}

// add plans one mount.
func (a *arrival) add(w Wanted) *Refusal {
	if w.Path == "" {
		a.files = append(a.files, forAll([]string{w.VolumeID}, Remove, a.filesOf(w.VolumeID))...)
		return nil
	}
	if refusal := cmp.Or(a.RefuseHost(w.Mount)...); refusal != nil {
		return refusal
	}
	disk, seen := a.Disks[w.VolumeID]
	switch {
	case !seen:
		return refuse("Check dmesg on the instance.", "it shows no disk for %s", w.VolumeID)
	case disk.Hidden:
		return refuse("Run `pulumi up`.", "%s is unmounted and hidden, for a detach that did not follow", w.VolumeID)
	case a.Has(w.VolumeID, w.Path):
		return a.keep(w, disk)
	}
	a.Verdicts[w.VolumeID].differs("%s is not mounted at %s", w.VolumeID, w.Path)
	if refusal := cmp.Or(a.refusePlace(w.Mount), a.awaitOuter(w)); refusal != nil || !a.isDue(w) {
		return refusal
	}
	disk, refusal := a.makeMountable(w, disk)
	if refusal != nil || !a.isDue(w) {
		return refusal
	}
	if former := a.PathOf(w.VolumeID); former != "" && a.Has(w.VolumeID, former) {
		refusal = a.release(w, former)
	}
	a.mount(w, disk)
	return cmp.Or(refusal, refuseName(w.VolumeID, disk), a.furnish(w, disk, true))
}

// isDue reports whether nothing has put a volume's mount off to a later plan.
func (a *arrival) isDue(w Wanted) bool {
	return a.Verdicts[w.VolumeID].Outer == "" && !a.Verdicts[w.VolumeID].Unfinished
}

// keep plans a mount that is in place.
func (a *arrival) keep(w Wanted, disk Disk) *Refusal {
	verdict, about := a.Verdicts[w.VolumeID], []string{w.VolumeID}
	mounted, _ := a.At(w.Path)
	disk.Type = mounted.Type
	wanted, former := a.optionsFor(w.Mount, disk.Type), a.inherited(w.Mount, disk.Type)
	if a.ownerOf(mountFile(w.Path)) == w.VolumeID {
		former = splitOptions(a.OptionsOf(w.Path))
	}
	switch {
	case w.FileSystem != "" && w.FileSystem != disk.Type:
		return refuseFormat(w, Disk{Contents: Contents{Type: disk.Type, Usage: "filesystem"}})
	case a.Folders[w.Path].Unreadable, disk.Unreadable:
		return unreadable(w.Path)
	case mounted.hasTurnedReadOnly(wanted, former):
		return refuse(neverRepaired, "the file system at %s is read-only", w.Path)
	}

	lacking, lingering := mounted.unmet(wanted, former)
	met := len(lacking)+len(lingering) == 0
	if !met && !w.Remounted && !a.losesOuter(w) {
		// The unit is written once the options are in force, so that it always says what the mount was made with.
		verdict.Unfinished = true
		options := strings.Join(mounted.remountOptions(wanted, lingering), ",")
		a.work = append(a.work, NewStep(about, Remount, w.VolumeID, strconv.Itoa(disk.Partition), w.Path, options))
	}
	var ignored, kept string
	if w.Remounted {
		ignored, kept = ", which a remount ignores", ", which a remount keeps"
	}
	for _, option := range lacking {
		verdict.differs("%s is mounted without %s%s", w.Path, option, ignored)
	}
	for _, option := range lingering {
		verdict.differs("%s is mounted with %s%s", w.Path, option, kept)
	}
	var refusal *Refusal
	switch {
	case verdict.Unfinished:
		return nil
	case met && !a.losesOuter(w):
		a.placed = union(a.placed, w.VolumeID)
		a.grow(w, disk)
		if disk.Unlabeled && !isReadOnly(wanted) {
			verdict.differs("%s has no SELinux label", w.Path)
			a.work = append(a.work, NewStep(about, Relabel, w.Path))
		}
	default:
		refusal = a.release(w, w.Path)
		a.mount(w, disk)
	}
	return cmp.Or(refusal, refuseName(w.VolumeID, disk), a.furnish(w, disk, met))
}

// losesOuter reports whether a mount lies in another of the request's that is about to be unmounted.
func (a *arrival) losesOuter(w Wanted) bool {
	return slices.ContainsFunc(a.Request.Mounts, func(outer Wanted) bool {
		former := a.PathOf(outer.VolumeID)
		isMoving := outer.Path != "" && outer.Path != former && a.Has(outer.VolumeID, former)
		return isMoving && isUnder(w.Path, former) || slices.Contains(a.releasing, outer.VolumeID) && isUnder(w.Path, outer.Path)
	})
}

// awaitOuter sees to it that a mount is not made beneath one that is yet to come.
func (a *arrival) awaitOuter(w Wanted) *Refusal {
	for _, outer := range a.everyMount() {
		if !isUnder(w.Path, outer.Path) {
			continue
		}
		switch a.progressOf(outer) {
		case nextPlan:
			a.Verdicts[w.VolumeID].Unfinished = true
		case coming:
			a.Verdicts[w.VolumeID].Outer = outer.VolumeID
		case missing:
			return refuse("Mend that attachment.", "%s, which %s lies in, is not mounted", outer.VolumeID, w.Path)
		case there:
		}
	}
	return nil
}

// makeMountable returns the disk as it is when its turn to be mounted comes.
func (a *arrival) makeMountable(w Wanted, disk Disk) (Disk, *Refusal) {
	about, found := []string{w.VolumeID}, disk.FileSystem()
	isUsable := found != "" && cmp.Or(w.FileSystem, found) == found
	if refusal := a.refuseDriver(cmp.Or(w.FileSystem, found)); refusal != nil {
		return disk, refusal
	}
	switch {
	case disk.Expected && found == "":
		a.Verdicts[w.VolumeID].Unfinished = true
	case disk.Expected && isUsable:
		a.clearing = append(a.clearing, NewStep(about, LoadDriver, found))
		a.work = append(a.work, NewStep(about, Expect, w.VolumeID, strconv.Itoa(disk.Partition), found, disk.Link))
	case !isUsable:
		if refusal := refuseFormat(w, disk); refusal != nil {
			return disk, refusal
		}
		if refusal := a.refuseTools(w.Mount); refusal != nil {
			return disk, refusal
		}
		owner, _ := a.ownerFor(w.Owner)
		a.work = append(a.work, NewStep(about, Format, append(
			[]string{w.VolumeID, disk.Findings, w.FileSystem, strconv.Itoa(owner.UID), strconv.Itoa(owner.GID)},
			mkfsArguments(w.Mount, a.Mkfs[w.FileSystem], owner)...)...))
		// On Xen its name comes with its file system.
		disk.Type, a.Verdicts[w.VolumeID].Unfinished = w.FileSystem, disk.Xen
	}
	return disk, nil
}

// release unmounts a volume that has to be mounted again.
func (a *arrival) release(w Wanted, from string) *Refusal {
	for _, inner := range a.Facts.Mounts {
		isWanted := slices.ContainsFunc(a.Request.Mounts, func(other Wanted) bool { return other.VolumeID == inner.VolumeID })
		if inner.VolumeID != "" && !isWanted && isUnder(inner.Path, from) {
			return refuse("Stop what uses that volume and unmount it, run `pulumi refresh`, and run this again.",
				"%s has to be unmounted for this change, but %s is mounted inside it", from, inner.VolumeID)
		}
	}
	a.releasing = union(a.releasing, w.VolumeID)
	for _, bind := range a.unlisted(a.bindsOn(w.VolumeID, from)) {
		if bind.Path != w.Path {
			bind.Source = w.Path + strings.TrimPrefix(bind.Source, from)
			a.Takes.Binds = append(a.Takes.Binds, bind)
		}
	}
	return nil
}

func (a *arrival) mount(w Wanted, disk Disk) {
	about, options := []string{w.VolumeID}, a.optionsFor(w.Mount, disk.Type)
	a.placed, a.mounting = union(a.placed, w.VolumeID), union(a.mounting, w.VolumeID)
	// A service that ran before the mount would go on using the folder beneath it.
	a.restarting = union(a.restarting, w.VolumeID)
	for _, dead := range slices.Backward(a.Facts.Mounts) {
		if dead.Dead && (dead.Path == w.Path || isUnder(dead.Path, w.Path)) {
			a.clearing = append(a.clearing, NewStep(about, Unmount, dead.Path, dead.Number))
		}
	}
	if a.Systemd < boundToDevices {
		a.work = append(a.work, NewStep(about, AwaitDevice, Stem(disk.Link)+".device"))
	}
	step := NewStep(about, MountDisk, w.VolumeID, strconv.Itoa(disk.Partition), w.Path, disk.Type, strings.Join(options, ","))
	if slices.Contains(a.releasing, w.VolumeID) {
		step = step.Or(Undo)
	}
	a.work = append(a.work, step)
	if a.SELinux && !isReadOnly(options) {
		a.work = append(a.work, NewStep(about, Relabel, w.Path))
	}
}

// assemble puts the phases in their order. Files come first: a root disk that takes none stops nothing, and before
// systemd 249 a unit that still names a disk which has left unmounts whatever else is mounted at its path.
func (a *arrival) assemble() {
	stopping, starting := a.planServices()
	var all []string
	for _, step := range a.files {
		all = union(all, step.About...)
	}
	if len(a.files) > 0 || a.ReloadIsDue && len(a.mounting)+len(starting) > 0 {
		a.files = append(a.files, NewStep(union(all, a.placed...), Reload))
	}
	stop, release := forAll(a.restarting, Stop, stopping), forAll(a.releasing, Release, a.releasing)
	if len(release) > 0 {
		stop, release = each(stop, Undo), each(release, Undo)
		a.Undo = each(slices.Concat(a.Restore(a.files), forAll(a.releasing, PutBack, append([]string{ThisJob}, a.releasing...)),
			a.startSteps(a.releasing, a.thatAreUp(stopping))), GoOn)
	}
	a.Ahead, a.Steps = slices.Concat(a.files, stop, a.clearing), slices.Concat(release, a.work, starting, a.late)
}
