/*
 * DAT objects and registered buffers that are freed together. Each create and free is timed.
 * A set belongs to one thread at a time; many sets may share an adapter.
 *
 *	struct objects objects = { .adapter = &adapter };
 *	bool ok = make_evd(&objects, ...) && make_buffer(&objects, ...) && make_ep(&objects, ...);
 *	...
 *	objects_free(&objects);
 */
#ifndef TOOLS_LIB_OBJECTS_H
#define TOOLS_LIB_OBJECTS_H

#include "tools/lib/adapter.h"

#include <stddef.h>
#include <stdint.h>

struct objects {
	struct adapter *adapter;
	struct object *newest;
};

/* The EVDs of an endpoint. */
struct evds {
	DAT_EVD_HANDLE receive, request, connection;
};

/* Zeroed memory that is not registered, as from calloc. NULL on failure. */
void *make_memory(struct objects *objects, size_t count, size_t size);
bool make_cno(struct objects *objects, DAT_CNO_HANDLE *cno);
/* The length is cut to the adapter's limit. The CNO may be null. */
bool make_evd(struct objects *objects, size_t length, DAT_EVD_FLAGS flags, DAT_CNO_HANDLE cno,
	      DAT_EVD_HANDLE *evd);
/* The memory is page-aligned, and starts as zeros. */
bool make_buffer(struct objects *objects, size_t size, DAT_MEM_PRIV_FLAGS rights,
		 struct buffer *buffer);
bool make_srq(struct objects *objects, DAT_COUNT depth, DAT_SRQ_HANDLE *srq);
/* The SRQ may be null, and without one so may the attributes. */
bool make_ep(struct objects *objects, const struct evds *evds, DAT_SRQ_HANDLE srq,
	     DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep);

/*
 * Listens on "count" qualifiers in a row, from *first. With "anywhere", as --self needs,
 * it finds a free run of them and stores its start in *first.
 */
bool make_listeners(struct objects *objects, DAT_EVD_HANDLE requests, size_t count, bool anywhere,
		    DAT_CONN_QUAL *first);

/* Adds an object made by other means: objects_adopt(objects, rsp, dat_rsp_free, "RSP free"). */
bool objects_adopt(struct objects *objects, DAT_HANDLE handle, DAT_RETURN (*release)(DAT_HANDLE),
		   const char *label);

/* Frees everything, newest first, going on past failures. The set can then be used again. */
bool objects_free(struct objects *objects);

/* Attributes for a reliable endpoint with one segment per operation. */
DAT_EP_ATTR ep_attributes(const struct adapter *adapter, DAT_COUNT receives, DAT_COUNT requests,
			  DAT_COUNT reads);

/*
 * return_words() for a refusal to make an object, with the limit on open files if that is why.
 * "freed" is the number of listeners that have been freed since.
 */
const char *shortage_words(DAT_RETURN code, size_t freed);

#endif
