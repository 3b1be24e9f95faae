package simguest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

const gibibyte = 1 << 30

// catchUp brings into the facts what the simulator has done to the instance meanwhile. The caller has the lock.
func (g *Guest) catchUp() {
	disks := map[string]plan.Disk{}
	for _, volumeID := range g.region.VolumesOn(g.instanceID) {
		if g.isPlugged(volumeID) {
			disks[volumeID] = g.describe(volumeID)
		}
	}
	g.facts.Disks = disks
	maps.DeleteFunc(g.released, func(volumeID string, _ *release) bool { return !g.isPlugged(volumeID) })
	g.facts.Mounts = slices.DeleteFunc(g.facts.Mounts, func(m plan.Mounted) bool {
		return m.VolumeID != "" && !g.region.Mounted(m.VolumeID, g.instanceID)
	})
	boots := slices.DeleteFunc(g.region.Boots(), func(b awssim.Boot) bool { return b.InstanceID != g.instanceID || b.Resumed })
	if len(boots) != g.boots {
		g.boots = len(boots)
		clear(g.released)
		g.systemd.boot()
	}
}

func (g *Guest) describe(volumeID string) plan.Disk {
	volume, name := g.region.Volume(volumeID), g.diskName(volumeID)
	disk := plan.Disk{
		Names: []string{name}, Numbers: []string{fmt.Sprint("259:", slices.Index(g.disks, volumeID))},
		Bytes: int64(volume.SizeGiB) * gibibyte, Owners: g.facts.Disks[volumeID].Owners,
		Link: "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(volumeID, "-", "", 1),
		// A file system fills the volume that it is first seen on.
		FileSystemBytes: int64(volume.SizeGiB) * gibibyte,
	}
	if known, seen := g.facts.Disks[volumeID]; seen && known.Type != "" {
		disk.FileSystemBytes = known.FileSystemBytes
	}
	disk.Contents = plan.ParseContents("blkid=2 partitions=0 sampled=10485760 nonzero=0")
	if volume.FileSystem != "" {
		disk.Contents = plan.ParseContents("blkid=0 partitions=0 sampled=0 nonzero=0 usage=filesystem type=" + volume.FileSystem)
	}
	disk.Hidden = g.released[volumeID] != nil && g.released[volumeID].isHidden
	return disk
}
