/*
 * A stream in memory that two processes of one user share. A Unix socket lies beside it, to wake a
 * peer that sleeps and to show its death.
 *
 * The peer can change any of the memory at any time. So each side keeps its own counts privately,
 * reads a shared word once, and checks it before use.
 */
#ifndef DAPL_TCP_SHM_H
#define DAPL_TCP_SHM_H

#include <stdalign.h>
#include <sys/types.h>

#include "dapl/tcp/stream.h"

/* With its version. A process of the other byte order, as under an emulator, does not know it. */
#define SHM_MAGIC UINT64_C(0x6461706c73686d01)

enum {
	SHM_LINE = 128, /* processors fetch cache lines in pairs */
	SHM_SLOTS = 76, /* with the rest, they fill five pages */
	SHM_INLINE = SHM_LINE - 16,
	SHM_BULK = 256 * 1024,
	SHM_LARGEST_PAGE = 64 * 1024,

	/*
	 * A slot's label has its serial number in the upper half. The lower has these, and then the
	 * low byte of the writer's `consumed`.
	 */
	SHM_SIZE_MASK = 0xffff,
	SHM_LAST = 0x10000,
	SHM_LOAN = 0x20000,
	SHM_CONSUMED_SHIFT = 24,
};

/* One frame. A frame that does not fit lies in the bulk area. */
struct shm_slot {
	alignas(SHM_LINE) _Atomic uint64_t label;
	_Atomic uint64_t placed; /* a copy of the writer's */
	union {
		uint8_t bytes[SHM_INLINE];
		_Atomic uint32_t bulk_offset;
	};
};

/* The borrower's answers are the values of enum stream_loan, and these are the other states. */
enum shm_loan_state {
	SHM_LOAN_OFFERED = 0x100,
	SHM_LOAN_COPYING,
	SHM_LOAN_AWAITED, /* it is being copied, and the lender wants it back */
	SHM_LOAN_RECALLED,
};

/* What one side writes. The peer only clears `wants_bell`, and answers `loan`. */
struct shm_side {
	/* Of the peer's slots and frames. */
	alignas(SHM_LINE) _Atomic uint64_t placed;
	_Atomic uint32_t granted;
	_Atomic uint32_t consumed;

	alignas(SHM_LINE) atomic_uint wants_bell;
	atomic_uint wants_room;
	_Atomic uint64_t address; /* of the segment, in this side's process */

	alignas(SHM_LINE) atomic_uint loan;
	_Atomic uint64_t promised; /* `placed` a little early, for the peer to read if we die */

	struct shm_slot slots[SHM_SLOTS];
};

enum shm_role {
	SHM_CALLER,
	SHM_LISTENER
};

struct shm_segment {
	uint64_t magic;
	atomic_uint is_announced; /* the listener's program may know of the call */
	struct shm_side sides[2];
	/* Not alignas, which would claim more of the whole than mmap gives. */
	uint8_t padding[SHM_LARGEST_PAGE - SHM_LINE - 2 * sizeof(struct shm_side)];
	uint8_t bulk[2][SHM_BULK];
	uint64_t nonce; /* in a page of its own: see stream_recall */
	uint8_t rest_of_line[SHM_LINE - sizeof(uint64_t)];
};

struct shm {
	struct shm_side *own, *peer;
	uint8_t *own_bulk;
	const uint8_t *peer_bulk;

	/* Counts of slots, and the index of the next. */
	uint32_t read, read_index;
	uint32_t written, write_index;
	uint32_t freed;      /* of those written, as far as we know */
	uint32_t reported;   /* of those read */
	uint64_t placed;     /* as we last told the peer */
	uint32_t next_flags; /* for the next label */
	uint32_t peeked;     /* the lower half of the last label */
	bool is_ended;       /* its last slot has been read */
	bool is_gone;        /* the socket has closed */
	bool wants_room;
	bool has_used_bulk; /* since the last trim */
	bool is_peer_known; /* to be the process `pid` */

	/* `freed`, when we last found no input. No unread label has a lower count. */
	uint32_t freed_when_drained;

	/* Positions in the bulk area, which wrap around: the next frame's, and each slot's. */
	uint32_t bulk_end;
	uint32_t bulk_starts[SHM_SLOTS];

	struct shm_segment *segment;
	uint64_t nonce;
	pid_t pid; /* the peer's, or 0 if it is in another PID namespace */
};

/* ---- shm_segment.c. These return NULL with errno set, and come between descriptors_lock and
 * descriptors_unlock, so that a forked child inherits nothing. ---- */

/* The caller hands `fd` to the listener, and closes it. */
struct shm *shm_create(pid_t peer, int *fd);
struct shm *shm_attach(pid_t peer, int fd);
/* Takes NULL too. */
void shm_release(struct shm *shm);

/* ---- shm.c ---- */

extern const struct stream_ops shm_ops;

#endif
