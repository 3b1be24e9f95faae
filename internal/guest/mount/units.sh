# shellcheck shell=sh
# shellcheck disable=SC2154,SC2034 # The variables are shared with step.sh and the other files here.
# What we keep in systemd's folder, and what is mounted. Each file's first line names its volume, and its name
# has the STEM that systemd makes of the mount's path:
#   STEM.mount                                       the mount
#   multi-user.target.d/awsattach-mounts-STEM.conf   starts it and its services at boot
#   SERVICE.d/awsattach-needs-STEM.conf              a guard, which outlasts a detach

units=/etc/systemd/system
mark="# Written by awsattach for"
tab=$(printf '\t')
# What systemd has yet to load: "nothing", "additions", or "changes", which make wrong what it has.
unloaded=nothing

stem_of() {
	systemd-escape --path "$1"
}

# is_marked FILE [VOLUME]
is_marked() {
	read -r first_line 2>/dev/null <"$1" && [ "$first_line" = "$mark ${2:-${first_line##* }}" ]
}

# Prints the job's volume's files.
own_files() {
	for own in "$units"/*.mount "$units"/*.d/awsattach-*.conf; do
		if is_marked "$own" "$id"; then printf '%s\n' "$own"; fi
	done
}

# Prints the value of a key in one of our files.
value_in() {
	while IFS='=' read -r key value; do
		[ "$key" = "$2" ] || continue
		case $value in *%*) printf '%s\n' "$value" | sed 's/%%/%/g' ;; *) printf '%s\n' "$value" ;; esac
	done <"$1"
}

# write_file FILE VOLUME LINE... adds the file to $written.
write_file() {
	target=$1 volume=$2
	shift 2
	written="${written:-} $target "
	text=$(printf '%s\n' "$mark $volume" "$@")
	case $text in *%*) text=$(printf '%s\n' "$text" | sed 's/%/%%/g') ;; esac
	if [ -e "$target" ]; then
		[ "$(cat "$target")" != "$text" ] || return 0
		unloaded=changes
	fi
	[ "$unloaded" = changes ] || unloaded=additions
	[ -d "${target%/*}" ] || mkdir "${target%/*}"
	{ printf '%s\n' "$text" >"$target.new" && sync "$target.new" && mv "$target.new" "$target"; } ||
		fail "$target cannot be written" "Check the room on the root disk."
}

remove_file() {
	unloaded=changes
	rm -f "$1"
	[ "${1%/*}" = "$units" ] || rmdir "${1%/*}" 2>/dev/null || :
}

# Removes the volume's files that this job has not written.
remove_other_files() {
	for other in $(own_files); do
		case ${written:-} in *" $other "*) ;; *) remove_file "$other" ;; esac
	done
}

reload() {
	[ "$unloaded" != nothing ] || return 0
	unloaded=nothing
	rm -f "$state/reload-due"
	refusal=$(systemctl daemon-reload 2>&1) || fail "systemd did not reload: $refusal" "Check the instance's journal."
}

# Reloads once a line of shell has run, unless another job has meanwhile. A reload is the slowest
# thing that we do, and holds up every systemctl, so it is kept out of a failover's outage.
reload_after() {
	[ "$unloaded" != nothing ] || return 0
	unloaded=nothing
	: >"$state/reload-due"
	# A subshell would keep this shell's saved copy of the agent's pipe, and the agent waits until that is closed.
	/bin/sh -c "$1; rm $state/reload-due && systemctl daemon-reload" </dev/null >/dev/null 2>&1 &
}

# write_guard SERVICE VOLUME PATH. RequiresMountsFor orders the boot, but means nothing once the mount unit is gone.
write_guard() {
	case $3 in *\"*) in_quotes=$(printf '%s' "$3" | sed 's/"/\\"/g') ;; *) in_quotes=$3 ;; esac
	guard=$units/$1.d/awsattach-needs-$(stem_of "$3").conf
	if is_marked "$guard" && ! is_marked "$guard" "$2"; then : >"$state/$1.restoring"; fi
	write_file "$guard" "$2" "[Unit]" "RequiresMountsFor=\"$in_quotes\"" "AssertPathIsMountPoint=$3"
}

# write_mount_unit DEVICE TYPE OPTIONS. With nofail, a boot goes on without the disk.
write_mount_unit() {
	write_file "$units/$stem.mount" "$id" "[Unit]" "Description=EBS volume $id" \
		"[Mount]" "What=$1" "Where=$mount_path" "Type=$2" "Options=$3" "TimeoutSec=0" &&
		write_file "$units/multi-user.target.d/awsattach-mounts-$stem.conf" "$id" \
			"[Unit]" "Wants=$stem.mount $mount_services"
}

# Prints "SOURCE PATH" for each mount at or under a path, oldest first. A part of a file system is SOURCE[FOLDER].
mounts_under() {
	under=$1 awk '{
		for (dash = 7; $dash != "-"; dash++);
		source = $(dash + 2) ($4 == "/" || $(dash + 1) == "btrfs" ? "" : "[" $4 "]")
		point = $5
		gsub(/\\040/, " ", point)
		if (index(point "/", ENVIRON["under"] "/") == 1) print source, point
	}' /proc/self/mountinfo
}

# Prints the source of what shows at a path, if it is a mount point.
mounted_at() {
	mounts_under "$1" | {
		top=
		while read -r source point; do [ "$point" != "$1" ] || top=$source; done
		printf '%s' "$top"
	}
}

# A mount whose disk was taken by force is still listed.
is_live() {
	source=$(mounted_at "$1")
	case $source in /dev/*) [ -b "${source%%\[*}" ] ;; *) [ -n "$source" ] ;; esac
}

# is_in_place VOLUME PATH. In a restore, the path is first the old volume's.
is_in_place() {
	is_marked "$units/$(stem_of "$2").mount" "$1" && is_live "$2"
}
