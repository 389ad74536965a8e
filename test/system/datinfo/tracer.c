/*
 * Usage: tracer CHILDREN CONNECTIONS ADAPTER...
 *
 * Many writers for one trace. It connects each adapter to itself and forks with all of them open.
 * Each child does the same on the last adapter. Every adapter is then closed abruptly.
 */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/lib/objects.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/wait.h"

enum {
	MAX_ADAPTERS = 4,
	MAX_COUNT = 1000,
	QUEUE_LENGTH = 8
};

struct site {
	struct adapter adapter;
	struct objects objects;
	struct evds evds;
	DAT_CONN_QUAL port;
};

static bool connect_once(struct site *site)
{
	static const struct waiter waiter;
	static char secret[] = "not for the trace";
	DAT_EP_ATTR attributes = ep_attributes(&site->adapter, 1, 1, 1);
	DAT_EVD_HANDLE evd = site->evds.connection;
	DAT_EP_HANDLE client, server;
	DAT_EVENT event;

	return make_ep(&site->objects, &site->evds, NULL, &attributes, &client) &&
	       make_ep(&site->objects, &site->evds, NULL, &attributes, &server) &&
	       CALL(dat_ep_connect, client, site->adapter.limits.ia_address_ptr, site->port,
		    DAT_TIMEOUT_INFINITE, sizeof(secret), secret, DAT_QOS_BEST_EFFORT,
		    DAT_CONNECT_DEFAULT_FLAG) &&
	       wait_expected(&waiter, evd, DAT_CONNECTION_REQUEST_EVENT, "a request", &event) &&
	       CALL(dat_cr_accept, event.event_data.cr_arrival_event_data.cr_handle, server, 0,
		    NULL) &&
	       wait_expected(&waiter, evd, DAT_CONNECTION_EVENT_ESTABLISHED, "one end", NULL) &&
	       wait_expected(&waiter, evd, DAT_CONNECTION_EVENT_ESTABLISHED, "the other", NULL);
}

static bool fill(struct site *site, const char *name, uint64_t connections)
{
	struct objects *objects = &site->objects;

	objects->adapter = &site->adapter;
	bool ok = adapter_open(&site->adapter, name) &&
		  make_evd(objects, QUEUE_LENGTH, DAT_EVD_DTO_FLAG, NULL, &site->evds.receive) &&
		  make_evd(objects, QUEUE_LENGTH, DAT_EVD_DTO_FLAG, NULL, &site->evds.request) &&
		  make_evd(objects, QUEUE_LENGTH, DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG, NULL,
			   &site->evds.connection) &&
		  make_listeners(objects, site->evds.connection, 1, true, &site->port);

	while (ok && connections--)
		ok = connect_once(site);
	return ok;
}

static bool abandon(struct site *site)
{
	return CALL(dat_ia_close, site->adapter.ia, DAT_CLOSE_ABRUPT_FLAG);
}

static bool run_children(uint64_t children, uint64_t connections, const char *name)
{
	static struct site site;
	bool ok = true;
	int status;

	while (ok && children--) {
		pid_t child = fork();

		if (child == 0)
			exit(!(fill(&site, name, connections) && abandon(&site)));
		ok = child > 0 || fail("cannot fork: %m");
	}
	while (wait(&status) > 0)
		ok = ok && (status == 0 || fail("a child ended with status %#x", status));
	return ok;
}

int main(int argc, const char **argv)
{
	static struct site sites[MAX_ADAPTERS];
	uint64_t children = 0, connections = 0;
	int count = argc - 3;

	report_begin("tracer");
	common_options.timeout = 60;
	bool ok =
		count >= 1 && count <= MAX_ADAPTERS
			? options_number("CHILDREN", argv[1], 0, MAX_COUNT, &children) &&
				  options_number("CONNECTIONS", argv[2], 0, MAX_COUNT, &connections)
			: fail_usage("usage: tracer CHILDREN CONNECTIONS ADAPTER...");

	for (int i = 0; ok && i < count; i++)
		ok = fill(&sites[i], argv[3 + i], connections);
	ok = ok && run_children(children, connections, argv[argc - 1]);
	for (int i = 0; ok && i < count; i++)
		ok = abandon(&sites[i]);
	return report_end();
}
