# shellcheck shell=bash disable=SC2154,SC2034,SC2119
# The scm and ucm handshakes: untrusted peers, storms, loss, settings, and the choice of a GID.
# SOAK=1 runs the storms at full size, and a case that takes a minute.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

limit=$(sized 300 1800)

bare_peers() {
	start suite a ours DAPL_DBG_TYPE=3 "LD_PRELOAD=$(device_driver)" \
		test/system/handshakes/handshakes --timeout-scale 4 --filter="$handshake" "$adapter"
	tap suite
	forbid suite.err 'restarted'
}
add rxe 'scm against bare sockets' with_handshake scm bare_peers
add rxe 'ucm against a bare queue pair' with_handshake 'ucm infiniband' bare_peers

aged() {
	start suite a ours "LD_PRELOAD=$(device_driver)" test/system/handshakes/handshakes \
		--timeout-scale 16 --filter=aged "$adapter"
	tap suite
}
[ -z "${SOAK:-}" ] || add rxe 'ucm: an old connection on RoCE' with_handshake ucm aged

# ---- Storms ----

# ends COUNT FATE
ends() {
	count=$(sized "$1" 2000)
	storm_server
	storm_client --end "$2"
	expect_clean_run
	note_times
}
add rxe,rxe 'scm: all connect at once, and both sides disconnect at once' \
	with_handshake scm ends 200 both
add rxe,rxe 'ucm: all connect at once, and both sides disconnect at once' \
	with_handshake ucm ends 200 both

# The client's adapter stays open until the server has seen every ending.
expect_all_endings() {
	finish_server
	signal client USR2
	finish client
	for side in client server; do
		expect_tally $side "$count" begun
		expect_tally $side "$count" established
		expect_tally $side "$count" disconnected
	done
}

# The storm itself fails if a connection is established twice.
lossy_storm() {
	count=1000 environment=(AS_IB_LOSS=5)
	storm_server
	environment+=(AS_IB_SEED=2)
	storm_client --rounds 1 --stay
	await_established
	expect_all_endings
	note_times
	note "the client lost $(lost_datagrams client) datagrams, and the server $(lost_datagrams server)"
	(($(lost_datagrams client) > 100 && $(lost_datagrams server) > 50)) || fail 'too few were lost'
}
add rxe,rxe 'ucm: 1,000 connects with 5% of the datagrams lost' \
	with_handshake 'ucm infiniband' lossy_storm

# A repeat would otherwise be a second request.
lossy_rejects() {
	count=100 environment=(AS_IB_LOSS=10 DAPL_UCM_REP_TIME=200)
	storm_server
	storm_client --end reject
	finish client
	finish_server
	expect_tally client "$count" rejected
	expect_tally server "$count" rejected
	(($(lost_datagrams server))) || fail 'no reject was lost'
}
add rxe,rxe 'ucm: a lost reject is sent again' with_handshake 'ucm infiniband' lossy_rejects

# Its end is not awaited, because the reference leaks descriptors and loses flushes.
reference_server() {
	server ours@ref storm -P "$adapter" --timeout 100 -c "$count" -p "$(storm_port)" -s "$@"
	await_text server '^listening'
}

lossy_calls_to_reference() {
	count=100 environment=(AS_IB_LOSS=10)
	reference_server
	storm_client --hold
	await_established
	(($(lost_datagrams client))) || fail 'nothing was lost'
}
add rxe,rxe 'ucm: calls to the reference survive loss' \
	with_handshake 'ucm infiniband' lossy_calls_to_reference

# The second call shows that the reference has survived our word of the first one's withdrawal.
withdrawn_from_reference() {
	count=2
	reference_server --delay 1500
	count=1
	storm_client --patience 500
	finish client
	expect_tally client 1 'timed out'
	storm_client --rounds 1
	finish client
	expect_tally client 1 rounds
}
add rxe,rxe 'ucm: the reference survives a withdrawal' \
	with_handshake 'ucm infiniband' withdrawn_from_reference

overflow() {
	count=200 environment=(DAPL_UCM_QP_SIZE=16 DAPL_UCM_REP_TIME=200 DAPL_UCM_RTU_TIME=200)
	storm_server
	storm_client --rounds 1 --stay
	await_established
	expect_all_endings
}
add rxe,rxe 'ucm: a storm gets through a short receive queue' with_handshake ucm overflow

cut_off() { change "$1" 'tc qdisc replace dev ib0 root netem loss 100%' 'tc qdisc delete dev ib0 root'; }

disconnect_across_partition() {
	count=20
	storm_server
	storm_client --hold --rounds 0 --end abrupt --stay
	await_established
	cut_off b
	signal client USR1
	await_text client '^the rounds and endings took'
	sleep 1
	undo
	expect_all_endings
}
for handshake in scm ucm; do
	add rxe,rxe "$handshake: a disconnect returns at once in a partition, and arrives after it" \
		with_handshake $handshake disconnect_across_partition
done

# On Soft-RoCE each repeat of a disconnect then fails, and stops the handshake's queue pair.
link_goes_down() {
	count=20 environment=(DAPL_UCM_DREP_TIME=10 DAPL_UCM_DREQ_RETRY=30)
	storm_server
	storm_client --hold --rounds 0 --end abrupt --stay
	await_established
	change b 'ip link set ib0 down' 'ip link set ib0 up'
	signal client USR1
	await_text client 'is being restarted'
	sleep 3
	undo
	expect_all_endings
	forbid client.err 'cannot be restarted'
}
add rxe,rxe 'ucm: an adapter outlasts a link that is down' with_handshake ucm link_goes_down

# The server takes the requests only once the client has gone.
withdrawn() {
	count=20
	storm_server
	signal server STOP
	on a true
	storm_client --patience 2000
	finish client
	expect_tally client "$count" 'timed out'
	expect client.err "within the timeout: $1"
	signal server CONT
	await_text server '^dapl-ng: .*the caller gave up'
	finish_server
	expect_tally server 0 established
	expect_tally server "$(tally server begun)" abandoned
}
add rxe,rxe 'scm: a timeout withdraws the call' \
	with_handshake scm withdrawn "the peer's host has the request"
add rxe,rxe 'ucm: a timeout withdraws the call' \
	with_handshake ucm withdrawn "the peer's program has gone"

# server_dies ENDING
server_dies() {
	count=4
	storm_server
	storm_client --hold
	await_established
	signal server KILL
	finish client
	expect_tally client "$count" "$1"
}
add rxe,rxe 'scm: a dead process is noticed' with_handshake scm server_dies disconnected
add rxe,rxe 'ucm: a dead process is noticed, with no setting' with_handshake ucm server_dies broken

server_dies_in_traffic() {
	count=4 environment=(DAPL_ACK_TIMER=16)
	storm_server
	storm_client --hold
	await_established
	signal server KILL
	finish server 137
	signal client USR1
	finish client
	expect_tally client "$count" broken
}
add rxe,rxe 'ucm: a request to a dead process fails' \
	with_handshake ucm server_dies_in_traffic

repeats_run_out() {
	count=1
	storm_server
	signal server KILL
	environment=(DAPL_UCM_RETRY=3 DAPL_UCM_REP_TIME=100 AS_IB_TRACE=1)
	storm_client
	finish client
	expect_tally client 1 unreachable
	(($(grep -c 'as-ib: datagram .* 00090001' client.err) == 3)) || fail 'not three requests'
}
add rxe,rxe 'ucm: a request is repeated as often as DAPL_UCM_RETRY says' \
	with_handshake 'ucm infiniband' repeats_run_out

# The address is the server's, but for the last byte of its IPv4 address.
absent_host() {
	count=1
	storm_server
	sed -i 's/^\(listening at 0a0002\)01/\163/' server.out
	storm_client --patience 300
	finish client
	expect client.err 'cannot connect to 192\.0\.2\.99/qp[0-9]+ .* address not resolved within the timeout'
}
add rxe,rxe 'ucm: an absent host on RoCE times out' with_handshake ucm absent_host

# ---- Settings ----

queue_pair_settings() {
	local given=(DAPL_IB_SL=3 DAPL_IB_MTU=1024 DAPL_ACK_TIMER=18 DAPL_ACK_RETRY=5 DAPL_RNR_TIMER=9
		DAPL_RNR_RETRY=6 DAPL_GLOBAL_ROUTING=1 DAPL_HOP_LIMIT=33 DAPL_TCLASS=8)
	dtest_pair 'ours AS_IB_TRACE=1 DAPL_KEEPALIVE_MS=0' \
		"ours AS_IB_TRACE=1 ${given[*]}" -D -b 4096 -B 10
	expect server.err 'lid 0x202 sl 0 global 0 .* mtu 1024 psn 1 reads-in [0-9]+ rnr-timer 12$'
	expect server.err 'psn 1 reads-out [0-9]+ ack-timer 20 retries 7 rnr-retries 7$'
	expect client.err 'lid 0x201 sl 3 global 1 hops 33 class 8 mtu 1024 psn 1 .* rnr-timer 9$'
	expect client.err 'ack-timer 18 retries 5 rnr-retries 6$'
	forbid client.err 'dapl-ng:'
}

# Only the queue pair of ucm's handshake stays in the first partition.
partition() {
	local own=0
	[ "$handshake" = scm ] || own=1
	dtestcm_pair ours 'ours AS_IB_TRACE=1 DAPL_IB_PKEY=2' -c 2 "$@"
	(($(grep -c 'pkey-index 1$' client.err) >= 2)) || fail 'no endpoint is in the partition'
	(($(grep -c 'pkey-index 0$' client.err || true) == own)) ||
		fail 'an endpoint is in the first partition'
}

# cannot_open REGEX VARIABLE=VALUE
cannot_open() {
	start main a ours "$2" dtest -P "$adapter" --self
	finish main 3
	expect main.err "cannot open $adapter: $1"
}

for handshake in scm ucm; do
	add rxe,rxe "$handshake: the settings reach the queue pair" \
		with_handshake "$handshake infiniband" queue_pair_settings
	add rxe,rxe "$handshake: endpoints join the partition" \
		with_handshake "$handshake infiniband" partition
	add rxe,rxe "$handshake: datagram endpoints join the partition" \
		with_handshake "$handshake infiniband" partition -u -w
	add rxe "$handshake: a partition that the port lacks" with_handshake $handshake \
		cannot_open 'port 1 of rxe0 is not in the partition DAPL_IB_PKEY=0x8001' DAPL_IB_PKEY=0x8001
done
add rxe 'scm: DAPL_SCM_NETDEV names no interface' with_handshake scm \
	cannot_open 'DAPL_SCM_NETDEV is absent0, which is no interface' DAPL_SCM_NETDEV=absent0

# ---- RoCE ----

unequal_mtus() {
	change a 'ip link set ib0 mtu 1500' 'ip link set ib0 mtu 4200'
	dtest_pair ours ours -D -b 65536 -B 10
}

# ipv6_packets: how many host A has received.
ipv6_packets() {
	on a cat /proc/net/snmp6 >/dev/null
	awk '$1 == "Ip6InReceives" { print $2 }' command.out
}

# travels_by ipv4|link-local SERVER_SIDE CLIENT_SIDE
travels_by() {
	local before packets
	before=$(ipv6_packets)
	dtest_pair "$2" "$3" -b 4096 -B 100
	packets=$(($(ipv6_packets) - before))
	[ "$1" = ipv4 ] && ((packets < 20)) || { [ "$1" = link-local ] && ((packets > 100)); } ||
		fail "$packets IPv6 packets came"
}

for handshake in scm ucm; do
	add rxe,rxe "$handshake: unequal MTUs" with_handshake $handshake unequal_mtus
	add rxe,rxe "$handshake: our own peers use a routable GID" \
		with_handshake $handshake travels_by ipv4 ours ours
done
add rxe,rxe 'scm: a server on the reference gets GID 0' \
	with_handshake scm travels_by link-local ours@ref ours
add rxe,rxe 'scm: a client on the reference gets GID 0' \
	with_handshake scm travels_by link-local ours ours@ref

# move_address HOST OLD NEW...: the old one goes to loopback, where dtest's side channel finds it.
move_address() {
	local address
	undo_by "$1" sh -c "ip address delete $2/32 dev lo; ip address flush dev ib0 scope global
		ip route flush dev ib0; ip address add $2/24 dev ib0"
	ips "$1" "address delete $2/24 dev ib0" "address add $2/32 dev lo" \
		"route add 192.0.2.0/24 dev ib0 src $2"
	for address in "${@:3}"; do ips "$1" "address add $address dev ib0"; done
}

only_ipv6() {
	move_address a "$server_address" '2001:db8::1/64 nodad'
	move_address b "$client_address" '2001:db8::2/64 nodad'
	dtest_pair ours ours -b 4096 -B 10
	on a ip -6 neighbour show 2001:db8::2
	expect command lladdr
}
add rxe,rxe 'ucm: a global IPv6 GID serves where there is no IPv4 one' with_handshake ucm only_ipv6
