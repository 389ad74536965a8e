# shellcheck shell=bash disable=SC2154,SC2034
# For the scripts that use install.sh and have lab cases of their own.

# run_topic FILE: runs the lab cases of that file in this folder, and numbers them as our own tests.
# The runner gets a view of the main build, so that its logs do not replace those of the main cases.
run_topic() {
	local entry
	mkdir -p "$scratch/main"
	for entry in "$main"/{.libs,config.status,datperf,d*test*}; do ln -sfn "$entry" "$scratch/main/"; done
	"$top/test/lab/run" -b "$scratch/main" -t "$top/test/release/builds/$1" \
		>"$work/cases" || failed=1
	while IFS= read -r entry; do
		[[ ! $entry =~ ^(not )?ok\ [0-9]+(.*) ]] || entry="${BASH_REMATCH[1]}ok $((++count))${BASH_REMATCH[2]}"
		[[ $entry == 1..* ]] || echo "$entry"
	done <"$work/cases"
}
