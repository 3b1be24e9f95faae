package guest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// The outcomes that the scripts in mount/ add to those of step.sh.
const (
	mountFailed  = "mount-failed"
	noFileSystem = "no-file-system"
	tooSmall     = "too-small"
	// early means that another attachment's mount, around this one or inside it, has to come or go first.
	early = "early"

	// companionStays is that of a disk that was released, when another of its service's could not be.
	companionStays = "companion stays"
)

const (
	// nestedWait is how long another attachment gets for its turn, which may include its attach.
	nestedWait = time.Minute
	// resizeWait is how long a guest gets to notice a size that AWS reports.
	resizeWait = 30 * time.Second
	// gatherServiceDisks is longer than gatherTime: only disks in one script can all stay if one must.
	gatherServiceDisks = 300 * time.Millisecond
)

// A Mount keeps a volume mounted through systemd. One with no Path has the guest forget the volume's mount,
// and leave it mounted.
type Mount struct {
	VolumeID, Path    string
	FileSystem, Owner string
	Options, Services []string
	SizeGiB           int
	// ReplacesOnHost tells a proof that what is mounted at Path may be about to leave.
	ReplacesOnHost bool

	// The rest is for an arrival.

	// Follows is the volume of the attachment that this one replaces, if any.
	Follows string
	// Others returns the instance's other mounts.
	Others func() []Mount
	// History is called for a disk that has nothing to mount.
	History func(context.Context) (History, error)
	// Found is told of a file system that the guest has found or made, even if the job then fails.
	Found func(fileSystem string)
	// AwaitSize is called when the disk is smaller than SizeGiB. It returns once AWS has given it that size.
	AwaitSize func(context.Context) error
}

// Units returns the services by the full names that systemd has for them.
func (m Mount) Units() []string {
	units := slices.Clone(m.Services)
	for i, name := range units {
		if !slices.Contains([]string{".service", ".socket", ".timer", ".path", ".target"}, path.Ext(name)) {
			units[i] += ".service"
		}
	}
	return units
}

func (m Mount) sharesService(other Mount) bool {
	return slices.ContainsFunc(m.Units(), func(unit string) bool { return slices.Contains(other.Units(), unit) })
}

// mountSettings are the job's variables for the scripts in mount/.
func (j *Job) mountSettings() string {
	m := j.mount
	if m == nil || j.action == beforeDetaching {
		return setting("has_mount", m != nil) + setting("leaves_anyway", j.leavesAnyway)
	}
	var others []Mount
	if j.action == afterAttaching {
		others = slices.DeleteFunc(m.Others(), func(other Mount) bool {
			return other.VolumeID == m.VolumeID || other.Path == m.Path
		})
	}
	return setting("has_mount", true) +
		setting("mount_path", m.Path) +
		setting("mount_type", m.FileSystem) +
		setting("mount_owner", cmp.Or(m.Owner, "0:0")) +
		setting("mount_options", strings.Join(m.Options, ",")) +
		setting("mount_services", strings.Join(m.Units(), " ")) +
		setting("mount_size", m.SizeGiB) +
		setting("mount_siblings", m.siblings(others)) +
		setting("mount_undeclared", m.undeclared(j.formerNeeds, others)) +
		setting("mount_outer", m.outer(others)) +
		setting("mount_same_host", m.ReplacesOnHost) +
		setting("mount_format_if", j.formatIf)
}

// siblings has "UNIT VOLUME PATH\t" for each other disk of each of the mount's services.
func (m Mount) siblings(others []Mount) string {
	var all strings.Builder
	for _, other := range others {
		for _, unit := range other.Units() {
			if slices.Contains(m.Units(), unit) {
				fmt.Fprintf(&all, "%s %s %s\t", unit, other.VolumeID, other.Path)
			}
		}
	}
	return all.String()
}

// undeclared is siblings for the disks that the services needed on their last host, and of
// which Pulumi has said nothing yet. With few workers, it declares one only after another has moved.
func (m Mount) undeclared(formerNeeds []string, others []Mount) string {
	var all strings.Builder
	for _, need := range formerNeeds {
		words := strings.SplitN(need, " ", 3)
		isKnown := func(known Mount) bool { return known.VolumeID == words[1] || known.Path == words[2] }
		if len(words) == 3 && slices.Contains(m.Units(), words[0]) && words[1] != m.Follows &&
			!isKnown(m) && !slices.ContainsFunc(others, isKnown) {
			all.WriteString(need + "\t")
		}
	}
	return all.String()
}

// outer is "VOLUME PATH" for the mount that this one lies in, if any.
func (m Mount) outer(others []Mount) string {
	var nearest Mount
	for _, other := range others {
		if strings.HasPrefix(m.Path, other.Path+"/") && len(other.Path) > len(nearest.Path) {
			nearest = other
		}
	}
	return strings.TrimSpace(nearest.VolumeID + " " + nearest.Path)
}

func (j *Job) mountFiles() []string {
	if j.mount == nil {
		return nil
	}
	files := []string{"mount/units.sh", "mount/services.sh"}
	switch j.action {
	case beforeDetaching:
		return append(files, "mount/take_down.sh")
	case afterAttaching:
		files = append(files, "mount/format.sh", "mount/grow.sh", "mount/set_up.sh")
	case probing:
	}
	return append(files, "mount/requirements.sh")
}

// runInRounds is run for a job that may have a mount. That can need a decision or a wait, and then another round.
func (s *Service) runInRounds(ctx context.Context, j *Job) error {
	if j.mount == nil {
		return s.run(ctx, j)
	}
	if j.action == beforeDetaching {
		defer func() { s.exchangeNeeds(j.ID, j.last.needs) }()
	}
	j.formerNeeds = s.exchangeNeeds(j.mount.Follows, nil)
	var sizeReported time.Time
	for began := time.Now(); ; j.id, j.stage, j.last = rand.Text(), unsentStage, (outcome{}) {
		err := s.run(ctx, j)
		disk := parseFindings(j.last.found)
		if disk.usage == "filesystem" {
			j.mount.Found(disk.signature)
		}
		switch word := j.last.word; {
		case word == noFileSystem:
			if refusal := j.mayFormat(ctx, disk); refusal != nil || j.formatIf != "" {
				return cmp.Or(refusal, err)
			}
			j.formatIf = j.last.found
			continue
		case word == early && time.Since(began) < nestedWait:
			report.Waiting(ctx, "waiting for another attachment: "+j.last.cause, j.last.advice)
		case word == tooSmall && sizeReported.IsZero():
			if err := j.mount.AwaitSize(ctx); err != nil {
				return err
			}
			sizeReported = time.Now()
			continue
		case word != tooSmall || time.Since(sizeReported) > resizeWait:
			return err
		}
		if watch.Sleep(ctx, resendPause) != nil {
			return report.Interrupted(ctx)
		}
	}
}

// exchangeNeeds keeps what a volume's departure has told of its services' disks, for the arrival that follows.
func (s *Service) exchangeNeeds(volumeID string, needs []string) (former []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	former, s.needs[volumeID] = s.needs[volumeID], needs
	return former
}

func (j *Job) mayFormat(ctx context.Context, disk findings) error {
	history, err := j.mount.History(ctx)
	if err != nil {
		return err
	}
	if refusal := refuseFormat(j.mount.FileSystem, history, disk); refusal != nil {
		refusal.Cause = j.ID + " " + refusal.Cause
		return refusal
	}
	return nil
}

// keepServicesWhole marks each released disk whose service has another, in the same script, that has to stay.
// Withdrawing those lets the service run again.
func keepServicesWhole(carried []*request, outcomes map[*request]outcome) {
	for _, stays := range carried {
		if stays.mount == nil || stays.action != beforeDetaching || stays.withdraws || stays.leavesAnyway ||
			!slices.Contains([]string{held, commandFailed, mountFailed}, outcomes[stays].word) {
			continue
		}
		for _, r := range carried {
			if o := outcomes[r]; o.word == succeeded && r.mount != nil && r.mount.sharesService(*stays.mount) {
				o.word, o.cause = companionStays, stays.ID
				outcomes[r] = o
			}
		}
	}
}

func (j *Job) explainMount(o outcome) error {
	problem := &report.Problem{Cause: "on " + j.InstanceID + ", " + o.cause, Advice: o.advice}
	switch o.word {
	case mountFailed, early:
		if len(o.output) > 0 {
			problem.Advice += " The last lines of its log:\n    " + strings.Join(o.output, "\n    ") + "\n"
		}
	case companionStays:
		problem.Cause, problem.Advice = "its service also uses "+o.cause+", which cannot leave", "Mend that one first."
	case noFileSystem:
		problem.Cause, problem.Advice = j.ID+" changed while it was to be formatted", "Check dmesg on the instance."
	case tooSmall:
		problem.Cause = fmt.Sprintf("%s is mounted, but %s still sees less than %d GiB", j.ID, j.InstanceID, j.mount.SizeGiB)
		problem.Advice = "Run this again later, or after a reboot."
	}
	return problem
}
