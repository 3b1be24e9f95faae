# shellcheck shell=sh
# shellcheck disable=SC2154,SC2034 # The variables are shared with step.sh and the other files here.
# Finds out what is on a disk, and makes a file system. Whether to make one is decided in format.go.

# Sets $device to the disk, or to its only partition, $fs_type and $fs_usage to what is there, and $findings.
survey() {
	describe_disk "$name"
	# shellcheck disable=SC2086 # The disk, and then its partitions.
	set -- $names
	device=/dev/$1 sampled=0 nonzero=0
	probe_device
	table=$pt_type
	if [ $# -eq 2 ] && [ -z "$fs_type" ]; then
		device=/dev/$2
		probe_device
	fi
	# blkid's 2 stands alike for a blank disk, a damaged file system and a failed read.
	[ "$probed" -ne 2 ] || sample
	findings="blkid=$probed table=$table partitions=$(($# - 1)) type=$fs_type usage=$fs_usage"
	findings="$findings sampled=$sampled nonzero=$nonzero"
	[ "$probed" -eq 0 ] && [ $# -le 2 ] && [ "$fs_usage" = filesystem ] && [ "$fs_type" = "${mount_type:-$fs_type}" ]
}

probe_device() {
	tags=$(blkid -p -o export "$device")
	probed=$? fs_type='' fs_usage='' pt_type=''
	while IFS='=' read -r key value; do
		case $key in TYPE) fs_type=$value ;; USAGE) fs_usage=$value ;; PTTYPE) pt_type=$value ;; esac
	done <<-END
		$tags
	END
}

# Counts the bytes that are not zero where signatures go, at both ends, and where ext4 and XFS keep spare
# superblocks. $sampled stays 0 if a read fails.
sample() {
	read -r sectors <"/sys/block/$name/size" || return
	mebibytes=$((sectors / 2048))
	: >"$state/$id.sample"
	for offset in 0 1 2 3 4 128 $((mebibytes / 4)) $((mebibytes / 2)) $((mebibytes * 3 / 4)) $((mebibytes - 1)); do
		dd if="/dev/$name" iflag=direct bs=1M skip=$((offset % mebibytes)) count=1 status=none >>"$state/$id.sample" ||
			{ rm "$state/$id.sample" && return; }
	done
	sampled=$(wc -c <"$state/$id.sample") nonzero=$(tr -d '\0' <"$state/$id.sample" | wc -c)
	rm "$state/$id.sample"
}

# The owner is set by mkfs itself, so that no interruption can come between the two.
make_file_system() {
	check_formatting || return
	if [ "$mount_type" = xfs ]; then
		printf '%s\n' /dev/null "0 0" "d--755 $uid $gid" '$' >"$state/$id.prototype"
		set -- -K -p "$state/$id.prototype"
	else
		set -- -E "nodiscard,root_owner=$uid:$gid"
	fi
	refusal=$("mkfs.$mount_type" -q "$@" "/dev/$name" 2>&1 </dev/null) ||
		fail "mkfs.$mount_type failed: $refusal" "Check dmesg on the instance."
}
