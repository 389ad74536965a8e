# shellcheck shell=bash disable=SC2154
# Failing calls, limits and the loss of a device, on one host that connects to itself.
# SOAK=1 fails each call on siw too.

# faults [VARIABLE=VALUE...] -- FILTER...: see device_driver for the preloading.
faults() {
	# A cached stack may keep its dead thread's thread-local storage, which would count as a leak.
	local environment=(GLIBC_TUNABLES=glibc.pthread.stack_cache_size=0 DAPL_DBG_TYPE=3)
	local drivers=(/usr/lib/*/libibverbs/"lib$place"-rdmav*.so)
	while [ "$1" != -- ]; do
		environment+=("$1")
		shift
	done
	shift
	[ "$place" = local ] || environment+=("LD_PRELOAD=${drivers[0]}")
	start suite a ours "${environment[@]}" test/system/faults/faults --timeout-scale 8 \
		"${@/#/--filter=}" "$adapter"
}

# The sweep must have reached each of these, or it is not testing what it should.
expect_failed() {
	local function
	for function in calloc eventfd epoll_ctl pthread_create "$@"; do
		expect suite.err "^call [0-9]+ failed: $function"
	done
	note "$(grep -c '^call' suite.err) calls failed in turn"
}

sweep_tcp() {
	faults "$@" -- sweep
	tap suite
	expect_failed socket bind listen connect accept4 'sendmsg or recvmsg'
}

sweep_shm() {
	local function
	sweep_tcp DAPL_TCP_SHM=1
	for function in memfd_create ftruncate 'sendmsg$' 'recvmsg$'; do
		expect suite.err "^call [0-9]+ failed: $function"
	done
}
limit=600 add local 'each call fails in turn, over shm' sweep_shm

sweep_with_conf() {
	sweep_tcp DAPL_TCP_SHM=0 "DAT_OVERRIDE=$stacks/tcp.conf"
	forbid suite.err 'failed: sendmsg$'
}
limit=600 add local 'each call fails in turn, over tcp and with a dat.conf' sweep_with_conf

sweep_verbs() {
	faults -- sweep/each_call_fails_in_turn
	tap suite
	expect_failed ibv_{open_device,create_cq,create_qp,modify_qp,reg_mr,post_recv,destroy_qp} \
		rdma_{create_id,listen,resolve_route,connect,accept,reject,disconnect}
}
limit=600 add "rxe${SOAK:+ siw}" 'each call fails in turn' sweep_verbs

# sweep_handshake HANDSHAKE FUNCTION...
sweep_handshake() {
	use_handshake "$1"
	faults DAPL_UCM_{QP_SIZE=8,REP_TIME=100,RTU_TIME=100,DREP_TIME=50} -- sweep/each_call_fails_in_turn
	tap suite
	expect_failed ibv_{open_device,create_qp,modify_qp,query_gid} "${@:2}"
}
limit=900 add rxe 'scm: each call fails in turn' sweep_handshake scm socket connect accept4 send recv
limit=900 add rxe 'ucm: each call fails in turn' sweep_handshake ucm ibv_{create_ah,post_send}

# The deletion ends only once no process has the device open.
restore_device() {
	has_ended suite || signal suite KILL
	finish remover any
	run system sh -c "rdma link add ${place}0 type $place netdev ib0"
}

device_is_removed() {
	faults -- removal/everything_ends_and_the_adapter_closes
	await_text suite '^ready for the removal'
	start remover a system rdma link delete "${place}0"
	trap 'deadline=$((SECONDS + 60)); restore_device' EXIT
	tap suite
	finish remover
	expect suite.err 'has failed: the device was removed'
}
limit=300 add 'rxe siw' 'the device is removed' device_is_removed

# This comes after the removal, and so shows that the device is back.
limits_verbs() {
	faults -- limits memory posts removal/a_dead_completion_channel_makes_nobody_spin
	tap suite
	expect suite.err 'cannot register 524288 bytes: .*\(ulimit -l\) is 262144 bytes$'
}
limit=300 add 'rxe siw' 'limits of the process' limits_verbs

# Each of the three failed adapters logs its cause once.
completion_queues() {
	local cause='has failed: the device could not read a completion queue$' count
	faults -- cq
	tap suite
	count=$(grep -c "$cause" suite.err) || true
	((count == 3)) || fail "the cause of a failed poll was logged $count times, not 3"
}
limit=300 add 'rxe siw' 'completion queues fail' completion_queues

limits_tcp() {
	faults -- limits memory
	tap suite
}
limit=300 add_on_both_paths 'limits of the process' limits_tcp
