/*
 * Memory keys (STags). They are made and withdrawn under the control lock, and looked up with no
 * lock at all. Memory is touched only while its key is pinned, which is never across a wait.
 */
#ifndef DAPL_TCP_STAG_H
#define DAPL_TCP_STAG_H

#include <sys/uio.h>

#include "dapl/tcp/stream.h"

enum {
	STAG_MAX = 1 << 22,
	/* Rights, beside DAT's own. */
	STAG_ATOMIC = DAT_MEM_PRIV_EXTENSION_BASE,
	STAG_INVALIDATE = 0x100,
};

struct stag;
struct stag_slots;

struct stag_table {
	struct stag_slots *_Atomic slots;
	struct stag *spare;
	uint32_t count;
	uint32_t random_left;
	uint32_t random[64];
	struct lock loan_lock;
	struct list loans;
};

/* Memory that a peer may be copying. Withdrawing its key recalls it. */
struct stag_loan {
	struct list link;
	const struct stag *stag;
	struct stream *stream;
};

struct transport_pz {
	struct stag_table *table;
};

/* Who asks for access. */
struct stag_user {
	const struct transport_pz *pz;
	uint64_t ep; /* a serial number, from 1 */
};

/* Pinned memory. */
struct span {
	uint32_t count;
	struct iovec pieces[TRANSPORT_MAX_SEGMENTS];
	struct stag *pins[TRANSPORT_MAX_SEGMENTS];
};

/* It must be zeroed. */
void stag_table_init(struct stag_table *table);
void stag_table_destroy(struct stag_table *table);

/* These pin nothing if they fail. An empty range needs no key. */
enum wire_fault span_pin(struct span *span, const struct stag_user *user, uint32_t key,
			 uint64_t address, uint32_t length, uint32_t right);
/* Bytes `offset` to `offset + length` of the segments, which must hold that many. */
bool span_pin_segments(struct span *span, const struct stag_user *user,
		       const DAT_LMR_TRIPLET *segments, uint32_t offset, uint32_t length,
		       uint32_t right);
void span_unpin(struct span *span);
void stag_unpin(struct stag *stag);

/* The key is pinned for this call, but need not stay so. */
void stag_lend(struct stag_table *table, struct stag_loan *loan, const struct stag *stag,
	       struct stream *stream);
void stag_end_loan(struct stag_table *table, struct stag_loan *loan);

/* For a peer's Send with Invalidate: before it is placed, and once it has all come. */
bool stag_may_invalidate(const struct stag_user *user, uint32_t key);
void stag_invalidate(const struct stag_user *user, uint32_t key);

/* Carries out a TRANSPORT_BIND. Under the control lock. */
int stag_bind(const struct stag_user *user, struct transport_request *request);

#endif
