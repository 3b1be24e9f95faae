package simguest

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// A compressor is large, and a fleet looks often.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// look answers with all the facts, in the lines of look.sh. The guest has every unit, user and tool that is asked for,
// unless it was told otherwise. The caller has the lock.
func (g *Guest) look(args []string) string {
	for _, name := range strings.Fields(args[1]) {
		if !strings.HasSuffix(name, ".mount") {
			g.systemd.unit(name)
		}
	}
	for _, name := range strings.Fields(args[2]) {
		g.facts.Users[name] = cmp.Or(g.facts.Users[name], plan.User{UID: 1000, GID: 1000})
		g.facts.Groups[name] = cmp.Or(g.facts.Groups[name], 1000)
	}
	var packed strings.Builder
	encoder, compressor := base64.NewEncoder(base64.StdEncoding, &packed), compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(encoder)
	writeFacts(compressor, g.facts)
	_, _ = compressor.Close(), encoder.Close() // they write to memory
	return packed.String()
}

func writeFacts(w io.Writer, f plan.Facts) {
	say := func(is bool, words ...any) {
		if is {
			fmt.Fprintln(w, words...)
		}
	}
	say(f.Systemd > 0, "systemd", f.Systemd)
	say(f.RootIsFull, "room 0")
	say(f.ReloadIsDue, "reload-due")
	say(f.CloudInit == plan.CloudInitRunning, "cloud-init running 30")
	say(f.CloudInit == plan.CloudInitFailed, "cloud-init failed")
	var numbers []string
	for _, id := range slices.Sorted(maps.Keys(f.Disks)) {
		d := f.Disks[id]
		numbers = append(numbers, d.Numbers...)
		fmt.Fprintf(w, "disk %s name=%s number=%s sectors=%d link=%s fs-bytes=%d\n",
			id, d.Names[0], d.Numbers[0], d.Bytes/512, d.Link, d.FileSystemBytes)
		say(d.Hidden, "disk", id, "hidden")
		say(!d.Hidden, "contents", id, d.Findings)
		for name, uid := range d.Owners {
			fmt.Fprintf(w, "disk %s owner=%s:%d\n", id, name, uid)
		}
	}
	say(true, "devices", strings.Join(numbers, " "))
	for _, m := range f.Mounts {
		if disk, seen := f.Disks[m.VolumeID]; seen {
			m.Number, m.Source = disk.Numbers[0], "/dev/"+disk.Names[0]
		}
		say(true, "mount", m.Number, plan.Escape(m.Root), plan.Escape(m.Path),
			cmp.Or(strings.Join(m.Options, ","), "rw"), m.Type, m.Source)
	}
	for _, e := range f.Fstab {
		say(true, "fstab", plan.Escape(e.Source), plan.Escape(e.Path), e.Type, strings.Join(e.Options, ","))
	}
	for _, file := range slices.Sorted(maps.Keys(f.Files)) {
		fmt.Fprintf(w, "file %s\n| %s\n", file, strings.ReplaceAll(strings.TrimSuffix(f.Files[file], "\n"), "\n", "\n| "))
	}
	for path, folder := range f.Folders {
		say(true, "folder", path)
		say(folder.Target != "", "leads-to", folder.Target)
		say(folder.File != "", "hides", folder.File)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Units)) {
		u := f.Units[name]
		fmt.Fprintf(w, "unit Id=%s\nunit LoadState=%s\nunit ActiveState=%s\nunit RequiredBy=%s\nunit TriggeredBy=%s\nunit \n",
			name, u.LoadState, u.ActiveState, strings.Join(u.Dependents, " "), strings.Join(u.Triggers, " "))
		for _, line := range u.Log {
			say(true, "log", name, line)
		}
	}
	for name, user := range f.Users {
		fmt.Fprintf(w, "passwd %s:x:%d:%d\ngroup %[1]s:x:%[4]d\n", name, user.UID, user.GID, f.Groups[name])
	}
	for fileSystem, version := range f.Mkfs {
		say(true, "mkfs", fileSystem, version)
	}
	say(true, "complete")
}
