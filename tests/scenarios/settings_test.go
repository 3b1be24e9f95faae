package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func express(tcp, udp bool) harness.Props {
	return harness.Props{"enaSrdEnabled": tcp, "enaSrdUdpEnabled": udp}
}

// withEverySetting is oneOfEach with all that AWS stores set away from its default.
func withEverySetting() harness.Program {
	program := oneOfEach()
	program["data"] = program["data"].With("deleteOnTermination", true)
	program["backend"] = program["backend"].With("deleteOnTermination", true).
		With("enaSrdSpecification", express(true, true)).With("enaQueueCount", 8)
	return program
}

func assertEverySetting(t *testing.T, cloud *awssim.Region) {
	t.Helper()
	assert.True(t, cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceA).DeleteOnTermination)
	assert.True(t, cloud.InterfaceAttachment(awssim.InterfaceA).DeleteOnTermination)
	assert.Equal(t, awssim.ENA{Express: true, ExpressUDP: true, QueueCount: 8}, cloud.InterfaceAttachment(awssim.InterfaceA).ENA)
	assert.Equal(t, map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.1"}, cloud.Registration(awssim.DNSService, "web-1"))
}

func TestDriftOfAManagedSettingIsShownByRefreshAndRepairedInPlace(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Cloud.StopInstance(awssim.InstanceA) // for the queue count
	program := withEverySetting()
	s.Declare(program)
	s.Up()
	assertEverySetting(t, s.Cloud)

	s.Cloud.SetVolumeDeleteOnTermination(awssim.VolumeA, awssim.InstanceA, false)
	s.Cloud.SetInterfaceDeleteOnTermination(awssim.InterfaceA, false)
	s.Cloud.SetENA(awssim.InterfaceA, awssim.ENA{Express: true, QueueCount: 4})
	s.Cloud.Register(awssim.DNSService, "web-1", map[string]string{"AWS_INSTANCE_IPV4": "10.9.9.9", "stray": "x"})
	s.Sim.ResetCalls()
	refresh := s.Refresh()
	assert.Equal(t, every("update", program), refresh.Changes())
	assert.Contains(t, refresh.Output, "AWS has other attributes than the stack")
	assert.Empty(t, s.Sim.Writes())

	repair := s.Up()
	assert.Equal(t, every("update", program), repair.Changes())
	assert.Equal(t, []string{"deleteOnTermination"}, changedPaths(repair.Step("data")))
	assert.Equal(t, []string{"deleteOnTermination", "enaQueueCount", "enaSrdSpecification.enaSrdUdpEnabled"}, changedPaths(repair.Step("backend")))
	assert.Equal(t, []string{"attributes"}, changedPaths(repair.Step("web")), "the stray key may be a secret")
	assertEverySetting(t, s.Cloud)
	assert.Empty(t, s.Sim.Calls("DetachVolume", "DetachNetworkInterface", "DeregisterInstance"))
}

func TestASettingThatIsLeftOutIsNeitherWrittenNorReportedAsDrift(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := harness.Program{
		"data":    volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf"),
		"backend": networkInterface(awssim.InterfaceA, awssim.InstanceA, 1),
		"tcpOnly": networkInterface(awssim.InterfaceB, awssim.InstanceA, 2).With("enaSrdSpecification", harness.Props{"enaSrdEnabled": true}),
	}
	s.Declare(program)
	s.Up()
	assert.Empty(t, s.Sim.Calls("ModifyInstanceAttribute", "ModifyNetworkInterfaceAttribute"))
	for _, call := range s.Sim.Writes() {
		assert.NotContains(t, call.Params, "EbsCardIndex")
		assert.NotContains(t, call.Params, "EnaQueueCount")
		assert.Equal(t, call.Mentions(awssim.InterfaceB), call.Params["EnaSrdSpecification.EnaSrdEnabled"] != "")
	}

	s.Cloud.SetVolumeDeleteOnTermination(awssim.VolumeA, awssim.InstanceA, true)
	s.Cloud.SetInterfaceDeleteOnTermination(awssim.InterfaceA, true)
	s.Cloud.SetENA(awssim.InterfaceA, awssim.ENA{Express: true, QueueCount: 4})
	s.Cloud.SetENA(awssim.InterfaceB, awssim.ENA{Express: true, ExpressUDP: true})
	s.Sim.ResetCalls()
	assert.Empty(t, s.Refresh("--expect-no-changes").Changes())
	assert.Equal(t, true, s.State().Resource("data").Outputs["deleteOnTermination"], "the outputs still follow AWS")
	assert.Equal(t, 4.0, s.State().Resource("backend").Outputs["enaQueueCount"])

	for name, resource := range program {
		program[name] = resource.With("forceDetach", false)
	}
	s.Declare(program)
	assert.Equal(t, every("update", program), s.Up().Changes())
	assert.Empty(t, s.Sim.Writes(), "an update for another reason leaves them alone too")
}

func TestASettingCanBeTurnedOffAndRemovingItLeavesItAsItIs(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := withEverySetting()
	program["keptData"] = volume(awssim.VolumeB, awssim.InstanceB, "/dev/sdf").With("deleteOnTermination", true)
	program["keptBackend"] = networkInterface(awssim.InterfaceB, awssim.InstanceB, 1).With("deleteOnTermination", true).
		With("enaSrdSpecification", express(true, false)).With("enaQueueCount", 4)
	s.Declare(program)
	s.Up()

	program["data"] = program["data"].With("deleteOnTermination", false)
	program["backend"] = program["backend"].With("deleteOnTermination", false).With("enaSrdSpecification", harness.Props{"enaSrdEnabled": false})
	program["keptData"] = volume(awssim.VolumeB, awssim.InstanceB, "/dev/sdf")
	program["keptBackend"] = networkInterface(awssim.InterfaceB, awssim.InstanceB, 1)
	s.Declare(program)
	s.Sim.ResetCalls()
	assert.Equal(t, map[string]string{"data": "update", "backend": "update"}, s.Up().Changes())
	assert.False(t, s.Cloud.VolumeAttachment(awssim.VolumeA, awssim.InstanceA).DeleteOnTermination)
	assert.False(t, s.Cloud.InterfaceAttachment(awssim.InterfaceA).DeleteOnTermination)
	assert.Equal(t, awssim.ENA{QueueCount: 8}, s.Cloud.InterfaceAttachment(awssim.InterfaceA).ENA)
	assert.Empty(t, actionsOn(s.Sim.Writes(), awssim.VolumeB, awssim.InterfaceB))
}

func TestTheQueueCountOfARunningInstanceIsRefusedUntilItStops(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	backend := networkInterface(awssim.InterfaceA, awssim.InstanceA, 1).With("enaQueueCount", 4)
	s.Declare(harness.Program{"backend": backend})
	s.Up()

	s.Declare(harness.Program{"backend": backend.With("enaQueueCount", 16)})
	s.Sim.ResetCalls()
	assertMentions(t, s.UpFails().Errors(), "enaQueueCount", awssim.InstanceA+" is running", "Stop the instance")
	assert.Empty(t, s.Sim.Writes())
	assert.Equal(t, 4.0, s.State().Resource("backend").Outputs["enaQueueCount"])

	s.Cloud.StopInstance(awssim.InstanceA)
	s.Up()
	assert.Equal(t, 16, s.Cloud.InterfaceAttachment(awssim.InterfaceA).ENA.QueueCount)
}

func TestSettingsThatAnInterruptCutOffAreWrittenByTheNextUpEvenAfterARefresh(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := withEverySetting()
	s.Declare(program)
	never := make(chan struct{})
	resume := s.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		if call.Action == "ModifyInstanceAttribute" || call.Action == "ModifyNetworkInterfaceAttribute" || call.Action == "GetOperation" {
			return awssim.Fault{Hold: never}
		}
		return awssim.Fault{}
	})
	up := s.StartUp()
	up.WaitUntil(func() bool {
		return len(s.Sim.Calls("ModifyInstanceAttribute")) > 0 && len(s.Sim.Calls("ModifyNetworkInterfaceAttribute")) > 0 &&
			len(s.Sim.Calls("GetOperation")) > 0
	})
	up.Interrupt()
	require.False(t, up.Wait().Succeeded())
	require.Equal(t, []string{"backend", "data", "web"}, s.State().Names())
	assert.Equal(t, false, s.State().Resource("data").Outputs["deleteOnTermination"])

	resume()
	s.Sim.ResetCalls()
	s.Up("--refresh")
	assertEverySetting(t, s.Cloud)
	assert.Empty(t, s.Sim.Calls("AttachVolume", "AttachNetworkInterface", "RegisterInstance"))
}

func TestImportedSettingsMatchAProgramThatNamesThem(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	joinOneOfEach(s.Cloud)
	s.Cloud.SetVolumeDeleteOnTermination(awssim.VolumeA, awssim.InstanceA, true)
	s.Cloud.SetInterfaceDeleteOnTermination(awssim.InterfaceA, true)
	s.Cloud.SetENA(awssim.InterfaceA, awssim.ENA{Express: true, ExpressUDP: true, QueueCount: 8})
	importAll(t, s, []importEntry{
		{harness.VolumeType, "data", awssim.VolumeA},
		{harness.InterfaceType, "backend", awssim.InterfaceA},
		{harness.RegistrationType, "web", awssim.DNSService + "/web-1"},
	})

	s.Declare(withEverySetting())
	assert.Empty(t, s.Up().Changes())
	assert.Empty(t, s.Sim.Writes())

	s.Cloud.SetVolumeDeleteOnTermination(awssim.VolumeA, awssim.InstanceA, false)
	assert.Equal(t, map[string]string{"data": "update"}, s.Refresh().Changes(), "from then on they are managed")
}
