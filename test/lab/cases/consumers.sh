# shellcheck shell=bash disable=SC2154
# The middleware that uses uDAPL, as test/system/consumers plays it, and libdat.so.1 itself.
# SOAK=1 plays each on both fabrics with each of scm and ucm.

# consumer_entry NAME API LIBRARY INTERFACE [THREADS]
consumer_entry() { echo "$1 $2 ${5:-nonthreadsafe} default $3 dapl.${2#u} \"$4 0\" \"\"" >>dat.conf; }

# consumer PROGRAM [ARGUMENT...]: with the case's dat.conf, or none. Only the build has libdat.
consumer() {
	local conf=
	[ ! -e dat.conf ] || conf=$work/dat.conf
	run ours "LD_LIBRARY_PATH=$build/.libs:$build/test/system/consumers/.libs" "DAT_OVERRIDE=$conf" \
		"test/system/consumers/$1" "${@:2}"
}

consumer_needs_no_system_file() {
	[[ ! -e /etc/dat.conf && ! -e /etc/rdma/dat.conf ]] || skip 'this machine has a dat.conf'
}

# A site's file, with lines for both APIs, of which the first names an absent interface.
consumer_site() {
	local old=libdaplcma.so.1 new=libdaplofa.so.2 interface=ib0
	[ "$place" != local ] || old=libdapltcp.so.2 new=libdapltcp.so.2 interface=lo
	if [ -n "$handshake" ]; then
		old=libdaplo$handshake.so.2 new=libdaplo$handshake.so.2 interface=rxe0
	fi
	consumer_entry OpenIB-cma-1 u1.2 "$old" none1
	consumer_entry OpenIB-cma u1.2 "$old" $interface
	consumer_entry ofa-v2-ib1 u2.0 "$new" none1
	consumer_entry ofa-v2-ib0 u2.0 "$new" $interface
}

# consumer_plays MAJOR SCENARIO [ARGUMENT...]
consumer_plays() {
	local names=('' OpenIB-cma ofa-v2-ib0)
	consumer_site
	consumer "dat$1" "$2" "${names[$1]}" "${@:3}"
	expect main.out "^$2 passed through the API of DAT $1\$"
}

# add_consumer NAME FUNCTION [ARGUMENT...]
add_consumer() {
	add_on_both_paths "$@"
	add rxe "$@"
}

for api in 1.2 2.0; do
	add_consumer "$api: MVAPICH2, 8 ranks on demand" consumer_plays "${api%.*}" mvapich
	add_consumer "$api: Open MPI, 8 ranks with two connections" consumer_plays "${api%.*}" openmpi
	add_consumer "$api: pscom, 8 ranks with rings" consumer_plays "${api%.*}" pscom
	add_on_both_paths "$api: NetPIPE, each mode up to 8 MiB" consumer_plays "${api%.*}" netpipe
	add rxe "$api: NetPIPE, each mode up to 64 KiB" consumer_plays "${api%.*}" netpipe 65536
	add_consumer "$api: NetPIPE, 50,000 messages queued" consumer_plays "${api%.*}" netpipe-stream
done

add_consumer 'each call of 1.2' consumer_plays 1 calls
add_consumer "1.2's posts, dequeues and waits allocate nothing" consumer_plays 1 allocations

consumer_symbols() { nm -D "$@" | sed -nE 's/.* (dats?_\w+)@+DAT_1\.2$/\1/p' | sort; }

consumer_uses_every_call() {
	consumer_symbols --defined-only "$build/.libs/libdat.so.1" >exported
	consumer_symbols --undefined-only "$(built_program test/system/consumers/dat1)" >used
	[ "$(wc -l <exported)" = 73 ]
	diff exported used
}
add local 'the tests use all 73 exports' consumer_uses_every_call

consumer_both_passed() {
	expect main.out '^DAT 1 opened OpenIB-cma, entry 2$'
	expect main.out '^DAT 2 opened ofa-v2-ib0, entry 4$'
	expect main.out '^both APIs passed$'
}

# consumer_loads PROGRAM SCOPE FIRST SECOND
consumer_loads() {
	consumer_site
	consumer "$@"
	consumer_both_passed
}
add_consumer 'a closed MPI loads libdat2.so, then libdat.so' consumer_loads closed local libdat2.so libdat.so
add_consumer 'a closed MPI loads libdat.so, then libdat2.so' consumer_loads closed local libdat.so libdat2.so
add local 'libdat2.so, then libdat.so, globally' consumer_loads closed global libdat2.so libdat.so
add local 'libdat.so, then libdat2.so, globally' consumer_loads closed global libdat.so libdat2.so
for scope in local global; do
	add local "$scope plug-ins, 1.2 first" consumer_loads closed $scope plugin1.so plugin2.so
	add local "$scope plug-ins, 2.0 first" consumer_loads closed $scope plugin2.so plugin1.so
done

# Open MPI and NetPIPE take every address for IPv4, so they cannot use ucm, here or in OFA DAPL.
if [ -n "${SOAK:-}" ]; then
	for kind in {scm,ucm}{,' infiniband'}; do
		plays=(mvapich pscom)
		[[ $kind == ucm* ]] || plays+=(openmpi 'netpipe 65536' netpipe-stream)
		for api in 1 2; do
			for scenario in "${plays[@]}"; do
				# shellcheck disable=SC2086
				add rxe "on $kind, DAT $api $scenario" with_handshake "$kind" consumer_plays $api $scenario
			done
		done
		add rxe "on $kind, each call of 1.2" with_handshake "$kind" consumer_plays 1 calls
		add rxe "on $kind, a closed MPI" with_handshake "$kind" consumer_loads closed local libdat2.so libdat.so
	done
else
	add rxe 'on scm, DAT 2 openmpi' with_handshake scm consumer_plays 2 openmpi
	add rxe 'on ucm infiniband, DAT 1 mvapich' with_handshake 'ucm infiniband' consumer_plays 1 mvapich
fi

# consumer_links PROGRAM LIBRARIES
consumer_links() {
	[ "$(readelf -d "$(built_program "test/system/consumers/$1")" | grep -o 'libdat[^]]*' | xargs)" = "$2" ]
	consumer_loads "$1" local plugin1.so plugin2.so
}
add local 'a program linked with -ldat -ldat2' consumer_links linked12 'libdat.so.1 libdat2.so.2'
add local 'a program linked with -ldat2 -ldat' consumer_links linked21 'libdat2.so.2 libdat.so.1'

# A decoy lies on the loader's path, and libdat must prefer the libdat2 beside it.
consumer_copied_tree() {
	mkdir tree links decoy
	cp "$build"/.libs/{libdat.so.1,libdat2.so.2,libdapltcp.so.2} tree
	ln -s ../tree/libdat.so.1 links/libdat.so
	echo 'no library' >decoy/libdat2.so.2
	consumer_site
	run ours "LD_LIBRARY_PATH=$work/decoy" "DAT_OVERRIDE=$work/dat.conf" \
		test/system/consumers/closed local links/libdat.so tree/libdat2.so.2
	consumer_both_passed
}
add local 'libdat finds the libdat2 beside it' consumer_copied_tree

consumer_foreign_libdat2() {
	[ -n "$reference" ] || unavailable 'no reference'
	mkdir tree
	cp "$build/.libs/libdat.so.1" "$reference/lib/libdat2.so.2" tree
	consumer_site
	start main a ours "LD_LIBRARY_PATH=$work/tree" "DAT_OVERRIDE=$work/dat.conf" \
		test/system/consumers/dat1 calls OpenIB-cma
	finish main 1
	expect main.err "^dapl-ng: DAT 1.2 needs dapl-ng's libdat2.so.2: .*another's"
	expect main.err '0x800a0062 \(no usable libdat2.so.2 \).* dat_ia_open'
}
add local "libdat refuses the reference's libdat2" consumer_foreign_libdat2

consumer_mixed_file() {
	consumer_entry new u2.0 libdapltcp.so.2 lo
	consumer_entry both u2.0 libdapltcp.so.2 lo
	consumer_entry both u1.2 libdapltcp.so.2 none0
	consumer_entry old u1.2 libdapltcp.so.2 lo threadsafe
	consumer_entry older u1.1 libdapltcp.so.2 lo
	consumer_entry vendor u1.2 /opt/vendor/libudapl.so.1 lo
	consumer_entry kernel k1.2 libdapltcp.so.2 lo
	consumer dat1 registry new both old old@1.2t new@1.2t old@1.1 old@1.3 new@2.0 older vendor tcp-lo OpenIB-cma
	expect main.out '^listed: both@1.2 old@1.2t older@1.1 vendor@1.2 new@1.2$'
	for name in new old old@1.2t old@1.1 tcp-lo; do expect main.out "^$name: TCP on lo\$"; done
	for name in both vendor; do expect main.out "^$name: DAT_INVALID_ADDRESS\$"; done
	for name in new@1.2t old@1.3 new@2.0 older OpenIB-cma; do
		expect main.out "^$name: DAT_PROVIDER_NOT_FOUND\$"
	done
	expect main.err '"vendor": interface lo has no RDMA device .*dat.conf:6.*would work: old, .*new, '
	expect main.err '"OpenIB-cma": .*no RDMA adapter that it could mean'

	consumer dat2 registry both old new@1.2 tcp-lo@1.2
	expect main.out '^listed: new@2.0 both@2.0 both@1.2 old@1.2t older@1.1 vendor@1.2$'
	expect main.out '^both: TCP on lo$'
	for name in old new@1.2 tcp-lo@1.2; do expect main.out "^$name: DAT_PROVIDER_NOT_FOUND\$"; done
}
add local 'what each library makes of a file with both kinds of line' consumer_mixed_file

consumer_no_file() {
	local names=(OpenIB-cma OpenIB-cma-name OpenIB-iwarp OpenIB-rxe0-1 ofa-v2-ib0)
	consumer_needs_no_system_file
	consumer dat1 registry "${names[@]}" tcp-lo OpenIB-cma-1
	expect main.out '^listed: ofa-v2-ib0@1.2 tcp-ib0@1.2 tcp-lo@1.2 ofa-v2-rxe0-1@1.2 ofa-v2-rxe0-1u@1.2$'
	for name in "${names[@]}"; do expect main.out "^$name: RDMA on "; done
	expect main.out '^tcp-lo: TCP on lo$'
	expect main.out '^OpenIB-cma-1: DAT_PROVIDER_NOT_FOUND$'
}
add rxe 'the OpenIB names need no dat.conf' consumer_no_file

consumer_old_lines() {
	echo 'scm u1.2 nonthreadsafe default libdaplscm.so.1 dapl.1.2 "rxe0 1" ""' >dat.conf
	consumer_entry path u1.2 /usr/local/ofed/lib64/libdaplcma.so ib0
	consumer dat1 registry scm path
	expect main.out '^scm: RDMA on '
	expect main.out '^path: RDMA on '
	ln -s "$(built_program dapltest)" dapltest1
	start main a system "DAT_OVERRIDE=$work/dat.conf" ./dapltest1 -T Q -D scm -s "$server_address" --timeout 1
	finish main '1|3'
	expect main.err "scm speaks rdma_cm on this host, .* speaks DAT 1.2's scm"
}
add rxe "lines that name 1.2's providers" consumer_old_lines

# Each open looks at the host afresh.
consumer_interface_goes() {
	consumer_entry gone u2.0 libdapltcp.so.2 198.51.100.7
	run system ip address add 198.51.100.7/32 dev ib0
	start opener a ours "DAT_OVERRIDE=$work/dat.conf" test/system/consumers/dat2 registry gone gone pause gone
	await_text opener '^paused$'
	run system ip address del 198.51.100.7/32 dev ib0
	touch resume
	finish opener
	[ "$(grep -c '^gone: TCP on ' opener.out)" = 2 ]
	expect opener.out '^gone: DAT_INVALID_ADDRESS$'
	expect opener.err 'no interface has the address 198.51.100.7 .*dat.conf:1'
}
add netns 'a name that opened before is refused once its address has gone' consumer_interface_goes
