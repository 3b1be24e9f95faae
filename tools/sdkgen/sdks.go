package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func writeGoSDK(pkg *schema.Package, root string) error {
	files, err := gogen.GeneratePackage(tool, pkg, nil)
	if err != nil {
		return err
	}
	return replaceSDK(root, "go", files, "go.mod", "go.sum")
}

func writeNodeSDK(pkg *schema.Package, root string) error {
	files, err := nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
	if err != nil {
		return err
	}
	if files["package.json"], err = packable(files["package.json"]); err != nil {
		return err
	}
	return replaceSDK(root, "nodejs", files, "node_modules")
}

func writePythonSDK(pkg *schema.Package, root string) error {
	files, err := python.GeneratePackage(tool, pkg, nil, nil)
	if err != nil {
		return err
	}
	// The manifest names a README beside it, where the generator writes none.
	files["README.md"] = []byte(pkg.Description + "\n")
	return replaceSDK(root, "python", files)
}

// packable lets npm link and pack the SDK where it lies. As generated, the
// manifest works only when copied in among the compiled files.
func packable(generated []byte) ([]byte, error) {
	var manifest map[string]any
	if err := json.Unmarshal(generated, &manifest); err != nil {
		return nil, err
	}
	manifest["main"] = "bin/index.js"
	manifest["types"] = "bin/index.d.ts"
	manifest["files"] = []string{"bin"}
	manifest["devDependencies"] = map[string]string{"@types/node": "^20", "typescript": "^5.9.3"}
	manifest["scripts"] = map[string]string{
		// The compiled code reads its version from a package.json beside it.
		"build":   `tsc && node -e "fs.copyFileSync('package.json', 'bin/package.json')"`,
		"prepare": "npm run build",
	}
	return indentJSON(manifest)
}

// replaceSDK makes sdk/language hold files, the licence, the entries named in
// keep, and nothing else.
func replaceSDK(root, language string, files map[string][]byte, keep ...string) (err error) {
	if files["LICENSE"], err = os.ReadFile(filepath.Join(root, "LICENSE")); err != nil {
		return err
	}
	dir := filepath.Join(root, "sdk", language)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if slices.Contains(keep, entry.Name()) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
