#include "test/dtest/session.h"

#include "test/dtest/side_channel.h"
#include "tools/lib/directory.h"
#include "tools/lib/held.h"
#include "tools/lib/paths.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/self.h"
#include "tools/lib/stall.h"
#include "tools/lib/timing.h"
#include "tools/lib/unused.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

static const double RETRY_INTERVAL = 0.1;

struct session session = { .listeners = 1, .backlog = 16, .channel = -1 };
struct session_options session_options;

static void become_server(void)
{
	session_options.host = NULL;
	session.port_given = (union address){ .port = { 0 } };
}

const struct option_spec session_option_table[] = {
	{ 's', "server", NULL, "be the server (the default)", .then = become_server },
	{ 'h', "host", "HOST", "be the client of the server on HOST",
	  .text = &session_options.host },
	{ 'P', "adapter", "NAME", "the adapter (ofa-v2-ib0, or the first RDMA adapter that works)",
	  .text = &session_options.adapter },
	{ 'v', "verbose", NULL, "say more", .flag = &report_verbose },
	{ 0 },
};

const char *session_role(void)
{
	return session.server ? "server" : "client";
}

const char *session_peer_role(void)
{
	return session.server ? "client" : "server";
}

static bool names_a_server(void)
{
	return session_options.host || address_is_port(&session.port_given);
}

bool session_only_serves(void)
{
	return !common_options.self && !names_a_server();
}

bool session_parse_options(int argc, const char **argv, const struct option_spec *const tables[])
{
	if (!options_parse(argc, argv, "[-s | -h HOST | --self] [OPTION...]", tables, NULL))
		return false;
	if (common_options.self && names_a_server())
		return fail_usage("--self runs its own server, so it cannot go with %s",
				  session_options.host ? "-h" : "-q and -l");
	return !common_options.self || unused_refuse("server", "with --self, which runs both ends");
}

const char *session_address_family(void)
{
	return session.adapter.address.sin_family == AF_INET ? "AF_INET" : "AF_INET6";
}

const char *session_address_words(void)
{
	static char words[128];
	const union address own = address_of(&session.adapter);
	char gid[INET6_ADDRSTRLEN];

	if (address_is_port(&own))
		snprintf(words, sizeof(words), "%s flowinfo(QPN)=0x%x, port(LID)=0x%x",
			 inet_ntop(AF_INET6, &own.port.sin6_addr, gid, sizeof(gid)),
			 ntohl(own.port.sin6_flowinfo), ntohs(own.port.sin6_port));
	else
		snprintf(words, sizeof(words), "%s port %ju", address_text(&own),
			 (uintmax_t)session.qualifier);
	return words;
}

static bool has_side_channel(void)
{
	return common_options.self || session.side_channel != SIDE_CHANNEL_NONE;
}

bool session_listen(DAT_CONN_QUAL *qualifier)
{
	return make_evd(&session.objects, session.backlog, DAT_EVD_CR_FLAG, NULL,
			&session.requests) &&
	       make_listeners(&session.objects, session.requests, session.listeners,
			      common_options.self && !options_given("port"), qualifier);
}

/* Several ucm servers on a host may share a qualifier, but only the first gets its TCP port. */
static void open_directory(void)
{
	char cause[sizeof(report_failure()->message)] = "";

	report_capture(cause, sizeof(cause));
	directory_open(&session.objects, session.qualifier);
	report_capture(NULL, 0);
	if (cause[0])
		say("Note: a client must use -q and -l, not -h: %s", cause);
}

static bool start_server(void)
{
	if (!adapter_open(&session.adapter, session_options.adapter))
		return false;
	self_hush();
	report_step("setting up");
	if (!session.prepare() || !session_listen(&session.qualifier))
		return false;
	if (has_side_channel())
		return side_channel_meet_client();
	open_directory();
	session.announce();
	return true;
}

static bool resolve_host(void)
{
	report_step("reaching the server");
	if (common_options.self)
		return true;
	report_peer(session_options.host);
	return address_resolve(session_options.host, &session.peer.ipv4);
}

static bool find_server_directly(void)
{
	if (!adapter_open(&session.adapter, session_options.adapter))
		return false;

	const union address own = address_of(&session.adapter);

	if (session_options.host &&
	    !(address_is_port(&own) && address_is_port(&session.port_given))) {
		unused_note("qpn lid", "beside -h unless the adapter speaks ucm");
		return resolve_host() &&
		       directory_ask(&session.adapter, session.qualifier, &session.peer);
	}
	if (session_options.host)
		unused_note("host", "beside -q and -l on ucm");
	session.peer = session.port_given;
	report_step("reaching the server");
	report_peer(address_text(&session.peer));
	return true;
}

static bool meet_server(void)
{
	char suggestion[DAT_NAME_MAX_LENGTH];
	/* Open a named adapter first, so that a failure does not use up the server's one client. */
	bool open_first = !common_options.self && session_options.adapter;

	if ((open_first && !adapter_open(&session.adapter, session_options.adapter)) ||
	    !resolve_host() || !side_channel_meet_server(suggestion))
		return false;

	bool is_open = open_first ||
		       (common_options.self ? adapter_open(&session.adapter, suggestion)
					    : adapter_open_like(&session.adapter, suggestion));

	/* We answer even with no adapter, so that the server can be told of the failure. */
	report_step("reaching the server");
	return side_channel_answer_server() && is_open;
}

static bool start_client(void)
{
	const uint64_t own_delay = session.accept_delay;

	if (!(has_side_channel() ? meet_server() : find_server_directly()) ||
	    !address_suits(&session.adapter, &session.peer))
		return false;
	if (session.accept_delay != own_delay)
		unused_note("delay", "at the client: the server's applies");
	report_step("setting up");
	return session.prepare();
}

/* As in OFA DAPL's tools, the last option that names a role decides. */
static void note_overridden_role(void)
{
	if (!session.server)
		unused_note("server", "before the server's address, so this is the client");
	else if (options_given("server"))
		unused_note("host qpn lid", "as -s makes this the server");
}

/* A server that listens late is no error, though the library logs each refusal. */
static bool run_test(void)
{
	if (!session.server && !session.never_retries && !session.peer_is_ours)
		held_begin(HELD_STDERR); /* until session_should_retry() says no */

	bool ok = session.test();

	held_end(NULL, NULL);
	return ok;
}

bool session_run(void)
{
	session.server = !names_a_server();
	note_overridden_role();
	session.objects.adapter = session.attempt.adapter = &session.adapter;
	options_record(session_option_table);
	results_identify("role", session_role());
	timing_enable();
	if (common_options.self && !self_fork(&session.server, &session.channel))
		return false;

	bool ok = (session.server ? start_server() : start_client()) && report_may_go_on();

	if (ok && has_side_channel())
		report_started();
	side_channel_part(ok && run_test());
	objects_free(&session.attempt);
	objects_free(&session.objects);
	adapter_close(&session.adapter,
		      report_failure() ? DAT_CLOSE_ABRUPT_FLAG : session_options.close);
	free(session.eps);

	bool passed = self_join();

	paths_say();
	return passed;
}

struct waiter session_waiter(enum wait_mode mode)
{
	return (struct waiter){ .mode = mode, .peer_is_gone = side_channel_peer_is_gone };
}

DAT_EVENT_NUMBER session_accepted_event(void)
{
	return session.datagrams ? (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED
				 : DAT_CONNECTION_EVENT_ESTABLISHED;
}

DAT_EVENT_NUMBER session_rejected_event(void)
{
	return session.datagrams ? (DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_REJECT_EVENT
				 : DAT_CONNECTION_EVENT_PEER_REJECTED;
}

bool session_connect(DAT_EP_HANDLE ep, size_t listener, const void *data, size_t size)
{
	if (session.first_connect == 0)
		session.first_connect = clock_now();
	stall_note_call(&session.peer, session.qualifier + listener);
	/* No timeout here: the wait for the outcome has one, and sees other connects progress. */
	return CALL(dat_ep_connect, ep, &session.peer.any, session.qualifier + listener,
		    DAT_TIMEOUT_INFINITE, (DAT_COUNT)size, (void *)data, DAT_QOS_BEST_EFFORT,
		    DAT_CONNECT_DEFAULT_FLAG);
}

/*
 * OFA DAPL's servers start to listen late. On iWARP the refusal may show as BROKEN, and on ucm as
 * a UD reject.
 */
bool session_should_retry(DAT_EVENT_NUMBER outcome)
{
	bool refused = outcome == DAT_CONNECTION_EVENT_NON_PEER_REJECTED ||
		       outcome == DAT_CONNECTION_EVENT_BROKEN ||
		       (int)outcome == DAT_IB_UD_CONNECTION_REJECT_EVENT;

	if (refused && !session.peer_is_ours &&
	    clock_now() - session.first_connect < common_options.timeout &&
	    wait_seconds(RETRY_INTERVAL))
		return true;
	held_end(outcome == session_accepted_event() ? held_is_no_failed_connect : NULL, NULL);
	return false;
}

bool session_next_request(const struct waiter *waiter, DAT_CR_HANDLE *request, DAT_CR_PARAM *about)
{
	DAT_EVENT event = session.early_request;

	session.early_request = (DAT_EVENT){ 0 };
	if (!event.event_number &&
	    !wait_event(waiter, session.requests, "a connection request", &event))
		return false;
	if (((int)event.event_number == DAT_IB_UD_CONNECTION_REQUEST_EVENT) != session.datagrams) {
		report_started();
		dat_cr_reject(event.event_data.cr_arrival_event_data.cr_handle, 0, NULL);
		return fail("the two ends have different options: only %s uses UD endpoints",
			    session.datagrams ? "this one" : "the peer");
	}
	if (session.first_connect == 0)
		session.first_connect = clock_now();
	*request = event.event_data.cr_arrival_event_data.cr_handle;
	return CALL(dat_cr_query, *request, DAT_CR_FIELD_ALL, about);
}

bool session_make_eps(const struct evds *evds, DAT_SRQ_HANDLE srq, DAT_EP_ATTR *attributes,
		      size_t count)
{
	if (!adapter_has_endpoints(&session.adapter, count))
		return false;
	session.eps = calloc(count, sizeof(*session.eps));
	if (!session.eps)
		return fail("out of memory");
	for (size_t i = 0; i < count; i++)
		if (!report_may_go_on() ||
		    !make_ep(&session.objects, evds, srq, attributes, &session.eps[i]) ||
		    !CALL(dat_set_consumer_context, session.eps[i], cookie_of(i)))
			return false;
	return true;
}

bool session_ep_number(DAT_EP_HANDLE ep, size_t *number)
{
	DAT_CONTEXT context;

	if (!CALL(dat_get_consumer_context, ep, &context))
		return false;
	*number = context.as_64;
	return true;
}
