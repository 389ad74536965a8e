# shellcheck shell=bash disable=SC2154
# The benchmark of `make bench`, as a topic for test/lab/run: one binary on both libraries,
# in turns, within one boot.

rounds=9
crashes=0

# time_close STACK: both ends run on it, and the server must see every connection end.
# The reference sometimes crashes in the close. Such a round is counted and run again.
time_close() {
	server "ours@$1" test/bench/close "$adapter"
	await_text server listening
	client "ours@$1" test/bench/close "$adapter" "$server_address"
	finish client any
	if [[ $1 = ref && $(<client.status) = 139 ]] && ((++crashes <= 2 * rounds)); then
		signal server KILL
		finish server any
		time_close ref
		return
	fi
	finish client
	finish server
	awk '/^closed in/ { print $3 / 1000 }' client.out >>"$1.times"
}

median() { sort -g "$1.times" | sed -n "$((rounds / 2 + 1))p"; }

# summarize STACK LABEL
summarize() {
	note "$(sort -g "$1.times" | awk -v label="$2" -v median="$(median "$1")" '
		NR == 1 { least = $1 }
		END { printf "%-10s %8.1f ms  (median of %d, from %.1f to %.1f)", label, median, NR, least, $1 }')"
}

compare_close() {
	for _ in $(seq "$rounds"); do
		time_close ours
		time_close ref
	done
	summarize ours dapl-ng
	summarize ref reference
	note "$(awk "BEGIN { printf \"%-10s %8.1f\", \"ratio\", $(median ref) / $(median ours) }")"
	((crashes == 0)) || note "rounds run again because the reference crashed: $crashes"
}

limit=1200 add rxe,rxe 'abrupt dat_ia_close with 100 live connections' compare_close
