package qemu

import (
	"errors"
	"path/filepath"
	"strings"
)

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
	h.report(
		h.Tell("blockdev-add", map[string]any{
			"driver": "file", "node-name": volumeID, "filename": filepath.Join(h.Images, volumeID),
		}, ""),
		h.Tell("device_add", map[string]any{
			"driver": "nvme", "id": "nvme-" + volumeID, "drive": volumeID,
			"serial": strings.Replace(volumeID, "-", "", 1),
		}, ""),
	)
}

// Unplug asks the guest to give up a disk, as a detach without force does.
func (h Host) Unplug(volumeID string) {
	h.report(
		h.Tell("device_del", map[string]any{"id": "nvme-" + volumeID}, "DEVICE_DELETED"),
		h.Tell("blockdev-del", map[string]any{"node-name": volumeID}, ""),
	)
}

func (h Host) report(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		h.Failed(err)
	}
}
