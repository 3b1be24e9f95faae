// Command sdkgen writes schema.json and the Go, Node.js and Python SDKs.
//
//	sdkgen PLUGIN CHECKOUT
//
// The schema is the plugin's own, with usage examples cut from examples/. The
// SDKs come from Pulumi's code generators, called as a library so that no
// language host is needed. They are pinned to an older release than the CLI:
// newer ones write code that needs a @pulumi/pulumi that has dropped Node.js 20.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// tool is named in the header of every generated file.
const tool = "sdkgen"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: sdkgen PLUGIN CHECKOUT")
	}
	if err := generate(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal("sdkgen: ", err)
	}
}

func generate(ctx context.Context, plugin, root string) error {
	spec, err := pluginSchema(ctx, plugin)
	if err != nil {
		return fmt.Errorf("reading the plugin's schema: %w", err)
	}
	if err := addUsage(spec, os.DirFS(filepath.Join(root, "examples"))); err != nil {
		return err
	}
	text, err := indentJSON(spec)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(root, "schema.json"), text, 0o644); err != nil {
		return err
	}

	for language, write := range map[string]func(*schema.Package, string) error{
		"Go": writeGoSDK, "Node.js": writeNodeSDK, "Python": writePythonSDK,
	} {
		// Each gets its own package, since a generator renames the enums in it.
		pkg, err := bind(spec)
		if err != nil {
			return err
		}
		if err := write(pkg, root); err != nil {
			return fmt.Errorf("generating the %s SDK: %w", language, err)
		}
	}
	return nil
}

// bind validates a schema as `pulumi package add` does, with warnings as errors.
func bind(spec schema.PackageSpec) (*schema.Package, error) {
	pkg, diagnostics, err := schema.BindSpec(spec, nil, schema.ValidationOptions{})
	if err != nil {
		return nil, err
	}
	if len(diagnostics) > 0 {
		return nil, fmt.Errorf("the schema does not bind cleanly: %w", diagnostics)
	}
	return pkg, nil
}

func indentJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}
