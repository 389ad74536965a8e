/* The cases of "-f queryinfo": a query tells what the object was made with, and refuses nulls. */
#include "test/dapltest/functional.h"
#include "tools/lib/report.h"

#include <string.h>

enum {
	QUEUE_LENGTH = 8
};

#define TELLS(condition) \
	((condition) || fail("the query's result is wrong: not so that " #condition))

static bool queries_ia(struct fixture *fixture)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_PROVIDER_ATTR provider = { 0 };
	DAT_IA_ATTR ia = { 0 };

	return CALL(dat_ia_query, fixture->adapter.ia, &async_evd, DAT_IA_FIELD_ALL, &ia,
		    DAT_PROVIDER_FIELD_ALL, &provider) &&
	       TELLS(async_evd == fixture->adapter.async_evd) && TELLS(ia.max_eps > 0) &&
	       TELLS(provider.dapl_version_major == DAT_VERSION_MAJOR);
}

static bool queries_cno(struct fixture *fixture)
{
	DAT_CNO_PARAM found = { 0 };
	DAT_CNO_HANDLE cno;

	return make_cno(&fixture->objects, &cno) &&
	       CALL(dat_cno_query, cno, DAT_CNO_FIELD_ALL, &found) &&
	       TELLS(found.ia_handle != DAT_HANDLE_NULL);
}

static bool make_plain_evd(struct fixture *fixture, DAT_EVD_HANDLE *evd)
{
	return make_evd(&fixture->objects, QUEUE_LENGTH, DAT_EVD_DTO_FLAG, NULL, evd);
}

static bool queries_evd(struct fixture *fixture)
{
	DAT_EVD_PARAM found = { 0 };
	DAT_EVD_HANDLE evd;

	return make_plain_evd(fixture, &evd) &&
	       CALL(dat_evd_query, evd, DAT_EVD_FIELD_ALL, &found) &&
	       TELLS(found.evd_qlen >= QUEUE_LENGTH) && TELLS(found.evd_flags == DAT_EVD_DTO_FLAG);
}

static bool queries_psp(struct fixture *fixture)
{
	DAT_PSP_PARAM found = { 0 };
	DAT_EVD_HANDLE requests;
	DAT_CONN_QUAL qualifier;
	DAT_PSP_HANDLE psp;

	return fixture_psp(fixture, &requests, &qualifier, &psp) &&
	       CALL(dat_psp_query, psp, DAT_PSP_FIELD_ALL, &found) &&
	       TELLS(found.conn_qual == qualifier) && TELLS(found.evd_handle == requests);
}

static bool queries_rsp(struct fixture *fixture)
{
	DAT_RSP_PARAM found = { 0 };
	DAT_CONN_QUAL qualifier;
	DAT_RSP_HANDLE rsp;
	struct link link;

	return fixture_link(fixture, &link) && fixture_rsp(fixture, link.ep, &qualifier, &rsp) &&
	       CALL(dat_rsp_query, rsp, DAT_RSP_FIELD_ALL, &found) &&
	       TELLS(found.conn_qual == qualifier) && TELLS(found.ep_handle == link.ep);
}

static bool queries_cr(struct fixture *fixture)
{
	static const char data[] = "private data";
	struct target self = { .address = address_of(&fixture->adapter) };
	DAT_CR_ARRIVAL_EVENT_DATA request;
	DAT_EVD_HANDLE requests;
	DAT_CR_PARAM found;
	DAT_PSP_HANDLE psp;
	DAT_EVENT outcome;
	struct link link;

	if (!fixture_link(fixture, &link) ||
	    !fixture_psp(fixture, &requests, &self.qualifier, &psp) ||
	    !ep_connect(link.ep, &self, WAIT_FOR_EVER, data, sizeof(data)) ||
	    !request_await(&plain_wait, requests, &request, &found))
		return false;

	bool ok = TELLS(found.private_data_size >= (DAT_COUNT)sizeof(data)) &&
		  TELLS(memcmp(found.private_data, data, sizeof(data)) == 0);

	return CALL(dat_cr_reject, request.cr_handle, 0, NULL) &&
	       wait_event(&plain_wait, link.evds.connection, "the reject", &outcome) && ok;
}

static bool queries_ep(struct fixture *fixture)
{
	DAT_EP_PARAM found = { 0 };
	struct link link;

	return fixture_link(fixture, &link) &&
	       CALL(dat_ep_query, link.ep, DAT_EP_FIELD_ALL, &found) &&
	       TELLS(found.ep_state == DAT_EP_STATE_UNCONNECTED) &&
	       TELLS(found.pz_handle == fixture->adapter.pz) &&
	       TELLS(found.recv_evd_handle == link.evds.receive);
}

static bool queries_pz(struct fixture *fixture)
{
	DAT_PZ_PARAM found = { 0 };

	return CALL(dat_pz_query, fixture->adapter.pz, DAT_PZ_FIELD_ALL, &found) &&
	       TELLS(found.ia_handle != DAT_HANDLE_NULL);
}

static bool queries_lmr(struct fixture *fixture)
{
	DAT_LMR_PARAM found = { 0 };
	DAT_LMR_HANDLE lmr;

	return call_succeeded("dat_lmr_create", fixture_register(fixture, fixture->adapter.pz,
								 FIXTURE_REGION, &lmr)) &&
	       objects_adopt(&fixture->objects, lmr, dat_lmr_free, "LMR free") &&
	       CALL(dat_lmr_query, lmr, DAT_LMR_FIELD_ALL, &found) &&
	       TELLS(found.length == FIXTURE_REGION) &&
	       TELLS(found.pz_handle == fixture->adapter.pz);
}

static bool queries_rmr(struct fixture *fixture)
{
	DAT_RMR_PARAM found = { 0 };
	DAT_RMR_HANDLE rmr;
	DAT_RETURN code = dat_rmr_create(fixture->adapter.pz, &rmr);
	DAT_RETURN type = DAT_GET_TYPE(code);

	if (type == DAT_INSUFFICIENT_RESOURCES || type == DAT_MODEL_NOT_SUPPORTED ||
	    type == DAT_NOT_IMPLEMENTED) {
		fixture->unsupported = "the adapter offers no RMRs";
		return true;
	}
	return call_succeeded("dat_rmr_create", code) &&
	       objects_adopt(&fixture->objects, rmr, dat_rmr_free, "RMR free") &&
	       CALL(dat_rmr_query, rmr, DAT_RMR_FIELD_ALL, &found) &&
	       TELLS(found.pz_handle == fixture->adapter.pz);
}

static bool ia_query_needs_a_result(struct fixture *fixture)
{
	return REFUSED(DAT_INVALID_PARAMETER, dat_ia_query, fixture->adapter.ia, NULL,
		       DAT_IA_FIELD_ALL, NULL, DAT_PROVIDER_FIELD_ALL, NULL);
}

static bool ia_query_needs_a_handle(struct fixture *fixture)
{
	DAT_IA_ATTR found;

	(void)fixture;
	return REFUSED(DAT_INVALID_HANDLE, dat_ia_query, DAT_HANDLE_NULL, NULL, DAT_IA_FIELD_ALL,
		       &found, 0, NULL);
}

static bool cno_query_needs_a_result(struct fixture *fixture)
{
	DAT_CNO_HANDLE cno;

	return make_cno(&fixture->objects, &cno) &&
	       REFUSED(DAT_INVALID_PARAMETER, dat_cno_query, cno, DAT_CNO_FIELD_ALL, NULL);
}

static bool cno_query_needs_a_handle(struct fixture *fixture)
{
	DAT_CNO_PARAM found;

	(void)fixture;
	return REFUSED(DAT_INVALID_HANDLE, dat_cno_query, DAT_HANDLE_NULL, DAT_CNO_FIELD_ALL,
		       &found);
}

static bool evd_query_needs_a_result(struct fixture *fixture)
{
	DAT_EVD_HANDLE evd;

	return make_plain_evd(fixture, &evd) &&
	       REFUSED(DAT_INVALID_PARAMETER, dat_evd_query, evd, DAT_EVD_FIELD_ALL, NULL);
}

/* Some providers let a null EVD be queried, so this one is of the wrong kind. */
static bool evd_query_needs_a_handle(struct fixture *fixture)
{
	DAT_EVD_PARAM found;

	return REFUSED(DAT_INVALID_HANDLE, dat_evd_query, fixture->adapter.pz, DAT_EVD_FIELD_ALL,
		       &found);
}

static bool psp_query_needs_a_result(struct fixture *fixture)
{
	DAT_EVD_HANDLE requests;
	DAT_CONN_QUAL qualifier;
	DAT_PSP_HANDLE psp;

	return fixture_psp(fixture, &requests, &qualifier, &psp) &&
	       REFUSED(DAT_INVALID_PARAMETER, dat_psp_query, psp, DAT_PSP_FIELD_ALL, NULL);
}

static bool psp_query_needs_a_handle(struct fixture *fixture)
{
	DAT_PSP_PARAM found;

	(void)fixture;
	return REFUSED(DAT_INVALID_HANDLE, dat_psp_query, DAT_HANDLE_NULL, DAT_PSP_FIELD_ALL,
		       &found);
}

const struct functional_case query_cases[] = {
	{ "dat_ia_query describes the adapter", queries_ia },
	{ "dat_cno_query describes a CNO", queries_cno },
	{ "dat_evd_query describes an EVD", queries_evd },
	{ "dat_psp_query describes a PSP", queries_psp },
	{ "dat_rsp_query describes an RSP", queries_rsp },
	{ "dat_cr_query describes a request from this host", queries_cr },
	{ "dat_ep_query describes an endpoint", queries_ep },
	{ "dat_pz_query describes a PZ", queries_pz },
	{ "dat_lmr_query describes an LMR", queries_lmr },
	{ "dat_rmr_query describes an RMR", queries_rmr },
	{ "dat_ia_query refuses a null result", ia_query_needs_a_result },
	{ "dat_ia_query refuses a null handle", ia_query_needs_a_handle },
	{ "dat_cno_query refuses a null result", cno_query_needs_a_result },
	{ "dat_cno_query refuses a null handle", cno_query_needs_a_handle },
	{ "dat_evd_query refuses a null result", evd_query_needs_a_result },
	{ "dat_evd_query refuses a handle of another kind", evd_query_needs_a_handle },
	{ "dat_psp_query refuses a null result", psp_query_needs_a_result },
	{ "dat_psp_query refuses a null handle", psp_query_needs_a_handle },
	{ 0 },
};
