// Package plan decides what to do in a guest: facts and wanted mounts in, steps or a refusal out.
//
// A create, a change, a failover, a refresh and a drill all get their answer here. Nothing in this
// package reads a clock, a file or the network, and the shell that applies the steps decides nothing.
package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Mount keeps a volume mounted through systemd. One with no Path has the guest forget the volume's
// mount, and leave it mounted.
type Mount struct {
	VolumeID, Path                   string
	FileSystem, Owner                string
	Options, FormatOptions, Services []string
	SizeGiB                          int
	// Secret keeps out of messages what a guest could derive from the path.
	Secret bool
}

// Units returns the services by the full names that systemd has for them.
func (m Mount) Units() []string {
	units := slices.Clone(m.Services)
	for i, name := range units {
		if !canRun(name) && path.Ext(name) != ".target" {
			units[i] += ".service"
		}
	}
	return units
}

// SharesService reports whether two mounts list the same unit.
func (m Mount) SharesService(other Mount) bool {
	return slices.ContainsFunc(m.Units(), func(unit string) bool { return slices.Contains(other.Units(), unit) })
}

// Wanted is a mount that the plan has to bring about.
type Wanted struct {
	Mount
	// Origin has to be known before the volume can be formatted.
	Origin *Origin
	// Remounted is set once the guest has been given these options for the mount.
	Remounted bool
	// Started is set once the guest has been told to start the services.
	Started bool
}

// A Fate is what the running update does with another disk that a service needs.
type Fate int

// The fates.
const (
	Stays         Fate = iota // nothing: it is in place, or it is missing
	Coming                    // it arrives later, and its own plan starts the service
	MayBeReplaced             // it is in place, but a restore may have yet to get to it
	Retired                   // the service no longer needs it
)

// Other is a mount of the same host that is another plan's work.
type Other struct {
	Mount
	Fate Fate
}

// A Request is what is wanted of one host.
type Request struct {
	Mounts []Wanted
	Others []Other
	// Bring is what stood on these paths, or ran with their services, before they were released.
	Bring Standing
}

// Standing is what depends on a disk without being listed in its mount.
type Standing struct {
	Binds []Entry
	Units []string
}

// A Plan is what to do in one guest, and what to tell of each volume.
type Plan struct {
	// Ahead needs none of the disks, so it can run while they are still on their way.
	Ahead, Steps []Step
	// Undo follows the failure of a step that asks for it.
	Undo     []Step
	Verdicts map[string]*Verdict
	// Takes is what the steps take down besides the mounts and their services.
	Takes Standing
}

// A Verdict is what a plan says of one volume.
type Verdict struct {
	Refusal *Refusal
	// Differences say how the guest differs from the mount.
	Differences []Difference
	// Waits names the disks that its services wait for, and Outer the one that it has to be mounted on.
	Waits []string
	Outer string
	// Unfinished is set if another look and plan have to follow these steps.
	Unfinished bool
	// TooSmall is set while the guest sees less than the wanted size.
	TooSmall bool
}

// A Difference is one thing that the steps are to mend. If it is still there after them, the guest has said yes
// and done otherwise.
type Difference struct {
	Text string
	// Unit is set for one that does not run, and Growth for a file system that is smaller than it should be.
	Unit   string
	Growth bool
}

// A Refusal says why a volume's mount cannot be had, and the way out.
type Refusal struct {
	Cause, Advice string
	// MayPass is set if work that is under way elsewhere can end it, such as an installation.
	MayPass bool
	// AfterSteps is set if it is about a service, and the volume's own steps are to run all the same.
	AfterSteps bool
}

func refuse(advice, cause string, args ...any) *Refusal {
	return &Refusal{Cause: fmt.Sprintf(cause, args...), Advice: advice}
}

func (r *Refusal) mayPass() *Refusal {
	r.MayPass = true
	return r
}

// All returns the steps in their order.
func (p Plan) All() []Step { return slices.Concat(p.Ahead, p.Steps) }

// Concerns reports whether the plan has work for a volume.
func (p Plan) Concerns(volumeID string) bool {
	return p.Verdicts[volumeID].Unfinished ||
		slices.ContainsFunc(p.All(), func(s Step) bool { return slices.Contains(s.About, volumeID) })
}

// Problem says how the guest differs from a volume's mount, or "" if it does not.
func (v *Verdict) Problem() string {
	var all []string
	for _, difference := range v.Differences {
		all = append(all, difference.Text)
	}
	if v.Refusal != nil {
		all = append(all, v.Refusal.Cause)
	}
	return strings.Join(all, "; ")
}

func (v *Verdict) differs(format string, args ...any) {
	v.Differences = append(v.Differences, Difference{Text: fmt.Sprintf(format, args...)})
}

// isUnder reports whether a path lies inside a folder.
func isUnder(inner, folder string) bool { return strings.HasPrefix(inner, folder+"/") }

// union appends the items that a list lacks.
func union(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
