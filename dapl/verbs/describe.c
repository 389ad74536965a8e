/* What a device can do, narrowed to what works through this transport. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/cm.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"

enum {
	/* Software devices advertise queues that no host has the memory for. */
	MAX_DEPTH = 65535,
	/* Events wait in the core's memory, so the device sets no limit. */
	MAX_EVD_LENGTH = 1 << 20,
	/* A handshake carries a read depth in one byte, and may take 255 to mean "the most". */
	MAX_READS = 254,
	/* An mlx5 request takes whole blocks, for its headers and its segments. */
	BLOCK_SIZE = 64,
	HEADERS_SIZE = 192,
	SEGMENT_SIZE = 16,
};

static void describe_vendor(struct transport_adapter *adapter, const struct ibv_device_attr *device,
			    DAT_IA_ATTR *attributes)
{
	const char *name = quirks_find(device, adapter->is_iwarp, &adapter->quirks);
	char *rest;

	adapter->mlx5_creator = mlx5_find_creator(adapter->context->device);
	if (name)
		snprintf(attributes->vendor_name, sizeof(attributes->vendor_name), "%s", name);
	else
		snprintf(attributes->vendor_name, sizeof(attributes->vendor_name), "0x%06x",
			 device->vendor_id);
	attributes->hardware_version_major = device->hw_ver;
	attributes->firmware_version_major = strtoul(device->fw_ver, &rest, 10);
	attributes->firmware_version_minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
}

static uint32_t lowered_by(enum setting setting, uint32_t limit)
{
	uint32_t value = setting_number(setting);

	return value ? MIN(value, limit) : limit;
}

/* The reported depth can be had with the most segments. mlx5 gives a greater one with fewer. */
static void describe_depths(struct transport_adapter *adapter, const struct ibv_device_attr *device,
			    uint32_t segments, struct transport_info *info)
{
	uint32_t blocks = adapter->quirks.counts_blocks
				  ? howmany(HEADERS_SIZE + SEGMENT_SIZE * segments, BLOCK_SIZE)
				  : 1;

	info->max_tried_depth = lowered_by(
		SETTING_WR_MAX, MIN(device->max_qp_wr - probe_slots(adapter), MAX_DEPTH));
	adapter->max_depth =
		MIN(device->max_qp_wr / blocks - probe_slots(adapter), info->max_tried_depth);
	info->attributes.max_dto_per_ep = (DAT_COUNT)adapter->max_depth;
}

static DAT_COUNT for_every_qp(const struct ibv_device_attr *device, uint32_t reads)
{
	return (DAT_COUNT)MIN((uint64_t)device->max_qp * reads, INT32_MAX);
}

/* Many drivers give no total for the reads that come in, and none does for those that go out. */
static void describe_reads(struct transport_adapter *adapter, const struct ibv_device_attr *device,
			   DAT_IA_ATTR *attributes)
{
	adapter->max_reads_in = MIN(device->max_qp_rd_atom, MAX_READS);
	adapter->max_reads_out = MIN(device->max_qp_init_rd_atom, MAX_READS);

	attributes->max_rdma_read_per_ep_in = adapter->max_reads_in;
	attributes->max_rdma_read_per_ep_out = adapter->max_reads_out;
	attributes->max_rdma_read_in = device->max_res_rd_atom > 0
					       ? device->max_res_rd_atom
					       : for_every_qp(device, adapter->max_reads_in);
	attributes->max_rdma_read_out = for_every_qp(device, adapter->max_reads_out);
	attributes->max_rdma_read_per_ep_in_guaranteed = DAT_TRUE;
	attributes->max_rdma_read_per_ep_out_guaranteed = DAT_TRUE;
}

static void describe_queues(struct transport_adapter *adapter, const struct ibv_device_attr *device,
			    struct transport_info *info)
{
	DAT_IA_ATTR *attributes = &info->attributes;
	int srq_depth = device->max_srq ? device->max_srq_wr - adapter->quirks.refuses_full_srq : 0;
	/* DAT has one limit for the segments of an EP and of an SRQ. */
	int segments = MIN(device->max_sge, TRANSPORT_MAX_SEGMENTS);

	if (device->max_srq)
		segments = MIN(segments, device->max_srq_sge);
	adapter->max_cqe = device->max_cqe;
	adapter->device_depth = device->max_qp_wr;
	adapter->max_srq_depth = MIN(MIN(srq_depth, device->max_cqe), MAX_DEPTH);

	describe_depths(adapter, device, segments, info);
	attributes->max_eps = device->max_qp;
	attributes->max_evds = device->max_cq;
	attributes->max_evd_qlen = MAX_EVD_LENGTH;
	attributes->max_iov_segments_per_dto = segments;
	attributes->max_iov_segments_per_rdma_write = segments;
	attributes->max_iov_segments_per_rdma_read =
		device->max_sge_rd ? MIN(segments, device->max_sge_rd) : segments;
	attributes->max_srqs = device->max_srq;
	attributes->max_ep_per_srq = device->max_srq ? device->max_qp : 0;
	attributes->max_recv_per_srq = adapter->max_srq_depth;
}

static void describe_memory(struct transport_adapter *adapter, const struct ibv_device_attr *device,
			    DAT_IA_ATTR *attributes)
{
	/* mlx4 reports none, and takes them from its table of regions. */
	int windows = device->max_mw ? device->max_mw : device->max_mr;

	attributes->max_pzs = device->max_pd;
	attributes->max_lmrs = device->max_mr;
	attributes->max_lmr_block_size = MIN(device->max_mr_size, UINT32_MAX);
	attributes->max_lmr_virtual_address = UINTPTR_MAX;
	attributes->max_rmrs = adapter->has_windows ? windows : 0;
	attributes->max_rmr_target_address = UINTPTR_MAX;
}

static const char *port_status(enum ibv_port_state state)
{
	static const char *const names[] = {
		[IBV_PORT_NOP] = "NOP",       [IBV_PORT_DOWN] = "DOWN",
		[IBV_PORT_INIT] = "INIT",     [IBV_PORT_ARMED] = "ARMED",
		[IBV_PORT_ACTIVE] = "ACTIVE", [IBV_PORT_ACTIVE_DEFER] = "DEFER",
	};

	return state <= IBV_PORT_ACTIVE_DEFER ? names[state] : "NOP";
}

static void describe_port(const struct transport_adapter *adapter, const struct ibv_port_attr *port,
			  struct transport_info *info)
{
	uint32_t longest = adapter->quirks.has_signed_lengths ? INT32_MAX : UINT32_C(1) << 31;
	uint32_t most = lowered_by(SETTING_IB_MTU, UINT32_C(128) << port->active_mtu);
	union ibv_gid gid;

	info->attributes.max_message_size = MIN(port->max_msg_sz, longest);
	info->attributes.max_rdma_size = info->attributes.max_message_size;
	info->port = adapter->port;
	info->port_status = port_status(port->state);
	info->mtu = UINT32_C(128) << mtu_of_size(most);
	if (ibv_query_gid(adapter->context, adapter->port, 0, &gid) == 0)
		memcpy(info->gid, gid.raw, sizeof(info->gid));
}

static void describe_wire(const struct transport_adapter *adapter,
			  const struct ibv_device_attr *device, struct transport_info *info)
{
	bool iwarp = adapter->is_iwarp;

	info->transport_name = iwarp ? "IWARP" : "IB";
	info->has_immediate_data = !iwarp;
	info->has_atomics = !iwarp && device->atomic_cap != IBV_ATOMIC_NONE;
	info->has_invalidate = adapter->has_ep_windows;
	info->reads_need_remote_write = iwarp && !adapter->quirks.reads_anywhere;
	info->max_unpolled_requests = 1024; /* so that no CQ need be deeper */
	info->flushes_before_close = iwarp;
}

static uint32_t inline_setting(const struct transport_adapter *adapter)
{
	uint32_t wanted = setting_number_on(cm_settings, SETTING_MAX_INLINE);

	if (wanted > MOST_INLINE)
		log_once(LOG_WARN, "%s: DAPL_MAX_INLINE=%u is too large; using %u", adapter->name,
			 wanted, MOST_INLINE);
	return MIN(wanted, MOST_INLINE);
}

int adapter_describe(struct transport_adapter *adapter, struct transport_info *info)
{
	const char *name = ibv_get_device_name(adapter->context->device);
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	int error = ibv_query_device(adapter->context, &device);

	if (!error)
		error = ibv_query_port(adapter->context, adapter->port, &port);
	if (!error)
		error = windows_probe(adapter, &device);
	if (error)
		return error;
	adapter->is_iwarp = adapter->context->device->transport_type == IBV_TRANSPORT_IWARP;
	adapter->is_roce = !adapter->is_iwarp && port.link_layer == IBV_LINK_LAYER_ETHERNET;
	adapter->ack_delay = device.local_ca_ack_delay;
	adapter->max_inline = inline_setting(adapter);
	adapter->probe_interval =
		setting_number_on(cm_settings, SETTING_KEEPALIVE_MS) * NS_PER_MS / 2;

	*info = (struct transport_info){ 0 };
	snprintf(info->device_name, sizeof(info->device_name), "%s", name);
	snprintf(info->attributes.adapter_name, sizeof(info->attributes.adapter_name), "%s",
		 adapter->name);
	memcpy(info->node_guid, &device.node_guid, sizeof(info->node_guid));
	describe_vendor(adapter, &device, &info->attributes);
	describe_queues(adapter, &device, info);
	describe_reads(adapter, &device, &info->attributes);
	describe_memory(adapter, &device, &info->attributes);
	describe_port(adapter, &port, info);
	describe_wire(adapter, &device, info);
	return 0;
}
