package kernel

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// manyMounts mounts two partitions, one with flags, binds a directory read-only, and stacks one mount on another.
const manyMounts = `
	mkdir -p '/mnt/my logs' /mnt/bound /mnt/stack
	mount -o noatime,nosuid,commit=600 ${disk}p1 /mnt/data
	mount -o commit=600 ${disk}p2 '/mnt/my logs'
	mkdir -p /mnt/data/inner
	mount -o bind /mnt/data/inner /mnt/bound
	mount -o remount,bind,ro /mnt/bound
	mount --make-private /mnt/bound
	mount -o bind /mnt/data /mnt/stack
	mount --make-private /mnt/stack
	mount -o bind '/mnt/my logs' /mnt/stack
`

// holders are the ways to keep a disk with manyMounts in use. Each says the pattern in the error.
var holders = []struct{ name, hold, says, letGo string }{
	{"an open file", `hold 'exec 3>"/mnt/my logs/open"'`, `process sleep \(PID \d+\) has /mnt/my logs/open open`, "let_go"},
	{"a working directory", "hold 'cd /mnt/bound'", `process sleep \(PID \d+\) has /mnt/bound open`, "let_go"},
	{"the raw device", `hold "exec 3<$disk"`, `process sleep \(PID \d+\) has /dev/nvme\dn1 open`, "let_go"},
	{
		"a partition under another name",
		`cp -a ${disk}p3 /tmp/node; hold 'exec 3</tmp/node'`, `process sleep \(PID \d+\) has /tmp/node open`, "let_go",
	},
	{
		"a mapped file",
		`cp /lib/*/libm.so.6 /mnt/data/
		hold 'echo $$ >/tmp/holder; LD_PRELOAD=/mnt/data/libm.so.6 exec /debian/sleep 3600'
		await grep -q /mnt/data /proc/$(cat /tmp/holder)/maps`,
		`process sleep \(PID \d+\) has it, or a file on it, mapped`, "let_go",
	},
	{"a swap partition", "mkswap ${disk}p3; swapon ${disk}p3", `/dev/nvme\dn1p3 is in use as swap`, "swapoff ${disk}p3"},
	{
		"a swap file",
		"dd if=/dev/zero of=/mnt/data/swap bs=1M count=1; mkswap /mnt/data/swap; swapon /mnt/data/swap",
		"/mnt/data/swap is in use as swap", "swapoff /mnt/data/swap",
	},
	{
		"a loop device on a file",
		"modprobe loop; truncate -s 1M /mnt/data/image; losetup /dev/loop0 /mnt/data/image",
		"loop device /dev/loop0 is backed by /mnt/data/image", "losetup -d /dev/loop0",
	},
	{
		"a loop device on a partition",
		"modprobe loop; losetup /dev/loop0 ${disk}p3", `/dev/loop0 is backed by /dev/nvme\dn1p3`, "losetup -d /dev/loop0",
	},
	{
		"a logical volume",
		`modprobe dm-mod; /debian/dmsetup create vg-db --noudevsync --uuid LVM-1 --table "0 2048 linear ${disk}p3 0"`,
		`LVM volume vg-db is built on /dev/nvme\dn1p3`, "/debian/dmsetup remove --noudevsync vg-db",
	},
	{
		"an encrypted device",
		`modprobe dm-crypt
		/debian/dmsetup create vault --noudevsync --uuid CRYPT-1 --table "0 2048 crypt cipher_null-ecb - 0 ${disk}p3 0"`,
		"LUKS device vault is built on", "/debian/dmsetup remove --noudevsync vault",
	},
	{
		"a RAID array",
		`modprobe raid0; echo md0 >/sys/module/md_mod/parameters/new_array; cd /sys/block/md0/md
		echo none >metadata_version; cat /sys/class/block/${disk#/dev/}p3/dev >new_dev`,
		"RAID array md0 is built on", "echo clear >/sys/block/md0/md/array_state",
	},
	{
		"another file system inside it",
		"mkdir -p /mnt/data/wal; mount -t tmpfs other /mnt/data/wal",
		"other is mounted inside it, at /mnt/data/wal", "umount /mnt/data/wal",
	},
	{
		"another file system over it",
		"mkdir -p /mnt/a/b; mount -o bind /mnt/data /mnt/a/b; mount -t tmpfs cover /mnt/a",
		"cover is mounted over it, at /mnt/a", "umount /mnt/a; umount /mnt/a/b",
	},
	{
		"an automount",
		`modprobe autofs4; mkdir -p /mnt/auto; mkfifo /mnt/pipe
		mount -t autofs -o fd=3,direct auto /mnt/auto 3<>/mnt/pipe; mount -o bind /mnt/data /mnt/auto`,
		"an automount would mount it again at /mnt/auto", "umount /mnt/auto; umount /mnt/auto",
	},
	{
		"a container",
		"hold true unshare -m", `process sleep \(PID \d+\) has it mounted at /mnt/data in another mount namespace`, "let_go",
	},
	{
		// This one and the next show only after the unmount, which has to be undone.
		"a service that mounted it for itself",
		`mkdir -p /mnt/own
		hold "umount /mnt/stack; mount ${disk}p1 /mnt/own" unshare -m --propagation slave`,
		"has it mounted at /mnt/own in another mount namespace", "let_go",
	},
	{
		"a frozen file system",
		"fsfreeze --freeze /mnt/data", "the kernel still holds /dev/nvme", "fsfreeze --unfreeze /mnt/data",
	},
	{
		"a lazy unmount with a file still open",
		`mkdir -p /mnt/lazy; mke2fs ${disk}p3; mount -t ext4 ${disk}p3 /mnt/lazy
		hold 'exec 3>/mnt/lazy/f'; umount -l /mnt/lazy`,
		`process sleep \(PID \d+\) has /f open`, "let_go",
	},
}

func testHeldDiskStays(t *testing.T, r *rig) {
	v := r.formattedVolume("ext4")
	r.Declare(harness.Program{"data": attachment(v)})
	r.Up()
	r.on(t, v, "mount $disk /mnt/data; write_files /mnt/data; hold 'exec 3</mnt/data/1'")
	assert.Regexp(t, `process sleep \(PID \d+\) has /mnt/data/1 open`, r.DestroyFails().Errors())
	assert.Empty(t, r.Sim.Calls("DetachVolume"))

	r.on(t, v, "let_go")
	r.Destroy()
	v.assertIntact(t)
}

func testScriptNamesHolders(t *testing.T, r *rig) {
	v := r.partitionedVolume()
	disk := r.attach(v, "/dev/sdf")
	r.on(t, v, manyMounts)
	for _, holder := range holders {
		r.on(t, v, holder.hold)
		before := r.primary.mounts(t)
		err := r.unmount(disk)
		require.ErrorContains(t, err, "commandBeforeDetaching", holder.name)
		assert.Regexp(t, holder.says, err.Error(), holder.name)
		require.ElementsMatch(t, before, r.primary.mounts(t), holder.name)
		r.on(t, v, holder.letGo)
	}
	r.on(t, v, "write_files /mnt/data")
	require.NoError(t, r.unmount(disk))
	r.Cloud.DetachVolume(v.id, primary)
	v.partition(t, 1).assertIntact(t)
}
