#!/bin/sh
# Writes the test guest's vmlinuz and initramfs into a directory. It needs Debian on amd64 with the
# packages in packages.txt. The kernel is only unpacked there, never installed.
set -eu
PATH=$PATH:/usr/sbin:/sbin
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"

if [ ! -d unpacked ]; then
	rm -rf unpacking ./*.deb
	apt-get download "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2; exit }')"
	dpkg-deb --extract ./*.deb unpacking
	rm ./*.deb
	[ -d unpacking/lib ] || ln -s usr/lib unpacking/lib
	depmod --basedir unpacking "$(ls unpacking/lib/modules)"
	mv unpacking unpacked
fi
version=$(ls unpacked/lib/modules)
cp "unpacked/boot/vmlinuz-$version" vmlinuz

rm -rf root
mkdir -p root/bin root/debian root/dev root/proc root/sys root/run root/tmp "root/lib/modules/$version"
cp "$(command -v busybox)" root/bin/
install "$here/init.sh" root/init
cp "$here/tools.sh" "$here/../qemu/agent.sh" root/

cp "unpacked/lib/modules/$version"/modules.dep "root/lib/modules/$version/"
modprobe --dirname unpacked --set-version "$version" --show-depends --all \
	virtio_pci virtio_console virtio_net fuse loop dm-crypt raid0 autofs4 xfs btrfs | awk '$1 == "insmod" { print $2 }' | sort -u |
	while read -r module; do
		install -D -m 644 "$module" "root/lib/modules/${module##*/lib/modules/}"
	done

# A second userland, like a real server's: GNU's tools, util-linux, and two each of shell and awk.
for program in bash dash gawk mawk base64 blockdev cat chmod date dmsetup find grep ln mkdir mount mv readlink rm \
	sed sleep sort stat tail tr umount xargs; do
	path=$(command -v "$program")
	cp "$path" "root/debian/$program"
	ldd "$path" | grep -o '/[^ ]*'
done | sort -u | while read -r library; do
	install -D "$library" "root$library"
done

(cd root && find . | cpio --quiet --create --format newc --owner 0:0) >initramfs
rm -rf root
