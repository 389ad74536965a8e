# shellcheck shell=bash disable=SC2154,SC2034,SC2119
# The rdma_cm handshake on real hosts: a slow ibacm, iWARP adapters' rules, a bond that fails over,
# and unequal MTUs.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

# rdmacm FILTER [VARIABLE=VALUE...]: a profile's library must be loaded before librdmacm.
rdmacm() {
	start suite a ours DAPL_DBG_TYPE=3 "${@:2}" "LD_PRELOAD=$(device_driver)" \
		test/system/rdmacm/rdmacm --timeout-scale 4 --filter="$1" "$adapter"
	tap suite
}

ibacm_is_stuck() {
	trap 'deadline=$((SECONDS + 60)); on a rm -f /run/ibacm.sock' EXIT
	rdmacm ibacm DAPL_CM_ROUTE_TIMEOUT_MS=2000
	expect suite.err 'connects are waiting for ibacm'
}
add rxe 'ibacm does not answer' ibacm_is_stuck

# The client stays until it is dismissed, so its threads can be counted.
ibacm_is_slow() {
	as_device mlx5
	count=$(sized 50 1000) environment=("${as_device[@]}" AS_IBACM_MS=10)
	storm_server
	storm_client --stay
	await_text client '^the rounds and endings took'
	on b sh -c "cat /proc/$(<client.pid)/task/*/comm"
	[ "$(grep -c dapl-route command.out)" = 1 ] || fail 'not one thread for all the routes'
	signal client USR2
	expect_clean_run
	note_times
}
limit=300 add rxe 'many connects wait for ibacm on one thread' ibacm_is_slow

iwarp_as() {
	as_device "$1"
	rdmacm iwarp "${as_device[@]}"
	forbid suite.err 'dapl-ng:'
}
for profile in cxgb4 irdma qedr_iw; do
	add siw "as $profile: read depths and closing" iwarp_as $profile
done

# Each disconnect has a receive to give back, so it cannot leave the close to go on.
slow_close_is_given_up() {
	as_device irdma
	rdmacm 'iwarp/either_side*' "${as_device[@]}" AS_CLOSE_MS=600000
	expect suite.err 'a slow close was reset'
}
add siw 'as irdma: a slow close is given up' slow_close_is_given_up

# The first disconnect waits in vain and the later ones do not wait, yet no buffer is lost.
lacks_last_wqe() {
	as_device mlx5
	start suite a ours "${as_device[@]}" AS_NO_LAST_WQE=1 DAPL_DBG_TYPE=3 dattest --timeout-scale 2 \
		-f 'flush/*shared*' "$adapter"
	tap suite
	expect suite 'did not flush a stopped queue pair in time'
}
add rxe 'as mlx5: the last-WQE event never comes' lacks_last_wqe

# A device goes with its interface.
remove_bond() {
	local deadline=$((SECONDS + 60))
	stop_programs
	on a ip link delete group 2
}

# on_bond FAIL_OVER_MAC 'INTERFACE...' CASE: each of those interfaces gets a device.
on_bond() {
	local interface number=0 script
	script="ip link add name bond1 group 2 type bond mode active-backup fail_over_mac $1"
	for interface in slave1 slave2; do
		script+="; ip link add name $interface group 2 type dummy"
		script+="; ip link set $interface master bond1"
	done
	script+='; ip address add 203.0.113.1/24 dev bond1; ip link set bond1 up'
	for interface in $2; do
		script+="; rdma link add $place$((++number)) type $place netdev $interface"
	done
	trap remove_bond EXIT
	on a sh -ec "$script"
	adapter=ofa-v2-bond1
	rdmacm "bond/$3"
}

moves_to_another_device() {
	on_bond "$1" 'slave1 slave2' another_device_fails_the_adapter_until_it_is_reopened
	expect suite.err "has failed: its address, 203\.0\.113\.1, has moved from ${place}1 to ${place}2"
}
# The first gives only a change of GIDs, and the second only ADDR_CHANGE.
add rxe 'a bond fails over to another device' moves_to_another_device none
add siw 'a bond fails over to another device and its address' moves_to_another_device active

moves_to_no_device() {
	on_bond none slave1 no_device_fails_the_adapter
	expect suite.err 'has failed: .* to an interface with no RDMA device'
}
add rxe 'a bond fails over to no device' moves_to_no_device

stays_on_its_device() {
	on_bond active bond1 the_same_device_carries_on
	forbid suite.err 'moved|can make no'
	rdmacm bond/an_address_may_go_and_come_back
	expect suite.err 'can make no connections until bond1 has its address again'
}
add rxe 'a bond fails over within one device' stays_on_its_device

# lower_mtu HOST: to RoCE's 1024, from 4096.
lower_mtu() { change "$1" 'ip link set ib0 mtu 1500' 'ip link set ib0 mtu 4200'; }

# set_ipv4 HOST SYSCTL VALUE DEFAULT
set_ipv4() { change "$1" "echo $3 >/proc/sys/net/ipv4/$2" "echo $4 >/proc/sys/net/ipv4/$2"; }

# unequal_mtus HOST SERVER_SIDE CLIENT_SIDE
unequal_mtus() {
	lower_mtu "$1"
	dtest_pair "$2" "$3" -D -b 65536 -B 10
}

found_by_ping() {
	expect client.err "MTU is $1 at or on the way to 192\.0\.2\.1 but 4096 on ib0; using the smaller"
}

smaller_at_server() {
	unequal_mtus a "$1" ours
	found_by_ping 1024
}
add rxe,rxe 'our server has the smaller MTU' smaller_at_server ours
add rxe,rxe 'a server on the reference has the smaller MTU' smaller_at_server ours@ref

with_ping_sockets() {
	set_ipv4 b ping_group_range '0 0' '1 0'
	smaller_at_server ours@ref
}
add rxe,rxe 'the smaller MTU is found with a ping socket' with_ping_sockets

# without_pings SERVER_SIDE
without_pings() {
	set_ipv4 a icmp_echo_ignore_all 1 0
	unequal_mtus a "$1" ours
	forbid client.err MTU
}
add rxe,rxe 'our server has the smaller MTU, and ignores pings' without_pings ours
add rxe,rxe 'a server on the reference has the smaller MTU, and ignores pings' without_pings ours@ref

# long_messages SERVER_SIDE [COMMAND...]: our client runs under that.
long_messages() {
	local dtest=(dtest -P "$adapter" -D -b 65536 -B 10)
	server "$1" "${dtest[@]}" -s
	await_port server 15828
	client system "${@:2}" "$(built_program dtest)" "${dtest[@]:1}" -h "$server_address"
	finish client
	finish server
}

mtu_is_vouched_for() {
	set_ipv4 a icmp_echo_ignore_all 1 0
	lower_mtu a
	long_messages ours DAPL_IB_MTU=2048
	expect server.err 'the RoCE MTU is 2048 at 192\.0\.2\.2 but 1024 on ib0'
	expect client.err 'the RoCE MTU is 1024 at 192\.0\.2\.1 but 2048 on ib0; using the smaller'
}
add rxe,rxe 'our server corrects an MTU that the user vouched for' mtu_is_vouched_for

# The queue drops what its bucket cannot hold.
add_small_switch() {
	change b 'tc qdisc replace dev ib0 root tbf rate 10gbit burst 3000 limit 4mb' \
		'tc qdisc delete dev ib0 root'
}

small_switch() {
	add_small_switch
	long_messages ours@ref
	found_by_ping 2048
}
add rxe,rxe 'a switch has the smaller MTU' small_switch

may_not_ping() {
	add_small_switch
	long_messages ours@ref DAPL_DBG_TYPE=11 setpriv --bounding-set -net_raw
	expect client.err "no ping has checked the peer's MTU, so using 1024"
}
add rxe,rxe 'a switch has the smaller MTU, and the client may not ping' may_not_ping

# count_pings HOST: how many it has answered.
count_pings() {
	on "$1" cat /proc/net/snmp
	awk '$1 == "Icmp:" && column { print $column }
		$1 == "Icmp:" { for (i = 1; i <= NF; i++) if ($i == "OutEchoReps") column = i }' command.out
}

# A slow answer brings six more pings.
equal_mtus() {
	local before after
	before=$(count_pings a | tail -n 1)
	dtestcm_pair ours ours -c 20 -b 10
	after=$(count_pings a | tail -n 1)
	forbid client.err MTU
	((after - before >= 1 && after - before <= 7)) || fail "$((after - before)) pings for one host"
}
add rxe,rxe 'equal MTUs are left alone, and the host is asked once' equal_mtus

# The first answer is late, as if it were lost. Five pings in all then have the largest size.
late_answer() {
	local before after
	change a 'tc qdisc replace dev ib0 root netem delay 50ms' 'tc qdisc delete dev ib0 root'
	before=$(count_pings a | tail -n 1)
	dtestcm_pair ours ours -c 1
	after=$(count_pings a | tail -n 1)
	forbid client.err MTU
	((after - before == 7)) || fail "$((after - before)) pings, not 7"
}
add rxe,rxe 'a few lost pings are not taken for a smaller MTU' late_answer

pings_are_ignored() {
	set_ipv4 a icmp_echo_ignore_all 1 0
	rdmacm pings
	expect suite.err 'no answer within the timeout'
}
add rxe 'the MTU cannot be checked' pings_are_ignored
add rxe,rxe "a client on the reference has the smaller MTU" unequal_mtus b ours ours@ref
add rxe,rxe 'our client has the smaller MTU' unequal_mtus b ours ours

# reference_is_refused MESSAGE COMMAND...: that lowers the MTU, once the server is listening.
reference_is_refused() {
	count=1
	storm_server
	"${@:2}"
	client ours@ref storm -P "$adapter" -c "$count" -p "$(storm_port)" -h "$server_address"
	await_text client '^the close took' # it then waits in vain for the reference's thread to end
	expect_tally client 1 refused
	expect server.err "MTU is $1 on ib0; .*any other is refused"
}
add rxe,rxe 'a client on the reference with the larger MTU is refused' \
	reference_is_refused '4096 at 192\.0\.2\.2 but 1024' lower_mtu a
add rxe,rxe 'a client on the reference is refused if a switch has the smaller MTU' \
	reference_is_refused '2048 on the way to 192\.0\.2\.2 but 4096' add_small_switch
