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

/* A search that runs short of memory or descriptors must not pass for one that found nothing. */
struct search {
	const struct transport_adapter *adapter;
	int shortage;
};

static void note_failure(struct search *search)
{
	if (is_shortage(errno))
		search->shortage = errno;
}

/* libibverbs can say this itself only from rdma-core 32. */
static bool is_version_2(struct search *search, int index)
{
	static const char wanted[] = "RoCE v2";
	char path[PATH_MAX], type[sizeof(wanted)] = "";

	snprintf(path, sizeof(path), "%s/ports/%u/gid_attrs/types/%d",
		 search->adapter->context->device->ibdev_path, search->adapter->port, index);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		note_failure(search);
		return false;
	}
	bool is_wanted = read(fd, type, sizeof(type) - 1) > 0 && strcmp(type, wanted) == 0;

	close(fd);
	return is_wanted;
}

static struct gid read_gid(struct search *search, int index)
{
	struct gid gid = { 0 };
	union ibv_gid raw;

	errno = 0;
	if (ibv_query_gid(search->adapter->context, search->adapter->port, index, &raw) == 0)
		memcpy(gid.bytes, raw.raw, sizeof(gid.bytes));
	else
		note_failure(search);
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

int port_read_gids(struct port *port, int table_length)
{
	struct search search = { port->adapter, 0 };
	int end = port->adapter->is_roce ? MIN(table_length, UINT8_MAX + 1) : 0, best_index = 0;
	struct gid first = read_gid(&search, 0), best = { 0 };

	for (int index = 0, gap = 0; index < end && gap < LONGEST_GAP; index++) {
		struct gid gid = index ? read_gid(&search, index) : first;

		gap = gid_kind(&gid) == GID_NONE ? gap + 1 : 0;
		if (merit(port, &gid) > merit(port, &best) && is_version_2(&search, index)) {
			best = gid;
			best_index = index;
		}
	}
	if (search.shortage)
		return search.shortage;
	port->first_gid = first;
	port->routable = best;
	port->routable_index = (uint8_t)best_index;
	return 0;
}
