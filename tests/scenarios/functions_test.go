package scenarios

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// listed returns one field of each item in a stack output that holds a function's result.
func listed(t *testing.T, s *harness.Scene, output, field string) (values []string) {
	t.Helper()
	result, ok := s.State().Outputs[output].(map[string]any)
	require.True(t, ok, output)
	for _, list := range result {
		for _, item := range list.([]any) {
			values = append(values, fmt.Sprint(item.(map[string]any)[field]))
		}
	}
	return values
}

func TestFunctionsListEveryPageInOrderWithIDsThatImport(t *testing.T) {
	t.Parallel()
	s := harness.NewWith(t, awssim.Options{PageSize: 2, EmptyPages: true}, harness.SandboxOptions{})
	bare := s.Cloud.AddInstance(awssim.InstanceSpec{Bare: true, NetworkCards: 2})
	for _, device := range []string{"/dev/sdj", "/dev/sdf", "/dev/sdh", "/dev/sdg", "/dev/sdi"} {
		s.Cloud.AttachVolume(addVolume(s.Cloud), bare, device)
	}
	s.Cloud.AttachVolume(awssim.VolumeMultiAttach, awssim.InstanceB, "/dev/sdf")
	s.Cloud.AttachVolume(awssim.VolumeMultiAttach, awssim.InstanceA, "/dev/sdg")
	s.Cloud.AddInterfaceAttachment(awssim.InterfaceAttachment{InterfaceID: awssim.InterfaceA, InstanceID: bare, NetworkCardIndex: 1})
	for _, index := range []int{10, 2, 1} {
		s.Cloud.AttachInterface(addInterface(s.Cloud), bare, index)
	}
	for _, name := range []string{"web@us-east-1", "c/d", "web", "a", "b"} {
		s.Cloud.Register(awssim.HTTPService, name, map[string]string{"name": name})
	}
	abroad := s.Sim.Region(awssim.DefaultAccount, otherRegion)
	abroad.AddFixtures()
	joinOneOfEach(abroad)

	volumes := func(args harness.Props) harness.Resource {
		return harness.Output(harness.Invoke("getVolumeAttachments", args))
	}
	interfaces := func(args harness.Props) harness.Resource {
		return harness.Output(harness.Invoke("getNetworkInterfaceAttachments", args))
	}
	registrations := func(args harness.Props) harness.Resource {
		return harness.Output(harness.Invoke("getInstanceRegistrations", args))
	}
	s.Declare(harness.Program{
		"volumesOfInstance":    volumes(harness.Props{"instanceId": bare}),
		"instancesOfVolume":    volumes(harness.Props{"volumeId": awssim.VolumeMultiAttach}),
		"bothFilters":          volumes(harness.Props{"volumeId": awssim.VolumeMultiAttach, "instanceId": awssim.InstanceB}),
		"noMatch":              volumes(harness.Props{"volumeId": awssim.VolumeB}),
		"wholeRegion":          volumes(harness.Props{"region": otherRegion}),
		"volumeAbroad":         volumes(harness.Props{"volumeId": awssim.VolumeA, "region": otherRegion}),
		"interfacesOfInstance": interfaces(harness.Props{"instanceId": bare}),
		"withPrimary":          interfaces(harness.Props{"instanceId": awssim.InstanceA}),
		"interfaceAbroad":      interfaces(harness.Props{"networkInterfaceId": awssim.InterfaceA, "region": otherRegion}),
		"registrations":        registrations(harness.Props{"serviceId": awssim.HTTPService}),
		"registrationAbroad":   registrations(harness.Props{"serviceId": abroad.ServiceARN(awssim.DNSService)}),
	})
	s.Up()
	assert.Equal(t, []string{"/dev/sdf", "/dev/sdg", "/dev/sdh", "/dev/sdi", "/dev/sdj"}, listed(t, s, "volumesOfInstance", "device"))
	assert.Equal(t, []string{awssim.InstanceA, awssim.InstanceB}, listed(t, s, "instancesOfVolume", "instanceId"))
	assert.Equal(t, []string{"/dev/sdf"}, listed(t, s, "bothFilters", "device"))
	assert.Empty(t, listed(t, s, "noMatch", "device"))
	assert.Equal(t, []string{"/dev/sdf", awssim.RootDevice, awssim.RootDevice, awssim.RootDevice}, listed(t, s, "wholeRegion", "device"))
	assert.Equal(t, []string{"1", "2", "10", "0"}, listed(t, s, "interfacesOfInstance", "deviceIndex"))
	assert.Equal(t, []string{"0"}, listed(t, s, "withPrimary", "deviceIndex"))
	assert.Equal(t, []string{abroad.MACAddress(awssim.InterfaceA)}, listed(t, s, "interfaceAbroad", "macAddress"))
	assert.Equal(t, []string{"a", "b", "c/d", "web", "web@us-east-1"}, listed(t, s, "registrations", "instanceId"))
	assert.Equal(t, []string{"map[AWS_INSTANCE_IPV4:10.0.0.1]"}, listed(t, s, "registrationAbroad", "attributes"))

	var entries []importEntry
	instanceOf := map[string]string{}
	for output, token := range map[string]string{
		"volumesOfInstance": harness.VolumeType, "instancesOfVolume": harness.VolumeType, "volumeAbroad": harness.VolumeType,
		"interfacesOfInstance": harness.InterfaceType, "interfaceAbroad": harness.InterfaceType,
		"registrations": harness.RegistrationType, "registrationAbroad": harness.RegistrationType,
	} {
		for i, id := range listed(t, s, output, "importId") {
			name := fmt.Sprint(output, i)
			entries, instanceOf[name] = append(entries, importEntry{token, name, id}), listed(t, s, output, "instanceId")[i]
		}
	}
	importAll(t, s, entries)
	for name, instance := range instanceOf {
		assert.Equal(t, instance, s.State().Resource(name).Outputs["instanceId"], name)
	}
	assert.Empty(t, s.Sim.Writes())
}

func TestListingAServiceThatDoesNotExistIsAnErrorAndNotAnEmptyList(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Declare(harness.Program{"all": harness.Output(harness.Invoke("getInstanceRegistrations", harness.Props{"serviceId": "srv-0123456789abcdef"}))})
	assert.Contains(t, s.PreviewFails().Output, "srv-0123456789abcdef was not found in region us-east-1")
}
