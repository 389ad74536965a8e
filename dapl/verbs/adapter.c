/* Opening and closing an adapter. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/verbs.h"
#include "util/descriptor.h"
#include "util/host.h"
#include "util/log.h"
#include "util/node.h"
#include "util/thread.h"

enum {
	PADDING_ENTRIES = 32768 /* 1 MiB */
};

/*
 * siw's library takes the mapping offset 0x90000 to mean "none", so a queue that the kernel places
 * there cannot be made: a context would stop at some 70 queue pairs. An unused CQ covers it.
 */
int adapter_pad(struct transport_adapter *adapter)
{
	if (!adapter->is_siw || adapter->padding)
		return 0;
	adapter->padding = ibv_create_cq(adapter->context, PADDING_ENTRIES, NULL, NULL, 0);
	return adapter->padding ? 0 : ENOMEM;
}

int descriptor_unblock(int descriptor)
{
	return fcntl(descriptor, F_SETFL, O_NONBLOCK) ? errno : 0;
}

static void *dismantle(void *argument)
{
	struct transport_adapter *adapter = argument;

	list_for_each(node, &adapter->endpoints)
		ep_free(container_of(node, struct transport_ep, link));
	if (adapter->padding)
		ibv_destroy_cq(adapter->padding);
	if (adapter->context)
		ibv_close_device(adapter->context);
	if (adapter->anchor)
		rdma_destroy_id(adapter->anchor);
	if (adapter->channel) {
		descriptor_disown(adapter->channel->fd);
		rdma_destroy_event_channel(adapter->channel);
	}
	owners_free(adapter);
	free(adapter);
	return NULL;
}

/* A disconnect has been sent by the time its id is gone, and the kernel would repeat it only
 * after seconds. So only withdrawn connects, which may be about to be refused, are worth a wait;
 * and accepts that have carried data, whose peers would otherwise hear a reject. */
bool transport_is_lingering(struct transport_adapter *adapter)
{
	return adapter->withdrawn || adapter->assumed;
}

void transport_close(struct transport_adapter *adapter)
{
	pthread_t thread;

	lock_take(&adapter->dial_lock, RANK_TABLE);
	adapter->is_closed = true;
	lock_drop(&adapter->dial_lock);
	events_stop(adapter);
	list_for_each(node, &adapter->endpoints)
		link_leave_loop(container_of(node, struct transport_ep, link));
	/* The kernel holds whoever destroys a withdrawn connect until it is answered or expires. */
	if (adapter->withdrawn && thread_start(&thread, "dapl-close", dismantle, adapter) == 0)
		pthread_detach(thread);
	else
		dismantle(adapter);
}

/* Each step that can fail is named in `step`, to follow "cannot". */
static int start(struct transport_adapter *adapter, struct transport_info *info, const char **step)
{
	*step = "open /dev/infiniband/rdma_cm (is the rdma_ucm module loaded?)";
	adapter->channel = rdma_create_event_channel();
	if (!adapter->channel)
		return last_error();
	descriptor_own(adapter->channel->fd);

	/* In the datagram port space, where it takes no port that a listener could want. */
	*step = "bind rdma_cm to its address";
	if (rdma_create_id(adapter->channel, &adapter->anchor, &adapter->anchor_client,
			   RDMA_PS_UDP) ||
	    rdma_bind_addr(adapter->anchor, (struct sockaddr *)&adapter->address))
		return errno == EADDRNOTAVAIL ? ENODEV : last_error();
	if (!adapter->anchor->verbs)
		return ENODEV;
	adapter->cm_context = adapter->anchor->verbs;
	adapter->port = adapter->anchor->port_num;

	*step = "open its verbs device";
	adapter->context = ibv_open_device(adapter->anchor->verbs->device);
	if (!adapter->context)
		return last_error();

	*step = "query its verbs device";
	int error = adapter_describe(adapter, info);

	if (error)
		return error;
	*step = "keep track of its endpoints";
	if (adapter->probe_interval && owners_prepare(adapter))
		return ENOMEM;
	*step = "watch its events";
	return events_start(adapter);
}

static int explain(const char *name, const char *instance_data, const char *step, int error)
{
	struct host_interface interface;
	struct host_fault fault;
	int host_error = host_resolve_adapter(name, instance_data, HOST_NEED_RDMA, &interface);

	if (host_error)
		return host_error;
	if (node_explain(interface.device, &fault))
		log_once(LOG_ERROR, "cannot open %s: %s", name, fault.text);
	else
		log_once(LOG_ERROR,
			 "cannot open %s: %s has the device %s, but this process cannot %s: %s",
			 name, interface.name, interface.device, step, strerror(error));
	return error;
}

int transport_open(const char *name, const char *instance_data, struct ia *owner, struct loop *loop,
		   struct transport_info *info, struct transport_adapter **adapter)
{
	struct host_interface interface;
	const char *step;
	int error = host_resolve_adapter(name, instance_data, HOST_NEED_RDMA, &interface);

	if (error)
		return error;
	struct transport_adapter *opened = calloc(1, sizeof(*opened));

	if (!opened) {
		log_once(LOG_ERROR, "cannot open %s: out of memory", name);
		return ENOMEM;
	}
	opened->owner = owner;
	opened->loop = loop;
	opened->address.sin_family = AF_INET;
	opened->address.sin_addr = interface.address;
	snprintf(opened->name, sizeof(opened->name), "%s", name);
	list_init(&opened->endpoints);
	list_init(&opened->pending_bindings);
	error = start(opened, info, &step);
	if (error) {
		transport_close(opened);
		return explain(name, instance_data, step, error);
	}
	*adapter = opened;
	return 0;
}
