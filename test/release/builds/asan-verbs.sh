# shellcheck shell=bash disable=SC2154
# Lab cases that need the build of test/release/builds/asan: the verbs provider under the sanitizers.
# shellcheck source=test/release/builds/findings.sh
. "$source_tree/test/release/builds/findings.sh"

# sanitized PROGRAM [ARGUMENT...]: runs it to its end as "main", and leaves its findings in "found".
sanitized() {
	local runtime
	runtime=$(ldd "$build/.libs/libdaplofa.so.2" | awk '/libasan/ { print $3 }')
	[ -n "$runtime" ] || fail 'the verbs provider is not built with ASan'
	mkdir reports
	# ASan's runtime insists on being loaded first.
	start main a ours "LD_PRELOAD=$runtime:$(device_driver)" \
		"ASAN_OPTIONS=$ASAN_OPTIONS:log_path=$work/reports/asan" \
		"UBSAN_OPTIONS=$UBSAN_OPTIONS:log_path=$work/reports/ubsan" "$@"
	finish main any
	findings reports main.err >found
}

# is_clean SUITE FILTER...
is_clean() {
	local filters=("${@:2}")
	sanitized "$1" --timeout-scale 4 "${filters[@]/#/--filter=}" "$adapter"
	[ ! -s found ] || fail "$(head -n 150 found)"
	! grep -A1 '^not ok' main.out || fail 'a case failed'
	finish main
	note "$(tail -n 1 main.out | cut -c3-)"
}

# An emulated host is slow, so the topics that exercise only the core are left to tcp-lo.
limit=900 add rxe 'the conformance suite' is_clean dattest \
	connect extension fault listen lmr private_data process rmr srq transfer \
	'placed/*/*/slow_shared_queue' 'waiting/*/small*' state/call/{abrupt,free} 'ia/*close*'
for name in scm ucm; do
	limit=900 add rxe "the conformance suite on $name" with_handshake $name is_clean dattest \
		connect datagram listen private_data 'ia/*close*'
done
limit=600 add rxe 'the host process' is_clean hosttest races 'threads/*race*' 'threads/close*'

# catches FAULT REGEX: a report made on a lab host reaches this one.
catches() {
	sanitized planted "$1"
	grep -qE "$2" found
}
add rxe 'a planted overrun is reported' catches overrun 'heap-buffer-overflow'
add rxe 'a planted leak is reported' catches leak 'detected memory leaks'
