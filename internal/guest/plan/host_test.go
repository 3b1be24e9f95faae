package plan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	data, wal = "vol-0a", "vol-0b"
	app       = "test-app.service"
)

// A host is a guest to be edited, with what is wanted of it.
type host struct {
	Facts
	Request
}

// debian is a look recorded on Debian 12. It has the service app, stopped, and a volume data with ext4, unmounted.
func debian(t testing.TB) *host {
	report, err := os.ReadFile("testdata/debian12.look")
	require.NoError(t, err)
	facts, err := Parse(string(report))
	require.NoError(t, err)
	return &host{facts, Request{Mounts: []Wanted{{Mount: Mount{VolumeID: data, Path: "/data", Services: []string{"test-app"}}, Origin: &Origin{}}}}}
}

func (h *host) mount() *Wanted { return &h.Request.Mounts[0] }

func (h *host) plan() Plan { return Arrive(h.Facts, h.Request) }

// converge applies plans until one is empty, as an arrival does, and returns what was done.
func (h *host) converge() (done []Step) {
	for range 5 {
		steps := h.plan().All()
		h.Facts, done = h.After(steps...), append(done, steps...)
		for i, w := range h.Request.Mounts {
			h.Request.Mounts[i].Remounted = w.Remounted || slices.ContainsFunc(steps, func(s Step) bool {
				return s.Verb == Remount && s.Args[0] == w.VolumeID
			})
		}
	}
	for i := range h.Request.Mounts {
		h.Request.Mounts[i].Remounted = false
	}
	return done
}

func (h *host) disk(volumeID string, edit func(*Disk)) {
	disk, seen := h.Disks[volumeID]
	if !seen {
		disk = h.Disks[data]
		disk.Link = strings.Replace(disk.Link, serial(data), serial(volumeID), 1)
	}
	edit(&disk)
	h.Disks[volumeID] = disk
}

func (h *host) unit(name string, edit func(*Unit)) {
	unit, known := h.Units[name]
	if !known {
		unit = Unit{LoadState: "loaded", ActiveState: "inactive"}
	}
	edit(&unit)
	h.Units[name] = unit
}

// want adds a second mount for the service, with its disk.
func (h *host) want(volumeID, path string) {
	h.disk(volumeID, func(*Disk) {})
	h.Request.Mounts = append(h.Request.Mounts, Wanted{Mount: Mount{VolumeID: volumeID, Path: path, Services: []string{app}}, Origin: &Origin{}})
}

// tie makes a running unit stop with the service, or wake it.
func (h *host) tie(name string) {
	h.unit(name, func(u *Unit) { u.ActiveState = "active" })
	h.unit(app, func(u *Unit) {
		if strings.HasSuffix(name, ".service") {
			u.Dependents = append(u.Dependents, name)
		} else {
			u.Triggers = append(u.Triggers, name)
		}
	})
}

func (h *host) departure(volumeIDs ...string) Departure {
	d := Departure{Facts: h.Facts}
	for _, id := range volumeIDs {
		d.Leaving = append(d.Leaving, Leaving{Mount: Mount{VolumeID: id}})
	}
	return d
}

// leave releases volumes, and takes their disks away.
func (h *host) leave(volumeIDs ...string) {
	h.Facts = h.After(append(h.departure(volumeIDs...).Plan().All(), NewStep(nil, Reload))...)
	h.Request.Mounts = slices.DeleteFunc(h.Request.Mounts, func(w Wanted) bool { return slices.Contains(volumeIDs, w.VolumeID) })
	for _, id := range volumeIDs {
		delete(h.Disks, id)
	}
}

// told words steps for a comparison. A run of writes is one word, and what only waits is left out.
func told(steps []Step) string {
	var words []string
	for _, s := range steps {
		switch s.Verb {
		case Write:
			words = append(words, "write")
		case Linger, LoadDriver:
		case Format, Expect, Rescan, Grow, GrowPartition:
			words = append(words, string(s.Verb))
		case MountDisk, Remount:
			words = append(words, string(s.Verb)+" "+s.Args[2]+" "+s.Args[len(s.Args)-1])
		case Bind:
			words = append(words, "bind "+s.Args[1]+" "+s.Args[2])
		default:
			words = append(words, strings.ReplaceAll(strings.Join(append([]string{string(s.Verb)}, s.Args...), " "), UnitFolder, ""))
		}
	}
	return strings.Join(slices.Compact(words), "; ")
}

func bindOf(source, path string, options ...string) Entry {
	return Entry{Source: source, Path: path, Type: "none", Options: append([]string{"bind"}, options...)}
}

func blank(d *Disk) { d.Contents = ParseContents("blkid=2 partitions=0 sampled=10485760 nonzero=0") }
