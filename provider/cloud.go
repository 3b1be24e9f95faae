package provider

import (
	"context"
	"errors"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/cloudmap"
	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/eni"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

var errUnconfigured = errors.New("the provider has not been configured")

// plugin is the connection to AWS of one provider instance.
type plugin struct {
	typed      p.Provider
	httpClient aws.HTTPClient
	secrets    spec.Secrets

	// Set by configure, which the engine finishes before any resource's call.
	config        *Config
	configSecrets property.Map
	session       *awsconn.Session
	environment   environment
	// fenceReads holds the read of each instance that is to be fenced, by region.
	fenceReads sync.Map

	mu      sync.Mutex
	regions map[regionKey]*region
}

var _ join.Cloud = (*plugin)(nil)

type regionKey struct {
	name string
	mode awsconn.Mode
}

// region holds the services that all operations in one region share.
type region struct {
	name, account string
	instances     *instances.Service
	guests        attachment.Guests
	environment
	volumes    *ebs.Service
	interfaces *eni.Service
	registry   *cloudmap.Registry
}

func (pl *plugin) Config() property.Map     { return pl.configSecrets }
func (pl *plugin) SkipsPreviewChecks() bool { return valueOr(pl.config.SkipPreviewChecks, false) }
func (*plugin) IsForbidden(err error) bool  { return errors.Is(err, awsconn.ErrAccountNotAllowed) }

func (pl *plugin) DefaultRegion() (string, error) {
	if pl.session == nil {
		return "", errUnconfigured
	}
	return pl.session.DefaultRegion()
}

func (pl *plugin) Connect(ctx context.Context, name string, bestEffort bool) (_ spec.Connection, err error) {
	if pl.session == nil {
		return nil, errUnconfigured
	}
	key, account := regionKey{name, awsconn.Persistent}, ""
	if bestEffort {
		key.mode = awsconn.BestEffort
	}
	if !bestEffort || pl.session.RestrictsAccounts() {
		if account, err = pl.session.AccountID(ctx, name, key.mode); err != nil {
			return nil, err
		}
	}

	pl.mu.Lock()
	defer pl.mu.Unlock()
	if pl.regions[key] == nil {
		clients, err := pl.session.Clients(name, key.mode)
		if err != nil {
			return nil, err
		}
		pl.regions[key] = newRegion(name, account, clients)
		pl.regions[key].environment = pl.environment
	}
	return pl.regions[key], nil
}

func newRegion(name, account string, clients awsconn.Clients) *region {
	r := &region{name: name, account: account}
	r.instances = instances.New(clients.EC2, r.Place())
	r.guests = attachment.Guests{Instances: r.instances, Scripts: guest.New(clients.SSM)}
	r.volumes = ebs.New(clients.EC2, r.guests)
	r.interfaces = eni.New(clients.EC2, r.guests)
	r.registry = cloudmap.New(clients.CloudMap, r.Place())
	return r
}

func (r *region) Account() string { return r.account }

func (r *region) Place() string {
	if r.account == "" {
		return "region " + r.name
	}
	return "region " + r.name + " of account " + r.account
}

// An operation is what a typed method works with.
type operation struct {
	*join.Operation
	*region
}

func current(ctx context.Context) *operation {
	op := join.Current(ctx)
	return &operation{op, op.Connection.(*region)}
}

// errPreview guards the typed methods that write. The middleware answers previews itself, so none should reach them.
var errPreview = errors.New("a preview reached a method that changes AWS; this is a bug in the provider")
