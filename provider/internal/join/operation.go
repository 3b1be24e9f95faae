package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// defaultTimeout applies without customTimeouts, and to reads, which have none.
const defaultTimeout = 10 * time.Minute

// An Operation is what the middleware hands a typed method through its context.
type Operation struct {
	Connection spec.Connection
	Region     string
	// AccountID is the one to record: the credentials' or, if that is not asked for, the recorded one.
	AccountID string
	// Updates is set in an Update, and ChangesOptions if that changes an option.
	Updates, ChangesOptions bool
	// Replaces is set in the Create of a delete-first replacement.
	Replaces bool
	// Inputs are the properties that the operation goes by, with their secrets marked.
	Inputs property.Map
	// Redact masks the secrets in a text, also those of the other resources on its host.
	Redact func(string) string
	// Replaced is the state that a Create or a Delete replaces, if the provider was shown it.
	Replaced property.Map

	// These are for a Delete, or a drill of one.

	// Successor holds any inputs that the program now gives the resource. IsReplaced says that their join follows.
	Successor  property.Map
	IsReplaced bool
	// Member is its place among the Deletes that go at one moment, or nil.
	Member *group.Member

	// These are for a Create or an Update.

	Host *spec.Host
	// Mends says that the guest has to be put right, although nothing has changed. IsUnsettled says why: an earlier
	// run began a Delete, and could not take its guest step back.
	Mends, IsUnsettled bool

	outsideDefaultRegion bool
	middleware           *middleware
	change               change
}

// Neighbours returns the other joins of its type that the program declares on the host.
func (op *Operation) Neighbours() []property.Map {
	return op.middleware.deployment.target(op.change).Neighbours
}

// Joined tells the deployment that the join is there, before the method returns.
func (op *Operation) Joined() { op.middleware.moveCreate(op.change.ID, order.Done) }

// RecheckTarget is for a Delete that has spent time on a guest step or a stop. If the Delete is the first half of a
// replacement, it reads the new target again, and fails if something stands in the way that is not leaving.
func (op *Operation) RecheckTarget(ctx context.Context) error {
	m, c := op.middleware, op.change
	if !c.Declared {
		return nil
	}
	in, err := m.connect(ctx, c.next.properties, false)
	if err != nil {
		return err
	}
	return confirm(ctx, func() ([]*report.Obstacle, error) {
		found, err := c.resource.Preflight(ctx, in, m.deployment.target(c))
		return m.deployment.judge(c, found.Obstacles, order.Planned), err
	})
}

type operationKey struct{}

// Current returns the operation that a typed method serves.
func Current(ctx context.Context) *Operation {
	op, _ := ctx.Value(operationKey{}).(*Operation)
	return op
}

// A call is one request of the engine that reaches AWS. It is large, and hundreds wait at once,
// so it is passed by pointer, which keeps their stacks small.
type call struct {
	Operation
	resource *spec.Resource
	// subject holds the region and, for an existing resource, the account.
	subject property.Map
	// secrets holds the other properties whose secret values must stay out of messages.
	secrets []property.Map
	timeout float64
	// changes is set for a Create or a Delete.
	changes bool
	// logger is set if the context has none, or that of another resource.
	logger *p.Logger
}

// perform runs act with a deadline, a status line and the call's region, and keeps secrets out of what it says.
func (m *middleware) perform(ctx context.Context, c *call, act func(context.Context) error) (err error) {
	ctx, cancel := withTimeout(ctx, c.timeout)
	defer cancel()
	redact := m.redactorOn(c.resource, append(c.secrets, c.subject)...)
	ctx, end := report.Track(ctx, engineSink{*cmp.Or(c.logger, new(p.GetLogger(context.WithoutCancel(ctx)))), redact})
	defer end()
	if c.changes {
		var leave func()
		ctx, leave = m.deployment.crowd.Join(ctx, c.IsReplaced || c.Replaces)
		defer leave()
	}

	if c.Connection, err = m.connect(ctx, c.subject, false); err != nil {
		return redact.Err(Failure(ctx, "reach AWS", err))
	}
	if err := inOtherAccount(c.subject, c.Connection); err != nil {
		return err
	}
	home, _ := m.Cloud.DefaultRegion()
	c.Region = cmp.Or(input.Text(c.subject, "region"), home)
	c.AccountID = cmp.Or(c.Connection.Account(), input.Text(c.subject, "accountId"))
	c.Inputs, c.outsideDefaultRegion, c.middleware, c.Redact = c.subject, c.Region != home, m, redact.Text
	return redact.Err(act(context.WithValue(ctx, operationKey{}, &c.Operation)))
}

// inOtherAccount fails for credentials that would find none of the IDs, which would look like a finished delete.
func inOtherAccount(state property.Map, in spec.Connection) error {
	recorded, account := input.Text(state, "accountId"), in.Account()
	if recorded == "" || account == "" || recorded == account {
		return nil
	}
	return &report.Problem{
		Cause:  fmt.Sprintf("this resource is in account %s, but the credentials belong to account %s", recorded, account),
		Advice: "Nothing was changed. Use credentials for account " + recorded + ".",
	}
}

// withTimeout sets a deadline of so many seconds or, for 0 on a context that has none, the default.
func withTimeout(ctx context.Context, seconds float64) (context.Context, context.CancelFunc) {
	if _, set := ctx.Deadline(); set && seconds == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, cmp.Or(time.Duration(seconds*float64(time.Second)), defaultTimeout))
}

type engineSink struct {
	logger p.Logger
	redact interface{ Text(string) string }
}

func (s engineSink) Status(message string) { s.logger.InfoStatus(s.redact.Text(message)) }
func (s engineSink) Warn(message string)   { s.logger.Warning(s.redact.Text(message)) }

// Failure says what could not be done, and why. It returns nil for nil.
func Failure(ctx context.Context, action string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		err = report.Interrupted(ctx)
	}
	return fmt.Errorf("cannot %s: %w", action, report.Explain(err))
}

// Unfinished marks an error as coming with a state that the engine has to record.
type unfinished struct{ error }

func (u unfinished) Unwrap() error {
	return infer.ResourceInitFailedError{Reasons: []string{u.Error()}}
}

// PartialFailure is Failure for a change that has begun in AWS.
func PartialFailure(ctx context.Context, action string, err error) error {
	if err == nil {
		return nil
	}
	return unfinished{Failure(ctx, action, err)}
}
