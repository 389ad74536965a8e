# shellcheck shell=bash disable=SC2154
# The command lines, exit statuses and results of dtest, dtestcm, dtestsrq and dtestx.

tools=(dtest dtestcm dtestsrq dtestx)
verdicts=([2]=bad_usage [3]=cannot_start)

# ends STATUS MESSAGE TOOL [ARGUMENT...]: the cause is on stderr, and in the results.
ends() {
	start main a ours "$3" --json result.json "${@:4}"
	finish main "$1"
	expect main.err "^$3: .*$2"
	grep -q "\"verdict\": \"${verdicts[$1]}\"" result.json
}

refuses_bad_usage() {
	local number
	for number in twelve 12x '' -1 1.5 ' 1' 0x; do
		ends 2 'needs a whole number' "$1" -b "$number"
	done
	ends 2 'must be from' "$1" -b 0
	ends 2 'must be from' "$1" -b 99999999999999999999999
	ends 2 'unknown option' "$1" -Z
	ends 2 'missing argument' "$1" -h
	ends 2 'unexpected argument "stray"' "$1" stray
	ends 2 'timeout needs seconds' "$1" --timeout nan
	ends 2 'cannot go with -h' "$1" --self -h 127.0.0.1
	expect_json result.json "exit_status == 2 and tool == '$1' and '--self' in error['message']"
}

answers_questions() {
	run ours "$1" --version
	expect main.out "^$1 \(dapl-ng\) [0-9]+\.[0-9]+"
	run ours "$1" --help
	expect main.out '--self'
	grep -oE -e '--[a-z-]+' main.out | sort -u | while read -r option; do
		grep -qE "Fl ${option#-}( |$)" "$source_tree/man/$1.1" ||
			fail "$option is not in the manual"
	done
}

cannot_start() {
	ends 3 'cannot open nothing-here' "$1" -P nothing-here
	ends 3 'no RDMA adapter works on this host' "$1"
	ends 3 'no server answers' "$1" -P "$adapter" -h 127.0.0.1 --timeout 0.5
	ends 3 'timed out after 0.5 s waiting for a' "$1" -P "$adapter" --timeout 0.5
	server ours "$1" -P "$adapter"
	await_ready "$1"
	ends 3 'in use; is another server running' "$1" -P "$adapter"
}

# A server waits without limit, so Ctrl-C is how it usually ends.
idle_server_stops() {
	server ours "$1" -P "$adapter" --json result.json
	await_ready "$1"
	signal server INT
	finish server 1
	expect_json result.json 'verdict == "interrupted" and role == "server"'
}

restarts_at_once() {
	"$1_pair" ours ours -b 64
	"$1_pair" ours ours -b 64
}

client_comes_first() {
	client ours "$1" -P "$adapter" -h "$server_address" -b 64 --timeout 60
	sleep 0.3
	server ours "$1" -P "$adapter" -b 64
	finish client
	finish server
}

shares_the_host() {
	local name
	for name in one two three four; do start "$name" a ours "$1" --self --json "$name.json"; done
	for name in one two three four; do
		finish "$name"
		expect "$name.out" '^Using tcp-lo'
		forbid "$name.err" .
		expect_json "$name.json" 'verdict == "passed" and error is None and exit_status == 0' \
			'schema == "dapl-ng-results" and schema_version == 1' \
			'role == "self" and adapter == "tcp-lo" and settings["timeout"] == 15' \
			'figures and all(figure["total_us"] > 0 for figure in figures)' \
			'0 < timings["connect"]["median_us"] <= timings["connect"]["max_us"]'
	done
}

# names_path TOOL PATH [CLIENT_VARIABLE]
names_path() {
	local name
	server ours "$1" -P "$adapter" -b 64 --json server.json
	await_ready "$1"
	client ours "${@:3}" "$1" -P "$adapter" -h "$server_address" -b 64 --json client.json
	for name in client server; do
		finish $name
		expect $name.out "^Connection path: $2\$"
		expect_json $name.json "connection_path == '$2' and list(connections_by_path) == ['$2']"
	done
}

for tool in "${tools[@]}"; do
	add local "$tool names the path within one host" names_path "$tool" "$one_host_path"
	add local "$tool names the path with shared memory off" names_path "$tool" tcp DAPL_TCP_SHM=0
	add netns "$tool names the path between namespaces" names_path "$tool" tcp
	add local "$tool refuses bad usage" refuses_bad_usage "$tool"
	add local "$tool has --version, and a manual for all of --help" answers_questions "$tool"
	add local "$tool says why it cannot start" cannot_start "$tool"
	add local "$tool stops on Ctrl-C while it waits for a client" idle_server_stops "$tool"
	add local "$tool restarts at once" restarts_at_once "$tool"
	add local "$tool waits for a server that starts late" client_comes_first "$tool"
	quick=yes add local "$tool --self runs four times at once" shares_the_host "$tool"
done

add rxe,rxe 'dtest names the path on a device' names_path dtest rdma

counts_paths() {
	run ours DAPL_TCP_SHM=0 dtestcm --self -c 20 --json result.json
	expect_json result.json 'connections_by_path == {"tcp": 20}'
}
add local "--self counts the path of each of the client's connections" counts_paths

# names_no_path SIDE TOOL [OPTION...]
names_no_path() {
	run "$@" --self -P "$adapter" --json result.json
	forbid main 'Connection path'
	expect_json result.json 'connection_path is None and connections_by_path == {}'
}
add local 'a rejected connection has no path' names_no_path ours dtest --reject
add local 'datagrams have no path' names_no_path ours dtestx -U 2
add rxe,rxe "the reference's library names no path" names_no_path ours@ref dtestcm -c 20

refuses_particulars() {
	ends 2 'must be from 1 to 1000' dtestx -U 1001
	ends 2 '-q and -l go together' dtestsrq -q 0x31
	ends 2 'cannot go with -q and -l' dtestsrq --self -q 0x31 -l 1
	ends 3 "the peer's adapter speaks ucm, and tcp-lo does not" dtestsrq -P tcp-lo -q 0x31 -l 1
	ends 2 'needs -h' dtestx -c
	ends 2 'needs one of abrupt.graceful' dtest --close gently
	ends 2 'no size to try' dtest -W -i 100 -b 10
	ends 2 'tcp-lo carries at most' dtest --self --private-data 60000
	ends 2 'tcp-lo carries at most' dtestcm -P tcp-lo --private-data 60000
}
add local 'options that cannot work are refused' refuses_particulars

absent_server_by_default() {
	local tool began=$SECONDS
	for tool in "${tools[@]}"; do start "$tool" a ours "$tool" -P "$adapter" -h 127.0.0.1; done
	for tool in "${tools[@]}"; do
		finish "$tool" 3
		expect "$tool.err" 'with 127\.0\.0\.1: no server answers'
	done
	((SECONDS - began <= 20))
}
add local 'an absent server is reported within 20 seconds' absent_server_by_default

delay_is_not_a_stall() {
	server ours dtest -P "$adapter" -b 64 -d 3
	await_ready dtest
	client ours dtest -h "$server_address" -b 64 --timeout 2 --json result.json
	finish client
	expect client.out '^Using tcp-lo, as the server does'
	expect_json result.json 'timings["connect"]["max_us"] >= 3e6'
}
add local "a client follows the server's adapter and allows for its -d" delay_is_not_a_stall

keeps_text_as_text() {
	ends 3 'cannot open' dtest -P $'a"\\\n\e\xff\xed\xa0\x80\xf4\x90\x80\x80\xc3\xa9'
	expect_json result.json 'settings["adapter"] == "a\"\\\n\x1b" + 8 * "?" + "\xe9"'
	forbid main.err $'^dtest: .*\e'
}
add local 'any text leaves the results valid' keeps_text_as_text

writes_results_where_asked() {
	run ours dtestcm --self -c 200 -w --json -
	expect main.err 'Connection Test Complete'
	expect main.err 'free: +median [0-9.]+ usec, p99 [0-9.]+ usec, max [0-9.]+ usec'
	expect_json main.out 'figures[0]["count"] == 200 and figures[0]["per_s"] > 0' \
		'all(timings[step]["count"] == 200 for step in ("connect", "disconnect", "EP free"))' \
		'timings["connect"]["median_us"] <= timings["connect"]["p99_us"]'
	start main a ours dtest --self --json absent/result.json
	finish main 3
	expect main.err 'cannot write the results to absent/result.json'
	start main a ours dtest --self --json /dev/full
	finish main 1
	expect main.err 'No space left'
}
add local 'results go to stdout, and a bad place for them is an error' writes_results_where_asked

self_tells_the_whole_story() {
	local step
	run ours dtest --self
	expect main.out 'REJECTED, as intended, with 48 bytes'
	expect main.out 'Checked 65536 bytes of the last write'
	expect main.out 'Checked 65536 bytes of each read'
	expect main.out 'Checked 65536 bytes of each message'
	for step in open connect disconnect {PZ,LMR,EVD,EP}' '{create,free} close TOTAL; do
		expect main.out "^[0-9]+: $step: +[0-9.]+ usec$"
	done
	expect main.out 'DAPL Test Complete\. PASSED'
}
quick=yes add local 'dtest --self rejects, accepts, checks and times' self_tells_the_whole_story

self_stops_on_ctrl_c() {
	start main a ours dtest --self -B 2000000000 --json result.json
	await_text main 'RDMA WRITE'
	signal main INT
	finish main 1
	(($(wc -l <main.err) == 1))
	expect_json result.json 'verdict == "interrupted"'
}
add local 'dtest --self stops on Ctrl-C, and says so once' self_stops_on_ctrl_c

shows_progress() {
	start main a system python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
		"$(built_program dtest)" --self -B 2000000000
	await_text main 'RDMA write: [0-9]+ of 2000000000'
}
add local 'a long run shows its progress on a terminal' shows_progress

dtestx_reports() {
	run ours dtestx -q -P "$adapter" --json result.json
	expect main.out 'Provider Specific Attribute\[[0-9]+\] DAT_IB_IMMED_DATA=TRUE'
	expect_json result.json 'attributes["DAT_IB_RDMA_READ"] == "TRUE"'
	run ours dtestx --self -p
	expect main.out 'DCNT_IA_EP_CREATE = 1$'
	expect main.out 'FETCH_ADD test - PASSED'
}
add local 'dtestx prints attributes and counters' dtestx_reports

# lines_with NAME TEXT COUNT: exactly so many lines of its output hold the text.
lines_with() {
	local count
	count=$(cat "$1".{out,err} | grep -cF -e "$2") || true
	((count == $3)) || fail "$count lines of $1 hold \"$2\", not $3"
}

# OFA DAPL's dtest_suite.sh judges a run by counting lines. It may turn on all logging.
passes_the_suites_searches() {
	local name
	server ours DAPL_DBG_TYPE=0xffffffff dtest -P "$adapter" -v "$@"
	await_text server 'Server waiting for connect request'
	lines_with server waiting 1
	client ours DAPL_DBG_TYPE=0xffffffff dtest -P "$adapter" -h "$server_address" -v "$@"
	for name in client server; do
		finish $name
		lines_with $name PASSED 1
		forbid $name 'ERR|FAIL'
	done
}

suits_dtest_suite() {
	start main a ours dtest -U
	finish main any
	lines_with main 'validate data' 1
	passes_the_suites_searches -u -B 1 -b 1 -S 9
	passes_the_suites_searches -u -w -B 1 -b 4096 -S 9 -D -a -B 10
	passes_the_suites_searches -w -b 4096 -p -B 100
	lines_with client direction 1
	expect client.out 'direction.*00 x 4096, [0-9.]+ MB'
	passes_the_suites_searches -W -w -b 4096 -p -B 100
	lines_with client PingPong 1
	expect client.out 'PingPong.*latency [0-9.]+ us'
}
add 'local rxe,rxe' "dtest prints what OFA DAPL's dtest_suite.sh searches for" suits_dtest_suite
