package join

import (
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ledger"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/join/order"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// An end is the join that a resource has, or the one that it is to have. Its order.End holds only digests.
type end struct {
	order.End
	properties property.Map
	region     string
	claims     spec.Claims
	keys       []string
}

func endOf(r *spec.Resource, properties property.Map, region string) end {
	e := end{properties: properties, region: region}
	digest := func(text string) string {
		if text == "" {
			return ""
		}
		return ledger.Digest(region + "\n" + text)
	}
	e.keys, e.Details = r.Keys(properties, region)
	e.Join = e.keys[len(e.keys)-1]
	if r.Attachment != nil {
		plain := input.Plain(properties)
		e.claims, e.Keeps = r.Attachment.Claims(plain), plain.Get(r.Attachment.KeepOption).Equals(property.New(true))
		e.Device, e.Host, e.Slot = digest(e.claims.Device), digest(e.claims.Host), digest(e.claims.Slot)
		e.Waives, e.Serves, e.Mounts, e.Place = e.claims.Waives, e.claims.Serves, e.claims.Mounts, digest(e.claims.Place)
		for _, service := range e.claims.Services {
			if service != order.AnyService {
				service = ledger.Digest(service) // a service is the same in every region
			}
			e.Services = append(e.Services, service)
		}
	}
	return e
}

func recordedEnd(r *spec.Resource, state property.Map) end {
	return endOf(r, state, input.Text(state, "region"))
}
