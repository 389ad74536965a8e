/* One run of one measure, as a server or as its client. The client prints "figure value" lines. */
#ifndef TEST_BENCH_BENCH_H
#define TEST_BENCH_BENCH_H

#include "test/bench/contender.h"
#include "tools/measure/await.h"
#include "tools/measure/measure.h"
#include "tools/measure/memory.h"

enum {
	MAX_PAIRS = 128, /* of processes */
	WINDOW = USUAL_WINDOW,
	MAX_GATHERED = 1024,
};

/* What a listening stack calls itself. */
union name {
	struct sockaddr_in6 address;
	char bytes[512];
};

struct settings {
	const char *adapter;
	struct sockaddr_in server; /* with the port on which the stack listens */
	union name listener;       /* stack_listen sets it, and stack_connect calls it */
	bool is_server;
	bool reads;     /* so its links must allow a window of reads */
	uint64_t pairs; /* of processes */
	uint64_t size;
	uint64_t count;
	double seconds; /* of a measure that is not bound by a count */
};

struct measure {
	const char *name;
	void (*run)(void);
	bool is_alone; /* it has no server */
};

extern struct settings settings;
extern const struct measure transfer_measures[], scale_measures[], object_measures[],
	counted_measures[], pattern_measures[], thread_measures[];
/* The contender's own choice of those, up to a NULL. */
extern const struct measure *const stack_measures[];

void *allocate(size_t count, size_t size);
void figure(const char *name, double value);
void rest(double seconds);

/* Both ends call these at the same point. */
void meet(void);
void exchange(const void *mine, void *theirs, size_t size);
/* Returns the client's number. */
uint64_t agree(uint64_t number);
/* With --processes, waits for the others at this end. */
void start_together(void);
/* Collects an item from every process at both ends, the clients' first. Returns our place. */
unsigned int gather(const void *mine, void *all, size_t size);

/* ---- links.c ---- */

/* Opens and prepares the stack; a server is listening once it returns at either end. */
void begin(unsigned int links, unsigned int depth);
/* All at once. */
void connect_links(struct link **links, unsigned int count);
struct link *await_news(enum news wanted, unsigned int lane);
/* Begins, and makes one link. */
struct link *connect_one(unsigned int depth);

/* One end of a connection, with one buffer for each direction. */
struct end {
	struct link *link;
	unsigned int lane;
	struct memory out, in;
	uint64_t posted, sent, received;
};

struct end make_end(struct link *link, unsigned int lane);
void reap(struct end *end);
void send_message(struct end *end);

/* ---- transfers.c ---- */

/* Half the mean round trip, in microseconds. */
double time_ping_pong(struct link *link);

#endif
