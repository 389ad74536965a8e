# shellcheck shell=bash disable=SC2154,SC2016
# The files that users write: each works up to its limits, is refused past them, and is never
# overwritten. The caps are on memory and on CPU time, which a busy machine does not use up.
# shellcheck source=test/lab/dapltest.sh
. "$lab/dapltest.sh"

# capped STATUS REGEX SOURCE TOOL [ARGUMENT...]: SOURCE is a shell command that feeds its stdin.
capped() {
	start main a system "DAT_OVERRIDE=${override:-}" \
		bash -c "{ $3; } 2>/dev/null"' | prlimit --as="$0" --cpu=60 "$@"' \
		$((128 << 20)) "$(built_program "$4")" "${@:5}"
	finish main "$1"
	expect main "$2"
}

# repeat COUNT TEXT
repeat() { awk -v count="$1" -v text="$2" 'BEGIN { while (count-- > 0) printf "%s", text }'; }

# pad FILE SIZE: with spaces.
pad() {
	local size
	size=$(wc -c <"$1")
	head -c $(($2 - size)) /dev/zero | tr '\0' ' ' >>"$1"
}

endless_line='tr "\0" x </dev/zero'

conf_limits() {
	local override=/dev/stdin source entry='u2.0 threadsafe default libdapltcp.so.2 dapl.2.0 "lo 0"'
	printf 'mine %s\n#' "$entry" >full
	pad full $((16 << 20))
	capped 0 '^mine ' 'cat full' datinfo
	for source in 'cat full; echo' 'cat /dev/zero' "$endless_line" "yes ''" "yes 'mine $entry'"; do
		capped '0|1' ': larger than the limit of 16 MiB' "$source" datinfo
		forbid main.out '^mine '
	done
	capped 0 ': 999900 more lines skipped' "yes x | head -n 1000000; head -n 1 full" datinfo
	expect main.out '^mine '
	truncate -s 1T full
	override=full capped '0|1' 'full: larger than the limit of 16 MiB' : datinfo
	rm full
}
add local 'the limits of dat.conf' conf_limits

# plan STATUS REGEX SOURCE
plan() { capped "$@" dapltest -T M --list --plan /dev/stdin; }

plan_limits() {
	local source
	printf '{ "version": 1, "connections": { "outcome": "reject" } }' >full
	pad full $((1 << 20))
	plan 0 '^reject/data0$' 'cat full'
	for source in 'cat full; echo' 'cat /dev/zero' "$endless_line" "yes ''"; do
		plan 2 'larger than the limit of 1 MiB' "$source"
	done
	seq -f '{"operation":"send","size":%.0f}' 2000 | paste -sd , >blocks
	plan 0 '^send/memory/2000x1/ep1/shared$' 'echo "{\"version\":1,\"transfers\":[$(<blocks)]}"'
	[ "$(wc -l <main.out)" = 20000 ]
	plan 2 'past the limit of 20000 cases' \
		'echo "{\"version\":1,\"transfers\":[$(<blocks)],\"connections\":{}}"'
	repeat 1000000 '[' >deep
	plan 2 ':1:33: nesting too deep' 'cat deep'
	echo "{\"version\":1,\"transfers\":[$(repeat 340000 '{},'){}]}" >objects
	plan 2 ':1:120024: this is past the limit of 40000 objects' 'cat objects'
	truncate -s 1T full
	capped 2 'full is larger than the limit of 1 MiB' : dapltest -T M --list --plan full
	rm full
}
add local 'the limits of a plan' plan_limits

# script STATUS REGEX SOURCE
script() { capped "$@" dapltest -f /dev/stdin; }

script_limits() {
	local source
	{ echo '-T M --list' && repeat 524280 $'\xc2\xa0'; } >full
	pad full $((1 << 20))
	script 0 '^reject/data0$' 'cat full'
	for source in 'cat full; echo' 'cat /dev/zero' "$endless_line" 'yes -- -d'; do
		script 2 'larger than the limit of 1 MiB' "$source"
	done
	script 0 '^reject/data0$' 'echo -T M --list; yes -- -d | head -n 2044'
	script 2 'at most 2048 words' 'echo -T M --list; yes -- -d | head -n 2045'
	script 2 'at most 100 operations' 'echo -T T --self; yes client SR | head -n 101'
	echo '-T S -f itself' >itself
	capped 2 'may be given only once' : dapltest -f itself
}
add local 'the limits of a script' script_limits

# trace STATUS REGEX SOURCE
trace() { capped "$@" datinfo --trace --quiet -; }

trace_limits() {
	cp "$source_tree/test/system/datinfo/version-1.trace" good
	head -n 1 good | tr -d '\n' >line
	pad line 8192
	trace 0 '^Records: 11\.' 'cat line; echo; tail -n +2 good'
	trace 1 ':1: bad record: longer than the limit of 8192 bytes' 'cat line; echo " "'
	trace 1 ':1: bad record: longer than the limit of 8192 bytes' "$endless_line"
	trace 1 ':1: bad record: it holds a NUL byte' 'cat /dev/zero'
	trace 1 ':101: 100 bad records so far' 'yes x'
	trace 1 ':1: bad record: .*nesting too deep' 'yes [ | head -n 8000 | tr -d "\n"'
	trace 0 '^Records: 11\.' "yes '' | head -n 4999989; cat good"
	trace 1 ':5000001: past the limit of 5000000 lines' "yes ''"
	trace 1 ':262145: past the limit of 2 GiB' 'yes "$(printf %8191s "")"'
	truncate -s $(((2 << 30) - 100)) huge
	capped 1 'huge:1: this file goes past the limit of 2 GiB' : datinfo --trace --quiet good huge
	expect main.out '^Records: 11\.'
	rm huge
	trace 3 '^datinfo: out of memory' 'yes "$(sed "s/\"detail\":null/\"detail\":\"$(printf %07000d 0)\"/; q" good)"'
}
limit=400 add local 'the limits of a trace' trace_limits

reads_numbers_with_fractions() {
	sed -E 's/:([0-9]+)([,}])/:\1.0\2/g' "$source_tree/test/system/datinfo/version-1.trace" >points
	run ours datinfo --trace "$source_tree/test/system/datinfo/version-1.trace"
	cp main.out expected
	run ours datinfo --trace points
	diff expected main.out
	trace 1 ':1: bad record: "record" is 1.5, not a whole' 'sed "1s/\"record\":1.0/\"record\":1.5/" points'
}
add local 'a trace whose numbers end in .0' reads_numbers_with_fractions

# spares KIND ARGUMENT...: it is bad usage, and no input has changed.
spares() {
	start main a ours dapltest "${@:2}"
	finish main 2
	expect main.err "^dapltest: --(json|junit) .* would overwrite the $1"
	cksum plan script own | diff sums -
}

keeps_inputs() {
	echo '{ "version": 1, "connections": { "outcome": "reject" } }' >plan
	echo '-T M --list --plan plan' >script
	echo '-T M --list --json own' >own
	cksum plan script own >sums
	ln -s plan symbolic
	ln plan hard
	spares plan -T M --list --plan plan --json plan
	spares plan -T M --list --json=symbolic --plan=./plan
	spares plan -T M --list --plan plan --junit hard
	spares plan -T M --json plan mistake --plan plan
	spares plan --plan plan --json plan
	spares plan -f script --json plan
	spares script -f script --json script
	spares script -f script --junit script
	spares script -T M -f script --json script
	spares script -f own
	ends 2 'would overwrite the plan' -T M --list --plan plan --junit plan
	run ours dapltest -f script --json result.json --junit result.xml
	expect main.out '^reject/data0$'
}
add local 'a report never overwrites a plan or a script' keeps_inputs
