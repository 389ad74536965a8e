#ifndef UTIL_SHORTAGE_H
#define UTIL_SHORTAGE_H

#include <errno.h>
#include <stdbool.h>

/* The process or the host lacks something just now. It says nothing of what was looked for. */
static inline bool is_shortage(int error)
{
	return error == ENOMEM || error == ENOBUFS || error == ENOSPC || error == EMFILE ||
	       error == ENFILE || error == EAGAIN;
}

#endif
