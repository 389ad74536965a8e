/* Opening and closing adapters, and their limits. */
#include "dapl/tcp/adapter.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/io.h"
#include "dapl/tcp/socket.h"
#include "util/descriptor.h"
#include "util/host.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"

#define MAX_MESSAGE (UINT32_C(1) << 31)

enum {
	MAX_OBJECTS = 1 << 18,
	MAX_DEPTH = 1 << 16,
	MAX_EVD_LENGTH = 1 << 22,
	/* For the adapter itself, its listeners, and files that are open for a moment. */
	SPARE_DESCRIPTORS = 8,
};

static const DAT_IA_ATTR limits = {
	.vendor_name = "dapl-ng",
	.max_dto_per_ep = MAX_DEPTH,
	.max_rdma_read_per_ep_in = ADAPTER_MAX_READS,
	.max_rdma_read_per_ep_out = ADAPTER_MAX_READS,
	.max_evds = MAX_OBJECTS,
	.max_evd_qlen = MAX_EVD_LENGTH,
	.max_iov_segments_per_dto = TRANSPORT_MAX_SEGMENTS,
	.max_lmrs = STAG_MAX,
	.max_lmr_block_size = UINT32_MAX,
	.max_lmr_virtual_address = UINTPTR_MAX,
	.max_pzs = MAX_OBJECTS,
	.max_message_size = MAX_MESSAGE,
	.max_rdma_size = MAX_MESSAGE,
	.max_rmrs = MAX_OBJECTS,
	.max_rmr_target_address = UINTPTR_MAX,
	.max_srqs = MAX_OBJECTS,
	.max_recv_per_srq = MAX_DEPTH,
	.max_iov_segments_per_rdma_read = TRANSPORT_MAX_SEGMENTS,
	.max_iov_segments_per_rdma_write = TRANSPORT_MAX_SEGMENTS,
	.max_rdma_read_per_ep_in_guaranteed = DAT_TRUE,
	.max_rdma_read_per_ep_out_guaranteed = DAT_TRUE,
};

/* Each connection takes a descriptor. */
static void limit_endpoints(DAT_IA_ATTR *attributes)
{
	int room = descriptors_left() - SPARE_DESCRIPTORS;

	attributes->max_eps = MAX(1, MIN(room, MAX_OBJECTS));
	attributes->max_ep_per_srq = attributes->max_eps;
	attributes->max_rdma_read_in = attributes->max_eps * ADAPTER_MAX_READS;
	attributes->max_rdma_read_out = attributes->max_rdma_read_in;
}

static void describe(const struct host_interface *interface, struct transport_info *info)
{
	*info = (struct transport_info){
		.attributes = limits,
		.address = ip_address(interface->address, 0),
		.max_connect_data = MPA_MAX_DATA - REJECT_WORD_SIZE,
		.max_accept_data = MPA_MAX_DATA - REJECT_WORD_SIZE,
		.max_reject_data = MPA_MAX_DATA - REJECT_WORD_SIZE,
		.has_immediate_data = true,
		.has_atomics = true,
		.has_invalidate = true,
		.has_datagrams = true,
		.spin_time = 50 * NS_PER_US, /* waking a sleeper costs about as much */
		.max_unpolled_requests = UINT32_MAX,
		.provider_name = "TCP",
		.transport_name = "TCP",
		.port_status = interface->has_link ? "ACTIVE" : "DOWN",
		.gid = { [10] = 0xff, [11] = 0xff },
		.port = 1,
		.mtu = DATAGRAM_MTU,
	};
	limit_endpoints(&info->attributes);
	snprintf(info->attributes.adapter_name, sizeof(info->attributes.adapter_name), "%s",
		 interface->name);
	snprintf(info->device_name, sizeof(info->device_name), "%s", interface->name);
	memcpy(info->gid + 12, &interface->address, sizeof(interface->address));
	memcpy(info->node_guid, info->gid + 8, sizeof(info->node_guid));
}

static void destroy(struct transport_adapter *adapter)
{
	for (struct transport_ep *ep = adapter->eps, *next; ep; ep = next) {
		next = ep->next_made;
		free(ep);
	}
	stag_table_destroy(&adapter->stags);
	scratch_pool_destroy(adapter->rx_scratch);
	scratch_pool_destroy(adapter->tx_scratch);
	free(adapter);
}

static int create(struct loop *loop, const struct host_interface *interface,
		  struct transport_adapter **created)
{
	struct transport_adapter *adapter = calloc(1, sizeof(*adapter));

	if (!adapter)
		return ENOMEM;
	adapter->loop = loop;
	adapter->interface = *interface;
	adapter->crc = setting_number(SETTING_TCP_CRC);
	adapter->shares_memory = setting_number(SETTING_TCP_SHM);
	adapter->handshake_time = setting_number(SETTING_TCP_HANDSHAKE_MS) * NS_PER_MS;
	adapter->keepalive_ms = keepalive_setting();
	stag_table_init(&adapter->stags);
	list_init(&adapter->flushing);
	list_init(&adapter->flushed);
	adapter->rx_scratch = scratch_pool_create();
	adapter->tx_scratch = scratch_pool_create();
	int error = adapter->rx_scratch && adapter->tx_scratch ? progress_start(&adapter->progress)
							       : ENOMEM;

	if (error)
		destroy(adapter);
	else
		*created = adapter;
	return error;
}

int transport_open(const char *name, const char *instance_data, struct ia *owner, struct loop *loop,
		   struct transport_info *info, struct transport_adapter **adapter)
{
	struct host_interface interface;
	int error = host_resolve_adapter(name, instance_data, HOST_NEED_ADDRESS, &interface);
	char text[128];

	(void)owner;
	if (error)
		return error;
	describe(&interface, info);
	error = create(loop, &interface, adapter);
	if (error)
		log_once(LOG_ERROR, "cannot open %s: %s", name,
			 strerror_r(error, text, sizeof(text)));
	return error;
}

void transport_close(struct transport_adapter *adapter)
{
	progress_stop(&adapter->progress);
	linger_drop_all(adapter);
	destroy(adapter);
}
