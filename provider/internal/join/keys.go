package join

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
)

// joinKey stands for an effective identity, without giving it away. Other releases compute it too.
func (r *Resource) joinKey(properties property.Map, region string) string {
	parts := []string{r.Noun, region}
	for _, in := range r.inputs {
		if in.Role != identity || in.Name == "region" {
			continue
		}
		switch value := in.effective(properties); {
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

// An end is the join that a resource has, or the one that it is to have. Its order.End holds only digests.
type end struct {
	order.End
	properties property.Map
	region     string
	claims     Claims
	// keys holds its joinKey, and then those of the programs that mean the same and leave out optional inputs.
	keys []string
}

func (r *Resource) endOf(properties property.Map, region string) end {
	e := end{properties: properties, region: region}
	digest := func(text string) string {
		if text == "" {
			return ""
		}
		return ledger.Digest(region + "\n" + text)
	}
	spellings := []property.Map{properties}
	for _, in := range r.inputs {
		if in.Role != identity || in.Required || in.Name == "region" || !in.Default.IsNull() {
			continue
		}
		detail := ""
		if value := in.effective(properties); !value.IsNull() {
			detail = r.joinKey(property.Map{}.Set(in.Name, value), region)
			for _, spelling := range spellings {
				spellings = append(spellings, spelling.Delete(in.Name))
			}
		}
		e.Details = append(e.Details, detail)
	}
	for _, spelling := range spellings {
		e.keys = append(e.keys, r.joinKey(spelling, region))
	}
	e.Join = e.keys[len(e.keys)-1]
	if r.Attachment != nil {
		plain := input.Plain(properties)
		e.claims, e.Keeps = r.Attachment.Claims(plain), plain.Get(r.Attachment.KeepOption).Equals(property.New(true))
		e.Device, e.Host, e.Slot = digest(e.claims.Device), digest(e.claims.Host), digest(e.claims.Slot)
		e.Waives, e.Serves = e.claims.Waives, e.claims.Serves
	}
	return e
}

func (r *Resource) recordedEnd(state property.Map) end {
	return r.endOf(state, input.Text(state, "region"))
}
