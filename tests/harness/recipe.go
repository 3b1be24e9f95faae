package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// CodeIn returns the code blocks of a language on a page of the docs: under a heading or, with "", anywhere.
func CodeIn(t testing.TB, page, heading, language string) (blocks []string) {
	t.Helper()
	root, err := Root()
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(root, "docs", page))
	require.NoError(t, err)
	text := string(content)
	if heading != "" {
		_, text, _ = strings.Cut(text, "\n## "+heading+"\n")
		text, _, _ = strings.Cut(text, "\n## ")
		require.Contains(t, text, "```"+language, "%s has no such code under %q", page, heading)
	}
	for _, rest := range strings.Split(text, "```"+language+"\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		blocks = append(blocks, block)
	}
	return blocks
}

// UpRecipe runs the TypeScript under a heading of docs/recipes.md, which must succeed. Context has what the recipe leaves
// to the reader's program. It needs `make node-sdk`.
func (s *Stack) UpRecipe(heading string, context Props) *Result {
	s.t.Helper()
	root, err := Root()
	require.NoError(s.t, err)
	names, err := json.Marshal(context)
	require.NoError(s.t, err)
	s.Setenv("RECIPE", CodeIn(s.t, "recipes.md", heading, "typescript")[0])
	s.Setenv("RECIPE_CONTEXT", string(names))
	automation := filepath.Join(root, "tests", "automation")
	return s.Exec("node", filepath.Join(automation, "node.cjs"), filepath.Join(automation, "recipe.cjs"), "up")
}

// VolumeOn is a recipe's context for a volume and a server.
func VolumeOn(volumeID, instanceID string) Props {
	return Props{"volume": Props{"id": volumeID}, "server": Props{"id": instanceID}}
}
