package scenarios

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/cloudmap"
	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/eni"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// A statement is one part of the documented policy.
type statement struct {
	Sid       string
	Action    []string
	Resource  string
	Condition map[string]map[string]any
}

func policy(t *testing.T) []statement {
	t.Helper()
	text, err := os.ReadFile("../../docs/iam-policy.json")
	require.NoError(t, err)
	var document struct{ Statement []statement }
	require.NoError(t, json.Unmarshal(text, &document))
	return document.Statement
}

// policyActions returns what the documented policy allows for the provider's own calls.
func policyActions(t *testing.T) []string {
	t.Helper()
	var actions []string
	for _, statement := range policy(t) {
		if !strings.HasPrefix(statement.Sid, "OnYourBehalf") {
			actions = append(actions, statement.Action...)
		}
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// useEverythingButCommands creates, adopts, lists, fails over, stops, forces and destroys.
func useEverythingButCommands(s *harness.Scene) {
	program := withEverySetting()
	program["data"] = restarting(program["data"])
	program["stuck"] = volume(awssim.VolumeB, awssim.InstanceA, "/dev/sdg").With("forceDetachAfterSeconds", 0)
	program["adopted"] = registration(awssim.HTTPService, "api-1", harness.Props{})
	program["listed"] = harness.Output(
		harness.Invoke("getInstanceRegistrations", harness.Props{"serviceId": awssim.HTTPService}))
	s.Cloud.Register(awssim.HTTPService, "api-1", nil)
	s.Declare(program)
	s.Run("up")

	xen := s.Cloud.AddInstance(awssim.InstanceSpec{Xen: true})
	program["stuck"] = program["stuck"].With("instanceId", xen)
	program["backend"] = program["backend"].With("instanceId", awssim.InstanceB)
	s.Declare(program)
	s.Up()

	s.Cloud.Mount(awssim.VolumeB, xen)
	s.Cloud.Impair(xen)
	s.Destroy("--refresh")
}

// useGuestSteps fails over with a command that does not end, until the update is interrupted.
func useGuestSteps(s *harness.Scene) {
	simguest.Install(s.Cloud, awssim.InstanceA)
	standby := simguest.Install(s.Cloud, awssim.InstanceB)
	standby.OnCommand(func(ctx context.Context, _ simguest.Command) awssim.CommandResult {
		<-ctx.Done()
		return awssim.CommandResult{}
	})
	data := volume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf").With("commandAfterAttaching", "mount /data")
	s.Declare(harness.Program{"data": data})
	s.Up()
	s.Declare(harness.Program{"data": data.With("instanceId", awssim.InstanceB)})
	up := s.StartUp()
	up.WaitForMessage("running commandAfterAttaching")
	up.Interrupt()
	up.Wait()
}

func waitForHealth(s *harness.Scene) {
	checked := s.Cloud.AddService(awssim.ServiceSpec{CustomHealthCheck: true})
	s = s.OtherStack()
	s.Declare(only(registration(checked, "api", harness.Props{}).With("waitForHealthy", true)))
	s.Up()
}

func useAGrowingMount(s *harness.Scene) {
	id := s.Cloud.AddVolume(awssim.VolumeSpec{FileSystem: "xfs"})
	s.Declare(harness.Program{"data": mounting(id, awssim.InstanceA, harness.Props{"path": "/data", "size": 9})})
	up := s.StartUp()
	up.WaitForMessage("waiting for AWS to grow")
	s.Cloud.ResizeVolume(id, 9, 0)
	up.Wait()
}

func TestTheIAMPolicyListsExactlyTheActionsThatTheProviderCalls(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	useEverythingButCommands(s)
	useGuestSteps(s)
	waitForHealth(s)
	useAGrowingMount(s.OtherStack())

	called := map[string]bool{}
	for _, call := range s.Sim.Calls() {
		called[call.Service+":"+call.Action] = true
	}
	delete(called, "sts:GetCallerIdentity") // needs no permission
	assert.Equal(t, policyActions(t), slices.Sorted(maps.Keys(called)))

	// The right to be root is for tagged instances only. AWS's document has no tags, so it needs a statement of its own.
	send := []string{"ssm:SendCommand"}
	assert.Equal(t, []statement{
		{
			Sid: "GuestStepsAsRoot", Action: send, Resource: "arn:*:ec2:*:*:instance/*",
			Condition: map[string]map[string]any{"StringEquals": {"ssm:resourceTag/awsattach": "true"}},
		},
		{
			Sid: "GuestStepDocument", Action: send,
			Resource: "arn:*:ssm:*::document/" + s.Sim.Calls("SendCommand")[0].Params["DocumentName"],
		},
	}, slices.DeleteFunc(policy(t), func(s statement) bool { return !slices.Contains(s.Action, send[0]) }))
}

func TestTheIAMPolicyNamesNoPartition(t *testing.T) {
	t.Parallel()
	for _, statement := range policy(t) {
		assert.Regexp(t, `^(\*$|arn:\*:)`, statement.Resource, statement.Sid)
	}
}

// A call on a path that the test above does not take still has to be in a client interface.
func TestTheIAMPolicyCoversEveryCallThatTheProviderCanMake(t *testing.T) {
	t.Parallel()
	allowed := policyActions(t)
	for client, service := range map[reflect.Type]string{
		reflect.TypeFor[ebs.Client]():       awssim.EC2,
		reflect.TypeFor[eni.Client]():       awssim.EC2,
		reflect.TypeFor[instances.Client](): awssim.EC2,
		reflect.TypeFor[cloudmap.Client]():  awssim.CloudMap,
		reflect.TypeFor[command.Client]():   awssim.SSM,
	} {
		for method := range client.Methods() {
			assert.Contains(t, allowed, service+":"+method.Name)
		}
	}
}
