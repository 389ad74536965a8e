# shellcheck shell=bash disable=SC2154,SC2016
# scripts/interop itself: that it finds a fault, says what did not run, and is a good guest over ssh.
# scripts/test runs the command itself against the reference.
# shellcheck source=test/lab/sshd.sh
. "$lab/sshd.sh"

interop=$source_tree/scripts/interop
outputs=(--build "$build" --logs . --junit result.xml)
earlier_pass='<testsuites><testsuite><testcase name="earlier"/></testsuite></testsuites>'

# expect_report CONDITION...: result.xml adds up. The conditions are Python, over the names of the
# cases that "passed", the texts of those with a "failure", an "error" or "skipped", and each
# suite's "properties".
expect_report() {
	python3 - "$@" <<-'PYTHON'
		import sys
		from xml.etree import ElementTree
		root = ElementTree.parse("result.xml")
		facts = {tag: {case.get("name"): child.text or child.get("message") if tag == "skipped" else child.text
		               for case in root.iter("testcase") for child in case.findall(tag)}
		         for tag in ("failure", "error", "skipped")}
		facts["passed"] = [case.get("name") for case in root.iter("testcase")
		                   if not any(case.get("name") in named for named in facts.values())]
		facts["properties"] = {}
		for suite in root.iter("testsuite"):
		    facts["properties"][suite.get("name")] = {p.get("name"): p.get("value") for p in suite.iter("property")}
		    for count, tag in ("tests", "."), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
		        assert int(suite.get(count)) == len(suite.findall("testcase/" + tag)), count
		sys.exit("\n".join(f"not so: {c}" for c in sys.argv[1:] if not eval(c, facts)) or 0)
	PYTHON
}

# install_ours FOLDER [TOOL...]
install_ours() {
	local tool
	mkdir -p "$1"/{bin,lib}
	cp "$stacks"/ours/* "$1/lib"
	for tool in "${@:2}"; do cp "$(built_program "$tool")" "$1/bin"; done
}

# plant_in FOLDER: its libdat2 flips a bit in each RDMA write of over 100 bytes. The real libdat2
# stays behind it, under another name of the same length.
plant_in() {
	LC_ALL=C sed 's/libdat2\.so\.2/libdapl.so.2/g' "$1/lib/libdat2.so.2" >"$1/lib/libdapl.so.2"
	rm "$1/lib/libdat2.so.2"
	cc -shared -fPIC -D_GNU_SOURCE -I"$source_tree/dat/include" -o "$1/lib/libdat2.so.2" -x c - -x none \
		-Wl,-soname,libdat2.so.2,--version-script="$source_tree/dat/libdat2.map",--no-as-needed \
		"$1/lib/libdapl.so.2" -ldl <<-'C'
		#include <dat2/udat.h>
		#include <dlfcn.h>

		DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
		{
			__typeof__(dat_ep_post_rdma_write) *real = dlsym(RTLD_NEXT, "dat_ep_post_rdma_write");

			if (count > 0 && local->segment_length > 100)
				((char *)local->virtual_address)[50] ^= 1;
			return real(ep, count, local, cookie, remote, flags);
		}
	C
}

# ---- Bad input ----

# refuses STATUS REGEX ARGUMENT...
refuses() {
	echo "$earlier_pass" >result.xml
	start main a system "$interop" "${@:3}" --logs . --junit result.xml
	finish main "$1"
	expect main.err "^interop: .*$2"
	expect_report 'not passed and error["run"] != "unfinished"'
}

bad_input() {
	mkdir -p empty 'a <text>/lib' unbuilt
	echo text >'a <text>/lib/libdat2.so.2'
	touch unbuilt/config.status
	install_ours good
	refuses 2 'absent is not a folder' absent
	refuses 2 'empty is not a DAT 2.0 install: there is no libdat2.so.2' empty
	refuses 2 'a <text>/lib/libdat2.so.2 is not a library for this machine' 'a <text>'
	refuses 2 'empty is a second' good empty
	refuses 2 'unknown option --fast' --fast
	refuses 2 '--hosts needs a value' --hosts
	refuses 2 '--hosts needs two names' --hosts n1
	refuses 2 '--hosts needs two names' --hosts=n1,-v
	refuses 2 'names n1 twice' --hosts n1,n1
	refuses 2 '--interface needs --hosts' --interface ib0
	refuses 2 '--only matches no case' --only '('
	refuses 2 'empty is not a build folder' --build empty
	refuses 2 'unbuilt has no dtest' --build unbuilt --full --only ^tcp/lo good
	start main a system "$interop" --junit result.xml/below
	finish main 3
	expect main.err '^interop: cannot write .*/result.xml/below'
}
add local 'bad usage and a wrong prefix' bad_input

# ---- Emulated hosts ----

finds_a_planted_fault() {
	local case='rdma_cm, our client: dtest -D -b 4096 -B 100'
	[ -n "$reference" ] || unavailable 'no reference'
	# As Debian's packages unpack.
	mkdir -p faulty/usr
	cp -RL "$reference"/{bin,lib} faulty/usr
	plant_in faulty/usr
	start main a system "$interop" "${outputs[@]}" faulty \
		--only '^rdma_cm, (our client: (dtest -D|dtestcm)|their.*: dtest -D)|^tcp, our server: matrix'
	finish main '1|3'
	[ "$(<main.status)" = 1 ] || unavailable "$(tail -n 1 main.err)"
	expect main.out "^FAIL $case\$"
	expect main.out '^dtest +our client +1/1 FAIL$'
	expect main.out '^dtest +their tools on our library +1 ok$'
	expect main.out '^matrix +our server +not run$'
	expect main.out '^2 passed, 1 failed, 1 not run, in [0-9]+ min [0-9]+ s$'
	expect_report "list(failure) == ['$case'] and len(passed) == 2 and not error" \
		"'byte 50 ' in failure['$case'].splitlines()[0]" \
		'list(skipped.values()) == ["the other install has no tcp provider"]' \
		'properties["rdma_cm"].items() >= {"handshake": "rdma_cm", "ours.library": "dapl-ng",
			"other.library": "OFA DAPL", "other.version": "2.1.10", "server.host": "host-a (emulated)"}.items()' \
		"properties['tcp']['ours.version'] == '$(sed -n 's/^PACKAGE_VERSION = //p' "$build/Makefile")'"
}
limit=600 add local 'a fault planted in the reference fails its case alone' finds_a_planted_fault

# ---- Real hosts ----

# The hosts' user can neither enter the case's folder nor write anywhere but in /run/tmp. When the
# command has ended, "left" lists what remains of that user's processes and files.
prepare_hosts() {
	make_sshd_files 'SetEnv TMPDIR=/run/tmp'
	chmod 700 .
	cat >with-hosts <<-END
		sh add-users && mkdir -m 1777 /run/tmp || exit
		for host in n1 n2; do
			ip netns exec \$host "$sshd" -D -f "$work/sshd_config" -E "$work/\$host.log" \\
				-o PidFile=/run/\$host.pid &
			until [ -s /run/\$host.pid ]; do kill -0 \$! || exit; sleep 0.05; done
			# As Docker makes one, with the same address on every host.
			ip -netns \$host link add docker0 up type veth peer name docker1
			ip -netns \$host link set docker1 up
			ip -netns \$host address add 198.19.0.1/24 dev docker0
		done
	END
	cat >>with-hosts <<-'END'
		leftovers() {
			for host in n1 n2; do ip netns pids $host | grep -vxf /run/$host.pid; done
			ls -A /run/tmp
			pgrep --full --list-full -- "$PWD/interop-logs"
		}
		PATH=$PWD/path:$PATH "$@" &
		echo $! >interop.pid
		wait $!
		status=$?
		for try in $(seq 1000); do
			leftovers >left
			[ -s left ] || break
			sleep 0.02
		done
		exit $status
	END
}

# start_over_ssh ARGUMENT...
start_over_ssh() {
	echo "$earlier_pass" >result.xml
	start main a system "$lab/cluster" 3 sh with-hosts "$interop" "${outputs[@]}" \
		--hosts tester@n1,tester@n2 "$@"
}

# ends_over_ssh STATUS
ends_over_ssh() {
	finish main "$1"
	[[ -e left && ! -s left ]] || fail "it left these behind: $(xargs <left)"
}

# over_ssh STATUS ARGUMENT...
over_ssh() {
	start_over_ssh "${@:2}"
	ends_over_ssh "$1"
}

passes_over_ssh() {
	prepare_hosts
	install_ours 'other one' dtest dtestcm dtestsrq dapltest
	over_ssh 0 'other one' --only '^tcp|^scm, our server: dtestcm'
	expect main.out '^tcp: TCP; server "eth0 0" at 198.18.0.1, client "eth0 0" at 198.18.0.2$'
	expect main.out '^3 not run: the other install has no dtestx$'
	expect main.out '^1 not run: tester@n1 has no scm adapter$'
	expect_report 'len(passed) == 17 and len(skipped) == 4 and not failure and not error' \
		'properties["tcp"].items() >= {"other.library": "dapl-ng", "client.host": "tester@n2"}.items()'
	[ "$(grep -c 'Accepted publickey for tester' n1.log)" = 1 ] || fail 'it did not log in just once'
}
limit=400 add local 'over ssh, against another dapl-ng' passes_over_ssh

fails_over_ssh() {
	prepare_hosts
	install_ours faulty
	plant_in faulty
	over_ssh 1 faulty --only '^tcp, our client: (dtest -D|matrix)' --interface eth0 \
		--hosts tester@n1,root@n2
	expect main.out '^FAIL tcp, our client: matrix$'
	expect_report 'not passed and " FAIL write/" in failure["tcp, our client: matrix"].splitlines()[0]' \
		'list(skipped.values()) == ["the other install has no dtest"]'
	over_ssh 1 faulty --only '^tcp, our client: dtest'
	expect main.err '^interop: no case could run$'
	expect_report 'not passed and error == {"run": "no case could run"}'
}
limit=400 add local 'over ssh, a faulty library with no tools fails the matrix' fails_over_ssh

# cannot_use REGEX ARGUMENT...
cannot_use() {
	over_ssh 3 other --only '^tcp, our client: dtest ' "${@:2}"
	expect main.err "^interop: cannot use the hosts: $1"
	expect_report 'not passed and "cannot use the hosts" in error["run"]'
}

unusable_hosts() {
	prepare_hosts
	install_ours other dtest
	cannot_use 'tester@n3: .*Connection refused' --hosts tester@n1,tester@n3
	cannot_use 'tester@n2 has no interface ib7' --interface eth0,ib7
}
limit=300 add local 'over ssh, hosts that cannot be used' unusable_hosts

# is_stopped SIGNAL STATUS ERROR: while a server that never listens is running.
is_stopped() {
	prepare_hosts
	install_ours other
	printf '#!/bin/sh\necho waiting\nsleep 1000\n' >other/bin/dtestcm
	chmod +x other/bin/dtestcm
	start_over_ssh other --only '^tcp, our client: (dtestcm|matrix)'
	await_from main 'to start a server' sh -c 'grep -qs waiting interop-logs/real/1-*/server.out'
	kill "-$1" "$(<interop.pid)"
	ends_over_ssh "$2"
	expect_report "not passed and error == {'run': '$3'}"
}
add local 'over ssh, an interrupted run leaves nothing' is_stopped TERM 1 'the run was interrupted'
add local 'over ssh, a killed run leaves nothing, and no verdict' is_stopped KILL 137 unfinished

finds_rdma_adapters() {
	local host
	[ -n "$reference" ] || unavailable 'no reference'
	make_sshd_files
	for host in a b; do
		start sshd-$host $host system unshare --mount sh -c 'mount -t tmpfs run /run && sh add-users &&
			exec "$@"' - "$sshd" -D -e -f "$work/sshd_config"
		await_port sshd-$host 22
	done
	run system LAB_PAUSE=0.3 "PATH=$work/path:/usr/bin:/bin" "$interop" --build "$build" --logs /dev/shm \
		--junit result.xml --hosts "tester@$server_address,tester@$client_address" "$reference" \
		--only '^(rdma_cm|scm|ucm), our client: dtestcm|^ucm, their.*: dtestcm'
	expect main.out '^rdma_cm: RoCE; server "ib0 0" at 192.0.2.1, client "ib0 0" at 192.0.2.2$'
	expect main.out '^scm: RoCE; server "rxe0 1" at 192.0.2.1, client "rxe0 1" at 192.0.2.2$'
	expect_report 'len(passed) == 3' "list(skipped.values()) == [\"OFA DAPL's ucm needs InfiniBand\"]"
}
limit=1800 add rxe,rxe 'over ssh, it finds the RDMA adapters' finds_rdma_adapters
