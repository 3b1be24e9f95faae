// Package group lets the operations of resources that move together act as one. The engine runs each on its own;
// here they meet, and the last to come does the work for all.
package group

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

type group struct {
	mu       sync.Mutex
	present  int
	meetings map[string]*meeting
	// failed is closed when a member has failed, and culprit is the first that did.
	failed  chan struct{}
	culprit string
}

type meeting struct {
	brought []any
	// changed is closed, and replaced, when a member has left the group.
	changed, over chan struct{}
	begun         bool
}

// A Member is one operation's place in its group. A nil one is alone.
type Member struct {
	*group
	name    string
	hasLeft bool
}

// New returns a group's members, in the order of their resources' names. Each has to Leave in the end.
func New(names ...string) []*Member {
	g := &group{present: len(names), meetings: map[string]*meeting{}, failed: make(chan struct{})}
	members := make([]*Member, len(names))
	for i, name := range names {
		members[i] = &Member{group: g, name: name}
	}
	return members
}

// Fail ends the other members' meetings with an error.
func (m *Member) Fail() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.culprit == "" && !m.hasLeft {
		m.culprit = m.name
		close(m.failed)
	}
}

// Leave lets the others go on without this member.
func (m *Member) Leave() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hasLeft {
		return
	}
	m.hasLeft, m.present = true, m.present-1
	for _, waiting := range m.meetings {
		close(waiting.changed)
		waiting.changed = make(chan struct{})
	}
}

// Meet returns once every member has come to the meeting of that name, and act has run on what they have brought.
// If a member fails first, or ctx ends, act does not run.
func Meet[Brought any](ctx context.Context, m *Member, name string, brought Brought, act func([]Brought)) error {
	if m == nil {
		act([]Brought{brought})
		return nil
	}
	return meet(ctx, m, name, brought, act, m.failed)
}

// Regroup is Meet for the members that have failed. It waits for the others to fail too, or to leave.
func Regroup[Brought any](m *Member, name string, brought Brought, act func([]Brought)) {
	if m == nil {
		act([]Brought{brought})
		return
	}
	_ = meet(context.Background(), m, name, brought, act, nil) // nothing calls it off
}

func meet[Brought any](
	ctx context.Context, m *Member, name string, brought Brought, act func([]Brought), failed <-chan struct{},
) error {
	m.mu.Lock()
	if m.hasLeft {
		m.mu.Unlock()
		return Meet(ctx, nil, name, brought, act)
	}
	if m.meetings[name] == nil {
		m.meetings[name] = &meeting{changed: make(chan struct{}), over: make(chan struct{})}
	}
	at, own := m.meetings[name], &brought
	at.brought = append(at.brought, own)
	for !at.begun {
		err := ctx.Err()
		if failed != nil && m.culprit != "" {
			err = m.behindCulprit()
		}
		switch {
		case err != nil:
			at.brought = slices.DeleteFunc(at.brought, func(other any) bool { return other == any(own) })
			m.mu.Unlock()
			return err
		case len(at.brought) == m.present:
			all := values[Brought](at.brought)
			at.begun, at.brought = true, nil // a member outlives its operation, and must not keep that in memory
			m.mu.Unlock()
			defer close(at.over)
			act(all)
			return nil
		}
		changed := at.changed
		m.mu.Unlock()
		report.Waiting(ctx, "waiting for the attachments that move with it", "")
		select {
		case <-changed:
		case <-at.over:
		case <-failed:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	m.mu.Unlock()
	<-at.over
	return nil
}

func values[Brought any](pointers []any) []Brought {
	all := make([]Brought, len(pointers))
	for i, pointer := range pointers {
		all[i] = *pointer.(*Brought)
	}
	return all
}

func (m *Member) behindCulprit() error {
	return &report.Problem{
		Cause:  fmt.Sprintf("it moves together with %q, which cannot move, so it stays in place", m.culprit),
		Advice: "Fix that, and run this again.",
	}
}
