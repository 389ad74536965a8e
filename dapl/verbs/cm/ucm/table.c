/* An adapter's exchanges: making them, the queues that bound them, and forgetting them. */
#include <stdlib.h>

#include "dapl/verbs/cm/ucm/ucm.h"

/* A new process may get a dead one's queue pair number, but it will not have its ids. */
void exchanges_start(struct cm_adapter *cm)
{
	for (int i = 0; i < LISTENER_BUCKETS; i++)
		list_init(&cm->listeners[i]);
	for (int i = 0; i < EXCHANGE_BUCKETS; i++)
		list_init(&cm->exchanges[i]);
	list_init(&cm->calling.exchanges);
	list_init(&cm->closing.exchanges);
	list_init(&cm->remembered.exchanges);
	cm->last_id = (uint32_t)clock_now();
}

struct list *exchange_bucket(struct cm_adapter *cm, const struct correspondent *peer,
			     uint16_t own_port, uint16_t peer_port)
{
	const struct path *path = &peer->path;
	uint32_t host = path->lid ? path->lid : ntohl(gid_to_ipv4(&path->gid).s_addr);

	return &cm->exchanges[((host * 251 + peer->qp_number) * 251 + own_port + peer_port) %
			      EXCHANGE_BUCKETS];
}

bool exchange_is_between(const struct exchange *exchange, const struct correspondent *peer,
			 uint16_t own_port, uint16_t peer_port)
{
	return exchange->latest.source_port == own_port &&
	       exchange->latest.target_port == peer_port &&
	       exchange->peer.qp_number == peer->qp_number &&
	       path_equals(&exchange->peer.path, &peer->path);
}

struct exchange *exchange_create(struct cm_adapter *cm, const struct correspondent *peer,
				 const struct message *header)
{
	struct exchange *exchange = malloc(sizeof(*exchange));

	if (!exchange)
		return NULL;
	*exchange =
		(struct exchange){ .cm = cm, .peer = *peer, .is_held = true, .latest = *header };
	if (!++cm->last_id)
		cm->last_id++;
	exchange->latest.source_id = cm->last_id;
	list_init(&exchange->queue_link);
	list_append(exchange_bucket(cm, peer, header->source_port, header->target_port)->next,
		    &exchange->link);
	return exchange;
}

void exchange_stop_timer(struct exchange *exchange)
{
	loop_timer_stop(loop_of(exchange->cm), &exchange->timer);
	exchange->cm->lingering -= exchange->is_lingering;
	exchange->is_lingering = false;
}

static void leave_queue(struct exchange *exchange)
{
	if (exchange->queue)
		exchange->queue->count--;
	exchange->queue = NULL;
	list_remove(&exchange->queue_link);
}

static void join_queue(struct exchange *exchange, struct exchange_queue *queue)
{
	exchange->queue = queue;
	queue->count++;
	list_append(&queue->exchanges, &exchange->queue_link);
}

static struct exchange *oldest_in(const struct exchange_queue *queue)
{
	return container_of(queue->exchanges.next, struct exchange, queue_link);
}

static void forget(struct loop_timer *timer)
{
	struct exchange *exchange = container_of(timer, struct exchange, timer);

	exchange_stop_timer(exchange);
	leave_queue(exchange);
	list_remove(&exchange->link);
	free(exchange);
}

void exchanges_forget(struct cm_adapter *cm)
{
	for (int i = 0; i < EXCHANGE_BUCKETS; i++)
		list_for_each(node, &cm->exchanges[i])
			forget(&container_of(node, struct exchange, link)->timer);
}

/* This never frees the exchange itself, so a caller may still look at it. */
void exchange_finish(struct exchange *exchange)
{
	struct cm_adapter *cm = exchange->cm;

	if (exchange->queue == &cm->remembered)
		return;
	exchange->state = EXCHANGE_OVER;
	exchange_stop_timer(exchange);
	leave_queue(exchange);
	if (exchange->is_held)
		return;
	if (cm->remembered.count == MOST_REMEMBERED)
		forget(&oldest_in(&cm->remembered)->timer);
	join_queue(exchange, &cm->remembered);
	loop_timer_start(loop_of(cm), &exchange->timer, cm->memory_time, forget);
}

void exchange_enter(struct exchange *exchange, enum exchange_state state)
{
	struct cm_adapter *cm = exchange->cm;

	exchange->state = state;
	exchange_stop_timer(exchange);
	leave_queue(exchange);
	if (state == EXCHANGE_CLOSING && cm->closing.count == MOST_CLOSING)
		exchange_finish(oldest_in(&cm->closing));
	if (state == EXCHANGE_CALLING || state == EXCHANGE_CLOSING)
		join_queue(exchange, state == EXCHANGE_CALLING ? &cm->calling : &cm->closing);
}
