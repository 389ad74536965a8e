# shellcheck shell=bash disable=SC2154,SC2034
# The cases of scripts/interop, where "ref" is the other install. Each has a column of the grid, a
# pairing and a command. $INTEROP_FULL asks for those after the first part.
# shellcheck source=test/lab/commands.sh
. "$lab/commands.sh"
# shellcheck source=test/lab/interop/steps.sh
. "$lab/interop/steps.sh"

roles=('our server' 'our client')
their_tools='their tools on our library'
our_tools='our tools on their library'
pairings=("${roles[@]}" "$their_tools")
both_on_ours=('our server on our library' 'our client on our library')

# add_commands COLUMN PAIRING COMMAND...
add_commands() {
	local command
	for command in "${@:3}"; do add_case "$1" "$2" "$command" tool_pair "$command"; done
}

# add_dapltests COLUMN PAIRING NAME COMMAND...: one server takes them in turn.
add_dapltests() { limit=400 add_case "$1" "$2" "dapltest $3" dapltests "${@:4}"; }

# add_matrix COLUMN PAIRING NAME FUNCTION...
add_matrix() { limit=900 add_case "$1" "$2" "matrix$3" "${@:4}"; }

for column in rdma_cm scm ucm tcp; do
	for pairing in "${pairings[@]}"; do
		add_commands $column "$pairing" "${main_commands[@]}"
		add_dapltests $column "$pairing" '-T T and -T P' "${dapltest_commands[@]:0:2}"
	done
	for pairing in "${roles[@]}"; do add_matrix $column "$pairing" '' whole_matrix; done
done

[ -n "${INTEROP_FULL:-}" ] || return 0

# ---- More of each tool's options ----

for pairing in "${roles[@]}"; do
	add_commands rdma_cm "$pairing" "${dtest_modes[@]}" "${further_commands[@]}"
	add_dapltests rdma_cm "$pairing" 'with more options' "${dapltest_commands[@]:2}"
done
add_commands rdma_cm "$their_tools" "${dtest_modes[@]}" "$shared_queue"
add_dapltests rdma_cm "$their_tools" 'with more options' "${dapltest_commands[@]:4:2}"
add_commands rdma_cm "$our_tools" "${dtest_modes[@]}" 'dtest -D -b 4096 -B 100' 'dtestcm -c 7 -b 3' \
	"$shared_queue" 'dtestx -p'
add_dapltests rdma_cm "$our_tools" 'with more options' "${dapltest_mended[@]}" \
	"${dapltest_commands[1]}" "${dapltest_commands[4]}"

for pairing in "${pairings[@]}"; do
	add_commands scm "$pairing" "${handshake_commands[@]}"
	add_commands ucm "$pairing" "${handshake_commands[@]}" "${datagram_commands[@]}"
done
add_matrix scm 'our client' ' with short private data' short_data

# ---- One install's libdat2 with the other's provider ----

add_case rdma_cm 'our libdat2 with their provider' dtest on_stack
add_case rdma_cm 'their libdat2 with our provider' dtest on_stack
add_case rdma_cm "$their_tools" 'dtest has loaded our files' on_stack

# ---- The other links that the lab has ----

if ((${#real_hosts[@]})); then
	for pairing in "${pairings[@]}"; do add_commands scm "$pairing" "${datagram_commands[@]}"; done
	return 0
fi

for pairing in "${pairings[@]}"; do
	add_commands scm/ib "$pairing" "${main_commands[@]}" "${handshake_commands[@]}" \
		"${datagram_commands[@]}"
	add_dapltests scm/ib "$pairing" '-T T and -T P' "${dapltest_commands[@]:0:2}"
done
add_matrix scm/ib 'our client' ' of datagrams' matrix_of_datagrams
add_commands ucm/roce "$their_tools" 'dtestx -U 4 -m'

# iWARP gives private data its exact size, and ends a connection that has no receive posted. The
# server of dapltest -T P sends as soon as it accepts, and often loses a race in the kernel's siw.
for pairing in "${roles[@]}"; do
	add_commands siw "$pairing" "${main_commands[0]}" "${main_commands[@]:2:2}"
	add_case siw "$pairing" 'dapltest -T T' with_late_client dapltests "${dapltest_commands[0]}"
	for crc in 0 1; do
		for command in 'dtest -b 100000 -B 20' 'dtest -D -b 4096 -B 100'; do
			add_case tcp/siw "$pairing" "$command, with CRC $crc" with_crc $crc tool_pair "$command"
		done
	done
done
# Only one end has immediate data.
add_commands tcp/siw 'our client' 'dtest -w -b 4096 -B 10'

# Namespaces are fast enough for the tools' default sizes.
limit=300 add_commands tcp/veth "$their_tools" dtest 'dtest -D -b 4096 -B 100' \
	'dtest -W -a -b 65536 -B 10' 'dtest -b 1048576 -B 100' dtestcm 'dtestcm -c 200 -b 20 -w'
add_dapltests tcp/veth "$their_tools" '-T T' "${dapltest_commands[0]/-i 20/-i 100}" \
	"${dapltest_commands[5]/-i 20/-i 100}"
add_commands tcp/veth 'their libdat2 with our provider' 'dtest -b 4096 -B 100'

add_commands tcp/lo "$their_tools" "${main_commands[0]}" "${main_commands[@]:2}" "$shared_queue" \
	'dtestsrq -t 1'
for pairing in "$their_tools" "${both_on_ours[@]}"; do
	add_dapltests tcp/lo "$pairing" 'with every option' "${dapltest_commands[@]}"
done
for pairing in "${both_on_ours[@]}"; do
	add_commands tcp/lo "$pairing" "$shared_queue" "${datagram_commands[@]}"
done
