package guest

import (
	"context"
	"slices"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// A neighbourhood says what becomes of the other disks that a host's services need. The program has the last word, but
// the engine shows it bit by bit. A stranger is a disk that a guard asks for and that the program has not declared yet,
// or no longer does: a service must not start without the first kind, nor wait for the second.
type neighbourhood struct {
	stack Stack
	// isRestore is set if a volume takes another's place, so that the others may be about to as well.
	isRestore bool
	// retired lists volumes that this run has removed for good.
	retired   []string
	strangers []plan.Other
}

// beside returns the mounts that are not the request's own.
func (n *neighbourhood) beside(request plan.Request) (others []plan.Other) {
	for _, other := range slices.Concat(n.stack.Neighbours(), n.strangers) {
		isIt := func(m Mount) bool { return m.VolumeID == other.VolumeID || m.Path == other.Path }
		if !slices.ContainsFunc(request.Mounts, func(w plan.Wanted) bool { return isIt(w.Mount) }) &&
			!slices.ContainsFunc(others, func(known plan.Other) bool { return isIt(known.Mount) }) {
			others = append(others, other)
		}
	}
	return others
}

func (n *neighbourhood) isDeclared(volumeID string) bool {
	return slices.ContainsFunc(n.stack.Neighbours(), func(other plan.Other) bool { return other.VolumeID == volumeID })
}

func (n *neighbourhood) unknown(facts plan.Facts, request plan.Request) []Mount {
	request.Others = n.beside(request)
	return facts.Strangers(request)
}

// learn finds out about the strangers that a host's guards name.
func (n *neighbourhood) learn(ctx context.Context, facts plan.Facts, request plan.Request) error {
	for _, stranger := range n.unknown(facts, request) {
		fate, err := n.fateOf(ctx, facts, stranger)
		if err != nil {
			return err
		}
		n.strangers = append(n.strangers, plan.Other{Mount: stranger, Fate: fate})
	}
	return nil
}

func (n *neighbourhood) fateOf(ctx context.Context, facts plan.Facts, stranger Mount) (plan.Fate, error) {
	switch isHere := facts.Has(stranger.VolumeID, stranger.Path); {
	case isHere && n.isRestore:
		return plan.MayBeReplaced, nil
	case isHere:
		return plan.Stays, nil
	case slices.Contains(n.retired, stranger.VolumeID):
		return plan.Retired, nil
	}
	instances, exists, err := n.stack.Instances(ctx, stranger.VolumeID)
	switch {
	case err != nil && !awsconn.IsDenied(err):
		return plan.Stays, err
	case err == nil && !exists:
		return plan.Retired, nil
	case len(instances) > 0, facts.PathOf(stranger.VolumeID) != "", n.stack.IsBeingRead():
		return plan.Coming, nil
	}
	return plan.Stays, nil
}

// learnFromMove goes by the old host: the services need on the new one what they have needed there, and nothing else.
func (n *neighbourhood) learnFromMove(ctx context.Context, l *Leaver, facts plan.Facts, request plan.Request) (err error) {
	if l.staysOnHost() {
		return n.learn(ctx, facts, request)
	}
	for _, companion := range l.move().Companions() {
		if _, isTaken := facts.At(companion.Path); isTaken {
			continue // it has moved already, or its successor has
		}
		fate := plan.Coming
		if !l.facts.Has(companion.VolumeID, companion.Path) {
			if fate, err = n.fateOf(ctx, facts, companion); err != nil {
				return err
			}
		}
		n.strangers = append(n.strangers, plan.Other{Mount: companion, Fate: fate})
	}
	for _, stranger := range n.unknown(facts, request) {
		fate := plan.Retired
		switch {
		case facts.Has(stranger.VolumeID, stranger.Path):
			fate, _ = n.fateOf(ctx, facts, stranger) // which reads nothing for one that is in place
		case l.facts.Systemd == 0: // the old host could not be asked, so AWS has to say what it has
			instances, _, err := n.stack.Instances(ctx, stranger.VolumeID)
			if err != nil {
				return err
			}
			if slices.Contains(instances, l.InstanceID) {
				fate = plan.Coming
			}
		}
		n.strangers = append(n.strangers, plan.Other{Mount: stranger, Fate: fate})
	}
	return nil
}
