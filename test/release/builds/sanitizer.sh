# shellcheck shell=bash
# What asan and tsan share. They set $name, $flags, $verbs and $left_out, and call run_sanitized.
# shellcheck disable=SC2154,SC2034

# shellcheck source=test/release/builds/findings.sh
. test/release/builds/findings.sh

top=$PWD
scratch=$1
failed=0

result() {
	if (($1 == 0)); then
		echo "ok - $name: $2"
	else
		echo "not ok - $name: $2"
		failed=1
	fi
}

comment() { sed 's/^/# /'; }

# Older sanitizers cannot cope with all the random addresses of newer kernels.
launch() {
	local fixed=(setarch "$(uname -m)" -R)
	"${fixed[@]}" true 2>/dev/null || fixed=()
	DAT_OVERRIDE='' LD_LIBRARY_PATH=$scratch/.libs timeout 900 "${fixed[@]}" "$@"
}

# check TITLE PROGRAM [ARGUMENT...]
check() {
	local status
	rm -rf "$scratch/reports" && mkdir "$scratch/reports"
	launch "${@:2}" >"$scratch/output" 2>"$scratch/errors"
	status=$?
	findings "$scratch/reports" "$scratch/errors" >"$scratch/found"
	[ ! -s "$scratch/found" ] || status=1
	result "$status" "$1"
	tail -n 1 "$scratch/output" | grep -E '[0-9]+ passed' | sed 's/^# //' | comment
	((status == 0)) || {
		grep -A1 '^not ok' "$scratch/output" || tail -n 20 "$scratch/output" "$scratch/errors"
		head -n 150 "$scratch/found"
	} | comment
}

# catches FAULT REGEX: the fault, made in a forked child whose status is ignored, fails a check.
catches() {
	local said
	said=$(check "$1" test/system/host/.libs/planted "$1")
	[[ $said == 'not ok'* ]] && grep -qE "$2" <<<"$said"
	result $? "a planted $1 is reported"
}

can_sanitize() {
	# shellcheck disable=SC2086
	gcc $flags -x c -o "$scratch/probe" - <<<'int main(void) { return 0; }' && launch "$scratch/probe"
}

build() {
	cd "$scratch" || return
	[ -f Makefile ] || "$top/configure" "$verbs" --enable-assertions --disable-dependency-tracking \
		CC="${SANITIZER_CC:-gcc}" CFLAGS="-Og -g1 -fno-omit-frame-pointer $flags" || return
	make -j "$(nproc)" libdapltcp.la dattest dapltest test/system/host/{hosttest,planted,reload} "$@"
}

# check_on_path shm|tcp TITLE PROGRAM [ARGUMENT...]
check_on_path() {
	local shares=1 trace=$scratch/path.trace
	[ "$1" = shm ] || shares=0
	: >"$trace"
	DAPL_TCP_SHM=$shares DAPL_TRACE=$trace check "$2, over $1" "${@:3}"
	"$top/test/tools/took-path" "$1" "$trace" | comment
	result $? "$2 took $1"
}

# run_sanitized [MAKE_TARGET...]: ends in the scratch folder.
run_sanitized() {
	local cases path
	if ! can_sanitize >"$scratch/build.log" 2>&1; then
		comment <"$scratch/build.log"
		[ "${CI:-}" = true ] || { echo "ok - $name # SKIP gcc cannot run $flags here" && exit 0; }
		result 1 "gcc can run $flags"
		exit 1
	fi
	if ! build "$@" >"$scratch/build.log" 2>&1; then
		tail -n 30 "$scratch/build.log" | comment
		result 1 'the build'
		exit 1
	fi
	mapfile -t cases < <(launch test/system/host/.libs/hosttest --list | grep -vE "$left_out")
	for path in shm tcp; do
		check_on_path $path 'the conformance suite' .libs/dattest --timeout-scale 2 tcp-lo
		check_on_path $path 'the matrix' .libs/dapltest -T M --self --timeout 60
		check_on_path $path 'the host process' test/system/host/.libs/hosttest --timeout-scale 2 \
			"${cases[@]/#/--filter=}" tcp-lo
	done
	check 'dlclose and reload' test/system/host/reload tcp-lo
	DAPL_TCP_SHM=0 check 'dlclose and reload, with shared memory off' test/system/host/reload tcp-lo
}
