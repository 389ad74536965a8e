# shellcheck shell=bash disable=SC2154
# What every tool promises: no option is silently ignored, a passing run prints no errors, the limit
# on open files is raised and named, and the default adapter is chosen by one rule.

# Options

# refuses MESSAGE TOOL [OPTION...]
refuses() {
	start main a ours "${@:2}"
	finish main 2
	expect main.err "^$2: .*$1"
}

# noted NAME [OPTION...]: it said of these options, and of no others, that they have no effect.
noted() {
	local found
	found=$(sed -nE 's/^Note: (-[-a-zA-Z]+) .*has no effect .*/\1/p' "$1.out" | paste -sd ' ')
	[ "$found" = "${*:2}" ] || fail "$1 noted \"$found\", not \"${*:2}\""
	forbid "$1.err" .
}

# notes 'OPTION...' TOOL [OPTION...]
notes() {
	run ours "${@:2}"
	noted main "$1"
}

a_sweep_needs_no_other_option() {
	notes '' dtest --self -a -b 4 -B 3 --json all.json
	expect_json all.json '[f["bytes"] for f in figures] == [1, 2, 3, 4]'
	notes '' dtest --self -i 100 -b 100 -B 3 --json steps.json
	expect_json steps.json '[f["bytes"] for f in figures] == [99, 100]'
}
quick=yes add local 'dtest -a and -i sweep by themselves' a_sweep_needs_no_other_option

order_does_not_matter() {
	notes '' dtest --self -B 7 -S 3 -W --json result.json
	expect_json result.json 'figures[0]["count"] == 7 and settings["signal-every"] == 3'
	notes '' dtest --self -W --json result.json
	expect_json result.json 'settings["signal-every"] == 1'
}
quick=yes add local "dtest's -B and -S work before -W" order_does_not_matter

# counts_as_the_reference OUR_ROLE SERVER_SIDE CLIENT_SIDE
counts_as_the_reference() {
	dtest_pair "$2" "$3" -B 7 -W
	noted "$1" -B
	expect "$1.out" 'PingPong: \(1000 x 1\)'
	dtest_pair "$2" "$3" -B 1 -W -B 7
	noted "$1"
	expect "$1.out" 'PingPong: \(7 x 1\)'
}
add netns "with the reference's client, dtest says that -W undoes -B" \
	counts_as_the_reference server ours ref@ours
add netns "with the reference's server, dtest says that -W undoes -B" \
	counts_as_the_reference client ref@ours ours

refuses_what_cannot_work() {
	local tool option
	for tool in dtest dtestcm dtestsrq dtestx; do
		refuses '-s .* no effect with --self' "$tool" --self -s
	done
	for option in -b1 -B1 -S1 -u -w -W -D -a -i1 -p -c; do
		refuses "${option:0:2} .* no effect with --reject" dtest --self --reject "$option"
	done
	for option in --sizes=8 -s8 -a; do
		refuses 'no effect on connect' datperf --self --operations connect "$option"
	done
	refuses '-p .* no effect with --agent' datcluster --agent -p 1
}
quick=yes add local 'an option that cannot work is bad usage' refuses_what_cannot_work

notes_on_one_host() {
	notes '-u -w' dtest --self -u -w -B 1 -b 64 -S 9 -D -a -B 2
	notes -c dtest --self -b 64 -p -c
	notes '' dtest --self -b 64 -S 65
	expect main.out '^Note: -S .* lowered to 64'
	notes -m dtestx --self -m
	notes -b dtestx --self -u -b 64
	notes -U dtestx --self -U 2 -u
	notes '' dtestx --self -u -U 2 -m
	notes '-h -b -p -u' dtestx -q -P "$adapter" -h 127.0.0.1 -b 64 -p -u
	notes '-R --timeout -n' dapltest -T L --self -R LL --timeout 9 -n 5000 -m 2 limit_pz
	notes '' dapltest -T L --self -n 5000 -m 2 limit_psp
	notes '-s -i -t -v' dapltest -T F --self -f pz -s 127.0.0.1 -i 1 -t 1 -v 1
	run ours dapltest -T M --list --seed 3
	expect main.err '--seed has no effect with --list'
	forbid main.out seed
}
add local "an option that OFA DAPL's tools accept is noted if it has no effect" notes_on_one_host

# notes_in_a_pair TOOL 'SERVER_NOTES' 'CLIENT_NOTES' [OPTION...]
notes_in_a_pair() {
	"$1_pair" ours ours "${@:4}"
	noted server "$2"
	noted client "$3"
}
add local 'dtest -u notes -B and -S at the server' notes_in_a_pair dtest '-B -S' '' -u -b 64 -B 9 -S 3
add local 'dtestcm notes -b at the server' notes_in_a_pair dtestcm -b '' -c 4 -b 2 -w
add local 'dtestcm -m uses -b at both ends' notes_in_a_pair dtestcm '' '' -c 4 -b 2 -w -m

notes_the_other_role() {
	server ours dtest -P "$adapter" -b 64 -h 127.0.0.1 -s
	client ours dtest -P "$adapter" -b 64 -s -h 127.0.0.1 -d 5 --timeout 60
	finish client
	finish server
	noted server -h
	noted client '-s -d'

	server ours dtestsrq -P "$adapter"
	await_ready dtestsrq
	client ours dtestsrq -P "$adapter" -h 127.0.0.1 -q 1 -l 1
	finish client
	noted client '-q -l'
	finish server

	server ours dapltest -D "$adapter" -R LL
	await_text server 'Service Point Ready'
	noted server -R
	start perf a ours datperf -P "$adapter" -n 5 -e
	await_text perf '^Listening'
	noted perf '-n -e'
}
add local 'an option of the other role is noted' notes_the_other_role

# self_takes_the_port TOOL OPTION...: shown by its finding that port in use.
self_takes_the_port() {
	server ours dtestsrq -P "$adapter" -p 5000
	await_ready dtestsrq
	start main a ours "$@" 5000 --self
	finish main 3
	expect main.err 'cannot listen on port 5000: it is in use'
	run ours "$@" 5001 --self
}
add local 'dtestcm --self listens on -p' self_takes_the_port dtestcm -p
add local 'dtestsrq --self listens on -p' self_takes_the_port dtestsrq -p
add local 'dapltest --self listens on -n' self_takes_the_port dapltest -i 5 -n

# Quiet passes

connection_cases='^(accept|reject|timeout|cancel)/|^datagram/wait/'

passes_quietly() {
	local feature
	notes '' dtest --self -P "$adapter" -b 64 -B 10
	notes '' datperf --self -P "$adapter" -n 3 -s 8 -e
	notes '' dtestcm --self -P "$adapter" -c 4 -w --reject
	notes '' dapltest -T M --self -D "$adapter" --filter "$connection_cases"
	for feature in hwconn endpoint pz mem connmgt queryinfo; do
		notes '' dapltest -T F -D "$adapter" -f $feature
	done
}
add 'local rxe,rxe' 'intended rejects, timeouts and refusals print no errors' passes_quietly

matrix_server_is_quiet() {
	server ours dapltest -D "$adapter"
	await_text server 'Service Point Ready'
	client ours dapltest -T M -D "$adapter" -s "$server_address" --filter "$connection_cases"
	finish client
	noted client
	noted server
}
add 'netns rxe,rxe' 'a matrix that passes prints no errors at either end' matrix_server_is_quiet

# waits_quietly 'SERVER_COMMAND' 'CLIENT_COMMAND'. The client's trace shows when it has been refused.
# shellcheck disable=SC2086
waits_quietly() {
	client ours $2 --timeout 0.5
	finish client 3
	expect client.err '^dapl-ng: .*cannot connect to .*Connection refused'
	client ours "DAPL_TRACE=$work/trace" $2 --timeout 60
	await 'a refusal' grep -qs NON_PEER_REJECTED trace
	server ours $1
	finish client
	noted client
}
add local 'dtestsrq prints no errors if its server starts late' \
	waits_quietly 'dtestsrq -P tcp-lo' 'dtestsrq -P tcp-lo -h 127.0.0.1'
add local 'dapltest prints no errors if its server starts late' \
	waits_quietly 'dapltest -D tcp-lo' 'dapltest -T Q -D tcp-lo -s 127.0.0.1'
add local 'datperf prints no errors if its server starts late' \
	waits_quietly 'datperf -P tcp-lo' 'datperf -P tcp-lo 127.0.0.1 -n 5'

late_reference_is_no_error() {
	dtest_pair "ref@ours $(plant late)" ours -w -b 64 -B 1
	noted client
}
add netns "dtest prints no errors if the reference's server listens late" late_reference_is_no_error

keeps_what_matters() {
	local matrix=(dapltest -T M --self --filter '^timeout/data0')
	run ours DAPL_DBG_TYPE=3 "${matrix[@]}"
	expect main.err 'cannot connect to .* no accept within the timeout'
	echo 'not an entry' >dat.conf
	run ours "DAT_OVERRIDE=$work/dat.conf" DAPL_TCP_CRC=maybe "${matrix[@]}"
	expect main.err 'dat.conf:1: .*line skipped'
	expect main.err 'DAPL_TCP_CRC is "maybe"'
	forbid main.err 'cannot'
}
add local 'warnings, and a log that was asked for, still show' keeps_what_matters

# shows_the_log_of_a_failure FAULT REGEX
shows_the_log_of_a_failure() {
	local planted
	read -ra planted <<<"$(plant "$1")"
	start main a ours "${planted[@]}" dapltest -T M --self --filter '^timeout/data0'
	finish main 1
	expect main.err 'FAIL timeout/data0'
	expect main.err "$2"
}
add local 'what the library said in a case that fails is shown' \
	shows_the_log_of_a_failure astray '^dapl-ng: .*cannot connect to .* port 1: '
add local 'what the library said in a case that crashes is shown' \
	shows_the_log_of_a_failure last_words '^last words$'

# Open files

# limited SOFT:HARD TOOL [OPTION...]
limited() { start main a system prlimit "--nofile=$1" "$(built_program "$2")" "${@:3}"; }

hungry_runs=(
	'dtestcm --self -c 200 -w'
	'dtestsrq --self -c 200 -b 64 -t 1'
	'dtestcm --self -c 200 -b 200 -m --reject -w'
	'dapltest --self -i 1 -w 100 client SR 1 server SR 1'
)

raises_the_limit() {
	local command
	for command in "${hungry_runs[@]}"; do
		# shellcheck disable=SC2086
		limited 64:1024 $command
		finish main
	done
	limited 64:1024 dapltest -T L --self -m 100 limit_psp
	finish main
	expect main.out 'PSPs created: 100$'
}
add local 'the soft limit on open files is raised' raises_the_limit

names_the_limit() {
	local command words='open files are limited to 64 \(ulimit -n\)'
	for command in "${hungry_runs[@]}" 'dapltest -T M --self --plan many.json'; do
		echo '{"version": 1, "transfers": [{"operation": "send", "completion": "wait",
			"receive_queue": "own", "endpoints": 100}]}' >many.json
		# shellcheck disable=SC2086
		limited 64:64 $command --timeout 3 --json result.json
		finish main '1|3'
		expect main.err "^d.*$words"
		grep -qE "$words" result.json || fail "the results of $command do not name the limit"
	done
	limited 64:64 dapltest -T L --self limit_ia limit_psp
	finish main
	(($(grep -cE "is refused: .*$words" main.out) == 2))
	forbid main.err .
	for command in 'dtest -P' 'dtestx -P' 'datperf -P' 'dapltest -D'; do
		# shellcheck disable=SC2086
		limited 7:7 $command "$adapter" --timeout 1
		finish main 3
		expect main.err '^d[a-z]*: .*open files are limited to 7 '
	done
	limited 1024:1024 dtest -P absent
	finish main 3
	forbid main 'open files'
}
add local 'the limit on open files is named when it is hit, and only then' names_the_limit

# The default adapter

# Each starts a server, or a test of one host, without naming an adapter.
adapter_users=(dtest dtestcm dtestsrq 'dtestx -q' dapltest 'dapltest -T L' 'dapltest -T F -f pz' datperf)

# entry NAME LIBRARY INSTANCE_DATA
entry() { echo "$1 u2.0 nonthreadsafe default $2.so.2 dapl.2.0 \"$3\" \"\"" >>dat.conf; }

# all_choose REGEX
all_choose() {
	local command number=0
	for command in "${adapter_users[@]}"; do
		# shellcheck disable=SC2086
		start "tool$((++number))" a ours "DAT_OVERRIDE=$work/dat.conf" $command
		await_text "tool$number" '^Using '
		expect "tool$number.out" "^Using $1"
		has_ended "tool$number" || signal "tool$number" KILL
		finish "tool$number" any
	done
}

prefers_the_usual_name() {
	entry other libdaploscm 'rxe0 1'
	all_choose 'ofa-v2-ib0, the first RDMA adapter that works'
	entry ofa-v2-ib0 libdaplofa 'none0 0'
	all_choose 'other, the first RDMA adapter that works'
}
add rxe,rxe 'every tool takes ofa-v2-ib0, or else the first that works' prefers_the_usual_name

follows_dat_conf() {
	entry other libdapltcp 'lo 0'
	entry ofa-v2-ib0 libdapltcp 'lo 0'
	all_choose 'ofa-v2-ib0, which dat.conf runs over TCP'
}
add local 'every tool says so if ofa-v2-ib0 is TCP' follows_dat_conf

# all_explain CAUSE
all_explain() {
	local command
	for command in "${adapter_users[@]}"; do
		# shellcheck disable=SC2086
		start main a ours "DAT_OVERRIDE=$work/dat.conf" $command --json result.json
		finish main 3
		expect main.err "no RDMA adapter works on this host \($1\); run datinfo"
		(($(wc -l <main.err) == 1))
		expect_json result.json '"run datinfo" in error["message"]'
	done
}

says_why_none_works() {
	entry absent libdaplofa 'none0 0'
	all_explain '(the kernel shows no RDMA device|none of those tried .*)'
	rm dat.conf
	entry broken libnone 'lo 0'
	all_explain 'broken: libnone.so.2 does not load: .*'
}
add local 'with no adapter, every tool says why and points to datinfo' says_why_none_works

blames_the_port() {
	cp "$reference/dat.conf" .
	change a 'ip link set ib0 down' 'ip link set ib0 up'
	all_explain 'ofa-v2-ib0: interface ib0 is down.*'
}
add rxe "among dat.conf's absent adapters, the one that is down is named" blames_the_port

explains_a_named_adapter() {
	entry card libdapltcp 'none0 0'
	start main a ours "DAT_OVERRIDE=$work/dat.conf" dtest -P card --json result.json --junit result.xml
	finish main 3
	(($(wc -l <main.err) == 1))
	expect_json result.json '"cannot open card: this host has no interface" in error["message"]'
	grep -q 'named none0' result.xml
}
quick=yes add local 'the failure to open a named adapter holds its cause' explains_a_named_adapter
