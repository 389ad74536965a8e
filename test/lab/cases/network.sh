# shellcheck shell=bash disable=SC2154,SC2034
# Connections over a network that loses or damages packets, is cut in two, or sends resets.
# SOAK=1 runs more connections, and the slower cases on Soft-RoCE too.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"
# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"

limit=$(sized 240 1800)
slow_places=$(sized netns 'netns rxe,rxe')

# filter RULE [HOST]: filters that host's input, or both hosts'. A sender would notice an output rule.
filter() {
	local host
	[ -x /usr/sbin/nft ] || command -v nft >/dev/null || unavailable 'nftables is not installed'
	for host in ${2:-a b}; do
		on "$host" nft "flush ruleset; table ip weather { chain input {
			type filter hook input priority 0; $1; }; }"
	done
}

# lose PERCENT, in each direction, from now until the case ends.
lose() {
	local host
	trap heal EXIT
	if [ "$place" = netns ]; then
		filter "numgen random mod 100 <= $(($1 - 1)) counter drop"
	else
		for host in a b; do on $host tc qdisc replace dev ib0 root netem loss "$1%"; done
	fi
}

heal() {
	local host deadline=$((SECONDS + 60))
	trap - EXIT
	if [ "$place" = netns ]; then
		filter accept
	else
		for host in a b; do on $host tc qdisc delete dev ib0 root; done
	fi
}

expect_losses() {
	if [ "$place" = netns ]; then
		on a nft list ruleset
	else
		on a tc -s qdisc show dev ib0
	fi
	expect command '(packets|dropped) [1-9]'
}

usual_size() { sized "$(by_place 200 20)" "$(by_place 2000 200)"; }

# The client's adapter stays open until the server has seen every ending.
expect_all_endings() {
	finish_server
	signal client USR2
	finish client
	expect_tally server "$count" disconnected
	expect_tally client "$count" disconnected
}

lossy_traffic() {
	count=$(usual_size)
	storm_server -b 8192
	lose 5
	storm_client -b 8192 --rounds 3 --end "$1" --stay
	await_established
	expect_all_endings
	expect_tally client $((3 * count)) rounds
	expect_losses
}
add "$slow_places" 'at 5% loss every byte and every disconnect arrives' lossy_traffic abrupt

lossy_datagrams() {
	serve ours
	lose 5
	ask client ours M --filter '^datagram/wait/'
	finish client
	expect client.out '^[1-9][0-9]* passed, 0 failed, 0 skipped'
	expect_losses
	dismiss ours
}
add netns 'at 5% loss every datagram arrives' lossy_datagrams

connect_and_hold() {
	count=$(usual_size)
	storm_server
	storm_client --hold "$@"
	await_established
}

# On Soft-RoCE each lost handshake message costs many seconds, so the connects are spared.
lossy_disconnects() {
	connect_and_hold --rounds 0 --end abrupt --stay
	lose 5
	signal client USR1
	expect_all_endings
}
add rxe,rxe 'at 5% loss every disconnect arrives' lossy_disconnects

# With tcp_orphan_retries=1, the kernel would soon give up on a socket that was simply closed.
disconnect_across_partition() {
	[ "$place" != netns ] || on b sysctl -q net.ipv4.tcp_orphan_retries=1
	connect_and_hold --rounds 0 --end abrupt --stay
	lose 100
	signal client USR1
	await_text client '^the rounds and endings took'
	sleep 4
	heal
	expect_all_endings
	[ "$place" != netns ] || on b sysctl -q net.ipv4.tcp_orphan_retries=0
}
add "$slow_places" 'a disconnect returns at once in a partition, and arrives after it' \
	disconnect_across_partition

traffic_across_partition() {
	connect_and_hold
	lose 100
	signal client USR1
	await_text client '^running'
	sleep 0.5
	expect_losses
	heal
	expect_clean_run
	expect_tally client $((2 * count)) rounds
}
add netns 'traffic goes on after a short partition' traffic_across_partition

# If each peer had its own deadline, the close would take a second for each connection.
close_with_silent_peers() {
	connect_and_hold --close
	lose 100
	signal client USR1
	finish client
	note_times
	(($(sed -nE 's/^the close took ([0-9]+) ms/\1/p' client.out) < count * 500)) ||
		fail 'the close waited for each peer in turn'
}
add 'netns rxe,rxe' 'closing an adapter gives silent peers one deadline' close_with_silent_peers

# The server is sent no reset until it probes.
resets() {
	environment=(DAPL_KEEPALIVE_MS=8000)
	connect_and_hold --rounds 1000000
	signal client USR1
	trap heal EXIT
	filter 'tcp flags & rst == 0 reject with tcp reset' a
	finish client
	heal
	finish_server
	expect_tally client "$count" disconnected
	expect_tally server "$count" disconnected broken
}
add netns 'a reset ends each connection once' resets

# vanishes [busy]
vanishes() {
	local began
	environment=(DAPL_KEEPALIVE_MS=3000)
	connect_and_hold --rounds 1000000
	[ $# = 0 ] || signal client USR1
	lose 100
	began=$SECONDS
	finish client
	finish_server
	note "noticed after about $((SECONDS - began)) s"
	((SECONDS - began < 60)) || fail 'that is far past DAPL_KEEPALIVE_MS'
	expect_tally client "$count" broken
	expect_tally server "$count" broken
}
add netns 'DAPL_KEEPALIVE_MS notices a vanished peer on idle connections' vanishes
add netns 'DAPL_KEEPALIVE_MS notices a vanished peer on busy connections' vanishes busy

# The client's connections are busy, and the server's have nothing to send.
vanishes_by_default() {
	local began
	connect_and_hold --rounds 1000000
	lose 100
	began=$SECONDS
	signal client USR1
	finish client
	finish_server
	note "noticed after about $((SECONDS - began)) s"
	((SECONDS - began < 60)) || fail 'that is over a minute'
	expect_tally client "$count" broken
	expect_tally server "$count" broken
}
add netns 'a vanished peer is noticed with no setting' vanishes_by_default

# idles_through COMMAND...: for longer than the default time.
idles_through() {
	connect_and_hold --rounds 1
	"$@"
	sleep 28
	heal
	signal server CONT
	signal client USR1
	expect_clean_run
}

stop_and_lose() {
	signal server STOP
	lose 10
}
add netns 'a stopped peer behind 10% loss is not taken for gone' idles_through stop_and_lose

no_keepalive() {
	environment=(DAPL_KEEPALIVE_MS=0)
	idles_through lose 100
}
add netns 'with DAPL_KEEPALIVE_MS=0 idle connections outlast a partition' no_keepalive

# damage SERVER_VARIABLE CLIENT_VARIABLE: sets a bit of the data in long packets to the server.
# The checksum of a veth's packet is not verified, so TCP passes it on.
damage() {
	count=4
	environment=("$1")
	storm_server -b 65536
	trap heal EXIT
	filter 'ip protocol tcp ip length > 1200 @th,8000,1 0 @th,8000,1 set 1 counter' a
	environment=("$2")
	storm_client -b 65536 --rounds 200
}

damage_is_caught() {
	damage "$@"
	finish client
	finish_server
	expect server.err 'the peer sent .*CRC'
	expect_tally server "$count" broken
}
add netns 'a flipped bit breaks the connection, with no setting' \
	damage_is_caught DAPL_TCP_CRC= DAPL_TCP_CRC=
add netns 'a flipped bit is caught if only the caller has the default' \
	damage_is_caught DAPL_TCP_CRC=0 DAPL_TCP_CRC=
add netns 'a flipped bit is caught if only the listener has the default' \
	damage_is_caught DAPL_TCP_CRC= DAPL_TCP_CRC=0

damage_is_delivered() {
	damage DAPL_TCP_CRC=0 DAPL_TCP_CRC=0
	finish server 1
	forbid server CRC
	expect server 'is corrupt'
}
add netns 'with DAPL_TCP_CRC=0 on both sides only the program sees a flipped bit' damage_is_delivered
