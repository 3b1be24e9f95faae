package awssim_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

type guestFunc func(ctx context.Context, script string) awssim.CommandResult

func (f guestFunc) Run(ctx context.Context, script string) awssim.CommandResult {
	return f(ctx, script)
}

var (
	echo = guestFunc(func(_ context.Context, script string) awssim.CommandResult {
		return awssim.CommandResult{Stdout: script}
	})
	endless = guestFunc(func(ctx context.Context, _ string) awssim.CommandResult {
		<-ctx.Done()
		return awssim.CommandResult{}
	})
)

// shell is a command that has 30 s to arrive and 60 s to run.
func shell(lines ...string) *ssm.SendCommandInput {
	return &ssm.SendCommandInput{
		DocumentName: new("AWS-RunShellScript"), InstanceIds: []string{instanceA}, TimeoutSeconds: aws.Int32(30),
		Parameters: map[string][]string{"commands": lines, "executionTimeout": {"60"}},
	}
}

func (w *world) send(lines ...string) *string {
	return ok(w.ssm.SendCommand(w.ctx, shell(lines...))).Command.CommandId
}

func (w *world) invocation(id *string) (*ssm.GetCommandInvocationOutput, error) {
	return w.ssm.GetCommandInvocation(w.ctx, &ssm.GetCommandInvocationInput{CommandId: id, InstanceId: new(instanceA)})
}

// expectCommand checks the status details of a command after a while.
func (w *world) expectCommand(id *string, after time.Duration, details string) *ssm.GetCommandInvocationOutput {
	w.Helper()
	time.Sleep(after)
	synctest.Wait()
	got := ok(w.invocation(id))
	require.Equal(w, details, *got.StatusDetails)
	return got
}

func (w *world) cancel(id *string) {
	ok(w.ssm.CancelCommand(w.ctx, &ssm.CancelCommandInput{CommandId: id}))
}

// ping returns the status of an instance's agent, or "" if it is not listed.
func (w *world) ping(id string) types.PingStatus {
	listed := ok(w.ssm.DescribeInstanceInformation(w.ctx, &ssm.DescribeInstanceInformationInput{
		Filters: []types.InstanceInformationStringFilter{{Key: new("InstanceIds"), Values: []string{id}}},
	})).InstanceInformationList
	if len(listed) == 0 {
		return ""
	}
	return listed[0].PingStatus
}

func TestRunCommand(t *testing.T) {
	simulate(t, "with no guest a command is missed at first, and then has succeeded", func(w *world) {
		id := w.send("true")
		_, err := w.invocation(id)
		require.ErrorAs(w, err, new(*types.InvocationDoesNotExist))
		got := w.expectCommand(id, 0, "Success")
		require.Zero(w, got.ResponseCode)
		require.Empty(w, *got.StandardOutputContent)
		require.Equal(w, awssim.SSM, w.sim.Writes()[0].Service)
		require.Len(w, w.sim.Writes(), 1)
	})
	simulate(t, "the guest gets the script on time, though nobody looks", func(w *world) {
		w.sim.SetLatencies(awssim.Latencies{Command: latency})
		w.SetGuest(instanceA, guestFunc(func(context.Context, string) awssim.CommandResult {
			time.Sleep(time.Second)
			return awssim.CommandResult{ExitCode: 3, Stderr: w.InstanceState(instanceA)}
		}))
		sent, id := time.Now(), w.send("one", "two")
		require.EqualValues(w, 3, w.expectCommand(id, time.Hour, "Failed").ResponseCode)
		require.Equal(w, []awssim.Command{{
			ID: *id, InstanceID: instanceA, Script: "one\ntwo", Status: awssim.CommandFailed,
			Sent: sent, Started: sent.Add(latency), Ended: sent.Add(latency + time.Second),
			Result: awssim.CommandResult{ExitCode: 3, Stderr: "running"},
		}}, w.Commands())
	})
	simulate(t, "long output loses its end", func(w *world) {
		w.SetGuest(instanceA, guestFunc(func(context.Context, string) awssim.CommandResult {
			long := "first" + strings.Repeat("x", 30000) + "last"
			return awssim.CommandResult{Stdout: long, Stderr: long}
		}))
		got := w.expectCommand(w.send("true"), time.Second, "Success")
		for limit, text := range map[int]string{24000: *got.StandardOutputContent, 8000: *got.StandardErrorContent} {
			require.Len(w, text, limit)
			require.Contains(w, text, "first")
			require.NotContains(w, text, "last")
		}
	})
	simulate(t, "only references to Parameter Store are filled in", func(w *world) {
		w.SetGuest(instanceA, echo)
		w.PutParameter("/db/name", "orders")
		got := w.expectCommand(w.send("{{ x }} {{ ssm:/db/name }}"), time.Second, "Success")
		require.Equal(w, "{{ x }} orders", *got.StandardOutputContent)
	})
	simulate(t, "a script is killed at its execution timeout", func(w *world) {
		w.SetGuest(instanceA, endless)
		id := w.send("sleep")
		require.EqualValues(w, -1, w.expectCommand(id, 59*time.Second, "InProgress").ResponseCode)
		require.Equal(w, types.CommandInvocationStatusTimedOut, w.expectCommand(id, time.Second, "ExecutionTimedOut").Status)
	})
	simulate(t, "a cancel kills a running script", func(w *world) {
		w.SetGuest(instanceA, endless)
		id := w.send("sleep")
		w.expectCommand(id, time.Second, "InProgress")
		w.cancel(id)
		w.expectCommand(id, 0, "Cancelled")
	})
	simulate(t, "a stop kills a script, and AWS never hears of it", func(w *world) {
		killed := false
		w.SetGuest(instanceA, guestFunc(func(ctx context.Context, script string) awssim.CommandResult {
			defer func() { killed = true }()
			return endless(ctx, script)
		}))
		id := w.send("sleep")
		w.StopInstance(instanceA)
		w.expectCommand(id, time.Second, "InProgress")
		require.True(w, killed)
		w.expectCommand(id, 89*time.Second, "DeliveryTimedOut")
	})
	simulate(t, "Close ends a running script", func(w *world) {
		w.SetGuest(instanceA, endless)
		w.expectCommand(w.send("sleep"), time.Second, "InProgress")
		// The bubble fails the test if the world's Close leaves the script's goroutine behind.
	})
}

func TestSendCommandRefusals(t *testing.T) {
	type input = ssm.SendCommandInput
	for name, c := range map[string]struct {
		change func(*world, *input)
		want   string
	}{
		"another document":      {func(_ *world, in *input) { in.DocumentName = new("Mine") }, "InvalidDocument"},
		"a timeout under 30 s":  {func(_ *world, in *input) { in.TimeoutSeconds = aws.Int32(29) }, "ValidationException"},
		"a long comment":        {func(_ *world, in *input) { in.Comment = new(strings.Repeat("c", 101)) }, "ValidationException"},
		"no commands":           {func(_ *world, in *input) { delete(in.Parameters, "commands") }, "InvalidParameters"},
		"an unknown parameter":  {func(_ *world, in *input) { in.Parameters["env"] = []string{"x"} }, "InvalidParameters"},
		"no time to run":        {func(_ *world, in *input) { in.Parameters["executionTimeout"][0] = "0" }, "InvalidParameters"},
		"an unknown reference":  {func(_ *world, in *input) { *in = *shell("{{ssm:missing}}") }, "InvalidParameters"},
		"90 KB is fine":         {func(_ *world, in *input) { *in = *shell(strings.Repeat("x", 90<<10)) }, ""},
		"97 KB":                 {func(_ *world, in *input) { *in = *shell(strings.Repeat("x", 97<<10)) }, "MaxDocumentSizeExceeded"},
		"Windows":               {func(w *world, _ *input) { w.SetWindows(instanceA) }, "UnsupportedPlatformType"},
		"a stopped instance":    {func(w *world, _ *input) { w.StopInstance(instanceA) }, "InvalidInstanceId"},
		"an unregistered agent": {func(w *world, _ *input) { w.SetAgent(instanceA, awssim.AgentUnregistered) }, "InvalidInstanceId"},
		"no permission":         {func(w *world, _ *input) { w.sim.Deny("SendCommand") }, "AccessDeniedException"},
	} {
		simulate(t, name, func(w *world) {
			in := shell("true")
			c.change(w, in)
			require.Equal(w, c.want, code(w.ssm.SendCommand(w.ctx, in)))
			require.Equal(w, c.want == "", len(w.Commands()) == 1)
		})
	}
}

func TestAgents(t *testing.T) {
	simulate(t, "an agent appears a while after each boot", func(w *world) {
		id := w.AddInstance(awssim.InstanceSpec{PendingFor: latency, AgentAfter: time.Minute})
		time.Sleep(time.Minute)
		require.Empty(w, w.ping(id))
		time.Sleep(latency)
		require.Equal(w, types.PingStatusOnline, w.ping(id))
		w.StopInstance(id)
		require.Empty(w, w.ping(id))
		w.StartInstance(id)
		require.Empty(w, w.ping(id))
		time.Sleep(time.Minute)
		require.Equal(w, types.PingStatusOnline, w.ping(id))
	})
	for state, ping := range map[awssim.AgentState]types.PingStatus{
		awssim.AgentConnectionLost: types.PingStatusConnectionLost, awssim.AgentUnresponsive: types.PingStatusOnline,
	} {
		simulate(t, "an absent agent that reads "+string(ping)+" runs a cancelled command on its return", func(w *world) {
			w.SetGuest(instanceA, echo)
			w.SetAgent(instanceA, state)
			require.Equal(w, ping, w.ping(instanceA))
			id := w.send("late")
			status := map[awssim.AgentState]string{awssim.AgentConnectionLost: "Delayed", awssim.AgentUnresponsive: "InProgress"}
			w.expectCommand(id, 89*time.Second, status[state])
			w.cancel(id)
			w.SetAgent(instanceA, awssim.AgentOnline)
			require.Equal(w, "late", *w.expectCommand(id, 0, "Success").StandardOutputContent)
		})
	}
	simulate(t, "a command that has waited out both timeouts never runs", func(w *world) {
		w.SetAgent(instanceA, awssim.AgentConnectionLost)
		id := w.send("late")
		w.expectCommand(id, 90*time.Second, "DeliveryTimedOut")
		w.SetAgent(instanceA, awssim.AgentOnline)
		require.Zero(w, w.Commands()[0].Started)
	})
	simulate(t, "a result waits for the connection", func(w *world) {
		w.SetGuest(instanceA, guestFunc(func(context.Context, string) awssim.CommandResult {
			w.SetAgent(instanceA, awssim.AgentConnectionLost)
			return awssim.CommandResult{}
		}))
		id := w.send("true")
		w.expectCommand(id, time.Second, "InProgress")
		w.SetAgent(instanceA, awssim.AgentOnline)
		w.expectCommand(id, 0, "Success")
	})
	simulate(t, "agents are listed ten to a page", func(w *world) {
		for range 9 {
			w.AddInstance(awssim.InstanceSpec{})
		}
		var sizes []int
		for pages := ssm.NewDescribeInstanceInformationPaginator(w.ssm, nil); pages.HasMorePages(); {
			sizes = append(sizes, len(ok(pages.NextPage(w.ctx)).InstanceInformationList))
		}
		require.Equal(w, []int{10, 2}, sizes)
	})
}
