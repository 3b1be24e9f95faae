// Package command runs shell scripts on instances through Systems Manager Run Command: each in its time or not at all,
// and for as long as the agent answers. It knows nothing of what they do.
package command

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// MaxScriptBytes leaves room for the document within Systems Manager's 97 KB. It counts a script as JSON spells it.
	MaxScriptBytes = 92_000

	// AgentWait is how long a new or restarted instance's agent may take to appear.
	AgentWait = 5 * time.Minute
	// MinGrace is the time that a healthy agent gets to start a script, however short the grace time.
	MinGrace = 10 * time.Second
)

// Client is the part of Systems Manager that this package calls.
type Client interface {
	ssm.DescribeInstanceInformationAPIClient
	ssm.GetCommandInvocationAPIClient
	SendCommand(context.Context, *ssm.SendCommandInput, ...func(*ssm.Options)) (*ssm.SendCommandOutput, error)
}

// A Script may reach its instance more than once, so it has to do its work only once.
type Script struct {
	InstanceID string
	// Text can read $now, $start_by and $finish_by, by the instance's clock. Its last line of output is "end", or
	// "busy" if it has done nothing and is to be sent again.
	Text string
	// Comment is for AWS's history, and Work names what it does in messages.
	Comment, Work string
	// IfUnfinished is a sentence on what it may have left, for a failure after it was sent.
	IfUnfinished string
	// Grace is how long the agent may be silent. While it answers, the script has until the context's deadline.
	Grace time.Duration
	// ExpectsAgent makes it wait as long for an instance that Systems Manager does not know.
	ExpectsAgent bool
	// TakesTurn makes it wait for others that do, so that they do not fill the agent's few workers.
	TakesTurn bool
	// A script that BeginsOutage has its result read sooner than others. One that EndsOutage passes them in the wait
	// for AWS's rate limit.
	BeginsOutage, EndsOutage bool
	// Blocked, if set, is open while the script is known to be waiting for something. A fleet saves those reads.
	Blocked <-chan struct{}
}

// A Fate is what is known of a script.
type Fate int

// The fates.
const (
	NotRun   Fate = iota
	Unknown       // it was sent, and may be running
	Silent        // it was sent, and the agent does not answer; it cannot start any more
	Reported      // it has run to its end
)

// Service serves the instances of one region.
type Service struct {
	client         Client
	agents         *watch.Watcher[string, *types.PingStatus]
	recentAgents   *watch.Recent[types.PingStatus]
	poller         poller
	readCheck      *watch.Watcher[string, struct{}]
	mayReadResults atomic.Bool
	probes         *watch.Watcher[string, *sharedProbe]

	mu    sync.Mutex
	hosts map[string]*host
}

// New returns the Service for the client's region.
func New(client Client) *Service {
	s := &Service{client: client, hosts: map[string]*host{}}
	s.agents = watch.New(maxAgentsPerCall, s.fetchAgents)
	s.recentAgents = watch.NewRecent(s.agents, func() *watch.Listing[*types.PingStatus] { return s.listAgents() })
	s.readCheck = watch.New(math.MaxInt, s.readNothing)
	s.probes = watch.New(maxHostsPerCommand, s.sendProbes)
	return s
}
