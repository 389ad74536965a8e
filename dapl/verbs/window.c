/*
 * Memory windows. Each bind takes a new window from the device and frees the old one, so a bind is
 * always one work request, and a stale key does not come round again after 256 binds. Reusing a
 * window would need a local invalidate, which crashes Soft-RoCE if the peer has invalidated it
 * first, or a bind of no memory, which crashes its library.
 *
 * On a device that repeats binds, the repeat fails and the send queue stops with no completion.
 * There we register the range as a region instead, unless the peer must be able to invalidate it.
 * We do the same for read-only memory, which takes no window, and for a bind too long for mlx5.
 */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"
#include "util/thread.h"

struct transport_window {
	struct transport_pz *pz;
	enum ibv_mw_type type;
	struct binding *binding; /* NULL while unbound */
};

/* One that is superseded before its bind completes is kept until then, or the bind would fail. */
struct binding {
	struct transport_adapter *adapter;
	struct ibv_mw *mw;               /* NULL if `exact` stands in for it */
	struct ibv_mr *exact;            /* a region of just the window's range, or NULL */
	struct transport_window *window; /* NULL once superseded */
	struct transport_region *region;
	transport_token token;
	struct list pending_link; /* until its completion is reaped */
	struct list ep_link;      /* until the endpoint goes */
};

/* ENOMEM if there was no room to find out. */
static int try_window(struct ibv_pd *pd, enum ibv_mw_type type, bool *works)
{
	errno = 0;
	struct ibv_mw *mw = ibv_alloc_mw(pd, type);

	*works = mw != NULL;
	if (!mw)
		return is_shortage(errno) ? ENOMEM : 0;
	ibv_dealloc_mw(mw);
	return 0;
}

/* mlx4 has windows though max_mw is 0. cxgb4 and bnxt_re have none though they set the flags. */
int windows_probe(struct transport_adapter *adapter, const struct ibv_device_attr *device)
{
	const unsigned int type_2 = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

	if (!(device->device_cap_flags & IBV_DEVICE_MEM_WINDOW))
		return 0;
	struct ibv_pd *pd = ibv_alloc_pd(adapter->context);

	if (!pd)
		return last_error();
	int error = try_window(pd, IBV_MW_TYPE_1, &adapter->has_windows);

	adapter->has_ep_windows = adapter->has_windows && (device->device_cap_flags & type_2);
	ibv_dealloc_pd(pd);
	return error;
}

static void free_binding(struct binding *binding)
{
	lock_assert_held(&binding->adapter->binding_lock);
	if (binding->window)
		binding->window->binding = NULL;
	list_remove(&binding->pending_link);
	list_remove(&binding->ep_link);
	if (binding->mw)
		ibv_dealloc_mw(binding->mw);
	if (binding->exact)
		ibv_dereg_mr(binding->exact);
	free(binding);
}

static void supersede(struct transport_window *window)
{
	struct binding *binding = window->binding;

	lock_assert_held(&window->pz->adapter->binding_lock);
	if (!binding)
		return;
	window->binding = NULL;
	binding->window = NULL;
	if (!list_is_linked(&binding->pending_link))
		free_binding(binding);
}

int transport_window_create(struct transport_pz *pz, bool for_ep, struct transport_window **window)
{
	if (!(for_ep ? pz->adapter->has_ep_windows : pz->adapter->has_windows))
		return EOPNOTSUPP;
	struct transport_window *created = calloc(1, sizeof(*created));

	if (!created)
		return ENOMEM;
	created->pz = pz;
	created->type = for_ep ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1;
	*window = created;
	return 0;
}

void transport_window_destroy(struct transport_window *window)
{
	struct transport_adapter *adapter = window->pz->adapter;

	lock_take(&adapter->binding_lock, RANK_TABLE);
	if (window->binding)
		free_binding(window->binding);
	lock_drop(&adapter->binding_lock);
	free(window);
}

static unsigned int flags_of(const struct transport_request *request)
{
	bool fenced = request->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG;

	return IBV_SEND_SIGNALED | (fenced ? IBV_SEND_FENCE : 0);
}

static struct ibv_mw_bind_info range_of(const struct binding *binding,
					const struct transport_request *request)
{
	return (struct ibv_mw_bind_info){
		.mr = binding->exact ? binding->exact : binding->region->mr,
		.addr = request->bind.address,
		.length = request->bind.length,
		.mw_access_flags = region_access(request->bind.rights) & ~IBV_ACCESS_LOCAL_WRITE,
	};
}

/* Like any other post, it is dropped if one before it was lost. */
static int post_type_1(const struct transport_ep *ep, const struct binding *binding,
		       struct transport_request *request)
{
	struct ibv_mw_bind bind = {
		.wr_id = request->token,
		.send_flags = flags_of(request),
		.bind_info = range_of(binding, request),
	};
	int error = ep->post_error ? 0 : ibv_bind_mw(ep->qp, binding->mw, &bind);

	request->bind.key = binding->mw->rkey;
	return error;
}

static int post_type_2(const struct transport_ep *ep, const struct binding *binding,
		       struct transport_request *request)
{
	struct ibv_send_wr *refused;
	struct ibv_send_wr work = {
		.wr_id = request->token,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = flags_of(request),
		.bind_mw = { binding->mw, ibv_inc_rkey(binding->mw->rkey),
			     range_of(binding, request) },
	};

	request->bind.key = work.bind_mw.rkey;
	return ep->post_send(ep->qp, &work, &refused);
}

/* Where no bind is posted, an empty write takes its place, so that it completes in order. */
static int post_placeholder(struct transport_ep *ep, const struct transport_request *request)
{
	struct ibv_send_wr *refused;
	struct ibv_send_wr work = {
		.wr_id = request->token,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = flags_of(request),
		.sg_list = &(struct ibv_sge){ 0 },
		.num_sge = ep->quirks.needs_segment,
	};

	return post_result(ep, ep->post_send(ep->qp, &work, &refused));
}

static int register_exactly(struct binding *binding, const struct transport_request *request,
			    unsigned int access)
{
	binding->exact =
		ibv_reg_mr(request->bind.window->pz->pd, (void *)(uintptr_t)request->bind.address,
			   request->bind.length, access);
	return binding->exact ? 0 : last_error();
}

static int bind_as_region(struct transport_ep *ep, struct binding *binding,
			  struct transport_request *request)
{
	int error = register_exactly(binding, request, region_access(request->bind.rights));

	if (error)
		return error;
	request->bind.key = region_remote_key(binding->exact);
	return post_placeholder(ep, request);
}

static int bind_as_window(struct transport_ep *ep, struct binding *binding,
			  struct transport_request *request)
{
	const struct transport_window *window = request->bind.window;

	binding->mw = ibv_alloc_mw(window->pz->pd, window->type);
	if (!binding->mw)
		return last_error();
	list_append(&ep->adapter->pending_bindings, &binding->pending_link);
	list_append(&ep->bindings, &binding->ep_link);
	int error = ep->quirks.ignores_window_bounds
			    ? register_exactly(binding, request,
					       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
			    : 0;

	if (error)
		return error;
	error = window->type == IBV_MW_TYPE_1 ? post_type_1(ep, binding, request)
					      : post_type_2(ep, binding, request);
	return abs(error) == EOPNOTSUPP ? EOPNOTSUPP : post_result(ep, error);
}

/* The lock keeps the completion from being reaped before the binding is listed as pending. */
static int bind_anew(struct transport_ep *ep, struct transport_request *request, bool as_region)
{
	struct transport_window *window = request->bind.window;
	struct binding *binding = calloc(1, sizeof(*binding));

	lock_assert_held(&ep->adapter->binding_lock);
	if (!binding)
		return ENOMEM;
	binding->adapter = ep->adapter;
	binding->region = request->bind.region;
	binding->token = request->token;
	list_init(&binding->pending_link);
	list_init(&binding->ep_link);
	int error = as_region ? bind_as_region(ep, binding, request)
			      : bind_as_window(ep, binding, request);

	if (error) {
		free_binding(binding);
		return error;
	}
	supersede(window);
	binding->window = window;
	window->binding = binding;
	return 0;
}

static int rebind(struct transport_ep *ep, struct transport_request *request)
{
	bool may_be_region = request->bind.window->type == IBV_MW_TYPE_1;
	bool can_be_window =
		request->bind.region->takes_windows && !(may_be_region && ep->quirks.repeats_binds);
	int error = can_be_window ? bind_anew(ep, request, false) : EOPNOTSUPP;

	return error == EOPNOTSUPP && may_be_region ? bind_anew(ep, request, true) : error;
}

static int unbind(struct transport_ep *ep, struct transport_request *request)
{
	int error = post_placeholder(ep, request);

	if (error)
		return error;
	supersede(request->bind.window);
	request->bind.key = 0;
	return 0;
}

int window_bind(struct transport_ep *ep, struct transport_request *request)
{
	lock_take(&ep->adapter->binding_lock, RANK_TABLE);
	int error = request->bind.length ? rebind(ep, request) : unbind(ep, request);

	lock_drop(&ep->adapter->binding_lock);
	return error;
}

/* The device has carried out the bind, or never will. */
static void finish_bind(struct binding *binding)
{
	list_remove(&binding->pending_link);
	if (!binding->window)
		free_binding(binding);
}

void window_bind_reaped(struct transport_adapter *adapter, transport_token token)
{
	int cancellation = cancellation_disable();

	lock_take(&adapter->binding_lock, RANK_TABLE);
	list_for_each(node, &adapter->pending_bindings) {
		struct binding *binding = container_of(node, struct binding, pending_link);

		if (binding->token == token) {
			finish_bind(binding);
			break;
		}
	}
	lock_drop(&adapter->binding_lock);
	cancellation_restore(cancellation);
}

/* A queue pair cannot be destroyed while a window is tied to it. */
void windows_leave_ep(struct transport_ep *ep)
{
	lock_take(&ep->adapter->binding_lock, RANK_TABLE);
	list_for_each(node, &ep->bindings) {
		struct binding *binding = container_of(node, struct binding, ep_link);

		list_remove(node);
		if (binding->mw->type == IBV_MW_TYPE_2)
			free_binding(binding);
		else
			finish_bind(binding);
	}
	lock_drop(&ep->adapter->binding_lock);
}

/* The core knows of no window on the region, but superseded ones may remain. */
void windows_leave_region(struct transport_region *region)
{
	struct transport_adapter *adapter = region->adapter;

	lock_take(&adapter->binding_lock, RANK_TABLE);
	list_for_each(node, &adapter->pending_bindings) {
		struct binding *binding = container_of(node, struct binding, pending_link);

		if (binding->region == region)
			free_binding(binding);
	}
	lock_drop(&adapter->binding_lock);
}
