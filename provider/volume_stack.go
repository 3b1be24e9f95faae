package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// What a mount's steps get to know of the rest of the stack, and the steps that a refresh and a removal add.

// A mountStack serves the mount of a volume attachment's properties.
type mountStack struct {
	*ebs.Service
	op         *operation
	properties property.Map
}

var _ guest.Stack = mountStack{}

func (op *operation) stackOf(properties property.Map) mountStack {
	return mountStack{op.volumes, op, properties}
}

func (s mountStack) Neighbours() (others []plan.Other) {
	for _, neighbour := range s.op.NeighboursOn(s.properties) {
		if m := mountOf(neighbour.Inputs); m != nil && m.VolumeID != "" && m.Path != "" {
			other := plan.Other{Mount: *m}
			if neighbour.IsToArrive {
				other.Fate = plan.Coming
			}
			others = append(others, other)
		}
	}
	return others
}

func (s mountStack) IsBeingRead() bool { return s.op.IsProgramBeingRead() }
func (s mountStack) Arrived(err error) { s.op.Arrived(err) }

func (s mountStack) Expect(volumeID string) {
	s.op.Expect(s.properties.Set(volumeInput.Name, property.New(volumeID)))
}

// successor returns the mount that follows a Delete, if its guest can be checked for it now.
func (op *operation) successor() *guest.Successor {
	next, m := volumeOf(op.Successor), mountOf(op.Successor)
	restarts := valueOr(next.StopInstanceBeforeDetaching, false) && next.InstanceID == input.Text(op.Replaced, "instanceId")
	if !op.IsReplaced || m == nil || restarts { // the guest before a stop says nothing of the one after the start
		return nil
	}
	return &guest.Successor{
		Device: next.join().InGuest(), Mount: *m, Former: *cmp.Or(mountOf(op.Replaced), &guest.Mount{}),
		Found: knownFileSystem(op.Replaced, op.Successor), Grace: op.patience(op.Successor), Stack: op.stackOf(op.Successor),
	}
}

// freeSurvivors follows the removal of a mount. A service that the program still lists on other disks now needs only
// those, so it loses this one's guard, and runs again.
func (op *operation) freeSurvivors(ctx context.Context, removed *guest.Mount) error {
	if removed == nil {
		return nil
	}
	var retired []string
	for _, state := range op.Removed() {
		retired = append(retired, input.Text(state, volumeInput.Name))
	}
	byHost := map[string][]*guest.Arriver{}
	for _, survivor := range op.Survivors() {
		m, device := mountOf(survivor.Inputs), volumeJoin(survivor.Inputs).InGuest()
		if m != nil && m.SharesService(*removed) && m.VolumeID != removed.VolumeID {
			m.SizeGiB, m.FileSystem = 0, "" // so that nothing is grown or formatted
			byHost[device.InstanceID] = append(byHost[device.InstanceID], &guest.Arriver{
				Context: ctx, Device: device, Arrival: guest.Arrival{Mount: m}, Stack: op.stackOf(survivor.Inputs), Retired: retired,
			})
		}
	}
	for _, instanceID := range slices.Sorted(maps.Keys(byHost)) {
		instance, err := op.guests.AtRest(ctx, instanceID)
		if instances.IsRunning(instance) {
			op.guests.Scripts.Arrive(byHost[instanceID])
		}
		for _, arriver := range byHost[instanceID] {
			err = cmp.Or(err, arriver.Err)
		}
		if err != nil {
			return fmt.Errorf("volume %s is detached, but its services do not run again without it: %s", removed.VolumeID, err.Error())
		}
	}
	return nil
}

// examiner returns a function that gives mountProblem after a refresh. It reads the instance while the caller reads
// the volume.
func (op *operation) examiner(ctx context.Context, instanceID string) func(VolumeAttachmentState) *string {
	m, unseen := mountOf(op.Inputs), make(chan string, 1)
	if m != nil {
		go func() { unseen <- op.whyUnseen(ctx, instanceID) }()
	}
	return func(state VolumeAttachmentState) *string {
		if m == nil || state.State != attachment.Attached || state.CommandPending != nil {
			return state.MountProblem
		}
		return op.examine(ctx, state, *m, <-unseen)
	}
}

// examine looks at the guest, unless there is a reason why it cannot. Then mountProblem stays as it was.
func (op *operation) examine(ctx context.Context, state VolumeAttachmentState, m guest.Mount, why string) *string {
	problem := ""
	if why == "" {
		var err error
		if problem, err = op.guests.Scripts.Examine(ctx, state.join().InGuest(), m); err != nil {
			why = report.Explain(err).Cause
		}
	}
	switch {
	case why != "":
		report.Warn(ctx, "the guest was not seen, so this refresh says nothing of the mount of %s: %s.", state.VolumeID, why)
		return state.MountProblem
	case problem != "":
		report.Warn(ctx, "on instance %s, %s. The next `pulumi up` tries to mend that, with no detach.", state.InstanceID, problem)
	}
	return op.problemOutput(problem)
}

func (op *operation) whyUnseen(ctx context.Context, instanceID string) string {
	readInstance := op.instances.ReadAhead(ctx, instanceID, 0)
	why, _ := op.guests.Scripts.Commands.WhyUnreachable(ctx, instanceID, false)
	instance, err := readInstance()
	if err != nil || instances.IsRunning(instance) {
		return why
	}
	return "instance " + instanceID + " is " + string(cmp.Or(instances.State(instance), "gone"))
}

func (op *operation) problemOutput(problem string) *string {
	if problem == "" {
		return nil
	}
	return new(op.Redact(problem))
}

func drillVolume(ctx context.Context) ([]string, []error) {
	op := current(ctx)
	was := volumeOf(op.Inputs)
	if valueOr(was.SkipDestroy, false) {
		return nil, nil
	}
	policy, _ := op.detachPolicy(was)
	return op.volumes.Drill(ctx, was.join(), policy, op.removal(was.InstanceID, op.successor()))
}

func drillVolumeUpdate(ctx context.Context) ([]string, []error) {
	op := current(ctx)
	before, now := volumeOf(op.Replaced), volumeOf(op.Inputs)
	needsMending := !op.Replaced.Get("mountProblem").IsNull() || !op.Replaced.Get("commandPending").IsNull()
	if now.Mount == nil || !now.Mount.changes(before.Mount) && !needsMending {
		return nil, nil
	}
	return op.guests.Scripts.DrillInPlace(&guest.Arriver{
		Context: ctx, Device: before.join().InGuest(), Arrival: arrivalOf(op.Inputs), Stack: op.stackOf(op.Inputs),
		Result: guest.Result{FileSystem: input.Text(op.Replaced, "fileSystemFound")},
	})
}
