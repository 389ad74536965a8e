/* An scm adapter: a device's port, and an IP address that need have nothing to do with it. */
#include <ifaddrs.h>
#include <net/if.h>

#include "dapl/verbs/cm/scm/scm.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"

const size_t cm_adapter_size = sizeof(struct cm_adapter);
const enum setting_provider cm_settings = ON_SCM;

const uint16_t ip_last_free_port = UINT16_MAX - PORT_OFFSET;

uint16_t ip_port(DAT_CONN_QUAL qualifier)
{
	return (uint16_t)qualifier;
}

/* OFA DAPL's order, which passes over IPoIB by its name. Loopback serves a host with no other. */
static int merit(const struct ifaddrs *record, const char *wanted)
{
	if (!record->ifa_addr || record->ifa_addr->sa_family != AF_INET)
		return 0;
	if (wanted)
		return strcmp(record->ifa_name, wanted) == 0;
	if (!(record->ifa_flags & IFF_UP))
		return 0;
	if (record->ifa_flags & IFF_LOOPBACK)
		return 1;
	return strstr(record->ifa_name, "ib") ? 2 : 3;
}

static int find_address(const char *wanted, struct in_addr *address)
{
	struct ifaddrs *records;
	int best = 0;

	if (getifaddrs(&records))
		return errno;
	for (const struct ifaddrs *record = records; record; record = record->ifa_next) {
		if (merit(record, wanted) > best) {
			best = merit(record, wanted);
			*address = ((const struct sockaddr_in *)record->ifa_addr)->sin_addr;
		}
	}
	freeifaddrs(records);
	return best ? 0 : ENODEV;
}

static void explain(const char *name, const char *wanted, int error)
{
	if (error != ENODEV)
		log_once(LOG_ERROR, "cannot open %s: cannot list the network interfaces: %s", name,
			 strerror(error));
	else if (wanted)
		log_once(
			LOG_ERROR,
			"cannot open %s: DAPL_SCM_NETDEV is %s, which is no interface with an IPv4 address",
			name, wanted);
	else
		log_once(LOG_ERROR, "cannot open %s: scm needs an interface with an IPv4 address",
			 name);
}

int cm_open(struct transport_adapter *adapter, const char *instance_data,
	    struct transport_info *info)
{
	struct cm_adapter *cm = adapter->cm;
	const char *wanted = setting_text(SETTING_SCM_NETDEV);
	int address_error = find_address(wanted, &cm->address);

	cm->patience = setting_number(SETTING_TCP_HANDSHAKE_MS) * NS_PER_MS;
	cm->port.preferred = cm->address;
	int error = port_open(&cm->port, adapter, instance_data, info);

	if (error)
		return error;
	error = adapter->is_roce ? neighbours_start(&cm->neighbours, &cm->port, lines_resume) : 0;
	if (error) {
		log_once(LOG_ERROR, "cannot open %s: %s", adapter->name, strerror(error));
		return error;
	}
	if (address_error)
		explain(adapter->name, wanted, address_error);
	info->provider_name = "SCM";
	info->address = ip_address(cm->address, 0);
	return address_error;
}

void cm_check_address(struct transport_adapter *adapter)
{
	port_refresh(&adapter->cm->port);
}

/* The kernel delivers what a closed socket still holds. */
bool transport_is_lingering(struct transport_adapter *adapter)
{
	return adapter->cm->neighbours.threads != 0;
}

static void *destroy(void *argument)
{
	struct transport_adapter *adapter = argument;

	neighbours_destroy(&adapter->cm->neighbours);
	adapter_free(adapter);
	return NULL;
}

void cm_close(struct transport_adapter *adapter)
{
	neighbours_close(&adapter->cm->neighbours, destroy, adapter);
}
