# shellcheck shell=sh
# shellcheck disable=SC2154 # The variables are shared with step.sh and the other files here.
# take_down_mount stops a volume's services, releases its disk and removes its units. It goes by what the guest
# has, since in a replacement the program describes the next mount.

take_down_mount() {
	users=$(guarded_services)
	for service in $users; do tell_needs "$service"; done
	# shellcheck disable=SC2086 # Unit names have no spaces.
	if ! stop_services $users; then
		[ "$leaves_anyway" = yes ] || resume_services
		result mount-failed
	elif ! release_disk "$name"; then
		[ "$leaves_anyway" = yes ] || resume_services
		result held
	else
		put_units_aside
		result ok
	fi
}

# The next host learns from this which other disks the service must wait for.
tell_needs() {
	for guard in "$units/$1.d"/awsattach-needs-*.conf; do
		is_marked "$guard" && printf 'needs %s %s %s\n' "$1" "${first_line##* }" "$(value_in "$guard" AssertPathIsMountPoint)"
	done
}

# Another attachment's mount inside this one may be about to leave too.
check_no_inner_mount() {
	for outer in "$units"/*.mount; do
		is_marked "$outer" "$id" || continue
		for inner in "${outer%.mount}"-*.mount; do
			is_marked "$inner" || continue
			inner=$(value_in "$inner" Where)
			is_live "$inner" || continue
			fail "${first_line##* } is mounted inside it, at $inner" \
				"Move or remove that attachment in the same update, and let neither depend on the other."
			return
		done
	done
}

put_units_aside() {
	mkdir -p "$state/$job.units"
	for file in $(own_files); do
		case $file in */awsattach-needs-*) continue ;; esac
		cp "$file" "$state/$job.units/"
		remove_file "$file"
	done
	# The disk is hidden, so the unit can do nothing until then.
	reload_after "while kill -0 $$; do sleep 0.2; done"
}

undo_take_down() {
	if [ "$(head -n 1 "$state/$id.released" 2>/dev/null)" = "$job" ]; then
		undo_release
		umask 022
		mkdir -p "$units/multi-user.target.d"
		cp "$state/$job.units"/*.mount "$units/" && cp "$state/$job.units"/*.conf "$units/multi-user.target.d/"
		rm -rf "$state/$job.units"
		systemctl daemon-reload
	fi
	resume_services
}
