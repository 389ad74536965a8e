# shellcheck shell=bash disable=SC2154,SC2034
# A connect that comes to nothing names the stage that it reached.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

absent=192.0.2.99
beyond=198.51.100.1

# firewall RULE: on the server's input.
firewall() {
	[ -x /usr/sbin/nft ] || command -v nft >/dev/null || unavailable 'nftables is not installed'
	undo_by a nft flush ruleset
	on a nft "table ip firewall { chain input { type filter hook input priority 0; $1; }; }"
}

# The lab's hosts have no nftables. There the client keeps the server's link address, and loses
# all that it sends.
drop_everything() {
	local entry="$server_address dev ib0"
	if [ "$place" = netns ]; then
		firewall drop
		return
	fi
	on a ip -brief link show ib0
	undo_by b sh -c "tc qdisc delete dev ib0 root; ip neighbour delete $entry"
	on b sh -c "ip neighbour replace $entry lladdr $(awk '{ print $3 }' command.out) &&
		tc qdisc replace dev ib0 root netem loss 100%"
}

# shellcheck disable=SC2119
stopped_server() {
	count=1
	storm_server
	signal server STOP
}

# says ADDRESS MS REGEX: a connect with that timeout ends so, in the log and in the trace.
says() {
	client ours DAPL_TRACE=run.trace DAPL_DBG_TYPE=3 "${environment[@]}" \
		storm -P "$adapter" --timeout 100 -c 1 -p "$(storm_port)" -h "$1" --patience "$2"
	await_text client 'cannot connect'
	undo # as siw cannot stop dialing
	finish client
	[ ! -e server.host ] || signal server CONT
	expect client.err "cannot connect to $1 port [0-9]+: $3"
	run ours datinfo --trace run.trace
	expect main "$3"
}

# Long enough for an emulated host to resolve an address, and to pass the earlier stages.
patience() { by_place 1000 4000; }

by_device() { [ "$(device b)" = rxe ] && echo "$2" || echo "$1"; }

absent_host() { says $absent 500 'address not resolved within the timeout'; }
add 'netns rxe,rxe siw,siw' 'an absent host: address not resolved' absent_host

# Linux says "No route to host" of this, and of the firewall below.
absent_for_good() { says $absent 60000 'address not resolved: nothing answers ARP'; }
add netns 'an absent host, once the kernel gives up' absent_for_good

no_route() { says $beyond 500 'no route( within the timeout)?: none leads'; }
add 'netns rxe,rxe siw,siw' 'no route' no_route

absent_router() {
	undo_by b ip route delete $beyond
	on b ip route add $beyond via $absent
	says $beyond 500 'no route( within the timeout)?: the router does not answer'
}
add 'netns rxe,rxe' 'an absent router: no route' absent_router

slow_ibacm() {
	as_device mlx5
	environment=("${as_device[@]}" AS_IBACM_MS=4000)
	says "$server_address" 2000 'no route within the timeout: the fabric gave no path'
}
add rxe 'a slow ibacm: no route' slow_ibacm

dropped() {
	drop_everything
	says "$server_address" "$(patience)" \
		"$(by_device 'no TCP handshake' 'no answer from the host') within the timeout: .*firewall"
}
add 'netns rxe,rxe siw,siw' 'a firewall that drops' dropped

turned_back() {
	firewall 'meta l4proto tcp reject with icmp type admin-prohibited'
	says "$server_address" 60000 'no route: a firewall or a router turned the connect back'
}
add netns 'a firewall that rejects' turned_back

request_dropped() {
	stopped_server
	firewall 'tcp flags & psh != 0 drop'
	says "$server_address" "$(patience)" 'request not taken within the timeout'
}
add netns 'a host that drops the request' request_dropped

# The request is sent again and again, and the one ending comes on time.
request_reset() {
	stopped_server
	firewall 'tcp flags & psh != 0 reject with tcp reset'
	says "$server_address" "$(patience)" 'request not taken within the timeout'
	expect_tally client 1 'timed out' refused
}
add netns 'a host that resets the request' request_reset

stopped() {
	stopped_server
	says "$server_address" "$(patience)" 'no accept within the timeout: .*program is stopped'
}
add 'netns rxe,rxe siw,siw' 'a stopped server' stopped

# Unlike siw, an iWARP adapter does not say when TCP's handshake is over.
as_adapter() {
	as_device irdma
	environment=("${as_device[@]}")
	"$@"
}
add siw,siw 'as irdma: a firewall that drops' as_adapter dropped
add siw,siw 'as irdma: a stopped server' as_adapter stopped

# siw waits 10 s for a reply.
stopped_for_good() {
	stopped_server
	says "$server_address" 60000 'no accept: .*program is stopped'
}
add siw,siw 'a stopped server, once the device gives up' stopped_for_good

# dtest connects with no timeout, and keeps its own. Its side channel gets through.
dtest_behind_firewall() {
	firewall 'tcp dport != 15828 drop'
	server ours dtest -P "$adapter" -s
	await_port server 15828
	client ours dtest -P "$adapter" -h "$server_address" --timeout 2
	finish client 1
	expect client.err 'no TCP handshake before the program gave up'
}
add netns 'dtest, behind a firewall' dtest_behind_firewall

# dtest_says ADDRESS REGEX: its side channel comes first, and does not get through.
dtest_says() {
	client ours dtest -P "$adapter" -h "$1" --timeout 0.5
	finish client 3
	expect client.err "no server answers on TCP port 15828: $2"
}

side_channel() {
	dtest_says $absent 'address not resolved'
	dtest_says $beyond 'no route'
	firewall drop
	dtest_says "$server_address" 'no TCP handshake'
}
add netns "dtest's side channel" side_channel

dapltest_with_stopped_server() {
	server ours dapltest -T S -D "$adapter"
	await_text server 'Service Point Ready'
	signal server STOP
	client ours dapltest -T Q -D "$adapter" -s "$server_address" --timeout 1
	finish client 3
	signal server CONT
	expect client.err 'no accept within the timeout'
}
add netns 'dapltest, with a stopped server' dapltest_with_stopped_server
