#ifndef UTIL_SHORTAGE_H
#define UTIL_SHORTAGE_H

#include <errno.h>
#include <stdbool.h>

/* Whether an error means that memory or descriptors ran out, so that a retry may succeed. */
static inline bool is_shortage(int error)
{
	return error == ENOMEM || error == ENOBUFS || error == ENOSPC || error == EMFILE ||
	       error == ENFILE || error == EAGAIN;
}

#endif
