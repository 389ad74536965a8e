# shellcheck shell=bash disable=SC2154
# dapltest's matrix: that it passes, that it finds planted faults, and its plans and reports.
# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"
# shellcheck source=test/lab/matrix.sh
. "$lab/matrix.sh"

passes_by_itself() {
	run ours dapltest -T M --self "${reports[@]}"
	expect main.out '^228 passed, 0 failed, 0 skipped, 0 not run'
	expect main.out '^write +6 ok +10 ok +6 ok +6 ok +8 ok$'
	expect main.out '^shared +3 ok +3 ok +3 ok +3 ok +3 ok$'
	forbid main.err '^dapltest: '
	expect_json result.json 'verdict == "passed" and role == "self" and adapter == "tcp-lo"' \
		'len(cases) == 228 and attributes["DAT_COUNTERS"] == "TRUE"'
	expect_junit 0 0
	note "$(tail -n 1 main.out)"
}
quick=yes limit=30 add_on_both_paths 'the built-in plan' passes_by_itself

# names_path PATH [VARIABLE]: the client has one connection for the case, and two for control.
names_path() {
	run ours "${@:2}" dapltest -T M --self -D "$adapter" --json result.json \
		--filter '^accept/data48/graceful$'
	expect main.out "^Connection path: $1\$"
	expect_json result.json "connection_path == '$1' and connections_by_path == {'$1': 3}"
}
add local 'the path within one host' names_path "$one_host_path"
add local 'the path with shared memory off' names_path tcp DAPL_TCP_SHM=0
add rxe,rxe 'the path on a device' names_path rdma

passes_the_full_plan() {
	run ours dapltest -T M --self --plan "$source_tree/test/dapltest/plans/full.json"
	expect main.out '^[0-9]{4} passed, 0 failed'
	note "$(tail -n 1 main.out)"
}
limit=900 add_on_both_paths 'the full plan' passes_the_full_plan

limit=900 add rxe,rxe 'between two hosts' passes ours ours 198 "$no_datagrams"
limit=900 add siw,none 'from TCP to kernel iWARP' passes ours ours 15 \
	"^server: .*(does not offer DAT_IB_|at most 1 segment in an RDMA read)|$no_datagrams" "${fewer[@]}"

# The data path is the same on every handshake, so only a soak runs the whole plan on these.
handshake_cases=(228 none)
[ -n "${SOAK:-}" ] || handshake_cases=(22 none --filter \
	'/wait/.*ep3/own|^[a-z]+/data48|^datagram/.*ep3')
for fabric in scm ucm ${SOAK:+'scm infiniband' 'ucm infiniband'}; do
	limit=900 add rxe,rxe "on $fabric" with_handshake "$fabric" passes ours ours "${handshake_cases[@]}"
done

add rxe,rxe 'short private data on scm' with_handshake scm passes_short_data ours ours

refuses_an_old_server() {
	serve ref@ours
	ask client ours M "${reports[@]}"
	finish client 3
	expect client.err "the server has no matrix; it must be dapl-ng's"
	expect_junit 0 1
	dismiss ours
	forbid server 'Error|Warning|Unknown'
}
add local "the reference's server is named as the obstacle, and lives" refuses_an_old_server

# Planted faults. Of these four cases, the plant touches only the second.

write_marked_plan() {
	echo '{ "version": 1, "transfers": { "operation": "write", "completion": "'"${1:-wait}"'",
		"size": [776, 777, 778, 779], "segments": 2, "receive_queue": "own" } }' >plan.json
}

expect_only_the_second_failed() {
	finish client 1
	expect client.err "^dapltest: FAIL write/[a-z]+/777x2/ep1/own, with [0-9.]+: $1"
	expect client.err "to repeat the first, add --filter '\^write/[a-z]+/777x2/ep1/own\\$' --seed 1"
	expect client.out '^write .* 1/4 FAIL'
	expect_json result.json 'verdict == "failed"' \
		'[case["verdict"] for case in cases] == ["passed", "failed", "passed", "passed"]'
	expect_junit 1 0
}

# finds_under_self FAULT MESSAGE [COMPLETION]
finds_under_self() {
	local variables
	read -ra variables <<<"$(plant "$1")"
	write_marked_plan "${3:-}"
	client ours "${variables[@]}" dapltest -T M --self --plan plan.json --timeout 3 "${reports[@]}"
	expect_only_the_second_failed "$2"
}
wrong_byte="segment 1 of the target's memory, in turn 1 on endpoint 1, is corrupt: byte 1277 is"
add local 'a wrong byte is a failure' finds_under_self byte ".*server: $wrong_byte"
add local 'a wrong byte is a failure when memory is polled' \
	finds_under_self byte ".*server: $wrong_byte" memory
add local 'a call that hangs is a failure' finds_under_self hang 'client: hung: a call did not return'
add local 'a write that is lost is a failure' finds_under_self loss '.*(out of order|is corrupt)'
add local 'a crash is a failure' finds_under_self crash 'client: the process ended with: Killed'
add local 'a wrong counter is a failure' \
	finds_under_self miscount 'client: counter 8 of endpoint 1 is 1, not 2'

finds_a_wrong_datagram() {
	local variables
	read -ra variables <<<"$(plant scatter)"
	echo '{ "version": 1, "datagrams": { "completion": "wait", "size": [776, 777], "segments": 2,
		"receive_queue": "own" } }' >plan.json
	client ours "${variables[@]}" dapltest -T M --self --plan plan.json --timeout 1
	finish client 1
	expect client.err 'FAIL datagram/wait/777x2/ep1/own/data0, .*server: .*datagram.* is corrupt'
	expect client.out '^1 passed, 1 failed'
}
add local 'a datagram in the wrong segments is a failure' finds_a_wrong_datagram

# finds_at_the_server FAULT MESSAGE SERVER_STATUS
finds_at_the_server() {
	write_marked_plan
	serve "ours $(plant "$1")" --timeout 5
	ask client ours M --plan plan.json --timeout 3 "${reports[@]}"
	expect_only_the_second_failed "$2"
	dismiss ours "$3"
}
add local 'a wrong byte from the server is a failure' finds_at_the_server byte "client: $wrong_byte" 0
add local 'a hang at the server is a failure, and it can still quit' \
	finds_at_the_server hang 'client: timed out after 3 s waiting for a message' 1

finds_wrong_private_data() {
	echo '{ "version": 1, "connections": { "outcome": "reject", "private_data": [33, 34] } }' >plan.json
	serve ours
	ask client "ours $(plant byte)" M --plan plan.json "${reports[@]}"
	finish client 1
	expect client.err 'FAIL reject/data33, .*server: the private data is corrupt: byte 20 is'
	expect server.err '^dapltest: reject/data33, with [0-9.]+: the private data is corrupt'
	expect client.out '^1 passed, 1 failed'
}
add local 'wrong private data is a failure' finds_wrong_private_data

# The report of a planted wrong byte names the expected byte, and so reveals the data.
repeats_a_case() {
	local variables number=0 options words
	read -ra variables <<<"$(plant byte)"
	write_marked_plan
	for options in '--seed 5' '--seed 5 --filter 777' '--seed 6 --filter 777'; do
		number=$((number + 1))
		read -ra words <<<"$options"
		client ours "${variables[@]}" dapltest -T M --self --plan plan.json "${words[@]}"
		finish client 1
		grep -o 'byte 1277 is 0x.., not 0x..' client.err >"byte$number"
	done
	cmp byte1 byte2
	! cmp -s byte2 byte3 || fail 'the seed changes nothing'
}
add local '--filter and --seed repeat a case' repeats_a_case

# Runs that end early

# start_long_run OPTION...
start_long_run() {
	echo '{ "version": 1, "connections": { "outcome": "timeout",
		"private_data": ['"$(seq -s, 0 200)"'] } }' >plan.json
	client ours dapltest -T M -d --plan plan.json "${reports[@]}" "$@"
	await_text client '^ok +timeout/data1$'
}

stops_on_ctrl_c() {
	start_long_run --self
	signal client INT
	finish client 1
	expect client.out '^[1-9][0-9]* passed, 0 failed, 0 skipped, [1-9][0-9]* not run'
	expect_json result.json 'verdict == "interrupted" and cases[-1]["verdict"] == "not_run"'
	expect_junit 0 1
}
add local 'the reports are valid after Ctrl-C' stops_on_ctrl_c

is_killed() {
	serve ours
	start_long_run -D "$adapter" -s "$server_address"
	signal client KILL
	finish client any
	expect_json result.json 'verdict == "unfinished"'
	expect_junit 0 1
	dismiss ours
}
add local 'a run that is killed leaves no verdict, and no child' is_killed

loses_its_server() {
	serve ours
	start_long_run -D "$adapter" -s "$server_address" --timeout 3
	signal server KILL
	finish client 1
	expect client.err 'no server answers'
	expect_json result.json 'verdict == "failed" and cases[-1]["verdict"] == "not_run"'
	expect_junit 1 1
}
add local 'a killed server ends the run' loses_its_server

# Plans

# refuses_plan TEXT MESSAGE
refuses_plan() {
	printf '%b' "$1" >plan.json
	ends 2 "plan.json$2" -T M --list --plan plan.json --junit result.xml
}

refuses_bad_plans() {
	local start='{ "version": 1, "transfers": [ {}, '
	refuses_plan "$start"'{ "operation": ["send", "wirte"] } ] }' \
		': transfers\[1\].operation\[1\]: "wirte" is not one of: send, write, read'
	expect_junit 0 1
	refuses_plan "$start"'{ "sizes": 1 } ] }' ': transfers\[1\]: unknown key "sizes"; the keys are'
	refuses_plan "$start"'{ "end": "abrupt" } ] }' ': transfers\[1\]: unknown key "end"'
	refuses_plan "$start"'{ "size": "4k" } ] }' ': transfers\[1\].size: "4k" is not a whole number'
	refuses_plan "$start"'{ "size": [1, 1.5] } ] }' ': transfers\[1\].size\[1\]: 1.5 is not a whole'
	refuses_plan "$start"'{ "size": null } ] }' ': transfers\[1\].size: null is not a whole'
	refuses_plan "$start"'{ "endpoints": 4294967297 } ] }' ': transfers\[1\].endpoints: .* 1 to 128'
	refuses_plan "$start"'{ "size": [] } ] }' ': transfers\[1\].size: the list is empty'
	refuses_plan "$start"'{ "size": 268435456, "segments": 2 } ] }' ': transfers\[1\]: send/.* at most'
	refuses_plan '{ "version": 1, "datagrams": { "operation": "send" } }' \
		': datagrams: unknown key "operation"; the keys are: completion, .*, private_data, comment'
	refuses_plan "$start"'3 ] }' ': transfers\[1\]: a block is an object'
	refuses_plan "$start"'\r\n { "size": 1,\r\n  "size": 2 } ] }' ':3:3: this key is in its object twice'
	refuses_plan "$start"'\n\n{ "size" 1 } ] }' ':3:10: '
	refuses_plan "$start"'{} ] } {}' ':1:43: '
	refuses_plan "$start{ \"size\": [$(seq -s, 9999)], \"segments\": [$(seq -s, 999)] } ] }" \
		': transfers\[1\]: .* the limit of 20000 cases'
	refuses_plan '' ':1:1: '
	refuses_plan '[]' ': top level: a plan is an object that has "version": 1'
	refuses_plan '{ "version": 2, "new": 1 }' ': version: this dapltest reads version 1, not 2'
	refuses_plan '{ "version": 1, "transfer": [] }' ': top level: unknown key "transfer"'
	refuses_plan '{ "version": 1 }' ': top level: there are no transfers'
	ends 2 'matches no case' -T M --list --filter nothing
	ends 2 '--filter "\(": ' -T M --list --filter '('
	ends 2 'name the server' -T M --junit result.xml
	ends 3 'cannot write the JUnit file absent/' -T M --self --junit absent/result.xml
}
add local 'a fault in a plan is reported with its place' refuses_bad_plans

keeps_reports_apart() {
	run ours dapltest -T M --self --filter reject --json result.json --junit -
	expect main.err '^3 passed'
	cp main.out result.xml
	expect_junit 0 0
	ends 2 'cannot both write to ./result.json' -T M --self --junit ./result.json
	start main a ours dapltest -T M --self --json - --junit -
	finish main 2
	expect_json main.out 'verdict == "bad_usage"'
}
add local 'JUnit goes to stdout, but not where the JSON goes' keeps_reports_apart

lists_cases() {
	printf '\xef\xbb\xbf{ "version": 1,\r\n"transfers": [{ "operation": ["read", "fetch_add"],\r
		"completion": "cno", "size": [1, 2.0], "receive_queue": "own" }],\r
		"connections": { "outcome": ["reject", "cancel"] },\r
		"datagrams": { "completion": "poll", "receive_queue": "own" } }\r\n' >plan.json
	run ours dapltest -T M --list --plan plan.json
	printf '%s\n' read/cno/{1,2}x1/ep1/own fetch_add/cno/8x1/ep1/own reject/data0 \
		cancel/data0/{graceful,abrupt} datagram/poll/256x1/ep1/own/data0 | diff - main.out
	# shellcheck disable=SC2016 # a fence of Markdown
	sed -n '/^```json/,/^```$/{//!p}' "$source_tree/docs/matrix.md" >plan.json
	run ours dapltest -T M --list --plan plan.json
	run ours dapltest -T M --list --plan "$source_tree/test/dapltest/plans/full.json"
	grep -q "has $(wc -l <main.out)\." "$source_tree/docs/matrix.md"
}
add local 'a plan saved on Windows, and those of the documentation' lists_cases

# Each byte of a plan is changed in turn to one that means something in JSON.
survives_damaged_plans() {
	run system python3 -c '
import subprocess, sys
plan = b"""{"version":1,"name":"a\\\\b","transfers":[{"size":[1,20]}],"connections":{"end":"abrupt"}}"""
marks = b"{}[]:,\"\\-9\x27\xff"
for at in range(len(plan)):
    for mark in marks[at % 3::3]:
        damaged = plan[:at] + bytes([mark]) + plan[at + 1:]
        ended = subprocess.run(sys.argv[1:], input=damaged, capture_output=True)
        assert ended.returncode == 0 or (ended.returncode == 2 and b"/dev/stdin:" in ended.stderr), damaged
' "$(built_program dapltest)" -T M --list --plan /dev/stdin
}
add local 'a damaged plan is read or refused' survives_damaged_plans

keeps_text_as_text() {
	printf '{ "version": 1, "name": "<&\\"]]>\\u0001\\uffff\xff\xc3\xa9", "transfers":
		{ "operation": "send", "completion": "poll", "segments": [1, 1000] } }' >plan.json
	run ours dapltest -T M --self --plan plan.json "${reports[@]}"
	expect main.out '^2 skipped: client: tcp-lo allows at most [0-9]+ segments in a message$'
	expect_junit 0 0
	grep -qF 'name="&lt;&amp;&quot;]]&gt;?????é"' result.xml
	ends 1 'every case was skipped' -T M --self --plan plan.json --filter x1000
	ends 3 'cannot open' -T M --self -D $'<\e\xff' --junit result.xml
	expect_junit 0 1
}
add local 'skips give their reason, and any text leaves the reports valid' keeps_text_as_text
