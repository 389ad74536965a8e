/*
 * Each step of a handshake wakes the control thread, which takes the lock and perhaps the CPU from
 * a consumer that is starting the next one. So while handshakes begin faster than they finish,
 * rdma_cm's events are left to gather, until a few more have begun or the consumer waits or pauses.
 */
#include <sys/epoll.h>

#include "dapl/verbs/verbs.h"
#include "util/thread.h"

#define PAUSE (2 * NS_PER_MS)

enum {
	LEAST_UNFINISHED = 4,
	MOST_HELD = 16, /* more would leave the peer idle */
};

static void watch_channel(struct transport_adapter *adapter, uint32_t events)
{
	loop_watch_change(adapter->loop, &adapter->channel_watch, events);
}

void burst_stop(struct transport_adapter *adapter)
{
	loop_timer_stop(adapter->loop, &adapter->burst.pause);
	loop_task_cancel(adapter->loop, &adapter->burst.hurry);
}

static void release(struct transport_adapter *adapter)
{
	adapter->burst.held = 0;
	adapter->burst.owes_read = true;
	burst_stop(adapter);
	watch_channel(adapter, EPOLLIN);
}

/* Forgetting the rest keeps slow peers from delaying every later handshake. */
static void end_burst(struct transport_adapter *adapter)
{
	adapter->burst.unfinished = 0;
	release(adapter);
}

static void handle_pause(struct loop_timer *timer)
{
	end_burst(container_of(timer, struct transport_adapter, burst.pause));
}

static void handle_hurry(struct loop_task *task)
{
	end_burst(container_of(task, struct transport_adapter, burst.hurry));
}

void transport_hurry(struct transport_adapter *adapter)
{
	if (atomic_load_explicit(&adapter->burst.held, memory_order_relaxed))
		loop_task_defer(adapter->loop, &adapter->burst.hurry, handle_hurry);
}

void burst_note_begun(struct transport_ep *ep)
{
	struct transport_adapter *adapter = ep->adapter;
	struct burst *burst = &adapter->burst;

	ep->is_unfinished = true;
	if (++burst->unfinished < LEAST_UNFINISHED || burst->owes_read)
		return;
	if (burst->held++ == 0)
		watch_channel(adapter, 0);
	if (burst->held > MOST_HELD)
		release(adapter);
	else
		loop_timer_start(adapter->loop, &burst->pause, PAUSE, handle_pause);
}

void burst_note_finished(struct transport_ep *ep)
{
	struct burst *burst = &ep->adapter->burst;

	if (ep->is_unfinished && burst->unfinished)
		burst->unfinished--;
	ep->is_unfinished = false;
}
