package plan

import (
	"fmt"
	"slices"
	"strconv"
)

const (
	gibibyte = 1 << 30
	// A volume grows by whole GiB, and a partition table and a file system each leave a little unused.
	slack = gibibyte / 4
	// mbrReach is how far the 32-bit sector numbers of an MBR go.
	mbrReach = sectorBytes << 32
)

// grow plans the growth of a mounted file system, and of its partition, to the end of the disk.
func (a *arrival) grow(w Wanted, disk Disk) {
	wanted, verdict := int64(w.SizeGiB)*gibibyte, a.Verdicts[w.VolumeID]
	if w.SizeGiB == 0 || isReadOnly(w.Options) || disk.Start+disk.FileSystemBytes > wanted-slack {
		return
	}
	about, partition := []string{w.VolumeID}, strconv.Itoa(disk.Partition)
	problem := fmt.Sprintf("the file system at %s has not grown to %d GiB", w.Path, w.SizeGiB)
	isPartitionShort := disk.Partition > 0 && disk.Start+disk.Length < disk.Bytes-slack
	switch {
	case !slices.Contains([]string{"ext3", "ext4", "xfs"}, disk.Type):
		problem += ", as only ext4 and XFS can be grown, not " + disk.Type
	case disk.Table == "dos" && wanted > mbrReach:
		problem += ", as its MBR partition cannot reach past 2 TiB: convert the table to GPT, or lower mount.size"
	case disk.Bytes < wanted:
		verdict.TooSmall = true
		a.late = append(a.late, NewStep(about, Rescan, w.VolumeID).Or(GoOn))
	case isPartitionShort:
		a.late = append(a.late, NewStep(about, GrowPartition, w.VolumeID, partition))
		fallthrough
	default:
		a.late = append(a.late, NewStep(about, Grow, w.VolumeID, partition, w.Path, disk.Type))
	}
	verdict.Differences = append(verdict.Differences, Difference{Text: problem, Growth: true})
}
