# shellcheck shell=bash disable=SC2154
# The verbs transport without the core, on one host that connects to itself.

transport_suite() {
	start suite a ours "CK_INCLUDE_TAGS=any $place" test/unit/verbs/transport
	tap suite
}
limit=600 add 'rxe siw' 'the transport alone' transport_suite
