# shellcheck shell=bash disable=SC2154
# Interfaces whose device is hard to find in sysfs, or cannot be found there.

# shellcheck source=test/lab/storm.sh
. "$lab/storm.sh"

# disguised WAY DAT_CONF PROGRAM ARGUMENT...
disguised() { run system "DAT_OVERRIDE=$2" "$lab/disguise" "$1" "$(built_program "$3")" "${@:4}"; }

# entries INSTANCE_DATA...: names them card1, card2 and so on.
entries() {
	local number
	for ((number = 1; number <= $#; number++)); do
		echo "card$number u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 \"${!number}\" \"\""
	done >"$work/dat.conf"
}

# opens_by_every_name WAY
opens_by_every_name() {
	local name device=${place%,*}0
	entries 'ib0 0' "$server_address 0" "$device 1"
	disguised "$1" "$work/dat.conf" registry_probe card1 card2 card3 ofa-v2-ib0
	for name in card1 card2 card3 ofa-v2-ib0; do expect main.out "^$name: works\$"; done
	forbid main.err .
	disguised "$1" "$work/dat.conf" datinfo --lookup ib0
	expect main.out "^card1 +libdaplofa.so.2 +ib0 +$device +1 +$server_address +rdma_cm\$"
}
add 'rxe,rxe siw,siw' 'an interface that only rdma_cm can match opens by every name' \
	opens_by_every_name unmatched
add rxe,rxe 'an IPoIB partition opens by every name' opens_by_every_name partition

carries_traffic() {
	disguised partition '' dtest --self -P ofa-v2-ib0
	expect main.out PASSED
}
add rxe,rxe 'an IPoIB partition passes dtest with no dat.conf' carries_traffic

# Without its device file rdma_cm cannot be asked, so sysfs alone gives the answer.
sysfs_alone() {
	run system DAT_OVERRIDE= "$lab/disguise" partition \
		sh -c 'mount -n -t tmpfs none /dev/infiniband && exec "$@"' - \
		"$(built_program datinfo)" --lookup rxe0
	expect main.out "^ofa-v2-ib0 .* ib0 +rxe0 +1 +$server_address +rdma_cm\$"
}
add rxe,rxe "sysfs alone shows a partition's device" sysfs_alone

no_device_is_invented() {
	entries 'lo:0 0'
	trap 'on a ip address delete 198.51.100.1/32 dev lo' EXIT
	on a ip address add 198.51.100.1/32 dev lo label lo:0
	run ours "DAT_OVERRIDE=$work/dat.conf" registry_probe card1
	expect main.out '^card1: refused with 0x120000$'
	expect main.err 'interface lo:0 has no RDMA device'
}
add rxe,rxe 'an interface that rdma_cm cannot bind has no device' no_device_is_invented
