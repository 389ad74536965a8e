# shellcheck shell=bash disable=SC2154,SC2034,SC2016
# How datcluster starts its agents, and loses them: through a launcher, sshd and mpirun.
# shellcheck source=test/lab/sshd.sh
. "$lab/sshd.sh"

# Each case runs a copy of its own, so that it can tell which processes are its agents.
copy_program() {
	program=$work/${1:-bin}/datcluster
	mkdir "${program%/*}"
	cp "$(built_program datcluster)" "$program"
}

agents_are_gone() {
	local process
	for process in /proc/[0-9]*; do
		[ ! "$process/exe" -ef "$program" ] || return 1
	done
}

expect_no_agents() {
	local deadline=$((SECONDS + 5))
	await 'every agent to end' agents_are_gone
}

# expect_only HOST KIND REGEX: the one finding.
expect_only() {
	expect_json found.json "[(f['hosts'], f['kind']) for f in findings] == [(['$1'], '$2')]"
	expect main.out "^$1 +$2 +$3"
}

# ---- Bad input ----

# refuses STATUS REGEX OPTION...
refuses() {
	start main a ours datcluster --launch false "${@:3}"
	finish main "$1"
	expect main.err "$2"
	[ "$(wc -l <main.err)" = 1 ] || fail 'it gave more than one reason'
}

bad_input() {
	local option
	refuses 2 "character 2: this '\[' has no '\]'" --hosts 'n[1-4'
	refuses 2 "character 4: a host's name is empty" --hosts n1,,n2
	refuses 2 'character 8: the host "n2" is named twice' --hosts 'n[1-4],n2'
	refuses 2 "character 4: .* starts with '-'" --hosts n1,-oProxyCommand=x
	refuses 2 'limit of 16384 hosts' --hosts 'n[1-99999999999]'
	printf 'n1\r\n\r\nn1 slots=2\r\n' >twice
	refuses 2 'twice:3: the host "n1" is named twice' --hostfile twice
	cp twice kept
	for option in --json --junit --html; do
		refuses 2 "^datcluster: $option would overwrite the hostfile" -f twice $option ./twice
		cmp twice kept
	done
	refuses 2 'cannot read absent' --hostfile absent
	refuses 2 'larger than the limit' --hostfile /dev/zero
	refuses 2 '\-\-launch is empty' --hosts a,b --launch ' '
	refuses 3 'cannot run the launcher absent: No such file' --hosts a,b --launch absent
}
quick=yes add local 'bad host lists, files and launchers' bad_input

# ---- A launcher ----

# start_launched SCRIPT [OPTION...]: on four hosts. The script has $host, and the command in "$@".
start_launched() {
	cat >launcher <<-END
		host=\$1
		shift
		enter() { ip netns exec "\$host" "\$@"; }
		# Passes on three orders, each of two lines, and then runs its arguments.
		in_mid_run() { sed -u 6q; "\$@"; }
		$1
	END
	start main a system "$lab/cluster" 4 "$program" --launch 'sh launcher' --adapter tcp-eth0 \
		--json found.json "${@:2}"
}

banners() {
	copy_program
	printf '# rack 1\r\nn1 slots=4\r\n\r\nn[2-3]:4\r\nn4' | iconv -t UTF-16 >hosts
	start_launched 'printf "Welcome\r\n{\"reply\":{}}\nNo newline"; echo Beware >&2; enter "$@"' \
		--hostfile hosts
	finish main
	expect main.out '^Healthy: n\[1-4\]'
	forbid main 'Welcome|Beware'
	expect_no_agents
}
add local 'a banner, and a host file from Windows' banners

# loses SCRIPT_FOR_N3 REGEX
loses() {
	copy_program
	start_launched "if [ \$host = n3 ]; then $1; else enter \"\$@\"; fi" --hosts 'n[1-4]' --timeout 3
	finish main 1
	expect_only n3 unreachable "$2"
	expect main.out '^Healthy: n\[1-2,4\]'
	expect_no_agents
}
add local 'a dead host' loses 'echo "No route to host" >&2; exit 255' \
	'sh exited with status 255: No route to host'
add local 'a hung host' loses 'sleep 100' 'no agent answered for 3 s'
add local 'a host that dies in mid-run' loses 'in_mid_run kill -KILL 0 | enter "$@"' \
	'sh was ended by signal 9'
add local 'a host that hangs in mid-run' loses 'in_mid_run kill -STOP 0 | enter "$@"' \
	'the agent was silent for 3 s'

odd_names() {
	local name='a$(>made);<b>&"'\'
	copy_program 'it'\''s "$HOME" `>made`'
	start_launched 'case $host in n?) enter "$@" ;; *) echo "<i>$host" >&2; exit 1 ;; esac' \
		--hosts "n[1-3],$name" --junit found.xml --html found.html
	finish main 1
	expect main.out '^Healthy: n\[1-3\]'
	python3 - "$name" <<-'END'
		import html, json, sys, xml.etree.ElementTree
		finding, = json.load(open("found.json"))["findings"]
		assert finding["hosts"] == [sys.argv[1]] and finding["message"].endswith("<i>" + sys.argv[1])
		cases = xml.etree.ElementTree.parse("found.xml").iter("testcase")
		assert any(sys.argv[1] in case.get("name") for case in cases)
		page = open("found.html").read()
		assert finding["message"] in html.unescape(page) and "<i>a$" not in page
	END
	[ ! -e made ] || fail 'a shell read a name as a command'
}
add local 'odd names and paths stay text' odd_names

# stops SIGNAL: while it waits for an agent that is stopped.
stops() {
	copy_program
	start_launched '[ $host = n3 ] || { enter "$@"; exit; }
		in_mid_run sh -c ": >stuck; kill -STOP 0" | enter "$@"' \
		--hosts 'n[1-4]' --timeout 100 --junit found.xml --html found.html
	await_from main 'to reach mid-run' test -e stuck
	! agents_are_gone || fail 'no agent is running'
	signal main "$1"
	finish main any
	expect_no_agents
}

expect_interrupted() {
	expect_json found.json 'verdict == "interrupted" and len(hosts) == 4 and not findings'
	grep -q '</testsuites>' found.xml
	grep -q '</html>' found.html
}

ctrl_c() {
	stops INT
	finish main 1
	expect_interrupted
}
add local 'Ctrl-C leaves no agent, and writes the results' ctrl_c
add local 'SIGKILL leaves no agent' stops KILL

# ---- sshd ----

# n4 wants a password, and n5 has no sshd.
prepare_sshd() {
	make_sshd_files "SetEnv LD_LIBRARY_PATH=$stacks/ours"
	cat >with-sshd <<-END
		set -e
		sh add-users
		for host in n1 n2 n3 n4; do
			[ \$host = n4 ] && keys=no || keys=yes
			ip netns exec \$host "$sshd" -D -f "$work/sshd_config" -E "$work/\$host.log" \\
				-o PidFile=/run/\$host.pid -o PubkeyAuthentication=\$keys &
			until [ -s /run/\$host.pid ]; do kill -0 \$!; sleep 0.05; done
		done
		PATH=$work/path:\$PATH exec "\$@"
	END
}

# over_ssh HOSTS STATUS
over_ssh() {
	start main a system "$lab/cluster" 5 sh with-sshd "$program" --hosts "$1" --adapter tcp-eth0 \
		--json found.json
	finish main "$2"
	expect main.out '^Healthy: n\[1-3\]'
	expect_no_agents
}

through_sshd() {
	prepare_sshd
	copy_program "$1"
	over_ssh 'n[1-3]' 0
	forbid main 'Authorised|modules'
	grep -q 'Accepted publickey' n3.log
	[ -n "$2" ] || return 0
	over_ssh 'n[1-5]' 1
	expect_json found.json 'len(findings) == 2'
	expect main.out '^n4 +unreachable +ssh exited with status 255: .*Permission denied'
	if grep -q 'Failed \(none\|password\)' n4.log; then fail 'ssh tried a password'; fi
	expect main.out '^n5 +unreachable +ssh exited with status 255: .*Connection refused'
}
add local 'through sshd, and hosts that refuse the login' through_sshd bin refusals
add local 'through sshd, with an odd path' through_sshd 'it'\''s "$HOME"' ''

# ---- mpirun ----

# start_job HOSTS [OPTION...]. Each rank leaves its process's number in a file.
start_job() {
	command -v mpirun.openmpi >/dev/null || unavailable 'Open MPI is not installed'
	grep -q 'define HAVE_PMIX' "$build/config.h" || unavailable 'the build has no PMIx'
	copy_program
	cat >enter <<-'END'
		#!/bin/sh
		host=$1
		shift
		exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
	END
	chmod +x enter
	# Open MPI 4 and 5 have different names for these settings.
	start main a system OMPI_MCA_plm_rsh_{agent="$work/enter",no_tree_spawn=1} \
		PRTE_MCA_plm_ssh_{agent="$work/enter",no_tree_spawn=1} OMPI_MCA_rtc=^hwloc TMPDIR=/run \
		"$lab/cluster" 4 mpirun.openmpi --allow-run-as-root --bind-to none --host "$1" \
		sh -c 'echo $$ >"rank$PMIX_RANK"; exec "$@"' - "$program" --adapter tcp-eth0 \
		--json found.json "${@:2}"
}

passes_under_mpirun() {
	start_job n1,n2,n3,n4
	finish main
	expect main.out '^Healthy: n\[1-4\]'
	[ "$(grep -c '^6 pairs in 3 rounds' main.out)" = 1 ] || fail 'not just one rank printed'
	expect_json found.json 'len({host["address"] for host in hosts}) == 4'
	expect_no_agents
}
add local 'under mpirun' passes_under_mpirun

shares_hosts() {
	start_job n1:2,n2
	finish main
	expect_json found.json '[host["name"] for host in hosts] == ["n1/rank0", "n1/rank1", "n2"]'
}
add local 'under mpirun, with two ranks on a host' shares_hosts

# stop_agent RANK: fails until the rank has one, and its guard has another name.
stop_agent() {
	[ -s "rank$1" ] && pgrep --parent "$(<"rank$1")" --exact dat-guard >/dev/null &&
		pkill -STOP --parent "$(<"rank$1")" --exact datcluster
}

hangs_under_mpirun() {
	start_job n1,n2,n3,n4 --timeout 3
	await_from main 'to start an agent' stop_agent 2
	finish main 1
	expect_only n3 unreachable '(no agent answered|the agent was silent) for 3 s'
	expect_no_agents
}
add local 'under mpirun, a hung agent is a finding' hangs_under_mpirun

# Rank 0 opens its files once every rank has joined.
rank_hangs() {
	start_job n1,n2,n3,n4 --timeout 1
	await_from main 'to join its ranks' test -e found.json
	kill -STOP "$(<rank2)"
	finish main 1
	expect main.err 'a rank was silent for 6 s'
	expect_no_agents
}
add local 'under mpirun, a hung rank ends the job' rank_hangs

ctrl_c_on_mpirun() {
	start_job n1,n2,n3,n4 --timeout 100 --junit found.xml --html found.html
	await_from main 'to start an agent' stop_agent 2
	await_from main 'to join its ranks' test -e found.html
	# A terminal's Ctrl-C reaches mpirun alone, since its children have groups of their own.
	kill -INT "$(<main.pid)"
	finish main '[1-9][0-9]*'
	expect_interrupted
	expect_no_agents
}
add local 'Ctrl-C on mpirun writes the results' ctrl_c_on_mpirun

bad_usage_under_mpirun() {
	start_job n1,n2,n3 --rounds 0
	finish main 2
	[ "$(grep -c '^datcluster: --rounds' main.err)" = 1 ] || fail 'not just one rank printed'
}
add local 'under mpirun, bad usage is said once' bad_usage_under_mpirun
