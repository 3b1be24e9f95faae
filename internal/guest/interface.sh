# shellcheck shell=sh
# shellcheck disable=SC2154 # $mac is a setting of the job.

# Prints the kernel's name for the interface. VLANs and bridges share its address, but stand on no device.
find_interface() {
	for link in /sys/class/net/*; do
		if [ -e "$link/device" ] && read -r address 2>/dev/null <"$link/address" && [ "$address" = "$mac" ]; then
			echo "${link##*/}"
			return
		fi
	done
	return 1
}
