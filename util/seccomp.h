/* A seccomp filter may answer a system call by killing the process, which a guest must not risk. */
#ifndef UTIL_SECCOMP_H
#define UTIL_SECCOMP_H

#include <stdbool.h>

/* Whether this thread would survive `call`, which makes one harmless system call. */
bool seccomp_spares(void (*call)(void));

#endif
