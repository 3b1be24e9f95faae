package guest

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// lookAgain spaces the looks at a guest that is busy with something else.
	lookAgain = time.Second
	// innerWait is how long a removal gives that of a mount inside its own, which may be waiting for a worker.
	innerWait = time.Minute
)

// A Successor is the mount that takes a leaver's place.
type Successor struct {
	Device
	Mount Mount
	// Former is the leaver's own mount, and Found the file system that the stack has seen on the new volume.
	Former Mount
	Found  string
	Grace  time.Duration
	Stack  Stack
}

// A site is an instance that a group's mounts leave, or arrive on, or both.
type site struct {
	viewer
	// leaving has all that leave it, sources those whose mount is to be taken down, and targets those that come.
	leaving, sources, targets []*Leaver
	query                     plan.Query
	facts                     plan.Facts
	// The rest is for its targets.
	foresight foresight
	bring     plan.Standing
	arrival   plan.Plan
}

// Check looks at the hosts that a group's mounts leave and go to, all at once, and plans the release and the arrival.
// It sets Err or Objections for what would fail. If nothing would, it prepares the new hosts.
func (s *Service) Check(group []*Leaver) {
	sites := s.survey(group)
	if slices.ContainsFunc(group, func(l *Leaver) bool { return len(l.Objections) > 0 || l.Err != nil && !l.LeavesAnyway }) {
		return
	}
	sideBySide(sites, (*site).prepare)
}

func sideBySide(sites map[string]*site, do func(*site)) {
	var all sync.WaitGroup
	for _, at := range sites {
		all.Go(func() { do(at) })
	}
	all.Wait()
}

// survey is all of a check that changes nothing.
func (s *Service) survey(group []*Leaver) map[string]*site {
	sites := map[string]*site{}
	siteOf := func(device Device, m Mount, grace time.Duration) *site {
		if sites[device.InstanceID] == nil {
			sites[device.InstanceID] = &site{viewer: viewer{Service: s, instanceID: device.InstanceID, grace: command.MinGrace}}
		}
		at := sites[device.InstanceID]
		m.VolumeID = device.ID
		at.devices, at.query, at.grace = append(at.devices, device), at.query.With(m), max(at.grace, grace)
		at.query.Sizes = false // a file system grows once its services run
		return at
	}
	hosts := ByHost(group)
	for _, l := range slices.Concat(slices.Collect(maps.Values(hosts))...) {
		if l.takesDownMount() {
			at := siteOf(l.Device, *l.Mount, l.Grace)
			at.sources, at.query.Owners = append(at.sources, l), at.query.Owners || l.Next != nil
		}
		if l.Next != nil {
			at := siteOf(l.Next.Device, l.Next.Mount, l.Next.Grace)
			at.targets, at.leaving = append(at.targets, l), hosts[l.Next.InstanceID]
			at.query = at.query.With(Mount{VolumeID: l.Next.ID, Path: l.Next.Mount.Path, FileSystem: l.Next.Found})
		}
	}
	sideBySide(sites, (*site).lookFirst)
	sideBySide(sites, (*site).planArrival)
	return sites
}

func (at *site) object(err error) {
	for _, l := range at.targets {
		l.Objections = append(l.Objections, own(l.Context, err))
	}
}

// late returns the mounts that the program declares there, and that are to come after this group's.
func (at *site) late() (mounts []Mount) {
	for _, other := range at.targets[0].Next.Stack.Neighbours() {
		isOurs := slices.ContainsFunc(at.targets, func(l *Leaver) bool { return l.Next.ID == other.VolumeID })
		isTied := slices.ContainsFunc(at.targets, func(l *Leaver) bool { return l.Next.Mount.SharesService(other.Mount) })
		if other.Fate == plan.Coming && !isOurs && isTied {
			mounts = append(mounts, other.Mount)
		}
	}
	return mounts
}

func (at *site) lookFirst() {
	ctx, cancel := sourceContext(at.sources)
	if len(at.targets) > 0 {
		cancel()
		ctx, cancel = jointly(contextsOf(slices.Concat(at.sources, at.targets)), true)
		at.query = at.query.With(at.late()...)
		at.query.Sizes = false
	}
	defer cancel()

	var refusal *plan.Refusal
	var err error
	for began := time.Now(); ; {
		at.facts, err = at.look(ctx, at.query)
		for _, l := range at.sources {
			l.facts = at.facts
		}
		refusal = departureOf(at.sources).Refuse()
		if err != nil || !at.awaits(ctx, refusal, began) {
			break
		}
		_ = watch.Sleep(ctx, lookAgain) // the next look sees the end of ctx
	}
	if err != nil {
		at.object(err)
	}
	for _, l := range at.sources {
		switch {
		case err != nil && l.LeavesAnyway && !command.IsSilence(err) && ctx.Err() == nil:
			// Its disk is better unmounted by what the stack knows than taken as it is.
		case err != nil:
			l.Err = own(l.Context, err)
		case refusal != nil && !l.LeavesAnyway:
			l.Err, l.Refused = refused(at.instanceID, refusal), true
		}
	}
}

// awaits reports whether the guest is in the middle of something that is worth waiting for.
func (at *site) awaits(ctx context.Context, refusal *plan.Refusal, began time.Time) bool {
	isRemoval := !slices.ContainsFunc(at.sources, func(l *Leaver) bool { return l.Next != nil })
	switch {
	case refusal != nil && isRemoval && !report.Overdue(ctx, began, innerWait):
		report.Waiting(ctx, "waiting for the attachment that is mounted inside it to leave", refusal.Advice)
		return true
	case len(at.targets) == 0:
		return false
	}
	return awaitsCloudInit(ctx, at.instanceID, at.facts, began)
}

// awaitsCloudInit reports whether an instance is still being set up, and warns if that has failed or does not end.
func awaitsCloudInit(ctx context.Context, instanceID string, facts plan.Facts, began time.Time) bool {
	switch {
	case facts.CloudInit == plan.CloudInitFailed:
		report.Warn(ctx, "cloud-init ended with an error on instance %s, which may lack part of its set-up. "+
			"See `cloud-init status --long` there.", instanceID)
	case facts.CloudInit != plan.CloudInitRunning:
	case report.Overdue(ctx, began, command.AgentWait):
		report.Warn(ctx, "going on, although cloud-init is still running on instance %s.", instanceID)
	default:
		report.Waiting(ctx, "waiting for cloud-init to finish on "+instanceID, "See `cloud-init status --long` there.")
		return true
	}
	return false
}

func (l *Leaver) move() plan.Move {
	former := l.Next.Former
	former.VolumeID = l.ID
	return plan.Move{From: l.facts, Old: former, New: l.Next.Mount, Found: l.Next.Found}
}

// planArrival plans for the host as it will be when the group's disks get there.
func (at *site) planArrival() {
	if len(at.targets) == 0 || len(at.targets[0].Objections) > 0 {
		return
	}
	ctx, cancel := jointly(contextsOf(at.targets), true)
	defer cancel()
	if err := at.followUp(ctx); err != nil {
		at.object(err)
		return
	}
	expected, request := at.expectedFacts(), plan.Request{Bring: at.bring}
	for _, l := range at.targets {
		request.Mounts = append(request.Mounts, plan.Wanted{Mount: l.Next.Mount})
	}
	others := neighbourhood{stack: at.targets[0].Next.Stack}
	for _, l := range at.targets {
		others.isRestore = others.isRestore || l.Next.ID != l.ID
		if err := others.learnFromMove(ctx, l, expected, request); err != nil {
			at.object(err)
			return
		}
	}
	request.Others = others.beside(request)
	at.arrival, at.foresight = plan.Arrive(expected, request), foresight{expected, others.strangers}

	for _, l := range at.targets {
		verdict := at.arrival.Verdicts[l.Next.ID]
		refusals := slices.Concat(expected.RefuseAhead(l.Next.Mount), l.move().Refuse(at.facts), []*plan.Refusal{verdict.Refusal})
		if verdict.Outer != "" {
			refusals = append(refusals, &plan.Refusal{
				Cause:  verdict.Outer + ", which " + l.Next.Mount.Path + " lies in, would arrive only later",
				Advice: "Move both at once: raise --parallel, and let neither depend on the other.",
			})
		}
		for _, late := range at.late() {
			refusals = append(refusals, at.facts.RefuseHost(late)...)
		}
		for _, refusal := range refusals {
			if refusal != nil {
				l.Objections = append(l.Objections, refused(at.instanceID, refusal))
			}
		}
	}
}

// followUp looks again if the old host has shown a user, a unit or a file system that the first look was not asked about.
func (at *site) followUp(ctx context.Context) (err error) {
	again := false
	for _, l := range at.targets {
		var grew bool
		at.query, grew = l.move().FollowUp(at.query, at.facts)
		again = again || grew && !l.staysOnHost()
	}
	if again {
		at.facts, err = at.look(ctx, at.query)
	}
	return err
}

func (at *site) expectedFacts() plan.Facts {
	release := departureOf(at.sources).Plan()
	at.bring = release.Takes
	for _, l := range at.leaving {
		release.Steps = append(release.Steps, plan.NewStep(nil, plan.Release, l.ID))
	}
	expected := at.facts.After(release.Steps...)
	for _, l := range at.leaving {
		delete(expected.Disks, l.ID)
	}
	for _, l := range at.targets {
		expected.Disks[l.Next.ID] = l.move().Expected()
		at.bring.Units = append(at.bring.Units, l.move().Triggers()...)
	}
	return expected
}
