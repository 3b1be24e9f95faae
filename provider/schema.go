package provider

import (
	"context"
	"encoding/json"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// namingFileSystems gives the SDKs constants for mount.fileSystem. It stays a union with string, which infer cannot
// express, since a plain "xfs" would no longer compile against an enum.
func namingFileSystems(inner p.Provider) p.Provider {
	const token = Name + ":index:FileSystem"
	outer := inner
	outer.GetSchema = func(ctx context.Context, req p.GetSchemaRequest) (resp p.GetSchemaResponse, err error) {
		var spec schema.PackageSpec
		if resp, err = inner.GetSchema(ctx, req); err == nil {
			err = json.Unmarshal([]byte(resp.Schema), &spec)
		}
		if err != nil {
			return resp, err
		}
		spec.Types[token] = schema.ComplexTypeSpec{
			ObjectTypeSpec: schema.ObjectTypeSpec{Type: "string", Description: "What `mount` can make on a blank volume."},
			Enum:           []schema.EnumValueSpec{{Value: "ext4"}, {Value: "xfs"}},
		}
		fields := spec.Types[Name+":index:VolumeMount"].Properties
		field := fields["fileSystem"]
		field.OneOf = []schema.TypeSpec{{Type: "string"}, {Ref: "#/types/" + token}}
		fields["fileSystem"] = field
		text, err := json.Marshal(spec)
		return p.GetSchemaResponse{Schema: string(text)}, err
	}
	return outer
}
