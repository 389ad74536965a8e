# shellcheck shell=bash disable=SC2154
# The example, and the benchmark's program without its timing.

hello() {
	run ours examples/hello "$@"
	expect main '^received "Hello over DAT"$'
}
quick=yes add local 'the example, with no arguments' hello
add 'rxe,rxe siw,siw' 'the example, on verbs' hello ofa-v2-ib0

abrupt_close() {
	local options=(-P "$adapter" -h "$server_address" -p 31200 -n 100 --timeout 100)
	server ours test/bench/on-dat "${options[@]}" -s endings
	client ours test/bench/on-dat "${options[@]}" endings
	finish client
	finish server
}
add 'netns rxe,rxe siw,siw' 'the peer sees an abrupt close end 100 connections' abrupt_close
