#!/bin/sh
# build-debian.sh KERNEL DIRECTORY writes the vmlinuz and root.img of a Debian guest with systemd, udev and
# PostgreSQL. KERNEL is a directory that build-guest.sh has filled. It does nothing while its inputs are unchanged.
set -eu
PATH=$PATH:/usr/sbin:/sbin
here=$(cd "$(dirname "$0")" && pwd)
kernel=$(cd "$1" && pwd)
mkdir -p "$2"
cd "$2"

inputs=$(cat "$here/build-debian.sh" "$here/tools.sh" "$here/../qemu/agent.sh" "$kernel/vmlinuz" | cksum)
[ "$(cat inputs 2>/dev/null)" != "$inputs" ] || exit 0
[ "$(id -u)" -eq 0 ] || exec sudo "$here/build-debian.sh" "$kernel" "$PWD"

packages=systemd-sysv,udev,kmod,procps,e2fsprogs,xfsprogs,cloud-guest-utils,fdisk,iproute2,gawk,postgresql
if [ "$(cat packages 2>/dev/null)" != "$packages" ]; then
	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # the fields are apt's
	source=$(apt-get indextargets --format '$(REPO_URI)' "Release: $suite" 'Origin: Debian' | head -n 1)
	rm -rf tree packages
	debootstrap --variant=minbase --include="$packages" "$suite" tree "${source:?run apt-get update first}" >bootstrap.log
	echo "$packages" >packages
fi
rm -rf tree/var/cache/apt/* tree/var/lib/apt/lists/* tree/usr/share/doc tree/usr/share/locale tree/usr/lib/modules
cp -a "$kernel/unpacked/lib/modules" tree/usr/lib/
cp "$kernel/vmlinuz" .
cp "$here/tools.sh" "$here/../qemu/agent.sh" tree/
echo 'PARTUUID=0000a11a-01 / ext4 defaults 0 0' >tree/etc/fstab
echo guest >tree/etc/hostname
ln -sf /usr/bin/mawk tree/etc/alternatives/awk # Debian's usual one
echo '127.0.0.1 localhost guest' >tree/etc/hosts

# An ordinary service, as the real agent is: it does not run in emergency mode.
units=tree/etc/systemd/system
cat >$units/agent.service <<'END'
[Service]
ExecStart=/agent.sh
KillMode=process
END
ln -sf ../agent.service $units/multi-user.target.wants/
# Each of these costs seconds under emulation, and none touches a disk.
for unit in apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
	fstrim.timer getty.target ldconfig.service systemd-hwdb-update.service systemd-journal-catalog-update.service; do
	ln -sf /dev/null $units/$unit
done
# A test that wants the database starts it.
rm -f $units/multi-user.target.wants/postgresql.service

# With no initramfs, only a partition's ID finds the root among other NVMe disks.
rm -f root.img
truncate -s 1025M root.img
printf 'label-id: 0x0000a11a\nstart=2048\n' | sfdisk --quiet root.img
mkfs.ext4 -qF -E offset=1048576,nodiscard -d tree root.img 1024M
echo "$inputs" >inputs
