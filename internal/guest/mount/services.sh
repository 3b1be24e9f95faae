# shellcheck shell=sh
# shellcheck disable=SC2154,SC2034 # The variables are shared with step.sh and the other files here.
# Stops and starts the units that use a disk.

describe_service() {
	load_state=unknown active_state='' sub_state='' service_type='' consists_of=''
	while IFS='=' read -r key value; do
		case $key in
		LoadState) load_state=$value ;;
		ActiveState) active_state=$value ;;
		SubState) sub_state=$value ;;
		Type) service_type=$value ;;
		ConsistsOf) consists_of=$(printf '%s' "$value" | sed 's/"//g; s/\\\\/\\/g') ;;
		esac
	done <<-END
		$(systemctl show -p LoadState,ActiveState,SubState,Type,ConsistsOf -- "$1")
	END
}

# Prints the units that the guest has a guard for on the job's volume.
guarded_services() {
	for guard in $(own_files); do
		case $guard in */awsattach-needs-*) guard=${guard%.d/*} && printf '%s\n' "${guard##*/}" ;; esac
	done
}

# Succeeds if one of a unit's disks is not in place, and sets $guard and $lacked to its guard and path.
lacks_disk() {
	for guard in "$units/$1.d"/awsattach-needs-*.conf; do
		is_marked "$guard" || continue
		lacked=$(value_in "$guard" AssertPathIsMountPoint)
		is_in_place "${first_line##* }" "$lacked" || return 0
	done
	return 1
}

# A unit can take long, so the job's withdrawal may end the wait for it.
await_systemctl() {
	# shellcheck disable=SC2016 # The inner shell notes its own ID, and then becomes systemctl.
	refusal=$(/bin/sh -c 'echo $$ >"$0" && exec systemctl "$@"' "$state/$job.pid" "$@" 2>&1)
	status=$?
	rm -f "$state/$job.pid"
	return "$status"
}

# Notes each unit that was running, for the job of any of its disks to resume.
stop_services() {
	stopping=
	for service in "$@"; do
		case "$stopping " in *" $service "*) continue ;; esac
		case $(systemctl is-active -- "$service") in inactive | failed | unknown) continue ;; esac
		stopping="$stopping $service"
		: >"$state/$service.stopped"
	done
	# shellcheck disable=SC2086 # Unit names have no spaces.
	[ -z "$stopping" ] || await_systemctl stop -- $stopping ||
		fail "systemctl could not stop$stopping: $refusal" "Check the instance's journal."
}

# Starts again what was stopped for a disk that stays after all.
resume_services() {
	for service in $(guarded_services); do
		if [ ! -e "$state/$service.stopped" ] || lacks_disk "$service"; then continue; fi
		rm "$state/$service.stopped"
		if systemctl start --no-block -- "$service" >&2; then
			printf 'note %s was stopped, and is started again\n' "$service"
		else
			printf 'note %s was stopped, and could not be started again\n' "$service"
		fi
	done
}

is_declared() {
	case " $mount_path$tab$mount_siblings" in *" $1$tab"*) ;; *) return 1 ;; esac
}

# Succeeds in a restore if the provider has not heard of one of a unit's paths yet, and sets $lacked to that.
may_mix_volumes() {
	[ -e "$state/$1.restoring" ] || return 1
	for guard in "$units/$1.d"/awsattach-needs-*.conf; do
		lacked=$(value_in "$guard" AssertPathIsMountPoint)
		is_declared "$lacked" || return 0
	done
	return 1
}

# Starts the job's units that have all their disks. Any other is started by the job of its last disk.
start_services() {
	starting=
	for service in $mount_services; do
		if lacks_disk "$service"; then
			is_declared "$lacked" && sibling_is_due=yes && continue
			printf 'note %s is not started until %s is mounted too; if it no longer needs that, remove %s\n' \
				"$service" "$lacked" "$guard"
		elif may_mix_volumes "$service"; then
			printf 'note %s is not started, as this update may yet replace the volume at %s; if not, start it yourself\n' \
				"$service" "$lacked"
		else
			starting="$starting $service"
		fi
	done
	[ -n "$starting" ] || return 0
	# shellcheck disable=SC2086 # Unit names have no spaces.
	set -- $starting
	# A unit that has failed too often refuses to start until it is reset.
	await_systemctl start -- "$@" ||
		{ [ "$(systemctl show -p Result -- "$@" | grep -c start-limit)" -gt 0 ] &&
			systemctl reset-failed -- "$@" && await_systemctl start -- "$@"; }
	started=$?
	for family in $families; do
		case "$starting " in *" ${family%/*} "*) check_started "${family#*/}" || return ;; esac
	done
	[ "$started" -eq 0 ] || start_failed "$*" "$refusal"
}

check_started() {
	rm -f "$state/$1.stopped" "$state/$1.restoring"
	describe_service "$1"
	# Such a unit counts as started before its program has done anything.
	case $active_state/$service_type in active/simple | active/exec) sleep 1 && describe_service "$1" ;; esac
	case $active_state/$sub_state in failed/* | */auto-restart*) start_failed "$1" "it failed" ;; esac
}

start_failed() {
	journalctl --sync 2>/dev/null
	for service in $1; do journalctl --quiet --no-pager --output cat --lines 10 --unit "$service"; done |
		tail -n 10 | awk '{ print "output " substr($0, 1, 200) }'
	fail "the volume is mounted, but $1 did not start: $2" "Mend the cause, and run this again."
}
