/*
 * Makes Soft-RoCE or siw follow the rules of a real adapter's driver, in one process:
 *
 *   AS_DEVICE=mlx5 LD_PRELOAD=BUILD/test/lab/device/.libs/as_device.so PROGRAM...
 *
 * profile.c has the profiles, and docs/adapters.md the rules. Where a real driver would corrupt
 * memory or lose a completion, the process says why and exits with 70.
 *
 * One lock guards every record.
 */
#ifndef TEST_LAB_DEVICE_DEVICE_H
#define TEST_LAB_DEVICE_DEVICE_H

#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/list.h"

/* The library's own function of that name. */
#define REAL(name, version) ((__typeof__(name) *)dlvsym(RTLD_NEXT, #name, version))
#define VERBS(name) REAL(name, "IBVERBS_1.1")

/* How long late news takes. It is long so that a race is lost every time. */
#define LATE_MS 30

enum rule {
	IWARP, /* a read's local buffer needs remote write */

	COUNTS_BLOCKS,  /* max_qp_wr counts the send queue's 64-byte blocks */
	LOWERS_INLINE,  /* too large an inline size is lowered, not refused */
	IGNORES_INLINE, /* none is granted, and the flag means nothing */
	KEEPS_ERRNO,    /* a refused queue pair leaves errno as it was */
	NO_READ_TOTAL,  /* max_res_rd_atom is 0 */

	INLINES_ONE,     /* an inline post sends only its first segment */
	CHECKS_AT_POST,  /* a bad local key or an unaligned atomic fails the post */
	SHUTS_ON_CLOSE,  /* once the peer closes, posts give -EINVAL */
	RINGS_LOCKED,    /* a post may reach a cancellation point with a lock held */
	KEYS_EMPTY_READ, /* an empty read gets keys that work only if it has no segment */

	NO_SRQ,
	RESIZES_SRQ,
	REFUSES_FULL_SRQ, /* one of just max_srq_wr */
	RAISES_LAST_WQE,

	NO_MAX_MW,
	NO_WINDOW_FLAGS,
	NO_WINDOWS,   /* whatever the query says, none can be made */
	LIMITS_BINDS, /* a long bind gives EOPNOTSUPP */

	FIXED_CQ,
	RESIZE_FREES_CQ,    /* a resize is refused, and frees the CQ's memory */
	DOUBLES_CQ,         /* cqe is twice what is safe */
	COUNTS_ARMS,        /* an arm does nothing until the last event has been read */
	PLACES_WHEN_POLLED, /* a small message is copied to its buffer by the poll */
	KEEPS_WC_FLAGS,     /* a receive with invalidate leaves other flags set */
	LOSES_SOLICITED,    /* a poll that meets a solicited send fails, and loses its batch */
	FLUSHES_LATE,       /* completions come after the move to the error state has returned */
	KEEPS_COMPLETIONS,  /* those of a destroyed queue pair stay in the CQ */
	POINTS_TO_QP,       /* polling one of those reads freed memory */

	HIDES_READ_DEPTHS, /* a request does not give the caller's, and an accept ignores its own */
	HOLDS_FLUSHES,     /* none comes while a connect is unanswered */
	RESETS_WHILE_CLOSING, /* the error state resets a TCP connection that is still closing */
};

struct profile {
	const char *name;
	uint32_t vendor;
	int max_qp_wr;
	int max_sge;
	int max_sge_rd;
	uint32_t max_inline;
	int max_reads_in;
	int max_reads_out;
	uint64_t rules;
};

struct qp_record {
	struct list link;
	struct ibv_qp *qp;
	struct rdma_cm_id *id; /* NULL until a connect or an accept */
	uint32_t max_inline;
	bool places_when_polled;
	bool is_closed;
	bool is_closing;     /* by this side, which has yet to hear that it is over */
	uint64_t flush_time; /* 0 until it is moved to the error state */
	bool owes_last_wqe;
	bool has_bad_request; /* one that names memory which it may not use */
};

/* ---- profile.c ---- */

extern const struct profile *profile; /* NULL if nothing is to change */
extern struct ibv_context_ops driver; /* the software device's own */

bool has(enum rule rule);
_Noreturn void driver_fault(const char *what);
void *allocated(void *memory);
uint64_t now_ms(void);

/* Takes the lock, with cancellation off. Returns the state that `leave` restores. */
int enter(void);
void leave(int state);

/* ---- qp.c: these need the lock ---- */

extern struct list qp_records;
struct qp_record *qp_record_of(uint32_t number);

/* ---- cq.c ---- */

int device_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions);
int device_req_notify_cq(struct ibv_cq *cq, int solicited_only);
/* The queue pair of that number has been destroyed or reset. This needs the lock. */
void cq_clean(const struct ibv_cq *cq, uint32_t number);

/* ---- post.c ---- */

int device_post_send(struct ibv_qp *qp, struct ibv_send_wr *work, struct ibv_send_wr **refused);
int device_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *work, struct ibv_recv_wr **refused);
/* Whether a completed receive's buffer is no longer registered. This needs the lock. */
bool has_lost_its_buffer(const struct ibv_wc *wc);

/* ---- memory.c ---- */

struct ibv_mw *device_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int device_dealloc_mw(struct ibv_mw *mw);
int device_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
/* These three need the lock. */
bool is_in_domain(uint32_t lkey, const struct ibv_pd *pd);
bool is_registered(const struct ibv_sge *segment, unsigned int access);
/* Checks a bind, and changes its range to what the software device needs. 0 or an errno value. */
int prepare_bind(struct ibv_mw *mw, struct ibv_mw_bind_info *range);

#endif
