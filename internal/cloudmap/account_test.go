package cloudmap

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

var (
	web     = Join{awssim.HTTPService, "web"}
	address = map[string]string{keyIPv4: "10.0.0.12"}
)

// An account is a Registry on the simulator, with what it showed the user.
type account struct {
	*testing.T

	ctx      context.Context
	sim      *awssim.Sim
	cloud    *awssim.Region
	registry *Registry

	mu               sync.Mutex
	statuses, warned []string
}

func onFakeClock(t *testing.T, name string, test func(*account)) {
	for _, variable := range []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CA_BUNDLE"} {
		t.Setenv(variable, "")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			sim := awssim.New(awssim.Realistic)
			sim.Default().AddFixtures()
			clients, err := awsconn.NewSession(awsconn.Settings{
				AccessKey: "test", SecretKey: "test", MaxRetries: 25, HTTPClient: sim.Client(),
				ConfigFiles: []string{os.DevNull}, CredentialsFiles: []string{os.DevNull},
			}).Clients(awssim.DefaultRegion, awsconn.Persistent)
			require.NoError(t, err)

			a := &account{T: t, sim: sim, cloud: sim.Default(), registry: New(clients.CloudMap, "the test's region")}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			ctx, end := report.Track(ctx, a)
			defer end()
			a.ctx = ctx
			test(a)
		})
	})
}

func (a *account) Status(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.statuses = append(a.statuses, message)
}

func (a *account) Warn(message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.warned = append(a.warned, message)
}

func (a *account) statusLines() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.statuses)
}

func (a *account) warnings() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.Join(a.warned, "\n")
}

func (a *account) register(join Join, attributes map[string]string) error {
	_, err := a.registry.Register(a.ctx, join, attributes, nil)
	return err
}

// eventually returns the attributes that AWS has once every operation has ended.
func (a *account) eventually(join Join) map[string]string {
	time.Sleep(2 * time.Minute)
	return a.cloud.Registration(join.Service, join.InstanceID)
}

func (a *account) deregister(join Join) error {
	_, err := a.registry.Deregister(a.ctx, join, "", 0)
	return err
}
