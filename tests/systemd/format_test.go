package systemd

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

const (
	noise = `dd if=/dev/urandom of="$1" bs=1M count=32 conv=notrunc status=none`
	ext4  = `mkfs.ext4 -q "$1"`
	// The label in the second sector, with its checksum, as pvcreate writes it.
	lvmLabel = `printf 'LABELONE\1\0\0\0\0\0\0\0\113\244\30\363\40\0\0\0LVM2 001%032d' 7 |
		dd of="$1" bs=512 seek=1 conv=notrunc status=none`
	// mkfs.xfs clears this byte of the superblock last.
	unfinishedXFS = `truncate -s 300M "$1"; mkfs.xfs -q "$1"; xfs_db -x -c 'sb 0' -c 'write -d inprogress 1' "$1"`
	// One entry that fits the disk is all that an Atari partition table needs.
	atariEntry = `printf '\0\0\377\377\1LNX\0\0\0\2\0\0\1\0' | dd of="$1" bs=1 seek=450 conv=notrunc status=none
		head -c 44 /dev/zero | dd of="$1" bs=1 seek=466 conv=notrunc status=none; blkid -p "$1" | grep atari`
	luksHeader = `printf 'LUKS\272\276\0\1aes' | dd of="$1" conv=notrunc status=none`
)

func testRefusalsToFormat(t *testing.T, r *rig) {
	plain, encrypted := awssim.VolumeSpec{}, awssim.VolumeSpec{KMSKey: "arn:aws:kms:us-east-1:123456789012:key/1"}
	cases := map[string]struct {
		spec                awssim.VolumeSpec
		contents, wanted    string
		found               string
		unreadable, inUseAt bool
	}{
		"another":    {spec: plain, contents: ext4, wanted: "xfs", found: "holds ext4, not xfs"},
		"luks":       {spec: plain, contents: luksHeader, wanted: "ext4", found: "crypto_LUKS header"},
		"lvm":        {spec: plain, contents: lvmLabel, wanted: "ext4", found: "LVM2_member header"},
		"partitions": {spec: plain, contents: `printf ',8M\n,8M\n' | sfdisk -q "$1"`, wanted: "ext4", found: "2 partitions"},
		"table":      {spec: plain, contents: `echo label:gpt | sfdisk -q "$1"`, wanted: "ext4", found: "partition table"},
		"snapshot":   {spec: awssim.VolumeSpec{Snapshot: "snap-0123abcd"}, wanted: "ext4", found: "snap-0123abcd"},
		"unasked":    {spec: plain, found: "is blank"},
		"noise":      {spec: awssim.VolumeSpec{Age: 30 * 24 * time.Hour}, contents: noise, wanted: "ext4", found: "over 7 days old"},
		"copy":       {spec: awssim.VolumeSpec{SourceVolume: awssim.VolumeA}, wanted: "ext4", found: "is a copy of " + awssim.VolumeA},
		"cut-off":    {spec: plain, contents: unfinishedXFS, wanted: "xfs", found: "its format was cut off"},
		"unreadable": {spec: plain, wanted: "ext4", found: "could not be read", unreadable: true},
		"files":      {spec: plain, wanted: "ext4", found: "files that the mount would hide", inUseAt: true},
		"damaged": {
			spec: encrypted, wanted: "ext4", found: "data of no known kind",
			contents: noise + "; " + ext4 + ` -E nodiscard; dd if=/dev/zero of="$1" bs=4k count=1 conv=notrunc status=none`,
		},
	}
	program, volumes, before := harness.Program{}, map[string]volume{}, map[string]string{}
	for name, c := range cases {
		v := r.newVolume(c.spec, 32, c.contents)
		if c.unreadable {
			require.NoError(t, os.WriteFile(v.image+qemu.BadSectorSuffix, nil, 0o600))
		}
		if c.inUseAt {
			r.on("mkdir /srv/" + name + "; touch /srv/" + name + "/precious")
		}
		volumes[name], before[name] = v, r.digest(v)
		program[name] = mounted(v, harness.Props{"path": "/srv/" + name, "fileSystem": c.wanted})
	}
	// A new volume may read as noise, and that may look like a partition table.
	program["blank"] = mounted(r.newVolume(plain, 32, noise+"; "+atariEntry),
		harness.Props{"path": "/srv/blank", "fileSystem": "ext4", "formatOptions": []any{"-L fresh -E stride=4"}, "owner": "postgres"})
	r.Declare(program)

	result := r.UpFails("--continue-on-error", "--parallel", "16")
	assert.Equal(t, "/srv/blank ext4", r.on("sync; findmnt -rn -o TARGET,FSTYPE | grep ^/srv"))
	superblock := r.on(`stat -c 'owner: %U' /srv/blank; dumpe2fs -h "$(findmnt -n -o SOURCE /srv/blank)"`)
	assert.Regexp(t, `(?s)owner: postgres.*name: +fresh.*RAID stride: +4`, superblock)
	assert.NotContains(t, superblock, "orphan_file")
	for name, c := range cases {
		assert.Contains(t, errorOf(result, name), c.found, name)
		assert.Equal(t, before[name], r.digest(volumes[name]), "the bytes of %s", name)
	}

	t.Log("a volume whose file system has turned to zeros")
	r.Scene = r.OtherStack()
	v := r.ext4Volume()
	data := mounted(v, harness.Props{"path": "/srv/data", "fileSystem": "ext4"})
	r.Declare(harness.Program{"data": data})
	r.Up()
	r.on(`umount /srv/data; dd if=/dev/zero of="$(disk_of ` + v.id + `)" bs=1M count=32 conv=fsync`)
	zeros := r.digest(v)
	r.Declare(harness.Program{"data": data.With("device", "/dev/sdz")})
	assert.Contains(t, r.UpFails().Errors(), "had a file system, and now shows none")
	r.on("sync")
	assert.Equal(t, zeros, r.digest(v))
}
