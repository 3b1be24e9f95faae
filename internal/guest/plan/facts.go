package plan

import (
	"maps"
	"slices"
	"strings"
)

// Facts are what a look has shown of a guest, as far as that bears on its disks.
type Facts struct {
	// Systemd is its version, or 0 if the guest does not run systemd and udev.
	Systemd int
	// RootIsFull is also set if it is read-only.
	RootIsFull, SELinux, ReloadIsDue bool
	CloudInit                        CloudInit

	Disks map[string]Disk // by volume ID
	// Mounts are oldest first.
	Mounts []Mounted
	Fstab  []Entry
	// Files has the text of our files in UnitFolder, and of the administrator's mount units there.
	Files map[string]string
	// Enabled lists those mount units that a boot starts.
	Enabled []string
	Units   map[string]Unit // by each of their names
	Folders map[string]Folder

	Users  map[string]User // by name
	Groups map[string]int
	Mkfs   map[string]string // by file system, the version of the program that makes it
	// Drivers has each file system that was asked about.
	Drivers map[string]bool
}

// CloudInit is how far the instance's first-boot set-up has got.
type CloudInit int

// It counts as Over where it is not used, and where it has run for an hour.
const (
	CloudInitOver CloudInit = iota
	CloudInitRunning
	CloudInitFailed
)

// A Disk is a volume that the guest sees.
type Disk struct {
	// Numbers are the device numbers of the disk and its partitions, and Names the kernel's names for them.
	Numbers, Names []string
	Bytes          int64
	Xen            bool
	// Hidden is set if a release has taken its device nodes away. Nothing was read from it then.
	Hidden bool
	// Expected is set for a disk that is yet to arrive, and is described from what is known of it elsewhere.
	Expected bool

	// The rest is about the whole disk or, if it has just one, its partition.

	Contents
	Partition                      int // its number, or 0
	Start, Length                  int64
	FileSystemBytes                int64
	Link                           string // the name for it that lasts
	HasTwin, Unlabeled, Unreadable bool
	// WeFormat is set between the start and the end of our mkfs.
	WeFormat bool
	// Owners has the users who own its top folders.
	Owners map[string]int
}

// Mounted is a line of the kernel's table of mounts.
type Mounted struct {
	// VolumeID is empty if it is not one of the Disks.
	VolumeID, Number, Source string
	// Root is the folder of the file system that shows at Path.
	Root, Path, Type string
	Options          []string
	// Dead is set if its disk was taken by force.
	Dead bool
}

// An Entry is a mount that the administrator has asked for.
type Entry struct {
	Source, Path, Type string
	Options            []string
}

// A Unit is what systemd says of one.
type Unit struct {
	LoadState, ActiveState, SubState, Type, Result string
	// User is empty if it is root, or is made for the unit.
	User, File string
	Restarts   int
	Enabled    bool
	// Dependents stop when it does. Parts are those among them that belong to it, as to an umbrella.
	Dependents, Parts, Triggers, Wants []string
	// Log has its last lines, if they were asked for.
	Log []string
}

// A Folder is a wanted path, as the guest has it.
type Folder struct {
	// Target is where it leads, if that is elsewhere. File is one that a mount there would hide.
	Target, File string
	Unreadable   bool
}

// A User is an entry of the guest's user database.
type User struct{ UID, GID int }

// Clone returns facts that can be changed without changing these.
func (f Facts) Clone() Facts {
	f.Mounts, f.Fstab = slices.Clone(f.Mounts), slices.Clone(f.Fstab)
	f.Disks, f.Files, f.Units, f.Folders = clone(f.Disks), clone(f.Files), clone(f.Units), clone(f.Folders)
	f.Users, f.Groups, f.Mkfs, f.Drivers = clone(f.Users), clone(f.Groups), clone(f.Mkfs), clone(f.Drivers)
	return f
}

func clone[V any](m map[string]V) map[string]V {
	copied := map[string]V{}
	maps.Copy(copied, m)
	return copied
}

// At returns the mount that shows at a path.
func (f Facts) At(path string) (top Mounted, isMounted bool) {
	for _, m := range f.Mounts {
		if m.Path == path {
			top, isMounted = m, true
		}
	}
	return top, isMounted
}

// Has reports whether a volume's file system shows at a path.
func (f Facts) Has(volumeID, path string) bool {
	top, isMounted := f.At(path)
	if _, seen := f.Disks[volumeID]; seen || top.VolumeID != "" {
		return top.VolumeID == volumeID && top.isWhole()
	}
	// On Xen a disk is found only by its slot, which a guest's files do not tell.
	return isMounted && !top.Dead && strings.HasPrefix(top.Source, "/dev/xvd") && f.ownerOf(mountFile(path)) == volumeID
}

func (m Mounted) isWhole() bool { return m.Root == "/" || m.Type == "btrfs" }

// device returns the path of the disk, or of its only partition.
func (d Disk) device() string {
	if len(d.Names) == 0 {
		return "the disk"
	}
	return "/dev/" + d.Names[min(len(d.Names)-1, min(d.Partition, 1))]
}
