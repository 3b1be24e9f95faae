package simguest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// lastLines is how much of a failed command's output a script reports.
const lastLines = 10

// A release is the record of one disk's, by which it is put back.
type release struct {
	job        string
	wasMounted bool
	mounts     []plan.Mounted
	isHidden   bool
}

func failing(said string) awssim.CommandResult {
	return awssim.CommandResult{ExitCode: 1, Stderr: said}
}

// apply runs a step. Its result has what it said in Stderr.
func (r *run) apply(s plan.Step) (result awssim.CommandResult) {
	switch s.Verb {
	case plan.AwaitDisk, plan.AwaitInterface:
		seconds, _ := strconv.ParseInt(s.Args[1], 10, 64) // a bad number waits for nothing
		if !r.await(r.killable, r.now()+seconds, func() bool { return r.sees(s.Args[0]) }) {
			return failing("")
		}
	case plan.Command:
		return r.runCommand(s.Args[0], s.Args[1], s.Args[2], s.Args[3])
	case plan.Stop, plan.Start:
		for _, unit := range s.Args {
			if err := r.systemd.systemctl(r.killable, s.Verb, unit); err != nil {
				result = failing("Job for " + unit + " failed.")
			}
		}
		return result
	default:
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.catchUp()
	if said := r.failures[s.Verb]; said != "" {
		return failing(said)
	}
	return r.applyAtOnce(s)
}

// applyAtOnce is for the steps that take no time. The caller has the lock.
func (r *run) applyAtOnce(s plan.Step) awssim.CommandResult {
	switch s.Verb {
	case plan.AwaitDisk:
		if record := r.released[s.Args[0]]; record != nil {
			record.isHidden = false
		}
	case plan.Greet:
		delete(r.released, s.Args[0])
	case plan.Look:
		fmt.Fprintln(&r.report, "facts", r.look(s.Args))
	case plan.CheckFree, plan.Release:
		for _, volumeID := range s.Args {
			if holder := r.holders[volumeID]; holder != "" {
				return failing(holder)
			}
		}
		if s.Verb == plan.Release {
			r.release(s.Args)
		}
	case plan.PutBack:
		r.putBack(s.Args[0], s.Args[1:])
	case plan.Expect:
		if disk := r.facts.Disks[s.Args[0]]; s.Args[1] != "0" || disk.Type != s.Args[2] || disk.Link != s.Args[3] {
			return failing("")
		}
	case plan.Format:
		r.region.SetFileSystem(s.Args[0], s.Args[2])
		r.systemd.note("format", s.Args[0], s.Args[2])
	case plan.MountDisk:
		if top, isMounted := r.facts.At(s.Args[2]); top.VolumeID == s.Args[0] {
			return awssim.CommandResult{}
		} else if isMounted {
			return failing("something else is mounted there")
		}
		if err := awssim.Try(func() { r.region.Mount(s.Args[0], r.instanceID) }); err != nil {
			return failing(err.Error())
		}
		delete(r.released, s.Args[0])
		r.systemd.note("mount", s.Args[0], s.Args[2])
	case plan.Grow:
		r.systemd.note("grow", s.Args[0])
	case plan.Remove:
		// A release removes files too, and has no look at its end.
		if after := r.facts.After(s); len(r.functions["afterwards"]) > 0 {
			for volumeID := range r.facts.Disks {
				if r.facts.PathOf(volumeID) != "" && after.PathOf(volumeID) == "" {
					r.systemd.note("forget", volumeID)
				}
			}
		}
	default:
	}
	r.facts = r.facts.After(s)
	return awssim.CommandResult{}
}

func (r *run) release(volumeIDs []string) {
	for _, volumeID := range volumeIDs {
		record := &release{wasMounted: r.region.Mounted(volumeID, r.instanceID)}
		record.mounts = slices.DeleteFunc(slices.Clone(r.facts.Mounts), func(m plan.Mounted) bool { return m.VolumeID != volumeID })
		if earlier := r.released[volumeID]; earlier != nil && !record.wasMounted {
			record = earlier
		}
		record.job, record.isHidden, r.released[volumeID] = r.job, true, record
		r.region.Unmount(volumeID, r.instanceID)
	}
}

func (r *run) putBack(whose string, volumeIDs []string) {
	for _, volumeID := range volumeIDs {
		record := r.released[volumeID]
		if record == nil || record.job != r.job && (whose != plan.AnyJob || !record.isHidden) {
			continue
		}
		delete(r.released, volumeID)
		if record.wasMounted && awssim.Try(func() { r.region.Mount(volumeID, r.instanceID) }) != nil {
			fmt.Fprintln(&r.report, "lost /data")
			continue
		}
		r.facts.Mounts = append(r.facts.Mounts, record.mounts...)
	}
}

func (r *run) runCommand(deviceID, action, showsOutput, encoded string) awssim.CommandResult {
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !r.sees(deviceID) {
		return awssim.CommandResult{ExitCode: map[string]int{"after-attaching": 1}[action]}
	}
	command := Command{Text: string(text), AfterAttaching: action == "after-attaching"}
	r.mu.Lock()
	if strings.HasPrefix(deviceID, "vol-") {
		command.VolumeID, command.Device = deviceID, "/dev/"+r.diskName(deviceID)
	} else {
		command.InterfaceID = deviceID
		command.Interface = fmt.Sprint("eth", r.region.InterfaceAttachment(deviceID).DeviceIndex)
	}
	r.commands = append(r.commands, command)
	handler := r.handler
	r.mu.Unlock()

	result := handler(r.killable, command)
	lines := slices.Collect(strings.Lines(result.Stdout + result.Stderr))
	if result.Stderr = ""; showsOutput == "yes" {
		result.Stderr = strings.Join(lines[max(len(lines)-lastLines, 0):], "")
	}
	return result
}

func (g *Guest) sees(deviceID string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.isPlugged(deviceID)
}

func (g *Guest) isPlugged(deviceID string) bool {
	state := g.region.VolumeAttachment(deviceID, g.instanceID).State
	if nic := g.region.InterfaceAttachment(deviceID); nic.InstanceID == g.instanceID {
		state = nic.State
	}
	return state != "" && state != awssim.Attaching && !g.hidden[deviceID]
}

func (g *Guest) diskName(volumeID string) string {
	if !slices.Contains(g.disks, volumeID) {
		g.disks = append(g.disks, volumeID)
	}
	return fmt.Sprintf("nvme%dn1", 1+slices.Index(g.disks, volumeID))
}
