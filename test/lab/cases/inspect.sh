# shellcheck shell=bash disable=SC2154,SC2016,SC2034
# datinfo --pid, on the scenes of test/system/datinfo/scene.c.

sockets=(python3 "$source_tree/test/system/datinfo/sockets.py")

# The capability lets that user reach the build.
as_user() {
	as=(setpriv "--reuid=$1" "--regid=$1" --clear-groups --{inh,ambient}-caps=+dac_read_search)
	start probe a system "${as[@]}" true
	finish probe any
	[ "$(<probe.status)" = 0 ] || unavailable 'changing user needs root'
}

# stage SCENE [VARIABLE=VALUE... | COMMAND...]: sets $server and $client to the process ids.
stage() {
	start scene a system "${@:2}" "$(built_program scene)" "$adapter" "$1"
	await_text scene '^server '
	await_text scene '^client '
	server=$(sed -n 's/^server //p' scene.out) client=$(sed -n 's/^client //p' scene.out)
}

# ask STATUS PID [OPTION...]: under the command in $asker, if there is one.
ask() {
	start main a system "${asker[@]}" "$(built_program datinfo)" --pid "$2" --watch 1 --timeout 60 \
		"${@:3}"
	finish main "$1"
}
asker=()

# finds PID KIND...: exactly these are the likely causes. $adapters and the rest can then be checked.
finds() {
	ask $(($# > 1)) "$1" --json
	holds "sorted(f['kind'] for f in findings) == sorted('${*:2}'.split())"
}
holds() { expect_json main.out "$@"; }

says() {
	ask "$1" "$2" "${@:4}"
	expect main "$3"
}

is_on_device() { [[ $place == rxe* ]]; }
path_taken() { if is_on_device; then echo rdma; else echo "${wanted_path:-tcp}"; fi; }

# over shm|tcp FUNCTION [ARGUMENT...]
over() {
	wanted_path=$1
	[ "$1" = shm ] || path_variables=(DAPL_TCP_SHM=0)
	"${@:2}"
}

# everywhere NAME FUNCTION [ARGUMENT...]
everywhere() {
	add local "$1, over shm" over shm "${@:2}"
	add local "$1, over tcp" over tcp "${@:2}"
	add rxe "$@"
}

# ---- Hangs ----

send_without_receive() {
	stage send
	finds "$client" send_without_receive
	holds "process['pid'] == $client and process['threads'] == 1 and process['command'] == 'scene'" \
		"[(e['state'], e['path'], e['requests'], e['receives'], e['oldest_request'], e['oldest_request_bytes'])
		  for e in adapters[0]['endpoints']] == [('CONNECTED', '$(path_taken)', 1, 0, 'send', 64)]" \
		"adapters[0]['endpoints'][0]['still_ms'] >= 900" \
		"adapters[0]['endpoints'][0]['still_is_exact'] == ('$(path_taken)' == 'tcp')" \
		"adapters[0]['evds'][1]['waiters'][0]['thread'] == $client" \
		"1000 <= adapters[0]['evds'][1]['waiters'][0]['waited_ms'] < 120000" \
		"[(r['bytes'], r['remote_write']) for r in adapters[0]['regions']] == [(1 << 20, True)]"
	says 1 "$server" '^Likely cause: no receive is posted'
	expect main.out "^Adapter 1: $adapter, "
	expect main.out '^1 +PSP +[0-9]+ +5$'
	expect main.out "^1 +CONNECTED +[0-9][^ ]+ +$(path_taken) +0/8 +0/8 +2,3,4 +>?[0-9.]+ s "
	expect main.out "^3 +DTO +0/8 +- +thread $server for [0-9.]+ s$"
	expect main.out '^Registered memory: 1048576 bytes in 1 LMR'
	expect main.out "Thread $server has waited .* but endpoint 1 has no receive"
	is_on_device || expect main.out 'A send from .* has waited at least .* at endpoint 1'
	forbid scene woke
}
everywhere 'a send with no receive' send_without_receive
add rxe 'a send with no receive, on scm' with_handshake scm send_without_receive

empty_srq() {
	stage srq
	says 1 "$server" 'SRQ 1 of endpoint 1 is empty'
	expect main.out '^1 +0/8$'
	is_on_device || expect main.out 'A send from .* whose SRQ 1 is empty'
}
add 'local rxe' 'a send to an empty SRQ' empty_srq

# A device cannot tell this from a slow link at first.
long_send() {
	stage large
	if is_on_device; then
		says 0 "$client" '^May be harmless: a send with no receive'
	else
		finds "$client" send_without_receive
	fi
}
everywhere 'a long send with no receive' long_send

unaccepted_request() {
	stage "${1:-request}"
	says 1 "$server" '^Likely cause: a request that nobody accepted' --junit report.xml
	expect main.out '^5 +CR +1/8 +- +-$'
	grep -q 'name="request_not_accepted: adapter 1, connection_request 1"' report.xml
	grep -q '<failure .*has had no answer' report.xml
	finds "$client" connect_not_accepted
}
everywhere 'a request that nobody accepted' unaccepted_request
add local "a datagram endpoint's look-up that nobody accepted" unaccepted_request lookup
for kind in scm ucm; do
	add rxe "a request that nobody accepted, on $kind" with_handshake $kind unaccepted_request
done

wrong_evd() {
	stage unread
	finds "$client" nothing_posted
	says 1 "$server" '^Likely cause: events that nobody reads'
	expect main.out "EVD 3 holds 1 event, with a received message\. .* Thread $server has waited .* on EVD 4\."
}
everywhere 'a wait on the wrong EVD, and one with nothing posted' wrong_evd

# The client's send has completed, though nobody has polled for it.
threshold() {
	stage threshold
	finds "$server" threshold_not_met
	finds "$client"
	holds "adapters[0]['endpoints'][0]['requests'] == 0 and adapters[0]['evds'][1]['events'] == 1"
	signal scene USR1
	await_text scene '^reaped'
	expect scene '^reaped 1$'
	forbid scene woke
}
add 'local rxe' 'a threshold that cannot be met, and asking takes no event' threshold

cno_and_poller() {
	stage cno
	says 1 "$server" "EVD 3 holds 1 event, .* Thread $server has waited .* on CNO 1\."
	expect main.out "^1 +no +no +thread $server for "
	says 0 "$client" '^3 +DTO +0/8 +- +polled$'
	expect main.out 'has polled EVD 3 in vain for at least .* endpoint 1 has no receive'
}
add 'local rxe' "a CNO's waiter, and a poller" cno_and_poller

# The scene has a network of its own, which root can enter.
own_network=(unshare --net sh -ec 'ip link set lo up; exec "$@"' -)
drop_all='add table ip t; add chain ip t c { type filter hook input priority 0; policy drop; }'

blocked_connect() {
	stage request DAPL_TCP_SHM=0 "${own_network[@]}" sh -ec 'nft "$0"; exec "$@"' "$drop_all"
	says 1 "$client" '^Likely cause: a connect with no answer'
	expect main.out 'connecting to 127.0.0.1:[0-9]+ for .* with no TCP handshake: a firewall'
}
add local 'a blocked connect, in another network namespace' blocked_connect

lost_packets() {
	stage write DAPL_TCP_SHM=0 DAPL_KEEPALIVE_MS=0 "${own_network[@]}"
	on a nsenter --net --target "$client" nft "$drop_all"
	on a kill -USR1 "$client"
	await_text scene '^stepped'
	says 1 "$client" "write of 64 bytes.* TCP has had no answer to [0-9]+ retransmission" --watch 2
	expect main.out ' >[0-9.]+ s +its write$'
}
add local 'a network that drops everything' lost_packets

stop_process() {
	on a sh -c 'kill -STOP "$1"; while grep -q "^State:.[^T]" /proc/"$1"/task/*/status; do sleep 0.1; done' \
		- "$1"
}

stopped_peer() {
	stage write
	stop_process "$server"
	on a kill -USR1 "$client"
	await_text scene '^stepped'
	finds "$client" request_stalled
	says 1 "$server" '^Likely cause: the process is stopped' --timeout 3600
	expect main.out 'cannot answer for its 1 open adapter'
}
add local 'a stopped process and its peer, over shm' over shm stopped_peer
add local 'a stopped process and its peer, over tcp' over tcp stopped_peer

stopped_caller() {
	use_handshake scm
	stage accept
	stop_process "$client"
	on a kill -USR1 "$server"
	await_text scene '^stepped'
	finds "$server" accept_stuck
}
add rxe 'an accept whose caller has stopped' stopped_caller

# silent SCENE REGEX
silent() {
	stage "$1"
	says 1 "$server" "1 adapter gave no answer in 0.5 s\. $2" --timeout 0.5
}
add local "a control thread that is in a CNO's agent" silent agent "A CNO's agent"
add local 'a process with no descriptor left' silent descriptors 'The process has used all its'

stuck_close() {
	stage closing
	on a kill -USR1 "$server"
	await_text scene '^stepped'
	says 1 "$server" "1 adapter gave no answer in 0.5 s\. A CNO's agent" --timeout 0.5
}
add local "a close that waits for a CNO's agent" stuck_close

# ---- Healthy programs ----

idle() {
	stage idle
	says 0 "$server" '^No likely cause of a hang' --junit report.xml
	forbid main 'May be harmless'
	grep -q 'failures="0"' report.xml
	finds "$client"
}
add 'local rxe' 'an idle program has no finding' idle

# served server|client
served() {
	stage served
	finds "${!1}"
	holds "adapters[0]['evds'][2]['events'] == 1"
}
add local 'a server that awaits its next caller has no finding' served server
add local 'a flushed receive may lie unread' served client

# named server|client
named() {
	stage names
	finds "${!1}"
	holds "process['threads'] == 2"
}
add local "a thread whose name begins as ours do is the program's" named server
add local "a thread that an agent starts is the program's" named client

busy() {
	stage busy
	says 0 "$server" '^1 +CONNECTED .* (moving|0\.[0-9] s) ' --watch 3
	forbid main 'May be harmless'
}
everywhere 'a busy program has no finding' busy

# The server accepts one request a second, and the others wait their turn.
slow_server() {
	server ours dtestcm -P "$adapter" -s -w -d 1
	await_ready dtestcm
	client ours dtestcm -P "$adapter" -h "$server_address" -w
	await 'the requests' has_queue "$(<server.pid)"
	says 0 "$(<server.pid)" '^May be harmless: a request that nobody accepted' --watch 3
	says 0 "$(<client.pid)" '^May be harmless: a connect that nobody accepted' --watch 3
}
has_queue() {
	run system "${sockets[@]}" dump "$1"
	grep -q '"state":"CONNECTED"' main.out
}
add local 'requests that wait their turn are no likely cause' slow_server

# ---- Who may ask, and what is shown ----

other_user() {
	as_user 54321
	stage send "${as[@]}"
	finds "$client" send_without_receive
	asker=("${as[@]}")
	finds "$client" send_without_receive
	as_user 54322
	asker=("${as[@]}")
	says 3 "$client" "process $client refused: only root and its own user"
	[ ! -s main.out ]
	[ "$place" = local ] || return 0
	run system "${as[@]}" "${sockets[@]}" dump "$client"
	[ "$(<main.out)" = '{"record":"refused"}' ]
}
add 'local rxe' "root and the same user may ask, and another user is refused" other_user

changed_user() {
	as_user 54321
	stage user
	finds "$server"
	asker=("${as[@]}")
	says 3 "$server" 'refused: .* only root once it has changed its user'
}
add local 'only root may ask a process that has changed its user' changed_user

# There every other user looks like the process's own.
unmapped_user() {
	as_user 54322
	stage idle unshare --user
	run system "${as[@]}" "${sockets[@]}" dump "$server"
	[ "$(<main.out)" = '{"record":"refused"}' ]
}
add local 'a user namespace lets no stranger in' unmapped_user

takes_no_questions() {
	stage idle "$@"
	says 3 "$server" 'takes no questions: DAPL_INSPECT is 0, the program is set-user-ID'
	on a cat /proc/net/unix
	forbid command "inspect/$server/"
}
add local 'DAPL_INSPECT=0 turns it off' takes_no_questions DAPL_INSPECT=0

# The kernel marks it as it does a set-user-ID program, since its real and effective users differ.
set_user_id() {
	as_user 54321
	takes_no_questions setpriv --ruid=54321
}
add local 'a set-user-ID program does not answer' set_user_id

no_secrets() {
	local secret secrets
	stage "$1"
	run system "${sockets[@]}" dump "$server"
	expect main.out "\"record\":\"$2\""
	forbid main.out 'not for datinfo'
	read -ra secrets <<<"$(sed -n 's/^secrets //p' scene.out | xargs)"
	((${#secrets[@]} == 8))
	for secret in "${secrets[@]}"; do
		forbid main.out "$secret|$(printf %x "$secret")"
	done
	forbid main.out '[0-9a-f]{8}'
}
add local 'no key, address, handle or payload is sent' no_secrets send region
add local 'no private data is sent' no_secrets request request

# Root sees that the socket is not the process's. With no capabilities it must connect to find out.
squatter() {
	stage idle
	start squatter a system "${sockets[@]}" squat "$server"
	await_text squatter ready
	finds "$server"
	forbid squatter asked
	asker=(setpriv --bounding-set=-all --inh-caps=-all)
	finds "$server"
	holds 'len(adapters) == 1'
	expect squatter asked
}
add local 'a squatter cannot answer for a process' squatter

# lies STATUS REGEX LINE...
lies() {
	local IFS='|'
	start liar a system "${sockets[@]}" serve "${*:3}|"
	await_text liar ready
	says "$1" "$(sed -n 's/^ready //p' liar.out)" "$2"
	signal liar KILL
	finish liar any
}

bad_answers() {
	local heading="{'record':'adapter','version':1" end="{'record':'end'}"
	lies 3 'makes no sense' 'nonsense'
	lies 3 'makes no sense' "$heading,'endpoint_count':-1}" "$end"
	lies 3 'newer dapl-ng' "{'record':'adapter','version':2}"
	lies 3 'broke off its answer' "$heading}"
	lies 1 '^  a\?\[2J has failed' "$heading,'name':'a\\u001b[2J','has_failed':true}" \
		"{'record':'of a later release'}" "$end"
}
add local 'bad answers' bad_answers

# ---- Askers hold up nobody ----

crowd() {
	stage "${1:-crowd}"
	made=$(sed -n 's/^made //p' scene.out)
	((made >= 1000)) || unavailable "the limit on open files allows only $made endpoints"
}

# The answer is far longer than a socket holds.
stalled_askers() {
	crowd
	start stalled a system "${sockets[@]}" stall "$server" 12
	await_text stalled ready
	start greedy a system "${sockets[@]}" greedy "$server" 3
	await_text greedy ready
	ask 1 "$server" --json
	holds "[e['number'] for e in adapters[0]['endpoints']] == list(range(1, $made + 1))"
	on a cat /proc/net/unix
	(($(grep -cE " 03 +[1-9][0-9]* @dapl-ng/inspect/$server/" command.out) <= 5))
	signal scene USR1
	await_text scene '^freed and served'
}
add local 'stalled and greedy askers hold up neither datinfo nor the program' stalled_askers

freed_meanwhile() {
	crowd
	start stalled a system "${sockets[@]}" stall "$server" 1
	await_text stalled ready
	signal scene USR1
	await_text scene '^freed and served'
	signal stalled USR1
	finish stalled
	expect stalled.out '"record":"region"'
	expect stalled.out '^\{"record":"end"\}$'
	(($(grep -c '"record":"endpoint"' stalled.out) < made))
}
add local 'objects may be freed in the middle of an answer' freed_meanwhile

closed_meanwhile() {
	crowd abandon
	start stalled a system "${sockets[@]}" stall "$server" 1
	await_text stalled ready
	signal scene USR1
	await_text scene '^closed'
	signal stalled USR1
	finish stalled
	forbid stalled.out '"record":"end"'
	says 3 "$server" 'has no adapter open'
}
add local 'the adapter may be closed in the middle of an answer' closed_meanwhile

long_table() {
	crowd
	says 1 "$server" "^There are $((made - 32)) more; -v shows them"
	expect main.out '^1 +CONNECTED .* a receive here$'
}
add local 'a long table is cut short' long_table

# ---- Other processes, and the list ----

several_adapters() {
	stage fork
	await_text scene '^child '
	finds "$server"
	holds "sorted(a['name'] for a in adapters) == sorted(['$adapter', '$adapter', 'tcp-lo'])" \
		"adapters[2]['handshake'] == 'tcp'"
	says 3 "$client" 'has no adapter open'
	says 3 "$(sed -n 's/^child //p' scene.out)" 'has no adapter open'
}
add 'local rxe' 'several adapters, a closed one and a forked child' several_adapters

# Its control threads come and go while datinfo looks for their sockets.
reopened() {
	stage reopen
	run system bash -c 'for _ in {1..60}; do "$1" --pid "$2" --watch 1 --json & sleep 0.01; done; wait' \
		- "$(built_program datinfo)" "$server"
	[ "$(grep -c '"status"' main.out)" = 60 ]
	forbid main.out turned_off
}
add local 'a process that keeps opening adapters has not turned it off' reopened

old_api() {
	start old a system python3 -c 'import ctypes as c, signal, sys
evd, ia = c.c_void_p(), c.c_void_p()
print("status", c.CDLL(sys.argv[1]).dat_ia_openv(b"tcp-lo", 8, c.byref(evd), c.byref(ia), 1, 2, 0), flush=True)
signal.pause()' "$build/.libs/libdat.so.1"
	await_text old '^status 0$'
	says 0 "$(<old.pid)" '^Adapter 1: tcp-lo'
}
add local 'a DAT 1.2 program' old_api

other_library() {
	server ref dtest -s -P "$adapter"
	await_ready dtest
	says 3 "$(<server.pid)" "a provider that is not dapl-ng's"
}
add rxe "a program on OFA DAPL's library" other_library

no_answer() {
	says 3 2147483647 'there is no process 2147483647' --json --junit report.xml
	holds "mode == 'pid' and exit_status == 3 and 'no process' in error"
	grep -q 'errors="1"' report.xml
	start sleeper a system sh -c 'echo ready; exec sleep 100'
	await_text sleeper ready
	says 3 "$(<sleeper.pid)" 'has loaded no DAT library'
	says 2 12x '--pid needs'
	start main a ours datinfo --pid --watch 1
	finish main 2
}
quick=yes add local 'no such process, no DAT, and bad usage' no_answer

other_network() {
	as_user 54321
	stage idle "${own_network[@]}" "${as[@]}"
	asker=("${as[@]}")
	says 3 "$server" 'is in another network namespace'
}
add local 'a user cannot enter another network namespace' other_network

# In a PID namespace, so that it sees only these. Waiting for each silent one would take 80 s.
list() {
	as_user 54321
	run system unshare --pid --fork --kill-child --mount-proc bash -ec '
		scene=$1 datinfo=$2
		begin() { "${@:2}" "$scene" tcp-lo "$1" >>scenes & }
		"$datinfo" --pid >empty
		for _ in {1..20}; do begin agent; done
		begin user
		stopped=$!
		begin send "${@:3}"
		until [ "$(grep -cE "^(server|client) " scenes)" = 44 ]; do sleep 0.1; done 2>/dev/null
		kill -STOP $stopped
		"${@:3}" "$datinfo" --pid --json >own.json
		timeout 60 "$datinfo" --pid --timeout 4' - "$(built_program scene)" "$(built_program datinfo)" \
		"${as[@]}"
	grep -qx 'No process uses DAT.' empty
	[ "$(grep -c 'does not answer$' main.out)" = 20 ]
	expect main.out '^[0-9]+ +54321 +scene +- +- +- +is stopped$'
	expect main.out '^[0-9]+ +54321 +scene +tcp-lo +1 +1 +-$'
	expect_json own.json "(sorted((p['uid'], p['status'], len(p['adapters'])) for p in processes) ==
		[(54321, 'answered', 1), (54321, 'answered', 1), (54321, 'stopped', 0)])"
}
add local 'the list' list
