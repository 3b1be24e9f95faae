# run_command DEVICE ACTION SHOWS_OUTPUT BASE64 runs the user's command. Its output goes to a file, so
# that a daemon which keeps that open delays nobody.
run_command() {
	file=$state/command log=$state/$1-$2.log shows_output=$3
	rm -f "$log"
	printf '%s\n' "$4" | base64 -d >"$file" || return
	# /run is often mounted noexec, so the #! line is read here and not by the kernel.
	read -r first_line <"$file"
	case $first_line in
	'#!'*) ;;
	*) first_line='#!/bin/sh -e' ;;
	esac
	read -r interpreter option <<-END
		${first_line#??}
	END
	# The command may need a link that udev is about to make.
	if [ "$2" = after-attaching ] && command -v udevadm >/dev/null; then udevadm settle --timeout=10; fi
	case $1 in
	vol-*) find_disk "$1" && export DEVICE="/dev/$disk" VOLUME_ID="$1" ;;
	*) find_interface "$1" && export INTERFACE="$interface" NETWORK_INTERFACE_ID="$1" ;;
	esac || { [ "$2" = before-detaching ] && return 0 || return 1; } # the wait for it has told that it is missing
	HOME=~root # the agent sets none
	[ -d "$HOME" ] || HOME=/root
	export HOME
	killable "$interpreter" ${option:+"$option"} "$file" </dev/null >"$log" 2>&1
	status=$?
	rm -f "$file"
	if [ "$status" -ne 0 ] && [ "$shows_output" = yes ]; then tail -c 2000 "$log" | tail -n 10; fi
	return "$status"
}
