/* What the parts of ucm's simulation share. */
#ifndef TEST_UNIT_HANDSHAKES_SIMULATION_H
#define TEST_UNIT_HANDSHAKES_SIMULATION_H

#include <stdio.h>

#include "test/unit/handshakes/world.h"

enum {
	PLAYERS = HOSTS - 1, /* the last host only sends foreign messages */
	PORTS = 3,           /* callers use the same few, so that calls cross */
	MOST_CALLS = 24,
	MOST_ANSWERS = 96,
};

struct call {
	struct end end;
	struct host *callee;
	uint16_t port;
	uint32_t id;
	struct private_data data;
	struct answer *latest; /* its last announcement, or NULL */
	uint32_t losses;
	bool found_no_listener;
	bool was_withdrawn;
};

enum verdict {
	UNANSWERED,
	ACCEPTED,
	REJECTED,
	REFUSED,
};

/* One announcement of a request, and what became of it. */
struct answer {
	struct end end;
	struct call *call; /* NULL if the request is foreign */
	struct transport_caller *caller;
	enum verdict verdict;
	struct private_data data;
	uint64_t let_go; /* when the core was done with it, or 0 */
};

enum outcome {
	SEEN_CONNECTED,
	SEEN_FOUND,
	SEEN_REJECTED,
	SEEN_REFUSED,
	SEEN_UNREACHABLE,
	SEEN_CLOSED,
	SEEN_WITHDRAWAL,
	SEEN_UNCONFIRMED,
	SEEN_ANNOUNCED_AGAIN,
	SEEN_FOREIGN,
	OUTCOMES
};

struct schedule {
	/* Nothing fails, delays are short, and a call loses few messages. So all news arrives. */
	bool is_fair;
	bool is_settling;
	uint32_t loss, repetition; /* in percent */
	uint64_t longest_delay;

	struct transport_listener *listeners[PLAYERS][PORTS];
	struct call calls[MOST_CALLS];
	struct answer answers[MOST_ANSWERS];
	uint32_t call_count, answer_count;
};

extern struct schedule schedule;
extern uint64_t outcomes[OUTCOMES];
extern bool is_verbose;

#define NOTE(format, ...) \
	(is_verbose ? (void)printf("# %.4f " format "\n", world.now / 1e9, __VA_ARGS__) : (void)0)

static inline int index_of(const struct host *host)
{
	return (int)(host - world.hosts);
}

/* simulation.c */
uint64_t below(uint64_t limit);

static inline bool one_in(uint32_t count)
{
	return below(count) == 0;
}

/* moves.c */
void run_schedule(void);

/* network.c */
void network_start(void);
void network_send(const struct datagram *datagram, const struct message *message);
void network_forge(void);
void network_stop(void);

/* rules.c */
struct call *call_with_id(const struct host *host, uint32_t id); /* or NULL */
struct answer *answer_of(struct end *end);
struct call *check_request(const struct request *request);
void check_news(struct end *end);
/* Once every request is answered, and every repeat has been sent. */
void check_settled(void);

#endif
