# The steps that write our files, and stop and start units.

is_ours() {
	read -r first_line 2>/dev/null <"$1" && [ "${first_line% *}" = "# Written by awsattach for" ]
}

# write FILE LINE... replaces a file in one step, and only if it is ours.
write() {
	file=$1 text='' found=''
	shift
	for line in "$@"; do text=$text$line$newline; done
	if [ -e "$file" ] || [ -L "$file" ]; then
		is_ours "$file" || { printf '%s\n' "$file was not written by this provider" && return 1; }
		while IFS= read -r line; do found=$found$line$newline; done <"$file"
		[ "$found" != "$text" ] || return 0
	fi
	umask 022
	: >"$state/reload-due"
	[ -d "${file%/*}" ] || mkdir "${file%/*}" || return
	printf '%s' "$text" | dd of="$file.new" conv=fsync status=none && mv "$file.new" "$file" && return
	rm -f "$file.new"
	return 1
}

remove() {
	for file in "$@"; do
		shift
		if is_ours "$file"; then set -- "$@" "$file"; fi
	done
	[ $# -gt 0 ] || return 0
	: >"$state/reload-due"
	rm -f "$@" || return
	for file in "$@"; do
		case $file in */awsattach-needs-*) rmdir "${file%/*}" 2>/dev/null || : ;; esac
	done
}

reload() {
	[ -e "$state/reload-due" ] || return 0
	systemctl daemon-reload && rm -f "$state/reload-due"
}

# A subshell would keep this shell's saved copy of the agent's pipe, and the agent waits until that is closed.
reload_later() {
	/bin/sh -c "sleep 2; rm $state/reload-due && systemctl daemon-reload" </dev/null >/dev/null 2>&1 3>&- &
}

stop() { killable systemctl stop -- "$@"; }
start() { killable systemctl start -- "$@"; }
reset_failed() { systemctl reset-failed -- "$@"; }
linger() { sleep 1; }

# Before systemd 242 a device wants its mount, which may be loaded with other options.
await_device() { killable systemctl start --job-mode=ignore-requirements -- "$1"; }
