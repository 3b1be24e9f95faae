package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyADiskThatIsBlankByEveryAccountIsFormatted(t *testing.T) {
	const (
		nothing = "blkid=2 table= partitions=0 type= usage= "
		unread  = "sampled=0 nonzero=0"
		zeros   = nothing + "sampled=10485760 nonzero=0"
		random  = "sampled=10485760 nonzero=10444571"
		noise   = nothing + random
		someXFS = "blkid=0 table= partitions=0 type=xfs usage=filesystem " + unread
	)
	old := Origin{AgeDays: 7.1}
	for name, c := range map[string]struct {
		wanted  string
		origin  Origin
		found   string
		refusal string
	}{
		"zeros":                       {"ext4", Origin{}, zeros, ""},
		"zeros, of an old volume":     {"xfs", old, zeros, ""},
		"noise":                       {"xfs", Origin{AgeDays: 6.9}, noise, ""},
		"noise, of an old volume":     {"xfs", old, noise, "over 7 days old"},
		"noise like an Atari table":   {"xfs", Origin{}, "blkid=0 table=atari partitions=0 " + random, ""},
		"the same, of an old volume":  {"xfs", old, "blkid=0 table=atari partitions=0 " + random, "over 7 days old"},
		"an Atari table among zeros":  {"xfs", Origin{}, "blkid=0 table=atari partitions=0 sampled=10485760 nonzero=40", "partition table"},
		"a DOS table among noise":     {"xfs", Origin{}, "blkid=0 table=dos partitions=0 " + random, "partition table"},
		"one byte":                    {"xfs", Origin{}, nothing + "sampled=10485760 nonzero=1", "data of no known kind"},
		"text":                        {"xfs", Origin{}, nothing + "sampled=10485760 nonzero=10485760", "no known kind"},
		"16 KiB of zeros among noise": {"xfs", Origin{}, nothing + "sampled=10485760 nonzero=10428480", "no known kind"},
		"no fileSystem":               {"", Origin{}, zeros, "is blank"},
		"read-only":                   {"xfs,ro", Origin{}, zeros, "is to be read-only"},
		"from a snapshot":             {"ext4", Origin{Snapshot: "snap-1"}, zeros, "snapshot snap-1"},
		"a copy":                      {"ext4", Origin{Source: "vol-9"}, zeros, "copy of vol-9"},
		"had a file system":           {"ext4", Origin{HadFileSystem: true}, zeros, "had a file system"},
		"a failed read":               {"ext4", Origin{}, nothing + unread, "could not be read"},
		"blkid is missing":            {"ext4", Origin{}, "blkid=127 partitions=0 sampled=9 nonzero=0", "could not be read"},
		"no report":                   {"ext4", Origin{}, "", "could not be read"},
		"a report cut short":          {"ext4", Origin{}, nothing + "sampled=10485760", "could not be read"},
		"another file system":         {"ext4", Origin{}, someXFS, "holds xfs, not ext4"},
		"LUKS":                        {"xfs", Origin{}, "blkid=0 partitions=0 type=crypto_LUKS usage=crypto " + unread, "crypto_LUKS header"},
		"two signatures":              {"xfs", Origin{}, "blkid=8 partitions=0 " + unread, "several file systems"},
		"an empty table":              {"xfs", Origin{}, "blkid=0 table=gpt partitions=0 " + unread, "partition table"},
		"a blank partition":           {"xfs", Origin{}, "blkid=2 partitions=1 sampled=9 nonzero=0", "partition table"},
		"two partitions":              {"xfs", Origin{}, "blkid=0 table=dos partitions=2 " + unread, "has 2 partitions"},

		"our own unfinished XFS":   {"xfs,ours", Origin{}, someXFS + " unfinished=1", ""},
		"someone's unfinished XFS": {"xfs", Origin{}, someXFS + " unfinished=1", "cut off. Nothing was written to it. If it has not been used since, run `mkfs.xfs -f /dev/nvme1n1`"},
		"our own unfinished ext4":  {"ext4,ours", Origin{}, nothing + "sampled=10485760 nonzero=900", "cut off. Nothing was written to it. If it has not been used since, run `mkfs.ext4 /dev/nvme1n1`"},
	} {
		t.Run(name, func(t *testing.T) {
			wanted, more, _ := strings.Cut(c.wanted, ",")
			refusal := refuseFormat(
				Wanted{Mount: Mount{FileSystem: wanted, Options: []string{more}}, Origin: &c.origin},
				Disk{Names: []string{"nvme1n1"}, Contents: ParseContents(c.found), WeFormat: more == "ours"})
			if c.refusal == "" {
				assert.Nil(t, refusal)
			} else if assert.NotNil(t, refusal) {
				assert.Contains(t, refusal.Cause+". "+refusal.Advice, c.refusal)
			}
		})
	}
}

func TestWhatWeMakeMountsOnAnOldKernelUnlessTheUserAsksOtherwise(t *testing.T) {
	const ext4 = "-F -E nodiscard,root_owner=7:8"
	for _, c := range []struct{ fileSystem, version, asked, arguments string }{
		{"xfs", "4.5.0", "", "-f -K"},
		{"xfs", "5.9.0", "-L a", "-f -K -L a"},
		{"xfs", "5.18.0", "", "-f -K -m bigtime=0 -m inobtcount=0"},
		{"xfs", "6.6.0", "", "-f -K -m bigtime=0 -m inobtcount=0 -i nrext64=0 -m rmapbt=0"},
		{"xfs", "6.18.0", "-m bigtime=1,inobtcount=1", "-f -K -i nrext64=0 -m rmapbt=0 -i exchange=0 -n parent=0 -m bigtime=1,inobtcount=1"},
		{"ext4", "1.42.9", "-m 0", ext4 + " -m 0"},
		{"ext4", "1.47.0", "", ext4 + " -O ^orphan_file"},
		{"ext4", "1.47.0", "-O orphan_file -E stride=4 -Elazy_itable_init=0", ext4 + ",stride=4,lazy_itable_init=0 -O orphan_file"},
	} {
		m := Mount{FileSystem: c.fileSystem, FormatOptions: strings.Fields(c.asked)}
		assert.Equal(t, c.arguments, strings.Join(mkfsArguments(m, c.version, User{7, 8}), " "), "%+v", c)
	}
}
