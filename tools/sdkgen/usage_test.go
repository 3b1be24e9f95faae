package main

import (
	"testing"
	"testing/fstest"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var twoResourcePrograms = fstest.MapFS{
	"typescript/index.ts": {Data: []byte("import\n\nnew awsattach.Disk()\n\nnew awsattach.Card()\n")},
	"python/__main__.py":  {Data: []byte("import\n\nawsattach.Disk()\n\nawsattach.Card()\n")},
	"go/program.go":       {Data: []byte("awsattach.NewDisk()\n\nawsattach.NewCard()\n\nreturn\n")},
	"yaml/Pulumi.yaml":    {Data: []byte("type: awsattach:index:Disk\n\ntype: awsattach:index:Card\n")},
}

func schemaWith(token, description string) schema.PackageSpec {
	return schema.PackageSpec{Resources: map[string]schema.ResourceSpec{
		token: {ObjectTypeSpec: schema.ObjectTypeSpec{Description: description}},
	}}
}

func TestUsageShowsOneResourceBeforeTheImportSection(t *testing.T) {
	spec := schemaWith("awsattach:index:Disk", "A disk.\n\n## Import\n\nBy ID.")
	require.NoError(t, addUsage(spec, twoResourcePrograms))

	assert.Equal(t, "A disk.\n\n{{% examples %}}\n## Example Usage\n{{% example %}}\n"+
		"\n```typescript\nimport\n\nnew awsattach.Disk()\n```\n"+
		"\n```python\nimport\n\nawsattach.Disk()\n```\n"+
		"\n```go\nawsattach.NewDisk()\n\nreturn\n```\n"+
		"\n```yaml\ntype: awsattach:index:Disk\n```\n"+
		"{{% /example %}}\n{{% /examples %}}\n\n## Import\n\nBy ID.",
		spec.Resources["awsattach:index:Disk"].Description)
}

func TestUsageKeepsWhatAResourceDependsOn(t *testing.T) {
	for i, program := range []string{
		"disk = new awsattach.Disk()\n\nnew awsattach.Card({ dependsOn: disk })",
		"disk = awsattach.Disk()\n\nawsattach.Card(depends_on=disk)",
	} {
		code, found := examples[i].only("Card", program)
		assert.True(t, found)
		assert.Equal(t, program, code)
	}
}

func TestUsageRefusesAResourceThatNoExampleDeclares(t *testing.T) {
	err := addUsage(schemaWith("awsattach:index:Cable", "A cable."), twoResourcePrograms)
	assert.EqualError(t, err, "examples/typescript/index.ts declares no Cable")
}
