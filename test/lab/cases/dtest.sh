# shellcheck shell=bash disable=SC2154
# dtest, dtestcm, dtestsrq and dtestx with themselves. scripts/interop pairs them with the reference's.
# shellcheck source=test/lab/commands.sh
. "$lab/commands.sh"

# add_pair WHERE SERVER_SIDE CLIENT_SIDE 'TOOL OPTION...'
add_pair() {
	local words
	read -ra words <<<"$4"
	add "$1" "server $2, client $3: $4" "${words[0]}_pair" "$2" "$3" "${words[@]:1}"
}

for command in "${main_commands[@]}" "${dtest_modes[@]}" "${further_commands[@]}"; do
	add_pair local ours ours "$command"
done

for command in "${dtest_modes[@]}" 'dtest -D -b 4096 -B 100' 'dtest --reject'; do
	add_pair 'rxe,rxe siw,siw' ours ours "$command"
done

# These crash or hang when both ends are the reference's.
for command in 'dtestcm -c 15 -b 10 -w' "$shared_queue" 'dtestsrq -t 1'; do
	add_pair 'local rxe,rxe' ours ours "$command"
done
add_pair siw,siw ours ours "$shared_queue"
add_pair rxe,rxe ours ours dtestx

# Only one end has immediate data.
add_pair none,siw ours ours 'dtest -w -b 4096 -B 10'

# What the reference's tools lack.
for command in 'dtest --reject --private-data 68' 'dtest --private-data 0 --close graceful -b 1' \
	'dtest -D -i 1 -b 9 -B 1' 'dtest -W -a -b 20 -B 257' 'dtest -b 100 -B 1000 -S 500' \
	'dtestcm -c 7 -b 50 --close graceful --private-data 68' 'dtestcm -c 30 -b 7 -m --reject' \
	'dtestcm' 'dtestsrq -c 100 -B 100 -t 2 -b 12' 'dtestx -b 1000000'; do
	add_pair local ours ours "$command"
done
add_pair rxe,rxe ours ours 'dtestcm -c 10 -b 4 -w --reject --private-data 56'
# siw gets only one reject. Given many, a busy host would lose one of them in every attempt.
add_pair siw,siw ours ours 'dtestcm -c 1 -b 1 -w --reject --private-data 56'

same_sweep() {
	dtest_pair ref@ours ours "$@"
	diff <(grep -o '([0-9]* x [0-9]*)' server.out) <(grep -o '([0-9]* x [0-9]*)' client.out)
	expect client '\(3 x 15\)'
}
add local 'a sweep of powers has the sizes of the reference' same_sweep -W -a -b 20 -B 3
add local 'a sweep of multiples has the sizes of the reference' same_sweep -D -i 7 -b 30 -B 3

other_size_at_the_reference() {
	server ref@ours dtest -P "$adapter" -b 8192 -B 10
	await_port server "$side_channel_port"
	client ours dtest -P "$adapter" -h "$server_address" -b 4096 -B 10
	finish client 1
	expect client.err 'different options: -b 4096 here, -b 8192 at the server'
}
add local 'dtest names a size that differs at the reference' other_size_at_the_reference

no_extensions() {
	start main a ours dtestx -P "$adapter"
	finish main 3
	expect main.err 'does not offer the IB extensions'
}
add siw,siw 'dtestx says that kernel iWARP has no extensions' no_extensions

chooses_rdma() {
	run ours dtest --self -b 4096 -B 10
	expect main.out "^Using $adapter, the first RDMA adapter"
	expect main.out 'REJECTED, as intended'
	expect main.out 'PASSED'
}
add 'rxe,rxe siw,siw' 'dtest --self chooses the RDMA adapter' chooses_rdma

# Debian's dat.conf lists many adapters that are absent.
chooses_without_help() {
	server ours "DAT_OVERRIDE=$reference/dat.conf" dtest -w -b 64 -B 1
	client ours dtest -h "$server_address" -w -b 64 -B 1 --timeout 60
	finish client
	finish server
	expect server.out "^Using ofa-v2-.*, the first RDMA adapter"
	expect client.out "^Using ofa-v2-"
	forbid server.err .
}
add rxe,rxe 'without -P both ends find an adapter and name it' chooses_without_help
