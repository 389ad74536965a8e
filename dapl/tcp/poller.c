/*
 * A caller that finds an EVD empty moves the data itself. It serves its own EVD's connections, and
 * those that nobody polls for. So threads with separate endpoints and EVDs share no lock.
 */
#include <errno.h>
#include <sched.h>

#include "dapl/tcp/conn.h"
#include "util/thread.h"

/* A yield that takes this long ran another poller; a longer one lost a time slice to real work. */
#define LEAST_SWITCH (3 * NS_PER_US)
#define MOST_SWITCH (500 * NS_PER_US)
#define LEAST_SPIN NS_PER_US
#define MOST_SPIN (128 * NS_PER_US)

enum {
	/*
	 * Most polls try only the most recent connection, and those in the polled list. Asking
	 * epoll about the rest is due after 4 to 16 of them, or far more while it has only quiet
	 * bells.
	 */
	SWEEP_DUE = 512,
	IDLE_POLL_SHARE = 4,
	SOCKET_SHARE = 32,
	BUSY_POLLS = 16, /* in a row on the most recent connection, before the list has a turn */
	WORTH_A_POLL = 32 * 1024,
	CLOCK_EVERY = 16, /* idle polls */
};

static uintptr_t this_thread(void)
{
	return (uintptr_t)pthread_self();
}

void poller_note_cqs(struct transport_ep *ep)
{
	struct transport_cq *cqs[] = { ep->config.receive_cq, ep->config.request_cq };

	for (size_t i = 0; i < 2; i++)
		if (load_hint(&ep->cq_hints[i]) != cqs[i])
			atomic_store_explicit(&ep->cq_hints[i], cqs[i], memory_order_release);
}

bool poller_may_serve(const struct transport_ep *ep)
{
	unsigned int round = load_hint(&ep->adapter->progress.round);
	bool is_claimed = false;

	for (size_t i = 0; i < 2; i++) {
		const struct transport_cq *cq =
			atomic_load_explicit(&ep->cq_hints[i], memory_order_acquire);

		if (!cq || !load_hint(&cq->poller) || round - load_hint(&cq->polled_round) > 1)
			continue;
		if (load_hint(&cq->poller) == this_thread())
			return true;
		is_claimed = true;
	}
	return !is_claimed;
}

static bool serve_if_ours(struct transport_ep *ep, uint32_t events)
{
	if (!poller_may_serve(ep))
		return false;
	conn_lock_and_serve(ep, events);
	return true;
}

/* Another thread that holds the lock is serving it, or posting and soon to let go. */
static bool try_if_ours(struct transport_ep *ep, uint32_t events)
{
	if (!poller_may_serve(ep) || !lock_try(&ep->lock, RANK_CONNECTION))
		return false;
	bool moved = conn_serve(ep, events);

	lock_drop(&ep->lock);
	return moved;
}

static bool sweep(const struct progress *progress)
{
	return conn_sweep(progress->epoll, serve_if_ours).served;
}

static bool is_yield_due(struct transport_cq *cq)
{
	unsigned int idle_polls = load_hint(&cq->idle_polls);
	uint64_t spin = load_hint(&cq->spin);

	if (!spin || !idle_polls || idle_polls % CLOCK_EVERY)
		return !spin;
	uint64_t now = clock_now();

	if (idle_polls == CLOCK_EVERY)
		store_hint(&cq->idle_since, now);
	return now - load_hint(&cq->idle_since) >= spin;
}

/*
 * Where pollers outnumber CPUs, each passes the CPU on as soon as it finds nothing. Elsewhere a
 * yield gains nothing, and on a loaded host it costs milliseconds, so the spin before it grows.
 */
static void yield_cpu(struct transport_cq *cq)
{
	uint64_t spin = load_hint(&cq->spin);
	uint64_t began = clock_now();

	cq->progress->yielders++;
	sched_yield();
	cq->progress->yielders--;
	uint64_t away = clock_now() - began;

	if (away <= LEAST_SWITCH)
		spin = MIN(MAX(4 * spin, LEAST_SPIN), MOST_SPIN);
	else
		spin = away < MOST_SWITCH || spin < LEAST_SPIN ? 0 : spin / 2;
	store_hint(&cq->spin, spin);
	store_hint(&cq->idle_polls, 0);
}

static unsigned int debt_of_poll(const struct progress *progress, bool moved)
{
	bool has_only_bells = load_hint(&progress->polled_count) && !load_hint(&progress->sockets);

	return (moved ? 1 : IDLE_POLL_SHARE) * (has_only_bells ? 1 : SOCKET_SHARE);
}

/* Polls are few in a stream of large messages, so what each one moves counts too. */
static unsigned int serve_recent(struct transport_ep *ep)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	uint64_t before = ep->tx.confirmed + ep->rx.position;
	bool moved = conn_serve(ep, EPOLLIN | EVENT_GUESSED);
	uint64_t bytes = ep->tx.confirmed + ep->rx.position - before;

	lock_drop(&ep->lock);
	return moved + bytes / WORTH_A_POLL;
}

/* A busy connection delays the others, but must not starve them. */
static unsigned int serve_for(struct transport_cq *cq, bool will_yield)
{
	struct progress *progress = cq->progress;
	struct transport_ep *recent = atomic_load_explicit(&cq->recent, memory_order_acquire);
	unsigned int work = recent ? serve_recent(recent) : 0;
	bool moved = work;
	unsigned int debt = load_hint(&cq->sweep_debt) + debt_of_poll(progress, moved);

	if (!moved || debt % BUSY_POLLS == 0)
		moved = polled_sweep(progress, recent, try_if_ours).served || moved;
	/* Input that is left unread would keep waking a waiter that sleeps on the set. */
	if (!recent || debt >= SWEEP_DUE ||
	    (!moved && (will_yield || load_hint(&progress->is_lent)))) {
		debt = 0;
		moved = sweep(progress) || moved;
	}
	store_hint(&cq->sweep_debt, debt);
	return MAX(work, moved);
}

static void move_data(struct transport_cq *cq)
{
	struct progress *progress = cq->progress;

	store_hint(&cq->poller, this_thread());
	store_hint(&cq->polled_round, load_hint(&progress->round));
	bool sent = progress_send_deferred(progress, false);
	bool will_yield = is_yield_due(cq);
	unsigned int work = serve_for(cq, will_yield) + sent;

	/* The caller may have seen the last byte of a receive that another thread is completing. */
	lock_await_holder(&cq->publishing, RANK_PUBLISHING);
	progress_note_poll(progress, work);
	store_hint(&cq->idle_polls, work ? 0 : load_hint(&cq->idle_polls) + 1);
	if (will_yield && !work)
		yield_cpu(cq);
}

/* Whoever moves data reports its completions at once, so none wait in the CQ. */
OUT_OF_LINE void transport_cq_poll(struct transport_cq *cq, bool is_waiter)
{
	if (is_waiter)
		core_run_unlocked(cq->owner, move_data);
}

static bool stop_if_ours(struct transport_ep *ep, uint32_t events)
{
	bool is_awaited = false;

	for (size_t i = 0; i < 2; i++) {
		const struct transport_cq *cq =
			atomic_load_explicit(&ep->cq_hints[i], memory_order_acquire);

		is_awaited |= cq && cq->has_sleeper;
	}
	return (is_awaited || poller_may_serve(ep)) && polled_stop(ep, events);
}

static void ask_for_bells(struct transport_cq *cq)
{
	polled_sweep(cq->progress, NULL, stop_if_ours);
}

/* One waiter at a time sleeps on the connections themselves, which spares it a second wake-up. */
int transport_cq_arm(struct transport_cq *cq, bool is_waiter)
{
	struct progress *progress = cq->progress;

	if (!is_waiter || atomic_exchange(&progress->is_lent, true)) {
		progress_recall(progress);
		return -1;
	}
	cq->has_sleeper = true;
	if (progress->polled_count)
		core_run_unlocked(cq->owner, ask_for_bells);
	return progress->epoll;
}

void transport_cq_disarm(struct transport_cq *cq, bool was_readable)
{
	if (was_readable)
		store_hint(&cq->sweep_debt, SWEEP_DUE);
	cq->has_sleeper = false;
	cq->progress->is_lent = false;
}

void transport_idle(struct transport_adapter *adapter, bool will_sleep)
{
	struct progress *progress = &adapter->progress;
	bool sent = progress_send_deferred(progress, false);

	if (will_sleep) {
		progress_recall(progress);
		return;
	}
	bool moved = polled_sweep(progress, NULL, try_if_ours).served || sweep(progress);

	progress_note_poll(progress, moved || sent);
}

int transport_cq_create(struct transport_adapter *adapter, struct evd *owner, uint32_t length,
			struct transport_cq **cq)
{
	struct progress *progress = &adapter->progress;

	(void)length;
	*cq = progress->spare_cqs ? progress->spare_cqs : calloc(1, sizeof(**cq));
	if (!*cq)
		return ENOMEM;
	progress->spare_cqs = (*cq)->next_spare;
	(*cq)->progress = progress;
	(*cq)->owner = owner;
	return 0;
}

void transport_cq_destroy(struct transport_cq *cq)
{
	store_hint(&cq->recent, NULL);
	store_hint(&cq->poller, 0);
	cq->next_spare = cq->progress->spare_cqs;
	cq->progress->spare_cqs = cq;
}

void poller_free_cqs(struct progress *progress)
{
	for (struct transport_cq *cq = progress->spare_cqs, *next; cq; cq = next) {
		next = cq->next_spare;
		free(cq);
	}
}
