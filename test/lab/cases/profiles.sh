# shellcheck shell=bash disable=SC2154
# The verbs provider under the rules of real adapters' drivers: see test/lab/device.
# SOAK=1 runs all of dattest under each profile.

# The parts of dattest that a driver's rules bear on.
topics=(small flush limit transfer srq rmr fault/local fault/remote 'fault/receive_into_memory_freed*'
	ia/features_are_reported 'ep/default*' 'ep/modify*')

dtest_as() {
	as_device "$1"
	run ours "${as_device[@]}" dtest --self -P "$adapter" -b 4096 -B 20
	expect main 'DAPL Test Complete\. PASSED'
	run ours "${as_device[@]}" dapltest -T M --self -D "$adapter" --timeout 60 --filter /13x
	expect main.out '^4 passed, 0 failed'
}

# suite_as PROFILE [TOPIC...]
suite_as() {
	local profile=$1
	shift
	as_device "$profile"
	start suite a ours "${as_device[@]}" DAPL_DBG_TYPE=3 dattest --timeout-scale 2 \
		"${@/#/--filter=}" "$adapter"
	tap suite
	forbid suite.err 'did not flush'
	[[ $profile != mlx? ]] || skips_only suite '.*no datagram endpoints'
}

# A peer of another make may mark its sends as solicited.
takes_solicited_sends() {
	as_device cxgb4
	start suite a ours "${as_device[@]}" AS_SOLICITED=1 dattest --timeout-scale 2 \
		-f transfer/messages_match_receives_in_order -f small "$adapter"
	tap suite
}
add siw 'as cxgb4: solicited sends arrive' takes_solicited_sends

for where in rxe siw; do
	for profile in $(device_profiles $where); do
		add $where "as $profile: dtest and the matrix" dtest_as "$profile"
		if [ -n "${SOAK:-}" ]; then
			limit=1500 add $where "as $profile: all of dattest" suite_as "$profile"
		else
			limit=900 add $where "as $profile: dattest" suite_as "$profile" "${topics[@]}"
		fi
	done
done
