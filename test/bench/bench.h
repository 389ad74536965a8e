/* One run of one measure, as a server or as its client. The client prints "figure value" lines. */
#ifndef TEST_BENCH_BENCH_H
#define TEST_BENCH_BENCH_H

#include <stdnoreturn.h>

#include "test/bench/stack.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

struct settings {
	const char *adapter;
	struct sockaddr_in server;    /* with the port on which the stack listens */
	struct sockaddr_in6 listener; /* the address that a DAT server's adapter gives */
	bool is_server;
	bool waits; /* sleeps for completions instead of polling */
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
	counted_measures[];
/* The contender's own choice of those, up to a NULL. */
extern const struct measure *const stack_measures[];

noreturn void give_up(const char *format, ...) PRINTF_LIKE(1);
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

/* ---- links.c ---- */

/* Opens and prepares the stack; a server is listening once it returns at either end. */
void begin(unsigned int links, unsigned int depth);
/* All at once. */
void connect_links(struct link **links, unsigned int count);
struct link *await_news(enum news wanted, unsigned int lane);
struct memory registered_memory(size_t size);
enum outcome next_outcome(unsigned int lane);

/* ---- transfers.c: half the mean round trip, in microseconds, at the client ---- */
double time_ping_pong(struct link *link);

#endif
