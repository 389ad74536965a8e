/*
 * UCX's tagged messages, as an MPI uses them: one thread, and buffers that the program allocated.
 * UCX_TLS chooses the transport. Its writes and reads are left to ucx_perftest.
 */
#include <string.h>
#include <ucp/api/ucp.h>

#include "test/bench/peers.h"

#define MUST(function, ...) must(#function, function(__VA_ARGS__))

enum {
	TAG = 1
};

static ucp_context_h context;
static ucp_worker_h worker;

static void must(const char *function, ucs_status_t status)
{
	if (status != UCS_OK)
		give_up("%s: %s", function, ucs_status_string(status));
}

void stack_open(void)
{
	ucp_params_t wanted = { .field_mask = UCP_PARAM_FIELD_FEATURES,
				.features = UCP_FEATURE_TAG };

	MUST(ucp_init, &wanted, NULL, &context);
}

void stack_prepare(unsigned int links, unsigned int depth)
{
	ucp_worker_params_t wanted = { .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
				       .thread_mode = UCS_THREAD_MODE_SINGLE };

	(void)links, (void)depth;
	MUST(ucp_worker_create, context, &wanted, &worker);
}

void stack_listen(uint16_t port)
{
	ucp_address_t *address;
	size_t size;

	(void)port;
	MUST(ucp_worker_get_address, worker, &address, &size);
	if (size > sizeof(settings.listener))
		give_up("UCX's address is too long: choose fewer transports with UCX_TLS");
	memcpy(&settings.listener, address, size);
	ucp_worker_release_address(worker, address);
}

struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane)
{
	ucp_ep_params_t wanted = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
				   .address = (ucp_address_t *)&settings.listener };
	ucp_ep_h ep;

	(void)peer, (void)lane;
	MUST(ucp_ep_create, worker, &wanted, &ep);
	return (struct link *)ep;
}

void stack_register(struct memory *memory)
{
	memory->region = NULL;
}

void stack_deregister(struct memory *memory)
{
	(void)memory;
}

static void on_sent(void *request, ucs_status_t status, void *unused)
{
	(void)unused;
	must("a send", status);
	ucp_request_free(request);
	unreaped_sends++;
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
			void *unused)
{
	(void)info, (void)unused;
	must("a receive", status);
	ucp_request_free(request);
	unreaped_receives++;
}

/* A request that completes at once has no callback. */
static bool is_done(const char *function, ucs_status_ptr_t request)
{
	if (UCS_PTR_IS_ERR(request))
		must(function, UCS_PTR_STATUS(request));
	return !request;
}

void stack_post_receive(struct link *link, const struct memory *memory)
{
	static const ucp_request_param_t how = { .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK,
						 .cb.recv = on_received };

	(void)link;
	if (is_done("ucp_tag_recv_nbx",
		    ucp_tag_recv_nbx(worker, memory->bytes, memory->size, TAG, UINT64_MAX, &how)))
		unreaped_receives++;
}

void stack_send(struct link *link, const struct memory *memory)
{
	static const ucp_request_param_t how = { .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK,
						 .cb.send = on_sent };

	if (is_done("ucp_tag_send_nbx",
		    ucp_tag_send_nbx((ucp_ep_h)link, memory->bytes, memory->size, TAG, &how)))
		unreaped_sends++;
}

void stack_write(struct link *link, const struct memory *memory, const struct target *target)
{
	(void)link, (void)memory, (void)target;
	give_up("use ucx_perftest for writes and reads");
}

void stack_read(struct link *link, const struct memory *memory, const struct target *target)
{
	stack_write(link, memory, target);
}

void peer_progress(void)
{
	ucp_worker_progress(worker);
}
