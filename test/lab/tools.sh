# shellcheck shell=bash disable=SC2154
# Whole runs of the test tools, for any topic: TOOL_pair SERVER_SIDE CLIENT_SIDE [OPTION...].
# A side may carry variables, as in 'ours DAPL_TCP_CRC=1'. The reference's tools exit with 0
# after most failures, so each run is also judged by what it prints.

side_channel_port=15828

# What the TCP provider uses within one host. A whole run may have shared memory turned off.
# shellcheck disable=SC2034
if [ "${DAPL_TCP_SHM:-}" = 0 ]; then one_host_path=tcp; else one_host_path=shm; fi

# plant FAULT: prints the variables that plant one of the faults of test/dapltest/plant.c.
plant() { echo "LD_PRELOAD=$build/test/dapltest/.libs/plant.so PLANT=$1"; }

# await_ready TOOL: waits until the program called "server" can take a client.
await_ready() {
	if [ "$1" = dtestsrq ]; then
		await_text server 'server ready on port'
	else
		await_port server "$side_channel_port"
	fi
}

# expect_json FILE CONDITION...: conditions are Python, over the members of a tool's results.
expect_json() {
	python3 - "$@" <<-'PYTHON'
		import json, sys
		results = json.load(open(sys.argv[1], encoding="utf-8"))
		sys.exit("\n".join(f"not so: {c}" for c in sys.argv[2:] if not eval(c, results)) or 0)
	PYTHON
}

# side_channel_pair TOOL RESULT_REGEX SERVER_SIDE CLIENT_SIDE [OPTION...]
side_channel_pair() {
	local server_side client_side target=(-h "$server_address")
	read -ra server_side <<<"$3"
	read -ra client_side <<<"$4"
	server "${server_side[@]}" "$1" -P "$adapter" -s "${@:5}"
	await_ready "$1"
	[ "$1" != dtestx ] || target+=(-c)
	# The reference's dtestsrq has no other way to find a ucm server, or to be found.
	if [[ $1 = dtestsrq && $handshake = ucm && "${server_side[0]} ${client_side[0]}" = *ref* ]]; then
		read -ra target < <(sed -nE 's/.*\(QPN\)=(0x\w+), port\(LID\)=(0x\w+).*/-q \1 -l \2/p' \
			"$work/server.out")
	fi
	client "${client_side[@]}" "$1" -P "$adapter" "${target[@]}" "${@:5}"
	finish client
	expect client "$2"
	finish server
	expect server "$2"
}

dtest_pair() { side_channel_pair dtest 'DAPL Test Complete\. PASSED' "$@"; }
dtestcm_pair() { side_channel_pair dtestcm 'DAPL Connection Test Complete\.' "$@"; }

dtestx_pair() {
	local test=immed/atomic
	[[ " ${*:3} " != *' -'[uU]' '* ]] || test=UD
	side_channel_pair dtestx "$test test PASSED" "$@"
}

dtestsrq_pair() {
	side_channel_pair dtestsrq 'SRQ Test Complete\.' "$@"
	forbid client 'Error|ERR'
	forbid server 'Error|ERR'
}

# Only the client gets the options.
datperf_pair() {
	local server_side client_side
	read -ra server_side <<<"$1"
	read -ra client_side <<<"$2"
	server "${server_side[@]}" datperf -P "$adapter"
	await_text server '^Listening on'
	client "${client_side[@]}" datperf -P "$adapter" "$server_address" "${@:3}"
	finish client
	finish server
}

# The options are those of a transaction test, or a performance test.
dapltest_pair() { dapltest_run T 'Total WQE *: *[0-9.]*[1-9]' "$@"; }
dapltest_performance_pair() { dapltest_run P '^raw: ' "$@"; }

# dapltest_run TEST RESULT_REGEX SERVER_SIDE CLIENT_SIDE [OPTION...]: then tells the server to quit.
dapltest_run() {
	local server_side client_side target=(-D "$adapter" -s "$server_address")
	read -ra server_side <<<"$3"
	read -ra client_side <<<"$4"
	server "${server_side[@]}" dapltest -T S -D "$adapter"
	await_text server 'Service Point Ready'
	client "${client_side[@]}" dapltest -T "$1" "${target[@]}" "${@:5}"
	finish client
	expect client "$2"
	forbid client 'Error|Warning'
	start quit b "${client_side[@]}" dapltest -T Q "${target[@]}"
	finish quit
	finish server
	forbid server 'Error|Warning'
}
