# shellcheck shell=bash disable=SC2154,SC2034
# The tools on scm and ucm, and on UD endpoints. scripts/interop pairs them with the reference's.
# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"
# shellcheck source=test/lab/commands.sh
. "$lab/commands.sh"

# equip SIDE: prints it with what makes it start quickly, and keeps the reference's scm alive.
equip() {
	printf %s "$1"
	[[ $place != rxe* ]] || printf ' LD_PRELOAD=%s' "$(verbs_driver)"
	[[ ${1%% *} != ref || $handshake != scm ]] || printf ' AS_IB_FORGIVE=1'
}

# pair SERVER_SIDE CLIENT_SIDE 'TOOL OPTION...'
pair() {
	local words
	read -ra words <<<"$3"
	"${words[0]}_pair" "$(equip "$1")" "$(equip "$2")" "${words[@]:1}"
}

# add_pair FABRIC COMMAND
add_pair() { limit=60 add rxe,rxe "$1: $2" with_handshake "$1" pair ours ours "$2"; }

connected_commands=("${main_commands[@]}" "${handshake_commands[@]}")
dapltest_pairs=("dapltest ${dapltest_commands[0]#T }" "dapltest_performance ${dapltest_commands[1]#P }")

# add_pairs FABRIC COMMAND...
add_pairs() {
	local command
	for command in "${@:2}"; do add_pair "$1" "$command"; done
}
add_pairs scm "${connected_commands[@]}" "${dapltest_pairs[@]}"
add_pairs 'scm infiniband' "${connected_commands[@]}" "${dapltest_pairs[@]}" "${datagram_commands[@]}"
add_pairs 'ucm infiniband' "${connected_commands[@]}" "${datagram_commands[@]}"

# Plain RoCE, where the reference has neither ucm nor UD.
add_pairs ucm 'dtest -b 4096 -B 100' dtestx "$shared_queue" 'dtestcm -c 20 -b 5 -m -w' \
	"${dapltest_pairs[0]}" "${datagram_commands[@]}"
add_pairs scm "${datagram_commands[@]}"

# UD over UDP.
for command in "${datagram_commands[@]}"; do
	add 'local netns' "server ours, client ours: $command" pair ours ours "$command"
done
for command in 'dtestx -U 1000' 'dtestx -U 1000 -m' 'dtestcm -u -c 30 -b 7 -m --reject' \
	'dtestsrq -u'; do
	add local "server ours, client ours: $command" pair ours ours "$command"
done

by_itself() {
	local side
	read -ra side <<<"$(equip ours)"
	run "${side[@]}" dtestx --self -P "$adapter" -u -m --json result.json
	expect main.out 'UD test PASSED'
	expect_json result.json 'figures[0]["name"] == "datagrams" and figures[0]["count"] == 8'
	run "${side[@]}" dtestcm --self -P "$adapter" -u -c 10 -w
	expect main.out 'with 10 UD connections'
	run "${side[@]}" dtestsrq --self -P "$adapter" -u -c 2
	expect main.out 'DAPL UD SRQ Test Complete'
	run "${side[@]}" dtest --self -P "$adapter" -b 64 -B 1
	run "${side[@]}" dapltest --self -D "$adapter" -i 1
	run "${side[@]}" dapltest -T F -D "$adapter" -f queryinfo
}
quick=yes add local 'the tools run by themselves' by_itself
add rxe 'the tools run by themselves on scm' with_handshake scm by_itself
add rxe 'the tools run by themselves on ucm' with_handshake ucm by_itself

# A server that listens late

# The reference's dtest and dtestx listen only after they have given out their address.
outwaits_the_server() {
	local command
	for command in "$@"; do pair "ref $(plant late)" ours "$command"; done
}
for fabric in 'scm infiniband' 'ucm infiniband'; do
	add rxe,rxe "$fabric: a client waits for the reference to listen" with_handshake "$fabric" \
		outwaits_the_server 'dtest -w -b 64 -B 1' 'dtestx -U 2'
done

# Hosts with no IPv4 address on the RDMA interface. Each gets eth1, whose packets ib0 carries.

declare -A host_number=([a]=1 [b]=2)

restore_addresses() {
	local host deadline=$((SECONDS + 60))
	stop_programs
	for host in a b; do
		ips $host 'link delete eth1' 'route flush 198.51.100.0/24' \
			"address replace 192.0.2.${host_number[$host]}/24 dev ib0"
	done
}

# without_address HOST...
without_address() {
	local host own lines
	trap restore_addresses EXIT
	for host in a b; do
		own=198.51.100.${host_number[$host]}
		lines=('link add eth1 type dummy' "address add $own/32 dev eth1" 'link set eth1 up')
		[[ " $* " != *" $host "* ]] || lines+=("address delete 192.0.2.${host_number[$host]}/24 dev ib0")
		ips $host "${lines[@]}" "route add 198.51.100.0/24 dev ib0 src $own"
	done
	server_address=198.51.100.1
	use_handshake scm
	pair ours ours 'dtest -b 4096 -B 10'
	expect server.out 'Local Address AF_INET - 198\.51\.100\.1 '
	use_handshake ucm
	pair ours ours 'dtest -b 4096 -B 10'
	[[ " $* " != *' a '* ]] || expect server.out 'Local Address AF_INET6 - fe80:.*\(LID\)=0x0$'
	[[ " $* " != *' b '* ]] || expect client.out 'Local Address AF_INET6 - fe80:.*\(LID\)=0x0$'
	(($# == 2)) || return 0
	pair ours ours 'dtestx -U 2'
	pair ours ours 'dtestsrq -u'
	pair ours ours 'dapltest -i 1 client SR server SR'
}
add rxe,rxe 'the server has no address on its RDMA interface' without_address a
add rxe,rxe 'the client has no address on its RDMA interface' without_address b
add rxe,rxe 'neither has an address on its RDMA interface' without_address a b

# Mistakes

differs_in_kind() {
	use_handshake ucm
	server ours dtest -P "$adapter" -b 64
	await_ready dtest
	client ours dtest -P ofa-v2-rxe0-1 -h "$server_address" -b 64
	finish client 3
	expect client.err "the peer's adapter speaks ucm, and ofa-v2-rxe0-1 does not"
	finish server 1
}
add rxe,rxe "a client says that it is not on its server's handshake" differs_in_kind

has_no_lid() {
	use_handshake ucm
	server ref dtest -P "$adapter" -b 64
	await_ready dtest
	client ours dtest -P "$adapter" -h "$server_address" -b 64
	finish client 3
	expect client.err "neither a LID nor a GID; OFA DAPL's ucm works only on InfiniBand"
}
add rxe,rxe "a client says that the reference's ucm cannot work on RoCE" has_no_lid

has_no_datagrams() {
	local tool
	for tool in dtestx dtestcm dtestsrq; do
		start main a ours "$tool" -P "$adapter" -u
		finish main 3
		expect main.err "$adapter does not offer UD endpoints"
	done
}
add rxe 'the tools say that rdma_cm has no UD' has_no_datagrams

# differ TOOL SERVER_OPTION CLIENT_OPTION...: only one end uses UD.
differ() {
	server ours "$1" -P "$adapter" "$2"
	await_ready "$1"
	client ours "$1" -P "$adapter" -h "$server_address" --timeout 1 "${@:3}"
	finish server 1
	expect server.err 'the two ends have different options'
	finish client '1|3'
}
add local 'dtestx notices that only one end has -u' differ dtestx -u -c
add local 'dtestcm notices that only one end has -u' differ dtestcm -u
add local 'dtestsrq notices that only the server has -u' differ dtestsrq -u
add local 'dtestsrq notices that only the client has -u' differ dtestsrq -s -u

serves_despite_a_host() {
	server ours dtestx -P "$adapter" -u -h "$client_address"
	await_ready dtestx
	client ours dtestx -P "$adapter" -u -c -h "$server_address"
	finish client
	finish server
	expect server 'without -c this is the server'
}
add local 'with UD, dtestx -h alone is a server, as in the reference' serves_despite_a_host

# The lab's InfiniBand. On scm, a tool's own datagrams are the only ones.

# spoils VARIABLES MESSAGE LOST: the client sends datagrams 1 to 8, and the server objects.
spoils() {
	local variables
	read -ra variables <<<"$(equip ours) $1"
	use_handshake scm infiniband
	server ours dtestsrq -P "$adapter" -u -B 8 -t 1 -b 64
	await_ready dtestsrq
	client "${variables[@]}" dtestsrq -P "$adapter" -u -B 8 -t 1 -b 64 -h "$server_address"
	finish server 1
	expect server.err "$2"
	[ "$(lost_datagrams client)" = "$3" ] || fail "$(lost_datagrams client) were lost, not $3"
}
add rxe,rxe 'AS_IB_DROP loses a datagram' spoils AS_IB_DROP=3 'datagram 3 .* lost .* number 4' 1
add rxe,rxe 'AS_IB_LOSS loses those that its seed picks' \
	spoils 'AS_IB_LOSS=30 AS_IB_SEED=2' 'datagram 3 .* lost' 2
add rxe,rxe 'AS_IB_REPEAT repeats one' spoils AS_IB_REPEAT=3 'byte 11 is 0x03, not 0x04' 0
