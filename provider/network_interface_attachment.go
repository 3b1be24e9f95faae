package provider

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/eni"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
)

//go:embed docs/network_interface_attachment.md
var networkInterfaceAttachmentDoc string

// NetworkInterfaceAttachment is a network interface on an instance.
//
// Its Check, Diff and previews are in package join, driven by network_interface_spec.go.
// The methods here get plain, known values, and never run in a preview.
type NetworkInterfaceAttachment struct{}

type (
	interfaceArgs  = NetworkInterfaceAttachmentArgs
	interfaceState = NetworkInterfaceAttachmentState
)

var (
	_ infer.CustomCreate[interfaceArgs, interfaceState] = (*NetworkInterfaceAttachment)(nil)
	_ infer.CustomRead[interfaceArgs, interfaceState]   = (*NetworkInterfaceAttachment)(nil)
	_ infer.CustomUpdate[interfaceArgs, interfaceState] = (*NetworkInterfaceAttachment)(nil)
	_ infer.CustomDelete[interfaceState]                = (*NetworkInterfaceAttachment)(nil)
)

// Annotate describes the resource.
func (r *NetworkInterfaceAttachment) Annotate(a infer.Annotator) {
	a.Describe(r, networkInterfaceAttachmentDoc)
}

// NetworkInterfaceAttachmentProperties are both inputs and outputs.
type NetworkInterfaceAttachmentProperties struct {
	NetworkInterfaceID      string               `pulumi:"networkInterfaceId" provider:"replaceOnChanges"`
	InstanceID              string               `pulumi:"instanceId" provider:"replaceOnChanges"`
	DeviceIndex             int                  `pulumi:"deviceIndex" provider:"replaceOnChanges"`
	NetworkCardIndex        *int                 `pulumi:"networkCardIndex,optional" provider:"replaceOnChanges"`
	DeleteOnTermination     *bool                `pulumi:"deleteOnTermination,optional"`
	EnaSrdSpecification     *EnaSrdSpecification `pulumi:"enaSrdSpecification,optional"`
	EnaQueueCount           *int                 `pulumi:"enaQueueCount,optional"`
	ForceDetach             *bool                `pulumi:"forceDetach,optional"`
	ForceDetachAfterSeconds *int                 `pulumi:"forceDetachAfterSeconds,optional"`
	CommandBeforeDetaching  *string              `pulumi:"commandBeforeDetaching,optional"`
	CommandAfterAttaching   *string              `pulumi:"commandAfterAttaching,optional"`
}

// Annotate describes the properties.
func (n *NetworkInterfaceAttachmentProperties) Annotate(a infer.Annotator) {
	a.Describe(&n.NetworkInterfaceID,
		"The ID of the network interface. It must be in the instance's availability zone.")
	a.Describe(&n.InstanceID, "The ID of the EC2 instance, which may be running or stopped.")
	a.Describe(&n.DeviceIndex, "The interface's position on its network card. On card 0 it starts at 1, "+
		"since the primary interface has 0.")
	a.Describe(&n.NetworkCardIndex, "The network card, on instance types that have several.")
	a.SetDefault(&n.NetworkCardIndex, 0)
	a.Describe(&n.DeleteOnTermination,
		"Whether terminating the instance deletes the interface. Left out, it stays as AWS has it.")
	a.Describe(&n.EnaSrdSpecification, "ENA Express settings. Left out, they stay as AWS has them.")
	a.Describe(&n.EnaQueueCount, "The number of ENA queues, a power of two. "+
		"After the attach it changes only while the instance is stopped. "+
		"Left out, it stays as AWS has it.")
	a.Describe(&n.ForceDetach, "Whether to force a detach that has not finished after `forceDetachAfterSeconds`. "+
		"After a forced detach, the slot may stay blocked until the instance is stopped and started.")
	a.SetDefault(&n.ForceDetach, true)
	a.Describe(&n.ForceDetachAfterSeconds, graceDescription)
	a.SetDefault(&n.ForceDetachAfterSeconds, defaultGraceSeconds)
	command := commandDescription("`INTERFACE` (the guest's name for it) and `NETWORK_INTERFACE_ID`")
	a.Describe(&n.CommandBeforeDetaching, "A shell script that runs as root in the guest before the detach. If it "+
		"fails, the interface stays; a guest that cannot be reached is only a warning. "+command)
	a.Describe(&n.CommandAfterAttaching, "A shell script that runs as root once the guest sees the interface, "+
		"to bring it up. A change of its text alone does not run it. "+command)
}

// EnaSrdSpecification holds the ENA Express settings.
type EnaSrdSpecification struct {
	EnaSrdEnabled    *bool `pulumi:"enaSrdEnabled,optional"`
	EnaSrdUDPEnabled *bool `pulumi:"enaSrdUdpEnabled,optional"`
}

// Annotate describes the settings.
func (e *EnaSrdSpecification) Annotate(a infer.Annotator) {
	a.Describe(e, "ENA Express, which carries traffic between instances over AWS's Scalable Reliable "+
		"Datagram (SRD) protocol.")
	a.Describe(&e.EnaSrdEnabled, "Whether TCP traffic uses ENA Express. Left out, it stays as AWS has it.")
	a.Describe(&e.EnaSrdUDPEnabled, "Whether UDP traffic uses it too, which needs `enaSrdEnabled`. Left out, "+
		"it stays as AWS has it.")
}

// NetworkInterfaceAttachmentArgs are the inputs.
type NetworkInterfaceAttachmentArgs struct {
	NetworkInterfaceAttachmentProperties
	RegionArg
}

// NetworkInterfaceAttachmentState is the recorded state.
type NetworkInterfaceAttachmentState struct {
	NetworkInterfaceAttachmentProperties
	Location
	AttachmentID   string `pulumi:"attachmentId"`
	Status         string `pulumi:"status"`
	MacAddress     string `pulumi:"macAddress"`
	CommandPending *bool  `pulumi:"commandPending,optional"`
}

// Annotate describes the outputs.
func (s *NetworkInterfaceAttachmentState) Annotate(a infer.Annotator) {
	a.Describe(&s.AttachmentID, "AWS's ID for the attachment. It changes if the interface is moved away and back.")
	a.Describe(&s.Status, "`attached`, or `attaching` or `detaching` if a change has not finished.")
	a.Describe(&s.MacAddress, "The interface's MAC address, by which the guest can find it.")
	a.Describe(&s.CommandPending, pendingDescription)
}

// Create attaches the interface, or adopts the same attachment.
func (*NetworkInterfaceAttachment) Create(
	ctx context.Context, req infer.CreateRequest[interfaceArgs],
) (infer.CreateResponse[interfaceState], error) {
	if req.DryRun {
		return infer.CreateResponse[interfaceState]{}, errPreview
	}
	state, err := req.Inputs.attach(ctx, true)
	return infer.CreateResponse[interfaceState]{ID: req.Inputs.join().ResourceID(), Output: state}, err
}

// Update applies settings, and finishes an attach or a command that was interrupted.
func (*NetworkInterfaceAttachment) Update(
	ctx context.Context, req infer.UpdateRequest[interfaceArgs, interfaceState],
) (infer.UpdateResponse[interfaceState], error) {
	if req.DryRun {
		return infer.UpdateResponse[interfaceState]{}, errPreview
	}
	state, err := req.Inputs.attach(ctx, req.State.Status != attachment.Attached || req.State.CommandPending != nil)
	return infer.UpdateResponse[interfaceState]{Output: state}, err
}

// Read returns the attachment that the state, or the part of it in an import ID, names.
func (*NetworkInterfaceAttachment) Read(
	ctx context.Context, req infer.ReadRequest[interfaceArgs, interfaceState],
) (resp infer.ReadResponse[interfaceArgs, interfaceState], err error) {
	op, state := current(ctx), req.State
	var live *eni.Attachment
	if state.NetworkInterfaceID == "" {
		live, err = op.interfaces.FindByID(ctx, state.AttachmentID)
	} else {
		live, err = op.interfaces.Find(ctx, state.join(), state.Status)
	}
	if live == nil {
		return resp, join.Failure(ctx, "read network interface attachment "+req.ID, err)
	}
	resp.ID, resp.State = live.ResourceID(), state.recorded(op, *live)
	resp.State.CommandPending = op.stillPending(state.CommandPending, state.Status)
	return resp, nil
}

// Delete detaches the interface.
func (*NetworkInterfaceAttachment) Delete(
	ctx context.Context, req infer.DeleteRequest[interfaceState],
) (infer.DeleteResponse, error) {
	op, state := current(ctx), req.State
	err := op.interfaces.Detach(ctx, state.join(), state.Status, op.interfaceOptions(), op.removal(state.InstanceID, nil))
	return infer.DeleteResponse{}, join.Failure(ctx,
		fmt.Sprintf("detach interface %s from instance %s", state.NetworkInterfaceID, state.InstanceID), err)
}

func drillInterface(ctx context.Context) ([]string, []error) {
	op := current(ctx)
	was := interfaceJoin(op.Inputs)
	return op.interfaces.Drill(ctx, was, op.interfaceOptions(), op.removal(was.InstanceID, nil))
}

func (op *operation) interfaceOptions() eni.DetachOptions {
	return eni.DetachOptions{
		Force:   valueOr(interfaceOf(op.Inputs).ForceDetach, true),
		Grace:   op.patience(op.Inputs),
		Command: commandOf(op.Inputs, commandBeforeInput),
	}
}

func (n NetworkInterfaceAttachmentProperties) join() eni.Join {
	return eni.Join{
		InterfaceID: n.NetworkInterfaceID, InstanceID: n.InstanceID, Card: valueOr(n.NetworkCardIndex, 0),
		Index: n.DeviceIndex,
	}
}

func (n NetworkInterfaceAttachmentProperties) usesGuest() bool {
	return n.CommandBeforeDetaching != nil || n.CommandAfterAttaching != nil
}

// attach runs the guest step if that is due, or if the interface had to be attached.
func (n NetworkInterfaceAttachmentProperties) attach(ctx context.Context, stepDue bool) (interfaceState, error) {
	op, action := current(ctx), fmt.Sprintf("attach interface %s to instance %s", n.NetworkInterfaceID, n.InstanceID)
	express := valueOr(n.EnaSrdSpecification, EnaSrdSpecification{})
	plan, step := planWithStep(ctx, interfaceJoin)
	defer step.end()
	live, err := op.interfaces.Attach(ctx, n.join(), eni.Settings{
		DeleteOnTermination: n.DeleteOnTermination,
		Express:             express.EnaSrdEnabled,
		ExpressUDP:          express.EnaSrdUDPEnabled,
		QueueCount:          n.EnaQueueCount,
		UsesGuest:           n.usesGuest(),
	}, plan)
	if live == nil {
		return interfaceState{}, join.Failure(ctx, action, err)
	}
	state := n.recorded(op, *live)
	state.CommandPending, err = step.finish(ctx, action, attached{live.InGuest(), live.Status, stepDue || live.IsNew, err})
	return state, err
}

// recorded keeps the program's options, and takes the rest from AWS.
func (n NetworkInterfaceAttachmentProperties) recorded(op *operation, live eni.Attachment) interfaceState {
	n.NetworkInterfaceID, n.InstanceID = live.InterfaceID, live.InstanceID
	n.NetworkCardIndex, n.DeviceIndex = &live.Card, live.Index
	n.DeleteOnTermination, n.EnaQueueCount = &live.DeleteOnTermination, live.QueueCount
	n.EnaSrdSpecification = &EnaSrdSpecification{EnaSrdEnabled: &live.Express, EnaSrdUDPEnabled: &live.ExpressUDP}
	return interfaceState{
		NetworkInterfaceAttachmentProperties: n, Location: op.location(),
		AttachmentID: live.ID, Status: live.Status, MacAddress: live.MAC,
	}
}
