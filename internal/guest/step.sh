# shellcheck shell=sh
# shellcheck disable=SC2154 # The provider sets a job's settings ahead of run_job; see script.go.
# Runs jobs in the guest: each in its time or not at all, and once however often it is sent.
#
# A job's report is lines of "KIND TEXT" on standard output, and ends with "result JOB OUTCOME [DETAIL]".

set -u
PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
state=/run/awsattach
cd / && mkdir -p "$state" && chmod 700 "$state" || exit 1

result() {
	echo "result $job $*"
}

# fail CAUSE ADVICE says why the job cannot go on.
fail() {
	printf 'cause %s\nadvice %s\n' "$(printf '%s' "$1" | tr -s '\n ' ' ')" "$2"
	return 1
}

pause() {
	sleep 0.1 2>/dev/null || sleep 1
}

# A command can sit in a queue for long, so one outside its time does nothing. The lower
# bound exposes a slow clock, by which a late command would look punctual.
check_time() {
	now=$(date +%s)
	if [ "$now" -lt "$not_before" ] || [ "$now" -gt "$start_by" ]; then
		echo "result all untimely $now"
		exit 1
	fi
}

# Prints a name for a live process that no later process will have: its ID and its start time.
process_name() {
	sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk -v pid="$1" '$1 != "Z" { print pid "-" $20 }'
}

# Holds a lock until the job ends. It is a link that names its owner: unlike a descriptor, no daemon can inherit it.
take_lock() {
	lock=$state/$1.lock
	: "${self:=$(process_name $$)}"
	until ln -s "$self" "$lock" 2>/dev/null; do
		owner=$(readlink "$lock")
		# Only the waiter that makes the directory may remove a dead owner's lock.
		if [ -n "$owner" ] && [ "$(process_name "${owner%-*}")" != "$owner" ] &&
			mkdir "$lock-of-$owner" 2>/dev/null && [ "$(readlink "$lock")" = "$owner" ]; then
			rm "$lock"
		fi
		[ "$(date +%s)" -le "$start_by" ] || return 1
		pause
	done
	locks="${locks:-} $lock"
	trap 'rm -f $locks' EXIT
}

# Sets $name to the kernel's name for the job's disk or interface.
await_device() {
	give_up=$(($(date +%s) + device_wait)) waited=no
	until name=$("find_$kind"); do
		[ "$(date +%s)" -lt "$give_up" ] && ! is_withdrawn || return 1
		pause
		waited=yes
	done
	# The kernel shows a disk just before it reads its partitions.
	[ "$waited" = no ] || pause
	# A moment later, udev renames an interface, and makes the links by which a command may mount a disk.
	if [ "$action" = after-attaching ] && command -v udevadm >/dev/null; then
		udevadm settle --timeout=10 >&2
		name=$("find_$kind")
	fi
}

# The output goes to a file, so it cannot pass for our report, and a daemon that keeps it open delays nobody.
run_command() {
	[ -n "$user_script" ] || return 0
	file=$state/command
	log=$state/$id-$action.log
	rm -f "$log"
	printf '%s\n' "$user_script" | base64 -d >"$file" || return
	# /run is often mounted noexec, so the #! line is read here and not by the kernel.
	read -r first_line <"$file"
	case $first_line in
	'#!'*) ;;
	*) first_line='#!/bin/sh -e' ;;
	esac
	read -r interpreter option <<-END
		${first_line#??}
	END
	if [ "$kind" = disk ]; then
		set -- "DEVICE=/dev/$name" "VOLUME_ID=$id"
	else
		set -- "INTERFACE=$name" "NETWORK_INTERFACE_ID=$id"
	fi
	# shellcheck disable=SC2016 # The inner shell notes its own ID, and then becomes the command.
	env "$@" /bin/sh -c 'echo $$ >"$0" && exec "$@"' "$state/$job.pid" \
		"$interpreter" ${option:+"$option"} "$file" </dev/null >"$log" 2>&1
	status=$?
	rm -f "$file" "$state/$job.pid"
	if [ "$status" -ne 0 ] && [ "$show_output" = yes ]; then
		tail -c 2000 "$log" | tail -n 10 | awk '{ print "output " $0 }'
	fi
	return "$status"
}

after_attaching() {
	[ "$kind" != disk ] || clear_dead_mounts "$name"
	if [ "$has_mount" = yes ] && ! set_up_mount; then
		result "$outcome"
	elif run_command; then
		result ok
	else
		result command-failed $?
	fi
}

before_detaching() {
	if [ "$has_mount" = yes ] && ! check_no_inner_mount; then
		result early
		return
	fi
	run_command || {
		result command-failed $?
		return
	}
	if [ "$unmount" = no ]; then
		result ok
	elif is_withdrawn || [ "$(date +%s)" -gt "$finish_by" ]; then
		result overdue
	elif [ "$has_mount" = yes ]; then
		take_down_mount
	elif release_disk "$name"; then
		result ok
	else
		result held
	fi
}

perform() {
	if is_withdrawn; then
		result overdue
	elif ! await_device; then
		result absent
	elif [ "$takes_turn" = yes ] && ! take_lock instance; then
		result busy
	elif [ "$action" = after-attaching ]; then
		after_attaching
	else
		before_detaching
	fi
}

run_job() {
	if [ "$(date +%s)" -gt "$start_by" ] || ! take_lock "$id"; then
		result busy
		return 1
	fi
	# A request whose reply was lost is sent again. The second copy only repeats the first one's report.
	report=$state/$job.report
	if [ ! -e "$report" ] || grep -Eqx "result $job (busy|absent)" "$report"; then
		find "$state" -maxdepth 1 \( -name '*.report' -o -name '*.withdrawn' \) -mmin +1440 -exec rm {} +
		perform >"$report.new" && mv "$report.new" "$report" || return
	fi
	cat "$report"
	grep -qx "result $job ok" "$report"
}

is_withdrawn() {
	[ -e "$state/$job.withdrawn" ]
}

# Takes a job back, however far it has got. Systems Manager's own cancel would kill an unmount halfway,
# so this kills only the user's command, lets an unmount end, and then undoes it.
withdraw_job() {
	: >"$state/$job.withdrawn"
	if read -r pid 2>/dev/null <"$state/$job.pid"; then kill -KILL "$pid"; fi
	if ! take_lock "$id"; then
		result busy
		return 1
	fi
	if [ "$unmount" = yes ]; then
		if [ "$has_mount" = yes ]; then undo_take_down; else undo_release; fi
	fi
	result ok
}

probe_job() {
	if [ "$has_mount" = no ] || prove_mount; then result ok; else result mount-failed; fi
}
