package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// ebsLinks is how udev names EBS volumes on Nitro instances, up to the serial number.
const ebsLinks = "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_"

// A Move is a mount that takes the place of another, on the same host or a different one.
type Move struct {
	// From is what the old host has shown, and is empty if it could not be asked.
	From     Facts
	Old, New Mount
	// Found is the file system that the stack has seen on the new volume, if any.
	Found string
}

func serial(volumeID string) string { return strings.Replace(volumeID, "-", "", 1) }

// Expected describes the new disk before it arrives. That is a guess, which a step checks before the mount.
func (m Move) Expected() Disk {
	old := m.From.Disks[m.Old.VolumeID]
	fileSystem := cmp.Or(m.Found, m.New.FileSystem, old.FileSystem())
	if m.Old.VolumeID == m.New.VolumeID {
		fileSystem = cmp.Or(old.FileSystem(), fileSystem)
	}
	disk := Disk{
		Expected: true, Partition: old.Partition,
		Link: cmp.Or(strings.Replace(old.Link, serial(m.Old.VolumeID), serial(m.New.VolumeID), 1), ebsLinks+serial(m.New.VolumeID)),
	}
	if fileSystem != "" {
		disk.Contents = Contents{Blkid: blkidFound, Type: fileSystem, Usage: "filesystem"}
	}
	return disk
}

// Triggers returns the sockets, timers and paths that wake the services on the old host, and have to on the new one.
func (m Move) Triggers() []string { return m.From.thatAreUp(m.From.triggersOf(m.New.Units())) }

// Companions returns the other disks that the services need on the old host.
func (m Move) Companions() []Mount {
	return m.From.Strangers(Request{Mounts: []Wanted{{Mount: m.New}, {Mount: m.Old}}})
}

// owners returns the users whose files are on the old disk, without root.
func (m Move) owners() []string {
	owners := m.From.Disks[m.Old.VolumeID].Owners
	return slices.DeleteFunc(slices.Sorted(maps.Keys(owners)), func(name string) bool {
		return owners[name] == 0 || number(name) == owners[name]
	})
}

// FollowUp returns the query with what the old host has given reason to ask the new one, and whether there is any.
func (m Move) FollowUp(q Query, to Facts) (_ Query, grew bool) {
	ask := func(asked *[]string, known bool, name string) {
		if !known && name != "" && !slices.Contains(*asked, name) {
			*asked, grew = union(*asked, name), true
		}
	}
	for _, name := range m.owners() {
		_, known := to.Users[name]
		ask(&q.Accounts, known, name)
	}
	for _, name := range m.Triggers() {
		_, known := to.Units[name]
		ask(&q.Units, known, name)
	}
	ask(&q.FileSystems, false, m.Expected().Type)
	return q, grew
}

// Refuse returns how the new host differs from the old one in a way that would keep the services from working there.
func (m Move) Refuse(to Facts) (refusals []*Refusal) {
	for _, name := range m.owners() {
		was := m.From.Disks[m.Old.VolumeID].Owners[name]
		if now, exists := to.Users[name]; exists && now.UID != was {
			refusals = append(refusals, refuse("Give that user the same UID on both instances, with `usermod -u`.",
				"user %s has UID %d, but owns the files on %s as UID %d", name, now.UID, m.Old.VolumeID, was))
		}
	}
	if len(m.New.Services) == 0 || m.Old.Path != m.New.Path {
		return refusals
	}
	for _, bind := range m.From.bindsOn(m.Old.VolumeID, m.Old.Path) {
		if hasPath(m.From.listedBinds(), bind.Path) && !hasPath(to.listedBinds(), bind.Path) {
			refusals = append(refusals, refuse("Add that line to its /etc/fstab, with nofail, or unmount it on the old instance.",
				"nothing binds %s onto %s as on the old instance, so a service could write to the root disk", bind.Source, bind.Path))
		}
	}
	return refusals
}

// Preparation returns those of a plan's steps that can run before the old host has given anything up.
func (p Plan) Preparation() []Step {
	return slices.DeleteFunc(slices.Clone(p.Ahead), func(s Step) bool {
		return !slices.Contains([]Verb{Write, Remove, Reload, LoadDriver}, s.Verb)
	})
}
