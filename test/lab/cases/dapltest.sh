# shellcheck shell=bash disable=SC2154
# dapltest with itself, and when things go wrong. scripts/interop pairs it with the reference's.
# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"
# shellcheck source=test/lab/commands.sh
. "$lab/commands.sh"

further=(
	'T -i 300 -V server RR 1 4 client RR 33 3 server RW 257 4 client SR 0 -f server SR 7 3 -f'
	'T -i 1 -t 3 -w 5 -r -Q -V client SR 70001 2 client SR 5 server SR 9 server SR 11'
	'T -i 3 -V client RW 3000001 2'
	"T -i 3 -w 2 -V $(printf 'client SR 9 %.0s' {1..97})"
	'P -i 5000 RR 1'
)

limit=400 add local "the reference's commands" runs ours ours "${dapltest_commands[@]}"
add 'local rxe,rxe' 'what fails with the reference passes' runs ours ours "${dapltest_mended[@]}"
add local 'odd sizes, many operations and a counter that wraps' runs ours ours "${further[@]}"

# Times differ from run to run, so only the text and the amounts are compared.
prints_the_same() {
	local side words
	read -ra words <<<"$1"
	serve ours
	for side in ours ref@ours; do
		ask "${side%@*}" "$side" "${words[@]}"
		finish "${side%@*}"
	done
	diff <(results_of ours) <(results_of ref)
}
results_of() {
	sed -E '/context switches|imum|mean|^$/d; s/^(raw:( [^,]*,){5}).*/\1/; s/ MB - .*//' "$1.out" |
		sed -E '/WQE|Time  |CPU|Throughput|Bandwidth/s/: +[0-9.]+/:/'
}
add local "a transaction test prints the reference's lines" prints_the_same \
	'T -i 100 -t 2 -w 2 -V client SR 904 server RW 500 client RR 250 server SR 808'
add local "a performance test prints the reference's lines" prints_the_same 'P -i 96 -p 8 RW 4096 2'

# asks_over PATH [VARIABLE]
asks_over() {
	ask client "ours ${2:-}" T -d -i 5 --json client.json client SR 256 server SR 256
	finish client
	expect client.out "^Connection path: $1\$"
	expect_json client.json "connection_path == '$1' and connections_by_path == {'$1': 2}"
}

names_path() {
	serve ours --json server.json
	asks_over "$@"
	dismiss "ours ${2:-}"
	expect_json server.json "connections_by_path == {'$1': 3}"
}
add local 'the path with shared memory off' names_path tcp DAPL_TCP_SHM=0
add netns 'the path between namespaces' names_path tcp
add rxe,rxe 'the path on a device' names_path rdma

names_mixed_paths() {
	serve 'ours DAPL_TCP_SHM=1' -d --json server.json
	asks_over shm DAPL_TCP_SHM=1
	asks_over tcp DAPL_TCP_SHM=0
	dismiss 'ours DAPL_TCP_SHM=0'
	expect server.out '^Connection path: mixed \(2 shm, 3 tcp\)$'
	expect_json server.json 'connection_path == "mixed"' \
		'connections_by_path == {"shm": 2, "tcp": 3}'
}
add local "a server's clients take different paths within one host" names_mixed_paths

counts_limits() {
	local kind
	run "$1" dapltest -T L -D "$adapter" -m 20 "${@:2}"
	for kind in 'IAs opened' {PZ,CNO,EVD,EP,RSP,PSP,LMR}'s created'; do
		expect main.out "^LimitTest: $kind: 20$"
	done
	expect main.out '^LimitTest: recv buffers posted per EP: 16$'
	[ "$place" != local ] || expect main.out '^LimitTest: .*LMR .*0x[0-9a-f]+ bytes'
	forbid main 'error occurs|INVALID_'
}
# The size of an LMR is left out of the lab, where pinning memory is slow. With -w, the reference's
# binary gives the EPs of every adapter a connection EVD of the first.
for side in ours ours@ref ref@ours; do
	add rxe,rxe "$side: limits" counts_limits $side -w 2 limit_{ia,pz,cno,evd,ep,rsp,psp,lmr,rpost}
done
add local 'ours: limits' counts_limits ours -w 3
add local 'ref@ours: limits' counts_limits ref@ours
add local 'ref@ours: limits, on three adapters at once' counts_limits ref@ours -w 3

finds_the_limit_of_descriptors() {
	start main a system prlimit --nofile=100 "$(built_program dapltest)" -T L -D "$adapter" \
		limit_psp limit_size_lmr --json result.json
	finish main
	expect main.out '^LimitTest: LMR of 0x[0-9a-f]+ bytes OK'
	expect_json result.json '[figure["name"] for figure in figures] == ["limit_psp", "limit_size_lmr"]' \
		'0 < figures[0]["count"] < 100 and figures[0]["refused"] == 1'
}
add local 'a limit that is reached is a result' finds_the_limit_of_descriptors

passes_functional_cases() {
	local feature
	for feature in "$@"; do
		run ours dapltest -T F -D "$adapter" -f "${feature%:*}" -s unused -i 5 -t 2 -v 2
		(($(grep -c '^Result: PASS$' main.out) == ${feature#*:}))
	done
}
add local 'the functional cases' passes_functional_cases hwconn:4 endpoint:3 pz:3 mem:5 connmgt:2 \
	queryinfo:18
add rxe,rxe 'the functional cases' passes_functional_cases mem:5 queryinfo:18

finds_a_fault_of_the_reference() {
	start main a ours@ref dapltest -T F -D "$adapter" -f mem case1 case2 --json result.json
	finish main 1
	expect main.out '^Result: FAIL$'
	expect main.err 'case2: dat_lmr_create gave .*, not DAT_LENGTH_ERROR'
	expect_json result.json '[case["verdict"] for case in cases] == ["passed", "failed"]'
}
add rxe,rxe 'a functional case can fail' finds_a_fault_of_the_reference

# Faults

endless_transactions=(T -d -i 2000000000 -t 2 -w 2 -V client SR client RR server SR)
endless_performance=(P -d -i 2000000000 -p 4 RW)

# The timeout is long, so the case passes only if the peer's death itself is noticed.
start_endless() {
	serve ours --timeout 600
	ask client ours "$@" --timeout 600 --json client.json
	await_text client 'begin'
}

serves_on() {
	ask next ours T -i 5 -V client SR server SR
	finish next
}

reports_a_dead_server() {
	start_endless "$@"
	signal server KILL
	finish client 1
	expect client.err "test, with $server_address: .*(died|lost|broke)|bandwidth, with .*(died|lost)"
	expect_json client.json 'verdict == "failed" and error["step"] and error["peer"]'
	forbid client 'Total WQE|raw:'
	finish server any
	serve ours
}

outlives_a_client() {
	start_endless "${@:2}"
	serves_on
	signal client "$1"
	await_text server "^dapltest: .*, with $client_address: .*(died|lost|broke)"
	serves_on
	dismiss ours 1
	[ "$1" = KILL ] || finish client 1
	[ "$1" = KILL ] || expect_json client.json 'verdict == "interrupted"'
}

server_stops_on_ctrl_c() {
	start_endless "$@"
	signal server INT
	finish server 1
	expect server.err ': interrupted$'
	finish client 1
	serve ours
}

add 'local rxe,rxe' 'T reports a killed server' reports_a_dead_server "${endless_transactions[@]}"
add local 'P reports a killed server' reports_a_dead_server "${endless_performance[@]}"
add 'local rxe,rxe' 'the server serves beside T, reports its death and goes on' \
	outlives_a_client KILL "${endless_transactions[@]}"
add local 'the server serves beside P, reports its death and goes on' \
	outlives_a_client KILL "${endless_performance[@]}"
add local 'Ctrl-C at a client' outlives_a_client INT "${endless_transactions[@]}"
add local 'Ctrl-C at the server of T' server_stops_on_ctrl_c "${endless_transactions[@]}"
add local 'Ctrl-C at the server of P' server_stops_on_ctrl_c "${endless_performance[@]}"

gives_up_on_a_stalled_server() {
	serve ours
	ask client ours "${endless_transactions[@]}" --timeout 4
	await_text client 'begin'
	signal server STOP
	finish client 1
	expect client.err 'timed out after 4 s waiting for'
}
add local 'a stalled server is given up on' gives_up_on_a_stalled_server

quit_waits_for_tests() {
	start_endless "${endless_transactions[@]}"
	ask quit ours Q
	finish quit
	sleep 0.5
	forbid server Exiting
	forbid client.err .
	signal client INT
	finish server 1
}
add local 'a quit lets running tests end' quit_waits_for_tests

serves_a_crowd() {
	local number
	serve ours --timeout 100
	for number in {1..8}; do
		ask "client$number" ours T -i 100 -w 3 -V client RW server RR --timeout 100
	done
	for number in {1..8}; do finish "client$number"; done
	dismiss ours
}
add local 'eight clients at once' serves_a_crowd

survives_bad_messages() {
	serve ours
	start bad b ours test/dapltest/bad_client -T Q -D "$adapter" -s "$server_address"
	tap bad
	serves_on
	dismiss ours
	expect server.err "with $client_address: refused: .*at most 100 operations"
	expect server.err 'introduction has 16 bytes, not 8192'
}
add local 'the server survives bad messages' survives_bad_messages

# reports_damage SENDER FRAME REPORTER WHAT OPERATION. Each side's first long frame is its table.
reports_damage() {
	serve 'ours DAPL_TCP_CRC=0'
	start relay b system "$lab/spoil" "$client_address" "$server_address" 62000,62001 "$1" "$2"
	await_text relay ready
	client ours DAPL_TCP_CRC=0 dapltest -T T -D "$adapter" -s "$client_address" -i 5 -V "${@:5}"
	finish client 1
	dismiss ours 1
	expect relay 'flipped a bit'
	expect "$3.err" "with [0-9.]+: .*$4 is corrupt: byte [0-9]+ is 0x.., not 0x.."
	forbid client 'Total WQE'
}
add netns 'a damaged message is reported' reports_damage client 4 server \
	'iteration 2 on endpoint 1, segment 2 of operation 1 \(client SR\)' client SR 333 3
add netns 'a damaged read is reported' reports_damage server 5 client \
	'iteration 2 .* operation 1 \(client RR\)' client RR 333 client SR 1
add netns 'damage to what -V appends is reported' reports_damage server 2 client \
	'a message that -V appends' client SR 333

# Usage

refuses_bad_usage() {
	local t=(-T T -s 127.0.0.1)
	ends 2 'needs a whole number' "${t[@]}" -i twelve client SR server SR
	ends 2 'a segment size needs a whole number' "${t[@]}" client SR 4k server SR
	ends 2 'a segment size needs a whole number' "${t[@]}" client SR -1 server SR
	ends 2 'a segment count must be from' "${t[@]}" client SR 1 0 server SR
	ends 2 'begins with client or server, not "SR"' "${t[@]}" SR
	ends 2 'is SR, RW or RR, not "XX"' "${t[@]}" client XX
	ends 2 'last operation needs' "${t[@]}" client
	ends 2 'name the operations' "${t[@]}"
	ends 2 'each need an SR' "${t[@]}" client SR server RW
	ends 2 'comes in pairs' "${t[@]}" client SR -f server SR
	ends 2 'only with SR' "${t[@]}" client RW -f server SR
	ends 2 'choose one' "${t[@]}" -P -Q client SR server SR
	ends 2 'do not go together' "${t[@]}" --self
	ends 2 'name the server' -T Q
	ends 2 'one operation, RW or RR' -T P --self SR
	ends 2 'needs one of S.T.P' -T X
	ends 2 'only once' -T S -T Q
	ends 2 'not with -T S' -T S --self
	ends 2 'unexpected argument "stray"' -T S stray
	ends 2 'no limit is called "limit_x"' -T L limit_x
	ends 2 'needs -f' -T F
	ends 2 'case0 to case2, not "case3"' -T F -f pz case3
}
add local 'bad usage' refuses_bad_usage

cannot_start() {
	ends 3 'cannot open nothing-here' -T S -D nothing-here
	ends 3 'no RDMA adapter works on this host'
	ends 3 'no server answers on port 62000' -T Q -D "$adapter" -s 127.0.0.1 --timeout 1
	ends 3 'timed out after 0.5 s waiting for a client' -T S -D "$adapter" --timeout 0.5
	ends 3 'allows at most [0-9]+ segments in a message' -T T --self client SR 1 1000 server SR
	serve ours
	ends 3 'in use; is another server running' -T S -D "$adapter"
}
add local 'what cannot start says why' cannot_start

waits_for_a_late_server() {
	ask client ours P RW --timeout 60
	sleep 0.3
	serve ours
	finish client
}
add local 'a client waits for a server that starts late' waits_for_a_late_server

reads_scripts() {
	printf '\xef\xbb\xbf# Before\r\ndapltest -T T \\\r\n\t-i 7 # -i 9\r\n\r\n' >'a script'
	printf 'client\xc2\xa0SR 10 2 -f\rserver SR -f#last' >>'a script'
	run ours dapltest -f 'a script' --self --json result.json
	expect_json result.json 'settings["iterations"] == 7 and figures[0]["count"] == 14' \
		'settings["operations"] == "client SR 10 2 -f server SR 4096 1 -f"'
	echo '# nothing' >empty
	ends 2 'empty names no test' -f empty
	ends 2 'cannot read absent' -f absent
	ends 2 'larger than the limit' -f /dev/zero
	echo '-T Q' | iconv -t UTF-16LE >wide
	ends 2 'save it as UTF-8' -f wide
}
add local 'script files' reads_scripts

runs_by_itself() {
	local name
	start one a ours dapltest --self -i 50 --json one.json
	start two a ours dapltest -T P --self RR 100 2 --json two.json
	start three a ours dapltest -T Q --self --json three.json
	for name in one two three; do
		finish "$name"
		forbid "$name.err" .
		expect_json "$name.json" 'verdict == "passed" and role == "self" and adapter == "tcp-lo"'
	done
	expect_json one.json 'settings["validate"] and figures[0]["count"] == 450'
	expect_json two.json 'figures[0]["name"] == "rdma_read" and figures[0]["bytes"] == 200'
}
quick=yes add local '--self, three at once' runs_by_itself

documents_its_options() {
	local test option
	run ours dapltest --version
	expect main.out '^dapltest \(dapl-ng\) [0-9]+\.[0-9]+'
	for test in S T P Q L F M; do
		run ours dapltest -T $test --help
		grep -oE -e '--[a-z-]+' main.out | sort -u | while read -r option; do
			grep -qE "Fl ${option#-}( |$)" "$source_tree/man/dapltest.1" ||
				fail "$option is not in the manual"
		done
	done
}
add local '--version, and a manual for all of --help' documents_its_options

# Only DAT 1.2 knows the name that compat-dapl's tools use by default.
stands_in_for_compat_dapl() {
	local conf=DAT_OVERRIDE=$work/dat.conf
	echo 'OpenIB-cma u1.2 nonthreadsafe default libdapltcp.so.2 dapl.1.2 "lo 0" ""' >dat.conf
	ln -s "$(built_program dtest)" dtest1
	ln -s "$(built_program dapltest)" dapltest1
	server system "$conf" ./dtest1 -s -c -v -b 64 -B 10 -d 0
	client system "$conf" ./dtest1 -h 127.0.0.1 -P OpenIB-cma -p -b 64 -B 10
	finish client
	finish server
	expect server.out 'Running as server - OpenIB-cma'

	server system "$conf" ./dapltest1
	await_text server 'Service Point Ready - OpenIB-cma'
	client system "$conf" ./dapltest1 -T T -s 127.0.0.1 -D OpenIB-cma -i 9 -V client SR server SR
	finish client
	run system "$conf" ./dapltest1 -T L -m 3 limit_ia
	expect main.out 'IAs opened: 3$'
	run system "$conf" ./dapltest1 -T F -f hwconn
	start main a ours "$conf" dapltest -T L -D OpenIB-cma
	finish main 3
}
add local "dtest1 and dapltest1 take compat-dapl's commands and adapter" stands_in_for_compat_dapl

warns_while_choosing_an_adapter() {
	run ours DAPL_MAX_INLNE=0 dapltest -T Q --self
	expect main.err 'ignoring DAPL_MAX_INLNE'
}
add local 'a misspelt variable is reported while the adapter is being chosen' \
	warns_while_choosing_an_adapter
