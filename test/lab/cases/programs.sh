# shellcheck shell=bash disable=SC2154
# The example, and the benchmark's program without its timing.

hello() {
	run ours examples/hello "$@"
	expect main '^received "Hello over DAT"$'
}
add local 'the example, with no arguments' hello
add 'rxe,rxe siw,siw' 'the example, on verbs' hello ofa-v2-ib0

abrupt_close() {
	server ours test/bench/close "$adapter"
	await_text server listening
	client ours test/bench/close "$adapter" "$server_address"
	finish client
	finish server
	expect server '^100 connections ended'
}
add 'netns rxe,rxe siw,siw' 'the peer sees an abrupt close end 100 connections' abrupt_close
