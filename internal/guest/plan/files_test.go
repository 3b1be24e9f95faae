package plan

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func TestTheFilesThatAGuestGets(t *testing.T) {
	h := debian(t)
	h.mount().Path, h.mount().Options = `/srv/a b-c "d" 100%`, []string{"noatime"}
	h.Fstab = []Entry{bindOf(h.mount().Path+"/db", "/srv/db")}
	h.converge()
	var all strings.Builder
	for _, file := range slices.Sorted(maps.Keys(h.Files)) {
		all.WriteString("==> " + file + "\n" + h.Files[file] + "\n")
	}
	if *update {
		require.NoError(t, os.WriteFile("testdata/files.golden", []byte(all.String()), 0o600))
	}
	golden, err := os.ReadFile("testdata/files.golden")
	require.NoError(t, err)
	assert.Equal(t, string(golden), all.String())
}

func TestAPathIsEscapedAsSystemdDoes(t *testing.T) {
	for path, stem := range map[string]string{
		"/var/lib/postgresql": "var-lib-postgresql", "/a-b c": `a\x2db\x20c`, "/.a/.b": `\x2ea-.b`, "/é=": `\xc3\xa9\x3d`,
	} {
		assert.Equal(t, stem, Stem(path))
	}
}

func TestALookThatBreaksOffIsNoFacts(t *testing.T) {
	report, err := os.ReadFile("testdata/debian12.look")
	require.NoError(t, err)
	for end := range len(report) - len("complete\n") {
		_, err := Parse(string(report[:end]))
		require.ErrorIs(t, err, ErrIncomplete)
	}
}
