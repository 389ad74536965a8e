# shellcheck shell=bash disable=SC2154
# libdat2 with real providers, ours and the reference's.

# registry_entry NAME LIBRARY INSTANCE_DATA
registry_entry() { echo "$1 u2.0 nonthreadsafe default $2 dapl.2.0 \"$3\" \"\"" >>"$work/dat.conf"; }

registry_needs_no_system_file() {
	[[ ! -e /etc/dat.conf && ! -e /etc/rdma/dat.conf ]] || skip 'this machine has a dat.conf'
}

# With no such device the provider can only refuse, but to do that it has to load and register.
# It is not beside libdat2, so only the loader can find it, and ours must not stand in for it.
registry_reaches_the_reference() {
	registry_entry scm libdaploscm.so.2 'none_0 1'
	[ -n "$reference" ] || unavailable 'no reference'
	run ours LD_LIBRARY_PATH="$stacks/ours:$stacks/ref" DAT_OVERRIDE="$work/dat.conf" \
		registry_probe scm
	expect main.out 'open_hca'
	expect main.out '^scm: refused with 0x40000$'
	expect main.err 'its provider answers DAT_INTERNAL_ERROR'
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
add 'rxe,rxe siw,siw' 'RDMA adapters need no dat.conf' registry_discovers ofa-v2-ib0 tcp-ib0 tcp-lo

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
	registry_entry ucm libdaploucm.so.2 "${place%,*}0 1"
	registry_entry port libdaploscm.so.2 "${place%,*}0 2"
	run ours DAT_OVERRIDE="$work/dat.conf" registry_probe port ucm ofa-v2-ib0
	expect main.out '^listed: ucm port$'
	expect main.out '^port: refused with 0x40000$'
	expect main.err 'has no port 2 .*dat.conf:2.*would work: ucm, ofa-v2-ib0, tcp-ib0, tcp-lo$'
	expect main.out '^ucm: works$'
	expect main.out '^ofa-v2-ib0: works$'
}
add 'rxe,rxe siw,siw' 'our provider stands in for scm and ucm' registry_stands_in
