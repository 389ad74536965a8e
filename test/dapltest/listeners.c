#include "test/dapltest/listeners.h"

#include "tools/lib/report.h"

#include <pthread.h>

enum {
	SPAN = 1000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards "next" */
static DAT_CONN_QUAL base, next;

void listeners_begin_above(DAT_CONN_QUAL qualifier)
{
	base = qualifier;
	next = base + 1;
}

static DAT_RETURN listen_on(const struct adapter *adapter, struct listener *listener,
			    DAT_CONN_QUAL qualifier)
{
	if (listener->reserved)
		return dat_rsp_create(adapter->ia, qualifier, listener->reserved,
				      listener->requests, &listener->point);
	return dat_psp_create(adapter->ia, qualifier, listener->requests, DAT_PSP_CONSUMER_FLAG,
			      &listener->point);
}

/* Listens on all or on none, and steps "next" past those that it tried. The lock is held. */
static DAT_RETURN listen_on_run(const struct adapter *adapter, struct listener *listeners,
				size_t count)
{
	for (size_t made = 0; made < count; made++) {
		DAT_RETURN code = listen_on(adapter, &listeners[made], next++);

		if (code == DAT_SUCCESS)
			continue;
		for (size_t i = 0; i < made; i++)
			(listeners[i].reserved ? dat_rsp_free : dat_psp_free)(listeners[i].point);
		return code;
	}
	return DAT_SUCCESS;
}

bool listeners_make(struct objects *objects, struct listener *listeners, size_t count,
		    uint32_t *first)
{
	DAT_RETURN code;
	int tries = SPAN;
	bool ok = true;

	pthread_mutex_lock(&lock);
	do {
		if (next >= base + SPAN)
			next = base + 1;
		*first = (uint32_t)next;
		code = listen_on_run(objects->adapter, listeners, count);
	} while (DAT_GET_TYPE(code) == DAT_CONN_QUAL_IN_USE && --tries > 0);
	pthread_mutex_unlock(&lock);
	if (code != DAT_SUCCESS)
		return fail("cannot listen on %zu ports above %ju: %s", count, (uintmax_t)base,
			    shortage_words(code, count));
	for (size_t i = 0; i < count; i++)
		ok &= listeners[i].reserved
			      ? objects_adopt(objects, listeners[i].point, dat_rsp_free, "RSP free")
			      : objects_adopt(objects, listeners[i].point, dat_psp_free,
					      "PSP free");
	return ok;
}
