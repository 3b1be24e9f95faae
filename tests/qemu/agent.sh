#!/bin/sh
# Stands in for the SSM agent: runs the scripts that arrive on three serial ports.

# A request is a script in base64. The reply is its exit status, output and errors, the last two in base64.
serve() {
	echo ready
	while head -n 1 | base64 -d >"$1.sh" && [ -s "$1.sh" ]; do
		chmod +x "$1.sh"
		# A pipe, as the agent uses: a daemon that keeps it open holds up the reply.
		{
			/bin/sh -c "$1.sh" </dev/null 2>"$1.err"
			echo $? >"$1.status"
		} | base64 -w 0 >"$1.out"
		echo "$(cat "$1.status"),$(cat "$1.out"),$(base64 -w 0 "$1.err")"
	done
}

for number in 1 2 3; do
	port=/dev/vport0p$number
	# A port's node can appear before the driver lets it be opened.
	until [ -c "$port" ] && serve "/tmp/agent$number" <>"$port" >&0; do sleep 0.1; done &
done
wait
