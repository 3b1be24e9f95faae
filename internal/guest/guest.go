// Package guest runs jobs inside an instance, through Systems Manager Run
// Command: the user's commands, and the unmount that makes a detach safe.
//
// The shell files are what runs there, step.sh first. script.go puts them together with the jobs' settings,
// delivery.go gets them run in time or not at all, and outcome.go explains their report.
// mount.go and the folder mount add the mount input.
package guest

import (
	"context"
	"crypto/rand"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// MaxCommandBytes is the limit for each user command. In base64 and with our own scripts, it fits maxScriptBytes.
	MaxCommandBytes = 32 * 1024

	// AgentWait is how long a new or restarted instance's agent may take to appear.
	AgentWait = 5 * time.Minute
	// MinGrace is the time that a healthy agent gets to start a job, however short the grace time.
	MinGrace = 10 * time.Second

	// A device appears in the guest a moment after AWS calls it attached. Before a detach it should be there already.
	deviceWaitAfterAttaching  = time.Minute
	deviceWaitBeforeDetaching = 5 * time.Second
	// A job that is ahead of its attach is sent again after this long, so that it holds up no other device's.
	deviceWaitWhileAttaching = 10 * time.Second
	// withdrawTime is how long a run that has been cancelled stays to take its job back.
	withdrawTime = 30 * time.Second
)

// Client is the part of Systems Manager that this package calls.
type Client interface {
	ssm.DescribeInstanceInformationAPIClient
	ssm.GetCommandInvocationAPIClient
	SendCommand(context.Context, *ssm.SendCommandInput, ...func(*ssm.Options)) (*ssm.SendCommandOutput, error)
}

// A Device is a volume or a network interface on an instance.
type Device struct {
	InstanceID, ID string
	// Name is a volume's device name in EC2, and MAC an interface's address. The other is empty.
	Name, MAC string
}

// A Command is a user's script. The output of a secret one never leaves the instance.
type Command struct {
	Text   string
	Secret bool
}

// A Departure is what happens in the guest before a detach: the command, if any, and then the unmount.
type Departure struct {
	Command Command
	Unmount bool
	// Mount is set if the volume may have one, which the unmount then takes down. Only its services count.
	Mount *Mount
	// LeavesAnyway says that a stop or force follows a refusal, so the mount's services are not started again.
	LeavesAnyway bool
	// Grace is how long the agent may be silent. While it answers, the job has until the context's deadline.
	Grace time.Duration
	// ExpectsAgent makes it wait as long for an instance that Systems Manager does not know.
	ExpectsAgent bool
}

// IsEmpty reports whether there is nothing to do.
func (d Departure) IsEmpty() bool { return d.Command.Text == "" && !d.Unmount }

// Disrupts reports whether the job may stop a service.
func (d Departure) Disrupts() bool {
	return d.Command.Text != "" || d.Unmount && d.Mount != nil && len(d.Mount.Services) > 0
}

// An Arrival is what happens in the guest after an attach: the mount, and then the command.
type Arrival struct {
	Mount   *Mount
	Command Command
}

// IsEmpty reports whether there is nothing to do.
func (a Arrival) IsEmpty() bool { return a.Command.Text == "" && a.Mount == nil }

// String names the inputs that ask for it.
func (a Arrival) String() string {
	switch {
	case a.Mount == nil:
		return "commandAfterAttaching"
	case a.Command.Text == "":
		return "the mount"
	}
	return "the mount and commandAfterAttaching"
}

// Service serves the guests of one region.
type Service struct {
	client         Client
	agents         *watch.Watcher[string, *types.PingStatus]
	recentAgents   *watch.Recent[types.PingStatus]
	poller         watch.SharedPoller
	polling        atomic.Int64 // commands that are being waited for
	readCheck      *watch.Watcher[string, struct{}]
	mayReadResults atomic.Bool

	mu     sync.Mutex
	hosts  map[string]*host
	probes map[string]*watch.Watcher[string, string] // by script
	needs  map[string][]string                       // by the volume that has left
}

// New returns the Service for the client's region.
func New(client Client) *Service {
	s := &Service{client: client, hosts: map[string]*host{}, probes: map[string]*watch.Watcher[string, string]{}}
	s.needs = map[string][]string{}
	s.agents = watch.New(maxAgentsPerCall, s.fetchAgents)
	s.recentAgents = watch.NewRecent(s.agents, func() *watch.Listing[*types.PingStatus] { return s.listAgents() })
	s.readCheck = watch.New(math.MaxInt, s.readNothing)
	return s
}

// Depart runs commandBeforeDetaching and unmounts the disk, as far as asked. After an unmount, no error
// means that the guest's kernel showed the disk unused, and that nothing can mount it again.
// A caller that does not go on to detach the device must withdraw the job, also after an error.
func (s *Service) Depart(ctx context.Context, device Device, departure Departure) (*Job, error) {
	j := &Job{
		Device: device, id: rand.Text(), action: beforeDetaching, command: departure.Command, unmount: departure.Unmount,
		grace: max(departure.Grace, MinGrace), expectsAgent: departure.ExpectsAgent,
		deviceWait: deviceWaitBeforeDetaching,
	}
	if j.unmount {
		j.mount, j.leavesAnyway = departure.Mount, departure.LeavesAnyway && departure.Mount != nil
	}
	return j, s.runInRounds(ctx, j)
}

// Arrive sets up the mount and runs commandAfterAttaching, once the agent is there and the guest sees the device.
// A caller whose attach is still under way passes a channel that it closes when that has finished.
func (s *Service) Arrive(ctx context.Context, device Device, arrival Arrival, attached <-chan struct{}) error {
	j := &Job{
		Device: device, id: rand.Text(), action: afterAttaching, command: arrival.Command, mount: arrival.Mount,
		grace: AgentWait, expectsAgent: true, deviceWait: deviceWaitAfterAttaching, attached: attached,
	}
	err := s.runInRounds(ctx, j)
	if err != nil {
		s.Withdraw(ctx, j) // or the next run would wait for a command that hangs
	}
	return err
}

// Withdraw ends a job that may still be running and undoes its unmount, even if ctx has ended.
// It returns a sentence on what that leaves in the guest, or "" if the job's own error says it all.
func (s *Service) Withdraw(ctx context.Context, j *Job) string {
	switch {
	case j.stage == succeededStage && !j.unmount:
		return j.LeftBehind()
	case j.stage == refusedStage && j.leavesAnyway: // it has left services stopped
	case j.stage != sentStage && j.stage != succeededStage:
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTime)
	defer cancel()
	withdrawal := *j
	withdrawal.withdraws, withdrawal.grace, withdrawal.expectsAgent = true, MinGrace, false
	withdrawal.stage = unsentStage
	result, err := s.deliver(ctx, &withdrawal)
	for _, note := range result.notes {
		report.Warn(ctx, "on instance %s, %s.", j.InstanceID, note)
	}
	return j.afterWithdrawal(result, err)
}
