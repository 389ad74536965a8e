/*
 * A listening TCP socket, and its callers until each has sent a whole request. Those are limited
 * in number and in time, so that silent callers cannot keep others out. Under the control lock.
 */
#ifndef UTIL_ACCEPTOR_H
#define UTIL_ACCEPTOR_H

#include <netinet/in.h>

#include "util/loop.h"

/* The first member of a caller, which the acceptor allocates and zeroes. */
struct arrival {
	int socket;
	struct sockaddr_in peer;

	/* Until it is handed over. */
	struct acceptor *acceptor;
	struct list link;
	struct loop_watch watch;
	struct loop_timer deadline;
	uint64_t time;
};

struct acceptor {
	/* The owner sets these. */
	struct loop *loop;
	uint16_t port;
	uint64_t patience; /* for a request, in nanoseconds */
	size_t caller_size;
	/* False if the request is unfinished. Otherwise it drops the caller or has it handed over.
	 */
	bool (*read)(struct arrival *arrival);

	struct loop_watch watch;
	struct loop_timer pause;
	struct list unfinished; /* oldest first */
	uint32_t unfinished_count;
};

/* Takes a bound socket, and closes it on failure. Returns 0 or an errno value. */
int acceptor_start(struct acceptor *acceptor, int socket);
void acceptor_stop(struct acceptor *acceptor);

/* The caller's memory and socket now belong to the acceptor's owner. */
void acceptor_hand_over(struct arrival *arrival);
/* Closes and frees it. `cause` is for the log. */
void acceptor_drop(struct arrival *arrival, const char *cause);

#endif
