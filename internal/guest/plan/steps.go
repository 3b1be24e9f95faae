package plan

import (
	"slices"
	"strings"
)

// A Verb is the name of a shell function in the guest. Each comment gives its arguments.
type Verb string

// The verbs.
const (
	AwaitDisk      Verb = "await_disk"      // VOLUME SECONDS
	AwaitInterface Verb = "await_interface" // INTERFACE SECONDS
	Greet          Verb = "greet"           // VOLUME: clears what an earlier stay has left
	Configured     Verb = "configured"      // INTERFACE: waits until the distribution has set it up
	Command        Verb = "run_command"     // DEVICE ACTION SHOWS_OUTPUT BASE64
	Tidy           Verb = "tidy"
	Look           Verb = "look" // see Query.Step

	CheckFree Verb = "check_free" // VOLUME...
	Release   Verb = "release"    // VOLUME...
	PutBack   Verb = "put_back"   // JOB VOLUME...

	Write       Verb = "write"  // FILE LINE...
	Remove      Verb = "remove" // FILE...
	Reload      Verb = "reload"
	ReloadLater Verb = "reload_later"
	Nofail      Verb = "nofail"       // MOUNT_POINT..., as /etc/fstab spells them
	Stop        Verb = "stop"         // UNIT...
	Start       Verb = "start"        // UNIT...
	ResetFailed Verb = "reset_failed" // UNIT...
	Linger      Verb = "linger"       // gives a service the time to fail

	LoadDriver    Verb = "load_driver"    // TYPE
	Expect        Verb = "expect"         // VOLUME PARTITION TYPE LINK
	AwaitDevice   Verb = "await_device"   // UNIT
	Format        Verb = "format"         // VOLUME FINDINGS TYPE UID GID ARGUMENT...
	MountDisk     Verb = "mount_disk"     // VOLUME PARTITION PATH TYPE OPTIONS
	Remount       Verb = "remount"        // VOLUME PARTITION PATH OPTIONS
	Bind          Verb = "bind_folder"    // VOLUME SOURCE PATH OPTIONS
	Unmount       Verb = "unmount"        // PATH NUMBER
	Relabel       Verb = "relabel"        // PATH
	Rescan        Verb = "rescan"         // VOLUME
	GrowPartition Verb = "grow_partition" // VOLUME PARTITION
	Grow          Verb = "grow"           // VOLUME PARTITION PATH TYPE
)

// Outdated is the exit status of a step that has done nothing, because the guest is no longer as its plan had it.
const Outdated = 75

// ThisJob and AnyJob say whose release a PutBack undoes.
const (
	ThisJob = "this"
	AnyJob  = "any"
)

// OnFailure says what follows a step that fails.
type OnFailure string

// Each is the name of the shell function that runs such a step.
const (
	Halt OnFailure = "must"
	GoOn OnFailure = "try"
	Undo OnFailure = "must_or_undo"
	// Quit is Halt without the look that ends the script.
	Quit OnFailure = "must_or_quit"
)

// A Step is one call in the guest. It checks what it relies on, and is safe to run twice.
type Step struct {
	Verb      Verb
	Args      []string
	OnFailure OnFailure
	// About lists the devices that it serves.
	About []string
}

// NewStep returns a step whose failure ends its script.
func NewStep(about []string, verb Verb, args ...string) Step {
	return Step{Verb: verb, Args: args, OnFailure: Halt, About: about}
}

// Or returns the step with another answer to its failure.
func (s Step) Or(onFailure OnFailure) Step {
	s.OnFailure = onFailure
	return s
}

// forAll returns one step for all the items, or none if there are none.
func forAll(about []string, verb Verb, items []string) []Step {
	if len(items) == 0 {
		return nil
	}
	return []Step{NewStep(about, verb, items...)}
}

func each(steps []Step, onFailure OnFailure) []Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].OnFailure = onFailure
	}
	return steps
}

// Describe says what a step does, for a drill. It returns "" for one that changes nothing that lasts.
func (s Step) Describe() string {
	all := strings.Join(s.Args, ", ")
	switch s.Verb {
	case Stop, Start, Remove:
		return string(s.Verb) + " " + all
	case Write:
		return "write " + s.Args[0]
	case Nofail:
		return "add nofail in /etc/fstab for " + all
	case Release:
		return "unmount " + all
	case Unmount:
		return "unmount what is left at " + s.Args[0]
	case Format:
		return "format " + s.Args[0] + " as " + s.Args[2]
	case MountDisk:
		return "mount " + s.Args[0] + " at " + s.Args[2]
	case Remount:
		return "remount " + s.Args[2] + " with " + s.Args[3]
	case Bind:
		return "bind " + s.Args[1] + " onto " + s.Args[2]
	case Grow:
		return "grow the file system at " + s.Args[2]
	default:
		return ""
	}
}
