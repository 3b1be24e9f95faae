package convergence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// These tests are about the provider's own time limits, so they read the fake clock.

var everyKind = map[string]declaration{"volume": volume, "interface": nic, "registration": web}

func (s *stack) timedUp(d declaration) (time.Duration, error) {
	start := time.Now()
	err := s.up(program{"it": d})
	return time.Since(start), err
}

func TestASlowJoinIsWaitedForWithFewerAndFewerReads(t *testing.T) {
	for name, d := range everyKind {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			s.cloud.SetLatency(d.join().device, 3*time.Minute)
			took, err := s.timedUp(d)
			require.NoError(t, err)
			assert.InDelta(t, 183, took.Seconds(), 3)
			assert.Less(t, len(s.sim.Calls()), 150)
		})
	}
}

func TestTheDefaultDeadlineIsTenMinutesAndWhatWasBegunIsRecorded(t *testing.T) {
	for name, d := range everyKind {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			s.cloud.SetLatency(d.join().device, 15*time.Minute)
			took, err := s.timedUp(d)
			require.ErrorContains(t, err, "timed out after 10m0s")
			assert.Equal(t, 10*time.Minute, took)

			require.NoError(t, s.refresh())
			require.Len(t, s.records, 1)
			require.NoError(t, s.up(program{"it": d}))
			s.requireCloudIs(program{"it": d}, nil)
			assert.Len(t, s.sim.Writes(), 1)
		})
	}
}

func TestAnIDThatStaysNotFoundFailsWithinThirtySeconds(t *testing.T) {
	for name, d := range map[string]declaration{
		"volume":               volume.with("volumeId", "vol-0123456789abcdef0"),
		"volume's instance":    volume.with("instanceId", "i-0123456789abcdef0"),
		"interface":            nic.with("networkInterfaceId", "eni-0123456789abcdef0"),
		"interface's instance": nic.with("instanceId", "i-0123456789abcdef0"),
		"service":              web.with("serviceId", "srv-0123456789abcdef"),
	} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			took, err := s.timedUp(d)
			require.ErrorContains(t, err, "was not found in region us-east-1 of account 123456789012")
			assert.Less(t, took, 30*time.Second)
			assert.Empty(t, s.records)
			assert.Empty(t, s.sim.Writes())
		})
	}
}

func TestAReplacementWhoseTargetIsNotFoundDetachesNothing(t *testing.T) {
	for name, d := range map[string]declaration{"volume": volume, "interface": nic} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			require.NoError(t, s.up(program{"it": d}))
			mistyped := program{"it": d.with("instanceId", "i-0123456789abcdef0")}
			require.ErrorContains(t, s.up(mistyped), "the present one stays in place")
			assert.Empty(t, s.removals())

			late := d.with("instanceId", s.cloud.AddInstance(awssim.InstanceSpec{InvisibleFor: 15 * time.Second}))
			require.NoError(t, s.up(program{"it": late}))
			s.requireCloudIs(program{"it": late}, nil)
		})
	}
}

func TestAHeldSlotFailsACreateInSecondsAndAReplacementInAMinuteWithNothingDetached(t *testing.T) {
	for name, c := range map[string]struct{ first, blocked declaration }{
		"volume":    {volume, volume.with("device", "/dev/sdp")},
		"interface": {nic, nic.with("deviceIndex", 7)},
	} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			s.addNeighbours(c.first.kind, awssim.InstanceA)
			took, err := s.timedUp(c.blocked)
			require.ErrorContains(t, err, "is taken by")
			assert.Less(t, took, 10*time.Second)

			require.NoError(t, s.up(program{"it": c.first}))
			took, err = s.timedUp(c.blocked)
			require.ErrorContains(t, err, "is taken by")
			assert.InDelta(t, 63, took.Seconds(), 3)
			assert.Empty(t, s.removals())
		})
	}
}

func TestForceComesAfterAMinuteByDefault(t *testing.T) {
	for name, d := range map[string]declaration{"volume": volume, "interface": nic} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			require.NoError(t, s.up(program{"it": d.with("forceDetachAfterSeconds", nil)}))
			s.cloud.SetStuckDetach(d.join().device, true)
			require.NoError(t, s.destroy())
			require.Len(t, s.cloud.ForcedDetaches(), 1)
			assert.InDelta(t, 63, s.cloud.ForcedDetaches()[0].Waited.Seconds(), 3)
		})
	}
}

func TestAMountedVolumeIsNotForcedOffARunningInstance(t *testing.T) {
	for name, arrange := range map[string]func(*stack){
		"healthy":  func(*stack) {},
		"impaired": func(s *stack) { s.cloud.Impair(awssim.InstanceA) },
		"stopped in one stale read": func(s *stack) {
			s.cloud.StopInstance(awssim.InstanceA)
			time.Sleep(time.Minute)
			s.cloud.StartInstance(awssim.InstanceA)
			s.sim.FaultNext("DescribeInstances", 1, awssim.Fault{StaleBy: 30 * time.Second})
		},
		"attaching in one stale read": func(s *stack) {
			s.sim.FaultNext("DescribeVolumes", 1, awssim.Fault{StaleChanges: 1})
		},
	} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			s.cloud.SetXen(awssim.InstanceA)
			require.NoError(t, s.up(program{"it": volume.with("unmountBeforeDetaching", false)}))
			arrange(s)
			s.cloud.Mount(awssim.VolumeA, awssim.InstanceA)
			require.ErrorContains(t, s.destroy(), "still pending in AWS")
			assert.Empty(t, s.cloud.ForcedDetaches())
			assert.Len(t, s.records, 1)
		})
	}
}

func TestAnAttachThatNeverCompletedIsForcedOff(t *testing.T) {
	onFakeClock(t, "volume", func(t *testing.T, s *stack) {
		s.cloud.SetStuckAttach(awssim.VolumeA, true)
		require.ErrorContains(t, s.up(program{"it": volume}), "is attaching")
		require.NoError(t, s.destroy())
		assert.Len(t, s.cloud.ForcedDetaches(), 1)
		s.requireCloudIs(nil, nil)
	})
}

func TestOneStaleReadNeitherForgetsNorAdoptsAJoin(t *testing.T) {
	staleOnce := func(s *stack) {
		for _, action := range []string{"DescribeVolumes", "DescribeNetworkInterfaces", "GetInstance"} {
			s.sim.FaultNext(action, 1, awssim.Fault{StaleBy: 30 * time.Second})
		}
	}
	for name, d := range everyKind {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			time.Sleep(time.Minute)
			require.NoError(t, s.up(program{"it": d}))
			staleOnce(s)
			require.NoError(t, s.refresh())
			require.Len(t, s.records, 1)

			staleOnce(s)
			require.NoError(t, s.destroy())
			require.Empty(t, s.joins())

			require.NoError(t, s.up(program{"it": d}))
			time.Sleep(time.Minute)
			require.NoError(t, s.destroy())
			staleOnce(s)
			require.NoError(t, s.up(program{"it": d}))
			s.requireCloudIs(program{"it": d}, nil)
		})
	}
}

func TestThrottlingIsNoFailureBeforeTheDeadline(t *testing.T) {
	for name, d := range everyKind {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			s.config["maxRetries"] = 0
			time.AfterFunc(2*time.Minute, s.sim.ThrottleFraction(1))
			require.NoError(t, s.up(program{"it": d}))
			s.requireCloudIs(program{"it": d}, nil)
		})
	}
}

func TestATimeoutAfterAnothersFailureStillNamesItsOwnHolder(t *testing.T) {
	for _, gap := range []time.Duration{200 * time.Millisecond, time.Second, 1800 * time.Millisecond, 4 * time.Second} {
		onFakeClock(t, gap.String(), func(t *testing.T, s *stack) {
			s.config["skipUnmount"] = true
			require.NoError(t, s.up(disksOn(awssim.InstanceA)))
			holders := map[string]string{"/dev/sdf": s.addDevice(volumeType), "/dev/sdg": s.addDevice(volumeType)}
			for device, holder := range holders {
				s.cloud.AttachVolume(holder, awssim.InstanceB, device)
			}
			s.timeout, s.pace = 12, gap
			err := s.up(disksOn(awssim.InstanceB))
			for _, holder := range holders {
				assert.ErrorContains(t, err, holder)
			}
		})
	}
}
