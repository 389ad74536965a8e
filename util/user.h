/* Who may look into this process. */
#ifndef UTIL_USER_H
#define UTIL_USER_H

#include <stdbool.h>

/* Nobody may, if it was set-user-ID or set-group-ID, or gained capabilities, when it began. */
bool user_is_privileged_program(void);

/*
 * Whether the peer of a Unix socket is root or the process's own user. As with a debugger, only
 * root may look into a process that has changed its user, or has asked not to be dumped.
 */
bool user_may_inspect(int socket);

#endif
