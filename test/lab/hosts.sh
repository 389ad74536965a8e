# shellcheck shell=bash disable=SC2034,SC2154
# The hosts of a place: booting them with an agent each, and passing orders to the agents.
# Part of test/lab/run, which sets $place and its $folder.

exec {idle}<> <(:)
# A runner that is itself on an emulated host sets $LAB_PAUSE, or its waiting would fill the CPU.
pause_briefly() { read -r -t "${LAB_PAUSE:-0.02}" -u "$idle" || true; }

describe_place() {
	adapter=ofa-v2-ib0 server_address=192.0.2.1 client_address=192.0.2.2 hosts=(a b)
	handshake="" infiniband=""
	case $place in
	local) adapter=tcp-lo server_address=127.0.0.1 client_address=127.0.0.1 hosts=(a) ;;
	rxe | siw) client_address=$server_address hosts=(a) ;;
	esac
}

# device HOST: prints rxe, siw or none.
device() {
	case $place:$1 in
	local:* | netns:* | real:*) echo none ;;
	*:a) echo "${place%,*}" ;;
	*) echo "${place#*,}" ;;
	esac
}

# Our own namespace keeps the tools' fixed ports apart from those of other runs.
start_local() {
	local agent=("$lab/agent" "$folder/orders-a" "$1")
	"${unshare[@]}" ip link set lo up || exec "${agent[@]}"
	exec "${unshare[@]}" sh -c 'ip link set lo up && exec "$@"' - "${agent[@]}"
}

# Runs in host A's namespace. Both namespaces vanish with their agents.
join_namespaces() {
	local lab=$1 folder=$2 parent=$3 b
	set -e
	unshare --net "$lab/agent" "$folder/orders-b" "$parent" &
	b=$!
	until [ -e "$folder/orders-b/up" ]; do kill -0 "$b" && sleep 0.02 || exit; done
	ip link add name ib0 type veth peer name ib0 netns "$b"
	printf '%s\n' 'link set lo up' 'address add 192.0.2.1/24 dev ib0' 'link set ib0 up' |
		ip -batch -
	printf '%s\n' 'link set lo up' 'address add 192.0.2.2/24 dev ib0' 'link set ib0 up' |
		nsenter --net="/proc/$b/ns/net" ip -batch -
	for _ in {1..100}; do
		[[ $(ip link show ib0) != *'state UP'* ]] || break
		sleep 0.05
	done
	exec "$lab/agent" "$folder/orders-a" "$parent"
}

start_netns() {
	exec "${unshare[@]}" bash -c "$(declare -f join_namespaces)"'; join_namespaces "$@"' - \
		"$lab" "$folder" "$1"
}

# The bind mount gives $folder one path on every host. Coverage counts gather in the
# host's memory, since the shared folder is slow, and are copied out at the end. The
# hosts go down with the runner even if that is killed.
start_lab() {
	local host tool watch commands=()
	for tool in qemu-system-x86_64 busybox cpio depmod rdma apt-get; do
		command -v "$tool" >/dev/null || { echo "$tool is not installed" && return; }
	done
	for host in "${hosts[@]}"; do
		watch=
		[ "$(device "$host")" != siw ] || watch="${lab@Q}/watch-siw \$OUT/watch-siw.out &"
		commands+=("mount -n --bind \$OUT ${folder@Q} && mkdir /dev/shm/gcov || exit
			$watch
			GCOV_PREFIX=/dev/shm/gcov ${lab@Q}/agent ${folder@Q}/orders-$host
			cp -rT /dev/shm/gcov \$OUT/gcov-$host")
	done
	exec setpriv --pdeathsig TERM \
		"$source_tree/test/tools/rdma-lab" -t 7200 -o "$folder" -d "$place" "${commands[@]}"
}

# A process that has ended has no program, even before its parent collects it.
runner_is_alive() { [ -e /proc/$$/exe ]; }
hosts_are_up() { [ -n "${hosts_pid:-}" ] && kill -0 "$hosts_pid" 2>/dev/null; }

# Sets $obstacle if the hosts do not come up. The first boot also builds the lab's kernel image.
boot_hosts() {
	local host starter=start_lab parent=$BASHPID give_up=$((SECONDS + 900)) unshare=(unshare --net)
	((EUID == 0)) || unshare+=(--map-root-user)
	[[ $place != @(local|netns|real) ]] || starter=start_$place
	for host in "${hosts[@]}"; do
		rm -rf "$folder/orders-$host" && mkdir "$folder/orders-$host"
		echo 0 >"$folder/orders-$host/count"
	done
	PATH=$PATH:/usr/sbin:/sbin "$starter" "$parent" >>"$folder/hosts.log" 2>&1 </dev/null 3<&- &
	hosts_pid=$!
	for host in "${hosts[@]}"; do
		until [ -e "$folder/orders-$host/up" ]; do
			if ! hosts_are_up || ! runner_is_alive || ((SECONDS > give_up)); then
				halt_hosts
				obstacle="cannot start $place: $(tail -n 1 "$folder/hosts.log")"
				return
			fi
			pause_briefly
		done
	done
	[ "$place" != real ] || survey_real_hosts
}

halt_hosts() {
	local host give_up=$((SECONDS + 60))
	[ -n "${hosts_pid:-}" ] || return 0
	for host in "${hosts[@]}"; do order "$host" exit 0; done
	while hosts_are_up && ((SECONDS < give_up)); do pause_briefly; done
	! hosts_are_up || kill "$hosts_pid"
	wait "$hosts_pid"
	hosts_pid=
}

# order HOST WORD...: has the host's agent run that command, and does not wait for it.
order() {
	local orders=$folder/orders-$1 number
	number=$(($(<"$orders/count") + 1))
	echo "$number" >"$orders/count"
	printf '%q ' "${@:2}" >"$orders/next"
	mv "$orders/next" "$orders/$number"
}

# Unless the device's driver is already loaded, libibverbs loads all of its drivers in the
# process of every case, which takes an emulated host longer than the cases do.
# This prints what LD_PRELOAD needs to prevent that.
device_driver() { echo "librdmacm.so.1:$(verbs_driver)"; }

# The same without librdmacm, which scm and ucm do not need.
verbs_driver() {
	local drivers=(/usr/lib/*/libibverbs/"lib${place%,*}"-rdmav*.so)
	echo "${drivers[0]}"
}

# device_profiles PLACE: prints the profiles of real adapters that its device can take.
device_profiles() {
	[[ $1 == siw* ]] && echo cxgb4 irdma i40iw qedr_iw || echo mlx5 mlx4 hfi1 bnxt_re qedr
}

# as_device PROFILE: sets the array $as_device to the variables that impose it on a program.
as_device() {
	local library=$build/test/lab/device/.libs/as_device.so
	[ -e "$library" ] || fail "$library is not built"
	as_device=("AS_DEVICE=$1" "LD_PRELOAD=$library:$(device_driver)")
}
