# shellcheck shell=bash disable=SC2154
# Mixed traffic and reconnects leave memory, descriptors and threads flat. SOAK=1 takes 30 minutes.

stays_flat() {
	run ours soak -P "$adapter" --timeout 100 "$@"
	expect main '^PASSED'
	grep -E 'begun|peaked|used' main.out | while read -r line; do note "$line"; done
}

if [ -n "${SOAK:-}" ]; then
	limit=2400 add local 'for 30 minutes' stays_flat --seconds 1800
	limit=900 add rxe 'for 5 minutes' stays_flat --seconds 300 --cpu 100 -c 12 -b 16384
else
	add_on_both_paths 'for 5 seconds' stays_flat --seconds 5 --cpu 100 -b 65536
fi

notices_a_leak() {
	start main a ours soak -P "$adapter" --timeout 100 --seconds 2 --cpu 100 -b 64 --leak 65536
	finish main 1
	expect main "the client's heap grew by"
}
add local 'a planted leak is noticed' notices_a_leak
