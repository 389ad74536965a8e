/*
 * Serving connections in shared memory. A quiet one asks its peer for a bell, which makes its
 * socket ready, so epoll finds it like any other. A busy one is "polled" instead: it is in a list
 * that pollers and the data thread's tick go through, and neither side makes a system call.
 *
 * So a connection is polled only while the data thread stands by, and while no thread sleeps on
 * its CQs. Whoever ends either state first changes it and then goes through the list, and whoever
 * adds to the list looks at the state afterwards.
 */
#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"

enum {
	IDLE_TICKS = 50, /* after so many, looking at it costs more than its bell would */
};

static bool may_be_polled(const struct transport_ep *ep)
{
	return ep->adapter->progress.state == PROGRESS_STANDING_BY &&
	       !ep->config.receive_cq->has_sleeper && !ep->config.request_cq->has_sleeper;
}

static struct transport_ep *_Atomic *take_place(struct progress *progress, struct transport_ep *ep)
{
	for (unsigned int i = 0; i < MOST_POLLED; i++) {
		struct transport_ep *none = NULL;

		if (load_hint(&progress->polled[i]) ||
		    !atomic_compare_exchange_strong(&progress->polled[i], &none, ep))
			continue;
		unsigned int end = progress->polled_end;

		while (end <= i &&
		       !atomic_compare_exchange_weak(&progress->polled_end, &end, i + 1))
			;
		progress->polled_count++;
		return &progress->polled[i];
	}
	return NULL;
}

void polled_remove(struct transport_ep *ep)
{
	if (!ep->polled_place)
		return;
	*ep->polled_place = NULL;
	ep->polled_place = NULL;
	ep->adapter->progress.polled_count--;
}

static void begin_polling(struct transport_ep *ep)
{
	struct progress *progress = &ep->adapter->progress;

	if (load_hint(&progress->polled_count) == MOST_POLLED)
		return;
	poller_note_cqs(ep);
	ep->polled_place = take_place(progress, ep);
	if (ep->polled_place && may_be_polled(ep))
		stream_want_bell(&ep->stream, false);
	else
		polled_remove(ep);
}

static bool move(struct transport_ep *ep, bool is_guess)
{
	struct tx *tx = &ep->tx;
	uint64_t position = tx->cursor.position;
	bool moved = rx_pull_shared(ep, is_guess);

	if (moved || tx->is_blocked || tx->is_full) {
		tx->is_blocked = false;
		tx_push(ep);
	}
	return moved || tx->cursor.position != position;
}

/*
 * What came before the peer was asked has no bell, so it is taken here. Meanwhile it is neither
 * polled nor ready, so it holds an input buffer, which makes transport_catch_up wait for it.
 */
static bool await_bell(struct transport_ep *ep, bool has_rung)
{
	void *scratch = scratch_take(ep->adapter->rx_scratch, RANK_INPUT);

	polled_remove(ep);
	if (has_rung)
		stream_answer_bell(&ep->stream);
	stream_want_bell(&ep->stream, true);
	bool moved = move(ep, false);

	scratch_return(scratch);
	return moved;
}

bool polled_serve(struct transport_ep *ep, uint32_t events)
{
	bool has_rung = !(events & EVENT_GUESSED) && events != EPOLLOUT;
	bool moved = move(ep, events & EVENT_GUESSED);

	if (moved)
		ep->idle_ticks = 0;
	if (!ep->polled_place && (moved || ep->tx.requests.count) && ep->state == CONN_OPEN &&
	    may_be_polled(ep))
		begin_polling(ep);
	if (likely(!has_rung) || ep->state != CONN_OPEN)
		return moved;
	if (!ep->polled_place)
		return await_bell(ep, true) || moved;
	stream_answer_bell(&ep->stream);
	return move(ep, false) || moved;
}

struct sweep polled_sweep(struct progress *progress, const struct transport_ep *except,
			  bool (*serve)(struct transport_ep *ep, uint32_t events))
{
	struct sweep found = { 0 };
	unsigned int end = progress->polled_count ? progress->polled_end : 0;

	for (unsigned int i = 0; i < end; i++) {
		struct transport_ep *ep = progress->polled[i];

		if (ep && ep != except) {
			found.ready++;
			found.served += serve(ep, EPOLLIN | EVENT_GUESSED);
		}
	}
	return found;
}

bool polled_stop(struct transport_ep *ep, uint32_t events)
{
	(void)events;
	lock_take(&ep->lock, RANK_CONNECTION);
	bool moved = ep->polled_place && await_bell(ep, false);

	lock_drop(&ep->lock);
	return moved;
}

bool polled_tick(struct transport_ep *ep, uint32_t events)
{
	bool moved = false;

	if (!lock_try(&ep->lock, RANK_CONNECTION))
		return false;
	if (ep->polled_place)
		moved = ++ep->idle_ticks < IDLE_TICKS ? polled_serve(ep, events)
						      : await_bell(ep, false);
	lock_drop(&ep->lock);
	return moved;
}
