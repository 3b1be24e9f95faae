# shellcheck shell=sh
# shellcheck disable=SC2154 # The mount_ variables are settings of the job; see mount.go.
# What a guest needs for a mount. These checks change nothing, so a standby is put to them before a failover.

prove_mount() {
	check_system || return
	[ -z "$mount_type" ] || check_formatting || return
	mounted=$(mounted_at "$mount_path")
	# A disk that we mounted there may be leaving in the same update, and a dead mount is cleared.
	if [ -n "$mounted" ] && { [ "$mount_same_host" = yes ] || ! is_live "$mount_path" ||
		is_marked "$units/$(stem_of "$mount_path").mount"; }; then
		return 0
	fi
	check_vacant
}

check_system() {
	[ -d /run/systemd/system ] && command -v udevadm >/dev/null ||
		fail "it does not run systemd and udev" "Use commandAfterAttaching instead of mount." || return
	real_path=$(readlink -m "$mount_path")
	[ "$real_path" = "$mount_path" ] ||
		fail "$mount_path leads through a symbolic link" "Set mount.path to $real_path." || return
	families=
	for service in $mount_services; do
		describe_service "$service"
		[ "$load_state" = loaded ] ||
			fail "systemd has no usable unit $service (it is $load_state)" "Install it, or correct mount.services." || return
		# An umbrella such as Debian's postgresql does not wait for its parts to stop, nor keep them from starting.
		for member in $service $consists_of; do families="$families $service/$member"; done
	done
}

# Sets $uid and $gid to the owner's.
check_formatting() {
	command -v "mkfs.$mount_type" >/dev/null ||
		fail "it has no mkfs.$mount_type" "Install $([ "$mount_type" = xfs ] && echo xfsprogs || echo e2fsprogs)." || return
	user=${mount_owner%%:*} group=${mount_owner#*:}
	uid=$(id_in passwd 3 "$user")
	case $mount_owner in
	*:*) gid=$(id_in group 3 "$group") ;;
	*) gid=$(id_in passwd 4 "$user") ;;
	esac
	[ -n "${uid:+$gid}" ] || fail "it has no user or group $mount_owner" "Create it, or correct mount.owner."
}

# Prints a field of a user's or a group's entry. A number needs no entry.
id_in() {
	entry=$(getent "$1" "$3") && printf '%s\n' "$entry" | cut -d : -f "$2" && return
	case $3 in *[!0-9]*) ;; *) echo "$3" ;; esac
}

check_vacant() {
	[ -e "$mount_path" ] || return 0
	taken=$(mounts_under "$mount_path" | head -n 1)
	[ -z "$taken" ] ||
		fail "${taken%% *} is mounted at ${taken#* }" "Unmount it, or choose another mount.path." || return
	hidden=$(find "$mount_path" ! -type d -print -quit) ||
		fail "$mount_path cannot be read" "Check dmesg on the instance." || return
	[ -z "$hidden" ] || fail "$mount_path has files that the mount would hide, such as $hidden" \
		"Move them away, or choose another mount.path."
}
