/*
 * Usage: scene ADAPTER SCENE
 *
 * Two processes for datinfo --pid to look into, most of them hung. Each prints "server PID" or
 * "client PID" just before its last act. Some take a further step when they get SIGUSR1.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/lib/objects.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"

#define MUST(ok) ((ok) ? (void)0 : exit(report_end() | 1))
#define SECRET "not for datinfo"

enum {
	DEPTH = 8,
	SMALL = 64,
	LARGE = 1 << 20,
	CROWD = 20000,
	STRANGER = 54321, /* a user */
};

static const char *role;
static int channel[2]; /* from the server to the client */
static struct adapter adapter;
static struct objects objects = { .adapter = &adapter };
static struct evds evds;
static DAT_EVD_HANDLE callers;
static DAT_CNO_HANDLE cno;
static DAT_SRQ_HANDLE srq;
static DAT_EP_HANDLE ep;
static struct buffer buffer;
static bool is_datagram;

struct invitation {
	struct sockaddr_in6 address;
	DAT_CONN_QUAL qualifier;
};

/* ---- Steps ---- */

static void announce(void)
{
	say("%s %d", role, (int)getpid());
}

static void await_signal(void)
{
	sigset_t wanted;
	int number;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigwait(&wanted, &number);
}

static DAT_EVENT take(DAT_EVD_HANDLE evd, DAT_COUNT threshold)
{
	DAT_EVENT event;
	DAT_COUNT left;

	MUST(CALL(dat_evd_wait, evd, DAT_TIMEOUT_INFINITE, threshold, &event, &left));
	return event;
}

static void hang_on(DAT_EVD_HANDLE evd, DAT_COUNT threshold)
{
	announce();
	take(evd, threshold);
	say("the %s woke", role);
}

static void *wait_in_thread(void *evd)
{
	take(evd, 1);
	return NULL;
}

static void start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, run, argument));
}

static void make_endpoint(void)
{
	DAT_EP_ATTR attributes = ep_attributes(&adapter, DEPTH, DEPTH, 1);

	if (is_datagram) {
		attributes.service_type = (DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD;
		attributes.max_message_size = SMALL;
	}
	MUST(make_evd(&objects, DEPTH, DAT_EVD_DTO_FLAG, NULL, &evds.request) &&
	     make_evd(&objects, DEPTH, DAT_EVD_DTO_FLAG, cno, &evds.receive) &&
	     make_evd(&objects, DEPTH, DAT_EVD_CONNECTION_FLAG, NULL, &evds.connection) &&
	     make_buffer(&objects, LARGE, DAT_MEM_PRIV_ALL_FLAG, &buffer) &&
	     make_ep(&objects, &evds, srq, &attributes, &ep));
	memcpy(buffer.bytes, SECRET, sizeof(SECRET));
	say("secrets %" PRIu32 " %" PRIu32 " %" PRIuPTR " %" PRIuPTR, buffer.lmr_context,
	    buffer.rmr_context, (uintptr_t)buffer.bytes, (uintptr_t)ep);
}

static void invite(void)
{
	struct invitation invitation = { 0 };
	const DAT_SOCK_ADDR *address = adapter.limits.ia_address_ptr;

	make_endpoint();
	MUST(make_evd(&objects, DEPTH, DAT_EVD_CR_FLAG, NULL, &callers) &&
	     make_listeners(&objects, callers, 1, true, &invitation.qualifier));
	memcpy(&invitation.address, address,
	       address->sa_family == AF_INET ? sizeof(*address) : sizeof(invitation.address));
	MUST(write(channel[1], &invitation, sizeof(invitation)) == sizeof(invitation));
}

static void call(void)
{
	struct invitation invitation;

	make_endpoint();
	MUST(read(channel[0], &invitation, sizeof(invitation)) == sizeof(invitation) &&
	     CALL(dat_ep_connect, ep, (DAT_SOCK_ADDR *)&invitation.address, invitation.qualifier,
		  DAT_TIMEOUT_INFINITE, sizeof(SECRET), SECRET, DAT_QOS_BEST_EFFORT,
		  DAT_CONNECT_DEFAULT_FLAG));
}

static void accept_request(DAT_EVENT request)
{
	MUST(CALL(dat_cr_accept, request.event_data.cr_arrival_event_data.cr_handle, ep, 0, NULL));
}

static void join(void)
{
	if (!strcmp(role, "server")) {
		invite();
		accept_request(take(callers, 1));
	} else {
		call();
	}
	MUST(take(evds.connection, 1).event_number == DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void post_receive(void)
{
	DAT_LMR_TRIPLET segment = buffer_segment(&buffer, 0, LARGE);

	MUST(CALL(dat_ep_post_recv, ep, 1, &segment, cookie_of(0), DAT_COMPLETION_DEFAULT_FLAG));
}

static void post_send(size_t size)
{
	DAT_LMR_TRIPLET segment = buffer_segment(&buffer, 0, size);

	MUST(CALL(dat_ep_post_send, ep, 1, &segment, cookie_of(0), DAT_COMPLETION_DEFAULT_FLAG));
}

/* ---- Parts ---- */

static void rest(void)
{
	announce();
	await_signal();
}

static void forget_to_receive(void)
{
	join();
	hang_on(evds.receive, 1);
}

static void leave_srq_empty(void)
{
	MUST(make_srq(&objects, DEPTH, &srq));
	forget_to_receive();
}

static void send_small(void)
{
	join();
	post_send(SMALL);
	hang_on(evds.request, 1);
}

static void send_large(void)
{
	join();
	post_send(LARGE);
	hang_on(evds.request, 1);
}

static void forget_to_accept(void)
{
	invite();
	hang_on(evds.connection, 1);
}

static void connect_only(void)
{
	call();
	hang_on(evds.connection, 1);
}

static void look_up_only(void)
{
	is_datagram = true;
	connect_only();
}

static void accept_late(void)
{
	invite();
	DAT_EVENT request = take(callers, 1);

	rest();
	accept_request(request);
	say("stepped");
	take(evds.connection, 1);
}

static void wait_elsewhere(void)
{
	join();
	post_receive();
	hang_on(evds.connection, 1);
}

static void wait_twice_for_one_send(void)
{
	join();
	post_send(SMALL);
	take(evds.request, 1);
	hang_on(evds.request, 1);
}

static void wait_for_too_many(void)
{
	join();
	post_receive();
	hang_on(evds.receive, 2);
}

static void reap_late(void)
{
	DAT_EVENT event;
	int count = 0;

	join();
	post_send(SMALL);
	rest();
	while (dat_evd_dequeue(evds.request, &event) == DAT_SUCCESS)
		count += event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS;
	say("reaped %d", count);
}

static void wait_on_cno_twice(void)
{
	DAT_EVD_HANDLE evd;

	MUST(make_cno(&objects, &cno));
	join();
	post_receive();
	MUST(CALL(dat_cno_wait, cno, DAT_TIMEOUT_INFINITE, &evd));
	announce();
	MUST(CALL(dat_cno_wait, cno, DAT_TIMEOUT_INFINITE, &evd));
}

static void poll_in_vain(void)
{
	DAT_EVENT event;

	join();
	post_send(SMALL);
	announce();
	while (dat_evd_dequeue(evds.receive, &event) != DAT_SUCCESS)
		usleep(1000);
}

/* Its send's completion lies unread, as a healthy program's may. */
static void idle(void)
{
	join();
	post_receive();
	post_receive();
	post_send(SMALL);
	take(evds.receive, 1);
	start_thread(wait_in_thread, adapter.async_evd);
	hang_on(evds.receive, 1);
}

/* Another thread waits for the completions of sends that have yet to be posted. */
static void idle_with_reaper(void)
{
	join();
	post_receive();
	post_receive();
	post_send(SMALL);
	take(evds.request, 1);
	take(evds.receive, 1);
	start_thread(wait_in_thread, evds.request);
	hang_on(evds.receive, 1);
}

/* It reads neither the ending nor the flushed receive. */
static void await_next_caller(void)
{
	join();
	post_receive();
	hang_on(callers, 1);
}

static void leave_flush_unread(void)
{
	join();
	post_receive();
	MUST(CALL(dat_ep_disconnect, ep, DAT_CLOSE_ABRUPT_FLAG));
	take(evds.connection, 1);
	hang_on(evds.connection, 1);
}

static void take_name_like_ours(void)
{
	MUST(!prctl(PR_SET_NAME, "dapl-job"));
	join();
	post_send(SMALL);
	start_thread(wait_in_thread, evds.receive);
	rest();
}

static void *rest_in_thread(void *unused)
{
	rest();
	return unused;
}

/* The thread inherits the control thread's name. */
static void start_worker(DAT_PVOID data, DAT_EVD_HANDLE evd)
{
	(void)evd;
	start_thread(rest_in_thread, data);
}

static void have_agent_start_worker(void)
{
	MUST(CALL(dat_cno_create, adapter.ia, (DAT_OS_WAIT_PROXY_AGENT){ NULL, start_worker },
		  &cno));
	join();
	post_receive();
	take(evds.request, 1);
}

/* The send often has to wait a moment for its receive. */
static void trade(void)
{
	join();
	announce();
	for (;;) {
		post_send(SMALL);
		usleep(1000);
		post_receive();
		take(evds.receive, 1);
		take(evds.request, 1);
	}
}

static void join_and_rest(void)
{
	join();
	rest();
}

static void write_late(void)
{
	join_and_rest();
	DAT_LMR_TRIPLET segment = buffer_segment(&buffer, 0, SMALL);

	MUST(CALL(dat_ep_post_rdma_write, ep, 1, &segment, cookie_of(0),
		  &(DAT_RMR_TRIPLET){ .segment_length = SMALL }, DAT_COMPLETION_DEFAULT_FLAG));
	say("stepped");
	take(evds.request, 1);
}

static void never_return(DAT_PVOID data, DAT_EVD_HANDLE evd)
{
	(void)data, (void)evd;
	announce();
	for (;;)
		pause();
}

static void lose_control_thread(void)
{
	MUST(CALL(dat_cno_create, adapter.ia, (DAT_OS_WAIT_PROXY_AGENT){ NULL, never_return },
		  &cno));
	join();
	post_receive();
}

/* A close waits for the agent. */
static void close_without_control_thread(void)
{
	lose_control_thread();
	await_signal();
	say("stepped");
	dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG);
}

static void open_and_close(void)
{
	announce();
	for (;;) {
		DAT_EVD_HANDLE errors = DAT_HANDLE_NULL;

		MUST(CALL(dat_ia_close, adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
		usleep(2000);
		MUST(CALL(dat_ia_open, (DAT_NAME_PTR)adapter.name, DEPTH, &errors, &adapter.ia));
		usleep(2000);
	}
}

static void use_up_descriptors(void)
{
	const struct rlimit few = { 64, 64 };

	MUST(!setrlimit(RLIMIT_NOFILE, &few));
	while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0)
		continue;
	rest();
}

static void change_user(void)
{
	MUST(!setgid(STRANGER) && !setuid(STRANGER));
	rest();
}

static void close_adapter(void)
{
	MUST(adapter_close(&adapter, DAT_CLOSE_ABRUPT_FLAG));
	rest();
}

/* The child has the parent's memory, but none of its adapters. */
static void open_again_and_fork(void)
{
	static struct adapter second;

	MUST(adapter_open(&second, adapter.name) && adapter_open(&second, "tcp-lo"));
	if (!fork())
		role = "child";
	rest();
}

static void make_crowd(struct objects *crowd)
{
	DAT_EP_ATTR attributes = ep_attributes(&adapter, 1, 1, 1);
	DAT_EP_HANDLE one;
	int count = 1;

	join();
	for (; count < CROWD && count < adapter.limits.max_eps; count++)
		MUST(make_ep(crowd, &evds, NULL, &attributes, &one));
	say("made %d", count);
	rest();
}

static void close_on_crowd(void)
{
	make_crowd(&objects);
	MUST(CALL(dat_ia_close, adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
	say("closed");
}

static void free_crowd(void)
{
	struct objects crowd = { .adapter = &adapter };

	make_crowd(&crowd);
	MUST(objects_free(&crowd));
	post_receive();
	take(evds.receive, 1);
	say("freed and served");
}

static const struct scene {
	const char *name;
	void (*server)(void);
	void (*client)(void);
} scenes[] = {
	{ "send", forget_to_receive, send_small },
	{ "large", forget_to_receive, send_large },
	{ "srq", leave_srq_empty, send_small },
	{ "request", forget_to_accept, connect_only },
	{ "lookup", forget_to_accept, look_up_only },
	{ "accept", accept_late, connect_only },
	{ "unread", wait_elsewhere, wait_twice_for_one_send },
	{ "threshold", wait_for_too_many, reap_late },
	{ "cno", wait_on_cno_twice, poll_in_vain },
	{ "idle", idle, idle_with_reaper },
	{ "served", await_next_caller, leave_flush_unread },
	{ "names", take_name_like_ours, have_agent_start_worker },
	{ "busy", trade, trade },
	{ "write", join_and_rest, write_late },
	{ "agent", lose_control_thread, send_small },
	{ "closing", close_without_control_thread, send_small },
	{ "reopen", open_and_close, rest },
	{ "descriptors", use_up_descriptors, rest },
	{ "user", change_user, rest },
	{ "fork", open_again_and_fork, close_adapter },
	{ "crowd", free_crowd, send_small },
	{ "abandon", close_on_crowd, send_small },
};

static void play(const struct scene *scene, const char *name)
{
	sigset_t held;

	sigemptyset(&held);
	sigaddset(&held, SIGUSR1);
	MUST(!sigprocmask(SIG_BLOCK, &held, NULL) && !pipe(channel));
	signal(SIGTERM, SIG_DFL);
	bool is_server = fork() != 0;

	role = is_server ? "server" : "client";
	MUST(adapter_open(&adapter, name));
	(is_server ? scene->server : scene->client)();
	for (;;)
		pause();
}

int main(int argc, const char **argv)
{
	report_begin("scene");
	for (size_t i = 0; argc == 3 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[2], scenes[i].name))
			play(&scenes[i], argv[1]);
	fail_usage("usage: scene ADAPTER SCENE");
	return report_end();
}
