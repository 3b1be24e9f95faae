# Names what uses the disks. A stat of a file on a dead NFS server never returns, so no path
# is followed unless its mount is known to be local, or its text says that it is on the disks.

# LVM, LUKS, RAID and the like.
stacked_devices() {
	for name in $names; do
		for holder in "/sys/class/block/$name/holders"/*; do
			[ -e "$holder" ] || continue
			case ${holder##*/}:$(cat "$holder/dm/uuid" 2>/dev/null) in
			*:LVM-*) what="LVM volume" ;;
			*:CRYPT-*) what="LUKS device" ;;
			dm-*) what="device-mapper device" ;;
			md*) what="RAID array" ;;
			*) what=device ;;
			esac
			echo "$what $(cat "$holder/dm/name" 2>/dev/null || echo "${holder##*/}") is built on /dev/$name"
		done
	done
}

# All that has a disk open, or a file on it.
open_files() {
	subvolumes=$(printf '%s\n' "$mounts" | while read -r _ _ _ _ point _ _ type _; do
		# For a file on Btrfs, stat gives a number that belongs to its subvolume.
		if [ "$type" = btrfs ]; then unescape "$point" && stat -c %d "$path"; fi
	done | tr '\n' ' ')
	paths_in /proc/swaps "" "is in use as swap"
	paths_in /var/lib/nfs/etab "the NFS export of " "holds it"
	loop_devices
	links=$({ echo / && local_descriptors && nearby_places; } | on_disk) || return
	if [ -n "$links" ]; then name_users "$links"; else mappings "$numbers"; fi
}

# Once the kernel has granted its claim, only a device node can still be open.
raw_users() {
	loop_devices
	links=$(local_descriptors) || return
	nodes=
	for link in $links; do [ ! -b "$link" ] || nodes=$nodes$link$newline; done
	[ -z "$nodes" ] || name_users "$(printf '%s' "$nodes" | on_disk)"
	mappings ""
}

# paths_in TABLE BEFORE AFTER names each path in the first column of a table that is on the disks.
paths_in() {
	[ -r "$1" ] || return 0
	while read -r listed _; do
		unescape "$listed"
		case $path in /*) ! is_on_disk "$path" || printf '%s\n' "$2$path $3" ;; esac
	done <"$1"
}

loop_devices() {
	for loop in /sys/block/loop*/loop/backing_file; do
		read -r path 2>/dev/null <"$loop" || continue
		loop=${loop#/sys/block/}
		if is_on_disk "$path"; then printf '%s\n' "loop device /dev/${loop%%/*} is backed by $path"; fi
	done
}

# Names the processes that links in /proc belong to. So that a large service hides nobody, a unit gets only three.
name_users() {
	last_pid='' units_seen=''
	for link in $1; do
		pid=${link#/proc/} && pid=${pid%%/*}
		[ "$pid" != "$last_pid" ] || continue
		identify "$pid"
		last_pid=$pid
		case $units_seen in *"<$unit>"*"<$unit>"*"<$unit>"*) continue ;; esac
		units_seen="$units_seen<$unit>"
		printf '%s\n' "$user has $(readlink "$link" | sed "s|^$hiding/[^/]*|/dev|") open"
	done
}

# A mapping outlives its descriptor. This finds those of the disks' nodes, and of files on the given device numbers.
mappings() {
	pattern=" /dev/(.*/)?(none"
	for name in $names; do pattern="$pattern|$name"; done
	pattern="$pattern)\$"
	for number in $1; do pattern=$(printf '%s| %02x:%02x ' "$pattern" "${number%:*}" "${number#*:}"); done
	for maps in $(printf '%s\0' /proc/[0-9]*/maps | xargs -0 grep -lsE "$pattern"); do
		maps=${maps%/maps}
		identify "${maps#/proc/}"
		printf '%s\n' "$user has it, or a file on it, mapped into memory"
	done
}

# Prints the links of the open files that are on a local file system, in any mount namespace. A file system that is
# mounted nowhere, as after a lazy unmount, may be a dead server's, so it counts only if $time_limit bounds the stat.
local_descriptors() {
	find_namespaces
	{
		# shellcheck disable=SC2086 # Paths in /proc.
		cat $mount_tables
		printf '%s\0' /proc/[0-9]*/fdinfo/* | xargs -0 grep -sH '^mnt_id:'
	} 2>/dev/null | awk -v is_bounded="${time_limit:-}" '
		/^[0-9]/ { is_local[$1] = !/ - fuse/ && ($3 !~ /^0:/ || / - (devtmpfs|tmpfs|rootfs|btrfs) /) }
		/^\/proc/ && ++seen && (($2 in is_local) ? is_local[$2] : is_bounded) { sub(/:.*/, "", $1); sub(/fdinfo/, "fd", $1); print $1 }
		END { exit !seen }'
}

# Prints the links of the working directories, roots and programs whose paths are under the disks' mount points.
nearby_places() {
	printf '%s\0' /proc/[0-9]*/cwd /proc/[0-9]*/root /proc/[0-9]*/exe | xargs -0 ls -ldn 2>/dev/null |
		sed -n 's|^[^/]*\(/proc/[^ ]*\) -> |\1 |p' | near_disk
}

# Of the lines "NAME PATH" on standard input, prints the names whose path is in /dev or under one of the mount points.
near_disk() {
	mounts=$mounts awk '
		BEGIN {
			under["/dev/"] = 1
			for (i = split(ENVIRON["mounts"], all, "\n"); i > 0; i--) {
				if (!split(all[i], field, " ")) continue
				gsub(/\\040/, " ", field[5])
				if (!sub(/\\.*/, "", field[5])) field[5] = field[5] "/"
				under[field[5]] = 1
			}
		}
		{ for (point in under) if (index($0 "/", $1 " " point) == 1) { print $1; next } }'
}

is_on_disk() { [ -n "$(printf 'path %s\n' "$1" | near_disk)" ] && [ -n "$(printf '%s\n' "$1" | on_disk)" ]; }

# Of the paths on standard input, prints those that are a disk, a partition or a file on one.
# It fails if stat read nothing, which must not pass for finding nothing.
on_disk() {
	# shellcheck disable=SC2086 # The limit is a command with its arguments.
	tr '\n' '\0' | xargs -0 ${time_limit:-} stat -L -c '%A %d %t:%T %n' 2>/dev/null |
		awk -v numbers="$numbers" -v subvolumes="${subvolumes:-}" '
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

# Sets $unit to a process's systemd unit, and $user to its name in a message.
identify() {
	unit='' program=''
	read -r program 2>/dev/null <"/proc/$1/comm"
	while read -r group; do
		case $group/ in *.service/*) group=${group%.service*}.service ;; *.scope/*) group=${group%.scope*}.scope ;; *) continue ;; esac
		unit=${group##*/}
	done 2>/dev/null <"/proc/$1/cgroup"
	user="process $program (PID $1)${unit:+ of unit $unit}"
}

# Sets $mount_tables to that of one process in each mount namespace, ours first.
find_namespaces() {
	mount_tables=/proc/$$/mountinfo
	for namespace in /proc/[0-9]*/ns/mnt; do
		for table in $mount_tables; do
			# shellcheck disable=SC3013 # Every sh that we meet has -ef.
			[ ! "$namespace" -ef "${table%mountinfo}ns/mnt" ] || continue 2
		done
		[ ! -e "$namespace" ] || mount_tables="$mount_tables ${namespace%ns/mnt}mountinfo"
	done
}

# The disks' mounts in containers and in services with a mount namespace of their own.
other_namespaces() {
	find_namespaces
	for table in ${mount_tables#"/proc/$$/mountinfo"}; do
		read_mounts "$1" 2>/dev/null <"$table" | while read -r point; do
			unescape "$point"
			table=${table%/mountinfo}
			identify "${table#/proc/}"
			printf '%s\n' "$user has it mounted at $path in another mount namespace"
		done
	done
}
