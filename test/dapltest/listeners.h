/* The qualifiers that a server gives to its tests: those just above its own, in turn. */
#ifndef TEST_DAPLTEST_LISTENERS_H
#define TEST_DAPLTEST_LISTENERS_H

#include "tools/lib/objects.h"

struct listener {
	DAT_EVD_HANDLE requests;
	DAT_EP_HANDLE reserved; /* null for a public service point */
	DAT_HANDLE point;
};

/* Call once, before the first client. */
void listeners_begin_above(DAT_CONN_QUAL qualifier);

/* Listens on "count" free qualifiers in a row, from *first. Any thread may call it. */
bool listeners_make(struct objects *objects, struct listener *listeners, size_t count,
		    uint32_t *first);

#endif
