# shellcheck shell=bash disable=SC2154
# Steps for the cases that run test/system/storm/storm. A case sets $count, the number of connections,
# and may set the array $environment for both programs.

# sized QUICK LONG: prints the first, or with SOAK set the second.
sized() { [ -n "${SOAK:-}" ] && echo "$2" || echo "$1"; }

# by_place TCP ROCE: emulated hosts are given less to do.
by_place() { [[ $place == @(netns|local) ]] && echo "$1" || echo "$2"; }

# Each case has its own port, because the callers of the last case leave theirs in TIME_WAIT.
storm_port() {
	local folder=${work##*/}
	echo $((16000 + ${folder%%-*}))
}

storm_server() {
	server ours "${environment[@]}" storm -P "$adapter" --timeout 100 -c "$count" \
		-p "$(storm_port)" -s "$@"
	await_text server '^listening'
}

storm_client() {
	local address
	address=$(sed -n 's/^listening at //p' "$work/server.out")
	client ours "${environment[@]}" storm -P "$adapter" --timeout 100 -c "$count" \
		-p "$(storm_port)" -h "${address:-$server_address}" "$@"
}

await_established() {
	await_text client '^all are established'
	await_text server '^all are established'
}

# The server passes only once each of its connections has ended.
finish_server() {
	signal server USR1
	finish server
}

# tally NAME KIND: prints how many of that kind the program counted.
tally() { sed -nE "s/^$1:.* $2 ([0-9]+).*/\1/p" "$work/$1.out"; }

# expect_tally NAME NUMBER KIND...: those kinds add up to the number.
expect_tally() {
	local kind sum=0
	for kind in "${@:3}"; do sum=$((sum + $(tally "$1" "$kind"))); done
	((sum == $2)) || fail "the $1 counted $sum of '${*:3}', not $2"
}

# Every connection was made at the first try, and ended in a disconnect on both sides.
expect_clean_run() {
	local side
	finish client
	finish_server
	for side in client server; do
		expect_tally $side "$count" established
		expect_tally $side "$count" disconnected
	done
}

note_times() { note "$count connections: $(grep ' took ' "$work/client.out" | paste -sd ';')"; }
