package plan

import (
	"slices"
	"strings"
)

// A Query says what a look has to report. The look adds the disks, paths and units that our files name.
type Query struct {
	Volumes, Paths, Units, Accounts, FileSystems []string
	// These cost the guest time.
	Sizes, Owners, Logs bool
}

// With returns the query with what a plan for the mounts needs.
func (q Query) With(mounts ...Mount) Query {
	for _, m := range mounts {
		q.Volumes = union(q.Volumes, m.VolumeID)
		if m.Path == "" {
			continue
		}
		q.Paths = union(q.Paths, m.Path)
		q.Units = union(q.Units, append(m.Units(), mountUnit(m.Path))...)
		q.Accounts = union(q.Accounts, strings.FieldsFunc(m.Owner, func(r rune) bool { return r == ':' })...)
		if m.FileSystem != "" {
			q.FileSystems = union(q.FileSystems, m.FileSystem)
		}
		q.Sizes = q.Sizes || m.SizeGiB > 0
	}
	return q
}

// Step returns the step that answers the query.
func (q Query) Step() Step {
	var extras []string
	for extra, wanted := range map[string]bool{"sizes": q.Sizes, "owners": q.Owners, "logs": q.Logs} {
		if wanted {
			extras = append(extras, extra)
		}
	}
	slices.Sort(extras)
	var args []string
	for _, words := range [][]string{q.Volumes, q.Units, q.Accounts, q.FileSystems, extras} {
		args = append(args, strings.Join(words, " "))
	}
	return NewStep(q.Volumes, Look, append(args, q.Paths...)...).Or(GoOn)
}
