/* Transfers that name memory which they may not use. */
#define TOPIC "fault"
#include "fixture.h"

enum flaw {
	UNKNOWN_CONTEXT,
	OUT_OF_RANGE,
	OTHER_PZ,
	FREED,
	NO_RIGHT,
	FLAWS
};

static const struct {
	const char *name;
	DAT_RETURN local_error;
} flaws[FLAWS] = {
	{ "unknown_context", DAT_PRIVILEGES_VIOLATION }, { "out_of_range", DAT_INVALID_PARAMETER },
	{ "other_pz", DAT_PROTECTION_VIOLATION },        { "freed", DAT_PRIVILEGES_VIOLATION },
	{ "no_right", DAT_PRIVILEGES_VIOLATION },
};

enum operation {
	WRITE,
	READ,
	SEND,
	RECEIVE,
	OPERATIONS
};

static const char *const operations[OPERATIONS] = { "write", "read", "send", "receive" };

/* Too long to go inline, and short enough for one packet. */
enum {
	SIZE = 512
};

static struct buffer flawed_buffer(enum flaw flaw, DAT_MEM_PRIV_FLAGS lesser_rights)
{
	struct buffer buffer =
		register_memory(map_memory(PAGE), flaw == OUT_OF_RANGE ? SIZE - 1 : SIZE,
				flaw == OTHER_PZ ? make_pz() : adapter.pz,
				flaw == NO_RIGHT ? lesser_rights : DAT_MEM_PRIV_ALL_FLAG);

	buffer.size = SIZE;
	if (flaw == FREED)
		OK(dat_lmr_free(buffer.lmr));
	if (flaw == UNKNOWN_CONTEXT) {
		buffer.lmr_context ^= 0x00a5a55a;
		buffer.rmr_context ^= 0x00a5a55a;
	}
	return buffer;
}

/* Nothing succeeds after a failure, and the EP is good for another connection. */
static void expect_dead_but_reusable(const struct pair *pair, const struct buffer *good)
{
	OK(post_send(&pair->active, all_of(good), 9));
	expect_status(pair->active.request, 9, DAT_DTO_ERR_FLUSHED);
	expect_quiet(pair->active.connect);
	expect_empty(pair->passive.connect);
	OK(dat_ep_reset(pair->active.ep));
	OK(dat_ep_reset(pair->passive.ep));
	connect_pair(pair);
	exchange(pair);
}

static const char *name_cell(int cell)
{
	return cell_name(operations[cell / FLAWS], flaws[cell % FLAWS].name);
}

/* No right is needed in order to read local memory. */
static const char *name_local_cell(int cell)
{
	bool reads_memory = cell / FLAWS == SEND || cell / FLAWS == WRITE;

	return reads_memory && cell % FLAWS == NO_RIGHT ? NULL : name_cell(cell);
}

static DAT_RETURN post(const struct end *end, enum operation operation, const struct buffer *local,
		       const struct buffer *remote)
{
	switch (operation) {
	case WRITE:
		return post_write(end, all_of(local), remote_all(remote), 1);
	case READ:
		return post_read(end, all_of(local), remote_all(remote), 1);
	case SEND:
		return post_send(end, all_of(local), 1);
	default:
		return post_recv(end, all_of(local), 1);
	}
}

/* A device may not say which local error it met: Soft-RoCE calls most of them EP errors. */
static void expect_local_error(DAT_EVD_HANDLE evd, DAT_DTO_COMPLETION_STATUS expected)
{
	DAT_DTO_COMPLETION_STATUS status = next_completion(evd, 1).status;

	if (status != DAT_DTO_ERR_LOCAL_EP || is_transport("TCP"))
		ck_assert_int_eq(status, expected);
}

/* Either the post is refused and nothing happens, or the operation fails and breaks the link. */
DEFINE_CASE(local, true, OPERATIONS *FLAWS, name_local_cell)
{
	enum operation operation = row / FLAWS;
	struct pair pair = connected_pair();
	struct buffer good = patterned_buffer(SIZE, 1);
	struct buffer bad = flawed_buffer(row % FLAWS, DAT_MEM_PRIV_LOCAL_READ_FLAG);

	if (operation == SEND)
		OK(post_recv(&pair.passive, all_of(&good), 2));

	DAT_RETURN posted = post(&pair.active, operation, &bad, &good);

	if (posted != DAT_SUCCESS) {
		FAILS(posted, flaws[row % FLAWS].local_error);
		pass_message(&pair.passive, &pair.active);
		expect_empty(pair.active.request);
		return;
	}
	if (operation == RECEIVE)
		OK(post_send(&pair.passive, all_of(&good), 2));
	expect_local_error(operation == RECEIVE ? pair.active.recv : pair.active.request,
			   DAT_DTO_ERR_LOCAL_PROTECTION);
	expect_end(&pair.active, DAT_CONNECTION_EVENT_BROKEN);
	expect_any_end(&pair.passive);
	expect_zeros(bad.bytes, PAGE);
	expect_pattern(good.bytes, SIZE, 1);
}

/* siw tells its user nothing of a Terminate that it receives: the connection just ends. */
static void expect_peer_to_object(const struct end *end)
{
	if (is_iwarp_device())
		expect_any_end(end);
	else
		expect_end(end, DAT_CONNECTION_EVENT_BROKEN);
}

/*
 * An iWARP device has usually completed a write by the time that the target objects to it. If it is
 * still sending, siw blames its own end.
 */
static void expect_refused(const struct end *end, enum operation operation)
{
	DAT_DTO_COMPLETION_STATUS status = next_completion(end->request, 1).status;
	bool untold = status == DAT_DTO_ERR_FLUSHED ||
		      (status == DAT_DTO_SUCCESS && operation == WRITE) ||
		      (status == DAT_DTO_ERR_LOCAL_EP && is_vendor("Linux Soft-iWARP"));

	if (!untold || !is_iwarp_device())
		ck_assert_int_eq(status, DAT_DTO_ERR_REMOTE_ACCESS);
}

DEFINE_CASE(remote, true, SEND *FLAWS, name_cell)
{
	enum operation operation = row / FLAWS;
	struct pair pair = connected_pair();
	struct pair bystanders = connected_pair();
	struct buffer good = patterned_buffer(SIZE, 1);
	DAT_MEM_PRIV_FLAGS needed =
		operation == READ ? DAT_MEM_PRIV_REMOTE_READ_FLAG : DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
	struct buffer bad = flawed_buffer(row % FLAWS, DAT_MEM_PRIV_ALL_FLAG & ~needed);

	OK(post(&pair.active, operation, &good, &bad));
	expect_refused(&pair.active, operation);
	expect_peer_to_object(&pair.active);
	expect_any_end(&pair.passive);
	expect_zeros(bad.bytes, PAGE);
	expect_pattern(good.bytes, SIZE, 1);
	exchange(&bystanders);
	expect_dead_but_reusable(&pair, &good);
}

static const struct {
	const char *name;
	size_t size;
	DAT_COMPLETION_FLAGS flags;
} refusals[] = {
	{ "small", 8, DAT_COMPLETION_DEFAULT_FLAG },
	{ "large", MIB, DAT_COMPLETION_DEFAULT_FLAG },
	{ "suppressed", 8, DAT_COMPLETION_SUPPRESS_FLAG },
};

/* One confirmation may cover several writes, but only the refused write may fail. */
TABLE_CASE(refused_write_is_told_from_its_neighbours, refusals)
{
	need_placed_completions();

	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(MIB, 1), bad = flawed_buffer(FREED, 0);
	struct buffer before = make_buffer(SIZE), after = make_buffer(SIZE);
	DAT_LMR_TRIPLET local = buffer_segment(&source, 0, refusals[row].size);
	DAT_RMR_TRIPLET remote = remote_part(&bad, 0, refusals[row].size);

	for (int i = 0; i < 3; i++)
		OK(post_write(&pair.active, buffer_segment(&source, 0, SIZE), remote_all(&before),
			      i));
	OK(dat_ep_post_rdma_write(pair.active.ep, 1, &local, cookie_of(3), &remote,
				  refusals[row].flags));
	OK(post_write(&pair.active, buffer_segment(&source, 0, SIZE), remote_all(&after), 4));
	for (int i = 0; i < 3; i++)
		expect_done(pair.active.request, i, SIZE);
	expect_status(pair.active.request, 3, DAT_DTO_ERR_REMOTE_ACCESS);
	expect_status(pair.active.request, 4, DAT_DTO_ERR_FLUSHED);
	expect_end(&pair.active, DAT_CONNECTION_EVENT_BROKEN);
	expect_any_end(&pair.passive);
	expect_pattern(before.bytes, SIZE, 1);
	expect_zeros(after.bytes, SIZE);
}

CASE(long_message_breaks_the_connection)
{
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(SIZE, 1), target = make_buffer(PAGE);

	OK(post_recv(&pair.passive, buffer_segment(&target, 0, SIZE - 1), 1));
	OK(post_recv(&pair.passive, all_of(&target), 2));
	OK(post_send(&pair.active, all_of(&source), 3));
	expect_local_error(pair.passive.recv, DAT_DTO_ERR_LOCAL_LENGTH);
	expect_status(pair.passive.recv, 2, DAT_DTO_ERR_FLUSHED);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_undelivered(pair.active.request, 3);
	expect_any_end(&pair.active);
	expect_zeros(target.bytes + SIZE - 1, PAGE - SIZE);
}

CASE(failure_is_reported_though_suppressed_and_flushes_the_rest)
{
	struct pair pair = connected_pair();
	struct buffer good = make_buffer(SIZE), other = make_buffer(SIZE);
	struct buffer bad = flawed_buffer(FREED, 0);
	DAT_LMR_TRIPLET local = all_of(&good);
	DAT_RMR_TRIPLET remote = remote_all(&bad);

	OK(post_recv(&pair.active, all_of(&other), 5));
	OK(post_read(&pair.active, local, remote_all(&other), 0));
	expect_done(pair.active.request, 0, SIZE);
	OK(dat_ep_post_rdma_read(pair.active.ep, 1, &local, cookie_of(1), &remote,
				 DAT_COMPLETION_SUPPRESS_FLAG));
	OK(post_write(&pair.active, local, remote_all(&other), 2));
	OK(post_read(&pair.active, local, remote_all(&other), 3));
	expect_failure(pair.active.request, 1);
	expect_status(pair.active.request, 2, DAT_DTO_ERR_FLUSHED);
	expect_status(pair.active.request, 3, DAT_DTO_ERR_FLUSHED);
	expect_status(pair.active.recv, 5, DAT_DTO_ERR_FLUSHED);
	expect_peer_to_object(&pair.active);
	OK(dat_ep_free(pair.active.ep));
	OK(dat_ep_free(pair.passive.ep));
}

/* Some devices can keep a short message in its completion, and copy it with no look at the key. */
static const struct {
	const char *name;
	size_t size;
} messages[] = { { "short", sizeof(uint64_t) }, { "long", SIZE } };

TABLE_CASE(receive_into_memory_freed_since_fails, messages)
{
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(messages[row].size, 1);
	struct buffer target = make_buffer(source.size);

	OK(post_recv(&pair.passive, all_of(&target), 1));
	OK(dat_lmr_free(target.lmr));
	OK(post_send(&pair.active, all_of(&source), 2));
	expect_failure(pair.passive.recv, 1);
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_undelivered(pair.active.request, 2);
	expect_zeros(target.bytes, target.size);
}
