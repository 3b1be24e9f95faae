# Sets $interface to the kernel's name for one. VLANs and bridges share its address, but stand on no device.
# $addresses has "ID=MAC" for each.
find_interface() {
	for link in /sys/class/net/*; do
		if [ -e "$link/device" ] && read -r mac 2>/dev/null <"$link/address"; then
			case " $addresses " in *" $1=$mac "*) interface=${link##*/} && return ;; esac
		fi
	done
	return 1
}

await_interface() { within "$2" find_interface "$1"; }

# Some distributions set up an interface that arrives, and would undo what a command has set before that.
configured() {
	[ -d /run/systemd/system ] || return 0
	udevadm settle --timeout=10
	within 30 is_left_alone "$1" || :
}

is_left_alone() {
	find_interface "$1" && read -r index <"/sys/class/net/$interface/ifindex" || return
	! grep -qsE '^ADMIN_STATE=(pending|initialized|configuring)$' "/run/systemd/netif/links/$index" &&
		! systemctl list-jobs --no-legend --full | grep -qF -e "@$interface.service" -e cloud-init-hotplugd
}
