package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/cloudmap"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// maxDrainSeconds is longer than the TTL of any service that fails over.
const maxDrainSeconds = 3600

var (
	serviceInput = spec.Input{
		Name: "serviceId", Normalize: input.ServiceID, Regional: true, Canonical: cloudmap.ServiceID,
	}
	registeredInput = spec.Input{Name: "instanceId", Normalize: input.Quoted(input.RegisteredID)}

	registrationSpec = spec.Spec{
		Noun: "instance registration",
		Inputs: []spec.Input{
			serviceInput, registeredInput, regionInput,
			{
				Name: "attributes", Role: spec.Setting, Normalize: input.Attributes, ReplacesAll: true,
				IsPublicKey: cloudmap.IsReserved, OtherNames: []string{"instanceAttributes"},
			},
			{Name: "drainSeconds", Role: spec.Option, Normalize: input.WholeNumber(0, maxDrainSeconds)},
			{Name: "waitForHealthy", Role: spec.Option, Normalize: input.Boolean},
		},
		RegionOf:         serviceRegion,
		CrossCheck:       crossCheckRegistration,
		Progress:         "pendingOperationId",
		Pending:          []string{"pendingWait"},
		HostInput:        "instanceId",
		IDParts:          []string{"serviceId", "instanceId"},
		IDSeparator:      "/",
		ParseID:          parseRegistrationID,
		ImportForms:      "SERVICE/INSTANCE, where SERVICE is the service's ID or its ARN",
		Preflight:        preflightRegistration,
		PreflightIgnores: []string{"instanceId"},
	}
)

func preflightRegistration(ctx context.Context, in spec.Connection, target spec.Target) (report.Findings, error) {
	inputs, attributes := input.Plain(target.Inputs), map[string]string{}
	given := inputs.Get("attributes").AsMap()
	for key := range given.All {
		attributes[key] = input.Text(given, key)
	}
	options := cloudmap.Options{
		WaitForHealthy: inputs.Get("waitForHealthy").Equals(property.New(true)), Drain: drainIn(inputs),
	}
	return in.(*region).registry.Preflight(ctx, input.Text(inputs, "serviceId"), attributes, options)
}

// drainIn returns 0 if the drain is not known.
func drainIn(inputs property.Map) time.Duration {
	if seconds := inputs.Get("drainSeconds"); seconds.IsNumber() {
		return time.Duration(seconds.AsNumber()) * time.Second
	}
	return 0
}

// serviceRegion returns the region of a service that is named by its ARN.
func serviceRegion(properties property.Map) string {
	parsed, _ := arn.Parse(input.Text(properties, "serviceId"))
	return parsed.Region
}

func crossCheckRegistration(inputs property.Map, region string) *p.CheckFailure {
	own := serviceRegion(inputs)
	if own == "" || region == "" || own == region {
		return nil
	}
	return &p.CheckFailure{
		Property: "serviceId",
		Reason: fmt.Sprintf("serviceId is the ARN of a service in %s, but the resource's region is %s; "+
			"set region to %[1]s", own, region),
	}
}

// parseRegistrationID cuts after the service, since an ARN and an instance ID can both hold slashes.
func parseRegistrationID(id string) (property.Map, error) {
	if !arn.IsARN(id) {
		return spec.ParseParts(strings.SplitN(id, "/", 2), serviceInput, registeredInput)
	}
	parts := strings.SplitN(id, "/", 3)
	if len(parts) < 3 {
		return property.Map{}, spec.ErrShape
	}
	return spec.ParseParts([]string{parts[0] + "/" + parts[1], parts[2]}, serviceInput, registeredInput)
}
