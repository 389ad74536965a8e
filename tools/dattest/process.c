/* The library as a guest in a process that forks, exits, or loses its peer. */
#define TOPIC "process"
#include "fixture.h"

#include <fcntl.h>
#include <signal.h>

CASE(child_exit_leaves_the_parent_connected)
{
	struct pair pair = connected_pair();
	struct pair later = { make_end(), make_end(), pair.listener };
	pid_t child = fork();

	if (child == 0)
		exit(EXIT_SUCCESS);
	ck_assert_int_gt(child, 0);
	expect_clean_exit(child);
	exchange(&pair);
	connect_pair(&later);
}

CASE(living_child_does_not_hold_a_connection_open)
{
	struct pair pair = connected_pair();
	struct peer child = { .pid = fork() };

	if (child.pid == 0) {
		pause();
		_exit(EXIT_SUCCESS);
	}
	ck_assert_int_gt(child.pid, 0);
	OK(dat_ep_free(pair.active.ep));
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
	kill_peer(&child);
}

static int count_inheritable(void)
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) == 0;
	return count;
}

BARE_CASE(descriptors_close_on_exec)
{
	int before = count_inheritable();

	open_adapter();

	struct pair pair = connected_pair();

	OK(dat_evd_modify_cno(pair.active.recv, make_cno()));
	exchange(&pair);
	ck_assert_int_eq(count_inheritable(), before);
}

static void send_last_words(const struct end *end)
{
	struct buffer source = patterned_buffer(PAGE, 1);

	OK(post_send(end, all_of(&source), 1));
	expect_done(end->request, 1, PAGE);
}

BARE_CASE(exit_with_the_ia_open_delivers_what_completed)
{
	struct peer peer = start_peer(send_last_words);

	open_adapter();

	struct listener listener = make_listener();
	struct buffer target = make_buffer(PAGE);
	struct end end = make_end();

	OK(post_recv(&end, all_of(&target), 1));
	OK(dat_cr_accept(request_from_peer(&peer, &listener), end.ep, 0, NULL));
	expect_clean_exit(peer.pid);
	expect_connection(&end, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_done(end.recv, 1, PAGE);
	expect_pattern(target.bytes, PAGE, 1);
	expect_any_end(&end);
}

/* SIGPIPE keeps its default action here, so raising it would end the case. */
BARE_CASE(dead_peer_ends_the_connection)
{
	struct peer peer = start_peer(NULL);

	signal(SIGPIPE, SIG_DFL);
	open_adapter();

	struct end end = accept_peer(&peer);
	struct buffer buffer = make_buffer(MIB / 4);

	OK(post_recv(&end, all_of(&buffer), 9));
	kill_peer(&peer);
	for (int i = 0; i < 8; i++)
		OK(post_send(&end, all_of(&buffer), i));
	expect_any_end(&end);
	for (int i = 0; i < 8; i++)
		expect_undelivered(end.request, i);
	expect_status(end.recv, 9, DAT_DTO_ERR_FLUSHED);
	expect_quiet(end.connect);
}

BARE_CASE(abrupt_disconnect_needs_no_answer)
{
	struct peer peer = start_peer(NULL);

	open_adapter();

	struct end end = accept_peer(&peer);

	stop_peer(&peer);
	OK(dat_ep_disconnect(end.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&end, DAT_CONNECTION_EVENT_DISCONNECTED);
	OK(dat_ep_free(end.ep));
	kill_peer(&peer);
}

struct usage {
	int descriptors, threads;
};

static struct usage usage_after_a_session(DAT_CONN_QUAL qual)
{
	open_adapter();

	struct pair pair = { make_end(),
			     make_end(),
			     { .evd = make_evd(DAT_EVD_CR_FLAG), .qual = qual } };

	OK(dat_psp_create(adapter.ia, qual, pair.listener.evd, DAT_PSP_CONSUMER_FLAG,
			  &pair.listener.sp));
	OK(dat_evd_modify_cno(pair.active.recv, make_cno()));
	connect_pair(&pair);
	exchange(&pair);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);

	/* A thread stays listed for a moment after it has been joined. */
	pause_briefly();
	return (struct usage){ usage_descriptors(), usage_threads() };
}

/* The first session may leave caches behind, such as librdmacm's open devices. */
CASE(sessions_leak_no_descriptor_or_thread)
{
	DAT_CONN_QUAL quals[4];

	for (int i = 0; i < COUNT_OF(quals); i++)
		quals[i] = free_qualifier();
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);

	struct usage first = usage_after_a_session(quals[0]), last = first;

	for (int i = 1; i < COUNT_OF(quals); i++)
		last = usage_after_a_session(quals[i]);
	ck_assert_int_le(last.descriptors, first.descriptors);
	ck_assert_int_le(last.threads, first.threads);
}
