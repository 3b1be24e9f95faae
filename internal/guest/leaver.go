package guest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// A Departure is what happens in the guest before a detach: the command, if any, and then the unmount.
type Departure struct {
	Command Command
	Unmount bool
	// Mount is set if the volume may have one, which the unmount then takes down.
	Mount *Mount
	// LeavesAnyway says that a stop or force follows a refusal.
	LeavesAnyway bool
	// Grace is how long the agent may be silent. While it answers, the steps have until the context's deadline.
	Grace time.Duration
	// ExpectsAgent makes it wait as long for an instance that Systems Manager does not know.
	ExpectsAgent bool
}

// IsEmpty reports whether there is nothing to do.
func (d Departure) IsEmpty() bool { return d.Command.Text == "" && !d.Unmount }

// Disrupts reports whether it may stop a service.
func (d Departure) Disrupts() bool {
	return d.Command.Text != "" || d.takesDownMount() && len(d.Mount.Services) > 0
}

func (d Departure) takesDownMount() bool { return d.Unmount && d.Mount != nil }

// A Leaver is a device on its way out of a guest. It goes through Check and Release with its group, and then either
// Left or Withdraw.
type Leaver struct {
	// Context is that of its own operation.
	Context context.Context
	Device
	// Departure is empty if its guest is not to be asked.
	Departure
	Next *Successor
	// Unsettled, if set, is told whether a run that ended now would leave the disk released and attached.
	Unsettled func(bool)

	// Err says why the guest has not let go. Refused is set if that is the guest's own word.
	Err     error
	Refused bool
	// Objections say why Next cannot work.
	Objections []error
	// IsFree is set once the guest's kernel has shown the disk unused, and nothing can mount it again.
	IsFree bool
	// Aftermath is a sentence on what a Withdraw has left in the guest, if the error does not say it all.
	Aftermath string

	facts       plan.Facts // of its host
	release     *release
	preparation *preparation
}

// ByHost sorts leavers by their instance, and each instance's by their ID.
func ByHost(group []*Leaver) map[string][]*Leaver {
	hosts := map[string][]*Leaver{}
	for _, l := range slices.SortedFunc(slices.Values(group), func(a, b *Leaver) int { return strings.Compare(a.ID, b.ID) }) {
		hosts[l.InstanceID] = append(hosts[l.InstanceID], l)
	}
	return hosts
}

func departureOf(leavers []*Leaver) (d plan.Departure) {
	for _, l := range leavers {
		leaving := plan.Leaving{Anyway: l.LeavesAnyway}
		if l.takesDownMount() {
			leaving.Mount, d.Facts = *l.Mount, l.facts
		}
		if leaving.VolumeID = l.ID; l.Unmount {
			d.Leaving = append(d.Leaving, leaving)
		}
	}
	return d
}

// sourceContext leaves a third of the time for the stop or the force that follows, if all are to leave anyway.
func sourceContext(leavers []*Leaver) (context.Context, context.CancelFunc) {
	ctx, cancel := jointly(contextsOf(leavers), true)
	deadline, set := ctx.Deadline()
	if !set || slices.ContainsFunc(leavers, func(l *Leaver) bool { return !l.LeavesAnyway }) {
		return ctx, cancel
	}
	ctx, cancelEarly := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	return ctx, func() { cancelEarly(); cancel() }
}

func contextsOf(leavers []*Leaver) (all []context.Context) {
	for _, l := range leavers {
		all = append(all, l.Context)
	}
	return all
}
