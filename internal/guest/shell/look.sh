# Reports what bears on some mounts, and on those that our files name. It changes nothing. plan/parse.go reads it.

units_folder=/etc/systemd/system
properties='Id|Names|LoadState|ActiveState|SubState|Type|Result|NRestarts|User|DynamicUser|UnitFileState|FragmentPath'
properties="$properties|RequiredBy|BoundBy|ConsistsOf|TriggeredBy|Wants"

# look VOLUMES UNITS ACCOUNTS FILE_SYSTEMS EXTRAS PATH... packs its report, as Systems Manager returns little.
look() { tell facts "$(report_all "$@" | gzip | base64 | tr -d '\n')"; }

report_all() {
	volumes=$1 units=$2 accounts=$3 file_systems=$4 extras=" $5 "
	shift 5
	if [ -d /run/systemd/system ] && command -v udevadm >/dev/null; then
		find_files && report_host && report_disks && report_tables "$@" && report_folders "$@" && report_units &&
			report_tools || return
	fi
	echo complete
}

wants() { case $extras in *" $1 "*) ;; *) return 1 ;; esac; }

# Sets $files, and adds the volumes and units that ours name.
find_files() {
	files=
	for file in "$units_folder"/*.mount "$units_folder"/awsattach-*.service "$units_folder"/*.d/awsattach-*.conf; do
		read -r first_line 2>/dev/null <"$file" || continue
		files="$files $file" volume=${first_line#"# Written by awsattach for "}
		[ "$volume" != "$first_line" ] || continue
		case " $volumes " in *" $volume "*) ;; *) volumes="$volumes $volume" ;; esac
		case $file in */awsattach-needs-*) file=${file%.d/*} ;; *) continue ;; esac
		case " $units " in *" ${file##*/} "*) ;; *) units="$units ${file##*/}" ;; esac
	done
	for link in "$units_folder"/*.wants/*.mount "$units_folder"/*.requires/*.mount; do
		[ ! -e "$link" ] || printf '%s\n' "enabled ${link##*/}"
	done
	printf devices
	for number in /sys/dev/block/*; do printf ' %s' "${number##*/}"; done
	echo
}

report_host() {
	systemctl --version | sed 1q
	if [ -w "$units_folder" ]; then stat -f -c 'room %f %d %c' "$units_folder"; else echo room 0; fi
	[ ! -e /sys/fs/selinux/enforce ] || echo selinux
	[ ! -e "$state/reload-due" ] || echo reload-due
	if [ -e /run/cloud-init/result.json ]; then
		grep -q '"errors": *\[\]' /run/cloud-init/result.json || echo cloud-init failed
	elif [ -e /run/cloud-init/status.json ]; then
		echo "cloud-init running ${began%.*}"
	fi
}

report_disks() {
	all_numbers=
	for volume in $volumes; do
		if find_disk "$volume"; then
			all_numbers="$all_numbers $numbers"
			report_disk
		fi
	done
}

about() { printf '%s\n' "disk $volume $*"; }

report_disk() {
	for name in $names; do about "name=$name"; done
	for number in $numbers; do about "number=$number"; done
	read -r sectors <"/sys/block/$disk/size" && about "sectors=$sectors"
	[ -b "/dev/$disk" ] || { about hidden && return; }
	[ ! -e "$formatting/$volume.formatting" ] || about we-format
	survey
	echo "contents $volume $findings"
	if read -r index 2>/dev/null <"/sys/class/block/${device#/dev/}/partition"; then
		read -r start <"/sys/class/block/${device#/dev/}/start"
		read -r length <"/sys/class/block/${device#/dev/}/size"
		about "partition=$index start=$start length=$length"
	fi
	within 5 report_link
	wants sizes || wants owners || [ -e /sys/fs/selinux/enforce ] || return 0
	point=$(findmnt -fnr -o TARGET -S "$device") && point=$(printf '%s' "$point" | sed 's/\\x20/ /g') || return 0
	[ -d "$point/." ] || about unreadable
	[ ! -e /sys/fs/selinux/enforce ] || ! is_unlabeled "$point" || about unlabeled
	! wants owners || find "$point" -xdev -maxdepth 1 -type d -printf "disk $volume owner=%u:%U\n" | sed 200q | sort -u
	! wants sizes || about "fs-bytes=$(file_system_bytes)"
}

# shellcheck disable=SC3013 # Every sh that we meet has -ef.
report_link() {
	case $disk in
	nvme*)
		for link in /dev/disk/by-id/*_"vol${volume#vol-}" /dev/disk/by-id/*_"vol${volume#vol-}"-part*; do
			[ "$link" -ef "$device" ] && about "link=$link" && return
		done
		return 1
		;;
	esac
	[ -n "$fs_uuid" ] || return 0
	about "link=/dev/disk/by-uuid/$fs_uuid"
	[ "$(blkid -c /dev/null -o device -t "UUID=$fs_uuid" | wc -l)" -le 1 ] || about twin
}

file_system_bytes() {
	if [ "$fs_type" = xfs ]; then
		xfs_growfs -n "$point" | awk -F '[ =,]+' '$1 == "data" { printf "%.0f", $3 * $5 }'
	else
		dumpe2fs -h "$device" | awk -F ': *' '/^Block (count|size)/ { n[++i] = $2 } END { printf "%.0f", n[1] * n[2] }'
	fi 2>/dev/null
}

# Prints the files, the lines of /etc/fstab and the mounts that have to do with the paths or the disks.
report_tables() {
	[ ! -r /etc/fstab ] || files="$files /etc/fstab"
	# shellcheck disable=SC2086 # Unit names have no spaces.
	paths=$(printf '%s\n' "$@") awk -v numbers="$all_numbers " '
		function plain(path) { gsub(/\\040/, " ", path); sub(/\/+$/, "", path); return path }
		function is_inside(path,    outer) {
			for (outer in wanted) if (index(path, outer "/") == 1 && ++inside[outer] <= 5) return 1
		}
		BEGIN { for (i = split(ENVIRON["paths"], all, "\n"); i > 0; i--) wanted[all[i]] = 1 }
		FILENAME == "/etc/fstab" {
			if ($1 ~ /^#/) next
			if ("," $4 "," ~ /,r?bind,/) bound[plain($2)] = 1
			if (plain($2) in wanted || plain($2) in bound) print "fstab", $1, $2, $3, $4
			next
		}
		FILENAME != "/proc/self/mountinfo" {
			if (FNR == 1) print "file " FILENAME
			print "| " $0
			if (sub(/^(Where|AssertPathIsMountPoint)=/, "")) { gsub(/%%/, "%"); wanted[$0] = 1 }
			next
		}
		index(numbers, " " $3 " ") || plain($5) in wanted || plain($5) in bound || is_inside(plain($5)) {
			for (dash = 7; $dash != "-"; dash++);
			print "mount", $3, $4, $5, $6, $(dash + 1), $(dash + 2), ($(dash + 1) == "overlay" ? "" : $(dash + 3))
		}' $files /proc/self/mountinfo
}

report_folders() {
	for folder in "$@"; do
		printf '%s\n' "folder $folder"
		target=$(readlink -m "$folder")
		[ "$target" = "$folder" ] || printf '%s\n' "leads-to ${target%%"$newline"*}"
		if found=$(find "$folder" -xdev ! -type d -print -quit 2>&1); then
			[ -z "$found" ] || printf '%s\n' "hides ${found%%"$newline"*}"
		elif [ -e "$folder" ] || [ -n "$(top_at "$folder")" ]; then
			echo unreadable
		fi
	done
}

# Follows what stops with a unit or wakes it, until that leads to no new one.
report_units() {
	seen=
	while [ -n "$units" ]; do
		# shellcheck disable=SC2086 # Unit names have no spaces.
		shown=$(systemctl show -- $units) || return # with -p, systemd 219 fails for a property that a unit lacks
		printf '%s\n\n' "$shown" | sed -nE "s/^(($properties)=|\$)/unit &/p"
		seen="$seen $units" units=
		for word in $(printf '%s\n' "$shown" |
			sed -nE 's/"//g; s/\\\\/\\/g; /^User=/p; s/^(RequiredBy|BoundBy|ConsistsOf|TriggeredBy)=//p'); do
			case $word in
			User=*) accounts="$accounts ${word#User=}" ;;
			*.service | *.socket | *.timer | *.path) case "$seen $units " in *" $word "*) ;; *) units="$units $word" ;; esac ;;
			esac
		done
	done
	wants logs || return 0
	journalctl --sync
	for unit in $seen; do
		case $unit in *.mount) continue ;; esac
		journalctl --quiet --no-pager --output cat --lines 10 --unit "$unit" |
			unit=$unit awk '{ print "log", ENVIRON["unit"], substr($0, 1, 200) }'
	done
}

report_tools() {
	# shellcheck disable=SC2086 # Names have no spaces.
	set -- $accounts
	[ $# -eq 0 ] || { getent passwd "$@" | sed 's/^/passwd /' && getent group "$@" | cut -d : -f 1-3 | sed 's/^/group /'; }
	for type in $file_systems; do
		! version=$("mkfs.$type" -V 2>&1) || echo "mkfs $type ${version%%"$newline"*}"
		if grep -qw "$type" /proc/filesystems || modprobe -qn "$type"; then echo "driver $type yes"; else echo "driver $type no"; fi
	done
}
