/*
 * A caller that finds an EVD empty moves the data itself. It serves its own EVD's connections, and
 * those that nobody polls for. So threads with separate endpoints and EVDs share no lock.
 */
#include <errno.h>
#include <sched.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "util/thread.h"

/* A yield that takes this long ran another poller; a longer one lost a time slice to real work. */
#define LEAST_SWITCH (3 * NS_PER_US)
#define MOST_SWITCH (500 * NS_PER_US)

enum {
	SWEEP_EVERY = 4,  /* polls: the others try only the most recent socket */
	YIELD_EVERY = 64, /* idle polls: the peer may be waiting for this CPU */
};

static uintptr_t this_thread(void)
{
	return (uintptr_t)pthread_self();
}

void drive_take_seat(struct transport_ep *ep)
{
	struct transport_cq *cqs[] = { ep->config.receive_cq, ep->config.request_cq };

	for (size_t i = 0; i < 2; i++)
		if (peek(&ep->seat.cqs[i]) != cqs[i])
			atomic_store_explicit(&ep->seat.cqs[i], cqs[i], memory_order_release);
}

static void claim(struct progress *progress, struct transport_cq *cq)
{
	poke(&cq->poller, this_thread());
	poke(&cq->polled_round, peek(&progress->round));
}

bool drive_may_serve(const struct transport_ep *ep)
{
	unsigned int round = peek(&ep->adapter->progress.round);
	bool is_claimed = false;

	for (size_t i = 0; i < 2; i++) {
		const struct transport_cq *cq =
			atomic_load_explicit(&ep->seat.cqs[i], memory_order_acquire);

		if (!cq || !peek(&cq->poller) || round - peek(&cq->polled_round) > 1)
			continue;
		if (peek(&cq->poller) == this_thread())
			return true;
		is_claimed = true;
	}
	return !is_claimed;
}

static bool serve(struct transport_ep *ep, uint32_t events)
{
	lock_take(&ep->lock, RANK_CONNECTION);
	bool moved = conn_serve(ep, events);

	lock_drop(&ep->lock);
	return moved;
}

static bool sweep(struct progress *progress)
{
	struct epoll_event events[SWEEP_BATCH];
	int count = io_ready(progress->epoll, events, SWEEP_BATCH);
	bool served = false;

	for (int i = 0; i < count; i++)
		if (drive_may_serve(events[i].data.ptr)) {
			serve(events[i].data.ptr, events[i].events);
			served = true;
		}
	return served;
}

static bool must_sweep(struct progress *progress)
{
	if (!peek(&progress->woken))
		return peek(&progress->lent);
	poke(&progress->woken, false);
	return true;
}

/* Where pollers outnumber CPUs, each passes the CPU on as soon as it finds nothing. */
static void share_cpu(struct transport_cq *cq, bool moved)
{
	unsigned int idle_rounds = moved ? 0 : peek(&cq->idle_rounds) + 1;

	poke(&cq->idle_rounds, idle_rounds);
	if (moved || (!peek(&cq->is_crowded) && idle_rounds % YIELD_EVERY))
		return;
	uint64_t began = clock_now();

	sched_yield();
	uint64_t away = clock_now() - began;

	poke(&cq->is_crowded, away > LEAST_SWITCH && away < MOST_SWITCH);
}

static bool drive_for(struct progress *progress, struct transport_cq *cq)
{
	struct transport_ep *recent = atomic_load_explicit(&cq->recent, memory_order_acquire);
	bool moved = recent && serve(recent, EPOLLIN);

	/* A busy connection delays the sweep, but must not starve the others. */
	unsigned int rounds = peek(&cq->rounds) + (moved ? 1 : SWEEP_EVERY);

	if (!recent || rounds >= SWEEP_EVERY * SWEEP_EVERY || (!moved && must_sweep(progress))) {
		rounds = 0;
		moved = sweep(progress) || moved;
	}
	poke(&cq->rounds, rounds);
	if (atomic_load_explicit(&cq->publishing.state, memory_order_acquire) != LOCK_FREE) {
		lock_take(&cq->publishing, RANK_PUBLISHING);
		lock_drop(&cq->publishing);
	}
	return moved;
}

void transport_drive(struct transport_adapter *adapter, struct transport_cq *cq)
{
	struct progress *progress = &adapter->progress;

	if (cq)
		claim(progress, cq);
	bool sent = progress_send_deferred(progress, false);
	bool moved = (cq ? drive_for(progress, cq) : sweep(progress)) || sent;

	progress_note_poll(progress, moved);
	if (cq)
		share_cpu(cq, moved);
}

int transport_sleep_begin(struct transport_adapter *adapter, bool can_drive)
{
	struct progress *progress = &adapter->progress;

	progress_send_deferred(progress, false);
	if (can_drive && !atomic_exchange(&progress->lent, true))
		return progress->epoll;
	progress_recall(progress);
	return -1;
}

void transport_sleep_end(struct transport_adapter *adapter, int descriptor)
{
	if (descriptor < 0)
		return;
	poke(&adapter->progress.woken, true);
	adapter->progress.lent = false;
}

int transport_cq_create(struct transport_adapter *adapter, uint32_t length,
			struct transport_cq **cq)
{
	struct progress *progress = &adapter->progress;

	(void)length;
	*cq = progress->spare_cqs ? progress->spare_cqs : calloc(1, sizeof(**cq));
	if (!*cq)
		return ENOMEM;
	progress->spare_cqs = (*cq)->next_spare;
	(*cq)->progress = progress;
	return 0;
}

void transport_cq_destroy(struct transport_cq *cq)
{
	poke(&cq->recent, NULL);
	poke(&cq->poller, 0);
	cq->next_spare = cq->progress->spare_cqs;
	cq->progress->spare_cqs = cq;
}

void drive_free_cqs(struct progress *progress)
{
	for (struct transport_cq *cq = progress->spare_cqs, *next; cq; cq = next) {
		next = cq->next_spare;
		free(cq);
	}
}

/* Completions go straight to the core, so a CQ is always empty and has nothing to wait on. */

uint32_t transport_cq_poll(struct transport_cq *cq, struct transport_completion *completions,
			   uint32_t room)
{
	(void)cq, (void)completions, (void)room;
	return 0;
}

void transport_cq_arm(struct transport_cq *cq)
{
	(void)cq;
}

void transport_cq_acknowledge(struct transport_cq *cq)
{
	(void)cq;
}

int transport_cq_descriptor(const struct transport_cq *cq)
{
	(void)cq;
	return -1;
}
