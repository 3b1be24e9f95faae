package guest

import (
	"context"

	"github.com/awsattach/pulumi-awsattach/internal/command"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// A preparation is the job that has written a host's files ahead of its disks.
type preparation struct {
	job
	leavers []*Leaver
}

// prepare writes the new host's units and has systemd load them, which is slow and can fail. Where a disk has yet to
// leave that host, its units must stay as they are until then.
func (at *site) prepare() {
	if len(at.targets) == 0 {
		return
	}
	ctx, cancel := jointly(contextsOf(at.targets), true)
	defer cancel()
	h, steps := at.host(at.instanceID), at.arrival.Preparation()
	err := h.inTurn(ctx, func() error {
		if len(at.leaving) == 0 && len(steps) > 0 {
			if err := at.runPreparation(ctx, steps); err != nil {
				return err
			}
			at.foresight.facts = at.foresight.facts.After(steps...)
		}
		h.foresight = &at.foresight
		h.bring = plan.Standing{Binds: append(h.bring.Binds, at.bring.Binds...), Units: append(h.bring.Units, at.bring.Units...)}
		return nil
	})
	if err != nil {
		at.object(err)
	}
}

func (at *site) runPreparation(ctx context.Context, steps []plan.Step) error {
	p := &preparation{leavers: at.targets, job: job{
		Script: command.Script{
			InstanceID: at.instanceID, Comment: "prepare", Work: "the preparation of the mount", Grace: at.grace, ExpectsAgent: true,
		},
		steps: steps, undo: at.facts.Restore(steps), takesTurn: true,
	}}
	for _, l := range at.targets {
		l.preparation = p
	}
	o, err := at.run(ctx, &p.job)
	switch {
	case err == nil && o.halt() != nil:
		return o.halt().explain(at.instanceID, p.Work)
	case err == nil && o.isOverdue:
		return report.Interrupted(ctx)
	}
	return err
}

func (s *Service) unprepare(ctx context.Context, p *preparation) {
	if p.fate == command.NotRun || len(p.undo) == 0 {
		return
	}
	if o, err := s.withdraw(ctx, &p.job, p.undo); err != nil || len(o.undoFailures) > 0 {
		report.Warn(ctx, "instance %s may keep the files in %s that were written for this move. "+
			"They keep its services from starting without their disks, and the next move uses them.", p.InstanceID, plan.UnitFolder)
	}
}
