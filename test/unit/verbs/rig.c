#include "test/unit/verbs/rig.h"

#include <poll.h>
#include <string.h>

struct ia rig;

static void keep_data(struct ep *ep, const void *data, uint32_t size)
{
	ep->size = size;
	if (size)
		memcpy(ep->data, data, size);
}

void core_called(struct service_point *owner, struct transport_caller *caller,
		 const struct transport_address *peer, const void *data, uint32_t size)
{
	(void)owner;
	ck_assert_uint_eq(ip_sockaddr(peer).sin_addr.s_addr,
			  ip_sockaddr(&rig.info.address).sin_addr.s_addr);
	ck_assert_int_lt(rig.caller_count, RIG_MAX_CALLERS);
	rig.callers[rig.caller_count++] = caller;
	keep_data(&rig.last_call, data, size);
}

void core_established(struct ep *owner, const void *data, uint32_t size)
{
	ck_assert(!owner->established && !owner->ended);
	owner->established = true;
	keep_data(owner, data, size);
}

void core_ended(struct ep *owner, enum transport_ending ending, const char *cause, const void *data,
		uint32_t size)
{
	(void)cause;
	ck_assert(!owner->ended);
	owner->ended = true;
	owner->ending = ending;
	keep_data(owner, data, size);
	transport_disconnect(owner->transport, ending == TRANSPORT_BROKEN);
}

uint64_t core_reap_receives(struct ep *owner)
{
	return owner->is_hearing ? ++owner->arrivals : owner->arrivals;
}

/* No test has a request of its own complete meanwhile, and a probe must not show. */
bool core_reap_requests(struct ep *owner)
{
	struct transport_completion completion;

	ck_assert_uint_eq(transport_cq_poll(rig.request_cq, &completion, 1), 0);
	rig.reaps++;
	return owner->is_busy;
}

void core_adapter_failed(struct ia *owner, const char *cause)
{
	(void)owner;
	ck_abort_msg("the adapter failed: %s", cause);
}

void rig_open(void)
{
	static uint64_t memory[RIG_MEMORY / sizeof(uint64_t)];

	rig = (struct ia){ .memory = (uint8_t *)memory };
	lock_take(&rig.control, RANK_CONTROL);
	ck_assert_int_eq(loop_create(&rig.control, &rig.loop), 0);
	loop_stop(rig.loop);
	ck_assert_int_eq(transport_open("rig", "ib0 0", &rig, rig.loop, &rig.info, &rig.adapter),
			 0);
	ck_assert_int_eq(transport_pz_create(rig.adapter, &rig.pz), 0);
	ck_assert_int_eq(transport_cq_create(rig.adapter, 1, &rig.request_cq), 0);
	ck_assert_int_eq(transport_cq_create(rig.adapter, 1, &rig.receive_cq), 0);
	ck_assert_int_eq(transport_listen(rig.adapter, RIG_PORT, NULL, &rig.listener), 0);
	ck_assert_int_eq(transport_region_register(
				 rig.pz, memory, sizeof(memory),
				 DAT_MEM_PRIV_ALL_FLAG |
					 (rig.info.has_atomics ? DAT_MEM_PRIV_EXTENSION_BASE : 0),
				 &rig.keys, &rig.region),
			 0);
}

void rig_close(void)
{
	ck_assert_int_eq(transport_region_deregister(rig.region), 0);
	if (rig.listener)
		transport_unlisten(rig.listener);
	transport_cq_destroy(rig.request_cq);
	transport_cq_destroy(rig.receive_cq);
	transport_pz_destroy(rig.pz);
	transport_close(rig.adapter);
	loop_destroy(rig.loop);
}

void rig_turn(void)
{
	loop_turn(rig.loop, clock_now() + 10 * NS_PER_MS);
}

void rig_idle(uint32_t milliseconds)
{
	for (uint64_t until = clock_now() + milliseconds * NS_PER_MS; clock_now() < until;)
		rig_turn();
}

void rig_make(struct ep *ep, uint32_t depth, struct transport_srq *srq)
{
	struct transport_ep_config config = {
		.owner = ep,
		.pz = rig.pz,
		.request_cq = rig.request_cq,
		.receive_cq = rig.receive_cq,
		.srq = srq,
		.request_depth = depth,
		.receive_depth = depth,
		.request_segments = 2,
		.receive_segments = 2,
		.reads_in = 4,
		.reads_out = 4,
	};

	*ep = (struct ep){ 0 };
	ck_assert_int_eq(transport_ep_create(rig.adapter, &config, &ep->transport), 0);
}

void rig_call(struct ep *ep, uint16_t port, const void *data, uint32_t size)
{
	struct transport_address peer = transport_local_address(&rig.info, port);

	ck_assert_int_eq(transport_connect(ep->transport, &peer, data, size), 0);
}

struct transport_caller *rig_caller(void)
{
	rig_await(rig.caller_count);
	return rig.callers[--rig.caller_count];
}

void rig_join(struct ep *active, struct ep *passive)
{
	rig_call(active, RIG_PORT, NULL, 0);
	ck_assert_int_eq(transport_accept(passive->transport, rig_caller(), NULL, 0), 0);
	rig_await(active->established && passive->established);
}

DAT_LMR_TRIPLET rig_segment(uint32_t offset, uint32_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)(rig.memory + offset), length, rig.keys.local };
}

void rig_receive(struct ep *ep, transport_token token, uint32_t offset, uint32_t length)
{
	DAT_LMR_TRIPLET segment = rig_segment(offset, length);

	ck_assert_int_eq(transport_post_receive(ep->transport, token, &segment, length > 0), 0);
}

struct transport_request rig_request(enum transport_operation operation, uint32_t length,
				     uint32_t offset)
{
	static transport_token token;
	static DAT_LMR_TRIPLET segment;

	segment = rig_segment(0, length);
	token += 2;
	return (struct transport_request){
		.token = token,
		.segments = &segment,
		.count = length > 0,
		.length = length,
		.operation = operation,
		.remote_address = (uintptr_t)(rig.memory + offset),
		.remote_key = rig.keys.remote,
	};
}

DAT_DTO_COMPLETION_STATUS rig_run(struct ep *ep, struct transport_request *request)
{
	ck_assert_int_eq(transport_post_request(ep->transport, request), 0);
	struct transport_completion completion = rig_reap(rig.request_cq);

	ck_assert_uint_eq(completion.token, request->token);
	return completion.status;
}

struct transport_completion rig_reap(struct transport_cq *cq)
{
	struct pollfd channel = { .fd = transport_cq_descriptor(cq), .events = POLLIN };
	struct transport_completion completion;

	while (!transport_cq_poll(cq, &completion, 1)) {
		transport_cq_arm(cq);
		if (transport_cq_poll(cq, &completion, 1))
			break;
		ck_assert_msg(poll(&channel, 1, 30000) == 1, "no completion came");
		transport_cq_acknowledge(cq);
	}
	return completion;
}

/* Each case is tagged with the devices that it suits: "any", "rxe" or "siw". */
Suite *unit_suite(void)
{
	Suite *suite = suite_create("verbs transport");

	add_connection_tests(suite);
	add_keepalive_tests(suite);
	add_transfer_tests(suite);
	return suite;
}
