package simguest

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// A ServiceHandler plays `systemctl VERB UNIT`, where the verb is "start" or "stop". A start may fail.
type ServiceHandler func(ctx context.Context, verb, unit string) error

// Systemd is the part of a guest that runs units. It has every unit, unless told otherwise.
type Systemd struct {
	guest   *Guest
	handler ServiceHandler
	log     []string
}

// Systemd returns the guest's.
func (g *Guest) Systemd() *Systemd { return g.systemd }

// OnService sets what a unit's start or stop does from now on. The handler may call the Systemd.
func (d *Systemd) OnService(handler ServiceHandler) {
	d.guest.Edit(func(*plan.Facts) { d.handler = handler })
}

// SetAbsent sets whether the guest lacks a unit, such as "db.service".
func (d *Systemd) SetAbsent(unit string, absent bool) {
	state := "loaded"
	if absent {
		state = "not-found"
	}
	d.guest.Edit(func(f *plan.Facts) { f.Units[unit] = plan.Unit{LoadState: state, ActiveState: "inactive"} })
}

// Runs reports whether a unit has been started, and still has its disks.
func (d *Systemd) Runs(unit string) (runs bool) {
	d.guest.Edit(func(f *plan.Facts) { runs = f.Units[unit].IsUp() && d.passesGuards(unit) })
	return runs
}

// TakeLog returns what has been done since the last call: "format VOLUME TYPE",
// "mount VOLUME PATH", "grow VOLUME", "forget VOLUME", "start UNIT" and "stop UNIT".
func (d *Systemd) TakeLog() (log []string) {
	d.guest.Edit(func(*plan.Facts) { log, d.log = d.log, nil })
	return log
}

func (d *Systemd) note(words ...string) { d.log = append(d.log, strings.Join(words, " ")) }

func (d *Systemd) unit(name string) plan.Unit {
	if _, known := d.guest.facts.Units[name]; !known {
		d.guest.facts.Units[name] = plan.Unit{LoadState: "loaded", ActiveState: "inactive"}
	}
	return d.guest.facts.Units[name]
}

// passesGuards is systemd's AssertPathIsMountPoint.
func (d *Systemd) passesGuards(unit string) bool {
	return !slices.ContainsFunc(d.guest.facts.Guarded(), func(guarded plan.Mount) bool {
		_, isMounted := d.guest.facts.At(guarded.Path)
		return !isMounted && slices.Contains(guarded.Services, unit)
	})
}

func (d *Systemd) systemctl(ctx context.Context, verb plan.Verb, name string) (err error) {
	var handler ServiceHandler
	d.guest.Edit(func(*plan.Facts) {
		if verb == plan.Start && !d.passesGuards(name) {
			err = errors.New("assertion failed")
		} else if d.unit(name).IsUp() != (verb == plan.Start) {
			handler = d.handler
		}
	})
	if handler == nil {
		return err
	}
	err = handler(ctx, string(verb), name)
	d.guest.Edit(func(f *plan.Facts) {
		if unit := d.unit(name); err != nil {
			unit.Log = []string{err.Error()}
			f.Units[name] = unit
			return
		}
		*f = f.After(plan.NewStep(nil, verb, name))
		d.note(string(verb), name)
	})
	return err
}

// boot mounts the disks that have a unit, and starts the guarded units that then can.
func (d *Systemd) boot() {
	g := d.guest
	for volumeID, disk := range g.facts.Disks {
		if path := g.facts.PathOf(volumeID); path != "" && disk.Type != "" {
			g.region.Mount(volumeID, g.instanceID)
			g.facts = g.facts.After(plan.NewStep(nil, plan.MountDisk, volumeID, "0", path, disk.Type, g.facts.OptionsOf(path)))
		}
	}
	for _, guarded := range g.facts.Guarded() {
		for _, unit := range guarded.Services {
			verb := plan.Stop
			if d.passesGuards(unit) {
				verb = plan.Start
			}
			g.facts = g.facts.After(plan.NewStep(nil, verb, unit))
		}
	}
}
