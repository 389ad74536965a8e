#include "test/unit/tcp/rig.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define TIME_LIMIT (20 * NS_PER_S)

enum {
	FIRST_PORT = 20000,
	PORTS = 10000,
	TOKEN_RECEIVE = 2,
};

struct rig rig;

/* A token is its endpoint's address, and says which queue it is of. */
static void note_completion(const struct transport_completion *completion)
{
	struct ep *ep = completion->token & TRANSPORT_TOKEN_SHARED
				? completion->owner
				: (struct ep *)(uintptr_t)(completion->token & ~UINT64_C(3));
	struct inbox *inbox = completion->token & 3 ? &ep->receives : &ep->requests;

	inbox->at[inbox->added % RIG_DEPTH] = *completion;
	inbox->added++;
}

void core_complete(const struct transport_completion *completions, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		note_completion(&completions[i]);
}

void core_called(struct service_point *owner, struct transport_caller *caller,
		 const struct transport_address *peer, const void *data, uint32_t size)
{
	(void)owner, (void)peer;
	memcpy(rig.data, data, size);
	rig.size = size;
	if (rig.refuses)
		transport_refuse(caller);
	else
		rig.caller = caller;
	rig.calls++;
}

static void keep_data(struct ep *ep, const void *data, uint32_t size)
{
	if (size)
		memcpy(ep->data, data, size);
	ep->size = size;
}

void core_established(struct ep *owner, const void *data, uint32_t size)
{
	keep_data(owner, data, size);
	rig.established++;
	owner->is_established = true;
}

void core_ended(struct ep *owner, enum transport_ending ending, const char *cause, const void *data,
		uint32_t size)
{
	if (ending == TRANSPORT_REJECTED)
		keep_data(owner, data, size);
	snprintf(owner->cause, sizeof(owner->cause), "%s", cause ? cause : "");
	transport_disconnect(owner->transport, ending == TRANSPORT_BROKEN);
	owner->established_before_ending = rig.established;
	owner->ending = ending;
}

void rig_pause(uint64_t start, const char *awaited)
{
	if (clock_now() - start > TIME_LIMIT)
		ck_abort_msg("waited in vain for %s", awaited);
	usleep(50);
}

void rig_sleep(unsigned int milliseconds)
{
	struct timespec time = clock_timespec(milliseconds * NS_PER_MS);

	nanosleep(&time, NULL);
}

uint64_t rig_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

void rig_open(void)
{
	int error = EADDRINUSE;

	memset(&rig, 0, sizeof(rig));
	lock_take(&rig.control, RANK_CONTROL);
	ck_assert_int_eq(loop_create(&rig.control, &rig.loop), 0);
	ck_assert_int_eq(transport_open("tcp-lo", "lo 0", NULL, rig.loop, &rig.info, &rig.adapter),
			 0);
	ck_assert_int_eq(transport_pz_create(rig.adapter, &rig.pz), 0);
	rig.address = ip_sockaddr(&rig.info.address);
	for (int i = 0; i < PORTS && error == EADDRINUSE; i++) {
		uint16_t port = FIRST_PORT + (getpid() + i) % PORTS;

		rig.address.sin_port = htons(port);
		rig.listening = transport_local_address(&rig.info, port);
		error = transport_listen(rig.adapter, port, NULL, &rig.listener);
	}
	ck_assert_int_eq(error, 0);
	lock_drop(&rig.control);
}

void rig_close(void)
{
	uint64_t deadline = clock_now() + NS_PER_S;

	lock_take(&rig.control, RANK_CONTROL);
	if (rig.listener)
		transport_unlisten(rig.listener);
	for (struct ep *ep = rig.eps, *next; ep; ep = next) {
		next = ep->next;
		transport_ep_destroy(ep->transport);
		transport_cq_destroy(ep->cq);
		free(ep);
	}
	for (struct memory *memory = rig.memories, *next; memory; memory = next) {
		next = memory->next;
		if (memory->region)
			transport_region_deregister(memory->region);
		free(memory->bytes);
		free(memory);
	}
	transport_pz_destroy(rig.pz);
	loop_stop(rig.loop);
	while (transport_is_lingering(rig.adapter) && clock_now() < deadline)
		loop_turn(rig.loop, deadline);
	transport_close(rig.adapter);
	loop_destroy(rig.loop);
	lock_drop(&rig.control);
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

TCase *rig_case(Suite *suite, const char *name)
{
	TCase *tests = unit_case(suite, name);

	tcase_add_checked_fixture(tests, rig_open, rig_close);
	return tests;
}

struct ep *rig_ep(struct transport_srq *srq)
{
	struct ep *ep = calloc(1, sizeof(*ep));

	lock_take(&rig.control, RANK_CONTROL);
	ck_assert_int_eq(transport_cq_create(rig.adapter, RIG_DEPTH, &ep->cq), 0);
	struct transport_ep_config config = { .owner = ep,
					      .pz = rig.pz,
					      .request_cq = ep->cq,
					      .receive_cq = ep->cq,
					      .srq = srq,
					      .request_depth = RIG_DEPTH,
					      .receive_depth = RIG_DEPTH,
					      .request_segments = TRANSPORT_MAX_SEGMENTS,
					      .receive_segments = TRANSPORT_MAX_SEGMENTS,
					      .reads_in = 4,
					      .reads_out = 4 };

	ck_assert_int_eq(transport_ep_create(rig.adapter, &config, &ep->transport), 0);
	ep->ending = RIG_NO_ENDING;
	ep->next = rig.eps;
	rig.eps = ep;
	lock_drop(&rig.control);
	return ep;
}

struct memory *rig_memory_in(struct transport_pz *pz, uint32_t size, unsigned int rights)
{
	struct memory *memory = malloc(sizeof(*memory));
	struct transport_keys keys;

	*memory = (struct memory){ .bytes = calloc(1, size ? size : 1),
				   .size = size,
				   .next = rig.memories };
	rig.memories = memory;
	CONTROLLED(ck_assert_int_eq(
		transport_region_register(pz, memory->bytes, size, rights, &keys, &memory->region),
		0));
	memory->key = keys.remote;
	return memory;
}

struct memory *rig_memory(uint32_t size, unsigned int rights)
{
	return rig_memory_in(rig.pz, size, rights);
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

void rig_deregister(struct memory *memory)
{
	CONTROLLED(ck_assert_int_eq(transport_region_deregister(memory->region), 0));
	memory->region = NULL;
}

bool rig_is_blank(const struct memory *memory)
{
	return !memory->bytes[0] && !memcmp(memory->bytes, memory->bytes + 1, memory->size - 1);
}

DAT_LMR_TRIPLET rig_segment(const struct memory *memory, uint32_t offset, uint32_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)memory->bytes + offset, length, memory->key };
}

void rig_connect(struct ep *ep, const struct sockaddr_in *address, const void *data, uint32_t size)
{
	struct transport_address peer = ip_address(address->sin_addr, ntohs(address->sin_port));

	CONTROLLED(ck_assert_int_eq(transport_connect(ep->transport, &peer, data, size), 0));
}

struct transport_caller *rig_caller(void)
{
	AWAIT(rig.caller);
	return atomic_exchange(&rig.caller, NULL);
}

void rig_accept(struct ep *ep, const void *data, uint32_t size)
{
	struct transport_caller *caller = rig_caller();

	CONTROLLED(ck_assert_int_eq(transport_accept(ep->transport, caller, data, size), 0));
}

void rig_join(struct ep *active, struct ep *passive)
{
	rig_connect(active, &rig.address, NULL, 0);
	rig_accept(passive, NULL, 0);
	AWAIT(active->is_established && passive->is_established);
}

void rig_disconnect(struct ep *ep, bool broken)
{
	CONTROLLED(transport_disconnect(ep->transport, broken));
}

void rig_expect_ending(struct ep *ep, enum transport_ending ending)
{
	AWAIT(ep->ending != RIG_NO_ENDING);
	ck_assert_msg(ep->ending == (int)ending, "ending %d (%s), not %d", ep->ending, ep->cause,
		      ending);
}

int rig_post(struct ep *ep, struct transport_request *request)
{
	request->token = (uintptr_t)ep;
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
	if (transport_post_receive(ep->transport, (uintptr_t)ep | TOKEN_RECEIVE, segments, count))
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

void rig_exchange(struct ep *a, struct ep *b)
{
	for (int i = 0; i < 2; i++) {
		struct ep *from = i ? b : a;
		struct ep *to = i ? a : b;
		struct memory *source = rig_pattern(100);
		struct memory *sink = rig_memory(100, RIG_RIGHTS);

		rig_receive(to, sink);
		rig_transfer(from, TRANSPORT_SEND, source, NULL);
		rig_expect(&from->requests, DAT_DTO_SUCCESS);
		rig_expect(&to->receives, DAT_DTO_SUCCESS);
		ck_assert_mem_eq(sink->bytes, source->bytes, 100);
	}
}

Suite *unit_suite(void)
{
	Suite *suite = suite_create("iwarp");

	add_connection_tests(suite);
	add_ending_tests(suite);
	add_transfer_tests(suite);
	add_confirmation_tests(suite);
	add_driving_tests(suite);
	add_violation_tests(suite);
	add_flood_tests(suite);
	return suite;
}
