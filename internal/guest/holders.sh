# shellcheck shell=sh
# shellcheck disable=SC2154 # disk.sh and unmount.sh describe the disk.
# Names what uses a disk. A stat of a file on a dead NFS server never returns, so no path
# is followed unless its mount is known to be local, or its text says that it is on the disk.

# Prints the device numbers that stat gives for files in the mounted Btrfs subvolumes, each of which has its own.
btrfs_subvolumes() {
	printf '%s\n' "$mounts" | awk '$7 == "btrfs" { print $4 }' | while read -r subvolume; do
		unescape "$subvolume"
		stat -c %d "$path"
	done | tr '\n' ' '
}

# LVM, LUKS, RAID and the like.
stacked_devices() {
	for part in $names; do
		for holder in "/sys/class/block/$part/holders"/*; do
			[ -e "$holder" ] || continue
			case ${holder##*/}:$(cat "$holder/dm/uuid" 2>/dev/null) in
			*:LVM-*) what="LVM volume" ;;
			*:CRYPT-*) what="LUKS device" ;;
			dm-*) what="device-mapper device" ;;
			md*) what="RAID array" ;;
			*) what=device ;;
			esac
			echo "$what $(cat "$holder/dm/name" 2>/dev/null || echo "${holder##*/}") is built on /dev/$part"
		done
	done
}

# Processes, swap and loop devices that have the disk open, or a file on it.
open_files() {
	tail -n +2 /proc/swaps 2>/dev/null | while read -r swap _; do
		unescape "$swap"
		if is_on_disk "$path"; then echo "$path is in use as swap"; fi
	done
	for loop in /sys/block/loop*/loop/backing_file; do
		read -r path 2>/dev/null <"$loop" || continue
		loop=${loop#/sys/block/}
		if is_on_disk "$path"; then echo "loop device /dev/${loop%%/*} is backed by $path"; fi
	done
	links=$({ echo / && local_descriptors && nearby_places; } | tr '\n' '\0' | on_disk) || return
	printf '%s\n' "$links" | awk -F / 'NF > 3 && !seen[$3]++ && ++count <= 10' | while read -r link; do
		echo "$(process "$link") has $(readlink "$link") open"
	done
	[ -z "$links" ] || return 0
	# A mapping outlives its descriptor. /proc/PID/maps has device numbers in hexadecimal.
	pattern=$(for number in $numbers; do printf ' %02x:%02x |' "${number%:*}" "${number#*:}"; done)
	printf '%s\0' /proc/[0-9]*/maps | xargs -0 grep -lsE "$pattern /dev/(.*/)?$disk(p?[0-9]+)?\$" | while read -r maps; do
		echo "$(process "$maps") has it, or a file on it, mapped into memory"
	done
}

# Prints the links of the open files that are on a local file system, in any mount namespace.
# Under a $time_limit it also dares those on one that is mounted nowhere, as after a lazy unmount.
local_descriptors() {
	{
		namespaces | while read -r dir; do cat "$dir/mountinfo"; done
		printf '%s\0' /proc/[0-9]*/fdinfo/* | xargs -0 grep -sH '^mnt_id:'
	} 2>/dev/null | awk -v dares="${time_limit:-}" '
		/^\/proc/ && (($2 in is_local) ? is_local[$2] : dares) { sub(/:.*/, "", $1); sub(/fdinfo/, "fd", $1); print $1 }
		/^[0-9]/ { is_local[$1] = !/ - fuse/ && ($3 !~ /^0:/ || / - (devtmpfs|tmpfs|rootfs|btrfs) /) }'
}

# Prints the links of the working directories, roots and programs whose paths are under the disk's mount points.
nearby_places() {
	printf '%s\0' /proc/[0-9]*/cwd /proc/[0-9]*/root /proc/[0-9]*/exe | xargs -0 ls -ldn 2>/dev/null |
		sed -n 's|^[^/]*\(/proc/[^ ]*\) -> |\1 |p' | near_disk
}

# Of the lines "NAME PATH" on standard input, prints the names whose path is in /dev or under a mount point of the disk.
near_disk() {
	mounts=$mounts awk '
		BEGIN {
			under["/dev/"] = 1
			for (i = split(ENVIRON["mounts"], all, "\n"); i > 0; i--) {
				split(all[i], field, " ")
				gsub(/\\040/, " ", field[4])
				if (!sub(/\\.*/, "", field[4])) field[4] = field[4] "/"
				under[field[4]] = 1
			}
		}
		{ for (point in under) if (index($0 "/", $1 " " point) == 1) { print $1; next } }'
}

is_on_disk() {
	[ -n "$(printf 'path %s\n' "$1" | near_disk)" ] && [ -n "$(printf '%s\0' "$1" | on_disk)" ]
}

# Of the paths on standard input, prints those that are the disk, a partition or a file on one.
# It fails if stat read nothing, which must not pass for finding nothing.
on_disk() {
	# shellcheck disable=SC2086 # The limit is a command with its arguments.
	xargs -0 ${time_limit:-} stat -L -c '%A %d %t:%T %n' 2>/dev/null | awk -v numbers="$numbers" -v subvolumes="$subvolumes" '
		BEGIN {
			for (i = split(subvolumes, all, " "); i > 0; i--) file_system[all[i]] = 1
			for (i = split(numbers, all, " "); i > 0; i--) {
				split(all[i], part, ":")
				node[sprintf("%x:%x", part[1], part[2])] = 1
				file_system[sprintf("%.0f", part[1] * 256 + part[2] % 256 + int(part[2] / 256) * 1048576)] = 1
			}
		}
		($2 in file_system) || ($1 ~ /^b/ && ($3 in node)) { print $4 }
		END { exit NR == 0 }'
}

# Names the process that a path under /proc belongs to, and its systemd unit.
process() {
	pid=${1#/proc/}
	pid=${pid%%/*}
	unit=$(sed -n 's|.*/\([^/]*\.service\)\(/.*\)\{0,1\}$| of unit \1|p' "/proc/$pid/cgroup" 2>/dev/null | tail -n 1)
	printf '%s\n' "process $(cat "/proc/$pid/comm" 2>/dev/null) (PID $pid)$unit"
}

# Prints the directory in /proc of one process in each mount namespace, ours first.
namespaces() {
	printf '%s\0' "/proc/$$/ns/mnt" /proc/[0-9]*/ns/mnt | xargs -0 stat -L -c '%i %n' 2>/dev/null |
		awk '!seen[$1]++ { sub(/\/ns\/mnt$/, "", $2); print $2 }'
}

# The disk's mounts in containers and in services with a mount namespace of their own.
other_namespaces() {
	namespaces | tail -n +2 | while read -r dir; do
		read_mounts "$1" 2>/dev/null <"$dir/mountinfo" | while read -r point; do
			unescape "$point"
			echo "$(process "$dir") has it mounted at $path in another mount namespace"
		done
	done
}
