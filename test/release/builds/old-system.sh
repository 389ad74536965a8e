# shellcheck shell=bash disable=SC2154
# A topic for test/lab/run: the build that old-system installed in $OLD, on its old libraries.

old="system LD_LIBRARY_PATH= PATH=$OLD/bin:/usr/bin:/bin"
read -ra old_side <<<"$old"

# self LIBRARY: the loader's own report shows that nothing of this host's was loaded.
self() {
	run "${old_side[@]}" LD_DEBUG=libs dtest --self -P "$adapter" -b 4099 -B 20
	expect main.out 'DAPL Test Complete\. PASSED'
	expect main.err 'calling init: .*/sysroot/lib64/libc\.so\.6$'
	expect main.err "calling init: $OLD/lib/$1"
	forbid main.err 'calling init: (/usr)?/lib'
}
add local 'dtest --self passes on glibc 2.17' self libdapltcp
add rxe 'dtest --self passes on glibc 2.17 and rdma-core 28' self libdaplofa

self_on() {
	use_handshake "$1"
	self "libdaplo$1"
	forbid main.err 'calling init: .*librdmacm'
}
add rxe 'dtest --self passes on scm with those libraries, and no librdmacm' self_on scm
add rxe 'dtest --self passes on ucm with those libraries, and no librdmacm' self_on ucm

# passes PATTERN...: those cases of dattest.
passes() {
	run "${old_side[@]}" dattest -t 5 "${@/#/--filter=}" "$adapter"
	expect main.out '^# [1-9][0-9]* passed, 0 failed'
}
add_on_both_paths 'handles, memory and transfers work on glibc 2.17' passes handle lmr transfer
add rxe "without rdma_reject_ece, a refusal is still not a consumer's reject" \
	passes listen/full_evd_refuses_the_caller connect/reject_is_the_peers

add_on_both_paths 'an old server and a new client' dtest_pair "$old" ours -b 4099 -B 20

reads_and_writes_json() {
	run "${old_side[@]}" DAPL_TRACE=run.trace dtest --self -P "$adapter" -b 4099 -B 20
	run "${old_side[@]}" datinfo --trace --json run.trace
	expect main.out '"with_both_ends": *[1-9]'
	expect main.out '"problems": *0\b'
}
add local 'datinfo reads a trace with json-c 0.13' reads_and_writes_json

reads_baseline() {
	local words=(datperf --self -P "$adapter" -n 5 -s 8 --operations send)
	run "${old_side[@]}" "${words[@]}" --json base.json
	start main a "${old_side[@]}" "${words[@]}" --baseline base.json --repeats 0 --json out.json
	finish main '0|1'
	expect_json out.json 'len(comparisons) == 2'
}
add local 'datperf reads a baseline with json-c 0.13' reads_baseline
