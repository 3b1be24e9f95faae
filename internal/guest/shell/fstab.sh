# A boot that misses a disk of /etc/fstab ends in emergency mode, unless its line has nofail.

# Of the lines at the given mount points, prints "NUMBER -" for those without nofail. For such a line of
# something that is not mounted, it prints "NUMBER SOURCE".
fstab_lines() {
	[ -e /etc/fstab ] || return 0
	points=" $* " awk 'FILENAME != "/etc/fstab" { is_mounted[$5] = 1; next }
		{ sub(/\/+$/, "", $2) }
		$1 ~ /^#/ || NF < 3 || $2 == "" || "," $4 "," ~ /,(nofail|noauto),/ { next }
		index(ENVIRON["points"], " " $2 " ") { print FNR, "-"; next }
		!($2 in is_mounted) { print FNR, $1 }' /proc/self/mountinfo /etc/fstab
}

# Prints the numbers of the lines that need the disks: by a path where they are mounted, or by a name, link or tag.
# A line that another disk serves is that one's, though a snapshot's twin has the same UUID.
lines_that_need() {
	fstab_lines "$@" | while read -r line source; do
		if [ "$source" = - ] || names_disk "$source"; then printf '%s ' "$line"; fi
	done
}

names_disk() {
	unescape "$(printf '%s' "$1" | tr -d \"\')"
	for name in $names; do
		case $path in
		/dev/*) [ "$(readlink -f "$path")" != "/dev/$name" ] || return 0 ;;
		*=*) ! blkid "/dev/$name" | grep -qF " ${path%%=*}=\"${path#*=}\"" || return 0 ;;
		esac
	done
	return 1
}

# Adds nofail to the given lines. The copy keeps the file's owner and mode, and replaces it in one step.
add_nofail() {
	[ -n "$1" ] || return 0
	fstab=$(readlink -f /etc/fstab)
	if cp -a "$fstab" "$fstab.awsattach" &&
		awk -v lines=" $1" 'index(lines, " " NR " ") { $4 = (NF < 4 ? "defaults" : $4) ",nofail" } 1' \
			"$fstab" >"$fstab.awsattach" &&
		dd if=/dev/null of="$fstab.awsattach" conv=notrunc,fsync 2>/dev/null && mv "$fstab.awsattach" "$fstab"; then
		for line in $1; do tell "note added nofail to line $line of /etc/fstab, so that the instance boots without the disk"; done
	else
		rm -f "$fstab.awsattach"
		echo "line ${1% } of /etc/fstab needs it at boot, and nofail could not be added"
		return 1
	fi
}

nofail() {
	names=
	add_nofail "$(lines_that_need "$@")"
}
