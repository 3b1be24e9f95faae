package simguest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

const (
	// pause is how often the script looks again for the lock or the disk.
	pause = 100 * time.Millisecond
	// lastLines is how much of a failed command's output the script reports.
	lastLines = 10
)

// A job is what the guest remembers of all the copies of one. The lock of its device guards the last two fields.
type job struct {
	// standing ends when the job is withdrawn.
	standing context.Context
	withdraw func()

	report    string
	unmounted bool
}

// Run implements [awssim.Guest].
func (g *Guest) Run(ctx context.Context, script string) (result awssim.CommandResult) {
	jobs := parse(script)
	if len(jobs) == 0 {
		return awssim.CommandResult{ExitCode: 127, Stderr: "the modelled guest runs only the provider's script"}
	}
	g.mu.Lock()
	scriptTime := g.scriptTime
	g.mu.Unlock()
	defer sleep(ctx, scriptTime)

	now, first := g.now(), jobs[0]
	if first["function"] != "probe_job" && (now < first.number("not_before") || now > first.number("start_by")) {
		return awssim.CommandResult{ExitCode: 1, Stdout: fmt.Sprintln("result all untimely", now)}
	}
	for _, s := range jobs {
		report := map[string]func(context.Context, settings) string{
			"run_job": g.runJob, "withdraw_job": g.withdrawJob, "probe_job": g.probeJob,
		}[s["function"]](ctx, s)
		if ctx.Err() != nil {
			return awssim.CommandResult{ExitCode: 137, Stdout: result.Stdout} // killed
		}
		if result.Stdout += report; !strings.HasSuffix(report, s.result("ok")) {
			result.ExitCode = 1
		}
	}
	return result
}

func (g *Guest) job(s settings) *job {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.jobs[s["job"]] == nil {
		j := &job{}
		j.standing, j.withdraw = context.WithCancel(context.Background())
		g.jobs[s["job"]] = j
	}
	return g.jobs[s["job"]]
}

func (g *Guest) probeJob(_ context.Context, s settings) string {
	return cmp.Or(g.systemd.check(s), s.result("ok"))
}

func (g *Guest) runJob(ctx context.Context, s settings) string {
	if g.now() > s.number("start_by") || !g.takeLock(ctx, s, s["id"]) {
		return s.result("busy")
	}
	defer g.dropLock(s["id"])
	j := g.job(s)
	if slices.Contains([]string{"", s.result("busy"), s.result("absent")}, j.report) {
		if report := g.perform(ctx, s, j); ctx.Err() == nil {
			j.report = report
		}
	}
	return j.report
}

func (g *Guest) withdrawJob(ctx context.Context, s settings) string {
	j := g.job(s)
	j.withdraw()
	if !g.takeLock(ctx, s, s["id"]) {
		return s.result("busy")
	}
	defer g.dropLock(s["id"])
	g.mu.Lock()
	isLatest := g.releasedBy[s["id"]] == j
	g.mu.Unlock()
	if isLatest && j.unmounted && awssim.Try(func() { g.region.Mount(s["id"], g.instanceID) }) != nil {
		return "lost /data\n" + s.result("ok")
	}
	g.systemd.resume(ctx, s)
	return s.result("ok")
}

func (g *Guest) perform(ctx context.Context, s settings, j *job) string {
	if j.standing.Err() != nil {
		return s.result("overdue")
	}
	standing, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(j.standing, stop)()
	if !g.sees(s) {
		if !g.await(standing, g.now()+s.number("device_wait"), func() bool { return g.sees(s) }) {
			return s.result("absent")
		}
		sleep(standing, pause)
	}
	if s.yes("takes_turn") {
		if !g.takeLock(ctx, s, "instance") {
			return s.result("busy")
		}
		defer g.dropLock("instance")
	}
	var report string
	if s.yes("has_mount") {
		var goOn bool
		if report, goOn = g.systemd.begin(standing, s); !goOn {
			return report
		}
	}
	return report + g.finish(standing, s, j)
}

func (g *Guest) finish(standing context.Context, s settings, j *job) string {
	if s["user_script"] != "" {
		if result := g.runCommand(standing, s); result.ExitCode != 0 {
			return quote(s, result) + s.result(fmt.Sprint("command-failed ", result.ExitCode))
		}
	}
	switch {
	case !s.yes("unmount"):
		return s.result("ok")
	case standing.Err() != nil || g.now() > s.number("finish_by"):
		return s.result("overdue")
	}
	g.systemd.stop(standing, s)
	report := g.release(s, j)
	if report != s.result("ok") && !s.yes("leaves_anyway") {
		g.systemd.resume(standing, s)
	}
	return report
}

func (g *Guest) release(s settings, j *job) string {
	g.mu.Lock()
	holder := g.holders[s["id"]]
	if holder == "" {
		g.releasedBy[s["id"]] = j
	}
	g.mu.Unlock()
	if holder != "" {
		return "holder " + holder + "\n" + s.result("held")
	}
	j.unmounted = g.region.Mounted(s["id"], g.instanceID)
	g.region.Unmount(s["id"], g.instanceID)
	return s.result("ok")
}

func (g *Guest) runCommand(ctx context.Context, s settings) awssim.CommandResult {
	text, err := s.userScript()
	if err != nil {
		return awssim.CommandResult{ExitCode: 1, Stderr: err.Error()}
	}
	command := Command{Text: text, AfterAttaching: s["action"] == "after-attaching"}
	if s["kind"] != "disk" {
		command.InterfaceID = s["id"]
		command.Interface = fmt.Sprint("eth", g.region.InterfaceAttachment(s["id"]).DeviceIndex)
	}
	g.mu.Lock()
	if s["kind"] == "disk" {
		if !slices.Contains(g.disks, s["id"]) {
			g.disks = append(g.disks, s["id"])
		}
		command.VolumeID, command.Device = s["id"], fmt.Sprintf("/dev/nvme%dn1", 1+slices.Index(g.disks, s["id"]))
	}
	g.commands = append(g.commands, command)
	handler := g.handler
	g.mu.Unlock()
	return handler(ctx, command)
}

// quote returns the lines of the report that show a failed command's output.
func quote(s settings, result awssim.CommandResult) (report string) {
	if !s.yes("show_output") {
		return ""
	}
	lines := slices.Collect(strings.Lines(result.Stdout + result.Stderr))
	for _, line := range lines[max(len(lines)-lastLines, 0):] {
		report += "output " + strings.TrimSuffix(line, "\n") + "\n"
	}
	return report
}

// await tries until it succeeds, ctx ends, or the guest's clock has passed the given second.
func (g *Guest) await(ctx context.Context, until int64, try func() bool) bool {
	for !try() {
		if g.now() > until || !sleep(ctx, pause) {
			return false
		}
	}
	return true
}

func sleep(ctx context.Context, duration time.Duration) (finished bool) {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

func (g *Guest) now() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Now().Add(g.clockOffset).Unix()
}

func (g *Guest) sees(s settings) bool {
	state := g.region.VolumeAttachment(s["id"], g.instanceID).State
	if nic := g.region.InterfaceAttachment(s["id"]); nic.InstanceID == g.instanceID {
		state = nic.State
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return state != "" && state != awssim.Attaching && !g.hidden[s["id"]]
}

func (g *Guest) takeLock(ctx context.Context, s settings, name string) bool {
	return g.await(ctx, s.number("start_by"), func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		free := !g.locks[name]
		g.locks[name] = true
		return free
	})
}

func (g *Guest) dropLock(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.locks[name] = false
}
