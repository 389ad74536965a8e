# shellcheck shell=bash disable=SC2154,SC2034
# Steps that the cases of dapltest's matrix share. They need those of dapltest.sh.

reports=(--json result.json --junit result.xml)

# expect_junit FAILURES ERRORS: result.xml parses, adds up, and agrees with result.json.
expect_junit() {
	python3 - "$@" <<-'PYTHON'
		import json, sys
		from xml.etree import ElementTree
		suite = ElementTree.parse("result.xml").find("testsuite")
		cases = json.load(open("result.json", encoding="utf-8"))["cases"]
		for count, tag in ("tests", "."), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
		    assert int(suite.get(count)) == len(suite.findall("testcase/" + tag)), count
		assert [suite.get("failures"), suite.get("errors")] == sys.argv[1:], suite.attrib
		tags = {"passed": [], "failed": ["failure"], "skipped": ["skipped"], "not_run": ["skipped"]}
		assert [(case["name"], tags[case["verdict"]]) for case in cases] == [
		    (case.get("name"), [child.tag for child in case])
		    for case in suite.findall("testcase") if case.get("name") != "run"]
	PYTHON
}

# passes SERVER_SIDE CLIENT_SIDE AT_LEAST SKIP_REGEX [OPTION...]: no skip has another reason.
passes() {
	serve "$1" --timeout 60
	ask client "$2" M --timeout 60 "${reports[@]}" "${@:5}"
	finish client
	dismiss "$2"
	forbid server '^dapltest: '
	expect_json result.json "sum(case['verdict'] == 'passed' for case in cases) >= $3" \
		"all(__import__('re').search('$4', case['message'])
			for case in cases if case['verdict'] != 'passed')"
	expect_junit 0 0
	note "$(tail -n 1 client.out)"
}

# Emulated hosts are slow, so the later pairings run a cross-section of the plan.
fewer=(--filter '/(poll|cno)/.*ep3/own|/(wait|descriptor|memory)/.*ep3/shared|/data48')
no_datagrams='^(client|server): [^ ]+ does not offer UD endpoints'

# scm sends a request with two bytes in a form of its own.
passes_short_data() {
	put b plan.json '{ "version": 1, "connections": { "outcome": ["accept", "reject"],
		"end": "graceful", "private_data": [1, 2, 3] } }'
	passes "$1" "$2" 6 none --plan plan.json
}
