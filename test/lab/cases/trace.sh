# shellcheck shell=bash disable=SC2154,SC2016
# DAPL_TRACE, and datinfo --trace. The conformance suite's traces are checked where it runs.

# A trace of dtest --self in format version 1, which every later datinfo must read.
sample=$source_tree/test/system/datinfo/version-1.trace

# show STATUS ARGUMENT...
show() {
	start main a ours datinfo --trace "${@:2}"
	finish main "$1"
}

# totals CONNECTIONS: all of them have both ends, and nothing is wrong.
totals() { expect main.out "Connections: $1, with both ends: $1\. Problems: 0\.$"; }

# lines COUNT REGEX
lines() {
	local found
	found=$(grep -cE "$2" main.out) || true
	[ "$found" = "$1" ] || fail "$found lines match /$2/, not $1"
}

both_ends() {
	dtest_pair 'ours DAPL_TRACE=a.trace' 'ours DAPL_TRACE=b.trace' -b 4096 -B 10
	show 0 a.trace b.trace
	totals 1
	expect main.out "^  active +$client_address port [0-9]+, $adapter, pid"
	expect main.out "^  passive +$server_address port 45248, $adapter, pid"
	expect main.out '^ +0.000 +\+0.000 +active +connect: UNCONNECTED -> ACTIVE_CONNECTION_PENDING, 48 bytes'
	expect main.out 'passive +request arrived, event CONNECTION_REQUEST'
	expect main.out 'passive +accept: UNCONNECTED -> COMPLETION_PENDING, 48 bytes'
	lines 2 'established: .* -> CONNECTED, event ESTABLISHED'
	lines 2 ' -> DISCONNECTED, event DISCONNECTED'
}
add 'netns rxe,rxe siw,none' 'two files make one timeline' both_ends

# names_paths SERVER_PATH CLIENT_PATH [CLIENT_VARIABLE]
names_paths() {
	dtest_pair 'ours DAPL_TRACE=a.trace' "ours DAPL_TRACE=b.trace ${3:-}" -b 64 -B 1
	[ "$(cat a.trace b.trace | grep -c '"path"')" = 2 ]
	grep -q "\"cause\":\"established\".*\"path\":\"$1\"" a.trace
	show 0 a.trace b.trace
	expect main.out "^  passive .*, pid [0-9]+, path $1\$"
	expect main.out "^  active .*, pid [0-9]+, path $2\$"
	show 0 --json a.trace b.trace
	expect_json main.out "connections[0]['passive']['connection_path'] == '$1'" \
		"connections[0]['active']['connection_path'] == '$2'"
}
add local 'the path within one host' names_paths "$one_host_path" "$one_host_path"
add local 'the path with shared memory off at one end' names_paths tcp tcp DAPL_TCP_SHM=0
add netns 'the path between namespaces' names_paths tcp tcp
add rxe,rxe 'the path on a device' names_paths rdma rdma
add siw,none 'each end has its own path' names_paths rdma tcp

# shared CHILDREN CONNECTIONS ADAPTER...: the lab's shared folder would not append whole lines.
shared() {
	local total=$((($1 + $# - 2) * $2))
	run system sh -ec 'file=$(mktemp -p /dev/shm); trap "mv $file shared.trace" EXIT
		DAPL_TRACE=$file "$@"' - "$(built_program tracer)" "$@"
	show 0 shared.trace
	totals "$total"
	forbid main.out 'records no ending'
	lines $((2 * total)) 'close adapter: CONNECTED -> DISCONNECTED$'
	lines "$total" 'connect: .*, 18 bytes of private data'
	! grep -q 'not for the trace' shared.trace || fail 'the trace holds private data'
}
add local 'eight children share the file of a parent that closes abruptly' shared 8 25 tcp-lo
add rxe,rxe 'both providers and a child share one file' shared 1 2 ofa-v2-ib0 tcp-lo

data_path() {
	run ours DAPL_TRACE=short.trace dtest -P tcp-lo --self -b 64 -B 1
	run ours DAPL_TRACE=long.trace dtest -P tcp-lo --self -b 64 -B 2000
	[ -s short.trace ]
	[ "$(wc -l <short.trace)" = "$(wc -l <long.trace)" ]
}
add local 'transfers write nothing' data_path

odd_name() {
	printf '%s u2.0 nonthreadsafe default libdapltcp.so.2 dapl.2.0 "lo 0" ""\n' $'a"\\\033\xff%s' >dat.conf
	run ours DAT_OVERRIDE=dat.conf DAPL_TRACE=odd.trace tracer 0 1 $'a"\\\033\xff%s'
	python3 -c 'import json
assert {json.loads(line)["adapter"] for line in open("odd.trace")} == {"a????%s"}'
}
add local "an adapter's odd name stays text" odd_name

unwritable() {
	local file
	mkfifo unread
	for file in no/folder unread /dev/full; do
		run ours DAPL_TRACE=$file tracer 0 2 tcp-lo
		expect main.err '^dapl-ng: DAPL_TRACE: cannot write'
		[ "$(wc -l <main.err)" = 1 ]
	done
	truncate -s 1000000 large
	run system DAPL_TRACE=large prlimit --fsize=1000000 "$(built_program tracer)" 0 2 tcp-lo
	expect main.err 'DAPL_TRACE: cannot write: File too large'
}
add local 'a trace that cannot be written leaves the program running' unwritable

stored() {
	show 0 "$sample"
	totals 2
	expect main.out '^ +2.603 +\+1.640 +passive +reject, 48 bytes of private data$'
	forbid main.out ', path '
	cp main.out plain
	{ printf '\xef\xbb\xbf' && sed 's/}$/,"later":[1]}\r/; G' "$sample" | tac; } >saved.trace
	show 0 saved.trace
	cmp plain main.out
	show 0 --json "$sample"
	python3 -c 'import json
c = json.load(open("main.out"))["connections"][0]
assert c["passive"]["port"] == 30566 and c["steps"][-1]["event"] == "PEER_REJECTED", c
assert c["active"]["connection_path"] is None, c'
	grep '"active"' "$sample" | head -n 4 >one.trace
	show 0 one.trace
	expect main.out 'passive +127.0.0.1 port 30566, not in the traces'
	expect main.out 'The active side records no ending'
}
add local 'a version 1 file reads, however it was saved' stored

tally() {
	show 0 --quiet "$sample"
	diff - <(tail -n 5 main.out | tr -s ' ') <<-'END'
		ENDING EVENT ACTIVE PASSIVE
		abrupt disconnect DISCONNECTED 1 0
		closed by the peer DISCONNECTED 0 1
		reject - 0 1
		rejected by the peer PEER_REJECTED 1 0
	END
	run ours DAPL_TRACE=many.trace tracer 0 7 tcp-lo
	head -n 2 "$sample" >open.trace
	show 0 --json many.trace open.trace
	expect_json main.out "endings == [{'cause': 'close adapter', 'event': None, 'active': 7, 'passive': 7},
		{'cause': None, 'event': None, 'active': 1, 'passive': 1}]"
}
add local 'it ends with a tally of endings' tally

# Both connections get the same ports, and the passive side's clock is 10 s behind.
reused_port() {
	sed 's/33536/33520/; /"passive"/s/"time_us":179823007/"time_us":179823006/' "$sample" >skewed.trace
	show 0 skewed.trace
	totals 2
	lines 2 "clock is at least 99[0-9.]+ ms behind"
	sed '/^$/q' main.out | grep -q 'passive  reject'
	sed 's/33536/33520/; /"passive"/{/"connection":1/d; s/"record":\(.\)/"record":@\1/}' "$sample" |
		awk -F@ 'NF == 2 { print $1 (substr($2, 1, 1) - 2) substr($2, 2); next } 1' >uneven.trace
	show 0 uneven.trace
	sed '/^$/q' main.out | grep -q 'not in the traces'
	expect main.out 'Connections: 2, with both ends: 1'
}
add local 'ends pair up when ports repeat and clocks differ' reused_port

waiting_caller() {
	sed '2s/"local_port":[0-9]*/"local_port":null/; 2q' "$sample" >waiting.trace
	show 0 waiting.trace
	totals 1
	expect main.out '^  active +127.0.0.1 port 33520, tcp-lo'
	lines 2 'records no ending'
}
add local 'a caller that has no port yet is joined to its request' waiting_caller

# forged SED_SCRIPT LINE MESSAGE
forged() {
	sed "$1" "$sample" >forged.trace
	show 1 forged.trace
	expect main.err "^datinfo: forged.trace:$2: $3"
}

illegal() {
	forged '10s/abrupt disconnect/connect/' 10 'illegal transition: the state table forbids "connect" in CONNECTED'
	forged '5s/"new_state":"[A-Z_]*"/"new_state":"CONNECTED"/' 5 \
		'illegal transition: "connect" in UNCONNECTED leads to ACTIVE_CONNECTION_PENDING, not CONNECTED'
	forged '4s/"PEER_REJECTED"/"ESTABLISHED"/' 4 'illegal transition: .* is PEER_REJECTED, not ESTABLISHED'
	show 1 --json --quiet forged.trace
	python3 -c 'import json
d = json.load(open("main.out"))
assert [p["line"] for p in d["problems"]] == [4] and "connections" not in d, d'
}
add local 'a forged illegal transition is reported' illegal

broken_history() {
	local not='the history does not join up:'
	forged 9d 9 "$not .*record 4 is missing"
	forged 9p 10 "$not record 4 of this session is also at forged.trace:9"
	forged '10s/"old_state":"CONNECTED"/"old_state":"DISCONNECT_PENDING"/' 10 \
		"$not endpoint 2 is in DISCONNECT_PENDING, but forged.trace:9 left it in CONNECTED"
	forged '10s/"endpoint":2/"endpoint":3/' 10 "$not endpoint 3 begins in CONNECTED"
	forged '10s/"connection":2/"connection":1/' 10 "$not endpoint 2 changes its connection"
	forged '7s/"connection":2/"connection":1/' 7 "$not \"accept\" is for a request that forged.trace:3 has answered"
	forged '7s/"connection":2/"connection":9/' 7 "$not connection 9 begins with \"accept\""
	forged '9s/"active"/"passive"/' 9 "$not .*wrong side"
}
add local 'a history that does not join up is reported' broken_history

bad_records() {
	forged '$s/.\{20\}$//' 11 'bad record: it is cut short'
	expect main.out '^Records: 10\.'
	forged '3s/^/hello/' 3 'bad record: it is not JSON'
	forbid main.err 'join up'
	forged '3s/$/{}/' 3 'bad record: it is not JSON'
	forged '3s/.*/[]/' 3 'bad record: it is not a JSON object'
	forged '3s/"version":1/"version":2/' 3 'bad record: it has format version 2'
	forged '3s/"pid":[0-9]*,//' 3 'bad record: it has no "pid"'
	forged '3s/"peer_port":[0-9]*/"peer_port":-1/' 3 'bad record: "peer_port" is -1'
	forged '9s/}$/,"path":7}/' 9 'bad record: "path" is 7, not text'
	forged '9s/"CONNECTED"/"\\u001b[2J"/' 9 'bad record: "new_state" is .*, not an endpoint.s state'
	forbid main.err $'\033'
	forged "3s/^/$(printf %9000s '')/" 3 'bad record: longer than the limit'
	show 1 /dev/zero
	expect main.err 'NUL byte'
	show 3 absent.trace
	expect main.err 'cannot read absent.trace: No such file'
	show 3 .
}
add local 'a bad record is reported with its file and line' bad_records

# Seeded: each file is the sample with a few values swapped for others from it, or for misfits.
mutated() {
	local file
	python3 -c 'import json, random, sys
random.seed(1)
sample = [json.loads(line) for line in open(sys.argv[1])]
misfits = [None, -1, 0, 2**53, 2**64, 1.5, "", "\0", [], {}]
for number in range(300):
    records = [dict(r, session=r["session"][:12] + "%04x" % number) for r in sample]
    for _ in range(3):
        key = random.choice(list(sample[0]))
        random.choice(records)[key] = random.choice(misfits + [r[key] for r in sample])
    open("%d.fuzz" % number, "w").write("".join(json.dumps(r) + "\n" for r in records))' "$sample"
	show 1 --json ./*.fuzz
	python3 -c 'import json; assert json.load(open("main.out"))["totals"]["records"] > 2400'
	# Those with no bad record go on to the checks of their histories.
	for file in {0..19}.fuzz; do show '0|1' "$file"; done
	rm ./*.fuzz
}
add local 'mutated traces do not upset the reader' mutated

junit_spares_a_trace() {
	run ours "DAPL_TRACE=$work/first.trace" dtestcm --self -P "$adapter" -c 1 -w
	cp first.trace second.trace
	start main a ours datinfo --trace --junit first.trace second.trace
	finish main 2
	expect main.err 'would overwrite first.trace, which is a trace'
	cmp first.trace second.trace
}
add local 'a --junit that lacks its file spares the traces' junit_spares_a_trace
