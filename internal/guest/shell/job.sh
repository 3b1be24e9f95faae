# Runs a job's steps: once, however often it is sent, and in turn with other jobs. The script sets $job, $piece,
# $addresses, $now, $start_by and $finish_by, and defines steps, undo and afterwards.
#
# The report is lines of "KIND TEXT" on descriptor 3. A step that fails gets a "said" line for each that it has
# printed, and then "failed NUMBER STATUS".

set -u
PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
state=/run/awsattach TMPDIR=/run # before 5.1, bash keeps here-documents in files
newline='
'
cd / || exit 1
read -r began _ </proc/uptime

tell() { printf '%s\n' "$*" >&3; }

# Sets $elapsed to the seconds since the script began. Unlike date, this starts no process.
clock() {
	read -r elapsed _ </proc/uptime
	elapsed=$((${elapsed%.*} - ${began%.*}))
}

pause() { sleep 0.05 2>/dev/null || sleep 1; }
is_withdrawn() { [ -e "$state/$job.withdrawn" ]; }

# within SECONDS CHECK... repeats a check until it succeeds.
within() {
	clock
	give_up=$((elapsed + $1))
	shift
	until "$@"; do
		clock
		[ "$elapsed" -lt "$give_up" ] && ! is_withdrawn || return 1
		pause
	done
}

# always NUMBER STEP... runs a step in a shell of its own, so that no variable passes from one to the next.
always() {
	step_number=$1
	shift
	said=$("$@" 2>&1) && return
	step_status=$?
	printf '%s\n' "$said" | awk 'NF { print "said " substr($0, 1, 300) }' | tail -n 30 >&3
	tell failed "$step_number" "$step_status"
	return 1
}

must() {
	clock
	if is_withdrawn || [ $((now + elapsed)) -gt "$finish_by" ]; then
		tell overdue "$1"
		return 1
	fi
	always "$@"
}

try() { must "$@" || :; }

must_or_undo() {
	must "$@" && return
	is_withdrawn || undo # a withdrawal does that itself
	return 1
}

must_or_quit() { must "$@" || { has_quit=yes && return 1; }; }

# Sets $process to a name for a live process that no later one will have: its ID and its start time.
name_process() {
	process=
	read -r stat 2>/dev/null <"/proc/$1/stat" || return 0
	# shellcheck disable=SC2086 # The fields after its name.
	set -- "$1" ${stat##*) }
	[ "$2" = Z ] || process=$1-${21}
}

# Holds a lock until the script ends. It is a link that names its owner: unlike a descriptor, no daemon can inherit it.
take_lock() {
	[ -d "$state" ] || mkdir -m 700 "$state" || [ -d "$state" ] || exit 1
	name_process $$
	lock=$state/$1.lock self=$process
	until ln -s "$self" "$lock" 2>/dev/null; do
		owner=$(readlink "$lock")
		name_process "${owner%-*}"
		# Only the waiter that makes the directory may remove a dead owner's lock.
		if [ -n "$owner" ] && [ "$process" != "$owner" ] &&
			mkdir "$lock-of-$owner" 2>/dev/null && [ "$(readlink "$lock")" = "$owner" ]; then
			rm "$lock"
		fi
		clock
		[ $((now + elapsed)) -le "$start_by" ] || { echo busy && exit 1; }
		pause
	done
	locks="${locks:-} $lock"
	trap 'rm -f $locks' EXIT
}

# Runs a program that the job's withdrawal may kill. It does not get our report.
killable() {
	# shellcheck disable=SC2016 # The inner shell notes its own ID, and then becomes the program.
	/bin/sh -c 'echo $$ >"$0" && exec "$@"' "$state/$job.pid" "$@" 3>&-
	killable_status=$?
	: >"$state/$job.pid"
	return "$killable_status"
}

# Prints a report, with as much of what others have said as Systems Manager has room for beside the rest.
show_report() {
	awk '/^(said|note|lost) / && (size += length($0)) > 7000 { next }
		{ print } /^(failed|overdue) / { status = 1 } END { print "end"; exit status }' "$@"
}

run_steps() { has_quit=; steps; [ -n "$has_quit" ] || afterwards; }

# run_job LOCK... is for steps that change something. A second copy only repeats the first one's report.
run_job() {
	for name in "$job" "$@"; do take_lock "$name"; done
	if [ ! -e "$state/$job.$piece.done" ]; then
		run_steps 3>"$state/$job.$piece.report" && : >"$state/$job.$piece.done" || exit 1
	fi
	show_report "$state/$job.$piece.report"
}

# Drops what jobs have left for a copy that can no longer come.
tidy() { find "$state" -maxdepth 1 -name '[A-Z2-7]*' -type f -mmin +1440 -exec rm {} +; }

# run_reading is for steps that only read. It leaves nothing behind.
run_reading() { run_steps 3>&1 | show_report; }

# Takes a job back, however far it has got. Systems Manager's own cancel would kill an unmount halfway,
# so this kills only what may take long, lets the step under way end, and then undoes the job.
withdraw_job() {
	[ -d "$state" ] || mkdir -m 700 "$state"
	: >"$state/$job.withdrawn"
	if read -r pid 2>/dev/null <"$state/$job.pid"; then kill -KILL "$pid"; fi
	take_lock "$job"
	undo 3>&1 | show_report
}
