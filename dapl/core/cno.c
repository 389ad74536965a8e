/* A CNO's lock guards all of it, and comes after any EVD's. */
#include "dapl/core/cno.h"

#include <unistd.h>

#include "dapl/core/api.h"
#include "util/thread.h"

static void wake(struct cno *cno, uint32_t waiters)
{
	cno->wakeups++;
	for (uint32_t i = 0; i < waiters; i++)
		futex_wake(&cno->wakeups);
}

static void update_descriptor(struct cno *cno)
{
	bool readable = !list_is_empty(&cno->announcers);

	if (cno->descriptor < 0 || readable == cno->descriptor_is_readable)
		return;
	cno->descriptor_is_readable = readable;
	if (readable)
		bell_ring(cno->descriptor);
	else
		bell_clear(cno->descriptor);
}

/* Holds the control lock, and drops it for the call: an agent may call the library. */
static void call_agent(struct cno *cno, bool closing)
{
	struct loop *loop = cno->object.ia->loop;

	lock_take(&cno->object.lock, RANK_TABLE);
	DAT_OS_WAIT_PROXY_AGENT agent = cno->agent;
	DAT_EVD_HANDLE evd = closing ? DAT_HANDLE_NULL : cno->agent_evd;
	bool due = agent.proxy_agent_func && (closing || evd);

	if (due)
		cno->agent = (DAT_OS_WAIT_PROXY_AGENT){ 0 };
	cno->agent_evd = DAT_HANDLE_NULL;
	lock_drop(&cno->object.lock);
	if (!due)
		return;
	bool was_busy = loop_unlock(loop);

	agent.proxy_agent_func(agent.instance_data, evd);
	loop_relock(loop, was_busy);
}

static void run_agent(struct loop_task *task)
{
	call_agent(container_of(task, struct cno, agent_call), false);
}

void cno_dismiss_agent(struct object *object)
{
	call_agent(container_of(object, struct cno, object), true);
}

void cno_trigger(struct cno *cno, struct evd *evd)
{
	lock_assert_held(&evd->object.lock);
	lock_take(&cno->object.lock, RANK_TABLE);
	cno->triggered = true;
	if (!list_is_linked(&evd->trigger))
		list_append(&cno->announcers, &evd->trigger);
	update_descriptor(cno);
	if (cno->waiters)
		wake(cno, 1);
	if (cno->agent.proxy_agent_func && !cno->agent_evd) {
		cno->agent_evd = evd->object.handle;
		loop_task_defer(cno->object.ia->loop, &cno->agent_call, run_agent);
	}
	lock_drop(&cno->object.lock);
}

/*
 * A trigger does not count, but a program that drains only the EVD it is told of must hear of
 * the others too. So those are reported in turn, for as long as they hold events.
 */
static DAT_EVD_HANDLE take_trigger(struct cno *cno)
{
	struct evd *chosen = NULL;
	struct evd *emptied = NULL;

	list_for_each(node, &cno->announcers) {
		struct evd *evd = container_of(node, struct evd, trigger);

		if (!evd_count(evd))
			emptied = evd;
		else if (!chosen)
			chosen = evd;
		else
			break;
		list_remove(node);
	}
	if (!chosen && cno->triggered)
		chosen = emptied;
	cno->triggered = false;
	update_descriptor(cno);
	return handle_of(chosen);
}

void cno_attach(struct cno *cno)
{
	cno->object.users++;
}

bool cno_detach(struct cno *cno, struct evd *evd)
{
	lock_take(&cno->object.lock, RANK_TABLE);
	bool was_triggering = list_is_linked(&evd->trigger);

	list_remove(&evd->trigger);
	if (list_is_empty(&cno->announcers))
		cno->triggered = false;
	update_descriptor(cno);
	lock_drop(&cno->object.lock);
	cno->object.users--;
	return was_triggering;
}

void cno_release_waiters_if_unused(struct cno *cno)
{
	if (cno->object.users)
		return;
	lock_take(&cno->object.lock, RANK_TABLE);
	cno->releases++;
	wake(cno, cno->waiters);
	lock_drop(&cno->object.lock);
}

static void begin_sleeping(struct cno *cno, struct waiter *waiter)
{
	struct cno_waiter *own = container_of(waiter, struct cno_waiter, waiter);

	if (list_is_linked(&own->link))
		return;
	own->note = wait_note_now();
	list_append(&cno->sleepers, &own->link);
}

static void end_waiting(struct cno *cno, struct waiter *waiter)
{
	cno->waiters--;
	list_remove(&container_of(waiter, struct cno_waiter, waiter)->link);
}

static void waiter_cancelled(struct waiter *waiter)
{
	struct object *object = waiter->object;
	struct cno *cno = container_of(object, struct cno, object);

	lock_take(&object->lock, RANK_TABLE);
	end_waiting(cno, waiter);
	wake(cno, cno->waiters); /* the wake-up that it took may have been the only one */
	object_leave(object);
	lock_drop(&object->lock);
}

/* These two hold the CNO's lock, and drop it meanwhile. */
static void spin(struct cno *cno, uint64_t limit)
{
	unsigned int seen = cno->wakeups;

	if (!limit)
		return;
	lock_drop(&cno->object.lock);
	do
		transport_idle(cno->object.ia->adapter, false);
	while (cno->wakeups == seen && clock_now() < limit);
	lock_take(&cno->object.lock, RANK_TABLE);
}

static DAT_RETURN await_trigger(struct cno *cno, struct waiter *waiter, DAT_EVD_HANDLE *evd)
{
	const uint32_t releases = cno->releases;

	if (list_is_empty(&cno->announcers))
		spin(cno, waiter_spin_limit(waiter));
	for (;;) {
		if (!object_is_live(&cno->object))
			return failure(DAT_ABORT, DAT_NO_SUBTYPE);
		*evd = take_trigger(cno);
		if (*evd || releases != cno->releases)
			return DAT_SUCCESS;
		if (clock_now() >= waiter->deadline)
			return DAT_QUEUE_EMPTY; /* with no error bit, as in OFA DAPL */
		begin_sleeping(cno, waiter);
		waiter->seen = cno->wakeups;
		lock_drop(&cno->object.lock);
		waiter_sleep(waiter);
		lock_take(&cno->object.lock, RANK_TABLE);
	}
}

static DAT_RETURN wait_locked(struct cno *cno, struct waiter *waiter, DAT_TIMEOUT timeout,
			      DAT_EVD_HANDLE *evd)
{
	waiter->object = &cno->object;
	waiter->wakeups = &cno->wakeups;
	waiter_set_timeout(waiter, timeout);
	*evd = DAT_HANDLE_NULL;
	object_visit(&cno->object);
	cno->waiters++;
	DAT_RETURN status = await_trigger(cno, waiter, evd);
	end_waiting(cno, waiter);
	object_leave(&cno->object);
	return status;
}

DAT_RETURN api_cno_wait(DAT_CNO_HANDLE handle, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	struct cno_waiter own = { .waiter.cancelled = waiter_cancelled };

	list_init(&own.link);
	waiter_begin(&own.waiter);
	struct cno *cno = object_lock(handle, DAT_HANDLE_TYPE_CNO);
	DAT_RETURN status = bad_handle(DAT_INVALID_HANDLE_CNO);

	if (cno) {
		status = evd ? wait_locked(cno, &own.waiter, timeout, evd) : bad_argument(3);
		lock_drop(&cno->object.lock);
	}
	waiter_end(&own.waiter);
	return status;
}

DAT_RETURN api_cno_trigger(DAT_CNO_HANDLE handle, DAT_EVD_HANDLE *evd)
{
	SCOPE(scope);
	struct cno *cno = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CNO);

	if (!cno)
		return bad_handle(DAT_INVALID_HANDLE_CNO);
	if (!evd)
		return bad_argument(2);
	lock_take(&cno->object.lock, RANK_TABLE);
	*evd = take_trigger(cno);
	lock_drop(&cno->object.lock);
	return DAT_SUCCESS;
}

static struct cno *create(struct ia *ia)
{
	struct cno *cno = object_create(ia, DAT_HANDLE_TYPE_CNO, sizeof(*cno));

	if (cno) {
		list_init(&cno->announcers);
		list_init(&cno->sleepers);
		cno->descriptor = -1;
	}
	return cno;
}

/* Data with no function to take it is a mistake, not a way to say "no agent". */
static bool is_agent_valid(DAT_OS_WAIT_PROXY_AGENT agent)
{
	return agent.proxy_agent_func || !agent.instance_data;
}

DAT_RETURN api_cno_create(DAT_IA_HANDLE ia_handle, DAT_OS_WAIT_PROXY_AGENT agent,
			  DAT_CNO_HANDLE *handle)
{
	SCOPE(scope);

	if (!scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (!handle)
		return bad_argument(3);
	struct cno *cno = create(scope.ia);

	if (!cno)
		return out_of_memory();
	cno->agent = agent;
	*handle = cno->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_cno_fd_create(DAT_IA_HANDLE ia_handle, DAT_FD *descriptor, DAT_CNO_HANDLE *handle)
{
	SCOPE(scope);

	if (!scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (!descriptor)
		return bad_argument(2);
	if (!handle)
		return bad_argument(3);
	struct cno *cno = create(scope.ia);

	if (!cno)
		return out_of_memory();
	cno->descriptor = bell_open();
	if (cno->descriptor < 0) {
		DAT_RETURN status = status_of_errno(errno);

		cno_destroy(&cno->object);
		return status;
	}
	*descriptor = cno->descriptor;
	*handle = cno->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_cno_modify_agent(DAT_CNO_HANDLE handle, DAT_OS_WAIT_PROXY_AGENT agent)
{
	SCOPE(scope);
	struct cno *cno = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CNO);

	if (!cno)
		return bad_handle(DAT_INVALID_HANDLE_CNO);
	if (!is_agent_valid(agent))
		return bad_argument(2);
	lock_take(&cno->object.lock, RANK_TABLE);
	cno->agent = agent;
	lock_drop(&cno->object.lock);
	return DAT_SUCCESS;
}

DAT_RETURN api_cno_query(DAT_CNO_HANDLE handle, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *parameters)
{
	SCOPE(scope);
	struct cno *cno = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CNO);

	if (!cno)
		return bad_handle(DAT_INVALID_HANDLE_CNO);
	DAT_RETURN status = check_query(mask, DAT_CNO_FIELD_ALL | DAT_CNO_FIELD_PROXY, parameters);

	if (status)
		return status;
	*parameters = (DAT_CNO_PARAM){ .ia_handle = ia_public_handle(scope.ia) };
	if (cno->descriptor >= 0) {
		parameters->proxy_type = DAT_PROXY_TYPE_FD;
		parameters->proxy.fd = cno->descriptor;
	} else if (cno->agent.proxy_agent_func) {
		parameters->proxy_type = DAT_PROXY_TYPE_AGENT;
		parameters->proxy.agent = cno->agent;
	}
	return DAT_SUCCESS;
}

void cno_evict(struct object *object)
{
	struct cno *cno = container_of(object, struct cno, object);

	lock_take(&object->lock, RANK_TABLE);
	object_revoke(object);
	wake(cno, cno->waiters);
	lock_drop(&object->lock);
	object_await_visitors(object);
}

void cno_destroy(struct object *object)
{
	struct cno *cno = container_of(object, struct cno, object);

	loop_task_cancel(object->ia->loop, &cno->agent_call);
	if (cno->descriptor >= 0)
		close(cno->descriptor);
	object_destroy(object);
}

DAT_RETURN api_cno_free(DAT_CNO_HANDLE handle)
{
	SCOPE(scope);
	struct cno *cno = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CNO);

	if (!cno)
		return bad_handle(DAT_INVALID_HANDLE_CNO);
	lock_take(&cno->object.lock, RANK_TABLE);
	bool in_use = cno->object.users || cno->waiters;

	if (!in_use)
		object_revoke(&cno->object);
	lock_drop(&cno->object.lock);
	if (in_use)
		return bad_state(DAT_INVALID_STATE_CNO_IN_USE);
	cno_destroy(&cno->object);
	return DAT_SUCCESS;
}
