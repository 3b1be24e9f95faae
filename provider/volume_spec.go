package provider

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

var (
	volumeInput = spec.Input{Name: "volumeId", Normalize: input.VolumeID, Regional: true}
	deviceInput = spec.Input{
		Name: "device", Normalize: input.DeviceName, Canonical: ebs.DeviceName, OtherNames: []string{"deviceName"},
	}

	volumeSpec = spec.Spec{
		Noun: "volume attachment",
		Inputs: []spec.Input{
			volumeInput, instanceInput, deviceInput, regionInput,
			{Name: "ebsCardIndex", Normalize: slotNumber},
			deleteOnTerminationInput,
			{Name: "forceDetach", Role: spec.Option, Normalize: input.Boolean},
			graceInput,
			{Name: "stopInstanceBeforeDetaching", Role: spec.Option, Normalize: input.Boolean},
			{Name: "startInstanceAfterDetaching", Role: spec.Option, Normalize: input.Boolean},
			{Name: "unmountBeforeDetaching", Role: spec.Option, Normalize: input.Boolean},
			commandBeforeInput, commandAfterInput,
			{Name: "mount", Role: spec.Option, Normalize: input.Mount, IsShared: true, Spellings: mountSpellings},
			{Name: "skipDestroy", Role: spec.Option, Normalize: input.Boolean},
		},
		Reveals:       map[string]string{"nvmeDevicePath": "volumeId", "fileSystemFound": "mount"},
		Effects:       mountEffects,
		Predict:       predictVolume,
		Progress:      "state",
		CompleteValue: attachment.Attached,
		Pending:       []string{"commandPending", "mountProblem"},
		HostInput:     instanceInput.Name,
		IDParts:       []string{"device", "volumeId", "instanceId"},
		IDSeparator:   ":",
		ParseID:       parseVolumeID,
		ImportForms:   "DEVICE:VOLUME:INSTANCE, VOLUME|INSTANCE, or the ID of a volume that has one attachment",
		Preflight: func(ctx context.Context, in spec.Connection, target spec.Target) (report.Findings, error) {
			return in.(*region).volumes.Preflight(ctx, targetOf(target, volumeJoin), volumeOf(target.Inputs).settings())
		},
		Attachment: &spec.Attachment{
			Claims:      volumeClaims,
			KeepOption:  "skipDestroy",
			Rehearse:    rehearseVolume,
			Refusal:     volumeRefusal,
			Drill:       drillVolume,
			DrillUpdate: drillVolumeUpdate,
			Locate: func(ctx context.Context, in spec.Connection, state property.Map) (report.Whereabouts, error) {
				return in.(*region).volumes.Locate(ctx, volumeJoin(state))
			},
			Costs:       volumeCosts,
			AfterChange: restartAfterLastChange,
		},
	}
)

func volumeOf(properties property.Map) VolumeAttachmentProperties {
	v, _ := input.Decode[VolumeAttachmentProperties](properties) // Check has seen to the types
	return v
}

func volumeStateOf(properties property.Map) VolumeAttachmentState {
	state := VolumeAttachmentState{VolumeAttachmentProperties: volumeOf(properties)}
	if found := input.Text(properties, "fileSystemFound"); found != "" {
		state.FileSystemFound = &found
	}
	return state
}

func volumeJoin(properties property.Map) ebs.Join { return volumeOf(properties).join() }

func parseVolumeID(id string) (property.Map, error) {
	switch {
	case strings.Contains(id, ":"):
		return spec.ParseParts(strings.Split(id, ":"), deviceInput, volumeInput, instanceInput)
	case strings.Contains(id, "|"):
		return spec.ParseParts(strings.Split(id, "|"), volumeInput, instanceInput)
	default:
		return spec.ParseParts([]string{id}, volumeInput)
	}
}

func predictVolume(inputs property.Map) map[string]property.Value {
	if id := input.Text(inputs, "volumeId"); id != "" {
		return map[string]property.Value{"nvmeDevicePath": property.New(ebs.NVMePath(id))}
	}
	return nil
}

func volumeClaims(properties property.Map) spec.Claims {
	v := volumeOf(properties)
	j, stops := v.join(), valueOr(v.StopInstanceBeforeDetaching, false)
	claims := spec.Claims{
		Device: claim("volume", j.VolumeID),
		Host:   j.InstanceID,
		Slot:   claim("device", ebs.SlotName(j.Device), "of instance", j.InstanceID),
		Waives: valueOr(v.ForceDetach, false) || !valueOr(v.UnmountBeforeDetaching, true) && !stops,
		Serves: stops || hasGuestStep(properties),
		Mounts: !properties.Get("mount").IsNull(),
	}
	if m := mountOf(properties); m != nil {
		claims.Place, claims.Services = claim(m.Path, "on", j.InstanceID), m.Units()
	}
	if mount := properties.Get("mount"); mount.IsComputed() || mount.IsMap() && mount.AsMap().Get("services").IsComputed() {
		claims.Services = []string{order.AnyService}
	}
	return claims
}

func rehearseVolume(ctx context.Context, in spec.Connection, old, next property.Map) []error {
	r, v, move := in.(*region), volumeOf(next), moveOf(old, next)
	if err := cmp.Or(checkFileSystem(old, next), checkOneServer(old, next)); err != nil {
		return []error{err}
	}
	if valueOr(v.StopInstanceBeforeDetaching, false) && move.To == move.From {
		move.Arrival = guest.Arrival{} // the agent before a stop says nothing of the one after the start
	}
	var detach sync.WaitGroup
	defer detach.Wait()
	if was := volumeOf(old); failsOver(old, next) && was.detachOptions(old).Policy().Disrupts() {
		// The Delete makes this dry run, and reports a denial. Made now, it uses the rate limit while that is idle.
		detach.Go(func() { _ = r.volumes.RehearseDetach(ctx, was.join()) })
	}
	return r.rehearse(ctx, move, func() error { return r.volumes.Rehearse(ctx, v.join()) })
}

// volumeRefusal goes by a recent listing, and confirms what that shows against the detach.
func volumeRefusal(ctx context.Context, in spec.Connection, old, next property.Map) error {
	r, was := in.(*region), volumeOf(old)
	policy, _ := r.waiver.apply(was.VolumeID, was.detachOptions(old))
	if valueOr(was.SkipDestroy, false) || r.fences(was.InstanceID) {
		return nil
	}
	return r.volumes.ForeseeRefusal(ctx, was.join(), policy, failsOver(old, next))
}

func failsOver(old, next property.Map) bool {
	return input.Text(old, instanceInput.Name) != input.Text(next, instanceInput.Name)
}

func volumeCosts(ctx context.Context, in spec.Connection, old, next property.Map) []string {
	was, now := volumeOf(old), volumeOf(next)
	var host ebs.Host
	policy, waivedBy := was.detachOptions(old).Policy(), ""
	var reading sync.WaitGroup
	r, connected := in.(*region)
	if connected && r.fences(was.InstanceID) {
		return standbyCosts(ctx, in, old, next)
	}
	if connected {
		policy, waivedBy = r.waiver.apply(was.VolumeID, was.detachOptions(old))
		reading.Go(func() { host = r.volumes.ReadHost(ctx, was.InstanceID, policy, true) })
	}
	costs := standbyCosts(ctx, in, old, next)
	reading.Wait()
	if !valueOr(was.SkipDestroy, false) {
		costs = append(costs, ebs.DetachCosts(was.join(), host, policy, failsOver(old, next))...)
		costs = append(costs, serviceCosts(was, now, policy)...)
		if waivedBy != "" {
			costs = append(costs, "this replacement will detach "+waiverRisk(was.join(), waivedBy))
		}
	}
	instance := host.Instance
	if ebs.IsRoot(instance, was.Device) && now.InstanceID == was.InstanceID && ebs.IsRoot(instance, now.Device) &&
		valueOr(was.DeleteOnTermination, false) && next.Get("deleteOnTermination").IsNull() {
		costs = append(costs, "this replacement swaps the root volume of instance "+was.InstanceID+", and the new one "+
			"will outlive the instance. Set deleteOnTermination to true to have it deleted like the old one.")
	}
	return costs
}
