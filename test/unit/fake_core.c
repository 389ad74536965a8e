#include "test/unit/fake_core.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	/* An emulated host is slower than this one. */
	THREAD_LIMIT_SECONDS = 20,
	LAB_LIMIT_SECONDS = 30,
	TOKEN_RECEIVE = 2,
	TOKEN_FLAGS = TOKEN_RECEIVE | TRANSPORT_TOKEN_SHARED,
};

/* What polls of a CQ have found, until rig_reap takes it. */
struct evd {
	struct transport_cq *cq;
	struct transport_completion *found;
	size_t added;
	size_t taken;
	struct evd *next;
};

struct ia rig;
static struct evd *evds, *polled;

/* ---- Completions ---- */

transport_token rig_token(const struct ep *ep, const struct inbox *inbox)
{
	return (uintptr_t)ep | (inbox == &ep->receives ? TOKEN_RECEIVE : 0);
}

static void put_in_inbox(const struct transport_completion *completion)
{
	transport_token flags = completion->token & TOKEN_FLAGS;
	struct ep *ep = flags & TRANSPORT_TOKEN_SHARED
				? completion->owner
				: (struct ep *)(uintptr_t)(completion->token - flags);
	struct inbox *inbox = flags ? &ep->receives : &ep->requests;

	inbox->at[inbox->added % RIG_DEPTH] = *completion;
	inbox->added++;
}

void core_complete_locked(struct evd *owner, const struct transport_completion *completion)
{
	REQUIRE(owner == polled);
	polled->found = reallocarray(polled->found, polled->added + 1, sizeof(*completion));
	REQUIRE(polled->found);
	polled->found[polled->added++] = *completion;
}

void core_run_unlocked(struct evd *owner, void (*run)(struct transport_cq *cq))
{
	run(owner->cq);
}

static bool poll_finds_one(struct transport_cq *cq)
{
	for (polled = evds; polled->cq != cq;)
		polled = polled->next;
	transport_cq_poll(cq, false);
	return polled->taken < polled->added;
}

void core_complete(struct evd *owner, const struct transport_completion *completions,
		   uint32_t count)
{
	(void)owner;
	for (uint32_t i = 0; i < count; i++)
		rig.on_completion(&completions[i]);
}

uint64_t core_reap_receives(struct ep *owner)
{
	return owner->is_receiving ? ++owner->arrivals : owner->arrivals;
}

/* No test lets a request complete meanwhile, and a keepalive's completion must stay hidden. */
bool core_reap_requests(struct ep *owner)
{
	REQUIRE(!poll_finds_one(owner->cq));
	rig.reaps++;
	return owner->is_busy;
}

struct transport_cq *rig_cq(uint32_t length)
{
	struct evd *evd = malloc(sizeof(*evd));

	REQUIRE(evd);
	*evd = (struct evd){ .next = evds };
	evds = evd;
	CONTROLLED(REQUIRE(!transport_cq_create(rig.adapter, evd, length, &evd->cq)));
	return evd->cq;
}

void rig_drive(struct transport_cq *cq)
{
	if (cq)
		transport_cq_poll(cq, true);
	else
		transport_idle(rig.adapter, false);
}

struct transport_completion rig_reap(struct transport_cq *cq)
{
	while (!poll_finds_one(cq)) {
		struct pollfd channel = { .fd = transport_cq_arm(cq, true), .events = POLLIN };

		if (!poll_finds_one(cq))
			REQUIRE(poll(&channel, 1, LAB_LIMIT_SECONDS * 1000) == 1);
		transport_cq_disarm(cq, channel.revents);
	}
	return polled->found[polled->taken++];
}

/* ---- Connection news ---- */

static void keep_data(uint8_t *kept, uint32_t *kept_size, const void *data, uint32_t size)
{
	REQUIRE(size <= TRANSPORT_MAX_PRIVATE_DATA);
	if (size)
		memcpy(kept, data, size);
	*kept_size += size;
}

static void keep_caller(struct transport_caller *caller)
{
	REQUIRE(rig.unanswered < RIG_MAX_CALLERS);
	rig.callers[rig.unanswered] = caller;
	rig.unanswered++;
}

void core_called(struct service_point *owner, struct transport_caller *caller,
		 const struct transport_address *peer, const void *data, uint32_t size)
{
	(void)owner;
	rig.peer = *peer;
	rig.size = 0;
	keep_data(rig.data, &rig.size, data, size);
	rig.on_call(caller);
	rig.calls++;
}

void core_established(struct ep *owner, const void *data, uint32_t size)
{
	REQUIRE(!owner->is_established && !rig_has_ended(owner));
	keep_data(owner->data, &owner->size, data, size);
	rig.established++;
	if (rig.on_established)
		rig.on_established(owner);
	owner->is_established = true;
}

void core_ended(struct ep *owner, enum transport_ending ending, const char *cause, const void *data,
		uint32_t size)
{
	REQUIRE(!rig_has_ended(owner));
	keep_data(owner->data, &owner->size, data, size);
	snprintf(owner->cause, sizeof(owner->cause), "%s", cause ? cause : "");
	transport_disconnect(owner->transport, ending == TRANSPORT_BROKEN);
	owner->established_before_ending = rig.established;
	owner->ending = ending;
}

static void finish_lookup(struct lookup *lookup, int ending)
{
	REQUIRE(!lookup->is_over);
	transport_lookup_release(lookup->transport);
	lookup->ending = ending;
	lookup->is_over = true;
}

void core_lookup_found(struct lookup *owner, const struct transport_found *found, const void *data,
		       uint32_t size)
{
	(void)data, (void)size;
	owner->found = *found;
	finish_lookup(owner, RIG_NO_ENDING);
}

void core_lookup_failed(struct lookup *owner, enum transport_ending ending, const char *cause,
			const void *data, uint32_t size)
{
	(void)cause, (void)data, (void)size;
	finish_lookup(owner, (int)ending);
}

void core_adapter_failed(struct ia *owner, const char *cause)
{
	(void)owner;
	require_failed(__FILE__, __LINE__, cause);
}

/* ---- The adapter and its loop ---- */

void rig_start(const char *instance_data, bool test_turns_loop)
{
	rig = (struct ia){ .test_turns_loop = test_turns_loop,
			   .on_call = keep_caller,
			   .on_completion = put_in_inbox };
	lock_take(&rig.control, RANK_CONTROL);
	REQUIRE(!loop_create(&rig.control, &rig.loop));
	if (test_turns_loop)
		loop_stop(rig.loop);
	REQUIRE(!transport_open("rig", instance_data, &rig, rig.loop, &rig.info, &rig.adapter));
	REQUIRE(!transport_pz_create(rig.adapter, &rig.pz));
	rig_unlock();
}

static void let_lingering_end(void)
{
	uint64_t deadline = clock_now() + NS_PER_S;

	loop_stop(rig.loop);
	while (transport_is_lingering(rig.adapter) && clock_now() < deadline)
		loop_turn(rig.loop, deadline);
}

void rig_stop(void)
{
	for (struct memory *memory = rig.memories, *next; memory; memory = next) {
		next = memory->next;
		if (memory->region)
			rig_deregister(memory);
		free(memory->bytes);
		free(memory);
	}
	for (struct evd *next; evds; evds = next) {
		next = evds->next;
		free(evds->found);
		free(evds);
	}
	rig_lock();
	if (rig.listener)
		transport_unlisten(rig.listener);
	transport_pz_destroy(rig.pz);
	if (!rig.test_turns_loop)
		let_lingering_end();
	transport_close(rig.adapter);
	loop_destroy(rig.loop);
	lock_drop(&rig.control);
}

void rig_lock(void)
{
	if (!rig.test_turns_loop)
		lock_take(&rig.control, RANK_CONTROL);
}

void rig_unlock(void)
{
	if (!rig.test_turns_loop)
		lock_drop(&rig.control);
}

void rig_pause(uint64_t start, const char *file, int line, const char *awaited)
{
	uint64_t limit = rig.test_turns_loop ? LAB_LIMIT_SECONDS : THREAD_LIMIT_SECONDS;

	if (clock_now() - start > limit * NS_PER_S)
		require_failed(file, line, awaited);
	if (rig.test_turns_loop)
		loop_turn(rig.loop, clock_now() + 10 * NS_PER_MS);
	else
		usleep(50);
}

void rig_sleep(unsigned int milliseconds)
{
	uint64_t until = clock_now() + milliseconds * NS_PER_MS;

	if (!rig.test_turns_loop)
		usleep(milliseconds * 1000);
	while (rig.test_turns_loop && clock_now() < until)
		loop_turn(rig.loop, until);
}

/* ---- Memory ---- */

struct memory *rig_memory_in(struct transport_pz *pz, uint32_t size, unsigned int rights)
{
	struct memory *memory = malloc(sizeof(*memory));
	struct transport_keys keys;

	REQUIRE(memory);
	*memory = (struct memory){ .bytes = calloc(1, size ? size : 1),
				   .size = size,
				   .next = rig.memories };
	rig.memories = memory;
	CONTROLLED(REQUIRE(!transport_region_register(pz, memory->bytes, size, rights, &keys,
						      &memory->region)));
	memory->key = keys.remote;
	memory->local_key = keys.local;
	return memory;
}

struct memory *rig_memory(uint32_t size, unsigned int rights)
{
	return rig_memory_in(rig.pz, size, rights);
}

void rig_deregister(struct memory *memory)
{
	CONTROLLED(transport_catch_up(rig.adapter));
	CONTROLLED(REQUIRE(!transport_region_deregister(memory->region)));
	memory->region = NULL;
}

DAT_LMR_TRIPLET rig_segment(const struct memory *memory, uint32_t offset, uint32_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)memory->bytes + offset, length, memory->local_key };
}

/* ---- Endpoints ---- */

void rig_create_ep(struct ep *ep, struct transport_ep_config config)
{
	*ep = (struct ep){ .cq = config.request_cq, .ending = RIG_NO_ENDING };
	config.owner = ep;
	config.pz = rig.pz;
	CONTROLLED(REQUIRE(!transport_ep_create(rig.adapter, &config, &ep->transport)));
}

int rig_listen(DAT_CONN_QUAL qualifier)
{
	int error;

	rig.address = transport_local_address(&rig.info, qualifier);
	CONTROLLED(error = transport_listen(rig.adapter, qualifier, NULL, &rig.listener));
	return error;
}

void rig_connect(struct ep *ep, const struct transport_address *address, const void *data,
		 uint32_t size)
{
	CONTROLLED(REQUIRE(!transport_connect(ep->transport, address, data, size)));
}

static bool is_own_host(const struct transport_address *address)
{
	char host[TRANSPORT_HOST_TEXT], own[TRANSPORT_HOST_TEXT];

	return transport_format_host(address, host) && transport_format_host(&rig.address, own) &&
	       strcmp(host, own) == 0;
}

struct transport_caller *rig_caller(void)
{
	AWAIT(rig.unanswered);
	rig_lock();
	struct transport_caller *caller = rig.callers[--rig.unanswered];

	REQUIRE(is_own_host(&rig.peer));
	rig_unlock();
	return caller;
}

void rig_accept(struct ep *ep, const void *data, uint32_t size)
{
	struct transport_caller *caller = rig_caller();

	CONTROLLED(REQUIRE(!transport_accept(ep->transport, caller, data, size)));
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

bool rig_has_ended(const struct ep *ep)
{
	return ep->ending != RIG_NO_ENDING;
}

void rig_expect_ending(struct ep *ep, enum transport_ending ending)
{
	char text[sizeof(ep->cause) + 64];

	AWAIT(rig_has_ended(ep));
	snprintf(text, sizeof(text), "ending %d (%s) is %d", ep->ending, ep->cause, ending);
	if (ep->ending != (int)ending)
		require_failed(__FILE__, __LINE__, text);
}
