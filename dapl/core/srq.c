#include "dapl/core/srq.h"

#include <stdlib.h>

#include "dapl/core/api.h"
#include "dapl/core/connection.h"

/* Tokens are addresses, so an SRQ grows by blocks and never moves one. */
struct work_block {
	struct work_block *next;
	struct work works[];
};

/* ---- Watermarks and a backlog depend on completions, so the loop reaps while there is one. */

static void update_watch(struct ep *ep, bool attached)
{
	evd_lock(ep->receives.evd);
	bool has_watermark =
		ep->soft_watermark != NO_WATERMARK || ep->hard_watermark != NO_WATERMARK;
	evd_unlock(ep->receives.evd);
	const struct srq *srq = ep->config.srq;
	bool wanted = attached && (has_watermark || srq->is_watched || srq->backlog.room);

	if (wanted && !ep->watches_receives) {
		/* Should this fail, a mark is still seen once the consumer polls. */
		ep->watches_receives = !evd_watch(ep->receives.evd);
	} else if (!wanted && ep->watches_receives) {
		evd_unwatch(ep->receives.evd);
		ep->watches_receives = false;
	}
}

static void set_watched(struct srq *srq, bool watched)
{
	srq->is_watched = watched;
	list_for_each(node, &srq->endpoints)
		update_watch(container_of(node, struct ep, srq_link), true);
}

static void report_low(struct loop_task *task)
{
	struct srq *srq = container_of(task, struct srq, low_alert);

	lock_take(&srq->counts_lock, RANK_TABLE);
	bool is_armed_again = srq->is_armed;
	lock_drop(&srq->counts_lock);

	set_watched(srq, is_armed_again);
	ia_raise(srq->object.ia, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, srq->object.handle,
		 DAT_SRQ_LOW_WATERMARK_EVENT);
}

/* Under counts_lock. True once for each arming. */
static bool has_run_low(struct srq *srq)
{
	bool low = srq->is_armed && srq->available < srq->low_watermark;

	if (low)
		srq->is_armed = false;
	return low;
}

/* Under the receive EVD's lock. */
static void check_high_watermarks(struct ep *ep)
{
	if (ep->held > ep->soft_watermark) {
		ep->soft_watermark = NO_WATERMARK;
		connection_alert(ep, ALERT_SOFT_WATERMARK);
	}
	if (ep->held > ep->hard_watermark)
		connection_alert(ep, ALERT_HARD_WATERMARK);
}

/* ---- Buffers ---- */

/* Under counts_lock. */
static void put_back(struct srq *srq, struct work *work, bool is_still_outstanding)
{
	work->next = srq->free;
	srq->free = work;
	srq->available--;
	srq->outstanding -= !is_still_outstanding;
}

void srq_consume(struct work *work, struct ep *holder)
{
	struct srq *srq = work->srq;

	lock_take(&srq->counts_lock, RANK_TABLE);
	put_back(srq, work, holder);
	srq_backlog_note_room(srq);
	if (has_run_low(srq))
		loop_task_defer(srq->object.ia->loop, &srq->low_alert, report_low);
	lock_drop(&srq->counts_lock);
	if (holder) {
		holder->held++;
		check_high_watermarks(holder);
	}
}

void srq_release_held(struct ep *holder)
{
	struct srq *srq = holder->config.srq;

	holder->held--;
	lock_take(&srq->counts_lock, RANK_TABLE);
	srq->outstanding--;
	lock_drop(&srq->counts_lock);
}

static struct work *take_free(struct srq *srq)
{
	lock_take(&srq->counts_lock, RANK_TABLE);
	struct work *work = srq->available < srq->depth ? srq->free : NULL;

	if (work) {
		srq->free = work->next;
		srq->available++;
		srq->outstanding++;
	}
	lock_drop(&srq->counts_lock);
	return work;
}

/* Under the SRQ's lock. */
static DAT_RETURN post(struct srq *srq, uint32_t count, const DAT_LMR_TRIPLET *segments,
		       DAT_DTO_COOKIE cookie)
{
	if (count > srq->max_segments)
		return bad_argument(2);
	if (count && !segments)
		return bad_argument(3);
	struct work *work = take_free(srq);

	if (!work)
		return failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_SRQ);
	work->cookie = cookie;
	transport_token token = work_issue(work) | TRANSPORT_TOKEN_SHARED;
	int error = srq->backlog.room ? srq_backlog_post(srq, token, segments, count)
				      : transport_srq_post(srq->transport, token, segments, count);

	if (error) {
		work_withdraw(work);
		lock_take(&srq->counts_lock, RANK_TABLE);
		put_back(srq, work, false);
		lock_drop(&srq->counts_lock);
	}
	return status_of_errno(error);
}

DAT_RETURN api_srq_post_recv(DAT_SRQ_HANDLE handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie)
{
	struct srq *srq = object_lock(handle, DAT_HANDLE_TYPE_SRQ);

	if (!srq)
		return bad_handle(DAT_INVALID_HANDLE_SRQ);
	DAT_RETURN status = post(srq, (uint32_t)count, segments, cookie);
	lock_drop(&srq->object.lock);
	return status;
}

/* ---- Endpoints ---- */

void srq_attach(struct ep *ep)
{
	list_append(&ep->config.srq->endpoints, &ep->srq_link);
	update_watch(ep, true);
}

void srq_detach(struct ep *ep)
{
	update_watch(ep, false);
	list_remove(&ep->srq_link);
	evd_lock(ep->receives.evd);
	evd_release_buffers(ep->receives.evd, ep);
	evd_unlock(ep->receives.evd);
}

static void set_high_watermarks(struct ep *ep, uint32_t soft, uint32_t hard)
{
	evd_lock(ep->receives.evd);
	evd_gather(ep->receives.evd);
	ep->soft_watermark = soft;
	ep->hard_watermark = hard;
	check_high_watermarks(ep);
	evd_unlock(ep->receives.evd);
	if (ep->config.srq)
		update_watch(ep, true);
}

void srq_adopt_soft_watermark(struct ep *ep)
{
	/* Programs that know nothing of the attribute leave it 0. */
	DAT_COUNT soft = ep->config.attributes.srq_soft_hw;

	if (ep->config.srq)
		set_high_watermarks(ep, soft > 0 ? (uint32_t)soft : NO_WATERMARK,
				    ep->hard_watermark);
}

DAT_RETURN api_ep_set_watermark(DAT_EP_HANDLE handle, DAT_COUNT soft, DAT_COUNT hard)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (soft < DAT_WATERMARK_INFINITE)
		return bad_argument(2);
	if (hard < DAT_WATERMARK_INFINITE)
		return bad_argument(3);
	ep_lock(ep);
	ep->config.attributes.srq_soft_hw = soft;
	set_high_watermarks(ep, (uint32_t)soft, (uint32_t)hard);
	ep_unlock(ep);
	return DAT_SUCCESS;
}

DAT_RETURN api_ep_recv_query(DAT_EP_HANDLE handle, DAT_COUNT *buffers, DAT_COUNT *span)
{
	SCOPE(scope);
	struct ep *ep = scope_enter(&scope, handle, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	ep_lock(ep);
	evd_lock(ep->receives.evd);
	evd_gather(ep->receives.evd);
	DAT_COUNT count = (DAT_COUNT)(ep->config.srq ? ep->held : work_outstanding(&ep->receives));
	evd_unlock(ep->receives.evd);
	ep_unlock(ep);

	if (buffers)
		*buffers = count;
	if (span)
		*span = count; /* messages arrive in order */
	return DAT_SUCCESS;
}

/* ---- The queue itself ---- */

/* Brings the counts up to date. */
static void gather(struct srq *srq)
{
	list_for_each(node, &srq->endpoints)
		work_gather(&container_of(node, struct ep, srq_link)->receives);
}

static struct work_block *allocate_block(uint32_t count)
{
	return calloc(1, sizeof(struct work_block) + count * sizeof(struct work));
}

static void add_block(struct srq *srq, struct work_block *block, uint32_t count)
{
	block->next = srq->blocks;
	srq->blocks = block;
	srq->capacity += count;
	lock_take(&srq->counts_lock, RANK_TABLE);
	for (struct work *work = block->works; work < block->works + count; work++) {
		*work = (struct work){ .srq = srq,
				       .next = srq->free,
				       .operation = DAT_DTO_RECEIVE };
		srq->free = work;
	}
	lock_drop(&srq->counts_lock);
}

static bool fits_adapter(const DAT_SRQ_ATTR *wanted, const DAT_IA_ATTR *limits)
{
	return wanted->max_recv_dtos > 0 && wanted->max_recv_dtos <= limits->max_recv_per_srq &&
	       wanted->max_recv_iov >= 0 &&
	       wanted->max_recv_iov <= limits->max_iov_segments_per_dto &&
	       wanted->low_watermark >= 0 && wanted->low_watermark <= wanted->max_recv_dtos;
}

static DAT_RETURN create(struct pz *pz, const DAT_SRQ_ATTR *wanted, DAT_SRQ_HANDLE *handle)
{
	struct ia *ia = pz->object.ia;
	DAT_RETURN status = ia_admit(ia, DAT_HANDLE_TYPE_SRQ);

	if (status)
		return status;
	struct srq *srq = object_create(ia, DAT_HANDLE_TYPE_SRQ, sizeof(*srq));

	if (!srq)
		return out_of_memory();
	srq->depth = (uint32_t)wanted->max_recv_dtos;
	srq->max_segments = wanted->max_recv_iov ? (uint32_t)wanted->max_recv_iov : 1;
	srq->low_watermark = (uint32_t)wanted->low_watermark;
	struct work_block *block = allocate_block(srq->depth);
	int error = block ? transport_srq_create(pz->transport, srq->depth, srq->max_segments,
						 &srq->transport)
			  : ENOMEM;

	if (error) {
		free(block);
		object_destroy(&srq->object);
		return status_of_errno(error);
	}
	add_block(srq, block, srq->depth);
	list_init(&srq->endpoints);
	list_init(&srq->backlog.buffers);
	srq->pz = pz;
	pz->object.users++;
	ia->counters[DCNT_IA_SRQ_CREATE]++;
	*handle = srq->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_srq_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_SRQ_ATTR *wanted,
			  DAT_SRQ_HANDLE *handle)
{
	SCOPE(scope);

	if (!scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	struct pz *pz = scope_find(&scope, pz_handle, DAT_HANDLE_TYPE_PZ);

	if (!pz)
		return bad_handle(DAT_INVALID_HANDLE_PZ);
	if (!scope.ia->info.attributes.max_srqs)
		return not_supported();
	if (!wanted || !fits_adapter(wanted, &scope.ia->info.attributes))
		return bad_argument(3);
	return handle ? create(pz, wanted, handle) : bad_argument(4);
}

DAT_RETURN api_srq_query(DAT_SRQ_HANDLE handle, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *parameters)
{
	SCOPE(scope);
	struct srq *srq = scope_enter(&scope, handle, DAT_HANDLE_TYPE_SRQ);

	if (!srq)
		return bad_handle(DAT_INVALID_HANDLE_SRQ);
	DAT_RETURN status = check_query(mask, DAT_SRQ_FIELD_ALL, parameters);

	if (status)
		return status;
	gather(srq);
	*parameters = (DAT_SRQ_PARAM){
		.ia_handle = ia_public_handle(scope.ia),
		.srq_state = scope.ia->failed ? DAT_SRQ_STATE_ERROR : DAT_SRQ_STATE_OPERATIONAL,
		.pz_handle = handle_of(srq->pz),
		.max_recv_dtos = (DAT_COUNT)srq->depth,
		.max_recv_iov = (DAT_COUNT)srq->max_segments,
		.low_watermark = (DAT_COUNT)srq->low_watermark,
	};
	lock_take(&srq->counts_lock, RANK_TABLE);
	parameters->available_dto_count = (DAT_COUNT)srq->available;
	parameters->outstanding_dto_count = (DAT_COUNT)srq->outstanding;
	lock_drop(&srq->counts_lock);
	return DAT_SUCCESS;
}

static int grow_transport(struct srq *srq, uint32_t depth)
{
	uint32_t room = depth;

	lock_take(&srq->object.lock, RANK_POSTING);
	int error = transport_srq_grow(srq->transport, &room);

	lock_take(&srq->counts_lock, RANK_TABLE);
	if (!error && room < depth)
		srq->backlog.room = room;
	lock_drop(&srq->counts_lock);
	lock_drop(&srq->object.lock);
	set_watched(srq, srq->is_watched);
	return error;
}

static int grow(struct srq *srq, uint32_t depth)
{
	uint32_t more = depth - srq->capacity;
	struct work_block *block = allocate_block(more);
	int error = block ? grow_transport(srq, depth) : ENOMEM;

	if (error)
		free(block);
	else
		add_block(srq, block, more);
	return error;
}

DAT_RETURN api_srq_resize(DAT_SRQ_HANDLE handle, DAT_COUNT wanted)
{
	SCOPE(scope);
	struct srq *srq = scope_enter(&scope, handle, DAT_HANDLE_TYPE_SRQ);

	if (!srq)
		return bad_handle(DAT_INVALID_HANDLE_SRQ);
	if (wanted <= 0 || wanted > scope.ia->info.attributes.max_recv_per_srq)
		return bad_argument(2);
	uint32_t depth = (uint32_t)wanted;
	int error = depth > srq->capacity ? grow(srq, depth) : 0;

	if (error)
		return status_of_errno(error);
	lock_take(&srq->counts_lock, RANK_TABLE);
	bool fits =
		depth >= srq->depth || (depth >= srq->outstanding && depth >= srq->low_watermark);

	if (fits)
		srq->depth = depth;
	lock_drop(&srq->counts_lock);
	return fits ? DAT_SUCCESS : bad_state(DAT_INVALID_STATE_SRQ_IN_USE);
}

DAT_RETURN api_srq_set_lw(DAT_SRQ_HANDLE handle, DAT_COUNT watermark)
{
	SCOPE(scope);
	struct srq *srq = scope_enter(&scope, handle, DAT_HANDLE_TYPE_SRQ);

	if (!srq)
		return bad_handle(DAT_INVALID_HANDLE_SRQ);
	if (watermark < 0 || (uint32_t)watermark > srq->depth)
		return bad_argument(2);
	gather(srq);
	lock_take(&srq->counts_lock, RANK_TABLE);
	srq->low_watermark = (uint32_t)watermark;
	srq->is_armed = watermark != DAT_SRQ_LW_DEFAULT;
	bool is_low = has_run_low(srq);
	lock_drop(&srq->counts_lock);

	if (is_low)
		report_low(&srq->low_alert);
	else
		set_watched(srq, watermark != DAT_SRQ_LW_DEFAULT);
	return DAT_SUCCESS;
}

void srq_destroy(struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);

	lock_take(&object->lock, RANK_POSTING);
	object_revoke(object);
	lock_drop(&object->lock);
	transport_srq_destroy(srq->transport);
	loop_task_cancel(object->ia->loop, &srq->low_alert);
	srq_backlog_drop(srq);
	while (srq->blocks) {
		struct work_block *block = srq->blocks;

		srq->blocks = block->next;
		free(block);
	}
	srq->pz->object.users--;
	object->ia->counters[DCNT_IA_SRQ_FREE]++;
	object_destroy(object);
}

DAT_RETURN api_srq_free(DAT_SRQ_HANDLE handle)
{
	SCOPE(scope);
	struct srq *srq = scope_enter(&scope, handle, DAT_HANDLE_TYPE_SRQ);

	if (!srq)
		return bad_handle(DAT_INVALID_HANDLE_SRQ);
	if (!list_is_empty(&srq->endpoints))
		return bad_state(DAT_INVALID_STATE_SRQ_IN_USE);
	srq_destroy(&srq->object);
	return DAT_SUCCESS;
}
