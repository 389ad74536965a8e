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

# The loader's own trace shows that the client really ran on the stack named.
on_stack() {
	dtest_pair "ours@$1" "ref@$1 LD_DEBUG=files" -w -b 4096 -B 100
	expect client "calling init: $stacks/$1/libdat2\.so"
	expect client "calling init: $stacks/$1/libdaplofa\.so"
}

add rxe,rxe "our libdat2 loads the reference's provider" on_stack our-libdat
add rxe,rxe "the reference's libdat2 loads our provider" on_stack our-provider
add rxe,rxe 'both binaries load our libdat2 and our provider' on_stack ours
