#include "test/dtest/link.h"

#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <endian.h>
#include <string.h>

enum {
	SPARE = 8,
	CONNECTION_EVENTS = 4
};

static const DAT_MEM_PRIV_FLAGS LOCAL_RIGHTS =
	DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;

static bool post_receives(struct link *link)
{
	for (size_t i = 0; i < link->messages; i++) {
		DAT_LMR_TRIPLET slot =
			buffer_segment(&link->inbox, i * link->message_size, link->message_size);

		if (!CALL(dat_ep_post_recv, link->ep, 1, &slot, cookie_of(i),
			  DAT_COMPLETION_DEFAULT_FLAG))
			return false;
	}
	return true;
}

bool link_open(struct link *link)
{
	const DAT_COUNT receives = LINK_MAX_MESSAGES + SPARE, requests = LINK_REQUESTS + SPARE;
	DAT_EP_ATTR attributes = ep_attributes(&session.adapter, receives, requests, LINK_READS);
	struct objects *objects = &session.attempt;
	struct evds *evds = &link->evds;
	DAT_CNO_HANDLE *cno = &link->waiter.cno;

	link->sent = link->unreaped = 0;
	link->waiter = session_waiter(link->mode);
	link->waiter.eps = &link->ep;
	link->waiter.ep_count = 1;
	return (link->mode != WAIT_CNO || make_cno(objects, cno)) &&
	       make_evd(objects, receives, DAT_EVD_DTO_FLAG, *cno, &evds->receive) &&
	       make_evd(objects, requests, DAT_EVD_DTO_FLAG, *cno, &evds->request) &&
	       make_evd(objects, CONNECTION_EVENTS, DAT_EVD_CONNECTION_FLAG, NULL,
			&evds->connection) &&
	       make_buffer(objects, link->messages * link->message_size, LOCAL_RIGHTS,
			   &link->inbox) &&
	       make_buffer(objects, link->messages * DESCRIPTOR_SIZE, LOCAL_RIGHTS,
			   &link->outbox) &&
	       make_ep(objects, evds, NULL, &attributes, &link->ep) && post_receives(link);
}

bool link_close(void)
{
	return objects_free(&session.attempt);
}

bool link_connect(struct link *link, const void *data, size_t size, DAT_EVENT *outcome)
{
	struct waiter waiter = session_waiter(WAIT_BLOCK);

	waiter.extra_seconds = (double)session.accept_delay;
	for (;;) {
		double began = clock_now();

		if (!session_connect(link->ep, 0, data, size) ||
		    !wait_event(&waiter, link->evds.connection, "the server's answer", outcome))
			return false;
		if (!session_should_retry(outcome->event_number)) {
			bool accepted = outcome->event_number == DAT_CONNECTION_EVENT_ESTABLISHED;

			timing_note(accepted ? "connect" : "reject", began);
			return true;
		}
		/* The refusal flushed the receives, so start afresh. */
		if (!link_close() || !link_open(link))
			return false;
		report_step("connecting");
	}
}

bool link_await_established(struct link *link)
{
	const struct waiter waiter = session_waiter(WAIT_BLOCK);

	return wait_expected(&waiter, link->evds.connection, DAT_CONNECTION_EVENT_ESTABLISHED,
			     "the connection", NULL);
}

bool link_end(struct link *link, bool our_turn)
{
	/* OFA DAPL's tool may still be waiting for its last completion. */
	const double grace = session.peer_is_ours ? 0 : 0.1;
	const struct waiter waiter = session_waiter(WAIT_BLOCK);

	report_step("disconnecting");
	if (our_turn && !(link_reap(link, 0) && wait_seconds(grace)))
		return false;

	double began = clock_now();

	if (our_turn && !CALL(dat_ep_disconnect, link->ep, session_options.close))
		return false;
	if (!wait_expected(&waiter, link->evds.connection, DAT_CONNECTION_EVENT_DISCONNECTED,
			   "the disconnect", NULL))
		return false;
	timing_note("disconnect", began);
	return true;
}

bool link_send_descriptor(struct link *link, const struct buffer *buffer, size_t size)
{
	const struct descriptor descriptor = { htobe64((uintptr_t)buffer->bytes),
					       htobe32((uint32_t)size),
					       htobe32(buffer->rmr_context) };
	size_t offset = link->sent++ * DESCRIPTOR_SIZE;
	DAT_LMR_TRIPLET slot = buffer_segment(&link->outbox, offset, DESCRIPTOR_SIZE);

	memcpy(link->outbox.bytes + offset, &descriptor, DESCRIPTOR_SIZE);
	detail("Sending a descriptor: address %p, length %zu, rmr_context %#x",
	       (void *)buffer->bytes, size, buffer->rmr_context);
	link->unreaped++;
	return CALL(dat_ep_post_send, link->ep, 1, &slot, cookie_of(0),
		    DAT_COMPLETION_DEFAULT_FLAG);
}

bool link_take_descriptor(struct link *link, const DAT_EVENT *event, size_t size)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event->event_data.dto_completion_event_data;
	struct descriptor descriptor;

	if (is_immediate(event) || done->transfered_length != DESCRIPTOR_SIZE ||
	    done->user_cookie.as_64 >= link->messages)
		return fail(
			"%s of %u bytes came in place of a descriptor; has the peer other options?",
			is_immediate(event) ? "a write" : "a message", done->transfered_length);
	memcpy(&descriptor, link->inbox.bytes + done->user_cookie.as_64 * link->message_size,
	       DESCRIPTOR_SIZE);
	link->peer = (DAT_RMR_TRIPLET){ .virtual_address = be64toh(descriptor.address),
					.segment_length = be32toh(descriptor.length),
					.rmr_context = be32toh(descriptor.rmr_context) };
	detail("Received a descriptor: address %#jx, length %u, rmr_context %#x",
	       (uintmax_t)link->peer.virtual_address, link->peer.segment_length,
	       link->peer.rmr_context);
	return link->peer.segment_length == size ||
	       fail("the two ends have different options: -b %zu here, -b %u at the %s", size,
		    link->peer.segment_length, session_peer_role());
}

bool link_receive_descriptor(struct link *link, size_t size)
{
	DAT_EVENT event;

	return wait_completion(&link->waiter, link->evds.receive, "the peer's descriptor",
			       &event) &&
	       link_take_descriptor(link, &event, size);
}

bool link_introduce(struct link *link, const struct buffer *buffer, size_t size)
{
	report_step("trading descriptors");
	progress_expect(size, false);
	if (session.server)
		return link_receive_descriptor(link, size) &&
		       link_send_descriptor(link, buffer, size) && link_reap(link, 0);
	return link_send_descriptor(link, buffer, size) && link_receive_descriptor(link, size) &&
	       link_reap(link, 0);
}

bool link_reap(struct link *link, size_t at_most)
{
	for (; link->unreaped > at_most; link->unreaped--)
		if (!wait_completion(&link->waiter, link->evds.request, "a transfer to complete",
				     NULL))
			return false;
	return true;
}

bool is_extended(const DAT_EVENT *event, DAT_IB_EXT_TYPE type)
{
	return (int)event->event_number == DAT_IB_DTO_EVENT && extension_of(event).type == type;
}

bool is_immediate(const DAT_EVENT *event)
{
	return is_extended(event, DAT_IB_RDMA_WRITE_IMMED_DATA);
}

bool check_immediate(const DAT_EVENT *event, uint32_t value, size_t size)
{
	uint32_t found = extension_of(event).val.immed.data;
	DAT_SEG_LENGTH length = event->event_data.dto_completion_event_data.transfered_length;

	if (!is_immediate(event))
		return fail(
			"a message came in place of the immediate data; has the peer other options?");
	if (found != value)
		return fail("the immediate data is corrupt: it is %#x, not %#x", found, value);
	return length == size ||
	       fail("the write with immediate data had %u bytes, not %zu", length, size);
}
