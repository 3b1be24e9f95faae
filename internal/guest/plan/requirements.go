package plan

import (
	"cmp"
	"slices"
	"strings"
)

// readsEscapes is the first systemd that is known to read a %% and a \" in all the keys that we write.
const readsEscapes = 239

// RefuseHost returns all that a guest lacks for a mount, whatever is on its disk.
func (f Facts) RefuseHost(m Mount) (refusals []*Refusal) {
	if f.Systemd == 0 {
		return []*Refusal{refuse("Use commandAfterAttaching instead of mount.", "it does not run systemd and udev")}
	}
	if target := f.Folders[m.Path].Target; target != "" {
		if m.Secret {
			target = "what `readlink -m` makes of it"
		}
		refusals = append(refusals, refuse("Set mount.path to "+target+".", "%s leads through a symbolic link", m.Path))
	}
	if f.Systemd < readsEscapes && (strings.ContainsAny(m.Path, `%"`) || strings.Contains(strings.Join(m.Options, ""), "%")) {
		refusals = append(refusals, refuse("Do without them in mount.path and mount.options.",
			`systemd %d would misread a %% or a " in the mount's unit`, f.Systemd))
	}
	if file := f.rivalUnit(m.Path); file != "" {
		refusals = append(refusals, refuse("That file is left as it is. Move its options to mount.options and remove it, "+
			"or leave mount out.", "%s, which this provider did not write, is the unit for %s", file, m.Path))
	}
	for _, name := range m.Units() {
		unit := f.Units[name]
		if _, exists := f.user(unit.User); unit.User != "" && !exists {
			refusals = append(refusals, refuse("Create that user.", "%s runs as %s, who does not exist", name, unit.User).mayPass())
		}
		if unit.LoadState != "loaded" {
			refusals = append(refusals, refuse("Install it, or correct mount.services.",
				"systemd has no usable unit %s (it is %s)", name, cmp.Or(unit.LoadState, "unknown")).mayPass())
		}
	}
	return refusals
}

// RefuseAhead returns all that stands against a mount whose disk is expected. A plan stops at the first, and a drill is
// to name every one.
func (f Facts) RefuseAhead(m Mount) []*Refusal {
	refusals := append(f.RefuseHost(m), f.refusePlace(m), f.refuseDriver(cmp.Or(m.FileSystem, f.Disks[m.VolumeID].Type)))
	if m.FileSystem != "" && f.Systemd > 0 { // it may turn out blank
		refusals = append(refusals, f.refuseTools(m))
	}
	return slices.DeleteFunc(refusals, func(r *Refusal) bool { return r == nil })
}

// rivalUnit returns the administrator's or a package's file for a path's mount unit, if there is one.
func (f Facts) rivalUnit(mountPath string) string {
	file, unit := mountFile(mountPath), f.Units[mountUnit(mountPath)]
	_, exists := f.Files[file]
	switch {
	case exists && f.ownerOf(file) == "", unit.LoadState == "masked":
		return file
	case unit.File == file, strings.HasPrefix(unit.File, "/run/systemd/generator"): // the latter is from /etc/fstab
		return ""
	}
	return unit.File
}

// refuseTools returns what a guest lacks to make a mount's file system.
func (f Facts) refuseTools(m Mount) *Refusal {
	if _, installed := f.Mkfs[m.FileSystem]; !installed {
		pack := map[string]string{"xfs": "xfsprogs", "ext4": "e2fsprogs"}[m.FileSystem]
		return refuse("Install "+pack+".", "it has no mkfs.%s", m.FileSystem).mayPass()
	}
	if _, exists := f.ownerFor(m.Owner); !exists {
		return refuse("Create it, or correct mount.owner.", "it has no user or group %s", m.Owner).mayPass()
	}
	return nil
}

func (f Facts) refuseDriver(fileSystem string) *Refusal {
	if has, asked := f.Drivers[fileSystem]; asked && !has {
		return refuse("Install the modules of the running kernel, or boot one that has them.",
			"its kernel has no driver for %s", fileSystem)
	}
	return nil
}

// refusePlace returns what is in the way at a path where a volume is to be mounted.
func (f Facts) refusePlace(m Mount) *Refusal {
	for _, other := range f.Mounts {
		switch {
		case other.Dead, other.VolumeID == m.VolumeID && other.Path == f.PathOf(m.VolumeID):
		case other.Path != m.Path && !isUnder(other.Path, m.Path):
		case other.VolumeID != "" && other.VolumeID != m.VolumeID:
			return refuse("Choose another mount.path. If that volume is to leave, remove it in an update of its own, "+
				"or move it in this one with a --parallel that has room for both.",
				"%s is mounted at or under %s, and is not leaving", other.VolumeID, m.Path)
		default:
			return refuse("Unmount it, or choose another mount.path.", "%s is mounted at %s", other.Source, other.Path)
		}
	}
	hasDeadMount := slices.ContainsFunc(f.Mounts, func(other Mounted) bool {
		return other.Dead && (other.Path == m.Path || isUnder(other.Path, m.Path) || isUnder(m.Path, other.Path))
	})
	switch folder := f.Folders[m.Path]; {
	case hasDeadMount: // it hides the folder, which the mount's step checks
	case folder.Unreadable:
		return unreadable(m.Path)
	case folder.File != "":
		return refuse("Move them away, or choose another mount.path.",
			"%s has files that the mount would hide, such as %s", m.Path, folder.File)
	}
	return nil
}

const neverRepaired = "Nothing is repaired unasked: read dmesg on the instance, stop what uses the volume, " +
	"unmount it, and check it with e2fsck or xfs_repair."

func unreadable(mountPath string) *Refusal {
	return refuse(neverRepaired, "%s cannot be read", mountPath)
}

// refuseName returns why no name would find a disk, and only that disk, at the next boot. NVMe names change between
// boots, and a UUID is copied by a snapshot. Xen has no serial number, and a slot says nothing of the volume in it.
func refuseName(volumeID string, disk Disk) *Refusal {
	switch {
	case disk.HasTwin:
		return refuse("Detach the other, or give one a new UUID with `xfs_admin -U generate` or `tune2fs -U random`.",
			"another disk has the UUID of %s, and on Xen nothing else tells them apart at boot", volumeID)
	case disk.Link == "":
		return refuse("Check udev on the instance.", "udev has made no lasting name for %s", volumeID)
	}
	return nil
}
