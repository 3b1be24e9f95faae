package release

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// The Pulumi Registry copies these two pages, and nothing that they link to.
const (
	overviewPage     = "docs/_index.md"
	installationPage = "docs/installation-configuration.md"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```.*?^```")
	// An inline link or image, a link definition, or an HTML attribute.
	linkTarget = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]:\s*|(?:href|src)=")([^\s)"]+)`)
	ownVersion = regexp.MustCompile(`(?:awsattach(?:@| |-v?|-pulumi-)|/download/v|version = ")(\d+\.\d+\.\d+)`)
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	root, err := harness.Root()
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(content)
}

type packageSchema struct {
	DisplayName, Repository, Version string
	Config                           struct{ Variables map[string]any }
}

func readSchema(t *testing.T) (schema packageSchema) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(readFile(t, "schema.json")), &schema))
	return schema
}

func TestTheRegistryPagesStandAlone(t *testing.T) {
	schema := readSchema(t)
	for _, path := range []string{overviewPage, installationPage} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			page := readFile(t, path)
			parts := strings.SplitN(page, "---\n", 3)
			require.True(t, len(parts) == 3 && parts[0] == "", "a page starts with its front matter")
			var front map[string]string
			require.NoError(t, yaml.Unmarshal([]byte(parts[1]), &front))
			assert.Contains(t, front["title"], schema.DisplayName)
			assert.Contains(t, front["meta_desc"], schema.DisplayName)
			assert.Equal(t, "package", front["layout"])

			prose := codeBlock.ReplaceAllString(parts[2], "")
			assert.NotRegexp(t, `(?m)^# `, prose, "the title is the only first-level heading")
			links := linkTarget.FindAllStringSubmatch(prose, -1)
			require.NotEmpty(t, links)
			for _, link := range links {
				assert.Regexp(t, `^(https://|#)`, link[1])
				if file, ours := strings.CutPrefix(link[1], schema.Repository+"/blob/main/"); ours {
					file, _, _ = strings.Cut(file, "#")
					assert.FileExists(t, filepath.Join("..", "..", file))
				}
			}
			for _, version := range ownVersion.FindAllStringSubmatch(page, -1) {
				assert.Equal(t, schema.Version, version[1], version[0])
			}
		})
	}
}

func TestTheOverviewHasTheRegistrysSectionsAndATabForEveryLanguage(t *testing.T) {
	page := readFile(t, overviewPage)
	assert.Equal(t, []string{"## Installation", "## Example Usage", "## Configuration"},
		regexp.MustCompile(`(?m)^## .*`).FindAllString(page, 3))

	choosers := regexp.MustCompile(`(?s)\{\{< chooser language "(.*?)" >\}\}(.*?)\{\{< /chooser >\}\}`).
		FindAllStringSubmatch(page, -1)
	require.Len(t, choosers, 2)
	assert.Equal(t, "typescript,python,go,csharp,java,yaml,hcl", choosers[0][1])
	tab := regexp.MustCompile(`(?s)\{\{% choosable language (\w+) %\}\}.*?\{\{% /choosable %\}\}`)
	for _, chooser := range choosers {
		var languages []string
		for _, match := range tab.FindAllStringSubmatch(chooser[2], -1) {
			languages = append(languages, match[1])
		}
		assert.Equal(t, chooser[1], strings.Join(languages, ","))
	}
}

func TestTheInstallationPageNamesEveryKeyAndPolicyStatement(t *testing.T) {
	var policy struct{ Statement []struct{ Sid string } }
	require.NoError(t, json.Unmarshal([]byte(readFile(t, "docs/iam-policy.json")), &policy))
	var names, missing []string
	for _, statement := range policy.Statement {
		names = append(names, statement.Sid)
	}
	for key := range readSchema(t).Config.Variables {
		names = append(names, key)
	}
	page := readFile(t, installationPage)
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			missing = append(missing, name)
		}
	}
	require.NotEmpty(t, names)
	assert.Empty(t, missing)
}
