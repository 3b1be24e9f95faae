package join

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// When a replacement also changes provider, the engine sends the Check to the new provider's process and the Delete to
// the old one's. Only the new one has the new inputs, and the credentials for them. So the old one hands the Delete over.

// protocol is the version of a handover. A process refuses a replacement's Delete that another version hands it.
const protocol = 2

const reachNewProvider = "reach the resource's new provider, which has to detach it"

type handover struct {
	Version int
	URN     resource.URN
	ID      string
	State   struct {
		Values map[string]any
		Secret []string
	}
	Deadline time.Time
}

type receipt struct {
	Taken bool
	Error string
}

// handOver gives a Delete to the process that replaces its join, if another one does.
func (d *deployment) handOver(ctx context.Context, req p.DeleteRequest) (taken bool, err error) {
	if d.isAbandoned(req.Urn) {
		return false, Failure(ctx, reachNewProvider, ledger.ErrEnded)
	}
	question := handover{Version: protocol, URN: req.Urn, ID: req.ID}
	question.Deadline, _ = ctx.Deadline()
	question.State.Values = resource.ToResourcePropertyMap(input.Plain(req.Properties)).Mappable()
	for name, value := range req.Properties.All {
		if value.HasSecrets() {
			question.State.Secret = append(question.State.Secret, name)
		}
	}
	// The other process gets a Ctrl-C too, and its answer says where things stand.
	for answer, err := range ledger.Ask[receipt](context.WithoutCancel(ctx), d.ledger, question) {
		switch {
		case err != nil:
			return false, Failure(ctx, reachNewProvider, err)
		case answer.Error != "":
			return true, errors.New(answer.Error)
		case answer.Taken:
			return true, nil
		}
	}
	return false, nil
}

func (m *middleware) takeOver(asked handover) receipt {
	d := m.deployment
	r, err := m.resource(asked.URN)
	if err != nil {
		return receipt{}
	}
	state := input.MapValues(resource.FromResourcePropertyMap(resource.NewPropertyMapFromMap(asked.State.Values)),
		func(name string, value property.Value) property.Value {
			return value.WithSecret(slices.Contains(asked.State.Secret, name))
		})
	c, replaced := d.replacing(asked.URN, recordedEnd(r, state))
	if !replaced {
		return receipt{}
	}
	if asked.Version != protocol {
		m.moveDelete(c.ID, order.Failed)
		return receipt{Error: "cannot " + notReplacing(r) + ": this update also changes the provider's version. " +
			"Run `pulumi up` with the new version and the old inputs first, and then make this change."}
	}
	ctx, cancel := context.WithDeadline(d.ended, asked.Deadline)
	defer cancel()
	if in, err := m.connect(ctx, state, false); err == nil && inOtherAccount(state, in) != nil {
		return receipt{} // only the old provider's credentials reach it
	}
	if err := m.deleteOld(ctx, &c, p.DeleteRequest{ID: asked.ID, Properties: state}, c.logger); err != nil {
		return receipt{Error: err.Error()}
	}
	return receipt{Taken: true}
}

// abandon fails the steps that an ended process had begun or still owed, so that nothing waits for them, and tells
// this process's unfinished changes why. The caller has the lock.
func (d *deployment) abandon(writer string) {
	var names []string
	for id, c := range d.changes {
		if step := unfinishedStep(&c.Change); step != nil && strings.HasPrefix(id, writer) {
			d.apply(id, func(c *change) { *step, c.Halts, c.abandoned = order.Failed, true, true })
			names = append(names, c.Name)
		}
	}
	for _, c := range d.changes {
		if len(names) > 0 && c.Declared && !c.Remote && unfinishedStep(&c.Change) != nil {
			c.logger.Warningf("%q cannot finish, because its provider's plugin process has ended. "+
				"Run `pulumi up` again to continue.", slices.Min(names))
		}
	}
}

func unfinishedStep(c *order.Change) *order.Stage {
	replacing := c.Plan == order.DeleteFirst && c.Create == order.Queued
	switch {
	case c.Delete == order.Checking, c.Delete == order.Running, replacing && c.Delete == order.Queued:
		return &c.Delete
	case c.Create == order.Running, replacing && c.Delete == order.Done:
		return &c.Create
	}
	return nil
}

// isAbandoned reports whether a process has ended that was changing the resource.
func (d *deployment) isAbandoned(urn resource.URN) (found bool) {
	d.look(func(s order.Snapshot) {
		found = slices.ContainsFunc(s.About(order.Everything), func(c *order.Change) bool {
			return c.Remote && d.changes[c.ID].abandoned && strings.HasSuffix(c.ID, changeNote+string(urn))
		})
	})
	return found
}
