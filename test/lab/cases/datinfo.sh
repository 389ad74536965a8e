# shellcheck shell=bash disable=SC2154,SC2016
# datinfo's table, --check with each fault staged, --lookup and --conf.

# entry NAME LIBRARY INSTANCE_DATA [FIELDS_2_TO_4]
entry() { echo "$1 ${4:-u2.0 nonthreadsafe default} $2 dapl.2.0 \"$3\" \"\"" >>dat.conf; }

# info STATUS ARGUMENT...: runs datinfo on the case's dat.conf. With $stage, it runs in namespaces
# of its own ($spaces), after that shell code. With $wrapper, under that command.
info() {
	local command=("${program:-datinfo}") side=ours
	touch dat.conf
	if [ -n "${stage:-}" ]; then
		side=system
		command=(unshare "${spaces:--mnu}" sh -ec "$stage; ${wrapper:-exec} \"\$@\"" -
			"$(built_program "${command[0]}")")
	fi
	start main a "$side" DAT_OVERRIDE="$work/dat.conf" "${command[@]}" "${@:2}"
	finish main "$1"
}

# json EXPRESSION: the last output is valid JSON, and this Python is true with that as d.
json() {
	python3 -c 'import json, sys
d = json.load(open("main.out", encoding="utf-8"))
assert d["schema"] == "dapl-ng-datinfo" and d["schema_version"] == 1
assert d["exit_status"] == int(open("main.status").read())
assert eval("(" + sys.argv[1] + ")"), d' "$1"
}

# diagnosed NAME CAUSE ADVICE [OPTION...]: regexes for what --check says.
diagnosed() {
	info 1 --check "$1" "${@:4}"
	expect main.out "^$1: FAILED to "
	expect main.out "^  Cause: $2"
	expect main.out "^  What to do: .*$3"
}

# library_agrees NAME: a program that opens it gets the same message that --check just gave.
library_agrees() {
	local cause
	cause=$(sed -n 's/^  Cause: [^:]*: //p' main.out)
	[ -n "$cause" ]
	program=examples/hello info 1 "$1"
	grep -F 'cannot open' main.err | grep -qF "$cause" || fail "the library does not say: $cause"
}

table() {
	entry good libdapltcp.so.2 'lo 0'
	entry bad libdapltcp.so.2 'none0 0'
	info 0
	expect main.out "^dat.conf: $work/dat.conf \(entries: 2\)"
	expect main.out '^good +libdapltcp.so.2 +lo +- +127.0.0.1 +ACTIVE +yes +1 +tcp$'
	expect main.out '^bad +libdapltcp.so.2 +- +- +- +- +no +2 +tcp$'
	expect main.out '^tcp-lo .* yes +- +tcp$'
	expect main.out '^bad: this host has no interface or RDMA device named none0 \(.*:2\)'
	forbid main 'max_eps|DAPL_'
	run ours DAT_OVERRIDE=dat.conf DAPL_MAX_INLINE=0x20 DAPL_CM_TOS=high DAPL_DBG_TYPE=8 datinfo -v
	expect main.out '^  max_private_data_size +247$'
	expect main.out '^DAPL_MAX_INLINE +32 +- +- +- +0x20$'
	expect main.out '^DAPL_CM_TOS +0 +- +- +- +high$'
	expect main.out '^DAPL_DBG_TYPE +8 +- +- +- +8$'
	expect main.out '^DAPL_KEEPALIVE_MS +0 +20000 +- +60000 +-$'
	info 0 -v --json
	json '[(a["name"], a["opens"]) for a in d["adapters"]][:2] == [("good", True), ("bad", False)]
		and d["adapters"][0]["attributes"]["DAT_IB_PROVIDER_NAME"] == "TCP"
		and d["adapters"][1]["fault"]["kind"] == "absent"
		and {"name": "DAPL_MAX_INLINE", "value": 64, "value_on_scm": 200, "environment": None} in d["settings"]'
}
quick=yes add local 'the table, with -v and --json' table

file_limit() {
	run system prlimit --nofile=100: "$(built_program datinfo)" --check tcp-lo -v --json
	json 'd["open_file_limit"] == 100 and 0 < d["adapters"][0]["attributes"]["max_eps"] < 100'
}
add local "-v shows what a program gets under the user's limit on open files" file_limit

odd_text() {
	entry $'"a\\"\\\\\033[2J\xff%s"' libdapltcp.so.2 'lo 0'
	info 0
	forbid main.out $'\033'
	info 0 --check --json
	json 'd["adapters"][0]["name"] == "a\"\\\x1b[2J?%s" and d["adapters"][0]["fault"] is None'
}
add local 'an odd name stays text' odd_text

bad_usage() {
	local words
	info 0 --help
	expect main.out 'Exit status'
	info 0 --version
	expect main.out '^datinfo \(dapl-ng\) [0-9]'
	for words in --nonsense tcp-lo '--check a b' '--check --conf' --lookup --trace '--api 2' \
		'--bytes 1' '--timeout 0' --timeout "--check $(printf %0256d 0)"; do
		# shellcheck disable=SC2086
		info 2 --json $words
		json 'd["error"]'
		expect main.err '^datinfo: '
	done
}
add local 'help, version and bad usage' bad_usage

few_files() {
	start main a system prlimit --nofile=8:8 "$(built_program datinfo)" --check tcp-lo
	finish main 1
	expect main.out 'Cause: system error: .*open files are limited to 8 '
}
add local 'fault: the limit on open files' few_files

idle_options() {
	local words
	for words in -q --tcp '--bytes 4096' '--check -q' '--check --tcp' '--lookup lo -v' '--conf -v' \
		'--lookup lo --timeout 1' '--lookup lo --threadsafe' '--conf --threadsafe' \
		'--trace - -v' '--trace - --api 1.2' '--trace - --timeout 1'; do
		# shellcheck disable=SC2086
		info 2 $words
		expect main.err '^datinfo: --[a-z]+ has no effect on '
	done
	info 2 --conf --api 3.0
	for words in '-v --threadsafe --api 2.0 --timeout 60' '--lookup lo --api 1.2' '--conf --api 1.2' \
		'--check tcp-lo -v --bytes 4096 --threadsafe --timeout 60' '--trace -q /dev/null'; do
		# shellcheck disable=SC2086
		info 0 $words
		[ ! -s main.err ] || fail "datinfo $words passes, but prints an error"
	done
}
add local 'an option works or is bad usage, and a pass prints no error' idle_options

# A distribution's file has lines for every kind of device.
other_hosts_entries() {
	local number
	for number in {1..20}; do
		entry "cma$number" libdaplofa.so.2 "none$((number % 2)) 0"
		entry "scm$number" libdaploscm.so.2 "none_$number 1"
		entry "mcm$number" libdaplomcm.so.2 'lo 0'
	done
	entry good libdapltcp.so.2 'lo 0'
	entry gone libdaplgone.so.2 'lo 0'
	info 0
	expect main.out '^60 entries are for devices or ports that this host lacks: none1, none_1, lo, .* and more\.$'
	expect main.out '^good .* yes '
	expect main.out '^gone: .*cannot open shared object'
	forbid main '^(cma|scm|mcm)[0-9]'
	[ ! -s main.err ]
	info 1 --check --junit check.xml
	expect main.out '^  Cause: 60 entries are for'
	expect main.out '^good: ok'
	forbid main '^(cma|scm|mcm)[0-9]'
	junit check.xml 'len(x.findall(".//failure")) == 61'
	info 0 -v
	(($(grep -cE '^(cma|scm|mcm)[0-9]+: ' main.out) == 60))
	info 0 --json
	json 'len([a for a in d["adapters"] if a["line"]]) == 62'
}
add local "entries for other hosts are summed up" other_hosts_entries

# junit FILE EXPRESSION: this Python is true with the file's root as x, and the first suite's
# properties as p.
junit() {
	python3 -c 'import sys, xml.etree.ElementTree as tree
x = tree.parse(sys.argv[1]).getroot()
p = {e.get("name"): e.get("value") for e in x[0].iter("property")}
assert eval("(" + sys.argv[2] + ")"), open(sys.argv[1]).read()' "$@"
}

reports() {
	local sample=$source_tree/test/system/datinfo/version-1.trace version words
	info 0 --version
	version=$(awk '{ print $NF }' main.out)
	entry good libdapltcp.so.2 'lo 0'
	entry 'bad<&' libdapltcp.so.2 'none0 0'
	info 1 --check --json --junit out.xml
	json "d['host'] == '$HOSTNAME' and d['adapters'][0]['identity'] == {'host': '$HOSTNAME',
		'tools': 'dapl-ng $version', 'adapter': 'good', 'library': 'dapl-ng', 'version': '$version',
		'provider': 'libdapltcp.so.2', 'handshake': 'tcp'} and d['adapters'][1]['identity']['library'] is None"
	junit out.xml "[p['self.' + k] for k in ('host', 'library', 'version', 'provider', 'handshake')] ==
		['$HOSTNAME', 'dapl-ng', '$version', 'libdapltcp.so.2', 'tcp'] and x[0].get('failures') == '0'
		and x[1].find('testcase').get('name') == 'bad<&' and 'named none0' in x[1].find('.//failure').text"
	info 0 --junit -
	junit main.out 'x.find(".//failure") is None and "none0" in x[1].find(".//skipped").get("message")'
	for words in '--conf --tcp' '--lookup lo' "--trace $sample"; do
		# shellcheck disable=SC2086
		info 0 $words --junit out.xml
		junit out.xml "p['self.host'] == '$HOSTNAME' and [len(c) for c in x.iter('testcase')] == [0]"
	done
	info 1 --lookup 'bad<&' --junit out.xml
	junit out.xml '"not found" in x.find(".//failure").text'
	sed 9d "$sample" >gap.trace
	info 1 --trace gap.trace --junit out.xml
	junit out.xml 'x.find(".//testcase").get("name") == "gap.trace:9" and "missing" in x.find(".//failure").text'
	info 2 --junit out.xml --nonsense
	junit out.xml '"--nonsense" in x.find(".//error").text'
	info 3 --junit no/folder
	info 2 --junit - --json
	info 2 --trace gap.trace --junit gap.trace
	info 2 --junit dat.conf
	[ -s gap.trace ] && [ -s dat.conf ]
}
add local '--junit in each mode, and what was tested' reports

healthy() {
	run ours datinfo --check "$adapter"
	expect main.out "^$adapter: ok: .*connected to itself at $server_address"
}
quick=yes add 'local netns siw,siw' '--check passes' healthy

# names_path PATH [VARIABLE]
names_path() {
	run ours "${@:2}" datinfo --check "$adapter"
	expect main.out "^  Connection path: $1\$"
	run ours "${@:2}" datinfo --check "$adapter" --json
	json "d['adapters'][0]['connection_path'] == '$1'"
}
add local '--check names the path within one host' names_path "$one_host_path"
add local '--check names the path with shared memory off' names_path tcp DAPL_TCP_SHM=0
add rxe,rxe '--check names the path on a device' names_path rdma

whole_file() {
	entry one libdapltcp.so.2 'lo 0'
	entry old libdaplcma.so.1 'lo 0' 'u1.2 nonthreadsafe default'
	info 0 --check --json
	json '[a["name"] for a in d["adapters"]] == ["one"]'
	entry two libdapltcp.so.2 'none0 0'
	entry three libdapltcp.so.2 'lo 0'
	info 1 --check --json
	json '[a["failed_step"] for a in d["adapters"]] == [None, "open", None]'
	json '[a["connection_path"] is None for a in d["adapters"]] == [False, True, False]'
	: >dat.conf
	info 1 --check
	expect main.out 'has no entries'
	start main a ours DAT_OVERRIDE=absent.conf DAT_DBG_TYPE=0 datinfo --check
	finish main 1
	expect main.out 'Cause: unreadable dat.conf'
	expect main.err 'absent.conf: cannot read it: No such file'
}
add local '--check with no name takes the whole list' whole_file

unknown_name() {
	entry ofa-v2-fast0 libdapltcp.so.2 'lo 0'
	diagnosed ofa-v2-fats0 'unknown name: it is not in .*dat.conf' 'Did you mean ofa-v2-fast0\?'
	library_agrees ofa-v2-fats0
	diagnosed FAST0 'unknown name' 'Did you mean ofa-v2-fast0\?'
	diagnosed something-else 'unknown name' 'Run datinfo'
	forbid main 'Did you mean'
}
add local 'fault: an unknown name' unknown_name

malformed_line() {
	entry good libdapltcp.so.2 'lo 0'
	entry torn libdapltcp.so.2 'lo 0' 'u2.0 nonthreadsafe dflt'
	diagnosed torn 'malformed line: .*field 4 is "dflt".*dat.conf:2\)' 'Correct the line'
	library_agrees torn
	info 0 --check good
	info 1 --check --json
	json 'd["fault"]["kind"] == "malformed_line" and d["dat_conf"]["malformed"][0]["line"] == 2'
}
add local 'fault: a malformed line' malformed_line

mismatches() {
	entry old libdapltcp.so.2 'lo 0' 'u1.2 nonthreadsafe default'
	entry plain libdapltcp.so.2 'lo 0'
	entry safe libdapltcp.so.2 'lo 0' 'u2.0 threadsafe default'
	entry spare libdapltcp.so.2 'lo 0' 'u2.0 nonthreadsafe nondefault'
	diagnosed old 'version mismatch: the entry is for DAT 1.2 .* asks for 2.0 \(.*:1\)' u2.0
	library_agrees old
	for name in old plain tcp-lo; do info 0 --check $name --api 1.2; done
	diagnosed plain 'version mismatch: .*asks for 2.1' u2.0 --api 2.1
	diagnosed plain 'thread-safety mismatch: the entry is nonthreadsafe .*:2\)' 'field 3' --threadsafe
	info 0 --check safe --threadsafe
	diagnosed spare 'entry not offered: .*nondefault' default
}
add local 'fault: a version or thread-safety mismatch' mismatches

bad_library() {
	echo 'no library' >text.so
	entry gone libdaplgone.so.2 'lo 0'
	entry text "$work/text.so" 'lo 0'
	entry other libc.so.6 'lo 0'
	diagnosed gone 'unusable library: .*cannot open shared object file.*:1\)' 'field 5'
	library_agrees gone
	diagnosed text 'unusable library: .*file too short' 'field 5'
	diagnosed other 'unusable library: libc.so.6 is not a DAT provider' 'field 5'
	entry gone libdapltcp.so.2 'lo 0'
	info 0 --check gone --json
	json 'd["adapters"][0]["line"] == 4'
}
add local "fault: a library that does not load" bad_library

bad_provider() {
	local way
	for way in crash exit hang refuse; do
		entry "$way" "$build/test/system/datinfo/.libs/faulty_provider.so" "$way"
	done
	diagnosed crash 'the provider crashed: the process died: Aborted' 'DAT 2.0 provider'
	diagnosed exit 'the provider crashed: .*exit with status 0' 'DAT 2.0 provider'
	diagnosed hang 'the provider hangs' timeout --timeout 0.5
	diagnosed refuse 'the provider refuses: .*did not accept the instance data "refuse"' instance
}
add local 'fault: a provider that crashes, exits, hangs or refuses' bad_provider

absent_interface() {
	entry card libdapltcp.so.2 'none0 0'
	entry plain libdaplofa.so.2 'lo 0'
	diagnosed card 'absent interface or device: .*named none0 \(.*:1\)' 'This host has lo'
	library_agrees card
	diagnosed plain 'no RDMA device: interface lo has no RDMA device' 'tcp- adapter'
}
add local 'fault: an absent interface' absent_interface

pair='ip link set lo up; ip link add name net0 type veth peer name far0'
addressed="$pair; ip address add 192.0.2.7/24 dev net0"
# The kernel reports a carrier up to a second late.
linked="$addressed; ip link set far0 up; ip link set net0 up
	for _ in \$(seq 200); do ! ip link show net0 | grep -q 'state UP' || break; sleep 0.05; done"

interface_faults() {
	entry card libdapltcp.so.2 'net0 0'
	stage="$pair; ip link set net0 up"
	diagnosed card 'no address: interface net0 has no IPv4 address' 'ip address add'
	library_agrees card
	stage=$addressed
	diagnosed card 'port down: interface net0 is down' 'ip link set'
	library_agrees card
	stage="$addressed; ip link set net0 up
		for _ in \$(seq 200); do ! ip link show net0 | grep -q NO-CARRIER || break; sleep 0.05; done"
	diagnosed card 'port down: interface net0 is up, but its link is down' cable
	program=dtestx info 0 -q -P card
	expect main.out 'DAT_IB_PORT_STATUS.*DOWN'
	stage="$linked; ip link set lo down"
	info 0 --check card
	expect main.out 'Connection path: shm'
	stage+='; export DAPL_TCP_SHM=0'
	diagnosed card 'no connection to itself' 'lo is up' --timeout 2
	stage=$linked
	info 0 --check card
}
add netns 'fault: no address, a port that is down, no way to itself' interface_faults

on_a_device() {
	entry card libdaplofa.so.2 'rxe0 1'
	entry absent libdaplofa.so.2 'mlx5_0 1'
	entry portless libdaplofa.so.2 'rxe0 2'
	info 1 --check
	expect main.out '^card: ok: .*at 192.0.2.1 '
	expect main.out 'Cause: absent interface or device: .*named mlx5_0'
	expect main.out 'Cause: absent interface or device: RDMA device rxe0 has no port 2'
	expect main.out 'This host has .*ib0 \(rxe0 port 1\)'
	info 0 --lookup rxe0
	expect main.out '^card +libdaplofa.so.2 +ib0 +rxe0 +1 +192.0.2.1 +rdma_cm$'
	expect main.out '^ofa-v2-ib0 '
	info 0 --conf
	expect main.out '^ofa-v2-ib0 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "ib0 0" ""$'
	expect main.out '^#tcp-ib0 '
	forbid main.out '^[^#].*libdapltcp'
	info 0 --conf --tcp
	expect main.out '^tcp-ib0 '
}
add rxe,rxe 'a device, and fault: an absent one' on_a_device

handshakes() {
	entry mcm libdaplomcm.so.2 'rxe0 1'
	entry old libdaplscm.so.1 'rxe0 1' 'u1.2 nonthreadsafe default'
	info 0
	expect main.out '^mcm .* yes +1 +rdma_cm, in place of mcm$'
	expect main.out "^old .* no +2 +rdma_cm, in place of DAT 1.2's scm\$"
	expect main.out '^ofa-v2-rxe0-1 +libdaploscm.so.2 +ib0 +rxe0 +192.0.2.1 +ACTIVE +yes +- +scm$'
	expect main.out '^ofa-v2-rxe0-1u .* rxe0 +LID=0x0201,QP=0x[0-9a-f]+ +ACTIVE +yes +- +ucm$'
	info 0 --json --api 1.2
	json '[(a["name"], a["handshake"], a["stands_in_for"]) for a in d["adapters"] if a["opens"]] == [
		("old", "rdma_cm", "DAT 1.2\x27s scm"), ("mcm", "rdma_cm", "mcm"), ("ofa-v2-ib0", "rdma_cm", None),
		("tcp-ib0", "tcp", None), ("tcp-lo", "tcp", None),
		("ofa-v2-rxe0-1", "scm", None), ("ofa-v2-rxe0-1u", "ucm", None)]
		and d["adapters"][-1]["address"] is None and d["adapters"][-2]["port_address"] is None
		and d["adapters"][-1]["port_address"]["lid"] == 0x201
		and d["adapters"][-1]["port_address"]["gid"].startswith("fe80:c000::")'
	info 0 --conf
	cp main.out dat.conf
	entry mcm libdaplomcm.so.2 'rxe0 1'
	info 0 --check
	expect main.out '^ofa-v2-rxe0-1: ok: .* at 192.0.2.1 '
	expect main.out '^ofa-v2-rxe0-1u: ok: .* at LID 0x0201, QP 0x[0-9a-f]+, GID fe80:c000::'
	expect main.out '^  Handshake: ucm$'
	expect main.out '^  Handshake: rdma_cm, so it cannot reach a peer that speaks mcm$'
}
add rxe,rxe 'the handshake of each name' handshakes

not_on_iwarp() {
	entry scm libdaploscm.so.2 'siw0 1'
	entry ucm libdaploucm.so.2 'siw0 1'
	for name in scm ucm ofa-v2-siw0-1u; do
		diagnosed $name 'wrong kind of device: .*siw0 is an iWARP device' libdaplofa
		library_agrees $name
		(($(grep -c '^dapl-ng' main.err) == 1))
	done
}
add siw,siw 'fault: scm and ucm on iWARP' not_on_iwarp

# The file of rdma_cm is hidden, and at first the port's interface too.
bare_port() {
	stage='mount -t tmpfs none /mnt; cp -a /dev/infiniband /mnt; rm /mnt/infiniband/rdma_cm
		mount --bind /mnt/infiniband /dev/infiniband'
	spaces=-mn
	entry absent libdaploucm.so.2 'mlx5_0 1'
	info 0 --lookup rxe0
	expect main.out '^ofa-v2-rxe0-1u +libdaploucm.so.2 +- +rxe0 +1 +- +ucm$'
	diagnosed absent 'absent .*no RDMA device named mlx5_0' 'rxe0 port 1 has no interface'
	spaces=-m
	info 0 --check ofa-v2-rxe0-1
	info 0 --check ofa-v2-rxe0-1u
}
add rxe,rxe 'scm and ucm are judged by their port alone' bare_port

# Root without its capabilities is bound by file modes and by the limit, and can still read the build.
powerless='exec setpriv --bounding-set=-all --inh-caps=-all'

device_files() {
	spaces=-m wrapper=$powerless
	local copy='mount -t tmpfs none /mnt; cp -a /dev/infiniband /mnt; mount --bind /mnt/infiniband /dev/infiniband'
	stage="$copy; chmod 0 /dev/infiniband/uverbs0"
	diagnosed ofa-v2-ib0 'no permission: .* /dev/infiniband/uverbs0' 'read and write access'
	library_agrees ofa-v2-ib0
	stage+='; rm /dev/infiniband/rdma_cm'
	diagnosed ofa-v2-rxe0-1u 'no permission: .* /dev/infiniband/uverbs0' 'read and write access'
	library_agrees ofa-v2-rxe0-1u
	stage="$copy; rm /dev/infiniband/rdma_cm"
	diagnosed ofa-v2-ib0 'missing device file: /dev/infiniband/rdma_cm .*rdma_ucm' modprobe
}
add rxe,rxe 'fault: no permission, and no device file' device_files

locked_memory() {
	spaces=-m wrapper=$powerless stage='ulimit -l 64'
	diagnosed ofa-v2-ib0 'locked-memory limit: .*register 1048576 bytes.* 65536 bytes' 'ulimit -l unlimited'
	info 0 --check ofa-v2-ib0 --bytes 4096
}
add rxe,rxe 'fault: the locked-memory limit' locked_memory

# The last run waits until ib0 is as the next case needs it.
port_down() {
	spaces=-m wrapper=env
	stage='trap "ip link set ib0 state up" EXIT; ip link set ib0 state dormant'
	diagnosed ofa-v2-ib0 'port down: interface ib0 is up, but its link is down' cable
	stage='trap "ip link set ib0 up" EXIT; ip link set ib0 down'
	diagnosed ofa-v2-ib0 'port down: interface ib0 is down' 'ip link set'
	diagnosed ofa-v2-rxe0-1 'port down: port 1 of RDMA device rxe0 is DOWN' cable
	diagnosed ofa-v2-rxe0-1u 'port down: .*port 1 of RDMA device rxe0 is DOWN' cable
	program=registry_probe info 0 ofa-v2-rxe0-1u
	expect main.out 'refused with 0x120000$'
	stage='until rdma link | grep -q "state ACTIVE" && ip link show ib0 | grep -q "state UP" &&
		grep -qs ffff:c000:0201 /sys/class/infiniband/rxe0/ports/1/gids/[0-3]; do sleep 0.1; done'
	info 0
	expect main.out '^ofa-v2-ib0 +libdaplofa.so.2 +ib0 +rxe0 +192.0.2.1 +ACTIVE +yes'
}
add rxe,rxe "fault: a device's port is down" port_down

# Names come from a hosts file of the case's own, so no name server is asked.
lookups() {
	local word
	echo 'hosts: files' >nsswitch.conf
	printf '%s\n' '192.0.2.7 here-net0' '192.0.2.8 there' '198.51.100.1 faraway' >hosts
	stage="$linked; hostname here; mount --bind hosts /etc/hosts; mount --bind nsswitch.conf /etc/nsswitch.conf"
	entry card libdapltcp.so.2 '192.0.2.7 0'
	entry ghost libdapltcp.so.2 'none0 0'
	for word in card:adapter net0:interface 192.0.2.7:address here:host here-net0:host \
		192.0.2.8:peer there:peer; do
		info 0 --lookup "${word%:*}" --json
		json "d['kind'] == '${word#*:}' and d['host'] == 'here' and
			[d['adapters'][0][k] for k in ('name', 'interface', 'address')] == ['card', 'net0', '192.0.2.7']"
	done
	info 0 --lookup there
	expect main.out '^there is a peer at 192.0.2.8, reached through net0'
	expect main.out '^tcp-net0 +libdapltcp.so.2 +net0 .*192.0.2.7 +tcp$'
	info 0 --lookup far0
	expect main.out '^- +- +far0 '
	for word in nowhere faraway 198.51.100.1 ghost; do
		info 1 --lookup "$word"
		expect main.err '^datinfo: not found: '
	done
	stage=${stage#"$linked; "}
	for word in '' 'two words' 192.0.2.300 192.0.2 192.0.2.0/24 0x7f.1 ::1 0.0.0.0 224.0.0.1 'a;b'; do
		info 2 --lookup "$word"
		expect main.err '^datinfo: bad input: '
	done
}
add netns '--lookup' lookups

conf_reads_back() {
	stage="$linked; ip link add name 'o\"d\\#d' type veth peer name far1; ip link set far1 up
		ip address add 192.0.2.130/32 dev 'o\"d\\#d'; ip link set 'o\"d\\#d' up"
	info 0 --conf
	cp main.out dat.conf
	info 0 --json
	[ ! -s main.err ]
	json 'sorted(a["name"] for a in d["adapters"]) == ["tcp-lo", "tcp-net0", "tcp-o\"d\\#d"]
		and all(a["opens"] and a["line"] for a in d["adapters"])'
	stage=$linked
	wrapper='"$1" --conf | DAT_OVERRIDE=/dev/stdin' info 0 --check
	expect main.out '^tcp-net0: ok'
	entry card libdaplofa.so.2 'ib0 0'
	info 1 --conf
	expect main.err 'no RDMA adapter was found, though .*dat.conf has entries for RDMA; add --tcp'
	[ ! -s main.out ]
	info 0 --conf --tcp
	expect main.out '^tcp-net0 '
	stage=:
	info 1 --conf
	expect main.err 'no adapters'
}
add netns '--conf reads back' conf_reads_back
