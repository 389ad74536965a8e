/*
 * The private data of dtest and dtestcm: the client greets with the bytes 1, 2, 3 and so on,
 * and the server's accept or reject answers with 2, 3, 4 and so on.
 */
#ifndef TEST_DTEST_GREETING_H
#define TEST_DTEST_GREETING_H

#include "test/dtest/session.h"

struct greeting_options {
	bool reject;
	uint64_t size;
};

extern struct greeting_options greeting_options;
/* --reject, --private-data and --close */
extern const struct option_spec greeting_option_table[];

/* Adds these options to the session's terms and to the results. */
void greeting_settle_options(void);
/* Call once the adapter is open. Fails if it cannot carry that much. */
bool greeting_prepare(void);
const void *greeting_bytes(void);

/* Server: checks the next request's greeting and accepts it on the EP, or with none, rejects it. */
bool greeting_answer(const struct waiter *waiter, DAT_EP_HANDLE ep);
/* Client: checks that a connect ended as expected, and with the answer. */
bool greeting_check_outcome(const DAT_EVENT *event, bool reject);

#endif
