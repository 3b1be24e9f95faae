package spec

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
)

// key stands for an effective identity, without giving it away. Other releases compute it too.
func (r *Resource) key(properties property.Map, region string) string {
	parts := []string{r.Noun, region}
	for _, in := range r.Bound {
		if in.Role != Identity || in.Name == "region" {
			continue
		}
		switch value := in.Effective(properties); {
		case value.IsString():
			parts = append(parts, value.AsString())
		case value.IsNumber():
			parts = append(parts, fmt.Sprint(value.AsNumber()))
		case value.IsComputed():
			parts = append(parts, "unknown")
		default:
			parts = append(parts, "any")
		}
	}
	return ledger.Digest(strings.Join(parts, "\n"))
}

// Keys returns the key of a join, and then those of the programs that mean the same and leave out optional inputs.
// The last leaves out all of them. Details stands for each optional input, and is empty for one that is left out.
func (r *Resource) Keys(properties property.Map, region string) (keys, details []string) {
	spellings := []property.Map{properties}
	for _, in := range r.Bound {
		if in.Role != Identity || in.Required || in.Name == "region" || !in.Default.IsNull() {
			continue
		}
		detail := ""
		if value := in.Effective(properties); !value.IsNull() {
			detail = r.key(property.Map{}.Set(in.Name, value), region)
			for _, spelling := range spellings {
				spellings = append(spellings, spelling.Delete(in.Name))
			}
		}
		details = append(details, detail)
	}
	for _, spelling := range spellings {
		keys = append(keys, r.key(spelling, region))
	}
	return keys, details
}
