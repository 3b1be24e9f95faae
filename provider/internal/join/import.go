package join

import (
	"context"
	"fmt"
	"slices"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// lookUp serves an import or a get: a read with no recorded state.
func (m *middleware) lookUp(ctx context.Context, r *spec.Resource, req p.ReadRequest) (p.ReadResponse, error) {
	candidates, err := r.ParseImportID(req.ID)
	if err != nil {
		return p.ReadResponse{}, err
	}
	named, err := input.Region.Apply(req.Properties.Get("region"))
	if err != nil {
		return p.ReadResponse{}, fmt.Errorf("region %w", err)
	}

	var found []p.ReadResponse
	var places []string
	for _, candidate := range candidates {
		if input.Text(candidate, "region") == "" {
			candidate = input.Set(candidate, "region", input.PlainValue(named))
		}
		region, err := m.regionOf(candidate)
		if err != nil && len(candidates) > 1 || len(found) > 0 && region != input.Text(found[0].Properties, "region") {
			continue // a regional ID is in one region only
		}
		err = m.perform(ctx, &call{resource: r, subject: candidate}, func(ctx context.Context) error {
			state := r.WithOptions(candidate, property.Map{})
			resp, err := m.inner.Read(ctx, p.ReadRequest{ID: req.ID, Urn: req.Urn, Properties: state})
			places = append(places, Current(ctx).Connection.Place())
			if resp.ID != "" {
				resp.Inputs = r.ImportedInputs(resp.Properties, Current(ctx).outsideDefaultRegion)
				found = append(found, resp)
			}
			return err
		})
		if err != nil {
			return p.ReadResponse{}, err
		}
	}

	switch len(found) {
	case 0:
		return p.ReadResponse{}, &report.Problem{
			Cause: fmt.Sprintf("no %s %q was found in %s",
				r.Noun, input.Trim(req.ID), strings.Join(slices.Compact(places), " or ")),
			Advice: "Check the ID and the credentials. For another region, add @REGION to the ID.",
		}
	case 1:
		return found[0], m.deployment.ledger.Put(readsNote+string(req.Urn), recordedEnd(r, found[0].Properties).keys[0])
	default:
		suffix := "@" + input.Text(found[0].Properties, "region")
		return p.ReadResponse{}, &report.Problem{
			Cause: fmt.Sprintf("%q names two %ss, since %s may be a region or a part of the instance ID",
				input.Trim(req.ID), r.Noun, suffix),
			Advice: fmt.Sprintf("Use %q for the one, or %q for the other.", found[0].ID+suffix, found[1].ID),
		}
	}
}

// ImportID adds the region to an ID where an import could not do without it.
func (op *Operation) ImportID(id string) string {
	if op.outsideDefaultRegion || input.IsRegion(id[strings.LastIndexByte(id, '@')+1:]) {
		return id + "@" + op.Region
	}
	return id
}
