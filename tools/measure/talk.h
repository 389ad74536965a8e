/*
 * Notes between the two ends of a link: the client asks, and the server answers. A process talks
 * on one link at a time.
 *
 * While a link is held, the server always has a receive posted for the next question. So no send,
 * here or in a measure, ever finds its receiver not ready. The caller must then post nothing of its
 * own. A measure on a link that is not held holds it only while it runs.
 *
 *	server: talk_hold(link, true);  accept;  talk_hear();  talk_answer(...);  measure_...
 *	client: talk_hold(link, false); connect; talk_ask(...);                   measure_...
 *	both:   disconnect, or free the endpoint; talk_release();
 */
#ifndef TOOLS_MEASURE_TALK_H
#define TOOLS_MEASURE_TALK_H

#include "tools/measure/stack.h"

#include <stdbool.h>
#include <string.h>

enum {
	NOTE_WORDS = 8
};

/* In this host's byte order. */
struct note {
	uint64_t words[NOTE_WORDS];
};

/* A server calls it before it accepts. */
void talk_hold(struct link *link, bool is_server);
/* Also frees the buffers of a measure that gave up. Harmless if nothing is held. */
void talk_release(void);

struct note talk_ask(struct note question);
struct note talk_hear(void);
void talk_answer(struct note answer);

/*
 * The kernel's siw can overlook a message that comes just after the accept, until more data comes.
 * So a client may follow its first question with a nudge, which goes when the answer has come or
 * is late. Its server must then call talk_expect_nudge right after talk_hold.
 */
struct note talk_ask_and_nudge(struct note question);
void talk_expect_nudge(void);

static inline uint64_t word_of(double number)
{
	uint64_t word;

	memcpy(&word, &number, sizeof(word));
	return word;
}

static inline double number_of(uint64_t word)
{
	double number;

	memcpy(&number, &word, sizeof(number));
	return number;
}

#endif
