/*
 * The two rings. A reader polls the next slot's label, which shares a cache line with a small
 * frame. Larger frames start again at the front of the bulk area whenever the reader has caught
 * up, so light traffic touches few pages.
 */
#include "dapl/tcp/shm.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dapl/tcp/io.h"
#include "dapl/tcp/socket.h"
#include "util/descriptor.h"

#define load(word) atomic_load_explicit(word, memory_order_acquire)
#define store(word, value) atomic_store_explicit(word, value, memory_order_release)

enum {
	BULK_ALIGNMENT = 64,
	LOOKS = 400,
	BURST = 2,
	WRITE_AHEAD = 3,
	READ_AHEAD = 4,
	LONGEST_FRAME = STREAM_PAYLOAD + BULK_ALIGNMENT,
};

static_assert(WIRE_UNTAGGED_HEAD + WIRE_MAX_TRAILER <= BULK_ALIGNMENT, "any frame fits");
static_assert((int)WIRE_MAX_TERMINATE_FRAME <= (int)SHM_INLINE, "a close takes one slot");
static_assert((int)SHM_SLOTS <= (int)STREAM_FRAMES, "a turn takes all that has come");

static char segments; /* for ThreadSanitizer, which cannot know that two mappings are one */

/* Compilers use x86's instruction only for named processors, but all of 64 bits accept it. */
static void prefetch_to_write(const void *line)
{
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

static uint32_t index_after(uint32_t index)
{
	return index + 1 < SHM_SLOTS ? index + 1 : 0;
}

/* ---- The bell ---- */

static RARELY void ring(struct stream *stream)
{
	if (atomic_exchange(&stream->shm->peer->wants_bell, false))
		socket_ops.send(stream, &(struct iovec){ "", 1 }, 1, false);
}

/* Either the peer sees our stores after it has asked for the bell, or we see that it has asked. */
static void notify(struct stream *stream)
{
	io_fence();
	if (load(&stream->shm->peer->wants_bell))
		ring(stream);
}

void stream_want_bell(struct stream *stream, bool wants)
{
	stream->shm->own->wants_bell = wants;
	io_fence();
}

void stream_answer_bell(struct stream *stream)
{
	char rings[64];
	ssize_t size = socket_ops.receive(stream, &(struct iovec){ rings, sizeof(rings) }, 1);

	stream->shm->is_gone |= size <= 0 && size != -EAGAIN;
}

/* ---- Writing ---- */

/* A count that is old, or cannot be true, frees nothing. */
static void note_freed(struct shm *shm, uint32_t more)
{
	if (more <= shm->written - shm->freed)
		shm->freed += more;
}

/* A label has only the count's low byte, so one that has waited long would seem to be newer. */
static void note_carried_count(struct shm *shm)
{
	if (shm->written - shm->freed_when_drained <= UINT8_MAX)
		note_freed(shm, (uint8_t)((shm->peeked >> SHM_CONSUMED_SHIFT) - shm->freed));
}

static void learn_what_is_freed(struct shm *shm)
{
	if (shm->freed != shm->written)
		note_freed(shm, load(&shm->peer->consumed) - shm->freed);
}

/* One slot is kept for the close, and a frame may have to skip the end of the bulk area. */
static bool is_roomy(const struct shm *shm)
{
	uint32_t used = shm->written - shm->freed;
	uint32_t oldest = shm->write_index + (shm->write_index < used ? SHM_SLOTS : 0) - used;

	return !used || (used < SHM_SLOTS - 1 &&
			 shm->bulk_end - shm->bulk_starts[oldest] <= SHM_BULK - 2 * LONGEST_FRAME);
}

static void want_room(struct shm *shm, bool wants)
{
	shm->wants_room = wants;
	shm->own->wants_room = wants;
	io_fence();
}

static OUT_OF_LINE bool find_room(struct shm *shm)
{
	learn_what_is_freed(shm);
	if (!is_roomy(shm) && !shm->wants_room) {
		want_room(shm, true);
		learn_what_is_freed(shm);
	}
	return is_roomy(shm);
}

bool stream_has_room(struct stream *stream)
{
	return likely(is_roomy(stream->shm)) || find_room(stream->shm);
}

void stream_rest(struct stream *stream)
{
	if (unlikely(stream->shm->wants_room))
		want_room(stream->shm, false);
}

static uint8_t *claim_bulk(struct shm *shm, struct shm_slot *slot, uint32_t size)
{
	uint32_t offset = shm->bulk_end % SHM_BULK;

	learn_what_is_freed(shm);
	if (shm->freed == shm->written) {
		shm->bulk_starts[shm->write_index] = shm->bulk_end = offset = 0;
	} else if (offset + size > SHM_BULK) {
		shm->bulk_end += SHM_BULK - offset;
		offset = 0;
	}
	shm->bulk_end += (size + BULK_ALIGNMENT - 1) & -BULK_ALIGNMENT;
	shm->has_used_bulk = true;
	store(&slot->bulk_offset, offset);
	return shm->own_bulk + offset;
}

uint8_t *stream_claim(struct stream *stream, uint32_t size)
{
	struct shm *shm = stream->shm;
	struct shm_slot *slot = &shm->own->slots[shm->write_index];

	shm->bulk_starts[shm->write_index] = shm->bulk_end;
	return size <= SHM_INLINE ? slot->bytes : claim_bulk(shm, slot, size);
}

static void publish(struct shm *shm, uint32_t size_and_flags)
{
	struct shm_slot *slot = &shm->own->slots[shm->write_index];

	HAPPENS_BEFORE(segments);
	store(&slot->placed, shm->placed);
	store(&slot->label, (uint64_t)++shm->written << 32 | shm->reported << SHM_CONSUMED_SHIFT |
				    size_and_flags);
	shm->write_index = index_after(shm->write_index);
}

void stream_commit(struct stream *stream, uint32_t size)
{
	struct shm *shm = stream->shm;

	publish(shm, size | shm->next_flags);
	shm->next_flags = 0;
	if (shm->written - shm->freed > BURST)
		prefetch_to_write(&shm->own->slots[(shm->write_index + WRITE_AHEAD) % SHM_SLOTS]);
	notify(stream);
}

bool stream_may_trim(const struct stream *stream)
{
	return stream->shm->has_used_bulk;
}

bool stream_trim(struct stream *stream)
{
	struct shm *shm = stream->shm;
	bool was_used = shm->has_used_bulk;

	shm->has_used_bulk = false;
	learn_what_is_freed(shm);
	if (was_used || shm->freed != shm->written)
		return false;
	madvise(shm->own_bulk, SHM_BULK, MADV_REMOVE);
	return true;
}

/* ---- Reading ---- */

static uint64_t next_label(const struct shm *shm)
{
	return load(&shm->peer->slots[shm->read_index].label);
}

/* Until it is written, a slot has the label from the last time around, or none. */
static bool is_unwritten(const struct shm *shm, uint64_t label)
{
	return !label || (uint32_t)(label >> 32) == shm->read + 1 - SHM_SLOTS;
}

bool stream_has_input(const struct stream *stream)
{
	const struct shm *shm = stream->shm;

	return !is_unwritten(shm, next_label(shm)) || shm->is_gone || shm->is_ended;
}

bool stream_has_input_soon(const struct stream *stream)
{
	for (int i = 0; i < LOOKS; i++)
		if (stream_has_input(stream))
			return true;
	return false;
}

ssize_t stream_peek(struct stream *stream, const uint8_t **bytes)
{
	struct shm *shm = stream->shm;
	const struct shm_slot *slot = &shm->peer->slots[shm->read_index];
	uint64_t label = next_label(shm);
	uint32_t size = label & SHM_SIZE_MASK;

	if (unlikely(shm->is_ended))
		return 0;
	if (is_unwritten(shm, label)) {
		shm->freed_when_drained = shm->freed;
		return shm->is_gone ? 0 : -EAGAIN;
	}
	HAPPENS_AFTER(segments);
	shm->is_ended = label & SHM_LAST;
	if (label >> 32 != shm->read + 1 || size > LONGEST_FRAME || (!size && !shm->is_ended))
		return -EPROTO;
	shm->peeked = (uint32_t)label;
	note_carried_count(shm);
	if (shm->read != shm->reported)
		for (uint32_t i = shm->read - shm->reported == 1 ? 1 : READ_AHEAD; i <= READ_AHEAD;
		     i++)
			__builtin_prefetch(&shm->peer->slots[(shm->read_index + i) % SHM_SLOTS]);
	*bytes = slot->bytes;
	if (size <= SHM_INLINE)
		return size;
	uint32_t offset = load(&slot->bulk_offset);

	if (offset > SHM_BULK - size)
		return -EPROTO;
	*bytes = shm->peer_bulk + offset;
	return size;
}

void stream_consume(struct stream *stream)
{
	stream->shm->read++;
	stream->shm->read_index = index_after(stream->shm->read_index);
}

/* ---- Acks ---- */

void stream_promise(struct stream *stream, uint64_t placed)
{
	store(&stream->shm->own->promised, placed);
}

void stream_acknowledge(struct stream *stream, const struct wire_ack *ack)
{
	struct shm *shm = stream->shm;

	if (!ack && shm->reported == shm->read)
		return;
	HAPPENS_BEFORE(segments);
	shm->reported = shm->read;
	store(&shm->own->consumed, shm->read);
	if (ack) {
		store(&shm->own->granted, ack->granted);
		store(&shm->own->placed, shm->placed = ack->placed);
	}
	io_fence();
	if (load(&shm->peer->wants_bell) && (ack || load(&shm->peer->wants_room)))
		ring(stream);
}

uint64_t stream_carried_ack(const struct stream *stream)
{
	return load(&stream->shm->peer->slots[stream->shm->read_index].placed);
}

struct wire_ack stream_latest_ack(struct stream *stream)
{
	struct shm *shm = stream->shm;
	struct wire_ack ack = { .placed = load(shm->is_gone ? &shm->peer->promised
							    : &shm->peer->placed) };

	ack.granted = load(&shm->peer->granted);
	learn_what_is_freed(shm);
	HAPPENS_AFTER(segments);
	return ack;
}

/* ---- What all streams have ---- */

static uint32_t poll_socket(struct stream *stream, uint32_t events)
{
	return socket_ops.poll(stream, events);
}

static bool watch_socket(struct stream *stream, int epoll, uint32_t before, uint32_t after,
			 void *owner)
{
	return socket_ops.watch(stream, epoll, before, after, owner);
}

static size_t nothing(struct stream *stream)
{
	(void)stream;
	return 0;
}

/* The peer's mapping keeps the memory, so there is nothing to linger for. */
static void close_shm(struct stream *stream, struct transport_adapter *adapter,
		      const struct iovec *final_bytes, size_t count)
{
	struct shm *shm = stream->shm;
	struct shm_slot *slot = &shm->own->slots[shm->write_index];
	uint32_t size = 0;

	(void)adapter;
	for (size_t i = 0; i < count; size += final_bytes[i++].iov_len)
		if (final_bytes[i].iov_len)
			memcpy(slot->bytes + size, final_bytes[i].iov_base, final_bytes[i].iov_len);
	publish(shm, size | SHM_LAST);
	descriptor_shut(stream->socket);
}

const struct stream_ops shm_ops = {
	.poll = poll_socket,
	.watch = watch_socket,
	.unread = nothing,
	.in_flight = nothing,
	.close = close_shm,
};
