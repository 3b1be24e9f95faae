package plan

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// What we keep in systemd's folder. Each file's first line names its volume, and its name has the STEM that
// systemd makes of the mount's path:
//
//	STEM.mount                                      the mount
//	multi-user.target.d/awsattach-mounts-STEM.conf  starts it and its services at boot
//	awsattach-absent-STEM.service                   ends the boot's wait for a disk that is not there
//	SERVICE.d/awsattach-needs-STEM.conf             a guard, which outlasts a detach
//
// Guests keep the files of earlier releases, so a change of a name or a text needs a migration.

// UnitFolder is where the files are.
const UnitFolder = "/etc/systemd/system/"

const (
	mark       = "# Written by awsattach for "
	guardInfix = ".d/awsattach-needs-"
)

// Stem is `systemd-escape --path`.
func Stem(mountPath string) string {
	var stem strings.Builder
	for i, c := range []byte(strings.Trim(mountPath, "/")) {
		switch isWord := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'; {
		case c == '/':
			stem.WriteByte('-')
		case isWord, c == ':', c == '_', c == '.' && i > 0:
			stem.WriteByte(c)
		default:
			fmt.Fprintf(&stem, `\x%02x`, c)
		}
	}
	return stem.String()
}

func mountUnit(mountPath string) string  { return Stem(mountPath) + ".mount" }
func absentUnit(mountPath string) string { return "awsattach-absent-" + Stem(mountPath) + ".service" }
func mountFile(mountPath string) string  { return UnitFolder + mountUnit(mountPath) }
func absentFile(mountPath string) string { return UnitFolder + absentUnit(mountPath) }

func bootFile(mountPath string) string {
	return UnitFolder + "multi-user.target.d/awsattach-mounts-" + Stem(mountPath) + ".conf"
}

func guardFile(unit, mountPath string) string {
	return UnitFolder + unit + guardInfix + Stem(mountPath) + ".conf"
}

func render(volumeID string, lines ...string) string {
	return strings.ReplaceAll(mark+volumeID+"\n"+strings.Join(lines, "\n")+"\n", "%", "%%")
}

// mountText has no time limit, since a file system may have a long log to replay.
func mountText(m Mount, disk Disk, options []string) string {
	return render(m.VolumeID, "[Unit]", "Description=EBS volume "+m.VolumeID,
		"[Mount]", "What="+disk.Link, "Where="+m.Path, "Type="+disk.Type, "Options="+strings.Join(options, ","), "TimeoutSec=0")
}

func bootText(m Mount) string {
	return render(m.VolumeID, "[Unit]", "Wants="+mountUnit(m.Path)+" "+strings.Join(m.Units(), " "), "Wants="+absentUnit(m.Path))
}

// absentText cancels the start of the mount, and so of its services, which would hold the boot up for 90 s.
func absentText(m Mount, disk Disk) string {
	return render(m.VolumeID, "[Unit]", "Description=Boot without EBS volume "+m.VolumeID, "ConditionPathExists=!"+disk.Link,
		"[Service]", fmt.Sprintf(`ExecStart=/bin/sh -c 'udevadm settle; sleep 3; test -e %s || systemctl stop -- "$$0"' %s`,
			disk.Link, strings.ReplaceAll(mountUnit(m.Path), `\`, `\\`)))
}

// guardText needs both keys: RequiresMountsFor orders the boot, but means nothing once the mount unit is gone.
func guardText(volumeID string, paths ...string) string {
	lines := []string{"[Unit]"}
	for _, p := range paths {
		lines = append(lines, `RequiresMountsFor="`+strings.ReplaceAll(p, `"`, `\"`)+`"`, "AssertPathIsMountPoint="+p)
	}
	return render(volumeID, lines...)
}

// ownerOf returns the volume that a file was written for, or "" if it is not ours.
func (f Facts) ownerOf(file string) string {
	firstLine, _, _ := strings.Cut(f.Files[file], "\n")
	if volumeID, isOurs := strings.CutPrefix(firstLine, mark); isOurs {
		return volumeID
	}
	return ""
}

// valueIn returns the first value of a key in a file.
func (f Facts) valueIn(file, key string) string {
	for line := range strings.Lines(f.Files[file]) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			return strings.ReplaceAll(strings.TrimSpace(value), "%%", "%")
		}
	}
	return ""
}

func (f Facts) filesOf(volumeID string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Files)), func(file string) bool { return f.ownerOf(file) != volumeID })
}

func isGuard(file string) bool { return strings.Contains(file, guardInfix) }

// Guarded returns the mounts that the guest's guards ask for, each with its units as its services.
func (f Facts) Guarded() (mounts []Mount) {
	for _, file := range slices.Sorted(maps.Keys(f.Files)) {
		m := Mount{VolumeID: f.ownerOf(file), Path: f.valueIn(file, "AssertPathIsMountPoint")}
		if !isGuard(file) || m.VolumeID == "" {
			continue
		}
		i := slices.IndexFunc(mounts, func(known Mount) bool { return known.VolumeID == m.VolumeID && known.Path == m.Path })
		if i < 0 {
			i, mounts = len(mounts), append(mounts, m)
		}
		mounts[i].Services = append(mounts[i].Services, strings.TrimSuffix(path.Base(path.Dir(file)), ".d"))
	}
	return mounts
}

// guardedBy returns the units that have a guard for a volume.
func (f Facts) guardedBy(volumeID string) (units []string) {
	for _, m := range f.Guarded() {
		if m.VolumeID == volumeID {
			units = union(units, m.Services...)
		}
	}
	return units
}

// PathOf returns where our unit mounts a volume, or "" if it has none.
func (f Facts) PathOf(volumeID string) string {
	for _, file := range f.filesOf(volumeID) {
		if path.Ext(file) == ".mount" {
			return f.valueIn(file, "Where")
		}
	}
	return ""
}

// OptionsOf returns those of our unit for a path.
func (f Facts) OptionsOf(mountPath string) string { return f.valueIn(mountFile(mountPath), "Options") }

func writeStep(about []string, file, text string) Step {
	return NewStep(about, Write, append([]string{file}, strings.Split(strings.TrimSuffix(text, "\n"), "\n")...)...)
}

// Restore returns the steps that bring back the files which the given steps write or remove.
func (f Facts) Restore(steps []Step) (undo []Step) {
	for _, step := range steps {
		files := map[Verb][]string{Write: step.Args[:min(len(step.Args), 1)], Remove: step.Args}[step.Verb]
		for _, file := range files {
			if text, existed := f.Files[file]; existed {
				undo = append(undo, writeStep(step.About, file, text))
			} else {
				undo = append(undo, NewStep(step.About, Remove, file))
			}
		}
	}
	if len(undo) > 0 {
		undo = append(undo, NewStep(nil, Reload))
	}
	return each(undo, GoOn)
}
