# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the source tree.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
cores=$(nproc)

say() { printf '== %s\n' "$*"; }

# The lab boots Debian's own x86-64 kernel.
can_have_lab() { grep -qsx 'ID=debian' /etc/os-release && [ "$(uname -m)" = x86_64 ]; }

# packages_of GROUP...
packages_of() {
	local group
	for group in "$@"; do
		[ "$group" != lab ] || can_have_lab || continue
		awk -v group="$group" '$1 == group { for (i = 2; i <= NF; i++) print $i }' scripts/packages
	done | sort -u
}

# install_packages GROUP...: where it cannot install, it names the packages and carries on,
# since they may be there under other names.
install_packages() {
	local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	if ! command -v apt-get >/dev/null; then
		say "This needs your system's equivalents of these Debian packages:" "$(packages_of "$@" | xargs)"
		return
	fi
	for package in $(packages_of "$@"); do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	say "Installing ${missing[*]}"
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	"${apt[@]}" update || true
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
		say "That failed. As root, run: apt-get install ${missing[*]}"
}

# quietly COMMAND...: shows the output only on a failure.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

# configure_in FOLDER [OPTION...]: after the first time, make keeps the build files current.
configure_in() {
	say "Building in $1"
	[[ -x configure && -f Makefile.in ]] || quietly autoreconf -i || return
	mkdir -p "$1"
	[ -f "$1/Makefile" ] || (cd "$1" && quietly ../configure --prefix="$PWD/install" "${@:2}")
}

make_in() { make -s --no-print-directory -C "$1" -j "$cores" "${@:2}"; }

# run_in_turn FOLDER SCRIPT...: each builds the tree its own way, in a scratch folder, and prints TAP.
run_in_turn() {
	local script scratch status=0
	for script in "${@:2}"; do
		say "Running $script"
		scratch=$PWD/$1/builds/${script##*/}
		rm -rf "$scratch" && mkdir -p "$scratch"
		"$script" "$scratch" "$PWD/$1" 2>&1 || status=1
	done
	return "$status"
}

# run_builds FOLDER: runs the scripts in test/release/builds. The sanitizers' runs often leave a core
# idle and do not touch the main build, so they go beside the others.
run_builds() {
	local script job status=0 sanitizers=() others=()
	for script in test/release/builds/*; do
		[ -x "$script" ] || continue
		if [[ $script == *san ]]; then sanitizers+=("$script"); else others+=("$script"); fi
	done
	run_in_turn "$1" "${others[@]}" >"$1/builds.tap" &
	job=$!
	run_in_turn "$1" "${sanitizers[@]}" || status=1
	wait "$job" || status=1
	cat "$1/builds.tap"
	return "$status"
}

# interop_in FOLDER: prints TAP. Where there can be no emulated hosts, it runs the cases that need none.
interop_in() {
	local status=0 only=.
	can_have_lab || [ "${CI:-}" = true ] || only='^tcp/(lo|veth)'
	scripts/interop --full --only "$only" --build "$1" >"$1/interop.txt" 2>&1 || status=$?
	cat "$1/lab-logs/interop-logs/results.tap"
	if [[ $status = 3 && ${CI:-} != true ]]; then
		echo "ok - scripts/interop # SKIP $(tail -n 1 "$1/interop.txt")"
	elif ((status)) && ! grep -q '^FAIL' "$1/interop.txt"; then
		echo "not ok - scripts/interop: $(tail -n 1 "$1/interop.txt")"
	fi
}

# test_in FOLDER [CONFIGURE_OPTION...]: builds, runs every test, and ends with the totals.
test_in() {
	local results=$1/results.txt status=0 interop
	if ! configure_in "$@" || ! quietly make_in "$1" test-programs; then
		printf 'The build failed.\n0 passed, 1 failed\n'
		return 1
	fi
	say "Running make check"
	rm -rf "$1/lab-logs"
	find "$1" \( -name '*.trs' -o -name '*.gcda' \) -delete
	make_in "$1" check >"$1/check.txt" 2>&1 || status=1
	grep -v '^PASS: ' "$1/check.txt"
	((status == 0)) || grep -svE '^(ok |PASS: |$)' "$1/test-suite.log"
	say "Running the other cases, and scripts/interop beside them"
	interop_in "$1" >"$1/interop.tap" &
	interop=$!
	test/lab/run -b "$1" -Q -j $((cores < 4 ? cores : 4)) | tee "$1/cases.tap"
	((PIPESTATUS[0] == 0)) || status=1
	wait "$interop"
	tee -a "$1/cases.tap" <"$1/interop.tap"
	sed -n '/^$/,$p' "$1/interop.txt"
	[ -z "${with_builds:-}" ] || run_builds "$1" | tee -a "$1/cases.tap" || status=1
	{
		# A program's exit status is a failure of its own only if none of its tests failed.
		find "$1" -name '*.trs' -exec awk '$1 == ":test-result:" {
			if ($2 == "FAIL") failed[FILENAME] = 1
			if ($2 != "ERROR" || !failed[FILENAME]) print $2 }' {} +
		sed -nE 's/^ok .*# SKIP.*/SKIP/p; s/^ok .*/PASS/p; s/^not ok .*/FAIL/p' "$1/cases.tap"
	} >"$results"
	grep -hE '^(FAIL|ERROR): |^not ok ' "$1/check.txt" "$1/cases.tap"
	# A run that broke off has failed, even if no single test did.
	awk -v broken="$status" -v retries="$(grep -c '^# retry: ' "$1/cases.tap")" '
		$1 == "PASS" { passed++; next }
		$1 == "SKIP" { skipped++; next }
		{ failed++ }
		END {
			if (!failed) failed = broken
			printf "%d passed, %d failed, %d skipped, %d retried\n", passed, failed, skipped, retries
			exit failed > 0
		}' "$results"
}
