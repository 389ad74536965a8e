/*
 * Two programs that answer each other's writes, and watch only their memory, make no call in which
 * to drive the socket, and waking the data thread costs more than the transfer. So once writes have
 * gone strictly turn about for a while, each posted as soon as the last one landed, the post waits
 * briefly for the answer. Any other pattern ends that, and each wait in vain makes the next rarer.
 */
#include "dapl/iwarp/conn.h"
#include "dapl/iwarp/io.h"
#include "dapl/util/thread.h"

#define REACTION (40 * NS_PER_US) /* a program that takes longer had other work to do */
#define PATIENCE (100 * NS_PER_US)

enum {
	LEAST_STREAK = 8,
	MOST_MISSES = 10, /* each doubles the streak that it takes */
	STREAK_TO_FORGIVE = 64,
};

static uint32_t streak_needed(const struct volley *volley)
{
	return LEAST_STREAK << volley->misses;
}

void volley_note_write_in(struct volley *volley)
{
	/* A stream need not pay for the clock. */
	if (volley->writes_in++ == volley->writes_seen)
		volley->last_write_in = clock_now();
}

/* The data thread may still be watching, and be the one that takes it. */
static bool await_answer(struct transport_ep *ep, uint64_t deadline)
{
	struct volley *volley = &ep->tx.volley;

	for (;;) {
		progress_note_poll(&ep->adapter->progress, conn_serve(ep, EPOLLIN));
		if (volley->writes_in != volley->writes_seen)
			return true;
		if (ep->state != CONN_OPEN || clock_now() > deadline)
			return false;
		lock_drop(&ep->lock);
		lock_take(&ep->lock);
	}
}

/* A program that writes to several peers in a row must not be held up between them. */
static bool is_turn_about(struct transport_ep *ep, uint64_t now)
{
	const struct volley *volley = &ep->tx.volley;
	struct transport_cq *cq = ep->config.request_cq;
	bool was_last = peek(&cq->last_writer) == ep;

	if (!was_last)
		poke(&cq->last_writer, ep);
	return was_last && volley->writes_in == volley->writes_seen + 1 &&
	       now - volley->last_write_in < REACTION;
}

void volley_follow_write(struct transport_ep *ep)
{
	struct volley *volley = &ep->tx.volley;
	uint64_t now = volley->writes_in == volley->writes_seen ? 0 : clock_now();

	volley->streak = is_turn_about(ep, now) ? volley->streak + 1 : 0;
	volley->writes_seen = volley->writes_in;
	if (volley->streak < streak_needed(volley))
		return;
	if (!await_answer(ep, now + PATIENCE)) {
		volley->misses += volley->misses < MOST_MISSES;
		volley->streak = 0;
		progress_recall(&ep->adapter->progress);
	} else if (volley->misses && volley->streak > streak_needed(volley) + STREAK_TO_FORGIVE) {
		volley->misses = 0;
	}
}
