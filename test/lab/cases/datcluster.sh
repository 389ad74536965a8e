# shellcheck shell=bash disable=SC2154,SC2034
# datcluster on namespaces with planted faults, on made-up hosts, and on RDMA devices.
# SOAK=1 checks the healthy cluster 20 times, and one of 64 hosts.

# fault.sh runs on the switch, and plants the faults of a case.
write_faults() {
	[ -x /usr/sbin/nft ] || command -v nft >/dev/null || unavailable 'nftables is not installed'
	cat >faults.sh <<-'END'
		set -e
		PATH=$PATH:/usr/sbin:/sbin
		filter() { ip netns exec "$1" nft "table ip faults { chain $2 { type filter hook $2 priority 0; $3; }; }"; }
		lossy() { filter "$1" "${2:-input}" 'numgen random mod 100 < 5 drop'; }
		slow() { tc -netns "$1" qdisc add dev eth0 root tbf rate 200mbit burst 64k latency 50ms; }
		small_mtu() { ip -netns "$1" link set eth0 mtu 1500; }
		black_hole() { filter "$1" input 'ip length > 1500 drop'; }
		firewall() { filter "$1" input "tcp dport 62000 ${2:-drop}"; }
		blocked_pair() {
			filter "$1" input "ip saddr 198.18.0.${2#n} tcp dport 62000 drop"
			filter "$2" input "ip saddr 198.18.0.${1#n} tcp dport 62000 drop"
		}
		corrupting() { filter "$1" input 'ip length > 3000 @th,8000,32 set 0x12345678'; }
		unplugged() { ip link set "$1" nomaster; }
		no_address() { ip -netns "$1" address flush dev eth0; }
		twin() { no_address "$1" && ip -netns "$1" address add "198.18.0.${2#n}/16" dev eth0; }
		dead() { ip netns delete "$1"; }
	END
	printf '%s\n' "$@" 'exec "$@"' >>faults.sh
}

# check_cluster HOSTS STATUS [OPTION...]: under the faults that were written. Sets $took.
check_cluster() {
	local began=$SECONDS
	[ -e faults.sh ] || write_faults
	start main a system "${environment[@]}" "$lab/cluster" "$1" bash faults.sh "$(built_program datcluster)" \
		--hosts "n[1-$1]" --launch 'ip netns exec' --adapter tcp-eth0 --json found.json "${@:3}"
	finish main "$2"
	took=$((SECONDS - began))
}
environment=()

# query EXPRESSION: prints a Python expression of the results, which are `r`.
query() { python3 -c "import json; r = json.load(open('found.json')); print($1)"; }

# expect_findings 'HOST[,HOST] KIND'...: exactly those, in that order.
expect_findings() {
	local found IFS=';'
	found=$(query "';'.join(','.join(f['hosts']) + ' ' + f['kind'] for f in r['findings'])")
	[ "$found" = "$*" ] || fail "it found '$found', not '$*'"
}

# planted FAULT FINDING REGEX. A short timeout keeps the cases short; several_faults has the default.
planted() {
	write_faults "$1"
	check_cluster 8 1 --timeout 6
	expect_findings "$2"
	expect main.out "$3"
	note "$(grep -E "$3" main.out) ($took s)"
}
add_planted() { limit=90 add local "$1" planted "${@:2}"; }
add_planted 'a lossy host' 'lossy n3' 'n3 loss' 'from n. to n3 were sent again|packets (are|were) lost'
add_planted 'a host that drops its own packets' 'lossy n3 output' 'n3 loss' 'from n3 to n. were sent again|packets (are|were) lost'
add_planted 'a slow host' 'slow n7' 'n7 slow' 'sends 2[0-9] MB/s'
add_planted 'a wrong MTU' 'small_mtu n5' 'n5 mtu' '1500; the others have 9000'
add_planted 'an MTU black hole' 'black_hole n8' 'n8 mtu' '1300 bytes arrive and 1900 never do'
add_planted 'a blocked pair' 'blocked_pair n2 n6' 'n2,n6 blocked' 'no TCP handshake on port 62000$'
add_planted 'a firewall that refuses' 'firewall n1 "reject with tcp reset"' 'n1 blocked' \
	'62000 are refused on the way \(from n. to n1\), with all 7 peers'
add_planted 'a host that damages data' 'corrupting n4' 'n4 corrupt' 'bad CRC'
add_planted 'an unplugged host' 'unplugged n2' 'n2 unreachable' 'nothing answers ARP'
add_planted 'two hosts with one address' 'twin n2 n3' 'n2,n3 unreachable' 'the same address, 198.18.0.3$'
add_planted 'a host with no address' 'no_address n6' 'n6 no_adapter' 'tcp-eth0: .*IPv4 address.*ip address add'

damage_without_crc() {
	environment=(DAPL_TCP_CRC=0)
	planted 'corrupting n4' 'n4 corrupt' 'data is corrupt: byte'
}
limit=90 add local 'damaged data with no CRC to catch it' damage_without_crc

# several_faults FAULTS FINDING...
several_faults() {
	write_faults "$1"
	check_cluster 8 1 --junit found.xml --html found.html
	expect_findings "${@:2}"
	expect main.out 'suspects were tested again alone'
	grep -q '<failure' found.xml
	grep -q '5 findings' found.html
	note "it took $took s"
}
limit=90 add local 'five faults at once' several_faults \
	'lossy n3; small_mtu n5; slow n7; black_hole n8; blocked_pair n2 n6' \
	'n3 loss' 'n5 mtu' 'n7 slow' 'n8 mtu' 'n2,n6 blocked'
limit=90 add local 'five other faults at once' several_faults \
	'dead n1; corrupting n3; no_address n4; firewall n6; unplugged n8' \
	'n1 unreachable' 'n3 corrupt' 'n4 no_adapter' 'n6 blocked' 'n8 unreachable'

stale_reports() {
	local mistake
	for mistake in --rounds=0 --bogus --self --hostfile=x; do
		echo 'an earlier pass' | tee old.xml >old.html
		start main a ours datcluster --hosts 'n[1-2]' --launch false $mistake --junit old.xml --html old.html
		finish main 2
		if grep -q 'earlier pass' old.xml old.html; then fail "$mistake left a report"; fi
	done
}
quick=yes add local 'bad usage leaves no earlier report' stale_reports

# The second and later runs have a busy loop on each processor.
healthy() {
	local run runs=3
	[ -z "${SOAK:-}" ] || runs=20
	for ((run = 1; run <= runs; run++)); do
		check_cluster 8 0
		expect main.out '^28 pairs in 7 rounds'
		expect main.out '^Healthy: n\[1-8\]'
		[ ! -s main.err ] || fail 'a healthy run wrote on stderr'
		[ "$(query "len({tuple(p['hosts']) for p in r['pairs'] + r['retests']
			if all(p['mb_per_s']) and p['latency_us'] and p['disconnect_us'] and p['close_us']})")" = 28 ]
		((run > 1)) || start load a system sh -c "for _ in \$(seq $(nproc)); do timeout 900 sh -c 'while :; do :; done' & done; wait"
	done
}
limit=900 add local 'a healthy cluster has no finding, on a busy machine too' healthy

large() {
	check_cluster 64 0
	expect main.out '^2016 pairs in 63 rounds'
	note "it took $took s"
}
[ -z "${SOAK:-}" ] || limit=300 add local '64 hosts' large

scripted() {
	local began=$SECONDS memory
	cat >peak.py <<-'END'
		import resource, subprocess, sys
		status = subprocess.call(sys.argv[1:])
		print("peak", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024, "MiB")
		sys.exit(status)
	END
	start main a system python3 peak.py "$(built_program datcluster)" --hosts 'n[1-4096]' --rounds 16 \
		--launch "$(built_program scripted_agent)" --json found.json --junit found.xml --html found.html
	finish main 1
	memory=$(sed -n 's/^peak \(.*\) MiB/\1/p' main.out)
	note "it took $((SECONDS - began)) s and $memory MiB"
	expect main.out '^32768 pairs in 16 rounds'
	expect_findings 'n7 slow' 'n1000 loss' 'n4096 blocked'
	((memory < 476)) || fail "the coordinator took $memory MiB"
}
limit=300 add local '4,096 scripted hosts' scripted

# check_devices STATUS STACK [OPTION...]: host b's agent runs on that stack, behind a socket.
check_devices() {
	local program
	program=$(built_program datcluster)
	cat >launcher <<-END
		#!/bin/sh
		[ "\$1" = a ] || exec busybox nc $client_address 7000
		shift
		exec "\$@"
	END
	chmod +x launcher
	start agent b "system@$2" busybox nc -l -p 7000 -e "$program" --agent
	await_port agent 7000
	start main a ours datcluster --hosts a,b --launch "$work/launcher" ${adapter:+--adapter "$adapter"} \
		--timeout 60 --json found.json "${@:3}"
	finish main "$1"
	finish agent
}

healthy_devices() {
	check_devices 0 "$1"
	expect main.out '^Healthy: a, b'
	[ "$(query "any(p['path'] == 'rdma' and all(p['mb_per_s']) for p in r['pairs'] + r['retests'])")" = True ]
	[ "$(query "r['hosts'][0]['mtu'] == r['hosts'][1]['mtu'] >= 1024")" = True ]
	if [ "$1" = ref ]; then
		expect main.out '^Different version on b: OFA DAPL 2\.1\.10'
		[ "$(query "[h['library'].split()[0] for h in r['hosts']], sum(h['differs'] for h in r['hosts'])")" = "['dapl-ng', 'OFA'] 1" ]
	fi
}
limit=240
add 'rxe,rxe siw,siw' 'two RDMA hosts' healthy_devices ours
add rxe,rxe 'one host on the reference' healthy_devices ref
add rxe,rxe 'scm, with one host on the reference' with_handshake scm healthy_devices ref
add rxe,rxe 'ucm, with one host on the reference' with_handshake 'ucm infiniband' healthy_devices ref
add rxe,rxe 'ucm on RoCE' with_handshake ucm healthy_devices ours

default_adapter() {
	adapter=
	check_devices 0 ours
	[ "$(query "{h['adapter'] for h in r['hosts']}")" = "{'ofa-v2-ib0'}" ]
}
add rxe,rxe 'with no adapter named' default_adapter

no_default_adapter() {
	start main a system "$lab/cluster" 2 "$(built_program datcluster)" --hosts n1,n2 \
		--launch 'ip netns exec' --json found.json
	finish main 1
	expect_findings 'n1 no_adapter' 'n2 no_adapter'
	expect main.out 'no RDMA adapter works on this host .*datinfo.*tcp-eth0'
}
add local 'with no adapter named, and no RDMA device' no_default_adapter

unequal_devices() {
	change b 'ip link set ib0 mtu 1500' 'ip link set ib0 mtu 4200'
	check_devices 1 ours
	expect_findings 'b mtu'
	expect main.out '1500; another host has 4200'
}
add rxe,rxe 'unequal MTUs' unequal_devices

lossy_devices() {
	change b 'tc qdisc add dev ib0 root netem loss 3%' 'tc qdisc delete dev ib0 root'
	check_devices 1 ours
	expect_findings 'a,b loss'
	expect main.out "$1"
	note "$(grep ' loss ' main.out)"
}
add rxe,rxe "loss, by the port's counters" lossy_devices 'packets from . to . were lost, .*completer_retry_err'
add siw,siw "loss, by the kernel's counters" lossy_devices 'segments from b to a were sent again'
