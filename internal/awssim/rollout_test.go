package awssim_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// fleet adds instances whose scripts arrive after 1 s, run for a time and exit with a code.
// It returns a command for all of them.
func (w *world) fleet(size int, runs time.Duration, exitCode int) *ssm.SendCommandInput {
	w.sim.SetLatencies(awssim.Latencies{Command: time.Second})
	in := shell("true")
	in.InstanceIds = nil
	for range size {
		id := w.AddInstance(awssim.InstanceSpec{})
		w.SetGuest(id, guestFunc(func(context.Context, string) awssim.CommandResult {
			time.Sleep(runs)
			return awssim.CommandResult{ExitCode: exitCode}
		}))
		in.InstanceIds = append(in.InstanceIds, id)
	}
	return in
}

// detailsAfter returns the status details of every invocation after a while.
func (w *world) detailsAfter(wait time.Duration) (all []string) {
	time.Sleep(wait)
	synctest.Wait()
	for _, c := range w.Commands() {
		in := &ssm.GetCommandInvocationInput{CommandId: &c.ID, InstanceId: &c.InstanceID}
		all = append(all, *ok(w.ssm.GetCommandInvocation(w.ctx, in)).StatusDetails)
	}
	return all
}

func TestCommandRounds(t *testing.T) {
	for limit, starts := range map[string][]time.Duration{
		"50":  {1, 2, 2, 3, 3, 3, 3, 4},
		"3":   {1, 2, 2, 12, 13, 14, 23, 24},
		"25%": {1, 2, 12, 13, 23, 24, 34, 35},
		"1%":  {1, 12, 23, 34, 45, 56, 67, 78},
	} {
		simulate(t, "rounds double up to a concurrency of "+limit, func(w *world) {
			in := w.fleet(len(starts), 10*time.Second, 0)
			in.MaxConcurrency = &limit
			ok(w.ssm.SendCommand(w.ctx, in))
			require.NotContains(w, w.detailsAfter(89*time.Second), "Pending")
			var got []time.Duration
			for _, c := range w.Commands() {
				got = append(got, c.Started.Sub(c.Sent)/time.Second)
			}
			require.Equal(w, starts, got)
		})
	}
	for limit, want := range map[string][]string{
		"":     {"Failed", "Terminated", "Terminated", "Terminated"},
		"1":    {"Failed", "Failed", "Terminated", "Terminated"},
		"50%":  {"Failed", "Failed", "Failed", "Terminated"},
		"100%": {"Failed", "Failed", "Failed", "Failed"},
	} {
		simulate(t, "one failure over a limit of '"+limit+"' ends what was not sent", func(w *world) {
			in := w.fleet(len(want), time.Second, 1)
			in.MaxConcurrency = new("1")
			if limit != "" {
				in.MaxErrors = &limit
			}
			ok(w.ssm.SendCommand(w.ctx, in))
			require.Equal(w, want, w.detailsAfter(time.Minute))
		})
	}
	simulate(t, "a failure lets what was sent finish", func(w *world) {
		ok(w.ssm.SendCommand(w.ctx, w.fleet(4, time.Second/2, 1)))
		require.Equal(w, []string{"Failed", "Failed", "Failed", "Terminated"}, w.detailsAfter(time.Minute))
	})
	simulate(t, "a lost result is no error", func(w *world) {
		in := w.fleet(2, time.Second, 0)
		in.MaxConcurrency = new("1")
		w.LoseResults(in.InstanceIds[0], 1)
		ok(w.ssm.SendCommand(w.ctx, in))
		require.Equal(w, []string{"Undeliverable", "Success"}, w.detailsAfter(time.Minute))
	})
	simulate(t, "a dead host keeps the command from a healthy one until it is back", func(w *world) {
		in := w.fleet(2, 0, 0)
		w.SetAgent(in.InstanceIds[0], awssim.AgentUnresponsive)
		ok(w.ssm.SendCommand(w.ctx, in))
		require.Equal(w, []string{"InProgress", "Pending"}, w.detailsAfter(time.Minute))
		w.SetAgent(in.InstanceIds[0], awssim.AgentOnline)
		require.Equal(w, []string{"Success", "Success"}, w.detailsAfter(time.Second))
	})
	simulate(t, "a cancel ends what was not sent, even to an agent that is away", func(w *world) {
		in := w.fleet(2, 0, 0)
		w.SetAgent(in.InstanceIds[1], awssim.AgentConnectionLost)
		w.cancel(ok(w.ssm.SendCommand(w.ctx, in)).Command.CommandId)
		require.Equal(w, []string{"Cancelled", "Cancelled"}, w.detailsAfter(time.Minute))
	})
	simulate(t, "a limit is a number or a percentage", func(w *world) {
		for _, limits := range [][2]string{{"0", "0"}, {"101%", "0"}, {"1", "-1"}, {"1", "all"}} {
			in := shell("true")
			in.MaxConcurrency, in.MaxErrors = &limits[0], &limits[1]
			require.Equal(w, "ValidationException", code(w.ssm.SendCommand(w.ctx, in)), limits)
		}
	})
}
