# shellcheck shell=bash disable=SC2154,SC2034
# Many connections at once, with short queues and with peers that dawdle, stop or die.
# SOAK=1 runs each case at full size.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

# Two hosts, so that each has its own descriptors and ports.
full_size() { by_place 10000 2000; }
usual_size() { sized "$(by_place 1000 60)" "$(full_size)"; }
limit=$(sized 240 1800)

# add_storm 'WHERE...' NAME FUNCTION [ARGUMENT...]: netns has TCP, so one host adds shared memory.
add_storm() {
	add "$@"
	add local "$2, over shm" with_path shm "${@:3}"
}

all_at_once() {
	count=$(sized "$(by_place 10000 200)" "$(full_size)")
	storm_server
	storm_client --rounds 1
	expect_clean_run
	expect_tally client "$count" rounds
	note_times
}
add_storm 'netns rxe,rxe' 'all connect at once' all_at_once

# ends FATE [OPTION...]
ends() {
	count=$(usual_size)
	storm_server "${@:2}"
	storm_client --end "$@"
	expect_clean_run
}
add_storm 'netns rxe,rxe' 'both sides disconnect at once, with EVDs of 8' ends both --evd 8
add_storm netns 'the server disconnects, with EVDs of 8' ends server --evd 8
add_storm netns 'the client frees busy endpoints' ends free

# The listener's EVD is its backlog, so most callers are refused, but none is rejected.
short_backlog() {
	count=$(usual_size)
	storm_server --backlog 8 --delay 1
	storm_client
	finish client
	finish_server
	(($(tally client refused) > 0)) || fail 'the backlog was never full'
	expect_tally client "$count" disconnected refused
	expect_tally server "$(tally client established)" disconnected
	expect server 'its EVD of 8 is full'
}
add_storm netns 'a listener with an EVD of 8 refuses the overflow' short_backlog

short_backlog_with_retries() {
	count=$(sized "$(by_place 300 40)" "$(by_place 2000 200)")
	storm_server --backlog 8 --evd 8
	storm_client --retry --evd 8
	expect_clean_run
}
add_storm 'netns rxe,rxe' 'callers that try again all get past an EVD of 8' short_backlog_with_retries

slow_server() {
	count=$(sized 200 "$(full_size)")
	storm_server --delay 2
	storm_client
	expect_clean_run
}
add_storm netns 'a slow server' slow_server

# The server is stopped for longer than a handshake may take, and must not blame the callers.
stopped_server() {
	local seconds
	seconds=$(sized 3 20)
	count=$(usual_size) environment=("DAPL_TCP_HANDSHAKE_MS=${seconds}000")
	storm_server --halfway stop
	storm_client
	await_text server '^halfway'
	sleep "$seconds.2"
	signal server CONT
	expect_clean_run
}
add_storm netns 'a server that stops halfway, and goes on' stopped_server

server_never_answers() {
	count=$(usual_size)
	storm_server
	signal server STOP
	on a true
	storm_client --patience 500
	finish client
	expect_tally client "$count" 'timed out'
	signal server CONT
	finish_server
	expect_tally server 0 established
}
add 'netns local' 'connects to a stopped server time out' server_never_answers

server_dies_connecting() {
	count=$(usual_size)
	storm_server --halfway die
	storm_client --rounds 1000000
	finish server 137
	finish client
	expect_tally client "$count" disconnected broken refused unreachable
	(($(tally client established) >= count / 2)) || fail 'too few were established'
}
add_storm 'netns rxe,rxe' 'the server is killed halfway through the connects' server_dies_connecting

client_dies_connecting() {
	count=$(usual_size)
	storm_server
	storm_client --halfway die
	finish client 137
	finish_server
	expect_tally server "$(tally server begun)" disconnected broken abandoned
	(($(tally server begun) >= count / 2)) || fail 'too few were accepted'
}
add_storm 'netns rxe,rxe' 'the client is killed halfway through the connects' client_dies_connecting

# dies_in_traffic VICTIM SURVIVOR
dies_in_traffic() {
	count=$(usual_size)
	storm_server
	storm_client --rounds 1000000
	await_established
	sleep 0.3
	signal "$1" KILL
	[ "$2" = client ] || signal server USR1
	finish "$2"
	expect_tally "$2" "$count" disconnected broken
}
add_storm netns 'the server is killed in traffic' dies_in_traffic server client
add_storm netns 'the client is killed in traffic' dies_in_traffic client server

# The client has fewer local ports than it makes connects.
no_port_left() {
	local ports=net.ipv4.ip_local_port_range
	count=20
	storm_server
	on b sysctl -q "$ports=61000 61009"
	storm_client
	finish client 1
	on b sysctl -q "$ports=32768 60999"
	expect client 'dat_ep_connect failed: DAT_INSUFFICIENT_RESOURCES'
	expect_tally client 11 begun
}
add netns 'a connect with no port left fails at once' no_port_left

add_on_both_paths "the TCP provider's limits hold, and one more is refused" \
	run ours test/system/storm/limits
