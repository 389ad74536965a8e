/*
 * Fuzzes MPA and DDP, through the real handshake, receive and placement code. An input is a byte of
 * flags, a byte that chooses where to cut the stream, and then all that a peer sends. The peer must
 * reach only the memory that it is allowed to, our own frames must be valid, and the cuts must make
 * no difference.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "dapl/tcp/wire.h"
#include "test/fuzz/fuzz.h"
#include "test/fuzz/stack.h"

enum flag {
	AS_INITIATOR = 1,
	REJECTING = 2,
	SHARING = 4,
	MENDING_CRCS = 8, /* which no mutation would get right */
	IN_ONE_LUMP = 16,
	PEER_TO_PEER = 32, /* we ask for it; in a seed, the peer does too */
};

enum {
	/* These limits are too low for the transport to stop reading. */
	MAX_STREAM = 40000,
	MAX_FRAMES = 300,
	NEAR_END = 80,
};

struct stream {
	uint8_t bytes[MAX_STREAM];
	size_t size;
	bool has_greeting;
	struct wire_greeting greeting;
	size_t ends[MAX_FRAMES + 2], part_count; /* the greeting, each frame, and any rest */
	struct wire_read reads[MAX_FRAMES];
	size_t read_count;
	bool has_dialogue; /* reads, atomics or their responses */
};

/* ---- The input, as the plain decoders see it ---- */

static void check_header_round_trip(const struct wire_header *header, size_t head_size)
{
	uint8_t bytes[WIRE_UNTAGGED_HEAD];
	struct wire_bytes input = { bytes, wire_put_header(bytes, header) }, piece;
	struct wire_parser parser = { 0 };
	const struct wire_header *again = &parser.header;

	REQUIRE(input.size == head_size && wire_parse(&parser, &input, &piece) == WIRE_BEGIN);
	REQUIRE(again->opcode == header->opcode && again->last == header->last);
	REQUIRE(again->key == header->key && again->offset == header->offset);
	REQUIRE(again->msn == header->msn && again->length == header->length);
}

static void find_greeting(struct stream *stream, bool is_reply)
{
	uint8_t again[WIRE_GREETING_MAX];
	size_t size =
		stream->size < WIRE_GREETING_HEAD ? 0 : wire_greeting_size(stream->bytes, is_reply);

	stream->has_greeting = size && size <= stream->size;
	if (!stream->has_greeting)
		return;
	wire_get_greeting(stream->bytes, &stream->greeting);
	REQUIRE(wire_put_greeting(again, &stream->greeting) == size);
	REQUIRE(wire_greeting_size(again, is_reply) == size);
	REQUIRE(!memcmp(again + size - stream->greeting.size, stream->greeting.data,
			stream->greeting.size));
	stream->ends[stream->part_count++] = size;
}

static void note_frame(struct stream *stream, const struct wire_header *header,
		       const uint8_t *payload)
{
	uint8_t again[WIRE_READ_SIZE];

	stream->has_dialogue |=
		header->opcode != WIRE_WRITE && wire_queue_of(header->opcode) != WIRE_QUEUE_SEND;
	if (header->opcode != WIRE_READ_REQUEST)
		return;
	wire_get_read(payload, &stream->reads[stream->read_count]);
	wire_put_read(again, &stream->reads[stream->read_count++]);
	REQUIRE(memcmp(again, payload, sizeof(again)) == 0);
}

static void find_frames(struct stream *stream, bool mends_crcs)
{
	struct wire_parser parser = { 0 };

	while (stream->part_count <= MAX_FRAMES) {
		size_t start = stream->ends[stream->part_count - 1];
		uint8_t *frame = stream->bytes + start;
		struct wire_bytes input = { frame, stream->size - start }, piece;

		if (wire_parse(&parser, &input, &piece) != WIRE_WHOLE)
			return;
		check_header_round_trip(&parser.header, piece.start - frame);
		note_frame(stream, &parser.header, piece.start);
		if (mends_crcs)
			wire_put_trailer(frame, piece.start + piece.size - frame, true);
		stream->ends[stream->part_count++] = input.start - stream->bytes;
	}
	stream->size = stream->ends[MAX_FRAMES];
}

static void read_stream(struct stream *stream, unsigned int flags, const uint8_t *data, size_t size)
{
	stream->size = MIN(size, MAX_STREAM);
	stream->part_count = stream->read_count = 0;
	stream->has_dialogue = false;
	memcpy(stream->bytes, data, stream->size);
	find_greeting(stream, flags & AS_INITIATOR);
	if (stream->has_greeting)
		find_frames(stream, flags & MENDING_CRCS);
	stream->ends[stream->part_count++] = stream->size;
}

/* ---- What came out ---- */

static bool may_read(const struct wire_read *read)
{
	for (const struct area *area = areas; area < areas + AREAS; area++)
		if (area->key == read->source_key)
			return area->is_readable && read->source_offset >= area->address &&
			       read->source_offset - area->address <= area->length &&
			       read->length <= area->length - (read->source_offset - area->address);
	return false;
}

static void check_frames(const struct stream *stream, struct wire_bytes output, bool has_crcs,
			 bool was_established)
{
	struct wire_parser parser = { .checks_crc = has_crcs };
	const struct wire_header *header = &parser.header;
	const struct wire_read *read = stream->reads;
	struct wire_bytes piece;
	uint32_t answered = 0;

	while (output.size) {
		REQUIRE(wire_parse(&parser, &output, &piece) == WIRE_WHOLE);
		REQUIRE(header->opcode == WIRE_TERMINATE ? !output.size : was_established);
		if (header->opcode != WIRE_READ_RESPONSE)
			continue;
		REQUIRE(read < stream->reads + stream->read_count);
		REQUIRE(!header->length || may_read(read));
		REQUIRE(header->key == read->sink_key &&
			header->offset == read->sink_offset + answered);
		answered += header->length;
		REQUIRE(header->last ? answered == read->length : answered < read->length);
		read += header->last;
		answered = header->last ? 0 : answered;
	}
}

static void check_output(const struct stream *stream, unsigned int flags,
			 const struct outcome *outcome)
{
	const struct wire_greeting *theirs = &stream->greeting;
	bool is_initiator = flags & AS_INITIATOR;
	struct wire_greeting ours;

	REQUIRE(stream->has_greeting || !(outcome->was_called || outcome->was_established));
	if (outcome->was_called || outcome->was_established)
		REQUIRE(outcome->private_data_size == theirs->size &&
			memcmp(outcome->private_data, theirs->data, theirs->size) == 0);
	if (!outcome->output_size)
		return;
	size_t size = wire_greeting_size(outcome->output, !is_initiator);

	REQUIRE(size && size <= outcome->output_size);
	wire_get_greeting(outcome->output, &ours);
	REQUIRE(ours.peer_to_peer ==
		(is_initiator ? !!(flags & PEER_TO_PEER) : theirs->peer_to_peer));
	REQUIRE(ours.ready_by_write + ours.ready_by_read == ours.peer_to_peer);
	check_frames(stream,
		     (struct wire_bytes){ outcome->output + size, outcome->output_size - size },
		     (ours.flags | theirs->flags) & WIRE_CRC, outcome->was_established);
}

/*
 * If the stream comes in one piece, its ending can arrive before our output has gone. So the output
 * and our requests' completions are compared only if `in_output`.
 */
static void require_same(const struct outcome *one, const struct outcome *other, bool in_output)
{
	size_t completions = in_output ? RECEIVES + REQUESTS : RECEIVES;

	REQUIRE(one->was_established == other->was_established);
	REQUIRE(one->ending == other->ending && strcmp(one->cause, other->cause) == 0);
	REQUIRE(!memcmp(one->completions, other->completions,
			completions * sizeof(*one->completions)));
	REQUIRE(memcmp(one->memory, other->memory, ARENA_SIZE) == 0);
	REQUIRE(!in_output || (one->output_size == other->output_size &&
			       memcmp(one->output, other->output, one->output_size) == 0));
}

/* ---- Feeding ---- */

/* Cuts a frame three times: in its header, anywhere, and near its end. */
static void feed_cut(const uint8_t *bytes, size_t size, unsigned int *dice)
{
	size_t cuts[] = { rand_r(dice) % (WIRE_UNTAGGED_HEAD + 1), rand_r(dice) % (size + 1),
			  size - rand_r(dice) % (MIN(size, NEAR_END) + 1), size };
	size_t done = 0;

	for (size_t i = 0; i < sizeof(cuts) / sizeof(*cuts); i++)
		if (cuts[i] > done && cuts[i] <= size) {
			stack_feed(bytes + done, cuts[i] - done);
			done = cuts[i];
		}
}

/* Our requests follow the peer's first frame, which some peers must send before they are ready. */
static void play(const struct stream *stream, unsigned int flags, unsigned int *dice,
		 struct outcome *outcome)
{
	stack_begin((struct stack_role){ flags & AS_INITIATOR, flags & REJECTING, flags & SHARING,
					 flags & PEER_TO_PEER },
		    outcome);
	for (size_t part = 0, done = 0; part < stream->part_count; part++) {
		size_t end = part > 1 && (flags & IN_ONE_LUMP) ? stream->size : stream->ends[part];

		if (dice)
			feed_cut(stream->bytes + done, end - done, dice);
		else
			stack_feed(stream->bytes + done, end - done);
		done = end;
		if (part == 1)
			stack_ask();
	}
	stack_end();
	check_output(stream, flags, outcome);
}

static struct outcome by_frame;

void target_begin(void)
{
	stack_open();
}

void target_run(const uint8_t *data, size_t size)
{
	static struct outcome otherwise;
	static struct stream stream;

	if (size < 2)
		return;
	unsigned int flags = data[0], dice = data[1];
	bool is_lump = flags & IN_ONE_LUMP;

	read_stream(&stream, flags, data + 2, size - 2);
	play(&stream, flags & ~IN_ONE_LUMP, NULL, &by_frame);
	play(&stream, flags, is_lump ? NULL : &dice, &otherwise);
	/* In one piece, a response can overtake its request, and a write can overtake a read. */
	if (!is_lump || !stream.has_dialogue)
		require_same(&by_frame, &otherwise, !is_lump);
}

/* ---- Seeds ---- */

static struct {
	uint8_t bytes[MAX_STREAM];
	size_t size;
	uint32_t msn[WIRE_QUEUES + 1];
	bool has_acks;
} seed;

static void add_frame(struct wire_header header, const void *payload)
{
	uint8_t *frame = seed.bytes + seed.size;
	uint32_t *msn = &seed.msn[wire_queue_of(header.opcode)];

	header.msn = *msn + 1;
	*msn += header.last;
	size_t size = wire_put_header(frame, &header);

	if (payload)
		memcpy(frame + size, payload, header.length);
	else
		memset(frame + size, 'a' + header.opcode, header.length);
	size += header.length;
	seed.size += size + wire_put_trailer(frame, size, true);
}

static void add_data(enum wire_opcode opcode, uint32_t key, uint64_t offset, uint32_t length)
{
	add_frame((struct wire_header){ offset, key, 0, length, opcode, true }, NULL);
}

static void add_message(enum wire_opcode opcode, const uint8_t *payload, size_t size)
{
	add_frame((struct wire_header){ .opcode = opcode, .length = size, .last = true }, payload);
}

static void add_sends(void)
{
	add_frame((struct wire_header){ .opcode = WIRE_SEND, .length = 30 }, NULL);
	add_data(WIRE_SEND, 0, 30, FIRST_RECEIVE_SIZE - 30);
	add_data(WIRE_SEND_SOLICITED_INVALIDATE, areas[AREA_WINDOW].key, 0, 9);
	add_data(WIRE_IMMEDIATE, 0, 0, WIRE_IMMEDIATE_SIZE);
	for (uint32_t parked = 0; parked < 4; parked++)
		add_data(WIRE_SEND, 0, 0, 8 - parked);
}

static void add_large_frames(void)
{
	add_data(WIRE_SEND, 0, 0, 1);
	add_data(WIRE_SEND, 0, 0, LARGE_SIZE);
	add_data(WIRE_WRITE, areas[AREA_WRITABLE].key, areas[AREA_WRITABLE].address, LARGE_SIZE);
}

static void add_ack(uint64_t placed, bool is_goodbye)
{
	uint8_t payload[WIRE_ACK_SIZE];

	add_message(WIRE_ACK, payload,
		    wire_put_ack(payload, &(struct wire_ack){ placed, 1, is_goodbye }));
}

/* Without acks, an empty read follows the write and another the send. */
static void add_responses(void)
{
	uint8_t reply[WIRE_ATOMIC_REPLY_SIZE];
	uint32_t msn = 3;

	add_data(WIRE_READ_RESPONSE, 1, 0, READ_SIZE);
	add_message(WIRE_ATOMIC_RESPONSE, reply, wire_put_atomic_reply(reply, 2, 7));
	if (seed.has_acks)
		add_ack(WIRE_ACK_FRAME, false);
	while (!seed.has_acks && msn <= 4)
		add_data(WIRE_READ_RESPONSE, msn++, 0, 0);
	add_data(WIRE_READ_RESPONSE, msn, 0, READ_SIZE);
	add_message(WIRE_ATOMIC_RESPONSE, reply, wire_put_atomic_reply(reply, msn + 1, 8));
}

static void add_unfinished_send(void)
{
	add_frame((struct wire_header){ .opcode = WIRE_SEND, .length = 30 }, NULL);
	add_ack(0, true);
}

static void add_terminate(void)
{
	struct wire_header culprit = {
		.opcode = WIRE_READ_REQUEST, .msn = 1, .length = WIRE_READ_SIZE, .last = true
	};

	seed.size += wire_put_terminate_frame(seed.bytes + seed.size, WIRE_FAULT_RANGE, &culprit,
					      NULL, true);
}

static void add_overlong_send(void)
{
	add_data(WIRE_SEND, 0, 0, FIRST_RECEIVE_SIZE + 1);
}

/* Aims at one end of the area, or just past it. Coverage would not lead a fuzzer there. */
static void add_access(const struct area *area, enum wire_opcode opcode, int shift)
{
	uint8_t payload[WIRE_ATOMIC_SIZE];
	uint32_t length = opcode == WIRE_ATOMIC_REQUEST ? 8 : MIN(area->length, 90);
	uint64_t start = area->address + (shift < 0 ? 0 : area->length - length) + shift;
	struct wire_read read = { .source_offset = area->address + shift,
				  .source_key = area->key,
				  .length = area->length };
	struct wire_atomic atomic = { .offset = (start + (shift > 0 ? 7 : 0)) / 8 * 8,
				      .add_or_swap = UINT64_MAX / 3,
				      .key = area->key };

	if (opcode == WIRE_WRITE)
		add_data(opcode, area->key, start, length);
	else if (opcode == WIRE_READ_REQUEST)
		add_message(opcode, payload, wire_put_read(payload, &read));
	else
		add_message(opcode, payload, wire_put_atomic(payload, &atomic));
}

static void begin_seed(unsigned int flags, uint8_t more_flags)
{
	bool is_intel = flags & PEER_TO_PEER;
	uint8_t mark = flags & AS_INITIATOR ? WIRE_DAPL_NG_REPLY : WIRE_DAPL_NG_REQUEST;
	struct wire_greeting greeting = {
		.is_reply = flags & AS_INITIATOR,
		.flags = WIRE_ENHANCED | more_flags | (is_intel ? 0 : mark),
		.revision = 2,
		.peer_to_peer = is_intel,
		.ready_by_write = is_intel,
		.ready_by_read = is_intel && !(flags & AS_INITIATOR),
		.reads_in = 8,
		.data = (const uint8_t *)"data",
		.size = 4,
	};

	memset(&seed, 0, sizeof(seed));
	seed.has_acks = more_flags & WIRE_ACKS;
	seed.bytes[0] = flags;
	seed.size = 2 + wire_put_greeting(seed.bytes + 2, &greeting);
	add_data(WIRE_WRITE, 1, 0, 0);
}

/* A seed is useful only if the transport accepts it, so that many transfers must succeed. */
static void end_seed(seed_fn *take, size_t completions)
{
	size_t successes = 0;

	target_run(seed.bytes, seed.size);
	for (size_t i = 0; i < RECEIVES + REQUESTS; i++)
		successes += by_frame.completions[i].times && !by_frame.completions[i].status;
	REQUIRE(by_frame.was_established && successes == completions);
	take(seed.bytes, seed.size);
}

/* It is rejected as a request, and refused as the reply to a connect. */
static void take_lookup_seed(seed_fn *take, unsigned int flags)
{
	const struct wire_greeting greeting = { .is_reply = flags & AS_INITIATOR,
						.is_lookup = true,
						.revision = 2,
						.data = (const uint8_t *)"data",
						.size = 4 };

	memset(&seed, 0, sizeof(seed));
	seed.bytes[0] = flags;
	seed.size = 2 + wire_put_greeting(seed.bytes + 2, &greeting);
	target_run(seed.bytes, seed.size);
	REQUIRE(!by_frame.was_established && by_frame.was_called == !greeting.is_reply);
	take(seed.bytes, seed.size);
}

void target_seeds(seed_fn *take)
{
	static const struct {
		void (*add)(void);
		size_t completions;
	} stories[] = { { add_sends, RECEIVES },     { add_large_frames, 2 },
			{ add_responses, REQUESTS }, { add_overlong_send, 0 },
			{ add_unfinished_send, 0 },  { add_terminate, 0 } };
	static const enum wire_opcode accesses[] = { WIRE_WRITE, WIRE_READ_REQUEST,
						     WIRE_ATOMIC_REQUEST };

	begin_seed(0, 0);
	end_seed(take, 0); /* and now the window's key is known */
	take_lookup_seed(take, 0);
	take_lookup_seed(take, AS_INITIATOR);
	for (size_t i = 0; i < sizeof(stories) / sizeof(*stories); i++)
		for (int acks = 0; acks <= WIRE_ACKS; acks += WIRE_ACKS) {
			begin_seed(MENDING_CRCS | SHARING, WIRE_CRC | acks);
			stories[i].add();
			end_seed(take, stories[i].completions);
			begin_seed(AS_INITIATOR, WIRE_LARGE_FRAMES | acks);
			stories[i].add();
			end_seed(take, stories[i].completions);
		}
	for (unsigned int role = 0; role <= AS_INITIATOR; role++) {
		begin_seed(role | PEER_TO_PEER | MENDING_CRCS, WIRE_CRC);
		add_large_frames();
		end_seed(take, 2);
	}
	for (const struct area *area = areas; area < areas + AREAS; area++)
		for (size_t i = 0; i < sizeof(accesses) / sizeof(*accesses); i++)
			for (int shift = -1; shift <= 1; shift++) {
				begin_seed(i == 1 ? IN_ONE_LUMP : 0, WIRE_LARGE_FRAMES);
				add_access(area, accesses[i], shift);
				end_seed(take, 0);
			}
}
