package spec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

const maxImportIDLength = 400

// ErrShape is what ParseID returns for an ID with too many or too few parts.
var ErrShape = errors.New("it has none of the accepted forms")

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
		candidates = append(candidates, r.WithImpliedRegion(unsuffixed))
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
	own := input.Text(r.WithImpliedRegion(candidate), "region")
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

// ImportedInputs returns the inputs that a person would write for a state:
// what is required, and what else is needed to name the same join.
func (r *Resource) ImportedInputs(state property.Map, outsideDefaultRegion bool) property.Map {
	inputs := map[string]property.Value{}
	for _, in := range r.Bound {
		value := state.Get(in.Name)
		switch {
		case in.Required,
			in.Name == "region" && outsideDefaultRegion,
			in.Role == Identity && in.Name != "region" && !value.IsNull() && !value.Equals(property.New(0.0)):
			inputs[in.Name] = value
		}
	}
	return property.NewMap(inputs)
}
