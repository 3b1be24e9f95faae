package scenarios

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

const drillVariable, fenceVariable = "AWSATTACH_DRILL", "AWSATTACH_FENCE"

func TestARefreshLooksAtTheGuest(t *testing.T) {
	all := cases{}
	for problem, drift := range map[string]func(*scenario, *plan.Facts){
		"is not mounted at /data":   func(s *scenario, _ *plan.Facts) { s.cloud.Unmount(awssim.VolumeA, instanceA) },
		"db.service is not running": func(_ *scenario, f *plan.Facts) { *f = f.After(plan.NewStep(nil, plan.Stop, db)) },
		"data.mount is missing":     func(_ *scenario, f *plan.Facts) { delete(f.Files, plan.UnitFolder+"data.mount") },
	} {
		all[problem] = func(s *scenario) {
			h := s.hosts()
			s.up(database(instanceA))
			h.primary.Edit(func(f *plan.Facts) { drift(s, f) })
			assert.Contains(s, s.refresh().state["data"].Outputs["mountProblem"], problem)
			preview := s.preview(database(instanceA))
			assert.Equal(s, "update", preview.Changes()["data"])
			assert.Contains(s, said(preview.Result, "data", "info"), problem)

			o := s.up(database(instanceA))
			assert.Empty(s, o.writes())
			assert.NotContains(s, o.state["data"].Outputs, "mountProblem")
			assert.Equal(s, []string{instanceA}, h.serving())
		}
	}
	for warning, arrange := range map[string]func(*scenario){
		"":                   func(*scenario) {},
		"is ConnectionLost":  func(s *scenario) { s.cloud.SetAgent(instanceA, awssim.AgentConnectionLost) },
		"is stopped":         func(s *scenario) { s.cloud.StopInstance(instanceA) },
		"may not call ssm:S": func(s *scenario) { s.deny(func(call awssim.Call) bool { return call.Action == "SendCommand" }) },
	} {
		all["no diff/"+warning] = func(s *scenario) {
			s.up(database(instanceA))
			arrange(s)
			o := s.refresh()
			if assert.Empty(s, o.Changes()); warning != "" {
				s.assertSays(o.Warnings(), "the guest was not seen", warning)
				return
			}
			assert.Empty(s, o.Warnings())
			assert.Equal(s, []string{"SendCommand"}, o.appliedWithScripts(), "one script for the host")
		}
	}
	together(t, all)
}

// factsOf is all that a change could touch in the guests.
func factsOf(guests ...*simguest.Guest) (all []any) {
	for _, guest := range guests {
		guest.Edit(func(f *plan.Facts) { all = append(all, maps.Clone(f.Files), len(f.Mounts), f.Units[db].IsUp()) })
	}
	return all
}

func TestADrillMakesEveryCheckAndChangesNothing(t *testing.T) {
	s := alone(t)
	h := s.hosts()
	on := func(instanceID string) harness.Program {
		return plus(database(instanceID), "address", interfaces.on(instanceID).With("commandAfterAttaching", "true"))
	}
	s.up(on(instanceA))
	before, state := factsOf(h.primary, h.standby), s.scene.State().Text
	s.scene.Setenv(drillVariable, " True\n")
	s.declare(on(instanceB))

	t.Log("one that would work")
	o := s.succeed("preview", nil)
	s.assertSays(o.Output, "on instance "+instanceA+", the update would:", "stop db.service", "unmount "+awssim.VolumeA,
		"on instance "+instanceB, "write /etc/systemd/system/wal.mount", "mount "+awssim.VolumeB+" at /wal", "start db.service")
	assert.Empty(s, o.writes())

	t.Log("one with many causes")
	s.scene.Sim.DenyOn("AttachVolume", awssim.VolumeB)
	h.standby.Systemd().SetAbsent(db, true)
	h.primary.Hold(awssim.VolumeA, "process vim (PID 7) has /data/notes open")
	h.standby.Edit(func(f *plan.Facts) {
		f.Folders["/wal"], f.Users["postgres"] = plan.Folder{File: "/wal/old"}, plan.User{UID: 26}
	})
	h.primary.Edit(func(f *plan.Facts) {
		disk := f.Disks[awssim.VolumeA]
		disk.Owners = map[string]int{"postgres": 101}
		f.Disks[awssim.VolumeA] = disk
	})
	o = s.fail("preview", nil)
	s.assertSays(o.Errors(), "may not call ec2:AttachVolume", "no usable unit db.service", "such as /wal/old", "process vim",
		"postgres has UID 26", "as UID 101")
	assert.Empty(s, o.writes())

	t.Log("an update")
	o = s.fail("up", nil)
	assert.Contains(s, o.Output, "a drill changes nothing")
	assert.Empty(s, o.appliedWithScripts())
	assert.Equal(s, before, factsOf(h.primary, h.standby))
	assert.Equal(s, strings.Count(state, instanceA), strings.Count(s.scene.State().Text, instanceA))
}

func TestAFenceTakesAllFromADeadHostInOneRun(t *testing.T) {
	s := alone(t)
	h := s.hosts()
	bystander := addInstance(s.cloud)
	on := func(instanceID string) harness.Program {
		return plus(database(instanceID), "address", interfaces.on(instanceID).With("commandBeforeDetaching", "true"))
	}
	s.up(on(instanceA))
	s.cloud.SetAgent(instanceA, awssim.AgentConnectionLost)
	s.cloud.SetStuckStop(instanceA, true)

	t.Log("a mistyped instance")
	s.scene.Setenv(fenceVariable, "i-0123456789abcdef0")
	o := s.attemptFails("up", on(instanceB))
	assert.Contains(s, o.Output, "names instance i-0123456789abcdef0, which was not found")
	assert.Empty(s, o.writes())

	t.Log("a standby that fails its checks")
	s.scene.Setenv(fenceVariable, instanceA+", "+bystander+"\n")
	h.standby.Systemd().SetAbsent(db, true)
	o = s.attemptFails("up", on(instanceB))
	s.assertSays(o.Errors(), "no usable unit db.service")
	assert.Empty(s, o.writes())
	h.standby.Systemd().SetAbsent(db, false)

	t.Log("an instance that cannot be stopped")
	s.refuseNext("StopInstances", 3, "OperationNotPermitted")
	o = s.attemptFails("up", on(instanceB))
	s.assertSays(o.Errors(), "could not be powered off", "disableApiStop")
	assert.Empty(s, o.applied())
	s.scene.Sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{} })

	t.Log("the failover")
	o = s.up(on(instanceB))
	s.assertConverged(o, on(instanceB))
	assert.Equal(s, "StopInstances", o.applied()[0])
	assert.Len(s, s.cloud.PowerCuts(), 1)
	assert.Equal(s, []string{awssim.Stopped, awssim.Running}, []string{s.cloud.InstanceState(instanceA), s.cloud.InstanceState(bystander)})
	assert.Equal(s, []string{instanceB}, h.serving())
	assert.NotContains(s, s.scene.State().Text, `"`+instanceA, "nothing of it is saved")
}
