/*
 * Whether the run's bytes are moving while a wait sees no event, as inside one long message. It
 * asks the kernel about this process's own connections, and only during a wait that is slow.
 */
#ifndef TOOLS_LIB_PROGRESS_H
#define TOOLS_LIB_PROGRESS_H

#include "tools/lib/port_counters.h"

enum carrier {
	CARRIER_UNKNOWN,
	CARRIER_MEMORY,
	CARRIER_TCP,
	CARRIER_RDMA,
};

/* Of a thread's latest connection. Addresses that are not known are zero. */
struct partner {
	enum carrier carrier;
	struct in_addr local, peer;
	uint64_t peer_port;
};

/* From now on, TCP connections with other hosts are no progress for this thread. */
void progress_note_partner(const struct partner *partner);

/* For a thread to pass on to those that it starts. */
struct partner progress_partner(void);

/*
 * No device shows an RDMA read move, and some show no transfer at all. Then this thread's waits
 * also get the time that so many bytes take on a slow link. They may be either end's.
 */
void progress_expect(uint64_t bytes, bool are_read);

/*
 * For the target of many reads, which raise no event there. Unless they are seen to arrive, as they
 * never are in shared memory or on iWARP, its waits get the time that all these bytes take.
 */
void progress_expect_many_reads(double bytes);

/* Whether a wait that has lasted so long has seen nothing move for the limit. Call it often. */
bool progress_has_stopped(double waited, double limit);

/* What was seen of the wait that this thread is in, or has just left. All zeros if it was quick. */
struct standstill {
	double seconds;   /* since anything moved */
	double allowance; /* seconds that it had on top of its limit */
	struct partner partner;
	bool has_flow;
	struct net_flow flow;      /* the one that looks most stuck; it may have closed since */
	struct port_losses losses; /* of a queue pair's port, meanwhile */
};

struct standstill progress_standstill(void);

#endif
