package input

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listOfText(items ...string) property.Value {
	var values []property.Value
	for _, item := range items {
		values = append(values, property.New(item))
	}
	return property.New(values)
}

// formatAs normalizes a mount's formatOptions beside its fileSystem.
func formatAs(fileSystem string, options property.Value) (property.Value, error) {
	mount, err := matchFormatOptions(Object([]Field{
		{Name: "fileSystem", Normalize: AnyText(MaxShown)}, {Name: "formatOptions", Normalize: FormatOptions},
	}))(property.New(map[string]property.Value{"fileSystem": property.New(fileSystem), "formatOptions": options}))
	return mount.AsMap().Get("formatOptions"), err
}

func TestFormatOptionsAreOneArgumentAnItem(t *testing.T) {
	for _, c := range []struct {
		fileSystem string
		typed      []string
		want       string
	}{
		{"ext4", []string{"-m", "0"}, "-m 0"},
		{"ext4", []string{" -m \t0\r\n", ""}, "-m 0"},
		{"ext4", []string{"-qm0.5", "-Estride=16,nodiscard"}, "-q -m 0.5 -E stride=16,nodiscard"},
		{"ext4", []string{"-O ^has_journal", "-O quota", "-c -c"}, "-O ^has_journal -O quota -c -c"},
		{"ext4", []string{"-N 100000 -J size=64 -T largefile"}, "-N 100000 -J size=64 -T largefile"},
		{"ext4", []string{"-L /data -M /data"}, "-L /data -M /data"},
		{"xfs", []string{"-i size=512 -L x"}, "-i size=512 -L x"},
		{"xfs", []string{"-n size=8192", "-nftype=1"}, "-n size=8192 -n ftype=1"},
		{"xfs", []string{"-d su=64k,sw=4 -l internal,size=64m -K"}, "-d su=64k,sw=4 -l internal,size=64m -K"},
		{"xfs", []string{"-L", "file"}, "-L file"},
		{"", []string{"-m crc=1"}, "-m crc=1"},
	} {
		want := listOfText(strings.Fields(c.want)...)
		for _, typed := range []property.Value{listOfText(c.typed...), want, property.New(c.want)} {
			got, err := formatAs(c.fileSystem, typed)
			require.NoError(t, err, c.typed)
			assert.Equal(t, want, got, c.typed)
		}
	}
}

func TestFormatOptionsThatAreRefused(t *testing.T) {
	const other, nothing, otherType = "another device or file", "no usable file system", "another type"
	for _, c := range []struct{ fileSystem, typed, want string }{
		{"", "/dev/sdb", `has "/dev/sdb", which mkfs would take for a device`},
		{"", "-q sdb", "take for a device"},
		{"", "-L my data", "no space within a value"},
		{"", "-", "take for a device"},
		{"", "-- -q", "not one of its options"},
		{"", "--help", "not one of its options"},
		{"", "-é", "not one of its options"},
		{"", "-L", "needs a value"},
		{"", "-L -q", "needs a value"},
		{"", `-L "data"`, "leave out quotes"},
		{"", "-L a\x00", "control characters"},
		{"", "-V", nothing},
		{"", "-S", nothing},
		{"", "-n", "For ext4 it has \"-n\", with which mkfs makes " + nothing},
		{"", "-N", "For xfs it has \"-N\", with which mkfs makes " + nothing},
		{"", "-qn", nothing},
		{"", "-E offset=4096", nothing},
		{"", "-t ext2", otherType},
		{"", "-r 0", otherType},
		{"", "-O quota,+JOURNAL_DEV", otherType},
		{"", "-O none", otherType},
		{"", "-F", "overwrite data"},
		{"", "-f", "overwrite data"},
		{"", "-J device=LABEL=journal", other},
		{"", "-Jsize=4,device=UUID=1", other},
		{"", "-d /srv", other},
		{"", "-d srv", other},
		{"", "-l badblocks", other},
		{"", "-z undo", other},
		{"", "-p proto", other},
		{"", "-c options=lts.conf", other},
		{"", "-l size=64m,logdev=sdb", other},
		{"", "-r rtdev=sdb", other},
		{"", "-d name=sdb", other},
		{"", "-d file,size=1g", other},
		{"ext4", "-n size=8192", nothing},
		{"ext4", "-d su=64k", other},
		{"ext4", "-l size=64m", other},
		{"ext4", "-i size=512", "takes a number"},
		{"xfs", "-N 1000", nothing},
		{"xfs", "-c", other},
		{"xfs", "-m 0", "name=value"},
		{"xfs", "-E nodiscard", "not one of its options"},
		{"", strings.Repeat("-q ", 65), "at most 64"},
		{"", "-L " + strings.Repeat("x", 201), "at most 200"},
		{"", strings.Repeat("x", 1<<20), "at most 12800"},
	} {
		_, err := formatAs(c.fileSystem, listOfText(c.typed))
		assert.ErrorContains(t, err, c.want, "%s %.40s", c.fileSystem, c.typed)
	}
}

func TestFormatOptionsAreSecretOrUnknownAsAWhole(t *testing.T) {
	list := func(items ...property.Value) property.Value { return property.New(items) }
	label, secret, unknown := property.New("-L"), property.New("hunter2").WithSecret(true), property.New(property.Computed)
	for name, c := range map[string]struct{ typed, want property.Value }{
		"a secret item":   {list(label, secret), listOfText("-L", "hunter2").WithSecret(true)},
		"an unknown item": {list(label, unknown), unknown},
		"both":            {list(secret, unknown), unknown.WithSecret(true)},
		"a number":        {list(property.New("-m"), property.New(0.0)), listOfText("-m", "0")},
		"only blanks":     {listOfText(" ", ""), property.Value{}},
	} {
		got, err := formatAs("ext4", c.typed)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
	for _, typed := range []property.Value{list(secret), listOfText("-d su=hunter2").WithSecret(true)} {
		_, err := formatAs("ext4", typed)
		require.ErrorContains(t, err, "a secret value")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
