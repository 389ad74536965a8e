# shellcheck shell=bash disable=SC2034,SC2154
# The steps that a case is made of. One that does not hold ends the case as a failure.
#
# A case can read:
#   $place  $server_address  $client_address   hosts A and B; the same where there is one host
#   $adapter    tcp-lo on local. Elsewhere ofa-v2-ib0, which on a host with no device
#               is a dat.conf name for the TCP provider on ib0
#   $work       the case's folder, with the same path on every host. The case and its programs
#               start in it, and a program NAME leaves NAME.out and NAME.err there
#   $build  $source_tree  $reference  $stacks (which holds a folder for each STACK)
#
# A SIDE is BINARY or BINARY@STACK; a lone BINARY runs on its own stack.
#   BINARY  ours           a program of the build, by name or by path within the build
#           ref            the reference's program
#           system         a program on PATH, with our stack unless another is named
#   STACK   ours, ref      that libdat2 with its own providers
#           our-libdat     our libdat2 with the reference's providers
#           our-provider   the reference's libdat2 with our providers
#
# DAT_OVERRIDE is set only where $adapter needs it. "DAT_OVERRIDE=" takes it away.
# LD_PRELOAD adds to the libraries that the runner preloads.

# use_handshake scm|ucm|tcp [infiniband]: for the rest of the case, on a place with Soft-RoCE.
# $adapter becomes ofa-v2-rxe0-1, ofa-v2-rxe0-1u or tcp-ib0 on every stack, and $handshake is set.
# With "infiniband", each program sees rxe0 as an InfiniBand port, and obeys these variables:
#   AS_IB_TRACE=1      prints each datagram sent, and each queue pair's attributes, on stderr
#   AS_IB_DROP=2,5     loses those datagrams, counted from 1 in each process
#   AS_IB_REPEAT=1     delivers those datagrams twice
#   AS_IB_LOSS=5       loses that percentage of them, as AS_IB_SEED (1 by default) chooses
#   AS_IB_FORGIVE=1    ignores a second ibv_destroy_ah of one handle, which otherwise aborts
use_handshake() {
	handshake=$1 infiniband=
	[[ $place == rxe* ]] || fail "$1 needs Soft-RoCE, which $place lacks"
	case $1 in
	scm) adapter=ofa-v2-rxe0-1 ;;
	ucm) adapter=ofa-v2-rxe0-1u ;;
	tcp) adapter=tcp-ib0 ;;
	*) fail "no handshake is called '$1'" ;;
	esac
	[ -n "${2:-}" ] || return 0
	[ "$2" = infiniband ] || fail "no fabric is called '$2'"
	infiniband=$build/test/lab/infiniband/.libs/as_infiniband.so
	[ -e "$infiniband" ] || fail "$infiniband is not built"
}

# with_handshake 'scm|ucm [infiniband]' FUNCTION [ARGUMENT...]: runs a whole case that way.
with_handshake() {
	# shellcheck disable=SC2086
	use_handshake $1
	"${@:2}"
}

# with_path shm|tcp FUNCTION [ARGUMENT...]: runs a whole case with the TCP provider's shared memory
# on or off, and checks that its connections took that path. Programs trace to $work/path.trace.
with_path() {
	path_variables=("DAPL_TRACE=$work/path.trace" DAPL_TCP_SHM=1)
	[ "$1" = shm ] || path_variables[1]=DAPL_TCP_SHM=0
	"${@:2}"
	"$source_tree/test/tools/took-path" "$1" "$work/path.trace"
}
path_variables=()

# add_on_both_paths NAME FUNCTION [ARGUMENT...]: declares a case on local for each path.
add_on_both_paths() {
	local path
	for path in shm tcp; do add local "$1, over $path" with_path $path "${@:2}"; done
}

# lost_datagrams NAME: prints how many of the program's datagrams were lost on purpose.
# NAME.lost has their numbers.
lost_datagrams() {
	if [ -e "$work/$1.lost" ]; then wc -l <"$work/$1.lost"; else echo 0; fi
}

# start NAME a|b SIDE [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]: does not wait for it.
start() {
	local name=$1 host=$2 binary=${3%@*} stack=${3#*@} word program conf
	local preloads=$infiniband environment=("${path_variables[@]}") env=(env --default-signal)
	shift 3
	((${#hosts[@]} == 2)) || host=a
	[ "$stack" != system ] || stack=ours
	[[ $binary != ref && $stack = ours ]] || [ -n "$reference" ] ||
		unavailable "no reference: $(tail -n 1 "$logs/reference.log")"
	[ -d "$stacks/$stack" ] || fail "no stack is called '$stack'"
	[ ! -e "$work/$name.host" ] || [ -s "$work/$name.status" ] || fail "$name is still running"
	conf=$(registry_file "$host" "$stack")
	[ "$stack" != ref ] || preloads+=:$build/test/lab/.libs/keep_loaded.so
	[ -z "$infiniband" ] || environment+=("AS_IB_LOST=$work/$name.lost")
	for word in "$@"; do
		[[ $word =~ ^[A-Za-z_][A-Za-z_0-9]*= ]] || break
		case $word in
		DAT_OVERRIDE=*) conf=${word#*=} ;;
		LD_PRELOAD=*) preloads+=:${word#*=} ;;
		*) environment+=("$word") ;;
		esac
		shift
	done
	[ -z "$preloads" ] || environment+=("LD_PRELOAD=${preloads#:}")
	[ -z "$conf" ] || environment+=("DAT_OVERRIDE=$conf")
	case $binary in
	ours) program=("$(built_program "$1")") || fail "$1 is not built in $build" ;;
	ref) program=(stdbuf -oL "$reference/bin/$1") ;;
	system) program=("$1") ;;
	*) fail "no binary is called '$binary'" ;;
	esac
	echo "$name on $host: $binary@$stack ${environment[*]} $*"
	[ "$place" != real ] || env=(env) # which may be too old for that option
	launch "$name" "$host" "${env[@]}" -u DAT_OVERRIDE \
		"LD_LIBRARY_PATH=$stacks/$stack" "${environment[@]}" "${program[@]}" "${@:2}"
}

# server SIDE ..., client SIDE ...: start a program of that name on host A, or on host B.
server() { start server a "$@"; }
client() { start client b "$@"; }

# run SIDE ...: runs a program called "main" on host A, to exit status 0.
run() {
	start main a "$@"
	finish main
}

# finish NAME [STATUS]: waits for the program's end. STATUS is a regex, 0 by default, or "any".
finish() {
	local wanted=${2:-0}
	await "$1 to end" has_ended "$1"
	[[ $wanted = any || $(<"$work/$1.status") =~ ^($wanted)$ ]] ||
		fail "$1 ended with status $(<"$work/$1.status"), not $wanted"
}

# on HOST COMMAND...: runs a system command there, to status 0.
on() {
	start command "$1" system "${@:2}"
	finish command
}

# put HOST FILE TEXT: writes a file that the host's programs can read, even on a real host.
# shellcheck disable=SC2016
put() { on "$1" sh -c 'printf "%s\n" "$2" >"$1"' - "${@:2}"; }

# ips HOST COMMAND...: each is a line for ip(8).
ips() { on "$1" sh -c 'printf "%s\n" "$@" | ip -batch -' - "${@:2}"; }

undoing=()

# undo_by HOST COMMAND...: it runs at `undo`, or when the case ends.
undo_by() {
	undoing+=("$(printf '%q ' "$@")")
	trap undo EXIT
}

undo() {
	local deadline=$((SECONDS + 60)) step steps=("${undoing[@]}")
	undoing=()
	for step in "${steps[@]}"; do eval "on $step"; done
}

# change HOST COMMAND UNDOING: both are for sh.
change() {
	undo_by "$1" sh -c "$3"
	on "$1" sh -c "$2"
}

# await_port NAME PORT: waits until the program's host has a TCP listener on the port.
await_port() {
	launch port "$(<"$work/$1.host")" await_listener "$2"
	await_from "$1" "to listen on port $2" has_ended port
}

# await_text NAME REGEX: waits until the program has printed a matching line.
await_text() { await_from "$1" "to print /$2/" has_printed "$1" "$2"; }

# signal NAME SIGNAL: waits until it has been sent, and for STOP until the program has stopped.
signal() {
	rm -f "$work/$1.signalled"
	order "$(<"$work/$1.host")" signal_and_tell "$work/$1" "$2"
	await "SIG$2 to reach $1" test -e "$work/$1.signalled"
}

# expect NAME REGEX, forbid NAME REGEX: a line of its output matches, or none does.
# NAME.out or NAME.err in place of NAME looks at that stream alone.
expect() { has_printed "$1" "$2" || fail "$1 did not print /$2/"; }
forbid() {
	[ -e "$work/${1%.*}.host" ] || fail "no program is called $1"
	! has_printed "$1" "$2" || fail "$1 printed /$2/"
}

# tap NAME: waits for the program's end, and reports each of its TAP lines as a result.
tap() {
	local count
	await "$1 to end" has_ended "$1"
	sed -nE 's/^((not )?ok)\b *[0-9]* *(- )?/\1 - @TITLE@: /p; t; /^#/p' "$work/$1.out" \
		>>"$work/results"
	count=$(grep -cE '^(not )?ok\b' "$work/$1.out") || fail "$1 printed no results"
	expect "$1.out" "^1\.\.$count\b"
	has_printed "$1.out" '^not ok' || finish "$1"
}

# skips_only NAME REGEX: the program skipped nothing for any other reason.
skips_only() {
	local other
	other=$(grep '# SKIP' "$work/$1.out" | grep -vE -m1 "# SKIP $2") || return 0
	fail "$1 skipped a case that it should run: $other"
}

# note TEXT: adds a comment to the report.
note() { echo "# $*" >>"$work/results"; }

# fail REASON, skip REASON: end the case.
fail() {
	echo "$*"
	exit 1
}

skip() {
	echo "$*" >"$work/skipped"
	exit 0
}

# unavailable REASON: for something that this machine lacks and that CI must have.
unavailable() {
	[ "${CI:-}" != true ] || fail "$*"
	skip "$*"
}

# await WHAT COMMAND...: waits, within the case's limit, until a command here succeeds.
await() {
	until "${@:2}"; do
		((SECONDS < deadline)) || fail "timed out waiting for $1"
		hosts_are_up || fail "the hosts went down: $(tail -n 1 "$folder/hosts.log")"
		runner_is_alive || fail "the run was stopped"
		pause_briefly
	done
}

# The rest is not for cases.

has_ended() { [ -s "$work/$1.status" ]; }

has_printed() {
	local streams=("$work/$1".{out,err})
	[[ $1 != *.out && $1 != *.err ]] || streams=("$work/$1")
	grep -aqsE -e "$2" "${streams[@]}"
}

ended_or() { has_ended "$1" || "${@:2}"; }

await_from() {
	await "$1 $2" ended_or "$1" "${@:3}"
	"${@:3}" || fail "$1 ended with status $(<"$work/$1.status") when it was $2"
}

launch() {
	rm -f "$work/$1".{pid,status,out,err,lost}
	echo "$2" >"$work/$1.host"
	order "$2" launch "$work/$1" "${@:3}"
}

stop_programs() {
	local name deadline=$((SECONDS + 60))
	for name in "$work"/*.host; do
		[ -e "$name" ] || continue
		name=$(basename "$name" .host)
		has_ended "$name" || signal "$name" KILL
		await "$name to die" has_ended "$name"
	done
}

# Goes past libtool's wrapper script, which would force our libraries on the program.
built_program() {
	local path
	for path in "$build/$1" "$build"/{test/*,test/{unit,system}/*,examples}/"$1"; do
		[[ -f $path && -x $path ]] || continue
		[ ! -x "${path%/*}/.libs/${path##*/}" ] || path=${path%/*}/.libs/${path##*/}
		echo "$path"
		return
	done
	return 1
}

# registry_file HOST STACK
registry_file() {
	if [ "$place" = real ]; then
		echo "$stacks/real.conf"
	elif [ -n "$handshake" ]; then
		echo "$stacks/handshakes.conf"
	elif [ "$(device "$1")" != none ]; then
		[ "$2" = ours ] || echo "$stacks/verbs.conf"
	elif [[ $place != local || $2 != ours ]]; then
		echo "$stacks/tcp.conf"
	fi
}

# Each stack is a folder of copies, so that libdat2 finds no other provider beside itself.
make_stacks() {
	local line='%s u2.0 nonthreadsafe default %s dapl.2.0 "%s" ""\n'
	rm -rf "$stacks" && mkdir -p "$stacks"/{ours,ref,our-libdat,our-provider}
	copy_libraries "$build"/.libs ours our-libdat our-provider
	[ -z "$reference" ] || copy_libraries "$reference/lib" ref our-provider our-libdat
	# shellcheck disable=SC2059
	printf "$line" ofa-v2-ib0 libdaplofa.so.2 'ib0 0' >"$stacks/verbs.conf"
	# shellcheck disable=SC2059
	printf "$line" ofa-v2-ib0 libdaplofa.so.2 'ib0 0' ofa-v2-rxe0-1 libdaploscm.so.2 'rxe0 1' \
		ofa-v2-rxe0-1u libdaploucm.so.2 'rxe0 1' tcp-ib0 libdapltcp.so.2 'ib0 0' >"$stacks/handshakes.conf"
	# shellcheck disable=SC2059
	printf "$line" ofa-v2-ib0 libdapltcp.so.2 'ib0 0' tcp-ib0 libdapltcp.so.2 'ib0 0' \
		tcp-lo libdapltcp.so.2 'lo 0' >"$stacks/tcp.conf"
}

# copy_libraries FOLDER STACK_FOR_ALL STACK_FOR_LIBDAT STACK_FOR_PROVIDERS
copy_libraries() {
	local library mixed
	for library in "$1"/lib*.so.2; do
		[ -e "$library" ] || continue
		[[ $library == */libdat2.so.2 ]] && mixed=$3 || mixed=$4
		cp "$library" "$stacks/$2"
		cp "$library" "$stacks/$mixed"
	done
}
