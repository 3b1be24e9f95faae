package live

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

const (
	// waitLimit bounds one wait, and the removal of the fixtures.
	waitLimit = 15 * time.Minute
	// AWS sees a read every few seconds from each group, far below its rate limits.
	livePause, simulatedPause = 3 * time.Second, 20 * time.Millisecond
)

// An account is where the suite runs, and what it has created there.
type account struct {
	// ctx ends on Ctrl-C, and early enough before go test's timeout to remove the fixtures.
	ctx      context.Context
	config   aws.Config
	ec2      *ec2.Client
	cloudMap *discovery.Client
	ssm      *ssm.Client
	pause    time.Duration
	// guestSubnet and guestProfile, if set, let an instance reach Systems Manager.
	guestSubnet, guestProfile string
	// simulated is nil on AWS.
	simulated *awssim.Region
	// run is unique to this run. It is the tag's value and part of every name.
	run string

	fixtures
	removals removals
}

func connect(t *testing.T) *account {
	t.Helper()
	if os.Getenv("AWSATTACH_LIVE") != "1" {
		a, _ := simulate(t)
		return a
	}
	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithRetryMaxAttempts(8))
	require.NoError(t, err)
	require.NotEmpty(t, cfg.Region, "set AWS_REGION")
	signal.Ignore(syscall.SIGPIPE) // Ctrl-C also ends whatever reads the output.
	a := newAccount(t, cfg, livePause)
	a.guestSubnet, a.guestProfile = os.Getenv("AWSATTACH_LIVE_SUBNET"), os.Getenv("AWSATTACH_LIVE_INSTANCE_PROFILE")
	if deadline, ok := t.Deadline(); ok {
		require.Greater(t, time.Until(deadline), 3*waitLimit, "a timeout would leave the fixtures behind; pass -timeout 90m")
		var cancel context.CancelFunc
		a.ctx, cancel = context.WithDeadline(a.ctx, deadline.Add(-2*waitLimit))
		t.Cleanup(cancel)
	}
	return a
}

func simulate(t *testing.T) (*account, *awssim.Sim) {
	// Long enough that the suite has to wait, and that probes of a state in between usually meet it.
	const brief = 100 * time.Millisecond
	sim := awssim.New(awssim.Options{Latencies: awssim.Latencies{
		VolumeAttach: brief, VolumeDetach: brief, InterfaceAttach: brief, InterfaceDetach: brief,
		Operation: 3 * brief, InstanceStop: brief, InstanceStart: 10 * brief,
	}})
	simguest.InstallEverywhere(sim)
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	t.Cleanup(sim.Close)
	a := newAccount(t, aws.Config{
		Region: awssim.DefaultRegion, BaseEndpoint: &server.URL,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}, simulatedPause)
	a.simulated = sim.Default()
	return a, sim
}

func newAccount(t *testing.T, cfg aws.Config, pause time.Duration) *account {
	// Signals stay caught until the last cleanup, so a second Ctrl-C does not cut the removal short.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(t.Context()), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	t.Cleanup(stop)
	return &account{
		ctx: ctx, config: cfg, ec2: ec2.NewFromConfig(cfg), cloudMap: discovery.NewFromConfig(cfg), ssm: ssm.NewFromConfig(cfg),
		pause: pause, run: strings.ToLower(rand.Text()[:10]),
	}
}

// until polls. A not-found error counts as "not yet", since AWS shows new things late.
func (a *account) until(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	for {
		ok, err := done()
		if ok && err == nil {
			return nil
		}
		if err != nil && !isNotFound(err) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, errors.Join(ctx.Err(), err))
		case <-time.After(a.pause):
		}
	}
}

// await is until for a test.
func (a *account) await(t *testing.T, what string, done func() (bool, error)) {
	t.Helper()
	require.NoError(t, a.until(a.ctx, what, done))
}

func code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

func isNotFound(err error) bool { return strings.HasSuffix(code(err), "NotFound") }

// assertRefused checks that AWS answered with one of the codes.
func assertRefused(t *testing.T, err error, codes ...string) {
	t.Helper()
	assert.Truef(t, slices.Contains(codes, code(err)), "expected one of %v, got: %v", codes, err)
}

// errOf drops the answer of a call.
func errOf[T any](_ T, err error) error { return err }
