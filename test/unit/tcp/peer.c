/* The scripted peer of rig.h. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "test/unit/tcp/rig.h"

enum {
	PATIENCE_MS = 20000,
	QUIET_MS = 200,
};

struct peer peer;

int peer_connect(int fd)
{
	struct sockaddr_in listener = ip_sockaddr(&rig.address);

	return connect(fd, (struct sockaddr *)&listener, sizeof(listener));
}

int peer_dial(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	ck_assert_int_eq(peer_connect(fd), 0);
	return fd;
}

int peer_listen(struct transport_address *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in name = ip_sockaddr(&rig.info.address);
	socklen_t size = sizeof(name);

	ck_assert_int_eq(bind(fd, (struct sockaddr *)&name, size), 0);
	ck_assert_int_eq(listen(fd, 1), 0);
	ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&name, &size), 0);
	*address = ip_address(name.sin_addr, ntohs(name.sin_port));
	return fd;
}

bool peer_has_input(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, milliseconds) == 1;
}

void peer_say(int fd, const void *bytes, size_t size)
{
	ck_assert_int_eq(send(fd, bytes, size, MSG_NOSIGNAL), size);
}

static void hear(int fd, uint8_t *bytes, size_t size)
{
	if (!size)
		return;
	ck_assert(peer_has_input(fd, PATIENCE_MS));
	ck_assert_int_eq(recv(fd, bytes, size, MSG_WAITALL), size);
}

void peer_greet(int fd, const struct wire_greeting *greeting)
{
	uint8_t bytes[WIRE_GREETING_MAX];

	peer_say(fd, bytes, wire_put_greeting(bytes, greeting));
}

void peer_hear_greeting(bool is_reply)
{
	hear(peer.fd, peer.bytes, WIRE_GREETING_HEAD);
	size_t size = wire_greeting_size(peer.bytes, is_reply);

	ck_assert_uint_ne(size, 0);
	hear(peer.fd, peer.bytes + WIRE_GREETING_HEAD, size - WIRE_GREETING_HEAD);
	wire_get_greeting(peer.bytes, &peer.greeting);
	peer.uses_crc = peer.greeting.flags & WIRE_CRC;
	setsockopt(peer.fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

void peer_join(struct ep *ep, uint8_t flags)
{
	peer.fd = peer_dial();
	peer_greet(peer.fd, &(struct wire_greeting){ .flags = flags | WIRE_ENHANCED,
						     .revision = 2,
						     .peer_to_peer = true,
						     .ready_by_write = true,
						     .reads_in = peer.allows_no_reads ? 0 : 2 });
	rig_accept(ep, NULL, 0);
	peer_hear_greeting(true);
	peer_send(&(struct wire_header){ .opcode = WIRE_WRITE, .last = true }, NULL);
	AWAIT(ep->is_established);
}

size_t peer_compose(const struct wire_header *header, const void *payload)
{
	size_t size = wire_put_header(peer.bytes, header);

	if (payload)
		memcpy(peer.bytes + size, payload, header->length);
	else
		memset(peer.bytes + size, 0xff, header->length);
	size += header->length;
	return size + wire_put_trailer(peer.bytes, size, peer.uses_crc);
}

void peer_send(const struct wire_header *header, const void *payload)
{
	peer_say(peer.fd, peer.bytes, peer_compose(header, payload));
	peer.position += wire_frame_size(header);
}

void peer_ack(uint64_t placed, uint32_t granted)
{
	uint8_t payload[WIRE_ACK_SIZE];

	wire_put_ack(payload, &(struct wire_ack){ placed, granted, false });
	peer_send(&(struct wire_header){ 0, 0, ++peer.acks, sizeof(payload), WIRE_ACK, true },
		  payload);
}

void peer_confirm(void)
{
	struct wire_read read;

	peer_expect(WIRE_READ_REQUEST);
	wire_get_read(peer.payload, &read);
	ck_assert_uint_eq(read.length, 0);
	peer_send(&(struct wire_header){ 0, read.sink_key, 0, 0, WIRE_READ_RESPONSE, true }, NULL);
}

uint32_t peer_send_until_held_back(uint32_t length)
{
	struct wire_header header = { .opcode = WIRE_SEND, .length = length, .last = true };
	static uint8_t run[1 << 18];
	size_t frame = peer_compose(&header, NULL), total = 0;

	while (total < 1 << 27) {
		size_t size = 0;

		for (; size + frame <= sizeof(run); size += frame) {
			header.msn++;
			wire_put_header(peer.bytes, &header);
			memcpy(run + size, peer.bytes, frame);
		}
		for (size_t done = 0; done < size;) {
			if (!poll(&(struct pollfd){ peer.fd, POLLOUT, 0 }, 1, QUIET_MS))
				return total / frame;
			ssize_t sent = send(peer.fd, run + done, size - done, MSG_DONTWAIT);

			ck_assert_int_gt(sent, 0);
			done += sent;
			total += sent;
		}
	}
	ck_abort_msg("the peer was never held back");
	return 0;
}

void peer_expect(enum wire_opcode opcode)
{
	struct wire_parser parser = { .checks_crc = peer.uses_crc };
	struct wire_bytes payload;

	hear(peer.fd, peer.bytes, 2);
	size_t size = ((peer.bytes[0] << 8 | peer.bytes[1]) + 2 + 3) / 4 * 4 + 4;
	struct wire_bytes input = { peer.bytes, size };

	hear(peer.fd, peer.bytes + 2, size - 2);
	ck_assert_int_eq(wire_parse(&parser, &input, &payload), WIRE_WHOLE);
	ck_assert_msg(opcode == WIRE_OPCODES || parser.header.opcode == opcode, "opcode %d, not %d",
		      parser.header.opcode, opcode);
	peer.heard += size;
	peer.header = parser.header;
	peer.payload = payload.start;
}

void peer_expect_after_probes(enum wire_opcode opcode)
{
	do
		peer_expect(WIRE_OPCODES);
	while (peer.header.opcode == WIRE_WRITE && !peer.header.length);
	ck_assert_int_eq(peer.header.opcode, opcode);
}

void peer_expect_close(int fd)
{
	char byte;

	ck_assert(peer_has_input(fd, PATIENCE_MS));
	ssize_t size = recv(fd, &byte, 1, 0);

	ck_assert(size == 0 || (size < 0 && errno == ECONNRESET));
}

void peer_expect_terminate(enum wire_fault fault)
{
	struct wire_terminate terminate;

	do
		peer_expect(WIRE_OPCODES);
	while (peer.header.opcode != WIRE_TERMINATE);
	wire_get_terminate(peer.payload, peer.header.length, &terminate);
	ck_assert_uint_eq(terminate.fault, fault);
	peer_expect_close(peer.fd);
}
