package provider

import (
	"context"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/middleware/cancel"
)

type untimedKey struct{}

// cancellable ends each call at its timeout and at Ctrl-C. Once a timeout has ended a
// context, a Ctrl-C no longer shows in it, so each step carries a second one for withoutDeadline.
func cancellable(inner p.Provider) p.Provider {
	timed := cancel.Wrap(inner)
	interrupted, interrupt := context.WithCancel(context.Background())
	outer := timed
	outer.Cancel = func(ctx context.Context) error {
		interrupt()
		return timed.Cancel(ctx)
	}
	untimed := func(ctx context.Context) (_ context.Context, done func()) {
		ctx, end := context.WithCancel(ctx)
		stop := context.AfterFunc(interrupted, end)
		return context.WithValue(ctx, untimedKey{}, ctx), func() { stop(); end() }
	}
	outer.Create = func(ctx context.Context, req p.CreateRequest) (p.CreateResponse, error) {
		ctx, done := untimed(ctx)
		defer done()
		return timed.Create(ctx, req)
	}
	outer.Update = func(ctx context.Context, req p.UpdateRequest) (p.UpdateResponse, error) {
		ctx, done := untimed(ctx)
		defer done()
		return timed.Update(ctx, req)
	}
	outer.Delete = func(ctx context.Context, req p.DeleteRequest) error {
		ctx, done := untimed(ctx)
		defer done()
		return timed.Delete(ctx, req)
	}
	return outer
}

// withoutDeadline returns a step's context for a wait that is no part of its timeout.
func withoutDeadline(ctx context.Context) (_ context.Context, done func() bool) {
	untimed, end := context.WithCancel(context.WithoutCancel(ctx))
	return untimed, context.AfterFunc(ctx.Value(untimedKey{}).(context.Context), end)
}
