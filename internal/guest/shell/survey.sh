# Finds out what is on a disk, or at a path. What follows from that is decided in plan/format.go.

# Sets $device to the disk, or to its only partition, $fs_type and $fs_uuid to what is there, and $findings.
survey() {
	# shellcheck disable=SC2086 # The disk, and then its partitions.
	set -- $names
	device=/dev/$1 sampled=0 nonzero=0 unfinished=0
	probe_device
	table=$pt_type
	if [ $# -eq 2 ] && [ -z "$fs_type" ]; then
		device=/dev/$2
		probe_device
	fi
	# blkid's 2 stands alike for a blank disk, a damaged file system and a failed read.
	[ -n "$fs_type" ] || sample
	# This byte of the superblock is set until mkfs has ended.
	[ "$fs_type" != xfs ] || unfinished=$(od -An -tu1 -j126 -N1 "$device")
	findings="blkid=$probed table=$table partitions=$(($# - 1)) type=$fs_type usage=$fs_usage"
	findings="$findings sampled=$sampled nonzero=$nonzero unfinished=${unfinished##* }"
}

probe_device() {
	tags=$(blkid -p -o export "$device")
	probed=$? fs_type='' fs_usage='' fs_uuid='' pt_type=''
	while IFS='=' read -r key value; do
		case $key in TYPE) fs_type=$value ;; USAGE) fs_usage=$value ;; UUID) fs_uuid=$value ;; PTTYPE) pt_type=$value ;; esac
	done <<-END
		$tags
	END
}

# Counts the bytes that are not zero where signatures go, at both ends, and where ext4 and XFS keep spare
# superblocks. $sampled stays 0 if a read fails.
sample() {
	read -r sectors <"/sys/block/$disk/size" || return
	mebibytes=$((sectors / 2048))
	count=$({
		for piece in 0:5 128:1 $((mebibytes / 4)):1 $((mebibytes / 2)):1 $((mebibytes * 3 / 4)):1 $((mebibytes - 1)):1; do
			dd if="/dev/$disk" iflag=direct bs=1M skip=$((${piece%:*} % mebibytes)) count="${piece#*:}" status=none ||
				echo failed >&4
		done | LC_ALL=C tr -d '\0' | wc -c
	} 4>&1)
	case $count in '' | *[!0-9]*) ;; *) sampled=$((10 * 1024 * 1024)) nonzero=$count ;; esac
}

# Prints the device number of what shows at a path, if that is a mount point.
top_at() {
	point=$1 awk '{ gsub(/\\040/, " ", $5) } $5 == ENVIRON["point"] { top = $3 } END { print top }' /proc/self/mountinfo
}

is_unlabeled() { case $(stat -c %C "$1" 2>/dev/null) in *:unlabeled_t* | *:file_t*) ;; *) return 1 ;; esac; }

# Our note that a format has begun and not ended. It has to outlast a reset.
formatting=/var/lib/awsattach
