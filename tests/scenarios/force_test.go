package scenarios

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// impatient cuts the grace time to a second.
func impatient(resource harness.Resource) harness.Resource {
	return resource.With("forceDetachAfterSeconds", 1)
}

func forcing(resource harness.Resource) harness.Resource {
	return impatient(resource).With("forceDetach", true)
}

func stopping(resource harness.Resource) harness.Resource {
	return resource.With("stopInstanceBeforeDetaching", true).With("startInstanceAfterDetaching", true)
}

// assertForced checks that the program was reached by a normal detach, the grace time, a warning and force.
func (s *scenario) assertForced(o outcome, k kind, program harness.Program) {
	s.Helper()
	s.assertCloud(program)
	s.assertState(o, program)
	s.assertSays(o.Warnings(), "forcing the detach", k.id)
	forced := s.cloud.ForcedDetaches()
	require.Len(s, forced, 1)
	assert.GreaterOrEqual(s, forced[0].Waited, time.Second)
}

// afterLongDetach acts once a detach has been read so often that a grace time
// of 0 would have led to force. Those reads come at least 300 ms apart, or in pairs.
func (s *scenario) afterLongDetach(k kind, act func()) {
	reads := -1
	s.intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == k.remove && reads < 0 {
			reads = 0
		} else if reads >= 0 && (call.Action == "DescribeVolumes" || call.Action == "DescribeNetworkInterfaces") {
			if reads++; reads == 8 {
				act()
			}
		}
		return awssim.Fault{}
	})
}

func (s *scenario) stickDetachForAWhile(k kind) {
	s.cloud.SetStuckDetach(k.id, true)
	s.afterLongDetach(k, func() { s.cloud.SetStuckDetach(k.id, false) })
}

// waitsForUnmount checks that a busy volume with no grace time is left to its guest.
func (s *scenario) waitsForUnmount(resource harness.Resource) {
	s.Helper()
	s.up(only(unguarded(resource).With("forceDetachAfterSeconds", 0)))
	s.cloud.SetXen(instanceA)
	s.cloud.Mount(awssim.VolumeA, instanceA)
	long := make(chan struct{})
	s.afterLongDetach(volumes, func() { close(long) })
	s.whenItSays("is busy", func() {})
	s.when(closed(long), func() { s.cloud.Unmount(awssim.VolumeA, instanceA) })
	o := s.destroy()
	s.assertConverged(o, nil)
	assert.Equal(s, []string{"DetachVolume"}, o.writes())
	s.assertAdvises(o, "unmount /dev/sdf in the guest")
}

func TestAStuckDetach(t *testing.T) {
	all := cases{
		"is forced when forceDetach is true": func(s *scenario) {
			s.up(only(forcing(unguarded(volumes.on(instanceA)))))
			s.cloud.SetXen(instanceA)
			s.cloud.Mount(awssim.VolumeA, instanceA)
			// The forced call is held until the status line has had its turn.
			shown := make(chan struct{})
			s.whenItSays("is busy", func() { close(shown) })
			s.intercept(func(call awssim.Call) awssim.Fault {
				if call.Params["Force"] == "true" {
					return awssim.Fault{Hold: shown}
				}
				return awssim.Fault{}
			})
			o := s.destroy()
			s.assertForced(o, volumes, nil)
			s.assertSays(o.Warnings(), "forceDetach is true", "check the file system")
		},
		"is forced by default once the guest has shown the disk free": func(s *scenario) {
			s.upMounted(impatient(volumes.on(instanceA)))
			s.cloud.SetStuckDetach(awssim.VolumeA, true)
			o := s.destroy()
			s.assertForced(o, volumes, nil)
			s.assertSays(o.Warnings(), "nothing uses the disk", "No write is lost")
			assert.Empty(s, s.cloud.UncleanDetaches())
		},
		"is not forced when forceDetach is false, although the disk is free": func(s *scenario) {
			s.upMounted(volumes.on(instanceA).With("forceDetach", false).With("forceDetachAfterSeconds", 0))
			s.stickDetachForAWhile(volumes)
			s.assertNothingLost(s.destroy(), nil)
		},
		"is forced by default when the instance is stopped": func(s *scenario) {
			s.up(only(impatient(volumes.on(instanceA))))
			s.cloud.StopInstance(instanceA)
			s.cloud.SetStuckDetach(awssim.VolumeA, true)
			s.assertForced(s.destroy(), volumes, nil)
		},
		"of an interface is forced by default": func(s *scenario) {
			s.up(only(impatient(interfaces.on(instanceA))))
			s.cloud.SetStuckDetach(awssim.InterfaceA, true)
			o := s.destroy()
			s.assertForced(o, interfaces, nil)
			s.assertSays(o.Warnings(), "slot may stay blocked")
		},
		"of an interface is waited for when forceDetach is false": func(s *scenario) {
			s.up(only(interfaces.on(instanceA).With("forceDetach", false).With("forceDetachAfterSeconds", 0)))
			s.stickDetachForAWhile(interfaces)
			s.assertConverged(s.destroy(), nil)
		},
		"waits for the user's unmount when the instance is healthy": func(s *scenario) {
			s.waitsForUnmount(volumes.on(instanceA))
		},
		"waits for the user's unmount when the instance is impaired": func(s *scenario) {
			s.cloud.Impair(instanceA)
			s.waitsForUnmount(volumes.on(instanceA))
		},
	}
	all["is not forced because stale reads say that the attach never completed"] = func(s *scenario) {
		s.up(only(unguarded(volumes.on(instanceA)).With("forceDetachAfterSeconds", 0)))
		stale := s.faultNext("DescribeVolumes", 2, awssim.Fault{StaleChanges: 1})
		s.stickDetachForAWhile(volumes)
		s.assertConverged(s.destroy(), nil)
		assert.True(s, stale())
	}
	all.each(attachments, "is not forced within the grace time", func(s *scenario, k kind) {
		s.up(only(k.on(instanceA).With("forceDetach", true).With("forceDetachAfterSeconds", 600)))
		s.stickDetachForAWhile(k)
		s.assertConverged(s.destroy(), nil)
	})
	together(t, all)
}

func TestADetachThatTimesOutStaysInStateUntilItsAdviceIsFollowed(t *testing.T) {
	timesOut := func(s *scenario, k kind, resource harness.Resource, advice ...string) {
		s.Helper()
		o := s.destroyFails()
		s.assertSays(o.Errors(), append(advice, "timed out", "still pending in AWS", "put the resource back in the program")...)
		assert.Contains(s, o.state, "it")
		assert.Contains(s, []any{awssim.Busy, awssim.Detaching}, s.refresh().state["it"].Outputs[k.progress])
		assert.Empty(s, s.cloud.ForcedDetaches())
		s.assertSays(s.up(only(resource)).Warnings(), "new options are saved")
	}
	together(t, cases{
		"a volume, by stopping the instance": func(s *scenario) {
			s.up(only(impatient(unguarded(volumes.on(instanceA))).Option("customTimeouts", harness.Props{"delete": shortDeadline})))
			s.cloud.SetXen(instanceA)
			s.cloud.Mount(awssim.VolumeA, instanceA)
			timesOut(s, volumes, stopping(volumes.on(instanceA)), "Unmount", "stopInstanceBeforeDetaching", "forceDetach")
			s.assertConverged(s.destroy(), nil)
			assert.Equal(s, awssim.Running, s.cloud.InstanceState(instanceA))
		},
		"a volume whose instance is unreadable, by force": func(s *scenario) {
			s.up(only(impatient(unguarded(volumes.on(instanceA))).Option("customTimeouts", harness.Props{"delete": shortDeadline})))
			s.cloud.SetXen(instanceA)
			s.cloud.Mount(awssim.VolumeA, instanceA)
			s.refuseNext("DescribeInstances", 1000, "UnauthorizedOperation")
			timesOut(s, volumes, forcing(unguarded(volumes.on(instanceA))), "ec2:DescribeInstances")
			s.assertForced(s.destroy(), volumes, nil)
		},
		"an interface, by force": func(s *scenario) {
			s.up(only(impatient(interfaces.on(instanceA)).With("forceDetach", false).Option("customTimeouts", harness.Props{"delete": shortDeadline})))
			s.cloud.SetStuckDetach(awssim.InterfaceA, true)
			timesOut(s, interfaces, forcing(interfaces.on(instanceA)), "forceDetach")
			s.assertForced(s.destroy(), interfaces, nil)
		},
	})
}
