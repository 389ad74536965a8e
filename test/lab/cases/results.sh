# shellcheck shell=bash disable=SC2154,SC2046
# What every tool's JSON and JUnit files say of the run, and of each of its ends.
# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"

# reports NAME: prints the options that write NAME.json and NAME.xml.
reports() { echo "--json $1.json --junit $1.xml"; }

# reports_agree NAME pass|failure|error: the two files give the same ends, and the JUnit file has
# each cause as an element's text.
reports_agree() {
	python3 - "$@" <<-'PYTHON'
		import json, sys
		from xml.etree import ElementTree
		name, outcome = sys.argv[1:]
		results = json.load(open(name + ".json", encoding="utf-8"))
		suite = ElementTree.parse(name + ".xml").find("testsuite")
		properties = {p.get("name"): p.get("value") for p in suite.iter("property")}
		for end in results["ends"]:
		    prefix = end["host" if end["role"] == "agent" else "role"]
		    for key in "tools", "adapter", "library", "version", "provider", "handshake":
		        assert properties.get(f"{prefix}.{key}") == end[key], (key, end, properties)
		    assert end["role"] == "agent" or properties[prefix + ".host"] == end["host"]
		faults = suite.findall("testcase/failure") + suite.findall("testcase/error")
		assert int(suite.get("tests")) > 0 and {f.tag for f in faults} == {outcome} - {"pass"}
		causes = [case["message"] for case in results["cases"] if case["verdict"] == "failed"]
		for cause in causes or ([results["error"]["message"]] if faults else []):
		    assert any(cause in fault.text for fault in faults), cause
	PYTHON
}

# has_ends NAME END...: each is "ROLE LIBRARY VERSION PROVIDER HANDSHAKE", with VERSION for ours.
has_ends() {
	local IFS='|'
	expect_json "$1.json" "([' '.join(str(end[key]) for key in
		('role', 'library', 'version', 'provider', 'handshake')) for end in ends] ==
		'${*:2}'.replace('VERSION', tool_version).split('|'))" 'all(end["host"] for end in ends)'
}

on_tcp='dapl-ng VERSION libdapltcp.so.2 tcp'

# reports_alone TOOL ARGUMENT...
reports_alone() {
	run ours "$@" $(reports run)
	has_ends run "self $on_tcp"
	expect_json run.json "ends[0]['host'] == '$(hostname)' and ends[0]['adapter'] == 'tcp-lo'" \
		"attributes['DAT_IB_PROVIDER_NAME'] == 'TCP'"
	reports_agree run pass
}

# Each starts with an earlier run's pass in both files.
cannot_run() {
	start main a ours "$@" --no-such-option $(reports run)
	finish main 2
	reports_agree run error
	start main a ours "${@/tcp-lo/<absent&>}" $(reports run)
	finish main 3
	reports_agree run error
	has_ends run 'self None None None None'
}

reports_by_itself() {
	local words
	read -ra words <<<"$1"
	reports_alone "${words[@]}"
	cannot_run "${words[@]}"
}
for command in 'dtest --self -P tcp-lo -b 64' 'dtestcm --self -P tcp-lo -c 2' \
	'dtestsrq --self -P tcp-lo' 'dtestx --self -P tcp-lo' 'dapltest --self -D tcp-lo -i 1' \
	'dapltest -T F -f pz -D tcp-lo' 'dapltest -T L -m 2 -D tcp-lo' \
	'dapltest -T M --self -D tcp-lo --filter reject' 'dattest -f private_data/connect tcp-lo' \
	'datperf --self -P tcp-lo -n 5 --operations send'; do
	quick=yes add local "reports of $command" reports_by_itself "$command"
done

# meet SERVER_SIDE CLIENT_SIDE TOOL: a brief run, in which the ends that are ours write reports.
meet() {
	local at_server=() at_client=()
	[[ $1 != ours* ]] || read -ra at_server <<<"$(reports server)"
	[[ $2 != ours* ]] || read -ra at_client <<<"$(reports client)"
	case $3 in
	dtest)
		server "$1" dtest -P "$adapter" -b 64 -B 1 "${at_server[@]}"
		await_ready dtest
		client "$2" dtest -P "$adapter" -h "$server_address" -b 64 -B 1 "${at_client[@]}"
		;;
	datperf)
		server "$1" datperf -P "$adapter" "${at_server[@]}"
		client "$2" datperf -P "$adapter" "$server_address" -n 5 -s 8 --operations send \
			"${at_client[@]}"
		;;
	dapltest)
		serve "$1" "${at_server[@]}"
		ask client "$2" T -i 1 "${at_client[@]}" client SR 64 server SR 64
		;;
	matrix)
		serve "$1" "${at_server[@]}"
		ask client "$2" M --filter 'reject' "${at_client[@]}"
		;;
	esac
	finish client
	if [[ $3 = dapltest || $3 = matrix ]]; then dismiss "$2"; else finish server; fi
}

# both_ends_tell TOOL SERVER_SIDE SERVER_STACK CLIENT_STACK
both_ends_tell() {
	meet "$2" ours "$1"
	has_ends client "client $4" "server $3"
	has_ends server "server $3" "client $4"
	reports_agree client pass
	reports_agree server pass
}
for tool in dtest datperf dapltest matrix; do
	add netns "$tool's ends tell each other what they run on" \
		both_ends_tell $tool ours "$on_tcp" "$on_tcp"
	add rxe,rxe "$tool tells the reference's library from ours" both_ends_tell $tool ours@ref \
		'OFA DAPL 2.1.10 libdaplofa.so.2 rdma_cm' 'dapl-ng VERSION libdaplofa.so.2 rdma_cm'
done
add rxe,rxe 'the reports name ucm' with_handshake ucm both_ends_tell dtest ours \
	'dapl-ng VERSION libdaploucm.so.2 ucm' 'dapl-ng VERSION libdaploucm.so.2 ucm'

# The reference's tools do not say which library is under them. Here it is ours.
claims_nothing_of_a_silent_peer() {
	meet ref@ours ours "$1"
	has_ends client "client $on_tcp" 'server None None None None'
	expect_json client.json "ends[1]['tools'] == 'OFA DAPL' and ends[1]['host'] == '$server_address'"
	meet ours ref@ours "$1"
	has_ends server "server $on_tcp" 'client None None None None'
	expect_json server.json "ends[1]['tools'] == 'OFA DAPL' and ends[1]['host'] == '$client_address'"
}
for tool in dtest dapltest; do
	add netns "$tool claims no more than it knows of the reference's" \
		claims_nothing_of_a_silent_peer $tool
done

lists_the_peer_of_dtestsrq() {
	server ours dtestsrq -P "$adapter" -b 64 -t 1 $(reports server)
	client ours dtestsrq -P "$adapter" -h "$server_address" -b 64 -t 1 $(reports client)
	finish client
	finish server
	has_ends client "client $on_tcp" 'server None None None None'
	has_ends server "server $on_tcp" 'client None None None None'
	expect_json client.json "ends[1]['tools'] == 'dapl-ng' and ends[1]['host'] == '$server_address'"
	reports_agree server pass
}
add netns 'dtestsrq lists its peer' lists_the_peer_of_dtestsrq

reports_after_operands() {
	run ours dapltest --self -i 1 --json first.json client SR server SR --json last.json
	expect_json last.json 'verdict == "passed"'
	start main a ours dapltest --self -i 1 --junit both client SR server SR --json both
	finish main 2
	expect main.err 'cannot both write to both'
}
add local "dapltest heeds a report's option after the operations" reports_after_operands

a_cause_is_text() {
	server ours dtest -P "$adapter" -b 64 $(reports server)
	client ours dtest -P "$adapter" -h "$server_address" -b 65 $(reports client)
	finish client 1
	finish server 1
	reports_agree client failure
	has_ends client "client $on_tcp" "server $on_tcp"
	start main a ours dattest -f 'connect/absent_*' --unreachable 127.0.0.1 tcp-lo $(reports run)
	finish main 1
	reports_agree run failure
	expect_json run.json '"REJECTED" in [case for case in cases if case["verdict"] == "failed"][0]["message"]'
}
add local "a failure's cause is the text of its element" a_cause_is_text

# loses_a_report COMMAND...
loses_a_report() {
	start main a ours "$@" --junit run.xml
	finish main 1
	grep -q '<error message="cannot write' run.xml || fail 'the JUnit file shows a pass'
	(($(grep -c '<testcase' run.xml) > 1)) || fail 'the JUnit file has lost its cases'
}
add local 'lost JSON is a JUnit error' loses_a_report dtest --self -P tcp-lo -b 64 --json /dev/full
add local 'a lost CSV file is a JUnit error' \
	loses_a_report datperf --self -P tcp-lo -n 5 --operations send --csv /dev/full

spares_the_conf() {
	local option
	echo '# kept' >dat.conf
	for option in --json --junit; do
		start main a ours DAT_OVERRIDE=dat.conf dtest --self $option ./dat.conf
		finish main 2
		expect main.err 'would overwrite ./dat.conf, which DAT_OVERRIDE names'
		[ "$(<dat.conf)" = '# kept' ] || fail "$option overwrote it"
	done
}
add local 'no report overwrites the dat.conf in use' spares_the_conf

an_interrupted_suite_is_no_pass() {
	start main a ours dattest tcp-lo $(reports run)
	await_text main '^ok 3 '
	grep -q '<error message="unfinished"' run.xml || fail 'a killed run would look finished'
	signal main INT
	finish main 1
	reports_agree run error
	expect_json run.json 'verdict == "interrupted" and cases[-1]["verdict"] == "not_run"'
}
add local 'an interrupted dattest is no pass' an_interrupted_suite_is_no_pass

a_cluster_reports_each_host() {
	start main a system "$lab/cluster" 2 "$(built_program datcluster)" --hosts 'n[1-2]' \
		--launch 'ip netns exec' --adapter tcp-eth0 $(reports run)
	finish main
	has_ends run "agent $on_tcp" "agent $on_tcp"
	reports_agree run pass
}
add local 'datcluster reports each host' a_cluster_reports_each_host
