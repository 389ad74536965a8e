# shellcheck shell=bash disable=SC2154
# TAP for the tests that are scripts. The script sets $work, a scratch folder, and ends with `plan`.

count=0 failed=0

# check TITLE COMMAND...: shows the command's output only on a failure.
check() {
	((++count))
	if "${@:2}" >"$work/log" 2>&1; then
		echo "ok $count - $1"
	else
		echo "not ok $count - $1"
		tail -n 40 "$work/log" | sed 's/^/# /'
		failed=1
		return 1
	fi
}

# unavailable TITLE REASON: skips, or fails in CI.
unavailable() {
	if [ "${CI:-}" = true ]; then
		check "$1: $2" false
	else
		echo "ok $((++count)) - $1 # SKIP $2"
	fi
}

# needs TITLE TOOL...: is false, and reports the test as unavailable, if a tool is missing.
needs() {
	local tool
	for tool in "${@:2}"; do
		command -v "$tool" >/dev/null && continue
		unavailable "$1" "$tool is not installed"
		return 1
	done
}

# same WANTED FOUND: two lists of words, in any order.
same() { diff <(xargs -n 1 <<<"$1" | sort) <(xargs -n 1 <<<"$2" | sort); }

plan() {
	echo "1..$count"
	((failed == 0))
}
