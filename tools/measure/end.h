/* This process's end of the link, as the measures share it. Only tools/measure includes this. */
#ifndef TOOLS_MEASURE_END_H
#define TOOLS_MEASURE_END_H

#include "tools/measure/await.h"
#include "tools/measure/measure.h"
#include "tools/measure/memory.h"
#include "tools/measure/talk.h"

/* The first word of a measure's question. */
enum topic {
	TOPIC_OPEN = 0x6d656101,
	TOPIC_BATCH,
	TOPIC_BATCH_END,
	TOPIC_STILL_HERE,
	TOPIC_FIGURES,
};

struct end {
	struct link *link;
	bool is_server;
	bool is_held_by_caller;
	bool expects_nudge;
	uint32_t in_flight; /* requests */
	uint64_t arrived;   /* messages that were reaped, and that nobody has yet taken */
	struct memory notes, note_out, note_in; /* the first contains the others, and the signal */
	struct memory signal;                   /* a message that says all by arriving */
	/* While a measure runs. Both ends begin with the same bytes in `out`, and zeros in `in`. */
	struct memory out, in;
	struct target peer_out, peer_in;
	double longest_silence; /* that the client may leave the server in, in seconds */
};

extern struct end own;

static inline void reap(void)
{
	if (next_outcome(0) == SENT)
		own.in_flight--;
	else
		own.arrived++;
}

static inline void reap_requests(void)
{
	while (own.in_flight)
		reap();
}

static inline void take_message(void)
{
	while (!own.arrived)
		reap();
	own.arrived--;
}

static inline void send_message(const struct memory *message)
{
	stack_send(own.link, message);
	own.in_flight++;
}

/* ---- talk.c: the parts of asking and answering, for when other receives come between ---- */

void expect_note(void);
void send_note(struct note note);
struct note take_note(void);

/* ---- trial.c ---- */

/* Makes buffers of that many messages. The server must then post its receives, and trial_ready. */
void trial_begin(struct link *link, bool is_server, const struct trial *trial, uint32_t slots);
void trial_ready(void);
/* The client's note goes to the server, which passes the one that it has heard. */
void trial_end(struct note figures);
void require_topic(const struct note *note, enum topic topic);
/* Gives up unless `in` begins with the same bytes as `out`. */
void check_arrival(uint32_t size);

#endif
