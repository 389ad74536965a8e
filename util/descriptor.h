/*
 * Descriptors that a forked child must not keep. Close-on-exec is not enough: a child that never
 * calls exec would hold its dead parent's connections open, and its ports taken.
 */
#ifndef UTIL_DESCRIPTOR_H
#define UTIL_DESCRIPTOR_H

#include <netinet/in.h>

/* A non-blocking TCP socket, or -1 with errno set. Close it only with descriptor_close. */
int descriptor_open_socket(void);
int descriptor_open_ip(int type, int protocol);                /* the same, of another kind */
int descriptor_open_local(void);                               /* or a Unix stream socket */
int descriptor_accept(int listener, struct sockaddr_in *peer); /* `peer` may be NULL */
void descriptor_close(int fd);
/* The same, but it ends the connection now, even if a forked child holds the socket too. */
void descriptor_shut(int fd);

/* For one that another library opens and closes. Disown it before that closes it. */
void descriptor_own(int fd);
void descriptor_disown(int fd);

/* How many more the process may open just now. */
int descriptors_left(void);

/* A fork takes this lock, so it also hides what is open only for a moment. */
void descriptors_lock(void);
void descriptors_unlock(void);
void descriptors_after_fork_in_child(void);

#endif
