/* Taking each peer's datagrams once and in order, and giving receipts for them. */
#include <errno.h>
#include <string.h>

#include "dapl/tcp/conn.h"

enum {
	READS_A_TURN = 32,
	LEAST_OVERHEAD = 256, /* what a packet takes up in the socket beyond its size */
	MOST_SENDERS = 1 << 16,
};

struct sender {
	struct wire_endpoint name;
	uint64_t taken; /* the serial of its last datagram that we took */
};

/* One receipt covers a run of datagrams from one peer. */
struct receipt {
	bool is_owed;
	struct wire_datagram header;
	struct sockaddr_in address;
};

static void fail_receive(struct transport_ep *ep, DAT_DTO_COMPLETION_STATUS status,
			 const char *cause)
{
	receive_complete(ep, (struct transport_completion){ .status = status });
	conn_end(ep, TRANSPORT_BROKEN, "%s", cause);
}

static void deliver(struct transport_ep *ep, const uint8_t *bytes, uint32_t length)
{
	struct span span;

	if (!ep->rx.receives.count && !(ep->config.srq && receive_take_shared(ep)))
		return;
	const struct receive *receive = ring_at(&ep->rx.receives, 0);

	if (length > receive->capacity) {
		fail_receive(ep, DAT_DTO_ERR_LOCAL_LENGTH,
			     "a datagram and its 40-byte header were longer than the receive");
	} else if (!span_pin_segments(&span, &ep->user, receive->segments, 0, length,
				      DAT_MEM_PRIV_LOCAL_WRITE_FLAG)) {
		fail_receive(ep, DAT_DTO_ERR_LOCAL_PROTECTION,
			     "a receive named memory that is not registered for it");
	} else {
		receive_begin_publishing(ep);
		place_scatter(&span, bytes, length - MIN(length, PLACE_TAIL));
		span_unpin(&span);
		receive_complete(ep, (struct transport_completion){ .length = length });
	}
}

/* If it is lost, the peer asks for another. */
static void send_receipt(struct transport_ep *ep, struct receipt *receipt)
{
	uint8_t packet[WIRE_DATAGRAM_HEAD];

	if (receipt->is_owed)
		datagram_transmit(ep, packet, wire_put_datagram(packet, &receipt->header),
				  &receipt->address);
	receipt->is_owed = false;
}

static void owe(struct transport_ep *ep, struct receipt *receipt, const struct wire_datagram *heard,
		const struct sockaddr_in *address, enum wire_datagram_kind kind, uint64_t serial)
{
	if (!wire_is_same_endpoint(heard->from, receipt->header.to) || kind != receipt->header.kind)
		send_receipt(ep, receipt);
	*receipt = (struct receipt){ true, { heard->from, heard->to, kind, serial, 0 }, *address };
}

/* Forgetting a sender can only repeat a datagram whose receipt was lost just then. */
static struct sender *find_sender(struct peer_set *senders, struct wire_endpoint name)
{
	struct sender *sender = peer_set_find(senders, name);

	if (!sender && senders->count == MOST_SENDERS)
		peer_set_clear(senders);
	return sender ? sender : peer_set_add(senders, name, sizeof(*sender));
}

/* Returns what to put in the receipt. `bytes` begin with room for the consumer's header. */
static uint64_t take(struct transport_ep *ep, const struct wire_datagram *header, uint8_t *bytes,
		     uint32_t length)
{
	struct sender *sender = find_sender(&ep->datagram.senders, header->from);

	if (!sender)
		return 0;
	if (header->kind == WIRE_DATA && header->serial > sender->taken &&
	    header->previous <= sender->taken) {
		sender->taken = header->serial;
		memset(bytes, 0, TRANSPORT_DATAGRAM_HEADER);
		deliver(ep, bytes, TRANSPORT_DATAGRAM_HEADER + length);
	}
	return sender->taken;
}

static void read_errors(struct transport_ep *ep)
{
	struct datagram_refusal refusal;

	for (int i = 0; i < READS_A_TURN && datagram_read_error(ep, &refusal); i++)
		if (wire_is_same_endpoint(refusal.header.from, ep->datagram.own))
			datagram_take_refusal(ep, &refusal);
}

/* False if nothing has come. */
static bool read_one(struct transport_ep *ep, struct receipt *receipt)
{
	uint8_t bytes[TRANSPORT_DATAGRAM_HEADER + DATAGRAM_MTU];
	uint8_t *packet = bytes + TRANSPORT_DATAGRAM_HEADER - WIRE_DATAGRAM_HEAD;
	struct sockaddr_in from;
	struct wire_datagram header;
	long size = datagram_receive(ep, packet, WIRE_DATAGRAM_HEAD + DATAGRAM_MTU, &from);

	if (size < 0 && errno == EAGAIN)
		return false;
	ep->rx.position += (uint64_t)MAX(size, 0) + LEAST_OVERHEAD;
	if (size < 0)
		read_errors(ep);
	if (size < WIRE_DATAGRAM_HEAD || size > WIRE_DATAGRAM_HEAD + DATAGRAM_MTU)
		return true;
	wire_get_datagram(packet, &header);
	bool is_ours = wire_is_same_endpoint(header.to, ep->datagram.own);
	bool wants_receipt = header.kind == WIRE_DATA || header.kind == WIRE_QUERY;

	if (is_ours && wants_receipt)
		owe(ep, receipt, &header, &from,
		    header.kind == WIRE_DATA ? WIRE_RECEIPT : WIRE_ANSWER,
		    take(ep, &header, bytes, size - WIRE_DATAGRAM_HEAD));
	else if (wants_receipt)
		owe(ep, receipt, &header, &from, WIRE_NOBODY, 0);
	else if (is_ours && header.kind == WIRE_NOBODY)
		datagram_give_up(ep, header.from);
	else if (is_ours && (header.kind == WIRE_RECEIPT || header.kind == WIRE_ANSWER))
		datagram_take_receipt(ep, &header);
	return true;
}

bool datagram_serve(struct transport_ep *ep, uint32_t events)
{
	struct receipt receipt = { 0 };
	unsigned int reads = 0;

	while (reads < READS_A_TURN && ep->state == CONN_DATAGRAM && read_one(ep, &receipt))
		reads++;
	send_receipt(ep, &receipt); /* first, as the consumer may exit on its completion */
	receive_publish(ep);
	if (reads)
		rx_note_input(ep);
	if (events & EPOLLERR && ep->state == CONN_DATAGRAM)
		read_errors(ep);
	if (events & EPOLLOUT && ep->state == CONN_DATAGRAM)
		datagram_resume(ep);
	datagram_review(ep);
	return reads;
}

void datagram_drop_input(struct transport_ep *ep)
{
	uint64_t end = ep->rx.position + ep->datagram.buffer_size;

	while (conn_serve(ep, EPOLLIN) && ep->rx.position < end)
		;
}
