package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAPreviewFailsForWhatNoUpdateCanCure(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Cloud.TerminateInstance(awssim.InstanceB)
	broken := s.Cloud.AddVolume(awssim.VolumeSpec{State: "error"})
	in := func(attributes harness.Props, records ...string) harness.Resource {
		return registration(s.Cloud.AddService(awssim.ServiceSpec{Records: records}), "web-1", attributes)
	}
	cases := map[string]struct {
		resource harness.Resource
		says     []string
	}{
		"otherZone":           {networkInterface(awssim.InterfaceA, awssim.InstanceOtherZone, 1), []string{"is in us-east-1a", "is in us-east-1b"}},
		"terminatedInstance":  {volume(awssim.VolumeA, awssim.InstanceB, "/dev/sdf"), []string{awssim.InstanceB + " is terminated", "Set instanceId"}},
		"brokenVolume":        {volume(broken, awssim.InstanceA, "/dev/sdf"), []string{`is in state "error"`, "Set volumeId"}},
		"srvWithNoPort":       {in(harness.Props{"AWS_INSTANCE_IPV4": harness.Unknown("10.0.0.1")}, "SRV"), []string{"SRV record", "Add AWS_INSTANCE_PORT"}},
		"srvWithNoAddress":    {in(harness.Props{"AWS_INSTANCE_PORT": "443"}, "SRV"), []string{"needs an address"}},
		"aaaaWithNoIPv6":      {in(harness.Props{"AWS_INSTANCE_IPV4": "10.0.0.1"}, "A", "AAAA"), []string{"AAAA record", "Add AWS_INSTANCE_IPV6"}},
		"cnameWithNoName":     {in(harness.Props{"role": "db"}, "CNAME"), []string{"CNAME record", "Add AWS_INSTANCE_CNAME"}},
		"aliasWithoutWeights": {in(harness.Props{"AWS_ALIAS_DNS_NAME": "lb.example.com"}, "A"), []string{"AWS_ALIAS_DNS_NAME", "WEIGHTED"}},
		"ec2InstanceInDNS":    {in(harness.Props{"AWS_EC2_INSTANCE_ID": awssim.InstanceA}, "A"), []string{"only in an HTTP namespace"}},
	}
	program := harness.Program{}
	for name, c := range cases {
		program[name] = c.resource
	}
	s.Declare(program)

	// Only the preview of an up can go on after its first error.
	preview := s.Fail("up", "--continue-on-error")
	assert.NotContains(t, preview.Output, "Updating")
	assert.Empty(t, s.Sim.Writes())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { assertMentions(t, said(preview, name, "error"), c.says...) })
	}
}

func TestAPreviewWarnsOfWhatIsHeldOrMissing(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c, a, b := s.Cloud, awssim.InstanceA, awssim.InstanceB
	joinOneOfEach(c)
	c.AttachVolume(awssim.VolumeMultiAttach, a, "/dev/sdg")
	joined, holder := addVolume(c), addInstance(c)
	c.AttachVolume(joined, holder, "/dev/sdf")
	shared := c.AddService(awssim.ServiceSpec{SharedFrom: otherAccount})
	cases := map[string]struct {
		resource harness.Resource
		says     []string // nil for no warning
	}{
		"volumeHeldElsewhere":    {volume(awssim.VolumeA, b, "/dev/sdf"), []string{"is attached to instance " + a}},
		"volumeUnderAnotherName": {volume(awssim.VolumeA, a, "/dev/sdp"), []string{"as /dev/sdf, not as /dev/sdp"}},
		"volumeManagedByAWS":     {volume(c.AddVolume(awssim.VolumeSpec{ManagedBy: "ecs.amazonaws.com"}), b, "/dev/sdm"), []string{"AWS manages"}},
		"deviceTaken":            {volume(awssim.VolumeB, a, "xvdf"), []string{"taken by volume " + awssim.VolumeA, "such as /dev/sdh"}},
		"volumeMissing":          {volume("vol-0123456789abcdef0", b, "/dev/sdn"), []string{"not found in region us-east-1"}},
		"interfaceHeldElsewhere": {networkInterface(awssim.InterfaceA, b, 1), []string{"is attached to instance " + a}},
		"interfaceAtOtherIndex":  {networkInterface(awssim.InterfaceA, a, 5), []string{"at device index 1, not at device index 5"}},
		"interfaceManagedByAWS":  {networkInterface(c.AddInterface(awssim.InterfaceSpec{RequesterManaged: true}), b, 2), []string{"AWS manages"}},
		"indexTaken":             {networkInterface(awssim.InterfaceB, a, 1), []string{"taken by interface " + awssim.InterfaceA, "such as 2"}},
		"efaOnARunningInstance":  {networkInterface(c.AddInterface(awssim.InterfaceSpec{EFA: true}), b, 3), []string{"Stop the instance first"}},
		"instanceMissing":        {networkInterface(addInterface(c), "i-0123456789abcdef0", 1), []string{"i-0123456789abcdef0 was not found"}},
		"sharedServiceByID":      {registration(shared, "web-1", harness.Props{}), []string{"not found", "named by its ARN"}},

		"multiAttachVolume":  {resource: volume(awssim.VolumeMultiAttach, b, "/dev/sdg")},
		"volumeBeingCreated": {resource: volume(c.AddVolume(awssim.VolumeSpec{State: "creating"}), b, "/dev/sdh")},
		"pendingInstance":    {resource: networkInterface(addInterface(c), c.AddInstance(awssim.InstanceSpec{State: awssim.Pending}), 1)},
		"sameAttachment":     {resource: volume(joined, holder, "/dev/sdf")},
		"unknownInstance":    {resource: volume(addVolume(c), harness.Unknown(awssim.InstanceOtherZone), "/dev/sdf")},
	}
	program := harness.Program{}
	for name, c := range cases {
		program[name] = c.resource
	}
	s.Declare(program)

	preview := s.Preview()
	assert.Equal(t, every("create", program), preview.Changes())
	assert.Empty(t, s.Sim.Writes())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			assertMentions(t, said(preview, name, "warning"), c.says...)
			if c.says == nil {
				assert.Empty(t, said(preview, name, "warning"))
			}
		})
	}
}

func TestAPreviewReadsNothingForUnchangedResourcesAndAReplacementIsNotItsOwnConflict(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	program := oneOfEach()
	program["data"] = program["data"].With("unmountBeforeDetaching", false)
	program["logs"] = volume(awssim.VolumeB, awssim.InstanceA, "/dev/sdg").With("unmountBeforeDetaching", false)
	program["admin"] = networkInterface(awssim.InterfaceB, awssim.InstanceA, 2)
	s.Declare(program)
	s.Up()

	s.Sim.ResetCalls()
	assert.Empty(t, s.Preview().Changes())
	assert.Empty(t, s.Sim.Calls())

	program["data"] = program["data"].With("instanceId", awssim.InstanceB)
	program["logs"] = program["logs"].With("volumeId", addVolume(s.Cloud))
	program["backend"] = program["backend"].With("deviceIndex", 3)
	program["admin"] = program["admin"].With("networkInterfaceId", addInterface(s.Cloud))
	program["web"] = program["web"].With("instanceId", "web-2")
	s.Declare(program)
	preview := s.Preview()
	assert.Equal(t, every("replace", program), preview.Changes())
	assert.Empty(t, preview.Warnings())
	assert.NotEmpty(t, s.Sim.Calls())

	s.Cloud.AttachVolume(addVolume(s.Cloud), awssim.InstanceB, "/dev/sdf")
	assert.Contains(t, said(s.Preview(), "data", "warning"), "is taken by volume", "another holder still is one")
	assert.Empty(t, s.Sim.Writes())
}

func TestAPreviewReadsInBatches(t *testing.T) {
	t.Parallel()
	const each = 20
	s := harness.New(t)
	program := harness.Program{}
	for i := range each {
		instance := addInstance(s.Cloud)
		program[fmt.Sprint("data", i)] = volume(addVolume(s.Cloud), instance, "/dev/sdf")
		program[fmt.Sprint("backend", i)] = networkInterface(addInterface(s.Cloud), instance, 1)
		program[fmt.Sprint("web", i)] = registration(awssim.HTTPService, instance, harness.Props{})
	}
	s.Declare(program)

	// The first answers are held until every resource waits, so the count does not depend on the machine's speed.
	answer := make(chan struct{})
	s.Sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Hold: answer} })
	run := s.Start("preview", "--parallel", "100")
	run.WaitUntil(func() bool { return len(run.Progress().Steps) == len(program) })
	close(answer)
	preview := run.Wait()
	require.True(t, preview.Succeeded())
	if strings.Contains(preview.Output, "skipping the preview checks") {
		t.Skip("the machine was so slow that the held calls timed out; tests/fleet checks this on a fake clock")
	}
	assert.NotEmpty(t, s.Sim.Calls())
	assert.Less(t, len(s.Sim.Calls()), each*2, "one by one, it would take %d calls", each*5)
}

func TestAPreviewThatCannotReadAWSSaysSoOnceAndGoesOn(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Unsetenv("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	s.Sim.Deny("")
	// A port that is bound and closed could be taken by a parallel test; port 0 never is.
	const closed = "http://127.0.0.1:0"
	withKeys := harness.Provider(harness.Props{"accessKey": "AKIATEST", "secretKey": "unchecked"})
	cases := map[string]struct {
		provider harness.Resource
		reason   string
	}{
		"noCredentials": {harness.Provider(nil), "no usable AWS credentials"},
		"noPermission":  {withKeys, "may not call ec2:DescribeVolumes"},
		"noNetwork":     {withKeys.With("endpoints", []any{harness.Props{"ec2": closed, "servicediscovery": closed}}), "ec2:DescribeVolumes failed"},
	}
	program := harness.Program{}
	for name, c := range cases {
		resources := oneOfEach()
		resources["hopeless"] = volume(awssim.VolumeB, awssim.InstanceOtherZone, "/dev/sdf")
		for suffix, resource := range resources {
			program[name+suffix] = resource.Option("provider", "${"+name+"}")
		}
		program[name] = c.provider
	}
	s.Declare(program)

	preview := s.Preview()
	assert.Equal(t, every("create", program), preview.Changes())
	assert.Empty(t, preview.Warnings())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			notes := said(preview, name+"data", "info") + said(preview, name+"hopeless", "info")
			assert.Equal(t, 1, strings.Count(notes, "skipping the preview checks of volume attachments"))
			assert.Contains(t, notes, c.reason)
		})
	}
}
