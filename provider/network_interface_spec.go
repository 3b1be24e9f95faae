package provider

import (
	"context"
	"errors"
	"math/bits"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/eni"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

const maxQueueCount = 1024

var (
	interfaceInput = spec.Input{Name: "networkInterfaceId", Normalize: input.InterfaceID, Regional: true}
	cardInput      = spec.Input{Name: "networkCardIndex", Normalize: slotNumber}
	indexInput     = spec.Input{Name: "deviceIndex", Normalize: slotNumber}

	interfaceSpec = spec.Spec{
		Noun: "network interface attachment",
		Inputs: []spec.Input{
			interfaceInput, instanceInput, cardInput, indexInput, regionInput,
			deleteOnTerminationInput,
			{Name: "enaSrdSpecification", Role: spec.Setting, Normalize: input.Object([]input.Field{
				{Name: "enaSrdEnabled", Normalize: input.Boolean},
				{Name: "enaSrdUdpEnabled", Normalize: input.Boolean, OtherNames: []string{"enaSrdUdpSpecification"}},
			})},
			{Name: "enaQueueCount", Role: spec.Setting, Normalize: queueCount},
			{Name: "forceDetach", Role: spec.Option, Normalize: input.Boolean},
			graceInput, commandBeforeInput, commandAfterInput,
		},
		CrossCheck:    crossCheckInterface,
		Progress:      "status",
		CompleteValue: attachment.Attached,
		Pending:       []string{"commandPending"},
		HostInput:     instanceInput.Name,
		IDParts:       []string{"networkInterfaceId", "instanceId", "networkCardIndex", "deviceIndex"},
		IDSeparator:   ":",
		ParseID:       parseInterfaceID,
		ImportForms:   "INTERFACE:INSTANCE:CARD:INDEX, an attachment ID (eni-attach-...), or an interface ID",
		Preflight: func(ctx context.Context, in spec.Connection, target spec.Target) (report.Findings, error) {
			return in.(*region).interfaces.Preflight(ctx, targetOf(target, interfaceJoin),
				interfaceOf(target.Inputs).usesGuest())
		},
		Attachment: &spec.Attachment{
			Claims: interfaceClaims,
			Rehearse: func(ctx context.Context, in spec.Connection, old, next property.Map) []error {
				r := in.(*region)
				return r.rehearse(ctx, moveOf(old, next), func() error {
					return r.interfaces.Rehearse(ctx, interfaceJoin(next))
				})
			},
			Locate: func(ctx context.Context, in spec.Connection, state property.Map) (report.Whereabouts, error) {
				return in.(*region).interfaces.Locate(ctx, interfaceJoin(state))
			},
			Drill:       drillInterface,
			Costs:       standbyCosts,
			AfterChange: restartAfterLastChange,
		},
	}
)

func queueCount(value property.Value) (property.Value, error) {
	count, err := input.WholeNumber(1, maxQueueCount)(value)
	if err == nil && bits.OnesCount(uint(count.AsNumber())) != 1 {
		err = errors.New("is " + input.Show(value) + ", but has to be a power of two, such as 4, 8 or 16")
	}
	return count, err
}

func crossCheckInterface(inputs property.Map, _ string) *p.CheckFailure {
	if zero := property.New(0.0); inputs.Get("deviceIndex").Equals(zero) &&
		inputs.Get("networkCardIndex").Equals(zero) {
		return &p.CheckFailure{
			Property: "deviceIndex",
			Reason: "deviceIndex is 0, which on network card 0 belongs to the instance's primary interface; " +
				"use 1 or higher",
		}
	}
	if express := inputs.Get("enaSrdSpecification"); express.IsMap() &&
		express.AsMap().Get("enaSrdUdpEnabled").Equals(property.New(true)) &&
		express.AsMap().Get("enaSrdEnabled").Equals(property.New(false)) {
		return &p.CheckFailure{
			Property: "enaSrdSpecification",
			Reason: "enaSrdSpecification has enaSrdUdpEnabled, which needs enaSrdEnabled; set both to true, " +
				"or both to false",
		}
	}
	return nil
}

func parseInterfaceID(id string) (property.Map, error) {
	switch {
	case strings.Contains(id, ":"):
		return spec.ParseParts(strings.Split(id, ":"), interfaceInput, instanceInput, cardInput, indexInput)
	case strings.HasPrefix(strings.ToLower(id), "eni-attach-"):
		return spec.ParseParts([]string{id}, spec.Input{Name: "attachmentId", Normalize: input.AttachmentID})
	default:
		return spec.ParseParts([]string{id}, interfaceInput)
	}
}

func interfaceOf(properties property.Map) NetworkInterfaceAttachmentProperties {
	n, _ := input.Decode[NetworkInterfaceAttachmentProperties](properties) // Check has seen to the types
	return n
}

func interfaceJoin(properties property.Map) eni.Join { return interfaceOf(properties).join() }

func interfaceClaims(properties property.Map) spec.Claims {
	j := interfaceJoin(properties)
	claims := spec.Claims{Device: claim("interface", j.InterfaceID), Host: j.InstanceID}
	claims.Serves = hasGuestStep(properties)
	claims.Waives = !properties.Get("forceDetach").Equals(property.New(false))
	if !properties.Get("deviceIndex").IsComputed() && !properties.Get("networkCardIndex").IsComputed() {
		claims.Slot = claim(j.Slot(), "of instance", j.InstanceID)
	}
	return claims
}
