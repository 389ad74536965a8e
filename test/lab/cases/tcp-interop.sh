# shellcheck shell=bash disable=SC2154
# The TCP provider with no dat.conf, against other makes of iWARP, and in Wireshark.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

self_test() {
	run ours dtest --self
	expect main 'tcp-lo'
	expect main 'PASSED'
}
add local 'dtest --self, with no device and no dat.conf' self_test

discovered_pair() {
	adapter=tcp-ib0 dtest_pair 'ours DAT_OVERRIDE=' 'ours DAT_OVERRIDE=' "$@"
}
add netns 'dtest on tcp-ib0, with no dat.conf' discovered_pair -b 1048576 -B 100

# As an Intel adapter does, a rule resets each request that is not in peer-to-peer mode. With no
# options in TCP's header, "MPA " is at bit 160, the "Req " of its key at 216, and the mode at 320.
calls_again() {
	[ -x /usr/sbin/nft ] || command -v nft >/dev/null || unavailable 'nftables is not installed'
	trap 'deadline=$((SECONDS + 60)); on a nft flush ruleset; offer_tcp_options a 1' EXIT
	offer_tcp_options a 0
	on a nft 'table ip intel { chain input { type filter hook input priority 0;
		meta l4proto tcp @th,160,32 0x4d504120 @th,216,32 0x52657120 @th,320,1 0 \
		counter reject with tcp reset; }; }'
	dtest_pair ours ours -b 4096 -B 20
	on a nft list ruleset
	expect command 'counter packets 1 '
}
add netns 'a listener that demands peer-to-peer mode is called again' calls_again

# offer_tcp_options HOST 0|1
offer_tcp_options() { on "$1" sysctl -q "net.ipv4.tcp_sack=$2" "net.ipv4.tcp_timestamps=$2"; }

placed_on_siw() {
	start suite a ours "LD_PRELOAD=$(device_driver)" DAPL_DBG_TYPE=0xb \
		test/system/siw/kernel --timeout-scale 2 "$adapter"
	tap suite
	expect suite 'the next asks for peer-to-peer mode'
}
limit=600 add siw 'requests to siw succeed once they are placed' placed_on_siw

# Payloads are dtest's own, so the dissectors of protocols that ride on iWARP are kept out.
decode() {
	tshark -r run.pcapng -o tcp.try_heuristic_first:TRUE --disable-protocol rpcordma \
		--disable-protocol smb_direct --disable-protocol iser "$@" 2>>tshark.log
}

connection_has_closed() {
	[ -n "$(decode -Y 'tcp.flags.fin == 1 || tcp.flags.reset == 1')" ]
}

# captured_run CRC
captured_run() {
	local part frames
	command -v tshark >/dev/null || unavailable 'tshark is not installed'
	start capture a system dumpcap -i ib0 -B 64 -f 'tcp port 45248' -w run.pcapng
	await_text capture '^File: '
	dtest_pair "ours DAPL_TCP_CRC=$1" "ours DAPL_TCP_CRC=$1" -b 4099 -B 20
	await 'the capture to hold the whole run' connection_has_closed
	signal capture INT
	finish capture
	decode -O iwarp_mpa,iwarp_ddp_rdmap >decoded.out
	for part in 'ID Req frame' 'ID Rep frame' 'OpCode: '{Write,Send,'Read Request','Read Response'}; do
		expect decoded.out "$part"
	done
	[ -z "$(decode -Y '_ws.malformed || iwarp_rdma.terminate')" ] ||
		fail 'a frame is malformed, or is a Terminate'
	frames=$(grep -c 'ULPDU length' decoded.out)
	((frames >= 240)) || fail "only $frames frames of at least 240 were decoded"
	[ "$(grep -c 'Good CRC32' decoded.out)" = $(($1 * frames)) ] ||
		fail "of $frames frames, the wrong number have a good CRC"
}
add netns 'tshark decodes a run without CRC' captured_run 0
add netns 'tshark decodes a run, and every CRC is good' captured_run 1
