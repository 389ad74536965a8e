# shellcheck shell=bash disable=SC2154
# A topic for test/lab/run: the foreign builds that ports left in $PORTS, against this host's.

# pair 'TOOL OPTION...' SERVER_MACHINE CLIENT_MACHINE CRC
pair() {
	local words machine sides=()
	read -ra words <<<"$1"
	for machine in "$2" "$3"; do
		if [ "$machine" = native ]; then
			sides+=("ours DAPL_TCP_CRC=$4")
		else
			sides+=("system PATH=$PORTS/$machine/bin:/usr/bin:/bin DAPL_TCP_CRC=$4")
		fi
	done
	"${words[0]}_pair" "${sides[@]}" "${words[@]:1}"
}

# both_ways MACHINE CRC 'TOOL OPTION...'
both_ways() {
	add local "server $1, client native, CRC $2: $3" with_path tcp pair "$3" "$1" native "$2"
	add local "server native, client $1, CRC $2: $3" with_path tcp pair "$3" native "$1" "$2"
}

# with_shm_on PATH ARGUMENT...: a pair that may share memory, and takes that path.
with_shm_on() {
	pair "${@:2}" 2
	expect client.out "^Connection path: $1\$"
}

# Processes share memory only if they have one byte order.
declare -A path_to_native=([aarch64]=shm [s390x]=tcp)

for machine in $MACHINES; do
	for run in 'dtest -b 4099 -B 20' 'dtest -D -b 200003 -B 4'; do
		path=${path_to_native[$machine]}
		add local "both $machine, by default: $run" with_shm_on shm "$run" "$machine" "$machine"
		add local "server $machine, by default: $run" with_shm_on "$path" "$run" "$machine" native
		add local "client $machine, by default: $run" with_shm_on "$path" "$run" native "$machine"
	done
	for crc in 0 1; do
		both_ways "$machine" "$crc" 'dtest -b 4099 -B 20'
		both_ways "$machine" "$crc" 'dtest -D -b 200003 -B 4'
	done
	both_ways "$machine" 1 'dtestcm -c 4 -b 2'
	both_ways "$machine" 1 'dtestsrq -S 0 -c 4 -B 8 -t 5 -b 1024'
	both_ways "$machine" 1 dtestx
	both_ways "$machine" 1 'datperf -n 5 -s 4099 -b -e --check'
	both_ways "$machine" 1 'dapltest -i 10 -V client SR 1001 2 server RW 4099 1 client RR 4099 1 server SR 64'
done
