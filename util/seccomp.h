/* A seccomp filter may answer a system call by killing the process, which a guest must not risk. */
#ifndef UTIL_SECCOMP_H
#define UTIL_SECCOMP_H

#include <stdbool.h>

enum seccomp_call {
	SECCOMP_MEMFD_CREATE,
	SECCOMP_PROCESS_VM_READV,
	SECCOMP_CALLS
};

/* Whether this thread would survive the call. A filter may be added at any time, so ask each time.
 */
bool seccomp_spares(enum seccomp_call call);

#endif
