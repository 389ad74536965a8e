/*
 * dtest's default test: streaming RDMA writes, RDMA reads, and a message ping-pong.
 *
 * A peer of ours fills its buffers with a known pattern, and every byte is checked. Of another
 * peer's data, only what the protocol fixes can be.
 */
#include "test/dtest/dtest.h"

#include "tools/lib/pattern.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	IMMEDIATE = 0x7777,
	MESSAGES = 100,
	PING = 0x55,
	PONG = 0xaa,
	MESSAGE_HEADER = 2, /* PING or PONG, and the round */
	CAPTION_SIZE = 32,
};

enum content {
	WRITTEN,
	OFFERED,
	SENT
};

static struct link *const connection = &dtest.link;

static uint64_t seed(enum content content, bool server)
{
	return 2 * content + server;
}

/* Written and offered data open with a caption, such as "client RDMA write data...". */
static size_t caption(char text[CAPTION_SIZE], enum content content, bool server)
{
	int length = snprintf(text, CAPTION_SIZE, "%s RDMA %s data...",
			      server ? "server" : "client", content == WRITTEN ? "write" : "read");

	return MIN((size_t)length + 1, options.size);
}

static void fill(const struct buffer *buffer, enum content content)
{
	char text[CAPTION_SIZE];
	size_t length = caption(text, content, session.server);

	memcpy(buffer->bytes, text, length);
	pattern_fill(buffer->bytes, length, options.size, seed(content, session.server));
}

static bool check_whole(const char *what, enum content content)
{
	char text[CAPTION_SIZE];
	size_t length = caption(text, content, !session.server);

	return pattern_check_copy(what, dtest.in.bytes, text, length) &&
	       pattern_check(what, dtest.in.bytes, length, options.size,
			     seed(content, !session.server));
}

static bool we_write(void)
{
	return !(options.one_way && session.server);
}

static bool peer_writes(void)
{
	return !options.one_way || session.server;
}

static bool make_room_to_write(uint64_t round, DAT_COMPLETION_FLAGS *flags)
{
	uint64_t interval = MIN(options.signal_every, LINK_REQUESTS / 2);
	bool signalled = round % interval == 0 || round == options.writes;

	if (!link_reap(connection, LINK_REQUESTS / interval - 1))
		return false;
	*flags = signalled ? DAT_COMPLETION_DEFAULT_FLAG : DAT_COMPLETION_SUPPRESS_FLAG;
	connection->unreaped += signalled;
	report_progress(round, options.writes);
	return true;
}

bool post_write(size_t size, uint64_t round)
{
	DAT_LMR_TRIPLET local = buffer_segment(&dtest.out, 0, size);
	DAT_RMR_TRIPLET remote = connection->peer;
	DAT_COMPLETION_FLAGS flags;

	remote.segment_length = local.segment_length;
	return make_room_to_write(round, &flags) && CALL(dat_ep_post_rdma_write, connection->ep, 1,
							 &local, cookie_of(round), &remote, flags);
}

static bool immediate_is_due(void)
{
	return options.write_only && session.adapter.limits.extension_supported == DAT_EXTENSION_IB;
}

/* Over TCP, a peer on another iWARP stack takes no immediate data, and sends none. */
static bool post_last_write(bool *immediate)
{
	DAT_LMR_TRIPLET local = buffer_segment(&dtest.out, 0, options.size);

	if (!*immediate)
		return post_write(options.size, options.writes);

	DAT_RETURN code = dat_ib_post_rdma_write_immed(connection->ep, 1, &local, cookie_of(0),
						       &connection->peer, IMMEDIATE,
						       DAT_COMPLETION_DEFAULT_FLAG);

	if (DAT_GET_TYPE(code) == DAT_MODEL_NOT_SUPPORTED) {
		*immediate = false;
		return post_write(options.size, options.writes);
	}
	connection->unreaped++;
	return call_succeeded("dat_ib_post_rdma_write_immed", code);
}

static bool stream_writes(bool *immediate)
{
	for (uint64_t round = 1; round < options.writes; round++)
		if (!post_write(options.size, round))
			return false;
	return post_last_write(immediate) && link_reap(connection, 0);
}

/* Writes raise no event at their target. To see progress, we clear a byte and watch it return. */
static bool writes_are_landing(void *first_byte)
{
	volatile uint8_t *target = dtest.in.bytes;
	uint8_t found = *target;

	if (!found)
		return false;
	*(uint8_t *)first_byte = found;
	*target = 0;
	return true;
}

static bool await_end_of_writes(bool immediate_expected)
{
	struct waiter waiter = connection->waiter;
	uint8_t first_byte = 0;
	DAT_EVENT event;

	waiter.peer_made_progress = writes_are_landing;
	waiter.context = &first_byte;
	if (!wait_completion(&waiter, connection->evds.receive, "the end of the peer's writes",
			     &event))
		return false;
	if (!dtest.in.bytes[0])
		dtest.in.bytes[0] = first_byte;
	if (immediate_expected || (options.write_only && is_immediate(&event)))
		return check_immediate(&event, IMMEDIATE, options.size) &&
		       link_receive_descriptor(connection, options.size);
	return link_take_descriptor(connection, &event, options.size);
}

/* OFA DAPL's data is known only to the end of its caption. With -w its last byte is a count. */
static bool check_written(size_t *checked)
{
	const char *what = "the data that the peer wrote";
	char text[CAPTION_SIZE];

	*checked = options.size;
	if (session.peer_is_ours)
		return check_whole(what, WRITTEN);
	*checked = caption(text, WRITTEN, !session.server) - 1;
	return pattern_check_copy(what, dtest.in.bytes, text, *checked);
}

static void report_writes(double total_us, uint64_t polls, size_t checked)
{
	uint64_t count = options.writes * (options.one_way ? 1 : 2);
	double rate = (double)count * (double)options.size / total_us;

	if (peer_writes())
		say("%d Checked %zu bytes of the last write", getpid(), checked);
	if (!we_write())
		return;
	say("%d: RDMA write (%s-direction): Total=%.2f usec, itime=%.2f us, poll=%ju, %ju x %ju, "
	    "%.2f MB/sec",
	    getpid(), options.one_way ? "uni" : "bi", total_us, total_us / (double)count,
	    (uintmax_t)polls, (uintmax_t)count, (uintmax_t)options.size, rate);
	RESULTS_FIGURE("rdma_write", { "count", count }, { "bytes", options.size },
		       { "total_us", total_us }, { "mb_per_s", rate });
}

/* This phase ends by trading the descriptors of the next phase's buffers. */
bool write_phase(void)
{
	const struct buffer *next = options.write_only ? &dtest.in : &dtest.offer;
	bool immediate = immediate_is_due() && we_write();
	size_t checked = 0;

	report_step("RDMA write");
	progress_expect(options.size * MIN(options.writes, options.signal_every), false);
	say("\n %d RDMA WRITE %sDATA with SEND MSG\n", getpid(), immediate_is_due() ? "IMM " : "");
	fill(&dtest.out, WRITTEN);
	if (!options.write_only)
		fill(&dtest.offer, OFFERED);

	uint64_t polls = wait_empty_polls();
	double began = clock_now();

	if (we_write() && !stream_writes(&immediate))
		return false;
	if (!session.server && !link_send_descriptor(connection, next, options.size))
		return false;
	if (!await_end_of_writes(immediate && peer_writes()))
		return false;
	if (session.server && !link_send_descriptor(connection, next, options.size))
		return false;

	double total_us = (clock_now() - began) * MICROSECONDS;

	if (peer_writes() && !check_written(&checked))
		return false;
	report_writes(total_us, wait_empty_polls() - polls, checked);
	return true;
}

/* OFA DAPL's dtest has us read the buffer that we wrote, while it rewrites the caption. */
static bool check_read(size_t *checked)
{
	const char *what = "the data read from the peer";
	size_t from = we_write() ? MIN(CAPTION_SIZE, options.size) : options.size;

	*checked = options.size;
	if (session.peer_is_ours)
		return check_whole(what, OFFERED);
	*checked -= from;
	return pattern_check(what, dtest.in.bytes, from, options.size,
			     seed(WRITTEN, session.server));
}

static bool read_once(double *elapsed_us, uint64_t *polls)
{
	DAT_LMR_TRIPLET local = buffer_segment(&dtest.in, 0, options.size);

	memset(dtest.in.bytes, 0, options.size);
	*polls = wait_empty_polls();

	double began = clock_now();

	connection->unreaped++;
	if (!CALL(dat_ep_post_rdma_read, connection->ep, 1, &local, cookie_of(0), &connection->peer,
		  DAT_COMPLETION_DEFAULT_FLAG) ||
	    !link_reap(connection, 0))
		return false;
	*elapsed_us = (clock_now() - began) * MICROSECONDS;
	*polls = wait_empty_polls() - *polls;
	return true;
}

bool read_phase(void)
{
	double each_us[LINK_READS], total_us = 0;
	uint64_t polls[LINK_READS];
	size_t checked = 0;

	report_step("RDMA read");
	progress_expect(options.size, true);
	say("\n %d RDMA READ DATA with SEND MSG\n", getpid());
	for (int i = 0; i < LINK_READS; i++) {
		if (!read_once(&each_us[i], &polls[i]) || !check_read(&checked))
			return false;
		total_us += each_us[i];
	}
	say("%d Checked %zu bytes of each read", getpid(), checked);
	for (int i = 0; options.timings && i < LINK_READS; i++)
		say("%d: RDMA read:   Total=%10.2f usec,   %d bursts, itime=%10.2f usec, pc=%ju",
		    getpid(), total_us, LINK_READS, each_us[i], (uintmax_t)polls[i]);
	RESULTS_FIGURE("rdma_read", { "count", LINK_READS }, { "bytes", options.size },
		       { "total_us", total_us },
		       { "mb_per_s", LINK_READS * (double)options.size / total_us });
	return true;
}

/* Two buffers take turns, so that one can be checked while the next message lands in the other. */
static const struct buffer *inbox(int round)
{
	return round % 2 ? &dtest.offer : &dtest.in;
}

static bool expect_message(int round)
{
	DAT_LMR_TRIPLET whole = buffer_segment(inbox(round), 0, options.size);

	return round == MESSAGES || CALL(dat_ep_post_recv, connection->ep, 1, &whole,
					 cookie_of(LINK_MAX_MESSAGES), DAT_COMPLETION_DEFAULT_FLAG);
}

static bool send_message(int round)
{
	const uint8_t header[MESSAGE_HEADER] = { session.server ? PONG : PING, (uint8_t)round };
	DAT_LMR_TRIPLET whole = buffer_segment(&dtest.out, 0, options.size);

	if (!link_reap(connection, 0))
		return false;
	memcpy(dtest.out.bytes, header, MIN(sizeof(header), options.size));
	connection->unreaped++;
	return CALL(dat_ep_post_send, connection->ep, 1, &whole, cookie_of(0),
		    DAT_COMPLETION_DEFAULT_FLAG);
}

static bool receive_message(int round)
{
	DAT_EVENT event;
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event.event_data.dto_completion_event_data;

	if (!wait_completion(&connection->waiter, connection->evds.receive, "a message", &event))
		return false;
	if (done->transfered_length != options.size)
		return fail("a message has %u bytes, not %ju", done->transfered_length,
			    (uintmax_t)options.size);
	return expect_message(round + 1);
}

static bool check_message(int round)
{
	const uint8_t header[MESSAGE_HEADER] = { session.server ? PING : PONG, (uint8_t)round };
	const uint8_t *bytes = inbox(round)->bytes;
	size_t known = session.peer_is_ours ? options.size : 1;

	return pattern_check_copy("a message", bytes, header, MIN(sizeof(header), known)) &&
	       pattern_check("a message", bytes, sizeof(header), known,
			     seed(SENT, !session.server));
}

/* The server checks after it has answered. The client's checks are subtracted from the time. */
static bool bounce_messages(double *total_us)
{
	double began = clock_now();

	for (int round = 0; round < MESSAGES; round++) {
		report_progress(round, MESSAGES);
		if (!(session.server ? receive_message(round) && send_message(round)
				     : send_message(round) && receive_message(round)))
			return false;

		double paused = clock_now();

		if (!check_message(round))
			return false;
		if (!session.server)
			began += clock_now() - paused;
	}
	*total_us = (clock_now() - began) * MICROSECONDS;
	return true;
}

bool message_phase(void)
{
	/* OFA DAPL's dtest posts its receives late, so we give it a second. */
	const double grace = session.peer_is_ours ? 0 : 1;
	double total_us;

	report_step("message ping-pong");
	say("\n %d PING DATA with SEND MSG\n", getpid());
	pattern_fill(dtest.out.bytes, 0, options.size, seed(SENT, session.server));
	if (!expect_message(0) || !link_send_descriptor(connection, &dtest.offer, options.size) ||
	    !link_receive_descriptor(connection, options.size) || !wait_seconds(grace))
		return false;
	/* Only now do we know that the peer's reads are over. */
	progress_expect(options.size, false);
	if (!bounce_messages(&total_us))
		return false;

	double latency_us = total_us / link_crossings(MESSAGES);
	double rate = (double)options.size / latency_us;

	say("%d Checked %ju bytes of each message", getpid(),
	    (uintmax_t)(session.peer_is_ours ? options.size : 1));
	say("%d: Message PingPong: (%d x %ju) Total %.2f us: latency %.2f us, BW %.2f MB/s",
	    getpid(), MESSAGES, (uintmax_t)options.size, total_us, latency_us, rate);
	RESULTS_FIGURE("message_ping_pong", { "count", MESSAGES }, { "bytes", options.size },
		       { "total_us", total_us }, { "latency_us", latency_us },
		       { "mb_per_s", rate });
	return true;
}
