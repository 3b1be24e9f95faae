package ebs

import (
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/guest"
)

// SkipVariable names the volumes that one run detaches without an unmount.
const SkipVariable = "AWSATTACH_SKIP_UNMOUNT"

// DetachOptions are what the user has said about a detach. Nil stands for an option that is left out.
type DetachOptions struct {
	Force, Unmount *bool
	Grace          time.Duration
	// Start makes a start due after a Stop. The caller knows when the time for it has come.
	Stop, Start bool
	Command     guest.Command
	// Mount is set if the guest may have one for the volume, which a stop alone would leave behind.
	Mount *guest.Mount
	// UsesGuest says that the program asks for a guest step, and so expects an agent.
	UsesGuest bool
}

type forceRule int

const (
	forceIfFree forceRule = iota // only what cannot be mounted
	forceAlways
	forceNever
)

// A Policy says how a volume is taken off: by its guest step, then its stop, and then, if it sticks, by force.
type Policy struct {
	step        guest.Departure
	stop, start bool
	force       forceRule
}

// Policy fills in what the options leave out. Only the user's own word makes a detach unguarded.
func (o DetachOptions) Policy() Policy {
	p := Policy{
		step: guest.Departure{
			Command: o.Command, Unmount: !o.Stop || o.Mount != nil, Mount: o.Mount, Grace: o.Grace, ExpectsAgent: o.UsesGuest,
		},
		stop: o.Stop, start: o.Start,
	}
	if o.Unmount != nil {
		p.step.Unmount = *o.Unmount
	}
	if o.Force != nil {
		p.force = forceNever
		if *o.Force {
			p.force = forceAlways
		}
	}
	p.step.LeavesAnyway = !p.needsGuest()
	return p
}

// Unmounts reports whether a running guest is asked to unmount the volume.
func (p Policy) Unmounts() bool { return p.step.Unmount }

func (p Policy) isGuarded() bool { return p.stop || !p.step.IsEmpty() }

// needsGuest reports whether a guest step that fails ends the detach.
func (p Policy) needsGuest() bool { return !p.step.IsEmpty() && !p.stop && p.force != forceAlways }

// waysOut is for a guest that cannot be asked. Those that work on a resource being removed come first.
func (p Policy) waysOut(join Join) string {
	stop := "Stop the instance (`aws ec2 stop-instances --instance-ids " + join.InstanceID + "`) and run this again. "
	if p.step.Command.Text != "" {
		return stop + "Or set forceDetach to true, which can lose writes; a resource being removed needs an `up` with it first."
	}
	return stop + "Or, if the volume is not mounted, run with " + SkipVariable + "=" + join.VolumeID +
		". To waive the unmount for good, set unmountBeforeDetaching to false; " +
		"a resource being removed needs an `up` with it first."
}

// Disrupts reports whether something stops before the detach.
func (p Policy) Disrupts() bool { return p.stop || p.step.Disrupts() }
