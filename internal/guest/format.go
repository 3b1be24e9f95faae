package guest

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// A History is what is known of a volume's contents without looking at it.
type History struct {
	// Snapshot is the one that AWS says the volume was made from.
	Snapshot  string
	Encrypted bool
	// HadFileSystem is set once the resource has seen one on the volume.
	HadFileSystem bool
}

// findings are what mount/format.sh has read from a disk. The zero value is that of a disk that was not read.
type findings struct {
	blkid      string // its exit status
	table      string
	partitions int
	// signature is on the disk, or on its only partition.
	signature, usage string
	sampled, nonzero int // bytes
}

const (
	blkidNothing   = "2"
	blkidAmbiguous = "8"
)

func parseFindings(line string) findings {
	values := map[string]string{}
	for field := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(field, "=")
		values[key] = value
	}
	f := findings{blkid: values["blkid"], table: values["table"], signature: values["type"], usage: values["usage"]}
	for key, number := range map[string]*int{"partitions": &f.partitions, "sampled": &f.sampled, "nonzero": &f.nonzero} {
		var err error
		if *number, err = strconv.Atoi(values[key]); err != nil {
			return findings{}
		}
	}
	return f
}

// looksRandom reports whether one byte in 256 is zero, give or take far more than chance allows in a sample.
func (f findings) looksRandom() bool {
	return math.Abs(float64(f.nonzero)/float64(f.sampled)-255.0/256) < 0.0005
}

// refuseFormat returns why a disk on which the guest found nothing to mount must not be given the wanted
// file system. It returns nil only for a disk that is blank by every account.
func refuseFormat(wanted string, history History, disk findings) *report.Problem {
	const (
		byCommand = "Mount it in commandAfterAttaching instead of mount."
		byHand    = "Check volumeId. Restore or repair the volume, or run mkfs on it yourself if nothing there matters."
	)
	because := func(advice, format string, args ...any) *report.Problem {
		return &report.Problem{Cause: fmt.Sprintf(format, args...), Advice: "Nothing was written to it. " + advice}
	}
	switch {
	case disk.partitions > 1:
		return because(byCommand, "has %d partitions", disk.partitions)
	case disk.usage == "filesystem":
		return because("Check volumeId, and set mount.fileSystem to what the volume holds, or leave it out.",
			"holds %s, not %s", disk.signature, wanted)
	case disk.signature != "":
		return because(byCommand, "has a %s header, and no file system of its own", disk.signature)
	case disk.blkid == blkidAmbiguous:
		return because("`wipefs` lists them.", "has the signatures of several file systems")
	case disk.table != "" || disk.partitions > 0:
		return because(byHand, "has a partition table, and no file system")
	case disk.blkid != blkidNothing || disk.sampled == 0:
		return because("Check dmesg on the instance, and the volume's status checks.", "could not be read")
	case history.HadFileSystem:
		return because(byHand, "had a file system, and now shows none")
	case history.Snapshot != "":
		return because(byHand, "was made from snapshot %s, and shows no file system", history.Snapshot)
	case disk.nonzero > 0 && (!history.Encrypted || !disk.looksRandom()):
		return because(byHand, "holds data of no known kind, such as a damaged file system")
	case wanted == "":
		return because(`Set mount.fileSystem to "ext4" or "xfs" to have it formatted.`, "is blank")
	}
	return nil
}
