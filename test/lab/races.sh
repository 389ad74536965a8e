# shellcheck shell=bash disable=SC2154
# The races outside this project that earn a case another attempt. docs/testing.md has their causes.
# Part of test/lab/run, which sets $place and the $work folder of the attempt that failed.

races=(siw_leaves_input_unread siw_refuses_reply siw_loses_reject siw_fails_last_send
	reference_listens_late)

# Each race is a function that knows its signature. $failure is the text of one failure.

failure_says() { grep -aqE -e "$1" <<<"$failure"; }
logs_say() { grep -aqsE -e "$1" "$work"/*.{out,err}; }

siw_leaves_input_unread() {
	[ -s "$work/watch-siw.out" ] && failure_says 'timed out|gave up waiting|timeout expired'
}

siw_refuses_reply() {
	logs_say 'siw refused the reply|CONN_ERR event=0x6 status=-22' &&
		failure_says 'NON_PEER_REJECTED|UNREACHABLE'
}

siw_loses_reject() {
	[[ $place == *siw* ]] || return
	failure_says 'NON_PEER_REJECTED\)?, (but we expected |not DAT_CONNECTION_EVENT_)PEER_REJECTED' ||
		failure_says 'a_reject_arrives_whole.*ep->ending == ending'
}

# The suites give DAT_DTO_ERR_LOCAL_EP as a number. A program that does not look at its last sends,
# such as dtestsrq, sees only the broken connection.
siw_fails_last_send() {
	[[ $place == *siw* ]] && logs_say 'local work queue catastrophic error' || return
	failure_says '\(LOCAL_EP\)|operation [0-9]+ ended with status 3, not 0' ||
		failure_says 'waiting for a disconnect: .*\(BROKEN\)'
}

# Our own clients try again, so this needs the reference's program at both ends.
reference_listens_late() {
	failure_says '^server on a: ref@.* dtestx? ' && failure_says '^client on b: ref@.* dtestx? ' &&
		grep -aqs 'cannot connect to .*: nothing listens' "$work/client.err"
}

# A crash may be our fault, unless the reference's program crashed on the reference's libraries.
# The suites and the matrix outlive the crash of a child, and report it.
we_crashed() {
	local file name
	for file in "$work"/*.status; do
		name=$(basename "$file" .status)
		grep -qsxE '13[2-69]|159' "$file" || continue
		grep -qE "^$name on [ab]: ref@ref " "$work/case.log" || return 0
	done
	logs_say 'Received signal|wait status 0x8?[4-8b]\b|the process ended with: |Sanitizer'
}

# name_race TEXT
name_race() {
	local race failure=$1
	for race in "${races[@]}"; do
		! "$race" || { echo "$race" && return; }
	done
	return 1
}

# Prints a line for each failed result of a suite, with the comments that follow it.
failed_results() {
	[ ! -f "$work/results" ] || awk '
		/^(not )?ok/ { if (text) print text; text = /^not/ ? $0 : ""; next }
		text { text = text " " $0 }
		END { if (text) print text }' "$work/results"
}

# known_races STATUS: names the races that explain a failed attempt, and fails unless they
# explain all of it.
known_races() {
	local result results
	! we_crashed || return 1
	mapfile -t results < <(failed_results)
	(($1 == 0)) || results+=("$(cat "$work/case.log" "$work"/*.{out,err} 2>/dev/null | tr -d '\0')")
	((${#results[@]})) || return 1
	for result in "${results[@]}"; do
		name_race "$result" || return 1
	done
}
