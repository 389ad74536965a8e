/* Children, and the end of a process, in the midst of traffic. */
#define TOPIC "fork"
#include "test/system/host/traffic.h"

#include <fcntl.h>

enum {
	CHILDREN = 10,
	FILES = 64
};

static struct traffic *traffic;

static void in_child(bool (*body)(void))
{
	pid_t child = fork();

	if (!child)
		_exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
	EXPECT(child > 0);
	expect_clean_exit(child);
}

static bool call_exit(void)
{
	exit(EXIT_SUCCESS);
}

static bool call_exec(void)
{
	execlp("true", "true", NULL);
	return false;
}

static bool is_stale(DAT_RETURN status)
{
	return DAT_GET_TYPE(status) == DAT_INVALID_HANDLE;
}

/* As a program's exit handler would. */
static bool use_inherited_handles(void)
{
	const struct flow *flow = &traffic->flows[0];
	DAT_EVENT event;

	return is_stale(post_send(&flow->pair.active, all_of(&flow->source), 0)) &&
	       is_stale(dat_evd_dequeue(flow->pair.passive.recv, &event)) &&
	       is_stale(dat_ep_disconnect(flow->pair.active.ep, DAT_CLOSE_ABRUPT_FLAG)) &&
	       is_stale(dat_psp_free(flow->pair.listener.sp)) &&
	       is_stale(dat_lmr_free(flow->target.lmr)) &&
	       is_stale(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
}

/* The child of system() shares our memory, and runs no fork handlers. */
static bool call_system(void)
{
	return system("true") == 0;
}

static const struct {
	const char *name;
	bool (*body)(void);
	bool forks_itself;
} children[] = {
	{ "exit", call_exit, false },
	{ "exec", call_exec, false },
	{ "inherited_handles", use_inherited_handles, false },
	{ "system", call_system, true },
};

TABLE_CASE(traffic_outlasts_a_child, children)
{
	traffic = start_traffic();
	for (int i = 0; i < CHILDREN; i++) {
		if (children[row].forks_itself)
			EXPECT(children[row].body());
		else
			in_child(children[row].body);
		expect_traffic(traffic);
	}
	stop_traffic(traffic);
	connect_pair(&(struct pair){ make_end(), make_end(), traffic->flows[0].pair.listener });
}

/* ---- A child with an adapter of its own ---- */

static atomic_bool stops;

static bool open_and_close(void)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	return !open_ia(&async, &ia) && !dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
}

static void *keep_opening(void *unused)
{
	while (!stops)
		EXPECT(open_and_close());
	return unused;
}

static bool have_a_session(void)
{
	open_adapter();
	struct flow flow = make_flow(false);

	connect_pair(&flow.pair);
	make_round(&flow);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	return true;
}

CASE(child_opens_its_own_adapter)
{
	traffic = start_traffic();
	for (int i = 0; i < 3; i++)
		in_child(have_a_session);
	stop_traffic(traffic);
}

CASE(child_opens_whatever_another_thread_was_doing)
{
	if (!is_transport("TCP"))
		skip_case("rdma-core's own locks do not survive a fork");
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	pthread_t opener = start_thread(keep_opening, NULL);

	for (int i = 0; i < 10 * CHILDREN; i++)
		in_child(open_and_close);
	stops = true;
	join_thread(opener);
}

/* ---- A child that lingers ---- */

static int lifeline[2];

/* The child lives until the case ends, and so closes the lifeline. */
static pid_t leave_a_child(void)
{
	pid_t child = fork();
	char byte;

	if (!child) {
		close(lifeline[1]);
		_exit((int)read(lifeline[0], &byte, 1));
	}
	return child;
}

static void listen_again(DAT_CONN_QUAL qual)
{
	struct pair pair = { make_end(),
			     make_end(),
			     { .evd = make_evd(DAT_EVD_CR_FLAG), .qual = qual } };
	DAT_RETURN listened;

	/* The kernel may free a dead process's port a little after it has been reaped. */
	for (uint64_t started = now();
	     DAT_GET_TYPE(listened = dat_psp_create(adapter.ia, qual, pair.listener.evd,
						    DAT_PSP_CONSUMER_FLAG, &pair.listener.sp)) ==
	     DAT_CONN_QUAL_IN_USE;)
		keep_trying(started, "the port to come free");
	OK(listened);
	connect_pair(&pair);
}

CASE(child_does_not_hold_a_freed_port)
{
	struct listener listener = make_listener();
	struct end caller = make_end();

	EXPECT(!pipe2(lifeline, O_CLOEXEC) && leave_a_child() > 0);
	OK(dat_psp_free(listener.sp));
	start_connect(&caller, listener.qual);
	expect_end(&caller, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	listen_again(listener.qual);
}

static int report[2];

static void listen_and_leave_a_child(const struct end *end)
{
	struct listener listener = make_listener();

	(void)end;
	EXPECT(leave_a_child() > 0);
	EXPECT(write(report[1], &listener.qual, sizeof(listener.qual)) == sizeof(listener.qual));
	for (;;)
		pause();
}

BARE_CASE(orphan_holds_no_connection_and_no_port)
{
	DAT_CONN_QUAL qual;

	EXPECT(!pipe2(lifeline, O_CLOEXEC) && !pipe2(report, O_CLOEXEC));
	struct peer peer = start_peer(listen_and_leave_a_child);

	open_adapter();
	struct end end = accept_peer(&peer);

	EXPECT(read(report[0], &qual, sizeof(qual)) == sizeof(qual));
	kill_peer(&peer);
	expect_any_end(&end);
	listen_again(qual);
}

static int files[FILES];

static bool has_the_files(void)
{
	for (int i = 0; i < FILES; i++)
		if (fcntl(files[i], F_GETFD) < 0)
			return false;
	return true;
}

/* The program's files reuse the numbers of every kind of descriptor that the library has closed. */
CASE(child_keeps_the_programs_descriptors)
{
	struct pair pair = connected_pair();
	struct end refused = make_end(), rejected = make_end();
	DAT_PSP_HANDLE second;

	FAILS(dat_psp_create(adapter.ia, pair.listener.qual, pair.listener.evd,
			     DAT_PSP_CONSUMER_FLAG, &second),
	      DAT_CONN_QUAL_IN_USE);
	OK(dat_cr_reject(request_from(&rejected, &pair.listener), 0, NULL));
	start_connect(&refused, free_qualifier());
	expect_end(&refused, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	for (int i = 0; i < FILES; i++)
		files[i] = open("/dev/null", O_RDONLY);
	in_child(has_the_files);
}

/* ---- An exit that waits for no thread ---- */

static void exit_during_traffic(const struct end *end)
{
	(void)end;
	start_evd_waiter(make_evd(DAT_EVD_DTO_FLAG), 1);
	start_traffic();
}

BARE_CASE(exit_during_traffic_is_clean)
{
	struct peer peers[3];

	for (int i = 0; i < COUNT_OF(peers); i++)
		peers[i] = start_peer(exit_during_traffic);
	open_adapter();
	for (int i = 0; i < COUNT_OF(peers); i++) {
		struct end end = accept_peer(&peers[i]);

		expect_clean_exit(peers[i].pid);
		expect_any_end(&end);
	}
}
