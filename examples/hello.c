/* Sends a message between two endpoints. Build: cc hello.c -ldat2. Run: ./a.out [ADAPTER] */
#include <dat2/udat.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>

static void check(DAT_RETURN status)
{
	const char *type = "unknown error", *subtype = "";

	dat_strerror(status, &type, &subtype);
	if (status != DAT_SUCCESS)
		errx(1, "%s %s", type, subtype);
}

static DAT_EVENT_DATA await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER wanted)
{
	DAT_EVENT event;

	check(dat_evd_wait(evd, 10000000, 1, &event, &(DAT_COUNT){ 0 }));
	if (event.event_number != wanted)
		errx(1, "got event %#x, not %#x", event.event_number, wanted);
	return event.event_data;
}

int main(int argc, char **argv)
{
	char text[2][32] = { "Hello over DAT", "" };
	DAT_HANDLE async = DAT_HANDLE_NULL, ia, pz, lmr, psp, requests, links, done, client, server;
	DAT_LMR_TRIPLET from = { (uintptr_t)text[0], 32, 0 }, to = { (uintptr_t)text[1], 32, 0 };
	DAT_CONN_QUAL port;
	DAT_IA_ATTR adapter;

	check(dat_ia_open(argc > 1 ? argv[1] : "tcp-lo", 8, &async, &ia));
	check(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &adapter, 0, NULL));
	check(dat_pz_create(ia, &pz));
	check(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ text }, 64, pz,
			     DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG,
			     DAT_VA_TYPE_VA, &lmr, &from.lmr_context, NULL, NULL, NULL));
	to.lmr_context = from.lmr_context;
	check(dat_evd_create(ia, 8, NULL, DAT_EVD_CR_FLAG, &requests));
	check(dat_evd_create(ia, 8, NULL, DAT_EVD_CONNECTION_FLAG, &links));
	check(dat_evd_create(ia, 8, NULL, DAT_EVD_DTO_FLAG, &done));
	check(dat_ep_create(ia, pz, done, done, links, NULL, &client));
	check(dat_ep_create(ia, pz, done, done, links, NULL, &server));
	check(dat_ep_post_recv(server, 1, &to, (DAT_CONTEXT){ 0 }, DAT_COMPLETION_DEFAULT_FLAG));

	check(dat_psp_create_any(ia, &port, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	check(dat_ep_connect(client, adapter.ia_address_ptr, port, 10000000, 0, NULL, 0, 0));
	DAT_EVENT_DATA request = await(requests, DAT_CONNECTION_REQUEST_EVENT);
	check(dat_cr_accept(request.cr_arrival_event_data.cr_handle, server, 0, NULL));
	await(links, DAT_CONNECTION_EVENT_ESTABLISHED); /* one event for each end */
	await(links, DAT_CONNECTION_EVENT_ESTABLISHED);

	check(dat_ep_post_send(client, 1, &from, (DAT_CONTEXT){ 0 }, DAT_COMPLETION_SUPPRESS_FLAG));
	if (await(done, DAT_DTO_COMPLETION_EVENT).dto_completion_event_data.status)
		errx(1, "the transfer failed");
	printf("received \"%s\"\n", text[1]);
	check(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
}
