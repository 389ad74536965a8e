# shellcheck shell=bash disable=SC2154
# libdat2 with real providers, ours and the reference's.

# registry_entry NAME LIBRARY INSTANCE_DATA
registry_entry() { echo "$1 u2.0 nonthreadsafe default $2 dapl.2.0 \"$3\" \"\"" >>"$work/dat.conf"; }

registry_needs_no_system_file() {
	[[ ! -e /etc/dat.conf && ! -e /etc/rdma/dat.conf ]] || skip 'this machine has a dat.conf'
}

# With no such device the provider can only refuse, but to do that it has to load and register.
# It is not beside libdat2, so only the loader can find it.
registry_reaches_the_reference() {
	registry_entry scm libdaploscm.so.2 'none_0 1'
	[ -n "$reference" ] || unavailable 'no reference'
	mkdir alone
	cp "$stacks/ours/libdat2.so.2" alone
	run ours LD_LIBRARY_PATH="$work/alone:$stacks/ref" DAT_OVERRIDE="$work/dat.conf" \
		registry_probe scm
	expect main.out 'open_hca'
	expect main.out '^scm: refused with 0x40000$'
	expect main.err 'has no RDMA device named none_0'
}
add local "the reference's provider loads under RTLD_LOCAL" registry_reaches_the_reference

# registry_runs_the_reference LIBRARY INSTANCE_DATA
registry_runs_the_reference() {
	registry_entry old "$1" "$2"
	run ours@our-libdat DAT_OVERRIDE="$work/dat.conf" registry_probe old
	expect main.out '^old: works$'
}
add rxe,rxe "the reference's cma provider works" registry_runs_the_reference libdaplofa.so.2 'ib0 0'
add rxe,rxe "the reference's scm provider works" registry_runs_the_reference libdaploscm.so.2 'rxe0 1'

# registry_discovers NAME...: these, in this order, and no others.
registry_discovers() {
	local name
	registry_needs_no_system_file
	run ours DAT_OVERRIDE= registry_probe "$@" ofa-v2-ib9
	expect main.out "^listed: $*\$"
	for name; do expect main.out "^$name: works\$"; done
	expect main.out '^ofa-v2-ib9: refused with 0x800a0064$'
	expect main.err "no dat.conf.* named ib9; names that would work: $1"
}
add netns 'TCP adapters need no dat.conf' registry_discovers tcp-ib0 tcp-lo
add siw,siw 'RDMA adapters need no dat.conf' registry_discovers ofa-v2-ib0 tcp-ib0 tcp-lo
add rxe,rxe 'RDMA adapters need no dat.conf' \
	registry_discovers ofa-v2-ib0 tcp-ib0 tcp-lo ofa-v2-rxe0-1 ofa-v2-rxe0-1u

# The provider is the one that refuses, but only the registry says so.
registry_reports_once() {
	registry_entry gone "$1" 'none0 0'
	run ours DAT_OVERRIDE="$work/dat.conf" registry_probe gone
	expect main.out '^gone: refused with 0x120000$'
	expect main.err 'cannot open "gone": .* named none0 .*dat.conf:1'
	forbid main.err 'cannot open gone'
}
add local 'an absent interface is reported once on verbs' registry_reports_once libdaplofa.so.2
add local 'an absent interface is reported once on TCP' registry_reports_once libdapltcp.so.2

registry_stands_in() {
	registry_entry mcm libdaplomcm.so.2 "${place%,*}0 1"
	registry_entry port libdaplomcm.so.2 "${place%,*}0 2"
	run ours DAT_OVERRIDE="$work/dat.conf" registry_probe port mcm ofa-v2-ib0
	expect main.out '^listed: mcm port$'
	expect main.out '^port: refused with 0x40000$'
	expect main.err 'has no port 2 .*dat.conf:2.*would work: mcm, ofa-v2-ib0, tcp-ib0, tcp-lo(, ofa-v2-rxe0-1u?)*$'
	expect main.out '^mcm: works$'
	expect main.out '^ofa-v2-ib0: works$'
}
add 'rxe,rxe siw,siw' 'rdma_cm stands in for mcm' registry_stands_in

# Each case of dattest makes one connect that fails in its own way.
stand_in_owns_up() {
	local failure side=(ours DAT_OVERRIDE="$work/dat.conf" DAPL_DBG_TYPE=3) # or dattest hides the log
	registry_entry mcm libdaplomcm.so.2 'rxe0 1'
	registry_entry plain libdaplofa.so.2 'rxe0 1'
	for failure in no_listener_is_not_the_peers_reject unanswered_request_times_out; do
		run "${side[@]}" dattest -f "connect/$failure" mcm
		expect main.err '^dapl-ng: mcm speaks rdma_cm on this host, .* a peer that speaks mcm$'
	done
	run "${side[@]}" dattest -f connect/reject_is_the_peers mcm
	forbid main.err speaks
	run "${side[@]}" dattest -f 'connect/no_listener*' plain
	expect main.err 'cannot connect to'
	forbid main.err speaks
}
add rxe,rxe 'a stand-in says what it speaks when a connect fails' stand_in_owns_up

refuses_as_the_reference() {
	registry_entry unused libdapltcp.so.2 'lo 0'
	registry_entry s1 libdaploscm.so.2 'none0 1'
	registry_entry u1 libdaploucm.so.2 'none0 1'
	registry_entry s2 libdaploscm.so.2 'rxe0 2'
	registry_entry u2 libdaploucm.so.2 'rxe0 2'
	run ours DAT_OVERRIDE="$work/dat.conf" registry_probe s1 u1 s2 u2
	grep '^[su][12]: refused' main.out >ours.codes
	expect main.err '"u1": this host has no RDMA device named none0 .*dat.conf:3'
	expect main.err '"s2": RDMA device rxe0 has no port 2 .*dat.conf:4'
	(($(wc -l <main.err) == 4))
	[ -n "$reference" ] || unavailable 'no reference'
	run ours@ref LD_PRELOAD="$stacks/ref/libdat2.so.2" DAT_OVERRIDE="$work/dat.conf" \
		registry_probe s1 u1 s2 u2
	grep '^[su][12]: ' main.out | diff ours.codes -
}
add rxe,rxe "scm and ucm refuse with the reference's codes" refuses_as_the_reference

# site_entry FILE NAME INSTANCE_DATA [API]: for a file below the case's own /etc or prefix.
site_entry() {
	mkdir -p "${1%/*}"
	echo "$2 ${4:-u1.2} nonthreadsafe default libdapltcp.so.2 dapl.1.2 \"$3\" \"\"" >>"$1"
}

# The folder that holds the build's sysconfdir.
find_prefix() {
	# shellcheck disable=SC2016 # make expands it
	prefix=$(make -s -C "$build" --eval 'print-it: ; @dirname $(sysconfdir)' print-it)
	[[ -d $prefix && $prefix != / && $prefix != /etc && $work != "$prefix"/* ]] ||
		skip "the build's prefix, $prefix, cannot be replaced"
}

# at_site STATUS [VARIABLE=VALUE] PROGRAM [ARGUMENT...]: the case's folders etc and prefix take the
# place of the real ones, and the program may not ignore their permissions even as root.
at_site() {
	local status=$1 variables=()
	shift
	[[ $1 != *=* ]] || { variables=("$1") && shift; }
	mkdir -p etc prefix
	cp /etc/ld.so.cache etc
	# shellcheck disable=SC2016
	start main a system "${variables[@]}" unshare --mount sh -ec \
		'mount --bind etc /etc; mount --bind prefix "$0"; exec "$@"' "$prefix" \
		setpriv --bounding-set -all --inh-caps -all "$(built_program "$1")" "${@:2}"
	finish main "$status"
}

reads_the_file_of_compat_dapl() {
	local compat=/etc/rdma/compat-dapl/dat.conf usual=/etc/rdma/dat.conf
	find_prefix
	site_entry ".$compat" both 'lo 0'
	site_entry ".$compat" old 'lo 0'
	at_site 0 datinfo --check --api 1.2
	expect main.out "^dat.conf: $compat \(entries: 2\)"

	site_entry ".$usual" both 'none0 0'
	site_entry ".$usual" new 'lo 0' u2.0
	at_site 0 datinfo --check --api 1.2 --json
	expect_json main.out "dat_conf['path'] == '$compat' and dat_conf['second_path'] == '$usual'" \
		"[(a['name'], a['path']) for a in adapters] == \\
			[('both', '$compat'), ('old', '$compat'), ('new', '$usual')]"
	at_site 1 datinfo --check neither --api 1.2
	expect main.out "it is not in $compat or $usual"
	at_site 1 datinfo --check old
	expect main.out "it is not in $usual"
	at_site 1 "DAT_OVERRIDE=$usual" datinfo --check old --api 1.2

	site_entry prefix/etc/dat.conf both 'none1 0'
	echo 'broken u1.2' >>".$compat"
	at_site 1 datinfo --check both --api 1.2
	expect main.out "named none1 \($prefix/etc/dat.conf:1\)"
	at_site 0 datinfo --check old --api 1.2
	at_site 1 datinfo --check broken --api 1.2
	expect main.out "its line is malformed: .*\($compat:3\)"
}
add local "DAT 1.2 reads compat-dapl's dat.conf, and the usual one too" reads_the_file_of_compat_dapl

passes_over_a_closed_prefix() {
	find_prefix
	site_entry etc/dat.conf site 'lo 0' u2.0
	site_entry prefix/etc/dat.conf private 'lo 0' u2.0
	trap 'chmod 755 prefix prefix/etc' EXIT
	chmod 0 prefix
	at_site 0 examples/hello site
	forbid main.err .
	chmod 755 prefix
	chmod 0 prefix/etc
	at_site 1 examples/hello private
	expect main.err "$prefix/etc/dat.conf: cannot read it: Permission denied"
}
add local 'a prefix that cannot be entered holds no dat.conf' passes_over_a_closed_prefix

walks_quietly() {
	local names
	[ -n "$reference" ] || unavailable 'no reference'
	mapfile -t names < <(awk '/^ofa-/ { print $1 }' "$reference/dat.conf")
	run ours DAT_OVERRIDE="$reference/dat.conf" registry_probe "${names[@]}"
	(($(grep -c ': refused with' main.out) > 40 && $(wc -l <main.err) == 1))
	[ "$place" = local ] || expect main.out '^ofa-v2-ib0: works$'
}
add 'local rxe,rxe' 'a walk of the stock dat.conf logs one line' walks_quietly

# Loopback is down in a new namespace, so the program is left with no adapter.
walk_names_the_faulty_device() {
	local name
	for name in a b; do registry_entry $name libdapltcp.so.2 'none0 0'; done
	for name in c d; do registry_entry $name libdapltcp.so.2 'lo 0'; done
	run system DAT_OVERRIDE="$work/dat.conf" unshare --net "$(built_program registry_probe)" a b c d
	expect main.err 'cannot open "c": interface lo (is down|has no IPv4 address)'
	(($(wc -l <main.err) == 2))
}
add local 'a walk that finds nothing names the interface at fault' walk_names_the_faulty_device
