# shellcheck shell=bash disable=SC2154
# dtest, dtestcm, dtestsrq and dtestx when data is damaged, or the peer dies, stalls or differs.

# serve SIDE TOOL [OPTION...] and join SIDE TOOL [OPTION...] start the two ends.
serve() {
	server "$1" "$2" -P "$adapter" "${@:3}"
	await_ready "$2"
}
join() { client "$1" "$2" -P "$adapter" -h "$server_address" "${@:3}"; }

other_end() { [ "$1" = server ] && echo client || echo server; }

# corrupts SENDER FRAME REPORTER MESSAGE TOOL [OPTION...]
corrupts() {
	local port=45248
	[ "$5" != dtestx ] || port=31112
	server ours DAPL_TCP_CRC=0 "$5" -P "$adapter" "${@:6}"
	await_ready "$5"
	start relay b system "$lab/spoil" "$client_address" "$server_address" "$port" "$1" "$2"
	await_text relay ready
	client ours DAPL_TCP_CRC=0 "$5" -P "$adapter" -h "$client_address" "${@:6}"
	finish "$3" 1
	expect relay 'flipped a bit'
	expect "$3.err" "with 192\.0\.2\.[12]: $4 is corrupt: byte [0-9]+ is 0x.., not 0x.."
	finish "$(other_end "$3")" 1
	forbid server 'Complete\. PASSED|Complete\.$|atomic test PASSED'
	forbid client 'Complete\. PASSED|Complete\.$|atomic test PASSED'
}

small=(-b 1000 -B 1)
add netns 'dtest reports a damaged greeting' \
	corrupts client 0 server "the client's private data" dtest "${small[@]}"
add netns 'dtest reports a damaged answer in a reject' \
	corrupts server 0 client "the server's private data" dtest --reject
add netns 'dtest reports a damaged write' \
	corrupts client 1 server 'the data that the peer wrote' dtest "${small[@]}"
add netns 'dtest reports a damaged read' \
	corrupts server 3 client 'the data read from the peer' dtest "${small[@]}"
add netns 'dtest reports damage to the very last message, at both ends' \
	corrupts server 105 client 'a message' dtest "${small[@]}"
add netns 'dtest -D reports a damaged write' \
	corrupts client 7 client 'the echoed data' dtest -D -b 1000 -B 20
add netns 'dtestcm reports a damaged answer' \
	corrupts server 0 client "the server's private data" dtestcm -c 5 -b 1 -w
add netns 'dtestsrq reports a damaged message' \
	corrupts client 3 server 'a message' dtestsrq -B 2 -b 1000
add netns 'dtestx reports a damaged write' \
	corrupts server 1 client 'the data that the peer wrote' dtestx -b 1000

# Each of these runs until it is stopped, and prints the text once it is under way.
endless=(
	'RDMA WRITE DATA|dtest -b 4096 -B 2000000000'
	'RDMA WRITE PINGPONG|dtest -D -b 64 -B 2000000000'
	'Connecting|dtestcm -c 50 -b 1 -d 1 -w'
	'CONNECTED|dtestsrq -c 3 -B 2 -t 2000000000 -b 64'
)

# start_endless 'TEXT|TOOL OPTION...' [OPTION...]
start_endless() {
	local words
	read -ra words <<<"${1#*|}"
	serve ours "${words[@]}" "${@:2}" --json server.json
	join ours "${words[@]}" "${@:2}" --json client.json
	await_text client "${1%|*}"
}

# The timeout is long, so the case passes only if the peer's death itself is noticed.
reports_death() {
	local survivor
	survivor=$(other_end "$1")
	start_endless "$2" --timeout 600
	signal "$1" KILL
	finish "$survivor" 1
	expect "$survivor.err" "with [0-9.]+: .*(died|lost|broke|refused|left|rejected)"
	expect_json "$survivor.json" 'verdict == "failed" and error["step"] and error["peer"]'
	expect_json "$1.json" 'verdict == "unfinished"'
}

stops_on_ctrl_c() {
	local words
	start_endless "$2" --timeout 600
	signal "$1" INT
	finish "$1" 1
	expect "$1.err" ': interrupted$'
	expect_json "$1.json" 'verdict == "interrupted" and timings["close"]["count"] == 1'
	finish "$(other_end "$1")" 1
	read -ra words <<<"${2#*|}"
	serve ours "${words[@]}"
}

gives_up_on_a_stalled_peer() {
	start_endless "$1" --timeout 2
	signal server STOP
	finish client 1
	expect client.err 'timed out after [23] s waiting for'
}

for run in "${endless[@]}"; do
	for victim in server client; do
		add local "${run#*|}: the $victim is killed" reports_death "$victim" "$run"
		add local "${run#*|}: Ctrl-C at the $victim, and a restart" stops_on_ctrl_c "$victim" "$run"
	done
	add local "${run#*|}: the server stalls" gives_up_on_a_stalled_peer "$run"
done
for run in "${endless[@]:1}"; do
	add rxe,rxe "${run#*|}: the client is killed" reports_death client "$run"
done

# Two of our dtestx finish too soon to be killed, but the reference's sleeps.
dtestx_reports_death() {
	local survivor
	survivor=$(other_end "$1")
	serve "$2" dtestx
	join "$3" dtestx
	await_text "$survivor" 'Doing CMP and SWAP'
	signal "$1" KILL
	finish "$survivor" 1
	expect "$survivor.err" 'with [0-9.]+: .*(died|lost)'
	expect "$survivor.out" 'test FAILED'
}
add local 'dtestx: the server is killed' dtestx_reports_death server ref@ours ours
add local 'dtestx: the client is killed' dtestx_reports_death client ours ref@ours

# The target of a stream of writes sees no event until its end.
outlasts_the_timeout() {
	serve ours dtest -u -w -b 65536 -B 2000000000 --timeout 2
	join ours dtest -u -w -b 65536 -B 2000000000
	await_text server 'RDMA WRITE'
	sleep 4
	signal client STOP
	forbid server.err .
	finish server 1
	expect server.err 'timed out after 2 s'
}
add local 'dtest takes arriving writes for progress' outlasts_the_timeout

# differs 'TOOL OPTION...' 'TOOL OPTION...'
differs() {
	local at_server at_client
	read -ra at_server <<<"$1"
	read -ra at_client <<<"$2"
	serve ours "${at_server[@]}" --timeout 600
	join ours "${at_client[@]}" --timeout 600
	finish client 1
	finish server 1
	expect client.err 'different options: ".*" here, ".*" at the server'
	expect server.err 'different options: ".*" here, ".*" at the client'
}

add_mismatch() { add "$1" "$2 against $3" differs "$2" "$3"; }
add_mismatch 'local rxe,rxe' 'dtest -B 10 -b 4096' 'dtest -B 10 -b 8192'
add_mismatch local 'dtest -W -b 64' 'dtest -b 64'
add_mismatch local 'dtest -W -B 5' 'dtest -W -B 6'
add_mismatch local 'dtest --reject' 'dtest'
add_mismatch local 'dtest' 'dtestcm'
add_mismatch local 'dtestcm -c 20' 'dtestcm -c 21'
add_mismatch local 'dtestcm -c 20 -m' 'dtestcm -c 20'
add_mismatch 'local rxe,rxe' 'dtestsrq -t 3' 'dtestsrq -t 4'
add_mismatch local 'dtestsrq -c 2 -b 64' 'dtestsrq -c 3 -b 128'
add_mismatch local 'dtestx -b 64' 'dtestx'

not_a_tool() {
	start server a system python3 -c '
import socket
socket.create_server(("127.0.0.1", 15828)).accept()[0].sendall(b"\xff" * 128)'
	join ours dtest
	finish client 3
	expect client.err 'is not from a DAPL test tool'
}
add local 'another service on the side channel is named' not_a_tool
