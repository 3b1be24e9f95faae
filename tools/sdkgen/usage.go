package main

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// An example is a program under examples/ that the tests compile and run. Each
// resource in it is one paragraph: a run of lines with no blank line.
type example struct {
	language string
	file     string
	// marker, followed by a resource's type name, is found in that resource's paragraph.
	marker string
}

var examples = []example{
	{"typescript", "typescript/index.ts", "new awsattach."},
	{"python", "python/__main__.py", "awsattach."},
	{"go", "go/program.go", "awsattach.New"},
	{"yaml", "yaml/Pulumi.yaml", "type: awsattach:index:"},
}

var dependsOn = regexp.MustCompile(`(?i)depends_?on`)

// addUsage puts the examples in each resource's description, in the markup
// from which each SDK and the Registry pick their own language.
func addUsage(spec schema.PackageSpec, programs fs.FS) error {
	for token, resource := range spec.Resources {
		typeName := token[strings.LastIndex(token, ":")+1:]
		var usage strings.Builder
		usage.WriteString("{{% examples %}}\n## Example Usage\n{{% example %}}\n")
		for _, example := range examples {
			program, err := fs.ReadFile(programs, example.file)
			if err != nil {
				return err
			}
			code, found := example.only(typeName, string(program))
			if !found {
				return fmt.Errorf("examples/%s declares no %s", example.file, typeName)
			}
			fmt.Fprintf(&usage, "\n```%s\n%s\n```\n", example.language, code)
		}
		usage.WriteString("{{% /example %}}\n{{% /examples %}}\n")

		// By the Registry's convention, examples come before the import section.
		introduction, imports, hasImports := strings.Cut(resource.Description, "\n## Import")
		resource.Description = strings.TrimSpace(introduction) + "\n\n" + usage.String()
		if hasImports {
			resource.Description += "\n## Import" + imports
		}
		spec.Resources[token] = resource
	}
	return nil
}

// only returns the program without the paragraphs of other resources, unless the wanted one depends on them.
func (e example) only(typeName, program string) (code string, found bool) {
	var kept []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(program), "\n\n") {
		wanted := strings.Contains(paragraph, e.marker+typeName)
		if wanted && dependsOn.MatchString(paragraph) {
			return strings.TrimSpace(program), true
		}
		if wanted || !strings.Contains(paragraph, e.marker) {
			kept = append(kept, paragraph)
		}
		found = found || wanted
	}
	return strings.Join(kept, "\n\n"), found
}
