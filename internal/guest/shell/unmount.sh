# Unmounts disks and proves them free. Nothing here kills a process, or unmounts lazily or by force.
# A step that fails prints what holds the disks.

# Sets $names and $numbers as find_disk does, for all the volumes, and $mounts and $obstacles.
describe() {
	all_names='' all_numbers='' owners=''
	for volume in "$@"; do
		find_disk "$volume" || { echo "the guest shows no disk for $volume" && return 1; }
		all_names="$all_names $names" all_numbers="$all_numbers $numbers"
		for key in $names $numbers; do owners="$owners $key=$volume"; done
	done
	names=$all_names numbers=$all_numbers
	table=$(read_mounts list </proc/self/mountinfo) || return
	obstacles=${table%%end-of-obstacles*} mounts=${table#*end-of-obstacles}
}

# Succeeds once a check prints nothing. A service that was just stopped, or udev, gets a moment to let go.
await_none() {
	found=$("$@") && [ -z "$found" ] && return
	sleep 2
	found=$("$@") && [ -z "$found" ] && return
	printf '%s\n' "${found:-the check for its users failed}"
	return 1
}

check_free() { await_none known_holders "$@"; }

known_holders() {
	describe "$@" || return
	printf '%s' "$obstacles"
	case $obstacles in *"the root file system"*) ;; *) stacked_devices && open_files && other_namespaces isolated ;; esac
}

mount_obstacles() { describe "$@" && printf '%s' "$obstacles"; }

# release VOLUME... succeeds only when the kernel shows that nothing uses the disks, and nothing can mount them again.
# If it fails, put_back undoes it.
release() {
	for volume in "$@"; do show_disk "$volume"; done
	describe "$@" || return
	[ -z "$obstacles" ] || { await_none mount_obstacles "$@" && describe "$@"; } || return
	points=
	while read -r _ _ _ _ point _; do points="$points $point"; done <<-END
		$mounts
	END
	set -f
	# shellcheck disable=SC2086 # Mount points have their spaces escaped.
	needed_at_boot=$(lines_that_need $points)
	set +f
	hide "$@" || return
	if ! unmount_all >/dev/null && ! await_none unmount_all; then
		open_files
		return 1
	fi
	await_none remaining_users "$@" && add_nofail "$needed_at_boot"
}

# Nothing can mount a disk that has no node in /dev, and blkid does not look in a directory whose name has a dot.
# The nodes are moved, not removed: the kernel would never clean up one that we had made anew.
hide() (
	umask 077
	for volume in "$@"; do
		find_disk "$volume" || return
		# A release that was cut short has unmounted what only its record still lists.
		record=$state/$volume.released
		case $mounts in *" $volume "*) has_mounts=yes ;; *) has_mounts=no ;; esac
		if read -r first 2>/dev/null <"$record" && { [ "$first" = "$job" ] || [ "$has_mounts" = no ]; }; then
			mounts_before=$(tail -n +2 "$record")
		else
			mounts_before=$mounts
		fi
		printf '%s\n' "$job" "$mounts_before" >"$record" && mkdir -p "$hiding/$volume" && cd /dev || return
		# shellcheck disable=SC2086 # The disk, and its partitions.
		mv $names "$hiding/$volume/" || for name in $names; do [ ! -e "$name" ] || return; done
	done
)

# Takes a mount's ID and its mount point, since the kernel reuses the IDs.
is_mounted() {
	point=$2 awk -v id="$1" '$1 == id && $5 == ENVIRON["point"] { found = 1 } END { exit !found }' /proc/self/mountinfo
}

unmount_all() {
	while read -r _ _ mount_id _ point _; do
		# Unmounting one of two shared mounts takes the other with it.
		[ -n "$mount_id" ] && is_mounted "$mount_id" "$point" || continue
		unescape "$point"
		umount "$path" 2>&1 || return
	done <<-END
		$mounts
	END
}

remaining_users() {
	for volume in "$@"; do
		# Setting the block size takes the kernel's exclusive claim on the disk, so it fails while the disk or a
		# partition is mounted anywhere, is swap, or belongs to a driver. The size lasts only until it is closed.
		refusal=$(find_disk "$volume" && blockdev --setbsz 4096 "$hiding/$volume/$disk" 2>&1) && continue
		# The answer is no already, and the rest only finds a name for it.
		time_limit='timeout -s KILL 10'
		found=$(read_mounts all </proc/self/mountinfo | sed 's/^/something mounted it again, at /' &&
			stacked_devices && open_files && other_namespaces all)
		find_disk "$volume"
		printf '%s\n' "${found:-the kernel still holds /dev/$disk, as for a pool, a frozen file system or one that was \
unmounted lazily (${refusal:-it cannot be opened})}"
		return
	done
	raw_users
}

# Reads a mountinfo table (see proc(5)) and prints, by the first argument:
#   list      what makes the disks' mounts unsafe to unmount, and then those mounts, each before the one it stands on
#   all       their mount points
#   isolated  those mount points that an unmount in another namespace cannot reach
read_mounts() {
	awk -v mode="$1" -v owners="$owners" '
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
			return "p" key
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
		BEGIN { for (i = split(owners, all, "[ =]"); i > 1; i -= 2) volume[all[i - 1]] = all[i] }
		{
			for (dash = 7; dash < NF && $dash != "-"; dash++)
				if ($dash ~ /^(shared|master):/) linked[$1] = 1
			line[$1] = sprintf("%06d", NR)
			parent[$1] = $2; point[$1] = $5; type[$1] = $(dash + 1); source[$1] = $(dash + 2)
			# Btrfs reports a made-up device number, so there the source has to do.
			key = type[$1] == "btrfs" ? substr(source[$1], 6) : $3
			if (key in volume)
				ours[$1] = volume[key] " " $1 " " $4 " " $5 " " $6 " " ($7 ~ /^shared:/ ? "shared" : "private") " " \
					type[$1] " " source[$1] " " $(dash + 3)
		}
		END {
			for (id in ours) {
				if (mode == "all") print point[id]
				if (mode == "isolated" && (parent[id] in line) && !(parent[id] in linked)) print point[id]
				if (mode != "list") continue
				obstacles(id)
				entry = position(id) " " ours[id]
				for (i = ++count; i > 1 && sorted[i - 1] < entry; i--) sorted[i] = sorted[i - 1]
				sorted[i] = entry
			}
			if (mode == "list") print "end-of-obstacles"
			for (i = 1; i <= count; i++) print sorted[i]
		}'
}

# put_back WHOSE VOLUME... shows the disks and mounts again what was unmounted, with a "lost" line for any that it
# cannot. It undoes "any" release, or only that of "this" job, which a later one may have overtaken.
put_back() {
	whose=$1
	shift
	# The list is complete before the first mount, which could take the ID of another.
	missing=$(for volume in "$@"; do
		find_disk "$volume" && read -r first 2>/dev/null <"$state/$volume.released" || continue
		[ "$first" = "$job" ] || { [ "$whose" = any ] && [ ! -e "/dev/$disk" ]; } || continue
		while read -r position owner mount_id root point rest; do
			[ "$owner" != "$volume" ] || is_mounted "$mount_id" "$point" || printf '%s\n' "$position $root $point $rest"
		done <"$state/$volume.released"
		show_disk "$volume"
		rm -f "$state/$volume.released"
	done | LC_ALL=C sort)
	[ -n "$missing" ] || return 0
	mkdir -p "$state/$job.mount"
	while read -r _ root point flags propagation type source options; do
		restore_mount || { unescape "$point" && tell lost "$path"; }
	done <<-END
		$missing
	END
	rmdir "$state/$job.mount"
}

# Any mount is some directory of a file system, bound to a mount point with flags of its own.
restore_mount() {
	[ "$type" != btrfs ] || options=${options%%,subvolid=*},subvolid=5
	unescape "$source"
	mount -t "$type" -o "$options" "$path" "$state/$job.mount" || return
	mount --make-private "$state/$job.mount"
	unescape "$root"
	directory=$state/$job.mount$path
	unescape "$point"
	mount -o bind "$directory" "$path" && mount -o "remount,bind,$flags" "$path" && mount "--make-$propagation" "$path"
	restored=$?
	umount "$state/$job.mount"
	return "$restored"
}
