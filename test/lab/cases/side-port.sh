# shellcheck shell=bash disable=SC2154
# Callers at a server's side port that are not its client.

# stray PORT: one caller that hangs up, one that resets, one that speaks HTTP, one that sends half
# a card, and a hundred that stay silent. It keeps those that are open until it is stopped.
stray() {
	start stray b system python3 -c '
import signal, socket, struct, sys
call = lambda: socket.create_connection((sys.argv[1], int(sys.argv[2])))
call().close()
rude = call()
rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
rude.close()
held = [call() for _ in range(102)]
held[-1].sendall(b"GET / HTTP/1.0\r\n\r\n")
held[-2].sendall(b"0000:00000000:")
held[-1].recv(128)
print("called", flush=True)
signal.pause()' "$server_address" "$1"
	await_text stray called
}

# outlives_strays CLIENT_SIDE TOOL OPTION...
outlives_strays() {
	local as_client=(-h "$server_address")
	[ "$2" != dtestx ] || as_client+=(-c)
	server ours "$2" -P "$adapter" "${@:3}" --json server.json
	await_ready "$2"
	stray "$side_channel_port"
	client "$1" "$2" -P "$adapter" "${as_client[@]}" "${@:3}"
	finish client
	finish server
	expect server.out "^Ignoring $client_address, which is not a DAPL test tool"
	forbid server.err .
	expect_json server.json "peer == '$client_address'"
}
for side in ours ref@ours; do
	add netns "dtest serves $side after stray callers" outlives_strays $side dtest -b 64 -B 1
	add netns "dtestcm serves $side after stray callers" outlives_strays $side dtestcm -c 2 -b 2 -w
	add netns "dtestx serves $side after stray callers" outlives_strays $side dtestx
done

gives_up_on_strays() {
	server ours dtest -P "$adapter" --timeout 3
	await_ready dtest
	stray "$side_channel_port"
	finish server 3
	expect server.err "timed out after 3 s waiting for a client: $client_address took the server's"
}
add netns 'stray callers do not keep a server past its --timeout' gives_up_on_strays

# The side channel may take a slower network than the adapter. This relay holds the client's card.
waits_for_a_late_card() {
	server ours dtestx -P "$adapter" -u
	await_ready dtestx
	start relay b system python3 -c '
import socket, sys, time
listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
print("listening", flush=True)
client = listener.accept()[0]
server = socket.create_connection((sys.argv[1], int(sys.argv[2])))
client.sendall(server.recv(128, socket.MSG_WAITALL))
card = client.recv(128, socket.MSG_WAITALL)
time.sleep(2)
server.sendall(card)' "$server_address" "$side_channel_port"
	await_text relay listening
	client ref@ours dtestx -P "$adapter" -h 127.0.0.1 -c -u
	finish server
	finish client
}
add netns "dtestx waits for a card that the reference's request has overtaken" waits_for_a_late_card

gives_up_on_a_card() {
	server ours dtestx -P "$adapter" --timeout 3
	await_ready dtestx
	client ours dtestsrq -P "$adapter" -h "$server_address" -p 31112
	finish server 3
	expect server.err "waiting for the client's address .* though a connection request came"
}
add netns 'dtestx gives up on a request with no card' gives_up_on_a_card
