package provider

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// GetVolumeAttachments lists volume attachments.
type GetVolumeAttachments struct{}

var findVolumesSpec = spec.Spec{Inputs: []spec.Input{volumeInput, instanceInput, regionInput}}

// Annotate describes the function.
func (f *GetVolumeAttachments) Annotate(a infer.Annotator) {
	a.Describe(f, "Lists the attachments of an EBS volume, of an instance or, given neither, of the whole region. "+
		"Root volumes are included.")
}

// GetVolumeAttachmentsArgs are the filters.
type GetVolumeAttachmentsArgs struct {
	InstanceID *string `pulumi:"instanceId,optional"`
	VolumeID   *string `pulumi:"volumeId,optional"`
	SearchRegion
}

// Annotate describes the filters.
func (g *GetVolumeAttachmentsArgs) Annotate(a infer.Annotator) {
	a.Describe(&g.InstanceID, "List only the attachments of this instance.")
	a.Describe(&g.VolumeID, "List only the attachments of this volume.")
}

// GetVolumeAttachmentsResult holds the matches.
type GetVolumeAttachmentsResult struct {
	Attachments []VolumeAttachmentSummary `pulumi:"attachments"`
}

// Annotate describes the result.
func (g *GetVolumeAttachmentsResult) Annotate(a infer.Annotator) {
	a.Describe(&g.Attachments, "Every match, ordered by instance and device.")
}

// VolumeAttachmentSummary is one match.
type VolumeAttachmentSummary struct {
	ImportID            string `pulumi:"importId"`
	VolumeID            string `pulumi:"volumeId"`
	InstanceID          string `pulumi:"instanceId"`
	Device              string `pulumi:"device"`
	EbsCardIndex        *int   `pulumi:"ebsCardIndex,optional"`
	State               string `pulumi:"state"`
	DeleteOnTermination bool   `pulumi:"deleteOnTermination"`
	NvmeDevicePath      string `pulumi:"nvmeDevicePath"`
}

// Annotate describes a match.
func (s *VolumeAttachmentSummary) Annotate(a infer.Annotator) {
	a.Describe(s, "An EBS volume on an instance, as AWS has it.")
	a.Describe(&s.ImportID, importIDDescription)
	a.Describe(&s.VolumeID, "The ID of the volume.")
	a.Describe(&s.InstanceID, "The ID of the instance.")
	a.Describe(&s.Device, "EC2's name for the device.")
	a.Describe(&s.EbsCardIndex, "The EBS card, if AWS names one.")
	a.Describe(&s.State, "`attaching`, `attached`, `detaching` or `busy`.")
	a.Describe(&s.DeleteOnTermination, "Whether terminating the instance deletes the volume.")
	a.Describe(&s.NvmeDevicePath, "The stable path of the volume in a Linux guest on a Nitro instance.")
}

// Invoke lists the matches.
func (*GetVolumeAttachments) Invoke(
	ctx context.Context, req infer.FunctionRequest[GetVolumeAttachmentsArgs],
) (resp infer.FunctionResponse[GetVolumeAttachmentsResult], _ error) {
	op := current(ctx)
	found, err := op.volumes.List(ctx, valueOr(req.Input.VolumeID, ""), valueOr(req.Input.InstanceID, ""))
	resp.Output.Attachments = make([]VolumeAttachmentSummary, len(found))
	for i, live := range found {
		resp.Output.Attachments[i] = VolumeAttachmentSummary{
			ImportID: op.ImportID(live.ResourceID()),
			VolumeID: live.VolumeID, InstanceID: live.InstanceID, Device: live.Device, EbsCardIndex: live.Card,
			State: live.State, DeleteOnTermination: live.DeleteOnTermination,
			NvmeDevicePath: ebs.NVMePath(live.VolumeID),
		}
	}
	return resp, join.Failure(ctx, "list volume attachments", err)
}
