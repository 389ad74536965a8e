/* An adapter's channel to rdma_cm: finding the device by IP address, and reading the events. */
#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/descriptor.h"
#include "util/host.h"
#include "util/log.h"
#include "util/node.h"
#include "util/setting.h"
#include "util/thread.h"

enum {
	/* How many events are taken before timers and other threads get a turn. */
	BATCH = 64,

	/* The room for private data in each message, after rdma_cm's header. */
	IB_REQUEST_DATA = 56,
	IB_REPLY_DATA = 196,
	IB_REJECT_DATA = 148,
	/* The length is one byte, and must cover four bytes of the kernel's own as well. */
	IWARP_DATA = 251,
};

const size_t cm_adapter_size = sizeof(struct cm_adapter);
const enum setting_provider cm_settings = ON_RDMA_CM;

/* The event is acknowledged before it is handled, so destroying its id never has to wait. */
static bool take_event(struct cm_adapter *cm)
{
	uint8_t data[TRANSPORT_MAX_PRIVATE_DATA];
	struct rdma_cm_event *original;

	if (rdma_get_cm_event(cm->channel, &original))
		return false;
	struct rdma_cm_event event = *original;
	struct rdma_conn_param *terms = &event.param.conn;
	struct event_handler *handler = event.id->context; /* a request has its listener's */

	if (terms->private_data)
		memcpy(data, terms->private_data, terms->private_data_len);
	else
		terms->private_data_len = 0;
	terms->private_data = data;
	rdma_ack_cm_event(original);
	log_line(LOG_CM, "%s: %s, status %d", cm->adapter->name, rdma_event_str(event.event),
		 event.status);
	if (handler)
		handler->handle(handler, &event);
	return true;
}

static void channel_ready(struct loop_watch *watch, uint32_t events)
{
	struct cm_adapter *cm = container_of(watch, struct cm_adapter, watch);

	(void)events;
	cm->knows_mtu = false;
	for (int i = 0; i < BATCH; i++)
		if (!take_event(cm))
			break;
}

static void handle_event(struct event_handler *handler, const struct rdma_cm_event *event)
{
	struct cm_adapter *cm = container_of(handler, struct cm_adapter, handler);

	if (event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		cm_check_address(cm->adapter);
	if (event->event != RDMA_CM_EVENT_DEVICE_REMOVAL)
		return;
	rdma_destroy_id(cm->id);
	cm->id = NULL;
	adapter_fail(cm->adapter, "the device was removed");
}

static void describe(const struct cm_adapter *cm, struct transport_info *info)
{
	bool is_iwarp = cm->adapter->is_iwarp;

	info->provider_name = "CMA";
	info->address = ip_address(cm->address.sin_addr, 0);
	info->max_accept_data = is_iwarp ? IWARP_DATA : IB_REPLY_DATA;
	info->max_reject_data = (is_iwarp ? IWARP_DATA : IB_REJECT_DATA) - REJECT_WORD_SIZE;
	/* This is the size that is reported, so it must fit all three. */
	info->max_connect_data = is_iwarp ? info->max_reject_data : IB_REQUEST_DATA;
}

/* In the datagram port space, where it takes no port that a listener could want. */
int adapter_bind(struct cm_adapter *cm, struct rdma_cm_id **id)
{
	struct rdma_cm_id *created;
	int error = 0;

	if (rdma_create_id(cm->channel, &created, &cm->handler, RDMA_PS_UDP))
		return last_error();
	if (rdma_bind_addr(created, (struct sockaddr *)&cm->address))
		error = last_error();
	else if (!created->verbs)
		error = ENODEV;
	if (error)
		rdma_destroy_id(created);
	else
		*id = created;
	return error;
}

/* On failure, `step` holds words that can follow "cannot". */
static int start(struct cm_adapter *cm, struct in_addr address, struct transport_info *info,
		 const char **step)
{
	*step = "open /dev/infiniband/rdma_cm (is the rdma_ucm module loaded?)";
	cm->channel = rdma_create_event_channel();
	if (!cm->channel)
		return last_error();
	descriptor_own(cm->channel->fd);

	*step = "bind rdma_cm to its address";
	cm->address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = address };
	int error = adapter_bind(cm, &cm->id);

	if (error)
		return error == EADDRNOTAVAIL ? ENODEV : error;
	cm->context = cm->id->verbs;
	error = adapter_start(cm->adapter, cm->context->device, cm->id->port_num, info, step);
	if (error)
		return error;
	describe(cm, info);
	if (setting_number(SETTING_IB_MTU))
		cm->chosen_mtu = mtu_of_size(setting_number(SETTING_IB_MTU));
	*step = "watch its events";
	return adapter_watch(cm->adapter, &cm->watch, cm->channel->fd, channel_ready);
}

static void explain(const char *name, const struct host_interface *interface, const char *step,
		    int error)
{
	struct host_fault fault;

	if (node_explain(interface->device, &fault))
		log_once(LOG_ERROR, "cannot open %s: %s", name, fault.text);
	else
		log_once(LOG_ERROR,
			 "cannot open %s: %s has the device %s, but this process cannot %s: %s",
			 name, interface->name, interface->device, step, strerror(error));
}

int cm_open(struct transport_adapter *adapter, const char *instance_data,
	    struct transport_info *info)
{
	struct host_interface interface;
	const char *step;
	struct cm_adapter *cm = adapter->cm;

	*cm = (struct cm_adapter){
		.adapter = adapter,
		.handler.handle = handle_event,
		.type_of_service = setting_number(SETTING_CM_TOS),
		.address_resolver = { setting_number(SETTING_CM_ARP_TIMEOUT_MS),
				      setting_number(SETTING_CM_ARP_RETRY_COUNT) },
		.route_resolver = { setting_number(SETTING_CM_ROUTE_TIMEOUT_MS),
				    setting_number(SETTING_CM_ROUTE_RETRY_COUNT) },
		.mtu = IBV_MTU_4096,
	};
	list_init(&cm->listeners);
	list_init(&cm->connections);
	list_init(&cm->surveys);
	list_init(&cm->knocks);
	int error = host_resolve_adapter(adapter->name, instance_data, HOST_NEED_RDMA, &interface);

	if (error)
		return error;
	memcpy(cm->interface, interface.name, sizeof(cm->interface));
	error = start(cm, interface.address, info, &step);
	if (error)
		explain(adapter->name, &interface, step, error);
	return error;
}

/*
 * A queue pair that iWARP keeps is worth a wait, since its answer is usually close. So is an
 * unconfirmed accept, whose peer would otherwise hear a reject. An InfiniBand disconnect is not: it
 * has been sent already, and the kernel would repeat it only after seconds.
 */
bool transport_is_lingering(struct transport_adapter *adapter)
{
	return adapter->cm->kept || adapter->cm->unconfirmed;
}

void channel_destroy(struct rdma_event_channel *channel)
{
	descriptor_disown(channel->fd);
	rdma_destroy_event_channel(channel);
}

static void *destroy(void *argument)
{
	struct cm_adapter *cm = argument;

	list_for_each(node, &cm->connections)
		connection_free(container_of(node, struct cm_connection, link));
	if (cm->id)
		rdma_destroy_id(cm->id);
	if (cm->finder && route_finder_stop(cm->finder))
		cm->channel = NULL;
	if (cm->channel)
		channel_destroy(cm->channel);
	adapter_free(cm->adapter);
	return NULL;
}

void cm_close(struct transport_adapter *adapter)
{
	struct cm_adapter *cm = adapter->cm;
	pthread_t thread;

	lock_take(&cm->dial_lock, RANK_TABLE);
	cm->is_closed = true;
	lock_drop(&cm->dial_lock);
	loop_watch_remove(adapter->loop, &cm->watch);
	loop_timer_stop(adapter->loop, &cm->address_timer);
	list_for_each(node, &cm->connections)
		connection_leave_loop(container_of(node, struct cm_connection, link));
	surveys_forget(cm);
	/* Destroying what iWARP keeps blocks in the kernel until the peer answers or times out. */
	if (cm->kept && thread_start(&thread, "dapl-close", destroy, cm) == 0)
		pthread_detach(thread);
	else
		destroy(cm);
}
