#include "test/unit/verbs/rig.h"

struct transport_cq *request_cq, *receive_cq;
struct memory *memory;

void rig_open(void)
{
	rig_start("ib0 0", true);
	request_cq = rig_cq(1);
	receive_cq = rig_cq(1);
	ck_assert_int_eq(rig_listen(RIG_PORT), 0);
	memory = rig_memory(RIG_MEMORY, rig.info.has_atomics ? RIG_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);
}

void rig_close(void)
{
	transport_cq_destroy(request_cq);
	transport_cq_destroy(receive_cq);
	rig_stop();
}

void rig_make(struct ep *ep, uint32_t depth, struct transport_srq *srq)
{
	struct transport_ep_config config = {
		.request_cq = request_cq,
		.receive_cq = receive_cq,
		.srq = srq,
		.request_depth = depth,
		.receive_depth = depth,
		.request_segments = 2,
		.receive_segments = 2,
		.reads_in = 4,
		.reads_out = 4,
	};

	rig_create_ep(ep, config);
}

void rig_call(struct ep *ep, uint16_t port, const void *data, uint32_t size)
{
	struct transport_address peer = transport_local_address(&rig.info, port);

	rig_connect(ep, &peer, data, size);
}

void rig_receive(struct ep *ep, transport_token token, uint32_t offset, uint32_t length)
{
	DAT_LMR_TRIPLET segment = rig_segment(memory, offset, length);

	ck_assert_int_eq(transport_post_receive(ep->transport, token, &segment, length > 0), 0);
}

struct transport_request rig_request(enum transport_operation operation, uint32_t length,
				     uint32_t offset)
{
	static transport_token token;
	static DAT_LMR_TRIPLET segment;

	segment = rig_segment(memory, 0, length);
	token += 2;
	return (struct transport_request){
		.token = token,
		.segments = &segment,
		.count = length > 0,
		.length = length,
		.operation = operation,
		.remote_address = (uintptr_t)(memory->bytes + offset),
		.remote_key = memory->key,
	};
}

DAT_DTO_COMPLETION_STATUS rig_run(struct ep *ep, struct transport_request *request)
{
	ck_assert_int_eq(transport_post_request(ep->transport, request), 0);
	struct transport_completion completion = rig_reap(request_cq);

	ck_assert_uint_eq(completion.token, request->token);
	return completion.status;
}

/* These tests reap every completion for themselves. */
uint32_t core_count_unreported(struct ep *owner)
{
	(void)owner;
	return 0;
}

bool core_is_closing(const struct ia *owner)
{
	(void)owner;
	return false;
}

void core_poll(struct evd *owner)
{
	(void)owner;
}
