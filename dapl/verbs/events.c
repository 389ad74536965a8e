/*
 * The device's asynchronous events. Each is acknowledged before it is handled, under the control
 * lock, so destroying what it names never has to wait.
 */
#include <fcntl.h>
#include <sys/epoll.h>

#include "dapl/verbs/cm.h"
#include "util/log.h"

static void report_failure(struct loop_task *task)
{
	struct transport_adapter *adapter =
		container_of(task, struct transport_adapter, failure_task);

	core_adapter_failed(adapter->owner, adapter->failure);
}

void adapter_fail(struct transport_adapter *adapter, const char *cause)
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
			ep_end_later(ep, TRANSPORT_BROKEN,
				     "more completions waited than the device can hold");
		else
			adapter_fail(adapter, "a completion queue failed");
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
		/* A handshake's own queue pair has no context, and its completions tell it. */
		if (event->element.qp->qp_context)
			ep_end_later(event->element.qp->qp_context, TRANSPORT_BROKEN, text);
		break;
	case IBV_EVENT_COMM_EST:
		if (event->element.qp->qp_context)
			transport_assume_established(event->element.qp->qp_context);
		break;
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		((struct transport_ep *)event->element.qp->qp_context)->has_left_srq = true;
		adapter->doubts_last_wqe = false;
		break;
	case IBV_EVENT_CQ_ERR:
		if (event->element.cq->cq_context)
			lose_cq_part(adapter, event->element.cq->cq_context);
		else
			adapter_fail(adapter, text);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_DEVICE_FATAL:
		adapter_fail(adapter, text);
		break;
	case IBV_EVENT_GID_CHANGE:
	case IBV_EVENT_LID_CHANGE:
		cm_check_address(adapter);
		break;
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_PORT_ACTIVE:
		if (event->element.port_num == adapter->port)
			log_line(LOG_WARN, "%s: the port is %s", adapter->name,
				 event->event_type == IBV_EVENT_PORT_ERR ? "down" : "up");
		if (event->event_type == IBV_EVENT_PORT_ACTIVE)
			cm_check_address(adapter);
		break;
	default:
		log_line(LOG_UTIL, "%s: %s", adapter->name, text);
	}
}

void adapter_read_events(struct transport_adapter *adapter)
{
	struct ibv_async_event event;

	loop_assert_locked(adapter->loop);
	while (ibv_get_async_event(adapter->context, &event) == 0) {
		ibv_ack_async_event(&event);
		handle_device_event(adapter, &event);
	}
	if (errno == EIO) {
		loop_watch_remove(adapter->loop, &adapter->device_watch);
		adapter_fail(adapter, "the device was removed");
	}
}

static void device_ready(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	adapter_read_events(container_of(watch, struct transport_adapter, device_watch));
}

int descriptor_unblock(int descriptor)
{
	return fcntl(descriptor, F_SETFL, O_NONBLOCK) ? errno : 0;
}

int adapter_watch(struct transport_adapter *adapter, struct loop_watch *watch, int descriptor,
		  void (*ready)(struct loop_watch *watch, uint32_t events))
{
	int error = descriptor_unblock(descriptor);

	return error ? error : loop_watch_add(adapter->loop, watch, descriptor, EPOLLIN, ready);
}

int events_start(struct transport_adapter *adapter)
{
	return adapter_watch(adapter, &adapter->device_watch, adapter->context->async_fd,
			     device_ready);
}
