// Package attachment is what volumes and network interfaces share: the loops
// that observe, act and wait until a device is on an instance, or off it.
package attachment

import (
	"context"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// AWS's words for the states of an attachment. Busy is a volume's detach that the guest holds up.
const (
	Absent    = ""
	Attaching = "attaching"
	Attached  = "attached"
	Detaching = "detaching"
	Busy      = "busy"
)

// Leaving reports whether a detach has been asked for in this state.
func Leaving(state string) bool { return state == Detaching || state == Busy }

// A Sighting is what one read showed of the attachment with our identity.
type Sighting struct {
	State string
	// Generation tells successive attachments with one identity apart, where AWS does.
	Generation string
	// Differing names the settings that were asked for and that AWS has otherwise.
	Differing []string
}

// Observe reads the attachment, putting the read off for up to within.
type Observe func(ctx context.Context, within time.Duration) (Sighting, error)

// AbsenceProof is how long reads must show nothing before an attachment that was
// recorded in the given state counts as gone. An unfinished one may be too new to see.
func AbsenceProof(recorded string) time.Duration {
	if recorded == Attaching {
		return vanishedAfterSeen
	}
	return watch.Settle
}

// The ways out when another instance has the device, and when this one has it in another slot.
const (
	HeldAdvice      = "Detach it there first: this provider never takes a device from its holder. " + attachesFirst
	OtherSlotAdvice = "Make the program match that attachment, or detach it first. " + attachesFirst

	attachesFirst = "To move a device with Pulumi, keep that resource's name or use an alias, " +
		"and leave out --replace and deletedWith."
)

// ApplyOptionAdvice is how to change the options of a delete, which sees only the saved state.
const ApplyOptionAdvice = "To give an option to a resource that is being removed, " +
	"put the resource back in the program with it, " +
	"run `pulumi up`, and remove it again."
