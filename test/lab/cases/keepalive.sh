# shellcheck shell=bash disable=SC2154,SC2034,SC2119
# DAPL_KEEPALIVE_MS on RDMA devices, between two hosts.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

# probed_by_client SERVER_SIDE: idle connections, on which only the client probes.
probed_by_client() {
	count=4
	server "$1" storm -P "$adapter" --timeout 100 -c "$count" -p "$(storm_port)" -s
	await_text server '^listening'
	environment=(DAPL_KEEPALIVE_MS=6000)
	storm_client --hold
	await_established
}

# The peer's device answers, though its process is stopped for longer than the period. Only the
# client is judged, because the reference leaks descriptors and loses flushes.
stopped_peer_is_alive() {
	probed_by_client ours@ref
	signal server STOP
	sleep 7
	signal server CONT
	signal client USR1
	finish client
	expect_tally client $((2 * count)) rounds
	expect_tally client "$count" disconnected
}
add rxe,rxe 'a stopped peer on the reference answers the probes' stopped_peer_is_alive

vanished_peer_is_noticed() {
	local began
	probed_by_client ours
	trap 'deadline=$((SECONDS + 60)); on a tc qdisc delete dev ib0 root' EXIT
	on a tc qdisc replace dev ib0 root netem loss 100%
	began=$SECONDS
	finish client
	note "noticed after about $((SECONDS - began)) s"
	expect_tally client "$count" broken
	expect client 'no answer to a probe within DAPL_KEEPALIVE_MS'
}
add 'rxe,rxe siw,siw' 'a vanished peer is noticed' vanished_peer_is_noticed

# The device's retries run out long before the next probe, and the program sees only flushes.
device_gives_up_first() {
	count=4
	storm_server
	environment=(DAPL_KEEPALIVE_MS=6000 DAPL_ACK_TIMER=15)
	storm_client --hold
	await_established
	signal server KILL
	finish client
	expect_tally client "$count" broken
	expect client.err 'the peer stopped answering'
	forbid client.err 'bad request'
}
add rxe,rxe 'a probe that the device gives up on is logged as silence' \
	with_handshake ucm device_gives_up_first
