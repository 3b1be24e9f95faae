package provider

import (
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

func TestOnlyARealChangeIsADiff(t *testing.T) {
	recorded := map[*spec.Resource]fields{
		volumes:       {"region": "us-east-1", "state": "attached", "ebsCardIndex": 0, "deleteOnTermination": true},
		interfaces:    {"region": "us-east-1", "status": "attached", "networkCardIndex": 0, "enaSrdSpecification": fields{"enaSrdEnabled": true, "enaSrdUdpEnabled": true}},
		registrations: {"region": "us-east-1"},
	}
	type diff = map[string]p.DiffKind
	for name, c := range map[string]struct {
		resource      *spec.Resource
		state, inputs fields
		want          diff
	}{
		"settings and a card that are left out": {resource: volumes},
		"another spelling of the device":        {resource: volumes, state: fields{"device": "sdf"}},
		"defaults written out":                  {resource: volumes, inputs: fields{"forceDetachAfterSeconds": 60, "skipDestroy": false, "ebsCardIndex": 0}},
		"an output that was made secret":        {resource: volumes, state: fields{"volumeId": secret(aVolume)}},
		"half of ENA Express":                   {resource: interfaces, inputs: fields{"enaSrdSpecification": fields{"enaSrdEnabled": true}}},
		"the service's ARN":                     {resource: registrations, inputs: fields{"serviceId": anARN}},

		"the same slot by its other name":   {resource: volumes, inputs: fields{"device": "/dev/xvdf"}, want: diff{"device": p.UpdateReplace}},
		"another card":                      {resource: volumes, inputs: fields{"ebsCardIndex": 1}, want: diff{"ebsCardIndex": p.UpdateReplace}},
		"back to the default card":          {resource: interfaces, state: fields{"networkCardIndex": 1}, want: diff{"networkCardIndex": p.UpdateReplace}},
		"an unknown instance":               {resource: interfaces, inputs: fields{"instanceId": unknown}, want: diff{"instanceId": p.UpdateReplace}},
		"an unknown region":                 {resource: volumes, inputs: fields{"region": unknown}, want: diff{"region": p.Update}},
		"an ID that turns secret":           {resource: volumes, inputs: fields{"volumeId": secret(aVolume)}, want: diff{"volumeId": p.Update}},
		"an option that is removed":         {resource: volumes, state: fields{"forceDetach": true}, want: diff{"forceDetach": p.Delete}},
		"a detach that is stuck":            {resource: volumes, state: fields{"state": "busy"}, want: diff{"state": p.Update}},
		"an unfinished operation":           {resource: registrations, state: fields{"pendingOperationId": "op"}, want: diff{"pendingOperationId": p.Update}},
		"an attribute that turns secret":    {resource: registrations, inputs: fields{"attributes": fields{"stage": secret("blue")}}, want: diff{"attributes": p.Update}},
		"the keys of a secret map":          {resource: registrations, inputs: fields{"attributes": secret(fields{"zone": "a"})}, want: diff{"attributes": p.Update}},
		"the keys of a map that was secret": {resource: registrations, state: fields{"attributes": secret(fields{"zone": "a"})}, want: diff{"attributes": p.Update}},
		"attributes by key": {
			resource: registrations, inputs: fields{"attributes": fields{"a.b": "c"}},
			want: diff{"attributes.stage": p.Delete, `attributes["a.b"]`: p.Add},
		},
	} {
		t.Run(name, func(t *testing.T) {
			state, inputs := validInputs[c.resource], validInputs[c.resource]
			for _, layer := range []fields{recorded[c.resource], c.state} {
				for key, v := range layer {
					state = state.Set(key, value(v))
				}
			}
			for key, v := range c.inputs {
				inputs = inputs.Set(key, value(v))
			}
			changes, _ := c.resource.Changes(state, inputs)
			var got diff
			for path, change := range changes {
				if got == nil {
					got = diff{}
				}
				got[path] = change.Kind
			}
			assert.Equal(t, c.want, got)
		})
	}
}
