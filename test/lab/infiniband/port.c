/* Opening a device, and what its port reports. */
#include <dlfcn.h>
#include <endian.h>
#include <pthread.h>
#include <string.h>

#include "test/lab/infiniband/infiniband.h"

#undef ibv_query_port

enum {
	PORT = 1, /* Soft-RoCE has no other */
	GIDS_SEARCHED = 32,
	SECOND_PKEY = 0x8002,
};

struct ibv_context_ops driver;
static int (*driver_query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);

/* dlvsym passes over another preloaded library, and an old dlsym picks the oldest version. */
void *next_function(const char *name)
{
	void *next = dlsym(RTLD_NEXT, name), *current = dlvsym(RTLD_NEXT, name, "IBVERBS_1.1");

	return next == dlvsym(RTLD_NEXT, name, "IBVERBS_1.0") ? current : next;
}

bool is_ipv4(const union ibv_gid *gid)
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	return memcmp(gid->raw, prefix, sizeof(prefix)) == 0;
}

int find_ipv4_gid(struct ibv_context *context, union ibv_gid *gid)
{
	for (int index = 0; index < GIDS_SEARCHED; index++)
		if (ibv_query_gid(context, PORT, index, gid) == 0 && is_ipv4(gid))
			return index;
	return -1;
}

static void disguise_port(struct ibv_context *context, struct ibv_port_attr *port)
{
	union ibv_gid gid;

	port->link_layer = IBV_LINK_LAYER_INFINIBAND;
	port->lid = find_ipv4_gid(context, &gid) < 0 ? 0 : lid_at(gid.raw + LID_IN_GID);
	port->sm_lid = 1;
}

static int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *port,
		      size_t size)
{
	int error = driver_query_port(context, number, port, size);

	if (!error) {
		disguise_port(context, port);
		port->flags &= (uint8_t)~IBV_QPF_GRH_REQUIRED;
	}
	return error;
}

bool is_disguised(struct ibv_context *context)
{
	return verbs_get_ctx(context)->query_port == query_port;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct ibv_context *context = NEXT(ibv_open_device)(device);

	if (!context || strncmp(ibv_get_device_name(device), "rxe", 3) != 0)
		return context;
	pthread_mutex_lock(&lock);
	if (!driver_query_port) {
		driver = context->ops;
		driver_query_port = verbs_get_ctx(context)->query_port;
	}
	pthread_mutex_unlock(&lock);
	verbs_get_ctx(context)->query_port = query_port;
	context->ops.post_send = disguised_post_send;
	context->ops.post_recv = disguised_post_recv;
	context->ops.poll_cq = disguised_poll_cq;
	return context;
}

/* Programs built with old headers come here, and others go straight to query_port. */
int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	int error = NEXT(ibv_query_port)(context, port_num, port_attr);

	if (!error && is_disguised(context))
		disguise_port(context, (struct ibv_port_attr *)port_attr);
	return error;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	if (!is_disguised(context) || index != 1)
		return NEXT(ibv_query_pkey)(context, port_num, index, pkey);
	*pkey = htobe16(SECOND_PKEY);
	return 0;
}
