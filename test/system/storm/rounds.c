/* A connection's traffic, its checks, and the ending that its plan asks for. */
#include "test/system/storm/crowd.h"

#include "tools/lib/pattern.h"
#include "tools/lib/report.h"

#include <inttypes.h>
#include <string.h>

/* A member's memory is one word, and then these. */
enum part {
	OUTBOX,
	INBOX,
	WRITTEN, /* the source at the client, and the target at the server */
	READ_BACK,
	PARTS
};

enum topic {
	QUESTION,
	ANSWER,
	BULK,
	TOPICS
};

enum {
	WORD = sizeof(uint64_t),
	INDEX_SHIFT = 33,
	SIZE_CLASSES = 8,
	SERIAL_STRIDE = 1000003, /* a pattern uses only 32 bits of its seed */
};

#define RECEIVE_BIT (UINT64_C(1) << 32)

static bool is_server(const struct member *member)
{
	return member->crowd->backlog;
}

size_t rounds_area_size(const struct crowd *crowd)
{
	return (WORD + PARTS * crowd->message_size + WORD - 1) / WORD * WORD;
}

static size_t word_offset(const struct member *member)
{
	return (member - member->crowd->members) * rounds_area_size(member->crowd);
}

static size_t offset_of(const struct member *member, enum part part)
{
	return word_offset(member) + WORD + part * member->crowd->message_size;
}

static uint8_t *bytes_of(const struct member *member, enum part part)
{
	return member->crowd->buffer.bytes + offset_of(member, part);
}

static uint64_t seed_of(const struct member *member, enum topic topic)
{
	return (member->plan.serial * SERIAL_STRIDE + member->round) * TOPICS + topic;
}

/* Short messages are as likely as long ones. */
static size_t length_of(const struct member *member, enum topic topic)
{
	uint32_t dice[2];

	pattern_fill((uint8_t *)dice, 0, sizeof(dice), ~seed_of(member, topic));
	return 1 + (dice[0] % member->crowd->message_size >> dice[1] % SIZE_CLASSES);
}

static DAT_LMR_TRIPLET compose(const struct member *member, enum part part, enum topic topic)
{
	size_t length = length_of(member, topic);

	pattern_fill(bytes_of(member, part), 0, length, seed_of(member, topic));
	return buffer_segment(&member->crowd->buffer, offset_of(member, part), length);
}

static bool check(const struct member *member, const char *what, enum part part, enum topic topic)
{
	size_t length = length_of(member, topic);

	member->crowd->tally.bytes += length;
	return pattern_check(what, bytes_of(member, part), 0, length, seed_of(member, topic));
}

static DAT_DTO_COOKIE next_cookie(struct member *member, struct ledger *ledger)
{
	uint64_t index = member - member->crowd->members;

	return cookie_of(index << INDEX_SHIFT | (ledger == &member->receives ? RECEIVE_BIT : 0) |
			 ledger->posted++);
}

static bool post_receive(struct member *member)
{
	DAT_LMR_TRIPLET inbox = buffer_segment(&member->crowd->buffer, offset_of(member, INBOX),
					       member->crowd->message_size);

	return CALL(dat_ep_post_recv, member->ep, 1, &inbox, next_cookie(member, &member->receives),
		    DAT_COMPLETION_DEFAULT_FLAG);
}

static bool post_send(struct member *member, enum topic topic)
{
	DAT_LMR_TRIPLET outbox = compose(member, OUTBOX, topic);

	return CALL(dat_ep_post_send, member->ep, 1, &outbox,
		    next_cookie(member, &member->requests), DAT_COMPLETION_DEFAULT_FLAG);
}

static bool post_write_and_read(struct member *member)
{
	DAT_LMR_TRIPLET source = compose(member, WRITTEN, BULK);
	DAT_LMR_TRIPLET sink = buffer_segment(&member->crowd->buffer, offset_of(member, READ_BACK),
					      source.segment_length);
	DAT_RMR_TRIPLET remote = member->remote;

	remote.virtual_address += offset_of(member, WRITTEN) - word_offset(member);
	remote.segment_length = source.segment_length;
	return CALL(dat_ep_post_rdma_write, member->ep, 1, &source,
		    next_cookie(member, &member->requests), &remote, DAT_COMPLETION_DEFAULT_FLAG) &&
	       CALL(dat_ep_post_rdma_read, member->ep, 1, &sink,
		    next_cookie(member, &member->requests), &remote, DAT_COMPLETION_DEFAULT_FLAG);
}

static bool post_addition(struct member *member)
{
	DAT_LMR_TRIPLET old = buffer_segment(&member->crowd->buffer, word_offset(member), WORD);
	DAT_RMR_TRIPLET counter = member->remote;

	counter.segment_length = WORD;
	return !member->crowd->has_atomics ||
	       CALL(dat_ib_post_fetch_and_add, member->ep, 1, &old,
		    next_cookie(member, &member->requests), &counter, DAT_COMPLETION_DEFAULT_FLAG);
}

static bool check_addition(const struct member *member)
{
	uint64_t old;

	memcpy(&old, member->crowd->buffer.bytes + word_offset(member), WORD);
	return !member->crowd->has_atomics || old == member->round ||
	       fail("the counter was %" PRIu64 " in round %" PRIu32, old, member->round);
}

bool rounds_begin(struct member *member)
{
	memset(member->crowd->buffer.bytes + word_offset(member), 0, WORD);
	return post_receive(member);
}

DAT_RMR_TRIPLET rounds_target(const struct member *member)
{
	const struct buffer *buffer = &member->crowd->buffer;

	return (DAT_RMR_TRIPLET){ .virtual_address = (uintptr_t)buffer->bytes + word_offset(member),
				  .rmr_context = buffer->rmr_context };
}

bool rounds_leave(struct member *member, DAT_CLOSE_FLAGS how)
{
	member->is_quiet = true;
	return CALL(dat_ep_disconnect, member->ep, how);
}

static bool is_last_round_of(const struct member *member, enum fate fate)
{
	return member->plan.fate == fate && member->round + 1 == member->plan.rounds;
}

static void count_round(struct member *member)
{
	member->has_message = false;
	member->round++;
	member->crowd->tally.rounds++;
}

static bool answer(struct member *member)
{
	bool is_last = is_last_round_of(member, FATE_SERVER);

	if (is_last_round_of(member, FATE_BOTH))
		return rounds_leave(member, DAT_CLOSE_ABRUPT_FLAG);
	if (!check(member, "a write", WRITTEN, BULK) || !post_receive(member) ||
	    !post_send(member, ANSWER))
		return false;
	count_round(member);
	return !is_last || rounds_leave(member, DAT_CLOSE_GRACEFUL_FLAG);
}

static bool ask(struct member *member)
{
	member->is_in_round = true;
	member->crowd->in_round++;
	if (!post_write_and_read(member) || !post_addition(member) || !post_send(member, QUESTION))
		return false;
	if (is_last_round_of(member, FATE_MIDWAY))
		return rounds_leave(member, DAT_CLOSE_ABRUPT_FLAG);
	if (!is_last_round_of(member, FATE_FREE))
		return true;
	member->is_quiet = member->is_freed = true;
	return CALL(dat_ep_free, member->ep);
}

static bool finish_round(struct member *member)
{
	if (!check(member, "a read", READ_BACK, BULK) || !check_addition(member))
		return false;
	member->is_in_round = false;
	member->crowd->in_round--;
	count_round(member);
	return member->is_quiet || post_receive(member);
}

static bool advance_client(struct member *member)
{
	if (member->has_message && !finish_round(member))
		return false;
	if (member->is_quiet)
		return true;
	if (member->is_in_round)
		return !is_last_round_of(member, FATE_BOTH) ||
		       rounds_leave(member, DAT_CLOSE_ABRUPT_FLAG);
	if (!member->crowd->is_running)
		return true;
	if (member->round < member->plan.rounds)
		return ask(member);
	return member->plan.fate == FATE_SERVER ||
	       rounds_leave(member, member->plan.fate == FATE_GRACEFUL ? DAT_CLOSE_GRACEFUL_FLAG
								       : DAT_CLOSE_ABRUPT_FLAG);
}

bool rounds_advance(struct member *member)
{
	if (!member->is_established || member->has_failed ||
	    member->requests.completed != member->requests.posted)
		return true;
	if (!is_server(member))
		return advance_client(member);
	return member->is_quiet || !member->has_message || answer(member);
}

static bool take_message(struct member *member, size_t length)
{
	enum topic topic = is_server(member) ? QUESTION : ANSWER;

	if (length != length_of(member, topic))
		return fail("a message had %zu bytes, not %zu", length, length_of(member, topic));
	member->has_message = true;
	return check(member, "a message", INBOX, topic);
}

bool rounds_complete(struct crowd *crowd, const DAT_EVENT *event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event->event_data.dto_completion_event_data;
	uint64_t cookie = done->user_cookie.as_64;

	if (cookie >> INDEX_SHIFT >= crowd->size)
		return fail("a completion has the unknown cookie %#" PRIx64, cookie);
	struct member *member = &crowd->members[cookie >> INDEX_SHIFT];
	struct ledger *ledger = cookie & RECEIVE_BIT ? &member->receives : &member->requests;

	if (ledger->completed == ledger->posted || (uint32_t)cookie != ledger->completed)
		return fail("post %" PRIu32 " of %" PRIu32 " completed when %" PRIu32 " was due",
			    (uint32_t)cookie, ledger->posted, ledger->completed);
	ledger->completed++;
	if (done->status != DAT_DTO_SUCCESS) {
		member->is_quiet = member->has_failed = true;
		return true;
	}
	if (ledger == &member->receives && !take_message(member, done->transfered_length))
		return false;
	return rounds_advance(member);
}
