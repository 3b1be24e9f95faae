package simguest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// A ServiceHandler plays `systemctl VERB UNIT`, where the verb is "start" or "stop". A start may fail.
type ServiceHandler func(ctx context.Context, verb, unit string) error

// Systemd is the part of a guest that the mount input works with. It has every unit, unless told otherwise.
type Systemd struct {
	region     *awssim.Region
	instanceID string

	mu        sync.Mutex
	handler   ServiceHandler
	absent    map[string]bool
	paths     map[string]string            // by volume ID
	guards    map[string]map[string]string // by unit and path, the volume that it needs there
	started   map[string]bool
	resumes   map[string]bool // the units that a release has stopped
	restoring map[string]bool // those that have had a volume exchanged since they last started
	log       []string
}

func newSystemd(region *awssim.Region, instanceID string) *Systemd {
	return &Systemd{
		region: region, instanceID: instanceID, handler: func(context.Context, string, string) error { return nil },
		absent: map[string]bool{}, paths: map[string]string{}, guards: map[string]map[string]string{},
		started: map[string]bool{}, resumes: map[string]bool{}, restoring: map[string]bool{},
	}
}

// Systemd returns the guest's.
func (g *Guest) Systemd() *Systemd { return g.systemd }

// OnService sets what a unit's start or stop does from now on. The handler may call the Systemd.
func (d *Systemd) OnService(handler ServiceHandler) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handler = handler
}

// SetAbsent sets whether the guest lacks a unit, such as "db.service".
func (d *Systemd) SetAbsent(unit string, absent bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.absent[unit] = absent
}

// Runs reports whether a unit has been started, and still has its disks.
func (d *Systemd) Runs(unit string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.started[unit] && d.hasDisks(unit)
}

// TakeLog returns what has been done since the last call: "format VOLUME TYPE",
// "mount VOLUME PATH", "grow VOLUME", "forget VOLUME", "start UNIT" and "stop UNIT".
func (d *Systemd) TakeLog() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	log := d.log
	d.log = nil
	return log
}

func (d *Systemd) note(words ...string) { d.log = append(d.log, strings.Join(words, " ")) }

func (d *Systemd) isInPlace(volumeID, path string) bool {
	return d.paths[volumeID] == path && d.region.Mounted(volumeID, d.instanceID)
}

func (d *Systemd) hasDisks(unit string) bool {
	for path, volumeID := range d.guards[unit] {
		if !d.isInPlace(volumeID, path) {
			return false
		}
	}
	return true
}

func (d *Systemd) unitsOf(volumeID string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.guards)), func(unit string) bool {
		return !slices.Contains(slices.Collect(maps.Values(d.guards[unit])), volumeID)
	})
}

// systemctl lets go of the lock while the handler runs.
func (d *Systemd) systemctl(ctx context.Context, verb, unit string) error {
	if d.started[unit] == (verb == "start") {
		return nil
	}
	handler := d.handler
	d.mu.Unlock()
	err := handler(ctx, verb, unit)
	d.mu.Lock()
	if err == nil {
		d.started[unit], d.resumes[unit] = verb == "start", verb == "stop"
		delete(d.restoring, unit)
		d.note(verb, unit)
	}
	return err
}

func failure(s settings, outcome, cause string) string {
	return "cause " + cause + "\n" + s.result(outcome)
}

// check returns the report of a guest that cannot take the job's mount, or "".
func (d *Systemd) check(s settings) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	for unit := range strings.FieldsSeq(s["mount_services"]) {
		if d.absent[unit] {
			return failure(s, "mount-failed", "systemd has no usable unit "+unit)
		}
	}
	return ""
}

// begin does what comes before the user's command.
func (d *Systemd) begin(ctx context.Context, s settings) (report string, goOn bool) {
	if report = d.check(s); report != "" {
		return report, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	id := s["id"]
	if s["action"] == "before-detaching" {
		for inner, path := range d.paths {
			if d.paths[id] != "" && strings.HasPrefix(path, d.paths[id]+"/") && d.isInPlace(inner, path) {
				return failure(s, "early", inner+" is mounted inside it, at "+path), false
			}
		}
		return d.needs(id), true
	}
	if s["mount_path"] == "" {
		d.forget(id)
		d.note("forget", id)
		return "", true
	}
	if outer, path, nested := strings.Cut(s["mount_outer"], " "); nested && !d.isInPlace(outer, path) {
		return failure(s, "early", path+" is not mounted"), false
	}
	report, usable := d.survey(s)
	if !usable {
		return report + s.result("no-file-system"), false
	}
	ending := d.mount(ctx, s)
	return report + ending, ending == ""
}

func (d *Systemd) needs(volumeID string) (report string) {
	for _, unit := range d.unitsOf(volumeID) {
		for path, needed := range d.guards[unit] {
			report += fmt.Sprintln("needs", unit, needed, path)
		}
	}
	return report
}

func (d *Systemd) survey(s settings) (report string, usable bool) {
	const blank = "blkid=2 table= partitions=0 type= usage= sampled=10485760 nonzero=0"
	found := d.region.Volume(s["id"]).FileSystem
	if found == "" && s["mount_format_if"] == blank {
		found = s["mount_type"]
		d.region.SetFileSystem(s["id"], found)
		d.note("format", s["id"], found)
	}
	if found == "" {
		return "found " + blank + "\n", false
	}
	return fmt.Sprintf("found blkid=0 table= partitions=0 type=%s usage=filesystem sampled=0 nonzero=0\n", found),
		s["mount_type"] == "" || s["mount_type"] == found
}

// mount returns the end of the report if it fails.
func (d *Systemd) mount(ctx context.Context, s settings) string {
	id, path, units := s["id"], s["mount_path"], strings.Fields(s["mount_services"])
	if d.paths[id] != "" && d.paths[id] != path || !d.region.Mounted(id, d.instanceID) {
		for _, unit := range append(d.unitsOf(id), units...) {
			_ = d.systemctl(ctx, "stop", unit)
		}
		if err := awssim.Try(func() { d.region.Mount(id, d.instanceID) }); err != nil {
			return failure(s, "mount-failed", err.Error())
		}
		d.note("mount", id, path)
	}
	d.forget(id)
	d.paths[id] = path
	for _, unit := range units {
		d.guard(unit, id, path)
	}
	for sibling := range strings.SplitSeq(s["mount_siblings"]+s["mount_undeclared"], "\t") {
		if words := strings.SplitN(sibling, " ", 3); len(words) == 3 {
			d.guard(words[0], words[1], words[2])
		}
	}
	for _, unit := range units {
		if !d.hasDisks(unit) || d.mayMixVolumes(s, unit) {
			continue
		}
		if err := d.systemctl(ctx, "start", unit); err != nil {
			return "output " + err.Error() + "\n" + failure(s, "mount-failed", unit+" did not start")
		}
	}
	switch size := int(s.number("mount_size")); {
	case size > d.region.Volume(id).SizeGiB:
		return s.result("too-small")
	case size > 0:
		d.note("grow", id)
	}
	return ""
}

func (d *Systemd) mayMixVolumes(s settings, unit string) bool {
	return d.restoring[unit] && slices.ContainsFunc(slices.Collect(maps.Keys(d.guards[unit])), func(path string) bool {
		return path != s["mount_path"] && !strings.Contains(s["mount_siblings"], " "+path+"\t")
	})
}

func (d *Systemd) guard(unit, volumeID, path string) {
	if d.guards[unit] == nil {
		d.guards[unit] = map[string]string{}
	}
	if former := d.guards[unit][path]; former != "" && former != volumeID {
		d.restoring[unit] = true
	}
	d.guards[unit][path] = volumeID
}

func (d *Systemd) forget(volumeID string) {
	delete(d.paths, volumeID)
	for _, needs := range d.guards {
		maps.DeleteFunc(needs, func(_, id string) bool { return id == volumeID })
	}
}

// stop stops the units of a volume that is to be released.
func (d *Systemd) stop(ctx context.Context, s settings) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, unit := range d.unitsOf(s["id"]) {
		if s.yes("has_mount") {
			_ = d.systemctl(ctx, "stop", unit)
		}
	}
}

// resume starts those of a volume that stays after all.
func (d *Systemd) resume(ctx context.Context, s settings) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, unit := range d.unitsOf(s["id"]) {
		if d.resumes[unit] && d.hasDisks(unit) {
			_ = d.systemctl(ctx, "start", unit)
		}
	}
}
