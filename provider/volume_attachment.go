package provider

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
)

//go:embed docs/volume_attachment.md
var volumeAttachmentDoc string

// VolumeAttachment is an EBS volume on an instance.
//
// Its Check, Diff and previews are in package join, driven by volume_spec.go.
// The methods here get plain, known values, and never run in a preview.
type VolumeAttachment struct{}

var (
	_ infer.CustomCreate[VolumeAttachmentArgs, VolumeAttachmentState] = (*VolumeAttachment)(nil)
	_ infer.CustomRead[VolumeAttachmentArgs, VolumeAttachmentState]   = (*VolumeAttachment)(nil)
	_ infer.CustomUpdate[VolumeAttachmentArgs, VolumeAttachmentState] = (*VolumeAttachment)(nil)
	_ infer.CustomDelete[VolumeAttachmentState]                       = (*VolumeAttachment)(nil)
)

// Annotate describes the resource.
func (r *VolumeAttachment) Annotate(a infer.Annotator) { a.Describe(r, volumeAttachmentDoc) }

// VolumeAttachmentProperties are both inputs and outputs.
type VolumeAttachmentProperties struct {
	VolumeID                    string       `pulumi:"volumeId" provider:"replaceOnChanges"`
	InstanceID                  string       `pulumi:"instanceId" provider:"replaceOnChanges"`
	Device                      string       `pulumi:"device,optional" provider:"replaceOnChanges"`
	EbsCardIndex                *int         `pulumi:"ebsCardIndex,optional" provider:"replaceOnChanges"`
	DeleteOnTermination         *bool        `pulumi:"deleteOnTermination,optional"`
	ForceDetach                 *bool        `pulumi:"forceDetach,optional"`
	ForceDetachAfterSeconds     *int         `pulumi:"forceDetachAfterSeconds,optional"`
	StopInstanceBeforeDetaching *bool        `pulumi:"stopInstanceBeforeDetaching,optional"`
	StartInstanceAfterDetaching *bool        `pulumi:"startInstanceAfterDetaching,optional"`
	UnmountBeforeDetaching      *bool        `pulumi:"unmountBeforeDetaching,optional"`
	CommandBeforeDetaching      *string      `pulumi:"commandBeforeDetaching,optional"`
	CommandAfterAttaching       *string      `pulumi:"commandAfterAttaching,optional"`
	Mount                       *VolumeMount `pulumi:"mount,optional"`
	SkipDestroy                 *bool        `pulumi:"skipDestroy,optional"`
}

// Annotate describes the properties.
func (v *VolumeAttachmentProperties) Annotate(a infer.Annotator) {
	a.Describe(&v.VolumeID, "The ID of the EBS volume. It must be in the instance's availability zone.")
	a.Describe(&v.InstanceID, "The ID of the EC2 instance, which may be running or stopped.")
	a.Describe(&v.Device, "EC2's name for the device, such as `/dev/sdf` or `xvdf`. `sdf` is the same as `/dev/sdf`. "+
		"Left out, the provider picks a name that is free on the instance, and any name matches.")
	a.Describe(&v.EbsCardIndex, "The EBS card, on instance types that have several. Left out, "+
		"AWS chooses and any card matches.")
	a.Describe(&v.DeleteOnTermination,
		"Whether terminating the instance deletes the volume. Left out, it stays as AWS has it.")
	a.Describe(&v.ForceDetach, "`true` takes the disk whatever the guest says, and forces a detach that has not "+
		"finished after `forceDetachAfterSeconds`, which can lose writes. `false` never forces. Left out, only a disk "+
		"that cannot be mounted is forced: the guest has shown it free, the instance is off, or it never arrived.")
	a.Describe(&v.ForceDetachAfterSeconds, graceDescription)
	a.SetDefault(&v.ForceDetachAfterSeconds, defaultGraceSeconds)
	a.Describe(&v.StopInstanceBeforeDetaching,
		"Stop the instance before detaching, so that the guest unmounts the volume as it shuts down. "+
			"A stop erases instance-store disks and gives up an automatic public address, "+
			"and AWS may lack the capacity to start the instance again.")
	a.SetDefault(&v.StopInstanceBeforeDetaching, false)
	a.Describe(&v.StartInstanceAfterDetaching,
		"Start the instance again if this run stopped it, "+
			"after the last change to its attachments that the run knows of. A start that fails is a warning.")
	a.SetDefault(&v.StartInstanceAfterDetaching, false)
	a.Describe(&v.UnmountBeforeDetaching, "`true` unmounts the volume in a Linux guest, through Systems Manager, and "+
		"detaches only once nothing uses the disk. `false` says that you see to it: AWS detaches a mounted volume, "+
		"and loses its writes. Left out, it is as `true`, unless `stopInstanceBeforeDetaching` is set.")
	command := commandDescription("`DEVICE` (the guest's block device) and `VOLUME_ID`")
	a.Describe(&v.CommandBeforeDetaching, "A shell script that runs as root in the guest before the unmount, "+
		"for what `mount` does not cover. "+command)
	a.Describe(&v.CommandAfterAttaching, "A shell script that runs as root once the guest sees the disk, "+
		"for what `mount` does not cover. A change of its text alone does not run it. "+command)
	a.Describe(&v.Mount, "Keeps the volume mounted in the guest, which needs Linux with systemd and the Systems Manager "+
		"agent. It is set up before `commandAfterAttaching`, and taken down after `commandBeforeDetaching`.")
	a.Describe(&v.SkipDestroy, "On delete, forget the attachment and leave the volume attached.")
	a.SetDefault(&v.SkipDestroy, false)
}

// VolumeAttachmentArgs are the inputs.
type VolumeAttachmentArgs struct {
	VolumeAttachmentProperties
	RegionArg
}

// VolumeAttachmentState is the recorded state.
type VolumeAttachmentState struct {
	VolumeAttachmentProperties
	Location
	// AttachedAs repeats Device, so that the output is required although the input is not.
	AttachedAs      string  `pulumi:"device" provider:"replaceOnChanges"`
	State           string  `pulumi:"state"`
	NvmeDevicePath  string  `pulumi:"nvmeDevicePath"`
	CommandPending  *bool   `pulumi:"commandPending,optional"`
	FileSystemFound *string `pulumi:"fileSystemFound,optional"`
	MountProblem    *string `pulumi:"mountProblem,optional"`
}

// Annotate describes the outputs.
func (s *VolumeAttachmentState) Annotate(a infer.Annotator) {
	a.Describe(&s.AttachedAs, "EC2's name for the device: the program's, or the one that the provider picked.")
	a.Describe(&s.State, "`attached`, or `attaching`, `detaching` or `busy` if a change has not finished.")
	a.Describe(&s.CommandPending, pendingDescription)
	a.Describe(&s.FileSystemFound, "The file system that `mount` found or made. "+
		"Once this is set, the volume is never formatted.")
	a.Describe(&s.MountProblem, "How the guest differs from `mount`, as the last refresh or update saw it. "+
		"It is absent if it does not. While it is set, the next update tries to mend that.")
	a.Describe(&s.NvmeDevicePath, "The stable path of the volume in a Linux guest on a Nitro instance, "+
		"under `/dev/disk/by-id/`.")
}

// Create attaches the volume, or adopts the same attachment.
func (*VolumeAttachment) Create(
	ctx context.Context, req infer.CreateRequest[VolumeAttachmentArgs],
) (infer.CreateResponse[VolumeAttachmentState], error) {
	if req.DryRun {
		return infer.CreateResponse[VolumeAttachmentState]{}, errPreview
	}
	state, err := req.Inputs.attach(ctx, volumeStateOf(current(ctx).Replaced), true)
	return infer.CreateResponse[VolumeAttachmentState]{ID: state.join().ResourceID(), Output: state}, err
}

// Update applies settings, and finishes an attach or a command that was interrupted.
func (*VolumeAttachment) Update(
	ctx context.Context, req infer.UpdateRequest[VolumeAttachmentArgs, VolumeAttachmentState],
) (infer.UpdateResponse[VolumeAttachmentState], error) {
	if req.DryRun {
		return infer.UpdateResponse[VolumeAttachmentState]{}, errPreview
	}
	stepDue := req.State.State != attachment.Attached || req.State.CommandPending != nil || current(ctx).IsUnsettled
	state, err := req.Inputs.attach(ctx, req.State, stepDue)
	return infer.UpdateResponse[VolumeAttachmentState]{Output: state}, err
}

// Read returns the attachment that the state, or the part of it in an import ID, names.
func (*VolumeAttachment) Read(
	ctx context.Context, req infer.ReadRequest[VolumeAttachmentArgs, VolumeAttachmentState],
) (resp infer.ReadResponse[VolumeAttachmentArgs, VolumeAttachmentState], _ error) {
	examine := current(ctx).examiner(ctx, req.State.InstanceID)
	found, err := current(ctx).volumes.Find(ctx, req.State.join(), req.State.State)
	if len(found) > 1 {
		var ids []string
		for _, live := range found {
			ids = append(ids, live.ResourceID())
		}
		err = &report.Problem{
			Cause:  fmt.Sprintf("it has %d", len(found)),
			Advice: "Name one of them: " + strings.Join(ids, ", ") + ".",
		}
	}
	if err != nil || len(found) == 0 {
		return resp, join.Failure(ctx, "read the attachment of volume "+req.State.VolumeID, err)
	}
	resp.State = req.State.recorded(current(ctx), found[0])
	resp.ID, resp.State.FileSystemFound = resp.State.join().ResourceID(), req.State.FileSystemFound
	resp.State.CommandPending = current(ctx).stillPending(req.State.CommandPending, req.State.State)
	resp.State.MountProblem = req.State.MountProblem
	resp.State.MountProblem = examine(resp.State)
	return resp, nil
}

// Delete detaches the volume.
func (*VolumeAttachment) Delete(
	ctx context.Context, req infer.DeleteRequest[VolumeAttachmentState],
) (infer.DeleteResponse, error) {
	op, state := current(ctx), req.State
	if valueOr(state.SkipDestroy, false) {
		return infer.DeleteResponse{}, nil
	}
	policy, waivedBy := op.detachPolicy(state.VolumeAttachmentProperties)
	if waivedBy != "" {
		report.Warn(ctx, "detaching %s", waiverRisk(state.join(), waivedBy))
	}
	err := op.volumes.Detach(ctx, state.join(), state.State, policy, op.removal(state.InstanceID, op.successor()))
	if err != nil {
		return infer.DeleteResponse{}, join.Failure(ctx,
			fmt.Sprintf("detach volume %s from instance %s", state.VolumeID, state.InstanceID), err)
	}
	return infer.DeleteResponse{}, op.freeSurvivors(ctx, mountOf(op.Replaced))
}

// detachPolicy returns that of a Delete, and the setting that has waived its unmount, if any.
func (op *operation) detachPolicy(v VolumeAttachmentProperties) (_ ebs.Policy, waivedBy string) {
	options := v.detachOptions(op.Inputs)
	options.Grace, options.Mount = op.patience(op.Inputs), mountToTakeDown(op.Replaced)
	return op.waiver.apply(v.VolumeID, options)
}

func (v VolumeAttachmentProperties) join() ebs.Join {
	return ebs.Join{VolumeID: v.VolumeID, InstanceID: v.InstanceID, Device: v.Device, Card: v.EbsCardIndex}
}

func (v VolumeAttachmentProperties) usesGuest() bool {
	return valueOr(v.UnmountBeforeDetaching, false) || v.CommandBeforeDetaching != nil || v.CommandAfterAttaching != nil ||
		v.Mount != nil
}

func (v VolumeAttachmentProperties) settings() ebs.Settings {
	return ebs.Settings{DeleteOnTermination: v.DeleteOnTermination, UsesGuest: v.usesGuest(), Mounts: v.Mount != nil}
}

// detachOptions takes the same properties with their secrets marked.
func (v VolumeAttachmentProperties) detachOptions(marked property.Map) ebs.DetachOptions {
	return ebs.DetachOptions{
		Force:     v.ForceDetach,
		Grace:     graceOf(marked),
		Stop:      valueOr(v.StopInstanceBeforeDetaching, false),
		Start:     valueOr(v.StartInstanceAfterDetaching, false),
		Unmount:   v.UnmountBeforeDetaching,
		Command:   commandOf(marked, commandBeforeInput),
		Mount:     mountToTakeDown(marked),
		UsesGuest: v.usesGuest(),
	}
}

// attach runs the guest step if that is due, or if the volume had to be attached.
// Before is the state that it updates or replaces, if any.
func (v VolumeAttachmentProperties) attach(
	ctx context.Context, before VolumeAttachmentState, stepDue bool,
) (VolumeAttachmentState, error) {
	op, action := current(ctx), fmt.Sprintf("attach volume %s to instance %s", v.VolumeID, v.InstanceID)
	if v.Device != "" {
		action += " as " + v.Device
	}
	warnOfRefusal := func(bool) {}
	if !op.Updates && !v.usesGuest() && !valueOr(v.SkipDestroy, false) {
		policy, _ := op.waiver.apply(v.VolumeID, v.detachOptions(op.Inputs))
		warnOfRefusal = op.volumes.WatchForRefusal(ctx, v.join(), policy)
	}
	plan, step := planWithStep(ctx, volumeJoin)
	defer step.end()
	changesMount := op.Updates && (v.Mount.changes(before.Mount) || v.Mount != nil && (op.Mends || before.MountProblem != nil))
	if changesMount && v.Mount == nil {
		step.Mount = &guest.Mount{}
	}
	step.Stack, step.Replaces, step.PutBack = op.stackOf(op.Inputs), before.VolumeID, op.IsUnsettled
	if before.VolumeID == v.VolumeID {
		step.FileSystem = valueOr(before.FileSystemFound, "")
	}

	live, err := op.volumes.Attach(ctx, v.join(), v.settings(), plan)
	warnOfRefusal(err == nil)
	if live == nil {
		return VolumeAttachmentState{}, join.Failure(ctx, action, err)
	}
	state := v.recorded(op, *live)
	if stepDue = stepDue || live.IsNew; !stepDue {
		step.Command = guest.Command{} // a change of mount alone does not run it
	}
	state.CommandPending, err = step.finish(ctx, action, attached{live.InGuest(), live.State, stepDue || changesMount, err})
	if state.MountProblem = op.problemOutput(step.Problem); step.FileSystem != "" {
		state.FileSystemFound = &step.FileSystem
	}
	if changesMount && v.Mount == nil && state.CommandPending != nil {
		state.Mount = before.Mount // so that the next update removes it
	}
	return state, err
}

// recorded keeps the program's options and spelling, and takes the rest from AWS.
func (v VolumeAttachmentProperties) recorded(op *operation, live ebs.Attachment) VolumeAttachmentState {
	v.InstanceID, v.Device = live.InstanceID, cmp.Or(v.Device, live.Device)
	v.EbsCardIndex, v.DeleteOnTermination = cmp.Or(live.Card, v.EbsCardIndex), &live.DeleteOnTermination
	if live.State != attachment.Attaching {
		v.EbsCardIndex = cmp.Or(v.EbsCardIndex, new(0)) // AWS names no card where there is only one
	}
	return VolumeAttachmentState{
		VolumeAttachmentProperties: v, AttachedAs: v.Device, Location: op.location(), State: live.State,
		NvmeDevicePath: ebs.NVMePath(v.VolumeID),
	}
}
