package provider

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/awsattach/pulumi-awsattach/internal/cloudmap"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
)

//go:embed docs/instance_registration.md
var instanceRegistrationDoc string

// InstanceRegistration is an instance in a Cloud Map service.
//
// Its Check, Diff and previews are in package join, driven by instance_registration_spec.go.
// The methods here get plain, known values, and never run in a preview.
type InstanceRegistration struct{}

var (
	_ infer.CustomCreate[InstanceRegistrationArgs, InstanceRegistrationState] = (*InstanceRegistration)(nil)
	_ infer.CustomRead[InstanceRegistrationArgs, InstanceRegistrationState]   = (*InstanceRegistration)(nil)
	_ infer.CustomUpdate[InstanceRegistrationArgs, InstanceRegistrationState] = (*InstanceRegistration)(nil)
	_ infer.CustomDelete[InstanceRegistrationState]                           = (*InstanceRegistration)(nil)
)

// Annotate describes the resource.
func (r *InstanceRegistration) Annotate(a infer.Annotator) { a.Describe(r, instanceRegistrationDoc) }

// InstanceRegistrationProperties are both inputs and outputs.
type InstanceRegistrationProperties struct {
	ServiceID  string            `pulumi:"serviceId" provider:"replaceOnChanges"`
	InstanceID string            `pulumi:"instanceId" provider:"replaceOnChanges"`
	Attributes map[string]string `pulumi:"attributes"`

	DrainSeconds   *int  `pulumi:"drainSeconds,optional"`
	WaitForHealthy *bool `pulumi:"waitForHealthy,optional"`
}

// Annotate describes the properties.
func (i *InstanceRegistrationProperties) Annotate(a infer.Annotator) {
	a.Describe(&i.ServiceID, serviceDescription)
	a.Describe(&i.InstanceID, "Your name for the instance, unique in the service: up to 64 letters, "+
		"digits and `_ / : . @ -`. It need not be an EC2 instance ID.")
	a.Describe(&i.Attributes, "All of the instance's attributes: reserved ones, "+
		"such as `AWS_INSTANCE_IPV4` and `AWS_INSTANCE_PORT`, "+
		"and up to 30 of your own. A change registers the instance again in place, "+
		"and removes the keys that are left out.")
	a.Describe(&i.DrainSeconds, "How long a delete, or a change of address or port, waits after the old address has "+
		"left the service, so that clients forget it before its host goes. "+
		"Use at least the TTL of the service's records. The wait is not part of the timeout.")
	a.SetDefault(&i.DrainSeconds, 0)
	a.Describe(&i.WaitForHealthy, "Finish a create only when Cloud Map reports the instance healthy, "+
		"so that the registration it replaces stays until then. The service needs a health check. "+
		"With a custom one, set `AWS_INIT_HEALTH_STATUS` to `UNHEALTHY`.")
	a.SetDefault(&i.WaitForHealthy, false)
}

const serviceDescription = "The ID or ARN of the Cloud Map service. " +
	"A service in a namespace that another account shares needs the ARN."

// InstanceRegistrationArgs are the inputs.
type InstanceRegistrationArgs struct {
	InstanceRegistrationProperties
	RegionArg
}

// InstanceRegistrationState is the recorded state.
type InstanceRegistrationState struct {
	InstanceRegistrationProperties
	Location
	PendingOperationID *string `pulumi:"pendingOperationId,optional"`
	PendingWait        *string `pulumi:"pendingWait,optional"`
}

// The values of pendingWait.
const (
	pendingHealth  = "health"
	pendingDrain   = "drain"
	pendingAddress = "address"
)

// Annotate describes the outputs.
func (s *InstanceRegistrationState) Annotate(a infer.Annotator) {
	a.Describe(&s.PendingOperationID,
		"The Cloud Map operation that an interrupted update left unfinished, if any. The next update waits for it.")
	a.Describe(&s.PendingWait, "`health` while `waitForHealthy` has not seen the instance healthy. "+
		"`drain` if a refresh found that it has left the service, perhaps less than `drainSeconds` ago. "+
		"`address` if its address or port has changed, and the old one has not been drained.")
}

func registrationID(j cloudmap.Join) string {
	return cloudmap.ServiceID(j.Service) + "/" + j.InstanceID
}

// Create registers the instance or adopts its registration, and waits for its health.
func (*InstanceRegistration) Create(
	ctx context.Context, req infer.CreateRequest[InstanceRegistrationArgs],
) (infer.CreateResponse[InstanceRegistrationState], error) {
	if req.DryRun {
		return infer.CreateResponse[InstanceRegistrationState]{}, errPreview
	}
	state, err := req.Inputs.register(ctx, nil)
	return infer.CreateResponse[InstanceRegistrationState]{ID: registrationID(req.Inputs.join()), Output: state}, err
}

// Update writes the attributes if AWS has others, drains an old address, and finishes what was interrupted.
func (*InstanceRegistration) Update(
	ctx context.Context, req infer.UpdateRequest[InstanceRegistrationArgs, InstanceRegistrationState],
) (infer.UpdateResponse[InstanceRegistrationState], error) {
	if req.DryRun {
		return infer.UpdateResponse[InstanceRegistrationState]{}, errPreview
	}
	state, err := req.Inputs.register(ctx, &req.State)
	return infer.UpdateResponse[InstanceRegistrationState]{Output: state}, err
}

// Read returns the registration that the state or an import ID names.
func (*InstanceRegistration) Read(
	ctx context.Context, req infer.ReadRequest[InstanceRegistrationArgs, InstanceRegistrationState],
) (resp infer.ReadResponse[InstanceRegistrationArgs, InstanceRegistrationState], _ error) {
	op, state := current(ctx), req.State
	live, err := op.registry.Find(ctx, state.join(), valueOr(state.PendingOperationID, ""))
	switch {
	case live != nil:
		resp.State = state.recorded(op, live)
		resp.State.PendingWait = state.PendingWait
		if state.drain() > 0 && cloudmap.DropsAddress(state.Attributes, live.Attributes) {
			// An update may have been killed in its drain, and nothing else would show that after this refresh.
			resp.State.PendingWait = new(pendingAddress)
		}
	case err != nil:
		return resp, join.Failure(ctx, "read instance registration "+registrationID(state.join()), err)
	case op.registry.DrainLeft(ctx, state.join(), state.drain()) > 0:
		// Without the resource, nothing would keep the next run from deleting the host at once.
		report.Warn(ctx, "instance %s has left service %s, but stays in the stack as it may still be draining. "+
			"Run `pulumi up` to register it again or, if the program no longer has it, to finish the drain.",
			state.InstanceID, cloudmap.ServiceID(state.ServiceID))
		resp.State = state
		resp.State.PendingOperationID, resp.State.PendingWait = nil, new(pendingDrain)
	default:
		return resp, nil
	}
	resp.ID = registrationID(state.join())
	return resp, nil
}

// Delete deregisters the instance, and drains it.
func (*InstanceRegistration) Delete(
	ctx context.Context, req infer.DeleteRequest[InstanceRegistrationState],
) (infer.DeleteResponse, error) {
	op, state := current(ctx), req.State
	// A drain that is added along with a replacement is meant for that replacement too.
	drain := max(state.drain(), drainIn(op.Successor))
	left, err := op.registry.Deregister(ctx, state.join(), valueOr(state.PendingOperationID, ""), drain)
	if err != nil {
		return infer.DeleteResponse{}, join.Failure(ctx,
			fmt.Sprintf("deregister instance %s from service %s", state.InstanceID, state.ServiceID), err)
	}
	ctx, done := withoutDeadline(ctx)
	defer done()
	return infer.DeleteResponse{}, join.Failure(ctx,
		fmt.Sprintf("drain instance %s of service %s", state.InstanceID, state.ServiceID), cloudmap.Drain(ctx, left))
}

func (i InstanceRegistrationProperties) join() cloudmap.Join {
	return cloudmap.Join{Service: i.ServiceID, InstanceID: i.InstanceID}
}

func (i InstanceRegistrationProperties) drain() time.Duration {
	return time.Duration(valueOr(i.DrainSeconds, 0)) * time.Second
}

// register waits for the instance's health if that is asked for and no earlier run has seen it, and then drains an
// address that it has replaced. Old is nil in a create.
func (i InstanceRegistrationProperties) register(
	ctx context.Context, old *InstanceRegistrationState,
) (InstanceRegistrationState, error) {
	op, action := current(ctx), fmt.Sprintf("register instance %s in service %s", i.InstanceID, i.ServiceID)
	waits := valueOr(i.WaitForHealthy, false)
	if waits {
		if err := op.registry.RequireHealthCheck(ctx, i.ServiceID, i.Attributes); err != nil {
			return InstanceRegistrationState{}, join.Failure(ctx, action, err)
		}
	}
	var recorded *cloudmap.Registration
	if old != nil {
		recorded = &cloudmap.Registration{Pending: valueOr(old.PendingOperationID, "")}
		waits = waits && old.PendingWait != nil
	}
	live, err := op.registry.Register(ctx, i.join(), i.Attributes, recorded)
	if live == nil {
		return InstanceRegistrationState{}, join.Failure(ctx, action, err)
	}
	state, drain := i.recorded(op, live), i.drainDue(old, live)
	if err == nil && waits {
		action = fmt.Sprintf("confirm that instance %s is healthy in service %s", i.InstanceID, i.ServiceID)
		err = op.registry.AwaitHealthy(ctx, *live)
	}
	if err == nil && drain > 0 {
		var done func() bool
		ctx, done = withoutDeadline(ctx)
		defer done()
		action = fmt.Sprintf("drain the old address of instance %s in service %s", i.InstanceID, i.ServiceID)
		err = cloudmap.DrainOldAddress(ctx, drain)
	}
	switch {
	case err != nil && drain > 0:
		state.PendingWait = new(pendingAddress) // after which the health is awaited too
	case err != nil && waits:
		state.PendingWait = new(pendingHealth)
	}
	return state, join.PartialFailure(ctx, action, err)
}

// drainDue returns how long to wait for clients to forget an address that this run or an interrupted one has replaced.
func (i InstanceRegistrationProperties) drainDue(
	old *InstanceRegistrationState, live *cloudmap.Registration,
) time.Duration {
	switch {
	case old != nil && cloudmap.DropsAddress(old.Attributes, i.Attributes):
		return max(old.drain(), i.drain()) // as in a replacement
	case live.DroppedAddress, old != nil && valueOr(old.PendingWait, "") == pendingAddress:
		return i.drain()
	}
	return 0
}

// recorded keeps the program's options, and takes the rest from AWS.
func (i InstanceRegistrationProperties) recorded(op *operation, live *cloudmap.Registration) InstanceRegistrationState {
	i.Attributes = live.Attributes
	state := InstanceRegistrationState{InstanceRegistrationProperties: i, Location: op.location()}
	if live.Pending != "" {
		state.PendingOperationID = &live.Pending
	}
	return state
}
