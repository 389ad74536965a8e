/* Service points of all three types, and the requests that reach them. Under the control lock. */
#ifndef DAPL_CORE_LISTEN_H
#define DAPL_CORE_LISTEN_H

#include "dapl/core/connection.h"

struct service_point {
	struct object object; /* a PSP, an RSP or a CSP */
	struct transport_listener *listener;
	struct evd *evd;
	DAT_CONN_QUAL qualifier;
	struct transport_address address;
	bool makes_endpoints;

	/* An RSP takes one request. */
	bool is_spent;
	struct ep *reserved; /* until then */
	DAT_EP_HANDLE ep_handle;

	DAT_COMM comm; /* a CSP's */
};

struct cr {
	struct object object;
	struct transport_caller *caller;
	struct ep *ep; /* the one that came with it, or NULL */
	struct transport_address local;
	struct trace_call call;
	uint64_t arrived_at;
	uint32_t evd_number; /* where it was announced */
	uint32_t size;
	uint64_t private_data[TRANSPORT_MAX_PRIVATE_DATA / sizeof(uint64_t)];
};

struct service_point *service_point_with_qualifier(struct ia *ia, DAT_CONN_QUAL qualifier);
void service_point_destroy(struct object *object);

/* Turns a CR's caller away and destroys the CR, for a closing IA. */
void cr_refuse(struct object *object);
/* Empties an EVD that is being freed, and refuses its CRs, which nobody could now answer. */
void cr_refuse_unread(struct evd *evd);

#endif
