/*
 * The cases that one client runs with one server, over a control connection that stays open.
 * For each, the client sends the case and the server says that it is ready. Both then perform it,
 * trading steps where one must wait for the other, and the server sends its verdict.
 * A failed case ends the session, so that nothing it left behind can touch the next.
 */
#ifndef TEST_DAPLTEST_MATRIX_SESSION_H
#define TEST_DAPLTEST_MATRIX_SESSION_H

#include "test/dapltest/control.h"
#include "test/dapltest/matrix_case.h"

/* One end of one case. */
struct trial {
	struct matrix_case spec;
	uint32_t seed;
	bool is_server;
	struct objects objects;
	/* Blocks, and fails if the peer goes. A case may add its endpoints, or change the mode. */
	struct waiter waiter;
	DAT_RMR_TRIPLET memory, peer_memory;    /* where each end's buffer starts, if it has one */
	DAT_EVD_HANDLE requests;                /* at the server */
	struct target listener;                 /* at the client */
	uint8_t private_data[MAX_PRIVATE_DATA]; /* what this end sends */
	void *state;                            /* the family's own */

	struct control *control;
	struct case_result *result;
	_Atomic double *alive_at;
	bool skipped, server_has_ruled;
};

struct trial_steps {
	bool (*prepare)(struct trial *trial);
	bool (*perform)(struct trial *trial);
};

extern const struct trial_steps transfer_steps, connection_steps, datagram_steps;

/* For prepare(): the adapter does not offer what the case needs. Returns false. */
#define SKIP(trial, ...) ((trial)->skipped = true, fail(__VA_ARGS__))

/* Tells the watchdog that the case is making progress. Returns true. */
bool trial_lives(struct trial *trial);
bool trial_send_step(struct trial *trial);
bool trial_await_step(struct trial *trial, const char *what);

/* matrix_trial.c: what several families do. The first two may skip the case. */

bool trial_prepare_private_data(struct trial *trial);
/* Leaves *srq null unless the case has a shared queue. */
bool trial_make_queue(struct trial *trial, unsigned depth, uint32_t segments, DAT_SRQ_HANDLE *srq);
bool trial_check_private_data(const struct trial *trial, const void *data, DAT_COUNT size);
/* Compares the counters of transfers, if the adapter keeps any. */
bool trial_check_counters(const struct trial *trial, DAT_EP_HANDLE ep, unsigned lane,
			  const uint64_t expected[DCNT_EP_ALL_COUNTERS]);

/* No sign of life for longer than any wait may last means that a call has hung. */
bool session_has_hung(double alive_at);

/* The client's side. The result starts as zeros, and is filled in as the case goes. */
void session_run_case(struct control *control, const struct target *server,
		      const struct matrix_case *spec, uint32_t seed, struct case_result *result,
		      _Atomic double *alive_at);
bool session_end(struct control *control);

/* Serves cases until the client ends the session. */
void session_serve(struct control *control, _Atomic double *alive_at);

#endif
