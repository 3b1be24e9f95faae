package guest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyADiskThatIsBlankByEveryAccountIsFormatted(t *testing.T) {
	const (
		nothing = "blkid=2 table= partitions=0 type= usage= "
		unread  = "sampled=0 nonzero=0"
		zeros   = nothing + "sampled=10485760 nonzero=0"
		noise   = nothing + "sampled=10485760 nonzero=10444571"
	)
	encrypted := History{Encrypted: true}
	for name, c := range map[string]struct {
		wanted  string
		history History
		found   string
		refusal string
	}{
		"zeros":                       {"ext4", History{}, zeros, ""},
		"zeros, encrypted":            {"xfs", encrypted, zeros, ""},
		"noise, encrypted":            {"xfs", encrypted, noise, ""},
		"noise, not encrypted":        {"xfs", History{}, noise, "data of no known kind"},
		"one byte":                    {"xfs", History{}, nothing + "sampled=10485760 nonzero=1", "data of no known kind"},
		"text, encrypted":             {"xfs", encrypted, nothing + "sampled=10485760 nonzero=10485760", "no known kind"},
		"16 KiB of zeros among noise": {"xfs", encrypted, nothing + "sampled=10485760 nonzero=10428480", "no known kind"},
		"no fileSystem":               {"", History{}, zeros, "is blank"},
		"from a snapshot":             {"ext4", History{Snapshot: "snap-1"}, zeros, "snapshot snap-1"},
		"had a file system":           {"ext4", History{HadFileSystem: true}, zeros, "had a file system"},
		"a failed read":               {"ext4", History{}, nothing + unread, "could not be read"},
		"blkid is missing": {
			"ext4", History{}, "blkid=127 table= partitions=0 type= usage= sampled=9 nonzero=0", "could not be read",
		},
		"no report":          {"ext4", History{}, "", "could not be read"},
		"a report cut short": {"ext4", History{}, nothing + "sampled=10485760", "could not be read"},
		"another file system": {
			"xfs", History{}, "blkid=0 table= partitions=0 type=ext4 usage=filesystem " + unread, "holds ext4, not xfs",
		},
		"LUKS": {
			"xfs", History{}, "blkid=0 table= partitions=0 type=crypto_LUKS usage=crypto " + unread, "crypto_LUKS header",
		},
		"two signatures": {"xfs", History{}, "blkid=8 table= partitions=0 type= usage= " + unread, "several file systems"},
		"an empty table": {"xfs", History{}, "blkid=0 table=gpt partitions=0 type= usage= " + unread, "partition table"},
		"a blank partition": {
			"xfs", History{}, "blkid=2 table= partitions=1 type= usage= sampled=9 nonzero=0", "partition table",
		},
		"two partitions": {"xfs", History{}, "blkid=0 table=dos partitions=2 type= usage= " + unread, "has 2 partitions"},
	} {
		t.Run(name, func(t *testing.T) {
			problem := refuseFormat(c.wanted, c.history, parseFindings(c.found))
			if c.refusal == "" {
				assert.Nil(t, problem)
			} else if assert.NotNil(t, problem) {
				assert.Contains(t, problem.Cause, c.refusal)
			}
		})
	}
}
