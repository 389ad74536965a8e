/* An open adapter. Its lock is the control lock, which guards all that is not on the data path. */
#ifndef DAPL_CORE_IA_H
#define DAPL_CORE_IA_H

#include <dat2/dat_ib_extensions.h>

#include "dapl/core/inspect.h"
#include "dapl/core/keys.h"
#include "dapl/core/object.h"
#include "dapl/core/provider.h"
#include "dapl/core/trace.h"
#include "dapl/transport.h"

enum {
	IA_NAMED_ATTRIBUTES = 17, /* at most */
	IA_PORT_COUNTERS = DCNT_IA_ALL_COUNTERS - DCNT_IA_LNK_ERR_RCV,
};

struct ia_description {
	DAT_NAMED_ATTR named[IA_NAMED_ATTRIBUTES];
	DAT_COUNT named_count;
	char guid[sizeof("0000:0000:0000:0000")];
	char gid[sizeof("0000:0000:0000:0000:0000:0000:0000:0000")];
	char mtu[sizeof("4294967295")];
	char port[sizeof("4294967295")];
};

struct ia {
	struct object object;
	const struct provider *_Atomic provider; /* set last, once the IA is whole */
	struct loop *loop;
	struct transport_adapter *adapter;
	struct transport_info info;
	struct ia_description description;
	struct list objects[OBJECT_TYPES];
	DAT_COUNT object_counts[OBJECT_TYPES];

	DAT_EVD_HANDLE async_handle; /* stale if it was borrowed and its own IA has closed */
	bool async_is_hidden;        /* the consumer was not given it */
	struct evd *own_async_evd;
	struct evd *sink; /* for endpoints that want no events; made on demand */
	bool failed;

	struct key_table local_keys;
	struct key_table remote_keys;

	uint64_t counters[DCNT_IA_ALL_COUNTERS];
	uint64_t port_counters_at_start[IA_PORT_COUNTERS];

	struct trace trace;
	struct inspector inspector;
	uint32_t objects_made[OBJECT_TYPES];
};

/* Opens with no asynchronous EVD if `async_handle` is NULL. */
DAT_RETURN ia_open(const char *name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		   DAT_IA_HANDLE *ia_handle);

/* Completes what queries report, after transport_open has filled in `info`. */
void ia_describe(struct ia *ia);

/* Whether the reported limits allow one more object of this type. Under the control lock. */
DAT_RETURN ia_admit(const struct ia *ia, DAT_HANDLE_TYPE type);

/* The small integer by which the consumer knows it. */
DAT_IA_HANDLE ia_public_handle(const struct ia *ia);

/* Queues an asynchronous event. Under the control lock, with no EVD locked. */
void ia_raise(struct ia *ia, DAT_EVENT_NUMBER number, DAT_HANDLE about, DAT_COUNT reason);

#endif
