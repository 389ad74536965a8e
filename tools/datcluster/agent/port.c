#include "tools/datcluster/agent/port.h"

#include "tools/lib/datagram.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *device_of(const struct adapter *adapter)
{
	const char *name = adapter_attribute(adapter, "DAT_IB_DEVICE_NAME");

	return name ? name : "";
}

struct rdma_port port_of(const struct adapter *adapter)
{
	const char *number = adapter_attribute(adapter, "DAT_IB_PORT_NUMBER");
	struct rdma_port port = { .number =
					  number && *number > '0' ? strtoul(number, NULL, 10) : 1 };

	snprintf(port.device, sizeof(port.device), "%s", device_of(adapter));
	return port;
}

bool port_is_tcp(const struct adapter *adapter)
{
	return adapter_attribute_is(adapter, "DAT_IB_PROVIDER_NAME", "TCP");
}

static uint32_t interface_mtu(struct ifreq *request)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	uint32_t mtu = ioctl(fd, SIOCGIFMTU, request) == 0 ? (uint32_t)request->ifr_mtu : 0;

	close(fd);
	return mtu;
}

uint32_t port_mtu(const struct adapter *adapter)
{
	const struct rdma_port port = port_of(adapter);
	struct ifreq request = { 0 };

	if (port_is_tcp(adapter))
		snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", device_of(adapter));
	else
		port_read_line(&port, "gid_attrs/ndevs/0", request.ifr_name,
			       sizeof(request.ifr_name));
	return request.ifr_name[0] ? interface_mtu(&request) : (uint32_t)adapter_mtu(adapter);
}
