#!/bin/busybox sh
# shellcheck shell=sh
# The test guest's first process. It stands in for systemd.
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs -o noexec tmpfs /run
mount --make-rshared /
modprobe -a virtio_pci virtio_console virtio_net

# Nothing is written back on a timer, so what a detach loses does not depend on the machine's speed.
echo 0 >/proc/sys/vm/dirty_writeback_centisecs

if [ "${userland:-}" = debian ]; then
	ln -sf /debian/dash /bin/sh
	ln -s mawk /debian/awk
	PATH=/debian:/bin
fi

/agent.sh
