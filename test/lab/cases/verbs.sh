# shellcheck shell=bash disable=SC2154
# dtest on the verbs provider: with itself, with the reference, and with the libraries swapped.

# Emulated hosts are slow, so every mode moves less data than it would by default.
modes=(
	'-b 65536 -B 100'
	'-p -b 4096 -B 100'
	'-c -b 4096 -B 100'
	'-w -b 4096 -B 100'
	'-D -b 4096 -B 100'
	'-W -a -b 64 -B 10'
)

# add_modes WHERE SERVER_SIDE CLIENT_SIDE
add_modes() {
	local mode options
	for mode in "${modes[@]}"; do
		read -ra options <<<"$mode"
		add "$1" "server $2, client $3: dtest $mode" dtest_pair "$2" "$3" "${options[@]}"
	done
}

add_modes 'rxe,rxe siw,siw' ours ours
add_modes rxe,rxe ours ref
add_modes rxe,rxe ref ours
add_modes rxe,rxe ref@ours ref@ours
add_modes rxe,rxe ours@ref ours@ref

add 'rxe,rxe siw,siw' 'dtest --reject' dtest_pair ours ours --reject
add siw,siw 'server ours, client ref: dtest' dtest_pair ours ref -b 4096 -B 100
add siw,siw 'server ref, client ours: dtest' dtest_pair ref ours -b 4096 -B 100

# on_stack STACK: the server's memory map shows that it really runs on that stack.
on_stack() {
	local options=(-P "$adapter" -w -b 4096 -B 100) side
	server "ref@$1" dtest -s "${options[@]}"
	await_ready dtest
	run system cat "/proc/$(<server.pid)/maps"
	expect main "/${stacks##*/}/$1/libdat2\.so"
	expect main "/${stacks##*/}/$1/libdaplofa\.so"
	client "ours@$1" dtest -h "$server_address" "${options[@]}"
	for side in client server; do
		finish $side
		expect $side 'DAPL Test Complete\. PASSED'
	done
}

add rxe,rxe "our libdat2 loads the reference's provider" on_stack our-libdat
add rxe,rxe "the reference's libdat2 loads our provider" on_stack our-provider
add rxe,rxe "the reference's dtest loads our libdat2 and our provider" on_stack ours
