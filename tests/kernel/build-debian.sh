#!/bin/sh
# build-debian.sh KERNEL DIRECTORY [RELEASE] writes the vmlinuz and root.img of a Debian guest with systemd and udev.
# Release 12, the default, has PostgreSQL. Release 11 has an older systemd, Docker, NFS, LVM, LUKS and SELinux's policy.
# KERNEL is a directory that build-guest.sh has filled. It does nothing while its inputs are unchanged.
set -eu
PATH=$PATH:/usr/sbin:/sbin
here=$(cd "$(dirname "$0")" && pwd)
kernel=$(cd "$1" && pwd)
release=${3:-12}
packages=systemd-sysv,udev,kmod,procps,e2fsprogs,xfsprogs,cloud-guest-utils,fdisk,iproute2,gawk
case $release in
11) suite=bullseye packages=$packages,busybox-static,cryptsetup-bin,docker.io,lvm2,nfs-kernel-server,selinux-policy-default ;;
12) suite=bookworm packages=$packages,postgresql ;;
*) echo "The release is 11 or 12, not $release." >&2 && exit 2 ;;
esac
mkdir -p "$2"
cd "$2"

inputs=$(cat "$here/build-debian.sh" "$here/tools.sh" "$here/../qemu/agent.sh" "$kernel/vmlinuz" | cksum)
[ "$(cat inputs 2>/dev/null)" != "$inputs" ] || exit 0
[ "$(id -u)" -eq 0 ] || exec sudo "$here/build-debian.sh" "$kernel" "$PWD" "$release"

if [ "$(cat packages 2>/dev/null)" != "$packages" ]; then
	host=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # the fields are apt's
	source=$(apt-get indextargets --format '$(REPO_URI)' "Release: $host" 'Origin: Debian' | head -n 1)
	rm -rf --one-file-system tree packages
	mmdebstrap --variant=minbase --include="$packages" --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		"$suite" tree "deb ${source:?run apt-get update first} $suite main"
	echo "$packages" >packages
fi
rm -rf tree/lib/modules
cp -a "$kernel/unpacked/lib/modules" tree/lib/
cp "$kernel/vmlinuz" .
cp "$here/tools.sh" "$here/../qemu/agent.sh" tree/
echo 'PARTUUID=0000a11a-01 / ext4 defaults 0 0' >tree/etc/fstab
echo guest >tree/etc/hostname
echo 0000a11a0000a11a0000a11a0000a11a >tree/etc/machine-id
ln -sf /usr/bin/mawk tree/etc/alternatives/awk # Debian's usual one
echo '127.0.0.1 localhost guest' >tree/etc/hosts

# An ordinary service, as the real agent is: it does not run in emergency mode, and SELinux does not confine it.
units=tree/etc/systemd/system
cat >$units/agent.service <<'END'
[Service]
ExecStart=/bin/sh /agent.sh
SELinuxContext=system_u:system_r:unconfined_service_t:s0
KillMode=process
END
ln -sf ../agent.service $units/multi-user.target.wants/
# Each of these costs seconds under emulation, and none touches a disk.
for unit in apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
	fstrim.timer getty.target ldconfig.service systemd-hwdb-update.service systemd-journal-catalog-update.service; do
	ln -sf /dev/null $units/$unit
done
# A test that wants one of these starts it.
for unit in postgresql.service containerd.service docker.service docker.socket nfs-blkmap.service nfs-client.target \
	nfs-server.service rpcbind.service rpcbind.socket; do
	rm -f "$units"/*.wants/$unit
done

# RHEL runs the agent in this domain. Debian's initrc_t would hand mount, mkfs and systemd-run to confined ones.
if [ "$release" = 11 ]; then
	cat >tree/agent.cil <<'END'
(type unconfined_service_t)
(roletype system_r unconfined_service_t)
(allow init_t unconfined_service_t (process (transition)))
(allow unconfined_service_t shell_exec_t (file (entrypoint)))
(allow unconfined_service_t self (capability (all)))
(allow unconfined_service_t self (capability2 (all)))
(allow unconfined_service_t self (process (all)))
(allow unconfined_service_t init_t (system (all)))
(allow unconfined_service_t init_t (service (all)))
(allow unconfined_service_t file_type (service (all)))
(allow domain unconfined_service_t (fd (use)))
; Unless allow_mount_anyfile is on, Debian lets no mount unit cover a service's data folder.
(allow mount_t file_type (dir (mounton)))
END
	for attribute in domain can_change_object_identity can_load_kernmodule kern_unconfined devices_unconfined_type \
		files_unconfined_type filesystem_unconfined_type selinux_unconfined_type storage_unconfined_type \
		unconfined_domain_type; do
		echo "(typeattributeset $attribute (unconfined_service_t))"
	done >>tree/agent.cil
	chroot tree semodule --noreload --install /agent.cil
fi

# With no initramfs, only a partition's ID finds the root among other NVMe disks.
rm -f root.img
truncate -s 1025M root.img
printf 'label-id: 0x0000a11a\nstart=2048\n' | sfdisk --quiet root.img
mkfs.ext4 -qF -E offset=1048576,nodiscard -d tree root.img 1024M

# SELinux's labels go straight into the image: a container may not set them, and a relabelling boot takes minutes.
if [ "$release" = 11 ]; then
	chroot tree sh -c 'find / -print0 | xargs -0 matchpathcon' 2>matchpathcon.log |
		awk -F '\t' '$2 != "<<none>>" { printf "ea_set \"%s\" security.selinux %s\n", $1, $2 }' |
		debugfs -w -f - 'root.img?offset=1048576' >debugfs.log 2>&1
fi
echo "$inputs" >inputs
