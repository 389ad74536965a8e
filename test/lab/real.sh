# shellcheck shell=bash disable=SC2034,SC2154
# The place "real": two of the user's hosts, over ssh. Part of test/lab/run, which sets $real_hosts.
#
# The hosts need no folder in common with this machine. Each gets a copy of $stacks in a temporary
# folder, which is all that we write there, and remote-agent sends back what the programs leave.

# From here on, $build and $reference are the parts of them that the hosts get.
pack_for_real_hosts() {
	local tool preloads=test/lab/.libs
	mkdir -p "$stacks/build/$preloads" "$stacks/reference"
	for tool in dtest dtestcm dtestsrq dtestx dapltest datinfo; do
		cp "$(built_program $tool)" "$stacks/build"
	done
	cp "$build/$preloads/keep_loaded.so" "$stacks/build/$preloads"
	cp -RL "$reference/bin" "$stacks/reference"
	cp "$lab"/{agent,remote-agent} "$stacks"
	: >"$stacks/real.conf"
	# Debugging data and second copies would be most of the archive.
	strip --strip-debug "$stacks"/ours/* "$stacks"/build/d* 2>/dev/null
	cp -lf "$stacks"/{ours/libdat2,ref/libdapl*}.so.2 "$stacks/our-libdat" 2>/dev/null
	cp -lf "$stacks"/{ref/libdat2,ours/libdapl*}.so.2 "$stacks/our-provider"
	build=$stacks/build reference=$stacks/reference
	tar -czf "$stacks.tar.gz" -C "$logs" "${stacks##*/}"
}

# unpack_and_serve BYTES RUNNERS_FOLDER: runs on the host, with the archive next on stdin.
unpack_and_serve() {
	own=$(mktemp -d "${TMPDIR:-/tmp}/dapl-interop.XXXXXX") || exit
	trap 'rm -rf "$own"' EXIT
	head -c "$1" | tar -xzmf - --no-same-owner -C "$own" || exit
	[ -x "$own/real.stacks/remote-agent" ] ||
		{ echo "programs may not run in ${own%/*}; set TMPDIR there" >&2 && exit 1; }
	bash "$own/real.stacks/remote-agent" "$2" "$own"
}

# feed_host HOST PARENT: the agent, and then each order, until either host or the parent has gone.
feed_host() {
	local orders=$folder/orders-$1 number
	declare -f unpack_and_serve
	printf 'unpack_and_serve %s %q; exit\n' "$(stat -c %s "$stacks.tar.gz")" "$logs"
	cat "$stacks.tar.gz" || return
	for ((number = 1; ; number++)); do
		until [ -e "$orders/$number" ]; do
			[ ! -e "$folder/ended" ] && kill -0 "$2" && runner_is_alive || return
			pause_briefly
		done
		echo "$(<"$orders/$number")"
	done
}

# receive_files HOST
receive_files() {
	local kind path data
	while read -r kind path data; do
		[ "$kind" != @up ] || : >"$folder/orders-$1/up"
		[[ $kind = @file && $path =~ ^[[:alnum:]][[:alnum:]@.-]*/[[:alnum:]][[:alnum:]_.-]*$ ]] || continue
		base64 -d <<<"$data" >"$folder/orders-$1/file" && mv "$folder/orders-$1/file" "$folder/$path"
	done
}

# reach_host HOST NAME: the first of the two to end says why, in the file "ended".
reach_host() {
	local errors=$folder/ssh-$1.log cause
	ssh -T -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=15 -o ClearAllForwardings=yes \
		-o LogLevel=ERROR -- "$2" bash 2>"$errors" | receive_files "$1"
	cause=$(tail -n 1 "$errors" | tr -d '\r')
	[ -e "$folder/ended" ] || echo "$2: ${cause:-the session ended}" >"$folder/ended"
}

start_real() {
	rm -f "$folder/ended"
	feed_host a "$1" | reach_host a "${real_hosts[0]}" &
	feed_host b "$1" | reach_host b "${real_hosts[1]}" &
	wait
	cat "$folder/ended"
}

# Leaves a line for each handshake in $folder/adapters, and a dat.conf on each host.
choose_real_adapters() {
	local host
	for host in a b; do
		start "list-$host" $host ours datinfo --json
		finish "list-$host" any
		[ "$(<"$work/list-$host.status")" = 0 ] || fail "$(real_host $host): this build does not" \
			"run there: $(tail -n 1 "$work/list-$host.err")"
	done
	start links a system sh -c 'grep -s . /sys/class/infiniband/*/node_type \
		/sys/class/infiniband/*/ports/*/link_layer /dev/null'
	finish links any
	"$lab/choose-adapters" "$work" "${real_hosts[@]}" "$real_interfaces" >"$folder/adapters" || exit
	for host in a b; do put $host "$stacks/real.conf" "$(<"$work/$host.conf")"; done
}

survey_real_hosts() {
	local work=$folder/survey deadline=$((SECONDS + 300)) cause
	mkdir -p "$work"
	cause=$(choose_real_adapters 2>&1) && return
	obstacle="cannot start $place: ${cause##*$'\n'}"
	halt_hosts
}

real_host() { if [ "$1" = a ]; then echo "${real_hosts[0]}"; else echo "${real_hosts[1]}"; fi; }

# use_real_adapter rdma_cm|scm|ucm|tcp: for the rest of the case, or skips it with the reason. It
# also sets $link, and $interface_of and $instance_of for each host.
use_real_adapter() {
	local fields
	IFS=$'\t' read -ra fields < <(grep "^$1"$'\t' "$folder/adapters")
	((${#fields[@]} > 2)) || skip "${fields[1]}"
	handshake=$1 adapter=ofa-v2-$1 link=${fields[1]}
	server_address=${fields[2]} client_address=${fields[5]}
	declare -gA interface_of=([a]=${fields[3]} [b]=${fields[6]})
	declare -gA instance_of=([a]=${fields[4]} [b]=${fields[7]})
}
