# shellcheck shell=bash disable=SC2154
# The library as a guest in a process: threads, forks, signals, cancellation and reloading.

host_suite() {
	if [ "$place" = local ]; then
		start suite a ours hosttest "$adapter"
	else
		start suite a ours "LD_PRELOAD=$(device_driver)" hosttest --timeout-scale 2 "$adapter"
	fi
	tap suite
}
limit=600 add 'local rxe' 'the host process' host_suite

reloads() { run ours reload "$adapter"; }
add 'local rxe' 'dlclose and reload' reloads
