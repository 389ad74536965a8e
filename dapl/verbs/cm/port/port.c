#include "dapl/verbs/cm/port/port.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/host.h"
#include "util/log.h"
#include "util/node.h"
#include "util/resolve.h"
#include "util/setting.h"

enum {
	PARTITION_NUMBER = 0x7fff, /* the other bit of a P_Key is for full membership */
	UNOFFERED_MTU = IBV_MTU_2048,
};

static void read_settings(struct port *port)
{
	uint32_t mtu = setting_number(SETTING_IB_MTU);

	port->chosen_mtu = mtu ? mtu_of_size(mtu) : 0;
	port->service_level = setting_number(SETTING_IB_SL);
	port->routes_globally = setting_number(SETTING_GLOBAL_ROUTING);
	port->hop_limit = setting_number(SETTING_HOP_LIMIT);
	port->traffic_class = setting_number(SETTING_TCLASS);
	port->ack_timer = setting_number(SETTING_ACK_TIMER);
	port->ack_retries = setting_number(SETTING_ACK_RETRY);
	port->rnr_timer = setting_number(SETTING_RNR_TIMER);
	port->rnr_retries = setting_number(SETTING_RNR_RETRY);
}

int port_refresh(struct port *port)
{
	struct ibv_port_attr state;
	int error = ibv_query_port(port->adapter->context, port->adapter->port, &state);

	if (error)
		return error;
	port->lid = port->adapter->is_roce ? 0 : state.lid;
	port->mtu = port->chosen_mtu ? MIN(port->chosen_mtu, state.active_mtu) : state.active_mtu;
	return port_read_gids(port, state.gid_tbl_len);
}

/* The query fails at the end of the table. An exact match is the best. */
static bool find_partition(struct transport_adapter *adapter, uint16_t wanted)
{
	bool is_found = false;
	uint16_t key;

	for (int index = 0; index <= UINT16_MAX; index++) {
		if (ibv_query_pkey(adapter->context, adapter->port, index, &key))
			break;
		if (!(wanted & PARTITION_NUMBER) || ((ntohs(key) ^ wanted) & PARTITION_NUMBER))
			continue;
		is_found = true;
		adapter->pkey_index = (uint16_t)index;
		if (ntohs(key) == wanted)
			break;
	}
	return is_found;
}

static int join_partition(struct transport_adapter *adapter, const char *device)
{
	uint16_t wanted = setting_number(SETTING_IB_PKEY);

	if (!wanted || find_partition(adapter, wanted))
		return 0;
	log_once(LOG_ERROR,
		 "cannot open %s: port %u of %s is not in the partition DAPL_IB_PKEY=%#x",
		 adapter->name, adapter->port, device, wanted);
	return EINVAL;
}

static int explain(const struct transport_adapter *adapter, const char *device, const char *step,
		   int error)
{
	struct host_fault fault;

	if (node_explain_verbs(device, &fault))
		log_once(LOG_ERROR, "cannot open %s: %s", adapter->name, fault.text);
	else
		log_once(LOG_ERROR, "cannot open %s: this process cannot %s, %s: %s", adapter->name,
			 step, device, strerror(error));
	return error;
}

static struct ibv_device *find_device(struct ibv_device **devices, const char *name)
{
	for (; devices && *devices; devices++)
		if (strcmp(ibv_get_device_name(*devices), name) == 0)
			return *devices;
	return NULL;
}

static int start(struct transport_adapter *adapter, const char *name, uint8_t number,
		 struct transport_info *info)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int error = !devices && is_shortage(errno) ? errno : ENODEV;
	struct ibv_device *device = find_device(devices, name);
	const char *step = "find a libibverbs driver for its device";

	if (device)
		error = adapter_start(adapter, device, number, info, &step);
	if (devices)
		ibv_free_device_list(devices);
	return error ? explain(adapter, name, step, error) : 0;
}

static int find_port(const char *name, const char *instance_data, bool must_be_active,
		     struct host_port *found)
{
	struct host_fault fault;

	if (host_resolve_port("/sys", instance_data, must_be_active, found, &fault))
		return 0;
	if (!host_registry_explains_port(instance_data, must_be_active))
		log_once(LOG_ERROR, "cannot open %s: %s", name, fault.text);
	return ENODEV;
}

int port_open(struct port *port, struct transport_adapter *adapter, const char *instance_data,
	      struct transport_info *info)
{
	struct host_port found;
	int error = find_port(adapter->name, instance_data, port->must_be_active, &found);

	port->adapter = adapter;
	read_settings(port);
	if (!error)
		error = start(adapter, found.device, found.number, info);
	if (error)
		return error;
	error = port_refresh(port);
	if (error)
		return explain(adapter, found.device, "query its verbs device", error);
	info->has_datagrams = true;
	info->hides_remote_qualifier = true;
	info->max_connect_data = info->max_accept_data = info->max_reject_data = MESSAGE_DATA;
	return join_partition(adapter, found.device);
}

uint8_t port_agree_mtu(const struct port *port, uint8_t offered)
{
	if (offered)
		return MIN(port->mtu, offered);
	return port->chosen_mtu ? port->mtu : MIN(port->mtu, UNOFFERED_MTU);
}

/* OFA DAPL's datagrams never leave the subnet, and its tools give them no GID. */
struct ibv_ah_attr port_aim(const struct port *port, const struct path *path, uint8_t qp_type)
{
	struct ibv_ah_attr aim = {
		.dlid = path->lid,
		.sl = port->service_level,
		.port_num = port->adapter->port,
		.is_global = port->adapter->is_roce ||
			     (port->routes_globally && qp_type == QP_CONNECTED),
	};

	if (!aim.is_global)
		return aim;
	aim.grh = (struct ibv_global_route){
		.sgid_index = path->is_routable ? port->routable_index : 0,
		.hop_limit = port->hop_limit,
		.traffic_class = port->traffic_class,
	};
	memcpy(aim.grh.dgid.raw, path->gid.bytes, GID_SIZE);
	return aim;
}
