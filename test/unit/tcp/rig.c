#include "test/unit/tcp/rig.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	FIRST_PORT = 20000,
	PORTS = 10000,
};

struct ep *a, *b;
static struct ep *eps;

void rig_open(void)
{
	int error = EADDRINUSE;

	rig_start("lo 0", false);
	for (int i = 0; i < PORTS && error == EADDRINUSE; i++)
		error = rig_listen(FIRST_PORT + (getpid() + i) % PORTS);
	ck_assert_int_eq(error, 0);
}

void rig_close(void)
{
	rig_lock();
	for (struct ep *next; eps; eps = next) {
		next = eps->next;
		transport_ep_destroy(eps->transport);
		transport_cq_destroy(eps->cq);
		free(eps);
	}
	rig_unlock();
	rig_stop();
}

void rig_reopen_with(const char *variable, const char *value)
{
	rig_close();
	setenv(variable, value, 1);
	rig_open();
}

void rig_allow_descriptors(unsigned int count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = count;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static struct ep *make_ep(struct transport_srq *srq, bool is_datagram)
{
	struct ep *ep = malloc(sizeof(*ep));
	struct transport_cq *cq = rig_cq(RIG_DEPTH);

	rig_create_ep(ep, (struct transport_ep_config){ .request_cq = cq,
							.receive_cq = cq,
							.srq = srq,
							.request_depth = RIG_DEPTH,
							.receive_depth = RIG_DEPTH,
							.request_segments = TRANSPORT_MAX_SEGMENTS,
							.receive_segments = TRANSPORT_MAX_SEGMENTS,
							.reads_in = 4,
							.reads_out = 4,
							.is_datagram = is_datagram });
	ep->next = eps;
	eps = ep;
	return ep;
}

void join(struct transport_srq *srq)
{
	const char *shares = getenv("DAPL_TCP_SHM");

	a = rig_ep(NULL);
	b = rig_ep(srq);
	rig_join(a, b);
	ck_assert_str_eq(transport_ep_path(a->transport),
			 shares && !strcmp(shares, "0") ? "tcp" : "shm");
}

struct ep *rig_ep(struct transport_srq *srq)
{
	return make_ep(srq, false);
}

struct ep *rig_datagram_ep(struct transport_srq *srq)
{
	return make_ep(srq, true);
}

struct memory *rig_pattern(uint32_t size)
{
	static uint32_t state = 1;
	struct memory *memory = rig_memory(size, RIG_RIGHTS);

	for (uint32_t i = 0; i < size; i++) {
		state = state * 1664525 + 1013904223;
		memory->bytes[i] = state >> 24;
	}
	return memory;
}

bool rig_is_blank(const struct memory *memory)
{
	return !memory->bytes[0] && !memcmp(memory->bytes, memory->bytes + 1, memory->size - 1);
}

int rig_post(struct ep *ep, struct transport_request *request)
{
	request->token = rig_token(ep, &ep->requests);
	request->length = 0;
	for (uint32_t i = 0; i < request->count; i++)
		request->length += request->segments[i].segment_length;
	return transport_post_request(ep->transport, request);
}

void rig_transfer(struct ep *ep, enum transport_operation operation, const struct memory *local,
		  const struct memory *remote)
{
	DAT_LMR_TRIPLET segment = rig_segment(local, 0, local->size);
	struct transport_request request = { .operation = operation,
					     .segments = &segment,
					     .count = 1,
					     .remote_address =
						     remote ? (uintptr_t)remote->bytes : 0,
					     .remote_key = remote ? remote->key : 0 };
	int error = rig_post(ep, &request);

	if (error)
		ck_abort_msg("a post failed with %d", error);
}

void rig_receive_into(struct ep *ep, const DAT_LMR_TRIPLET *segments, uint32_t count)
{
	if (transport_post_receive(ep->transport, rig_token(ep, &ep->receives), segments, count))
		ck_abort_msg("a receive could not be posted");
}

void rig_receive(struct ep *ep, const struct memory *memory)
{
	DAT_LMR_TRIPLET segment = rig_segment(memory, 0, memory->size);

	rig_receive_into(ep, &segment, 1);
}

struct transport_completion rig_expect(struct inbox *inbox, DAT_DTO_COMPLETION_STATUS status)
{
	AWAIT(inbox->added != inbox->taken);
	struct transport_completion completion = inbox->at[inbox->taken++ % RIG_DEPTH];

	if (completion.status != status)
		ck_abort_msg("status %d, not %d", completion.status, status);
	return completion;
}

void rig_exchange(struct ep *one, struct ep *other)
{
	for (int i = 0; i < 2; i++) {
		struct ep *from = i ? other : one;
		struct ep *to = i ? one : other;
		struct memory *source = rig_pattern(100);
		struct memory *sink = rig_memory(100, RIG_RIGHTS);

		rig_receive(to, sink);
		rig_transfer(from, TRANSPORT_SEND, source, NULL);
		rig_expect(&from->requests, DAT_DTO_SUCCESS);
		rig_expect(&to->receives, DAT_DTO_SUCCESS);
		ck_assert_mem_eq(sink->bytes, source->bytes, 100);
	}
}
