/* Opening and closing an adapter, and its asynchronous events. */
#include "dapl/core/ia.h"

#include <string.h>
#include <sys/sysinfo.h>

#include "dapl/core/api.h"
#include "dapl/core/cno.h"
#include "dapl/core/connection.h"
#include "dapl/core/evd.h"
#include "dapl/core/listen.h"
#include "dapl/core/memory.h"
#include "dapl/core/srq.h"
#include "util/host.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"

/* How long a close waits in all for the last bytes to reach its peers. */
#define CLOSE_LINGER_NS (1000 * NS_PER_MS)

/* Many programs never read the asynchronous EVD, so it grows only this far past its length. */
enum {
	ASYNC_BACKLOG = 65536
};

DAT_IA_HANDLE ia_public_handle(const struct ia *ia)
{
	DAT_IA_HANDLE number;

	/* An adapter that was opened only to be queried has no number. */
	return dats_get_ia_handle(ia->object.handle, &number) == DAT_SUCCESS ? number
									     : ia->object.handle;
}

void ia_raise(struct ia *ia, DAT_EVENT_NUMBER number, DAT_HANDLE about, DAT_COUNT reason)
{
	struct evd *evd = evd_lock_handle(ia->async_handle);

	lock_assert_held(&ia->object.lock);
	ia->counters[DCNT_IA_ASYNC_ERROR]++;
	if (!evd)
		return;
	if (evd_count(evd) < evd->length + ASYNC_BACKLOG) {
		evd_append(evd, number)->data.asynch_error_event_data =
			(DAT_ASYNCH_ERROR_EVENT_DATA){ about, reason };
		evd_notify(evd);
	} else {
		log_once(LOG_WARN, "%s: asynchronous events are not being read, and are now lost",
			 ia->provider->info.ia_name);
	}
	evd_unlock(evd);
}

bool core_is_closing(const struct ia *owner)
{
	return !object_is_live(&owner->object);
}

void core_adapter_failed(struct ia *owner, const char *cause)
{
	if (owner->failed || core_is_closing(owner))
		return;
	owner->failed = true;
	log_line(LOG_ERROR, "%s has failed: %s", owner->provider->info.ia_name, cause);
	list_for_each(node, &owner->objects[DAT_HANDLE_TYPE_EP])
		core_ended(container_of(node, struct ep, object.link), TRANSPORT_BROKEN, cause,
			   NULL, 0);
	ia_raise(owner, DAT_ASYNC_ERROR_IA_CATASTROPHIC, ia_public_handle(owner),
		 DAT_IA_CATASTROPHIC_ERROR);
}

struct loan {
	const struct ia *borrower;
	DAT_EVD_HANDLE evd;
};

static void ask_for_async_evd(const struct ia *lender, void *context)
{
	struct loan *loan = context;

	if (!loan->evd && lender->provider && lender->own_async_evd &&
	    transport_is_same_adapter(&lender->info, &loan->borrower->info))
		loan->evd = lender->async_handle;
}

static bool borrow_async_evd(struct ia *ia, DAT_EVD_HANDLE handle)
{
	struct evd *evd = evd_lock_handle(handle);

	if (!evd)
		return false;
	if ((evd->flags & DAT_EVD_ASYNC_FLAG) &&
	    transport_is_same_adapter(&evd->object.ia->info, &ia->info)) {
		evd->borrowers++;
		ia->async_handle = handle;
	}
	evd_unlock(evd);
	return ia->async_handle != DAT_HANDLE_NULL;
}

static void return_async_evd(struct ia *ia)
{
	struct evd *evd = evd_lock_handle(ia->async_handle);

	if (!evd)
		return;
	evd->borrowers--;
	evd_unlock(evd);
}

static DAT_RETURN attach_async_evd(struct ia *ia, DAT_COUNT length, DAT_EVD_HANDLE *handle)
{
	if (*handle == DAT_EVD_ASYNC_EXISTS) {
		struct loan loan = { .borrower = ia };

		object_for_each_ia(ask_for_async_evd, &loan);
		borrow_async_evd(ia, loan.evd);
		ia->async_is_hidden = true;
		*handle = DAT_EVD_OUT_OF_SCOPE;
		return DAT_SUCCESS;
	}
	if (*handle)
		return borrow_async_evd(ia, *handle) ? DAT_SUCCESS
						     : bad_handle(DAT_INVALID_HANDLE_EVD_ASYNC);

	DAT_RETURN status = evd_create(ia, length, DAT_EVD_ASYNC_FLAG, &ia->own_async_evd);

	if (status)
		return status;
	*handle = handle_of(ia->own_async_evd);
	borrow_async_evd(ia, *handle);
	return DAT_SUCCESS;
}

static void for_each_object(struct ia *ia, DAT_HANDLE_TYPE type, void (*act)(struct object *))
{
	list_for_each(node, &ia->objects[type])
		act(container_of(node, struct object, link));
}

/* Each object goes before those that it depends on. */
static void destroy_objects(struct ia *ia)
{
	for_each_object(ia, DAT_HANDLE_TYPE_PSP, service_point_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_RSP, service_point_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_CSP, service_point_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_CR, cr_refuse);
	for_each_object(ia, DAT_HANDLE_TYPE_EP, ep_abandon);
	for_each_object(ia, DAT_HANDLE_TYPE_RMR, rmr_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_SRQ, srq_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_LMR, lmr_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_EVD, evd_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_CNO, cno_destroy);
	for_each_object(ia, DAT_HANDLE_TYPE_PZ, pz_destroy);
}

static void close_transport(struct ia *ia)
{
	uint64_t deadline = clock_now() + CLOSE_LINGER_NS;

	while (transport_is_lingering(ia->adapter) && clock_now() < deadline)
		loop_turn(ia->loop, deadline);
	transport_close(ia->adapter);
}

/* This drops the control lock at times, but only once the handle is stale. */
static void destroy(struct ia *ia)
{
	object_revoke(&ia->object);
	return_async_evd(ia);
	/* Waiters go first, because one may be an agent on the loop's thread. */
	for_each_object(ia, DAT_HANDLE_TYPE_CNO, cno_evict);
	for_each_object(ia, DAT_HANDLE_TYPE_EVD, evd_evict);
	if (ia->loop)
		loop_stop(ia->loop);
	inspect_close(&ia->inspector); /* only now, so that a close that an agent holds up shows */
	for_each_object(ia, DAT_HANDLE_TYPE_CNO, cno_dismiss_agent);
	destroy_objects(ia);
	trace_close(&ia->trace);
	if (ia->adapter)
		close_transport(ia);
	if (ia->loop)
		loop_destroy(ia->loop);
	object_destroy(&ia->object);
}

static void warn_if_memory_is_low(const char *name)
{
	struct sysinfo host;

	if (sysinfo(&host) || !host.totalram)
		return;
	uint64_t percent = UINT64_C(100) * host.freeram / host.totalram;

	if (percent < setting_number(SETTING_DBG_SYS_MEM))
		log_line(LOG_SYSTEM, "%s: only %u%% of this host's memory is free", name,
			 (unsigned int)percent);
}

static DAT_RETURN start(struct ia *ia, const struct provider *provider)
{
	const char *name = provider->info.ia_name;
	struct transport_adapter *adapter;

	for (int type = 0; type < OBJECT_TYPES; type++)
		list_init(&ia->objects[type]);
	keys_init(&ia->local_keys);
	keys_init(&ia->remote_keys);
	int error = loop_create(&ia->object.lock, &ia->loop);

	if (error) {
		log_once(LOG_ERROR, "cannot open %s: cannot start its thread: %s", name,
			 strerror(error));
		return status_of_errno(error);
	}
	inspect_open(&ia->inspector, name); /* first, so that max_eps allows for its descriptor */
	error = transport_open(name, provider->instance_data, ia, ia->loop, &ia->info, &adapter);
	if (error)
		return status_of_errno(error);
	ia->adapter = adapter;
	ia_describe(ia);
	warn_if_memory_is_low(name);
	trace_open(&ia->trace, name);
	return DAT_SUCCESS;
}

DAT_RETURN ia_open(const char *name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		   DAT_IA_HANDLE *ia_handle)
{
	const struct provider *provider = provider_named(name);

	if (!provider)
		return failure(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
	struct ia *ia = object_create_ia(&provider->table, sizeof(*ia));

	if (!ia)
		return out_of_memory();
	SCOPE(scope);
	scope_begin(&scope, ia);
	log_configure(setting_number(SETTING_DBG_TYPE) | setting_number(SETTING_DBG_LEVEL),
		      setting_number(SETTING_DBG_DEST));
	/* Only our own registry passes the name from the table. */
	host_leave_faults_to_registry(name == provider->table.device_name);
	DAT_RETURN status = start(ia, provider);

	if (!status && async_handle)
		status = attach_async_evd(ia, async_length, async_handle);
	if (status) {
		destroy(ia);
		return status;
	}
	ia->provider = provider;
	*ia_handle = ia->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_ia_open(DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		       DAT_IA_HANDLE *ia_handle)
{
	if (!name)
		return bad_argument(1);
	if (!async_handle)
		return bad_argument(3);
	if (!ia_handle)
		return bad_argument(4);
	if (!*async_handle && async_length <= 0)
		return bad_argument(2);
	return ia_open(name, async_length, async_handle, ia_handle);
}

/* As in OFA DAPL, CNOs and SRQs do not count. Other objects show through their PZ or EVD. */
static bool is_in_use(const struct ia *ia)
{
	list_for_each(node, &ia->objects[DAT_HANDLE_TYPE_EVD]) {
		const struct evd *evd = container_of(node, struct evd, object.link);

		if (evd != ia->own_async_evd && evd != ia->sink)
			return true;
	}
	list_for_each(node, &ia->objects[DAT_HANDLE_TYPE_EP])
		if (container_of(node, struct ep, object.link)->state !=
		    DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING)
			return true;
	return !list_is_empty(&ia->objects[DAT_HANDLE_TYPE_PZ]);
}

DAT_RETURN api_ia_close(DAT_IA_HANDLE handle, DAT_CLOSE_FLAGS flags)
{
	SCOPE(scope);
	struct ia *ia = scope_enter(&scope, handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG)
		return bad_argument(2);
	/* An agent runs on the thread that a close has to join. */
	if (loop_is_this_thread(ia->loop) || (flags == DAT_CLOSE_GRACEFUL_FLAG && is_in_use(ia)))
		return bad_state(DAT_INVALID_STATE_IA_IN_USE);
	destroy(ia);
	return DAT_SUCCESS;
}
