package scenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestBrokersMoveOneAtATimeIfEachDependsOnTheOneBefore(t *testing.T) {
	s := alone(t)
	disks := []string{volumes.create(s.cloud), volumes.create(s.cloud), volumes.create(s.cloud)}
	steps := make(chan string, 100)
	onNewHosts := func() (atOnce, rolling harness.Program) {
		atOnce, rolling = harness.Program{}, harness.Program{}
		for i, disk := range disks {
			name, host := fmt.Sprint("broker", i), s.cloud.AddInstance(awssim.InstanceSpec{})
			guest := s.guestOn(host)
			guest.OnCommand(recording(guest, name, steps))
			atOnce[name] = withGuestSteps(volume(disk, host, "/dev/sdf"))
			if rolling[name] = atOnce[name]; i > 0 {
				rolling[name] = atOnce[name].Option("dependsOn", []any{s.ref(fmt.Sprint("broker", i-1))})
			}
		}
		return atOnce, rolling
	}
	first, _ := onNewHosts()
	s.up(first)

	atOnce, rolling := onNewHosts()
	assert.Equal(s, 1, strings.Count(s.preview(atOnce).Warnings(), "will go down together"))
	assert.Empty(s, s.preview(rolling).Warnings())
	s.assertNothingLost(s.up(rolling), rolling)

	close(steps)
	var seen []string
	for step := range steps {
		seen = append(seen, step)
	}
	assert.Equal(s, []string{"broker0 down", "broker0 up", "broker1 down", "broker1 up", "broker2 down", "broker2 up"},
		slices.Delete(seen, 0, len(disks)))
}

// recording lets every command succeed, and reports it as a service's start or stop.
func recording(guest *simguest.Guest, service string, steps chan<- string) simguest.Handler {
	return func(ctx context.Context, command simguest.Command) awssim.CommandResult {
		steps <- service + map[bool]string{true: " up", false: " down"}[command.AfterAttaching]
		return guest.Succeed(ctx, command)
	}
}
