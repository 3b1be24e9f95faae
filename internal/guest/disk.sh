# shellcheck shell=sh
# shellcheck disable=SC2154 # $id and $xen_numbers are settings of the job, and $state is step.sh's.
# Finds a volume's disk, and hides it while it waits for its detach.

# Prints the kernel's name for the disk. NVMe names follow the order of arrival, and some Xen
# guests shift the letters, so only the serial counts, or the number that Xen has for the slot.
find_disk() {
	for block in /sys/block/nvme* /sys/block/xvd* /sys/block/sd*; do
		if read -r serial 2>/dev/null <"$block/device/serial"; then
			[ "$serial" = "vol${id#vol-}" ] || continue
		elif read -r slot 2>/dev/null <"$block/device/nodename"; then
			case " $xen_numbers " in *" ${slot#device/vbd/} "*) ;; *) continue ;; esac
		else
			continue
		fi
		[ -e "$block/dev" ] || continue # one of a multipath disk's paths
		show_disk "${block##*/}"
		if [ -b "/dev/${block##*/}" ]; then
			echo "${block##*/}"
			return
		fi
	done
	return 1
}

# Sets $names to a disk and its partitions, and $numbers to their device numbers.
describe_disk() {
	disk=$1 names=$1 numbers=
	for partition in "/sys/block/$disk"/*/partition; do
		[ -e "$partition" ] || continue
		partition=${partition%/partition}
		names="$names ${partition##*/}"
	done
	for part in $names; do
		read -r number <"/sys/class/block/$part/dev" && numbers="$numbers$number "
	done
}

# Nothing can mount a disk that has no node in /dev, and blkid does not look in a directory whose name has a dot.
# The nodes are moved, not removed: the kernel would never clean up one that we had made anew.
hide_disk() {
	mkdir -p "/dev/.awsattach/$id" && chmod 700 /dev/.awsattach || return
	for part in $names; do
		[ ! -e "/dev/$part" ] || mv "/dev/$part" "/dev/.awsattach/$id/" || return
	done
}

# Nodes that were hidden before a detach mean nothing once the volume is back, and it has new ones.
show_disk() {
	[ -d "/dev/.awsattach/$id" ] || return 0
	describe_disk "$1"
	for part in $names; do
		node=/dev/.awsattach/$id/$part
		read -r number <"/sys/class/block/$part/dev"
		if [ ! -e "/dev/$part" ] &&
			[ "$(stat -c %t:%T "$node" 2>/dev/null)" = "$(printf %x:%x "${number%:*}" "${number#*:}")" ]; then
			mv "$node" /dev/
		fi
	done
	rm -rf "/dev/.awsattach/$id"
}

# Sets $path to a path from mountinfo, where a space is \040.
unescape() {
	path=$(printf '%b.' "$(printf '%s' "$1" | sed 's/\\/\\0/g')")
	path=${path%.}
}

# A volume that was taken by force leaves its mounts behind. They fail every read, and pass for mounted.
# Only the device numbers, noted when the volume arrived, tell that they were this volume's.
clear_dead_mounts() {
	describe_disk "$1"
	dead=
	for note in "$state"/owner-of-*; do
		if read -r owner 2>/dev/null <"$note" && [ "$owner" = "$id" ] && [ ! -e "/sys/dev/block/${note##*-}" ]; then
			dead="$dead ${note##*-}"
		fi
	done
	for number in $numbers; do echo "$id" >"$state/owner-of-$number"; done
	[ -n "$dead" ] || return 0
	awk -v dead="$dead " '{ top[$5] = $3 } END { for (point in top) if (index(dead, " " top[point] " ")) print point }' \
		/proc/self/mountinfo | sort -r | while read -r point; do
		unescape "$point"
		umount -l "$path" && printf 'note removed the dead mount at %s, left by a forced detach; %s\n' "$point" \
			"restart anything that was using it"
	done
}
