# shellcheck shell=sh
# shellcheck disable=SC2154 # format.sh describes the file system.
# Grows a mounted file system, and its partition, to the end of the disk.

has_its_size() {
	read -r sectors <"/sys/block/$name/size"
	[ "$sectors" -lt $((mount_size * 2097152)) ] || return 0
	# Some kernels notice a new size only when asked.
	echo 1 2>/dev/null >"/sys/block/$name/device/rescan_controller"
	return 1
}

grow() {
	case ,$mount_options, in *,ro,*) return 0 ;; esac
	[ "$device" = "/dev/$name" ] || grow_partition || return
	case $fs_type in
	ext[34]) set -- resize2fs "$device" ;;
	xfs) set -- xfs_growfs -d "$mount_path" ;;
	*) fail "the volume is mounted, but only ext4 and XFS can be grown, not $fs_type" "Remove mount.size." || return ;;
	esac
	refusal=$("$@" 2>&1) || fail "the volume is mounted, but $1 failed: $refusal" "Mend the cause, and run this again."
}

grow_partition() {
	read -r start <"/sys/class/block/${device#/dev/}/start"
	read -r length <"/sys/class/block/${device#/dev/}/size"
	read -r index <"/sys/class/block/${device#/dev/}/partition"
	# A volume grows by whole GiB, and a partition table keeps a little for itself.
	[ $((sectors - start - length)) -gt 65536 ] || return 0
	refusal=$(growpart "/dev/$name" "$index" 2>&1) ||
		fail "the volume is mounted, but growpart failed: $refusal" "It comes with cloud-guest-utils or cloud-utils-growpart."
}
