# shellcheck shell=bash disable=SC2154,SC2034
# The tools on a slow link, on a lossy one, and on one that drops large packets in silence.

# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"

# ---- The links ----

shape() {
	local host
	for host in a b; do
		change $host "tc qdisc replace dev ib0 root $1" 'tc qdisc delete dev ib0 root'
	done
}

# drop RULE [HOST]: on input, since a sender would notice an output rule.
drop() {
	local host
	[ -x /usr/sbin/nft ] || command -v nft >/dev/null || unavailable 'nftables is not installed'
	for host in ${2:-a b}; do
		change "$host" "nft 'table ip bad { chain input { type filter hook input priority 0; $1 drop; }; }'" \
			'nft flush ruleset'
	done
}

# dapltest speaks the moment that it is connected, and so often loses siw's races with the accept.
# Spacing the server's packets and delaying the client's gives each kernel time.
spare_siw() {
	change a 'tc qdisc replace dev ib0 root handle 1: netem slot 40ms packets 1' 'tc qdisc delete dev ib0 root'
	change b 'tc qdisc replace dev ib0 root handle 1: netem delay 50ms' 'tc qdisc delete dev ib0 root'
}

# slow_link [RATE]: 1 MB/s each way. The first 8 kB after a pause take no time.
slow_link() {
	local host limit="tbf rate ${1:-8mbit} burst 8kb limit 8mb"
	[[ $place = siw* ]] || { shape "$limit" && return; }
	spare_siw
	for host in a b; do on $host sh -c "tc qdisc add dev ib0 parent 1:1 $limit"; done
}

lossy_link() {
	if [ "$place" = netns ]; then drop 'numgen random mod 100 < 5'; else shape 'netem loss 5%'; fi
}

# The emulated hosts have no nftables. There tbf drops what exceeds its burst, and netem hides that.
black_hole() {
	local host
	if [ "$place" = netns ]; then
		drop 'ip length > 1100'
		return
	fi
	shape 'handle 1: netem delay 1ms'
	for host in a b; do
		on $host tc qdisc add dev ib0 parent 1:1 tbf rate 100mbit burst 1200 limit 1mb
	done
}

# ---- The tools ----

# meet 'TOOL [OPTION...]' [OPTION...]: starts both ends, which write server.json and client.json.
# For dapltest and datperf, the first options are the client's alone.
meet() {
	local words mine=(--json client.json "${@:2}" "${client_options[@]}")
	read -ra words <<<"$1"
	case ${words[0]} in
	dapltest)
		serve "$both" --json server.json "${@:2}"
		ask client "$both" "${words[1]}" "${mine[@]}" "${words[@]:2}"
		;;
	datperf)
		server "$both" datperf -P "$adapter" --json server.json "${@:2}"
		await_text server '^Listening on'
		client "$both" "${words[@]}" -P "$adapter" "$server_address" "${mine[@]}"
		;;
	*)
		server "$both" "${words[@]}" -P "$adapter" --json server.json "${@:2}"
		await_ready "${words[0]}"
		client "$both" "${words[@]}" -P "$adapter" -h "$server_address" "${mine[@]}"
		;;
	esac
}
both=ours client_options=() # the side of both ends

on_reference() {
	both=ours@ref
	"$@"
}

# passes 'TOOL [OPTION...]' [OPTION...]
passes() {
	meet "$@"
	finish client
	if [[ $1 = dapltest* ]]; then dismiss "$both"; else finish server; fi
	forbid server.err 'timed out'
}

# cause_is NAME REGEX: the program fails, and its results give that cause.
cause_is() {
	local cause
	finish "$1" '1|3'
	cause=$(python3 -c "import json; print(json.load(open('$1.json'))['error']['message'])")
	note "$cause"
	[[ $cause =~ $2 ]] || fail "the cause does not match /$2/"
}

# ---- No rate exceeds the link's ----

# rate_is_true 'TOOL [OPTION...]' [DIRECTIONS]: that many at once count in one figure.
rate_is_true() {
	local end rates='[f["mb_per_s"] for f in figures if "mb_per_s" in f]'
	passes "$1"
	expect_json client.json "$rates"
	for end in client server; do
		expect_json $end.json "max($rates + [0]) <= 1.1 * ${2:-1}"
	done
}

# The runs are so short that a transfer which is counted before it has arrived shows.
rates_are_true() {
	local run
	slow_link
	for run in "$@"; do rate_is_true "$run"; done
}
add 'netns rxe,rxe' "dapltest's rates are no more than the link's" rates_are_true \
	'dapltest P -i 100 RW 4096' 'dapltest P -i 100 RR 4096' \
	'dapltest T -i 1 client SR 8 server SR 8 server RW 400000' \
	'dapltest T -i 1 server SR 8 client SR 8 client RW 400000'
add siw,siw "dapltest's rate is no more than the link's, though writes complete early" \
	rates_are_true 'dapltest P -i 100 RW 4096' 'dapltest T -i 1 server SR 8 client SR 8 client RW 100000'

# Its server must allow the read that follows such writes.
trailing_write_to_reference() {
	runs ref ours 'T -i 2 -w 2 server SR 8 client SR 8 client RW 4096'
}
add siw,siw "the reference's server takes a transaction that ends in a write" trailing_write_to_reference
add netns "the other tools' rates are no more than the link's" rates_are_true \
	'dtest -u -w -b 4096 -B 100' 'dtest -W -b 200000 -B 1' 'dtestsrq -b 200000 -t 1' \
	'datperf --measures bandwidth -s 4K -n 100' \
	'datperf --operations send --measures bandwidth -s 128K --warm-up 0 -D 0.01 --rounds 1'

# The link's burst flatters the first message. Noise hides that in a rate, but not in the bytes sent.
first_batch_is_left_out() {
	local sent
	slow_link
	passes 'datperf --operations send --measures bandwidth -s 32K --warm-up 0 -D 0.01 --rounds 1'
	on b tc -statistics qdisc show dev ib0
	sent=$(awk '$1 == "Sent" { print $2 }' command.out)
	expect_json client.json "$sent // 32768 > figures[0]['count']"
}
add netns "datperf leaves its first batch out of a rate" first_batch_is_left_out

two_way_rate_is_true() {
	slow_link
	rate_is_true 'dtest -w -b 4096 -B 100' 2
}
add netns "dtest's two-way rate is no more than the link's" two_way_rate_is_true

cluster_rate_is_true() {
	cat >shape.sh <<-'END'
		for host in n1 n2; do
			ip -netns $host link set eth0 mtu 1500 &&
				/sbin/tc -netns $host qdisc add dev eth0 root tbf rate 8mbit burst 4kb limit 1mb || exit
		done
		exec "$@"
	END
	run system "$lab/cluster" 2 sh shape.sh "$(built_program datcluster)" --hosts n1,n2 \
		--launch 'ip netns exec' --adapter tcp-eth0 --json found.json
	expect_json found.json '0 < max(pairs[0]["mb_per_s"]) <= 1.1'
}
add local "datcluster's rate is no more than the link's" cluster_rate_is_true

# ---- A timeout means no progress ----

# Each run has a transfer that takes longer than the timeout, in which the client must also start.
outlasts() {
	local seconds=2 run
	[ "$place" = netns ] || seconds=5
	slow_link
	for run in "$@"; do passes "${run//SIZE/$((1500000 * seconds))}" --timeout $seconds; done
}
add 'netns rxe,rxe' 'a long write is progress' outlasts 'dtest -u -w -B 1 -b SIZE'
add 'netns rxe,rxe' 'a long read is progress' \
	outlasts 'dapltest T -i 1 client RR SIZE client SR 8 server SR 8'
add netns 'a long transfer is progress in the other tools' outlasts \
	'dtestx -b SIZE' 'dtestsrq -t 1 -b SIZE' 'dapltest P -i 1 RW SIZE' \
	'datperf --operations send --measures bandwidth -n 1 --warm-up 0 -s SIZE'
add rxe,rxe 'a long write is progress on the reference' on_reference outlasts 'dtestx -b SIZE'
add siw,siw 'a device that shows nothing gets time for its bytes' outlasts 'dtest -u -w -B 1 -b SIZE'

matrix_outlasts() {
	echo '{ "version": 1, "transfers": { "operation": "send", "completion": "cno",
		"size": 4000000 } }' >plan.json
	outlasts 'dapltest M --plan plan.json'
}
add netns 'a long transfer is progress in the matrix' matrix_outlasts

# stop_server_mid_run KEEPALIVE_MS TIMEOUT
stop_server_mid_run() {
	server ours DAPL_KEEPALIVE_MS="$1" dtest -P "$adapter" -W -B 2000000000
	await_ready dtest
	client ours DAPL_KEEPALIVE_MS="$1" dtest -P "$adapter" -h "$server_address" -W -B 2000000000 \
		--timeout "$2" --json client.json
	await_text client PINGPONG
	signal server STOP
}

# Keepalive probes cross, and so does another run's data.
only_our_data_is_progress() {
	local began
	start other_server a ours datperf -P "$adapter"
	await_text other_server '^Listening on'
	stop_server_mid_run 1000 4
	began=$SECONDS
	start other b ours datperf -P "$adapter" "$server_address" --operations send --measures latency \
		-s 4K -e -D 100
	cause_is client "^timed out after 4 s .*: $1.*; packets of [0-9]+ bytes reach its host"
	((SECONDS - began < 60)) || fail 'it waited for the other traffic to end'
}
add netns 'a stopped peer is a stall, beside other traffic' only_our_data_is_progress \
	'192.0.2.1 port 45248 .* has acknowledged all that we sent'
add rxe,rxe 'a stopped peer is a stall, beside other traffic' only_our_data_is_progress \
	'rxe0 port 1 counted'

# serve_impatiently SIDE SECONDS: the timeout covers the wait for a first client, so one is ready.
serve_impatiently() {
	ask first ours T --timeout 60 -i 1 client SR 8 server SR 8
	await_text first 'Server Net Address'
	serve "$1" --timeout "$2"
	finish first
}

# lends_until_stall SIDE OPERATION...: the server gets no event for longer than its timeout.
lends_until_stall() {
	local seconds=2
	[[ $place = netns || $place = local ]] || seconds=5
	[[ $place != siw* ]] || spare_siw
	serve_impatiently ours $seconds
	ask client "$1" P -i 2000000000 -p 4 "${@:2}"
	await_text client 'Starting Test'
	sleep $((2 * seconds))
	forbid server.err 'timed out'
	[[ $place != siw* ]] || undo
	signal client STOP
	await_text server.err 'waiting for the client to finish'
	expect server.err "timed out after $seconds s"
}
lends="dapltest's server waits for a performance test until it stops"
add local "$lends: writes" lends_until_stall ours RW 4096
add 'netns rxe,rxe' "$lends: reads" lends_until_stall ours RR 1000
add siw,siw "$lends: the reference's writes" lends_until_stall ref RW 4096

# Nothing shows these reads to the server, so it allows the time that all take on a slow link.
lends_for_hidden_reads() {
	slow_link
	serve_impatiently ours 5
	ask client ours P -d -i 4 RR 1000000
	await_text client 'the measurements begin'
	on a tc qdisc change dev ib0 root handle 1: netem slot 1ms packets 9
	finish client
	undo
	slow_link 80kbit
	ask client ours P -d -i 1 RR 131072
	await_text client 'the measurements begin'
	signal client STOP
	await_text server.err 'timed out'
	expect server.err 'timed out after 7 s waiting for the client to finish'
}
add siw,siw "dapltest's server allows time for reads that it cannot see" lends_for_hidden_reads

# The client on B is let in, but cannot reach its test's port.
other_host_is_no_progress() {
	serve_impatiently 'ours DAPL_TCP_SHM=0' 2
	start other a ours dapltest -T T -D "$adapter" -s "$server_address" -i 2000000000 client SR server SR
	await_text other 'Starting Test'
	drop "ip saddr $client_address tcp dport != 62000" a
	ask client ours T client SR server SR
	await_text server.err "with $client_address: timed out after 2 s waiting for the client to connect\$"
}
limit=30 add netns "another host's client is no progress" other_host_is_no_progress

# Each look at the connection finds several of these probes.
probes_are_no_progress() {
	stop_server_mid_run 800 10
	cause_is client '^timed out after 10 s'
}
limit=60 add rxe,rxe 'frequent keepalive probes are no progress' probes_are_no_progress

# A launcher has left the client a busy connection to some other service.
inherited_socket_is_ignored() {
	cat >service.py <<-'END'
		import socket, time
		listener = socket.create_server(("", 7000))
		print("ready", flush=True)
		caller = listener.accept()[0]
		while True:
		    caller.send(bytes(100))
		    time.sleep(0.05)
	END
	start service a system python3 service.py
	await_text service ready
	server ours dtest -P "$adapter"
	await_ready dtest
	signal server STOP
	client system bash -c "exec \"\$@\" 7<>/dev/tcp/$server_address/7000" - "$(built_program dtest)" \
		-P "$adapter" -h "$server_address" --timeout 1 --json client.json
	cause_is client '192.0.2.1 port 15828 .*has acknowledged all that we sent'
}
limit=30 add netns 'an inherited connection is no part of the run' inherited_socket_is_ignored

survives_loss() {
	local run
	lossy_link
	for run in "$@"; do passes "$run"; done
}
add netns 'the tools pass at 5% loss' survives_loss 'dtest -b 2000 -B 10 -w' dtestx dtestsrq \
	'dtestcm -c 10' 'dapltest T -i 5 client SR server SR' 'dapltest P -i 5 RW 4096' \
	'datperf --operations send --measures latency -s 4K -n 5 --warm-up 0'

# The delay stands for a lost packet, which a device sends again only after 4 s.
late_first_order() {
	server ours datperf -P "$adapter"
	await_text server '^Listening on'
	on b busybox ping -c 1 "$server_address"
	change b 'tc qdisc replace dev ib0 root netem delay 3500ms' 'tc qdisc delete dev ib0 root'
	client ours datperf -P "$adapter" "$server_address" --timeout 60
	await "the server to take its client or drop it" has_printed server '^Serving a client|timed out'
	forbid server.err 'timed out'
}
add rxe,rxe "datperf's server waits for a device's retry" late_first_order

# ---- A stall is explained ----

hole='an MTU black hole: packets of 1000 bytes reach 192.0.2.., and those of'

names_black_hole() {
	local run
	black_hole
	for run in "${@:2}"; do
		client_options=(--timeout 2)
		meet "$run"
		cause_is client "$hole $1"
		forbid client.err 'disconnected or died'
		signal server KILL
		finish server any
	done
}
unacknowledged='1500 do not; .*port [0-9]+ .*has not acknowledged [0-9]+ bytes after [1-9] retransmissions?, at path MTU 1500'
add netns 'each tool names an MTU black hole' names_black_hole "$unacknowledged" \
	'dtest -b 4096' 'dtestx -b 4096' 'dtestsrq -b 4096' 'dapltest T client SR server SR' 'dapltest P RW 4096' \
	'datperf -s 4K'
# Our rdma_cm finds the MTU that passes before it connects, but scm does not.
add rxe,rxe 'an MTU black hole is named' \
	with_handshake scm names_black_hole '4156 do not; rxe0 port 1 counted' 'dtest -b 65536' 'datperf -s 64K'
add rxe,rxe 'an MTU black hole is named on the reference' \
	on_reference names_black_hole '4156 do not; rxe0 port 1 counted' 'dtest -b 65536'

# The library ends the connection before the tool would.
library_gives_up() {
	black_hole
	serve ours
	ask client "ours $1" P --json client.json --timeout 60 RW 65536
	cause_is client "connection was lost.*; nothing had moved for [0-9]+ s: $hole .*$2"
	forbid client.err 'disconnected or died'
}
# Soft-RoCE takes a count of 7 to mean no limit.
add rxe,rxe "a device's retries run out in a black hole" \
	with_handshake scm library_gives_up 'DAPL_ACK_TIMER=17 DAPL_ACK_RETRY=6' 'counted [1-9][0-9]* retries'

# Nothing passes here, so the size of a packet is not to blame.
keepalive_gives_up() {
	server ours dtest -P "$adapter" -b 4096 -B 2000000000
	await_ready dtest
	client ours DAPL_KEEPALIVE_MS=3000 dtest -P "$adapter" -h "$server_address" -b 4096 \
		-B 2000000000 --json client.json --junit client.xml
	await_text client 'RDMA WRITE'
	drop 'ip protocol != 0' a
	cause_is client 'connection was lost.*has not acknowledged .*answers no UDP probe'
	grep -q 'has not acknowledged' client.xml || fail 'the JUnit file lacks the cause'
	expect client.err 'no answer in 3 s \(DAPL_KEEPALIVE_MS\) to [0-9]+ retransmissions, at path MTU 1500'
	forbid client.err 'disconnected or died|black hole'
}
add netns 'a cut link is not taken for a dead peer or a black hole' keepalive_gives_up

# stall_in_cluster COMMANDS 'OPTION...': in mid-run the commands are run, and the server on n1 stops.
stall_in_cluster() {
	cat >stall.sh <<-END
		ip netns exec n1 "\$1" -T S -D tcp-eth0 &
		server=\$!
		ip netns exec n2 "\$1" -T T -D tcp-eth0 -s n1 -d -i 2000000000 --timeout 3 \\
			--json client.json $2 client SR 8 server SR 8 >client.log 2>&1 &
		until grep -qs 'has connected and begins' client.log || [ -s client.json ]; do sleep 0.1; done
		sleep 1
		$1
		kill -STOP \$server
		wait \$!
		kill -KILL \$server
		cat client.log
		ip netns exec n1 awk '/^Udp: [0-9]/ { print "probes:", \$3 }' /proc/net/snmp
	END
	run system "$lab/cluster" 3 sh stall.sh "$(built_program dapltest)"
	expect main 'timed out after 3 s .*has acknowledged all that we sent'
}

# The router says that it drops large packets, so TCP would send smaller ones.
honest_router() {
	stall_in_cluster "
		ip netns exec n3 sh -c 'cd /proc/sys/net/ipv4 && echo 1 >ip_forward &&
			echo 0 >conf/all/send_redirects && echo 0 >conf/eth0/send_redirects'
		ip -netns n3 route add 198.18.0.1 dev eth0 mtu lock 1400
		ip -netns n2 route add 198.18.0.1 via 198.18.0.3" ''
	forbid main 'black hole'
	expect main 'packets of 1400 bytes reach its host'
}
add local 'a router that reports its MTU is no black hole' honest_router

# A host sends only six ICMP errors at a time, so threads that each probed would get false answers.
threads_share_a_probe() {
	stall_in_cluster '' '-t 16'
	forbid main 'black hole|answers no UDP probe'
	expect main '^probes: [1-4]$'
	[ -z "$(grep -o 'from port [0-9]*' main.out | sort | uniq -d)" ] ||
		fail "a thread named another's connection"
}
add local 'threads that stall together share one probe, and each names its own port' threads_share_a_probe

# names_port PORT 'TOOL [OPTION...]'...
names_port() {
	local run
	drop "tcp dport $1" a
	for run in "${@:2}"; do
		client_options=(--timeout 2)
		meet "$run"
		cause_is client "port $1"
		has_ended server || signal server KILL
		finish server any
	done
}
add netns 'the side port that did not answer is named' names_port 15828 dtest
add netns "the qualifier's port that did not answer is named" \
	names_port 45248 dtest 'dtestcm -c 10' dtestsrq

# Its host takes the connection, and its program says nothing.
names_silent_side_port() {
	server ours dtest -P "$adapter"
	await_ready dtest
	signal server STOP
	client ours dtest -P "$adapter" -h "$server_address" --timeout 1 --json client.json
	cause_is client '192.0.2.1 port 15828 .*has acknowledged all that we sent'
}
add netns 'the side port of a stopped server is named' names_silent_side_port

names_silent_qualifier() {
	server ours dtestsrq -P "$adapter"
	await_ready dtestsrq
	signal server STOP
	client ours dtestsrq -P "$adapter" -h "$server_address" --timeout 1 --json client.json
	cause_is client "192.0.2.1 port 45248 $1"
}
add 'netns rxe,rxe' 'the qualifier of a stopped server is named' \
	names_silent_qualifier 'has not answered'

# On ucm a client first asks the server's directory, which is on the qualifier's TCP port.
add rxe,rxe 'the directory port of a stopped server is named' \
	with_handshake ucm names_silent_qualifier '.*has acknowledged all that we sent'
