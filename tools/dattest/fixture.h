/*
 * What the cases share. A helper that cannot do its job fails the case. Nothing needs freeing,
 * because the adapter is closed after the case and the process ends.
 *
 * The adapter and the buffers are those of tools/lib/client.h. The rest of tools/lib does not
 * suit a conformance test: it cuts arguments to the adapter's limits, and accepts more than one
 * answer from a provider. These helpers make each call as asked, and check its exact result.
 */
#ifndef TOOLS_DATTEST_FIXTURE_H
#define TOOLS_DATTEST_FIXTURE_H

#include "case.h"
#include "tools/lib/address.h"
#include "tools/lib/client.h"
#include "tools/lib/usage.h"

#include <dat2/dat_ib_extensions.h>

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	KIB = 1024,
	MIB = 1024 * 1024,
	MILLISECOND = 1000,
	SECOND = 1000 * 1000
};

/* The depth of the fixtures' queues, and a size that no provider sends inline. */
enum {
	DEPTH = 64,
	PAGE = 4096
};

/* Return values: fixture/result.c */

#ifdef IN_FIXTURE
#define HERE(call) (call)
#else
#define HERE(call) (note_line(__FILE__, __LINE__), (call))
#endif

/* The whole value must match. */
#define RETURNS(call, value) expect_return(HERE(call), value, ~0U, #call)
#define OK(call) expect_return(HERE(call), DAT_SUCCESS, ~0U, #call)
#define FAILS_WITH(call, type, subtype) \
	expect_return(HERE(call), DAT_CLASS_ERROR | (type) | (subtype), ~0U, #call)

/* The type must match. */
#define FAILS(call, type) expect_return(HERE(call), type, DAT_TYPE_MASK, #call)

/* For bad input to which the specification gives no particular error. */
#define REFUSED(call) expect_refusal(HERE(call), #call)

/* Looks up a call that some libraries lack, so that only the cases that need it fail there. */
#define LATE(function) ((__typeof__(&(function)))find_function(#function))

void expect_return(DAT_RETURN got, DAT_RETURN expected, DAT_RETURN mask, const char *call);
void expect_refusal(DAT_RETURN got, const char *call);
void *find_function(const char *name);

/* The adapter: fixture/adapter.c */

extern struct adapter adapter;

/* Opening again leaves the earlier IA open; the helpers then use the new one. */
void open_adapter(void);
void close_adapter(DAT_CLOSE_FLAGS flags);
DAT_RETURN open_ia(DAT_EVD_HANDLE *async, DAT_IA_HANDLE *ia);
DAT_PZ_HANDLE make_pz(void);
DAT_IA_ADDRESS_PTR own_address(void);
void expect_own_address(DAT_IA_ADDRESS_PTR address);

/* On ucm, each open of an adapter has another. */
union address copy_own_address(void);

bool is_transport(const char *name);
/* "CMA", "SCM", "UCM" or "TCP" */
bool is_provider(const char *name);
bool is_vendor(const char *name);
bool is_iwarp_device(void);
void need_patient_sends(void);
void need_placed_completions(void);
void need_windows(void);
/* For a common service point, whose address holds its port. */
void need_socket_addresses(void);

/* That of a port that the system gave to this process, and on which nobody listens. */
DAT_CONN_QUAL free_qualifier(void);

/* A qualifier above 2^35 that folds onto the same port as the free one in `narrow`. */
DAT_CONN_QUAL free_wide_qualifier(DAT_CONN_QUAL *narrow);

/* Time and events: fixture/event.c */

/* How long something may take to happen, in microseconds. */
DAT_TIMEOUT patience(void);
uint64_t now(void);

/* For loops that poll: yields, and fails the case once patience has run out. */
void keep_trying(uint64_t started, const char *awaited);

/* Pauses before a check that something has not happened. */
void pause_briefly(void);

DAT_EVD_HANDLE make_evd(DAT_EVD_FLAGS flags);
DAT_EVD_HANDLE make_sized_evd(DAT_EVD_FLAGS flags, DAT_COUNT length);
DAT_EVD_PARAM query_evd(DAT_EVD_HANDLE evd);
DAT_CNO_HANDLE make_cno(void);
DAT_RETURN post_software(DAT_EVD_HANDLE evd, void *pointer);
const char *event_name(DAT_EVENT_NUMBER number);
DAT_EVENT next_event(DAT_EVD_HANDLE evd);
DAT_EVENT poll_event(DAT_EVD_HANDLE evd);
DAT_EVENT expect_event(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number);
void expect_software(DAT_EVD_HANDLE evd, void *pointer);
void expect_empty(DAT_EVD_HANDLE evd);
void expect_quiet(DAT_EVD_HANDLE evd);
DAT_DTO_COMPLETION_EVENT_DATA next_completion(DAT_EVD_HANDLE evd, uint64_t id);
DAT_DTO_COMPLETION_EVENT_DATA expect_done(DAT_EVD_HANDLE evd, uint64_t id, size_t length);
void expect_status(DAT_EVD_HANDLE evd, uint64_t id, DAT_DTO_COMPLETION_STATUS status);
void expect_failure(DAT_EVD_HANDLE evd, uint64_t id);

/* A request that never arrived must fail, unless an iWARP device has already completed it. */
void expect_undelivered(DAT_EVD_HANDLE evd, uint64_t id);

/* Endpoints and connections: fixture/connection.c */

struct end {
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE recv, request, connect;
};

struct listener {
	DAT_HANDLE sp;
	DAT_EVD_HANDLE evd;
	DAT_CONN_QUAL qual;
};

struct pair {
	struct end active, passive;
	struct listener listener;
};

DAT_EP_ATTR usual_attr(void);

/* An end's EVDs, with no EP yet. */
struct end make_evds(void);
DAT_RETURN create_ep(struct end *end, DAT_EP_ATTR *attr);
struct end make_end_with(DAT_EP_ATTR attr);
struct end make_end(void);

/* With a null SRQ the EP has its own receives. */
struct end make_end_on(DAT_SRQ_HANDLE srq);

/* Gives a provider-made EP the adapter's PZ and new EVDs. */
struct end adopt_ep(DAT_EP_HANDLE ep);
void free_end(const struct end *end);
DAT_EP_PARAM query_ep(const struct end *end);
DAT_EP_STATE state_of(const struct end *end);
void expect_state(const struct end *end, DAT_EP_STATE state);

struct listener make_listener(void);
struct listener listen_on(DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags);
struct listener reserve(DAT_EP_HANDLE ep);
DAT_RETURN connect_with(const struct end *end, DAT_CONN_QUAL qual, DAT_TIMEOUT timeout,
			DAT_COUNT size, void *data);
void start_connect_to(const struct end *end, union address *address, DAT_CONN_QUAL qual);
void start_connect(const struct end *end, DAT_CONN_QUAL qual);
DAT_CR_HANDLE next_request(const struct listener *listener);
DAT_CR_HANDLE request_from(const struct end *end, const struct listener *listener);
DAT_CR_PARAM query_cr(DAT_CR_HANDLE cr);
DAT_CONNECTION_EVENT_DATA expect_connection(const struct end *end, DAT_EVENT_NUMBER number);
void expect_established(const struct pair *pair);
void accept_request(const struct pair *pair, DAT_CR_HANDLE cr);
void connect_pair(const struct pair *pair);
struct pair pair_of(struct end active, struct end passive);
struct pair make_pair(void);
struct pair connected_pair(void);
struct pair connected_pair_with(DAT_EP_ATTR attr);

/* The event must come, and leave the EP disconnected. */
void expect_end(const struct end *end, DAT_EVENT_NUMBER number);

/* For the far end of a fault, which may see the connection break or merely close. */
void expect_any_end(const struct end *end);
void disconnect_pair(const struct pair *pair);

/* Memory and transfers: fixture/transfer.c */

uint8_t *map_memory(size_t size);

/* A peer that is started afterwards shares this memory. */
void *map_shared_memory(size_t size);
struct buffer register_memory(uint8_t *bytes, size_t size, DAT_PZ_HANDLE pz,
			      DAT_MEM_PRIV_FLAGS rights);

/* A buffer has every right, and holds zeros or a pattern. No byte of a pattern is zero. */
struct buffer make_buffer(size_t size);
struct buffer patterned_buffer(size_t size, int seed);
void fill_pattern(uint8_t *bytes, size_t size, int seed);
void expect_pattern(const uint8_t *bytes, size_t size, int seed);
void expect_zeros(const uint8_t *bytes, size_t size);

DAT_LMR_TRIPLET all_of(const struct buffer *buffer);
DAT_RMR_TRIPLET remote_part(const struct buffer *buffer, size_t offset, size_t length);
DAT_RMR_TRIPLET remote_all(const struct buffer *buffer);

DAT_RETURN post_recv(const struct end *end, DAT_LMR_TRIPLET local, uint64_t id);
DAT_RETURN post_send(const struct end *end, DAT_LMR_TRIPLET local, uint64_t id);
DAT_RETURN post_write(const struct end *end, DAT_LMR_TRIPLET local, DAT_RMR_TRIPLET remote,
		      uint64_t id);
DAT_RETURN post_read(const struct end *end, DAT_LMR_TRIPLET local, DAT_RMR_TRIPLET remote,
		     uint64_t id);
void pass_message(const struct end *from, const struct end *to);

/* Shows that a connection works, with a checked message each way. */
void exchange(const struct pair *pair);

struct backlog {
	int count;
	size_t size;
};

/* Posts sends, numbered from 0, that cannot finish until the peer posts receives. */
struct backlog stall_sends(const struct end *end);

/* Threads and processes: fixture/task.c */

struct waiter {
	pthread_t thread;
	atomic_int thread_id;
	atomic_bool returned;
	DAT_HANDLE on;
	DAT_COUNT threshold;
	bool cancellable;
	DAT_RETURN result;
	DAT_EVENT event;
	DAT_COUNT more;
	DAT_EVD_HANDLE triggered;
};

pthread_t start_thread(void *(*body)(void *), void *argument);
void join_thread(pthread_t thread);

/* These return once the thread is blocked, with no time limit. */
struct waiter *start_evd_waiter(DAT_EVD_HANDLE evd, DAT_COUNT threshold);
struct waiter *start_cancellable_waiter(DAT_EVD_HANDLE evd);
struct waiter *start_cno_waiter(DAT_CNO_HANDLE cno);
void expect_waiting(struct waiter *waiter);
void signal_waiter(struct waiter *waiter);
DAT_RETURN finish_waiter(struct waiter *waiter);

struct peer {
	pid_t pid;
	int channel;
};

/*
 * A process that connects when it is given a qualifier, then runs `then` and calls exit.
 * Without `then` it stays until it is killed. Start it before opening the adapter.
 */
struct peer start_peer(void (*then)(const struct end *end));
struct peer start_peer_with(struct end (*make)(void), void (*then)(const struct end *end));
void invite_peer(const struct peer *peer, const struct listener *listener);
DAT_CR_HANDLE request_from_peer(const struct peer *peer, const struct listener *listener);
struct end accept_peer(const struct peer *peer);
struct end accept_peer_on(const struct peer *peer, struct end end);
void stop_peer(const struct peer *peer);
void resume_peer(const struct peer *peer);
void kill_peer(const struct peer *peer);
void expect_clean_exit(pid_t pid);
void expect_killed(pid_t pid);

/* One object of each kind: fixture/object.c */

struct kind {
	const char *name;
	DAT_HANDLE_TYPE type;
	DAT_UINT64 all_fields;
};

enum {
	KINDS = 12
};

extern const struct kind kinds[KINDS];

DAT_SRQ_HANDLE make_srq(DAT_COUNT depth);
DAT_COMM tcp_comm(void);
DAT_HANDLE make_object(DAT_HANDLE_TYPE type);
DAT_RETURN query_object(DAT_HANDLE_TYPE type, DAT_HANDLE handle, DAT_UINT64 mask, void *out);
DAT_RETURN free_object(DAT_HANDLE_TYPE type, DAT_HANDLE handle);

/* A helper's failure is reported at the line of the case that called it. */
#ifndef IN_FIXTURE
#define accept_peer(...) HERE(accept_peer(__VA_ARGS__))
#define accept_peer_on(...) HERE(accept_peer_on(__VA_ARGS__))
#define accept_request(...) HERE(accept_request(__VA_ARGS__))
#define adopt_ep(...) HERE(adopt_ep(__VA_ARGS__))
#define close_adapter(...) HERE(close_adapter(__VA_ARGS__))
#define connect_pair(...) HERE(connect_pair(__VA_ARGS__))
#define connected_pair(...) HERE(connected_pair(__VA_ARGS__))
#define connected_pair_with(...) HERE(connected_pair_with(__VA_ARGS__))
#define disconnect_pair(...) HERE(disconnect_pair(__VA_ARGS__))
#define exchange(...) HERE(exchange(__VA_ARGS__))
#define expect_any_end(...) HERE(expect_any_end(__VA_ARGS__))
#define expect_clean_exit(...) HERE(expect_clean_exit(__VA_ARGS__))
#define expect_connection(...) HERE(expect_connection(__VA_ARGS__))
#define expect_done(...) HERE(expect_done(__VA_ARGS__))
#define expect_empty(...) HERE(expect_empty(__VA_ARGS__))
#define expect_end(...) HERE(expect_end(__VA_ARGS__))
#define expect_established(...) HERE(expect_established(__VA_ARGS__))
#define expect_event(...) HERE(expect_event(__VA_ARGS__))
#define expect_failure(...) HERE(expect_failure(__VA_ARGS__))
#define expect_killed(...) HERE(expect_killed(__VA_ARGS__))
#define expect_own_address(...) HERE(expect_own_address(__VA_ARGS__))
#define expect_pattern(...) HERE(expect_pattern(__VA_ARGS__))
#define expect_quiet(...) HERE(expect_quiet(__VA_ARGS__))
#define expect_software(...) HERE(expect_software(__VA_ARGS__))
#define expect_state(...) HERE(expect_state(__VA_ARGS__))
#define expect_status(...) HERE(expect_status(__VA_ARGS__))
#define expect_undelivered(...) HERE(expect_undelivered(__VA_ARGS__))
#define expect_waiting(...) HERE(expect_waiting(__VA_ARGS__))
#define expect_zeros(...) HERE(expect_zeros(__VA_ARGS__))
#define finish_waiter(...) HERE(finish_waiter(__VA_ARGS__))
#define free_end(...) HERE(free_end(__VA_ARGS__))
#define keep_trying(...) HERE(keep_trying(__VA_ARGS__))
#define make_end_with(...) HERE(make_end_with(__VA_ARGS__))
#define make_evd(...) HERE(make_evd(__VA_ARGS__))
#define make_object(...) HERE(make_object(__VA_ARGS__))
#define make_sized_evd(...) HERE(make_sized_evd(__VA_ARGS__))
#define next_completion(...) HERE(next_completion(__VA_ARGS__))
#define next_event(...) HERE(next_event(__VA_ARGS__))
#define next_request(...) HERE(next_request(__VA_ARGS__))
#define pass_message(...) HERE(pass_message(__VA_ARGS__))
#define poll_event(...) HERE(poll_event(__VA_ARGS__))
#define request_from(...) HERE(request_from(__VA_ARGS__))
#define reserve(...) HERE(reserve(__VA_ARGS__))
#define stall_sends(...) HERE(stall_sends(__VA_ARGS__))
#endif

#endif
