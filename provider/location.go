package provider

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// Location is where a resource lives. Every state records it, so that "not
// found" is believed only there.
type Location struct {
	Region    string `pulumi:"region"`
	AccountID string `pulumi:"accountId"`
}

// Annotate describes the outputs.
func (l *Location) Annotate(a infer.Annotator) {
	a.Describe(&l.Region, "The AWS region that the resource is in.")
	a.Describe(&l.AccountID, "The AWS account that manages the resource. Empty if `skipRequestingAccountId` is set.")
}

func (op *operation) location() Location { return Location{op.Region, op.AccountID} }

// RegionArg is the optional region of a resource.
type RegionArg struct {
	Region *string `pulumi:"region,optional" provider:"replaceOnChanges"`
}

// Annotate describes the input.
func (r *RegionArg) Annotate(a infer.Annotator) {
	a.Describe(&r.Region, "The AWS region. Defaults to the provider's. "+
		"Naming the region that the resource is already in changes nothing.")
}

var regionInput = spec.Input{Name: "region", Normalize: input.Region}

// SearchRegion is the optional region of a function.
type SearchRegion struct {
	Region *string `pulumi:"region,optional"`
}

// Annotate describes the argument.
func (s *SearchRegion) Annotate(a infer.Annotator) {
	a.Describe(&s.Region, "The AWS region to search. Defaults to the provider's.")
}
