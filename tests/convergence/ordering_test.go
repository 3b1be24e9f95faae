package convergence

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// The decisions are tested in package order. These show that the plugin gathers what they need, and obeys them.

func (s *stack) sent(action string) []awssim.Call {
	return where(s.current.Load().writes(), func(call awssim.Call) bool { return call.Action == action })
}

func TestADeleteThatAHookTriesAgainHasTheSameOptionsAndChecks(t *testing.T) {
	for name, denials := range map[string]int{"a refusal that lasts": 100, "one that passes": 1} {
		onFakeClock(t, name, func(t *testing.T, s *stack) {
			s.installGuest(awssim.InstanceA, time.Second)
			s.installGuest(awssim.InstanceB, time.Second)
			require.NoError(t, s.up(program{"it": guarded.with("unmountBeforeDetaching", false)}))
			s.retries = 2
			left := denials
			s.sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
				if call.Action == "AttachVolume" && left > 0 {
					left, fault.Error = left-1, &awssim.Error{Code: "UnauthorizedOperation"}
				}
				return fault
			})

			err := s.up(program{"it": guarded.with("instanceId", awssim.InstanceB)})
			assert.Equal(t, denials > 1, err != nil, err)
			assert.Equal(t, denials > 1, len(s.removals()) == 0)
			assert.Empty(t, s.cloud.UncleanDetaches())
		})
	}
}

func disksOn(instance string) program {
	data := volume.with("instanceId", instance)
	return program{"data": data, "logs": data.with("volumeId", awssim.VolumeB).with("device", "/dev/sdg")}
}

func TestDisksThatMoveTogetherLeaveAtOneMoment(t *testing.T) {
	onFakeClock(t, "volume", func(t *testing.T, s *stack) {
		s.config["skipUnmount"], s.pace = true, 170*time.Millisecond
		require.NoError(t, s.up(disksOn(awssim.InstanceA)))
		s.sim.SetLatencies(awssim.Latencies{})
		require.NoError(t, s.up(disksOn(awssim.InstanceB)))
		detaches := s.sent("DetachVolume")
		require.Len(t, detaches, 2)
		assert.WithinDuration(t, detaches[0].Start, detaches[1].Start, 10*time.Millisecond)
	})
}

func TestNeitherDiskMovesIfTheLateOneCannot(t *testing.T) {
	for _, workers := range []int{1, 8} {
		onFakeClock(t, fmt.Sprint("parallel ", workers), func(t *testing.T, s *stack) {
			withFollower := func(declared program) program {
				follower := web.with("drainSeconds", 30)
				follower.takes = "instanceId"
				declared["web"] = follower.following("logs", declared["logs"])
				return declared
			}
			require.NoError(t, s.up(withFollower(disksOn(awssim.InstanceA))))
			s.cloud.AttachVolume(s.addDevice(volumeType), awssim.InstanceB, "/dev/sdg")
			s.parallel = workers
			require.ErrorContains(t, s.up(withFollower(disksOn(awssim.InstanceB))), "/dev/sdg")
			assert.Empty(t, s.sent("DetachVolume"))
		})
	}
}

func TestNoDetachBeginsOnceAnAttachHasFailed(t *testing.T) {
	onFakeClock(t, "volume", func(t *testing.T, s *stack) {
		s.config["skipUnmount"] = true
		nodes := s.addNodes(volume, 16)
		require.NoError(t, s.up(namedByIndex(nodes)))
		for i, standby := range s.addNodes(volume, len(nodes)) {
			s.cloud.SetLatency(nodes[i].text("volumeId"), time.Duration(2+i%4*7)*time.Second)
			nodes[i] = nodes[i].with("instanceId", standby.props["instanceId"])
		}
		s.sim.Intercept(func(call awssim.Call) (fault awssim.Fault) {
			if call.Action == "AttachVolume" && !call.DryRun && call.Mentions(nodes[0].text("volumeId")) {
				fault.Error = &awssim.Error{Code: "CustomerKeyHasBeenRevoked"}
			}
			return fault
		})
		s.parallel = 4
		require.ErrorContains(t, s.up(namedByIndex(nodes)), "CustomerKeyHasBeenRevoked")
		assert.Len(t, s.sent("DetachVolume"), s.parallel)
		time.Sleep(time.Minute)
		assert.Len(t, s.joins(), len(nodes)-1, "only the one that failed is attached nowhere")
	})
}

func TestAListThatShiftsUnreadPassesNoWaiverOn(t *testing.T) {
	for name, blind := range map[string]func(*stack){
		"two failed reads":  func(s *stack) { s.sim.FailNext("DescribeVolumes", 2, "InternalError") },
		"skipPreviewChecks": func(s *stack) { s.config["skipPreviewChecks"] = true },
	} {
		for _, sameHost := range []bool{false, true} {
			onFakeClock(t, fmt.Sprint(name, "/one host ", sameHost), func(t *testing.T, s *stack) {
				nodes := slices.Concat(s.addNodes(guarded, 1), s.addNodes(volume.with("unmountBeforeDetaching", false), 1))
				if sameHost {
					nodes[1] = nodes[1].with("instanceId", nodes[0].props["instanceId"]).with("device", "/dev/sdg")
				}
				s.installGuest(nodes[0].text("instanceId"), time.Second)
				require.NoError(t, s.up(namedByIndex(nodes)))
				blind(s)
				require.NoError(t, s.up(namedByIndex(nodes[1:])))
				s.requireCloudIs(namedByIndex(nodes[1:]), nil)
				assert.Empty(t, s.cloud.UncleanDetaches())
			})
		}
	}
}

func TestOneFailedReadEndsNoLaterCheck(t *testing.T) {
	onFakeClock(t, "volume", func(t *testing.T, s *stack) {
		require.NoError(t, s.up(disksOn(awssim.InstanceA)))
		s.sim.FailNext("DescribeVolumes", 1, "UnauthorizedOperation")
		moved := disksOn(awssim.InstanceB)
		moved["logs"] = moved["logs"].with("instanceId", "i-0123456789abcdef0")
		require.ErrorContains(t, s.up(moved), "was not found")
		assert.False(t, s.current.Load().began(opDelete, "logs"), "its Diff did not refuse it")
	})
}

func TestAFailoverWaitsForAHolderAndThenNamesIt(t *testing.T) {
	for kind, d := range attachments {
		moved := d.with("instanceId", awssim.InstanceB)
		for name, arrange := range map[string]func(*stack) (before program, next declaration, says string){
			"of the new device": func(s *stack) (program, declaration, string) {
				other := s.addNodes(d, 1)[0]
				next := d.with(deviceInput[d.kind], other.props[deviceInput[d.kind]])
				return program{"it": d, "removed": other}, next, other.text("instanceId")
			},
			"that the update would remove only at its end": func(s *stack) (program, declaration, string) {
				holder := s.addDevice(d.kind)
				return program{"it": d, "removed": moved.with(deviceInput[d.kind], holder)}, moved, holder
			},
			"of the standby's last attachment": func(s *stack) (program, declaration, string) {
				full := s.cloud.AddInstance(awssim.InstanceSpec{})
				s.cloud.SetLimits(full, 1, 1)
				return program{"it": d}, d.with("instanceId", full), full + " is at its limit"
			},
		} {
			onFakeClock(t, kind+"/"+name, func(t *testing.T, s *stack) {
				before, next, says := arrange(s)
				require.NoError(t, s.up(before))
				err := s.up(program{"it": next})
				assert.ErrorContains(t, err, says)
				assert.ErrorContains(t, err, "stays in place")
				assert.Empty(t, s.removals())
			})
		}
	}
}

func TestAFailoverCountsTheAttachmentsThatVolumesShareWithInterfaces(t *testing.T) {
	onFakeClock(t, "volume", func(t *testing.T, s *stack) {
		standby := s.cloud.AddInstance(awssim.InstanceSpec{Type: "m5.large", HangsOverLimit: true})
		for index := range 2 {
			s.cloud.AttachInterface(s.addDevice(interfaceType), standby, index+1)
		}
		for i := range 24 {
			s.cloud.AttachVolume(s.addDevice(volumeType), standby, fmt.Sprintf("/dev/xvdb%c", 'a'+i))
		}
		require.NoError(t, s.up(program{"it": volume}))
		assert.ErrorContains(t, s.up(program{"it": volume.with("instanceId", standby)}), "is at its limit of 25 volumes")
		assert.Empty(t, s.removals())
	})
}
