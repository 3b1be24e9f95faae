# Finds a volume's disk, also while that is hidden for its detach. $addresses has "VOLUME=NUMBER" for each that Xen may use.

hiding=/dev/.awsattach

# Sets $disk to the kernel's name for a volume, $names to it and its partitions, and $numbers to their device numbers.
# NVMe names follow the order of arrival, and some Xen guests shift the letters, so only the serial counts,
# or the number that Xen has for the slot.
find_disk() {
	for block in /sys/block/nvme* /sys/block/xvd* /sys/block/sd*; do
		if read -r serial 2>/dev/null <"$block/device/serial"; then
			[ "$serial" = "vol${1#vol-}" ] || continue
		elif read -r slot 2>/dev/null <"$block/device/nodename"; then
			case " $addresses " in *" $1=${slot#device/vbd/} "*) ;; *) continue ;; esac
		else
			continue
		fi
		read -r numbers 2>/dev/null <"$block/dev" || continue # one of a multipath disk's paths
		disk=${block##*/} names=${block##*/}
		for partition in "$block"/*/partition; do
			partition=${partition%/partition}
			read -r number 2>/dev/null <"$partition/dev" || continue
			names="$names ${partition##*/}" numbers="$numbers $number"
		done
		return 0
	done
	return 1
}

# find_part VOLUME NUMBER also sets $part to the name of a partition or, for 0, of the disk.
find_part() {
	find_disk "$1" || { echo "its disk is gone" && return 1; }
	case $2:$disk in 0:*) part=$disk ;; *[0-9]) part=${disk}p$2 ;; *) part=$disk$2 ;; esac
}

# Moves back the nodes that a release has hidden. They mean nothing once the volume has left: it then gets new ones.
show_disk() {
	[ -d "$hiding/$1" ] || return 0
	if find_disk "$1" && [ ! -e "/dev/$disk" ]; then
		for name in $names; do
			read -r number <"/sys/class/block/$name/dev"
			[ "$(stat -c %t:%T "$hiding/$1/$name" 2>/dev/null)" != "$(printf %x:%x "${number%:*}" "${number#*:}")" ] ||
				mv "$hiding/$1/$name" /dev/
		done
		rm -rf "${hiding:?}/$1"
	else
		rm -rf "${hiding:?}/$1" "$state/$1.released"
	fi
}

is_ready() { find_disk "$1" && [ -b "/dev/$disk" ]; }

await_disk() {
	show_disk "$1"
	is_ready "$1" && return
	# The kernel shows a disk just before it reads its partitions.
	within "$2" is_ready "$1" && { [ -S /run/udev/control ] || pause; }
}

# Sets $path to a path from mountinfo, where a space is \040.
unescape() {
	path=$1
	case $1 in *\\*) path=$(printf '%b.' "$(printf '%s' "$1" | sed 's/\\/\\0/g')") && path=${path%.} ;; esac
}

# A volume that was taken by force leaves its mounts behind. They fail every read, and pass for mounted.
# Only the device numbers, noted when the volume arrived, tell that they were this volume's.
greet() {
	find_disk "$1" || return
	[ ! -e "$state/$1.released" ] || rm "$state/$1.released"
	dead=
	for note in "$state"/owner-of-*; do
		if read -r owner 2>/dev/null <"$note" && [ "$owner" = "$1" ] && [ ! -e "/sys/dev/block/${note##*-}" ]; then
			dead="$dead ${note##*-}"
		fi
	done
	for number in $numbers; do echo "$1" >"$state/owner-of-$number"; done
	[ -n "$dead" ] || return 0
	awk -v dead="$dead " '{ top[$5] = $3 } END { for (point in top) if (index(dead, " " top[point] " ")) print point }' \
		/proc/self/mountinfo | sort -r | while read -r point; do
		unescape "$point"
		if umount -l "$path"; then
			tell "note removed the dead mount at $path, left by a forced detach; restart anything that was using it"
		fi
	done
}
