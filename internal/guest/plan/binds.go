package plan

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

func (e Entry) isBind() bool {
	return slices.Contains(e.Options, "bind") || slices.Contains(e.Options, "rbind")
}

// takesFrom reports whether a bind's source is in a folder.
func (e Entry) takesFrom(folder string) bool { return e.Source == folder || isUnder(e.Source, folder) }

// listedBinds returns the binds that /etc/fstab and the administrator's units make at boot.
func (f Facts) listedBinds() []Entry {
	entries := slices.Clone(f.Fstab)
	for _, file := range slices.Sorted(maps.Keys(f.Files)) {
		if slices.Contains(f.Enabled, path.Base(file)) {
			entries = append(entries, Entry{
				Source: path.Clean(f.valueIn(file, "What")), Path: path.Clean(f.valueIn(file, "Where")),
				Options: splitOptions(f.valueIn(file, "Options")),
			})
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool {
		return !e.isBind() || slices.Contains(e.Options, "noauto") || strings.ContainsFunc(e.Source+e.Path, unicode.IsControl)
	})
}

// bindsFrom returns those of the binds that show a folder of the mount at a path, and not of another inside it.
func bindsFrom(binds []Entry, mountPath string, allPaths []string) []Entry {
	return slices.DeleteFunc(slices.Clone(binds), func(e Entry) bool {
		return !e.takesFrom(mountPath) || e.Path == mountPath || slices.ContainsFunc(allPaths, func(inner string) bool {
			return isUnder(inner, mountPath) && e.takesFrom(inner)
		})
	})
}

// bindsOn returns the mounts that show a volume elsewhere than at its path. Those inside the path are left out:
// a service such as Docker makes its own.
func (f Facts) bindsOn(volumeID, mountPath string) (binds []Entry) {
	for _, m := range f.Mounts {
		if m.VolumeID == volumeID && m.Path != mountPath && !isUnder(m.Path, mountPath) &&
			!strings.ContainsFunc(m.Root+m.Path, unicode.IsControl) {
			flags := slices.DeleteFunc(slices.Clone(m.Options), func(option string) bool { return shownAs[option].undone == "" })
			binds = append(binds, Entry{Source: path.Join(mountPath, m.Root), Path: m.Path, Options: append(flags, "bind")})
		}
	}
	return binds
}

// unlisted returns those of the binds that nothing would make again.
func (f Facts) unlisted(binds []Entry) []Entry {
	listed := f.listedBinds()
	return slices.DeleteFunc(slices.Clone(binds), func(e Entry) bool { return hasPath(listed, e.Path) })
}

func hasPath(entries []Entry, wanted string) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Path == wanted })
}

// neededAtBoot returns the mount points of /etc/fstab that would end a boot without the mount in emergency mode.
func (f Facts) neededAtBoot(mountPath string) (points []string) {
	for _, e := range f.Fstab {
		isSpared := slices.Contains(e.Options, "nofail") || slices.Contains(e.Options, "noauto")
		if !isSpared && (e.Path == mountPath || e.isBind() && e.takesFrom(mountPath)) {
			points = union(points, Escape(e.Path))
		}
	}
	return points
}
