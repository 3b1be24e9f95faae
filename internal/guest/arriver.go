package guest

import (
	"context"
)

// An Arrival is what happens in the guest after an attach: the mount, and then the command.
type Arrival struct {
	Mount   *Mount
	Command Command
	// PutBack first undoes a release that an earlier run has left.
	PutBack bool
}

// IsEmpty reports whether there is nothing to do.
func (a Arrival) IsEmpty() bool { return a.Command.Text == "" && a.Mount == nil && !a.PutBack }

// String names the inputs that ask for it.
func (a Arrival) String() string {
	switch {
	case a.Command.Text == "":
		return "the mount"
	case a.Mount == nil:
		return "commandAfterAttaching"
	}
	return "the mount and commandAfterAttaching"
}

// An Arriver is a device that is on its way into a guest, or is there.
type Arriver struct {
	// Context is that of its own operation.
	Context context.Context
	Device
	Arrival
	// Attached, if set, is open while AWS is still attaching the device.
	Attached <-chan struct{}

	// These are for a mount.

	Stack Stack
	// Replaces is the volume whose place it takes, if any, and Retired lists those that its services have lost for good.
	Replaces string
	Retired  []string

	Result
}

// A Result is how an arrival has gone.
type Result struct {
	Err error
	// IsPutOff is set if it has to be run again, although nothing has failed.
	IsPutOff bool
	// Problem says how the guest still differs from the mount, in a way that is no failure.
	Problem string
	// FileSystem is the one that has been seen on the volume, also if the arrival then failed. A caller that knows of
	// one sets it, and the volume is then never formatted.
	FileSystem string
}
