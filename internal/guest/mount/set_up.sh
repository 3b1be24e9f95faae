# shellcheck shell=sh
# shellcheck disable=SC2154,SC2034 # The variables are shared with step.sh and the other files here.
# set_up_mount makes the guest match the job's mount, whatever an earlier one has left, and does only what is missing.
# When it fails, $outcome is the job's.

set_up_mount() {
	outcome=mount-failed
	umask 022
	if [ -z "$mount_path" ]; then
		remove_other_files
		reload
		return
	fi
	check_system || return
	if [ -n "$mount_outer" ] && ! is_in_place "${mount_outer%% *}" "${mount_outer#* }"; then
		outcome=early
		fail "${mount_outer#* }, which $mount_path lies in, is not mounted" "Mend the attachment of ${mount_outer%% *}."
		return
	fi
	stem=$(stem_of "$mount_path")
	sibling_is_due=no
	if ! { find_file_system && mount_file_system && remove_other_files &&
		{ [ "$unloaded" != changes ] || reload; } && start_services; }; then
		reload
		return 1
	fi
	if [ "$sibling_is_due" = yes ]; then reload_after "sleep 15"; else reload || return; fi
	[ "$mount_size" -gt 0 ] || return 0
	if ! has_its_size; then
		outcome=too-small
		return 1
	fi
	grow
}

# A service also gets the guards of its other disks, which may be yet to come.
write_guards() {
	for family in $families; do
		write_guard "${family#*/}" "$id" "$mount_path" || return
		rest=$mount_siblings$mount_undeclared
		while [ -n "$rest" ]; do
			sibling=${rest%%"$tab"*} rest=${rest#*"$tab"}
			[ "${sibling%% *}" = "${family%/*}" ] || continue
			sibling=${sibling#* }
			write_guard "${family#*/}" "${sibling%% *}" "${sibling#* }" || return
		done
	done
}

find_file_system() {
	survey
	usable=$?
	# The provider has judged these very findings to be those of a blank disk.
	if [ "$usable" -ne 0 ] && [ "$findings" = "$mount_format_if" ] && ! is_withdrawn; then
		clear_dead_path && check_vacant && make_file_system || return
		survey
		usable=$?
	fi
	echo "found $findings"
	[ "$usable" -eq 0 ] || outcome=no-file-system
	return "$usable"
}

mount_file_system() {
	link=$(stable_link) ||
		fail "udev has made no link to $device by its serial number" "Check udev on the instance." || return
	# A volume from a snapshot has the UUID of its original, which XFS would refuse.
	options=${mount_options:+$mount_options,}nofail
	[ "$fs_type" != xfs ] || options=$options,nouuid
	if [ "$(mounted_at "$mount_path")" = "$device" ]; then
		remount && write_guards
	else
		clear_dead_path && check_vacant && make_way && write_guards && mount_afresh
	fi && write_mount_unit "$link" "$fs_type" "$options"
}

# NVMe names change between boots, and a UUID is copied by a snapshot. Xen has no serial, only the slot.
stable_link() {
	serial=vol${id#vol-}
	for link in /dev/disk/by-id/*_"$serial" /dev/disk/by-id/*_"$serial"-part* /dev/disk/by-path/xen-vbd-*; do
		[ "$(readlink -f "$link")" = "$device" ] && printf '%s\n' "$link" && return
	done
	return 1
}

remount() {
	if is_marked "$units/$stem.mount" "$id"; then
		[ "$(value_in "$units/$stem.mount" Options)" != "$options" ] || return 0
	else
		[ -n "$mount_options" ] || return 0
	fi
	# The kernel keeps noatime unless it is told otherwise.
	case $options in *noatime* | *strictatime*) atime= ;; *) atime=relatime, ;; esac
	refusal=$(mount -o "remount,$atime$options" "$device" "$mount_path" 2>&1) ||
		fail "the options were refused, and the mount is as it was: $refusal" \
			"Correct mount.options. For one that needs a fresh mount, unmount the volume and run this again."
}

# disk.sh knows only the dead mounts of this volume, and of this boot.
clear_dead_path() {
	[ -z "$(mounted_at "$mount_path")" ] || is_live "$mount_path" || umount -l "$mount_path" >&2 || :
}

# A service that ran before the mount would go on using the folder beneath it.
make_way() {
	users=$(guarded_services)
	for family in $families; do users="$users ${family#*/}"; done
	# shellcheck disable=SC2086 # Unit names have no spaces.
	if ! { stop_services $users && leave_old_path; }; then
		resume_services
		return 1
	fi
	[ -z "$stopping" ] || check_vacant
}

mount_afresh() {
	refusal=$(mkdir -p "$mount_path" 2>&1 && mount -t "$fs_type" -o "$options" "$device" "$mount_path" 2>&1) ||
		fail "$refusal" "Check mount.options, and dmesg on the instance. Nothing is repaired unasked."
}

leave_old_path() {
	for old in "$units"/*.mount; do
		is_marked "$old" "$id" || continue
		old=$(value_in "$old" Where)
		[ "$(mounted_at "$old")" != "$device" ] || refusal=$(umount "$old" 2>&1) ||
			fail "it cannot leave its old path: $refusal" "End what uses it, or add that to mount.services." || return
	done
}
