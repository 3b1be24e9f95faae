package qemu

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// BadSectorSuffix names a file beside an image. If there is one, the sector of ext4's superblock cannot be read.
const BadSectorSuffix = ".bad-sector"

// A Host is a machine as the simulator's [awssim.DiskGuest].
type Host struct {
	*Machine
	// Images is the directory that has each volume's bytes, in a file named by its ID.
	Images string
	// Failed is told of an error, which the simulator has no way to take.
	Failed func(error)
}

// Plug adds a volume as Nitro does: an NVMe disk whose serial is the volume ID without its dash.
func (h Host) Plug(volumeID, _ string) {
	image := filepath.Join(h.Images, volumeID)
	drive := map[string]any{"driver": "file", "filename": image}
	if _, err := os.Stat(image + BadSectorSuffix); err == nil {
		drive = map[string]any{"driver": "raw", "file": map[string]any{
			"driver": "blkdebug", "image": drive, "inject-error": []any{map[string]any{"event": "read_aio", "sector": 2}},
		}}
	}
	drive["node-name"] = volumeID
	h.report(
		h.Tell("blockdev-add", drive, ""),
		h.Tell("device_add", map[string]any{
			"driver": "nvme", "id": "nvme-" + volumeID, "drive": volumeID,
			"serial": strings.Replace(volumeID, "-", "", 1),
		}, ""),
	)
}

// Unplug asks the guest to give up a disk, as a detach without force does.
func (h Host) Unplug(volumeID string) {
	device := map[string]any{"id": "nvme-" + volumeID}
	if h.isOff.Load() { // no guest answers, but a reset completes the request
		h.report(h.Tell("device_del", device, ""), h.Tell("system_reset", map[string]any{}, "DEVICE_DELETED"))
	} else {
		h.report(h.Tell("device_del", device, "DEVICE_DELETED"))
	}
	h.report(h.Tell("blockdev-del", map[string]any{"node-name": volumeID}, ""))
}

func (h Host) report(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		h.Failed(err)
	}
}
