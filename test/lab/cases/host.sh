# shellcheck shell=bash disable=SC2154
# The library as a guest in a process: threads, forks, signals, cancellation and reloading.
# SOAK=1 runs all of it on both fabrics with each of scm and ucm.

host_suite() {
	if [ "$place" = local ]; then
		start suite a ours hosttest "$adapter"
	else
		start suite a ours "LD_PRELOAD=$(device_driver)" hosttest --timeout-scale 2 "$@" "$adapter"
	fi
	tap suite
}
limit=600 add_on_both_paths 'the host process' host_suite
limit=600 add rxe 'the host process' host_suite

reloads() { run ours "$@" reload "$adapter"; }
add 'local rxe' 'dlclose and reload' reloads
add local 'dlclose and reload, with shared memory off' reloads DAPL_TCP_SHM=0

if [ -n "${SOAK:-}" ]; then
	for kind in {scm,ucm}{,' infiniband'}; do
		limit=600 add rxe "the host process, on $kind" with_handshake "$kind" host_suite
		add rxe "dlclose and reload, on $kind" with_handshake "$kind" reloads
	done
else
	for kind in scm 'ucm infiniband'; do
		limit=600 add rxe "forks, on $kind" with_handshake "$kind" host_suite --filter fork
		add rxe "dlclose and reload, on $kind" with_handshake "$kind" reloads
	done
fi
