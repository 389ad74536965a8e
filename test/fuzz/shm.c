/*
 * Fuzzes shared memory. Two endpoints of one adapter are connected through it, with no thread. An
 * input is a list of moves: either end posts or is served, or something tampers with the memory.
 * Only what a peer may write must change, and another connection must go on. If nothing tampered,
 * every transfer must succeed.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/shm.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/fake_core.h"
#include "util/log.h"

/* Each is a byte, twice this plus the end that it is for. Its arguments follow. */
enum move {
	SERVE,
	RECEIVE,
	POST,     /* operation, length */
	FORGE,    /* whether it is a loan, size, a frame's bytes */
	SCRIBBLE, /* offset in that end's side of the segment, size, bytes */
	SMEAR,    /* the same, in its bulk area */
	MOVES
};

enum {
	AREA = LOAN_LEAST + 2 * STREAM_PAYLOAD,
	GAP = 128,
	SOURCE = GAP,
	SINK = SOURCE + AREA + GAP,
	ARENA = SINK + AREA + GAP,
	MOST_MOVES = 200,
	FIRST_KEY = 0x1001,
	FIRST_PORT = 30000,
	PORTS = 2000,
	QUIET_ROUNDS = 2,
};

#define ARENA_ADDRESS UINT64_C(0x60000000) /* free with and without a sanitizer */

static struct end {
	struct ep ep;
	uint8_t *arena;
	uint32_t source_key, sink_key;
	uint32_t posts, sends, receives;
	uint32_t filled; /* so many bytes of its sink are to match the source */
} ends[2], bystanders[2];

static uint8_t pristine[ARENA];
static struct transport_cq *cq;
static struct wire_bytes input;
static bool has_tampered;
static int breaks; /* that the last input caused */

/* ---- The system, as the transport sees it ---- */

bool give_keys(void *bytes, size_t size) IN_PLACE_OF(random_fill);
uint64_t give_time(void) IN_PLACE_OF(clock_now);
int skip_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
	IN_PLACE_OF(thread_start);

bool give_keys(void *bytes, size_t size)
{
	for (uint32_t i = 0, key = FIRST_KEY; i < size / sizeof(key); i++, key++)
		memcpy((uint32_t *)bytes + i, &key, sizeof(key));
	return true;
}

/* It runs fast, so that no input waits for a borrower that seems to be copying. */
uint64_t give_time(void)
{
	static uint64_t now;

	return now += NS_PER_MS;
}

int skip_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	(void)thread, (void)name, (void)run, (void)argument;
	return 0;
}

/* ---- The ends ---- */

static struct end *peer_of(const struct end *end)
{
	return &ends[end == ends];
}

static uint32_t grant(uint8_t *bytes, int rights)
{
	static struct transport_region *regions[4];
	static size_t count;
	struct transport_keys keys;

	REQUIRE(!transport_region_register(rig.pz, bytes, AREA, rights, &keys, &regions[count++]));
	return keys.remote;
}

static void join(struct end pair[2])
{
	for (int i = 0; i < 2; i++)
		rig_create_ep(&pair[i].ep, (struct transport_ep_config){ .request_cq = cq,
									 .receive_cq = cq,
									 .request_depth = RIG_DEPTH,
									 .receive_depth = RIG_DEPTH,
									 .request_segments = 1,
									 .receive_segments = 1,
									 .reads_in = 4,
									 .reads_out = 4 });
	rig_connect(&pair[0].ep, &rig.address, NULL, 0);
	rig_accept(&pair[1].ep, NULL, 0);
	AWAIT(pair[0].ep.is_established && pair[1].ep.is_established);
	REQUIRE(pair[0].ep.transport->stream.shm);
}

void target_begin(void)
{
	uint8_t *arenas = mmap((void *)(uintptr_t)ARENA_ADDRESS, 2 * (size_t)ARENA,
			       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error = EADDRINUSE;

	unsetenv("DAPL_TCP_SHM");
	log_configure(LOG_ERROR | LOG_WARN | LOG_CM, 0);
	rig_start("lo 0", true);
	for (int i = 0; i < PORTS && error == EADDRINUSE; i++)
		error = rig_listen(FIRST_PORT + (getpid() + i) % PORTS);
	REQUIRE(!error && arenas != MAP_FAILED);
	cq = rig_cq(RIG_DEPTH);
	for (size_t i = 0; i < ARENA; i++)
		pristine[i] = (uint8_t)(i % 251 | 0x80);
	for (size_t i = 0; i < 2; i++) {
		ends[i].arena = arenas + i * ARENA;
		ends[i].source_key = grant(ends[i].arena + SOURCE, DAT_MEM_PRIV_REMOTE_READ_FLAG);
		ends[i].sink_key = grant(ends[i].arena + SINK, RIG_RIGHTS);
	}
	join(bystanders);
}

static bool serve(const struct end *end)
{
	return conn_lock_and_serve(end->ep.transport, EPOLLIN);
}

static void settle(const struct end pair[2])
{
	for (int quiet = 0; quiet < QUIET_ROUNDS;) {
		bool moved = serve(&pair[0]);

		quiet = serve(&pair[1]) || moved ? 0 : quiet + 1;
		rig_drive(NULL);
		loop_turn(rig.loop, 0);
	}
}

/* ---- Moves ---- */

static uint32_t next(int bytes)
{
	uint32_t number = 0;

	for (; bytes && input.size; bytes--, input.size--)
		number = number << 8 | *input.start++;
	return number;
}

static void next_bytes(uint8_t *to, size_t size)
{
	while (size--)
		*to++ = next(1);
}

static DAT_LMR_TRIPLET part(const struct end *end, bool of_sink, uint32_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)end->arena + (of_sink ? SINK : SOURCE), length,
				  of_sink ? end->sink_key : end->source_key };
}

static void receive(struct end *end)
{
	DAT_LMR_TRIPLET sink = part(end, true, AREA);

	end->receives++;
	REQUIRE(!transport_post_receive(end->ep.transport, rig_token(&end->ep, &end->ep.receives),
					&sink, 1));
}

/* Every transfer starts at the front of the source and of the sink, so their order is no matter. */
static void post(struct end *end, enum transport_operation operation, uint32_t length)
{
	bool is_read = operation == TRANSPORT_READ;
	struct end *to = is_read ? end : peer_of(end);
	DAT_LMR_TRIPLET local = part(end, is_read, length);
	DAT_LMR_TRIPLET remote = part(peer_of(end), !is_read, length);
	struct transport_request request = { .token = rig_token(&end->ep, &end->ep.requests),
					     .operation = operation,
					     .segments = &local,
					     .count = 1,
					     .length = length,
					     .remote_address = remote.virtual_address,
					     .remote_key = remote.lmr_context };

	end->posts++;
	end->sends += operation == TRANSPORT_SEND || operation == TRANSPORT_WRITE_IMMEDIATE;
	to->filled = MAX(to->filled, length);
	REQUIRE(!transport_post_request(end->ep.transport, &request));
}

static void forge(struct stream *stream)
{
	bool is_loan = next(1) & 1;
	uint32_t size = next(1);

	if (!stream_has_room(stream))
		return;
	if (is_loan)
		stream_lend(stream);
	next_bytes(stream_claim(stream, size), size);
	stream_commit(stream, size);
}

static void scribble(void *area, size_t area_size)
{
	size_t offset = next(2) % area_size, size = next(1);

	next_bytes((uint8_t *)area + offset, MIN(size, area_size - offset));
}

static void make_move(enum move move, struct end *end)
{
	static const enum transport_operation operations[] = { TRANSPORT_SEND, TRANSPORT_WRITE,
							       TRANSPORT_READ,
							       TRANSPORT_WRITE_IMMEDIATE };
	struct stream *stream = &end->ep.transport->stream;

	has_tampered |= move >= FORGE;
	if (move == SERVE) {
		serve(end);
	} else if (move == RECEIVE) {
		receive(end);
	} else if (move == POST) {
		enum transport_operation operation = operations[next(1) % 4];

		post(end, operation, next(3) % (AREA + 1));
	} else if (move == FORGE) {
		forge(stream);
	} else if (move == SCRIBBLE) {
		scribble(stream->shm->own, sizeof(*stream->shm->own));
	} else {
		scribble(stream->shm->own_bulk, SHM_BULK);
	}
}

/* ---- What must hold ---- */

static void require_successes(const struct inbox *inbox, uint32_t count)
{
	REQUIRE(inbox->added == count);
	for (uint32_t i = 0; i < count; i++)
		REQUIRE(inbox->at[i].status == DAT_DTO_SUCCESS);
}

static void check(const struct end *end)
{
	size_t written = has_tampered ? AREA : end->filled;

	REQUIRE(memcmp(end->arena, pristine, SINK) == 0);
	REQUIRE(!memcmp(end->arena + SINK + written, pristine + SINK + written,
			ARENA - SINK - written));
	REQUIRE(end->ep.requests.added <= end->posts && end->ep.receives.added <= end->receives);
	if (has_tampered)
		return;
	REQUIRE(!rig_has_ended(&end->ep));
	REQUIRE(memcmp(end->arena + SINK, pristine + SOURCE, written) == 0);
	require_successes(&end->ep.requests, end->posts);
	require_successes(&end->ep.receives, peer_of(end)->sends);
}

static void check_bystanders(void)
{
	struct ep *ep = &bystanders[0].ep;
	struct transport_request write = { .token = rig_token(ep, &ep->requests),
					   .operation = TRANSPORT_WRITE };

	ep->requests.added = 0;
	REQUIRE(!transport_post_request(ep->transport, &write));
	settle(bystanders);
	require_successes(&ep->requests, 1);
}

void target_run(const uint8_t *data, size_t size)
{
	input = (struct wire_bytes){ data, size };
	has_tampered = false;
	join(ends);
	for (struct end *end = ends; end < ends + 2; end++) {
		memcpy(end->arena, pristine, ARENA);
		end->posts = end->sends = end->receives = end->filled = 0;
	}
	for (int moves = 0; input.size && moves < MOST_MOVES; moves++) {
		uint32_t byte = next(1);

		make_move(byte / 2 % MOVES, &ends[byte % 2]);
	}
	for (struct end *end = ends; end < ends + 2; end++)
		while (end->receives < peer_of(end)->sends)
			receive(end);
	settle(ends);
	breaks = (ends[0].ep.ending == TRANSPORT_BROKEN) + (ends[1].ep.ending == TRANSPORT_BROKEN);
	for (struct end *end = ends; end < ends + 2; end++) {
		check(end);
		transport_ep_destroy(end->ep.transport);
	}
	check_bystanders();
}

/* ---- Seeds ---- */

static struct {
	uint8_t bytes[1024];
	size_t size;
} seed;

static void add(uint32_t number, int bytes)
{
	while (bytes--)
		seed.bytes[seed.size++] = number >> 8 * bytes;
}

static void add_move(enum move move, int end)
{
	add(2 * move + end, 1);
}

static void add_post(int end, int operation, uint32_t length)
{
	add_move(POST, end);
	add(operation, 1);
	add(length, 3);
}

static void add_bytes(const void *bytes, size_t size)
{
	add(size, 1);
	memcpy(seed.bytes + seed.size, bytes, size);
	seed.size += size;
}

static void add_scribble(enum move move, int end, size_t offset, size_t size)
{
	add_move(move, end);
	add(offset, 2);
	add_bytes("\x7f\x7f\x7f\x7f\x7f\x7f\x7f\x7f", size);
}

/* The first end lends a write that stops at the end of the other's sink, or goes beyond. */
static void add_forged_loan(uint64_t address, uint32_t excess)
{
	DAT_LMR_TRIPLET sink = part(&ends[1], true, AREA);
	struct wire_header header = {
		sink.virtual_address + excess, sink.lmr_context, 0, WIRE_LOAN_SIZE, WIRE_WRITE, true
	};
	uint8_t frame[SHM_INLINE];
	size_t size = wire_put_header(frame, &header);

	size += wire_put_loan(frame + size, &(struct wire_loan){ address, AREA });
	add_move(FORGE, 0);
	add(true, 1);
	add_bytes(frame, size + wire_put_trailer(frame, size, false));
}

/* A seed is useful only if it does what it was made for. */
static void end_seed(seed_fn *take, bool should_break)
{
	target_run(seed.bytes, seed.size);
	REQUIRE((breaks > 0) == should_break);
	take(seed.bytes, seed.size);
	seed.size = 0;
}

static void take_honest_seeds(seed_fn *take)
{
	static const uint32_t lengths[] = { 0, 8, SHM_INLINE, LOAN_LEAST - 1, AREA };

	for (int has_receive = 0; has_receive < 2; has_receive++)
		for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths); i++) {
			if (has_receive)
				add_move(RECEIVE, 1);
			for (int turn = 0; turn < 8; turn++) {
				add_post(turn / 4, turn % 4, lengths[i]);
				add_move(SERVE, turn % 2);
			}
			end_seed(take, false);
		}
	for (int i = 0; i < 2 * SHM_SLOTS; i++)
		add_post(0, i % 2, 1);
	end_seed(take, false);
}

/* The first send stays parked for a while after its receive is posted, and an ack leaves then. */
static void take_pause_seed(seed_fn *take)
{
	add_post(0, 0, 8);
	add_move(SERVE, 1);
	add_move(RECEIVE, 1);
	add_post(1, 2, AREA);
	for (int turn = 0; turn < 32; turn++) {
		add_move(SERVE, turn % 2);
		add_post(0, 1, 2 * STREAM_PAYLOAD);
	}
	end_seed(take, false);
}

void target_seeds(seed_fn *take)
{
	static const struct {
		enum move move;
		int end;
		size_t offset, size;
		uint32_t length;
	} scribbles[] = {
		/* The first end's first slot has the ack that ends the handshake. */
		{ SCRIBBLE, 0, offsetof(struct shm_side, slots[1].label), 8, 8 },
		{ SCRIBBLE, 0, offsetof(struct shm_side, slots[1].placed), 8, 8 },
		{ SCRIBBLE, 0, offsetof(struct shm_side, slots[1].bulk_offset), 4, 1000 },
		{ SCRIBBLE, 1, offsetof(struct shm_side, placed), 8, 8 },
		{ SCRIBBLE, 0, offsetof(struct shm_side, loan), 4, AREA },
		{ SMEAR, 0, 0, 8, 1000 },
	};
	uint64_t source = (uintptr_t)ends[0].arena + SOURCE;

	take_honest_seeds(take);
	take_pause_seed(take);
	for (size_t i = 0; i < sizeof(scribbles) / sizeof(*scribbles); i++) {
		add_post(0, 1, scribbles[i].length);
		add_scribble(scribbles[i].move, scribbles[i].end, scribbles[i].offset,
			     scribbles[i].size);
		end_seed(take, true);
	}
	for (uint32_t excess = 0; excess < 2; excess++) {
		add_forged_loan(source, excess);
		end_seed(take, excess);
	}
}
