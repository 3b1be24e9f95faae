# shellcheck shell=sh
# shellcheck disable=SC2154 # disk.sh and unmount.sh describe the disk.
# A boot that misses a disk of /etc/fstab ends in emergency mode, unless its line has nofail.

# Prints the numbers of the lines that need the disk: by its name, a link or a tag, or by a path where it is mounted.
fstab_lines() {
	[ -e /etc/fstab ] || return 0
	awk '$1 !~ /^#/ && NF >= 3 && "," $4 "," !~ /,(nofail|noauto),/ { sub(/\/+$/, "", $2); print NR, $1, $2 }' /etc/fstab |
		while read -r line spec point; do
			if is_listed "$point" "$(printf '%s\n' "$mounts" | cut -d ' ' -f 4)"; then
				echo "$line"
			elif [ -n "$point" ] && ! is_listed "$point" "$(cut -d ' ' -f 5 /proc/self/mountinfo)" && names_disk "$spec"; then
				# A line that another disk serves is that one's, though a snapshot's twin has the same UUID.
				echo "$line"
			fi
		done
}

is_listed() {
	[ -n "$1" ] && printf '%s\n' "$2" | grep -qxF -- "$1"
}

names_disk() {
	unescape "$(printf '%s' "$1" | tr -d \"\')"
	for part in $names; do
		case $path in
		/dev/*) [ "$(readlink -f "$path")" != "/dev/$part" ] || return 0 ;;
		*=*) ! blkid "/dev/$part" | grep -qF " ${path%%=*}=\"${path#*=}\"" || return 0 ;;
		esac
	done
	return 1
}

# Adds nofail to the given lines. The copy keeps the file's owner and mode, and replaces it in one step.
add_nofail() {
	[ -n "$1" ] || return 0
	fstab=$(readlink -f /etc/fstab)
	lines=" $(printf '%s' "$1" | tr '\n' ' ') "
	if cp -a "$fstab" "$fstab.awsattach" &&
		awk -v lines="$lines" 'index(lines, " " NR " ") { $4 = (NF < 4 ? "defaults" : $4) ",nofail" } 1' \
			"$fstab" >"$fstab.awsattach" &&
		dd if=/dev/null of="$fstab.awsattach" conv=notrunc,fsync 2>/dev/null && mv "$fstab.awsattach" "$fstab"; then
		says='note added nofail to line %d of /etc/fstab (%s), so that the instance boots without the disk\n' status=0
	else
		rm -f "$fstab.awsattach"
		says='holder line %d of /etc/fstab (%s) needs it at boot, and nofail could not be added\n' status=1
	fi
	awk -v lines="$lines" -v says="$says" 'index(lines, " " NR " ") { printf says, NR, $2 }' "$fstab"
	return "$status"
}
