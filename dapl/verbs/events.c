/*
 * Reads rdma_cm's events and the device's. Each is acknowledged before it is acted on, under the
 * control lock, so destroying what it names never has to wait.
 */
#include <string.h>
#include <sys/epoll.h>

#include "dapl/verbs/verbs.h"
#include "util/log.h"

/* How many of rdma_cm's events are taken before timers and other threads get a turn. */
enum {
	BATCH = 64
};

static void report_failure(struct loop_task *task)
{
	struct transport_adapter *adapter =
		container_of(task, struct transport_adapter, failure_task);

	core_adapter_failed(adapter->owner, adapter->failure);
}

static void fail(struct transport_adapter *adapter, const char *cause)
{
	if (adapter->failure)
		return;
	adapter->failure = cause;
	loop_task_defer(adapter->loop, &adapter->failure_task, report_failure);
}

/* A queue too deep for any CQ has one to itself, so its overrun costs only that connection. */
static void lose_cq_part(struct transport_adapter *adapter, struct cq_part *part)
{
	if (part->has_failed)
		return;
	part->has_failed = true;
	list_for_each(node, &adapter->endpoints) {
		struct transport_ep *ep = container_of(node, struct transport_ep, link);

		if (ep->requests.part != part && ep->receives.part != part)
			continue;
		if (ep->outgrows_cq && part->users == 1)
			link_end_later(ep, TRANSPORT_BROKEN,
				       "more completions waited than the device can hold");
		else
			fail(adapter, "a completion queue failed");
	}
}

static void handle_device_event(struct transport_adapter *adapter,
				const struct ibv_async_event *event)
{
	const char *text = ibv_event_type_str(event->event_type);

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		link_end_later(event->element.qp->qp_context, TRANSPORT_BROKEN, text);
		break;
	case IBV_EVENT_COMM_EST:
		transport_assume_established(event->element.qp->qp_context);
		break;
	case IBV_EVENT_CQ_ERR:
		lose_cq_part(adapter, event->element.cq->cq_context);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_DEVICE_FATAL:
		fail(adapter, text);
		break;
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_PORT_ACTIVE:
		if (event->element.port_num == adapter->port)
			log_line(LOG_WARN, "%s: the port is %s", adapter->name,
				 event->event_type == IBV_EVENT_PORT_ERR ? "down" : "up");
		break;
	default:
		log_line(LOG_UTIL, "%s: %s", adapter->name, text);
	}
}

void events_read_device(struct transport_adapter *adapter)
{
	struct ibv_async_event event;

	while (ibv_get_async_event(adapter->context, &event) == 0) {
		ibv_ack_async_event(&event);
		handle_device_event(adapter, &event);
	}
	if (errno == EIO) {
		loop_watch_remove(adapter->loop, &adapter->device_watch);
		fail(adapter, "the device was removed");
	}
}

static void device_ready(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	events_read_device(container_of(watch, struct transport_adapter, device_watch));
}

static bool take_cm_event(struct transport_adapter *adapter)
{
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
	struct rdma_cm_event *original;

	if (rdma_get_cm_event(adapter->channel, &original))
		return false;
	struct rdma_cm_event event = *original;
	struct rdma_conn_param *terms = &event.param.conn;
	struct cm_client *client = event.id->context; /* a request's is its listener's */

	if (terms->private_data)
		memcpy(data, terms->private_data, terms->private_data_len);
	else
		terms->private_data_len = 0;
	terms->private_data = data;
	rdma_ack_cm_event(original);
	log_line(LOG_CM, "%s: %s, status %d", adapter->name, rdma_event_str(event.event),
		 event.status);
	if (client)
		client->handle(client, &event);
	return true;
}

static void channel_ready(struct loop_watch *watch, uint32_t events)
{
	struct transport_adapter *adapter =
		container_of(watch, struct transport_adapter, channel_watch);

	(void)events;
	for (int i = 0; i < BATCH; i++)
		if (!take_cm_event(adapter))
			break;
}

static void handle_anchor_event(struct cm_client *client, const struct rdma_cm_event *event)
{
	struct transport_adapter *adapter =
		container_of(client, struct transport_adapter, anchor_client);

	if (event->event != RDMA_CM_EVENT_DEVICE_REMOVAL)
		return;
	rdma_destroy_id(adapter->anchor);
	adapter->anchor = NULL;
	fail(adapter, "the device was removed");
}

static int watch(struct loop *loop, struct loop_watch *added, int descriptor,
		 void (*ready)(struct loop_watch *watch, uint32_t events))
{
	int error = descriptor_unblock(descriptor);

	return error ? error : loop_watch_add(loop, added, descriptor, EPOLLIN, ready);
}

int events_start(struct transport_adapter *adapter)
{
	adapter->anchor_client.handle = handle_anchor_event;
	int error =
		watch(adapter->loop, &adapter->channel_watch, adapter->channel->fd, channel_ready);

	if (error)
		return error;
	return watch(adapter->loop, &adapter->device_watch, adapter->context->async_fd,
		     device_ready);
}

void events_stop(struct transport_adapter *adapter)
{
	loop_watch_remove(adapter->loop, &adapter->channel_watch);
	loop_watch_remove(adapter->loop, &adapter->device_watch);
	loop_task_cancel(adapter->loop, &adapter->failure_task);
}
