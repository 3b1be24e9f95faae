package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxNoiseDays is the age up to which a volume that reads as noise counts as new. Later it may be someone's ciphertext.
const maxNoiseDays = 7

// An Origin is what is known of a volume's contents without looking at it.
type Origin struct {
	// Snapshot or Source is what AWS says the volume was made from.
	Snapshot, Source string
	AgeDays          float64
	// HadFileSystem is set once the resource has seen one on the volume.
	HadFileSystem bool
}

// Contents are what survey.sh has read from a disk. The zero value is that of a disk that was not read.
type Contents struct {
	// Findings is its own line, by which a later step knows that nothing has changed.
	Findings string
	// Blkid is that program's exit status.
	Blkid, Table string
	Partitions   int
	// Type is the signature on the disk, or on its only partition.
	Type, Usage      string
	Sampled, Nonzero int // bytes
	// Unfinished is set for an XFS that mkfs is still marked as making. No kernel has mounted it.
	Unfinished bool
}

const (
	blkidFound     = "0"
	blkidNothing   = "2"
	blkidAmbiguous = "8"
)

// ParseContents reads the findings of survey.sh.
func ParseContents(findings string) Contents {
	values := map[string]string{}
	for field := range strings.FieldsSeq(findings) {
		key, value, _ := strings.Cut(field, "=")
		values[key] = value
	}
	c := Contents{
		Findings: findings, Blkid: values["blkid"], Table: values["table"], Type: values["type"], Usage: values["usage"],
		Unfinished: number(values["unfinished"]) != 0,
	}
	for key, count := range map[string]*int{"partitions": &c.Partitions, "sampled": &c.Sampled, "nonzero": &c.Nonzero} {
		var err error
		if *count, err = strconv.Atoi(values[key]); err != nil {
			return Contents{}
		}
	}
	return c
}

// FileSystem returns the one that can be mounted, or "".
func (c Contents) FileSystem() string {
	if c.Blkid != blkidFound || c.Usage != "filesystem" || c.Partitions > 1 || c.Unfinished {
		return ""
	}
	return c.Type
}

// looksRandom reports whether one byte in 256 is zero, give or take far more than chance allows in a sample.
func (c Contents) looksRandom() bool {
	return math.Abs(float64(c.Nonzero)/float64(c.Sampled)-255.0/256) < 0.0005
}

// refuseFormat returns why a disk that has nothing to mount must not be given the wanted file system.
// It returns nil only for one that is blank by every account, or that holds nothing but our own unfinished work.
func refuseFormat(w Wanted, disk Disk) *Refusal {
	const byCommand = "Mount it in commandAfterAttaching instead of mount."
	mkfs := fmt.Sprintf("`mkfs.%s %s`", cmp.Or(w.FileSystem, disk.Type, "xfs"), disk.device())
	if cmp.Or(w.FileSystem, disk.Type, "xfs") == "xfs" {
		mkfs = strings.Replace(mkfs, " ", " -f ", 1)
	}
	byHand := "Check volumeId. Restore or repair the volume or, if nothing there matters, run " + mkfs + " yourself."
	because := func(advice, format string, args ...any) *Refusal {
		return refuse("Nothing was written to it. "+advice, w.VolumeID+" "+format, args...)
	}
	cutOff := because("If it has not been used since, run "+mkfs+" on the instance, and run this again.",
		"has no usable file system, as its format was cut off")
	// An Atari table has no magic number, so blkid finds one in some noise.
	if disk.Table == "atari" && disk.Partitions == 0 && disk.Type == "" && disk.looksRandom() {
		disk.Table, disk.Blkid = "", blkidNothing
	}
	switch {
	case disk.Partitions > 1:
		return because(byCommand, "has %d partitions", disk.Partitions)
	case disk.Unfinished && disk.WeFormat && disk.Partitions == 0 && w.FileSystem != "":
		return nil
	case disk.Unfinished:
		return cutOff
	case disk.Usage == "filesystem":
		return because("Check volumeId, and set mount.fileSystem to what the volume holds, or leave it out.",
			"holds %s, not %s", disk.Type, w.FileSystem)
	case disk.Type != "":
		return because(byCommand, "has a %s header, and no file system of its own", disk.Type)
	case disk.Blkid == blkidAmbiguous:
		return because("`wipefs` lists them.", "has the signatures of several file systems")
	case disk.Table != "" || disk.Partitions > 0:
		return because(byHand, "has a partition table, and no file system")
	case disk.Blkid != blkidNothing || disk.Sampled == 0:
		return because("Check dmesg on the instance, and the volume's status checks.", "could not be read")
	case w.Origin == nil:
		return because(byHand, "shows no file system")
	case w.Origin.HadFileSystem:
		return because(byHand, "had a file system, and now shows none")
	case w.Origin.Snapshot != "":
		return because(byHand, "was made from snapshot %s, and shows no file system", w.Origin.Snapshot)
	case w.Origin.Source != "":
		return because(byHand, "is a copy of %s, and shows no file system", w.Origin.Source)
	case disk.Nonzero > 0 && !disk.looksRandom() && disk.WeFormat:
		return cutOff
	case disk.Nonzero > 0 && !disk.looksRandom():
		return because(byHand, "holds data of no known kind, such as a damaged file system")
	case disk.Nonzero > 0 && w.Origin.AgeDays > maxNoiseDays:
		return because(byHand, "reads as noise and is over %d days old, so it may hold encrypted data", maxNoiseDays)
	case w.FileSystem == "":
		return because(`Set mount.fileSystem to "ext4" or "xfs" to have it formatted.`, "is blank")
	case isReadOnly(w.Options):
		return because("Check volumeId, or take ro out of mount.options to have it formatted.", "is blank, and is to be read-only")
	}
	return nil
}

// newFeatures are those that a mkfs may turn on by default, and that Linux 4.14 cannot mount, or calls experimental.
var newFeatures = []struct{ fileSystem, since, flag, name, off string }{
	{"xfs", "5.10", "-m", "bigtime", "bigtime=0"},
	{"xfs", "5.10", "-m", "inobtcount", "inobtcount=0"},
	{"xfs", "5.19", "-i", "nrext64", "nrext64=0"},
	{"xfs", "6.5", "-m", "rmapbt", "rmapbt=0"},
	{"xfs", "6.10", "-i", "exchange", "exchange=0"},
	{"xfs", "6.10", "-n", "parent", "parent=0"},
	{"ext4", "1.47", "-O", "orphan_file", "^orphan_file"},
}

// mkfsArguments returns ours, and then the user's. The owner is set by mkfs itself, so that no interruption can come
// between the two; for XFS the format step sees to that.
func mkfsArguments(m Mount, version string, owner User) (args []string) {
	for _, feature := range newFeatures {
		isAsked := slices.ContainsFunc(m.FormatOptions, func(option string) bool { return strings.Contains(option, feature.name) })
		if feature.fileSystem == m.FileSystem && isAtLeast(version, feature.since) && !isAsked {
			args = append(args, feature.flag, feature.off)
		}
	}
	if m.FileSystem == "xfs" {
		return slices.Concat([]string{"-f", "-K"}, args, m.FormatOptions)
	}
	// mke2fs obeys only its last -E.
	extended := fmt.Sprintf("nodiscard,root_owner=%d:%d", owner.UID, owner.GID)
	for rest := m.FormatOptions; len(rest) > 0; rest = rest[1:] {
		switch value, isExtended := strings.CutPrefix(rest[0], "-E"); {
		case !isExtended:
			args = append(args, rest[0])
		case value == "" && len(rest) > 1:
			extended, rest = extended+","+rest[1], rest[1:]
		default:
			extended += "," + value
		}
	}
	return append([]string{"-F", "-E", extended}, args...)
}

func isAtLeast(version, least string) bool {
	return slices.CompareFunc(strings.Split(version, "."), strings.Split(least, "."), func(a, b string) int {
		return cmp.Compare(number(a), number(b))
	}) >= 0
}

// ownerFor resolves user or user:group. A number needs no entry.
func (f Facts) ownerFor(text string) (owner User, found bool) {
	name, group, hasGroup := strings.Cut(cmp.Or(text, "0:0"), ":")
	if owner, found = f.user(name); !hasGroup || !found {
		return owner, found
	}
	if owner.GID, found = f.Groups[group]; found {
		return owner, true
	}
	gid, err := strconv.Atoi(group)
	return User{owner.UID, gid}, err == nil
}

func (f Facts) user(name string) (User, bool) {
	if user, found := f.Users[name]; found {
		return user, true
	}
	uid, err := strconv.Atoi(name)
	for _, user := range f.Users {
		if err == nil && user.UID == uid {
			return user, true
		}
	}
	return User{uid, uid}, err == nil
}
