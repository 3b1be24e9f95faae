package provider

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// GetNetworkInterfaceAttachments lists network interface attachments.
type GetNetworkInterfaceAttachments struct{}

var findInterfacesSpec = spec.Spec{Inputs: []spec.Input{interfaceInput, instanceInput, regionInput}}

// Annotate describes the function.
func (f *GetNetworkInterfaceAttachments) Annotate(a infer.Annotator) {
	a.Describe(f, "Lists the attachments of a network interface, of an instance or, given neither, "+
		"of the whole region. Primary interfaces are included.")
}

// GetNetworkInterfaceAttachmentsArgs are the filters.
type GetNetworkInterfaceAttachmentsArgs struct {
	InstanceID         *string `pulumi:"instanceId,optional"`
	NetworkInterfaceID *string `pulumi:"networkInterfaceId,optional"`
	SearchRegion
}

// Annotate describes the filters.
func (g *GetNetworkInterfaceAttachmentsArgs) Annotate(a infer.Annotator) {
	a.Describe(&g.InstanceID, "List only the attachments of this instance.")
	a.Describe(&g.NetworkInterfaceID, "List only the attachment of this interface.")
}

// GetNetworkInterfaceAttachmentsResult holds the matches.
type GetNetworkInterfaceAttachmentsResult struct {
	Attachments []NetworkInterfaceAttachmentSummary `pulumi:"attachments"`
}

// Annotate describes the result.
func (g *GetNetworkInterfaceAttachmentsResult) Annotate(a infer.Annotator) {
	a.Describe(&g.Attachments, "Every match, ordered by instance, network card and device index.")
}

// NetworkInterfaceAttachmentSummary is one match.
type NetworkInterfaceAttachmentSummary struct {
	ImportID            string `pulumi:"importId"`
	NetworkInterfaceID  string `pulumi:"networkInterfaceId"`
	InstanceID          string `pulumi:"instanceId"`
	NetworkCardIndex    int    `pulumi:"networkCardIndex"`
	DeviceIndex         int    `pulumi:"deviceIndex"`
	AttachmentID        string `pulumi:"attachmentId"`
	Status              string `pulumi:"status"`
	MacAddress          string `pulumi:"macAddress"`
	DeleteOnTermination bool   `pulumi:"deleteOnTermination"`
}

// Annotate describes a match.
func (s *NetworkInterfaceAttachmentSummary) Annotate(a infer.Annotator) {
	a.Describe(s, "A network interface on an instance, as AWS has it.")
	a.Describe(&s.ImportID, importIDDescription)
	a.Describe(&s.NetworkInterfaceID, "The ID of the interface.")
	a.Describe(&s.InstanceID, "The ID of the instance.")
	a.Describe(&s.NetworkCardIndex, "The network card.")
	a.Describe(&s.DeviceIndex, "The interface's position on the card. 0 on card 0 is the primary interface, "+
		"which cannot be detached.")
	a.Describe(&s.AttachmentID, "AWS's ID for the attachment.")
	a.Describe(&s.Status, "`attaching`, `attached` or `detaching`.")
	a.Describe(&s.MacAddress, "The interface's MAC address.")
	a.Describe(&s.DeleteOnTermination, "Whether terminating the instance deletes the interface.")
}

// Invoke lists the matches.
func (*GetNetworkInterfaceAttachments) Invoke(
	ctx context.Context, req infer.FunctionRequest[GetNetworkInterfaceAttachmentsArgs],
) (resp infer.FunctionResponse[GetNetworkInterfaceAttachmentsResult], _ error) {
	op := current(ctx)
	found, err := op.interfaces.List(ctx, valueOr(req.Input.NetworkInterfaceID, ""), valueOr(req.Input.InstanceID, ""))
	resp.Output.Attachments = make([]NetworkInterfaceAttachmentSummary, len(found))
	for i, live := range found {
		resp.Output.Attachments[i] = NetworkInterfaceAttachmentSummary{
			ImportID:           op.ImportID(live.ResourceID()),
			NetworkInterfaceID: live.InterfaceID, InstanceID: live.InstanceID, NetworkCardIndex: live.Card,
			DeviceIndex:  live.Index,
			AttachmentID: live.ID, Status: live.Status, MacAddress: live.MAC,
			DeleteOnTermination: live.DeleteOnTermination,
		}
	}
	return resp, join.Failure(ctx, "list network interface attachments", err)
}
