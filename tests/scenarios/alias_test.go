package scenarios

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func assertNothingJoined(t *testing.T, cloud *awssim.Region) {
	t.Helper()
	assert.Empty(t, cloud.AllVolumeAttachments())
	assert.Empty(t, cloud.AllInterfaceAttachments())
	assert.Empty(t, cloud.Registrations(awssim.DNSService))
}

func TestAnAliasMovesEveryShapeInWithAnUpdateThatWritesNothing(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	stack := everyFormerShape(s.Cloud)

	// The program may spell the same join another way, and add what only this provider has.
	f := awsVolume(s.Cloud)
	stack["spelling"] = f.declaredAs(f.successor.With("device", "sdf").With("ebsCardIndex", 0).
		With("region", harness.Region).With("forceDetach", false))
	f = awsVolume(s.Cloud)
	stack["guestSteps"] = f.declaredAs(f.successor.With("unmountBeforeDetaching", false).
		With("commandAfterAttaching", "mount /data"))
	f = awsRegistration(s.Cloud)
	stack["arn"] = f.declaredAs(f.successor.With("serviceId", s.Cloud.ServiceARN(awssim.DNSService)))
	f = nativeVolume(s.Cloud)
	f.inputs, f.outputs = f.successor.With("device", nil).Properties, union(f.outputs, harness.Props{"device": nil})
	stack["noDevice"] = f
	stack.load(t, s)
	updates := every("update", stack.program(false))

	preview := s.Preview()
	assert.Equal(t, updates, preview.Changes())
	assert.Contains(t, preview.Step("volume6").Outputs["nvmeDevicePath"], "/dev/disk/by-id/")
	up := s.Up()
	assert.Equal(t, updates, up.Changes())
	for name, f := range stack {
		assert.Empty(t, said(up, name, "warning"), name)
		moved := s.State().Resource(name)
		assert.EqualValues(t, f.successor.Type, moved.Type)
		assert.EqualValues(t, f.id, moved.ID, "an update keeps the ID")
		assert.Equal(t, awssim.DefaultAccount, moved.Outputs["accountId"], name)
	}
	assert.NotContains(t, s.State().Text, "pulumi:providers:aws:")
	assert.Equal(t, true, s.State().Resource("nicNative").Outputs["deleteOnTermination"])

	s.Declare(stack.program(false))
	s.Up("--expect-no-changes")
	s.Up("--refresh", "--expect-no-changes")
	f = stack["volume6"]
	assert.EqualValues(t, "/dev/sdf:"+f.text("volumeId")+":"+f.text("instanceId"), s.State().Resource("volume6").ID)
	assert.Empty(t, s.Sim.Writes())
	assert.Empty(t, s.Sim.Calls("SendCommand"))

	s.Destroy()
	assertNothingJoined(t, s.Cloud)
}

func TestWhatMovedInIsReplacedAndDestroyedUnderItsFormerID(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	stack := everyFormerShape(s.Cloud)
	stack.load(t, s)
	s.Up()

	program := stack.program(true)
	program["volume7"] = program["volume7"].With("instanceId", awssim.InstanceB)
	s.Declare(program)
	assert.Equal(t, map[string]string{"volume7": "replace"}, s.Up().Changes())
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(stack["volume7"].text("volumeId"), awssim.InstanceB).State)

	s.Destroy()
	assertNothingJoined(t, s.Cloud)
}

func TestARefreshThatRunsTheProgramConvertsFormerStateAndLeavesTheMoveToAnUpdate(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	stack := everyFormerShape(s.Cloud)
	stack["kept"] = awsVolume(s.Cloud).with(harness.Props{"skipDestroy": true})
	stack.load(t, s)
	s.Cloud.DetachVolume(stack["volume6"].text("volumeId"), stack["volume6"].text("instanceId"))
	s.Cloud.DetachInterface(stack["nic7"].text("networkInterfaceId"))
	s.Cloud.Deregister(awssim.DNSService, stack["webNative"].text("instanceId"))

	s.Refresh("--run-program")
	for _, gone := range []string{"volume6", "nic7", "webNative"} {
		delete(stack, gone)
	}
	assert.Equal(t, slices.Sorted(maps.Keys(stack)), s.State().Names())
	assert.Equal(t, awssim.DefaultAccount, s.State().Resource("web6").Outputs["accountId"])
	s.Refresh("--expect-no-changes")

	program := stack.program(false)
	s.Declare(harness.Program{"kept": program["kept"].With("instanceId", awssim.InstanceB)})
	assert.Contains(t, s.PreviewFails().Output, "cannot move this volume attachment in: its instanceId is")

	s.Declare(program)
	up := s.Up()
	assert.Equal(t, every("update", program), up.Changes())
	assert.Contains(t, said(up, "kept", "warning"), "skipDestroy was true")
	assert.NotContains(t, s.State().Text, "__movingIn")
	assert.Empty(t, s.Sim.Writes())
}

func TestADestroyThatRunsTheProgramObeysTheFormerOptions(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	stack := everyFormerShape(s.Cloud)
	kept := awsVolume(s.Cloud).with(harness.Props{"skipDestroy": true})
	stopped := awsVolume(s.Cloud).v7().with(harness.Props{"stopInstanceBeforeDetaching": true})
	stack["kept"], stack["stopped"] = kept, stopped
	stack.load(t, s)
	s.Cloud.DetachInterface(stack["nic6"].text("networkInterfaceId"))

	s.Destroy("--run-program")
	assert.Empty(t, s.State().Names())
	assert.Equal(t, awssim.Stopped, s.Cloud.InstanceState(stopped.text("instanceId")))
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(kept.text("volumeId"), kept.text("instanceId")).State)
	s.Cloud.DetachVolume(kept.text("volumeId"), kept.text("instanceId"))
	assertNothingJoined(t, s.Cloud)
}

func TestFormerStateThatIsNotFoundInAnotherRegionOrAccountIsNotGone(t *testing.T) {
	t.Parallel()
	for name, misdirect := range map[string]func(*harness.Scene){
		"region": func(s *harness.Scene) { s.Setenv("AWS_REGION", otherRegion) },
		"account": func(s *harness.Scene) {
			s.Sim.AddCredentials("other", otherAccount)
			s.Setenv("AWS_ACCESS_KEY_ID", "other")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			stack := formerStack{
				"data": awsVolume(s.Cloud), "backend": nativeInterface(s.Cloud), "web": awsRegistration(s.Cloud),
			}
			stack.load(t, s)
			misdirect(s)

			const doubt = "cannot tell whether this"
			assert.Contains(t, s.UpFails().Output, doubt)
			assert.Contains(t, s.Fail("refresh", "--skip-preview", "--run-program").Output, doubt)
			destroy := s.DestroyFails("--run-program", "--continue-on-error")
			for name := range stack {
				assert.Contains(t, said(destroy, name, "error"), doubt, name)
			}
			assert.Equal(t, []string{"backend", "data", "web"}, s.State().Names())
			assert.Empty(t, s.Sim.Writes())

			// The failed destroy has left the former state under the new types.
			s.Setenv("AWS_REGION", harness.Region)
			s.Setenv("AWS_ACCESS_KEY_ID", "test")
			s.Refresh()
			s.Destroy()
			assertNothingJoined(t, s.Cloud)
		})
	}
}

func TestAMoveThatWouldNotBeAPlainUpdateIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	data, backend, web := awsVolume(s.Cloud).v7(), nativeInterface(s.Cloud), awsRegistration(s.Cloud)
	detached := awsVolume(s.Cloud)
	s.Cloud.DetachVolume(detached.text("volumeId"), detached.text("instanceId"))
	stack := formerStack{"data": data, "backend": backend, "web": web, "detached": detached}
	stack.load(t, s)

	for _, c := range []struct {
		name        string
		declaration harness.Resource
		want        string
	}{
		{"data", data.successor.With("device", "/dev/sdg"), `its device is "/dev/sdf", but the program's is "/dev/sdg"`},
		{"data", data.successor.With("ebsCardIndex", 1), "its ebsCardIndex is 0, but the program's is 1"},
		{"data", data.successor.With("region", otherRegion), `is "us-east-1", but the program's is "eu-west-1"`},
		{"backend", backend.successor.With("deviceIndex", 2), "its deviceIndex is 1, but the program's is 2"},
		{"backend", data.successor, "cannot convert the recorded state of this volume attachment: it has no volumeId"},
		{"web", web.successor.With("serviceId", awssim.HTTPService), `the program's is "` + awssim.HTTPService},
		{"detached", detached.successor, "it no longer exists in AWS"},
	} {
		s.Declare(formerStack{c.name: stack[c.name].declaredAs(c.declaration)}.program(true))
		up := s.UpFails()
		assert.Contains(t, up.Output, c.want)
		assert.Empty(t, up.Changes(), c.want)
	}

	unknown := data.successor.With("instanceId", harness.Unknown(data.text("instanceId")))
	s.Declare(formerStack{"data": data.declaredAs(unknown)}.program(true))
	assert.Contains(t, s.PreviewFails().Output, "while its instanceId is not known")

	assert.Empty(t, s.Sim.Writes())
	for name, f := range stack {
		assert.EqualValues(t, f.token, s.State().Resource(name).Type)
	}
}

func TestARefusedMoveLetsAFailoverThatHasBegunFinish(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	const version = "7.42.0" // of every provider in a former state
	s.InstallPlugin(version)
	moving, ours := awsVolume(s.Cloud), awsVolume(s.Cloud)
	ours.token, ours.inputs = harness.VolumeType, ours.successor.Properties
	ours.outputs = union(ours.inputs, harness.Props{
		"region": harness.Region, "accountId": awssim.DefaultAccount, "state": "attached", "nvmeDevicePath": "",
	})
	formerStack{"moving": moving, "failover": ours}.load(t, s)

	// The move waits for a registration, which waits for the failover's detach.
	program := formerStack{"moving": moving.declaredAs(moving.successor.With("device", "/dev/sdg"))}.program(true)
	program["moving"] = program["moving"].Option("dependsOn", []any{"${gate}"})
	program["gate"] = oneOfEach()["web"]
	program["failover"] = ours.successor.With("instanceId", awssim.InstanceB)
	for name, resource := range program {
		program[name] = resource.Option("version", version)
	}
	s.Declare(program)
	s.Cloud.SetLatency(ours.text("volumeId"), 5*time.Second)
	detaching := make(chan struct{})
	begin := sync.OnceFunc(func() { close(detaching) })
	s.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		switch call.Action {
		case "DetachVolume":
			begin()
		case "RegisterInstance":
			return awssim.Fault{Hold: detaching}
		}
		return awssim.Fault{}
	})

	assert.Contains(t, s.UpFails().Output, "cannot move this volume attachment in")
	assert.Equal(t, awssim.Attached, s.Cloud.VolumeAttachment(ours.text("volumeId"), awssim.InstanceB).State)
}

func TestMovingInWarnsOfEachDeleteOptionThatChanges(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	cases := map[string]struct {
		option   string
		was, now any
		want     string
	}{
		"skipLost":    {"skipDestroy", true, nil, "was true before this volume attachment moved in, and is false"},
		"stopLost":    {"stopInstanceBeforeDetaching", true, false, "set stopInstanceBeforeDetaching to true"},
		"forceLost":   {"forceDetach", true, nil, "was true before this volume attachment moved in, and is not set"},
		"neverLost":   {"forceDetach", false, nil, "set forceDetach to false"},
		"forceGained": {"forceDetach", nil, true, "set forceDetach to false"},
		"skipKept":    {"skipDestroy", true, true, ""},
		"stopOff":     {"stopInstanceBeforeDetaching", false, nil, ""},
		"neverKept":   {"forceDetach", nil, false, ""},
	}
	stack := formerStack{}
	for name, c := range cases {
		f := awsVolume(s.Cloud).with(harness.Props{c.option: c.was})
		stack[name] = f.declaredAs(f.successor.With(c.option, c.now))
	}
	stack.load(t, s)

	for _, run := range []*harness.Result{s.Preview(), s.Up()} {
		for name, c := range cases {
			if c.want == "" {
				assert.Empty(t, said(run, name, "warning"), name)
			} else {
				assert.Contains(t, said(run, name, "warning"), c.want, name)
			}
		}
	}
	assert.Empty(t, s.Sim.Writes())
}

func TestSecretsInFormerStateStaySecret(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	const token = "hunter2-hunter2"
	attributes := func(value any) harness.Props { return harness.Props{"AWS_INSTANCE_IPV4": "10.0.0.1", "token": value} }
	data, item, whole := awsVolume(s.Cloud), awsRegistration(s.Cloud), awsRegistration(s.Cloud).v7()
	for _, f := range []former{item, whole} {
		s.Cloud.Register(awssim.DNSService, f.id, map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.1", "token": token})
	}
	volumeID := data.text("volumeId")
	stack := formerStack{
		"data": data.with(harness.Props{"volumeId": recordedSecret(volumeID)}).
			declaredAs(data.successor.With("volumeId", harness.Secret(volumeID))),
		"item": item.with(harness.Props{"attributes": attributes(recordedSecret(token))}).
			declaredAs(item.successor.With("attributes", attributes(harness.Secret(token)))),
		"whole": whole.with(harness.Props{"attributes": recordedSecret(attributes(token))}).
			declaredAs(whole.successor.With("attributes", harness.Secret(attributes(token)))),
	}
	stack.load(t, s)
	assertHidden := func(run *harness.Result) {
		t.Helper()
		for _, secret := range []string{token, strings.TrimPrefix(volumeID, "vol-")} {
			assert.NotContains(t, run.Output, secret)
			assert.NotContains(t, s.State().Text, secret)
		}
	}

	s.Declare(formerStack{"data": data.declaredAs(data.successor.With("volumeId", awssim.VolumeB))}.program(true))
	refused := s.PreviewFails()
	assert.Contains(t, refused.Output, "its volumeId is a secret value")
	assertHidden(refused)

	s.Declare(stack.program(true))
	assertHidden(s.Preview())
	assertHidden(s.Refresh("--run-program", "--diff"))
	assertHidden(s.Up("--diff"))
	assertHidden(s.Refresh("--diff"))
	assert.Empty(t, s.Sim.Writes())
}

// docs/moving-in.md lists these. If the engine comes to ask the provider, it can drop them.
func TestTheEngineReplacesAnAliasedResourceWithoutAskingWhenToldTo(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	imported := awsVolume(s.Cloud)
	stack := formerStack{
		"named":    awsVolume(s.Cloud),
		"imported": imported.declaredAs(imported.successor.Option("import", imported.text("volumeId"))),
	}
	stack.load(t, s)
	preview := s.PreviewFails("--replace", "**::named")
	assert.Contains(t, preview.Output, "could not load provider for resource "+s.URN(imported.token, ""),
		"the delete goes to the old provider")
	assert.Equal(t, every("replace", stack.program(false)), preview.Changes())
}
