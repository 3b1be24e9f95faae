package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// hosts are the guests of instanceA and instanceB.
type hosts struct{ primary, standby *simguest.Guest }

func (s *scenario) hosts() hosts {
	return hosts{simguest.Install(s.cloud, instanceA), simguest.Install(s.cloud, instanceB)}
}

func (h hosts) serving() (instances []string) {
	for id, guest := range map[string]*simguest.Guest{instanceA: h.primary, instanceB: h.standby} {
		if guest.Systemd().Runs(db) {
			instances = append(instances, id)
		}
	}
	return instances
}

// database has its data and its log on a volume each.
func database(instanceID string) harness.Program {
	return harness.Program{
		"data": mounting(awssim.VolumeA, instanceID, dbDisk("/data")),
		"wal":  mounting(awssim.VolumeB, instanceID, dbDisk("/wal")),
	}
}

func dataOnly(instanceID string) harness.Program {
	return harness.Program{"data": database(instanceID)["data"]}
}

func TestAnUpdateEndsWithItsServicesRunningInOnePlace(t *testing.T) {
	together(t, cases{
		"a restore onto another host stops the old service first": func(s *scenario) {
			h := s.hosts()
			s.up(dataOnly(instanceA))
			h.standby.Systemd().OnService(func(context.Context, string, string) error {
				assert.False(s, h.primary.Systemd().Runs(db), "two writable primaries")
				return nil
			})
			restored := harness.Program{"data": mounting(awssim.VolumeB, instanceB, dbDisk("/data"))}
			s.assertSays(s.preview(restored).Warnings(), "will stop db on instance "+instanceA+", and only then start it on "+instanceB)
			s.assertConverged(s.up(restored), restored)
			assert.Equal(s, []string{instanceB}, h.serving())
		},
		"a service fails back to a host that has the guard of a retired disk": func(s *scenario) {
			h := s.hosts()
			s.up(database(instanceA))
			s.preview(database(instanceB))
			s.up(database(instanceB))
			s.up(dataOnly(instanceB))
			assert.Equal(s, []string{instanceB}, h.serving(), "after the removal")
			assert.Empty(s, s.up(dataOnly(instanceA)).Warnings())
			assert.Equal(s, []string{instanceA}, h.serving())
		},
		"a disk is retired in the very update that moves the other": func(s *scenario) {
			h := s.hosts()
			s.up(database(instanceA))
			s.preview(dataOnly(instanceB))
			s.assertConverged(s.up(dataOnly(instanceB)), dataOnly(instanceB))
			assert.Equal(s, []string{instanceB}, h.serving())
		},
		"a disk that cannot grow moves all the same": func(s *scenario) {
			h := s.hosts()
			sized := func(instanceID string, size int) harness.Program {
				return only(mounting(awssim.VolumeA, instanceID, with(dbDisk("/data"), "size", size)))
			}
			s.up(sized(instanceA, 8))
			s.preview(sized(instanceB, 20))
			h.standby.FailSteps(plan.Grow, "XFS_IOC_FSGROWFSDATA xfsctl failed")
			h.standby.Systemd().OnService(func(context.Context, string, string) error {
				s.cloud.ResizeVolume(awssim.VolumeA, 20, 0)
				return nil
			})
			o := s.up(sized(instanceB, 20))
			s.assertSays(o.Warnings(), "could not be grown", "xfsctl failed")
			assert.Contains(s, o.state["it"].Outputs["mountProblem"], "could not be grown")
			assert.Equal(s, []string{instanceB}, h.serving())

			h.standby.FailSteps(plan.Grow, "")
			assert.NotContains(s, s.up(sized(instanceB, 20)).state["it"].Outputs, "mountProblem")
		},
		"a standby that cloud-init is still setting up is waited for": func(s *scenario) {
			h := s.hosts()
			s.up(dataOnly(instanceA))
			s.preview(dataOnly(instanceB))
			h.standby.Systemd().SetAbsent(db, true)
			h.standby.Edit(func(f *plan.Facts) { f.CloudInit = plan.CloudInitRunning })
			s.whenItSays("waiting for cloud-init to finish on "+instanceB, func() {
				assert.Equal(s, []string{instanceA}, h.serving())
				h.standby.Systemd().SetAbsent(db, false)
				h.standby.Edit(func(f *plan.Facts) { f.CloudInit = plan.CloudInitFailed })
			})
			s.assertSays(s.up(dataOnly(instanceB)).Warnings(), "cloud-init ended with an error")
			assert.Equal(s, []string{instanceB}, h.serving())
		},
		"a volume from a snapshot is not said to be formatted": func(s *scenario) {
			restored := s.cloud.AddVolume(awssim.VolumeSpec{Snapshot: "snap-0123abcd", FileSystem: "xfs"})
			s.up(nil)
			o := s.preview(harness.Program{
				"restored": mounting(restored, instanceA, dbDisk("/data")), "new": mounting(awssim.VolumeA, instanceB, dbDisk("/data")),
			})
			assert.Contains(s, said(o.Result, "new", "info"), "formatted")
			assert.NotContains(s, said(o.Result, "restored", "info"), "formatted")
			s.up(nil)
		},
	})
}

func with(mount harness.Props, field string, value any) harness.Props {
	return harness.Resource{Properties: mount}.With(field, value).Properties
}

func TestAFailoverThatFailsSaysWhereItHasLeftThings(t *testing.T) {
	s := alone(t)
	h := s.hosts()
	on := func(instanceID string) harness.Program {
		program := database(instanceID)
		program["address"] = interfaces.on(instanceID).Option("dependsOn", []any{"${data}", "${wal}"})
		program["name"] = registrations.on(instanceID).Option("dependsOn", []any{"${address}"})
		for _, name := range []string{"plain", "other"} {
			program[name] = volume(fmt.Sprintf("vol-%017x", len(name)+int(name[0])), instanceID, "/dev/sd"+name[:1])
		}
		return program
	}
	for _, name := range []string{"plain", "other"} {
		s.cloud.AddVolume(awssim.VolumeSpec{ID: on(instanceA)[name].Properties["volumeId"].(string)})
	}
	s.up(on(instanceA))
	held, free := on(instanceA)["plain"].Properties["volumeId"].(string), on(instanceA)["other"].Properties["volumeId"].(string)
	s.cloud.Mount(held, instanceA)
	s.cloud.Mount(free, instanceA)

	t.Log("a process holds one of the disks, which has no option set")
	h.primary.Hold(held, "process vim (PID 7) has /plain/notes open")
	o := s.attemptFails("up", on(instanceB))
	s.assertSays(o.Errors(), "process vim", "All 4 disks stay")
	assert.Empty(s, o.applied())
	assert.True(s, s.cloud.Mounted(held, instanceA) && s.cloud.Mounted(free, instanceA))
	assert.Equal(s, []string{instanceA}, h.serving())
	h.standby.Edit(func(f *plan.Facts) { assert.Empty(s, f.Files, "what was prepared is taken back") })
	h.primary.Hold(held, "")

	t.Log("the service does not start on the standby")
	h.standby.Systemd().OnService(func(context.Context, string, string) error { return errors.New("no licence") })
	o = s.attemptFails("up", on(instanceB))
	s.assertSays(o.Errors(), "db.service did not start", "no licence", "Nothing serves now", "To go on", "To go back, set instanceId to \""+instanceA)
	assert.Equal(s, instanceA, s.cloud.InterfaceAttachment(awssim.InterfaceA).InstanceID)
	assert.NotEmpty(s, s.cloud.Registration(awssim.HTTPService, instanceA))

	t.Log("and the way back")
	s.assertConverged(s.up(on(instanceA)), on(instanceA))
	assert.Equal(s, []string{instanceA}, h.serving())
}

func TestTheOldProgramMendsAFailoverThatWasKilledAfterItsUnmount(t *testing.T) {
	s := alone(t)
	h := s.hosts()
	program := plus(dataOnly(instanceA), "plain", volume(awssim.VolumeB, instanceA, "/dev/sdg"))
	s.up(program)
	s.cloud.Mount(awssim.VolumeB, instanceA)

	asked := s.faultNext("DetachVolume", 2, awssim.Fault{Hold: make(chan struct{})})
	s.stopWhen(func(*harness.Result) bool { return asked() }, func(run *harness.Process) { run.Kill() })
	s.attemptFails("up", plus(dataOnly(instanceB), "plain", volume(awssim.VolumeB, instanceB, "/dev/sdg")))
	assert.Empty(s, h.serving())

	assert.Equal(s, map[string]string{"data": "update", "plain": "update"}, s.up(program).Changes())
	assert.Equal(s, []string{instanceA}, h.serving())
	assert.True(s, s.cloud.Mounted(awssim.VolumeB, instanceA))
}

func TestWhatDependsOnAnAttachmentOutlivesARefusalThatCanBeRead(t *testing.T) {
	s := alone(t)
	on := func(instanceID string) harness.Program {
		return plus(dataOnly(instanceID), "dependent", registration(awssim.HTTPService, "${data.instanceId}", harness.Props{"a": "b"}))
	}
	s.up(on(instanceA))
	s.cloud.SetAgent(instanceA, awssim.AgentConnectionLost)
	o := s.attemptFails("up", on(instanceB))
	assert.Empty(s, o.writes())

	t.Log("the error is for someone in a hurry")
	message := said(o.Result, "data", "error")
	s.assertSays(message, "If it is dead, `AWSATTACH_FENCE="+instanceA+" pulumi up`")
	assert.LessOrEqual(s, len(strings.Fields(message)), 50, message)
}

func TestNoSpellingOfASecretPathLeaves(t *testing.T) {
	s := alone(t)
	h := s.hosts()
	const path = "/srv/hush-hush 1/hush"
	h.primary.FailSteps(plan.MountDisk, "mount: "+plan.Escape(path)+": unit "+plan.Stem(path)+".mount; /srv/hush-hush 1 is full")
	program := harness.Program{
		"secret":    mounting(awssim.VolumeA, instanceA, with(dbDisk(""), "path", harness.Secret(path))),
		"neighbour": mounting(awssim.VolumeB, instanceA, dbDisk("/wal")),
	}
	o := s.upFails(program)
	s.assertSays(o.Errors(), "could not be mounted")
	assert.False(s, slices.ContainsFunc([]string{o.Output, o.Statuses(), s.scene.State().Text}, func(text string) bool {
		return strings.Contains(text, "hush")
	}), o.Output)
}
