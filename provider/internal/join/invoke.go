package join

import (
	"context"
	"fmt"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

func (m *middleware) invoke(ctx context.Context, req p.InvokeRequest) (resp p.InvokeResponse, err error) {
	function := m.Functions[req.Token]
	if function == nil {
		return resp, fmt.Errorf("%s has no function %q", m.Name, req.Token)
	}
	args, failures := input.NormalizeAll(function.Filters(req.Args), req.Args)
	if len(failures) > 0 {
		return p.InvokeResponse{Failures: failures}, nil
	}
	if args.Get("region").IsNull() {
		args = function.WithImpliedRegion(args)
	}
	err = m.perform(ctx, &call{resource: function, subject: args}, func(ctx context.Context) (err error) {
		resp, err = m.inner.Invoke(ctx, p.InvokeRequest{Token: req.Token, Args: input.Plain(args)})
		return err
	})
	if property.New(args).HasSecrets() {
		resp.Return = input.MapValues(resp.Return, func(_ string, value property.Value) property.Value {
			return value.WithSecret(true)
		})
	}
	return resp, err
}
