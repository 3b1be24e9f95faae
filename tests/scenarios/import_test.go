package scenarios

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

type importEntry struct {
	Type string `json:"type"`
	Name string `json:"name"`
	ID   string `json:"id"`
}

// importAll runs `pulumi import --file`.
func importAll(t *testing.T, s *harness.Scene, entries []importEntry) *harness.Result {
	t.Helper()
	file, err := json.Marshal(map[string]any{"resources": entries})
	require.NoError(t, err)
	return s.Run("import", "--skip-preview", "--protect=false", "--generate-code=false", "--file", s.WriteFile("import.json", string(file)))
}

// An importCase is an ID as someone types it, the resource that they would write, and the ID that the state gets.
type importCase struct {
	typed    string
	resource harness.Resource
	id       string
}

// everyImportForm makes one join in the cloud for each form of import ID.
func everyImportForm(cloud *awssim.Region) map[string]importCase {
	cases := map[string]importCase{}
	instance := cloud.AddInstance(awssim.InstanceSpec{EBSCards: 2, NetworkCards: 2})

	addVolume := func(name, device string, card int, typed func(volume, id string) string) {
		v := addVolume(cloud)
		cloud.AddVolumeAttachment(awssim.VolumeAttachment{VolumeID: v, InstanceID: instance, Device: device, EBSCardIndex: card, DeleteOnTermination: true})
		id := device + ":" + v + ":" + instance
		cases[name] = importCase{typed(v, id), volume(v, instance, device), id}
	}
	addVolume("deviceVolumeInstance", "/dev/sdf", 0, func(_, id string) string { return id })
	addVolume("volumeBarInstance", "xvdg", 0, func(v, _ string) string { return v + "|" + instance })
	addVolume("bareVolumeOnSecondCard", "/dev/sdh", 1, func(v, _ string) string { return v })

	addInterface := func(name string, card, index int, typed func(n, attachment, id string) string) {
		n := addInterface(cloud)
		attachment := cloud.AddInterfaceAttachment(awssim.InterfaceAttachment{
			InterfaceID: n, InstanceID: instance, NetworkCardIndex: card, DeviceIndex: index, ENA: awssim.ENA{Express: true, QueueCount: 4},
		})
		id, resource := fmt.Sprintf("%s:%s:%d:%d", n, instance, card, index), networkInterface(n, instance, index)
		if card != 0 {
			resource = resource.With("networkCardIndex", card)
		}
		cases[name] = importCase{typed(n, attachment, id), resource, id}
	}
	addInterface("interfaceInstanceCardIndex", 0, 1, func(_, _, id string) string { return id })
	addInterface("attachmentID", 0, 2, func(_, attachment, _ string) string { return attachment })
	addInterface("bareInterfaceOnSecondCard", 1, 0, func(n, _, _ string) string { return n })

	own, shared := cloud.AddService(awssim.ServiceSpec{}), cloud.AddService(awssim.ServiceSpec{SharedFrom: otherAccount})
	addRegistration := func(name, id, typed, declared, registered string, attributes map[string]string) {
		cloud.Register(id, registered, attributes)
		cases[name] = importCase{typed + "/" + registered, registration(declared, registered, attributes), id + "/" + registered}
	}
	role, ownARN, sharedARN := map[string]string{"role": "api"}, cloud.ServiceARN(own), cloud.ServiceARN(shared)
	addRegistration("serviceInstance", own, own, own, "web-1", map[string]string{"AWS_EC2_INSTANCE_ID": instance})
	addRegistration("slashesAndAt", own, own, own, "team/web@blue:1", role)
	addRegistration("endsLikeARegion", own, own, own, "web@us-west-2", role)
	addRegistration("arnForAProgramWithTheID", own, ownARN, own, "a/b@c", role)
	addRegistration("sharedService", shared, sharedARN, sharedARN, "web-1", role)
	return cases
}

// importsInTwoRegions has every form bare in the provider's region, and with a suffix in another.
func importsInTwoRegions(s *harness.Scene) map[string]importCase {
	cases := everyImportForm(s.Cloud)
	for name, c := range everyImportForm(s.Sim.Region(awssim.DefaultAccount, otherRegion)) {
		cases[name+"AtRegion"] = importCase{c.typed + "@" + otherRegion, c.resource.With("region", otherRegion), c.id}
	}
	return cases
}

func TestEveryFormOfIDImportsFromAFileWithNoDiffAgainstAPlainProgram(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	cases, program := importsInTwoRegions(s), harness.Program{}
	var entries []importEntry
	for name, c := range cases {
		entries, program[name] = append(entries, importEntry{c.resource.Type, name, c.typed}), c.resource
	}
	assert.Empty(t, importAll(t, s, entries).Warnings())

	s.Declare(program)
	assert.Empty(t, s.Preview().Changes())
	assert.Empty(t, s.Refresh().Changes())
	for name, c := range cases {
		assert.EqualValues(t, c.id, s.State().Resource(name).ID, name)
	}
	assert.Empty(t, s.Sim.Writes())
}

func TestEveryFormOfIDWorksInTheImportOptionWhichCanThenStay(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := harness.Program{}
	for name, c := range importsInTwoRegions(s) {
		program[name] = c.resource.Option("import", c.typed)
	}
	s.Declare(program)
	assert.Equal(t, every("import", program), s.Up().Changes())
	s.Up("--refresh", "--expect-no-changes")
	assert.Empty(t, s.Sim.Writes())
}

func TestGetReadsEveryFormOfIDAndNeverDetaches(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	cases, program := importsInTwoRegions(s), harness.Program{}
	for name, c := range cases {
		program[name] = harness.Get(c.resource.Type, c.typed)
	}
	s.Declare(program)
	s.Up()
	for name, c := range cases {
		outputs := s.State().Resource(name).Outputs
		assert.Equal(t, c.resource.Properties["instanceId"], outputs["instanceId"], name)
		assert.Equal(t, c.resource.Properties["region"] != nil, outputs["region"] == otherRegion, name)
	}
	s.Destroy("--refresh")
	assert.Empty(t, s.Sim.Writes())
}

func TestASingleImportIsManagedFromThenOn(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Cloud.AttachVolume(awssim.VolumeMultiAttach, awssim.InstanceA, "/dev/sdf")
	s.Cloud.AttachVolume(awssim.VolumeMultiAttach, awssim.InstanceB, "/dev/sdg")
	onB := "/dev/sdg:" + awssim.VolumeMultiAttach + ":" + awssim.InstanceB
	assertMentions(t, s.ImportFails(harness.VolumeType, "data", awssim.VolumeMultiAttach).Errors(), "Name one of them", onB)

	s.Import(harness.VolumeType, "data", onB+"@"+harness.Region)
	assert.NotContains(t, s.State().Resource("data").Inputs, "region", "the provider's own region needs no input")
	s.Destroy()
	assert.Empty(t, s.Cloud.Instance(awssim.InstanceB).Volumes)
	assert.Len(t, s.Cloud.Instance(awssim.InstanceA).Volumes, 1)
}

func TestAnIDThatNamesTwoRegistrationsIsRefusedWithAnIDForEach(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Cloud.Register(awssim.HTTPService, "web", nil)
	s.Cloud.Register(awssim.HTTPService, "web@us-east-1", nil)
	id := awssim.HTTPService + "/web@us-east-1"
	assertMentions(t, s.ImportFails(harness.RegistrationType, "web", id).Errors(), "names two", id+"@us-east-1")
}

func TestTheImportOptionWritesTheSettingsThatDiffer(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	joinOneOfEach(s.Cloud)
	s.Cloud.StopInstance(awssim.InstanceA) // for the queue count
	s.Cloud.Register(awssim.DNSService, "web-1", map[string]string{"AWS_INSTANCE_IPV4": "10.9.9.9"})
	program := withEverySetting()
	for name, id := range map[string]string{"data": awssim.VolumeA, "backend": awssim.InterfaceA, "web": awssim.DNSService + "/web-1"} {
		program[name] = program[name].Option("import", id)
	}
	s.Declare(program)
	s.Up()
	assertEverySetting(t, s.Cloud)
	assert.Empty(t, s.Sim.Calls("DetachVolume", "DetachNetworkInterface", "DeregisterInstance"))
}

func TestTheImportOptionDetachesNothingWhenTheProgramNamesAnotherDevice(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	joinOneOfEach(s.Cloud)
	s.Declare(harness.Program{"data": volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdg").Option("import", awssim.VolumeA)})
	s.UpFails()
	assert.Empty(t, s.Sim.Writes())
}

func TestAnImportSpellsOutNoDefaults(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	joinOneOfEach(s.Cloud)
	importAll(t, s, []importEntry{
		{harness.VolumeType, "data", awssim.VolumeA},
		{harness.InterfaceType, "backend", awssim.InterfaceA},
		{harness.RegistrationType, "web", awssim.DNSService + "/web-1"},
	})
	for name, resource := range oneOfEach() {
		assert.ElementsMatch(t, slices.Collect(maps.Keys(resource.Properties)), slices.Collect(maps.Keys(s.State().Resource(name).Inputs)), name)
	}
	s.Declare(oneOfEach())
	s.Up("--expect-no-changes")
}
