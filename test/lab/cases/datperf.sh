# shellcheck shell=bash disable=SC2154
# datperf. Only the case with the shaped link asserts a speed. The others edit their baselines.

perf_port=18516
perf_brief=(-n 20 --sizes '8,5000')
perf_one=(-n 20 -s 8 --operations send)
perf_endless=(-D 600 -s 4096)

# perf_serve SIDE [OPTION...] and perf_join SIDE [OPTION...]. A side may carry variables.
perf_serve() {
	local side
	read -ra side <<<"$1"
	server "${side[@]}" datperf -P "$adapter" "${@:2}"
	await_text server '^Listening on'
}

perf_join() {
	local side
	read -ra side <<<"$1"
	client "${side[@]}" datperf -P "$adapter" "$server_address" "${@:2}"
}

# perf_self STATUS [OPTION...]
perf_self() {
	start main a ours datperf --self -P "$adapter" "${@:2}"
	finish main "$1"
}

# perf_figures FILE 'NAME...' COUNT: exactly those figures, each sound and of that many operations.
perf_figures() {
	expect_json "$1" 'verdict == "passed" and tool == "datperf"' \
		"sorted({f['name'] for f in figures}) == sorted('$2'.split())" \
		"all(f['count'] == $3 for f in figures if 'bytes' in f)" \
		'all(0 < f["min_us"] <= f["median_us"] <= f["p99_us"] <= f["max_us"] and
			f["min_us"] <= f["mean_us"] <= f["max_us"] for f in figures if "min_us" in f)' \
		'all(abs(f["mb_per_s"] * f["total_us"] / f["count"] / f["bytes"] - 1) < 1e-6
			for f in figures if "mb_per_s" in f)'
}

perf_latencies='send_latency write_latency read_latency connect disconnect close'
perf_usual='send_to_server write_to_server read_to_client'
perf_reversed='send_to_client write_to_client read_to_server'

# ---- Measures ----

perf_runs_alone() {
	perf_self 0 "${perf_brief[@]}" --check --json out.json
	perf_figures out.json "$perf_latencies $perf_usual" 20
	expect main.out '^send_latency +5000 +20( +[0-9.]+){5}$'
	expect main.out '^read_to_client +8 +20( +[0-9.]+){2}$'
}
quick=yes add local 'datperf --self takes every measure' perf_runs_alone

perf_has_defaults() {
	run ours datperf --self --json out.json
	expect_json out.json 'len(figures) == 15 and settings["rounds"] == 3' \
		'all(f["count"] > 0 and f["spread_percent"] >= 0 for f in figures)'
}
add local 'datperf --self needs no option' perf_has_defaults

# The count is past the receives that are posted at first, so sends must be paced.
perf_runs_every_way() {
	local stream=(--measures bandwidth -n 2500 --sizes '1,777' --json out.json)
	perf_self 0 "${stream[@]}" --check -e
	perf_figures out.json "$perf_usual" 2500
	perf_self 0 "${stream[@]}" --check --reversed -t 256
	perf_figures out.json "$perf_reversed" 2500
	perf_self 0 "${stream[@]}" --check -b
	perf_figures out.json "$perf_usual $perf_reversed" 2500
	perf_self 0 -n 1 --warm-up 0 -t 1 --sizes 5M,1,3:20,1 --check --json out.json
	perf_figures out.json "$perf_latencies $perf_usual" 1
	expect_json out.json '[f["bytes"] for f in figures[:6]] == [1, 3, 6, 12, 20, 5 << 20]'
}
add_on_both_paths 'datperf runs each operation one way, reversed and both ways' perf_runs_every_way

# perf_two_hosts SERVER_SIDE CLIENT_SIDE
perf_two_hosts() {
	datperf_pair "$1" "$2" -n 5 -s 3000 -b -e --check --json out.json
	perf_figures out.json "$perf_latencies $perf_usual $perf_reversed" 5
}
add 'netns rxe,rxe siw,siw' 'datperf between two hosts' perf_two_hosts ours ours
add rxe,rxe "datperf with its server on the reference's library" perf_two_hosts ours@ref ours
add rxe,rxe "datperf with its client on the reference's library" perf_two_hosts ours ours@ref
add rxe,rxe 'datperf on scm' with_handshake scm perf_two_hosts ours ours
add rxe,rxe 'datperf on ucm' with_handshake ucm perf_two_hosts ours ours

# siw ends the connection if a send finds no receive.
perf_paces_sends() {
	local way
	perf_serve ours --forever
	for way in -e --reversed -b; do
		perf_join ours --operations send --measures bandwidth -n 2500 -s 8 -t 256 -e "$way"
		finish client
	done
}
add siw,siw 'datperf never sends to a receiver that is not ready' perf_paces_sends

# ---- A slow link ----

perf_shape() {
	local host
	for host in a b; do
		change $host 'tc qdisc replace dev ib0 root tbf rate 8mbit burst 16kb limit 1mb' \
			'tc qdisc delete dev ib0 root'
	done
}

# A count makes the batches long, so the shaper's queue keeps the link busy when the CPUs are.
perf_reports_shaped_link() {
	local options=(--measures bandwidth -s 64K -n 16) operation
	perf_serve ours --forever
	perf_join ours "${options[@]}" --rounds 5 --json fast.json
	finish client
	perf_shape
	perf_join ours "${options[@]}" --baseline fast.json --repeats 2 --json slow.json
	finish client 1
	note "$(grep _to_ "$work/client.out" | tr -s ' \n' ' ')"
	expect_json slow.json 'len(figures) == len(comparisons) == 3' \
		'all(0.85 <= c["best"] <= 1.15 for c in comparisons)' \
		'all(f["mb_per_s"] <= 1.15 for f in figures)'
	for operation in $perf_usual; do expect client.err "^datperf: $operation 64K regressed"; done
}
add netns 'datperf reports 1 MB/s through 8 Mbit/s, and fails against a baseline without it' \
	perf_reports_shaped_link

perf_lengthens_both_ways() {
	perf_shape
	datperf_pair ours ours -b --operations write --measures bandwidth -s 64K --rounds 1 \
		--json out.json
	note "$(grep _to_ "$work/client.out" | tr -s ' \n' ' ')"
	expect_json out.json 'len(figures) == 2 and cases[0]["elapsed_s"] + cases[1]["elapsed_s"] > 1'
}
add netns 'datperf -b takes more than a few messages on a slow link' perf_lengthens_both_ways

# Each message takes longer than the timeout, and the server sees nothing of it.
perf_outlasts_timeout() {
	perf_shape
	perf_serve ours --timeout 3 --forever
	perf_join ours --timeout 3 --operations write --measures bandwidth -s 4M -n 1 --warm-up 0
	finish client
	perf_join ours --operations read --measures latency -s 16K -D 4
	finish client
	forbid server.err 'timed out'
}
add netns 'datperf does not take a slow link for a silent peer' perf_outlasts_timeout

# ---- Faults ----

# perf_finds_damage SENDER OPERATION MEASURE
perf_finds_damage() {
	local reporter=server
	[ "$1" = client ] || reporter=client
	perf_serve 'ours DAPL_TCP_CRC=0'
	start relay b system "$lab/spoil" "$client_address" "$server_address" $perf_port "$1" 7
	await_text relay ready
	client ours DAPL_TCP_CRC=0 datperf -P "$adapter" "$client_address" --check -n 20 -s 1000 \
		--operations "$2" --measures "$3"
	finish client 1
	finish server 1
	expect relay 'flipped a bit'
	expect $reporter.err 'the data is corrupt: byte [0-9]+ is 0x.., not 0x..'
}
for perf_measure in latency bandwidth; do
	for perf_words in 'client send' 'client write' 'server read'; do
		# shellcheck disable=SC2086
		add netns "datperf --check finds a damaged ${perf_words#* }, in $perf_measure" \
			perf_finds_damage $perf_words $perf_measure
	done
done

# perf_start_endless OPERATION MEASURE [CLIENT_OPTION...]
# The timeout is long, so a case passes only if the fault itself is noticed.
perf_start_endless() {
	perf_serve ours --timeout 600 --json server.json
	perf_join ours "${perf_endless[@]}" --operations "$1" --measures "$2" --timeout 600 "${@:3}" \
		-v --json client.json --junit client.xml
	await_text client '^Measuring'
	sleep 0.2
}

perf_reports_death() {
	local measure
	for measure in 'send bandwidth' 'write latency' 'read bandwidth'; do
		# shellcheck disable=SC2086
		perf_start_endless $measure
		signal "$1" KILL
		finish "$1" any
		finish "$2" 1
		expect "$2.err" 'with 192\.0\.2\.[12]: .*(died|lost|broke)'
		expect_json "$2.json" 'verdict == "failed"'
	done
}
add netns 'datperf reports a dead server' perf_reports_death server client
add netns 'datperf reports a dead client' perf_reports_death client server

perf_times_out() {
	perf_start_endless write latency --timeout 4
	signal server STOP
	finish client 1
	expect client.err 'write_latency 4K, with 192\.0\.2\.1: timed out after 4 s'
}
add netns 'datperf gives up on a server that has stopped' perf_times_out

perf_stops_on_ctrl_c() {
	perf_start_endless send bandwidth
	signal client INT
	finish client 1
	finish server 1
	expect_json client.json 'verdict == "interrupted" and cases[0]["verdict"] == "not_run"'
	grep -q '<error message="interrupted"' client.xml || fail 'the JUnit file has no error'
	perf_start_endless send latency -e
	signal server INT
	finish server 1
	finish client 1
	expect server.err ': interrupted$'
}
add netns 'datperf stops on Ctrl-C at either end' perf_stops_on_ctrl_c

# perf_stray MODE: see test/system/datperf/stray.c.
perf_stray() {
	start "$1" b ours stray "$adapter" "$server_address" $perf_port "$1"
	await_text "$1" "$2"
}

perf_survives_strays() {
	local mode
	perf_serve ours
	on b bash -c "echo GET / >/dev/tcp/$server_address/$perf_port"
	perf_stray stranger 'the caller is not datperf'
	perf_stray version 'different versions'
	for mode in task size empty quit; do perf_stray $mode 'cannot run such a measure'; done
	perf_stray silent connected
	perf_join ours "${perf_one[@]}"
	finish client
	finish server
	expect server.err 'timed out after 3 s'
}
add netns "datperf's server outlives stray callers and bad orders" perf_survives_strays

perf_serves_one_at_a_time() {
	perf_serve ours --forever
	perf_join ours --operations send -D 0.3 --sizes 1:1M
	await_text server '^Serving a client'
	start second b ours datperf -P "$adapter" "$server_address" "${perf_one[@]}"
	finish second 3
	expect second.err 'the server is busy with another client'
	signal client INT
	finish client 1
	await_text server '^datperf: .*, with 192'
	perf_join ours "${perf_one[@]}"
	finish client
}
add netns 'datperf --forever serves one client at a time, and outlives one that fails' \
	perf_serves_one_at_a_time

# In the repeats' pauses there is no connection for the server to lose. A signal that comes just as
# a connection ends can still go unseen, so there are three tries.
perf_frees_server_on_ctrl_c() {
	perf_make_baseline
	perf_edit easy.json hard.json 'f["median_us"], d["settings"]["self"] = 1e-6, False'
	for _ in 1 2 3; do
		perf_serve ours
		perf_join ours "${perf_one[@]}" --baseline hard.json --repeats 100
		await_text client '^Repeating'
		signal client INT
		finish client 1
		finish server 1
		has_printed server.err 'timed out' || return 0
	done
	fail 'the server was left waiting for its client'
}
add netns "Ctrl-C between measures frees datperf's server" perf_frees_server_on_ctrl_c

perf_has_no_server() {
	perf_join ours --timeout 3
	finish client 3
	expect client.err "no datperf server answers on port $perf_port"
	perf_join ours "${perf_one[@]}"
	sleep 0.3
	perf_serve ours
	finish client
}
add netns 'datperf waits for a late server, and reports a missing one' perf_has_no_server

# ---- Usage and files ----

# perf_refuses REGEX [OPTION...]
perf_refuses() {
	start main a ours datperf -P "$adapter" "${@:2}"
	finish main 2
	expect main.err "$1"
}

perf_refuses_bad_usage() {
	local size option
	for size in 0 257M 1M:8 8: 1.5K 8,,9 -1 18446744073709551624; do
		perf_refuses 'needs sizes from 1 to 256M' --self --sizes="$size"
	done
	perf_refuses 'at most 64 sizes' --self --sizes 1:1M,3:1M,5:1M,7:1M
	perf_refuses 'has no "sned"' --self --operations write,sned
	perf_refuses 'nothing to measure' --self --operations connect --measures bandwidth
	perf_refuses 'not both' --self -n 5 -D 1
	perf_refuses 'needs a number' --self -D nan
	perf_refuses 'cannot go with a host' --self 127.0.0.1
	perf_refuses 'unexpected argument' 127.0.0.1 127.0.0.2
	perf_refuses 'a server has no figures' --baseline base.json
	perf_refuses 'needs --baseline' --self --tolerance 5
	perf_refuses 'repeats needs --baseline' --self --repeats 0
	perf_refuses 'cannot go with --port' --self -p $perf_port
	for option in -b --reversed -t4; do
		perf_refuses 'are for bandwidth' --self --measures latency $option
	done
	perf_refuses 'no data for --check' --self --operations connect --check
	perf_refuses 'cannot both write' --self --csv out --svg out --json out.json
	expect_json out.json 'verdict == "bad_usage"'
	perf_self 3 --svg missing/out.svg
	perf_self 1 "${perf_one[@]}" --csv /dev/full
}
add local 'datperf refuses bad usage' perf_refuses_bad_usage

# perf_leaves_nothing_stale STATUS OPTION...
perf_leaves_nothing_stale() {
	local files=(--junit out.xml --csv out.csv --svg out.svg)
	perf_self 0 "${perf_one[@]}" "${files[@]}"
	perf_self "$1" "${files[@]}" "${@:2}"
	grep -q 'errors="1"' out.xml || fail 'the JUnit file has no error'
	! grep send_latency out.csv out.svg || fail 'the earlier figures remain'
}
add local 'datperf leaves no earlier report after bad usage' perf_leaves_nothing_stale 2 --bogus
add local 'datperf leaves no earlier report if it cannot write another' \
	perf_leaves_nothing_stale 3 --json missing/out.json

perf_writes_files() {
	local name='=a,"b"<&'
	echo '"=a,\"b\"<&" u2.0 nonthreadsafe default libdapltcp.so.2 dapl.2.0 "lo 0" ""' >odd.conf
	run ours DAT_OVERRIDE="$work/odd.conf" datperf --self -P "$name" "${perf_brief[@]}" -b \
		--json out.json --csv - --junit out.xml --svg out.svg
	python3 - "$name" <<-'PYTHON'
		import csv, json, sys
		from xml.etree import ElementTree
		name, figures = sys.argv[1], json.load(open("out.json"))["figures"]
		rows = list(csv.DictReader(open("main.out", newline="")))
		assert len(rows) == len(figures) == 21
		for row, figure in zip(rows, figures):
		    assert row["name"] == figure.pop("name") and row["adapter"] == "'" + name
		    assert all(abs(float(row[key]) / value - 1) < 1e-6
		               for key, value in figure.items() if key != "spread_percent")
		suite = ElementTree.parse("out.xml").find("testsuite")
		assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("21", "0", "0")
		chart = ElementTree.parse("out.svg").getroot()
		assert name in "".join(chart.itertext())
		points = chart.findall("{*}circle")
		assert len(points) == 18
		assert all(0 < float(p.get("cx")) < float(chart.get("width")) and
		           0 < float(p.get("cy")) < float(chart.get("height")) for p in points)
	PYTHON
}
add local 'datperf writes CSV, JUnit and SVG that agree with its JSON' perf_writes_files

# ---- Baselines ----

# perf_edit FROM TO STATEMENT: Python, on the document d. f is its first figure, and g its last.
perf_edit() {
	python3 - "$@" <<-'PYTHON'
		import json, sys
		d = json.load(open(sys.argv[1]))
		f, g = d["figures"][0], d["figures"][-1]
		exec(sys.argv[3])
		json.dump(d, open(sys.argv[2], "w"), sort_keys=True)
	PYTHON
}

# Any run beats easy.json.
perf_make_baseline() {
	perf_self 0 "${perf_one[@]}" --json taken.json
	perf_edit taken.json easy.json 'f["median_us"], g["mb_per_s"] = 1e9, 1e-9'
}

perf_judges() {
	perf_make_baseline
	perf_self 0 "${perf_one[@]}" --baseline easy.json --json out.json
	expect_json out.json '[c["repeats"] for c in comparisons] == [0, 0]'
	perf_edit easy.json hard.json 'f.update(median_us=1e-6, spread_percent=500)'
	perf_self 1 "${perf_one[@]}" --baseline hard.json --tolerance 50 --repeats 2 \
		--json out.json --junit out.xml
	expect main.err '^datperf: send_latency 8 regressed: .* in 3 tries'
	expect_json out.json '[c["verdict"] for c in cases] == ["failed", "passed"]' \
		'[c["repeats"] for c in comparisons] == [2, 0] and comparisons[0]["limit"] == 3e-6'
	grep -q 'failures="1" errors="0"' out.xml || fail 'the JUnit file is wrong'
	perf_edit easy.json hard.json 'g["mb_per_s"] = 1e9'
	perf_self 1 "${perf_one[@]}" --baseline hard.json --repeats 0
	expect main.err '^datperf: send_to_server 8 regressed'
}
add local 'datperf names the figure that regressed' perf_judges

# The link is slow until the first figure is out. The limit lies far from both speeds.
perf_forgives_noise() {
	local options=(--operations send --measures latency -s 128K -n 3 --warm-up 0)
	perf_serve ours --forever
	perf_join ours "${options[@]}" --json taken.json
	finish client
	perf_edit taken.json base.json 'f["median_us"] = 20000'
	perf_shape
	perf_join ours "${options[@]}" --baseline base.json --json out.json
	await_text client '^send_latency'
	undo
	finish client
	expect_json out.json 'figures[0]["median_us"] > comparisons[0]["limit"]' \
		'comparisons[0]["repeats"] > 0'
}
add netns 'datperf passes a figure that was slow only for a while' perf_forgives_noise

perf_reads_saved_baselines() {
	local file
	perf_make_baseline
	python3 -m json.tool easy.json | sed '1s/^/\xef\xbb\xbf/; s/$/\r/' >windows.json
	iconv -t UTF-16 easy.json >wide.json
	for file in windows.json wide.json; do
		perf_self 0 "${perf_one[@]}" --baseline $file --json out.json
		expect_json out.json '[c["baseline"] for c in comparisons] == [1e9, 1e-9]'
	done
}
add local 'datperf reads a baseline as editors save it' perf_reads_saved_baselines

# perf_refuses_edit REGEX STATEMENT
perf_refuses_edit() {
	perf_edit easy.json bad.json "$2"
	perf_refuses "$1" --self "${perf_one[@]}" --baseline bad.json
}

perf_refuses_baselines() {
	local with=(--self "${perf_one[@]}" --baseline)
	perf_make_baseline
	perf_refuses 'cannot read missing.json' "${with[@]}" missing.json
	perf_refuses 'larger than the limit' "${with[@]}" /dev/zero
	head -c 200 taken.json >cut.json
	perf_refuses 'is not JSON: line [1-9]' "${with[@]}" cut.json
	perf_refuses 'it ran without --events' "${with[@]}" easy.json -e
	perf_refuses '--iters is 20 there, and 21 here' "${with[@]}" easy.json -n 21
	perf_refuses 'it lacks send_latency 1K' "${with[@]}" easy.json -s 8,1K
	perf_refuses 'which this run does not measure' "${with[@]}" easy.json --measures latency
	perf_refuses_edit 'not a results file' 'd = [d]'
	perf_refuses_edit 'is from "dtest"' 'd["tool"] = "dtest"'
	perf_refuses_edit 'schema_version' 'd["schema_version"] = 2'
	perf_refuses_edit 'verdict is "unfinished"' 'd["verdict"] = "unfinished"'
	perf_refuses_edit 'its adapter is "other"' 'd["adapter"] = "other"'
	perf_refuses_edit 'send_latency 8 twice' 'd["figures"].append(f)'
	perf_refuses_edit 'has no usable number' 'g["mb_per_s"] = None'
}
add local 'datperf refuses a baseline that does not fit, and says why' perf_refuses_baselines

perf_keeps_baseline() {
	local both=("${perf_one[@]}" --json ./base.json --baseline base.json --repeats 0)
	perf_make_baseline
	perf_edit easy.json hard.json 'g["mb_per_s"] = 1e9'
	cp hard.json base.json
	perf_self 1 "${both[@]}"
	expect_json base.json.new 'verdict == "failed"'
	perf_self 2 "${both[@]}" -e
	perf_self 2 --json base.json --basline base.json
	perf_self 2 "${perf_one[@]}" --csv base.json --baseline base.json
	perf_self 2 --junit base.json --basline=base.json
	cmp base.json hard.json
	cp easy.json base.json
	perf_self 0 "${both[@]}"
	expect_json base.json 'verdict == "passed" and figures[0]["median_us"] < 1e9'
}
add local 'datperf replaces its baseline only with a run that passed' perf_keeps_baseline
