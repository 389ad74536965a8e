/*
 * The checks made before a call goes to its provider. They take no lock and read no memory, so
 * that a post or a dequeue costs one comparison and a jump. All else is the provider's to check.
 */
#ifndef DAT_DISPATCH_H
#define DAT_DISPATCH_H

#include "dat/handle.h"
#include "dat/status.h"

/* Returns from the caller unless the handle can be dispatched through. */
#define REQUIRE(handle, subtype)                                    \
	do {                                                        \
		if (__builtin_expect(!handle_is_object(handle), 0)) \
			return BAD_HANDLE(subtype);                 \
	} while (0)

/* Checks a call's other handles. They may be null, but a small number would crash a provider. */
#define REFUSE_NUMBER(handle, subtype)            \
	do {                                      \
		if (handle)                       \
			REQUIRE(handle, subtype); \
	} while (0)

#endif
