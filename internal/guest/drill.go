package guest

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Drill is Check without the preparation, and with what only the release would find: who holds the disks.
// It changes nothing, and returns a line on what would happen in each guest.
func (s *Service) Drill(group []*Leaver) (lines []string) {
	sites, hosts := s.survey(group), ByHost(group)
	var all sync.WaitGroup
	for _, instanceID := range slices.Sorted(maps.Keys(hosts)) {
		asked := slices.DeleteFunc(hosts[instanceID], func(l *Leaver) bool { return l.IsEmpty() || l.Err != nil })
		if len(asked) > 0 {
			r := newRelease(asked)
			lines = append(lines, describe(instanceID, r.steps)...)
			all.Go(func() { s.findOutsiders(r) })
		}
	}
	all.Wait()
	for _, instanceID := range slices.Sorted(maps.Keys(sites)) {
		lines = append(lines, describe(instanceID, sites[instanceID].arrival.All())...)
	}
	return lines
}

// DrillInPlace is Drill for a mount whose disk is there already.
func (s *Service) DrillInPlace(arriver *Arriver) (lines []string, causes []error) {
	ctx := arriver.Context
	a := &arrival{
		viewer:        viewer{Service: s, instanceID: arriver.InstanceID, devices: []Device{arriver.Device}, grace: command.MinGrace},
		neighbourhood: neighbourhood{stack: arriver.Stack}, host: &host{}, open: []*arriving{newArriving(arriver)},
	}
	facts, err := a.look(ctx, plan.Query{}.With(*arriver.Mount))
	if a.facts = &facts; err == nil {
		err = a.enquire(ctx)
	}
	if err != nil {
		return nil, []error{err}
	}
	p := plan.Arrive(facts, a.request())
	if refusal := p.Verdicts[arriver.ID].Refusal; refusal != nil {
		causes = append(causes, refused(a.instanceID, refusal))
	}
	return describe(a.instanceID, p.All()), causes
}

func describe(instanceID string, steps []plan.Step) []string {
	var doings []string
	for _, step := range steps {
		if step.Verb == plan.Command {
			doings = append(doings, "run "+action(step.Args[1]).input()+" of "+step.Args[0])
		} else if doing := step.Describe(); doing != "" {
			doings = append(doings, doing)
		}
	}
	if len(doings) == 0 {
		return nil
	}
	return []string{"on instance " + instanceID + ", the update would:\n    " + strings.Join(doings, "\n    ")}
}

// findOutsiders fails the leavers whose disks are held by something that the release would not stop.
func (s *Service) findOutsiders(r *release) {
	var volumeIDs []string
	for _, l := range r.Leaving {
		volumeIDs = append(volumeIDs, l.VolumeID)
	}
	j := &job{devices: r.devices, onlyReads: true, Script: command.Script{
		InstanceID: r.InstanceID, Comment: "drill", Work: "a look at what uses its disks", Grace: r.Grace, ExpectsAgent: r.ExpectsAgent,
	}}
	if len(volumeIDs) > 0 {
		j.steps = []plan.Step{plan.NewStep(volumeIDs, plan.CheckFree, volumeIDs...)}
	}
	ctx, cancel := jointly(contextsOf(r.leavers), true)
	defer cancel()
	o, err := s.run(ctx, j)
	var outsiders []string
	if o.halt() != nil {
		outsiders = r.Outsiders(o.halt().said)
	}
	hasCommand := slices.ContainsFunc(r.leavers, func(l *Leaver) bool { return l.Command.Text != "" })
	if len(outsiders) > 0 && hasCommand {
		report.Warn(ctx, "a drill does not run commandBeforeDetaching, which will have to see to this: %s.",
			held(r.InstanceID, volumeIDs, outsiders).Cause)
	}
	for _, l := range r.leavers {
		if l.release, l.Err = nil, own(l.Context, err); len(outsiders) > 0 && !hasCommand {
			l.Err, l.Refused = held(r.InstanceID, volumeIDs, outsiders), true
		}
	}
}
