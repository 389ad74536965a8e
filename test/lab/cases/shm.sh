# shellcheck shell=bash disable=SC2154
# The TCP provider's path through shared memory.

shm_suite() {
	start suite a ours shmtest "$adapter"
	tap suite
}
quick=yes limit=300 add local 'between processes' shm_suite
