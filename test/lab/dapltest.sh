# shellcheck shell=bash disable=SC2154
# Steps that the dapltest cases share. Clients run on host B, against the server on host A.

# serve SIDE [OPTION...]. A side may carry variables, as in 'ours DAPL_TCP_CRC=1'.
serve() {
	local side
	read -ra side <<<"$1"
	server "${side[@]}" dapltest -T S -D "$adapter" "${@:2}"
	await_text server "^Dapltest: Service Point Ready - $adapter"
}

# ask NAME SIDE TEST [OPTION...]
ask() {
	local side
	read -ra side <<<"$2"
	start "$1" b "${side[@]}" dapltest -T "$3" -D "$adapter" -s "$server_address" "${@:4}"
}

# dismiss CLIENT_SIDE [SERVER_STATUS]
dismiss() {
	ask quit "$1" Q
	finish quit
	expect quit 'End of Work'
	finish server "${2:-0}"
	expect server "^DT_cs_Server \($adapter\):  Exiting"
}

# runs SERVER_SIDE CLIENT_SIDE COMMAND...: one server takes them in turn, and is told to quit.
runs() {
	local command words
	serve "$1"
	for command in "${@:3}"; do
		read -ra words <<<"$command"
		ask client "$2" "${words[@]}"
		finish client
		# The reference prints no figures for a test that took under a millisecond.
		expect client '^Total WQE +: +[0-9.]*[1-9]|^raw: R[RW], [0-9]+, |completed successfully'
		forbid client 'Error|Warning|ERR'
	done
	dismiss "$2"
	forbid server 'Error|Warning|ERR|^dapltest: '
	(($(grep -cE 'Transaction Test Finished|performance test.  Exiting' server.out) == $# - 2))
}

# ends STATUS MESSAGE [ARGUMENT...]: the cause is on stderr, and in the results.
ends() {
	start main a ours dapltest --json result.json "${@:3}"
	finish main "$1"
	expect main.err "^dapltest: .*$2"
	expect_json result.json "exit_status == $1 and error['message']"
}
