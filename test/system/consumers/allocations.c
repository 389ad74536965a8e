/* Counts what the calling thread allocates in posts, dequeues and waits through libdat. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "test/system/consumers/pair.h"
#include "test/system/consumers/scenarios.h"
#include "tools/lib/pattern.h"

enum {
	ROUNDS = 100,
	SEGMENTS = 4,
	PIECE = 256,
	SIZE = SEGMENTS * PIECE
};

struct buffers {
	uint8_t sent[SIZE], received[SIZE], shared[SIZE], written[SIZE], read[SIZE];
};

static _Thread_local volatile unsigned long allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

/* A sanitizer has the allocator, and calls this if a program defines it. */
void __sanitizer_malloc_hook(const volatile void *block, size_t size);
void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
	(void)block, (void)size;
	allocations++;
}

#else

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	allocations++;
	return __libc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	allocations++;
	return __libc_memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = aligned_alloc(alignment, size);
	return *block ? 0 : ENOMEM;
}

#endif
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

static struct buffer region;
static struct end sender, receiver, second_sender, sharer;
static DAT_SRQ_HANDLE srq;

/* The list lasts until the next call. */
static DAT_LMR_TRIPLET *in_pieces(const uint8_t *bytes)
{
	static DAT_LMR_TRIPLET list[SEGMENTS];

	for (size_t i = 0; i < SEGMENTS; i++)
		list[i] = local_segment(&region, bytes + i * PIECE, PIECE);
	return list;
}

static void move_data(unsigned int round)
{
	const DAT_COMPLETION_FLAGS flags = DAT_COMPLETION_DEFAULT_FLAG;
	DAT_RMR_TRIPLET remote =
		remote_segment(window_of(&region), offsetof(struct buffers, written), SIZE);
	struct buffers *at = (struct buffers *)region.bytes;

	pattern_fill(at->sent, 0, SIZE, round);
	MUST(dat_ep_post_recv(receiver.ep, SEGMENTS, in_pieces(at->received), cookie_of(0), flags));
	MUST(dat_srq_post_recv(srq, SEGMENTS, in_pieces(at->shared), cookie_of(0)));
	MUST(dat_ep_post_send(sender.ep, SEGMENTS, in_pieces(at->sent), cookie_of(0), flags));
	MUST(dat_ep_post_send(second_sender.ep, SEGMENTS, in_pieces(at->sent), cookie_of(0),
			      flags));
	MUST(dat_ep_post_rdma_write(sender.ep, SEGMENTS, in_pieces(at->sent), cookie_of(0), &remote,
				    flags));
	MUST(dat_ep_post_rdma_read(sender.ep, SEGMENTS, in_pieces(at->read), cookie_of(0), &remote,
				   flags));
	for (int i = 0; i < 3; i++)
		completion_of(poll_event(sender.requests));
	completion_of(poll_event(second_sender.requests));
	completion_of(await_event(receiver.receives, DAT_DTO_COMPLETION_EVENT));
	completion_of(await_event(sharer.receives, DAT_DTO_COMPLETION_EVENT));
	message_check(at->received, SIZE, round);
	message_check(at->shared, SIZE, round);
	message_check(at->written, SIZE, round);
	message_check(at->read, SIZE, round);
}

static void count_allocations(void)
{
	DAT_SRQ_ATTR attr = { .max_recv_dtos = 8, .max_recv_iov = SEGMENTS };
	struct adapter adapter;
	unsigned long before;

	adapter_open(&adapter, job.adapter);
	before = allocations;
	region = region_create(&adapter, sizeof(struct buffers));
	CHECK(allocations > before); /* so the libraries' allocations are seen */
	MUST(dat_srq_create(adapter.ia, adapter.pz, &attr, &srq));
	sender = end_create(&adapter, NULL);
	receiver = end_create(&adapter, NULL);
	second_sender = end_create(&adapter, NULL);
	sharer = end_create(&adapter, srq);
	pair_connect(&adapter, &sender, &receiver);
	pair_connect(&adapter, &second_sender, &sharer);
	/* TCP makes a connection's queue of read responses at the peer's first read. */
	move_data(0);
	before = allocations;
	for (unsigned int round = 1; round <= ROUNDS; round++)
		move_data(round);
	CHECK(allocations == before);
	MUST(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
}

void run_allocations(void)
{
	job_run(1, 0, count_allocations);
}
