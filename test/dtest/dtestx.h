/* What the parts of dtestx share. */
#ifndef TEST_DTEST_DTESTX_H
#define TEST_DTEST_DTESTX_H

#include "test/dtest/link.h"

enum {
	MAX_UD_ENDPOINTS = 1000
};

extern struct dtestx_options {
	uint64_t size, endpoints;
	bool client, counters, query, spread;
} options;

/* dtestx_datagrams.c: the test of -u and -U. Its endpoints are the session's. */
bool datagrams_prepare(struct evds *evds);
bool datagrams_test(void);

#endif
