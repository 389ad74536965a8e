#include "tools/datcluster/agent/port.h"

#include "tools/lib/datagram.h"

#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool read_line(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(text, (int)size, file))
		text[0] = '\0';
	if (file)
		fclose(file);
	text[strcspn(text, "\n")] = '\0';
	return text[0];
}

static const char *device_of(const struct adapter *adapter)
{
	const char *name = adapter_attribute(adapter, "DAT_IB_DEVICE_NAME");

	return name ? name : "";
}

bool port_read(const struct adapter *adapter, const char *file, char *text, size_t size)
{
	const char *number = adapter_attribute(adapter, "DAT_IB_PORT_NUMBER");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%s/%s", device_of(adapter),
		 number && *number > '0' ? number : "1", file);
	return read_line(path, text, size);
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
	struct ifreq request = { 0 };

	if (port_is_tcp(adapter))
		snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", device_of(adapter));
	else
		port_read(adapter, "gid_attrs/ndevs/0", request.ifr_name, sizeof(request.ifr_name));
	return request.ifr_name[0] ? interface_mtu(&request) : (uint32_t)adapter_mtu(adapter);
}
