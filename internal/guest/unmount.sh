# shellcheck shell=sh
# shellcheck disable=SC2154 # $id and $job are settings of the job, and disk.sh describes the disk.
# release_disk DISK unmounts every file system of a disk and hides it, and succeeds only when the kernel
# shows that nothing uses it. Otherwise it prints a "holder" line for each user that it can name, and
# leaves the mounts as they were. It kills nothing, and unmounts neither lazily nor by force.

release_disk() {
	export LC_ALL=C
	describe_disk "$1"
	mounts=$(read_mounts list </proc/self/mountinfo) || return
	# shellcheck disable=SC2034 # for holders.sh
	subvolumes=$(btrfs_subvolumes)
	needed_at_boot=$(fstab_lines)

	# What is known to be in the way is found before anything is touched.
	await_none obstacles || return
	printf '%s\n' "$job" "$mounts" >"$state/$id.released" || return
	if unmount_all && hide_disk && await_none remaining_users && add_nofail "$needed_at_boot"; then
		return 0
	fi
	undo_release
	return 1
}

# Puts back what this job's release_disk took, unless a later job has released the disk since.
undo_release() {
	[ "$(head -n 1 "$state/$id.released" 2>/dev/null)" = "$job" ] || return 0
	mounts=$(tail -n +2 "$state/$id.released")
	rm "$state/$id.released"
	find_disk >/dev/null # which shows it again
	restore_mounts
}

# Succeeds once a check prints nothing. A service that was just stopped, or udev, gets a moment to let go.
await_none() {
	for try in first last; do
		[ "$try" = first ] || sleep 2
		found=$("$1") || found="${found:-the check for its users failed}"
		[ -n "$found" ] || return 0
	done
	printf '%s\n' "$found" | awk '!seen[$0]++ && ++count <= 10 { print "holder " substr($0, 1, 300) }'
	return 1
}

obstacles() {
	found=$(read_mounts obstacles </proc/self/mountinfo) || return
	if [ -n "$found" ]; then
		printf '%s\n' "$found"
		return
	fi
	stacked_devices && open_files && other_namespaces isolated
}

remaining_users() {
	# Setting the block size takes the kernel's exclusive claim on the disk, so it fails while the disk
	# or a partition is mounted anywhere, is swap, or belongs to a driver. The size stays what it was.
	node=/dev/.awsattach/$id/$disk
	if size=$(blockdev --getbsz "$node") && refusal=$(blockdev --setbsz "$size" "$node" 2>&1); then
		open_files
		return
	fi
	# The answer is no already, and the rest only finds a name for it.
	# shellcheck disable=SC2034 # for holders.sh
	time_limit='timeout -s KILL 10'
	found=$(read_mounts all </proc/self/mountinfo | sed 's/^/something mounted it again, at /' &&
		stacked_devices && open_files && other_namespaces all)
	printf '%s\n' "${found:-the kernel still holds /dev/$disk, as for a pool, a frozen file system or one that was \
unmounted lazily (${refusal:-it cannot be opened})}"
}

# Reads a mountinfo table (see proc(5)) and prints, by the first argument:
#   list       the disk's mounts, each after the one it stands on
#   obstacles  what makes them unsafe to unmount
#   all        their mount points
#   isolated   those mount points that an unmount in another namespace cannot reach
read_mounts() {
	awk -v mode="$1" -v names=" $names " -v numbers=" $numbers " '
		function stands_on(id, other) {
			while ((id in parent) && parent[id] != id) {
				id = parent[id]
				if (id == other) return 1
			}
			return 0
		}
		function position(id,    key) {
			key = line[id]
			while ((parent[id] in line) && parent[id] != id) {
				id = parent[id]
				key = line[id] key
			}
			return key
		}
		function obstacles(id,    other) {
			if (point[id] == "/") {
				print "it holds the root file system"
				return
			}
			if ((parent[id] in type) && type[parent[id]] == "autofs")
				print "an automount would mount it again at " point[id]
			for (other in line) {
				if (other in ours) continue
				if (parent[other] == id)
					print source[other] " is mounted inside it, at " point[other]
				else if (index(point[id] "/", point[other] "/") == 1 && line[other] > line[id] &&
					!stands_on(id, other) && !stands_on(other, id))
					print source[other] " is mounted over it, at " point[other]
			}
		}
		{
			for (dash = 7; dash < NF && $dash != "-"; dash++)
				if ($dash ~ /^(shared|master):/) linked[$1] = 1
			line[$1] = sprintf("%06d", NR)
			parent[$1] = $2; point[$1] = $5; type[$1] = $(dash + 1); source[$1] = $(dash + 2)
			# Btrfs reports a made-up device number, so there the source has to do.
			if (index(numbers, " " $3 " ") || (type[$1] == "btrfs" && index(names, " " substr(source[$1], 6) " ")))
				ours[$1] = $1 " " $4 " " $5 " " $6 " " ($7 ~ /^shared:/ ? "shared" : "private") " " \
					type[$1] " " source[$1] " " $(dash + 3)
		}
		END {
			for (id in ours) {
				if (mode == "list") print position(id), ours[id] | "sort"
				if (mode == "obstacles") obstacles(id)
				if (mode == "all") print point[id]
				if (mode == "isolated" && (parent[id] in line) && !(parent[id] in linked)) print point[id]
			}
		}'
}

# Takes a mount's ID and its mount point, since the kernel reuses the IDs.
is_mounted() {
	cut -d ' ' -f 1,5 /proc/self/mountinfo | grep -qxF "$1 $2"
}

unmount_all() {
	[ -n "$mounts" ] || return 0
	printf '%s\n' "$mounts" | sort -r | while read -r _ mount_id _ point _; do
		# Unmounting one of two shared mounts takes the other with it.
		is_mounted "$mount_id" "$point" || continue
		unescape "$point"
		if ! refusal=$(umount "$path" 2>&1); then
			printf 'holder %s\n' "$(printf '%s' "$refusal" | tr '\n' ' ')"
			exit 1
		fi
	done
}

# Mounts again what was unmounted, and prints a "lost" line for any that it cannot.
restore_mounts() {
	# The list is complete before the first mount, which could take the ID of another.
	missing=$(printf '%s\n' "$mounts" | while read -r _ mount_id root point rest; do
		[ -z "$mount_id" ] || is_mounted "$mount_id" "$point" || printf '%s\n' "$root $point $rest"
	done)
	[ -n "$missing" ] || return 0
	mkdir -p "$state/$id.mount"
	while read -r root point flags propagation type source options; do
		restore_mount >&2 || printf 'lost %s\n' "$point"
	done <<-END
		$missing
	END
}

# Any mount is some directory of a file system, bound to a mount point with flags of its own.
restore_mount() {
	[ "$type" != btrfs ] || options=${options%%,subvolid=*},subvolid=5
	unescape "$source"
	mount -t "$type" -o "$options" "$path" "$state/$id.mount" || return
	mount --make-private "$state/$id.mount"
	unescape "$root"
	directory=$state/$id.mount$path
	unescape "$point"
	mount -o bind "$directory" "$path" && mount -o "remount,bind,$flags" "$path" && mount "--make-$propagation" "$path"
	restored=$?
	umount "$state/$id.mount"
	return "$restored"
}
