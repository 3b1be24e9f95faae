// Package spec describes a resource that is a join, and says what its properties mean: which changes replace it, what
// an import ID names, and what is secret. It works on values, and knows nothing of a deployment.
package spec

import (
	"context"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// A Role says what a change of an input means. Identity inputs need none: the
// schema's replaceOnChanges gives it.
type Role int

const (
	// Option steers the provider. AWS never sees it.
	Option Role = iota + 1
	// Setting lives in AWS and changes in place. Left out, it is not managed.
	Setting
	// Identity names the join. Left out, it matches any value.
	Identity
)

// An Input holds what the schema cannot say about one input.
type Input struct {
	Name      string
	Role      Role
	Normalize input.Normalizer
	// OtherNames lists what other tools call this input.
	OtherNames []string
	// Canonical maps the spellings of one identity to one text.
	Canonical func(string) string
	// Regional marks an ID that exists in one region only.
	Regional bool
	// ReplacesAll marks a map that replaces AWS's, so that a key left out is removed.
	ReplacesAll bool
	// IsShared marks an input that a guest may quote to the other resources of its host.
	IsShared bool
	// Spellings returns the other forms in which a secret text in it may turn up.
	Spellings func(string) []string
	// IsPublicKey tells which keys of a secret map give nothing away.
	IsPublicKey func(string) bool
}

// A Spec holds what the schema cannot say about a resource type. That of a
// function has only Inputs and RegionOf.
type Spec struct {
	Noun string
	// Inputs has a row for every input. The order of the identity inputs is part of the ledger's format.
	Inputs []Input
	// CrossCheck judges inputs that are each valid and plain, but may be unknown.
	CrossCheck func(inputs property.Map, region string) *p.CheckFailure
	// RegionOf returns the region that an import ID or a function's arguments imply, if any.
	RegionOf func(property.Map) string
	// Reveals maps an output to the input that can be read from it.
	Reveals map[string]string
	// Progress is the output that tells a half-done join from a complete one, which has CompleteValue there.
	Progress, CompleteValue string
	// Pending lists the outputs that are set only while a step after the join remains to be done.
	Pending []string
	// HostInput is the input that names the instance.
	HostInput string
	// Predict returns the outputs that follow from the inputs, which may be unknown.
	Predict func(inputs property.Map) map[string]property.Value
	// Effects tells a preview what a create or an update does besides the join. In a first create, old is empty.
	// The connection is nil if nothing may be read.
	Effects func(ctx context.Context, in Connection, old, next property.Map, inPlace bool) []string

	// IDParts are the inputs in the resource's ID, joined by IDSeparator.
	IDParts     []string
	IDSeparator string
	// ParseID returns the part of a state that an import ID fixes.
	ParseID     func(id string) (property.Map, error)
	ImportForms string

	// Preflight reads what stands in the way of a join.
	Preflight func(ctx context.Context, in Connection, target Target) (report.Findings, error)
	// PreflightIgnores lists the identity inputs that may be unknown to it.
	PreflightIgnores []string
	// Attachment is nil for a join that can always exist beside its replacement.
	Attachment *Attachment
}

// A Connection holds the services of one region.
type Connection interface {
	// Account is empty if it was not asked for.
	Account() string
	// Place names the region and the account in messages.
	Place() string
}

// A Host is the instance that an operation changes.
type Host struct {
	ID string
	// Upcoming gives the engine a moment to declare more, and then says what is still to come.
	Upcoming func(context.Context) order.Upcoming
}

// A Target is a join that the program declares.
type Target struct {
	Inputs property.Map
	// Neighbours are the other joins of its type that the program declares on its host.
	Neighbours []property.Map
	// MayBeStale lets a recent listing stand in for a read.
	MayBeStale bool
}

// An Attachment describes a join that puts a device in a slot of a host. Both
// are exclusive, so such a join is usually deleted before it is replaced.
type Attachment struct {
	Claims func(properties property.Map) Claims
	// KeepOption is the option, if any, that makes a delete leave the join in place.
	KeepOption string
	// Rehearse tries what Preflight cannot read, without changing anything. Of previews, only a drill calls it.
	// It returns every cause for which the new join would fail.
	Rehearse func(ctx context.Context, in Connection, old, next property.Map) []error
	// Refusal returns the error that reads foretell for a replacement's detach, if any.
	Refusal func(ctx context.Context, in Connection, old, next property.Map) error
	// Drill and DrillUpdate make the checks of the current operation's Delete or Update. They return what the guests
	// would do, and every cause for which it would fail.
	Drill, DrillUpdate func(ctx context.Context) (lines []string, causes []error)
	// Locate reads what has become of a recorded join's device.
	Locate func(ctx context.Context, in Connection, state property.Map) (report.Whereabouts, error)
	// Costs says what a preview should know of a replacement. The old state has the options that its detach will obey.
	// The connection is nil if nothing may be read.
	Costs func(ctx context.Context, in Connection, old, next property.Map) []string
	// AfterChange follows each create and delete on a host, also one that failed.
	AfterChange func(ctx context.Context, host *Host) error
}

// Claims say what an attachment occupies, and what its detach would cost.
type Claims struct {
	// These are words for a message, in one spelling. Each is empty while it is unknown.
	Device, Host, Slot string
	// Waives is set if its options give up a safeguard of the detach.
	Waives bool
	// Serves is set if its detach takes a service down.
	Serves bool
	// Mounts is set if it has a mount. Place is where that is, and Services are the units that it lists.
	Mounts   bool
	Place    string
	Services []string
}
