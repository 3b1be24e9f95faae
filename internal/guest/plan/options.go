package plan

import (
	"slices"
	"strings"
)

// A showing is how the kernel's table of mounts tells that an option is in force.
type showing struct {
	// Options of one family contradict each other, and the last wins.
	family, word string
	present      bool
	// undone is the option that takes it back in a remount, if one does.
	undone string
}

// shownAs has the options that the kernel always shows. It may leave out any other, or spell it its own way.
var shownAs = map[string]showing{
	"ro": {"write", "ro", true, "rw"}, "rw": {"write", "ro", false, ""},
	"nodev": {"dev", "nodev", true, "dev"}, "dev": {"dev", "nodev", false, ""},
	"nosuid": {"suid", "nosuid", true, "suid"}, "suid": {"suid", "nosuid", false, ""},
	"noexec": {"exec", "noexec", true, "exec"}, "exec": {"exec", "noexec", false, ""},
	"sync": {"sync", "sync", true, "async"}, "async": {"sync", "sync", false, ""},
	"noatime": {"atime", "noatime", true, "atime,relatime"}, "atime": {"atime", "noatime", false, ""},
	"relatime": {"atime", "relatime", true, ""}, "strictatime": {"atime", "relatime", false, "relatime"},
	"nodiratime": {"diratime", "nodiratime", true, "diratime"}, "diratime": {"diratime", "nodiratime", false, ""},

	"usrquota": {"usrquota", "usrquota", true, ""}, "uquota": {"usrquota", "usrquota", true, ""},
	"grpquota": {"grpquota", "grpquota", true, ""}, "gquota": {"grpquota", "grpquota", true, ""},
	"prjquota": {"prjquota", "prjquota", true, ""}, "pquota": {"prjquota", "prjquota", true, ""},
}

func familyOf(option string) string {
	if shown, known := shownAs[option]; known {
		return shown.family
	}
	name, _, _ := strings.Cut(option, "=")
	return name
}

// isFlag reports whether an option belongs to the mount and not to its file system, so that a remount can change it.
func isFlag(option string) bool {
	_, known := shownAs[option]
	return known && !strings.HasSuffix(option, "quota")
}

// isInert reports whether an option changes nothing in a file system that is mounted.
func isInert(option string) bool {
	return strings.HasPrefix(strings.ToLower(option), "x-") || slices.Contains([]string{
		"defaults", "auto", "noauto", "nofail", "nobootwait", "_netdev", "comment", "nouuid",
		"user", "users", "nouser", "owner", "group",
	}, familyOf(option))
}

// MayNeedRestart reports whether a change of options can take a fresh mount, and so a restart of the services.
func MayNeedRestart(was, now []string) bool {
	return slices.ContainsFunc(slices.Concat(was, now), func(option string) bool {
		return !isFlag(option) && !isInert(option) && slices.Contains(was, option) != slices.Contains(now, option)
	})
}

// effective returns the options that no later one overrules.
func effective(options []string) (kept []string) {
	for i, option := range options {
		if !isInert(option) && !hasFamily(options[i+1:], option) {
			kept = append(kept, option)
		}
	}
	return kept
}

func hasFamily(options []string, option string) bool {
	return slices.ContainsFunc(options, func(other string) bool { return familyOf(other) == familyOf(option) })
}

func (m Mounted) shows(option string) bool {
	if shown, known := shownAs[option]; known {
		return slices.Contains(m.Options, shown.word) == shown.present
	}
	return slices.Contains(m.Options, option)
}

// inherited returns the options that /etc/fstab has for a mount's path. Our unit overrules that line, so it has to
// carry them.
func (f Facts) inherited(m Mount, fileSystem string) (options []string) {
	for _, entry := range f.Fstab {
		if entry.Path != m.Path || entry.isBind() {
			continue
		}
		options = slices.DeleteFunc(effective(entry.Options), func(option string) bool {
			isForAnother := !isFlag(option) && entry.Type != fileSystem && entry.Type != "auto"
			return isForAnother || hasFamily(m.Options, option)
		})
	}
	return options
}

// optionsFor returns all that a volume is mounted with. With nofail, a boot goes on without the disk.
func (f Facts) optionsFor(m Mount, fileSystem string) []string {
	options := slices.Concat(f.inherited(m, fileSystem), m.Options, []string{"nofail"})
	if fileSystem == "xfs" { // a volume from a snapshot has the UUID of its original, which XFS would refuse
		options = append(options, "nouuid")
	}
	return options
}

// unmet compares a mount with the wanted options, given those that it was made with. It returns those that are not
// known to be in force, and those that still are and are no longer wanted.
func (m Mounted) unmet(wanted, former []string) (lacking, lingering []string) {
	for _, option := range effective(wanted) {
		if _, alwaysShown := shownAs[option]; !m.shows(option) && (alwaysShown || !slices.Contains(former, option)) {
			lacking = append(lacking, option)
		}
	}
	for _, option := range effective(former) {
		if isDefault := isFlag(option) && shownAs[option].undone == ""; m.shows(option) && !isDefault && !hasFamily(wanted, option) {
			lingering = append(lingering, option)
		}
	}
	return lacking, lingering
}

// remountOptions keeps the flags that someone else has set, which a remount would otherwise clear.
func (m Mounted) remountOptions(wanted, lingering []string) (options []string) {
	for _, option := range m.Options {
		if shownAs[option].undone != "" && !slices.Contains(lingering, option) && !hasFamily(wanted, option) {
			options = append(options, option)
		}
	}
	for _, option := range lingering {
		options = append(options, splitOptions(shownAs[option].undone)...)
	}
	return append(options, wanted...)
}

func isReadOnly(options []string) bool { return slices.Contains(effective(options), "ro") }

// hasTurnedReadOnly reports whether the kernel has stopped writing to a file system, as it does after an error.
func (m Mounted) hasTurnedReadOnly(wanted, former []string) bool {
	return !isReadOnly(wanted) && !isReadOnly(former) && slices.ContainsFunc(m.Options, func(option string) bool {
		return option == "ro" || option == "emergency_ro" || option == "shutdown"
	})
}
