# shellcheck shell=bash disable=SC2154,SC2034,SC2119
# A TCP adapter uses its own interface. Each host gets eth0 and eth1 in one subnet, and the routing
# table prefers eth0: host A has .1 and .11, and host B .2 and .12.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

subnet=198.51.100
declare -A host_number=([a]=1 [b]=2)

remove_interfaces() {
	local host deadline=$((SECONDS + 60))
	for host in a b; do
		on $host sh -c '! ip link show group 1 | grep -q . || ip link delete group 1'
	done
}

# add_interface NAME wired|unplugged
add_interface() {
	local host
	if [ "$2" = wired ]; then
		ips a "link add name $1 group 1 type veth peer name $1 group 1 netns $(<holder.pid)"
	else
		for host in a b; do ips $host "link add name $1 group 1 type veth peer name $1-far"; done
	fi
}

# two_interfaces ETH0 ETH1: each is wired to the other host's, or unplugged.
two_interfaces() {
	local host number
	count=3 adapter=tcp-eth1 server_address=$subnet.11 environment=(DAT_OVERRIDE=)
	start holder b system sh -c 'echo ready; exec sleep 300'
	await_text holder ready
	trap remove_interfaces EXIT
	add_interface eth0 "$1"
	add_interface eth1 "$2"
	for host in a b; do
		number=${host_number[$host]}
		on $host sysctl -q net.ipv4.conf.{all,eth0,eth1}.{rp_filter,arp_ignore}=0
		ips $host "address add $subnet.$number/24 dev eth0" 'link set eth0 up' \
			"address add $subnet.1$number/24 dev eth1" 'link set eth1 up'
	done
}

# connects SERVER_ADAPTER CLIENT_ADAPTER
connects() {
	adapter=$1 storm_server
	adapter=$2 storm_client
	expect_clean_run
}

# cannot_connect SERVER_ADAPTER CLIENT_ADAPTER
cannot_connect() {
	adapter=$1 storm_server
	adapter=$2 storm_client --patience 2000
	finish client
	expect_tally client 0 established
	expect_tally client "$count" refused unreachable 'timed out'
}

expect_no_warning() {
	forbid server.err .
	forbid client.err .
}

only_its_own_link_is_needed() {
	two_interfaces unplugged wired
	connects tcp-eth1 tcp-eth1
	expect server.err 'eth1 shares its subnet with eth0; .*arp_ignore=1'
}
add netns 'an adapter works while the preferred interface has no link' only_its_own_link_is_needed

each_works_beside_the_other() {
	local host
	two_interfaces wired wired
	for host in a b; do on $host sysctl -q net.ipv4.conf.eth0.arp_ignore=1; done
	connects tcp-eth1 tcp-eth1
	expect_no_warning
	server_address=$subnet.1 connects tcp-eth0 tcp-eth0
	expect_no_warning
}
add netns 'two adapters in one subnet both work, with no warning' each_works_beside_the_other

caller_has_no_link() {
	two_interfaces wired unplugged
	server_address=$subnet.1 cannot_connect tcp-eth0 tcp-eth1
}
add netns 'a caller does not borrow the link of another interface' caller_has_no_link

listener_has_no_link() {
	two_interfaces wired unplugged
	cannot_connect tcp-eth1 tcp-eth0
}
add netns 'a listener does not borrow the link of another interface' listener_has_no_link

strict_filter() {
	local host
	two_interfaces wired wired
	for host in a b; do on $host sysctl -q net.ipv4.conf.eth1.rp_filter=1; done
	connects tcp-eth1 tcp-eth1
	expect server.err 'with eth0, which carries its traffic until .*rp_filter is 2'
	expect client.err 'with eth0, which carries its traffic until .*rp_filter is 2'
}
add netns 'an interface that rp_filter makes deaf is bypassed, with a warning' strict_filter

aliases() {
	local host
	two_interfaces unplugged wired
	for host in a b; do
		ips $host "address add $subnet.2${host_number[$host]}/24 dev eth1 label eth1:0"
	done
	server_address=$subnet.21 connects tcp-eth1:0 tcp-eth1:0
}
add netns 'an alias uses the interface that it is on' aliases

no_privilege() {
	local host
	local -A role=([a]=-s [b]="-h$subnet.11") name=([a]=server [b]=client)
	printf '5.7\n%s\n' "$(uname -r)" | sort -CV || skip 'before Linux 5.7 it needs CAP_NET_RAW'
	two_interfaces unplugged wired
	for host in a b; do
		start "${name[$host]}" $host system DAT_OVERRIDE= setpriv --bounding-set -net_raw,-net_admin \
			"$(built_program storm)" -P tcp-eth1 -c "$count" "${role[$host]}"
		await_text server '^listening'
	done
	expect_clean_run
}
add netns 'using its own interface takes no privilege' no_privilege

own_addresses() {
	local listener caller
	local -A address=([eth0]=$subnet.1 [eth1]=$subnet.11 [lo]=127.0.0.1)
	two_interfaces unplugged unplugged
	for listener in "${!address[@]}"; do
		for caller in "${!address[@]}"; do
			adapter=tcp-$listener storm_server
			start client a ours DAT_OVERRIDE= storm -P "tcp-$caller" -c "$count" \
				-p "$(storm_port)" -h "${address[$listener]}" --patience 20000
			expect_clean_run
		done
	done
}
for path in shm tcp; do
	add netns "each adapter reaches all of its host's own, with no link, over $path" \
		with_path $path own_addresses
done

# crc_on_one_host SETTING COUNT_REGEX: counts the greetings with the flag. They begin with "MPA ",
# after 32 bytes of TCP, and their flags come 16 bytes later.
crc_on_one_host() {
	two_interfaces unplugged unplugged
	trap 'remove_interfaces; on a nft delete table ip greetings' EXIT
	on a nft 'table ip greetings { chain input { type filter hook input priority 0
		@th,256,32 0x4d504120 @th,385,1 1 counter; }; }'
	environment+=(DAPL_TCP_SHM=0 "DAPL_TCP_CRC=$1")
	adapter=tcp-eth0 server_address=$subnet.1
	storm_server
	start client a ours "${environment[@]}" storm -P tcp-eth1 -c "$count" -p "$(storm_port)" \
		-h "$server_address"
	expect_clean_run
	on a nft list table ip greetings
	expect command "packets $2"
}
add netns 'two adapters of one host ask for no CRC' crc_on_one_host '' 0
add netns 'with DAPL_TCP_CRC=1 two adapters of one host ask for CRC' crc_on_one_host 1 '[1-9]'

# beyond_a_router INTERFACE...: host B has a route through each to an address on A's loopback.
beyond_a_router() {
	local interface metric=0
	server_address=203.0.113.1
	trap 'remove_interfaces; ips a "address delete 203.0.113.1/32 dev lo"' EXIT
	ips a "address add $server_address/32 dev lo label lo:0"
	for interface in "$@"; do
		ips b "route add $server_address via $subnet.1 dev $interface metric $((++metric))"
	done
}

its_own_router_is_preferred() {
	two_interfaces unplugged wired
	ips a "route add $subnet.12 dev eth1"
	beyond_a_router eth0 eth1
	connects tcp-lo:0 tcp-eth1
}
add netns 'a caller takes the route through its own interface' its_own_router_is_preferred

another_router_is_named() {
	two_interfaces wired unplugged
	beyond_a_router eth0
	connects tcp-lo:0 tcp-eth1
	expect client.err 'adapter on eth1 takes eth0 instead'
	forbid server.err .
}
add netns 'a caller with no route of its own works, and says so' another_router_is_named

listener_names_its_detour() {
	two_interfaces wired unplugged
	ips a 'address flush dev eth1' 'address add 203.0.113.1/24 dev eth1'
	ips b 'route add 203.0.113.1 dev eth0'
	server_address=203.0.113.1 connects tcp-eth1 tcp-eth0
	expect server.err 'adapter on eth1 takes eth0 instead'
}
add netns 'a listener in a subnet of its own answers by another interface, and says so' \
	listener_names_its_detour

# An interface with no ARP stands for a dummy, which not every kernel has.
address_on_a_dummy() {
	local host
	two_interfaces wired unplugged
	for host in a b; do ips $host 'link set eth1 arp off'; done
	connects tcp-eth1 tcp-eth1
	expect_no_warning
}
add netns 'an address on a dummy interface is reached through the others' address_on_a_dummy
