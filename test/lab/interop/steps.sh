# shellcheck shell=bash disable=SC2154,SC2034
# What the cases of scripts/interop are made of. It sets $INTEROP_OTHER to the name and version of
# the other library, and $INTEROP_ONLY to a regular expression for the cases to run.
# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"
# shellcheck source=test/lab/matrix.sh
. "$lab/matrix.sh"

# The sides of the server and of the client.
declare -gA sides_of=(
	['our server']='ours ref'
	['our client']='ref ours'
	['their tools on our library']='ref@ours ref@ours'
	['our tools on their library']='ours@ref ours@ref'
	['our server on our library']='ours ref@ours'
	['our client on our library']='ref@ours ours'
	['our libdat2 with their provider']='ref@our-libdat ours@our-libdat'
	['their libdat2 with our provider']='ref@our-provider ours@our-provider'
)
declare -gA provider_of=([rdma_cm]=libdaplofa.so.2 [scm]=libdaploscm.so.2 [ucm]=libdaploucm.so.2
	[tcp]=libdapltcp.so.2)

# add_case COLUMN PAIRING NAME FUNCTION [ARGUMENT...]: the name begins with the tool's.
add_case() {
	local where=rxe,rxe title="$1, $2: $3"
	[[ $title =~ ${INTEROP_ONLY:-.} ]] || return 0
	case $1 in
	siw) where=siw,siw ;;
	tcp/siw) [ "$2" = 'our server' ] && where=none,siw || where=siw,none ;;
	tcp/veth) where=netns ;;
	tcp/lo) where=local ;;
	esac
	((${#real_hosts[@]} == 0)) || where=real
	add $where "$title" meet "$@"
}

# meet COLUMN PAIRING NAME FUNCTION [ARGUMENT...]: runs the function with $server_side and
# $client_side set, unless an install or a host lacks something.
meet() {
	local column=$1 pairing=$2 name=$3 tool=${3%% *} sides speaks=${1%/*} link
	read -ra sides <<<"${sides_of[$pairing]}"
	# Only our dapltest has the matrix.
	[ "$tool" != matrix ] || sides=("${sides[@]/ref/ours@ref}")
	[ "$column" != siw ] || speaks=rdma_cm
	if [ "$place" = real ]; then use_real_adapter "$speaks"; else use_column; fi
	note "handshake: $speaks"
	note "link: $link"
	note "server.adapter: \"${instance_of[a]}\" at $server_address"
	note "client.adapter: \"${instance_of[b]}\" at $client_address"
	need_files a "${sides[0]}"
	need_files b "${sides[1]}"
	need_features
	server_side=$(equip a "${sides[0]}") client_side=$(equip b "${sides[1]}")
	"${@:4}"
}

# In the lab ucm gets InfiniBand, without which the reference's does not work.
use_column() {
	local instance='ib0 0'
	case $column in
	rdma_cm) link=Soft-RoCE ;;
	scm | ucm/roce) link=Soft-RoCE instance='rxe0 1' && use_handshake "$speaks" ;;
	ucm | scm/ib) link='imitated InfiniBand' instance='rxe0 1' && use_handshake "$speaks" infiniband ;;
	tcp) link=TCP && use_handshake tcp ;;
	siw) link='siw, which is iWARP' ;;
	tcp/siw) link='our TCP provider to their rdma_cm on siw' ;;
	tcp/veth) link='TCP between network namespaces on this machine' ;;
	tcp/lo) link='within this machine' instance='lo 0' ;;
	esac
	declare -gA instance_of=([a]=$instance [b]=$instance)
}

other_is_ofa() { [[ $INTEROP_OTHER == 'OFA DAPL'* ]]; }

# need_files HOST SIDE
need_files() {
	local binary=${2%@*} stack=${2#*@} kind=$speaks owner='this build'
	[[ $column != tcp/siw || $stack = ours ]] || kind=rdma_cm
	[[ $stack != ref && $stack != our-libdat ]] || owner='the other install'
	[ -e "$stacks/$stack/${provider_of[$kind]}" ] || skip "$owner has no $kind provider"
	[ "$binary" = ref ] || return 0
	[ -e "$reference/bin/$tool" ] || skip "the other install has no $tool"
	# Tools that came without these providers know neither their addresses nor UD endpoints.
	[[ $kind != ?cm || -e $stacks/ref/${provider_of[$kind]} ]] ||
		skip "the other install has no $kind provider"
	! uses_datagrams || [ -e "$stacks/ref/${provider_of[scm]}" ] || other_is_ofa ||
		skip "the other install has no UD endpoints"
}

uses_datagrams() { [[ $name =~ ^dtest(x|cm|srq)\ -[uU] ]]; }

ofa_library_is_on_roce() { other_is_ofa && [[ $link == *RoCE && " ${sides[*]} " == *[\ @]'ref '* ]]; }

need_features() {
	[[ $tool != dtestx || $link != *iWARP ]] || skip 'iWARP has neither immediate data nor atomics'
	if ofa_library_is_on_roce; then
		[ "$speaks" != ucm ] || skip "OFA DAPL's ucm needs InfiniBand"
		! uses_datagrams || skip "OFA DAPL's UD endpoints need InfiniBand"
	fi
	if other_is_ofa && [[ $tool = dapltest && $speaks = ucm ]]; then
		skip "OFA DAPL's dapltest takes only IP addresses, which ucm lacks"
	fi
}

# equip HOST SIDE: prints the side with its variables.
equip() {
	local binary=${2%@*} stack=${2#*@}
	printf %s "$2"
	# An installed program may name its own libraries in a way that outranks LD_LIBRARY_PATH.
	[ "$binary" = "$stack" ] || printf ' LD_PRELOAD=%s' "$stacks/$stack/libdat2.so.2"
	[[ $speaks == ?cm ]] || return 0
	if [ "$place" = real ]; then
		printf ' DAPL_SCM_NETDEV=%s' "${interface_of[$1]}"
	else
		printf ' LD_PRELOAD=%s' "$(verbs_driver)"
		[[ $2 != ref || $speaks != scm ]] || printf ' AS_IB_FORGIVE=1'
	fi
}

# ---- What a case runs ----

# tool_pair 'TOOL OPTION...'
tool_pair() {
	local words
	read -ra words <<<"$1"
	"${words[0]}_pair" "$server_side" "$client_side" "${words[@]:1}"
}

dapltests() { runs "$server_side" "$client_side" "$@"; }

short_data() { passes_short_data "$server_side" "$client_side"; }

# matrix AT_LEAST [OPTION...]: what the lab's devices and the reference may skip is known.
matrix() {
	local at_least=1 reasons=. end=server
	[ "$pairing" != 'our server' ] || end=client
	if [[ $place != real && $INTEROP_OTHER = 'OFA DAPL 2.1.10' ]]; then
		at_least=$1
		reasons="^$end: .* does not offer (dat_cno_fd_create|immediate data on a shared queue)"
		[ "$speaks" != rdma_cm ] || reasons+="|$no_datagrams"
	fi
	passes "$server_side" "$client_side" "$at_least" "$reasons" "${@:2}"
}

whole_matrix() {
	local all_but_datagrams=()
	if [ "$speaks" = scm ] && ofa_library_is_on_roce; then
		note "without datagrams, since OFA DAPL's UD endpoints need InfiniBand"
		all_but_datagrams=(--filter '^([^d]|d[^a])')
	fi
	matrix 150 "${all_but_datagrams[@]}"
}

matrix_of_datagrams() { matrix 2 --filter '^datagram/wait/.*ep3'; }

# The server's memory map shows that it really runs on its stack.
on_stack() {
	local options=(-P "$adapter" -w -b 4096 -B 100) side stack=${sides[0]#*@}
	[ "$stack" != our-provider ] || ! readelf -d "$reference/bin/dtest" | grep -qF '(RPATH)' ||
		skip "the other install's dtest has an RPATH, so its libdat2 finds only its own providers"
	read -ra side <<<"$server_side"
	server "${side[@]}" dtest -s "${options[@]}"
	await_ready dtest
	run system cat "/proc/$(<server.pid)/maps"
	expect main "/${stacks##*/}/$stack/libdat2\.so"
	expect main "/${stacks##*/}/$stack/libdaplofa\.so"
	read -ra side <<<"$client_side"
	client "${side[@]}" dtest -h "$server_address" "${options[@]}"
	for side in client server; do
		finish $side
		expect $side 'DAPL Test Complete\. PASSED'
	done
}

# with_crc 0|1 FUNCTION [ARGUMENT...]
with_crc() {
	path_variables=("DAPL_TCP_CRC=$1")
	"${@:2}"
}

# dapltest's client speaks the moment that it is connected, which on a busy machine often
# loses the race called siw_leaves_input_unread. A slower link gives the server's kernel time.
with_late_client() {
	undo_by b tc qdisc delete dev ib0 root
	on b tc qdisc replace dev ib0 root netem delay 50ms
	"$@"
}
