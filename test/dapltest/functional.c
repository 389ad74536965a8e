#include "test/dapltest/functional.h"

#include "test/dapltest/dapltest.h"
#include "test/dapltest/listeners.h"
#include "test/dapltest/settings.h"
#include "tools/lib/held.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <stdio.h>
#include <string.h>

enum {
	QUEUE_LENGTH = 32
};

static const char RULE[] = "*********************************************************************";

bool call_refused(const char *function, DAT_RETURN code, const char *type_name, DAT_RETURN type)
{
	return DAT_GET_TYPE(code) == type ||
	       fail("%s gave %s, not %s", function, return_words(code), type_name);
}

bool fixture_link(struct fixture *fixture, struct link *link)
{
	return make_evds(&fixture->objects, QUEUE_LENGTH, QUEUE_LENGTH, 1, NULL, &link->evds) &&
	       make_ep(&fixture->objects, &link->evds, NULL, NULL, &link->ep);
}

static bool listen_anywhere(struct fixture *fixture, struct listener *listener,
			    DAT_CONN_QUAL *qualifier)
{
	uint32_t first = 0;
	bool ok = make_evd(&fixture->objects, QUEUE_LENGTH, DAT_EVD_CR_FLAG, NULL,
			   &listener->requests) &&
		  listeners_make(&fixture->objects, listener, 1, &first);

	*qualifier = first;
	return ok;
}

bool fixture_psp(struct fixture *fixture, DAT_EVD_HANDLE *requests, DAT_CONN_QUAL *qualifier,
		 DAT_PSP_HANDLE *psp)
{
	struct listener listener = { 0 };
	bool ok = listen_anywhere(fixture, &listener, qualifier);

	*requests = listener.requests;
	*psp = listener.point;
	return ok;
}

bool fixture_rsp(struct fixture *fixture, DAT_EP_HANDLE ep, DAT_CONN_QUAL *qualifier,
		 DAT_RSP_HANDLE *rsp)
{
	struct listener listener = { .reserved = ep };
	bool ok = listen_anywhere(fixture, &listener, qualifier);

	*rsp = listener.point;
	return ok;
}

DAT_RETURN fixture_register(const struct fixture *fixture, DAT_PZ_HANDLE pz, size_t size,
			    DAT_LMR_HANDLE *lmr)
{
	static _Alignas(FIXTURE_REGION) uint8_t page[FIXTURE_REGION];
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
	DAT_VLEN registered_size;
	DAT_VADDR registered_address;

	return dat_lmr_create(fixture->adapter.ia, DAT_MEM_TYPE_VIRTUAL,
			      (DAT_REGION_DESCRIPTION){ .for_va = page }, size, pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, lmr, &lmr_context,
			      &rmr_context, &registered_size, &registered_address);
}

/* hwconn */

static DAT_RETURN open_again(const char *name, DAT_IA_HANDLE *ia)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	return adapter_open_ia(name, QUEUE_LENGTH, &async_evd, ia);
}

static bool opens_and_closes(struct fixture *fixture)
{
	DAT_IA_HANDLE ia;

	return call_succeeded("dat_ia_open", open_again(fixture->adapter.name, &ia)) &&
	       CALL(dat_ia_close, ia, DAT_CLOSE_GRACEFUL_FLAG);
}

static bool is_not_about_an_open(const char *line, void *unused)
{
	(void)unused;
	return !held_cause_of_open(line);
}

static bool refuses_wrong_names(struct fixture *fixture)
{
	static const char *const names[] = { "7", "q", "nosuchadapter", "7q", "q7" };
	DAT_IA_HANDLE ia;
	bool ok = true;

	(void)fixture;
	held_begin(HELD_STDERR);
	for (size_t i = 0; ok && i < sizeof(names) / sizeof(*names); i++)
		ok = call_refused("dat_ia_open", open_again(names[i], &ia),
				  "DAT_PROVIDER_NOT_FOUND", DAT_PROVIDER_NOT_FOUND);
	held_end(ok ? is_not_about_an_open : NULL, NULL);
	return ok;
}

static bool refuses_to_close_null(struct fixture *fixture)
{
	(void)fixture;
	return REFUSED(DAT_INVALID_HANDLE, dat_ia_close, DAT_HANDLE_NULL, DAT_CLOSE_ABRUPT_FLAG);
}

static bool closes_over_an_endpoint(struct fixture *fixture)
{
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE transfers, connections;
	DAT_EP_HANDLE ep;

	if (!call_succeeded("dat_ia_open", open_again(fixture->adapter.name, &ia)))
		return false;

	bool made = CALL(dat_pz_create, ia, &pz) &&
		    CALL(dat_evd_create, ia, QUEUE_LENGTH, NULL, DAT_EVD_DTO_FLAG, &transfers) &&
		    CALL(dat_evd_create, ia, QUEUE_LENGTH, NULL, DAT_EVD_CONNECTION_FLAG,
			 &connections) &&
		    CALL(dat_ep_create, ia, pz, transfers, transfers, connections, NULL, &ep);

	return CALL(dat_ia_close, ia, DAT_CLOSE_ABRUPT_FLAG) && made;
}

static const struct functional_case adapter_cases[] = {
	{ "the adapter opens and closes", opens_and_closes },
	{ "names of no adapter are refused", refuses_wrong_names },
	{ "closing a null handle is refused", refuses_to_close_null },
	{ "an abrupt close takes an endpoint with it", closes_over_an_endpoint },
	{ 0 },
};

/* endpoint */

static bool makes_an_endpoint(struct fixture *fixture)
{
	struct link link;

	return fixture_link(fixture, &link);
}

static bool refuses_a_freed_pz(struct fixture *fixture)
{
	struct evds evds;
	DAT_PZ_HANDLE pz;
	DAT_EP_HANDLE ep;

	return make_evds(&fixture->objects, QUEUE_LENGTH, QUEUE_LENGTH, 1, NULL, &evds) &&
	       CALL(dat_pz_create, fixture->adapter.ia, &pz) && CALL(dat_pz_free, pz) &&
	       REFUSED(DAT_INVALID_HANDLE, dat_ep_create, fixture->adapter.ia, pz, evds.receive,
		       evds.request, evds.connection, NULL, &ep);
}

static bool frees_an_endpoint_with_a_receive(struct fixture *fixture)
{
	struct buffer memory;
	struct link link;

	if (!make_buffer(&fixture->objects, FIXTURE_REGION, DAT_MEM_PRIV_ALL_FLAG, &memory) ||
	    !fixture_link(fixture, &link))
		return false;

	DAT_LMR_TRIPLET segment = buffer_segment(&memory, 0, memory.size);

	return CALL(dat_ep_post_recv, link.ep, 1, &segment, cookie_of(0),
		    DAT_COMPLETION_DEFAULT_FLAG);
}

static const struct functional_case endpoint_cases[] = {
	{ "an endpoint is made and freed", makes_an_endpoint },
	{ "an endpoint on a freed PZ is refused", refuses_a_freed_pz },
	{ "an endpoint is freed while a receive is posted", frees_an_endpoint_with_a_receive },
	{ 0 },
};

/* pz */

static bool makes_a_pz(struct fixture *fixture)
{
	DAT_PZ_HANDLE pz;

	return CALL(dat_pz_create, fixture->adapter.ia, &pz) && CALL(dat_pz_free, pz);
}

static bool keeps_a_pz_for_an_endpoint(struct fixture *fixture)
{
	return makes_an_endpoint(fixture) &&
	       REFUSED(DAT_INVALID_STATE, dat_pz_free, fixture->adapter.pz);
}

static bool keeps_a_pz_for_memory(struct fixture *fixture)
{
	struct buffer memory;

	return make_buffer(&fixture->objects, FIXTURE_REGION, DAT_MEM_PRIV_ALL_FLAG, &memory) &&
	       REFUSED(DAT_INVALID_STATE, dat_pz_free, fixture->adapter.pz);
}

static const struct functional_case pz_cases[] = {
	{ "a PZ is made and freed", makes_a_pz },
	{ "a PZ with an endpoint cannot be freed", keeps_a_pz_for_an_endpoint },
	{ "a PZ with registered memory cannot be freed", keeps_a_pz_for_memory },
	{ 0 },
};

/* mem */

static bool registers(struct fixture *fixture)
{
	DAT_LMR_HANDLE lmr;

	return call_succeeded("dat_lmr_create", fixture_register(fixture, fixture->adapter.pz,
								 FIXTURE_REGION, &lmr)) &&
	       CALL(dat_lmr_free, lmr);
}

static bool registers_twice(struct fixture *fixture)
{
	for (int time = 0; time < 2; time++)
		if (!registers(fixture))
			return false;
	return true;
}

static bool refuses_no_bytes(struct fixture *fixture)
{
	DAT_LMR_HANDLE lmr;

	return call_refused("dat_lmr_create",
			    fixture_register(fixture, fixture->adapter.pz, 0, &lmr),
			    "DAT_LENGTH_ERROR", DAT_LENGTH_ERROR);
}

static bool refuses_a_null_pz(struct fixture *fixture)
{
	DAT_LMR_HANDLE lmr;

	return call_refused("dat_lmr_create", fixture_register(fixture, NULL, FIXTURE_REGION, &lmr),
			    "DAT_INVALID_HANDLE", DAT_INVALID_HANDLE);
}

static bool refuses_to_free_a_null_lmr(struct fixture *fixture)
{
	(void)fixture;
	return REFUSED(DAT_INVALID_HANDLE, dat_lmr_free, DAT_HANDLE_NULL);
}

static const struct functional_case memory_cases[] = {
	{ "memory is registered and freed", registers },
	{ "the same memory is registered again", registers_twice },
	{ "a length of 0 is refused", refuses_no_bytes },
	{ "a null PZ is refused", refuses_a_null_pz },
	{ "freeing a null LMR is refused", refuses_to_free_a_null_lmr },
	{ 0 },
};

/* connmgt */

static bool wait_for_nobody(struct fixture *fixture, double seconds)
{
	DAT_EVD_HANDLE requests;
	DAT_CONN_QUAL qualifier;
	DAT_PSP_HANDLE psp;
	DAT_EVENT event;
	DAT_COUNT more;

	if (!fixture_psp(fixture, &requests, &qualifier, &psp))
		return false;

	double began = clock_now();

	if (!REFUSED(DAT_TIMEOUT_EXPIRED, dat_evd_wait, requests,
		     (DAT_TIMEOUT)(seconds * MICROSECONDS), 1, &event, &more))
		return false;

	double lasted = clock_now() - began;

	/* A provider may round to milliseconds. */
	return lasted > seconds - 1e-3 || fail("a wait of %g s ended after %g s", seconds, lasted);
}

static bool waits_out_a_timeout(struct fixture *fixture)
{
	return wait_for_nobody(fixture, 0.1);
}

static bool takes_a_zero_timeout(struct fixture *fixture)
{
	return wait_for_nobody(fixture, 0);
}

static const struct functional_case connection_cases[] = {
	{ "a wait for a request lasts for its timeout", waits_out_a_timeout },
	{ "a wait with a timeout of 0 expires", takes_a_zero_timeout },
	{ 0 },
};

/* In the order of -f's words. */
static const struct feature {
	const char *title;
	const struct functional_case *cases;
} features[] = {
	{ "Hardware connection", adapter_cases },
	{ "EndPoint management", endpoint_cases },
	{ "Protection Zone management", pz_cases },
	{ "Memory register/deregister", memory_cases },
	{ "Connect Management (Server side)", connection_cases },
	{ "Queryinfo", query_cases },
};

static const char *case_word(size_t number)
{
	static char name[32];

	snprintf(name, sizeof(name), "case%zu", number);
	return name;
}

static bool check_names(const struct feature *feature)
{
	for (int i = 0; i < settings.chosen_count; i++) {
		size_t number = 0;

		while (feature->cases[number].run &&
		       strcmp(case_word(number), settings.chosen[i]) != 0)
			number++;
		if (!feature->cases[number].run)
			return fail_usage("the cases are case0 to case%zu, not \"%s\"", number - 1,
					  settings.chosen[i]);
	}
	return true;
}

static void run_case(const struct feature *feature, size_t number, const char *adapter)
{
	const struct functional_case *chosen = &feature->cases[number];
	struct fixture fixture = { .objects.adapter = &fixture.adapter };
	const double began = clock_now();
	char failure[512] = "";

	say("%s\nFunction feature: %-36s case: %zu", RULE, feature->title, number);
	say("Description: %s", chosen->description);
	report_capture(failure, sizeof(failure));
	if (adapter_open(&fixture.adapter, adapter))
		chosen->run(&fixture);
	objects_free(&fixture.objects);
	adapter_close(&fixture.adapter, DAT_CLOSE_ABRUPT_FLAG);
	report_capture(NULL, 0);
	report_step("%s", case_word(number));
	if (failure[0])
		fail("%s", failure);
	else if (fixture.unsupported)
		say("Not run: %s", fixture.unsupported);
	say("Result: %s\n%s", failure[0] ? "FAIL" : fixture.unsupported ? "UNSUPP" : "PASS", RULE);
	results_case(case_word(number),
		     failure[0]            ? "failed"
		     : fixture.unsupported ? "skipped"
					   : "passed",
		     failure[0] ? failure : fixture.unsupported, clock_now() - began);
}

void functional_run(void)
{
	const struct feature *feature = &features[settings.feature];
	struct adapter adapter;

	if (!check_names(feature) || !adapter_open(&adapter, settings.adapter))
		return;
	report_started();
	listeners_begin_above(settings.qualifier);
	for (size_t number = 0; feature->cases[number].run && report_may_go_on(); number++)
		if (settings_choose(case_word(number)))
			run_case(feature, number, adapter.name);
	adapter_close(&adapter, DAT_CLOSE_ABRUPT_FLAG);
}
