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

# Retries. These programs only print what a program that met a race would print.

refused='siw refused the reply: NON_PEER_REJECTED'
loses_race="run system sh -c 'echo $refused; false'"
first_time='[ -e ../tried ] || { touch ../tried;'

# attempts TOTALS BODY: the closing line of a one-case topic.
attempts() {
	local first='^not ok 1'
	[[ $1 != '1 passed'* ]] || first='^ok 1'
	verdict "$first" "$2"
	[ "$(tail -n 1 main.out)" = "# $1" ] || fail "the closing line is not '$1'"
}
add local 'does not retry a pass' attempts '1 passed, 0 failed, 0 skipped, 0 retried' \
	"run system echo $refused"
add local 'does not retry an unknown failure' attempts '0 passed, 1 failed, 0 skipped, 0 retried' \
	"$first_time echo 'main on a: ref@ref dtest'; false; }"
add local 'retries a known race' attempts '1 passed, 0 failed, 0 skipped, 1 retried' \
	"$first_time $loses_race; }"
add local 'gives up on a race' attempts '0 passed, 1 failed, 0 skipped, 4 retried' "$loses_race"
add local 'stops at another failure' attempts '0 passed, 1 failed, 0 skipped, 1 retried' \
	"$first_time $loses_race; }; false"
add local 'does not retry our crash' attempts '0 passed, 1 failed, 0 skipped, 0 retried' \
	"server system sh -c 'kill -SEGV \$\$'; finish server any; $loses_race"
add local 'names the race' verdict '^# retry: .* case: siw_refuses_reply$' "$loses_race"
add local 'prints each failed attempt' verdict '^# failed attempt: not ok' "$loses_race"

# blames RACES PLACE STATUS [FILE=TEXT...]: what is found in an attempt that left those files.
blames() {
	local file found
	mkdir attempt && touch attempt/case.log
	for file in "${@:4}"; do printf '%b\n' "${file#*=}" >"attempt/${file%%=*}"; done
	found=$(place=$2 work=$work/attempt known_races "$3") || found=nothing
	[ "$(xargs <<<"$found")" = "$1" ] || fail "it blames $found, not $1"
}
unread='watch-siw.out=siw has input unread'
timeout='client.err=timed out after 15 s'
lost='got DAT_CONNECTION_EVENT_NON_PEER_REJECTED, not DAT_CONNECTION_EVENT_PEER_REJECTED'
lost_in_suite="results=ok - a\nnot ok - b\n# $lost"
add local 'blames siw for unread input' blames siw_leaves_input_unread siw,siw 1 "$unread" "$timeout"
add local 'blames nobody for a mere timeout' blames nothing siw,siw 1 "$timeout"
add local 'blames nobody for wrong data' blames nothing siw,siw 1 "$unread" 'client.err=is corrupt'
add local 'blames siw for a lost reject' blames siw_loses_reject siw 0 "$lost_in_suite"
add local 'blames nobody for a lost reject on RoCE' blames nothing rxe 0 "$lost_in_suite"
failed_send='quit.err=the endpoint refused the operation (LOCAL_EP)'
add local 'blames siw for a send that a close overtook' blames siw_fails_last_send siw,siw 1 \
	"$failed_send\nlocal work queue catastrophic error"
add local 'blames nobody for a mere failed send' blames nothing siw,siw 1 "$failed_send"
too_early='client.err=dapl-ng: a: cannot connect to 192.0.2.1 port 1: nothing listens on that port'
add local 'blames the reference for listening late' blames reference_listens_late rxe,rxe 1 \
	"$too_early" 'case.log=server on a: ref@ours dtest -s\nclient on b: ref@ours dtest -h'
add local 'blames nobody if our client gives up' blames nothing rxe,rxe 1 \
	"$too_early" 'case.log=server on a: ref@ours dtest -s\nclient on b: ours@ours dtest -h'
add local 'blames nobody if our server listens late' blames nothing rxe,rxe 1 \
	"$too_early" 'case.log=server on a: ours@ours dtest -s\nclient on b: ref@ours dtest -h'
add local 'needs a race for each failed result' blames nothing siw 0 \
	"$lost_in_suite\nnot ok - c\n# byte 1 is wrong"
add local "blames nobody if a suite's child crashed" blames nothing siw 0 "$lost_in_suite" \
	'suite.out=# Received signal 11 (Segmentation fault)'
add local 'blames nobody if the reference crashed on our library' blames nothing siw,siw 1 \
	"$unread" "$timeout" 'server.status=139' 'case.log=server on a: ref@ours dtest'
add local 'still blames siw if the reference crashed after it' \
	blames siw_leaves_input_unread siw,siw 1 \
	"$unread" "$timeout" 'server.status=139' 'case.log=server on a: ref@ref dtest'

# Two sockets have input unread, and a stand-in for rdma(8) says that one of them is siw's.
watches_sockets() {
	mkdir bin
	printf '#!/bin/sh\ncat %q\n' "$work/holder.out" >bin/rdma && chmod +x bin/rdma
	start holder a system python3 -uc '
import signal, socket
listener = socket.create_server(("127.0.0.1", 0))
callers = [socket.create_connection(listener.getsockname()) for _ in range(2)]
held = [listener.accept()[0] for _ in callers]
for caller in callers: caller.send(b"x")
print("lqpn 1 state CONNECT src-addr %s:%d dst-addr %s:%d" % (held[0].getsockname() + held[0].getpeername()))
signal.pause()'
	await_text holder '^lqpn'
	start watch a system "PATH=$work/bin:$PATH" "$lab/watch-siw" watch.out
	await 'two reports' awk 'END { exit NR < 2 }' watch.out 2>/dev/null
	[ "$(sort -u watch.out | sed 's/.* //')" = "$(sed 's/.*://' holder.out)" ]
}
add local "sees unread input on siw's sockets alone" watches_sockets
