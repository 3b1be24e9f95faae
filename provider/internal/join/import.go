package join

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

const maxImportIDLength = 400

// ErrShape is what ParseID returns for an ID with too many or too few parts.
var ErrShape = errors.New("it has none of the accepted forms")

// lookUp serves an import or a get: a read with no recorded state.
func (m *middleware) lookUp(ctx context.Context, r *Resource, req p.ReadRequest) (p.ReadResponse, error) {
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
		err = m.perform(ctx, call{resource: r, subject: candidate}, func(ctx context.Context) error {
			state := r.withOptions(candidate, property.Map{})
			resp, err := m.inner.Read(ctx, p.ReadRequest{ID: req.ID, Urn: req.Urn, Properties: state})
			places = append(places, Current(ctx).Connection.Place())
			if resp.ID != "" {
				resp.Inputs = r.importedInputs(resp.Properties, Current(ctx).outsideDefaultRegion)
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
		return found[0], m.deployment.ledger.Put(readsNote+string(req.Urn), r.recordedEnd(found[0].Properties).keys[0])
	default:
		suffix := "@" + input.Text(found[0].Properties, "region")
		return p.ReadResponse{}, &report.Problem{
			Cause: fmt.Sprintf("%q names two %ss, since %s may be a region or a part of the instance ID",
				input.Trim(req.ID), r.Noun, suffix),
			Advice: fmt.Sprintf("Use %q for the one, or %q for the other.", found[0].ID+suffix, found[1].ID),
		}
	}
}

// ParseImportID returns what an import ID can mean. There are two when it ends in
// something that is both a region and valid inside the ID.
func (r *Resource) ParseImportID(typed string) ([]property.Map, error) {
	id := input.Trim(typed)
	if len(id) > maxImportIDLength {
		return nil, fmt.Errorf("the import ID has %d characters, and at most %d are allowed. Use %s",
			len(id), maxImportIDLength, r.ImportForms)
	}
	var candidates []property.Map
	unsuffixed, err := r.ParseID(id)
	if err == nil {
		candidates = append(candidates, r.withImpliedRegion(unsuffixed))
	}
	if at := strings.LastIndexByte(id, '@'); at >= 0 {
		suffixed, suffixErr := r.parseSuffixed(id[:at], id[at+1:])
		if err = suffixErr; err == nil {
			candidates = append(candidates, suffixed)
		}
	}
	if len(candidates) == 0 {
		return nil, &report.Problem{
			Cause:  fmt.Sprintf("%s is not the ID of a %s: %v", input.Show(property.New(id)), r.Noun, err),
			Advice: "Use " + r.ImportForms + ". Any of them may end in @REGION.",
		}
	}
	return candidates, nil
}

func (r *Resource) parseSuffixed(id, suffix string) (property.Map, error) {
	region, err := ParseParts([]string{suffix}, Input{Name: "region", Normalize: input.Region})
	if err != nil {
		return region, err
	}
	candidate, err := r.ParseID(id)
	own := input.Text(r.withImpliedRegion(candidate), "region")
	if own != "" && own != input.Text(region, "region") {
		return candidate, fmt.Errorf("its ARN is in %s, and its suffix says %s", own, input.Text(region, "region"))
	}
	return candidate.Set("region", region.Get("region")), err
}

// ParseParts checks the parts of an import ID as the inputs that they stand for.
func ParseParts(parts []string, table ...Input) (property.Map, error) {
	if len(parts) != len(table) {
		return property.Map{}, ErrShape
	}
	given := map[string]property.Value{}
	fields := make([]input.Field, len(table))
	for i, in := range table {
		fields[i] = input.Field{Name: in.Name, Normalize: in.Normalize}
		if input.Trim(parts[i]) == "" {
			return property.Map{}, fmt.Errorf("its %s is empty", in.Name)
		}
		given[in.Name] = property.New(parts[i])
	}
	normalized, failures := input.NormalizeAll(fields, property.NewMap(given))
	if len(failures) > 0 {
		return property.Map{}, errors.New("its " + failures[0].Reason)
	}
	return normalized, nil
}

// importedInputs returns the inputs that a person would write for a state:
// what is required, and what else is needed to name the same join.
func (r *Resource) importedInputs(state property.Map, outsideDefaultRegion bool) property.Map {
	inputs := map[string]property.Value{}
	for _, in := range r.inputs {
		value := state.Get(in.Name)
		switch {
		case in.Required,
			in.Name == "region" && outsideDefaultRegion,
			in.Role == identity && in.Name != "region" && !value.IsNull() && !value.Equals(property.New(0.0)):
			inputs[in.Name] = value
		}
	}
	return property.NewMap(inputs)
}

// ImportID adds the region to an ID where an import could not do without it.
func (op *Operation) ImportID(id string) string {
	if op.outsideDefaultRegion || input.IsRegion(id[strings.LastIndexByte(id, '@')+1:]) {
		return id + "@" + op.Region
	}
	return id
}
