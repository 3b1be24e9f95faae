package provider

import (
	"context"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/awsattach/pulumi-awsattach/provider/internal/join"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// GetInstanceRegistrations lists a service's instances.
type GetInstanceRegistrations struct{}

var findRegistrationsSpec = spec.Spec{Inputs: []spec.Input{serviceInput, regionInput}, RegionOf: serviceRegion}

// Annotate describes the function.
func (f *GetInstanceRegistrations) Annotate(a infer.Annotator) {
	a.Describe(f, "Lists the instances that are registered in a Cloud Map service.")
}

// GetInstanceRegistrationsArgs name the service.
type GetInstanceRegistrationsArgs struct {
	ServiceID string `pulumi:"serviceId"`
	SearchRegion
}

// Annotate describes the argument.
func (g *GetInstanceRegistrationsArgs) Annotate(a infer.Annotator) {
	a.Describe(&g.ServiceID, serviceDescription)
}

// GetInstanceRegistrationsResult holds the matches.
type GetInstanceRegistrationsResult struct {
	Registrations []InstanceRegistrationSummary `pulumi:"registrations"`
}

// Annotate describes the result.
func (g *GetInstanceRegistrationsResult) Annotate(a infer.Annotator) {
	a.Describe(&g.Registrations, "Every registration, ordered by instance ID.")
}

// InstanceRegistrationSummary is one match.
type InstanceRegistrationSummary struct {
	ImportID   string            `pulumi:"importId"`
	ServiceID  string            `pulumi:"serviceId"`
	InstanceID string            `pulumi:"instanceId"`
	Attributes map[string]string `pulumi:"attributes"`
}

// Annotate describes a match.
func (s *InstanceRegistrationSummary) Annotate(a infer.Annotator) {
	a.Describe(s, "An instance in a Cloud Map service, as AWS has it.")
	a.Describe(&s.ImportID, importIDDescription)
	a.Describe(&s.ServiceID, "The ID or ARN of the service, as it was asked for.")
	a.Describe(&s.InstanceID, "The instance's name in the service.")
	a.Describe(&s.Attributes, "The instance's attributes, without the address that AWS adds for `AWS_EC2_INSTANCE_ID`.")
}

// Invoke lists the matches.
func (*GetInstanceRegistrations) Invoke(
	ctx context.Context, req infer.FunctionRequest[GetInstanceRegistrationsArgs],
) (resp infer.FunctionResponse[GetInstanceRegistrationsResult], _ error) {
	op := current(ctx)
	found, err := op.registry.List(ctx, req.Input.ServiceID)
	resp.Output.Registrations = make([]InstanceRegistrationSummary, len(found))
	for i, live := range found {
		resp.Output.Registrations[i] = InstanceRegistrationSummary{
			// an ARN stays, since a shared service needs it
			ImportID:  op.ImportID(live.Service + "/" + live.InstanceID),
			ServiceID: live.Service, InstanceID: live.InstanceID, Attributes: live.Attributes,
		}
	}
	return resp, join.Failure(ctx, "list the instances of service "+req.Input.ServiceID, err)
}
