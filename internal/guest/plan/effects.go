package plan

import (
	"slices"
	"strings"
)

// After returns the facts that a look should show once the steps have succeeded. With them an arrival is planned ahead
// of its disks. The simulator's guest applies steps by this too, and one test holds both it and Debian to it.
func (f Facts) After(steps ...Step) Facts {
	f = f.Clone()
	for _, step := range steps {
		f.apply(step.Verb, step.Args)
	}
	return f
}

func (f *Facts) apply(verb Verb, args []string) {
	switch verb {
	case Write:
		f.Files[args[0]], f.ReloadIsDue = strings.Join(args[1:], "\n")+"\n", true
	case Remove:
		for _, file := range args {
			delete(f.Files, file)
		}
		f.ReloadIsDue = true
	case Reload:
		f.ReloadIsDue = false
	case Stop, Start:
		for _, name := range args {
			unit := f.Units[name]
			unit.ActiveState = map[Verb]string{Stop: "inactive", Start: "active"}[verb]
			unit.SubState, unit.Restarts = "", 0
			f.Units[name] = unit
		}
	case Nofail:
		for i, entry := range f.Fstab {
			if slices.Contains(args, Escape(entry.Path)) {
				f.Fstab[i].Options = union(entry.Options, "nofail")
			}
		}
	case Release:
		f.Mounts = slices.DeleteFunc(f.Mounts, func(m Mounted) bool { return slices.Contains(args, m.VolumeID) })
	case Unmount:
		f.Mounts = slices.DeleteFunc(f.Mounts, func(m Mounted) bool { return m.Path == args[0] && m.Number == args[1] })
	case MountDisk:
		f.Mounts = append(f.Mounts, Mounted{VolumeID: args[0], Root: "/", Path: args[2], Type: args[3], Options: inForce(args[4])})
	case Remount:
		f.remount(args[2], inForce(args[3]))
	case Bind:
		f.bind(args[0], args[1], args[2], inForce(args[3]))
	case Relabel:
		top, _ := f.At(args[0])
		f.editDisk(top.VolumeID, func(d *Disk) { d.Unlabeled = false })
	case Format:
		f.editDisk(args[0], func(d *Disk) { d.Contents = Contents{Blkid: blkidFound, Type: args[2], Usage: "filesystem"} })
	case GrowPartition:
		f.editDisk(args[0], func(d *Disk) { d.Length = d.Bytes - d.Start })
	case Grow:
		f.editDisk(args[0], func(d *Disk) { d.FileSystemBytes = d.Bytes - d.Start })
	default: // it changes nothing that a look shows, or nothing that can be foreseen
	}
}

func (f *Facts) editDisk(volumeID string, edit func(*Disk)) {
	if disk, seen := f.Disks[volumeID]; seen {
		edit(&disk)
		f.Disks[volumeID] = disk
	}
}

// remount changes only the flags, as with a file system that ignores the rest.
func (f *Facts) remount(path string, options []string) {
	for i, m := range f.Mounts {
		if m.Path == path {
			f.Mounts[i].Options = append(slices.DeleteFunc(slices.Clone(options), func(o string) bool { return !isFlag(o) }),
				slices.DeleteFunc(slices.Clone(m.Options), isFlag)...)
		}
	}
}

func (f *Facts) bind(volumeID, source, path string, options []string) {
	for _, m := range slices.Backward(f.Mounts) {
		if m.VolumeID == volumeID && (Entry{Source: source}).takesFrom(m.Path) {
			m.Root, m.Path = "/"+strings.TrimPrefix(strings.TrimPrefix(source, m.Path), "/"), path
			m.Options = slices.DeleteFunc(options, func(option string) bool { return !isFlag(option) })
			f.Mounts = append(f.Mounts, m)
			return
		}
	}
}

// inForce returns what the kernel shows of the options that it was given.
func inForce(given string) (shown []string) {
	for _, option := range effective(append([]string{"relatime"}, splitOptions(given)...)) {
		if how, known := shownAs[option]; !known {
			shown = append(shown, option)
		} else if how.present {
			shown = append(shown, how.word)
		}
	}
	return shown
}
