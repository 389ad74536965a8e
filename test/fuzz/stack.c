#include "test/fuzz/stack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "dapl/tcp/conn.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/fake_core.h"
#include "util/log.h"

#define ARENA_ADDRESS UINT64_C(0x60000000) /* free with and without a sanitizer */

enum {
	GAP = 72, /* of guard bytes around each range */
	FIRST_KEY = 0x1001,
	PORT = 1,
	SEGMENTS = 3,
	BIND = RECEIVES + REQUESTS,
	PATIENCE_SECONDS = 100,
	FEW_DESCRIPTORS = 512,
	LOCAL_RIGHTS = DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG,
	READ_WRITE = DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG,
};

struct area areas[AREAS];

static uint8_t *arena, pristine[ARENA_SIZE];
static size_t arena_used;
static struct range {
	size_t start, size;
} guards[64]; /* all that no peer may change */
static size_t guard_count;

static struct vector {
	DAT_LMR_TRIPLET segments[SEGMENTS];
	uint32_t count, length;
} buffers[RECEIVES + REQUESTS];

static struct transport_cq *cq;
static struct transport_region *regions[AREAS];
static uint64_t now = NS_PER_S;

/* The connection in hand. */
static struct stack_role role;
static struct outcome *outcome;
static struct ep ep;
static struct transport_srq *srq;
static struct transport_window *window;
static int outer, inner; /* the peer's end, and the transport's */
static int doorbell[2];  /* the listener's socket, and the end that rings it */
static int next_socket = -1;
static bool peer_saw_end;

/* ---- The system, as the transport sees it ---- */

int give_socket(int domain, int type, int protocol) IN_PLACE_OF(socket);
int real_socket(int domain, int type, int protocol) THE_REAL(socket);
int give_caller(int fd, struct sockaddr *address, socklen_t *size, int flags) IN_PLACE_OF(accept4);
int skip_bind(int fd, const struct sockaddr *address, socklen_t size) IN_PLACE_OF(bind);
int skip_connect(int fd, const struct sockaddr *address, socklen_t size) IN_PLACE_OF(connect);
int skip_listen(int fd, int backlog) IN_PLACE_OF(listen);
int skip_option(int fd, int level, int name, const void *value, socklen_t size)
	IN_PLACE_OF(setsockopt);
bool give_keys(void *bytes, size_t size) IN_PLACE_OF(random_fill);
uint64_t give_time(void) IN_PLACE_OF(clock_now);
int skip_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
	IN_PLACE_OF(thread_start);
int skip_join(pthread_t thread, void **result) IN_PLACE_OF(pthread_join);

int give_socket(int domain, int type, int protocol)
{
	int fd = next_socket;

	next_socket = -1;
	if (fd >= 0)
		return fd;
	REQUIRE(!rig.adapter); /* only the look-up of its interface needs a real one */
	return real_socket(domain, type, protocol);
}

int give_caller(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
	char ring;

	(void)address, (void)size, (void)flags;
	return read(fd, &ring, 1) == 1 ? inner : -1;
}

int skip_bind(int fd, const struct sockaddr *address, socklen_t size)
{
	(void)fd, (void)address, (void)size;
	return 0;
}

int skip_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	return skip_bind(fd, address, size);
}

int skip_listen(int fd, int backlog)
{
	(void)fd, (void)backlog;
	return 0;
}

int skip_option(int fd, int level, int name, const void *value, socklen_t size)
{
	(void)fd, (void)level, (void)name, (void)value, (void)size;
	return 0;
}

/* Offers as many keys as there are areas, so each new window gets the same, unused one. */
bool give_keys(void *bytes, size_t size)
{
	uint32_t *keys = bytes;

	for (size_t i = 0; i < size / sizeof(*keys); i++)
		keys[i] = FIRST_KEY + i % AREAS;
	return true;
}

uint64_t give_time(void)
{
	return now;
}

int skip_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	(void)thread, (void)name, (void)run, (void)argument;
	return 0;
}

int skip_join(pthread_t thread, void **result)
{
	(void)thread, (void)result;
	return 0;
}

/* ---- Memory ---- */

static uint64_t carve(size_t size, bool may_change)
{
	size_t start = arena_used + GAP;

	REQUIRE(start + size + GAP <= ARENA_SIZE && guard_count < sizeof(guards) / sizeof(*guards));
	guards[guard_count++] = (struct range){ arena_used, GAP + (may_change ? 0 : size) };
	arena_used = start + size;
	return (uintptr_t)arena + start;
}

static void grant(enum area_name name, struct transport_pz *zone, uint64_t address, uint32_t length,
		  int rights)
{
	struct transport_keys keys;

	REQUIRE(!transport_region_register(zone, arena + (address - (uintptr_t)arena), length,
					   LOCAL_RIGHTS | rights, &keys, &regions[name]));
	areas[name] = (struct area){ address, length, keys.remote,
				     zone == rig.pz && (rights & DAT_MEM_PRIV_REMOTE_READ_FLAG) };
}

/* The receives, then the requests of stack_ask. */
static void lay_out_local_area(void)
{
	static const struct {
		uint32_t sizes[SEGMENTS];
		bool is_source;
	} layouts[RECEIVES + REQUESTS] = {
		{ { 3, 0, FIRST_RECEIVE_SIZE - 3 }, false },
		{ { LARGE_SIZE - 40, 33, 7 }, false },
		{ { 0 }, false },
		{ { 200 }, false },
		{ { 1, 64 }, false },
		{ { 8 }, false },
		{ { 1, READ_SIZE - 1 }, false },
		{ { 8 }, false },
		{ { 70 }, true },
		{ { 5 }, true },
		{ { READ_SIZE }, false },
		{ { 8 }, false },
	};
	uint64_t start = carve(1, false);

	for (size_t i = 0; i < RECEIVES + REQUESTS; i++)
		for (uint32_t j = 0; j < SEGMENTS; j++) {
			uint32_t size = layouts[i].sizes[j];

			buffers[i].segments[j].virtual_address = carve(size, !layouts[i].is_source);
			buffers[i].segments[j].segment_length = size;
			buffers[i].length += size;
			buffers[i].count = size ? j + 1 : buffers[i].count;
		}
	areas[AREA_WINDOW] = (struct area){ carve(150, true), 150, 0, true };
	grant(AREA_LOCAL, rig.pz, start, (uint32_t)(carve(0, false) - start), 0);
	for (size_t i = 0; i < RECEIVES + REQUESTS; i++)
		for (uint32_t j = 0; j < SEGMENTS; j++)
			buffers[i].segments[j].lmr_context = areas[AREA_LOCAL].key;
}

static void lay_out_memory(void)
{
	static struct transport_pz *other_pz;
	const int atomic = DAT_MEM_PRIV_EXTENSION_BASE;

	arena = mmap((void *)(uintptr_t)ARENA_ADDRESS, ARENA_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(arena != MAP_FAILED && !transport_pz_create(rig.adapter, &other_pz));
	for (size_t i = 0; i < ARENA_SIZE; i++)
		pristine[i] = (uint8_t)(i % 251 | 0x80);
	grant(AREA_ATOMIC, rig.pz, carve(36, true), 36, READ_WRITE | atomic);
	grant(AREA_WRITABLE, rig.pz, carve(LARGE_SIZE, true), LARGE_SIZE,
	      DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
	grant(AREA_READABLE, rig.pz, carve(3001, false), 3001, DAT_MEM_PRIV_REMOTE_READ_FLAG);
	grant(AREA_FOREIGN, other_pz, carve(64, false), 64, READ_WRITE | atomic);
	lay_out_local_area();
	guards[guard_count++] = (struct range){ arena_used, ARENA_SIZE - arena_used };
}

/* ---- Answers to the transport's news ---- */

static transport_token token_of(size_t index)
{
	return index << 1 | (srq && index < RECEIVES ? TRANSPORT_TOKEN_SHARED : 0);
}

static void note_completion(const struct transport_completion *completion)
{
	size_t index = completion->token >> 1;

	REQUIRE(index <= BIND && outcome->completions[index].times++ == 0);
	if (index < RECEIVES && completion->arrival != TRANSPORT_ARRIVAL_WRITE_IMMEDIATE)
		REQUIRE(completion->length <= buffers[index].length);
	if (index > 0 && index < RECEIVES)
		REQUIRE(outcome->completions[index - 1].times);
	outcome->completions[index].status = completion->status;
	outcome->completions[index].length = completion->length;
	outcome->completions[index].value = completion->value;
	outcome->completions[index].arrival = completion->arrival;
}

static void answer(struct transport_caller *caller)
{
	REQUIRE(rig.calls == 0);
	role.rejects |= transport_caller_is_datagram(caller); /* our endpoint cannot accept it */
	if (role.rejects)
		REQUIRE(!transport_reject(caller, "no", 2));
	else
		REQUIRE(!transport_accept(ep.transport, caller, "yes", 3));
}

static void bind_window(struct ep *owner)
{
	struct transport_request bind = {
		.token = token_of(BIND),
		.operation = TRANSPORT_BIND,
		.bind = { window, regions[AREA_LOCAL], areas[AREA_WINDOW].address,
			  areas[AREA_WINDOW].length, (DAT_MEM_PRIV_FLAGS)READ_WRITE, 0 }
	};

	REQUIRE(!transport_post_request(owner->transport, &bind));
	areas[AREA_WINDOW].key = bind.bind.key;
}

/* ---- Driving ---- */

void stack_open(void)
{
	log_configure(LOG_ERROR | LOG_WARN | LOG_CM, 0);
	setenv("DAPL_TCP_SHM", "0", 1); /* the sockets above stand in for TCP's alone */
	rig_start("lo 0", true);
	rig.on_call = answer;
	rig.on_established = bind_window;
	rig.on_completion = note_completion;
	cq = rig_cq(BIND);
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, doorbell) == 0);
	next_socket = doorbell[0];
	REQUIRE(!rig_listen(PORT));
	lay_out_memory();
}

static bool take_output(void)
{
	ssize_t size = read(outer, outcome->output + outcome->output_size,
			    MAX_OUTPUT - outcome->output_size);

	REQUIRE(outcome->output_size < MAX_OUTPUT);
	peer_saw_end = peer_saw_end || size == 0 || (size < 0 && errno != EAGAIN);
	outcome->output_size += MAX(size, 0);
	return size > 0;
}

static int unread_input(void)
{
	int size = 0;

	return peer_saw_end || ioctl(inner, FIONREAD, &size) ? 0 : size;
}

static unsigned int count_news(void)
{
	return rig.calls + ep.is_established + rig_has_ended(&ep);
}

/* TCP raises an event as the peer takes our output, but a socket pair does not. */
static void report_arrivals(void)
{
	lock_take(&ep.transport->lock, RANK_CONNECTION);
	if (ep.transport->terms.confirmation == CONFIRM_BY_TCP)
		conn_serve(ep.transport, EPOLLERR);
	lock_drop(&ep.transport->lock);
}

/* Goes on until the transport has nothing to report or to send, and takes no more input. */
static void settle(void)
{
	bool is_active = true;

	for (int unread = INT32_MAX, before = 0; is_active || (unread && unread != before);) {
		unsigned int news = count_news();

		report_arrivals();
		rig_drive(NULL);
		loop_turn(rig.loop, 0);
		is_active = take_output() || count_news() != news;
		before = unread;
		unread = unread_input();
	}
}

static void post_receives(size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		const struct vector *buffer = &buffers[i];

		if (srq)
			REQUIRE(!transport_srq_post(srq, token_of(i), buffer->segments,
						    buffer->count));
		else
			REQUIRE(!transport_post_receive(ep.transport, token_of(i), buffer->segments,
							buffer->count));
	}
}

void stack_begin(struct stack_role new_role, struct outcome *new_outcome)
{
	int ends[2];

	role = new_role;
	outcome = memset(new_outcome, 0, offsetof(struct outcome, memory));
	outcome->output_size = 0;
	peer_saw_end = false;
	rig.calls = rig.size = 0;
	memcpy(arena, pristine, ARENA_SIZE);
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	outer = ends[0];
	inner = ends[1];
	REQUIRE(inner < FEW_DESCRIPTORS); /* or earlier connections have left theirs open */
	srq = NULL;
	REQUIRE(!role.shares_receives || !transport_srq_create(rig.pz, RECEIVES, SEGMENTS, &srq));
	struct transport_ep_config config = { .request_cq = cq,
					      .receive_cq = cq,
					      .srq = srq,
					      .request_depth = REQUESTS + 2,
					      .receive_depth = RECEIVES,
					      .request_segments = SEGMENTS,
					      .receive_segments = SEGMENTS,
					      .reads_in = 4,
					      .reads_out = 3 };

	rig_create_ep(&ep, config);
	REQUIRE(!transport_window_create(rig.pz, true, &window));
	post_receives(0, EARLY_RECEIVES);
	if (role.is_initiator) {
		next_socket = inner;
		ep.transport->handshake.asks_peer_to_peer = role.asks_peer_to_peer;
		rig_connect(&ep, &rig.address, "hello", 5);
	} else {
		REQUIRE(write(doorbell[1], "", 1) == 1);
	}
	settle();
}

void stack_feed(const uint8_t *bytes, size_t size)
{
	if (!size || peer_saw_end || rig_has_ended(&ep))
		return;
	REQUIRE(send(outer, bytes, size, MSG_NOSIGNAL) == (ssize_t)size);
	settle();
}

void stack_ask(void)
{
	static const enum transport_operation operations[REQUESTS] = {
		TRANSPORT_READ, TRANSPORT_FETCH_ADD, TRANSPORT_WRITE,
		TRANSPORT_SEND, TRANSPORT_READ,      TRANSPORT_COMPARE_SWAP
	};

	for (size_t i = 0; i < REQUESTS && ep.is_established && !rig_has_ended(&ep); i++) {
		const struct vector *buffer = &buffers[RECEIVES + i];
		struct transport_request request = { .token = token_of(RECEIVES + i),
						     .segments = buffer->segments,
						     .count = buffer->count,
						     .length = buffer->length,
						     .operation = operations[i] };
		int error = transport_post_request(ep.transport, &request);

		/* A peer may lack atomics, or allow no reads. */
		REQUIRE(!error || error == EOPNOTSUPP ||
			(error == EINVAL && operations[i] != TRANSPORT_WRITE &&
			 operations[i] != TRANSPORT_SEND));
	}
	settle();
}

static void record_outcome(void)
{
	outcome->was_called = rig.calls;
	outcome->was_established = ep.is_established;
	outcome->ending = ep.ending;
	memcpy(outcome->cause, ep.cause, sizeof(ep.cause));
	outcome->private_data_size = rig.size + ep.size;
	memcpy(outcome->private_data, ep.size ? ep.data : rig.data, sizeof(ep.data));
	memcpy(outcome->memory, arena, ARENA_SIZE);
}

void stack_end(void)
{
	if (!rig_has_ended(&ep))
		post_receives(EARLY_RECEIVES, RECEIVES);
	settle();
	shutdown(outer, SHUT_WR);
	settle();
	for (int second = 0; !peer_saw_end; second++) {
		REQUIRE(second < PATIENCE_SECONDS);
		now += NS_PER_S;
		settle();
	}
	REQUIRE(rig_has_ended(&ep) || !(role.is_initiator || (rig.calls && !role.rejects)));
	transport_ep_destroy(ep.transport);
	transport_window_destroy(window);
	if (srq)
		transport_srq_destroy(srq);
	close(outer);
	loop_turn(rig.loop, 0);
	for (size_t i = 0; i < guard_count; i++)
		REQUIRE(memcmp(arena + guards[i].start, pristine + guards[i].start,
			       guards[i].size) == 0);
	record_outcome();
}
