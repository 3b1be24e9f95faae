package attachment

import (
	"cmp"
	"context"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/group"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// sharedRead is well within the time that an attach takes.
const sharedRead = 2 * time.Second

// Arrive runs one device's step after its attach. On an instance that is not running it warns, and puts the step off.
func (g Guests) Arrive(ctx context.Context, arriver guest.Arriver) guest.Result {
	instance, err := g.AtRest(ctx, arriver.InstanceID)
	switch {
	case err != nil:
		arriver.Err = err
	case !instances.IsRunning(instance):
		report.Warn(ctx, "%s did not run for %s, because instance %s is %s. It stays pending: "+
			"start the instance and run `pulumi up`.",
			arriver.Arrival, arriver.ID, arriver.InstanceID, cmp.Or(instances.State(instance), "gone"))
		arriver.IsPutOff = true
	default:
		arriver.Context = ctx
		g.Scripts.Arrive([]*guest.Arriver{&arriver})
	}
	return arriver.Result
}

// An Entry is the step of a device that arrives with its group. It can be sent while AWS is still attaching: it waits in
// the guest for the devices, which spares the outage the news of the attach and the script's delivery.
type Entry struct {
	arriver         guest.Arriver
	attached, ended chan struct{}
	cancel, show    func()
	sent            bool
}

// Enter begins the step, once gather has returned the device's place in its group. It sends nothing unless the instance
// is running, and this run is not about to start it.
func (g Guests) Enter(ctx context.Context, arriver guest.Arriver, gather func(context.Context) (*group.Member, error)) *Entry {
	e := &Entry{arriver: arriver, attached: make(chan struct{}), ended: make(chan struct{})}
	ctx, e.show = report.Behind(ctx)
	ctx, e.cancel = context.WithCancel(ctx)
	e.arriver.Context, e.arriver.Attached = ctx, e.attached
	go func() {
		defer close(e.ended)
		// If any of this fails, Arrive has its turn.
		instance := g.Instances.Latest(arriver.InstanceID)
		if instance == nil { // it has waited for AWS's rate limit, as have others with which it can share the read
			instance, _ = g.Instances.Read(ctx, arriver.InstanceID, sharedRead)
		}
		member, err := gather(ctx)
		defer member.Leave()
		if err == nil && instances.IsRunning(instance) {
			_ = group.Meet(ctx, member, "arrive", e, func(all []*Entry) { g.enterTogether(ctx, all) })
		}
	}()
	return e
}

func (g Guests) enterTogether(ctx context.Context, all []*Entry) {
	_, _ = g.Instances.InGuestUnlessRestartDue(ctx, all[0].arriver.InstanceID, func(context.Context) error {
		var arrivers []*guest.Arriver
		for _, e := range all {
			e.sent, arrivers = true, append(arrivers, &e.arriver)
		}
		g.Scripts.Arrive(arrivers)
		return nil
	})
}

// Await is for an attach that has finished. It returns the step's result, if it was sent.
func (e *Entry) Await() (_ guest.Result, sent bool) {
	close(e.attached)
	e.show()
	<-e.ended
	return e.arriver.Result, e.sent
}

// End takes back a step that is still under way.
func (e *Entry) End() {
	e.cancel()
	<-e.ended
}
