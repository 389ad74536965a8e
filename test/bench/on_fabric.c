/* libfabric's reliable datagram endpoint, on the provider that -P names, in one thread. */
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "test/bench/peers.h"

#define MUST(function, ...) must(#function, function(__VA_ARGS__))
/* A full queue empties only while we poll. */
#define POST(function, ...)                                          \
	while (must(#function, function(__VA_ARGS__)) == -FI_EAGAIN) \
	make_room()
#define SHM_PREFIX "fi_shm://"

enum {
	BATCH = 16 /* completions in one read */
};

struct link {
	fi_addr_t address;
};

static struct fi_info *info;
static struct fid_domain *domain;
static struct fid_av *peers;
static struct fid_cq *cq;
static struct fid_ep *ep;
static union name own_name;

static long must(const char *function, long result)
{
	if (result < 0 && result != -FI_EAGAIN)
		give_up("%s: %s", function, fi_strerror((int)-result));
	return result;
}

void stack_open(void)
{
	struct fi_info *hints = fi_allocinfo();
	struct fid_fabric *fabric;

	if (!hints)
		give_up("out of memory");
	hints->caps = FI_MSG | FI_RMA;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = strdup(settings.adapter);
	MUST(fi_getinfo, FI_VERSION(1, 17), NULL, NULL, 0, hints, &info);
	fi_freeinfo(hints);
	MUST(fi_fabric, info->fabric_attr, &fabric, NULL);
	MUST(fi_domain, fabric, info, &domain, NULL);
}

void stack_prepare(unsigned int links, unsigned int depth)
{
	(void)links, (void)depth;
	MUST(fi_av_open, domain, &(struct fi_av_attr){ .type = FI_AV_TABLE }, &peers, NULL);
	MUST(fi_cq_open, domain, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_MSG }, &cq, NULL);
	MUST(fi_endpoint, domain, info, &ep, NULL);
	MUST(fi_ep_bind, ep, &peers->fid, 0);
	MUST(fi_ep_bind, ep, &cq->fid, FI_TRANSMIT | FI_RECV);
	MUST(fi_enable, ep);
}

/* The endpoint is never closed, so its file would stay in /dev/shm. */
static void remove_shared_file(void)
{
	if (strncmp(own_name.bytes, SHM_PREFIX, strlen(SHM_PREFIX)) == 0)
		shm_unlink(own_name.bytes + strlen(SHM_PREFIX));
}

void stack_listen(uint16_t port)
{
	size_t size = sizeof(own_name);

	(void)port;
	MUST(fi_getname, &ep->fid, &own_name, &size);
	at_quick_exit(remove_shared_file);
	settings.listener = own_name;
}

struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane)
{
	struct link *link = allocate(1, sizeof(*link));

	(void)peer, (void)lane;
	if (MUST(fi_av_insert, peers, &settings.listener, 1, &link->address, 0, NULL) != 1)
		give_up("fi_av_insert refused the peer's address");
	return link;
}

void stack_register(struct memory *memory)
{
	static uint64_t next_key;
	struct fid_mr *region;

	MUST(fi_mr_reg, domain, memory->bytes, memory->size, FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
	     ++next_key, 0, &region, NULL);
	memory->remote_key = fi_mr_key(region);
	memory->region = region;
}

void stack_deregister(struct memory *memory)
{
	MUST(fi_close, &((struct fid_mr *)memory->region)->fid);
}

void peer_progress(void)
{
	struct fi_cq_msg_entry done[BATCH];
	long count = MUST(fi_cq_read, cq, done, BATCH);

	for (long i = 0; i < count; i++)
		if (done[i].flags & FI_RECV)
			unreaped_receives++;
		else
			unreaped_sends++;
}

static void make_room(void)
{
	peer_progress();
	if (waiting.yields == YIELD_ALWAYS)
		sched_yield();
}

void stack_post_receive(struct link *link, const struct memory *memory)
{
	(void)link;
	POST(fi_recv, ep, memory->bytes, memory->size, NULL, FI_ADDR_UNSPEC, NULL);
}

/* An injected send is the fastest, and has no completion. */
void stack_send(struct link *link, const struct memory *memory)
{
	if (memory->size > info->tx_attr->inject_size) {
		POST(fi_send, ep, memory->bytes, memory->size, NULL, link->address, NULL);
		return;
	}
	POST(fi_inject, ep, memory->bytes, memory->size, link->address);
	unreaped_sends++;
}

static uint64_t address_in(const struct target *target)
{
	return info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? target->address : 0;
}

void stack_write(struct link *link, const struct memory *memory, const struct target *target)
{
	POST(fi_write, ep, memory->bytes, memory->size, NULL, link->address, address_in(target),
	     target->key, NULL);
}

void stack_read(struct link *link, const struct memory *memory, const struct target *target)
{
	POST(fi_read, ep, memory->bytes, memory->size, NULL, link->address, address_in(target),
	     target->key, NULL);
}
