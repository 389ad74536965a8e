# shellcheck shell=bash disable=SC2154
# The conformance suite, on one host that connects to itself.
# SOAK=1 runs it on both fabrics with each of scm and ucm.

# trace_is_legal FILE: every step of the suite's connections is one that the state table allows.
trace_is_legal() {
	run ours datinfo --trace --quiet "$1"
	expect main.out 'with both ends: [0-9]{3,}\. Problems: 0\.$'
	note "$(head -n 1 main.out)"
}

on_loopback() {
	start suite a ours dattest tcp-lo
	tap suite
	forbid suite.out '# SKIP'
	forbid suite.err .
	trace_is_legal path.trace
}
quick=yes limit=300 add_on_both_paths 'the conformance suite' on_loopback

# Nobody has 192.0.2.77 on the lab's own link, and one attempt to resolve it shows that.
over_verbs() {
	start suite a ours "LD_PRELOAD=$(device_driver)" \
		DAPL_CM_ARP_RETRY_COUNT=1 DAPL_CM_ARP_TIMEOUT_MS=500 DAPL_TRACE=/dev/shm/suite.trace \
		dattest --timeout-scale 2 --unreachable 192.0.2.77 "$adapter"
	tap suite
	[ "$place" = siw ] || skips_only suite '.*no datagram endpoints'
	trace_is_legal /dev/shm/suite.trace
}
limit=1500 add 'rxe siw' 'the conformance suite' over_verbs

# over_handshake scm|ucm [infiniband]
over_handshake() {
	use_handshake "$@"
	start suite a ours "LD_PRELOAD=$(device_driver)" DAPL_TRACE=/dev/shm/"$1${2:-}".trace \
		dattest --timeout-scale 2 --unreachable 192.0.2.77 "$adapter"
	tap suite
	if [ "$1" = ucm ]; then
		skips_only suite '.*no room for a port'
	else
		forbid suite.out '# SKIP'
	fi
	trace_is_legal /dev/shm/"$1${2:-}".trace
}
limit=1500 add rxe 'the conformance suite on scm' over_handshake scm
limit=1500 add rxe 'the conformance suite on ucm, on InfiniBand' over_handshake ucm infiniband
if [ -n "${SOAK:-}" ]; then
	limit=1500 add rxe 'the conformance suite on scm, on InfiniBand' over_handshake scm infiniband
	limit=1500 add rxe 'the conformance suite on ucm' over_handshake ucm
fi

# dattest_exits STATUS REGEX ARGUMENT...
dattest_exits() {
	start main a ours dattest "${@:3}"
	finish main "$1"
	expect main "$2"
}
add local 'a filter picks cases' dattest_exits 0 '^# 5 passed, 0 failed' -f private_data/connect tcp-lo
add local 'a list needs no adapter' dattest_exits 0 '^state/call/reset/connected$' --list
add local 'a failure is located' dattest_exits 1 '^# connect.c:[0-9]+: got .*REJECTED' \
	-f 'connect/absent_*' --unreachable 127.0.0.1 tcp-lo
add local 'an address that no case uses gets a note' dattest_exits 0 '^# Note: --unreachable' \
	-f private_data/connect --unreachable 127.0.0.1 tcp-lo
add local 'a list takes no adapter' dattest_exits 2 'runs nothing' --list tcp-lo
add local 'an idle filter is bad usage' dattest_exits 2 'no case matches' -f nothing tcp-lo
add local 'a scale of 0 is bad usage' dattest_exits 2 'timeout-scale' -t 0 tcp-lo
add local 'an absent adapter cannot start' dattest_exits 3 'cannot open absent' absent
add local "an adapter's odd name stays text" dattest_exits 3 '^dattest: .*cannot open a\?b:' $'a\eb'
add local 'an odd filter stays text' dattest_exits 2 '^dattest: a\?b: no case' -f $'a\eb' tcp-lo

output_is_lost() {
	start main a system sh -c 'exec "$@" >/dev/full' - "$(built_program dattest)" \
		-f private_data/connect tcp-lo
	finish main 1
	expect main.err 'cannot write the output'
}
add local 'results that cannot be written are no pass' output_is_lost

says_why_it_takes_tcp() {
	echo 'ofa-v2-ib0 u2.0 nonthreadsafe default libnone.so.2 dapl.2.0 "lo 0" ""' >dat.conf
	run ours "DAT_OVERRIDE=$work/dat.conf" dattest -f private_data/connect/0 \
		-f private_data/connect/1 --json result.json
	expect main.out '^# Using tcp-lo, as no RDMA .*libnone.so.2 does not load.*; run datinfo'
	expect_json result.json 'settings["filter"] == "private_data/connect/0 private_data/connect/1"'
}
add local 'with no RDMA adapter, dattest says why it takes tcp-lo' says_why_it_takes_tcp

a_case_names_the_file_limit() {
	start main a system prlimit --nofile=32:32 "$(built_program dattest)" \
		-f flush/one_evd_holds_the_flushes_of_many_eps tcp-lo
	finish main 1
	expect main.out '^# [a-z]+\.c:[0-9]+: .*open files are limited to 32 '
}
add local 'a case that runs out of open files names the limit' a_case_names_the_file_limit

# The script has a process group of its own, which dattest shares.
# shellcheck disable=SC2016
spares_the_script() {
	start main a system setsid -w bash -c '"$@" >tap & tester=$!
		while ! grep -qs "^ok 2 " tap && kill -0 $tester; do sleep 0.05; done
		kill -TERM $tester
		wait $tester
		echo "dattest gave $?"' - "$(built_program dattest)" tcp-lo
	finish main
	expect main.out '^dattest gave 1$'
	expect main.err '^dattest: .*interrupted'
}
add local 'a signal to dattest spares the script that started it' spares_the_script
