/* The functional cases: single calls, rightly and wrongly made, on one host. */
#ifndef TEST_DAPLTEST_FUNCTIONAL_H
#define TEST_DAPLTEST_FUNCTIONAL_H

#include "test/dapltest/link.h"

/* Each case gets a newly opened adapter. Whatever it adds to the objects is freed for it. */
struct fixture {
	struct adapter adapter;
	struct objects objects;
	const char *unsupported; /* set by a case that cannot run here, to the reason */
};

/* Lists of these end with a zeroed one. A case's number is its place, as in OFA DAPL. */
struct functional_case {
	const char *description;
	bool (*run)(struct fixture *fixture);
};

extern const struct functional_case query_cases[];

/* REFUSED(DAT_INVALID_HANDLE, dat_pz_free, NULL) fails unless the call gives that type of error. */
#define REFUSED(type, function, ...) call_refused(#function, function(__VA_ARGS__), #type, type)
bool call_refused(const char *function, DAT_RETURN code, const char *type_name, DAT_RETURN type);

/* An endpoint with default attributes. */
bool fixture_link(struct fixture *fixture, struct link *link);
/* Both listen on any free qualifier. The RSP is for that endpoint. */
bool fixture_psp(struct fixture *fixture, DAT_EVD_HANDLE *requests, DAT_CONN_QUAL *qualifier,
		 DAT_PSP_HANDLE *psp);
bool fixture_rsp(struct fixture *fixture, DAT_EP_HANDLE ep, DAT_CONN_QUAL *qualifier,
		 DAT_RSP_HANDLE *rsp);

/* Registers the first bytes of one static page. The caller frees the LMR. */
enum {
	FIXTURE_REGION = 4096
};
DAT_RETURN fixture_register(const struct fixture *fixture, DAT_PZ_HANDLE pz, size_t size,
			    DAT_LMR_HANDLE *lmr);

#endif
