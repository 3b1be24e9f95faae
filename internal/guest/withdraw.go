package guest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// whatRan is a sentence on what a release leaves behind whose disks stay.
func (r *release) whatRan(l *Leaver, staying []*Leaver, undone outcome) (text string) {
	if slices.Contains(r.commanded, l.ID) {
		text = "commandBeforeDetaching did run, and is not undone. "
	}
	var disks []string
	for _, other := range staying {
		if other.Unmount {
			disks = append(disks, other.ID)
		}
	}
	mounts := "mounts are as they were."
	if len(undone.lost) > 0 {
		mounts = "mounts at " + strings.Join(undone.lost, " and ") + " could not be made again."
	}
	switch len(disks) {
	case 0:
	case 1:
		text += "The disk is still attached, and its " + mounts
	case 2:
		text += "Both " + disks[0] + " and " + disks[1] + " stay: they are still attached, and their " + mounts
	default:
		text += fmt.Sprintf("All %d disks stay: they are still attached, and their %s", len(disks), mounts)
	}
	for _, f := range undone.undoFailures {
		text += " But " + f.explain(r.InstanceID, "").Cause + "."
	}
	return strings.TrimSpace(text)
}

// Withdraw is for the leavers of a group that stay after all. It puts back what they have released, and takes away what
// was prepared for them, even if their contexts have ended.
func (s *Service) Withdraw(staying []*Leaver) {
	var all sync.WaitGroup
	defer all.Wait()
	hasLeft := func(l *Leaver) bool { return !slices.Contains(staying, l) }
	for i, l := range staying {
		sharesRelease := func(other *Leaver) bool { return other.release == l.release }
		if l.release != nil && slices.IndexFunc(staying, sharesRelease) == i {
			all.Go(func() {
				s.putBack(l.release, slices.DeleteFunc(slices.Clone(l.release.leavers), func(other *Leaver) bool {
					return hasLeft(other) || other.release == nil
				}))
			})
		}
		if p := l.preparation; p != nil && p.leavers[0] == l && !slices.ContainsFunc(p.leavers, hasLeft) {
			all.Go(func() { s.unprepare(l.Context, p) })
		}
	}
}

func (s *Service) putBack(r *release, staying []*Leaver) {
	var ids []string
	for _, l := range staying {
		ids = append(ids, l.ID)
	}
	undo, o, err := r.PutBack(ids), outcome{}, error(nil)
	switch {
	case r.isUndone, r.fate == command.NotRun, r.fate == command.Silent:
		return
	case len(undo) > 0 || r.fate == command.Unknown:
		o, err = s.withdraw(report.ForAll(context.Background(), contextsOf(staying)), &r.job, undo)
	}
	r.unsettle(staying, err != nil || len(o.lost)+len(o.undoFailures) > 0)
	for _, l := range staying {
		if l.Aftermath = r.whatRan(l, staying, o); err != nil {
			l.Aftermath = l.LeftBehind()
		}
	}
}

// LeftBehind is a sentence on a release that cannot be withdrawn.
func (l *Leaver) LeftBehind() string {
	const wayBack = " With the attachment as it was in the program, `pulumi up` mounts it again."
	switch r := l.release; {
	case r == nil || r.isUndone:
	case l.IsFree:
		return "In the guest, " + r.Work + " did run, and the disk is hidden in /dev/.awsattach/" + l.ID + "." + wayBack
	case l.Unmount && r.fate == command.Unknown:
		return "The disk may be unmounted, and hidden in /dev/.awsattach/" + l.ID + "." + wayBack
	case slices.Contains(r.commanded, l.ID):
		return "commandBeforeDetaching did run, and is not undone."
	}
	return ""
}
