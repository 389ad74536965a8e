/* Opening and closing an adapter. The handshake says which device it is. */
#include <stdio.h>
#include <stdlib.h>

#include "dapl/verbs/cm.h"
#include "util/descriptor.h"
#include "util/log.h"

enum {
	PADDING_ENTRIES = 32768 /* 1 MiB */
};

/*
 * siw's library takes the mapping offset 0x90000 to mean "none", so a context would stop at about
 * 70 queue pairs. An unused CQ covers that offset.
 */
int adapter_pad(struct transport_adapter *adapter)
{
	if (!adapter->quirks.has_bad_map_offset || adapter->padding)
		return 0;
	adapter->padding = ibv_create_cq(adapter->context, PADDING_ENTRIES, NULL, NULL, 0);
	return adapter->padding ? 0 : ENOMEM;
}

int adapter_start(struct transport_adapter *adapter, struct ibv_device *device, uint8_t port,
		  struct transport_info *info, const char **step)
{
	*step = "open its verbs device";
	adapter->port = port;
	adapter->context = ibv_open_device(device);
	if (!adapter->context)
		return last_error();
	descriptor_own(adapter->context->cmd_fd);

	*step = "query its verbs device";
	int error = adapter_describe(adapter, info);

	if (error)
		return error;
	*step = "watch its events";
	return events_start(adapter);
}

int transport_open(const char *name, const char *instance_data, struct ia *owner, struct loop *loop,
		   struct transport_info *info, struct transport_adapter **adapter)
{
	struct transport_adapter *opened = calloc(1, sizeof(*opened) + cm_adapter_size);

	if (!opened) {
		log_once(LOG_ERROR, "cannot open %s: out of memory", name);
		return ENOMEM;
	}
	opened->owner = owner;
	opened->loop = loop;
	opened->cm = (struct cm_adapter *)(opened + 1);
	snprintf(opened->name, sizeof(opened->name), "%s", name);
	list_init(&opened->endpoints);
	list_init(&opened->pending_bindings);
	int error = cm_open(opened, instance_data, info);

	if (error)
		transport_close(opened);
	else
		*adapter = opened;
	return error;
}

void transport_close(struct transport_adapter *adapter)
{
	loop_assert_locked(adapter->loop);
	loop_watch_remove(adapter->loop, &adapter->device_watch);
	loop_task_cancel(adapter->loop, &adapter->failure_task);
	adapter_free_reprieved(adapter);
	cm_close(adapter);
}

void adapter_free(struct transport_adapter *adapter)
{
	if (adapter->padding)
		ibv_destroy_cq(adapter->padding);
	if (adapter->context) {
		descriptor_disown(adapter->context->cmd_fd);
		ibv_close_device(adapter->context);
	}
	qp_table_destroy(adapter);
	free(adapter);
}
