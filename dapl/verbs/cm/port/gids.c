/* Choosing among a RoCE port's GIDs. The first is link-local, so it cannot pass a router. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "dapl/verbs/cm/port/port.h"

enum {
	/* The kernel fills the lowest free slot, so a long gap is the end of the table. */
	LONGEST_GAP = 16
};

/* libibverbs can say this itself only from rdma-core 32. */
static bool is_version_2(const struct transport_adapter *adapter, int index)
{
	static const char wanted[] = "RoCE v2";
	char path[PATH_MAX], type[sizeof(wanted)] = "";

	snprintf(path, sizeof(path), "%s/ports/%u/gid_attrs/types/%d",
		 adapter->context->device->ibdev_path, adapter->port, index);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool is_wanted = read(fd, type, sizeof(type) - 1) > 0 && strcmp(type, wanted) == 0;

	close(fd);
	return is_wanted;
}

static struct gid read_gid(const struct transport_adapter *adapter, int index)
{
	struct gid gid = { 0 };
	union ibv_gid raw;

	if (ibv_query_gid(adapter->context, adapter->port, index, &raw) == 0)
		memcpy(gid.bytes, raw.raw, sizeof(gid.bytes));
	return gid;
}

/* The one in use stays while the port has it, since peers know the adapter by it. */
static int merit(const struct port *port, const struct gid *gid)
{
	if (gid_kind(gid) < GID_IPV4)
		return 0;
	if (memcmp(gid, &port->routable, sizeof(*gid)) == 0)
		return 4;
	if (gid_is_ipv4(gid, port->preferred))
		return 3;
	return gid_kind(gid) == GID_IPV4 ? 2 : 1;
}

void port_read_gids(struct port *port, int table_length)
{
	const struct transport_adapter *adapter = port->adapter;
	int end = adapter->is_roce ? MIN(table_length, UINT8_MAX + 1) : 0;
	struct gid best = { 0 };

	port->first_gid = read_gid(adapter, 0);
	for (int index = 0, gap = 0; index < end && gap < LONGEST_GAP; index++) {
		struct gid gid = read_gid(adapter, index);

		gap = gid_kind(&gid) == GID_NONE ? gap + 1 : 0;
		if (merit(port, &gid) > merit(port, &best) && is_version_2(adapter, index)) {
			best = gid;
			port->routable_index = (uint8_t)index;
		}
	}
	port->routable = best;
}
