/*
 * The measures of one connection, for datperf, datcluster and the benchmark. Both ends make the
 * same calls in the same order, with equal trials, and both get the client's figures. All that
 * the ends say to each other goes over the connection itself, in network byte order.
 *
 * A measure leaves no receive posted and no completion unreaped. The client speaks first, so its
 * first message can come before the server has a receive for it. InfiniBand and TCP then try
 * again, but an iWARP device ends the connection. To rule that out, hold the link: see talk.h.
 */
#ifndef TOOLS_MEASURE_MEASURE_H
#define TOOLS_MEASURE_MEASURE_H

#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <stdnoreturn.h>

struct link; /* one end of a connection: see stack.h */

/* How give_up's message begins when wrong bytes have arrived. */
#define MEASURE_CORRUPT "the data is corrupt"

enum {
	USUAL_WINDOW = 64,
	MAX_WINDOW = 256,
	MAX_RECEIVES = 1000, /* that a measure has posted at once */
};

enum operation {
	OPERATION_SEND,
	OPERATION_WRITE,
	OPERATION_READ,
};

/* Which way the data moves. So in a stream of reads TO_CLIENT, it is the client that reads. */
enum direction {
	TO_SERVER,
	TO_CLIENT,
	BOTH_WAYS,
};

struct trial {
	enum operation operation;
	enum direction direction; /* of a stream */
	uint32_t size;
	/* Operations that come first, and are not timed. A fifth of the seconds also ends them. */
	uint64_t warm_up;
	uint64_t count; /* 0 to go on for the seconds instead */
	double seconds;
	uint32_t window; /* requests in flight in a stream, up to MAX_WINDOW; 0 for USUAL_WINDOW */
	bool checks;     /* the data. A latency then includes the checks. */
	bool mean_only;  /* a latency reads the clock seldom, so only its mean is exact */
	bool reaps_late; /* a write's latency: each end reaps its write only once it has the answer
			  */
};

/* In microseconds: half a round trip, or the whole of a read. */
struct latency {
	uint64_t count;
	double min, mean, median, p99, max;
};

/* The time runs until the receiver has the data. All zero for a direction that was not used. */
struct flow {
	uint64_t count;
	double seconds, per_second, mb_per_second;
};

struct stream {
	struct flow to_server, to_client;
};

struct latency measure_latency(struct link *link, bool is_server, const struct trial *trial);
struct stream measure_stream(struct link *link, bool is_server, const struct trial *trial);

/*
 * The program supplies this, and every failure of a measure or a stack ends in it: a failed call,
 * wrong data, Ctrl-C, or --timeout without progress.
 */
noreturn void give_up(const char *format, ...) PRINTF_LIKE(1);

#endif
