/*
 * Finding the client among those that connect to the side port. A port scanner or a health check
 * may connect too, so each caller is greeted, and none is waited for alone.
 */
#ifndef TEST_DTEST_CALLERS_H
#define TEST_DTEST_CALLERS_H

#include "test/dtest/card.h"

/*
 * Sends the card to every caller until one answers with its own, which sets the session's channel
 * and `answer`. Or until a connection request comes, because a client of OFA DAPL's dtest or
 * dtestcm says nothing here: that sets the session's early request, and leaves `answer` empty.
 * With a two-way side channel the card is awaited even after a request.
 * Otherwise there is no time limit unless --timeout was given.
 */
bool callers_await_client(int listener, const struct card *own, struct card *answer);

#endif
