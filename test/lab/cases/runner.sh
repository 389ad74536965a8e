# shellcheck shell=bash disable=SC2154
# The runner itself: each step must fail when it should, or no other case means anything.

# verdict REGEX BODY: runs a one-case topic with that body, and looks at the report.
verdict() {
	local status=1
	mkdir inner && touch inner/config.status
	printf 'body() { %s; }\nlimit=3 add local case body\n' "$2" >inner.sh
	[[ $1 != ^ok* ]] || status=0
	start main a system CI=true "$source_tree/test/lab/run" -b inner -t ./inner.sh
	finish main "$status"
	expect main "$1"
}

add local 'passes a good case' verdict '^ok 1' 'run system echo hi; expect main hi; forbid main no'
add local 'fails a wrong exit status' verdict 'status 1, not 0' 'run system false'
add local 'fails missing text' verdict 'did not print' 'run system echo hi; expect main.err hi'
add local 'fails forbidden text' verdict 'printed /hi/' 'run system echo hi; forbid main hi'
add local 'fails a failed command' verdict 'failed: false' 'false; true'
add local 'fails at the time limit' verdict 'timed out' 'run system sleep 60'
add local 'fails a server that ends early' verdict 'to listen' 'server system true; await_port server 9'
add local "fails a program's own result" verdict '^not ok 1 .*: inner' \
	'server system printf "not ok 1 - inner\n1..1\n"; tap server'
add local 'fails a short TAP stream' verdict 'did not print' \
	'server system printf "1..2\nok 1\n"; tap server'
add local 'fails in CI where a tool is absent' verdict '^not ok' 'unavailable absent'

# The first line stands for a program of the reference's, as `start` would log it.
with_reference='echo "main on a: ref@ref dtest"'
fails_once='[ -e ../tried ] || { touch ../tried; false; }'
add local 'gives our own case one attempt' verdict '^not ok 1' "$fails_once"
add local 'gives the reference another' verdict '^ok 1' "$with_reference; $fails_once"
add local 'prints each failed attempt' verdict '^# failed attempt: not ok' "$with_reference; false"
