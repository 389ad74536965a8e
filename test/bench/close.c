/*
 * Times an abrupt dat_ia_close with live connections. It uses only the public API, so the same
 * binary runs on any DAT library; close.sh runs it on two.
 *
 *   close ADAPTER            accepts the connections, then waits for each to end
 *   close ADAPTER ADDRESS    connects, closes, and prints the microseconds that the close took
 */
#include <arpa/inet.h>
#include <dat2/udat.h>
#include <err.h>
#include <stdlib.h>
#include <time.h>

#define CONNECTIONS 100
#define QUALIFIER 31200
#define PATIENCE_US 60000000
#define CHECK(call) check(call, #call)

struct host {
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE connection_events;
	DAT_EP_HANDLE eps[CONNECTIONS];
};

static void check(DAT_RETURN status, const char *call)
{
	const char *type = "unknown error", *subtype = "";

	if (status == DAT_SUCCESS)
		return;
	dat_strerror(status, &type, &subtype);
	errx(EXIT_FAILURE, "%s: %s %s", call, type, subtype);
}

static DAT_EVENT await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER wanted)
{
	DAT_EVENT event;
	DAT_COUNT more;

	CHECK(dat_evd_wait(evd, PATIENCE_US, 1, &event, &more));
	if (event.event_number != wanted)
		errx(EXIT_FAILURE, "got event %#x, not %#x", event.event_number, wanted);
	return event;
}

static void open_host(struct host *host, char *adapter)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL, completions;
	DAT_PZ_HANDLE pz;

	CHECK(dat_ia_open(adapter, 8, &async, &host->ia));
	CHECK(dat_pz_create(host->ia, &pz));
	CHECK(dat_evd_create(host->ia, 4 * CONNECTIONS, NULL, DAT_EVD_DTO_FLAG, &completions));
	CHECK(dat_evd_create(host->ia, 4 * CONNECTIONS, NULL, DAT_EVD_CONNECTION_FLAG,
			     &host->connection_events));
	for (int i = 0; i < CONNECTIONS; i++)
		CHECK(dat_ep_create(host->ia, pz, completions, completions, host->connection_events,
				    NULL, &host->eps[i]));
}

static void serve(struct host *host)
{
	DAT_EVD_HANDLE requests;
	DAT_PSP_HANDLE psp;

	CHECK(dat_evd_create(host->ia, CONNECTIONS, NULL, DAT_EVD_CR_FLAG, &requests));
	CHECK(dat_psp_create(host->ia, QUALIFIER, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	puts("listening");
	for (int i = 0; i < CONNECTIONS; i++) {
		DAT_EVENT request = await(requests, DAT_CONNECTION_REQUEST_EVENT);

		CHECK(dat_cr_accept(request.event_data.cr_arrival_event_data.cr_handle,
				    host->eps[i], 0, NULL));
		await(host->connection_events, DAT_CONNECTION_EVENT_ESTABLISHED);
	}
	for (int i = 0; i < CONNECTIONS; i++)
		await(host->connection_events, DAT_CONNECTION_EVENT_DISCONNECTED);
	printf("%d connections ended\n", CONNECTIONS);
	CHECK(dat_ia_close(host->ia, DAT_CLOSE_ABRUPT_FLAG));
}

static long long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void connect_and_close(struct host *host, const char *address)
{
	const struct timespec settle = { .tv_nsec = 500000000 };
	struct sockaddr_in server = { .sin_family = AF_INET };
	long long start;

	if (inet_pton(AF_INET, address, &server.sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", address);
	for (int i = 0; i < CONNECTIONS; i++) {
		CHECK(dat_ep_connect(host->eps[i], (DAT_IA_ADDRESS_PTR)&server, QUALIFIER,
				     PATIENCE_US, 0, NULL, DAT_QOS_BEST_EFFORT,
				     DAT_CONNECT_DEFAULT_FLAG));
		await(host->connection_events, DAT_CONNECTION_EVENT_ESTABLISHED);
	}
	/* The server's last handshake must not run into the time measured. */
	nanosleep(&settle, NULL);
	start = microseconds();
	CHECK(dat_ia_close(host->ia, DAT_CLOSE_ABRUPT_FLAG));
	printf("closed in %lld us\n", microseconds() - start);
}

int main(int argc, char **argv)
{
	struct host host;

	if (argc != 2 && argc != 3)
		errx(2, "usage: close ADAPTER [SERVER_ADDRESS]");
	setlinebuf(stdout);
	open_host(&host, argv[1]);
	if (argc == 2)
		serve(&host);
	else
		connect_and_close(&host, argv[2]);
	return EXIT_SUCCESS;
}
