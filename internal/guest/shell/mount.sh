# The steps that format, mount and grow a file system.

load_driver() { grep -qw "$1" /proc/filesystems || { modprobe "$1" && grep -qw "$1" /proc/filesystems; }; }

# expect VOLUME PARTITION TYPE LINK checks a plan that was made before its disk arrived, by what udev has found there.
expect() {
	within 10 is_probed "$1" "$2" || return
	is_as_expected "$@" || { udevadm settle --timeout=10 && is_as_expected "$@"; }
}

is_probed() { find_disk "$1" && [ -e "/run/udev/data/b${numbers##* }" ]; }

is_as_expected() {
	find_part "$1" "$2" && [ "$names" = "$disk" ] || [ "$names" = "$disk $part" ] || return
	matches=
	while read -r line; do
		case $line in "E:ID_FS_TYPE=$3" | "S:${4#/dev/}") matches=x$matches ;; esac
	done <"/run/udev/data/b${numbers##* }"
	[ "$matches" = xx ] && [ "${names##* }" = "$part" ]
}

# format VOLUME FINDINGS TYPE UID GID ARGUMENT... goes ahead only on the very findings that were judged blank.
format() {
	volume=$1 judged=$2 type=$3 owner="$4 $5"
	shift 5
	find_disk "$volume" && survey || return
	[ "$findings" = "$judged" ] || return 75 # plan.Outdated
	mkdir -p "$formatting" && dd if=/dev/null of="$formatting/$volume.formatting" conv=fsync status=none || return
	if [ "$type" = xfs ]; then
		printf '%s\n' /dev/null "0 0" "d--755 $owner" '$' >"$state/$volume.prototype"
		set -- -p "$state/$volume.prototype" "$@"
	fi
	"mkfs.$type" -q "$@" "/dev/$disk" </dev/null >"$state/$volume.mkfs" 2>&1 || { head -n 2 "$state/$volume.mkfs" && return 1; }
	udevadm settle --timeout=10 || :
}

is_at() {
	top=$(top_at "$1")
	case " $numbers " in *" ${top:-none} "*) ;; *) return 1 ;; esac
}

# Makes a folder, or fails if a mount there would hide a file.
vacate() {
	umask 022
	[ -d "$1" ] || mkdir -p "$1" || return
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -e "$entry" ] || [ -L "$entry" ] || continue
		hidden=$(find "$1" ! -type d -print -quit) || return
		[ -z "$hidden" ] || printf '%s\n' "$1 has files that the mount would hide, such as $hidden"
		[ -z "$hidden" ]
		return
	done
}

# mount_disk VOLUME PARTITION PATH TYPE OPTIONS. A client's knock, or its arrival, may have made systemd mount it first.
mount_disk() {
	show_disk "$1"
	find_part "$1" "$2" || return
	[ ! -e "$formatting/$1.formatting" ] || rm "$formatting/$1.formatting" || return
	if ! is_at "$3"; then
		[ -b "/dev/$part" ] || { echo "/dev/$part is missing" && return 1; } # with nofail, mount would say nothing of that
		[ -z "$top" ] || { printf '%s\n' "something else is mounted at $3" && return 1; }
		{ vacate "$3" && mount -t "$4" -o "$5" "/dev/$part" "$3"; } || is_at "$3" || return
	fi
	[ ! -e "$state/$1.released" ] || rm "$state/$1.released"
}

remount() { find_part "$1" "$2" && is_at "$3" && mount -o "remount,$4" "/dev/$part" "$3"; }

# bind_folder VOLUME SOURCE PATH OPTIONS
bind_folder() {
	find_disk "$1" || return
	is_at "$3" && return
	umask 022
	[ -e "$2" ] || mkdir -p "$2" || return
	[ -e "$3" ] || mkdir -p "$3" || return
	mount -o "$4" "$2" "$3" && is_at "$3"
}

# unmount PATH NUMBER takes away a mount of that device, and lazily only if its disk is gone.
unmount() {
	[ "$(top_at "$1")" = "$2" ] || return 0
	if [ "${2%:*}" = 0 ] || [ -e "/sys/dev/block/$2" ]; then
		umount "$1"
	else
		umount -l "$1" && tell "note removed the dead mount at $1, left by a forced detach"
	fi
}

# A new file system has no label, and a confined service may not use it. One that has a label keeps it.
relabel() { ! is_unlabeled "$1" || restorecon -i -F "$1" "$1/lost+found"; }

# Some kernels notice a new size only when asked.
rescan() {
	find_disk "$1" || return
	echo 1 2>/dev/null >"/sys/block/$disk/device/rescan_controller" || :
}

grow_partition() { find_disk "$1" && growpart "/dev/$disk" "$2"; }

# grow VOLUME PARTITION PATH TYPE
grow() {
	find_part "$1" "$2" && is_at "$3" || return
	if [ "$4" = xfs ]; then xfs_growfs -d "$3" >/dev/null; else resize2fs "/dev/$part"; fi
}
